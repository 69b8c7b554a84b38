"""Decoders for the seven-bit encodings that switch character sets: ISO-2022, HZ and UTF-7.

An error handler cannot mend CPython's: it is not told which set is in use, and a broken escape
sequence takes the markup after it. So CPython reads only undamaged input, and these read the rest.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from ungarble.charsets import cns11643
from ungarble.charsets.recovery import jis_extension
from ungarble.charsets.stepwise import LONGEST_RUN, StepDecoder

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

    from ungarble.charsets.stepwise import Step

ESC, SHIFT_OUT, SHIFT_IN = b"\x1b", b"\x0e", b"\x0f"
_GRAPHIC = range(0x21, 0x7F)
_LONGEST_ESCAPE = 4


class CharacterSet(NamedTuple):
    width: int
    run: re.Pattern[bytes]
    read: Callable[[bytes], str]
    """The characters of a run, up to the first that is unassigned."""
    extension: Callable[[int, int], str | None] | None = None
    """What CPython lacks at a row and cell."""


def _borrowed(escape: bytes, codec: str = "iso2022_jp_2") -> Callable[[bytes], str]:
    """Read a set through a CPython codec in which `escape` selects it."""

    def read(run: bytes) -> str:
        data = escape + run
        try:
            return data.decode(codec)
        except UnicodeDecodeError as error:
            return data[: error.start].decode(codec)

    return read


def _upper_half(codec: str) -> Callable[[bytes], str]:
    return lambda run: bytes((run[0] | 0x80,)).decode(codec, "ignore")


_TEXT = re.compile(rb"[^\x0e\x0f\x1b\x80-\xff]+")
_SINGLES = re.compile(rb"[ -\x7f]{1,%d}" % LONGEST_RUN)
_PAIRS = re.compile(rb"(?:[!-~][!-~]){1,%d}" % LONGEST_RUN)

_ASCII = CharacterSet(1, _TEXT, bytes.decode)
_JIS_ROMAN = CharacterSet(1, _TEXT, _borrowed(b"\x1b(J"))
_KATAKANA = CharacterSet(1, _SINGLES, _borrowed(b"\x1b(I", "iso2022_jp_ext"))
_JIS_X_0208 = CharacterSet(2, _PAIRS, _borrowed(b"\x1b$B"), jis_extension)
_JIS_X_0212 = CharacterSet(2, _PAIRS, _borrowed(b"\x1b$(D"))
_GB_2312 = CharacterSet(2, _PAIRS, _borrowed(b"\x1b$A"))
_KS_X_1001 = CharacterSet(2, _PAIRS, _borrowed(b"\x1b$(C"))
# Some codes of JIS X 0213 are two characters, so a run is one code.
_PAIR = re.compile(rb"[!-~][!-~]")
_JIS_X_0213 = {
    escape: CharacterSet(2, _PAIR, _borrowed(escape, codec))
    for escape, codec in (
        (b"\x1b$(O", "iso2022_jp_3"),
        (b"\x1b$(P", "iso2022_jp_2004"),
        (b"\x1b$(Q", "iso2022_jp_2004"),
    )
}
_LATIN_1 = CharacterSet(1, _SINGLES, _upper_half("latin-1"))
_GREEK = CharacterSet(1, _SINGLES, _upper_half("iso8859_7"))


def _cns_plane(plane: int) -> CharacterSet:
    return CharacterSet(2, _PAIRS, partial(cns11643.read, plane))


def _read_run(characters: CharacterSet, data: bytes, start: int, final: bool) -> Step:
    """One step within a set. Spaces and control characters belong to no set, and are kept."""
    byte = data[start]
    match = characters.run.match(data, start)
    if match and (text := characters.read(match[0])):
        return min(start + characters.width * len(text), match.end()), text, False
    if byte < _GRAPHIC.start:
        return start + 1, chr(byte), byte == ord(" ")
    if match:
        extension = characters.extension
        extra = extension and extension(byte - _GRAPHIC.start, data[start + 1] - _GRAPHIC.start)
        return start + characters.width, extra, True
    cut = byte in _GRAPHIC and start + 1 == len(data) and not final
    return start if cut else start + 1, None, True


class _InCPython(StepDecoder):
    """A decoder that leaves undamaged input to CPython's, which is some 25 times faster."""

    to_ascii: bytes | None = None
    """What returns the decoder to mode 0, wherever it stands in undamaged input."""

    @classmethod
    def _by_cpython(cls, data: bytes) -> str | None:
        try:
            return data.decode(cls.name)
        except UnicodeDecodeError:
            return None

    @classmethod
    def decode_whole(cls, data: ReadableBuffer, errors: str = "strict") -> tuple[str, int]:
        whole = bytes(data)
        text = cls._by_cpython(whole)
        return super().decode_whole(whole, errors) if text is None else (text, len(whole))

    def leap(self, data: bytes, start: int) -> tuple[int, str]:
        if self.to_ascii and (last := data.rfind(self.to_ascii, start)) >= 0:
            end = last + len(self.to_ascii)
            if text := self._by_cpython(data[start:end]):
                return end, text
        return start, ""


