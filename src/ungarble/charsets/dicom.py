"""DICOM's Korean and Chinese (PS3.5, annexes I and K)."""

from __future__ import annotations

import codecs
import re

from ungarble.charsets.escapes import DicomChinese, DicomKorean
from ungarble.charsets.stepwise import ModalEncoder, codec_info

# A designation holds until the line or the part of a name ends.
_FIRST_IN_PART = re.compile(rb"[\x80-\xff][^\x00-\x1f^=\\]*")


def _codec(decoder: type[DicomKorean], euc: str) -> codecs.CodecInfo:
    class Encoder(ModalEncoder):
        def encode(self, input: str, final: bool = False) -> bytes:
            data = input.encode(euc, self.errors)
            return _FIRST_IN_PART.sub(lambda part: decoder.escape + part[0], data)

    return codec_info(decoder, Encoder)


CODECS = {
    "iso2022_ir_149": _codec(DicomKorean, "euc_kr"),
    "iso2022_ir_58": _codec(DicomChinese, "gb2312"),
}
