"""The codecs for DICOM's Korean and Chinese (PS3.5): EUC, with its upper half designated."""

from __future__ import annotations

import codecs
import re

from ungarble.charsets import escapes
from ungarble.charsets.schemes import ModalEncoder, codec_info

# A designation holds until the line, the value or the part of a name ends.
_REST_OF_PART = re.compile(rb"[\x80-\xff][^\x00-\x1f^=\\]*")


def codec(name: str) -> codecs.CodecInfo:
    designation, euc = escapes.IN_UPPER_HALF[name]

    class Encoder(ModalEncoder):
        def encode(self, input: str, final: bool = False) -> bytes:
            data = input.encode(euc, self.errors)
            return _REST_OF_PART.sub(lambda part: designation + part[0], data)

    return codec_info(escapes.scheme(name), Encoder)
