"""Streams between known encodings. No I/O."""
