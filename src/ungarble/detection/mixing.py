"""Which encodings an input mixes, and how sure its whole text is.

In turns, the input is segmented, each part is decided on its own, and each is searched for a
further encoding. One that has won some lines is a candidate for all the others. It stays only if it
makes the whole much likelier: a clean file must never be touched.
"""

from __future__ import annotations

from itertools import pairwise
from math import exp, prod

from ungarble.detection import foreign, structure
from ungarble.detection.binary import without_trailer
from ungarble.detection.blocks import UTF16_LE, byte_order
from ungarble.detection.decision import decide, decide_part, decide_whole
from ungarble.detection.plans import Plan
from ungarble.detection.policy import is_doubtful
from ungarble.detection.segments import BOMS, UTF8, shifted_passages, without
from ungarble.kernel.scans import count_byte, count_utf16_faults, has_pair
from ungarble.kernel.widths import wide_lines

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ungarble.charsets.registry import Charset
    from ungarble.detection.priors import Priors
    from ungarble.detection.result import Detection

MOST_LEGACY = 6  # encodings in one input
HOPELESS = -10.0  # log-odds of a rival, however its part were to be decided
UNITS_PER_FAULT = 200  # in UTF-16 that shares an input; it has to be cleaner than on its own
BYTES_PER_NUL = 25  # in UTF-16, every space and line end has one
PADDING, HEADER = bytes(6), 512  # binary formats have it there, and lines of UTF-16 do not

_ASCII_BYTES = bytes(range(0x80))


