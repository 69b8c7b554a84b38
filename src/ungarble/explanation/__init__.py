"""Why an input is read as it is: the evidence as data, and as one screen for people."""

from ungarble.explanation.gathering import Explanation, explain, explain_file

__all__ = ["Explanation", "explain", "explain_file"]