class _Iso2022(StepDecoder):
    """Escape sequences put character sets in four slots, G0 to G3.

    Text is read in G0, or in G1 between SO and SI. A single shift takes one character from G2 or
    G3. `mode` holds a flag for SO, then for each slot the index of the escape that filled it.
    """

    _SHIFTED = 1
    _SLOT_BITS = 4
    _SLOT_MASK = (1 << _SLOT_BITS) - 1

    slots: ClassVar[tuple[dict[bytes, CharacterSet], ...]]
    """For each slot, the sets by their escape sequences. The first is there from the start."""
    single_shifts: ClassVar[dict[bytes, int]] = {}
    has_shifts = False

    def __init__(self, errors: str = "strict") -> None:
        super().__init__(errors)
        self._choices, self._designations = self._tables()

    @classmethod
    def _codec_accepts(cls, escape: bytes) -> bool:
        return escape.decode(cls.name, "replace") == ""

    @classmethod
    @cache
    def _tables(
        cls,
    ) -> tuple[list[list[tuple[CharacterSet, bool]]], dict[bytes, tuple[int, int]]]:
        """Each slot's sets with whether the plain codec lacks them; each escape's place there."""
        choices = [
            [(characters, not cls._codec_accepts(escape)) for escape, characters in sets.items()]
            for sets in cls.slots
        ]
        designations = {
            escape: (slot, index)
            for slot, sets in enumerate(cls.slots)
            for index, escape in enumerate(sets)
        }
        return choices, designations

    def _in_slot(self, slot: int) -> tuple[CharacterSet, bool]:
        return self._choices[slot][self.mode >> 1 + slot * self._SLOT_BITS & self._SLOT_MASK]

    def step(self, data: bytes, start: int, final: bool) -> Step:
        byte = data[start : start + 1]
        if byte == ESC:
            return self._escape(data, start, final)
        if self.has_shifts and byte in (SHIFT_OUT, SHIFT_IN, b"\n"):
            self.mode = self.mode & ~self._SHIFTED | (byte == SHIFT_OUT)
            return start + 1, "\n" if byte == b"\n" else "", False
        characters, lacking = self._in_slot(self.mode & self._SHIFTED)
        end, text, rejected = _read_run(characters, data, start, final)
        return end, text, rejected or lacking

    def _escape(self, data: bytes, start: int, final: bool) -> Step:
        head = data[start : start + _LONGEST_ESCAPE]
        escape = head[:3] if head[:3] in self._designations else head
        if escape in self._designations:
            slot, index = self._designations[escape]
            offset = 1 + slot * self._SLOT_BITS
            self.mode = self.mode & ~(self._SLOT_MASK << offset) | index << offset
            return start + len(escape), "", self._choices[slot][index][1]
        if len(head) < _LONGEST_ESCAPE and not final:
            return start, None, True
        if head[:2] in self.single_shifts:
            characters, _ = self._in_slot(self.single_shifts[head[:2]])
            if match := characters.run.match(head, 2, 2 + characters.width):
                text = characters.read(match[0])
                return start + match.end(), text or None, not text
        elif head[1:2] not in b"$&()*+.":
            # Not ISO-2022's own, so most likely a terminal's colour code.
            return start + 1, "\x1b", False
        return start + 1, None, True


