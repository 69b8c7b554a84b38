"""The values of JSON, CSV, SQL and XML, for a repair that brings a quote or a delimiter to light.

Each value is taken out of its quoting, repaired, and put back as its document would write it.
"""

from __future__ import annotations

import re
from collections import Counter
from typing import TYPE_CHECKING, NamedTuple

from ungarble.mojibake.signs import SEPARATOR, adds_structure

if TYPE_CHECKING:
    from collections.abc import Iterator

    from ungarble.mojibake.notations import Mend

DELIMITERS = "\t|;,"  # prose has the last ones most often
DEEPEST = 4  # documents within each other

# A quote opens a value after syntax, and not in prose or in PHP's serialised strings.
_QUOTED = re.compile(
    r"""(?:^|[(\[{,=;|\t]|(?<!\d):|[A-Z]{2}\ )\ *+(?:[NE]|_\w+\ ?)?
    (?:"((?:[^"\\\n]|\\.)*+)"(?=\ *(?:[,:;|)\]}\t\r]|$))
      |"((?:[^"]|"")*+)"(?=[,;|\t\r]|$)
      |'((?:[^'\\]|''|\\.)*+|(?:[^']|'')*+)'(?=\ *(?:[,;)\r]|$)|\ [A-Z]{2}))""",
    re.VERBOSE | re.MULTILINE,
)
_AS_MYSQL = re.compile(r"""`|'[{\[]+\\"|\\'\w""")
# In a text whose strings are blanked.
_AS_JSON = re.compile(r'" *[:\]}]|\[ *"|\A\[\s*"|^\[.*\],?\r?$|\A"\0*"\Z', re.MULTILINE)
_AS_CALL = re.compile(r'\([^()\n"]*+"')
# Neither an address in angle brackets, nor what has one tag somewhere.
_AS_MARKUP = re.compile(r"[\s\ufeff]*+<(?:[?!]|/?[^\W\d][\w:.-]*+(?:\s|/?>))")
_NODE = re.compile(
    r"""(?:<!\[CDATA\[|<!--|<(?:script|style)\b[^<>]*+(?<!/)>)
        (?P<verbatim>.*?)(?:\]\]>|-->|(?=</(?:script|style))|\Z)
    |(?P<tag><(?:"[^"]*+"|'[^']*+'|[^>])*+>?)
    |(?P<text>[^<]++)""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)
_ATTRIBUTE = re.compile(r""""[^"]*+"|'[^']*+'""")


class Quoting(NamedTuple):
    spellings: dict[str, str]
    escape: str
    """A pattern for any of its escapes."""
    needs_quotes: str = ""
    """For a field without quotes: the characters with which it must gain them."""

    def suiting(self, raw: str) -> Quoting:
        """What a value has without an escape needs none, as a line end in MySQL's strings."""
        bare = re.sub(self.escape, "", raw)
        return self._replace(spellings={a: b for a, b in self.spellings.items() if a not in bare})

    def read(self, raw: str) -> str | None:
        """None unless `write` would spell it just so."""
        meanings = {spelling: character for character, spelling in self.spellings.items()}
        text = re.sub(self.escape, lambda found: meanings.get(found[0], found[0]), raw)
        return text if self.write(text) == raw else None

    def write(self, text: str, has_escapes: bool = False) -> str:
        if self.needs_quotes:
            return f'"{IN_CSV.write(text)}"' if set(text) & set(self.needs_quotes) else text
        parts = re.split(f"({self.escape})", text) if has_escapes else [text]
        parts[::2] = [part.translate(str.maketrans(self.spellings)) for part in parts[::2]]
        return "".join(parts)


_SLASHED = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r"}
IN_JSON = Quoting(_SLASHED | {"\t": "\\t"}, r'\\(?:["\\/bfnrt]|u[\da-fA-F]{4})')
IN_MYSQL = Quoting(_SLASHED | {"'": "\\'"}, r"\\.|''")
IN_SQL = Quoting({"'": "''"}, "''")
IN_CSV = Quoting({'"': '""'}, '""')
_ENTITIES, _ENTITY = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}, r"&#?\w+;"
IN_MARKUP = {
    "verbatim": Quoting({}, "(?!)"),
    "text": Quoting(_ENTITIES, _ENTITY),
    '"': Quoting(_ENTITIES | {'"': "&quot;"}, _ENTITY),
    "'": Quoting(_ENTITIES | {"'": "&#39;"}, _ENTITY),
}


class _Value(NamedTuple):
    quoting: Quoting
    parts: list[str | _Value]
    unread: str | None
    """As it was written, if it could not be read. That is then its one part."""

    def written(self, text: str) -> str:
        if self.unread and _is_nested(self.unread) and _may_break(self.unread, text):
            return self.unread  # the document within would no longer be valid
        return self.quoting.write(text, has_escapes=self.unread is not None)


