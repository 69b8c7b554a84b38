"""The incremental decoder: when to hold bytes back, and how to let them go.

1. A short head is held, since UTF-16 and binary formats can start like ASCII.
2. ASCII then passes at once, up to a byte that some encoding reads differently.
3. From there a window is held, and weighed.
4. Text then flows line by line. A line that could change the decision opens another window.

Every such place depends on the bytes alone, never on how they were cut into chunks.
"""

from __future__ import annotations

import codecs

from ungarble.charsets import decoding
from ungarble.charsets.registry import BOMS, BY_NAME
from ungarble.detection.api import byte_view
from ungarble.detection.blocks import line_cut
from ungarble.detection.reading import NotTextError, pieces, read
from ungarble.kernel.scans import find_high
from ungarble.stream.evidence import LONGEST_OPENING, WINDOW, Evidence

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal, Unpack

    from _typeshed import ReadableBuffer

    from ungarble.charsets.registry import Charset
    from ungarble.detection.api import Hints
    from ungarble.detection.plans import Plan
    from ungarble.detection.result import Detection

    Push = Literal["flush", "final"] | None

HEAD = 512  # as far as the survey looks for controls
LONGEST_LEAD = 4096  # ASCII that is kept as the context of its line's first other byte
# Long input is taken in parts, since each step copies what is left of the buffer.
LONGEST_PART = 1 << 18
# A line that comes in flushed scraps is kept up to this length, and judged whole each time.
LONGEST_PROMPT = 256

_UTF8 = BY_NAME["utf-8"]
_UNFINISHED_ESCAPES = (b"\x1b(", b"\x1b")
_UNFINISHED_SHIFTS = (*_UNFINISHED_ESCAPES, b"~")  # a prompt may well end in a tilde
_MAY_CONTINUE_A_CHARACTER = bytes(range(0x30, 0x100))


