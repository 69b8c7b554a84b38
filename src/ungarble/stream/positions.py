"""Keeps `tell` quick in the text of a window that was held back.

To find a position, a TextIOWrapper feeds the held bytes again one at a time: some 64,000 calls for
each line of a window. So this decoder keeps such bytes itself, and its state only points to them.
"""

from __future__ import annotations

from ungarble.stream.decoder import Decoder

SHORT = 256  # bytes that are quick to feed again
MOST_WINDOWS = 64  # bounds the memory; `tell` in any later window is slow, but right
# A file's position has room for 30 bits of state: this mark, a window's number, and a length.
_POINTER = 1 << 29
_LENGTHS = 1 << 18


class TellingDecoder(Decoder):
    def __init__(self, errors: str) -> None:
        self._windows: list[tuple[bytes, int]] = []
        super().__init__(errors)

    def getstate(self) -> tuple[bytes, int]:
        held, flags = super().getstate()
        if not self._wanted or len(held) <= SHORT:
            return held, flags
        number = self._number_of(held, flags)
        return (held, flags) if number is None else (b"", _POINTER + number * _LENGTHS + len(held))

    def setstate(self, state: tuple[bytes, int]) -> None:
        if state[1] < _POINTER:
            super().setstate(state)
            return
        number, length = divmod(state[1] - _POINTER, _LENGTHS)
        if number >= len(self._windows):
            raise ValueError(
                "this position was told by another file object; "
                "use ungarble.open, whose positions hold for every opening of a file"
            )
        window, flags = self._windows[number]
        super().setstate((window[:length] + state[0], flags))
        self._wanted = length  # they are held again, until more input comes

    def _number_of(self, held: bytes, flags: int) -> int | None:
        """One window is seen many times as it fills, and is kept once."""
        for number, (known, known_flags) in enumerate(self._windows):
            if flags == known_flags and (known.startswith(held) or held.startswith(known)):
                self._windows[number] = max(known, held, key=len), flags
                return number
        if len(self._windows) == MOST_WINDOWS:
            return None
        self._windows.append((held, flags))
        return len(self._windows) - 1
