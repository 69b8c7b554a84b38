"""The forms of Unicode beside CPython's usual ones: CESU-8, UTF-7, and UCS-4 in odd byte orders."""

from __future__ import annotations

import codecs
import re
from array import array
from typing import TYPE_CHECKING

from ungarble.charsets.schemes import ModalEncoder, Scheme, codec_info, read_by
from ungarble.charsets.transducer import replacement_for

if TYPE_CHECKING:
    from collections.abc import Iterator

    from ungarble.charsets.schemes import Gap, Step

_WIDTH = 4
_BOM = "\ufeff"
_PAST_THE_START = 1
_SWAPPED = {"ucs-4-2143": "utf-32-be", "ucs-4-3412": "utf-32-le"}

_SURROGATE_PAIR = re.compile(rb"\xed[\xa0-\xaf][\x80-\xbf]\xed[\xb0-\xbf][\x80-\xbf]")
_CUT_PAIR = re.compile(rb"\xed(?:[\xa0-\xaf](?:[\x80-\xbf](?:\xed[\xb0-\xbf]?)?)?)?")
_FOUR_BYTES = re.compile(rb"[\xf0-\xf4]...", re.DOTALL)
# Digits of UTF-7 in one step. An error wastes the rest, so a bound keeps the time linear.
_LONGEST_RUN = 256


def _swap_pairs(data: bytes) -> bytes:
    pairs = array("H", data)
    pairs.byteswap()
    return pairs.tobytes()


def _ucs4(name: str) -> Scheme:
    """Like `utf-32`, it drops a BOM. With its pairs of bytes swapped it is UTF-32."""

    def read(head: bytes, mode: int, final: bool) -> Step | None:
        if len(head) < _WIDTH:
            return (len(head), None, True, mode) if final else None
        text = _swap_pairs(head).decode(_SWAPPED[name], "ignore") or None
        return _WIDTH, "" if text == _BOM and not mode else text, False, _PAST_THE_START

    return Scheme(name, read, modes=2)


def _ucs4_encoder(codec_name: str) -> type[ModalEncoder]:
    swapped = _SWAPPED[codec_name]

    class Ucs4Encoder(ModalEncoder):
        def encode(self, input: str, final: bool = False) -> bytes:
            try:
                body = input.encode(swapped, self.errors)
            except UnicodeEncodeError as error:
                error.encoding = codec_name
                raise
            mark = b"" if self.mode else _BOM.encode(swapped)
            self.mode = _PAST_THE_START
            return _swap_pairs(mark + body)

    return Ucs4Encoder


def _read_cesu8(head: bytes, mode: int, final: bool) -> Step | None:
    """UTF-8 with each half of a surrogate pair in three bytes. It reads true UTF-8 as well."""
    if _SURROGATE_PAIR.fullmatch(head):
        units = head.decode("utf-8", "surrogatepass").encode("utf-16", "surrogatepass")
        return len(head), units.decode("utf-16"), False, 0
    if not final and _CUT_PAIR.fullmatch(head):
        return None
    return read_by(codecs.utf_8_decode, head, mode, final)


def _as_surrogates(found: re.Match[bytes]) -> bytes:
    high, low = divmod(ord(found[0].decode()) - 0x10000, 0x400)
    return (chr(0xD800 + high) + chr(0xDC00 + low)).encode("utf-8", "surrogatepass")


class _Cesu8Encoder(ModalEncoder):
    def encode(self, input: str, final: bool = False) -> bytes:
        return _FOUR_BYTES.sub(_as_surrogates, input.encode("utf-8", self.errors))


class _Utf7(Scheme):
    """UTF-16 in base 64 after a plus sign (RFC 2152). CPython's lets half a pair through.

    Its characters share bytes, so it has no table. The mode is 1 inside a long run, which is read
    eight digits (three units) at a time.
    """

    has_table = False
    _DIRECT = re.compile(rb"[^+\x80-\xff]+")
    _DIGITS = re.compile(rb"[A-Za-z0-9+/]{0,%d}" % _LONGEST_RUN)

    def __init__(self) -> None:
        super().__init__("utf-7", lambda head, mode, final: self._step(head, 0, mode, final), 2)

    def decode(self, data: bytes, mode: int, errors: str, final: bool) -> tuple[str, int, int]:
        texts, start = [], 0
        while start < len(data) and (step := self._step(data, start, mode, final)):
            end, text, _, mode = step
            if text is None:
                text, end = replacement_for(self.name, data, start, end, errors)
            texts.append(text)
            start = end
        return "".join(texts), start, mode

    def gaps(self, data: bytes) -> Iterator[Gap]:
        start = mode = 0
        while start < len(data) and (step := self._step(data, start, mode, True)):
            end, text, _, mode = step
            if text is None:
                yield start, end, False
            start = end

    def _step(self, data: bytes, start: int, mode: int, final: bool) -> Step | None:
        if not mode and data[start] != ord("+"):
            direct = self._DIRECT.match(data, start)
            return (
                (direct.end(), direct[0].decode(), False, 0)
                if direct
                else (start + 1, None, True, 0)
            )
        digits = next(self._DIGITS.finditer(data, start + 1 - mode))
        run, end = digits[0], digits.end()
        is_long = len(run) == _LONGEST_RUN
        if end == len(data) and not (final or is_long):
            return None
        text = self._text_of(run)
        if is_long and text is None:  # It may be cut between the halves of a pair.
            for cut in range(8, _LONGEST_RUN, 8):
                if text := self._text_of(run[:-cut]):
                    end -= cut
                    break
        if not is_long and data[end : end + 1] == b"-":
            text, end = "" if mode and not run else text, end + 1
        elif not run:  # A long run has just ended, or the plus sign begins nothing.
            return self._step(data, start, 0, final) if mode else (end, None, True, 0)
        return end, text, text is None, int(is_long)

    @staticmethod
    def _text_of(digits: bytes) -> str | None:
        try:
            return (b"+%s-" % digits).decode("utf-7").encode().decode()
        except UnicodeError:
            return None


_SCHEMES = {"cesu_8": Scheme("cesu_8", _read_cesu8), "utf-7": _Utf7()}
_SCHEMES |= {name: _ucs4(name) for name in _SWAPPED}


def scheme(name: str) -> Scheme | None:
    return _SCHEMES.get(name)


def codec(name: str) -> codecs.CodecInfo:
    return codec_info(_SCHEMES[name], _ucs4_encoder(name) if name in _SWAPPED else _Cesu8Encoder)
