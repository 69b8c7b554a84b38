"""`audit_page`: one page's bytes and header in, all that can be said of it out."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from ungarble.audit import checks, readers
from ungarble.audit.evidence import Evidence
from ungarble.audit.results import Finding, Fix, Meta, Origin, PageAudit
from ungarble.charsets.labels import whatwg_name
from ungarble.declared.listing import as_bytes
from ungarble.declared.scanner import media_type

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

HTML_TYPES = ("text/html", "application/xhtml+xml")


def audit_page(
    data: ReadableBuffer,
    *,
    content_type: str | None = None,
    content_language: str | None = None,
    url: str | None = None,
) -> PageAudit:
    """Check what a page declares against its bytes, and tell which readers get its text.

    `content_type` is the header that it is served with: "" if the server sends none, and None for
    a file whose server is unknown, which is then not blamed. The rest are hints, as for `detect`.
    """
    body = as_bytes(data)
    row = PageAudit(url, content_type=content_type)
    media = media_type(content_type or "")
    if media is not None and media not in HTML_TYPES:
        return replace(row, skipped=f"not HTML, but {media}")
    if not body:
        return replace(row, skipped="empty")
    page = Evidence(body, content_type, url, content_language)
    header = page.written_header.label if page.written_header else None
    if packed := checks.compression(page):
        seen = readers.all_garbled(page)
        return replace(row, header_charset=header, findings=(packed,), readers=seen)
    if page.detection.charset is None:
        what = f"not text, but {page.detection.format or 'binary'} data"
        return replace(row, skipped=what) if content_type == "" else replace(row, error=what)
    return PageAudit(
        url,
        content_type=content_type,
        header_charset=header,
        bom=page.bom.label if page.bom else None,
        metas=tuple(Meta(m.label, m.start, m.end, bool(m.in_head)) for m in page.metas),
        meta_offset=page.meta.start if page.meta else None,
        encoding=page.detection.encoding,
        label=page.detection.label,
        confidence=page.detection.confidence,
        title=page.title,
        sample=page.sample,
        findings=checks.findings(page),
        readers=readers.who_sees_what(page),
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
    if page.label != origin.label and "ascii" not in (page.encoding, origin.encoding):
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
