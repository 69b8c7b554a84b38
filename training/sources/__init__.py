"""The text that the model learns from, gathered from Debian and PyPI packages."""

from training.sources.build import build_text

__all__ = ["build_text"]
