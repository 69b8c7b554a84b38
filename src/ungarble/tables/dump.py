"""SQL dumps, read as a stream of statements, rows and COPY blocks.

What changes is spooled as it is read. A statement that names an encoding is held back, since only
the rows after it tell whether it must change.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import IO, Any, NamedTuple

from ungarble.charsets import labels
from ungarble.charsets.decoding import decode
from ungarble.charsets.registry import BY_NAME, Charset
from ungarble.containers.container import CHUNK, Budget, span
from ungarble.declared import directives
from ungarble.declared.scanner import find_word
from ungarble.detection.plans import Plan
from ungarble.kernel.scans import find_fault
from ungarble.tables import dialects, schema
from ungarble.tables.dialects import Dialect, Statement, Syntax
from ungarble.tables.literals import CUT_SHORT, Scanner
from ungarble.tables.schema import QUALIFIED, Definition, Field, Schema
from ungarble.tables.table import Column, Mend, Table, Unsafe, may_be_garbled
from ungarble.transcode.edits import EXEMPTION_BYTES, Splice, spliced
from ungarble.transcode.transcoder import to_utf8

LONGEST_ROW = 1 << 30  # the most that MySQL and PostgreSQL take
LONGEST_STATEMENT = 64 << 20  # of those that are not plain rows

_COLUMNS = rb"\s*(?:\((?P<columns>[^()]*)\)\s*)?"
_INSERT = re.compile(
    rb"\s*(?:insert|replace)\s+(?:(?:ignore|delayed|low_priority|or\s+\w+)\s+)*+(?:into\s+)?"
    rb"(?P<table>%s)%s(?:overriding \w+ value\s+)?values" % (QUALIFIED, _COLUMNS)
)
_ASSIGNING = re.compile(
    rb"\s*(?:update|insert|replace)\s+(?:(?:ignore|delayed|low_priority|only|into|or\s+\w+)\s+)*+"
    rb"(?P<table>%s)" % QUALIFIED
)
_ASSIGNED = re.compile(rb'([\w$]+|`[^`]+`|"[^"]+")\s*=\s*(?:_\w+\s*|[eE])?\Z')
_COPY = re.compile(rb"\s*copy\s+(?P<table>%s)%sfrom\s+stdin\s*(.*)" % (QUALIFIED, _COLUMNS))
_END_OF_COPY = re.compile(rb"\n\\\.\r?(?:\n|\Z)")
_CLIENT_COMMAND = re.compile(rb"(?i)delimiter[ \t]+(\S+)[^\r\n]*|\\[^\r\n]*")
_CONNECTION = re.compile(
    rb"(?<![@\w])(?:character_set_(?:results|connection)|(collation)_connection)\s*=\s*'?(\w+)"
)
_INTRODUCER = re.compile(rb"(?<![\w$`])_([a-z][a-z0-9]+)\s*\Z", re.IGNORECASE)
_LABEL = re.compile(rb"\w+")
_COLLATED = re.compile(rb"(?i)\s*collate\s+(\w+)")
_LONGEST_INTRODUCER, _LONGEST_LINE, _HEAD = 24, 1000, 1 << 14
_NEAR = 160  # bytes before a value, in which its column is named
# How SQLite's shell writes the line ends in a string: replace('a\nb','\n',char(10))
_REPLACED = re.compile(rb",'([^']{1,20})',char\((1[03])\)\)")
_NOT_IN_TEXT = re.compile(rb"[\0-\x08\x0e-\x1a\x1c-\x1f]")
_UTF8 = labels.exact("utf-8")
_UNDEFINED = "it does not define its tables, so values are written to suit a BLOB too"


class _Literal(NamedTuple):
    """A value that is not plainly written. It spans its introducer and its collation too."""

    start: int
    end: int
    value: bytes
    written: Callable[[bytes], bytes]
    introducer: str | None = None


class _Target(NamedTuple):
    """Where rows go."""

    table: Definition
    fields: list[Field]
    has_plain_head: bool = True
    """Whether the words that open each statement of its rows are ASCII."""

    def field(self, number: int) -> Field:
        return self.fields[number] if number < len(self.fields) else Field(str(number + 1))


class _Output:
    """The new dump: spans of the old one, spans of a spool, and statements that are held back."""

    def __init__(self, old: IO[bytes], spool: IO[bytes]) -> None:
        self._old, self._spool = old, spool
        self._pieces: list[tuple[IO[bytes], int, int] | bytes] = []
        self._held_back: dict[int, Callable[[], bytes]] = {}
        self.revised = 0

    def keep(self, start: int, end: int) -> None:
        self._extend(self._old, start, end)

    def add(self, text: bytes) -> None:
        start = self._spool.tell()
        self._extend(self._spool, start, start + self._spool.write(text))

    @property
    def is_spooling(self) -> bool:
        last = self._pieces[-1] if self._pieces else b""
        return isinstance(last, tuple) and last[0] is self._spool

    def hold_back(self, text: bytes, later: Callable[[], bytes]) -> None:
        self._held_back[len(self._pieces)] = later
        self._pieces.append(text)

    def settle(self) -> None:
        for number, later in self._held_back.items():
            self.revised += (text := later()) != self._pieces[number]
            self._pieces[number] = text

    def chunks(self) -> Iterator[bytes]:
        for piece in filter(None, self._pieces):
            yield from [piece] if isinstance(piece, bytes) else span(*piece)

    def _extend(self, file: IO[bytes], start: int, end: int) -> None:
        last = self._pieces[-1] if self._pieces else b""
        if isinstance(last, tuple) and last[0] is file and last[2] == start:
            self._pieces[-1] = file, last[1], end
        else:
            self._pieces.append((file, start, end))


class Dump(Table):
    """`client` is the codec of a dump that does not name its own.

    With `trusts_text`, what looks like text in a table that it does not define is not a BLOB.
    """

    def __init__(
        self,
        file: IO[bytes],
        path: str | None,
        budget: Budget,
        dialect: Dialect = "postgresql",
        client: str | None = None,
        trusts_text: bool = False,
    ) -> None:
        super().__init__(file, path, budget)
        self._syntax = Syntax(dialect, dialect == "mysql", client)
        self._session = client  # that of SET NAMES, to which a saved setting goes back
        self._is_as_stored = False  # SET NAMES binary
        self._client_label = b"binary"
        self._schema = Schema()
        self._data, self._at, self._passed, self._is_at_end = b"", 0, 0, False
        self._output = _Output(file, self._spool())
        self._validities: set[bool] = set()
        self._names: dict[bytes, bytes] = {}
        self._has_begun = self._has_label = self._has_astral = False
        head = file.read(_HEAD) if dialect == "mysql" else b""
        self._is_by_a_tool = bool(re.search(dialects.MYSQL_TOOL, head))
        # phpMyAdmin writes a BLOB in hex, and mysqldump as it does text.
        self._hides_blobs = self._is_by_a_tool and not (trusts_text or b"phpMyAdmin" in head)
        self._charsets = dict(schema.LEGACY_CHARSETS)  # the latest that fitted comes last
        self.needs_label = False
        """Whether it has text under a label other than UTF-8."""
        self.has_binary = False

    def read(self, mend: Mend) -> None:
        self._mend = mend
        while self._fill():
            self._next_statement()
        self.notes += self._schema.settle()
        self._output.settle()
        self.relabelled = self._output.revised
        self.is_changed |= bool(self.relabelled)

    def rewritten(self) -> Iterator[bytes]:
        return self._output.chunks()

    def _fill(self, least: int = CHUNK // 2) -> bool:
        """Have so many bytes ahead, if the file has them. False at its end."""
        if (ahead := len(self._data) - self._at) < least and not self._is_at_end:
            self._passed, self._at = self._passed + self._at, 0
            self._file.seek(self._passed)
            self._data = self._file.read(ahead + max(least, CHUNK // 2))
            self._is_at_end = len(self._data) <= ahead
            self._has_exemptions = find_word(self._data, EXEMPTION_BYTES, 0) >= 0
        return self._at < len(self._data)

    def _look_further(self, most: int) -> None:
        if self._is_at_end:
            raise self._unsafe("a string, a comment or a row has no end; is it cut short?")
        if (ahead := len(self._data) - self._at) > most:
            raise self._unsafe(f"a statement is over {most >> 20:,} MB long, or has no end")
        self._fill(ahead + max(ahead, 1))

    def _unsafe(self, cause: str) -> Unsafe:
        line = 1 + sum(part.count(b"\n") for part in span(self._file, 0, self._passed + self._at))
        return Unsafe(f"this dump cannot be read safely: from line {line:,}, {cause}")

    def _pass(self, end: int, changes: list[Splice]) -> None:
        self._write(end, spliced(self._data, changes, self._at, end) if changes else None)

    def _write(self, end: int, new: bytes | None) -> None:
        """In place of what lies before `end`. None keeps that."""
        if new is None and self._output.is_spooling and end - self._at < CHUNK // 16:
            self._output.add(self._data[self._at : end])  # or there would be a piece for each row
        elif new is None:
            self._output.keep(self._passed + self._at, self._passed + end)
        else:
            self._output.add(new)
            self.is_changed = True
        self._at = end

    # Statements

    def _next_statement(self) -> None:
        command = _CLIENT_COMMAND.match(self._data, self._at)
        if command and bool(command[1]) == (self._syntax.dialect == "mysql"):
            if command[1]:
                self._syntax = self._syntax._replace(delimiter=command[1])
            return self._take([("comment", *command.span())], None)
        found, is_insert = self._tokens()
        if not is_insert:
            return self._take(found, None)
        self._begin()
        head = self._data[self._at : found[-1][2]]
        before, statement = self._mended(found, None)
        self._write(found[-1][2], None if statement is before else statement.text)
        insert = _INSERT.match(statement.code)
        target = self._target(statement, insert) if insert else None
        if target is None or self._rows(target, head if head == statement.text else b""):
            self._take(self._tokens(within=True)[0], target)
        return None

    def _tokens(self, within: bool = False) -> tuple[list[tuple[str, int, int]], bool]:
        """Those of a statement, or of an INSERT up to its rows. What lies between stands alone."""
        while True:
            found: list[tuple[str, int, int]] = []
            is_insert = False
            for token in dialects.tokens(self._syntax).finditer(self._data, self._at):
                kind = str(token.lastgroup)
                if kind == "open" or (token.end() == len(self._data) and not self._is_at_end):
                    break
                found.append((kind, *token.span()))
                if kind == "end" or (kind in ("blank", "comment") and len(found) == 1 > within):
                    return found, False
                if kind == "word" and not within:
                    word = token[0].lower()
                    is_insert |= len(found) == 1 and word in (b"insert", b"replace")
                    if is_insert and word == b"values":
                        return found, True
            else:
                if self._is_at_end:
                    return found, False
            self._look_further(LONGEST_STATEMENT)

    def _take(self, found: list[tuple[str, int, int]], target: _Target | None) -> None:
        if not found or (len(found) == 1 and found[0][0] in ("blank", "end")):
            return self._pass(found[0][2] if found else self._at, [])
        if found[0][0] != "comment":
            self._begin()
        before, statement = self._mended(found, target)
        text, code = statement
        later = None
        if re.match(rb"\s*set\b", code) or text.startswith(b"\\encoding"):
            later = self._set(statement)
        elif self._syntax.dialect == "postgresql" and re.match(rb"create database\b", code):
            later = partial(self._database, statement)
        elif target is None:
            later = self._schema.take(statement, before)
        if later:
            self._output.hold_back(text, later)
            self._at, self.is_changed = found[-1][2], self.is_changed or statement is not before
        else:
            self._write(found[-1][2], None if statement is before else text)
        if copy := _COPY.match(code):
            if copy[3].strip(b"; "):
                raise self._unsafe("COPY has options; dump it again with pg_dump")
            self._copy(self._target(statement, copy))
        return None

    def _mended(
        self, found: list[tuple[str, int, int]], target: _Target | None
    ) -> tuple[Statement, Statement]:
        """The statement as it is, and with its text mended."""
        data, start, end = self._data, found[0][1], found[-1][2]
        before = self._statement(data[start:end], found, start)
        if not may_be_garbled(before.text, self._mend.escapes):
            return before, before
        changes: list[Splice] = []
        values: dict[int | str | None, list[tuple[int, int]]] = {}
        owner = target.table if target else Definition("")
        if not target and (assigning := _ASSIGNING.match(before.code)):
            owner = self._schema.table(schema.unquoted(before.text[slice(*assigning.span(1))]))
        depth = column = 0
        for kind, at, stop in found:
            token = data[at:stop]
            if kind == "sign":
                depth += (token == b"(") - (token == b")")
                column = column + (token == b"," and depth == 1) if depth else 0
            elif kind == "string" and may_be_garbled(token, self._mend.escapes):
                place: int | str | None = column if target and depth else None
                if owner.fields and (named := _ASSIGNED.search(data, max(at - _NEAR, start), at)):
                    place = schema.unquoted(named[1])
                values.setdefault(place, []).append((at, stop))
            elif kind != "blank" and not token.isascii():
                new = self.name(token) if kind in ("name", "word") else self._remark(token, at)
                changes += [(at, stop, new)] * (new != token)
        for place, spans in values.items():
            table, field = Definition(""), Field("(statements)", "text")
            if isinstance(place, str) and owner.named(place).type:
                table, field = owner, owner.named(place)
            elif isinstance(place, int) and target:
                table, field = owner, target.field(place)
            changes += self._changes(table, field, spans, [None] * len(spans), b"'")
        if not changes:
            return before, before
        text = spliced(data, changes, start, end)
        again = dialects.tokens(self._syntax._replace(client=None)).finditer(text)
        return before, self._statement(text, [(str(t.lastgroup), *t.span()) for t in again], 0)

    def _statement(self, text: bytes, found: list[tuple[str, int, int]], start: int) -> Statement:
        code = bytearray(text.lower())
        for kind, at, end in found:
            at, end = at - start, end - start
            if kind in ("comment", "version", "body"):
                code[at:end] = b" " * (end - at)
            elif kind == "name" or (
                kind == "string" and not _LABEL.fullmatch(text, at + 1, end - 1)
            ):
                code[at + 1 : end - 1] = b"?" * (end - at - 2)
        return Statement(text, bytes(code))

    def name(self, token: bytes) -> bytes:
        """A name is decoded, in the same way wherever it stands. A repair would break its users."""
        if token not in self._names:
            column = Column("", "(names)", self._syntax.client, is_name=True)
            self._names[token] = self._mend(column, [token]).get(token, token)
        self.needs_label |= self._syntax.client != "utf-8"
        return self._names[token]

    def _remark(self, token: bytes, at: int) -> bytes:
        self.needs_label |= self._syntax.client != "utf-8"
        column = Column("", "(statements)", self._syntax.client, is_name=self._is_exempt(at))
        return self._mend(column, [token]).get(token, token)

    def _is_exempt(self, at: int) -> bool:
        """Only in a line that a person wrote: that of a tool may hold a whole table."""
        if not self._has_exemptions:
            return False
        before = self._data[max(at - _LONGEST_LINE, 0) : at].rpartition(b"\n")[2]
        line = before + self._data[at : at + _LONGEST_LINE].partition(b"\n")[0]
        return len(line) < _LONGEST_LINE and EXEMPTION_BYTES in line

    def _set(self, statement: Statement) -> Callable[[], bytes] | None:
        text, code = statement
        syntax = self._syntax
        if found := re.search(rb"(?<![@\w])standard_conforming_strings\W+(?:to\W+)?(\w+)", code):
            syntax = syntax._replace(has_backslashes=found[1] == b"off")
        elif syntax.dialect == "mysql" and re.search(rb"(?<![@\w])sql_mode\s*=", code):
            syntax = syntax._replace(has_backslashes=b"NO_BACKSLASH_ESCAPES" not in text.upper())
        if re.search(rb"(?<![@\w])character_set_client\s*=\s*@", code):
            syntax = syntax._replace(client=self._session)
        named = [
            f for f in directives.find(text, directives.SQL) if b"?" not in code[f.start : f.end]
        ]
        for each in named:
            syntax = syntax._replace(client=each.named.charset.name if each.named else None)
            if b"character_set_client" not in code:
                self._session, self._has_label = syntax.client, True
                self._client_label = each.label.encode()
                self._is_as_stored = each.label.lower() == "binary"
        self._syntax = syntax
        is_about_text = named or _CONNECTION.search(code)
        return partial(self._relabelled, statement, named) if is_about_text else None

    def _relabelled(self, statement: Statement, named: list[directives.Found]) -> bytes:
        def is_outdated(label: str) -> bool:
            if label.lower() in ("utf8", "utf8mb3") and self._syntax.dialect == "mysql":
                return self._has_astral
            is_utf8 = label.lower().startswith(("utf8", "utf-8", "unicode", "null"))
            return not is_utf8 and (self.needs_label or self.is_changed)

        assert _UTF8 is not None
        changes: list[Splice] = []
        for each in named:
            if is_outdated(each.label):
                spelling = directives.MYSQL if self._syntax.dialect == "mysql" else each.spelling
                label = "UTF8" if self._syntax.dialect == "postgresql" else spelling.write(_UTF8)
                changes.append((each.start, each.end, str(label).encode()))
                changes += [(*each.rider, b"")] if each.rider else []
        for found in _CONNECTION.finditer(statement.code):
            if is_outdated(found[2].partition(b"_")[0].decode()):
                new = schema.collation_for(found[2]) if found[1] else b"utf8mb4"
                changes.append((*found.span(2), new))
        return statement.replaced(changes)

    def _begin(self) -> None:
        if not self._has_begun:
            self._has_begun = True
            self._output.hold_back(b"", self._missing_label)

    def _missing_label(self) -> bytes:
        """Without one, the client's own default would decide how the new text is read."""
        if not self.is_changed or self._has_label or self._syntax.dialect != "mysql":
            return b""
        if self._is_by_a_tool:
            return b"/*!40101 SET NAMES utf8mb4 */;\n"
        self.notes.append("it has no SET NAMES: load it with --default-character-set=utf8mb4")
        return b""

    def _database(self, statement: Statement) -> bytes:
        return schema.in_utf8(statement) if self.needs_label or self.is_changed else statement.text

    # Rows

    def _target(self, statement: Statement, found: re.Match[bytes]) -> _Target:
        text, code = statement
        table = self._schema.table(schema.unquoted(text[slice(*found.span("table"))]))
        if self._is_as_stored and any(each.charset in schema.WIDE for each in table.fields):
            raise self._unsafe("it has UTF-16 or UTF-32 as raw bytes; dump it again as utf8mb4")
        if found["columns"] is None:
            return _Target(table, table.fields, text.isascii())
        spans = schema.items(code, found.start("columns") - 1)
        fields = [table.named(schema.unquoted(text[at:end].strip())) for at, end in spans]
        return _Target(table, fields, text.isascii())

    def _scanner(self) -> Scanner:
        pairs, escapes = dialects.scanner_tables(self._syntax)
        return Scanner(self._data, pairs, escapes, self._syntax.has_backslashes, self._mend.escapes)

    def _rows(self, target: _Target, head: bytes) -> bool:
        """Returns whether something other than rows is left of the statement."""
        head = head if self._syntax.delimiter == b";" else b""
        while True:
            self._fill()
            scanner = self._scanner()
            end, rest = scanner.rows(self._at, head, self._at + CHUNK)
            is_stuck = end == self._at
            self._take_rows(scanner, target, end, b"'")
            if rest != CUT_SHORT or (self._is_at_end and not self._data[end:].strip(b"; \r\n")):
                return bool(rest)
            if is_stuck:
                self._look_further(LONGEST_ROW)

    def read_copy(self, mend: Mend, table: str, columns: Sequence[str]) -> None:
        """Instead of `read`, for a file that holds only the lines of one COPY block."""
        self._mend = mend
        self._copy(_Target(Definition(table), [Field(name) for name in columns]))
        while self._fill():
            self._pass(len(self._data), [])

    def _copy(self, target: _Target) -> None:
        """From the line end before its first row."""
        while self._fill():
            data, at = self._data, self._at
            if data.startswith(b"\\.", at):  # only in a file of rows alone, which has none
                return
            last = _END_OF_COPY.search(data, at)
            is_over = last is not None and (last[0].endswith(b"\n", 1) or self._is_at_end)
            end = last.start() if last else len(data) if self._is_at_end else data.rfind(b"\n", at)
            if end > at:
                scanner = self._scanner()
                scanner.fields(at, end)
                self._take_rows(scanner, target, end, b"")
            if last and is_over:
                self._pass(last.end(), [])
                return
            if end <= at:
                self._look_further(LONGEST_ROW)

    def _take_rows(self, scanner: Scanner, target: _Target, end: int, quote: bytes) -> None:
        changes: list[Splice] = []
        plans: dict[int, Plan] = {}
        for number, (spans, values) in scanner.columns.items():
            field = target.field(number)
            if charset := self._recoded(target.table, field, values):
                plans[number] = Plan(charset)
            else:
                changes += self._changes(target.table, field, spans, values, quote)
        # Quotes and escapes are ASCII, so a code page can be converted with them.
        charsets = {plan.charset for plan in plans.values()}
        if len(charsets) == 1 and len(plans) == len(scanner.columns) and target.has_plain_head:
            return self._write(end, to_utf8(self._data[self._at : end], plans.popitem()[1]))
        for number, plan in plans.items():
            spans = scanner.columns[number][0]
            changes += [(at, stop, to_utf8(self._data[at:stop], plan)) for at, stop in spans]
        return self._pass(end, changes)

    def _recoded(self, table: Definition, field: Field, values: list[Any]) -> Charset | None:
        """The code page of these values, if reading them in it is all that they need."""
        is_text = field.is_text or (self._syntax.dialect == "postgresql" and not field.type)
        if not is_text or field.is_binary or field.labels or self._syntax.pair or None in values:
            return None
        recoding = self._mend.recoding(self._column(table, field), values)
        if recoding is None:
            return None
        if field.charset != schema.UNNAMED or self._is_by_a_tool:
            table.hold(field, recoding.letters)
        if field.may_outgrow(max(map(len, values))):
            sizes = (len(decode(value, recoding.charset).encode()) for value in values)
            field.longest = max(field.longest, *sizes)
        field.is_changed = True
        return recoding.charset

    def _column(
        self,
        table: Definition,
        field: Field,
        introducer: str | None = None,
        is_exempt: bool = False,
    ) -> Column:
        label = introducer or (field.charset if self._is_as_stored else None)
        declared = _codec(label) if label else self._syntax.client
        stored = _codec(field.charset) if field.charset else None
        return Column(table.name, field.name, declared, is_exempt, stored)

    # Values

    def _changes(
        self,
        table: Definition,
        field: Field,
        spans: list[tuple[int, int]],
        values: list[bytes | None],
        quote: bytes,
    ) -> list[Splice]:
        """For some values of one column."""
        syntax = self._syntax
        plain = dialects.writer(syntax.dialect, quote, syntax.has_backslashes or not quote)
        if not (self._has_exemptions or None in values):
            cells: list[bytes] = values  # type: ignore[assignment]
            new = self._new_values(table, field, cells, None)
            return [
                (start, end, plain(value) if type(value) is bytes else value)
                for (start, end), value in zip(
                    spans if new else (), map(new.get, cells), strict=False
                )
                if value is not None
            ]
        groups: dict[tuple[str | None, bool], list[_Literal]] = {}
        for place, value in zip(spans, values, strict=True):
            each = self._literal(*place, quote) if value is None else _Literal(*place, value, plain)
            is_exempt = self._is_exempt(place[0])
            groups.setdefault((each.introducer, is_exempt), []).append(each)
        changes = []
        for (introducer, is_exempt), literals in groups.items():
            cells = [each.value for each in literals]
            new = self._new_values(table, field, cells, introducer, is_exempt)
            for each in literals:
                if (value := new.get(each.value)) is not None:
                    text = value if isinstance(value, _Exact) else each.written(value)
                    changes.append((each.start, each.end, text))
        return changes

    def _literal(self, start: int, end: int, quote: bytes) -> _Literal:
        data, syntax = self._data, self._syntax
        quote = quote and data[start : start + 1]
        is_e = syntax.dialect == "postgresql" and data[start - 1 : start] in (b"e", b"E")
        has_backslashes = syntax.has_backslashes or is_e or not quote
        raw = data[start + len(quote) : end - len(quote)]
        value = syntax.unescaped(raw, quote, has_backslashes)
        plain = dialects.writer(syntax.dialect, quote, has_backslashes)
        if syntax.dialect == "sqlite":
            return self._in_sqlite(_Literal(start, end, value, plain))
        if syntax.dialect != "mysql":
            return _Literal(start, end, value, plain)
        found = _INTRODUCER.search(data, max(start - _LONGEST_INTRODUCER, self._at), start)
        if found is None:
            unknown = re.search(rb"[\x81-\xfe]\\[^0bnrtZ\\'\"%_]", raw)
            if unknown and has_backslashes and not syntax.pair:
                raise self._unsafe("a backslash may be half of a character; add its SET NAMES")
            return _Literal(start, end, value, plain)
        collated, collation = _COLLATED.match(data, end), b""
        if collated:
            end, collation = collated.end(), b" COLLATE " + schema.collation_for(collated[1])
        return _Literal(
            found.start(),
            end,
            value,
            lambda new: b"_utf8mb4" + plain(new) + collation,
            found[1].lower().decode(),
        )

    def _in_sqlite(self, literal: _Literal) -> _Literal:
        """Its shell writes control characters through functions, and their lengths count."""
        if self._data.endswith(b"unistr(", 0, literal.start):
            value = self._syntax.unescaped(literal.value, b"", True)
            return literal._replace(value=value, written=lambda v: literal.written(_for_unistr(v)))
        marks, value, at = [], literal.value, literal.end
        while found := _REPLACED.match(self._data, at):
            marks.append((bytes([int(found[2])]), found[1]))
            value, at = value.replace(found[1], marks[-1][0]), found.end()

        def written(new: bytes) -> bytes:
            for line_end, mark in marks:
                new = new.replace(line_end, mark)
            return literal.written(new)

        return literal._replace(value=value, written=written)

    def _new_values(
        self,
        table: Definition,
        field: Field,
        cells: list[bytes],
        introducer: str | None,
        is_exempt: bool = False,
    ) -> Mapping[bytes, bytes]:
        column = self._column(table, field, introducer, is_exempt)
        declared = column.declared
        joined = b"\n".join(cells)
        if not joined.isascii():
            self.needs_label |= self._syntax.client != "utf-8"
        if (
            self._syntax.dialect == "mysql"
            and (exact := self._exact(field, cells, joined, introducer, declared)) is not None
        ):
            self.has_binary |= bool(exact)
            return exact
        if field.type == "bytea":
            return {}
        if self._syntax.dialect == "standard" and not (field.type or joined.isascii()):
            self._check_text(joined)
        if field.labels and (chosen := _by_labels(field, cells, declared)) is not None:
            return chosen
        changes = self._mend(column, cells)
        if changes:
            field.is_changed = True
        mended = list(map(changes.get, cells, cells)) if changes else cells
        joined = b"\n".join(mended) if changes else joined
        field.longest = max(field.longest, max(map(len, mended)))
        if field.charset != schema.UNNAMED or (
            self._is_by_a_tool and (changes or declared != "utf-8")
        ):
            table.hold(field, joined)
        self._has_astral = self._has_astral or schema.has_astral(joined)
        if introducer and introducer != "utf8mb4" and (changes or declared != "utf-8"):
            return {**{cell: cell for cell in cells if not cell.isascii()}, **changes}
        if self._hides_blobs and not (field.type or introducer):
            return {old: self._as_either(table, old, new) for old, new in changes.items()}
        return changes

    def _as_either(self, table: Definition, old: bytes, new: bytes) -> bytes:
        """A value that gives a column of text the new text, and a BLOB the old bytes."""
        text = new.decode()
        fitting = (
            label
            for label, codec in reversed(self._charsets.items())
            if old.decode(codec, "replace") == text
        )
        if (label := next(fitting, None)) is None:
            if _is_utf8(old):  # so it is mojibake, whose repair was asked for
                return new
            raise self._unsafe(
                f"a value of {table.name} would change even if it is a BLOB; dump the tables too"
            )
        self.has_binary = True
        self._charsets[label] = self._charsets.pop(label)
        self.notes += [_UNDEFINED] * (_UNDEFINED not in self.notes)
        if label not in schema.WRITTEN_ALIKE:
            return _in_hex(b"_%s " % label.encode(), old)
        quoted = dialects.writer("mysql", b"'", self._syntax.has_backslashes)(new)
        return _Exact(b"CONVERT(%s USING %s)" % (quoted, label.encode()))

    def _check_text(self, values: bytes) -> None:
        """Of an unknown table on an unknown server, which may have no other way to write bytes."""
        self._validities.add(is_utf8 := _is_utf8(values))
        if len(self._validities) > 1 or (not is_utf8 and _NOT_IN_TEXT.search(values)):
            raise self._unsafe("some bytes are not UTF-8, and may be binary data")

    def _exact(
        self,
        field: Field,
        cells: list[bytes],
        joined: bytes,
        introducer: str | None,
        declared: str | None,
    ) -> dict[bytes, bytes] | None:
        """If these values are not surely text, those that must be hex to keep their bytes."""
        prefix = b"_%s " % introducer.encode() if introducer else b""
        if not (field.is_binary or introducer in ("binary", *schema.WIDE)):
            if field.type or introducer:
                return None
            # Without its table, a value does not say what it is. A server sends text only in the
            # encoding that was asked for, and an introducer is right for text and for bytes.
            has_controls = _NOT_IN_TEXT.search(joined) is not None
            if declared == self._session == "utf-8" and self._is_by_a_tool and not _is_utf8(joined):
                pass
            elif not has_controls and (declared == "utf-8" or self._mend.is_text(cells)):
                return None
            elif declared and declared != "utf-8":
                if BY_NAME[declared].is_single_byte or not has_controls:
                    prefix = b"_%s " % self._client_label
                    self.notes += [_UNDEFINED] * (_UNDEFINED not in self.notes)
            elif not has_controls:
                return None  # it is in doubt, which the user will be told
        # Bytes that happen to be UTF-8 reach the server as they are.
        is_read_alike = not self._syntax.pair and (introducer or not prefix)
        is_kept = _is_utf8 if is_read_alike else bytes.isascii
        return {cell: _in_hex(prefix, cell) for cell in cells if not is_kept(cell)}


class _Exact(bytes):
    """What stands for a value, as it is to be written."""


def _in_hex(introducer: bytes, value: bytes) -> _Exact:
    return _Exact(introducer + b"0x" + value.hex().upper().encode())


def _codec(label: str) -> str | None:
    named = directives.MYSQL.read(label)
    return named.charset.name if named else None


def _is_utf8(data: bytes) -> bool:
    return find_fault(data) == len(data)


def _for_unistr(value: bytes) -> bytes:
    return re.sub(rb"[\0-\x1f]", lambda c: b"\\u%04x" % c[0][0], value.replace(b"\\", b"\\\\"))


def _by_labels(field: Field, cells: list[bytes], declared: str | None) -> dict[bytes, bytes] | None:
    """A value of an ENUM or a SET becomes what its labels became, or the server would drop it."""
    chosen: dict[bytes, bytes] = {}
    for cell in set(cells):
        as_read = decode(cell, BY_NAME[declared or "utf-8"], "replace").encode()
        for value in (as_read, cell):
            parts = value.split(b",") if field.type == "set" else [value]
            if all(part in field.labels for part in parts):
                chosen[cell] = b",".join(field.labels[part] for part in parts)
                break
        else:
            return None
    return {old: new for old, new in chosen.items() if old != new}
