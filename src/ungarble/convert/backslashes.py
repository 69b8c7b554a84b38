r"""Backslashes that only protected the second byte of a character, in source code.

In Shift_JIS, Big5 and GBK that byte may be 5C, which a compiler that reads bytes takes for a
backslash. So authors doubled it: `"表\示"`. In UTF-8 the added backslash would be a real one.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Literal

from ungarble.charsets.registry import Charset

Habit = Literal["doubled", "single", "unclear"]

_JAPANESE_LEAD, _CHINESE_LEAD = rb"[\x81-\x9f\xe0-\xfc]", rb"[\x81-\xfe]"
_LEADS = {
    **dict.fromkeys(("cp932", "shift_jis_2004", "shift_jisx0213"), _JAPANESE_LEAD),
    **dict.fromkeys(("cp950", "big5hkscs", "gb18030"), _CHINESE_LEAD),
}
_COMMENT = rb"\A\s*\*\s.*|(?<!:)//.*|/\*.*?(?:\*/|\Z)|(?<!\S)#(?!\s*(?:define|pragma|error)).*"
_ESCAPED = b"abefnrtuvx0123456789$@{\r\n"  # after a backslash that may well be meant


def may_need_undoubling(charset: Charset) -> bool:
    return charset.name in _LEADS


class Backslashes:
    """Of source code in one of those encodings."""

    def __init__(self, charset: Charset) -> None:
        self._lead = lead = _LEADS[charset.name]
        self._character = re.compile(rb"%s(?:\\(\\*)|.)|\\(?=[\0-\x7f]).?" % lead, re.DOTALL)
        self._doubled = re.compile(rb"(%s\\)\\|(%s.|\\[\0-\x7f])" % (lead, lead))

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
            return (
                ("unclear", first["single"]) if "single" in first else ("doubled", first["doubled"])
            )
        is_unclear = "unclear" in first and "single" not in first
        return ("unclear", first["unclear"]) if is_unclear else ("single", 0)

    def undoubled(self, block: bytes) -> bytes:
        return self._doubled.sub(rb"\1\2", block) if b"\\\\" in block else block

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
