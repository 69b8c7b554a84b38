"""Pages that are each labelled wrongly in their own way, with the results to expect of them."""

from ungarble.audit.lab.cases import CASES
from ungarble.audit.lab.server import Lab

__all__ = ["CASES", "Lab"]
