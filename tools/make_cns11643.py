"""Rebuild the CNS 11643 table by asking glibc's iconv for every EUC-TW sequence.

Usage: python -m tools.make_cns11643
"""

import ctypes
import zlib
from itertools import product
from pathlib import Path

from ungarble.charsets.tables import CNS_CODE_BYTES, CNS_FILE, CNS_PLANES, UNDEFINED


def cells() -> str:
    """Every cell of every plane, in order."""
    # The iconv command would need a process for each sequence: after an unassigned one, it
    # either stops or reads the remaining bytes as another character.
    glibc = ctypes.CDLL("libc.so.6")
    glibc.iconv_open.restype = ctypes.c_void_p
    converter = ctypes.c_void_p(glibc.iconv_open(b"UTF-32LE", b"EUC-TW"))
    if converter.value == ctypes.c_void_p(-1).value:
        raise OSError("this system's iconv lacks EUC-TW: install glibc's gconv modules")

    def read(sequence: bytes) -> str:
        output = ctypes.create_string_buffer(4)
        arguments = (
            ctypes.c_char_p(sequence),
            ctypes.c_size_t(len(sequence)),
            ctypes.c_void_p(ctypes.addressof(output)),
            ctypes.c_size_t(len(output)),
        )
        failed = glibc.iconv(converter, *map(ctypes.byref, arguments))
        return UNDEFINED if failed else output.raw.decode("utf-32-le")

    return "".join(
        read(bytes((0x8E, 0xA0 + plane, 0x80 + row, 0x80 + cell)))
        for plane, row, cell in product(CNS_PLANES, CNS_CODE_BYTES, CNS_CODE_BYTES)
    )


if __name__ == "__main__":
    Path(CNS_FILE).write_bytes(zlib.compress(cells().encode("utf-16-le"), 9))
