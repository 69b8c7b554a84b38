"""Bytes in, the right text out."""
