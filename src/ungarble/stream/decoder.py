"""The incremental decoder: when to hold bytes back, and how to let them go.

1. A short head is held, since UTF-16 and binary formats can start like ASCII.
2. ASCII then passes at once, up to a byte that some encoding reads differently.
3. From there a window is held, shown to the `Detector`, and read by its result.
4. Text then flows line by line, in the encoding that the window ended in. A line with new
   evidence for the detector opens another window.

Every such place depends on the bytes alone, never on how they were cut into chunks.
"""

from __future__ import annotations

import codecs
from bisect import bisect

from ungarble.charsets import decoding
from ungarble.charsets.decoding import whole_characters
from ungarble.charsets.registry import BOMS, CHARSETS
from ungarble.detection.api import detect
from ungarble.detection.blocks import BLOCK, UTF16_BE, UTF16_LE, line_cut, utf16_of
from ungarble.detection.detector import Detector
from ungarble.detection.hints import byte_view, check_keywords, priors_for
from ungarble.detection.plans import Plan
from ungarble.detection.policy import is_doubtful
from ungarble.detection.reading import UTF8, NotTextError, read_segments, segments
from ungarble.kernel.scans import ASCII, find_escape, find_high, survey
from ungarble.kernel.widths import find_upper_half, wide_lines

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal, Unpack

    from _typeshed import ReadableBuffer

    from ungarble.charsets.registry import Charset
    from ungarble.detection.hints import Hints
    from ungarble.detection.reading import Segment
    from ungarble.detection.result import Detection

    Push = Literal["flush", "final"] | None

HEAD = 512  # as far as the survey looks for controls
WINDOW = 1 << 16  # bytes held back for one decision
LONGEST_LEAD = 4096  # ASCII that is kept as the context of its line's first other byte
# ASCII shown from the start, for its declarations. With a window it is still weighed whole.
LONGEST_OPENING = BLOCK - WINDOW
# A line that comes in flushed scraps is kept up to this length, and judged whole each time.
LONGEST_PROMPT = 256

_SHIFTS = (b"\x1b$", b"\x1b(I", b"~{")
# What ISO-2022 or HZ would read differently, should a shift follow.
_BEFORE_SHIFTS = (b"\x1b(", b"\x1b&", b"\x1b.", b"\x0e", b"\x0f", b"~~", b"~}", b"~\n", b"~\r")
_UNFINISHED_ESCAPES = (b"\x1b(", b"\x1b")
_UNFINISHED_SHIFTS = (*_UNFINISHED_ESCAPES, b"~")  # a prompt may well end in a tilde
_MAY_CONTINUE_A_CHARACTER = bytes(range(0x30, 0x100))
_OFFSETS = 1 << 18  # in a state's number; above them is the part of mixed input


