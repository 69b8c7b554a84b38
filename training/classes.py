"""The model's classes, and the tables of what each can read, derived from the codecs."""

import unicodedata
from dataclasses import dataclass
from functools import cache

import numpy as np

from ungarble.charsets.decoding import UNDEFINED, byte_table, decode
from ungarble.charsets.registry import BY_NAME, CHARSETS
from ungarble.kernel.validity import KINDS, MARKS

EXTENDED, DOUBTFUL = MARKS["extended"], MARKS["doubtful"]
SLOTS = 64  # the kernel's room for classes
# Common enough to be worth a class for input that starts in the middle of a character.
OFTEN_CUT = ("gb18030", "cp932", "cp949", "euc_jp", "cp950")
# Windows and the Encoding Standard disagree on this part of Big5; the standard follows HKSCS.
BIG5_DISPUTED = range(0xC6A1, 0xC8FF)


@dataclass(frozen=True)
class Class:
    codec: str
    kind: str
    variant: str = ""

    @property
    def name(self) -> str:
        return f"{self.codec}/{self.variant}" if self.variant else self.codec


def _list_classes() -> list[Class]:
    kinds = {"single": "single", "ebcdic": "single", "multi": "multi"}
    by_name = {"utf-8": "utf8", "utf-16-le": "utf16-le", "utf-16-be": "utf16-be"}
    return [
        *(
            Class(charset.name, kind)
            for charset in CHARSETS
            if (kind := by_name.get(charset.name) or kinds.get(charset.kind))
            and charset.name != "big5hkscs"  # one class with cp950; the bytes choose the name
        ),
        Class("iso8859_8", "single", "visual"),
        *(Class(codec, "multi-cut", "cut") for codec in OFTEN_CUT),
        Class("binary", "binary"),
    ]


CLASSES = _list_classes()
# The slots that are left stand for encodings without a class, by the kind of text.
OTHERS = {
    kind: index for index, kind in enumerate(("latin", "alphabet", "ebcdic", "noise"), len(CLASSES))
}
INDEX = {each.name: index for index, each in enumerate(CLASSES)} | {
    "big5hkscs": CLASSES.index(Class("cp950", "multi"))
}


@cache
def rule_sections() -> dict[str, bytes]:
    multi = [each.codec for each in CLASSES if each.kind == "multi"]
    tables = {
        index: np.array([ord(char) for char in byte_table(BY_NAME[each.codec])])
        for index, each in enumerate(CLASSES)
        if each.kind == "single"
    }
    invalid = np.zeros((SLOTS, 256), bool)
    differences = np.ones((SLOTS, SLOTS, 256), bool)
    for index, table in tables.items():
        invalid[index] = [_is_damage(byte, chr(code)) for byte, code in enumerate(table)]
        for other, other_table in tables.items():
            differences[index, other] = table != other_table
    return {
        "classes": "\n".join(each.name for each in CLASSES).encode(),
        "kinds": bytes(KINDS[each.kind] for each in CLASSES),
        "twins": bytes(INDEX[_twin(each)] for each in CLASSES),
        "slots": bytes(multi.index(each.codec) if each.codec in multi else 0 for each in CLASSES),
        "lengths": b"".join(map(_lengths, multi)),
        "invalid": np.packbits(invalid, axis=-1, bitorder="little").tobytes(),
        "differences": np.packbits(differences, axis=-1, bitorder="little").tobytes(),
    }


def _twin(each: Class) -> str:
    if each.codec not in OFTEN_CUT:
        return each.name
    return each.codec if each.variant else f"{each.codec}/cut"


def _is_damage(byte: int, char: str) -> bool:
    if byte < 0x80 and char == chr(byte):  # ASCII's controls count against no encoding
        return False
    if byte == 0x15:  # EBCDIC's own line end
        return False
    return char == UNDEFINED or (unicodedata.category(char) == "Cc" and char not in "\t\n\f\r\0")


def _lengths(codec: str) -> bytes:
    return bytes(
        _entry(codec, bytes([lead, byte])) for lead in range(128, 256) for byte in range(256)
    )


def _entry(codec: str, pair: bytes) -> int:
    """How long a character is that starts with these two bytes (0 if there is none), and marks."""
    if codec == "gb18030" and pair[1:].isdigit():
        return DOUBTFUL + (4 if 0x81 <= pair[0] <= 0x84 or 0x90 <= pair[0] <= 0x9A else 0)
    relatives = ("cp950", "big5hkscs") if codec == "cp950" else (codec,)
    attempts = (pair[:1], pair, pair + b"\xa1", pair + b"\xa1\xa1")
    found = next((each for each in attempts if _is_character(each, relatives[-1])), b"")
    lacking = [name for name in relatives if not 0 < len(found) <= 2 or _rejects(found, name)]
    extended = (
        found and codec == "cp950" and (codec in lacking or int.from_bytes(pair) in BIG5_DISPUTED)
    )
    return len(found) + EXTENDED * bool(extended) + DOUBTFUL * bool(lacking)


def _rejects(data: bytes, codec: str) -> bool:
    return "\ufffd" in data.decode(codec, "replace")


def _is_character(data: bytes, codec: str) -> bool:
    text = decode(data, BY_NAME[codec])
    return (
        0 < len(text) <= 1 + (unicodedata.combining(text[-1]) > 0)
        and text != "\ufffd"
        and unicodedata.category(text[0]) not in ("Co", "Cc")
    )
