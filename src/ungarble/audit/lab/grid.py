"""True encoding × header × meta × its offset × byte order mark.

What to expect of each page follows from which labels were made wrong, and where they were put.
"""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from ungarble.audit.lab import samples
from ungarble.audit.lab.building import BOM, Case, Sample, document, meta_tag, with_meta_at
from ungarble.audit.results import Severity

_WINDOW = 1024
# Each text, with the wrong label that it gets and what browsers call that.
_TRUTHS = (
    (samples.UTF8, "iso-8859-1", "windows-1252"),
    (samples.CYRILLIC, "koi8-r", "KOI8-R"),
    (samples.WESTERN, "utf-8", "UTF-8"),
    (samples.JAPANESE, "windows-1252", "windows-1252"),
    (samples.CHINESE, "utf-8", "UTF-8"),
)


class _Label(NamedTuple):
    written: str
    in_browser: str
    is_right: bool


def grid() -> Iterator[Case]:
    for sample, wrong, wrong_in_browser in _TRUTHS:
        labels = (
            _Label(sample.label.lower(), sample.label, True),
            _Label(wrong, wrong_in_browser, False),
        )
        metas = [(label, offset) for label in labels for offset in _offsets(label)]
        for header, (meta, offset), has_bom in product(
            (None, *labels), [(None, 0), *metas], (False, True)
        ):
            yield _case(sample, header, meta, offset, has_bom)


def _offsets(label: _Label) -> tuple[int, ...]:
    """First; the last place within the window, and the next; past BeautifulSoup's; far out."""
    last = _WINDOW - len(meta_tag(label.written))
    return 0, last, last + 1, 4096, 131_072


def _case(
    sample: Sample, header: _Label | None, meta: _Label | None, offset: int, has_bom: bool
) -> Case:
    mark = BOM if has_bom else b""
    bom = _Label("utf-8", "UTF-8", sample is samples.UTF8) if has_bom else None
    offset = max(offset, len(mark))
    html = with_meta_at(sample, meta.written, offset - len(mark)) if meta else document(sample)
    is_late = meta is not None and offset + len(meta_tag(meta.written)) > _WINDOW
    obeyed = bom or header or meta
    name = [sample.label.lower(), f"header-{header.written if header else 'none'}"]
    name += [f"meta-{meta.written}-at-{offset}" if meta else "meta-none", *["bom"] * has_bom]
    return Case(
        "/".join(name),
        sample,
        mark + html.encode(sample.codec),
        header.written if header else None,
        meta.written if meta else None,
        offset if meta else None,
        obeyed.in_browser if obeyed else None,
        dict(_findings(sample, bom, header, meta, is_late)),
    )


def _findings(
    sample: Sample, bom: _Label | None, header: _Label | None, meta: _Label | None, is_late: bool
) -> Iterator[tuple[str, Severity]]:
    obeyed = bom or header or meta
    if obeyed is None:
        yield "undeclared", "error"
    elif not obeyed.is_right:
        yield "wrong-label", "error"
    if header and meta and header != meta:
        yield "header-meta-conflict", "error"
    if bom and any(label and label.written != bom.written for label in (header, meta)):
        yield "bom-conflict", "error"
    if is_late:
        yield "late-meta", "warning" if bom or header else "error"
    if header is None:
        yield "no-header-charset", "warning"
    if sample is not samples.UTF8:
        yield "legacy-encoding", "info"
