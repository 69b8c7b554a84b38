"""Encoding schemes, each defined by what one sequence of bytes stands for, and their codecs."""

from __future__ import annotations

import codecs

from ungarble.charsets.transducer import Transducer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from _typeshed import ReadableBuffer

    from ungarble.charsets.transducer import Step as Step

    Gap = tuple[int, int, bool]


class Scheme:
    """`read(head, mode, final)` tells of the sequence that `head` begins with.

    It answers None if that takes more bytes, and is then asked again with one more, or with
    `final` where the input ends. The answers are kept, so they must depend on nothing else.
    A mode is a number below `modes` for all that is remembered of earlier bytes; 0 at the start.
    """

    has_table = True
    prefers_codec = False
    """Is CPython's codec still the quicker way?"""

    def __init__(
        self,
        name: str,
        read: Callable[[bytes, int, bool], Step | None],
        modes: int = 1,
        prefixes: int = 4096,
    ) -> None:
        self.name, self.read, self.modes = name, read, modes
        self.prefixes = prefixes
        """The most unfinished sequences that a table keeps, at 2 KB for each that is met."""
        self._transducers: list[Transducer] = []  # should threads race, all use the first

    def transducer(self) -> Transducer:
        if not self._transducers:
            self._transducers.append(Transducer(self))
        return self._transducers[0]

    def decode(self, data: bytes, mode: int, errors: str, final: bool) -> tuple[str, int, int]:
        """The text, the number of bytes read, and the mode after them."""
        return self.transducer().decode(data, mode, errors, final)

    def decode_whole(self, data: ReadableBuffer, errors: str = "strict") -> tuple[str, int]:
        return self.decode(bytes(data), 0, errors, True)[:2]

    def gaps(self, data: bytes) -> Iterator[Gap]:
        end = mode = 0
        while gap := self.transducer().next_gap(data, end, mode):
            start, end, is_supplied, mode = gap
            yield start, end, is_supplied

    def incremental_decoder(self, errors: str = "strict") -> SchemeDecoder:
        return SchemeDecoder(self, errors)


class SchemeDecoder(codecs.BufferedIncrementalDecoder):
    def __init__(self, scheme: Scheme, errors: str) -> None:
        super().__init__(errors)
        self._scheme, self._mode = scheme, 0

    def _buffer_decode(self, input: ReadableBuffer, errors: str, final: bool) -> tuple[str, int]:
        text, size, self._mode = self._scheme.decode(bytes(input), self._mode, errors, final)
        return text, size

    def reset(self) -> None:
        self.setstate((b"", 0))

    def getstate(self) -> tuple[bytes, int]:
        return self.buffer, self._mode

    def setstate(self, state: tuple[bytes, int]) -> None:
        self.buffer, self._mode = state


class ModalEncoder(codecs.IncrementalEncoder):
    """An encoder whose whole state is one number, 0 at the start."""

    mode = 0

    def reset(self) -> None:
        self.mode = 0

    # io.TextIOWrapper sets the state to 0 to say "in mid-file", so 0 must not mean "start".
    def getstate(self) -> int:
        return self.mode ^ 1

    def setstate(self, state: int | str) -> None:
        self.mode = int(state) ^ 1


def read_by(
    decode: Callable[[bytes, str, bool], tuple[str, int]], head: bytes, mode: int, final: bool
) -> Step | None:
    """A scheme's `read` from a function of CPython's, such as `codecs.utf_8_decode`."""
    try:
        text, size = decode(head, "strict", final)
    except UnicodeDecodeError as error:
        return error.end, None, True, mode
    return (size, text, False, mode) if size else None


def codec_info(scheme: Scheme, encoder: type[ModalEncoder]) -> codecs.CodecInfo:
    """Everything that `codecs.lookup` answers with."""

    def encode(input: str, errors: str = "strict") -> tuple[bytes, int]:
        return encoder(errors).encode(input, True), len(input)

    class SchemeReader(codecs.StreamReader):
        def __init__(self, stream: codecs._ReadableStream, errors: str = "strict") -> None:
            super().__init__(stream, errors)
            self._decoder = scheme.incremental_decoder()

        def decode(self, input: ReadableBuffer, errors: str = "strict") -> tuple[str, int]:
            return self._decoder._buffer_decode(input, errors, False)

        def reset(self) -> None:
            super().reset()
            self._decoder.reset()

    class SchemeWriter(codecs.StreamWriter):
        def __init__(self, stream: codecs._WritableStream, errors: str = "strict") -> None:
            super().__init__(stream, errors)
            self._encoder = encoder()

        def encode(self, input: str, errors: str = "strict") -> tuple[bytes, int]:
            self._encoder.errors = errors
            # A stream writer is never told of the end, so each write must be able to be the last.
            return self._encoder.encode(input, True), len(input)

        def reset(self) -> None:
            self._encoder.reset()

    return codecs.CodecInfo(
        encode,
        scheme.decode_whole,
        SchemeReader,
        SchemeWriter,
        encoder,
        scheme.incremental_decoder,
        scheme.name,
    )
