"""Mojibake that was written down in another form: escapes, separate accents, or UTF-16.

A repair goes back in the notation that it was found in, and all else keeps its spelling.
"""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache
from html.entities import codepoint2name, html5
from itertools import pairwise
from os.path import commonprefix
from typing import TYPE_CHECKING

from ungarble.detection.api import decode, detect
from ungarble.detection.policy import is_doubtful

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from ungarble.mojibake.hints import RepairHints
    from ungarble.mojibake.record import Record

    Mend = Callable[[list[str]], list[str]]

# An escape that may stand for a character outside ASCII. Of ASCII, only quotes are read.
_UNICODE = r"u(?:d[89ab]\w\w\\+ud[c-f][\da-f]{2}|(?!00[0-7])[\da-f]{4})"
_MARKUP = r"""&(?:\#\d{3,7}|\#x[\da-f]{2,6}|(?!(?:amp|lt|gt|quot);)[a-z][a-z\d]{1,30});
    | %(?:[cd][\da-f]|e[\da-f]%[89ab][\da-f]|f[0-4](?:%[89ab][\da-f]){2})%[89ab][\da-f]"""
_QUOTE_NAME = r"(?:quot|apos|\#0{0,4}3[49]|\#x0{0,4}2[27]);"
# The bytes of UTF-8, as windows-1252 and windows-1251 show them. Some trail bytes are curly quotes.
_LEAD, _LONG_LEAD = "[Â-ßВ-Я]", "[à-ðа-р]"
_TRAIL = r"[\x80-\xbf\u0152-\u02dc\u0402-\u040f\u0451-\u045f\u2013-\u2122]"
_QUOTE_AS_BYTE = (
    rf"&(?:(?<={_LEAD}.)|(?<={_LONG_LEAD}{_TRAIL}.)|(?<={_LONG_LEAD}.)(?=[\#\w]+;{_TRAIL}))"
)
_FLAGS = re.VERBOSE | re.IGNORECASE | re.ASCII | re.DOTALL
_ESCAPE = re.compile(rf"\\{_UNICODE} | {_MARKUP} | {_QUOTE_AS_BYTE}{_QUOTE_NAME}", _FLAGS)
_SLASHES = re.compile(rf"(?<!\\)(\\++){_UNICODE}", _FLAGS)
_AFTER_BYTE = r"(?:(?<=[^\0-\x7f])|(?<=\\u[\da-f]{4}))"
_TRAIL_SLASH = re.compile(r"\\(?<=[^\0-\x7f]\\)")
_INNER_JSON = re.compile(r'[{\[](?:\\+n| )*+(\\+)"')
_JSON = re.compile(r'(?:"|&quot;)\s*:|\[\s*(?:"|&quot;)|\A"[^"]*"\Z')
_QUOTE = re.compile('("|&quot;)')
_LONE_SLASH = re.compile(r"""(\\(?:[\\/bfnrt]|u[\da-fA-F]{4}))|\\""")
_ASCII_RUN = re.compile(r"([\0-\x7f]+)")
# Where a line, a value or the text of an element ends.
_SEGMENT_END = re.compile(r'([\n\x1e>]|(?<!\\)",)')
_ACCENT = re.compile("[\u0300-\u0328\u3099\u309a]")
_LINE_END = re.compile("([\n\x1e])")
# U+FFFD beside a run of odd characters (tests of codecs have it beside one), or a straight quote.
_RUN = r"[^\0-\x7f\ufffd]{2}"
SHOWS_DAMAGE = re.compile(
    rf"""\ufffd(?:(?<={_RUN}.)|{_RUN})|Ã\ufffd"""
    rf"""|["'](?:(?<={_LEAD}.)\w|(?<={_LONG_LEAD}{_TRAIL}.)|(?<={_LONG_LEAD}.){_TRAIL})"""
)
_APOSTROPHE = re.compile(r"(?<=[\w;\x80-\uffff])'\w")  # which delimits nothing
_DELIMITERS = "\"'<&%"
OPAQUE = "\x1f"  # is read for an escape that must stay: no repair takes a control character
DEEPEST = 8  # backslashes in one escape, which is four strings within each other
LEAST_UTF16 = 8  # bytes; fewer with NULs between them are as likely a list of letters


