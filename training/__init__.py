"""Rebuilds the shipped model: `python -m training`. Not installed with the package."""
