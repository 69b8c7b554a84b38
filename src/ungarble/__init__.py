"""Bytes in, the right text out."""

__version__ = "0.1.0"
