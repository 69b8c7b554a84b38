"""What kind of evidence a label is. Each kind has its own fitted weight."""

from __future__ import annotations

from ungarble.charsets import labels
from ungarble.charsets.registry import BY_NAME, Charset

AGREEMENT = "agreement"  # corrects for one label being a copy of the other


def document_charset(label: str) -> Charset | None:
    """A document whose label could be read as ASCII is not UTF-16; the standard takes UTF-8."""
    charset = labels.for_reading(label)
    return BY_NAME["utf-8"] if charset and charset.is_wide else charset


def label_terms(header: str | None, document: str | None) -> list[tuple[str, Charset]]:
    """The names of the weights that apply, each with the encoding that it speaks for."""
    terms = []
    if header and (charset := labels.for_reading(header)):
        terms.append((f"header/{_label_class(header, charset)}", charset))
    if document and (charset := document_charset(document)):
        terms.append((f"document/{_label_class(document, charset)}", charset))
    if len(terms) == 2 and terms[0][1] is terms[1][1]:
        terms.append((AGREEMENT, terms[0][1]))
    return terms


def _label_class(label: str, charset: Charset) -> str:
    """Labels that software sets by default say less than those that someone had to choose."""
    if charset.is_utf8:
        return "utf-8"
    if charset.name == "cp1252" and "1252" not in label:
        return "latin-1"
    return "regional" if charset.name in ("cp1252", "cp1251", "gb18030") else "chosen"
