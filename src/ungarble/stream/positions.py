"""Makes `tell` and `seek` exact, quick and safe for a decoder that holds text back.

To tell a position, a TextIOWrapper goes back to the decoder's state before the last chunk, and
feeds the bytes again until enough text has come. If text comes in bursts, the position says how
many characters to skip. CPython multiplies that number by a stale ratio of bytes to characters in
the next `tell`, and reads beyond its buffer. So a position must have nothing to skip.

Here the second feeding never reaches the `Decoder`. Its text is known, and is lined up with its
bytes as a transcript: runs of bytes in known encodings, read without holding anything back.
A position is a place in that transcript, and the `Decoder` takes over where it ends.
"""

from __future__ import annotations

import codecs
from bisect import bisect_left
from itertools import groupby

from ungarble.charsets.decoding import incremental_decoder
from ungarble.charsets.registry import BY_NAME
from ungarble.stream.decoder import WINDOW, Decoder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from _typeshed import ReadableBuffer

    from ungarble.charsets.registry import Charset
    from ungarble.detection.result import Detection

    State = tuple[bytes, int]
    # The bytes of the transcript after it; its encoding, or None if it has no text; its first mode.
    Run = tuple[int, Charset | None, int]
    # The transcript, how many of its bytes are left, the mode, and how many bytes to drop first.
    Place = tuple["Transcript", int, int, int]

# A position has room for a number of 30 bits. The lowest alternates, so that the state before a
# chunk always differs from that after it. Above the two flags is the state of the `Decoder`, or a
# page of places and a place on it.
_ALTERNATE, _IN_TRANSCRIPT, _FLAG_BITS = 1, 2, 2
_PAGE, _MOST_PAGES = 256, 1 << 20
_ASCII = BY_NAME["ascii"]
_PIECE = 256  # bytes that are lined up at a time
_LONGEST_FEED = 256  # of `seek`
# Even a plain codec's position skips a character after a lone CR, so the ratio is kept this low.
_MOST_BYTES_A_CHARACTER = 8


