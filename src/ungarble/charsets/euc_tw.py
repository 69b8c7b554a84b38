"""EUC-TW: ASCII, plane 1 of CNS 11643 in two bytes, and any plane in four (8E, plane, code)."""

from __future__ import annotations

import codecs
import re
from functools import cache
from typing import TYPE_CHECKING

from ungarble.charsets import cns11643
from ungarble.charsets.stepwise import LONGEST_RUN, ModalEncoder, StepDecoder, codec_info

if TYPE_CHECKING:
    from ungarble.charsets.stepwise import Step

_PLANE_ZERO = 0xA0
_HIGH_BITS = 0x8080
_SEVEN_BIT = bytes(range(0x80)) * 2
_SEQUENCE = re.compile(
    rb"(?P<ascii>[\x00-\x7f]+)"
    rb"|(?P<short>(?:[\xa1-\xfe][\xa1-\xfe]){1,%d})"
    rb"|(?P<long>\x8e[\xa1-\xb0][\xa1-\xfe]{2})"
    rb"|(?P<cut>(?:\x8e(?:[\xa1-\xb0][\xa1-\xfe]?)?|[\xa1-\xfe])\Z)" % LONGEST_RUN
)
# As in the Encoding Standard's EUC-JP, an error takes the byte that broke it unless it is ASCII.
_ERROR = re.compile(rb"\x8e[\xa1-\xb0][\xa1-\xfe]?[\x80-\xff]?|[\x8e\xa1-\xfe][\x80-\xff]?|(?s:.)")


class Decoder(StepDecoder):
    name = "euc_tw"

    def step(self, data: bytes, start: int, final: bool) -> Step:
        match = _SEQUENCE.match(data, start)
        if match is None:
            return next(_ERROR.finditer(data, start)).end(), None, True
        run = match[0]
        if match.lastgroup == "ascii":
            return match.end(), run.decode("ascii"), False
        if match.lastgroup == "short":
            text = cns11643.read(1, run.translate(_SEVEN_BIT))
            return (start + 2 * len(text), text, False) if text else (start + 2, None, True)
        if match.lastgroup == "long":
            text = cns11643.read(run[1] - _PLANE_ZERO, run[2:].translate(_SEVEN_BIT))
            return match.end(), text or None, not text
        return match.end() if final else start, None, True


@cache
def _encoding_map() -> dict[int, bytes]:
    sequences = {byte: bytes((byte,)) for byte in range(0x80)}
    for plane in cns11643.PLANES:
        prefix = b"" if plane == 1 else bytes((0x8E, _PLANE_ZERO + plane))
        for character, code in cns11643.characters(plane):
            sequences.setdefault(ord(character), prefix + (code | _HIGH_BITS).to_bytes(2))
    return sequences


class Encoder(ModalEncoder):
    def encode(self, input: str, final: bool = False) -> bytes:
        try:
            return codecs.charmap_encode(input, self.errors, _encoding_map())[0]
        except UnicodeEncodeError as error:
            error.encoding = Decoder.name
            raise


CODEC = codec_info(Decoder, Encoder)
