"""Makes `tell` and `seek` exact, quick and safe for a decoder that holds text back.

To tell a position, a TextIOWrapper goes back to the decoder's state before the last chunk, and
feeds the bytes again until enough text has come. If text comes in bursts, the position says how
many characters to skip. CPython multiplies that number by a stale ratio of bytes to characters in
the next `tell`, and reads beyond its buffer. So a position must have nothing to skip.

Here the second feeding never reaches the `Decoder`. Its text is known, and is lined up with its
bytes as a script: runs of bytes in known encodings, which are read without holding anything back.
A position is a place in that script, and the `Decoder` takes over where the script ends.
"""

from __future__ import annotations

import codecs

from ungarble.charsets.registry import BY_NAME
from ungarble.stream.decoder import WINDOW, Decoder
from ungarble.stream.scripts import Script, follow, joined, line_up

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

    from ungarble.detection.result import Detection
    from ungarble.stream.scripts import Place, Run

    State = tuple[bytes, int]

# A position has room for a number of 30 bits. The lowest alternates, so that the state before a
# chunk always differs from that after it. Above the two flags is the state of the `Decoder`, or a
# page of places and a place on it.
_ALTERNATE, _IN_SCRIPT, _FLAG_BITS = 1, 2, 2
_PAGE, _MOST_PAGES = 256, 1 << 20
_ASCII = BY_NAME["ascii"]
_LONGEST_FEED = 256  # of `seek`
# Even a plain codec's position skips a character after a lone CR, so the ratio is kept this low.
_MOST_BYTES_A_CHARACTER = 8


class TellingDecoder(codecs.IncrementalDecoder):
    _place: Place | None  # after a `seek`, until the script ends
    _pending: bytes  # half a character at that place
    _kept: str  # text that waits for more
    _alternate: int

    def __init__(self, errors: str) -> None:
        super().__init__(errors)
        self._decoder = Decoder(errors)
        self._scripts: dict[tuple[tuple[Run, ...], int], Script] = {}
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
            text, size, self._place = follow(self._place, data, self.errors)
            script, left, _, ahead = self._place
            data = self._pending = data[size:]
            if (left or ahead) and not final:
                return text
            self._place = None
            self._decoder.setstate((b"", script.state_after))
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
        self._place = self._place_of(number) if number & _IN_SCRIPT else None
        self._pending, self._alternate = held, number & _ALTERNATE
        self._kept, self._is_replaying = "", False
        if not self._place:
            self._decoder.setstate((held, number >> _FLAG_BITS))

    def _start_of(self, chunk: _Chunk) -> Place:
        """In a script of what was left of the one that the chunk began in, and all after it."""
        script, left, mode, ahead = place = self._place_of(chunk.number)
        held, number = chunk.after
        if number & _IN_SCRIPT:
            return place
        known, size, _ = follow(place, chunk.data, self.errors)
        data = chunk.data[size : len(chunk.data) - len(held)]
        plan = chunk.detection and chunk.detection.plan
        charsets = (plan and (plan.parts or (plan.charset and (plan.charset,)))) or (_ASCII,)
        state = script.state_after  # if it is odd, it has the mode of a codec
        runs = [(run[0] + len(data), *run[1:]) for run in script.runs[::-1] if run[0] < left]
        runs += line_up(
            data, chunk.text[len(known) :], charsets, state % 2 * (state >> 1), self.errors
        )
        script = self._script(joined(runs), number >> _FLAG_BITS)
        return script, left + len(data), mode if left or not runs else runs[0][2], ahead

    def _number_of(self, place: Place) -> int:
        script, left, mode, ahead = place
        if not (left or ahead):
            return script.state_after << _FLAG_BITS
        page = script, left - left % _PAGE, mode, ahead
        if page not in self._page_numbers:
            if len(self._pages) == _MOST_PAGES:
                raise OSError("too many positions were told; use ungarble.open, which has no limit")
            self._page_numbers[page] = len(self._pages)
            self._pages.append(page)
        return self._page_numbers[page] * _PAGE + left % _PAGE << _FLAG_BITS | _IN_SCRIPT

    def _place_of(self, number: int) -> Place:
        if not number & _IN_SCRIPT:
            return self._script((), number >> _FLAG_BITS), 0, 0, 0
        page, rest = divmod(number >> _FLAG_BITS, _PAGE)
        if page >= len(self._pages):
            raise ValueError(
                "this position was told by another file object; "
                "use ungarble.open, whose positions hold for every opening of a file"
            )
        script, left, mode, ahead = self._pages[page]
        return script, left + rest, mode, ahead

    def _script(self, runs: tuple[Run, ...], state_after: int) -> Script:
        """Counted from their ends, the chunks of unmixed input have one script, and share pages."""
        return self._scripts.setdefault((runs, state_after), Script(runs, state_after))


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
        text, size, place = follow(place, self.data[at : self._reach], errors)
        self._now = at + size, count + len(text), place
        return self.text[given : count + len(text)]

    def state(self) -> tuple[bytes, Place]:
        at, _, (script, left, mode, ahead) = self._now
        return self.data[at : self._fed], (script, left, mode, ahead + max(at - self._fed, 0))
