"""The scanner of rows stays within any bytes, and reads values as the tokenizer does."""

import random

import pytest

from ungarble.tables.dialects import Syntax, scanner_tables
from ungarble.tables.literals import Scanner

PIECES = [bytes([byte]) for byte in b"''''\\\\(),,; \t\r\n-enu0\x95\xe9\xff"]


@pytest.mark.parametrize("client", [None, "cp932"])
@pytest.mark.parametrize("dialect", ["mysql", "postgresql"])
def test_any_bytes(dialect, client):
    rng, syntax, seen = random.Random(0), Syntax(dialect, dialect == "mysql", client), 0
    for _ in range(3_000):
        data = b"(" + b"".join(rng.choices(PIECES, k=rng.randrange(24)))
        for quote in (b"'", b""):
            scanner = Scanner(data, *scanner_tables(syntax), syntax.has_backslashes)
            if quote:
                assert 0 <= scanner.rows(rng.choice([0, 0, -5, 99]), b"e", 99)[0] <= len(data)
            else:
                scanner.fields(rng.choice([0, -5, 3]), 99)
            for spans, values in scanner.columns.values():
                for (start, end), value in zip(spans, values, strict=True):
                    if value is not None and (quote or dialect == "postgresql"):
                        raw = data[start + len(quote) : end - len(quote)]
                        has_backslashes = syntax.has_backslashes or not quote
                        assert value == syntax.unescaped(raw, quote, has_backslashes), data
                        seen += 1
    assert seen > 10
