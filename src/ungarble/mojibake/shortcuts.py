# cython: language_level=3, annotation_typing=False
# mypy: warn-return-any=False
"""Texts that are garbled so plainly, and all through, that they need not be weighed whole."""

from __future__ import annotations

import cython
from cython.cimports.libc.string import memset
from cython.cimports.ungarble.mojibake.structs import test_and_set

from ungarble.charsets import decoding
from ungarble.detection.weighing import weigh
from ungarble.kernel import scans
from ungarble.mojibake.explaining import OVERWHELMING_ODDS
from ungarble.mojibake.finding import Finding
from ungarble.mojibake.model import MODEL
from ungarble.mojibake.pages import LATIN1, LEGACY, MISREADINGS, UTF8
from ungarble.mojibake.proposing import WINDOWS_1252
from ungarble.mojibake.splicing import Passage
from ungarble.mojibake.writing import has_rival, possible_pages, written_whole

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from ungarble.mojibake.finding import Suspect
    from ungarble.mojibake.pages import Page

# Valid UTF-8 needs this many different high bytes to be plain: one letter can be chance.
PLAIN_VARIETY = 3
PLAIN_FALL = 12  # and the gate's odds must fall to this fraction
# Other pages than these make UTF-8 by chance more easily, so they need overwhelming odds, and no
# line that may hold a different misreading which happens to fit.
WESTERN = (WINDOWS_1252, LATIN1)
DEAREST_PLAIN_PAGE = 5.0
# Any bytes are valid in a legacy encoding, so its misreading must be a common one, the detector
# sure, and the gate all but silent about the result.
DEAREST_LEGACY_PAGE = 3.0
LEAST_CONFIDENCE = 0.95
LEGACY_FALL = 40
# A row of signs or letters may read as one long word. Prose has spaces, or else more length.
LEAST_SPACES, LEAST_UNSPACED = 2, 16
THAI = LEGACY["cp874"]
LEGACY_VARIETY = 14  # rules and borders repeat fewer signs than this
# Between pages that agree on this share of the bytes, only the character model can choose.
ALIKE = 0.75
# More characters outside ASCII than this between two suspects may be a good word.
MOST_UNSUSPECTED = 4
# Good signs and accents seldom come more than this many in a row. They are weighed with so many
# words on either side.
LONGEST_STRAY = cython.declare(cython.int, 2)
NEIGHBOURS = 2


def plainly_western(text: str, odds: float) -> Finding | None:
    """UTF-8 read as windows-1252 or Latin-1, the commonest case by far."""
    return _plainly_utf8(text, odds, _writings(text, WESTERN))


def plainly_other(
    text: str, odds: float, suspects: list[Suspect], may_be_legacy: bool
) -> Finding | None:
    """Any other misreading. `suspects` has the worst first."""
    if odds < OVERWHELMING_ODDS:
        return None
    _, start, end = suspects[0]
    writings = _writings(text, possible_pages(text, MISREADINGS, DEAREST_PLAIN_PAGE, start, end))
    found = _plainly_utf8(text, odds, writings)
    if "\n" in text.strip():
        is_sure = found and not has_rival(text, found.wrong, MISREADINGS, DEAREST_PLAIN_PAGE)
        return found if is_sure else None
    if found is None and may_be_legacy and _is_covered(text, suspects):
        return _plainly_legacy(text, odds, writings)
    return found


def read_whole(data: bytes, right: Page) -> str | None:
    """The text, unless some bytes are not valid."""
    if right is UTF8 and scans.survey(data) not in (scans.UTF8, scans.FEW_UTF8):
        return None
    assert right.charset is not None
    text = decoding.decode(data, right.charset)
    return text.replace("\ufeff", "") if right is UTF8 or "\ufffd" not in text else None


def _writings(text: str, pages: Sequence[Page]) -> dict[Page, bytes]:
    return {wrong: data for wrong in pages if (data := written_whole(text, wrong))}


