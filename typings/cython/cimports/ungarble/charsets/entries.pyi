from typing import Any

SIZE: int
KIND: int
USED: int
MODE: int
TAG: int
UNKNOWN: int
PREFIX: int
SOUND: int
SUPPLIED: int
FAULT: int
UNFIT: int
LONGEST_OUTPUT: int
LONGEST_SEQUENCE: int
MOST_MODES: int
END: int
NODE: int
PAIRS: int
FIRST_ONLY: int
DROPPED: int
SHORT_STRETCH: int
LONG_STRETCH: int

Cursor: Any
Entry: Any
