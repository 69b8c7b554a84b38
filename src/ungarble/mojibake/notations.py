"""Mojibake that was written down in another form: escapes, separate accents, or UTF-16.

A repair goes back in the notation that it was found in, and all else keeps its spelling.
"""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache
from html.entities import codepoint2name, html5
from os.path import commonprefix
from typing import TYPE_CHECKING

from ungarble.detection.api import decode, detect
from ungarble.detection.policy import is_doubtful

if TYPE_CHECKING:
    from collections.abc import Callable

    from ungarble.mojibake.hints import Hints
    from ungarble.mojibake.record import Record

    Mend = Callable[[list[str]], list[str]]

# An escape that may stand for a character outside ASCII. One for ASCII is never touched.
_ESCAPE = re.compile(
    r"""\\(?<!\\\\)u(?:d[89ab]\w\w\\ud[c-f][\da-f]{2}|(?!00[0-7])[\da-f]{4})
    | &(?:\#\d{3,7}|\#x[\da-f]{2,6}|(?!(?:amp|lt|gt|quot);)[a-z][a-z\d]{1,30});
    | %(?:[cd][\da-f]|e[\da-f]%[89ab][\da-f]|f[0-4](?:%[89ab][\da-f]){2})%[89ab][\da-f]""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_CHARACTER = re.compile(f"{_ESCAPE.pattern}|.", _ESCAPE.flags | re.DOTALL)
_ASCII_RUN = re.compile(r"([\0-\x7f]+)")
# Where a line, a value or the text of an element ends.
_SEGMENT_END = re.compile(r'([\n\x1e>]|",)')
_LINE_END = re.compile(r"([\n\x1e])")
_DELIMITERS = "\\\"'<&%"
LEAST_UTF16 = 8  # bytes; fewer with NULs between them are as likely a list of letters


def through_escapes(text: str, mend: Mend) -> str:
    """Repair the parts of a text that have JSON escapes, HTML entities or percent escapes."""
    if not _ESCAPE.search(text):
        return text
    segments = _SEGMENT_END.split(text)
    plain = {
        segment: read
        for segment in dict.fromkeys(segments)
        if (read := _ESCAPE.sub(lambda found: _unescaped(found[0]), segment)) != segment
    }
    changed = {
        segment: _respelt(segment, old, new)
        for (segment, old), new in zip(plain.items(), mend([*plain.values()]), strict=True)
        if new != old
    }
    return "".join([changed.get(each, each) for each in segments]) if changed else text


@lru_cache(4096)
def _unescaped(escape: str) -> str:
    """Its character; or itself, unless that is one character outside ASCII."""
    try:
        if escape[0] == "%":
            read = bytes.fromhex(escape.replace("%", "")).decode()
        elif escape.startswith("\\u"):
            read = bytes.fromhex(escape.replace("\\u", "")).decode("utf-16-be")
        elif escape[1] == "#":
            code = int(escape[3:-1], 16) if escape[2] in "xX" else int(escape[2:-1])
            # HTML reads these numbers as windows-1252.
            read = (0x80 <= code < 0xA0 and bytes([code]).decode("cp1252", "ignore")) or chr(code)
        else:
            read = html5.get(escape[1:], escape)
    except ValueError:
        return escape
    return read if len(read) == 1 and not read.isascii() else escape


def _respelt(raw: str, old: str, new: str) -> str:
    """`raw` reads as `old`. Make it read as `new`, in the same notation."""
    if any(old.count(delimiter) != new.count(delimiter) for delimiter in _DELIMITERS):
        return raw  # the document would no longer be valid
    spellings = [
        spelling
        for token in _CHARACTER.findall(raw)
        for spelling in (token if len(token) > 1 and _unescaped(token) == token else [token])
    ]
    old_runs, new_runs = _ASCII_RUN.split(old), _ASCII_RUN.split(new)
    if len(old_runs) != len(new_runs):
        old_runs, new_runs = [old], [new]
    parts: list[str] = []
    at = 0
    for before, after in zip(old_runs, new_runs, strict=True):
        own = spellings[at : at + len(before)]
        parts += own if before == after else _respelt_run(own, before, after)
        at += len(before)
    return "".join(parts)


def _respelt_run(spellings: list[str], old: str, new: str) -> list[str]:
    head = len(commonprefix([old, new]))  # noqa: RUF071 (these are not paths)
    tail = len(commonprefix([old[head:][::-1], new[head:][::-1]]))  # noqa: RUF071
    end = len(old) - tail
    known = dict(zip(old, spellings, strict=True))
    like = next((each for each in spellings[head:end] + spellings if len(each) > 1), "")
    made = [known.get(each) or _escaped(each, like) for each in new[head : len(new) - tail]]
    return spellings[:head] + made + spellings[end:]


def _escaped(character: str, like: str) -> str:
    code, case = ord(character), str.lower if like[2:] == like[2:].lower() else str.upper
    if code < 0x80 or not like:
        return character
    if like[0] == "%":
        digits = character.encode(errors="surrogatepass").hex("%")
        return "%" + (digits if like.islower() else digits.upper())
    if like[0] == "\\":
        digits = character.encode("utf-16-be", "surrogatepass").hex(" ", 2)
        return "\\u" + case(digits).replace(" ", "\\u")
    if like[1] != "#" and code in codepoint2name:
        return f"&{codepoint2name[code]};"
    return f"&#x{case(f'{code:x}')};" if like.startswith(("&#x", "&#X")) else f"&#{code};"


def through_accents(text: str, mend: Mend) -> str:
    """macOS splits the accents off in file names, those of mojibake too. Clean lines stay split."""
    lines = _LINE_END.split(text)
    composed = [
        unicodedata.normalize("NFC", line) if unicodedata.is_normalized("NFD", line) else line
        for line in lines[::2]
    ]
    if composed == lines[::2]:
        return mend([text])[0]
    stages = zip(lines[::2], composed, mend(composed), strict=True)
    lines[::2] = [line if new == old else new for line, old, new in stages]
    return "".join(lines)


def from_utf16(text: str, hints: Hints, record: Record | None) -> str | None:
    """The text, if this is UTF-16 that was read a byte at a time. Its structure shows that."""
    body = text.removeprefix("\ufffd\ufffd")  # the BOM, read as UTF-8
    data = hints.western.encode(body)
    if len(data) < LEAST_UTF16 or "\ufffd" in body or data.count(b" ") != body.count(" "):
        return None
    data += bytes(len(data) % 2)  # a last NUL is often trimmed
    found = detect(data)
    if not (found.charset and found.charset.is_wide) or found.plan.is_mixed or is_doubtful(found):
        return None
    if "\ufffd" in (read := decode(data)) or "\0" in read.rstrip("\0"):
        return None
    if record is not None:
        record.note(found.charset.label, hints.western.name, found.confidence)
    return read
