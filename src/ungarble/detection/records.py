"""The items in a `Detection`'s lists. Imported only when there is one: `typing` is slow to load."""

from typing import NamedTuple


class Reading(NamedTuple):
    """An encoding, and the probability that the text it gives is the right one."""

    encoding: str
    probability: float


class Damage(NamedTuple):
    """Bytes `start` to `end`, and the encoding that does read them, if any."""

    start: int
    end: int
    encoding: str | None
