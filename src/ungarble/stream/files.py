"""`ungarble.open`: a text file, whatever its encoding."""

from __future__ import annotations

import builtins
import io
import os
import weakref
from bisect import bisect

from ungarble import containers
from ungarble.charsets.decoding import incremental_decoder
from ungarble.detection.api import detect_file
from ungarble.detection.blocks import Blocks, can_seek, chunks_of
from ungarble.detection.hints import check_keywords
from ungarble.detection.reading import NotTextError, read
from ungarble.stream.codec import wrap
from ungarble.stream.decoder import Decoder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import IO, Any, Unpack

    from _typeshed import FileDescriptorOrPath, ReadableBuffer, WriteableBuffer

    from ungarble.detection.api import Hints, Reopen
    from ungarble.detection.plans import Plan
    from ungarble.detection.result import Detection

    class TextFile(io.TextIOWrapper[IO[bytes]]):
        """For type checkers only: a real subclass would read lines up to 1.7 times slower."""

        detection: Detection | None


# Eight times the default, to spread the cost of calling a decoder written in Python.
CHUNK = 1 << 16


def open(
    file: FileDescriptorOrPath | IO[bytes],
    *,
    newline: str | None = None,
    errors: str = "replace",
    **hints: Unpack[Hints],
) -> TextFile:
    """Open a path, a descriptor or a binary file for reading text. Takes the hints of `detect`.

    A file that can seek is scanned first, and reads as `decode` would read it. A pipe is decided
    on as it is read, and its `.detection` is None until then. Closing the result closes `file`.
    A path or descriptor that is compressed by gzip, bzip2, xz or zstd gives its content.
    Raises NotTextError for binary data.
    """
    check_keywords("open", hints)
    if isinstance(file, io.TextIOBase):
        raise TypeError("the file is open in text mode; open it with 'rb', or pass its `.buffer`")
    if hasattr(file, "read"):
        return _as_text(file, None, newline, errors, hints)  # type: ignore[arg-type]
    binary = builtins.open(file, "rb")  # noqa: SIM115 (the result owns it)
    try:
        head = binary.peek(containers.HEAD) if can_seek(binary) else b""
        if containers.is_compressed(head):
            from ungarble.containers.compressed import kind_of

            with kind_of(head).reading():
                return _as_text(_Decompressed.of(binary, head), None, newline, errors, hints)
        return _as_text(binary, _reopener(binary), newline, errors, hints)
    except BaseException:
        binary.close()
        raise


def _reopener(binary: IO[bytes]) -> Reopen | None:
    """A way back to a named file, so that the pass which lists its damage can wait."""
    if isinstance(binary.name, int):
        return None
    path, original = os.path.realpath(binary.name), _version(os.fstat(binary.fileno()))

    def reopen() -> IO[bytes]:
        if _version(os.stat(path)) != original:
            raise OSError(f"cannot list the damage of {path!r}: it has changed; open it again")
        return builtins.open(path, "rb")

    return reopen


def _version(status: os.stat_result) -> tuple[int, int]:
    return status.st_size, status.st_mtime_ns


def _as_text(
    binary: IO[bytes], reopen: Reopen | None, newline: str | None, errors: str, hints: Hints
) -> TextFile:
    if not can_seek(binary):
        decoder = _PipeDecoder(errors, **hints)
        return decoder.reporting_to(_with(None, wrap(binary, decoder, newline)))
    start = binary.tell()
    try:
        detection = detect_file(binary, reopen=reopen, **hints)
    finally:
        binary.seek(start)
    if detection.charset is None:
        raise NotTextError(detection.format)
    text: io.TextIOWrapper[Any]
    if detection.plan.is_mixed or detection.plan.starts_cut:
        recoded = io.BufferedReader(_AsUtf8(binary, detection.plan, errors), CHUNK)
        text = io.TextIOWrapper(recoded, "utf-8", "surrogatepass", newline)
    elif detection.charset.is_ascii or detection.charset.is_utf8:
        # The same text as ours, from a decoder that costs less.
        text = io.TextIOWrapper(binary, detection.encoding, errors, newline)
    else:
        text = wrap(binary, incremental_decoder(detection.charset, errors), newline)
    text._CHUNK_SIZE = CHUNK  # type: ignore[union-attr]
    return _with(detection, text)


def _with(detection: Detection | None, wrapper: io.TextIOWrapper[IO[bytes]]) -> TextFile:
    vars(wrapper).update(detection=detection, mode="r")
    return wrapper  # type: ignore[return-value]


class _Decompressed(io.BufferedReader):
    """Closing it closes the compressed file too."""

    compressed: IO[bytes]

    @classmethod
    def of(cls, compressed: IO[bytes], head: bytes) -> _Decompressed:
        from ungarble.containers.compressed import decompressing

        stream = cls(decompressing(compressed, head), CHUNK)  # type: ignore[type-var, arg-type, unused-ignore]
        stream.compressed = compressed
        return stream

    @property
    def name(self) -> object:
        return self.compressed.name

    def close(self) -> None:
        try:
            super().close()
        finally:
            self.compressed.close()


class _AsUtf8(io.RawIOBase):
    """A mixed file as UTF-8. It is read by the block, as `decode` reads it, so positions hold."""

    def __init__(self, source: IO[bytes], plan: Plan, errors: str) -> None:
        self._source, self._plan, self._errors = source, plan, errors
        self._starts = [(0, source.tell())]  # of each block so far: here, and in the source
        self._position = 0
        self._restart(0)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def close(self) -> None:
        super().close()
        self._source.close()

    @property
    def name(self) -> object:
        return self._source.name

    def readinto(self, buffer: WriteableBuffer) -> int:
        while self._position >= self._start + len(self._text) and self._next_block():
            pass
        view = memoryview(buffer)
        piece = memoryview(self._text)[self._position - self._start :][: len(view)]
        view[: len(piece)] = piece
        self._position += len(piece)
        return len(piece)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        while whence == io.SEEK_END and self._next_block():
            pass
        self._position = offset + (0, self._position, self._start + len(self._text))[whence]
        if self._position < self._start:
            self._restart(bisect(self._starts, self._position, key=lambda each: each[0]) - 1)
        return self._position

    def _restart(self, number: int) -> None:
        self._number, self._text = number, b""
        self._start, offset = self._starts[number]
        self._source.seek(offset)
        self._blocks = Blocks(self._plan).of(chunks_of(self._source))

    def _next_block(self) -> bool:
        if (block := next(self._blocks, None)) is None:
            return False
        self._start, offset = self._starts[self._number]
        text = read(block, self._plan, self._errors, at_start=not self._number)
        self._text = text.encode("utf-8", "surrogatepass")
        self._number += 1
        if self._number == len(self._starts):
            self._starts.append((self._start + len(self._text), offset + len(block)))
        return True


class _PipeDecoder(Decoder):
    """Keeps the `detection` of its file up to date, since a plain file can have no property."""

    def reporting_to(self, file: TextFile) -> TextFile:
        self._file = weakref.proxy(file)
        return file

    def decode(self, input: ReadableBuffer, final: bool = False) -> str:
        try:
            return super().decode(input, final)
        finally:
            self._file.detection = self.detection
