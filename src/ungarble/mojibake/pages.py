# cython: language_level=3
# mypy: warn-return-any=False, disable-error-code="attr-defined, union-attr"
"""The encodings that text may have been read in or written in, as tables for the kernel."""

from __future__ import annotations

import cython
from cython.cimports.libc.string import memset
from cython.cimports.ungarble.mojibake.structs import (
    COMPOSING,
    MULTI_BYTE,
    REPLACEMENT,
    SINGLE_BYTE,
    SPACE,
    UTF8,
    UTF16_BE,
    UTF16_LE,
    Alias,  # noqa: F401 (named in a cast)
    Damages,
    test_and_set,
)

from ungarble.charsets import decoding, recovery

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ungarble.charsets.registry import Charset

# What people call these, where the label differs.
NAMES = {"gb18030": "GBK", "iso8859_8": "ISO-8859-8"}
# Other codecs for the same bytes, which give a few signs other code points.
VARIANTS = {"gb18030": ("gbk", "gb2312"), "cp932": ("shift_jis",), "cp950": ("big5", "big5hkscs")}

# The second bytes of pairs. Each sequence that a codec rejects is a slow call, so few are asked.
_EUC = bytes(range(0xA1, 0xFF))
_ANY_TRAIL, _BIG5 = bytes((*range(0x40, 0x7F), *range(0x80, 0xFF))), bytes(range(0x40, 0x7F)) + _EUC
_TRAILS = {"euc_jp": _EUC, "euc_tw": _EUC, "cp950": _BIG5, "big5hkscs": _BIG5}
# Latin letters and punctuation: all that the encodings with separate accents can write.
_COMPOSED = (range(0xA0, 0x250), range(0x1EA0, 0x1F00), range(0x2010, 0x2130))

LINE_END = cython.declare(cython.uint, 0x0A)
USUALLY_LOST = cython.declare(cython.uint, 0x81)  # undefined in most Windows code pages
# Nothing is read in a multi-byte encoding or UTF-16 without characters from here on.
FIRST_EAST_ASIAN = cython.declare(cython.uint, 0x2E80)
NEARLY_AS_MANY = cython.declare(cython.float, 0.85)  # of the characters that the best page has
MOST_PAGES = cython.declare(cython.int, 64)


class CodePage:
    """An encoding. Its tables hold 16-bit numbers, 0 for none, and are made on first use."""

    def __init__(self, charset: Charset, row: int, cost: float, region: int = 0) -> None:
        """`cost` is minus the log of how often it is the wrong one, beside windows-1252.

        `region` is that of its languages in the vocabulary, if they are written in Latin letters.
        """
        self.charset, self.codec, self.cost = charset, charset.name, cost
        self.name: str = NAMES.get(charset.name, charset.label)
        self.is_multi, self.is_wide = charset.is_multi_byte, charset.is_wide
        self.held: list[bytes] = []
        self.table.row, self.table.region = row, region
        if charset.is_wide:
            self.table.form = UTF16_BE if charset.name == "utf-16-be" else UTF16_LE
        elif charset.is_legacy:
            self.table.form = (
                COMPOSING if charset.composes else MULTI_BYTE if self.is_multi else SINGLE_BYTE
            )
        else:
            self.table.form = UTF8

    def __repr__(self) -> str:
        return self.codec

    def hold(self, table: bytes) -> cython.p_const_uchar:
        """Tables are never dropped: two threads may each have made one."""
        self.held.append(table)
        return cython.cast(cython.p_const_uchar, table)

    def reads(self) -> cython.p_ushort:
        with cython.critical_section(self):
            if not self.table.reads:
                table = (
                    _composed(self.codec) if self.table.form == COMPOSING else self._decoded(False)
                )
                self.table.reads = cython.cast(cython.p_ushort, self.hold(table))
        return self.table.reads

    def writes(self) -> cython.p_ushort:
        with cython.critical_section(self):
            if not self.table.writes:
                self.table.writes = cython.cast(cython.p_ushort, self.hold(self._decoded(True)))
        return self.table.writes

    def tabulate_damages(self) -> cython.pointer[Damages]:
        with cython.critical_section(self):
            if not self.damages.aliases:
                aliases, first, survivors, undefined = _tabulate_aliases(self.codec)
                self.damages.undefined = undefined
                self.damages.first = self.hold(first)
                self.damages.survivors = cython.cast(cython.p_ushort, self.hold(survivors))
                self.damages.aliases = cython.cast("Alias *", self.hold(aliases))
        return cython.address(self.damages)

    def _decoded(self, is_for_writing: cython.bint) -> bytes:
        leads = bytes(recovery.CODECS.get(self.codec, _EUC)) if self.is_multi else b""
        data = _listing(leads, _TRAILS.get(self.codec, _ANY_TRAIL))
        readings = [decoding.decode(data, self.charset)]
        if is_for_writing:
            # ISO-8859-1 differs from windows-1252 only in having control characters for signs.
            variants = ("latin-1",) if self.codec == "cp1252" else VARIANTS.get(self.codec, ())
            readings += [data.decode(codec, "replace") for codec in variants]
        return _tabulate(data, readings, is_for_writing)

    def encode(self, text: str) -> bytes:
        """The bytes, with a space for each character that has none."""
        writes: cython.p_ushort = self.writes()
        held = bytearray(2 * len(text) + 1)
        data = cython.cast(cython.p_uchar, held)
        size: cython.Py_ssize_t = 0
        i: cython.Py_ssize_t
        for i in range(len(text)):
            code: cython.uint = ord(text[i])
            if code >= 0x80:
                code = (
                    USUALLY_LOST if code == REPLACEMENT else writes[code if code <= 0xFFFF else 0]
                )
                code = code or SPACE
            data[size] = code >> 8
            size += code > 0xFF
            data[size] = code & 0xFF
            size += 1
        return data[:size]


