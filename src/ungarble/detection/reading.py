"""Bytes to text once their encoding is known, each part of mixed input in its own encoding."""

from __future__ import annotations

from ungarble.charsets import decoding
from ungarble.charsets.registry import BY_NAME
from ungarble.detection import mixture

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from ungarble.charsets.registry import Charset
    from ungarble.detection.plans import Plan

    Piece = tuple[int, int, Charset]

_ASCII, _UTF8 = BY_NAME["ascii"], BY_NAME["utf-8"]
_UTF8_BOM = b"\xef\xbb\xbf"


class NotTextError(ValueError):
    """The bytes are binary data. `format` names its kind, where the signature is known."""

    def __init__(self, format: str | None = None) -> None:
        super().__init__(format)
        self.format = format

    def __str__(self) -> str:
        if self.format in ("gzip", "zlib", "bzip2", "xz", "zstd"):
            return f"this is {self.format} data, not text; decompress it first"
        what = f"{self.format} data" if self.format else "binary data"
        return f"this is {what}, not text; open it with a program for its format"


def read(data: bytes, plan: Plan, errors: str = "replace", at_start: bool = True) -> str:
    """The text of an input or, unless its encoding is wide or has shifts, of some of its lines."""
    if plan.charset is None:
        raise NotTextError(plan.format)
    texts = []
    for start, end, charset in pieces(data, plan, at_start):
        try:
            texts.append(decoding.decode(data[start:end], charset, errors))
        except UnicodeDecodeError as error:
            error.object, error.start, error.end = data, start + error.start, start + error.end
            raise
    return "".join(texts)


def pieces(data: bytes, plan: Plan, at_start: bool = True) -> Iterator[Piece]:
    """(start, end, encoding) for each stretch in one encoding; a cut character is "ascii"."""
    main, end = plan.charset, 0
    assert main is not None
    if plan.is_literal:
        other, spans = main, ()
    elif main.is_utf8:
        end = len(_UTF8_BOM) if at_start and data.startswith(_UTF8_BOM) else 0
        main, other = _UTF8, plan.legacy or _UTF8
        spans = mixture.legacy_spans(data, other, plan.leads) if plan.legacy else ()
    elif main.is_legacy:
        if at_start and plan.starts_cut:
            yield 0, (end := 1), _ASCII
        other, spans = _UTF8, mixture.utf8_spans(data, main, plan.legacy is not None)
    else:
        other, spans = main, ()
    for start, stop in spans:
        if start > end:
            yield end, start, main
        if stop > end:
            yield max(start, end), stop, other
            end = stop
    if end < len(data):
        yield end, len(data), main
