"""How some bytes were read, as runs in known encodings, so that they can be read again so."""

from __future__ import annotations

from bisect import bisect_left
from itertools import groupby

from ungarble.charsets.decoding import incremental_decoder
from ungarble.charsets.registry import BY_NAME

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from ungarble.charsets.registry import Charset

    # The bytes of the script after it; its encoding, or None if it has no text; its first mode.
    Run = tuple[int, Charset | None, int]
    # The script, how many of its bytes are left, the mode, and how many bytes to drop first.
    Place = tuple["Script", int, int, int]

PIECE = 256  # bytes that are lined up at a time


class Script:
    """Runs of bytes, the last first, and the state of the `Decoder` after them."""

    def __init__(self, runs: tuple[Run, ...], state_after: int) -> None:
        self.runs, self.state_after = runs, state_after

    def run_at(self, left: int) -> Run:
        return self.runs[max(bisect_left(self.runs, left, key=lambda run: run[0]) - 1, 0)]


def joined(runs: list[Run]) -> tuple[Run, ...]:
    """The runs for a script, from runs in order."""
    groups = (list(group) for _, group in groupby(runs, key=lambda run: run[1]))
    return tuple((group[-1][0], *group[0][1:]) for group in groups)[::-1]


def follow(place: Place, data: bytes, errors: str) -> tuple[str, int, Place]:
    """The text as far as the script goes, the number of bytes read, and the place after them."""
    script, left, mode, ahead = place
    at, texts = min(ahead, len(data)), []
    ahead -= at
    while left and at < len(data):
        stop, charset, _ = script.run_at(left)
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
        mode = script.run_at(left)[2]
    return "".join(texts), at, (script, left, mode, ahead)


def line_up(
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

        size = min(PIECE, len(data) - at)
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