class Decoder(codecs.IncrementalDecoder):
    """Decodes a stream whose encoding is unknown, in bounded memory. Takes the hints of `detect`.

    Raises NotTextError for binary data; `getstate()[0]` then has all that was not returned.
    One decoder serves one stream: `reset` goes back to its start, and keeps the decision.
    """

    # From the start of the line being read. Its first `_sent` bytes have been given out, as ASCII
    # or at a flush, but a line is judged as a whole. The detector has had its first `_shown`.
    _buffer: bytes
    _sent: int
    _shown: int
    _offset: int  # of the first byte not given out; it stops counting after the opening
    _wanted: int  # nothing can happen until the buffer is longer than this
    _part: int  # of mixed input, that in which lines flow, from 1; 0 if a window must tell

    def __init__(self, errors: str = "replace", **hints: Unpack[Hints]) -> None:
        check_keywords("Decoder", hints)
        codecs.lookup_error(errors)
        super().__init__(errors)
        self._detector = Detector(**hints)
        self._detection: Detection | None = None
        self._plan: Plan | None = None  # None for as long as all is ASCII
        self._codec: codecs.IncrementalDecoder | None = None  # for what cannot be read by line
        self._marks: tuple[bytes, ...] = _SHIFTS + _BEFORE_SHIFTS
        self._opening_left = LONGEST_OPENING
        self._past_head = False
        self.reset()

    @property
    def detection(self) -> Detection | None:
        """The latest decision. None while the first window is held, or only ASCII has come."""
        return self._detection

    @property
    def decided(self) -> bool:
        """Is there a `detection`? Later bytes may still refine it."""
        return self._detection is not None

    def look_ahead(self, prefix: ReadableBuffer) -> Detection:
        """Weigh the start of the stream, as `detect` would, before it is decoded."""
        self._detector.feed(prefix)
        self._shown = len(byte_view(prefix))
        if self._shown > WINDOW:
            self._detector.condense()
        return self._detector.result()

    def decode(self, input: ReadableBuffer, final: bool = False) -> str:
        """The text that is settled once `input` is added; with `final`, all that is left."""
        data = input if type(input) is bytes else byte_view(input)
        texts: list[str] = []
        try:
            # Long input is taken in parts, since each step copies what is left of the buffer.
            for start in range(0, len(data), BLOCK):
                self._buffer += data[start : start + BLOCK]
                if len(self._buffer) > self._wanted:
                    self._advance(texts, None)
        except NotTextError:
            self._buffer += data[start + BLOCK :]
            raise
        if final:
            self._advance(texts, "final")
            if self._codec is not None:
                texts.append(self._codec.decode(b"", True))
            self._detection = self._detection or self._detector.result()
        return "".join(texts)

    def flush(self) -> str:
        """Decide now, and give all that is held but half a character. The stream may go on."""
        texts: list[str] = []
        self._advance(texts, "flush")
        return "".join(texts)

    def reset(self) -> None:
        self.setstate((b"", 0))

    def getstate(self) -> tuple[bytes, int]:
        """The number is even, with the offset and the part; or odd, with the codec's state."""
        if self._codec is None:
            return self._buffer[self._sent :], self._part * _OFFSETS + self._offset << 1
        held, flags = self._codec.getstate()
        return held + self._buffer[self._sent :], flags << 1 | 1

    def setstate(self, state: tuple[bytes, int]) -> None:
        self._buffer, flags = state
        self._part, self._offset = divmod(0 if flags & 1 else flags >> 1, _OFFSETS)
        self._sent = self._shown = self._wanted = 0
        if self._codec is not None:
            self._codec.setstate((b"", flags >> 1 if flags & 1 else 0))

    def _advance(self, texts: list[str], push: Push) -> None:
        """Take steps until one returns None, which says that it needs more input."""
        self._wanted = 0
        while len(self._buffer) > self._sent:
            plan = self._plan
            if plan is None:
                text = self._pass_ascii(push)
            elif plan.charset is None:
                # The ASCII of this call will not be returned, so it is held again.
                self._buffer, self._sent = "".join(texts).encode() + self._buffer[self._sent :], 0
                raise NotTextError(plan.format)
            elif _is_in_lines(plan):
                text = self._read_lines(plan, push)
            else:
                self._codec = self._codec or decoding.incremental_decoder(plan.charset)
                self._codec.errors = self.errors
                text = self._codec.decode(self._buffer[self._sent :])
                self._buffer, self._sent = b"", 0
            if text is None:
                return
            if text:
                texts.append(text)

    def _pass_ascii(self, push: Push) -> str | None:
        buffer, sent = self._buffer, self._sent
        if not self._past_head:
            if len(buffer) < HEAD and not push:
                return None
            if not self._is_plain(buffer[:HEAD]):
                return self._decide(push)
            self._past_head = True
        end = _before_vowel(buffer, sent, _plain_end(buffer, sent, push), push)
        for mark in self._marks:
            first = buffer.find(mark[0], sent, end)  # much faster than the search for a pair
            if first >= 0 and (found := buffer.find(mark, first, end + len(mark) - 1)) >= 0:
                end = found
        if end == len(buffer) and push != "final":
            held = _UNFINISHED_ESCAPES if push else _UNFINISHED_SHIFTS
            end -= next((len(part) for part in held if buffer.endswith(part)), 0)
        if end > sent:
            return self._give_opening(end)
        rest = buffer[sent : sent + 3]
        is_unfinished = rest in _UNFINISHED_SHIFTS or (len(rest) == 1 and 7 <= rest[0] < 0x80)
        return None if is_unfinished and rest not in (b"\x0e", b"\x0f") else self._decide(push)

    def _is_plain(self, head: bytes) -> bool:
        """Is the head of the stream ASCII that stands for itself?"""
        if survey(head) != ASCII:
            return False
        charset = detect(head, **self._detector.hints).charset
        return charset is not None and charset.extends_ascii

    def _give_opening(self, end: int) -> str:
        shown = self._shown
        self._show(min(end, shown + self._opening_left))
        self._opening_left -= self._shown - shown
        text = self._give_ascii(end)
        earliest = max(end - LONGEST_LEAD, 0)
        self._drop(_after_last_line(self._buffer, earliest, end) or earliest)
        return text

    def _decide(self, push: Push) -> str | None:
        """Show the detector a window, once it is all there, and read it."""
        buffer, sent, is_first = self._buffer, self._sent, self._plan is None
        end = len(buffer)
        if end > sent + WINDOW:
            known = self._plan if self._plan and utf16_of(self._plan) else None
            end, push = max(line_cut(buffer[: sent + WINDOW], known), sent + 1), None
        elif not push:
            self._wanted = sent + WINDOW
            return None
        elif is_first and push == "flush" and self._is_half_a_sign(buffer[sent:]):
            return None
        if self._plan and self._plan.parts and push != "flush":
            known_parts = segments(buffer[:end], self._plan, at_start=self._offset == sent)
            if self._detector.explains(buffer[:end], known_parts):
                return self._give_lines(end, self._plan, push, known_parts)
        self._show(end)
        self._past_head = True
        found = self._first_result(push) if is_first else self._detector.result()
        is_by_line = found.charset is not None and found.charset.extends_ascii
        if is_first and is_by_line and not found.plan.parts and buffer[:end].isascii():
            self._marks = _SHIFTS
            return self._give_opening(end)
        if is_first or _is_in_lines(found.plan):  # a stretch of junk does not undo the text
            # Offsets into a sample of the stream would mislead.
            is_whole = is_first and self._opening_left > 0
            self._detection = found if is_whole else found.knowing(damage=())
            self._plan = _with_byte_order(found)
        if push != "final":
            self._detector.condense()
        assert self._plan is not None
        if is_first and end < len(buffer) and utf16_of(self._plan):
            end = line_cut(buffer[: sent + WINDOW], self._plan)  # only now is it known how
        return self._give_lines(end, self._plan, push) if _is_in_lines(self._plan) else ""

    def _first_result(self, push: Push) -> Detection:
        """Wide units and EBCDIC do not read ASCII that has passed, and cannot be left again."""
        found = self._detector.result()
        if found.charset is None or found.charset.keeps_ascii or found.plan.parts:
            return found
        if not (self._offset or (push == "flush" and is_doubtful(found))):
            return found
        alive = [each.name for each in CHARSETS if each.extends_ascii and self._allows(each)]
        hints: Hints = {**self._detector.hints, "encodings": alive}
        return detect(found.sample, **hints) if alive else found

    def _allows(self, charset: Charset) -> bool:
        priors = priors_for(b"", **self._detector.hints)
        return priors is None or priors.allowed is None or charset in priors.allowed

    def _is_half_a_sign(self, window: bytes) -> bool:
        """Is it only the start of a BOM, of an escape sequence or of a first UTF-8 character?"""
        if not self._offset and any(bom.startswith(window) and bom != window for bom, _ in BOMS):
            return True
        if window.isascii():
            is_closed = b"\x1b(" in window[:-1] or b"\x0f" in window or b"\n" in window
            return b"\x1b$".startswith(window[:2]) and not is_closed
        return self._allows(UTF8) and not whole_characters(window[find_high(window, 0) :], UTF8)

    def _read_lines(self, plan: Plan, push: Push) -> str | None:
        if plan.parts and not 0 < self._part <= len(plan.parts):
            return self._decide(push)
        buffer, sent = self._buffer, self._sent
        flowing = Plan(plan.parts[self._part - 1]) if plan.parts else plan
        charset = flowing.charset
        assert charset is not None
        if charset.is_wide:
            return self._read_wide_lines(flowing, push)
        end = _after_last_line(buffer, sent, WINDOW)
        may_lead = not (utf16_of(plan) or charset.composes)
        outer_push = push
        if not end:
            if len(buffer) > WINDOW:
                end, push = _long_line_cut(buffer[:WINDOW], charset), None
            elif push:
                end = len(buffer)
            else:
                end = _lead_end(buffer, sent, push) if may_lead else 0
                return self._give_ascii(end) if end > sent else None
        elif end < len(buffer):
            push = None
        lines = buffer[:end]
        if push == "flush":
            lines = lines[: whole_characters(lines, charset)]
        place = self._detector.find_new_evidence(lines, charset)
        if place == len(lines):
            return self._give_lines(end, flowing, push)
        if start := _after_last_line(lines, 0, place):
            return self._give_lines(start, flowing, None) or ""
        if may_lead and (lead := _lead_end(buffer, sent, "final")) > sent:
            return self._give_ascii(lead)  # as it would have been, had less come
        return self._decide(outer_push)

    def _read_wide_lines(self, flowing: Plan, push: Push) -> str | None:
        buffer = self._buffer[:WINDOW]
        ranges, last, _ = wide_lines(buffer, flowing.charset is UTF16_LE)
        is_full = len(self._buffer) > WINDOW
        if not (last or push or is_full):
            return None
        if not ranges or ranges[0][0] or (is_full and not last):
            return self._decide(push)
        end = min(ranges[0][1], last or len(buffer))
        return self._give_lines(end, flowing, None if last else push)

    def _give_ascii(self, end: int) -> str:
        text = self._buffer[self._sent : end].decode("ascii")
        self._count_to(end)
        return text

    def _give_lines(
        self, end: int, plan: Plan, push: Push, found: list[Segment] | None = None
    ) -> str | None:
        """At a flush, half a character stays, and so does the start of a short line."""
        buffer, sent = self._buffer, self._sent
        found = found or segments(buffer[:end], plan, at_start=self._offset == sent)
        if push == "flush" and found:
            start, _, charset = found[-1]
            end = start + whole_characters(buffer[start:end], charset)
            found[-1] = start, end, charset
        if end <= sent and push:
            return None
        unsent = found[bisect(found, sent, key=_end) :] if sent else found
        if unsent and (start := unsent[0][0]) < sent:
            # An earlier decision may have cut a character there.
            _, stop, charset = unsent[0]
            given = buffer[start:sent]
            start += len(given) if charset.composes else whole_characters(given, charset)
            unsent[0] = start, stop, charset
        text = read_segments(buffer, unsent, self.errors)
        if plan.parts and found:
            self._part = plan.parts.index(_last_part(buffer, found, plan)) + 1
        self._count_to(max(end, sent))
        if push == "flush" and not (found and found[-1][2].is_wide):
            line_start = _after_last_line(buffer, 0, end)
            end = line_start if end - line_start <= LONGEST_PROMPT else end
        self._drop(end)
        return text

    def _show(self, end: int) -> None:
        if end > self._shown:
            self._detector.feed(self._buffer[self._shown : end])
            self._shown = end

    def _count_to(self, end: int) -> None:
        self._offset = min(self._offset + end - self._sent, LONGEST_OPENING)
        self._sent = end

    def _drop(self, count: int) -> None:
        if self._shown and self._plan is not None:  # the detector is left no half of a line
            self._show(count)
        self._buffer = self._buffer[count:]
        self._sent -= count
        self._shown = max(self._shown - count, 0)


