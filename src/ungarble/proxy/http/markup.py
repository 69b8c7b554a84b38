# cython: language_level=3
"""Find the parts of a page that need more than a change of encoding.

Those are forms, links whose query is not plain ASCII or which name the origin, and the stretches
in which a character reference means nothing.
The input is in an encoding that extends ASCII, and is cut between characters.
"""

from __future__ import annotations

import cython
from cython.cimports.ungarble.declared.tokenizer import (
    COMMENT,
    TAG,
    TagTable,
    Tokenizer,
    is_blank,
    is_letter,
    is_quote,
)

# Only inlined files make a tag longer than this, and it is not held back any further.
LONGEST_TAG = cython.declare(cython.Py_ssize_t, 64 << 10)
LONGEST_CLOSER = cython.declare(cython.Py_ssize_t, len("</textarea>"))

FORM = cython.declare(cython.int, 1)
BASE = cython.declare(cython.int, 2)
SCRIPT = cython.declare(cython.int, 3)
STYLE = cython.declare(cython.int, 4)
PLAIN = cython.declare(cython.int, 5)  # it holds no tags. Old browsers do show <noframes>
_NAMES = {FORM: "form", BASE: "base", SCRIPT: "script", STYLE: "style", PLAIN: "textarea title xmp"}
ROLES = cython.declare(TagTable, TagTable(_NAMES))
SCRIPTED = cython.declare(TagTable, TagTable({SCRIPT: "script iframe frame object embed applet"}))


class MarkupSplitter(Tokenizer):
    """For one document, which may come in pieces.

    Without `lists_stretches`, a stretch is a part only if it holds the needle, or is a style that
    holds a query.
    """

    inside: str | None  # the stretch that is open: a kind of part, "comment" or "plain"
    element: bytes  # the name of the element that holds it

    def __init__(self, is_xml: bool, lists_stretches: bool = True) -> None:
        self.is_xml, self.lists_stretches = is_xml, lists_stretches

    def split(
        self, data: bytes, needle: bytes, is_last: cython.bint, wants_one: cython.bint = False
    ) -> tuple[list[tuple[int, int, str]], int]:
        """(start, end, kind) of each part, and the place from which the next call must go on.

        The kinds are "tag"; "form end", the empty place before that tag; and the stretches "style",
        "cdata", "script" and "template", a script of markup or VBScript, which has no JS escapes.
        A tag that holds `needle` is a part; that is empty, or "//" and a host in lower case.
        """
        self.load(data)
        parts: list[tuple[int, int, str]] = []
        size: cython.Py_ssize_t = self.size
        at: cython.Py_ssize_t = 0
        # Where the next of each is. Most tags hold neither, and need no closer look.
        needle_at: cython.Py_ssize_t = -1 if needle else size
        query_at: cython.Py_ssize_t = -1
        while not (wants_one and len(parts)):
            if needle_at < at:
                needle_at = self.find_word(needle, at, size)
            if query_at < at:
                query_at = self.find_byte(ord("?"), at, size)
            if self.inside is not None:
                inside = self.inside
                end: cython.Py_ssize_t = self.stretch_end(at, size if is_last else self.settled(at))
                is_due: cython.bint = self.lists_stretches or needle_at < end
                if inside not in ("comment", "plain") and (
                    is_due or (query_at < end and inside == "style")
                ):
                    parts.append((at, end, inside))
                at = end
                if self.inside is not None:
                    break
                continue
            if (at := self.find_markup(at, size)) == size:
                break
            if (
                at + 2 < size
                and self.data[at + 1] == ord("/")
                and self.data[at + 2] | 32 != ord("f")
            ):
                at += 2  # no end tag matters but that of a form
                continue
            if self.is_xml and self.has(at, b"<![cdata["):
                self.inside, at = "cdata", at + len(b"<![cdata[")
                continue
            token: cython.int = self.read(at)
            if self.position > size or at + 1 == size:
                if token == COMMENT and size - at >= len(b"<!--->"):
                    self.inside, at = "comment", at + len(b"<!--")
                    continue
                return parts, at if not is_last and size - at < LONGEST_TAG else size
            if token == TAG:
                role: cython.int = (
                    self.role(ROLES) if self.name_end - self.name >= len(b"xmp") else 0
                )
                if self.is_end_tag:
                    if role == FORM:
                        parts.append((at, at, "form end"))
                elif role in (FORM, BASE) or (
                    min(needle_at, query_at) < self.position and _has_address(self, at, needle)
                ):
                    parts.append((at, self.position, "tag"))
                if role >= SCRIPT and not (self.is_end_tag or self.is_xml):
                    self.enter(role)
            at = self.position
        return parts, at

    def enter(self, role: cython.int) -> None:
        self.element = self.data[self.name : self.name_end]
        self.inside = "script" if role == SCRIPT else "style" if role == STYLE else "plain"
        self.position = self.name_end
        while self.next_attribute():
            if role == SCRIPT and self.names_other_language():
                self.inside = "template"

    def names_other_language(self) -> cython.bint:
        """Whether the attribute just read says that a script is markup or VBScript."""
        start: cython.Py_ssize_t = self.value
        end: cython.Py_ssize_t = self.value_end
        return (
            self.equals(self.key, self.key_end, b"type")
            or self.equals(self.key, self.key_end, b"language")
        ) and (
            self.find_word(b"html", start, end) < end
            or self.find_word(b"template", start, end) < end
            or self.find_word(b"tmpl", start, end) < end
            or self.find_word(b"handlebars", start, end) < end
            or self.find_word(b"vbs", start, end) < end
        )

    def settled(self, start: cython.Py_ssize_t) -> cython.Py_ssize_t:
        """Where the end of a stretch may have begun without ending."""
        at: cython.Py_ssize_t = self.size
        start = max(start, self.size - LONGEST_CLOSER)
        while at > start and self.data[at - 1] < 0x80 and self.data[at - 1] != ord(">"):
            at -= 1
        return at

    def stretch_end(self, at: cython.Py_ssize_t, limit: cython.Py_ssize_t) -> cython.Py_ssize_t:
        """Where the open stretch ends, which closes it; or `limit`."""
        end: cython.Py_ssize_t
        is_closed: cython.bint
        if self.inside == "comment":
            end = self.comment_end(at)
            is_closed = end <= self.size
        elif self.inside == "cdata":
            end = self.find_word(b"]]>", at, self.size)
            is_closed = end < self.size
        else:
            self.position = at
            name: cython.p_const_uchar = cython.cast(cython.p_const_uchar, self.element)
            end = self.raw_text_end(name, len(self.element), limit)
            is_closed = end < limit
        if not is_closed:
            return limit
        self.inside = None
        return end


