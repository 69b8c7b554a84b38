"""The shipped models."""

from ungarble.language.plausibility import CHARACTER_MODEL as MODEL
from ungarble.mojibake.gate import Gate

__all__ = ["GATE", "MODEL"]

GATE = Gate(MODEL.sections)
