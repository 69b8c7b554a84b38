"""EUC-TW: ASCII, plane 1 of CNS 11643 in two bytes, and any plane in four (8E, plane, code)."""

from __future__ import annotations

import codecs
from functools import cache

from ungarble.charsets import tables
from ungarble.charsets.schemes import ModalEncoder, Scheme, codec_info

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ungarble.charsets.schemes import Step

_PLANE_ZERO = 0xA0
_CODE = range(0xA1, 0xFF)
_SHORT = (_CODE, _CODE)
_LONG = ((0x8E,), range(0xA1, 0xB1), _CODE, _CODE)


def _read(head: bytes, mode: int, final: bool) -> Step | None:
    size, last = len(head), head[-1]
    form = _LONG if head[0] == 0x8E else _SHORT
    if head[0] < 0x80:
        return 1, chr(last), False, 0
    if last not in form[size - 1]:
        # As in the Encoding Standard's EUC-JP, an error takes the byte that broke it unless ASCII.
        return size - (last < 0x80), None, True, 0
    if size < len(form):
        return (size, None, True, 0) if final else None
    return size, tables.cns_character(head[1] - _PLANE_ZERO if size > 2 else 1, head[-2:]), False, 0


_SCHEME = Scheme("euc_tw", _read)


@cache
def _encoding_map() -> dict[int, bytes]:
    sequences = {byte: bytes((byte,)) for byte in range(0x80)}
    for plane in tables.CNS_PLANES:
        prefix = b"" if plane == 1 else bytes((0x8E, _PLANE_ZERO + plane))
        for character, code in tables.cns_characters(plane):
            sequences.setdefault(ord(character), prefix + bytes(byte | 0x80 for byte in code))
    return sequences


class _EucTwEncoder(ModalEncoder):
    def encode(self, input: str, final: bool = False) -> bytes:
        try:
            return codecs.charmap_encode(input, self.errors, _encoding_map())[0]
        except UnicodeEncodeError as error:
            error.encoding = _SCHEME.name
            raise


def scheme(name: str) -> Scheme:
    return _SCHEME


def codec(name: str) -> codecs.CodecInfo:
    return codec_info(_SCHEME, _EucTwEncoder)