def _end(segment: Segment) -> int:
    return segment[1]


def _is_in_lines(plan: Plan) -> bool:
    """Can a line be read without those before it?"""
    charset = plan.charset
    return charset is not None and (charset.extends_ascii or charset.name.startswith("utf-16"))


def _with_byte_order(found: Detection) -> Plan:
    if found.encoding != "utf-16" or found.plan.parts:
        return found.plan
    return Plan(UTF16_BE if found.sample.startswith(b"\xfe\xff") else UTF16_LE)


def _last_part(data: bytes, found: list[Segment], plan: Plan) -> Charset:
    """ASCII at the end says nothing, except that UTF-16 is over."""
    for start, end, charset in reversed(found):
        if charset.is_wide and end < found[-1][1]:
            break
        if charset.is_wide or not data[start:end].isascii():
            return charset
    return found[-1][2] if not found[-1][2].has_escapes else plan.parts[0]


def _plain_end(data: bytes, start: int, push: Push) -> int:
    """Where ASCII ends. The first byte of a line waits for the second, which may be UTF-16's."""
    end: int = min(find_high(data, start), upper := find_upper_half(data, start))
    is_first = end == 1 or data[max(end - 2, 0) : end - 1] == b"\n"
    is_open = end == upper and (end < len(data) or not push)
    return end - (end > start and is_first and is_open and data[end - 1] not in b"\r\n")


