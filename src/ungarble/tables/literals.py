# cython: language_level=3, annotation_typing=False
"""The rows of a dump, which are nearly all of it: the values that may be garbled, by column.

A value may be if it has a byte above 127, a `\\u` or another escape that a repair reads. No object
is made for any other.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cython.cimports.ungarble.tables.literals import (
        BACKSLASH,
        LEAD,
        QUOTE,
        STRIDE,
        TRAIL,
        UNUSUAL,
    )

    from ungarble.tables.table import Escapes

CUT_SHORT, IRREGULAR = -1, -2  # in place of a row's end
AHEAD = 1 << 13  # bytes in which the sign of an escape is looked for at a time


class Scanner:
    """Over a part of a dump.

    pairs: for each byte, whether it may lead (1) or trail (2) in a character. A trail byte is no
    backslash, and no quote.
    escapes: for each byte, what it means after a backslash, or 255 if that is unusual.
    sought: the escapes for which a value in ASCII is taken too.
    """

    def __init__(
        self,
        data: bytes,
        pairs: bytes,
        escapes: bytes,
        has_backslashes: bool,
        sought: Escapes | None = None,
    ) -> None:
        if len(pairs) != 256 or len(escapes) != 256:
            raise ValueError("a table needs 256 entries")
        self._data, self._pairs, self._escapes = data, pairs, escapes
        self._bytes = self._data
        self._kinds = self._pairs
        self._meanings = self._escapes
        self._size = len(data)
        self._has_backslashes, self._has_pairs = has_backslashes, any(pairs)
        self._sought, self._signless_end = sought, 0
        self._row: list[tuple[int, int, int, bytes | None]] = []
        self.columns: dict[int, tuple[list[tuple[int, int]], list[bytes | None]]] = {}
        """Spans, with their quotes, and values. None is a value that is not plainly written."""

    def rows(self, at: int, head: bytes, limit: int) -> tuple[int, int]:
        """Take whole rows from `at` to about `limit`, also of statements that open with `head`.

        Returns where the last one ends, and 0 if the statement has no more, or else CUT_SHORT or
        IRREGULAR about what follows.
        """
        done = at = max(min(at, self._size), 0)
        while done < limit:
            at = self._after_blanks(done)
            if at < self._size and self._bytes[at] == ord(","):
                at = self._after_blanks(at + 1)
            elif at < self._size and self._bytes[at] == ord(";"):
                at = self._after_blanks(at + 1)
                if not (head and self._data.startswith(head, at)):
                    return done, 0
                at = self._after_blanks(at + len(head))
            if at == self._size:
                break
            end = self._row_end(at) if self._bytes[at] == ord("(") else IRREGULAR
            if end < 0:
                return done, end
            self._keep_row()
            done = end
        return done, CUT_SHORT

    def fields(self, at: int, limit: int) -> None:
        """Take the lines of a COPY block, in which tabs part the values."""
        column, at = 0, max(at, 0)
        while at < min(limit, self._size):
            end = self._value_end(at, ord("\t"), ord("\n"), True)
            if self._is_wanted or self._has_escape(at, end):
                end -= self._bytes[end - 1] == ord("\r")
                self._row.append((column, at, end, self._unescaped(at, end, 0)))
                end += end < self._size and self._bytes[end] == ord("\r")
            column = column + 1 if end < self._size and self._bytes[end] == ord("\t") else 0
            at = end + 1
        self._keep_row()

    def _after_blanks(self, at: int) -> int:
        while at < self._size and self._bytes[at] <= ord(" "):
            at += 1
        return at

    def _row_end(self, at: int) -> int:
        depth = column = 0
        while at < self._size:
            byte = self._bytes[at]
            if byte == QUOTE:
                is_plain = depth == 1 and not self._follows_a_word(at)
                is_e = self._bytes[at - 1] | 0x20 == ord("e")  # PostgreSQL's E'...'
                end = self._value_end(at + 1, QUOTE, QUOTE, self._has_backslashes or is_e)
                if end + 1 >= self._size:
                    break
                if self._is_wanted or self._has_escape(at, end):
                    value = self._unescaped(at + 1, end, QUOTE) if is_plain else None
                    self._row.append((column, at, end + 1, value))
                at = end
            elif byte == ord(","):
                column += depth == 1
            elif byte == ord("("):
                depth += 1
            elif byte == ord(")"):
                depth -= 1
                if depth == 0:
                    return at + 1
            elif byte > 127 or byte in b'"`$#/;[' or byte == ord("-") == self._bytes[at - 1]:
                return IRREGULAR
            at += 1
        return CUT_SHORT

    def _follows_a_word(self, at: int) -> bool:
        """Such as the introducer `_latin1`. A row opens with a bracket, so this stops."""
        while self._bytes[at - 1] <= ord(" "):
            at -= 1
        byte = self._bytes[at - 1]
        return byte != ord(",") and byte != ord("(")

    def _has_escape(self, at: int, end: int) -> bool:
        """Values come in order, so one search for the next sign clears many."""
        if end <= self._signless_end or self._sought is None:
            return False
        self._signless_end = end + AHEAD
        for sign in self._sought.signs:
            if (found := self._data.find(sign, at, self._signless_end)) >= 0:
                self._signless_end = found
        return self._signless_end < end and bool(self._sought.pattern.search(self._data, at, end))

    def _value_end(self, at: int, end: int, other_end: int, has_backslashes: bool) -> int:
        """The size of the data, if it has no end."""
        data, size, seen = self._bytes, self._size, 0
        self._is_escaped = False
        plain_from = size if self._has_pairs else at
        while at < size:
            while plain_from <= at < size - STRIDE:  # compiled to a few vector instructions
                bits = stops = 0
                for index in range(STRIDE):
                    byte = data[at + index]
                    bits |= byte
                    stops |= (byte == end) | (byte == other_end) | (byte == BACKSLASH)
                if stops:
                    plain_from = at + STRIDE
                else:
                    seen, at = seen | bits, at + STRIDE
            byte = data[at]
            if byte == end or byte == other_end:  # noqa: SIM109 (a tuple would not compile to C)
                if byte != QUOTE or at + 1 == size or data[at + 1] != QUOTE:
                    break
                self._is_escaped = True
                at += 1
            elif byte == BACKSLASH and at + 1 < size:
                seen |= 0x80 if data[at + 1] == ord("u") else data[at + 1]
                if has_backslashes:
                    self._is_escaped = True
                    at += 1
                    seen |= 0x80 if at + 1 < size and data[at + 1] == ord("u") else 0
            elif self._has_pairs and self._is_pair(at):
                at += 1
            seen |= byte
            at += 1
        self._is_wanted = seen >= 0x80
        return at

    def _is_pair(self, at: int) -> bool:
        if at + 1 >= self._size or not self._kinds[self._bytes[at]] & LEAD:
            return False
        return self._kinds[self._bytes[at + 1]] & TRAIL != 0

    def _unescaped(self, at: int, end: int, quote: int) -> bytes | None:
        if not self._is_escaped:
            return self._bytes[at:end]
        out = bytearray(end - at + 1)
        buffer, size = out, 0
        while at < end:
            byte = self._bytes[at]
            if self._has_pairs and at + 1 < end and self._is_pair(at):
                buffer[size] = byte
                size, at = size + 1, at + 1
                byte = self._bytes[at]
            elif quote and byte == quote:
                at += 1
            elif byte == BACKSLASH and (self._has_backslashes or not quote) and at + 1 < end:
                at += 1
                byte = self._meanings[self._bytes[at]]
                if byte == UNUSUAL:
                    return None
            buffer[size] = byte
            size, at = size + 1, at + 1
        return bytes(buffer[:size])

    def _keep_row(self) -> int:
        for column, start, end, value in self._row:
            if (lists := self.columns.get(column)) is None:
                lists = self.columns[column] = [], []
            lists[0].append((start, end))
            lists[1].append(value)
        self._row.clear()
        return 0


def quoted(value: bytes, quote: bytes, escapes: bytes) -> bytes:
    """`escapes` has for each byte the letter after its backslash, 255 to double it, or else 0."""
    if len(escapes) != 256:
        raise ValueError("a table needs 256 entries")
    source, letters, extra = value, escapes, 0
    for at in range(len(value)):
        extra += letters[source[at]] != 0
    if not extra:
        return b"".join((quote, value, quote))
    out = bytearray(len(value) + extra)
    buffer, size = out, 0
    for at in range(len(value)):
        byte = source[at]
        if letters[byte]:
            buffer[size] = byte if letters[byte] == UNUSUAL else BACKSLASH
            byte = byte if letters[byte] == UNUSUAL else letters[byte]
            size += 1
        buffer[size] = byte
        size += 1
    return b"".join((quote, out, quote))