def _strings(*quotes: str) -> re.Pattern[str]:
    """A string of JSON, SQL or a program, in which each backslash begins an escape.

    After a count it is one of PHP's serialised strings, which have no escapes.
    """
    forms = (
        rf"""{x}(?:[^{x[0]}\\\n\x1e]++|(?!{x}){x[0]}|\\(?:{x}|[\\"'/bfnrtu0Z]))*+{x}"""
        for x in quotes
    )
    return re.compile(
        rf"((?<![\w\\])(?<!\d:)(?:{'|'.join(forms)})(?=[ \t]*(?:[,:;)\]}}\r\n\x1e]|$)))"
    )


_JSON_QUOTES = ('"', '""', "&quot;")  # by itself, in CSV and in XML
_JSON_STRING, _STRING = _strings(*_JSON_QUOTES), _strings(*_JSON_QUOTES, "'")


class Notation:
    """A way to spell characters. Each string that is put inside another doubles the backslashes.

    width: those that begin an escape of the innermost string; 0 outside of strings.
    unicode_width: those that begin a `u` escape. With None, no character is read from an escape.
    """

    def __init__(self, width: int, unicode_width: int | None) -> None:
        self._slash = "\\" * (2 * width or 1)
        self._is_string = width == 1 and unicode_width is None
        self._is_coded = unicode_width is not None
        escapes = [_MARKUP, f"&{_QUOTE_NAME}"] * self._is_coded
        if width:
            # A straightened quote may have been a byte. Escaped, it delimits nothing.
            quote = rf"""\\{{{2 * width - 1}}}"(?:"(?=\ ?\w))? | \\' | (?:""|'')(?=\ ?\w)"""
            escapes += [rf"""(?=[\\"']){_AFTER_BYTE}(?P<quote>{quote})"""]
            escapes += [rf"\\{{{2 * width}}}"]
            escapes += [rf"\\{{{unicode_width}}}{_UNICODE}"] if unicode_width else []
            escapes += [rf"\\{{1,{2 * width - 1}}}[ -\[\]-~]?"]
        self._escape = re.compile("|".join(escapes), _FLAGS)
        self._token = re.compile("|".join([*escapes, "."]), _FLAGS)

    def read(self, raw: str) -> str:
        return self._escape.sub(self._character, raw)

    def _character(self, found: re.Match[str]) -> str:
        token = found[0]
        if found.lastgroup or token == self._slash or (self._is_string and token == '\\"'):
            return token[-1]
        if token[0] != "\\":
            return _unescaped(token)
        return read if len(read := _unescaped(token)) == 1 and read != "\\" else OPAQUE

    def respell(self, raw: str, old: str, new: str) -> str:
        """`raw` reads as `old`. Make it read as `new`."""
        spellings = [
            spelling
            for found in self._token.finditer(raw)
            for spelling in (found[0] if self._character(found) == found[0] else [found[0]])
        ]
        parts: list[str] = []
        at = 0
        for before, after in _aligned(old, new):
            own = spellings[at : at + len(before)]
            parts += own if before == after else _respelt_run(own, before, after, self._slash)
            at += len(before)
        for delimiter in _DELIMITERS:
            fewer = spellings.count(delimiter) - parts.count(delimiter)
            is_added = fewer < 0 or new.count(delimiter) > old.count(delimiter)
            spare = len(_APOSTROPHE.findall(raw)) if fewer > 0 and delimiter == "'" else 0
            if fewer > spare or (is_added and self._is_coded):  # else `quoting` escapes it
                return raw  # the document would no longer be valid
        return "".join(parts)


_notation = lru_cache(Notation)


