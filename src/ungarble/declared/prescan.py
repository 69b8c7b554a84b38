# cython: language_level=3
"""The prescan of HTML and XML: the XML declaration, meta tags and the document's language.

The position only moves forward, so time is linear whatever is left unclosed.
"""

from __future__ import annotations

import cython
from cython.cimports.ungarble.declared.scan import Scan
from cython.cimports.ungarble.declared.tokenizer import (
    DECLARATION,
    TAG,
    TagTable,
    is_letter,
    is_quote,
)

# Blink obeys a meta outside the head only if it starts before this offset.
BLINK_WINDOW = cython.declare(cython.Py_ssize_t, 1024)
# How far past the head a search for one label goes: a stray tag often ends a head early.
BODY_WINDOW = cython.declare(cython.Py_ssize_t, 8192)
# How far past the label a search goes on for the language.
LANGUAGE_WINDOW = cython.declare(cython.Py_ssize_t, 512)

# What a tag's name says about it.
HEAD = cython.declare(cython.int, 1)  # Blink stays in the head
OPENS_HEAD = cython.declare(cython.int, 2)  # likewise, but only as a start tag
RAW = cython.declare(cython.int, 4)  # holds text, not tags
FRAME = cython.declare(cython.int, 8)  # found in whole HTML documents, not in fragments
FOREIGN = cython.declare(cython.int, 16)  # the root of an XML format that embeds HTML
META = cython.declare(cython.int, 32)
HTML = cython.declare(cython.int, 64)
TITLE = cython.declare(cython.int, 128)
ENDLESS = cython.declare(cython.int, 256)

_NAMES = {
    HEAD | META: "meta",
    HEAD: "link base noscript object",
    HEAD | RAW: "script style",
    HEAD | RAW | FRAME | TITLE: "title",
    OPENS_HEAD | FRAME | HTML: "html",
    OPENS_HEAD | FRAME: "head",
    FRAME: "body",
    RAW: "iframe noembed noframes textarea xmp",
    ENDLESS: "plaintext",
    FOREIGN: "rss feed rdf:rdf",
}
ROLES = cython.declare(TagTable, TagTable(_NAMES))


def scan_markup(scan: Scan, as_html: cython.bint) -> None:
    """Report the XML declaration, then the metas, so that a meta's label replaces its label."""
    is_xml: cython.bint = scan.has(scan.start, b"<?xml")
    if is_xml:
        _read_xml_declaration(scan)
    prescan: _Prescan = _Prescan.__new__(_Prescan)
    prescan.scan, prescan.is_html, prescan.in_head = scan, as_html, True
    if not prescan.next_tag(scan.size):
        return
    role: cython.int = scan.role(ROLES)
    if not scan.is_end_tag and (role & FOREIGN or (is_xml and not role & (HEAD | FRAME))):
        _read_language(scan)
        # Any HTML in an XML document is quoted; only a browser that is told otherwise obeys it.
        if not prescan.is_html or (as_html and scan.found is None and scan.label is not None):
            return
        scan.position = scan.name_end
    prescan.read_tags()


