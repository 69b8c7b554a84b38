"""What a stream has shown so far, in bounded memory, and which bytes would be news.

Nothing is decided here: each window goes to `detection.weigh`, with what came before it.
"""

from __future__ import annotations

from ungarble.charsets import decoding
from ungarble.charsets.registry import CHARSETS
from ungarble.detection import blocks, digest
from ungarble.detection.api import priors_for
from ungarble.detection.hints import lasting
from ungarble.detection.plans import Plan
from ungarble.detection.policy import is_doubtful
from ungarble.detection.weighing import weigh
from ungarble.kernel import runs
from ungarble.kernel.scans import ASCII, UTF8, find_fault, find_high, high_bytes, survey

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from ungarble.charsets.registry import Charset
    from ungarble.detection.api import Hints
    from ungarble.detection.mixture import Span
    from ungarble.detection.result import Detection

WINDOW = 1 << 16  # bytes held back for one decision
# ASCII kept from the start, for its declarations. With a window it is still weighed whole.
LONGEST_OPENING = blocks.BLOCK - WINDOW
MOST_REMEMBERED = 1 << 17  # bytes of earlier windows
LONGEST_EXCERPT = 1 << 13  # a longer window is remembered by its digest
# With this many bytes above 127 and this confidence, only an equal reading is still a rival.
AMPLE, SURE = 1024, 0.999

# Kinds of encoding in which ASCII is itself, and a line can be read without those before it.
BY_LINE = ("ascii", "utf8", "single", "multi")

_ALL_HIGH = (1 << 128) - 1
_ASCII_BYTES = bytes(range(0x80))
_SHIFTS = (b"\x1b$", b"\x1b(I", b"~{")
# What ISO-2022 or HZ would read differently, should a shift follow.
_BEFORE_SHIFTS = (b"\x1b(", b"\x1b&", b"\x1b.", b"\x0e", b"\x0f", b"~~", b"~}", b"~\n", b"~\r")