class Rereading:
    """Undoes a misreading: bytes in `right` were decoded as `wrong`, and perhaps damaged after."""

    def __init__(self, wrong: CodePage, right: CodePage, is_damaged: bool, cost: float) -> None:
        """`cost` is minus the log of the odds that a string has suffered this."""
        self.wrong, self.right, self.is_damaged, self.cost = wrong, right, is_damaged, cost
        self.is_latin = right.table.region != 0
        if not wrong.is_wide:
            wrong.writes()
        if right.table.form < UTF8:
            right.reads()
        self.trial.wrong, self.trial.right = (
            cython.address(wrong.table),
            cython.address(right.table),
        )
        self.trial.damages = wrong.tabulate_damages() if is_damaged else cython.NULL

    def __repr__(self) -> str:
        return f"{self.right} as {self.wrong}{', damaged' * self.is_damaged}"


def possible_pages(
    text: str, around: str, pages: list[CodePage], dearest: cython.double
) -> list[CodePage]:
    """Those that have most of a text's characters, and write what is around as no earlier does."""
    found: list[CodePage] = []
    tables = cython.declare("unsigned short *[64]")
    held = bytearray(4 * (len(text) + len(around)) + 4)
    codes = cython.cast(cython.p_uint, cython.cast(cython.p_uchar, held))
    count: cython.int = list_distinct(text, codes)
    wider: cython.int = list_distinct(around, codes + count)
    highest: cython.uint = 0
    has_c1: cython.bint = False
    has_sign: cython.bint = False
    i: cython.int
    for i in range(count):
        highest = max(highest, codes[i])
    for i in range(count, count + wider):
        has_c1, has_sign = has_c1 or codes[i] < 0xA0, has_sign or codes[i] > 0xFF
    counts = cython.declare("int[64]")
    least: cython.float = 0
    page: CodePage
    for page in pages:
        if page.cost > dearest or len(found) == MOST_PAGES:
            break
        if highest < FIRST_EAST_ASIAN and page.is_multi:
            continue
        writes: cython.p_ushort = page.writes()
        has: cython.int = 0
        for i in range(count):
            has += writes[codes[i]] != 0
        if has and 2 * has >= count and has >= least:
            # The table of windows-1252 has both signs and controls, which no one text of it has.
            is_mixed: cython.bint = has_c1 and has_sign and not page.cost
            for i in range(len(found)):
                if tables[i] and adds_nothing(writes, tables[i], codes + count, wider):
                    break
            else:
                tables[len(found)], counts[len(found)] = cython.NULL if is_mixed else writes, has
                least = max(
                    least,
                    has
                    if has == count and not page.cost and not is_mixed
                    else NEARLY_AS_MANY * has,
                )
                found.append(page)
    return [found[i] for i in range(len(found)) if counts[i] >= least] + [
        found[i] for i in range(len(found)) if counts[i] < least and not found[i].cost
    ]


