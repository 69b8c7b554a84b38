from typing import Any, TypeAlias

MAX_CLASSES: int
MAX_FEATURES: int
POOL_ROOM: int
MAX_WINDOWS: int
MEASURES: int
FILTER_WORDS: int
NEIGHBOURHOODS: int
MAX_NEIGHBOURHOODS: int
LINE_ENDS: int
COLOURS: int
END_OF_FILE: int
MAX_MARKS: int
WIDTH: int
HIDDEN: int
SINGLE_BYTE: int
MULTI_BYTE: int
MULTI_BYTE_CUT: int
UTF8: int
UTF16_LE: int
UTF16_BE: int
BINARY: int
LENGTH: int
EXTENDED: int
DOUBTFUL: int
SMALL_SAMPLE: int
LARGE_SAMPLE: int

ByteSet: TypeAlias = Any
Pool: TypeAlias = Any
Inputs: TypeAlias = Any
Sample: TypeAlias = Any
Network: TypeAlias = Any
Rules: TypeAlias = Any

def prefetch(address: Any) -> None: ...
