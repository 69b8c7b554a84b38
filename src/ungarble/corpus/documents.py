"""What every kind of input is turned into, and how it is to be read."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ungarble.display import error_text

FaultKind = Literal[
    "http",
    "robots",
    "fetch",
    "archive",
    "file",
    "size",
    "processing",
    "binary",
    "asset",
    "redirect",
    "revisit",
]


class Fault(NamedTuple):
    kind: FaultKind
    message: str


@dataclass(slots=True)
class Document:
    source: str  # the list, archive or file that it came from
    url: str | None = None
    final_url: str | None = None
    status: int | None = None
    content_type: str | None = None
    content_language: str | None = None
    offset: int | None = None  # of its record in an archive
    line: int | None = None  # of its URL in a list
    date: str | None = None
    record_id: str | None = None
    redirect: str | None = None  # a target that was not followed
    raw_file: str | None = None
    body: bytes = b""
    truncated: bool = False
    is_found: bool = False  # in an archive or a folder, and not asked for by name
    is_extracted: bool = False  # the text of a page, as in a WET file
    frames: list["Document"] = field(default_factory=list)
    fault: Fault | None = None


@dataclass(frozen=True)
class RowOptions:
    """All that a shard's rows depend on, besides its input."""

    main: bool
    markdown: bool
    repair: bool
    txt: bool
    language: str | None
    encodings: tuple[str, ...] | None
    max_bytes: int


def http_fault(status: int, reason: str | None) -> Fault | None:
    """None for a status that comes with the document."""
    return None if 200 <= status < 300 else Fault("http", f"HTTP {status} {reason or ''}".strip())


def size_fault(limit: int) -> Fault:
    return Fault("size", f"larger than the limit of {limit:,} bytes; raise it with --max-size")


def file_fault(error: Exception) -> Fault:
    cause = error_text(error) or type(error).__name__
    answer = getattr(error.__cause__, "response", None)  # S3's, whose words alone say little
    status = isinstance(answer, dict) and answer.get("ResponseMetadata", {}).get("HTTPStatusCode")
    return Fault("file", f"HTTP {status}: {cause}" if status else cause)