class _Iso2022InCPython(_InCPython, _Iso2022):
    prelude = b""
    """What brings CPython's decoder to the state that this one starts in."""

    @classmethod
    @cache
    def _unusual_escape(cls) -> re.Pattern[bytes]:
        usual = filter(cls._codec_accepts, cls._tables()[1])
        return re.compile(b"\x1b(?!%s)" % b"|".join(re.escape(escape[1:]) for escape in usual))

    @classmethod
    def _by_cpython(cls, data: bytes) -> str | None:
        if cls._unusual_escape().search(data):
            return None
        return super()._by_cpython(cls.prelude + data)


_JAPANESE = {
    b"\x1b(B": _ASCII,
    b"\x1b$B": _JIS_X_0208,
    b"\x1b(J": _JIS_ROMAN,
    b"\x1b$@": _JIS_X_0208,
    b"\x1b(I": _KATAKANA,
    b"\x1b$(B": _JIS_X_0208,
    b"\x1b$(@": _JIS_X_0208,
    b"\x1b$(D": _JIS_X_0212,
    b"\x1b&@": _JIS_X_0208,  # Announces the 1990 edition, just before ESC $ B.
}


class _Japanese(_Iso2022InCPython):
    name = "iso2022_jp"
    slots = (_JAPANESE,)
    to_ascii = b"\x1b(B"


class _JapaneseExtended(_Japanese):
    name = "iso2022_jp_ext"


class _Japanese2000(_Japanese):
    name = "iso2022_jp_3"
    slots = (_JAPANESE | _JIS_X_0213,)


class _Japanese2004(_Japanese2000):
    name = "iso2022_jp_2004"


class _Multilingual(_Iso2022InCPython):
    name = "iso2022_jp_2"
    slots = (
        _JAPANESE | {b"\x1b$A": _GB_2312, b"\x1b$(A": _GB_2312, b"\x1b$(C": _KS_X_1001},
        {},
        {b"\x1b.A": _LATIN_1, b"\x1b.F": _GREEK},
    )
    single_shifts: ClassVar = {b"\x1bN": 2}


class _Korean(_Iso2022InCPython):
    name = "iso2022_kr"
    # The header stands once in a file, so an excerpt has none.
    prelude = b"\x1b$)C"
    slots = ({b"\x1b(B": _ASCII}, {prelude: _KS_X_1001})
    has_shifts = True
    to_ascii = SHIFT_IN


class ChineseDecoder(_Iso2022):
    """ISO-2022-CN, with the further planes of ISO-2022-CN-EXT (RFC 1922)."""

    name = "iso2022_cn"
    slots = (
        {b"\x1b(B": _ASCII},
        {b"\x1b$)A": _GB_2312, b"\x1b$)G": _cns_plane(1)},
        {b"\x1b$*H": _cns_plane(2)},
        {b"\x1b$+%c" % last: _cns_plane(plane) for plane, last in enumerate(b"IJKLM", 3)},
    )
    single_shifts: ClassVar = {b"\x1bN": 2, b"\x1bO": 3}
    has_shifts = True

    @classmethod
    def _codec_accepts(cls, escape: bytes) -> bool:
        return True  # This class is the codec.

    def gaps(self, data: bytes) -> Iterator[tuple[int, int, bool]]:
        return (gap for gap in super().gaps(data) if not gap[2])


class DicomKorean(StepDecoder):
    """EUC, with the designation of its upper half before each part of a name or each line."""

    name, escape, euc = "iso2022_ir_149", b"\x1b$)C", "cp949"
    _UPPER = re.compile(rb"[\xa1-\xfe]{2}")

    def step(self, data: bytes, start: int, final: bool) -> Step:
        head = data[start : start + _LONGEST_ESCAPE]
        if head.startswith((self.escape, b"\x1b(B")):
            return start + (len(head) if head == self.escape else 3), "", False
        if self._UPPER.match(head):
            text = head[:2].decode(self.euc, "ignore")
            return start + 2, text or None, not text
        if not final and len(head) < (_LONGEST_ESCAPE if head[:1] == ESC else 1 + (head[0] > 127)):
            return start, None, True
        return start + 1, chr(head[0]) if head[0] < 0x80 else None, head[0] >= 0x80


