"""Input that holds both UTF-8 and a legacy encoding: which bytes are in which.

Every choice here depends on one line alone, so a file may be read in blocks of whole lines.
"""

from __future__ import annotations

from ungarble.charsets.decoding import gaps
from ungarble.detection.model import RANKER, RULED_OUT, SLOTS, UTF8_CLASS, classes_of, pack_odds
from ungarble.kernel import runs
from ungarble.kernel.scans import find_fault, find_high

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from ungarble.charsets.registry import Charset

    Span = tuple[int, int]

# Log-odds that a doubtful line is UTF-8, on top of the model's own.
AMONG_UTF8 = 3.0
AMONG_BOTH = -2.0
AMONG_LEGACY = -11.0  # a clean file must never be touched
# Evidence is the continuation bytes of a line's distinct characters. In a two-byte encoding
# each is there by chance one time in six, so a long list of names has lines with a few.
SURE_EVIDENCE, LEAST_EVIDENCE_AMONG_PAIRS = 12, 5

CONTEXT = 80  # bytes of ASCII on each side of a legacy span, which tell its language

_ASCII = bytes(range(0x80))
_odds: dict[tuple[Charset | None, float], bytes] = {}


def legacy_spans(data: bytes, legacy: Charset | None, leads: int) -> Iterator[Span]:
    """The spans in `legacy` of input that is mainly UTF-8."""
    end = 0
    while line := runs.next_faulty_line(data, end):
        start, end = line
        spans, has_utf8 = runs.split_line(data, start, end, leads)
        if has_utf8 and not _holds_utf8(data[start:end], legacy, AMONG_UTF8):
            spans = [(find_high(data, start), _after_last_high(data, start, end))]
        yield from _with_trail_bytes(data, spans, legacy)


def utf8_spans(data: bytes, legacy: Charset, known_mixed: bool) -> Iterator[Span]:
    """The spans in UTF-8 of input that is mainly `legacy`."""
    end = 0
    while line := runs.next_utf8_line(data, end, known_mixed):
        start, end = line
        text = data[start:end]
        whole = find_fault(text) == len(text)
        if not (
            _is_utf8_line(text, legacy, known_mixed)
            if whole
            else _holds_utf8(text, legacy, AMONG_LEGACY)
        ):
            continue
        others = [] if whole else runs.split_line(data, start, end, 0)[0]
        for other_start, other_end in (*_with_trail_bytes(data, others, legacy), (end, end)):
            if not data[start:other_start].isascii():
                yield find_high(data, start), _after_last_high(data, start, other_start)
            start = other_end


def legacy_part(data: bytes, leads: int) -> tuple[bytes, bool]:
    """The input without its UTF-8, and whether more of its lines are legacy than UTF-8."""
    pieces: list[bytes] = []
    utf8_pieces, taken, last_end = [], 0, 0
    for start, end in legacy_spans(data, None, leads):
        utf8_pieces.append(data[last_end:start])
        before = data[max(taken, start - CONTEXT) : start]
        taken, last_end = end + find_high(data[end : end + CONTEXT], 0), end
        pieces += before[_after_last_high(before, 0, len(before)) :], data[start:taken]
    legacy, utf8 = b"".join(pieces), b"\n".join([*utf8_pieces, data[last_end:]])
    return legacy, _marked_lines(legacy) > _marked_lines(utf8)


def _marked_lines(data: bytes) -> int:
    return sum(not line.isascii() for line in data.splitlines())


def _holds_utf8(line: bytes, legacy: Charset | None, log_odds: float) -> bool:
    if (legacy, log_odds) not in _odds:
        rivals = classes_of(legacy)[:1] if legacy else range(SLOTS)
        odds = [0 if index in rivals else RULED_OUT for index in range(SLOTS)]
        odds[UTF8_CLASS] = log_odds
        _odds[legacy, log_odds] = pack_odds(odds)
    best: int = RANKER.rank(line, _odds[legacy, log_odds]).best
    return best == UTF8_CLASS


def _is_utf8_line(line: bytes, legacy: Charset, known_mixed: bool) -> bool:
    """Is a line that is valid UTF-8 so by more than chance? Repeating a character adds nothing."""
    evidence = sum(len(char.encode()) - 1 for char in set(line.decode()))
    if evidence >= SURE_EVIDENCE:
        return True
    if known_mixed:
        return _holds_utf8(line, legacy, AMONG_BOTH)
    if legacy.is_multi_byte:
        may_be_chance = evidence < LEAST_EVIDENCE_AMONG_PAIRS and not any(gaps(line, legacy))
    else:  # two capitals of a dense script, unless they stand in a word of Latin letters
        may_be_chance = evidence < 2 and not _touches_latin(line)
    return not may_be_chance and _holds_utf8(line, legacy, AMONG_LEGACY)


def _touches_latin(line: bytes) -> bool:
    return any(word.upper() != word.lower() for word in line.split() if not word.isascii())


def _after_last_high(data: bytes, start: int, end: int) -> int:
    return start + len(data[start:end].rstrip(_ASCII))


def _with_trail_bytes(data: bytes, spans: list[Span], legacy: Charset | None) -> list[Span]:
    """A two-byte character may end in an ASCII byte, which no run includes."""
    if legacy is None or not legacy.is_multi_byte:
        return spans
    return [(start, end + (b"0" <= data[end : end + 1] < b"\x7f")) for start, end in spans]
