"""What a dump says of its tables: which columns are binary, and which text each can hold.

A MySQL table whose text no longer fits its character set moves to utf8mb4, with the tables that
share keys of text with it, and its database. PostgreSQL has one encoding for a whole database.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from ungarble.declared.directives import MYSQL
from ungarble.tables.dialects import Statement

NAME = rb"(?:`[^`]*+`|\"[^\"]*+\"|'[^']*+'|\[[^]]*+\]|[\w$\x80-\xff]++)"
QUALIFIED = rb"%s(?:\.%s)*+" % (NAME, NAME)
UNNAMED = "the default"  # of the database that it will be loaded into, which may be latin1
WIDE = ("ucs2", "utf16", "utf16le", "utf32")
# MySQL writes these exactly as Python's codecs do. The others differ here and there.
WRITTEN_ALIKE = (
    "cp850",
    "cp852",
    "cp1257",
    "koi8r",
    "latin2",
    "latin5",
    "cp1250",
    "cp1251",
    "latin1",
)
LEGACY_CHARSETS = {
    label: named.name
    for label in (
        *[
            "big5",
            "cp866",
            "cp932",
            "cp1256",
            "eucjpms",
            "euckr",
            "gb18030",
            "gbk",
            "greek",
            "hebrew",
        ],
        *("koi8u", "latin7", "macce", "macroman", "tis620", *WRITTEN_ALIKE),
    )
    if (named := MYSQL.read(label))
} | {"euckr": "cp949"}
_HOLDS_ALL = ("utf8mb4", "gb18030", "binary", *WIDE[1:])
_HOLDS_THE_BMP = ("utf8", "utf8mb3", "ucs2")
_CHARSET = re.compile(rb"\b(?:charset|character\s+set)(?:\s*=\s*|\s+)['\"`]?(\w+)")
_COLLATE = re.compile(rb"\bcollate(?:\s*=\s*|\s+)['\"`]?(([a-z0-9]+)_\w+)")
_BINARY_TYPE = (
    r"\w*blob|(?:var)?binary|bit|vector|geom\w+|(?:multi)?(?:point|linestring|polygon)|bytea"
)
_TEXT_TYPE = r"n?(?:var)?char\w*|\w*text|enum|set"
_NO_COLUMN = rb"(?:primary|unique|key|index|fulltext|spatial|constraint|foreign|check|period)\b"
_KEY = re.compile(
    rb"\b(primary\s+key|unique|(?:foreign|fulltext|spatial)\s+key|key|index)\b"
    rb"[^(),]*\(((?:[^()]|\(\d+\))*+)\)(?:\s*references\s+(%s))?" % QUALIFIED
)
_INDEX = rb"\s*create\s+(unique\s+)?index\s[^(]*?\bon\s+(?:only\s+)?(%s)[^(]*\((.*)\)" % QUALIFIED
# Those that utf8mb4 has a collation for, in MySQL and in MariaDB.
_LANGUAGES = "croatian czech danish estonian german2 hungarian lithuanian polish spanish turkish"
_WIDER = {"tinytext": (0xFF, b"text"), "text": (0xFFFF, b"mediumtext")}
_WIDER["mediumtext"] = 0xFFFFFF, b"longtext"
_BYTES_A_CHARACTER = 4
_LONGEST_OLD_KEY, _LONGEST_ROW = 767, 0xFFFF
_ASCII = bytes(range(128))
_C1_OF_LATIN1 = re.compile("[\x81\x8d\x8f\x90\x9d]")  # which MySQL's latin1 has, unlike cp1252


@dataclass
class Field:
    name: str
    type: str = ""
    """Empty if the dump does not say."""
    charset: str | None = None
    length: int = 0
    type_at: int = 0
    labels: dict[bytes, bytes] = field(default_factory=dict)
    """Of an ENUM or a SET: each as it was, and as it now is."""
    longest: int = 0
    """Of its values beyond ASCII, in bytes."""
    is_changed: bool = False

    @property
    def is_binary(self) -> bool:
        return self.charset == "binary" or re.fullmatch(_BINARY_TYPE, self.type) is not None

    def may_outgrow(self, size: int) -> bool:
        """Whether so many bytes of a code page could be too many for its type, in UTF-8."""
        return (
            self.type in _WIDER and size * _BYTES_A_CHARACTER > _WIDER[self.type][0] >= self.longest
        )

    @property
    def is_text(self) -> bool:
        return re.fullmatch(_TEXT_TYPE, self.type) is not None


@dataclass
class Definition:
    name: str
    database: str = ""
    fields: list[Field] = field(default_factory=list)
    keys: list[tuple[bool, list[tuple[str, int]]]] = field(default_factory=list)
    """Whether each is unique, and its columns with the lengths of their prefixes."""
    partners: list[str] = field(default_factory=list)
    """The tables that its columns of text refer to."""
    misfits: set[str] = field(default_factory=set)
    """The character sets that it must leave."""
    options_at: int = 0

    def named(self, name: str) -> Field:
        return next((f for f in self.fields if f.name.lower() == name.lower()), None) or Field(name)

    def hold(self, column: Field, text: bytes) -> None:
        charset = column.charset
        if charset and charset not in self.misfits and not _fits(text, charset):
            self.misfits.add(charset)


def _fits(text: bytes, charset: str) -> bool:
    if charset in _HOLDS_ALL or text.isascii():
        return True
    if charset in _HOLDS_THE_BMP:
        return not has_astral(text)
    charset = "latin1" if charset == UNNAMED else charset
    if (named := MYSQL.read(charset)) is None:
        return False
    string = text.translate(None, _ASCII).decode(errors="replace")
    string = _C1_OF_LATIN1.sub("", string) if charset == "latin1" else string
    return string.encode(named.name, "ignore").decode(named.name, "ignore") == string


def has_astral(text: bytes) -> bool:
    return any(lead in text for lead in b"\xf0\xf1\xf2\xf3\xf4")


def unquoted(name: bytes) -> str:
    """The last part of a qualified name."""
    last: bytes = (re.findall(NAME, name) or [name])[-1]
    return (last[1:-1] if last[:1] in b"`\"'[" else last).decode(errors="replace")


def items(code: bytes, start: int) -> Iterator[tuple[int, int]]:
    """The spans between the commas of the brackets that open at `start`."""
    depth, at = 0, start + 1
    for found in re.compile(rb"[(),]").finditer(code, start):
        depth += (found[0] == b"(") - (found[0] == b")")
        if not depth or (depth == 1 and found[0] == b","):
            yield at, found.start()
            at = found.end()
        if not depth:
            return


def _charset_in(code: bytes, start: int, end: int) -> str | None:
    found = _CHARSET.search(code, start, end) or _COLLATE.search(code, start, end)
    return found.groups()[-1].decode() if found else None


class Schema:
    def __init__(self) -> None:
        self._database = ""
        self._defaults: dict[str, str | None] = {}
        self._tables: dict[tuple[str, str], Definition] = {}
        self._all: list[Definition] = []

    def table(self, name: str) -> Definition:
        return self._tables.get((self._database, name)) or Definition(name)

    def take(self, statement: Statement, before: Statement) -> Callable[[], bytes] | None:
        """Learn from a statement, which was `before` until its text was mended.

        For one that may have to change, returns what gives its text after `settle`.
        """
        text, code = statement
        kinds = rb"\s*(create|alter|use)\s+(?:(?:or replace|temporary|unlogged)\s+)*+"
        kinds += rb"(?:(table|database|schema)\s+)?(?:if not exists\s+|only\s+)?(%s)\s*" % QUALIFIED
        if found := re.match(_INDEX, code):
            table = self.table(unquoted(text[slice(*found.span(2))]))
            table.keys.append((bool(found[1]), _parts(statement, *found.span(3))))
            return None
        if not (found := re.match(kinds, code)):
            return None
        verb, kind, name = found[1], found[2], unquoted(text[slice(*found.span(3))])
        if verb == b"use":
            self._database = name
        elif kind == b"table" and verb == b"alter":
            self._take_keys(self.table(name), statement, found.end())
        elif kind == b"table" and code.startswith(b"(", found.end()):
            table = self._take_table(name, statement, found.end(), before)
            return lambda: _moved_table(table, statement)
        elif kind in (b"database", b"schema"):
            self._defaults.setdefault(name, _charset_in(code, found.end(), len(code)))
            return lambda: self._moved_database(name, statement)
        return None

    def _take_table(
        self, name: str, statement: Statement, at: int, before: Statement
    ) -> Definition:
        text, code = statement
        table = self._tables[self._database, name] = Definition(name, self._database)
        self._all.append(table)
        spans = list(items(code, at))
        default = _charset_in(code, spans[-1][1] if spans else at, len(code))
        default = default or self._defaults.get(self._database) or UNNAMED
        table.options_at = spans[-1][1] + 1 if spans else at
        old_spans = items(before.code, before.code.find(b"("))
        column = re.compile(rb"\s*+(?!%s)(%s)\s*(\w*)(?:\s*\((\d{1,9})\))?" % (_NO_COLUMN, NAME))
        for (start, end), old in zip(spans, old_spans, strict=False):
            if found := column.match(code, start, end):
                each = Field(unquoted(text[slice(*found.span(1))]), found[2].decode() or "any")
                each.length, each.type_at = int(found[3] or 0), found.start(2)
                table.fields.append(each)
                if each.is_text:
                    each.charset = _charset_in(code, found.end(), end) or default
                if each.type in ("enum", "set"):
                    labels = _labels(before, *old), _labels(statement, start, end)
                    each.labels = dict(zip(*labels, strict=False))
                    table.hold(each, b"".join(each.labels.values()))
                if value := re.compile(rb"\bdefault\s+('[^']*')").search(code, start, end):
                    table.hold(each, text[slice(*value.span(1))])
                if re.compile(rb"\b(?:unique|primary)\b").search(code, found.end(), end):
                    table.keys.append((True, [(each.name, 0)]))
        self._take_keys(table, statement, at)
        return table

    def _take_keys(self, table: Definition, statement: Statement, at: int) -> None:
        text, code = statement
        for key in _KEY.finditer(code, at):
            parts = _parts(statement, *key.span(2))
            if key[3] and any(table.named(name).is_text for name, _ in parts):
                table.partners.append(unquoted(text[slice(*key.span(3))]))
            elif not key[1].startswith((b"f", b"s")):
                table.keys.append((key[1].startswith((b"p", b"u")), parts))

    def settle(self) -> Iterator[str]:
        """Decide what moves, and say what that may break."""
        pairs = [
            (table, partner)
            for table in self._all
            for name in table.partners
            if (partner := self._tables.get((table.database, name)))
        ]
        while uneven := [(one, other) for one, other in pairs if one.misfits != other.misfits]:
            for one, other in uneven:
                one.misfits = other.misfits = one.misfits | other.misfits
        for table in self._all:
            yield from _risks(table)

    def _moved_database(self, name: str, statement: Statement) -> bytes:
        misfits = {each for table in self._all if table.database == name for each in table.misfits}
        return statement.replaced(list(_moves(statement.code, misfits)))


def _parts(statement: Statement, start: int, end: int) -> list[tuple[str, int]]:
    """The columns of a key, with the lengths of their prefixes."""
    part = re.compile(rb"(%s)(?:\((\d{1,9})\))?[^,]*" % NAME)
    return [
        (unquoted(statement.text[slice(*each.span(1))]), int(each[2] or 0))
        for each in part.finditer(statement.code, start, end)
    ]


def _labels(statement: Statement, start: int, end: int) -> list[bytes]:
    """Without quotes. Only those beyond ASCII are looked up, which hardly ever have escapes."""
    spans = items(statement.code, statement.code.find(b"(", start, end))
    return [statement.text[at:stop].strip()[1:-1].replace(b"''", b"'") for at, stop in spans]


def collation_for(old: bytes) -> bytes:
    """The nearest in utf8mb4. One that tells upper case from lower must go on doing so."""
    charset, _, rest = old.lower().partition(b"_")
    language = rest.partition(b"_")[0]
    if charset.decode() in _HOLDS_THE_BMP and b"mysql500" not in rest and b"tolower" not in rest:
        return b"utf8mb4_" + rest
    if rest.endswith((b"bin", b"_cs")):
        return b"utf8mb4_bin"
    return b"utf8mb4_%s_ci" % (language if language.decode() in _LANGUAGES.split() else b"general")


def _moves(code: bytes, charsets: set[str]) -> Iterator[tuple[int, int, bytes]]:
    for found in _CHARSET.finditer(code):
        if found[1].decode() in charsets:
            # The default collation differs between servers, and between their versions.
            rest = re.compile(rb"['\"`]|\s*(?:default\s+)?collate|\s*binary").match(
                code, found.end()
            )
            is_cast = code.count(b"(", 0, found.start()) > code.count(b")", 0, found.start()) + 1
            added = b"" if rest or is_cast else b" COLLATE utf8mb4_general_ci"
            yield *found.span(1), b"utf8mb4" + added
    for found in _COLLATE.finditer(code):
        if found[2].decode() in charsets:
            yield *found.span(1), collation_for(found[1])


def _moved_table(table: Definition, statement: Statement) -> bytes:
    changes = list(_moves(statement.code, table.misfits))
    if UNNAMED in table.misfits:
        named = b" DEFAULT CHARSET=utf8mb4 COLLATE utf8mb4_general_ci"
        changes.append((table.options_at, table.options_at, named))
    for each in table.fields:
        most, wider = _WIDER.get(each.type, (0, b""))
        is_utf8 = each.charset in table.misfits or str(each.charset).startswith("utf8")
        if wider and each.longest > most and is_utf8:
            changes.append((each.type_at, each.type_at + len(each.type), wider))
    return statement.replaced(changes)


def _risks(table: Definition) -> Iterator[str]:
    moved = [each for each in table.fields if each.charset in table.misfits]
    if table.misfits:
        yield f"also moved {table.name} from {' and '.join(sorted(table.misfits))} to utf8mb4"
    if sum(each.length for each in moved) * _BYTES_A_CHARACTER > _LONGEST_ROW:
        yield f"a row of {table.name} may get too long in utf8mb4; make a VARCHAR of it TEXT"
    for is_unique, parts in table.keys:
        columns = [(table.named(name), prefix) for name, prefix in parts]
        key = f"{table.name} ({', '.join(name for name, _ in parts)})"
        characters = sum(prefix or each.length for each, prefix in columns if each in moved)
        if (size := characters * _BYTES_A_CHARACTER) > _LONGEST_OLD_KEY:
            yield (
                f"the index on {key} may get too long: {size:,} bytes, where old row formats"
                " allow 767, MyISAM 1,000 and InnoDB 3,072"
            )
        if is_unique and any(each.is_changed or each in moved for each, _ in columns):
            yield f"the unique key on {key} may collide, if mended values compare equal"


def in_utf8(statement: Statement) -> bytes:
    """PostgreSQL's CREATE DATABASE, whose locale must suit its encoding."""
    text = statement.text
    if re.search(rb"(?i)\bencoding\s*=?\s*'utf-?8'", text):
        return text
    text = re.sub(rb"(?i)(\bencoding\s*=?\s*)'\w+'", rb"\1'UTF8'", text)
    locale = rb"(\b(?i:locale|lc_collate|lc_ctype)\s*=?\s*'[a-z]{2,3}_[A-Z]{2})[^']*"
    return re.sub(locale, rb"\1.UTF-8", text)