class Evidence:
    """The latest decision on one stream, and all that is needed to make it again."""

    def __init__(self, hints: Hints) -> None:
        self._hints = lasting(hints)
        self._priors = priors_for(b"", **self._hints)
        self.detection: Detection | None = None
        self.plan: Plan | None = None  # None for as long as all is ASCII
        self._opening = bytearray()
        self._marks: tuple[bytes, ...] = _SHIFTS + _BEFORE_SHIFTS
        self._excerpts: list[bytes] = []
        self._unstudied = b""
        self._has_utf8 = False
        self._high_count = 0
        # Byte values that would be news in a line that is not UTF-8, and in one that is.
        self._news_in_legacy = self._news_in_utf8 = _ALL_HIGH

    def close(self, detection: Detection) -> None:
        """Take a decision made on the whole input, to which nothing is news."""
        self.detection, self.plan = detection, detection.plan
        self._news_in_legacy = self._news_in_utf8 = 0

    def allows(self, charset: Charset) -> bool:
        allowed = self._priors and self._priors.allowed
        return not allowed or charset in allowed

    def is_plain(self, head: bytes) -> bool:
        """Is the head of the stream ASCII that stands for itself?"""
        return survey(head) == ASCII and _kind(weigh(head, self._priors)) in BY_LINE

    def next_mark(self, data: bytes, start: int) -> int:
        """The offset of the first byte that may not stand for itself, or the length of `data`."""
        end = find_high(data, start)
        for mark in self._marks:
            first = data.find(mark[0], start, end)  # much faster than the search for a pair
            if first >= 0 and (found := data.find(mark, first, end + len(mark) - 1)) >= 0:
                end = found
        return end

    def note_ascii(self, data: bytes, offset: int) -> None:
        """Keep the opening. After a seek, part of it comes a second time."""
        if offset <= len(self._opening) < LONGEST_OPENING:
            self._opening += data[len(self._opening) - offset : LONGEST_OPENING - offset]

    def weigh_first(self, lead: bytes, window: bytes, offset: int, is_early: bool) -> None:
        """Decide on a window after `offset` bytes of ASCII, of which `lead` is the last.

        UTF-16 and EBCDIC cannot be left again, so an early decision takes them only if it is sure.
        """
        is_whole = offset < LONGEST_OPENING
        sample = bytes(self._opening[:offset]) + (window if is_whole else lead + window)
        self._priors = priors_for(sample, **self._hints)
        detection = weigh(sample, self._priors)
        if _kind(detection) in ("wide", "ebcdic") and (
            offset or (is_early and is_doubtful(detection))
        ):
            detection = self._weigh_by_line(sample) or detection
        if _kind(detection) in BY_LINE and window.isascii():
            self._marks = _SHIFTS
            return
        if not is_whole:
            _forget_damage(detection)
        self.detection, self.plan, self._unstudied = detection, detection.plan, lead + window
        self._opening = bytearray()

    def weigh_ascii(self) -> None:
        """Decide on a stream that has ended with nothing but ASCII."""
        opening = bytes(self._opening)
        self.detection = weigh(opening, priors_for(opening, **self._hints))

    def weigh_again(self, window: bytes, news: bytes) -> None:
        """Decide on a later window, which starts with the line `news`."""
        if self._excerpts and window.lstrip(b"\n").startswith(self._excerpts[-1].lstrip(b"\n")):
            self._excerpts.pop()  # the start of this very line, perhaps cut inside a character
        detection = weigh(b"\n".join([*self._excerpts, window]), self._priors)
        self._strike_off(news)
        self._unstudied = window
        if _kind(detection) not in BY_LINE:
            return  # a stretch of junk does not undo the text around it
        plan = detection.plan
        if self._has_utf8 and _is_unmixed_legacy(plan):
            # The sample shows one window in full, but little of all the UTF-8 before it.
            plan = Plan(plan.charset, label=plan.label, legacy=plan.charset)
        _forget_damage(detection)
        self.detection, self.plan = detection, plan

    def first_news(self, lines: bytes) -> Span | None:
        """The first line with a byte value that could change the decision."""
        assert self.plan is not None
        if self._unstudied:
            self._study()
        found = []
        if self._news_in_legacy and find_fault(lines) < len(lines):
            found += _first_with(lines, _legacy_lines(lines), self._news_in_legacy)
        if self._news_in_utf8 and _is_unmixed_legacy(self.plan):
            spans = _utf8_lines(lines)
            found += _first_with(lines, spans, self._news_in_utf8)
        return min(found, default=None)

    def _weigh_by_line(self, sample: bytes) -> Detection | None:
        """Among the encodings in which ASCII is itself, if any is allowed."""
        alive = [each.name for each in CHARSETS if each.extends_ascii and self.allows(each)]
        hints: Hints = {**self._hints, "encodings": alive}
        return weigh(sample, priors_for(sample, **hints)) if alive else None

    def _study(self) -> None:
        """Remember the last window. Put off until now, since most streams end with it."""
        window, self._unstudied = self._unstudied, b""
        self._excerpts.append(window if len(window) <= LONGEST_EXCERPT else digest.digest([window]))
        while len(self._excerpts) > 2 and sum(map(len, self._excerpts)) > MOST_REMEMBERED:
            del self._excerpts[1]
        self._has_utf8 |= survey(window) == UTF8
        self._high_count += len(window.translate(None, _ASCII_BYTES))
        self._strike_off(window)
        assert self.detection is not None and self.plan is not None
        is_settled = self._high_count >= AMPLE and self.detection.confidence >= SURE
        if is_settled and _is_unmixed_legacy(self.plan):
            self._news_in_legacy &= _telling_bytes(self.detection)

    def _strike_off(self, lines: bytes) -> None:
        done = 0
        for start, end in (*_utf8_lines(lines), (len(lines), len(lines))):
            self._news_in_legacy &= ~high_bytes(lines[done:start])
            self._news_in_utf8 &= ~high_bytes(lines[start:end])
            done = end


def _kind(detection: Detection) -> str | None:
    return detection.charset.kind if detection.charset else None


def _is_unmixed_legacy(plan: Plan) -> bool:
    return not plan.legacy and plan.charset is not None and plan.charset.is_legacy


def _forget_damage(detection: Detection) -> None:
    """Offsets into a sample of the stream would mislead."""
    detection.__setstate__({"damage": ()})


def _legacy_lines(data: bytes) -> Iterator[Span]:
    end = 0
    while line := runs.next_faulty_line(data, end):
        yield line
        end = line[1]


def _utf8_lines(data: bytes) -> Iterator[Span]:
    end = 0
    while line := runs.next_utf8_line(data, end, False):
        yield line
        end = line[1]


def _first_with(data: bytes, lines: Iterator[Span], values: int) -> list[Span]:
    """The first of `lines` that has one of the byte values, if any has."""
    if high_bytes(data) & values:
        for start, end in lines:
            if high_bytes(data[start:end]) & values:
                return [(start, end)]
    return []


def _telling_bytes(detection: Detection) -> int:
    """The byte values that tell apart the encodings which have read alike so far."""
    tables = [
        decoding.byte_table(charset)[0x80:]
        for charset in CHARSETS
        if charset.is_single_byte and detection.agrees_with(charset)
    ]
    columns = enumerate(zip(*tables, strict=True))
    return sum(1 << bit for bit, characters in columns if len(set(characters)) > 1)
