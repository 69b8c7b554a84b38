# cython: language_level=3
"""The prescan of HTML and XML: the XML declaration, meta tags and the document's language.

Tags are told from comments, scripts and text as by the HTML Standard's tokenizer. The position
only moves forward, so time is linear whatever is left unclosed.
"""

from __future__ import annotations

import cython
from cython.cimports.ungarble.declared.scan import Scan, is_blank, is_letter, is_quote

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
SCRIPT = cython.declare(cython.int, 128)
TITLE = cython.declare(cython.int, 256)
ENDLESS = cython.declare(cython.int, 512)

_ROLES = {
    b"meta": HEAD | META,
    b"link": HEAD,
    b"script": HEAD | RAW | SCRIPT,
    b"style": HEAD | RAW,
    b"title": HEAD | RAW | FRAME | TITLE,
    b"html": OPENS_HEAD | FRAME | HTML,
    b"head": OPENS_HEAD | FRAME,
    b"body": FRAME,
    b"base": HEAD,
    b"noscript": HEAD,
    b"object": HEAD,
    b"iframe": RAW,
    b"noembed": RAW,
    b"noframes": RAW,
    b"textarea": RAW,
    b"xmp": RAW,
    b"plaintext": ENDLESS,
    b"rss": FOREIGN,
    b"feed": FOREIGN,
    b"rdf:rdf": FOREIGN,
}
_role_count = cython.declare(cython.Py_ssize_t, len(_ROLES))
_role_keys = cython.declare("unsigned long long[32]")
_role_values = cython.declare("int[32]")


@cython.cfunc
@cython.exceptval(check=False)
def _name_key(name: cython.p_const_uchar, length: cython.Py_ssize_t) -> cython.ulonglong:
    """A name of up to nine ASCII characters, in lower case, as one number; else 0."""
    key: cython.ulonglong = 0
    index: cython.Py_ssize_t
    if length > 9:
        return 0
    for index in range(length):
        if not ord(" ") < name[index] < 128:
            return 0
        key = key << 7 | name[index] | 32
    return key


def _index_roles() -> None:
    name: bytes
    for index, (name, role) in enumerate(_ROLES.items()):
        _role_keys[index] = _name_key(cython.cast(cython.p_const_uchar, name), len(name))
        _role_values[index] = role


_index_roles()


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _ends_name(byte: cython.int) -> cython.bint:
    return byte <= ord(">") and (is_blank(byte) or byte == ord("/") or byte == ord(">"))


