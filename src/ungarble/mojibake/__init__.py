"""Text that was decoded with the wrong encoding: what happened to it, and how to undo that."""
