"""UCS-4 in the two unusual byte orders. Like `utf-32`, these codecs write and drop a BOM.

Swapping each pair of bytes turns order 2143 into big-endian and 3412 into little-endian.
"""

from __future__ import annotations

from array import array
from typing import TYPE_CHECKING

from ungarble.charsets.stepwise import LONGEST_RUN, ModalEncoder, StepDecoder, codec_info

if TYPE_CHECKING:
    from codecs import CodecInfo

    from ungarble.charsets.stepwise import Step

_WIDTH = 4
_BOM = "\ufeff"
_PAST_THE_START = 1


def _swap_pairs(data: bytes) -> bytes:
    pairs = array("H", data)
    pairs.byteswap()
    return pairs.tobytes()


def _codec(codec_name: str, swapped: str) -> CodecInfo:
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


ORDER_2143 = _codec("ucs-4-2143", "utf-32-be")
ORDER_3412 = _codec("ucs-4-3412", "utf-32-le")
