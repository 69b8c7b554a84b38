"""The forms of Unicode that CPython lacks: CESU-8, and UCS-4 in its two unusual byte orders."""

from __future__ import annotations

import re
from array import array
from codecs import utf_8_decode
from typing import TYPE_CHECKING

from ungarble.charsets.stepwise import LONGEST_RUN, ModalEncoder, StepDecoder, codec_info

if TYPE_CHECKING:
    from codecs import CodecInfo

    from ungarble.charsets.stepwise import Step

_WIDTH = 4
_BOM = "\ufeff"
_PAST_THE_START = 1

_SURROGATE_PAIR = re.compile(rb"\xed[\xa0-\xaf][\x80-\xbf]\xed[\xb0-\xbf][\x80-\xbf]")
_CUT_PAIR = re.compile(rb"\xed(?:[\xa0-\xaf](?:[\x80-\xbf](?:\xed[\xb0-\xbf]?)?)?)?\Z")
_FOUR_BYTES = re.compile(rb"[\xf0-\xf4]...", re.DOTALL)


def _swap_pairs(data: bytes) -> bytes:
    pairs = array("H", data)
    pairs.byteswap()
    return pairs.tobytes()


def _ucs4(codec_name: str, swapped: str) -> CodecInfo:
    """Like `utf-32`, it writes and drops a BOM. With its pairs of bytes swapped it is `swapped`."""

    class Decoder(StepDecoder):
        name = codec_name

        def step(self, data: bytes, start: int, final: bool) -> Step:
            count = min((len(data) - start) // _WIDTH, LONGEST_RUN)
            if not count:
                return len(data) if final else start, None, True
            run = _swap_pairs(data[start : start + count * _WIDTH])
            try:
                text = run.decode(swapped)
            except UnicodeDecodeError as error:
                text = run[: error.start].decode(swapped)
            at_start, self.mode = not self.mode, _PAST_THE_START
            if not text:
                return start + _WIDTH, None, True
            return start + _WIDTH * len(text), text.removeprefix(_BOM) if at_start else text, False

    class Encoder(ModalEncoder):
        def encode(self, input: str, final: bool = False) -> bytes:
            try:
                body = input.encode(swapped, self.errors)
            except UnicodeEncodeError as error:
                error.encoding = codec_name
                raise
            mark = b"" if self.mode else _BOM.encode(swapped)
            self.mode = _PAST_THE_START
            return _swap_pairs(mark + body)

    return codec_info(Decoder, Encoder)


class _Cesu8Decoder(StepDecoder):
    """UTF-8 with each half of a surrogate pair in three bytes. It reads true UTF-8 as well."""

    name = "cesu_8"

    def step(self, data: bytes, start: int, final: bool) -> Step:
        if pair := _SURROGATE_PAIR.match(data, start):
            units = pair[0].decode("utf-8", "surrogatepass").encode("utf-16", "surrogatepass")
            return pair.end(), units.decode("utf-16"), False
        if not final and _CUT_PAIR.match(data, start):
            return start, None, True
        run = data[start : start + _WIDTH * LONGEST_RUN]
        try:
            text, size = utf_8_decode(run, "strict", final and start + len(run) == len(data))
        except UnicodeDecodeError as error:
            if error.start:
                return start + error.start, run[: error.start].decode(), False
            return start + error.end, None, True
        return start + size, text, False


def _as_surrogates(found: re.Match[bytes]) -> bytes:
    high, low = divmod(ord(found[0].decode()) - 0x10000, 0x400)
    return (chr(0xD800 + high) + chr(0xDC00 + low)).encode("utf-8", "surrogatepass")


class _Cesu8Encoder(ModalEncoder):
    def encode(self, input: str, final: bool = False) -> bytes:
        return _FOUR_BYTES.sub(_as_surrogates, input.encode("utf-8", self.errors))


CODECS = {
    "cesu_8": codec_info(_Cesu8Decoder, _Cesu8Encoder),
    "ucs-4-2143": _ucs4("ucs-4-2143", "utf-32-be"),
    "ucs-4-3412": _ucs4("ucs-4-3412", "utf-32-le"),
}