class SeekableDecoder(codecs.IncrementalDecoder):
    _place: Place | None  # after a `seek`, until the transcript ends
    _pending: bytes  # half a character at that place
    _kept: str  # text that waits for more
    _alternate: int

    def __init__(self, errors: str) -> None:
        super().__init__(errors)
        self._decoder = Decoder(errors)
        self._transcripts: dict[tuple[tuple[Run, ...], int], Transcript] = {}
        self._page_numbers: dict[Place, int] = {}
        self._pages: list[Place] = []
        self._chunk: _Chunk | None = None
        self._is_replaying = self._was_asked = False
        self._move_to((b"", 0))

    def decode(self, input: ReadableBuffer, final: bool = False) -> str:
        data = bytes(input)
        was_asked, self._was_asked = self._was_asked, False
        if self._is_replaying and self._chunk:
            must_flush = final and (data or self._state()[0])
            if not must_flush and (text := self._chunk.feed(data, self.errors)) is not None:
                return text
            self._move_to(self._state())
        # A file asks for the state before each chunk if it can tell, but not before `seek` feeds.
        if not was_asked and len(data) > _LONGEST_FEED:
            text, self._kept, self._chunk = self._kept + self._read(data, final), "", None
            return text
        held, number = self._state()
        text, self._kept = self._kept + self._read(data, final), ""
        self._alternate = ~number & _ALTERNATE
        self._chunk = _Chunk(number, held + data, text, self._state(), self._decoder.detection)
        is_scant = 0 < _MOST_BYTES_A_CHARACTER * len(text) < len(data)
        if was_asked and is_scant and not final and len(held) < 2 * WINDOW:
            text, self._kept = "", text
        return text

    def reset(self) -> None:
        self.setstate((b"", 0))

    def getstate(self) -> State:
        self._was_asked = True
        return self._state()

    def setstate(self, state: State) -> None:
        """`tell` asks for the state, goes back one or more times, and restores what it was told."""
        may_replay, self._was_asked = self._was_asked or self._is_replaying, False
        was_replaying, self._is_replaying = self._is_replaying, False
        if may_replay and self._chunk and state == (b"", self._chunk.number):
            self._chunk.start = self._chunk.start or self._start_of(self._chunk)
            self._chunk.rewind(self._chunk.start)
            self._is_replaying = True
        elif not (was_replaying and state == self._state()):
            self._move_to(state)

    def _read(self, data: bytes, final: bool) -> str:
        text = ""
        if self._place:
            data = self._pending + data
            text, size, self._place = _follow(self._place, data, self.errors)
            transcript, left, _, ahead = self._place
            data = self._pending = data[size:]
            if (left or ahead) and not final:
                return text
            self._place = None
            self._decoder.setstate((b"", transcript.state_after))
        self._decoder.errors = self.errors
        return text + self._decoder.decode(data, final)

    def _state(self) -> State:
        if self._chunk and self._is_replaying:
            held, place = self._chunk.state()
            return held, self._number_of(place) | self._chunk.number & _ALTERNATE
        if self._chunk and self._kept:
            return self._chunk.data, self._chunk.number
        if self._place:
            return self._pending, self._number_of(self._place) | self._alternate
        held, number = self._decoder.getstate()
        return held, number << _FLAG_BITS | self._alternate

    def _move_to(self, state: State) -> None:
        held, number = state
        self._place = self._place_of(number) if number & _IN_TRANSCRIPT else None
        self._pending, self._alternate = held, number & _ALTERNATE
        self._kept, self._is_replaying = "", False
        if not self._place:
            self._decoder.setstate((held, number >> _FLAG_BITS))

    def _start_of(self, chunk: _Chunk) -> Place:
        """In a transcript of what was left of the one that the chunk began in, and all after it."""
        transcript, left, mode, ahead = place = self._place_of(chunk.number)
        held, number = chunk.after
        if number & _IN_TRANSCRIPT:
            return place
        known, size, _ = _follow(place, chunk.data, self.errors)
        data = chunk.data[size : len(chunk.data) - len(held)]
        plan = chunk.detection and chunk.detection.plan
        charsets = (plan and (plan.parts or (plan.charset and (plan.charset,)))) or (_ASCII,)
        state = transcript.state_after  # if it is odd, it has the mode of a codec
        runs = [(run[0] + len(data), *run[1:]) for run in transcript.runs[::-1] if run[0] < left]
        runs += _line_up(
            data, chunk.text[len(known) :], charsets, state % 2 * (state >> 1), self.errors
        )
        transcript = self._transcript(_joined(runs), number >> _FLAG_BITS)
        return transcript, left + len(data), mode if left or not runs else runs[0][2], ahead

    def _number_of(self, place: Place) -> int:
        transcript, left, mode, ahead = place
        if not (left or ahead):
            return transcript.state_after << _FLAG_BITS
        page = transcript, left - left % _PAGE, mode, ahead
        if page not in self._page_numbers:
            if len(self._pages) == _MOST_PAGES:
                raise OSError("too many positions were told; use ungarble.open, which has no limit")
            self._page_numbers[page] = len(self._pages)
            self._pages.append(page)
        return self._page_numbers[page] * _PAGE + left % _PAGE << _FLAG_BITS | _IN_TRANSCRIPT

    def _place_of(self, number: int) -> Place:
        if not number & _IN_TRANSCRIPT:
            return self._transcript((), number >> _FLAG_BITS), 0, 0, 0
        page, rest = divmod(number >> _FLAG_BITS, _PAGE)
        if page >= len(self._pages):
            raise ValueError(
                "this position was told by another file object; "
                "use ungarble.open, whose positions hold for every opening of a file"
            )
        transcript, left, mode, ahead = self._pages[page]
        return transcript, left + rest, mode, ahead

    def _transcript(self, runs: tuple[Run, ...], state_after: int) -> Transcript:
        """Counted from their ends, the chunks of unmixed input share a transcript and pages."""
        return self._transcripts.setdefault((runs, state_after), Transcript(runs, state_after))