def _plainly_utf8(text: str, odds: float, writings: dict[Page, bytes]) -> Finding | None:
    """One reading is UTF-8 throughout, and the gate prefers it."""
    readings: dict[str, Page] = {}
    for wrong, data in writings.items():
        if repaired := read_whole(data, UTF8):
            if _variety(data) < PLAIN_VARIETY:
                return None
            readings.setdefault(repaired, wrong)
    if len(readings) != 1:
        return None
    [(repaired, wrong)] = readings.items()
    found = Finding(text, repaired, wrong, UTF8, 0)
    if found.odds_left < odds / PLAIN_FALL:
        return found
    return found if _plainly_utf8(repaired, odds, _writings(repaired, [wrong])) else None


def _plainly_legacy(text: str, odds: float, writings: dict[Page, bytes]) -> Finding | None:
    """The detector is sure of the whole line, and the gate prefers its reading by far."""
    for wrong, data in writings.items():
        if wrong.cost > DEAREST_LEGACY_PAGE or _variety(data) < LEGACY_VARIETY:
            break
        detection = weigh(data, None)
        right = LEGACY.get(detection.encoding or "", wrong)
        if right is wrong or detection.confidence < LEAST_CONFIDENCE:
            continue
        if repaired := read_whole(data, right):
            found = Finding(text, repaired, wrong, right, 0)
            if found.odds_left < odds / LEGACY_FALL and _is_prose(found):
                twins = [other for other in writings.values() if _are_alike(data, other)]
                return found if twins == [data] and _strays_agree(found) else None
    return None


@cython.cfunc
@cython.locals(data=bytes, byte=cython.uchar, count=cython.int)
def _variety(data: bytes) -> int:
    """The number of different high bytes."""
    is_seen = cython.declare("unsigned char[32]")
    memset(is_seen, 0, 32)
    count = 0
    for byte in data:
        count += byte >= 0x80 and not test_and_set(is_seen, byte)
    return count


def _is_prose(found: Finding) -> bool:
    if found.right.is_multi or found.right is THAI:
        return len(found.text) >= LEAST_UNSPACED
    return found.text.count(" ") >= LEAST_SPACES


def _is_covered(text: str, suspects: list[Suspect]) -> bool:
    edges = sorted([edge for suspect in suspects for edge in suspect[1:]])
    for start, end in zip([0, *edges[1::2]], [*edges[::2], len(text)], strict=True):
        if end - start - len(text[start:end].encode("ascii", "ignore")) > MOST_UNSUSPECTED:
            return False
    return True


def _strays_agree(found: Finding) -> bool:
    """Does the character model, too, repair the few words that might be good as they stand?"""
    if not (strays := _strays(found.text)):
        return True
    before, after = found.original.split(" "), found.text.split(" ")
    for word in strays:
        near = slice(max(0, word - NEIGHBOURS), word + NEIGHBOURS + 1)
        garbled, repaired = " ".join(before[near]), " ".join(after[near])
        if garbled != repaired:
            splice = Passage(garbled, MODEL).reread(found.wrong, found.right)
            if splice is None or splice.text != repaired:
                return False
    return True


@cython.cfunc
@cython.locals(text=str, i=cython.Py_ssize_t, code=cython.uint, run=cython.int, word=cython.int)
@cython.locals(is_outside=cython.bint)
def _strays(text: str) -> list[int]:
    """The numbers of the words with a short run outside ASCII, bar those amid longer runs."""
    strays: list[int] = []
    run = word = 0
    is_outside = True  # no long run has come since the start or a Latin letter
    short = None  # the last word with a short run, since the last long one
    for i in range(len(text) + 1):
        code = ord(text[i]) if i < len(text) else 0
        if code >= 0x80:
            run += 1
            continue
        if run > LONGEST_STRAY:
            is_outside, short = False, None
        elif run:
            short = word
        is_outside = is_outside or not code or 0x61 <= code | 0x20 <= 0x7A
        if is_outside and short is not None and short not in strays:
            strays.append(short)
        run, word = 0, word + (code == 0x20)
    return strays


def _are_alike(one: bytes, other: bytes) -> bool:
    if len(one) != len(other):
        return False
    differences = (int.from_bytes(one) ^ int.from_bytes(other)).to_bytes(len(one))
    return differences.count(0) >= ALIKE * len(one)
