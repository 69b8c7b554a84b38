"""gzip, bzip2, xz and zstd: containers of one member, which has no name."""

from __future__ import annotations

import sys
import zlib
from collections.abc import Iterable, Iterator, Mapping
from importlib import import_module
from typing import IO, Any, NamedTuple

from ungarble.containers.container import Budget, Container, ContainerKind, Content, Member, refusal

_GZIP_LEVEL = 6  # that of the gzip command; Python's own 9 is several times slower
_GZIP_FRAME = 16 + zlib.MAX_WBITS
_GZIP_TIME = slice(4, 8)


class _Codec(NamedTuple):
    command: str
    module: str
    compressor: str = ""
    error: str = ""


_ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
_BY_FIRST_BYTE = {
    b"\x1f": _Codec("gzip", "gzip"),
    b"B": _Codec("bzip2", "bz2", "BZ2Compressor"),
    b"\xfd": _Codec("xz", "lzma", "LZMACompressor", "LZMAError"),
    b"\x28": _Codec("zstd", _ZSTD, "ZstdCompressor", "ZstdError"),
}


def _library(codec: _Codec) -> Any:
    try:
        return import_module(codec.module)
    except ImportError:
        extra = 'in the checkout of ungarble, run: pip install ".[zstd]"'
        advice = extra if codec.module == _ZSTD else "unpack it first"
        raise refusal(f"this Python cannot read {codec.command}; {advice}") from None


def kind_of(head: bytes) -> ContainerKind:
    codec = _BY_FIRST_BYTE[head[:1]]
    fault = getattr(_library(codec), codec.error, zlib.error)
    return ContainerKind(f"{codec.command} file", f"{codec.command} -t", (fault,))


def decompressing(file: Any, head: bytes) -> IO[bytes]:
    """A stream of the content of a path or a file that begins with `head`."""
    stream: IO[bytes] = _library(_BY_FIRST_BYTE[head[:1]]).open(file, "rb")
    return stream


def compressed(command: str, chunks: Iterable[bytes], head: bytes = b"") -> Iterator[bytes]:
    """As by `command`. A gzip file keeps the time that is in its old `head`."""
    codec = next(each for each in _BY_FIRST_BYTE.values() if each.command == command)
    if codec.compressor:
        compressor = getattr(_library(codec), codec.compressor)()
    else:
        compressor = zlib.compressobj(_GZIP_LEVEL, wbits=_GZIP_FRAME)
        header = bytearray(compressor.compress(b"") + compressor.flush(zlib.Z_SYNC_FLUSH))
        header[_GZIP_TIME] = head[_GZIP_TIME].ljust(4, b"\0")
        yield bytes(header)
    yield from filter(None, map(compressor.compress, chunks))
    yield compressor.flush()


class Compressed(Container):
    def __init__(self, file: IO[bytes], name: str, budget: Budget) -> None:
        file.seek(0)
        self._head = file.read(_GZIP_TIME.stop)
        self._command, self.kind = _BY_FIRST_BYTE[self._head[:1]].command, kind_of(self._head)
        super().__init__(file, name, budget)

    def _list(self) -> list[Member]:
        return [Member(0, "", self._open)]

    def _open(self) -> IO[bytes]:
        self._file.seek(0)
        return decompressing(self._file, self._head)

    def rewritten(self, replaced: Mapping[int, Content]) -> Iterator[bytes]:
        return compressed(self._command, replaced[0](), self._head)