class _Chunk:
    """What one call of `decode` read from the state `number`, for `tell` to go through again."""

    def __init__(
        self, number: int, data: bytes, text: str, after: State, detection: Detection | None
    ) -> None:
        self.number, self.data, self.text = number, data, text
        self.after, self.detection = after, detection
        self.start: Place | None = None
        # The offset, the characters before it, and the place. A file only reads on within a
        # chunk, so `tell` may leap to where the last one got: a window has 65,000 bytes to feed.
        self.told: tuple[int, int, Place] | None = None

    def rewind(self, start: Place) -> None:
        self._now, self._fed, self._reach = (0, 0, start), 0, 0

    def feed(self, data: bytes, errors: str) -> str | None:
        """None if these are other bytes than were read."""
        if not self.data.startswith(data, self._fed):
            return None
        given = self._now[1]
        if self._fed or not self.told:
            self.told = self._now
        at, count, place = self.told
        self._fed, self._reach = self._fed + len(data), max(self._reach + len(data), at)
        text, size, place = _follow(place, self.data[at : self._reach], errors)
        self._now = at + size, count + len(text), place
        return self.text[given : count + len(text)]

    def state(self) -> tuple[bytes, Place]:
        at, _, (transcript, left, mode, ahead) = self._now
        return self.data[at : self._fed], (transcript, left, mode, ahead + max(at - self._fed, 0))


class Transcript:
    """Runs of bytes, the last first, and the state of the `Decoder` after them."""

    def __init__(self, runs: tuple[Run, ...], state_after: int) -> None:
        self.runs, self.state_after = runs, state_after

    def run_at(self, left: int) -> Run:
        return self.runs[max(bisect_left(self.runs, left, key=lambda run: run[0]) - 1, 0)]


def _joined(runs: list[Run]) -> tuple[Run, ...]:
    """The runs for a transcript, from runs in order."""
    groups = (list(group) for _, group in groupby(runs, key=lambda run: run[1]))
    return tuple((group[-1][0], *group[0][1:]) for group in groups)[::-1]


def _follow(place: Place, data: bytes, errors: str) -> tuple[str, int, Place]:
    """The text as far as the transcript goes, the bytes read, and the place after them."""
    transcript, left, mode, ahead = place
    at, texts = min(ahead, len(data)), []
    ahead -= at
    while left and at < len(data):
        stop, charset, _ = transcript.run_at(left)
        piece, held = data[at : at + left - stop], b""
        is_whole = len(piece) == left - stop
        if charset:
            decoder = incremental_decoder(charset, errors)
            decoder.setstate((b"", mode))
            texts.append(decoder.decode(piece, is_whole))
            held, mode = decoder.getstate()
        at, left = at + len(piece) - len(held), left - len(piece) + len(held)
        if not is_whole:
            break
        mode = transcript.run_at(left)[2]
    return "".join(texts), at, (transcript, left, mode, ahead)


def _line_up(
    data: bytes, text: str, charsets: tuple[Charset, ...], mode: int, errors: str
) -> Iterator[Run]:
    """Runs that give `text`, in order. `charsets` are the likely ones; `mode` is the first's."""
    at = given = 0
    current = charsets[0]

    def agreement(charset: Charset) -> tuple[int, int, int, Charset]:
        """The characters and bytes of the piece that it reads rightly, and its mode then."""
        decoder = incremental_decoder(charset, errors)

        def count(size: int) -> int:
            decoder.setstate((b"", mode * (charset is current)))
            try:
                found = decoder.decode(data[at : at + size], at + size == len(data))
            except UnicodeDecodeError:
                return -1
            return len(found) if text.startswith(found, given) else -1

        size = min(_PIECE, len(data) - at)
        if count(size) < 0:
            size = bisect_left(range(size), True, key=lambda size: count(size) < 0) - 1
        most = count(size)
        while most and count(size - 1) == most:  # bytes without text may be another encoding's
            size -= 1
        count(size)
        held, after = decoder.getstate()
        return most, size - len(held), after, charset

    while at < len(data):
        best = max(map(agreement, charsets), key=lambda found: found[0])
        if not best[0] and given < len(text):
            best = max(map(agreement, BY_NAME.values()), key=lambda found: found[0])
            charsets += (best[3],) * bool(best[0])
        count, size, after, charset = best
        at, given = at + (size if count else 1), given + count
        yield len(data) - at, charset if count else None, mode * (charset is current)
        current, mode = (charset, after) if count else (current, 0)
    if given < len(text):
        raise OSError("cannot tell a position in this text; use ungarble.open")