def list_distinct(text: str, found: cython.p_uint) -> cython.int:
    """The characters that tell one page from another."""
    is_listed = cython.declare("unsigned char[8192]")
    memset(is_listed, 0, 8192)
    count: cython.int = 0
    i: cython.Py_ssize_t
    for i in range(len(text)):
        code: cython.uint = ord(text[i])
        if 0x80 <= code < REPLACEMENT and not test_and_set(is_listed, code):
            found[count] = code
            count += 1
    return count


def adds_nothing(
    writes: cython.p_ushort, other: cython.p_ushort, codes: cython.p_uint, count: cython.int
) -> cython.bint:
    i: cython.int = 0
    while i < count and writes[codes[i]] in (0, other[codes[i]]):
        i += 1
    return i == count


def _tabulate_aliases(codec: str) -> tuple[bytes, bytes, bytes, int]:
    from ungarble.mojibake.aliases import tabulate

    read = {byte: bytes([byte]).decode(codec, "ignore") for byte in range(0x80, 0x100)}
    undefined = sum([(not read[0x80 + bit]) << bit for bit in list(range(64))])
    return *tabulate({byte: read[byte] for byte in read if read[byte]}), undefined


def _composed(codec: str) -> bytes:
    """The table for reading an encoding in which an accent is a byte beside its letter."""
    table = memoryview(bytearray(2 << 16)).cast("H")
    for block in _COMPOSED:
        for code in block:
            data = chr(code).encode(codec, "ignore")
            if 0 < len(data) <= 2 and data.decode(codec, "ignore") == chr(code):
                table[int.from_bytes(data)] = code
    return table.tobytes()


def _listing(leads: bytes, trails: bytes) -> bytes:
    """Every high byte and every pair, in four bytes each.

    At least two are line ends, since a codec may take the first for part of a bad sequence.
    """
    held = bytearray(b"\n") * (4 * (0x80 + len(leads) * len(trails)))
    data = cython.cast(cython.p_uchar, held)
    lead: cython.uchar
    trail: cython.uchar
    i: cython.int
    for i in range(0x80):
        data[4 * i] = 0x80 + i
    data += 4 * 0x80
    for lead in leads:
        for trail in trails:
            data[0], data[1] = lead, trail
            data += 4
    return bytes(held)


def _tabulate(listed: bytes, readings: list[str], is_for_writing: cython.bint) -> bytes:
    """A table from decodings of a `_listing`, of which the earlier prevail."""
    held = bytearray(2 << (16 if is_for_writing or len(listed) > 4 * 0x80 else 8))
    table = cython.cast(cython.p_ushort, cython.cast(cython.p_uchar, held))
    data = cython.cast(cython.p_const_uchar, listed)
    reading: str
    i: cython.Py_ssize_t
    for reading in readings:
        at: cython.Py_ssize_t = 0
        size: cython.Py_ssize_t = len(reading)
        for i in range(0, len(listed), 4):
            sequence: cython.uint = data[i] << 8 | data[i + 1] if i >= 4 * 0x80 else data[i]
            start: cython.Py_ssize_t = at
            while at < size and ord(reading[at]) != LINE_END:
                at += 1
            code: cython.uint = ord(reading[start]) if at == start + 1 else 0
            if 0x80 <= code < REPLACEMENT:
                index: cython.uint = code if is_for_writing else sequence
                table[index] = table[index] or (sequence if is_for_writing else code)
            while at < size and ord(reading[at]) == LINE_END:
                at += 1
    return bytes(held)
