"""The encoders that CPython lacks for the schemes in `escapes`.

ISO-2022-CN (RFC 1922) is GB 2312 and planes 1 and 2 of CNS 11643 in seven bits. DICOM's Korean
and Chinese (PS3.5) are EUC, with its upper half designated.
"""

from __future__ import annotations

import codecs
import re
from functools import cache
from itertools import product

from ungarble.charsets import escapes, tables
from ungarble.charsets.escapes import SHIFT_IN, SHIFT_OUT
from ungarble.charsets.schemes import ModalEncoder, codec_info
from ungarble.charsets.transducer import handle

# The encoder's mode: whether it has shifted out, and which sets this line has announced.
_SHIFTED, _GB_2312, _PLANE_1, _PLANE_2 = 2, 4, 8, 16
_ANNOUNCEMENTS = {_GB_2312: b"\x1b$)A", _PLANE_1: b"\x1b$)G", _PLANE_2: b"\x1b$*H"}
_SINGLE_SHIFT = b"\x1bN"
# SO, SI and ESC cannot be written: they would change how the text after them is read.
_ASCII_RUN = re.compile(r"[\x00-\x0d\x10-\x1a\x1c-\x7f]+")
# In DICOM, a designation holds until the line, the value or the part of a name ends.
_REST_OF_PART = re.compile(rb"[\x80-\xff][^\x00-\x1f^=\\]*")


@cache
def _codes() -> dict[int, dict[str, bytes]]:
    """For each set, in order of preference, its characters and their codes."""
    simplified = {}
    for code in map(bytes, product(tables.CNS_CODE_BYTES, repeat=2)):
        character = bytes(byte | 0x80 for byte in code).decode("gb2312", "ignore")
        if character:
            simplified[character] = code
    planes = {_PLANE_1: dict(tables.cns_characters(1)), _PLANE_2: dict(tables.cns_characters(2))}
    return {_GB_2312: simplified} | planes


class _Iso2022CnEncoder(ModalEncoder):
    def encode(self, input: str, final: bool = False) -> bytes:
        return self._write(input, self.errors) + (self._shift_in() if final else b"")

    def _write(self, text: str, errors: str) -> bytes:
        output = bytearray()
        position = 0
        while position < len(text):
            if run := _ASCII_RUN.match(text, position):
                output += self._shift_in() + run[0].encode("ascii")
                if "\n" in run[0]:
                    self.mode = 0  # Announcements hold only to the end of the line.
                position = run.end()
            elif sequence := self._chinese(text[position]):
                output += sequence
                position += 1
            else:
                error = UnicodeEncodeError(
                    "iso2022_cn", text, position, position + 1, "character has no code"
                )
                substitute, position = handle(error, errors)
                if isinstance(substitute, str):
                    output += self._write(substitute, "strict")
                else:
                    output += self._shift_in() + substitute
        return bytes(output)

    def _shift_in(self) -> bytes:
        shifted = self.mode & _SHIFTED
        self.mode &= ~_SHIFTED
        return SHIFT_IN if shifted else b""

    def _chinese(self, character: str) -> bytes | None:
        codes = _codes()
        in_use = self.mode & (_GB_2312 | _PLANE_1)
        if self.mode & _SHIFTED and character in codes[in_use]:
            return codes[in_use][character]
        chosen = next((flag for flag in (in_use, *codes) if flag and character in codes[flag]), 0)
        if not chosen:
            return None
        announcement = b"" if self.mode & chosen else _ANNOUNCEMENTS[chosen]
        if chosen == _PLANE_2:
            self.mode |= chosen
            return announcement + _SINGLE_SHIFT + codes[chosen][character]
        # glibc notices a change of set only at the next SO.
        opening = self._shift_in() + announcement + SHIFT_OUT
        self.mode = self.mode & ~in_use | chosen | _SHIFTED
        return opening + codes[chosen][character]


def codec(name: str) -> codecs.CodecInfo:
    class DicomEncoder(ModalEncoder):
        def encode(self, input: str, final: bool = False) -> bytes:
            designation, euc = escapes.IN_UPPER_HALF[name]
            data = input.encode(euc, self.errors)
            return _REST_OF_PART.sub(lambda part: designation + part[0], data)

    encoder = DicomEncoder if name in escapes.IN_UPPER_HALF else _Iso2022CnEncoder
    return codec_info(escapes.scheme(name), encoder)