def with_legacy_parts(
    data: bytes, found: Detection, rivals: list[Charset] | None, priors: Priors | None
) -> Detection:
    """For input that is not valid UTF-8. `found` is its best single encoding.

    If that is UTF-8 or a rare one, which two common ones can pass for, it has no `rivals` yet.
    """
    assert found.charset is not None
    has_bom = found.basis == "bom"
    mixture, rest = None, data
    if rivals is None:
        if found.charset.is_utf8:
            mixture = _Mixture(data[len(BOMS[UTF8]) * has_bom :], priors)
            if not (rest := mixture.search.part(-1)[0]):
                return found  # UTF-8 with broken characters
        common = foreign.likeliest_legacy(rest, priors)
        own = found.charset if found.charset.is_rare else common
        rivals = [common, *foreign.rivals(rest, own, priors, common)] if common and own else []
        if found.charset.is_rare and len(rivals) < 2:
            # A doubted one may be the twin of just one of two common ones.
            rivals = foreign.rivals(rest, found.charset, priors) if is_doubtful(found) else []
            if not rivals:
                return found
    first = found if found.charset.is_legacy else decide_part(rest, priors)
    if first is None:
        return found.replanned(found.plan, 0.0, data)
    mixture = mixture or _Mixture(data, priors)
    mixture.settle(first, rivals, has_bom or bool(priors and priors.expects_utf8))
    parts = mixture.parts()
    if len(parts) == 1 and parts[0] is not UTF8 and not has_bom:
        alone = next(each for each in mixture.legacy if each.charset is parts[0])
        if found.charset.is_legacy and found.agrees_with(parts[0]):
            alone = found  # which knows its label, and whether it starts inside a character
        return alone.replanned(alone.plan, alone.confidence * mixture.certainty, data)
    confidence = mixture.certainty * prod(each.confidence for each in mixture.legacy)
    confidence *= mixture.search.certainty()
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

    def __init__(self, data: bytes, priors: Priors | None) -> None:
        from ungarble.detection.switches import Search  # late: it loads the character model

        self.search, self._size = Search(data), len(data)
        self.legacy: list[Detection] = []
        self.certainty = 1.0  # that the encodings which were kept are there, and no others
        self._priors = priors
        allowed = priors.allowed if priors else None
        self._has_utf8 = allowed is None or any(charset.is_utf8 for charset in allowed)
        self._charsets: tuple[Charset, ...] = ()
        self._known_worths: list[tuple[float, int]] | None = None
        self._decisions: dict[bytes, Detection | None] = {}

    def settle(self, first: Detection, rivals: list[Charset], expects_utf8: bool) -> None:
        self.legacy = [first]
        rivals = [each for each in rivals if each is not UTF8 and not first.agrees_with(each)]
        del rivals[MOST_LEGACY - 1 :]
        tried: set[frozenset[Charset]] = set()
        while True:
            known = len(self.legacy)
            self._run(*rivals)
            tried.add(frozenset(self._charsets))
            worths = self._worths(expects_utf8) if rivals else []
            if rivals and sum(each < HOPELESS and at > known for each, at in worths) == len(rivals):
                self._run()
                break
            self._decide_parts()
            has_grown = len(self.legacy) > known or len(tried) == 1
            if not (has_grown and self._is_worth_more(expects_utf8)):
                break
            new = (each for each in self._rivals() if each not in (UTF8, *self._charsets))
            rivals = [each for each in new if frozenset((*self._charsets, each)) not in tried][:1]
            if not rivals:
                break
        has_lost = False
        while losers := [each for each in self._worths(expects_utf8) if each[0] <= 0]:
            worth, state = min(losers)
            self.certainty *= _chance(-worth)
            if state:
                del self.legacy[state - 1]
            else:
                self._has_utf8 = False
            self._run()
            has_lost = True
        if has_lost and (len(self.legacy) > 1 or self.legacy[0] is not first or self._has_utf8):
            self._decide_parts()
        self.certainty *= prod(_chance(abs(worth)) for worth, _ in self._worths(expects_utf8))

    def _is_worth_more(self, expects_utf8: bool) -> bool:
        """One part may read badly for holding a further encoding. In noise, they all do."""
        return sum(worth <= 0 for worth, _ in self._worths(expects_utf8)) < 2

    def parts(self) -> tuple[Charset, ...]:
        """Those that have a piece, by their lines and then by their characters."""
        sizes = {}
        for state, charset in enumerate((UTF8, *self._charsets)):
            data, lines = self.search.part(state)
            if lines:
                high = len(data.translate(None, _ASCII_BYTES))
                sizes[charset] = lines, high if charset.is_single_byte else high / 2
        return tuple(sorted(sizes, key=sizes.__getitem__, reverse=True))

    def _run(self, *more: Charset) -> None:
        self._charsets = (*(each.charset for each in self.legacy if each.charset), *more)
        self.search.run(self._charsets, self._has_utf8)
        self._known_worths = None

    def _rivals(self) -> list[Charset]:
        return [
            rival
            for state, charset in enumerate(self._charsets, 1)
            if len(self._charsets) < MOST_LEGACY
            for rival in foreign.rivals(self.search.part(state)[0], charset, self._priors)
        ]

    def _decide_parts(self) -> None:
        """Each on its own. Where one encoding reads two of them, it takes both."""
        states = range(1, len(self._charsets) + 1)
        parts = (self._decided(self.search.part(state)[0]) for state in states)
        kept: list[Detection] = []
        for part in filter(None, parts):
            if not any(each.charset and part.agrees_with(each.charset) for each in kept):
                kept = [
                    each for each in kept if not part.charset or not each.agrees_with(part.charset)
                ]
                kept.append(part)
        self.legacy = kept or self.legacy
        if tuple(each.charset for each in self.legacy) != self._charsets:
            self._run()

    def _decided(self, part: bytes) -> Detection | None:
        if part not in self._decisions:
            self._decisions[part] = decide_part(part, self._priors)
        return self._decisions[part]

    def _worths(self, expects_utf8: bool) -> list[tuple[float, int]]:
        """The log-odds that each state is there, but for the legacy one that does most."""
        if self._known_worths is not None:
            return self._known_worths
        gains = self.search.gains()
        states = sorted(range(1, len(gains)), key=gains.__getitem__)[:-1]
        if self._has_utf8 and not expects_utf8 and self.search.part(0)[1]:
            states.append(0)
        self._known_worths = [(self._worth(state, gains[state]), state) for state in states]
        return self._known_worths

    def _worth(self, state: int, gain: float) -> float:
        (part, lines), charset = self.search.part(state), self.search.charsets[state]
        others = (other for other in self._charsets if other is not charset)
        evidence = min(foreign.evidence(part, other, charset) for other in others)
        evidence -= foreign.log_fields(self._size // max(lines, 1))
        return min(gain, evidence) - foreign.entry_price(self._charsets[0], charset, part)


def _chance(log_odds: float) -> float:
    return 1 / (1 + exp(-log_odds))


def with_marked_parts(data: bytes, found: Detection, priors: Priors | None) -> Detection | None:
    """For input with lines of UTF-16, or passages of ISO-2022-JP, beside others; else None."""
    mixed = _with_utf16(data, found, priors) if b"\0" in data else None
    return mixed or _with_shifts(data, found, priors)


def _with_shifts(data: bytes, found: Detection, priors: Priors | None) -> Detection | None:
    if found.charset is None or not found.charset.keeps_ascii or data.isascii():
        return None
    if not (passages := shifted_passages(data)):
        return None
    charset = structure.shifted(b"\n".join(data[start:end] for start, end in passages), ())
    if charset is None or (priors and priors.allowed and charset not in priors.allowed):
        return None
    rest = decide(without(data, [(*each, charset) for each in passages]), priors)
    if rest.charset is None or not rest.charset.extends_ascii:
        return None
    others = rest.plan.parts or (UTF8 if rest.charset.is_utf8 else rest.charset,)
    plan = Plan(rest.charset, label=rest.label, parts=(*others, charset))
    return rest.replanned(plan, rest.confidence, data)


def _with_utf16(data: bytes, found: Detection, priors: Priors | None) -> Detection | None:
    """For input with a NUL: UTF-16 beside one-byte lines, or broken. None if it is neither."""
    is_utf16 = found.charset is not None and found.charset.name.startswith("utf-16")
    if found.format or (found.charset and found.charset.is_wide and not is_utf16):
        return None
    if found.charset is None and PADDING in data[:HEADER]:
        return None
    if not is_utf16 and 0 not in without_trailer(data):
        return None
    is_like_utf16 = is_utf16 or (
        found.charset and BYTES_PER_NUL * count_byte(data, 0) > len(data) and b"\0\0\0" not in data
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
    as_wide, rest = decide_whole(wide, priors), decide(narrow, priors)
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
    has_narrow_end = has_pair(data, 0x0D, 0x0A)
    return ranges == [(0, len(data))] and not (misfits or has_narrow_end)


def _has_converted_line_ends(units: bytes) -> bool:
    """A transfer in text mode puts the byte 0D before each line feed. Malayalam has it anyway."""
    if not has_pair(units, 0x0D, 0x0A):
        return False
    is_in_units = b"\r\n\0" in units or b"\0\r\n" in units
    return is_in_units and units.count(b"\r") <= 2 * units.count(b"\n") + units.count(b"\r\0")
