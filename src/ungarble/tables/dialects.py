"""How each server writes strings, comments and names, and which of them wrote a dump.

The rules are those of "String Literals" and "Comments" in MySQL's manual, of "Lexical Structure"
and "COPY" in PostgreSQL's, and of "SQL Language Expressions" in SQLite's.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache
from typing import Literal, NamedTuple

from ungarble.tables import literals
from ungarble.transcode.edits import Splice, spliced

Dialect = Literal["mysql", "postgresql", "sqlite", "standard"]

MYSQL_TOOL = rb"(?im)^(?:--|#) *(?:mysql|mariadb|phpmyadmin)[\w -]*dump|^/\*M?!\d"
# What only the makers of dumps write, and then what a script for one server gives away.
_SIGNS: tuple[tuple[Dialect, bytes], ...] = (
    ("postgresql", rb"\A(?:\xef\xbb\xbf)?--\s+-- PostgreSQL database"),
    ("sqlite", rb"\A(?:\xef\xbb\xbf)?(?:/\*.*\*/\s*)?(?:PRAGMA foreign_keys|BEGIN TRANSACTION;)"),
    ("mysql", MYSQL_TOOL),
    ("postgresql", rb"(?im)^set client_encoding|^copy .* from stdin;"),
    ("mysql", rb"(?im)^\s*(?:create table|insert into)[a-z ]*`|^\) *(?:engine|type) ?="),
    ("mysql", rb"(?im)^set names ['\"]?(?!win|iso|utf8\W|unicode)|[(,] ?_binary ?'|\) charset="),
    ("standard", rb"(?im)^\s*insert into [^;']*?\bvalues\s*\("),
)
# Scripts for SQL Server, Oracle and Firebird end their statements in other ways.
_OTHER_ENDS = rb"(?im)^(?:go|/|set term .*)\s*$"
_BACKSLASHED_QUOTE = rb"\\\"|\\'[^,)]"

_DOUBLE_BYTE = {
    ("shift_jis", "cp932"): (rb"[\x81-\x9f\xe0-\xfc]", rb"[\x40-\x7e\x80-\xfc]"),
    ("gbk", "gb18030", "cp949"): (rb"[\x81-\xfe]", rb"[\x40-\x7e\x80-\xfe]"),
    ("big5", "cp950"): (rb"[\xa1-\xf9]", rb"[\x40-\x7e\xa1-\xfe]"),
}
_MYSQL_ESCAPES = dict(zip(b"0bnrtZ\\'\"", b"\0\b\n\r\t\x1a\\'\"", strict=True))
_POSTGRESQL_ESCAPES = dict(zip(b"bfnrtv\\'", b"\b\f\n\r\t\v\\'", strict=True))
_NUMERIC_ESCAPE = rb"[0-7]{1,3}|x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{4}|U000[0-9a-fA-F]{5}"
_LEAD, _TRAIL, _UNUSUAL = 1, 2, 255  # in the tables that `literals` takes


def dialect_of(head: bytes) -> Dialect | None:
    """None for a script that is no dump, and is better read as text."""
    dialect = next((dialect for dialect, sign in _SIGNS if re.search(sign, head)), None)
    if dialect == "postgresql" and b"\n" not in head:  # an editor's line ends, which psql refuses
        return None
    if dialect != "standard":
        return dialect
    if re.search(_OTHER_ENDS, head):
        return None
    return "mysql" if re.search(_BACKSLASHED_QUOTE, head) else dialect


class Syntax(NamedTuple):
    """What statements of the dump itself may change."""

    dialect: Dialect
    has_backslashes: bool
    client: str | None = None
    """The codec in which the server would read what follows."""
    delimiter: bytes = b";"

    @property
    def pair(self) -> tuple[bytes, bytes] | None:
        """Patterns for the bytes of a character, where the second may look like ASCII."""
        return next((pair for names, pair in _DOUBLE_BYTE.items() if self.client in names), None)

    def unescaped(self, raw: bytes, quote: bytes, has_backslashes: bool) -> bytes:
        """The value of what stands between quotes, or between tabs."""
        is_mysql = self.dialect == "mysql"
        escapes = _MYSQL_ESCAPES if is_mysql else _POSTGRESQL_ESCAPES
        patterns = [b"".join(self.pair or [b"(?!)"]), b"(%s)" % (quote * 2 or b"(?!)")]
        patterns += [rb"\\(%s|.)" % (b"(?!)" if is_mysql else _NUMERIC_ESCAPE)] * has_backslashes

        def meaning(found: re.Match[bytes]) -> bytes:
            if found.lastindex != 2:
                return quote if found.lastindex else found[0]
            code = found[2]
            if is_mysql and code in b"%_":
                return found[0]
            if not is_mysql and code[:1] in b"01234567":
                return bytes([int(code, 8) & 0xFF])
            if len(code) > 1:
                number = int(code[1:], 16)
                return bytes([number]) if code[:1] == b"x" else chr(number).encode(errors="replace")
            return bytes([escapes.get(code[0], code[0])])

        return re.sub(b"|".join(patterns), meaning, raw, flags=re.DOTALL)


@cache
def writer(dialect: Dialect, quote: bytes, has_backslashes: bool) -> Callable[[bytes], bytes]:
    """What writes a value as the server's own dump would, with its quotes. COPY has none."""
    escapes = bytearray(256)
    if has_backslashes and dialect == "mysql":
        letters, meanings = b"0nrZ'\"\\", _MYSQL_ESCAPES
    else:
        letters, meanings = b"\\" * has_backslashes if quote else b"bfnrtv\\", _POSTGRESQL_ESCAPES
    for byte in quote:
        escapes[byte] = _UNUSUAL
    for letter in letters:
        escapes[meanings[letter]] = letter
    table = bytes(escapes)
    return lambda value: literals.quoted(value, quote, table)


