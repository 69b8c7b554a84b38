from typing import Any

GATE_BITS: int
PAIR_BITS: int
HIDDEN: int
SECOND: int
REPLACEMENT: int
SPACE: int
WESTERN_ROW: int
AMPLE: int
LONG_TEXT: int
CONCLUSIVE: int
FAINT_ODDS: int
COMMONEST_ODDS: int
PLAIN_ODDS: int
SINGLE_BYTE: int
MULTI_BYTE: int
COMPOSING: int
UTF8: int
UTF16_LE: int
UTF16_BE: int
FOREIGN: int
LOST: int
PAST_END: int
SOUND: int
RESTORED: int
DOUBTFUL: int
GAP: int
INVALID: int
MARKED: int
DROPPED: int
SPACED: int
COLLAPSED: int
RECASED: int
STRAIGHTENED: int
FOLDED: int
STRIPPED: int
BEHEADED: int
DAMAGES: int
LENIENCE: int
EDGE_AT_WORD: int
EDGE_IN_WORD: int
EDGE_AT_INVALID: int
KNOWN_WORD: int
PRICES: int
CAUTION: int
MIXED: int
FRACTION: int
MOST_ODDS: int
LEVERAGE: int
FULL_LEVERAGE: int
DILUTION: int
UNATTESTED: int
TELLING: int
ALWAYS_TELLING: int
STRAY_SHARE: int
FOLLOWERS: int
GATE_ODDS: int
PIECE_LENGTH: int
STRETCH_COST: int
STRETCH_LENIENT_COST: int
WORST_COST: int
STRETCH_RARITY: int
IN_LATIN_WORDS: int
STRETCH_CAPITALS: int
SEQUENCES: int
UNKNOWN_WORDS: int
GARBLED_WORDS: int
KIND_COUNTS: int
KINDS: int
SCREEN_FEATURES: int
STRETCH: int
ASCII: int
PLAIN: int
FAINT: int
SUSPECT: int
ESCAPES: int
ACCENTS: int
CONTROLS: int
TRAIL_SLASH: int
TOKENS: int
BROKEN_LINES: int
SURROGATES: int
EXTENDED: int
BEST_FIT: int
KNOWN_BEFORE: int
KNOWN_AFTER: int
STRICT_FALL: int
LENIENT_FALL: int
NOVEL_FALL: int
CHANGES: int
NOVEL_CHANGES: int
STUTTERS: int
ASCENTS: int
LONE_CHANGES: int
SPARED: int
INVALIDS: int
UNCHANGED: int
EDGES: int
GAPS: int
OLD_ODDS: int
NEW_ODDS: int
LENGTH: int
ASCII_LETTERS: int
DAMAGE_COUNTS: int
CHANGED_WORDS: int
LINE_WORDS: int
SUMS: int
NEW_COST: int
WORST_NEW_COST: int
NEW_RARITY: int
NEW_LETTERS: int
NEW_NOT_LATIN: int
NEW_MARKS: int
NEW_EAST_ASIAN: int
OLD_COST: int
OLD_LENIENT_COST: int
OLD_RARITY: int
OLD_LETTERS: int
OLD_CAPITALS: int
CONTEXT_COST: int
ASCII_NEIGHBOURS: int
SHRINKAGE: int
LEAST_GAIN: int
DOUBT: int
NEW_CAPITALS: int
WORD_EVIDENCE: int
ORDINARY: int
SWAP_EVIDENCE: int
LINE_SUPPORT: int
ONE_SCRIPT: int
PLACEHOLDERS: int
KNOWN_SHARE: int
LINE_AGREEMENT: int
EVIDENCE_SQUARED: int
FALL_SQUARED: int
FEATURES: int
GUESSES: int
BEFORE: int
AFTER: int
WINDOW: int
MIX: int

class _Record:
    def __init__(self, *fields: Any) -> None: ...
    def __getattr__(self, field: str) -> Any: ...
    def __setattr__(self, field: str, value: Any) -> None: ...

class Stretch(_Record): ...
class Table(_Record): ...
class Alias(_Record): ...
class Damages(_Record): ...
class Trial(_Record): ...
class Byte(_Record): ...
class ShortText(_Record): ...
class Reading(_Record): ...
class Unit(_Record): ...
class Passage(_Record): ...
class Option(_Record): ...
class Piece(_Record): ...
class Neighbourhood(_Record): ...
class Remains(_Record): ...
class Ways(_Record): ...
class Guesses(_Record): ...

def is_trail(value: int) -> bool: ...
def is_mark(value: int) -> bool: ...
def is_ascii_letter(code: int) -> bool: ...
def is_latin_code(code: int) -> bool: ...
def test_and_set(bits: Any, index: int) -> bool: ...
def plain(code: int, size: int, kind: int) -> Reading: ...
def copy_codes(text: str) -> Any: ...
def text_of(codes: Any, count: int) -> str: ...
def is_sequence(lead: int, trail: int) -> bool: ...
def code_before(passage: Any, unit: Any) -> int: ...
def code_after(passage: Any, unit: Any) -> int: ...
def PyUnicode_AsUCS4(text: str, codes: Any, room: int, ends: int) -> Any: ...
