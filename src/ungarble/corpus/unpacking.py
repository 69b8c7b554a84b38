"""An archive's bytes without their compression, read forward only.

An archive is plain, or a row of gzip members, zstd frames or LZ4 frames: here, all "members".
Usually each holds one record. Damage costs its own member, and reading goes on at the next.
"""

import struct
from collections.abc import Callable, Generator, Iterator
from typing import Any, BinaryIO, NamedTuple, cast

import deflate
from zlib_ng import zlib_ng

from ungarble.declared.scanner import find_word
from ungarble.fetch.decompression import zstd

_GZIP, _ZSTD, _LZ4 = b"\x1f\x8b\x08", b"\x28\xb5\x2f\xfd", b"\x04\x22\x4d\x18"
# A .warc.zst may open with its dictionary, in a skippable frame of this kind.
_ZSTD_DICTIONARY = b"\x5d\x2a\x4d\x18"
_LARGEST_DICTIONARY = 32 * 1024 * 1024
# The libraries copy their unread input at each step, so it is kept short.
_INPUT_BYTES = 32 * 1024
_OUTPUT_BYTES = 1024 * 1024
_READ_BYTES = 1024 * 1024
_LEAST_MEMBER, _SMALL_MEMBER = 20, 128 * 1024
# A damaged member may swallow the start of the next before it fails: at most one zstd block.
_LOOK_BACK = 160 * 1024
_ZLIB_ERROR = cast(type[Exception], zlib_ng.error)  # its stubs declare an instance


class End(NamedTuple):
    """The end of a member."""

    next_offset: int
    damage: str | None = None
    is_cut: bool = False


class _Gzip:
    """zlib-ng, which is almost twice as fast as zlib, behind the interface of the other two."""

    def __init__(self) -> None:
        self._stream = zlib_ng.decompressobj(wbits=31)
        self.eof, self.needs_input, self.unused_data = False, True, b""

    def decompress(self, data: bytes, max_length: int) -> bytes:
        stream = self._stream
        piece = stream.decompress(data or stream.unconsumed_tail, max_length)
        self.eof, self.unused_data = stream.eof, stream.unused_data
        self.needs_input = len(piece) < max_length and not stream.unconsumed_tail
        return piece


class Unpacker:
    """Iterate for pieces of the content, with an `End` after each member."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._raw = file.read(_INPUT_BYTES)
        self._base = self._at = 0  # the file's offsets of `_raw` and of the next byte to use
        self.is_compressed = self._raw.startswith((_GZIP, _ZSTD, _ZSTD_DICTIONARY, _LZ4))

    def __iter__(self) -> Iterator[bytes | End]:
        if not self.is_compressed:
            yield self._raw
            yield from iter(lambda: self._file.read(_OUTPUT_BYTES), b"")
            return
        magic, new_member = self._compression()
        if self._at:
            yield End(self._at)
        while self._has(1):
            start = self._at
            if magic is _GZIP and (content := self._small_gzip_member()):
                yield content
                yield End(self._at)
                continue
            try:
                is_whole = yield from self._member(new_member())
                damage = None if is_whole else "it is cut short"
            except (_ZLIB_ERROR, zstd.ZstdError, RuntimeError) as error:  # the last is LZ4's
                is_whole, damage = True, str(error).rpartition(": ")[2]
            if damage:
                is_last = not self._find(magic, start + 1)
                yield End(self._at, damage, is_cut=is_last and not is_whole)
            else:
                self._skip_padding()
                yield End(self._at)

    def _compression(self) -> tuple[bytes, Callable[[], Any]]:
        if self._raw.startswith(_GZIP):
            return _GZIP, _Gzip
        if self._raw.startswith(_LZ4):
            try:
                from lz4.frame import LZ4FrameDecompressor
            except ImportError:
                raise OSError("it is packed by LZ4; run: pip install lz4") from None
            return _LZ4, LZ4FrameDecompressor
        dictionary = self._dictionary() if self._raw.startswith(_ZSTD_DICTIONARY) else None
        return _ZSTD, lambda: zstd.ZstdDecompressor(dictionary)

    def _dictionary(self) -> zstd.ZstdDict | None:
        """None if it is damaged, so that the frames which need it fail."""
        size = min(int.from_bytes(self._raw[4:8], "little"), _LARGEST_DICTIONARY)
        self._has(8 + size)
        content, self._at = self._raw[8 : 8 + size], min(8 + size, len(self._raw))
        try:
            if content.startswith(_ZSTD):
                content = zstd.ZstdDecompressor().decompress(content, _LARGEST_DICTIONARY)
            zstd.ZstdDecompressor(dictionary := zstd.ZstdDict(content, is_raw=True))
        except (zstd.ZstdError, ValueError):
            return None
        return dictionary

    def _small_gzip_member(self) -> bytes | None:
        """By libdeflate, which is nearly twice as fast again, but must be given a whole member.

        The next one's signature tells where that ends. If it has misled, the checksum shows it.
        """
        self._has(_SMALL_MEMBER)
        start = self._at - self._base
        following = find_word(self._raw, _GZIP, start + _LEAST_MEMBER, start + _SMALL_MEMBER)
        if following < 0:
            return None
        member = memoryview(self._raw)[start:following]
        checksum, size = struct.unpack("<II", member[-8:])
        try:
            content = deflate.gzip_decompress(member) if 0 < size <= _OUTPUT_BYTES else None
        except (deflate.DeflateError, ValueError):
            return None
        if content is None or zlib_ng.crc32(content) != checksum:  # it ignores what follows
            return None
        self._at += len(member)
        return bytes(content)

    def _member(self, member: Any) -> Generator[bytes, None, bool]:
        """Returns whether the member came to its end before the file did."""
        while not member.eof:
            data = b""
            if member.needs_input:
                if not self._has(1):
                    return False
                start = self._at - self._base
                data = self._raw[start : start + _INPUT_BYTES]
                self._at += len(data)
            if piece := member.decompress(data, _OUTPUT_BYTES):
                yield piece
        self._at -= len(member.unused_data or b"")
        return True

    def _skip_padding(self) -> None:
        while self._has(1) and self._raw[start := self._at - self._base] in b"\0\r\n":
            block = self._raw[start : start + _INPUT_BYTES]
            self._at += len(block) - len(block.lstrip(b"\0\r\n"))

    def _find(self, magic: bytes, start: int) -> bool:
        """Go to the next `magic` from the offset `start` on, or else to the end."""
        self._at = max(start, self._base)
        while (found := self._raw.find(magic, self._at - self._base)) < 0:
            end = self._base + len(self._raw)
            self._at = max(self._at, end - len(magic) + 1)
            if not self._has(end - self._at + 1):
                self._at = end
                return False
        self._at = self._base + found
        return True

    def _has(self, size: int) -> bool:
        """Whether `size` more bytes could be read."""
        while self._base + len(self._raw) < self._at + size:
            if not (block := self._file.read(_READ_BYTES)):
                return False
            spent = max(self._at - self._base - _LOOK_BACK, 0)
            self._raw, self._base = self._raw[spent:] + block, self._base + spent
        return True


def unpacked(file: BinaryIO, limit: int) -> tuple[bytes, End | None]:
    """A compressed or plain file, up to just over `limit` bytes, and the damage that ended it."""
    content = bytearray()
    for piece in Unpacker(file):
        if isinstance(piece, End):
            if piece.damage:
                return bytes(content), piece
        else:
            content += piece
            if len(content) > limit:
                break
    return bytes(content), None
