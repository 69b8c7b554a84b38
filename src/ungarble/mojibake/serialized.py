"""PHP's serialised values, whose strings say how many bytes they have: `s:5:"José";`."""

from __future__ import annotations

import html
import re
from bisect import bisect_right
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

_QUOTE = r'\\{0,7}"|&quot;'
# What opens a string or an object's own data, and what may close a string. CSV doubles the quotes.
_OPENING = rf'(?<![a-zA-Z])(?:s|C:\d+:[\\"]+[\w\\]+"+):(\d{{1,10}}):(""(?!;)|{_QUOTE}|\{{)'
_MARK = re.compile(rf'({_OPENING}|";|&quot;;)')
_NEXT_VALUE = re.compile(r"[sidbaOCErR]:[-\dIN]|N;|\}|\w+\||[\\\"'<&,)\]\s]|$")
_BACKSLASHED = re.compile(r"(?:\\u[\da-fA-F]{4})+|\\(.)|''", re.DOTALL)
DEEPEST = 32  # strings within strings; deeper ones are taken for plain text
MOST_EFFORT = 64  # times that a text is read for the ends of strings; then only syntax counts


class _Span(NamedTuple):
    """From the mark `first` to `tail` characters before the mark `last`."""

    first: int
    last: int
    tail: int
    read: Callable[[str], str]
    """Takes off the escapes of the document around the value."""


def recount(before: str, after: str, *, encoding: str = "utf-8", was: str | None = None) -> str:
    """`after`, with the length of each serialised string put right, nested ones too.

    before: the same text before it was changed. Its lengths show where the strings end.
    encoding: that in which `after` will be stored.
    was: that in which `before` was stored. Without it, only strings that differ are recounted.

    The text may be one value, or a document that holds some in SQL, JSON, CSV or XML quoting.
    """
    if "s:" not in after or (was is None and before == after):
        return after
    old, new = _Marked(before, was or "utf-8"), _Marked(after, encoding)
    if old.quotes != new.quotes:
        old, was = new, encoding
    for first, last, tail, read in old.spans():
        if was or old.between(first, last) != new.between(first, last):
            content = new.between(first, last)
            new.set_count(first, _size(read(content[: len(content) - tail]), encoding))
    return "".join(new.parts)


class _Marked:
    """A text as `parts`, of which the odd ones are marks. A mark is known by its index there."""

    def __init__(self, text: str, encoding: str) -> None:
        found = _MARK.split(text)
        self.parts = [part for at, part in enumerate(found) if at % 4 < 2]
        self.counts, self.quotes = found[2::4], found[3::4]
        self._encoding, self._effort = encoding, MOST_EFFORT * len(text)

    def _closing(self, mark: int, quote: str) -> int | None:
        """If a mark ends a string with this quote, how much of that quote lies before it."""
        if mark >= len(self.parts) or self.counts[mark // 2]:
            return None
        if not _NEXT_VALUE.match(self.parts[mark + 1]):
            return None
        is_closing = (self.parts[mark - 1][-len(quote) :] + self.parts[mark]).endswith(quote + ";")
        return len(quote) + 1 - len(self.parts[mark]) if is_closing else None

    def between(self, first: int, last: int) -> str:
        return "".join(self.parts[first + 1 : last])

    def set_count(self, mark: int, count: int) -> None:
        kind, _, quote = self.parts[mark].rsplit(":", 2)
        self.parts[mark] = f"{kind}:{count}:{quote}"

    def spans(self) -> Iterator[_Span]:
        """Inner ones first."""
        ends = list(accumulate(map(len, self.parts)))
        opened: list[tuple[int, _Span | None]] = []
        quote = '"'
        for mark in range(1, len(self.parts) + 1, 2):
            is_closed = False
            while opened and (span := self._closed(opened, mark, is_closed)):
                is_closed |= self.quotes[span.first // 2] != "{"
                yield span
            if mark < len(self.parts) and self.counts[mark // 2] and len(opened) < DEEPEST:
                quote = quote if self.quotes[mark // 2] == "{" else self.quotes[mark // 2]
                opened.append((mark, self._counted(mark, quote, ends)))

    def _closed(
        self, opened: list[tuple[int, _Span | None]], mark: int, is_taken: bool
    ) -> _Span | None:
        """The innermost open string, if it ends at a mark. A stale count leaves the syntax."""
        first, span = opened[-1]
        if span is not None:
            return opened.pop()[1] if span.last <= mark else None
        if any(outer and outer.last <= mark for _, outer in opened):  # it only looked like one
            opened.pop()
            return self._closed(opened, mark, is_taken)
        quote = self.quotes[first // 2]
        if is_taken or (tail := self._closing(mark, quote)) is None:
            return None
        opened.pop()
        return _Span(first, mark, tail, _readers(quote)[0])

    def _counted(self, first: int, quote: str, ends: list[int]) -> _Span | None:
        """Where the count says that it ends: in bytes, or in the characters that they became."""
        count, is_object = int(self.counts[first // 2]), self.quotes[first // 2] == "{"
        for read in _readers(quote):
            for encoding in (self._encoding, "latin-1"):
                size, done = 0, first
                # No text is shorter than a quarter of its bytes.
                start = bisect_right(ends, ends[first] + count // 4 - 1) | 1
                for last in range(max(start, first + 2), len(self.parts) + 1, 2):
                    self._effort -= ends[last - 1] - ends[done]
                    if self._effort < 0:
                        return None
                    tail = 0 if is_object else self._closing(last, quote)
                    if tail is None:
                        continue
                    text = self.between(done, last)
                    reached = size + _size(read(text[: len(text) - tail]), encoding)
                    if is_object and reached > count and text[count - reached :][:1] == "}":
                        return _Span(first, last, reached - count, read)
                    if reached == count and not is_object:
                        return _Span(first, last, tail, read)
                    if reached > count or last == len(self.parts):
                        break
                    size, done = size + _size(read(text + self.parts[last]), encoding), last
        return None


def _size(text: str, encoding: str) -> int:
    try:
        return len(text.encode(encoding, "surrogateescape"))
    except UnicodeEncodeError:
        return len(text.encode(encoding, "replace"))


def _readers(quote: str) -> list[Callable[[str], str]]:
    """The escapes that go with a way to write the quote, likeliest first."""
    if quote == "&quot;":
        return [html.unescape]
    if quote == '""':
        return [lambda text: text.replace('""', '"')]
    if quote == '"':
        return [str, lambda text: text.replace("''", "'"), _unslashed, html.unescape]
    return [_unslashed if len(quote) == 2 else lambda text: _unslashed(_unslashed(text))]


def _unslashed(text: str) -> str:
    """Of the same size as the text without its escapes."""

    def read(found: re.Match[str]) -> str:
        if found[1] or found[0] == "''":
            return found[0][1]
        return bytes.fromhex(found[0].replace("\\u", "")).decode("utf-16-be", "replace")

    return _BACKSLASHED.sub(read, text)