@cache
def scanner_tables(syntax: Syntax) -> tuple[bytes, bytes]:
    """The `pairs` and the `escapes` of a `literals.Scanner`."""
    lead, trail = syntax.pair or (b"(?!)", b"(?!)")
    values = [bytes([byte]) for byte in range(256)]
    escapes = _MYSQL_ESCAPES if syntax.dialect == "mysql" else _POSTGRESQL_ESCAPES
    return (
        bytes(_LEAD * bool(re.match(lead, b)) | _TRAIL * bool(re.match(trail, b)) for b in values),
        bytes(escapes.get(byte, _UNUSUAL) for byte in range(256)),
    )


@cache
def tokens(syntax: Syntax) -> re.Pattern[bytes]:
    """Matches anywhere, with a group for each kind. `open` is the start of one that has no end."""
    is_mysql, is_postgresql = syntax.dialect == "mysql", syntax.dialect == "postgresql"
    pair = b"".join(syntax.pair) + b"|" if syntax.pair else b""

    def quoted(quote: bytes, has_backslashes: bool) -> bytes:
        special = quote + rb"\\" * has_backslashes
        run = b"[^%s]" % special if pair else b"[^%s]++" % special
        escape = rb"|\\." * has_backslashes
        return b"%s(?:%s%s%s|%s)*+%s" % (quote, pair, run, escape, quote * 2, quote)

    strings = [quoted(b"'", syntax.has_backslashes)]
    strings += [quoted(b'"', syntax.has_backslashes)] * is_mysql
    strings[:0] = [b"(?<=[eE])" + quoted(b"'", True)] * is_postgresql
    if is_mysql:
        # `/*!40101 ... */` is code, unless it is for a version that will never come.
        comment = rb"(?:--(?![^\s])|#)[^\r\n]*+|/\*(?!M?!(?!999999)).*?\*/"
        names, version = [quoted(b"`", False)], rb"/\*M?!\d*+|\*/"
    else:
        comment, version = rb"--[^\r\n]*+|/\*.*?\*/", b"(?!)"
        names = [quoted(b'"', False), *[quoted(b"`", False), rb"\[[^]']*+\]"] * (not is_postgresql)]
    dollar = rb"\$(?:[A-Za-z_\x80-\xff][\w\x80-\xff]*+)?\$" if is_postgresql else b"(?!)"
    kinds = {
        b"end": re.escape(syntax.delimiter),
        b"blank": rb"\s++|\A\xef\xbb\xbf",
        b"comment": comment,
        b"version": version,
        b"string": b"|".join(strings),
        b"name": b"|".join(names),
        b"body": b"(?P<tag>%s).*?(?P=tag)" % dollar,
        b"open": rb"['\"`]|/\*|" + dollar,
        b"word": rb"(?:%s[\w\x80-\xff])(?:%s[\w\x80-\xff%s])*+"
        % (pair, pair, b"$" * is_postgresql),
        b"sign": b".",
    }
    return re.compile(b"|".join(b"(?P<%s>%s)" % each for each in kinds.items()), re.DOTALL)


class Statement(NamedTuple):
    text: bytes
    code: bytes
    """As long as `text`, in lower case, with nothing in its strings and comments to mislead."""

    def replaced(self, changes: list[Splice]) -> bytes:
        return spliced(self.text, changes)
