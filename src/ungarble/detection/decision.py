# cython: language_level=3
# mypy: disable-error-code="attr-defined, no-any-return"
"""The whole decision: from an input, or a digest of a large one, to its `Detection`.

1. Scan. `survey` and `structure` settle what they can: a BOM, binary data, UTF-16 and UTF-32,
   escape sequences, ASCII, and UTF-8 with more than a few characters.
2. Network. `scoring` ranks the common encodings, and scans the input under the leader.
3. Re-scorer. In doubt, `scoring` has it read the words on which the candidates disagree.
4. Segments. Parts that their structure marks are decided apart. If an outlier of the scan reads
   better in another encoding, `mixing` finds the parts, and decides each by steps 2 and 3. A
   single fault in UTF-8 may also be mere damage.

What to do about the answer is for `policy`.
"""

from __future__ import annotations

from itertools import pairwise

import cython
from cython.cimports.libc.math import expf
from cython.cimports.ungarble.detection.foreign import has_fields, odds_of_rivals
from cython.cimports.ungarble.detection.result import Detection, detection
from cython.cimports.ungarble.detection.scoring import basis_of, by_models
from cython.cimports.ungarble.kernel.pairs import ScanResult
from cython.cimports.ungarble.kernel.scans import (
    ASCII,
    FEW_UTF8,
    NOT_UTF8,
    UNUSUAL,
    UTF8,
    is_natural_utf8,
    next_fault,
    next_high,
    survey,
    utf8_length,
)

from ungarble.charsets import decoding
from ungarble.charsets.registry import BY_NAME
from ungarble.detection import foreign, structure
from ungarble.detection.binary import without_noise, without_trailer
from ungarble.detection.blocks import USUAL_LINE, UTF16_BE, UTF16_LE, byte_order, out_of_step
from ungarble.detection.model import RANKER, mask_of
from ungarble.detection.plans import PLAIN, Plan
from ungarble.detection.reading import BOMS, shifted_passages, without
from ungarble.kernel.scans import count_byte, count_utf16_faults, has_pair
from ungarble.kernel.widths import wide_lines

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ungarble.charsets.registry import Charset
    from ungarble.detection.priors import Priors

BYTES_AN_OUTLIER = cython.declare(cython.Py_ssize_t, 1 << 14)  # for each, one more is read
FIRST_WORDS = cython.declare(cython.Py_ssize_t, 48)
UNITS_PER_FAULT = 200  # in UTF-16 that shares an input; it has to be cleaner than on its own
BYTES_PER_NUL = 25  # in UTF-16, every space and line end has one
PADDING, HEADER = bytes(6), 512  # binary formats have it there, and lines of UTF-16 do not
CR, LF = b"\r\n"

_ASCII = PLAIN[BY_NAME["ascii"]]
_UTF8 = cython.declare(object, PLAIN[BY_NAME["utf-8"]])
_CESU8, _UTF7, _HEBREW = BY_NAME["cesu_8"], BY_NAME["utf-7"], BY_NAME["cp424"]


def decide(data: bytes, priors: Priors | None) -> Detection:
    return decide_as(data, survey(data), priors)


def decide_as(data: bytes, kind: cython.int, priors: Priors | None) -> Detection:
    """`kind` is the input's `survey`."""
    is_expected: cython.bint = kind == FEW_UTF8 and (priors is None or priors.expects_utf8)
    if is_expected and is_natural_utf8(cython.cast(cython.p_const_uchar, data), len(data)):
        kind = UTF8
    found = cython.declare(ScanResult)
    found.count = 0
    one: Detection = in_one_encoding(data, kind, priors, cython.address(found))
    if kind < NOT_UTF8:
        return one
    if kind & UNUSUAL and (
        mixed := _with_utf16(data, one, priors) or _with_shifts(data, one, priors)
    ):
        return mixed
    if kind & ~UNUSUAL != NOT_UTF8:
        return one
    if kind & UNUSUAL or found.count or one._odds is not None or one._plan is _UTF8:
        one = with_outliers(data, one, priors, cython.address(found))
    return _mixing().or_damaged_utf8(data, one, priors) if has_one_fault(data) else one