def through_escapes(text: str, mend: Mend) -> str:
    """Repair the parts of a text that have JSON escapes, HTML entities or percent escapes."""
    if not _ESCAPE.search(text):
        return text
    segments = _SEGMENT_END.split(text)
    notations = {
        segment: _notation_of(segment)
        for segment in dict.fromkeys(segments)
        if _ESCAPE.search(segment)
    }
    plain = [notation.read(segment) for segment, notation in notations.items()]
    changed = {
        segment: notation.respell(segment, old, new)
        for (segment, notation), old, new in zip(notations.items(), plain, mend(plain), strict=True)
        if new != old
    }
    return "".join([changed.get(each, each) for each in segments]) if changed else text


def _notation_of(segment: str) -> Notation:
    """Backslashes before those of the outermost `u` escape stand for backslashes."""
    counts = map(len, _SLASHES.findall(segment))
    width = min((min(count & -count, DEEPEST) for count in counts), default=0)
    return _notation(width and max(width, _inner_width(segment)), width)


def _inner_width(string: str) -> int:
    """Where a string holds JSON, the quotes of that show how deep it lies."""
    return min(max(map(len, _INNER_JSON.findall(string)), default=0) + 1, DEEPEST)


def through_strings(text: str, mend: Mend) -> str:
    """Repair a text with quoted strings, in which a byte 5C of mojibake is an escaped backslash."""
    parts, done = [""], 0
    for start, end in _lines_with(_TRAIL_SLASH, text, [0, len(text)]):
        first, *rest = _STRING.split(text[start:end])
        parts[-1:] = parts[-1] + text[done:start] + first, *rest
        done = end
    parts[-1] += text[done:]
    notations = {
        at: _notation(_inner_width(parts[at]), None)
        for at in range(1, len(parts), 2)
        if _TRAIL_SLASH.search(parts[at])
    }
    if not notations:
        return mend([text])[0]
    plain = [notations[at].read(raw) if at in notations else raw for at, raw in enumerate(parts)]
    for at, (old, new) in enumerate(zip(plain, mend(plain), strict=True)):
        if new != old:
            parts[at] = notations[at].respell(parts[at], old, new) if at in notations else new
    return "".join(parts)


def with_valid_json(before: str, after: str) -> str:
    """Escape the backslashes that a repair has brought to light in the strings of JSON."""
    old, new = before.split("\n"), after.split("\n")
    if len(old) != len(new) or not _JSON.search(before):
        return after
    return "\n".join(map(_with_slashes_escaped, old, new))


def _with_slashes_escaped(old: str, new: str) -> str:
    """If the document was misread as a whole, they began escapes, and the new line is sound."""
    if new.count("\\") <= old.count("\\") or not _QUOTE.search(_JSON_STRING.sub("", new)):
        return new
    before, after = _QUOTE.split(old), _QUOTE.split(new)
    if len(before) != len(after):
        return new
    first = 0
    for at, part in enumerate(_JSON_STRING.split(old)):
        last = first + 2 * len(_QUOTE.findall(part))
        for inside in range(first + 2, last, 2) if at % 2 else ():
            if after[inside] == before[inside]:
                continue
            kept = (len(before[inside]) - len(before[inside].rstrip("\\"))) % 2  # escapes a quote
            body = after[inside][: len(after[inside]) - kept]
            after[inside] = _LONE_SLASH.sub(lambda found: found[1] or "\\\\", body) + "\\" * kept
        first = last
    return "".join(after)


def with_distinct_keys(before: str, after: str) -> str:
    """`after`, but for keys that would repeat within a JSON object: a parser keeps only one."""
    if "{" not in after or not _JSON.search(after):
        return after
    old, new = _JSON_STRING.split(before), _JSON_STRING.split(after)
    keys = [at for at in range(1, len(new), 2) if new[at + 1].lstrip()[:1] == ":"]
    if len(old) != len(new) or all(old[at] == new[at] for at in keys):
        return after
    objects: list[dict[str, int]] = []
    for done, at in pairwise([-1, *keys]):
        for brace in re.findall("[{}]", "".join(new[done + 1 : at : 2])):
            if brace == "{":
                objects.append({})
            else:
                del objects[-1:]
        if objects and (first := objects[-1].setdefault(_notation(1, 1).read(new[at]), at)) != at:
            new[first], new[at] = old[first], old[at]
    return "".join(new)


