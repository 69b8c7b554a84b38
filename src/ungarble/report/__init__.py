"""The frame of an HTML report: one self-contained file of totals, charts and tables."""
