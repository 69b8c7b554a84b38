"""What an audit says of one page, and its JSON. Text here is raw: escape it for display."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from types import UnionType
from typing import Any, Literal, NamedTuple, Union, get_args, get_origin, get_type_hints

import ungarble

# Of the JSON. It goes up only when a field is removed or changes its meaning.
FORMAT = 1

Severity = Literal["error", "warning", "info"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")  # the worst first
Outcome = Literal["right", "garbled", "guesses"]
Kind = Literal[
    "page", "template", "script", "style", "xml", "json", "csv", "text", "robots", "captions"
]


class Fix(NamedTuple):
    """What to do, with the exact text for each place where it can be done."""

    advice: str
    command: str | None = None
    html: str | None = None
    nginx: str | None = None
    apache: str | None = None

    @property
    def snippets(self) -> list[tuple[str, str]]:
        """(place, text) for each that applies."""
        places = ("run", "HTML", "nginx", "Apache")
        return [(place, text) for place, text in zip(places, self[1:], strict=True) if text]


class Finding(NamedTuple):
    code: str
    severity: Severity
    message: str
    fix: Fix


class Meta(NamedTuple):
    """A <meta> tag that declares an encoding. It takes the bytes from `offset` up to `end`."""

    label: str
    offset: int
    end: int
    in_head: bool


class Sight(NamedTuple):
    """What one reader makes of a page. Where it guesses, the rest may be unknown."""

    outcome: Outcome
    encoding: str | None = None
    source: str | None = None  # what it goes by: bom, header, meta, xml, content or default
    title: str | None = None
    sample: str | None = None


class Origin(NamedTuple):
    """The same page from the origin server."""

    url: str
    error: str | None = None
    header_charset: str | None = None
    encoding: str | None = None
    label: str | None = None


@dataclass(frozen=True, slots=True)
class PageAudit:
    """A page, or another file of a site: see `kind`."""

    url: str | None  # for a file, its path
    final_url: str | None = None
    status: int | None = None
    error: str | None = None  # why it could not be audited
    skipped: str | None = None  # why it need not be
    content_type: str | None = None  # None where no server is known, "" where one sent none
    header_charset: str | None = None
    bom: str | None = None
    metas: tuple[Meta, ...] = ()
    meta_offset: int | None = None
    encoding: str | None = None
    label: str | None = None
    confidence: float | None = None
    title: str | None = None
    sample: str | None = None
    findings: tuple[Finding, ...] = ()  # the worst first
    readers: dict[str, Sight] = field(default_factory=dict)
    origin: Origin | None = None
    kind: Kind = "page"
    file: str | None = None  # its path within the site's folder, if that is known
    named_by: str | None = None  # the first page that loads it or links to it
    has_integrity: bool = False  # a page holds its hash, so its bytes must not change
    submits: str | None = None  # the encoding of its forms and queries, if not UTF-8
    ignored: tuple[str, ...] = ()  # the codes that --ignore took out of `findings`
    true_charset: str | None = None  # what to declare for it as it stands, if browsers can read it
    is_assembled: bool = False  # the server makes it of more than its `file`
    includes: tuple[str, ...] = ()  # on this disk, the files that go into it
    head_in: str | None = None  # the one of those that holds its head
    copies: tuple[str, ...] = ()  # the suffixes of compressed copies that lie beside it, or may

    @property
    def is_audited(self) -> bool:
        return self.error is None and self.skipped is None

    @property
    def has_failed(self) -> bool:
        """Whether something that was asked for could not be checked."""
        return bool(self.error or (self.origin and self.origin.error))

    @property
    def severity(self) -> Severity | None:
        """That of the worst finding. A page that could not be checked counts as an error."""
        if self.has_failed:
            return "error"
        return self.findings[0].severity if self.findings else None

    def has(self, *codes: str) -> bool:
        return any(finding.code in codes for finding in self.findings)

    def as_dict(self) -> dict[str, Any]:
        """A line of `ungarble audit --json`."""
        fields = {name: getattr(self, name) for name in self.__dataclass_fields__}
        nested = {
            **{name: list(fields[name]) for name in ("ignored", "includes", "copies")},
            "metas": [meta._asdict() for meta in self.metas],
            "findings": [each._asdict() | {"fix": each.fix._asdict()} for each in self.findings],
            "readers": {name: sight._asdict() for name, sight in self.readers.items()},
            "origin": self.origin and self.origin._asdict(),
        }
        return {"format": FORMAT} | fields | nested


def rank(severity: Severity | None) -> int:
    """Sorts the worst first."""
    return len(SEVERITIES) if severity is None else SEVERITIES.index(severity)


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
