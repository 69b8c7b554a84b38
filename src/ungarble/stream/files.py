"""`ungarble.open`: a text file, whatever its encoding."""

from __future__ import annotations

import builtins
import io
import weakref

from ungarble.api import detect_file
from ungarble.reading import NotTextError
from ungarble.stream.codec import wrap
from ungarble.stream.decoder import Decoder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import IO, Unpack

    from _typeshed import FileDescriptorOrPath, ReadableBuffer

    from ungarble.api import Hints
    from ungarble.result import Detection

    class TextFile(io.TextIOWrapper[IO[bytes]]):
        """For type checkers only: a real subclass would read lines up to 1.7 times slower."""

        detection: Detection | None


# Eight times the default, to spread the cost of calling a decoder written in Python.
CHUNK = 1 << 16
# Mixed input is judged by the line, as `decode` does, up to this length.
LONGEST_LINE = 1 << 20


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
        return _as_text(file, newline, errors, hints)  # type: ignore[arg-type]
    binary = builtins.open(file, "rb")  # noqa: SIM115 (the result owns it)
    try:
        return _as_text(binary, newline, errors, hints)
    except BaseException:
        binary.close()
        raise


def _as_text(binary: IO[bytes], newline: str | None, errors: str, hints: Hints) -> TextFile:
    if not binary.seekable():
        decoder = _PipeDecoder(errors, **hints)
        return decoder.reporting_to(_with(None, wrap(binary, decoder, newline)))
    start = binary.tell()
    try:
        detection = detect_file(binary, **hints)
    finally:
        binary.seek(start)
    if detection.charset is None:
        raise NotTextError(detection.format)
    if detection.charset.kind in ("ascii", "utf8") and not detection.damage:
        # The same text as ours, from a decoder that costs less.
        return _with(detection, io.TextIOWrapper(binary, detection.encoding, errors, newline))
    text = wrap(binary, _FileDecoder(detection, errors), newline)
    text._CHUNK_SIZE = CHUNK  # type: ignore[attr-defined]
    return _with(detection, text)


def _with(detection: Detection | None, wrapper: io.TextIOWrapper[IO[bytes]]) -> TextFile:
    vars(wrapper).update(detection=detection, mode="r")
    return wrapper  # type: ignore[return-value]


class _FileDecoder(Decoder):
    """Reads by a decision that was made on the whole file."""

    _longest_line = LONGEST_LINE

    def __init__(self, detection: Detection, errors: str) -> None:
        super().__init__(errors)
        self._evidence.close(detection)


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