def through_values(text: str, repaired: str, mend: Mend) -> str:
    """Repair again, value by value, each cell of a text whose first repair added structure."""
    old, new = text.split(SEPARATOR), repaired.split(SEPARATOR)
    plain: list[str] = []
    cells = [
        _opened(before, plain, 0 if _may_break(before, after) else DEEPEST)
        for before, after in zip(old, new, strict=True)
    ]
    if len(plain) == len(cells):
        return repaired
    mended = iter(mend(plain))  # the other cells are still their neighbours
    again = [_closed(cell, mended) for cell in cells]
    return SEPARATOR.join(
        [again[at] if len(cell) > 1 else new[at] for at, cell in enumerate(cells)]
    )


def _opened(text: str, plain: list[str], depth: int) -> list[str | _Value]:
    """The values of a text and what lies between. All that is to be repaired is put in `plain`."""
    parts: list[str | _Value] = []
    done = 0
    is_document = not depth or (depth < DEEPEST and _is_nested(text))
    for start, end, quoting in _values(text) if is_document else ():
        plain.append(text[done:start])
        quoting = quoting.suiting(raw := text[start:end])
        read = quoting.read(raw)
        inner = _opened(raw, plain, DEEPEST) if read is None else _opened(read, plain, depth + 1)
        parts += text[done:start], _Value(quoting, inner, raw if read is None else None)
        done = end
    plain.append(text[done:])
    return [*parts, text[done:]]


def _closed(parts: list[str | _Value], mended: Iterator[str]) -> str:
    return "".join(
        next(mended) if isinstance(part, str) else part.written(_closed(part.parts, mended))
        for part in parts
    )


def _is_nested(value: str) -> bool:
    return value.lstrip().startswith(("{", "[")) or _is_markup(value)


def _is_markup(text: str) -> bool:
    return bool(_AS_MARKUP.match(text)) and text.rstrip().endswith(">")


def _may_break(old: str, new: str) -> bool:
    """Markup takes commas and line ends as they come, and other documents may hold markup."""
    if _is_markup(old):
        return any(new.count(each) > old.count(each) for each in "&<\"'\\")
    return adds_structure(old, new, not _is_nested(old) or "<" in old)


def _nodes(text: str) -> Iterator[tuple[int, int, Quoting]]:
    for node in _NODE.finditer(text):
        if (kind := str(node.lastgroup)) != "tag":
            yield *node.span(kind), IN_MARKUP[kind]
        else:
            for found in _ATTRIBUTE.finditer(text, *node.span()):
                yield found.start() + 1, found.end() - 1, IN_MARKUP[found[0][0]]


def _values(text: str) -> list[tuple[int, int, Quoting]]:
    """Their spans, without the quotes."""
    if _is_markup(text):
        return list(_nodes(text))
    quoted = [found for found in _QUOTED.finditer(text) if found[found.lastindex or 0]]
    spans = [found.span(found.lastindex or 0) for found in quoted]
    blanked = _blanked(text, spans)
    is_json = _AS_JSON.search(blanked) is not None
    single = IN_MYSQL if _AS_MYSQL.search(text) else IN_SQL
    # A space may follow the delimiter of a table, as it follows the comma between arguments.
    padding = "" if _AS_CALL.search(blanked) else " "
    values = []
    for found, (start, end) in zip(quoted, spans, strict=True):
        lead = text[found.start() : start - 1]
        is_field = not is_json and (not lead or (lead.rstrip(padding) or " ") in DELIMITERS)
        is_csv = found.lastindex == 2 or (is_field and '\\"' not in text[start:end])
        double = IN_CSV if is_csv else IN_JSON
        values.append((start, end, single if found.lastindex == 3 else double))
    if not is_json and (delimiter := _delimiter(blanked)):
        # One line alone may be a program that a tokenizer wrote, whose line ends are its own.
        bare = Quoting({}, "(?!)", delimiter + '"\r\n' * ("\n" in text.strip()))
        fields = re.finditer(rf'(?<![^{delimiter}\n])[^{delimiter}"\r\n]++(?!")', blanked)
        values += [(*found.span(), bare) for found in fields if "\0" not in found[0]]
    return sorted(values, key=lambda value: value[0])


def _blanked(text: str, spans: list[tuple[int, int]]) -> str:
    parts, done = list[str](), 0
    for start, end in spans:
        parts += text[done:start], "\0" * (end - start)
        done = end
    return "".join(parts) + text[done:]


def _delimiter(text: str) -> str | None:
    """If this is a table: most rows have it equally often. One row alone could be a sentence."""
    rows = [row for row in text.split("\n") if row.strip()]
    if not rows or (len(rows) == 1 and " " in text):
        return None

    def alike(delimiter: str) -> int:
        [(count, share)] = Counter(row.count(delimiter) for row in rows).most_common(1)
        return share if count and 2 * text.count(f"{delimiter} ") < share * count else 0

    best = max(DELIMITERS, key=alike)
    return best if 2 * alike(best) > len(rows) else None