@lru_cache(4096)
def _unescaped(escape: str) -> str:
    """Its character; or itself, unless that is one outside ASCII or the entity of a quote."""
    if len(escape) < 4:
        return escape
    try:
        if escape[0] == "%":
            read = bytes.fromhex(escape.replace("%", "")).decode()
        elif escape[0] == "\\":
            read = bytes.fromhex(escape.replace("\\", "").replace("u", "")).decode("utf-16-be")
        elif escape[1] == "#":
            code = int(escape[3:-1], 16) if escape[2] in "xX" else int(escape[2:-1])
            # HTML reads these numbers as windows-1252.
            read = (0x80 <= code < 0xA0 and bytes([code]).decode("cp1252", "ignore")) or chr(code)
        else:
            read = html5.get(escape[1:], escape)
    except ValueError:
        return escape
    is_read = not read.isascii() or (escape[0] == "&" and read in "\"'")
    return read if len(read) == 1 and is_read else escape


def _aligned(old: str, new: str) -> Iterator[tuple[str, str]]:
    """A text and its repair, in stretches that correspond."""
    for at, parts in enumerate(zip(old.split(OPAQUE), new.split(OPAQUE), strict=True)):
        yield from [(OPAQUE, OPAQUE)] * (at > 0)
        before, after = map(_ASCII_RUN.split, parts)
        yield from zip(before, after, strict=True) if len(before) == len(after) else [parts]


def _respelt_run(spellings: list[str], old: str, new: str, slash: str) -> list[str]:
    head = len(commonprefix([old, new]))  # noqa: RUF071 (these are not paths)
    tail = len(commonprefix([old[head:][::-1], new[head:][::-1]]))  # noqa: RUF071
    end = len(old) - tail
    known = dict(zip(old + old[head:end], spellings + spellings[head:end], strict=True))
    known["\\"] = slash
    escapes = (at for at in (*range(head, end), *range(len(old))) if not old[at].isascii())
    like = next((spellings[at] for at in escapes if len(spellings[at]) > 1), "")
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
        opening = like[: like.index("u") + 1]
        return opening + case(digits).replace(" ", opening)
    if like[1] != "#" and code in codepoint2name:
        return f"&{codepoint2name[code]};"
    return f"&#x{case(f'{code:x}')};" if like.startswith(("&#x", "&#X")) else f"&#{code};"


def through_accents(text: str, bounds: list[int], mend: Mend) -> str:
    """macOS splits the accents off in file names, those of mojibake too. Clean lines stay split."""
    parts, composed, done = [], [], 0
    for start, end in _lines_with(_ACCENT, text, bounds):
        line = text[start:end]
        is_split = unicodedata.is_normalized("NFD", line)
        parts += [text[done:start], line]
        composed += [text[done:start], unicodedata.normalize("NFC", line) if is_split else line]
        done = end
    if composed == parts:
        return mend([text])[0]
    stages = zip(
        [*parts, text[done:]], [*composed, text[done:]], mend([*composed, text[done:]]), strict=True
    )
    return "".join([part if new == old else new for part, old, new in stages])


def _lines_with(sign: re.Pattern[str], text: str, bounds: list[int]) -> Iterator[tuple[int, int]]:
    """The start and end of each line, or cell of a column, with a sign between two bounds."""
    end = 0
    for first, last in zip(bounds[::2], bounds[1::2], strict=True):
        while found := sign.search(text, max(first, end), last):
            start = max(text.rfind(each, end, found.start()) for each in "\n\x1e") + 1
            ending = _LINE_END.search(text, found.start())
            yield start, (end := ending.start() if ending else len(text))


def from_utf16(text: str, hints: RepairHints, record: Record | None) -> str | None:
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