@cython.final
@cython.no_gc
@cython.cclass
class _Tokenizer:
    scan: Scan
    position: cython.Py_ssize_t
    # The tag last read, and its attribute last read.
    tag_start: cython.Py_ssize_t
    tag_name_end: cython.Py_ssize_t
    closing: cython.bint
    name_start: cython.Py_ssize_t
    name_end: cython.Py_ssize_t
    value_start: cython.Py_ssize_t
    value_end: cython.Py_ssize_t
    # What has gone by.
    is_html: cython.bint
    is_prose: cython.bint
    in_head: cython.bint
    after_text: cython.bint
    next_arrow: cython.Py_ssize_t  # the "-->" that a script's comment last looked for

    @cython.cfunc
    @cython.exceptval(check=False)
    def next_tag(self, limit: cython.Py_ssize_t) -> cython.bint:
        """Move past the name of the next tag that starts before `limit`, if there is one."""
        scan: Scan = self.scan
        while True:
            start: cython.Py_ssize_t = scan.find_byte(ord("<"), self.position, limit)
            if start >= limit:
                return False
            self.note_text(self.position, start)
            following: cython.int = scan.at(start + 1)
            self.closing = following == ord("/")
            if is_letter(scan.at(start + 2) if self.closing else following):
                break
            if scan.has(start, b"<!--"):
                self.position = self.comment_end(start)
            elif self.closing or following == ord("!") or following == ord("?"):
                self.is_html |= not self.after_text and scan.has(start, b"<!doctype html")
                self.position = scan.find_byte(ord(">"), start, scan.size) + 1
            else:
                self.position = start + 1
        end: cython.Py_ssize_t = start + 2
        while end < scan.size and not _ends_name(scan.data[end]):
            end += 1
        self.tag_start = start
        self.position = self.tag_name_end = end
        return True

    @cython.cfunc
    @cython.exceptval(check=False)
    def role(self) -> cython.int:
        start: cython.Py_ssize_t = self.tag_start + 1 + self.closing
        key: cython.ulonglong = _name_key(self.scan.data + start, self.tag_name_end - start)
        index: cython.Py_ssize_t
        for index in range(_role_count):
            if _role_keys[index] == key:
                role: cython.int = _role_values[index]
                return role
        return 0

    @cython.cfunc
    @cython.exceptval(check=False)
    def note_text(self, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.void:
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

    @cython.cfunc
    @cython.exceptval(check=False)
    def comment_end(self, start: cython.Py_ssize_t) -> cython.Py_ssize_t:
        scan: Scan = self.scan
        end: cython.Py_ssize_t = start + 3
        while (end := scan.find_byte(ord(">"), end + 1, scan.size)) < scan.size:
            if scan.has(end - 2, b"--") or (end >= start + 7 and scan.has(end - 3, b"--!")):
                break
        return end + 1

    @cython.cfunc
    @cython.exceptval(check=False)
    def next_attribute(self) -> cython.bint:
        """Read an attribute, or move past the tag's end: beyond `size` if it has none."""
        data: cython.p_const_uchar = self.scan.data
        size: cython.Py_ssize_t = self.scan.size
        at: cython.Py_ssize_t = self.position
        while at < size and (is_blank(data[at]) or data[at] == ord("/")):
            at += 1
        if at >= size or data[at] == ord(">"):
            self.position = at + 1
            return False
        self.name_start = at
        at += 1
        while at < size and data[at] != ord("=") and not _ends_name(data[at]):
            at += 1
        self.name_end = self.value_start = self.value_end = at
        while at < size and is_blank(data[at]):
            at += 1
        if at < size and data[at] == ord("="):
            at += 1
            while at < size and is_blank(data[at]):
                at += 1
            if at < size and is_quote(data[at]):
                self.value_start = at + 1
                self.value_end = self.scan.find_byte(data[at], at + 1, size)
                at = self.value_end + 1
            else:
                self.value_start = at
                while at < size and not is_blank(data[at]) and data[at] != ord(">"):
                    at += 1
                self.value_end = at
        self.position = at
        return True

    @cython.cfunc
    @cython.exceptval(check=False)
    def is_named(self, name: cython.p_const_char) -> cython.bint:
        return self.scan.equals(self.name_start, self.name_end, name)

    @cython.cfunc
    @cython.exceptval(check=False)
    def skip_raw_text(self, role: cython.int) -> cython.void:
        """Move to the end tag of the element just opened."""
        scan: Scan = self.scan
        length: cython.Py_ssize_t = self.tag_name_end - self.tag_start - 1
        name: cython.ulonglong = _name_key(scan.data + self.tag_start + 1, length)
        # In a script, after "<!--" and "<script", the next "</script" belongs to a string.
        comment_end: cython.Py_ssize_t = 0
        nested_until: cython.Py_ssize_t = 0
        at: cython.Py_ssize_t = self.position - 1
        while (at := scan.find_byte(ord("<"), at + 1, scan.size)) < scan.size:
            following: cython.int = scan.at(at + 1)
            if following == ord("/") and self.has_name(at + 2, name, length):
                if at >= nested_until:
                    break
                nested_until = 0
            elif at < comment_end:
                if self.has_name(at + 1, name, length):
                    nested_until = comment_end
            elif role & SCRIPT and following == ord("!") and scan.has(at, b"<!--"):
                comment_end = self.script_comment_end(at)
        if role & TITLE and scan.skip_blank(self.position, at) < at:
            self.after_text = True
        self.position = at

    @cython.cfunc
    @cython.exceptval(check=False)
    def script_comment_end(self, start: cython.Py_ssize_t) -> cython.Py_ssize_t:
        # Remembered, or many scripts that each leave a comment open would take quadratic time.
        if self.next_arrow <= start:
            self.next_arrow = self.scan.find_word(b"-->", start + 2, self.scan.size)
        return self.next_arrow

    @cython.cfunc
    @cython.exceptval(check=False)
    def has_name(
        self, start: cython.Py_ssize_t, name: cython.ulonglong, length: cython.Py_ssize_t
    ) -> cython.bint:
        return (
            start + length < self.scan.size
            and _ends_name(self.scan.data[start + length])
            and _name_key(self.scan.data + start, length) == name
        )

    @cython.cfunc
    def read_language(self) -> cython.void:
        while self.next_attribute():
            if self.is_named(b"lang") or self.is_named(b"xml:lang"):
                _note_language(self.scan, self.value_start, self.value_end)

    @cython.cfunc
    def read_meta(self, wants_label: cython.bint) -> cython.bint:
        """Read the attributes of a meta, and tell whether the search has its label."""
        scan: Scan = self.scan
        names_type: cython.bint = False
        names_language: cython.bint = False
        has_charset: cython.bint = False
        start: cython.Py_ssize_t = 0
        end: cython.Py_ssize_t = 0
        while self.next_attribute():
            if self.is_named(b"http-equiv"):
                names_type |= scan.equals(self.value_start, self.value_end, b"content-type")
                names_language |= scan.equals(self.value_start, self.value_end, b"content-language")
            elif self.is_named(b"charset"):
                has_charset = True
                start, end = self.value_start, self.value_end
            elif not has_charset and self.is_named(b"content"):
                start, end = self.value_start, self.value_end
        if self.position > scan.size:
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
            "meta", self.tag_start, self.position, start, end, placement
        )


