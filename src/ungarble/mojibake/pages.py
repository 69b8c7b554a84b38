# cython: language_level=3
# mypy: warn-return-any=False
"""The encodings that text may have been read in or written in, as tables for the kernel."""

from __future__ import annotations

import cython

from ungarble.charsets import decoding, recovery
from ungarble.charsets.registry import BY_NAME, CHARSETS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ungarble.charsets.registry import Charset

# Minus the log of how often each encoding is the wrong one, beside windows-1252. Estimates:
# what matters is that a rare misreading needs more evidence.
MISREAD_COSTS = {
    "cp1252": 0, "latin_1": 0, "cp1251": 1.5, "gb18030": 1.5, "cp437": 2, "cp932": 2,
    "mac_roman": 2.5, "cp1250": 2.5, "cp850": 3, "cp950": 3, "koi8_r": 3, "cp866": 3,
    "iso8859_2": 4, "cp949": 4, "iso8859_15": 4, "cp1254": 4, "cp1253": 4, "cp1255": 4,
    "cp1256": 4, "cp1257": 4, "cp874": 4, "euc_jp": 5, "cp852": 5,
}  # fmt: skip
RARELY_MISREAD = 6.5
# Likewise for how often each is the right one. Latin text that is mostly still legible stays
# garbled for longest, as in subtitles.
RARITIES = {
    **dict.fromkeys(("cp1250", "cp1254", "cp1257"), -2),
    **dict.fromkeys(("cp1252", "cp1251", "gb18030", "cp932", "cp949", "cp950", "iso8859_2"), 0),
    **dict.fromkeys(("cp1253", "cp1255", "cp1256", "cp874"), 0.5),
    **dict.fromkeys(("iso8859_7", "koi8_r", "cp866", "euc_jp"), 1),
    **dict.fromkeys(("koi8_u", "cp437", "cp850", "mac_roman", "cp1258", "iso8859_15"), 2.5),
}
RARELY_WRITTEN = 5
# Never the default of a system, so nothing is read in them by mistake.
NEVER_MISREAD = ("big5hkscs", "euc_tw", "johab")
# What people call these, where the label differs.
NAMES = {"gb18030": "GBK", "iso8859_8": "ISO-8859-8"}
# Other codecs for the same bytes, which give a few signs other code points.
VARIANTS = {"gb18030": ("gbk", "gb2312"), "cp932": ("shift_jis",), "cp950": ("big5", "big5hkscs")}

# The second bytes of pairs. Each sequence that a codec rejects is a slow call, so few are asked.
_EUC = bytes(range(0xA1, 0xFF))
_ANY_TRAIL, _BIG5 = bytes((*range(0x40, 0x7F), *range(0x80, 0xFF))), bytes(range(0x40, 0x7F)) + _EUC
_TRAILS = {"euc_jp": _EUC, "euc_tw": _EUC, "cp950": _BIG5, "big5hkscs": _BIG5}

LINE_END = cython.declare(cython.uint, 0x0A)
REPLACEMENT = cython.declare(cython.uint, 0xFFFD)


class Page:
    """An encoding. Its tables hold 16-bit numbers, 0 for none, and are made on first use."""

    def __init__(self, codec: str, name: str, charset: Charset | None) -> None:
        """`charset` is None for true Latin-1, which detection always widens to windows-1252."""
        self.codec, self.name, self.charset = codec, NAMES.get(codec, name), charset
        self.is_multi = charset is not None and charset.is_multi_byte
        self.cost = MISREAD_COSTS.get(codec, RARELY_MISREAD)
        self.rarity = RARITIES.get(codec, RARELY_WRITTEN)
        self._reads = self._writes = b""
        self._decoded: tuple[bytes, str] | None = None

    def reads(self) -> cython.p_ushort:
        """The character for each byte, or for each two as a big-endian number."""
        if not self._reads:
            table = self._table((), False)
            # The first to finish wins: another thread may already be reading its table.
            self._reads = self._reads or table
        return cython.cast(cython.p_ushort, cython.cast(cython.p_const_uchar, self._reads))

    def writes(self) -> cython.p_ushort:
        """The byte or two for each character up to U+FFFF."""
        if not self._writes:
            table = self._table(VARIANTS.get(self.codec, ()), True)
            self._writes = self._writes or table
        return cython.cast(cython.p_ushort, cython.cast(cython.p_const_uchar, self._writes))

    def _table(self, variants: tuple[str, ...], is_for_writing: cython.bint) -> bytes:
        if self._decoded is None:
            leads = bytes(recovery.CODECS.get(self.codec, _EUC)) if self.is_multi else b""
            data = _listing(leads, _TRAILS.get(self.codec, _ANY_TRAIL))
            text = decoding.decode(data, self.charset) if self.charset else data.decode(self.codec)
            self._decoded = data, text
        data, text = self._decoded
        readings = [text] + [data.decode(codec, "replace") for codec in variants]
        return _tabulate(data, readings, is_for_writing)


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


UTF8 = Page("utf-8", "UTF-8", BY_NAME["utf-8"])
LATIN1 = Page("latin_1", "ISO-8859-1", None)
LEGACY = {
    charset.name: Page(charset.name, charset.label, charset)
    for charset in CHARSETS
    if charset.is_legacy
}
# Likeliest first.
MISREADINGS = sorted(
    (page for page in (*LEGACY.values(), LATIN1) if page.codec not in NEVER_MISREAD),
    key=lambda page: page.cost,
)
