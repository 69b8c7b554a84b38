"""The proxy for protocols of text lines."""