def _has_address(
    scan: Tokenizer, at: cython.Py_ssize_t, needle: cython.p_const_char
) -> cython.bint:
    """Whether the tag just read holds the needle, or a query that is not plain ASCII."""
    end: cython.Py_ssize_t = scan.position
    is_in_query: cython.bint = False
    while at + 1 < end:  # the last byte is ">"
        byte: cython.int = scan.data[at]
        following: cython.int = scan.data[at + 1]
        at += 1
        if byte == ord("?"):
            is_in_query = True
        elif byte == ord("/"):
            if following == needle[0] == ord("/") and scan.has(at - 1, needle):
                return True
        elif not is_in_query:
            continue
        elif byte >= 0x80 or (byte == ord("%") and (following >= ord("8") or scan.has(at, b"1b"))):
            return True
        elif byte == ord("&") and not scan.has(at, b"amp;"):
            while is_letter(scan.data[at]):
                at += 1
            if scan.data[at] == ord(";") or scan.data[at] == ord("#"):
                return True
    return False


def may_run_scripts(page: bytes) -> bool:
    """Whether it has a script, a handler or an embedded document, which may have scripts.

    It errs towards yes: what looks like one in a comment counts too.
    """
    scan: Tokenizer = Tokenizer()
    scan.load(page)
    at: cython.Py_ssize_t = 0
    while (at := scan.find_markup(at, scan.size) + 1) < scan.size:
        # The first two letters spare most tags the closer look.
        is_near: cython.bint = (
            scan.data[at] | 32 in b"sifoea" and scan.data[at + 1] | 32 in b"cfrbmp"
        )
        if is_near and scan.open(at - 1) == TAG:
            at = scan.position
            if at < scan.size and scan.role(SCRIPTED):
                return True
    at = -1
    while (at := scan.find_byte(ord("="), at + 1, scan.size)) < scan.size:
        if _ends_handler_name(scan, at) or _begins_script_address(scan, at + 1):
            return True
    return scan.find_word(b":script", 0, scan.size) < scan.size  # with a prefix, in XHTML


def _ends_handler_name(scan: Tokenizer, at: cython.Py_ssize_t) -> cython.bint:
    while at > 0 and is_blank(scan.data[at - 1]):
        at -= 1
    end: cython.Py_ssize_t = at
    while at > 0 and is_letter(scan.data[at - 1]):
        at -= 1
    if at == 0 or end - at < len(b"oncut") or scan.data[at] | 32 != ord("o"):
        return False
    before: cython.int = scan.data[at - 1]
    return scan.has(at, b"on") and (is_blank(before) or is_quote(before) or before == ord("/"))


def _begins_script_address(scan: Tokenizer, at: cython.Py_ssize_t) -> cython.bint:
    """Its scheme may be broken by line ends, or be spelt with character references."""
    while at < scan.size and (scan.data[at] <= ord(" ") or is_quote(scan.data[at])):
        at += 1
    scheme: cython.p_const_char = b"javascript:"
    if scan.data[at] | 32 == ord("v"):  # the bytes end in a zero
        scheme = b"vbscript:"
    matched: cython.Py_ssize_t = 0
    while scheme[matched]:
        if scan.data[at] | 32 == scheme[matched]:
            matched += 1
        elif not is_blank(scan.data[at]):
            return scan.data[at] == ord("&") and (matched > 0 or scan.has(at, b"&#"))
        at += 1
    return True
