"""`ungarble.open`: a text file, whatever its encoding."""

from __future__ import annotations

import builtins
import io
import os
import weakref

from ungarble.charsets.decoding import incremental_decoder
from ungarble.detection.api import detect_file
from ungarble.detection.reading import NotTextError
from ungarble.stream.codec import wrap
from ungarble.stream.decoder import Decoder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import IO, Unpack

    from _typeshed import FileDescriptorOrPath, ReadableBuffer

    from ungarble.detection.api import Hints
    from ungarble.detection.large import Reopen
    from ungarble.detection.result import Detection

    class TextFile(io.TextIOWrapper[IO[bytes]]):
        """For type checkers only: a real subclass would read lines up to 1.7 times slower."""

        detection: Detection | None


# Eight times the default, to spread the cost of calling a decoder written in Python.
CHUNK = 1 << 16
# Mixed input is judged by the line, as in `decode`, so it is worth holding longer lines whole.
LONGEST_MIXED_LINE = 1 << 18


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
    Raises NotTextError for binary data.
    """
    if isinstance(file, io.TextIOBase):
        raise TypeError("the file is open in text mode; open it with 'rb', or pass its `.buffer`")
    if hasattr(file, "read"):
        return _as_text(file, None, newline, errors, hints)  # type: ignore[arg-type]
    binary = builtins.open(file, "rb")  # noqa: SIM115 (the result owns it)
    try:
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
    if not binary.seekable():
        decoder = _PipeDecoder(errors, **hints)
        return decoder.reporting_to(_with(None, wrap(binary, decoder, newline)))
    start = binary.tell()
    try:
        detection = detect_file(binary, reopen=reopen, **hints)
    finally:
        binary.seek(start)
    if detection.charset is None:
        raise NotTextError(detection.format)
    if detection.charset.kind in ("ascii", "utf8") and not detection.plan.legacy:
        # The same text as ours, from a decoder that costs less.
        text = io.TextIOWrapper(binary, detection.encoding, errors, newline)
    else:
        text = wrap(binary, _FileDecoder(detection, errors), newline)
    text._CHUNK_SIZE = CHUNK  # type: ignore[attr-defined]
    return _with(detection, text)


def _with(detection: Detection | None, wrapper: io.TextIOWrapper[IO[bytes]]) -> TextFile:
    vars(wrapper).update(detection=detection, mode="r")
    return wrapper  # type: ignore[return-value]


class _FileDecoder(Decoder):
    """Reads by a decision that was made on the whole file."""

    def __init__(self, detection: Detection, errors: str) -> None:
        super().__init__(errors)
        self._evidence.close(detection)
        if detection.plan.legacy:
            self._longest_line = LONGEST_MIXED_LINE
        if detection.charset and not detection.charset.extends_ascii:
            # Now, since a seek may bring it a state before the first read.
            self._codec = incremental_decoder(detection.charset)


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
