"""Where the fields, the body and the parts of a MIME entity lie.

The standard library's parser keeps no offsets and its generator refolds what it writes, so it
cannot leave the rest of a message byte for byte.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from ungarble.mail.parameters import parse_parameters
from ungarble.mail.texts import LeftAloneError

LONGEST_FIELD_LINE = 76  # where it has an encoded word

# A mailbox's own line, quoted or not, is often left among the fields.
_FIELD = re.compile(rb"(?:([!-9;-~]++)[ \t]*+:|>?From ).*+\n?(?:[ \t].*+\n?)*+")
_LONE_CR = re.compile(rb"\r[^\n]")  # some readers start another field there
_BLANK_LINE = re.compile(rb"\r?\n|\Z")
_AFTER_BOUNDARY = re.compile(rb"(--)?[ \t]*+(?:\r?\n|\Z)")
_PIECE = re.compile(rb'[ \t]*+(?:"[^"]{0,200}+"|[^ \t])++')  # a line is not broken inside one
_TOKEN = re.compile(r"""[\s"']*+([^\s;("']*)""")


class Entity:
    """A message or one of its parts: `data[start:end]`. Its `fields` may be changed."""

    def __init__(self, data: bytes, start: int, end: int, longest_head: int) -> None:
        self.start, self.end = start, end
        self.fields: list[bytes] = []
        """Each with its name and its line ends."""
        self.names: list[bytes] = []
        """In lower case."""
        at, reach = start, min(end, start + longest_head)
        while field := _FIELD.match(data, at, reach):
            self.fields.append(field[0])
            self.names.append((field[1] or b"").lower())
            at = field.end()
        if reach < end and data.find(b"\n", at, reach) < 0:
            raise LeftAloneError("its header is past the limit of size")
        blank = _BLANK_LINE.match(data, at, end)
        if blank is None or _LONE_CR.search(data, start, at):
            raise LeftAloneError("its header has a line that is not a field")
        self.head_end, self.body_start = blank.span()
        first_line_end = max(data.find(b"\n", start), 0)
        self.newline = b"\r\n" if data.endswith(b"\r", 0, first_line_end) else b"\n"

    def value(self, name: bytes) -> str:
        """A field's value on one line, a character for each byte; empty if it is absent."""
        if name not in self.names:
            return ""
        first, *others = (unfolded(self.fields[index]) for index in self._places(name))
        if any(other.lower() != first.lower() for other in others):
            raise LeftAloneError(f"there are conflicting {name.decode().title()} fields")
        return first.decode("latin-1")

    def token(self, name: bytes) -> str:
        """The word that a field begins with, in lower case."""
        found = _TOKEN.match(self.value(name))
        return found[1].lower() if found else ""

    def number(self, name: bytes) -> int | None:
        word = self.token(name)
        return int(word) if word.isascii() and word.isdigit() and len(word) < 20 else None

    def parameters(self, name: bytes) -> dict[str, str]:
        """Values as they are written, the first of each name."""
        return {each.name: each.value for each in reversed(parse_parameters(self.value(name)))}

    def put(self, name: bytes, value: str) -> None:
        """Give a field a new value, or add it at the end."""
        for index in self._places(name.lower()):
            self.fields[index] = folded(self.fields[index].partition(b":")[0], value, self.newline)
        if name.lower() not in self.names:
            self.names.append(name.lower())
            self.fields.append(folded(name, value, self.newline))

    def remove(self, name: bytes) -> None:
        for index in reversed(self._places(name)):
            del self.names[index], self.fields[index]

    def _places(self, name: bytes) -> list[int]:
        return [index for index, each in enumerate(self.names) if each == name]


def unfolded(field: bytes) -> bytes:
    """The value of a field, on one line."""
    return field.partition(b":")[2].translate(None, b"\r\n").strip(b" \t")


def folded(name: bytes, value: str, newline: bytes) -> bytes:
    """A whole field, broken before white space. `value` has a character for each byte."""
    lines = [name.rstrip() + b":"]
    for piece in _PIECE.findall(b" " + value.encode("latin-1").strip(b" \t")):
        if len(lines[-1]) + len(piece) > LONGEST_FIELD_LINE:
            lines.append(piece)
        else:
            lines[-1] += piece
    return newline.join(lines) + newline


def part_spans(data: bytes, entity: Entity, boundary: bytes) -> Iterator[tuple[int, int]]:
    """The parts of a multipart, each without the line end that belongs to the next delimiter.

    If the closing delimiter is missing, the last part runs to the end.
    """
    delimiter, start, at = b"\n--" + boundary, None, entity.body_start - 1
    while (found := data.find(delimiter, at, entity.end)) >= 0:
        at = found + len(delimiter)
        rest = _AFTER_BOUNDARY.match(data, at, entity.end)
        if rest is None:
            continue
        if start is not None and start < found:
            yield start, found - data.endswith(b"\r", start, found)
        if rest[1]:
            return
        start = rest.end()
    if start is not None:
        yield start, entity.end