def has_one_fault(data: bytes) -> cython.bint:
    """Is it UTF-8, with some character outside ASCII, but for one sequence?"""
    start: cython.p_const_uchar = cython.cast(cython.p_const_uchar, data)
    size: cython.Py_ssize_t = len(data)
    fault: cython.Py_ssize_t = next_fault(start, 0, size)
    end: cython.Py_ssize_t = fault - utf8_length(start, fault, size)
    if next_fault(start, end, size) < size:
        return False
    return next_high(start, 0, fault) < fault or next_high(start, end, size) < size


def with_outliers(
    data: bytes, one: Detection, priors: Priors | None, found: cython.pointer[ScanResult]
) -> Detection:
    """Step 4, for input that is not UTF-8. `one` is its best single encoding."""
    charset, rivals = one._plan.charset, None
    if charset is None or not (charset.is_legacy or charset.is_utf8):
        return one
    if charset.is_rare:
        if not has_fields(cython.cast(cython.p_const_uchar, data), len(data)):
            return one
    elif charset.is_legacy:
        odds = odds_of_rivals(data, found, charset, priors, 2 + len(data) // BYTES_AN_OUTLIER)
        if odds and one._basis != "content" and foreign.is_one_line(data):
            odds = {each: odds[each] for each in odds if each.is_utf8}  # its label covers it
        if not (odds and (rivals := foreign.likely(odds))):
            for each in odds.values():
                one._confidence /= 1 + expf(each)
            return one
    return _mixing().with_legacy_parts(data, one, rivals, priors)


def _mixing() -> Any:
    from ungarble.detection import mixing  # late: it loads the character model

    return mixing


def in_one_encoding(
    data: bytes, kind: cython.int, priors: Priors | None, found: cython.pointer[ScanResult]
) -> Detection:
    """Steps 1 to 3. `found` is left with the outliers under the answer, if that is legacy."""
    if kind < UNUSUAL:
        return by_content(data, kind, None, priors, found)
    plan, confidence, has_bom = structure.examine(data, priors.declared if priors else ())
    settled: Detection | None = None
    if plan is not None:
        settled = detection(plan, 1.0, "bom", data) if has_bom else certain(data, plan, priors)
    # Noise has every byte value, and the models would take those for evidence.
    text: bytes = without_noise(data) if confidence < 1 and plan is None else data
    one: Detection = by_content(text, kind - UNUSUAL, settled, priors, found)
    if one.charset is not None and one.charset.is_wide and data[:2] == BOMS.get(one.charset):
        # Structure doubted the BOM, but the text bears it out.
        one = one.replanned(PLAIN[BY_NAME["utf-16"]], one.confidence, data, "bom")
    if confidence == 1:
        return one
    return one.replanned(one.plan, min(confidence, one.confidence), data)


def by_content(
    data: bytes,
    kind: cython.int,
    settled: Detection | None,
    priors: Priors | None,
    found: cython.pointer[ScanResult],
) -> Detection:
    if settled is None:
        if kind == ASCII:
            settled = seven_bit(data, priors)
        elif kind == UTF8:
            settled = certain(data, _UTF8, priors)  # type: ignore[arg-type]
        elif is_cesu8(data):
            settled = certain(data, PLAIN[_CESU8], priors)
    if priors is not None and priors.allowed is not None:
        return among_allowed(data, settled, priors, found)
    if settled is not None:
        return settled
    return by_models(data, None if priors is None else priors.odds, priors, found)


def seven_bit(data: bytes, priors: Priors | None) -> Detection:
    """ASCII; or UTF-7 under its header; or Hebrew in EBCDIC, whose letters are all below 128."""
    is_utf7: cython.bint = priors is not None and priors.header is _UTF7
    if is_utf7 and "\ufffd" not in decoding.decode(data, _UTF7):
        return certain(data, PLAIN[_UTF7], priors)
    if is_spaced_as_ebcdic(data):
        from ungarble.detection.costs import cost_of

        is_allowed = priors is None or priors.allowed is None or _HEBREW in priors.allowed
        if is_allowed and cost_of(data, _HEBREW, True) < cost_of(data, BY_NAME["ascii"], True):
            return certain(data, PLAIN[_HEBREW], priors)
    return certain(data, _ASCII, priors)


def is_spaced_as_ebcdic(data: bytes) -> cython.bint:
    """With `@` for every space, and no byte that Hebrew in EBCDIC does without."""
    start: cython.p_const_uchar = cython.cast(cython.p_const_uchar, data)
    at: cython.Py_ssize_t
    spaces: cython.int = 0
    for at in range(min(len(data), FIRST_WORDS)):
        byte: cython.uchar = start[at]
        if (byte < 0x40 and byte not in (0x05, 0x0D, 0x15, 0x25)) or 0x72 <= byte < 0x7A:
            return False
        spaces += byte == 0x40
    return 3 <= spaces < min(len(data), FIRST_WORDS) // 2


def is_cesu8(data: bytes) -> cython.bint:
    """UTF-8 but for its surrogate pairs, which no other text starts its first fault with."""
    start: cython.p_const_uchar = cython.cast(cython.p_const_uchar, data)
    at: cython.Py_ssize_t = next_fault(start, 0, len(data))
    if at + 6 > len(data) or start[at] != 0xED or start[at + 3] != 0xED:
        return False
    return next(decoding.gaps(data, _CESU8), None) is None


def certain(data: bytes, plan: Plan, priors: Priors | None) -> Detection:
    one: Detection = detection(plan, 1.0, "content", data)
    if priors is not None and plan is not _ASCII:
        for charset in priors.declared:
            if charset is plan.charset or one.agrees_with(charset):
                one._basis = basis_of(charset, priors)
                break
    return one


def among_allowed(
    data: bytes, settled: Detection | None, priors: Priors, found: cython.pointer[ScanResult]
) -> Detection:
    """Only the caller's encodings may be answered; if none fits, the confidence shows it."""
    allowed: tuple[Charset, ...] = priors.allowed or ()
    if settled is not None:
        if settled.charset is None or settled.charset in allowed:
            return settled
        if agreeing := list(filter(settled.agrees_with, allowed)):
            if settled.plan is not _ASCII:  # it differs only by a mark or an extension
                return settled
            return detection(PLAIN[agreeing[0]], 1.0, "content", data)
    one: Detection = by_models(data, priors.odds, priors, found)
    if not any(map(one.agrees_with, allowed)):
        if one.charset is None and survey(data) & UNUSUAL:
            return one
        found.count = 0
        return detection(PLAIN[allowed[0]], 0.0, "content", data)
    if one.charset and one.charset.is_rare:
        return one
    own = mask_of(one.charset or allowed[0])
    readings = RANKER.rank(data, priors.lenient_odds).readings()
    share = sum([share for _, members, share in readings if members & own])
    return one.replanned(one.plan, 0.0 if settled else min(share, one.confidence), data)


def _with_shifts(data: bytes, found: Detection, priors: Priors | None) -> Detection | None:
    """Passages of ISO-2022-JP beside others. None if there are none."""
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
    others = rest.plan.parts or (_without_bom(rest.charset),)
    plan = Plan(rest.charset, label=rest.label, parts=(*others, charset))
    return rest.replanned(plan, rest.confidence, data)


def _with_utf16(data: bytes, found: Detection, priors: Priors | None) -> Detection | None:
    """UTF-16 beside one-byte lines, out of step, or broken. None if it is none of these."""
    is_utf16 = found.charset is not None and found.charset.name.startswith("utf-16")
    if (
        b"\0" not in data
        or found.format
        or (found.charset and found.charset.is_wide and not is_utf16)
    ):
        return None
    if found.charset is None and PADDING in data[:HEADER]:
        return None
    if not is_utf16 and 0 not in without_trailer(data):
        return None
    is_like_utf16 = is_utf16 or (
        found.charset and BYTES_PER_NUL * count_byte(data, 0) > len(data) and b"\0\0\0" not in data
    )
    broken = found.replanned(found.plan, 0.0, data) if is_like_utf16 else None
    own = UTF16_BE if found.encoding == "utf-16-be" or data[:2] == BOMS[UTF16_BE] else UTF16_LE
    ranges, last, misfits = wide_lines(data, own is UTF16_LE, True)
    # In the other byte order, 上 beside ASCII looks like a line end.
    is_all_wide = (
        is_utf16 and ranges == [(0, len(data))] and not (misfits or has_pair(data, CR, LF))
    )
    if is_all_wide and last:
        return None
    if is_all_wide or (order := byte_order(data)) is None:
        return broken if _has_converted_line_ends(data) else _back_in_step(data, priors)
    ranges, _, misfits = wide_lines(data, order is UTF16_LE)
    edges = [0, *(edge for each in ranges for edge in each), len(data)]
    stretches = [data[start:end] for start, end in pairwise(edges)]
    narrow, wide = b"".join(stretches[::2]), b"".join(stretches[1::2])
    if misfits or _has_converted_line_ends(wide):
        return _back_in_step(data, priors) or broken
    if not narrow:
        return _back_in_step(data, priors)
    mixed = _beside_narrow(data, wide, narrow, order, found, priors)
    return mixed or _back_in_step(data, priors) or (broken if is_utf16 else None)


def _beside_narrow(
    data: bytes, wide: bytes, narrow: bytes, order: Charset, found: Detection, priors: Priors | None
) -> Detection | None:
    """If the `wide` lines of an input are UTF-16, and the `narrow` ones text."""
    if (as_wide := _as_utf16(wide, order, priors)) is None:
        return None
    rest = decide(narrow, priors)
    if not (rest.charset and rest.charset.extends_ascii):
        return None
    others = rest.plan.parts or (_without_bom(rest.charset),)
    confidence = as_wide.confidence * rest.confidence
    has_more_lines = wide.count("\n".encode(order.name)) > narrow.count(b"\n")
    if rest.basis != "bom" and (data.startswith(BOMS[order]) or has_more_lines):
        has_bom = found.basis == "bom"
        plan = Plan(found.charset if has_bom else order, parts=(order, *others))
        return rest.replanned(plan, confidence, data, "bom" if has_bom else "content")
    plan = Plan(rest.charset, label=rest.label, parts=(*others, order))
    return rest.replanned(plan, confidence, data)


def _back_in_step(data: bytes, priors: Priors | None) -> Detection | None:
    """UTF-16 that lost a byte is read line by line, which spoils only that line."""
    marked = [order for order in (UTF16_LE, UTF16_BE) if data.startswith(BOMS[order])]
    ranges = {order: out_of_step(data, order) for order in marked or (UTF16_LE, UTF16_BE)}
    if not any(ranges.values()) or _has_converted_line_ends(data):
        return None
    from ungarble.detection.costs import cost_of

    # Out of step, one byte order looks like the other. So the first words choose.
    order = min(ranges, key=lambda each: cost_of(data[:FIRST_WORDS], each, True))
    if not ranges[order]:
        return None
    longest = max([data[start:end] for start, end in ranges[order]], key=len)
    whole = longest[: wide_lines(longest, order is UTF16_LE)[1]]
    count = whole.count("\n".encode(order.name))
    if not len(data) / 4 <= len(whole) <= count * USUAL_LINE:
        return None  # those were no line ends
    if (lines := _as_utf16(whole, order, priors)) is None:
        return None
    plan = Plan(BY_NAME["utf-16"] if marked else order, parts=(order,))
    return lines.replanned(plan, 0.0, data, "bom" if marked else "content")


def _has_converted_line_ends(units: bytes) -> bool:
    """A transfer in text mode puts the byte 0D before each line feed. Malayalam has it anyway."""
    if not has_pair(units, CR, LF):
        return False
    is_in_units = b"\r\n\0" in units or b"\0\r\n" in units
    return is_in_units and units.count(b"\r") <= 2 * units.count(b"\n") + units.count(b"\r\0")


def _as_utf16(lines: bytes, order: Charset, priors: Priors | None) -> Detection | None:
    """The detection of some lines of an input, if they are sound text in that byte order."""
    if count_utf16_faults(lines, order is UTF16_LE) > len(lines) // 2 // UNITS_PER_FAULT:
        return None
    found = cython.declare(ScanResult)
    one = in_one_encoding(lines, survey(lines), priors, cython.address(found))
    return one if one.agrees_with(order) else None


def _without_bom(charset: Charset) -> Charset:
    return BY_NAME["utf-8"] if charset.is_utf8 else charset
