"""Open the JSON Lines of an earlier audit."""

import json
import os
from collections.abc import Iterator
from functools import cache
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import ungarble
from ungarble.audit.results import FORMAT, PageAudit

SUFFIXES = (".jsonl", ".json", ".ndjson")

_fields_of = cache(get_type_hints)


def read_results(path: str | os.PathLike[str]) -> Iterator[PageAudit]:
    """The pages that `--json` printed, in this release or an earlier one.

    A line that cannot be read gives a page whose `error` says why. Raises OSError, or
    NotTextError for a binary file.
    """
    with ungarble.open(path) as lines:  # PowerShell saves redirected output as UTF-16
        for number, line in enumerate(lines, 1):
            if line.strip():
                try:
                    yield _page(line)
                except ValueError as error:
                    yield PageAudit(f"{path}:{number}", error=str(error))


def _page(line: str) -> PageAudit:
    try:
        row = json.loads(line)
        if row["format"] > FORMAT:
            raise ValueError(f"saved in format {row['format']}; upgrade ungarble to read it")
        page: PageAudit = _load(PageAudit, row | {"findings": row["findings"]})
    except (json.JSONDecodeError, RecursionError, TypeError, KeyError):
        raise ValueError("not a whole line of 'ungarble audit --json'") from None
    return page


def _load(kind: Any, value: Any) -> Any:
    """`value` as a `kind`, or TypeError. Fields that a later release has added are passed over."""
    outer, inner = get_origin(kind), get_args(kind)
    if outer in (Union, UnionType):
        return None if value is None else _load(inner[0], value)
    if outer is Literal and value in inner:
        return value
    if outer is tuple and type(value) is list:
        return tuple(_load(inner[0], item) for item in value)
    if outer is dict and type(value) is dict:
        return {name: _load(inner[1], item) for name, item in value.items()}
    if outer is None and type(value) is dict and (fields := _fields_of(kind)):
        return kind(**{name: _load(fields[name], value[name]) for name in fields.keys() & value})
    if type(value) is kind or (kind is float and type(value) is int):
        return value
    raise TypeError(kind)
