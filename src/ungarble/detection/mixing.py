"""Which encodings an input mixes, and how sure its whole text is.

The legacy bytes are first taken to be in one encoding. Then, in turns, the input is segmented,
each part is scored on its own, and each is searched for a further encoding. An encoding stays
only if it makes the whole much likelier: a clean file must never be touched.
"""

from __future__ import annotations

import re
from itertools import pairwise
from math import exp, prod

from ungarble.charsets.decoding import decode
from ungarble.detection import suspects
from ungarble.detection.binary import without_trailer
from ungarble.detection.blocks import UTF16_LE, byte_order
from ungarble.detection.plans import Plan
from ungarble.detection.score import score, score_common, score_legacy
from ungarble.detection.segments import BOMS, UTF8, search
from ungarble.kernel.pieces import Pieces
from ungarble.kernel.scans import count_utf16_faults, find_boundary, survey
from ungarble.kernel.widths import wide_lines

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ungarble.charsets.registry import Charset
    from ungarble.detection.priors import Priors
    from ungarble.detection.result import Detection

# What a further encoding must gain, beyond the price of its switches, in log-probability.
UTF8_ENTRY, LEGACY_ENTRY = 5.0, 13.0
MOST_LEGACY = 6  # encodings in one input
# An encoding that just fails to get in leaves little doubt: nearly all input has only one.
REFUSED_BY = 2.5
# A call that is won by more is right more than 999 times in 1,000.
SAFE_MARGIN, MOST_CLOSE_CALLS = 7.0, 100
UNITS_PER_FAULT = 200  # in UTF-16 that shares an input; it has to be cleaner than on its own
BYTES_PER_NUL = 25  # in UTF-16, every space and line end has one
# A template may add a sign or two in UTF-8, and a table's short cells may be in UTF-8 by half.
FEW_SIGNS, ALONE_PER_VALID = 3, 4

_ALONE = rb"(?<![A-Za-z\x80-\xff])(?:[\x80-\xff]{2}){1,2}(?![A-Za-z\x80-\xff])"
_DRAWING = set(map(chr, range(0x2500, 0x25A1)))  # lines and blocks
_ASCII_BYTES = bytes(range(0x80))


def with_legacy(data: bytes, found: Detection, priors: Priors | None) -> Detection:
    """For input that is not valid UTF-8. `found` is its best single encoding."""
    assert found.charset is not None
    has_bom = found.basis == "bom"
    pieces = Pieces(data[len(BOMS[UTF8]) * has_bom :])
    foreign = pieces.part(-1)[0]
    if not foreign:
        return found  # UTF-8 with broken characters
    first = score_common(foreign, priors)
    if first is None:
        return found.replanned(found.plan, 0.0, data) if found.charset.is_utf8 else found
    allowed = priors.allowed if priors else None
    has_utf8 = allowed is None or any(charset.is_utf8 for charset in allowed)
    mixture = _Mixture(pieces, first, priors, has_utf8)
    mixture.settle(expects_utf8=has_bom or bool(priors and priors.expects_utf8))
    parts = mixture.parts()
    if len(parts) == 1 and parts[0] is not UTF8 and not has_bom:
        # A sample of the whole would be drawn again to the places that pass for UTF-8.
        alone = found if found.charset.is_legacy else score_legacy(foreign, priors) or found
        return alone.replanned(alone.plan, alone.confidence * mixture.certainty, data)
    if found.charset.is_rare and not mixture.beats(found.charset):
        return found
    confidence = mixture.certainty * prod(each.confidence for each in mixture.legacy)
    confidence *= mixture.sureness_of_pieces()
    if has_bom or parts[0] is UTF8:
        parts = (UTF8, *(part for part in parts if part is not UTF8))
        main = found if found.charset.is_utf8 else None
        plan = Plan(main.charset if main else UTF8, parts=parts if parts[1:] else ())
        # The rivals worth showing are those of the legacy part.
        weakest = min(mixture.legacy, key=lambda each: each.confidence)
        return weakest.replanned(plan, confidence, data, main.basis if main else "content")
    main = next(each for each in mixture.legacy if each.charset is parts[0])
    return main.replanned(Plan(main.charset, label=main.label, parts=parts), confidence, data)


