"""The encodings that text may have been read in or written in, as tables for the kernel."""

from __future__ import annotations

from ungarble.charsets import decoding
from ungarble.charsets.registry import BY_NAME, CHARSETS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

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

_tables: dict[tuple[str, str], bytes] = {}


class Page:
    """An encoding. Its tables hold 16-bit numbers, 0 for none, and are made on first use."""

    __slots__ = ("charset", "codec", "cost", "is_multi", "name", "rarity", "reads", "writes")

    reads: bytes
    """The character for each byte, or for each two as a big-endian number."""
    writes: bytes
    """The byte or two for each character up to U+FFFF."""

    def __init__(self, codec: str, name: str, charset: Charset | None) -> None:
        """`charset` is None for true Latin-1, which detection always widens to windows-1252."""
        self.codec, self.name, self.charset = codec, NAMES.get(codec, name), charset
        self.is_multi = charset is not None and charset.kind == "multi"
        self.cost = MISREAD_COSTS.get(codec, RARELY_MISREAD)
        self.rarity = RARITIES.get(codec, RARELY_WRITTEN)

    def __getattr__(self, name: str) -> bytes:
        """Fills a slot, after which the kernel reads it at no cost."""
        if name == "reads":
            table = memoryview(bytearray(2 << (16 if self.is_multi else 8))).cast("H")
            for sequence, character in self._characters(()):
                table[sequence] = ord(character)
        elif name == "writes":
            table = memoryview(bytearray(2 << 16)).cast("H")
            for sequence, character in self._characters(VARIANTS.get(self.codec, ())):
                table[ord(character)] = table[ord(character)] or sequence
        else:
            raise AttributeError(name)
        # The first to finish wins: another thread may already be reading its table.
        made = _tables.setdefault((self.codec, name), table.tobytes())
        setattr(self, name, made)
        return made

    def _characters(self, variants: tuple[str, ...]) -> Iterator[tuple[int, str]]:
        """(bytes as a number, character) for all that lies outside ASCII."""
        numbers = list(range(0x80, 0x100))
        if self.charset is None:
            readings = [list(map(chr, numbers))]
        elif not self.is_multi:
            readings = [list(decoding.byte_table(self.charset)[0x80:])]
        else:
            numbers += [number for number in range(0x8100, 0xFF00) if number & 0xFF >= 0x40]
            # Two line ends, since a codec may take the first for part of a bad sequence.
            data = b"\n\n".join([n.to_bytes(2 if n > 0xFF else 1) for n in numbers])
            texts = [decoding.decode(data, self.charset)]
            texts += [data.decode(codec, "replace") for codec in variants]
            readings = [text.split("\n\n") for text in texts]
        for reading in readings:
            for number, text in zip(numbers, reading, strict=True):
                if len(text) == 1 and "\x80" <= text < "\ufffd":
                    yield number, text


UTF8 = Page("utf-8", "UTF-8", BY_NAME["utf-8"])
LATIN1 = Page("latin_1", "ISO-8859-1", None)
LEGACY = {
    charset.name: Page(charset.name, charset.label, charset)
    for charset in CHARSETS
    if charset.kind in ("single", "multi")
}
# Likeliest first.
MISREADINGS = sorted(
    (page for page in (*LEGACY.values(), LATIN1) if page.codec not in NEVER_MISREAD),
    key=lambda page: page.cost,
)
