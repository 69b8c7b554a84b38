"""HTML, feeds and plain text to the text that a reader sees."""
