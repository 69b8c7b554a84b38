"""Getting documents from the web. Its libraries are slow to import: import it on first use."""