class Decoder(codecs.IncrementalDecoder):
    """Decodes a stream whose encoding is unknown, in bounded memory. Takes the hints of `detect`.

    Raises NotTextError for binary data; `getstate()[0]` then has all that was not returned.
    One decoder serves one stream: `reset` goes back to its start, and keeps the decision.
    """

    _longest_line = WINDOW + 1  # with the line end before it

    # The line being read, after the line end before it. Its first `_sent` bytes have been given
    # out, as ASCII or at a flush, but a line is judged as a whole.
    _buffer: bytes
    _sent: int
    _offset: int  # of the first byte not given out; it stops counting after the opening
    _wanted: int  # nothing can happen until the buffer is longer than this

    def __init__(self, errors: str = "replace", **hints: Unpack[Hints]) -> None:
        codecs.lookup_error(errors)
        super().__init__(errors)
        self._evidence = Evidence(hints)
        self._past_head = False
        self._codec: codecs.IncrementalDecoder | None = None  # for what cannot be read by line
        self.reset()

    @property
    def detection(self) -> Detection | None:
        """The latest decision. None while the first window is held, or only ASCII has come."""
        return self._evidence.detection

    @property
    def decided(self) -> bool:
        """Is there a `detection`? Later bytes may still refine it."""
        return self._evidence.detection is not None

    def decode(self, input: ReadableBuffer, final: bool = False) -> str:
        """The text that is settled once `input` is added; with `final`, all that is left."""
        data = input if type(input) is bytes else byte_view(input)
        texts: list[str] = []
        try:
            for start in range(0, len(data), LONGEST_PART):
                self._buffer += data[start : start + LONGEST_PART]
                if len(self._buffer) > self._wanted:
                    self._advance(texts, None)
        except NotTextError:
            self._buffer += data[start + LONGEST_PART :]
            raise
        if final:
            self._advance(texts, "final")
            if self._codec is not None:
                texts.append(self._codec.decode(b"", True))
            elif not self.decided:
                self._evidence.weigh_ascii()
        return "".join(texts)

    def flush(self) -> str:
        """Decide now, and give all that is held but half a character. The stream may go on."""
        texts: list[str] = []
        self._advance(texts, "flush")
        return "".join(texts)

    def reset(self) -> None:
        self.setstate((b"", 0))

    def getstate(self) -> tuple[bytes, int]:
        """The number is twice the offset, or else odd, with the state of the encoding's codec."""
        if self._codec is None:
            return self._buffer[self._sent :], self._offset << 1
        held, flags = self._codec.getstate()
        return held + self._buffer[self._sent :], flags << 1 | 1

    def setstate(self, state: tuple[bytes, int]) -> None:
        held, flags = state
        self._offset, self._wanted = 0 if flags & 1 else flags >> 1, 0
        if self._codec is not None:
            self._codec.setstate((b"", flags >> 1 if flags & 1 else 0))
        self._sent = int(self._offset > 0)
        self._buffer = b"\n" * self._sent + held

    def _advance(self, texts: list[str], push: Push) -> None:
        """Take steps until one returns None, which says that it needs more input."""
        self._wanted = 0
        while len(self._buffer) > self._sent:
            plan = self._evidence.plan
            if plan is None:
                text = self._pass_ascii(push)
            elif plan.charset is None:
                # The ASCII of this call will not be returned, so it is held again.
                self._buffer, self._sent = "".join(texts).encode() + self._buffer[self._sent :], 0
                raise NotTextError(plan.format)
            elif plan.charset.extends_ascii:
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
            if not self._evidence.is_plain(buffer[:HEAD]):
                return self._decide_first(push)
            self._past_head = True
        end = self._evidence.next_mark(buffer, sent)
        if end == sent:
            return self._decide_first(push)
        if end == len(buffer) and push != "final":
            held = _UNFINISHED_ESCAPES if push else _UNFINISHED_SHIFTS
            end -= next((len(part) for part in held if buffer.endswith(part)), 0)
        return self._give_opening(end) if end > sent else None

    def _give_opening(self, end: int) -> str:
        buffer = self._buffer
        self._evidence.note_ascii(buffer[self._sent : end], self._offset)
        text = self._give_ascii(end)
        earliest = max(end - LONGEST_LEAD, 0)
        if start := _after_last_line(buffer, earliest, end) or earliest:
            self._drop(start)
        return text

    def _decide_first(self, push: Push) -> str | None:
        lead = self._buffer[: self._sent]
        window = self._window(self._sent, push)
        if window is None or (push == "flush" and self._is_half_a_sign(window)):
            return None
        evidence, end = self._evidence, len(lead) + len(window)
        evidence.weigh_first(lead, window, self._offset, is_early=push == "flush")
        self._past_head = True
        if evidence.plan is None:
            return self._give_opening(end)
        charset = evidence.plan.charset
        if push == "final" and end == len(self._buffer) and charset and charset.extends_ascii:
            return self._give_lines(self._buffer, evidence.plan)  # nothing in it can be news
        return ""

    def _is_half_a_sign(self, window: bytes) -> bool:
        """Is it only the start of a byte order mark, a shifted run or a first UTF-8 character?"""
        if not self._offset and any(mark.startswith(window) and mark != window for mark, _ in BOMS):
            return True
        if window.isascii():
            is_closed = b"\x1b(" in window[:-1] or b"\x0f" in window or b"\n" in window
            return b"\x1b$".startswith(window[:2]) and not is_closed
        last = window[find_high(window, 0) :]
        return self._evidence.allows(_UTF8) and not _whole_characters(last, _UTF8)

    def _window(self, start: int, push: Push) -> bytes | None:
        """The bytes to weigh, from `start` on, once they are all there."""
        if len(self._buffer) > start + WINDOW:
            window = self._buffer[start : start + WINDOW]
            return window[: line_cut(window)]
        if push:
            return self._buffer[start:]
        self._wanted = start + WINDOW
        return None

    def _read_lines(self, plan: Plan, push: Push) -> str | None:
        assert plan.charset is not None
        buffer = self._buffer
        end = _after_last_line(buffer, self._sent, self._longest_line)
        is_prompt = not end and push == "flush" and len(buffer) <= LONGEST_PROMPT
        if not end:
            if len(buffer) > self._longest_line:
                end = _long_line_cut(buffer[: self._longest_line], plan.charset)
            elif push == "final":
                end = len(buffer)
            elif not push:
                end = find_high(buffer, self._sent)
                return self._give_ascii(end) if end > self._sent else None
            elif (end := _whole_characters(buffer, plan.charset)) <= self._sent:
                return None
        lines = buffer[:end]
        if news := self._evidence.first_news(lines):
            start, end = news
            if start <= 1:
                return self._decide_again(lines[start:end], push)
            lines = lines[:start]
        return self._give_lines(lines, plan, keep=is_prompt)

    def _decide_again(self, news: bytes, push: Push) -> str | None:
        window = self._window(0, push)
        if window is None:
            return None
        self._evidence.weigh_again(window, news)
        return ""

    def _give_ascii(self, end: int) -> str:
        text = self._buffer[self._sent : end].decode("ascii")
        self._count_to(end)
        return text

    def _give_lines(self, lines: bytes, plan: Plan, keep: bool = False) -> str:
        # The line end in front keeps a later line from being taken for the start of the input.
        text = _read_from(self._sent, lines, plan, self.errors)
        self._count_to(max(len(lines), self._sent))
        if not keep:
            self._drop(len(lines))
        return text

    def _count_to(self, end: int) -> None:
        self._offset = min(self._offset + end - self._sent, LONGEST_OPENING)
        self._sent = end

    def _drop(self, count: int) -> None:
        self._buffer = b"\n" + self._buffer[count:]
        self._sent += 1 - count


def _after_last_line(data: bytes, start: int, end: int) -> int:
    """The offset after the last line end in a range, or 0."""
    line_feed = data.rfind(b"\n", start, end)
    return max(line_feed, data.rfind(b"\r", max(line_feed, start), end)) + 1


def _read_from(sent: int, lines: bytes, plan: Plan, errors: str) -> str:
    """The text after `sent` bytes, and of a character that an earlier decision cut there."""
    if lines[:sent].isascii():
        return read(lines, plan, errors)[sent:]
    texts = []
    for start, end, charset in pieces(lines, plan):
        if end > sent:
            first = start + _whole_characters(lines[start:sent], charset)
            texts.append(decoding.decode(lines[first:end], charset, errors))
    return "".join(texts)


def _long_line_cut(line: bytes, charset: Charset) -> int:
    """After a space or a sign if there is one, since that suits both encodings of mixed input."""
    end = len(line.rstrip(_MAY_CONTINUE_A_CHARACTER))
    return end if end > len(line) // 2 else _whole_characters(line, charset)


def _whole_characters(data: bytes, charset: Charset) -> int:
    """The length of `data` without a character that is cut at its end."""
    decoder = decoding.incremental_decoder(charset)
    decoder.decode(data)
    return len(data) - len(decoder.getstate()[0])
