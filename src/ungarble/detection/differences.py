"""The other readings of some bytes, and where they differ: for someone who must choose."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import islice, zip_longest
from typing import NamedTuple

from ungarble.charsets.decoding import decode
from ungarble.charsets.registry import Charset

LEAD_IN = 24  # bytes of ASCII before the first byte in dispute
ENOUGH = 24  # bytes that are enough to judge a reading by
MOST_PASSAGES = 2000
SHORT_PASSAGES = 8  # in dispute, before the search for a longer one is given up

# No encoding that extends ASCII has these bounds inside a character.
_BOUNDS = rb'<>\r\n"'
_LEAD_IN = re.compile(rb"(?:^|[%s ])([^%s]*)\Z" % (_BOUNDS, _BOUNDS))


class RunnerUp(NamedTuple):
    """An encoding, and the probability that the text it gives is the right one."""

    encoding: str
    probability: float


def first_difference(one: str, other: str) -> int:
    """The index of the first character that two texts do not share, or their length."""
    pairs = enumerate(zip_longest(one, other))
    return next((index for index, (ours, theirs) in pairs if ours != theirs), len(one))


def differing_passage(data: bytes, charsets: Sequence[Charset], size: int = 32) -> list[str]:
    """One passage of about `size` bytes, as each encoding reads it.

    It tells the first two apart if any passage does, and as many of the others as it can.
    """
    best, best_merit, disputed = b"", (0, 0, 0), 0
    if all(charset.extends_ascii for charset in charsets):
        for passage in islice(_passages(data, size), MOST_PASSAGES):
            texts = [decode(passage, charset) for charset in charsets]
            merit = len(set(texts[:2])), len(set(texts)), min(len(passage), ENOUGH)
            if merit > best_merit:
                best, best_merit = passage, merit
            disputed += merit[1] == len(charsets)
            if best_merit[1:] == (len(charsets), ENOUGH) or disputed == SHORT_PASSAGES:
                break
    return [decode(best or data[: 2 * size], charset).strip() for charset in charsets]


def _passages(data: bytes, size: int) -> Iterator[bytes]:
    """From a few words before a byte that is not ASCII to the end of a word."""
    pattern = rb"[\x80-\xff][^%s]{0,%d}[^\x00- %s]{0,16}" % (_BOUNDS, size, _BOUNDS)
    for found in re.finditer(pattern, data):
        lead_in = _LEAD_IN.search(data, max(found.start() - LEAD_IN, 0), found.start())
        yield (lead_in[1] if lead_in else b"") + found[0]