@cython.cfunc
def _note_language(scan: Scan, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.void:
    """Keep the first language of a list, unless it is a template's placeholder."""
    start = scan.skip_blank(start, end)
    if scan.language is not None or start == end or not is_letter(scan.data[start]):
        return
    scan.language = scan.text(start, scan.token_end(start, scan.find_byte(ord(","), start, end)))


@cython.cfunc
def _read_xml_declaration(scan: Scan) -> cython.void:
    end: cython.Py_ssize_t = scan.find_byte(ord(">"), scan.start, scan.size)
    quote: cython.Py_ssize_t = scan.find_value(b"encoding", scan.start, end)
    if quote < end < scan.size and is_quote(scan.data[quote]):
        label_end: cython.Py_ssize_t = scan.find_byte(scan.data[quote], quote + 1, end)
        if label_end < end:
            scan.report("xml", scan.start, end + 1, quote + 1, label_end, ())


@cython.cfunc
def scan_markup(scan: Scan, as_html: cython.bint) -> cython.void:
    """Report the XML declaration, then the metas, so that a meta's label replaces its label."""
    is_xml: cython.bint = scan.has(scan.start, b"<?xml")
    if is_xml:
        _read_xml_declaration(scan)
    tags: _Tokenizer = _Tokenizer.__new__(_Tokenizer)
    tags.scan = scan
    tags.is_html = as_html
    tags.in_head = True
    if not tags.next_tag(scan.size):
        return
    role: cython.int = tags.role()
    if not tags.closing and (role & FOREIGN or (is_xml and not role & (HEAD | FRAME))):
        tags.read_language()
        # Any HTML in an XML document is quoted; only a browser that is told otherwise obeys it.
        if not tags.is_html or (as_html and scan.found is None and scan.label is not None):
            return
        tags.position = tags.tag_name_end
    _read_tags(tags)


@cython.cfunc
def _read_tags(tags: _Tokenizer) -> cython.void:
    scan: Scan = tags.scan
    limit: cython.Py_ssize_t = scan.size
    next_meta: cython.Py_ssize_t = -1
    wants_label: cython.bint = True
    while not tags.is_prose:
        role: cython.int = tags.role()
        if tags.in_head and not role & (HEAD if tags.closing else HEAD | OPENS_HEAD):
            tags.in_head = False
            if scan.accept is not None:
                limit = min(limit, tags.tag_start + BODY_WINDOW)
        if tags.closing:
            role = 0
        tags.is_html |= role & FRAME != 0 and not tags.after_text
        if role & META:
            if tags.read_meta(wants_label):
                wants_label = False
                limit = min(limit, tags.position + LANGUAGE_WINDOW)
        elif role & HTML:
            tags.read_language()
        else:
            while tags.next_attribute():
                pass
        if role & ENDLESS or (not wants_label and scan.language is not None):
            return
        if role & RAW:
            tags.skip_raw_text(role)
        # Looking for the next meta is many times faster than reading the tags on the way to it.
        if not (tags.in_head and wants_label) and next_meta < tags.position:
            next_meta = scan.find_word(b"<meta", tags.position, limit)
            if next_meta == limit:
                return
        if not tags.next_tag(limit):
            return
