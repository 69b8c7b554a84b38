# cython: language_level=3
"""What a few bytes cost as text in an encoding, by the character model."""

from __future__ import annotations

import cython
from cython.cimports.libc.string import memcmp, memcpy
from cython.cimports.ungarble.detection.costs import LONGEST, CodePoints, Costs, Places, TextCost
from cython.cimports.ungarble.language.plausibility import Model
from cython.cimports.ungarble.language.structs import Cost

from ungarble.charsets import decoding
from ungarble.language.plausibility import CHARACTER_MODEL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ungarble.charsets.registry import Charset

FAULT_COST = 10.0  # nats, on top of what the model charges for U+FFFD
REPLACEMENT = cython.declare(cython.uint, 0xFFFD)
# Hebrew and Arabic were also stored in the order in which they are shown, one time in three.
REVERSED = cython.declare(cython.float, 1)

_model = cython.declare(Model, CHARACTER_MODEL)
_readers: dict[Charset, ByteReader] = {}


class ByteReader:
    """Turns bytes into code points: a code page's straight from its table."""

    def __init__(self, charset: Charset) -> None:
        self.charset, self.has_table = charset, charset.is_code_page or charset.is_ascii
        if self.has_table:
            table = decoding.byte_table(charset).replace(decoding.UNDEFINED, "\ufffd")
            self.codes = [ord(_unjoined(char)) for char in table]
            self.last_codes = [ord(_unjoined(char, is_last=True)) for char in table]

    def read(
        self, data: cython.p_const_uchar, size: cython.Py_ssize_t, text: cython.pointer[CodePoints]
    ) -> cython.int:
        """As many of the first characters as fit."""
        i: cython.Py_ssize_t
        if self.has_table:
            text.count = min(size, LONGEST)
            for i in range(text.count):
                is_last: cython.bint = i + 1 < size and data[i + 1] < 0x80
                text.codes[i] = self.last_codes[data[i]] if is_last else self.codes[data[i]]
            return 0
        decoded: str = decoding.decode(data[:size], self.charset)
        text.count = min(len(decoded), LONGEST)
        for i in range(text.count):
            text.codes[i] = ord(decoded[i])
        return 0


def _unjoined(char: str, is_last: bool = False) -> str:
    """The model knows Arabic letters far better than their forms. No word ends in a joining one."""
    if not "\ufb50" <= char <= "\ufefc":
        return char
    from unicodedata import decomposition, normalize

    joins_on = decomposition(char).startswith(("<initial>", "<medial>"))
    return "\ufffd" if is_last and joins_on else normalize("NFKC", char)[0]


def reader_of(charset: Charset) -> ByteReader:
    if charset not in _readers:
        _readers.setdefault(charset, ByteReader(charset))
    return _readers[charset]


def same_text(
    one: cython.pointer[cython.const[CodePoints]], other: cython.pointer[cython.const[CodePoints]]
) -> cython.bint:
    return one.count == other.count and not memcmp(one.codes, other.codes, 4 * one.count)


def price_text(
    text: cython.pointer[CodePoints], all_ascii: cython.bint, each: cython.pointer[Cost]
) -> TextCost:
    """Also fills `each`, which has room for LONGEST + 1. Turns `text` round if it is backwards."""
    price: TextCost = add_up(text, all_ascii, each)
    leftward: cython.int = 0
    i: cython.Py_ssize_t
    for i in range(text.count):
        leftward += 0x5D0 <= text.codes[i] <= 0x5EA or 0x621 <= text.codes[i] <= 0x64A
    if leftward < 2:
        return price
    turned = cython.declare(CodePoints)
    costs = cython.declare(Costs)
    turned.count = text.count
    for i in range(text.count):
        turned.codes[i] = text.codes[text.count - 1 - i]
    backwards: TextCost = add_up(cython.address(turned), all_ascii, costs)
    backwards.strict += REVERSED
    backwards.lenient += REVERSED
    if backwards.strict >= price.strict:
        return price
    text[0] = turned
    memcpy(each, costs, cython.sizeof(Cost) * (text.count + 1))
    return backwards


def add_up(
    text: cython.pointer[cython.const[CodePoints]],
    all_ascii: cython.bint,
    each: cython.pointer[Cost],
) -> TextCost:
    places = cython.declare(Places)
    _model.score(text.codes, text.count, all_ascii, places, each)
    price: TextCost = TextCost(0, 0, 0)
    i: cython.Py_ssize_t
    for i in range(text.count + 1):
        price.strict += each[i].strict
        price.lenient += each[i].lenient
        price.faults += i < text.count and text.codes[i] == REPLACEMENT
    return price


def cost_of(data: bytes, charset: Charset, all_ascii: bool = False) -> tuple[float, float, int]:
    """The `TextCost` on a short passage."""
    text = cython.declare(CodePoints)
    each = cython.declare(Costs)
    start: cython.p_const_uchar = cython.cast(cython.p_const_uchar, data)
    reader_of(charset).read(start, min(len(data), 2 * LONGEST), cython.address(text))
    price: TextCost = price_text(cython.address(text), all_ascii, each)
    return price.strict, price.lenient, price.faults
