"""Work on files and folders."""
