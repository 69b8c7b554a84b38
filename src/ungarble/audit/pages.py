"""The bytes and header of one page or file in, all that can be said of it out."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from ungarble.audit import checks, fixes, readers
from ungarble.audit.evidence import PageFacts
from ungarble.audit.file_checks import OF_FILES
from ungarble.audit.formats import kind_of_response
from ungarble.audit.markup import Link, Use
from ungarble.audit.results import Finding, Fix, Kind, Meta, Origin, PageAudit
from ungarble.charsets.labels import whatwg_name
from ungarble.declared.listing import as_bytes
from ungarble.declared.scanner import media_type
from ungarble.detection.policy import is_doubtful
from ungarble.html.parsing import TooManyTagsError

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

CODES = (*(checks.OF_PAGES | OF_FILES), "undecoded-compression", "origin-mismatch")


class Examined(NamedTuple):
    """An audit, and what is needed to follow the file's links."""

    page: PageAudit
    links: tuple[Link, ...] = ()
    base: str = ""
    passed_on: str | None = None  # the encoding that what it loads inherits

    @property
    def is_trivial(self) -> bool:
        """A script or other file of plain ASCII reads right under any label, and needs no row."""
        page = self.page
        is_plain = page.skipped or (page.encoding == "ascii" and not page.findings)
        return page.kind not in ("page", "template") and bool(is_plain)


def audit_page(
    data: ReadableBuffer,
    *,
    content_type: str | None = None,
    content_language: str | None = None,
    url: str | None = None,
) -> PageAudit:
    """Check what a page declares against its bytes, and tell which readers get its text.

    `content_type` is the header that it is served with: "" if the server sends none, and None for
    a file whose server is unknown, which is then not blamed. Under the type of a script, style
    sheet, XML, JSON or text, that format's rules apply. The rest are hints, as for `detect`.
    """
    kind = kind_of_response(content_type, "") if content_type else "page"
    return examine(
        as_bytes(data), kind, content_type, content_language, url, wants_links=False
    ).page


def examine(
    body: bytes,
    kind: Kind | None,
    content_type: str | None,
    language: str | None = None,
    url: str | None = None,
    use: Use | None = None,
    *,
    wants_links: bool = True,
) -> Examined:
    if kind is None:
        skipped = f"not HTML, but {media_type(content_type or '')}"
        return Examined(PageAudit(url, content_type=content_type, skipped=skipped))
    row = partial(PageAudit, url, content_type=content_type, kind=kind)
    if use:
        row = partial(row, named_by=use.named_by, has_integrity=use.has_integrity)
    if not body:
        return Examined(row(skipped="empty"))
    page = PageFacts(body, content_type, url, language, kind, use, wants_links)
    row = partial(row, header_charset=page.written_header.label if page.written_header else None)
    if packed := checks.compression(page):
        return Examined(row(findings=(packed,), readers=readers.all_garbled(page)))
    if page.detection.charset is None:
        what = f"not text, but {page.detection.format or 'binary'} data"
        is_fault = kind == "page" and content_type != ""
        return Examined(row(error=what) if is_fault else row(skipped=what))
    try:
        return Examined(_audited(row, page), page.content.links, page.content.base, page.passed_on)
    except TooManyTagsError as error:
        return Examined(row(error=str(error)))


def _audited(row: Callable[..., PageAudit], page: PageFacts) -> PageAudit:
    findings = checks.findings(page, checks.OF_PAGES if page.kind == "page" else OF_FILES)
    row = partial(
        row,
        bom=page.bom.label if page.bom else None,
        encoding=page.detection.encoding,
        label=page.detection.label,
        confidence=page.detection.confidence,
        true_charset=fixes.right_label(page),
        sample=page.sample,
        findings=findings,
    )
    if page.kind != "page":
        return row()
    used = page.passed_on or "UTF-8"
    submits = page.content.submits and not used.startswith("UTF-") and page.reads_right_as(used)
    return row(
        metas=tuple(Meta(m.label, m.start, m.end, bool(m.in_head)) for m in page.metas),
        meta_offset=page.meta.start if page.meta else None,
        title=page.title,
        readers=readers.who_sees_what(page),
        submits=used
        if submits and any(each.code == "legacy-encoding" for each in findings)
        else None,
    )


def compared(page: PageAudit, origin: PageAudit) -> PageAudit:
    """`page`, which came through a CDN, with how it differs from the origin's."""
    cause = origin.error or origin.skipped
    facts = Origin(origin.url or "", cause, origin.header_charset, origin.encoding, origin.label)
    differences = []
    if _meaning(page.header_charset) != _meaning(origin.header_charset):
        here, there = (
            f'"{c}"' if c else "missing" for c in (page.header_charset, facts.header_charset)
        )
        differences.append(f"the header's charset is {here} here but {there} at the origin")
    is_unsure = origin.confidence is not None and is_doubtful(origin.confidence)
    if (
        page.label != origin.label
        and "ascii" not in (page.encoding, origin.encoding)
        and not is_unsure
    ):
        here, there = (label or "compressed" for label in (page.label, origin.label))
        differences.append(f"the page is {here} here but {there} at the origin")
    if cause or not differences:
        return replace(page, origin=facts)
    fix = Fix("Purge the page from the CDN, and remove any rule there that sets Content-Type.")
    message = f"T{', and '.join(differences)[1:]}."
    finding = Finding("origin-mismatch", "warning", message, fix)
    return replace(page, origin=facts, findings=checks.worst_first(*page.findings, finding))


def _meaning(label: str | None) -> str | None:
    return label and (whatwg_name(label) or label.lower())