class DicomChinese(DicomKorean):
    name, escape, euc = "iso2022_ir_58", b"\x1b$)A", "gb2312"


class _Hz(_InCPython):
    """GB 2312 between ~{ and ~} (RFC 1843). `mode` is 1 inside them."""

    name = "hz"
    to_ascii = b"~}"
    _OUTSIDE = _ASCII._replace(run=re.compile(rb"[^~\x80-\xff]+"))
    _INSIDE = _GB_2312._replace(run=re.compile(rb"(?:[!-}][!-~]){1,%d}" % LONGEST_RUN))

    def step(self, data: bytes, start: int, final: bool) -> Step:
        if data[start] == ord("~"):
            return self._tilde(data, start, final)
        if not self.mode:
            return _read_run(self._OUTSIDE, data, start, final)
        if data[start] in b"\r\n":
            self.mode = 0  # Every line starts in ASCII, so a lost ~} spoils only its own.
        end, text, rejected = _read_run(self._INSIDE, data, start, final)
        return end, text, rejected or data[start] not in _GRAPHIC

    def _tilde(self, data: bytes, start: int, final: bool) -> Step:
        after = data[start + 1 : start + 3]
        if after in (b"", b"\r") and not final:
            return start, None, True
        if after[:1] in (b"{", b"}"):
            was, self.mode = self.mode, int(after[:1] == b"{")
            return start + 2, "", was == self.mode
        if self.mode:
            return start + 1, None, True
        if after[:1] in (b"~", b"\n"):
            return start + 2, "~" if after[:1] == b"~" else "", False
        return (start + 3, "", True) if after == b"\r\n" else (start + 1, "~", True)


class _Utf7(StepDecoder):
    """UTF-16 in base 64 after a plus sign (RFC 2152). CPython's lets half a pair through.

    `mode` is 1 inside a long run, which is read eight digits (three units) at a time.
    """

    name = "utf-7"
    _DIRECT = re.compile(rb"[^+\x80-\xff]+")
    _DIGITS = re.compile(rb"[A-Za-z0-9+/]{0,%d}" % LONGEST_RUN)

    def step(self, data: bytes, start: int, final: bool) -> Step:
        if not self.mode and data[start] != ord("+"):
            direct = self._DIRECT.match(data, start)
            return (direct.end(), direct[0].decode(), False) if direct else (start + 1, None, True)
        digits = next(self._DIGITS.finditer(data, start + 1 - self.mode))
        run, end = digits[0], digits.end()
        is_long = len(run) == LONGEST_RUN
        if end == len(data) and not (final or is_long):
            return start, None, True
        text = self._read(run)
        if is_long and text is None and (shorter := self._read(run[:-8])):
            text, end = shorter, end - 8  # It was cut between the halves of a pair.
        if not is_long and data[end : end + 1] == b"-":
            text, end = "" if self.mode and not run else text, end + 1
        elif not run:  # A long run has just ended, or the plus sign begins nothing.
            was_inside, self.mode = self.mode, 0
            return self.step(data, start, final) if was_inside else (end, None, True)
        self.mode = int(is_long)
        return end, text, text is None

    @staticmethod
    def _read(digits: bytes) -> str | None:
        try:
            return (b"+%s-" % digits).decode("utf-7").encode().decode()
        except UnicodeError:
            return None


DECODERS: dict[str, type[StepDecoder]] = {
    decoder.name: decoder
    for decoder in (
        _Japanese,
        _JapaneseExtended,
        _Multilingual,
        _Japanese2000,
        _Japanese2004,
        _Korean,
        ChineseDecoder,
        DicomKorean,
        DicomChinese,
        _Hz,
        _Utf7,
    )
}