def _lead_end(data: bytes, start: int, push: Push) -> int:
    """Where the ASCII ends that a line starts with, which a shift of ISO-2022-JP may end too."""
    end = _plain_end(data, start, push)
    if (shift := start + find_escape(data[start : end + 3] + b"  ")) < end:
        return shift
    unfinished = (len(part) for part in _UNFINISHED_ESCAPES if data.endswith(part))
    return min(end, len(data) - next(unfinished, 0)) if push != "final" else end


def _before_vowel(data: bytes, start: int, end: int, push: Push) -> int:
    """In VNI an accent follows its vowel, so the vowel waits for the next byte."""
    is_open = data[end] >= 0x80 if end < len(data) else not push
    return end - (end > start and is_open and data[end - 1] in b"aeiouyAEIOUY")


def _after_last_line(data: bytes, start: int, end: int) -> int:
    """The offset after the last line end in a range, or 0."""
    line_feed = data.rfind(b"\n", start, end)
    return max(line_feed, data.rfind(b"\r", max(line_feed, start), end)) + 1


def _long_line_cut(line: bytes, charset: Charset) -> int:
    """After a space or a sign if there is one, since that suits every encoding."""
    end = len(line.rstrip(_MAY_CONTINUE_A_CHARACTER))
    return end if end > len(line) // 2 else whole_characters(line, charset)