class _Prescan:
    scan: Scan
    tag_start: int
    # What has gone by.
    is_html: bool
    is_prose: bool
    in_head: bool
    after_text: bool

    def read_tags(self) -> None:
        scan: Scan = self.scan
        limit: cython.Py_ssize_t = scan.size
        next_meta: cython.Py_ssize_t = -1
        wants_label: cython.bint = True
        while not self.is_prose:
            role: cython.int = scan.role(ROLES)
            if self.in_head and not role & (HEAD if scan.is_end_tag else HEAD | OPENS_HEAD):
                self.in_head = False
                if scan.accept is not None:
                    limit = min(limit, self.tag_start + BODY_WINDOW)
            if scan.is_end_tag:
                role = 0
            self.is_html |= role & FRAME != 0 and not self.after_text
            if role & META:
                if self.read_meta(wants_label):
                    wants_label = False
                    limit = min(limit, scan.position + LANGUAGE_WINDOW)
            elif role & HTML:
                _read_language(scan)
            else:
                scan.skip_attributes()
            if role & ENDLESS or (not wants_label and scan.language is not None):
                return
            if role & RAW:
                end: cython.Py_ssize_t = scan.raw_text_end(
                    scan.data + scan.name, scan.name_end - scan.name, scan.size
                )
                self.after_text |= role & TITLE != 0 and scan.skip_blank(scan.position, end) < end
                scan.position = end
            # Looking for the next meta is many times faster than reading the tags on the way to it.
            if not (self.in_head and wants_label) and next_meta < scan.position:
                next_meta = scan.find_word(b"<meta", scan.position, limit)
                if next_meta == limit:
                    return
            if not self.next_tag(limit):
                return

    def next_tag(self, limit: cython.Py_ssize_t) -> cython.bint:
        """Move past the name of the next tag that starts before `limit`, if there is one."""
        scan: Scan = self.scan
        while (start := scan.find_markup(scan.position, limit)) < limit:
            self.note_text(scan.position, start)
            token: cython.int = scan.open(start)
            if token == TAG:
                self.tag_start = start
                return True
            if token == DECLARATION and not self.after_text:
                self.is_html |= scan.has(start, b"<!doctype html")
        return False

    def note_text(self, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> None:
        scan: Scan = self.scan
        if (self.after_text and self.is_html) or scan.skip_blank(start, end) == end:
            return
        if start == 0 and scan.start == end:  # only BOMs
            return
        self.after_text = True
        if self.is_html:
            return
        # Markdown may open with HTML; it quotes code with backticks or after a blank line.
        self.is_prose |= scan.find_byte(ord("`"), start, end) < end
        while not self.is_prose and (start := scan.find_byte(ord("\n"), start, end) + 1) < end:
            self.is_prose = scan.has(start, b"\n") or scan.has(start, b"\r\n")

    def read_meta(self, wants_label: cython.bint) -> cython.bint:
        """Read the attributes of a meta, and tell whether the search has its label."""
        scan: Scan = self.scan
        names_type: cython.bint = False
        names_language: cython.bint = False
        has_charset: cython.bint = False
        start: cython.Py_ssize_t = 0
        end: cython.Py_ssize_t = 0
        while scan.next_attribute():
            if _has_key(scan, b"http-equiv"):
                names_type |= scan.equals(scan.value, scan.value_end, b"content-type")
                names_language |= scan.equals(scan.value, scan.value_end, b"content-language")
            elif _has_key(scan, b"charset"):
                has_charset = True
                start, end = scan.value, scan.value_end
            elif not has_charset and _has_key(scan, b"content"):
                start, end = scan.value, scan.value_end
        if scan.position > scan.size:
            return False
        if not has_charset:
            if names_language:
                _note_language(scan, start, end)
            if not names_type or (start := scan.find_value(b"charset", start, end)) == end:
                return False
            if is_quote(scan.data[start]):
                quote: cython.Py_ssize_t = scan.find_byte(scan.data[start], start + 1, end)
                if quote == end:
                    return False
                start, end = start + 1, quote
            else:
                end = scan.token_end(start, end)
        placement = (
            "charset" if has_charset else "http-equiv",
            self.in_head,
            self.in_head or self.tag_start < BLINK_WINDOW,
            self.after_text,
        )
        return wants_label and scan.report(
            "meta", self.tag_start, scan.position, start, end, placement
        )


def _has_key(scan: Scan, key: cython.p_const_char) -> cython.bint:
    return scan.equals(scan.key, scan.key_end, key)


def _read_language(scan: Scan) -> None:
    while scan.next_attribute():
        if _has_key(scan, b"lang") or _has_key(scan, b"xml:lang"):
            _note_language(scan, scan.value, scan.value_end)


def _note_language(scan: Scan, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> None:
    """Keep the first language of a list, unless it is a template's placeholder."""
    start = scan.skip_blank(start, end)
    if scan.language is not None or start == end or not is_letter(scan.data[start]):
        return
    scan.language = scan.text(start, scan.token_end(start, scan.find_byte(ord(","), start, end)))


def _read_xml_declaration(scan: Scan) -> None:
    end: cython.Py_ssize_t = scan.find_byte(ord(">"), scan.start, scan.size)
    quote: cython.Py_ssize_t = scan.find_value(b"encoding", scan.start, end)
    if quote < end < scan.size and is_quote(scan.data[quote]):
        label_end: cython.Py_ssize_t = scan.find_byte(scan.data[quote], quote + 1, end)
        if label_end < end:
            scan.report("xml", scan.start, end + 1, quote + 1, label_end, ())
