"""Bytes that are not what they seem as text: SAUCE records, folded lines, doubled backslashes."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Literal, NamedTuple

from ungarble.charsets.registry import Charset

SAUCE_SIZE, SAUCE_MARK = 128, b"SAUCE00"
_SIZE, _DATA_TYPE, _COMMENT_LINES = slice(90, 94), 94, 104  # places in the record
_TEXT_TYPES = (0, 1)
_COMMENTS, _COMMENT_LINE = b"COMNT", 64
_END_OF_TEXT = b"\x1a"

_START = rb"[\xc2-\xf4][\x80-\xbf]{0,2}"
_REST = rb"[\x80-\xbf]{1,3}"

Habit = Literal["doubled", "single", "unclear"]

_JAPANESE_LEAD, _CHINESE_LEAD = rb"[\x81-\x9f\xe0-\xfc]", rb"[\x81-\xfe]"
_LEADS = {
    **dict.fromkeys(("cp932", "shift_jis_2004", "shift_jisx0213"), _JAPANESE_LEAD),
    **dict.fromkeys(("cp950", "big5hkscs", "gb18030"), _CHINESE_LEAD),
}
_COMMENT = rb"\A\s*\*\s.*|(?<!:)//.*|/\*.*?(?:\*/|\Z)|(?<!\S)#(?!\s*(?:define|pragma|error)).*"
_ESCAPED = b"abefnrtuvx0123456789$@{\r\n"  # after a backslash that may well be meant


def sauce_of(read: Callable[[int, int], bytes], size: int) -> bytes:
    """The record that ends DOS art, with its comments and the mark before them, or nothing.

    It holds the title, the author and the size, partly in binary and always in code page 437.
    """
    record = read(size - SAUCE_SIZE, SAUCE_SIZE) if size > SAUCE_SIZE else b""
    if not record.startswith(SAUCE_MARK) or record[_DATA_TYPE] not in _TEXT_TYPES:
        return b""
    length = len(_COMMENTS) + record[_COMMENT_LINES] * _COMMENT_LINE
    before = read(max(size - SAUCE_SIZE - length - 1, 0), length + 1)[: size - SAUCE_SIZE]
    comments = before[-length:] if before[-length:].startswith(_COMMENTS) else b""
    has_mark = before.removesuffix(comments).endswith(_END_OF_TEXT)
    return _END_OF_TEXT * has_mark + comments + record


def with_sauce(text: Iterable[bytes], old_trailer: bytes, old_size: int) -> Iterator[bytes]:
    """The new text, then the trailer with its size. If that stays, so does a wrong record."""
    size = 0
    for chunk in text:
        size += len(chunk)
        yield chunk
    record = bytearray(old_trailer[-SAUCE_SIZE:])
    if size != old_size:
        record[_SIZE] = (size if size < 1 << 32 else 0).to_bytes(4, "little")
    yield old_trailer[:-SAUCE_SIZE] + record


class Folding(NamedTuple):
    """How a format folds long lines. Programs that count bytes split UTF-8 characters so."""

    mark: bytes
    """A pattern for what opens a line that continues another."""
    longest: int
    """The bytes that a line may have."""

    def joined(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        """Each such character moves to the second of its lines, or to one of its own."""
        split = re.compile(rb"(%s)((?:\r\n?|\n)%s)(%s)(?=([^\r\n]*))" % (_START, self.mark, _REST))
        last = b""  # waits for the line after it
        for block in blocks:
            text = split.sub(self._rejoin, last + block)
            cut = max(len(text) - len(b"....\r\n"), 0)
            yield text[:cut]
            last = text[cut:]
        yield last

    def splits(self, block: bytes) -> bool:
        return re.search(rb"(?:\n|\r)%s[\x80-\xbf]" % self.mark, b"\n" + block) is not None

    def _rejoin(self, found: re.Match[bytes]) -> bytes:
        start, fold, rest, line = found.groups()
        is_too_long = len(fold.lstrip(b"\r\n") + start + rest + line) > self.longest
        return fold + start + rest + fold * is_too_long


CONTENT_LINES = Folding(rb"[ \t]", 75)  # iCalendar and vCard
GEDCOM = Folding(rb"[ \t]*\d{1,2} CONC ", 253)


def may_need_undoubling(charset: Charset) -> bool:
    return charset.name in _LEADS


class Backslashes:
    r"""Those in source code that only protected the second byte of a character.

    In Shift_JIS, Big5 and GBK that byte may be 5C, which a compiler that reads bytes takes for a
    backslash. So authors doubled it: `"表\示"`. In UTF-8 the added backslash would be a real one.
    """

    def __init__(self, charset: Charset) -> None:
        self._lead = lead = _LEADS[charset.name]
        self._character = re.compile(rb"%s(?:\\(\\*)|.)|\\(?=[\0-\x7f]).?" % lead, re.DOTALL)
        other = rb"(?!%s\\\\)(?:%s.|\\[\0-\x7f]|(?s:.))" % (lead, lead)
        self._up_to_added = re.compile(rb"((?:%s)*+(?:%s\\)?)\\?" % (other, lead))

    def habit(self, blocks: Callable[[], Iterable[bytes]]) -> tuple[Habit, int]:
        """What the author did throughout, and a line that shows it."""
        if not any(b"\\\\" in block for block in blocks()):
            return "single", 0
        first: dict[Habit, int] = {}
        number = 0
        for block in blocks():
            for line in block.splitlines():
                number += 1
                if b"\\" in line and not line.isascii():
                    for habit in self._habits(line):
                        first.setdefault(habit, number)
        if "doubled" in first:
            is_mixed = "single" in first
            return ("unclear", first["single"]) if is_mixed else ("doubled", first["doubled"])
        is_unclear = "unclear" in first and "single" not in first
        return ("unclear", first["unclear"]) if is_unclear else ("single", 0)

    def undoubled(self, block: bytes) -> bytes:
        return b"".join(self._up_to_added.findall(block)) if b"\\\\" in block else block

    def _habits(self, line: bytes) -> Iterator[Habit]:
        tokens = self._tokens(line, is_doubled=True)
        for token in tokens:
            quote = token["quote"]
            for found in self._character.finditer(token["string"] or token["other"] or b""):
                if (added := found[1]) is None:
                    continue
                after = line[token.start() + found.end() :][:1]
                if not quote:  # in a here-document, or a string of several lines
                    added = re.match(rb"\\*", line[token.start() + 2 :])[0]  # type: ignore[index]
                    after = line[token.start() + 2 + len(added) :][:1]
                if not added:
                    if quote == b'"' or after == quote:
                        yield "single"
                elif len(added) % 2 == 0:
                    if after and after in b"nrt$\"'":
                        yield "unclear"
                elif after and after in b"\"'":
                    yield self._by_quotes(line, tokens)
                elif after not in _ESCAPED and (quote or b":\\" not in line):
                    yield "doubled"

    def _by_quotes(self, line: bytes, tokens: list[re.Match[bytes]]) -> Habit:
        """The reading in which every string of the line is closed."""
        doubled, single = (
            not any(token["other"] in (b'"', b"'", b"\\") for token in each)
            for each in (tokens, self._tokens(line, is_doubled=False))
        )
        return "unclear" if doubled == single else "doubled" if doubled else "single"

    def _tokens(self, line: bytes, is_doubled: bool) -> list[re.Match[bytes]]:
        character = (self._lead + rb"\\\\|") * is_doubled + self._lead + b"."
        string = rb"(?P<quote>[\"'])(?:%s|\\[\0-\x7f]|(?!(?P=quote)).)*+(?P=quote)" % character
        other = rb"%s|[\"'\\]" % character
        return list(
            re.finditer(rb"%s|(?P<string>%s)|(?P<other>%s)" % (_COMMENT, string, other), line)
        )