class _Mixture:
    """The search for the encodings. `legacy` has the detection of each legacy part."""

    def __init__(
        self, pieces: Pieces, first: Detection, priors: Priors | None, has_utf8: bool
    ) -> None:
        self.legacy = [first]
        self.certainty = 1.0  # that the encodings which were kept are there, and no others
        self._pieces = pieces
        self._priors = priors
        self._has_utf8 = has_utf8
        self._charsets: tuple[Charset, ...] = ()
        self._tried: set[Charset] = set()

    def settle(self, expects_utf8: bool) -> None:
        self._search()
        self._tried.update(self._charsets)
        while rival := self._next_rival():
            self._try(rival)
        if self._has_utf8 and self._pieces.part(0)[1] and not expects_utf8:
            gain = self._pieces.search(without=0) - self._pieces.search()
            # Among many pieces some are valid by chance, and not all were looked at closely.
            part = self._pieces.part(0)[0]
            part = part[: find_boundary(part, suspects.CHECKED)]
            part = self._without_chance(part)
            gain = min(gain, suspects.gain_as_utf8(part, self._charsets)) - UTF8_ENTRY
            if self._is_drawing(part):
                gain = -SAFE_MARGIN
            self.certainty *= _chance(abs(gain))
            self._has_utf8 = gain > 0
            if not self._has_utf8:
                self._search()
        if len(self.legacy) > 1 or self._pieces.part(0)[1] or expects_utf8:
            self._reconsider()

    def parts(self) -> tuple[Charset, ...]:
        """Those that have a piece, by their lines and then by their characters."""
        sizes = {}
        for state, charset in enumerate((UTF8, *self._charsets)):
            data, lines = self._pieces.part(state)
            if lines:
                high = len(data.translate(None, _ASCII_BYTES))
                sizes[charset] = lines, high if charset.is_single_byte else high / 2
        return tuple(sorted(sizes, key=sizes.__getitem__, reverse=True))

    def sureness_of_pieces(self) -> float:
        """The chance that no piece is in an encoding that gives it another text."""
        charsets, chance = (UTF8, *self._charsets), 1.0
        for margin, index, own, other in self._pieces.close_calls(SAFE_MARGIN, MOST_CLOSE_CALLS):
            passage = self._pieces.passage(index)
            if decode(passage, charsets[own]) != decode(passage, charsets[other]):
                chance *= _chance(margin)
        return chance

    def beats(self, charset: Charset) -> bool:
        """Do the parts make better text than one rare encoding, which the search never tried?"""
        gains = (
            suspects.gain_as_language(self._pieces.part(state)[0], charset, each)
            for state, each in enumerate((UTF8, *self._charsets))
        )
        return sum(gains) > LEGACY_ENTRY

    def _reconsider(self) -> None:
        """Once each part is in one encoding, that may prove to be a rare one, or none."""
        parts = (self._pieces.part(state)[0] for state in range(1, len(self.legacy) + 1))
        scored = [score_legacy(part, self._priors) for part in parts]
        final = [new or old for new, old in zip(scored, self.legacy, strict=True)]
        self.legacy = list({each.charset: each for each in final}.values())
        if tuple(each.charset for each in self.legacy) != self._charsets:
            self._search()

    def _without_chance(self, part: bytes) -> bytes:
        """One ideograph in nine is valid UTF-8, so in a list of many such ones prove nothing."""
        if not any(charset.is_multi_byte for charset in self._charsets):
            return part
        found = re.findall(_ALONE, part)
        is_list = len(set(found)) >= FEW_SIGNS and len(found) * ALONE_PER_VALID < len(
            re.findall(_ALONE, self._pieces.part(1)[0])
        )
        return re.sub(_ALONE, b"", part) if is_list else part

    def _is_drawing(self, part: bytes) -> bool:
        """Two corners of a DOS frame can be valid UTF-8, in input that has more of the frame."""
        for state, charset in enumerate(self._charsets, 1):
            signs = {sign for sign in decode(part, charset) if not sign.isascii()}
            own = set(decode(self._pieces.part(state)[0], charset))
            if signs <= _DRAWING & own:
                return True
        return False

    def _search(self, *more: Charset) -> None:
        self._charsets = (*(each.charset for each in self.legacy if each.charset), *more)
        search(self._pieces, self._charsets, self._has_utf8)

    def _next_rival(self) -> Charset | None:
        for state, charset in enumerate(self._charsets, 1):
            for rival in suspects.rivals(self._pieces.part(state)[0], charset, self._priors):
                if rival not in self._tried and len(self.legacy) < MOST_LEGACY:
                    self._tried.add(rival)
                    return rival
        return None

    def _try(self, rival: Charset) -> None:
        """Keep it, or whatever reads its part best, if that is worth its price."""
        before = self.legacy
        self._add(rival)
        while len(self.legacy) > 1:
            gain, state = min((self._gain_of(state), state) for state in range(len(self.legacy)))
            # A part reads badly as long as it also holds the rows of a third encoding.
            if gain < -LEGACY_ENTRY and (third := self._next_rival()):
                self._add(third)
                continue
            if gain > 0 or len(self.legacy) > len(before):
                self.certainty *= _chance(gain if gain > 0 else REFUSED_BY - gain)
            if gain > 0:
                return
            del self.legacy[state]
            self._add()

    def _add(self, *rivals: Charset) -> None:
        self._search(*rivals)
        self.legacy = self._rescored() or self.legacy
        self._search()

    def _rescored(self) -> list[Detection]:
        """Each part on its own. Where one encoding reads two of them, it takes both."""
        states = range(1, len(self._charsets) + 1)
        parts = (score_common(self._pieces.part(state)[0], self._priors) for state in states)
        kept: list[Detection] = []
        for part in filter(None, parts):
            if not any(each.charset and part.agrees_with(each.charset) for each in kept):
                kept = [
                    each for each in kept if not part.charset or not each.agrees_with(part.charset)
                ]
                kept.append(part)
        return kept

    def _gain_of(self, index: int) -> float:
        """What a legacy encoding is worth, less its price, by the less convinced of two judges."""
        data, charset = self._pieces.part(index + 1)[0], self._charsets[index]
        by_network: float = self._pieces.search(without=index + 1) - self._pieces.search()
        others = (other for other in self._charsets if other is not charset)
        as_language = min(suspects.gain_as_language(data, other, charset) for other in others)
        return min(by_network, as_language) - LEGACY_ENTRY


