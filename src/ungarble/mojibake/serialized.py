"""PHP's serialised values, whose strings say how many bytes they have: `s:5:"José";`."""

from __future__ import annotations

import html
import re
from bisect import bisect_right
from functools import lru_cache
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

_BARE_QUOTE = r'"|&(?:amp;)?(?:quot|#0?34);|(?<=\\)u0022'
_QUOTE = rf"\\{{0,7}}(?:{_BARE_QUOTE})"
# What opens a string or an object's own data, and what may close a string.
_OPENING = rf'(?<![a-zA-Z])(?:s|C:\d+:[\\"]+[\w\\]+"+):(\d{{1,10}}):({_QUOTE}|\{{)'
_COUNT = re.compile(r':\d++:[\\"&{]')  # quick to look for, and not in prose
_MARK = re.compile(rf"({_OPENING}|(?:{_BARE_QUOTE});)")
_NEXT_VALUE = re.compile(r"[sidbaOCErR]:[-\dIN]|N;|\}|\w+\||[\\\"'<&,)\]\s]|$")
_DOUBLED = re.compile(rf":(?<=\d:)(?:{_QUOTE}){{2}}(?!;(?:{_NEXT_VALUE.pattern}))")
_BACKSLASHED = re.compile(r"(?:\\u[\da-fA-F]{4})+|\\(.)", re.DOTALL)
DEEPEST = 32  # strings within strings; deeper ones are taken for plain text
MOST_EFFORT = 64  # times that a text is read for the ends of strings; then only syntax counts


class _Quoting(NamedTuple):
    """How the document around a value writes it."""

    quote: str
    head: int
    """So much of the opening quote lies after its mark."""
    readers: tuple[Callable[[str], str], ...]
    """Each takes off a layer of escapes."""

    def size(self, text: str, encoding: str) -> int:
        for read in self.readers:
            text = read(text)
        try:
            return len(text.encode(encoding, "surrogateescape"))
        except UnicodeEncodeError:
            return len(text.encode(encoding, "replace"))


class _Span(NamedTuple):
    """From the mark `first` to `tail` characters before the mark `last`."""

    first: int
    last: int
    tail: int
    quoting: _Quoting


def recount(before: str, after: str, *, encoding: str = "utf-8", was: str | None = None) -> str:
    """`after`, with the length of each serialised string put right, nested ones too.

    before: the same text before it was changed. Its lengths show where the strings end.
    encoding: that in which `after` will be stored.
    was: that in which `before` was stored. Without it, only strings that differ are recounted.

    The text may be one value, or a document that holds some in SQL, JSON, CSV or XML quoting.
    """
    if "s:" not in after or not _COUNT.search(after) or (was is None and before == after):
        return after
    old, new = _Marked(before, was or "utf-8"), _Marked(after, encoding)
    if old.quotes != new.quotes:
        old, was = new, encoding
    for first, last, tail, quoting in old.spans():
        if was or old.between(first, last) != new.between(first, last):
            content = new.between(first, last)[quoting.head :]
            new.set_count(first, quoting.size(content[: len(content) - tail], encoding))
    return "".join(new.parts)


class _Marked:
    """A text as `parts`, of which the odd ones are marks. A mark is known by its index there."""

    def __init__(self, text: str, encoding: str) -> None:
        found = _MARK.split(text)
        self.parts = [part for at, part in enumerate(found) if at % 4 < 2]
        self.counts, self.quotes = found[2::4], found[3::4]
        self._encoding, self._effort = encoding, MOST_EFFORT * len(text)
        # Within a field's quotes, CSV doubles them. Otherwise a second one begins the string.
        is_in_field = re.search(_BARE_QUOTE, self.parts[0])
        self._is_doubled = is_in_field and 4 * len(_DOUBLED.findall(text)) > len(self.counts)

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
        quotings = _quotings('"', "")
        for mark in range(1, len(self.parts) + 1, 2):
            is_closed = False
            while opened and (span := self._closed(opened, mark, is_closed)):
                is_closed |= self.quotes[span.first // 2] != "{"
                yield span
            if mark < len(self.parts) and self.counts[mark // 2] and len(opened) < DEEPEST:
                if self.quotes[mark // 2] == "{":  # written as the string before it
                    quotings = [each._replace(head=0) for each in quotings]
                else:
                    quotings = self._quotings(mark)
                opened.append((mark, self._counted(mark, quotings, ends)))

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
        for quoting in () if is_taken else self._quotings(first):
            if (tail := self._closing(mark, quoting.quote)) is not None:
                opened.pop()
                return _Span(first, mark, tail, quoting)
        return None

    def _quotings(self, mark: int) -> list[_Quoting]:
        after = self.between(mark, mark + 3) if self._is_doubled else ""
        quote = self.quotes[mark // 2]
        return _quotings(quote, quote if after.startswith(quote) else '"' * after.startswith('"'))

    def _counted(self, first: int, quotings: list[_Quoting], ends: list[int]) -> _Span | None:
        """Where the count says that it ends: in bytes, or in the characters that they became."""
        for quoting in quotings:
            for encoding in (self._encoding, "latin-1"):
                if span := self._reached(first, quoting, encoding, ends):
                    return span
        return None

    def _reached(
        self, first: int, quoting: _Quoting, encoding: str, ends: list[int]
    ) -> _Span | None:
        count, is_object = int(self.counts[first // 2]), self.quotes[first // 2] == "{"
        size, done, head = 0, first, quoting.head
        # No text is shorter than a quarter of its bytes.
        start = bisect_right(ends, ends[first] + count // 4 - 1) | 1
        for last in range(max(start, first + 2), len(self.parts) + 1, 2):
            self._effort -= ends[last - 1] - ends[done]
            if self._effort < 0:
                break
            if (tail := 0 if is_object else self._closing(last, quoting.quote)) is None:
                continue
            text = self.between(done, last)[head:]
            reached = size + quoting.size(text[: len(text) - tail], encoding)
            if is_object and reached > count and text[count - reached :][:1] == "}":
                return _Span(first, last, reached - count, quoting)
            if reached == count and not is_object:
                return _Span(first, last, tail, quoting)
            if reached > count or last == len(self.parts):
                break
            size, done, head = size + quoting.size(text + self.parts[last], encoding), last, 0
        return None


@lru_cache(64)
def _quotings(quote: str, second: str) -> list[_Quoting]:
    """For a string that opens with these, likeliest first."""
    heads = dict.fromkeys((second, ""))
    return [_Quoting(quote + x, len(x), readers) for x in heads for readers in _readers(quote + x)]


def _readers(quote: str) -> list[tuple[Callable[[str], str], ...]]:
    """The layers of escapes that turn a plain quote into this one. Some leave it as it is."""
    if quote == '"':
        return [(), (_without_doubled_apostrophes,), (_unslashed,), (html.unescape,)]
    for read in (html.unescape, _without_doubled_quotes, _unslashed):
        if (plainer := read(quote)) != quote:
            return [(read, *rest) for rest in _readers(plainer)]
    return []


def _without_doubled_apostrophes(text: str) -> str:
    return text.replace("''", "'")


def _without_doubled_quotes(text: str) -> str:
    return text.replace('""', '"')


def _unslashed(text: str) -> str:
    """Of the same size as the text without its escapes."""

    def read(found: re.Match[str]) -> str:
        if found[1]:
            return found[1]
        return bytes.fromhex(found[0].replace("\\u", "")).decode("utf-16-be", "replace")

    return _BACKSLASHED.sub(read, text)
