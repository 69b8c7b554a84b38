# cython: language_level=3, binding=False, always_allow_keywords=False
# mypy: warn-return-any=False
"""What a document and its Content-Type claim, fast enough to ask of every input.

A label is usable if the registry knows it; any other is passed over in favour of the next.
`as_html` says that something else, such as a header or a file name, marks the bytes as HTML.
Without it, tags count only in a document that begins as markup does.
"""

from __future__ import annotations

import cython
from cython.cimports.ungarble.declared.plain import scan_plain
from cython.cimports.ungarble.declared.prescan import scan_markup
from cython.cimports.ungarble.declared.scan import Scan, begin
from cython.cimports.ungarble.declared.tokenizer import Tokenizer, is_quote

from ungarble.charsets.labels import for_reading

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# A crawl meets few distinct labels and headers; the bound is against input made to differ.
MAX_REMEMBERED = cython.declare(cython.Py_ssize_t, 512)
MAX_REMEMBERED_LENGTH = cython.declare(cython.Py_ssize_t, 128)
# Up to this size, setting up a search costs more than ruling it out.
MAX_PHRASE = cython.declare(cython.Py_ssize_t, 512)
_charsets = cython.declare(dict, {})
_header_labels = cython.declare(dict, {})
_media_types = cython.declare(dict, {})


def _recalled(answers: dict, question: str, find: Any) -> Any:  # type: ignore[type-arg]
    answer: Any = answers.get(question, answers)
    if answer is answers:
        answer = find(question)
        if len(question) <= MAX_REMEMBERED_LENGTH:
            if len(answers) >= MAX_REMEMBERED:
                answers.clear()
            answers[question] = answer
    return answer


def _is_usable(label: str) -> object:
    return _recalled(_charsets, label, for_reading) is not None


def _search(data: bytes, as_html: cython.bint, accept: object, found: Any) -> Scan:
    scan: Scan = begin(data, accept, found)
    if as_html or scan.at(scan.start) == ord("<"):
        scan_markup(scan, as_html)
    if scan.label is None or accept is None:
        scan_plain(scan)
    return scan


def is_bare_phrase(data: bytes) -> cython.bint:
    """Whether this is one short line without the signs that every declaration needs one of."""
    size: cython.Py_ssize_t = len(data)
    if size > MAX_PHRASE:
        return False
    text: cython.p_const_uchar = cython.cast(cython.p_const_uchar, data)
    # A sign gives 0. Written with `==`, the loop is compiled to a bit test, and is not vectorised.
    least: cython.uchar = 1
    index: cython.Py_ssize_t
    for index in range(size):
        byte: cython.uchar = text[index]
        equals: cython.uchar = byte ^ ord("=")
        colon: cython.uchar = byte ^ ord(":")
        at_sign: cython.uchar = byte ^ ord("@")
        control: cython.uchar = byte & 0xF0
        least = min(least, min(min(equals, colon), min(at_sign, control)))
    return bool(least)


def document_claims(
    data: bytes, as_html: cython.bint = False
) -> tuple[str | None, str | None] | None:
    """The label and the language that the document claims, or None if it claims neither."""
    if is_bare_phrase(data):
        return None
    scan: Scan = _search(data, as_html, _is_usable, None)
    return None if scan.label is None and scan.language is None else (scan.label, scan.language)


def document_label(data: bytes, as_html: cython.bint = False) -> str | None:
    """The one usable label that the document claims for itself, as written."""
    claims = document_claims(data, as_html)
    return claims[0] if claims else None


def find_declarations(
    data: bytes, as_html: cython.bint, accept: Callable[[str], object] | None = None
) -> list[tuple[Any, ...]]:
    """The fields of each `Declaration`; with `accept`, only as far as a label that it takes."""
    found: list[tuple[Any, ...]] = []
    _search(data, as_html, accept, found)
    return found


def find_header_declarations(content_type: str) -> list[tuple[Any, ...]]:
    """The fields of a `Declaration` for each charset in a header, with offsets into it."""
    found: list[tuple[Any, ...]] = []
    scan: Scan = begin(content_type.encode("latin-1", "replace"), None, found)
    end: cython.Py_ssize_t = 0
    while (start := scan.find_word(b"charset", end, scan.size)) < scan.size:
        end = scan.skip_blank(start + len(b"charset"), scan.size)
        if scan.at(end) != ord("=") and scan.at(end) != ord(":"):
            continue
        label: cython.Py_ssize_t = scan.skip_blank(end + 1, scan.size)
        if scan.has(label, b"charset"):
            continue
        while is_quote(scan.at(label)) or scan.at(label) == ord("\\"):
            label = scan.skip_blank(label + 1, scan.size)
        end = label
        while end < scan.size and scan.data[end] not in b" \t\r\n\"'\\;,":
            end += 1
        scan.report("header", start, end + is_quote(scan.at(end)), label, end, ())
    return found


def header_label(content_type: str) -> str | None:
    """The usable charset of a Content-Type value, as written.

    As in browsers, the last of several values joined by commas wins, and within it the first.
    """
    return _recalled(_header_labels, content_type, _parse_header_label)


def _parse_header_label(content_type: str) -> str | None:
    for value in reversed(content_type.split(",")):
        for declaration in find_header_declarations(value):
            label: str = declaration[1]
            if _is_usable(label):
                return label
    return None


def media_type(content_type: str) -> str | None:
    """The last `type/subtype` of a Content-Type value, in lower case, or None if it has none."""
    return _recalled(_media_types, content_type, _parse_media_type)


def _parse_media_type(content_type: str) -> str | None:
    for value in reversed(content_type.split(",")):
        words = value.partition(";")[0].lower().split()
        if words and "/" in words[0] and words[0] != "*/*" and '"' not in words[0]:
            return words[0]
    return None


def find_word(
    data: bytes, word: bytes, start: cython.Py_ssize_t, end: cython.Py_ssize_t = -1
) -> int:
    """Where `word`, of three bytes or more in lower case, next stands in any case; or -1."""
    if len(word) < 3 or b"\0" in word:
        raise ValueError(f"cannot search for {word!r}")
    scan: Tokenizer = _whole(data)
    end = scan.size if end < 0 else min(end, scan.size)
    at: cython.Py_ssize_t = scan.find_word(word, max(start, 0), end)
    return at if at < end else -1


def find_serialized(data: bytes, start: cython.Py_ssize_t) -> int:
    """Where the next `s:` before a digit stands, as in PHP's serialised strings; or -1."""
    scan: Tokenizer = _whole(data)
    at: cython.Py_ssize_t = min(max(start, 0), scan.size)
    while (at := scan.find_byte(ord(":"), at + 1, scan.size)) < scan.size:
        if scan.data[at - 1] == ord("s") and ord("0") <= scan.at(at + 1) <= ord("9"):
            return at - 1
    return -1


def _whole(data: bytes) -> Tokenizer:
    scan: Tokenizer = Tokenizer.__new__(Tokenizer)
    scan.load(data)
    return scan