def _chance(log_odds: float) -> float:
    return 1 / (1 + exp(-log_odds))


def with_utf16(
    data: bytes,
    found: Detection,
    priors: Priors | None,
    weigh: Callable[[bytes, Priors | None], Detection],
) -> Detection | None:
    """For input with a NUL: UTF-16 beside one-byte lines, or broken. None if it is neither."""
    is_utf16 = found.charset is not None and found.charset.name.startswith("utf-16")
    if found.format or (found.charset and found.charset.is_wide and not is_utf16):
        return None
    if not is_utf16 and 0 not in without_trailer(data):
        return None
    is_like_utf16 = is_utf16 or (
        found.charset and BYTES_PER_NUL * data.count(0) > len(data) and b"\0\0\0" not in data
    )
    broken = found.replanned(found.plan, 0.0, data) if is_like_utf16 else None
    if (is_utf16 and _is_all_wide(data, found)) or (order := byte_order(data)) is None:
        return broken if _has_converted_line_ends(data) else None
    ranges, _, misfits = wide_lines(data, order is UTF16_LE)
    edges = [0, *(edge for each in ranges for edge in each), len(data)]
    stretches = [data[start:end] for start, end in pairwise(edges)]
    narrow, wide = b"".join(stretches[::2]), b"".join(stretches[1::2])
    if misfits or _has_converted_line_ends(wide):
        return broken
    if not narrow:
        return None
    if count_utf16_faults(wide, order is UTF16_LE) > len(wide) // 2 // UNITS_PER_FAULT:
        return broken if is_utf16 else None
    as_wide, rest = score(wide, survey(wide), priors), weigh(narrow, priors)
    if not (as_wide.agrees_with(order) and rest.charset and rest.charset.extends_ascii):
        return broken if is_utf16 else None
    others = rest.plan.parts or (UTF8 if rest.charset.is_utf8 else rest.charset,)
    confidence = as_wide.confidence * rest.confidence
    has_more_lines = wide.count("\n".encode(order.name)) > narrow.count(b"\n")
    if rest.basis != "bom" and (data.startswith(BOMS[order]) or has_more_lines):
        main = found if found.basis == "bom" else as_wide
        plan = Plan(main.charset if found.basis == "bom" else order, parts=(order, *others))
        return rest.replanned(plan, confidence, data, "bom" if found.basis == "bom" else "content")
    return rest.replanned(
        Plan(rest.charset, label=rest.label, parts=(*others, order)), confidence, data
    )


def _is_all_wide(data: bytes, found: Detection) -> bool:
    """In the byte order that was found. In the other, 上 beside ASCII looks like a line end."""
    is_big = found.encoding == "utf-16-be" or data.startswith(b"\xfe\xff")
    ranges, _, misfits = wide_lines(data, not is_big)
    has_narrow_end = b"\r" in data and b"\r\n" in data
    return ranges == [(0, len(data))] and not (misfits or has_narrow_end)


def _has_converted_line_ends(units: bytes) -> bool:
    """A transfer in text mode puts the byte 0D before each line feed. Malayalam has it anyway."""
    if b"\r" not in units or b"\r\n" not in units:
        return False
    has_pair = b"\r\n\0" in units or b"\0\r\n" in units
    return has_pair and units.count(b"\r") <= 2 * units.count(b"\n") + units.count(b"\r\0")
