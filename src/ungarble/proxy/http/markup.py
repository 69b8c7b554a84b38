# cython: language_level=3
"""Find the parts of a page that need more than a change of encoding.

Those are forms, links whose query is not plain ASCII or which name the origin, and the stretches
in which a character reference means nothing.
The input is in an encoding that extends ASCII, cut between characters, and under 4 MiB.
"""

from __future__ import annotations

import re

import cython
from cython.cimports.libc.string import memchr
from cython.cimports.ungarble.declared.scan import Scan, begin, is_blank, is_letter, is_quote

# A stretch is named by what closes it.
SCRIPT, STYLE, CDATA, COMMENT = b"</script", b"</style", b"]]>", b"-->"
TEMPLATE = b"</scrip"  # a script element that holds markup, or VBScript: it has no \u escapes
TAG = b">"
FORM_END = b"</form"  # the empty place before that tag

# Only inlined files make a tag longer than this, and it is not held back any further.
LONGEST_TAG = cython.declare(cython.Py_ssize_t, 64 << 10)
_LANGUAGE = re.compile(rb"""\s(?:type|language)\s*=\s*["']?\s*([^\s"'>]+)""", re.IGNORECASE)
_MARKUP_OR_BASIC = re.compile(rb"html|template|tmpl|handlebars|vbs", re.IGNORECASE)


def split(
    data: bytes,
    closer: bytes,
    needle: bytes,
    is_xml: cython.bint,
    is_last: cython.bint,
    lists_stretches: cython.bint = True,
    wants_one: cython.bint = False,
) -> tuple[list[tuple[int, int, bytes]], int, bytes]:
    """(start, end, name) of each such part; how far `data` is settled; what is open there.

    `closer` is what the previous call left open, or empty. A tag that holds `needle` is such a
    part; that is empty, or "//" and a host in lower case. Without `lists_stretches`, one is
    such a part only if it holds `needle`, or is a style that holds a query. With `wants_one`, the
    search ends at the first part.
    """
    scan: Scan = begin(data, None, None)
    parts: list[tuple[int, int, bytes]] = []
    at: cython.Py_ssize_t = 0
    end: cython.Py_ssize_t
    # Where the next of each is. Most tags hold neither, and need no closer look.
    needle_at: cython.Py_ssize_t = -1 if needle else scan.size
    query_at: cython.Py_ssize_t = -1
    while not (wants_one and len(parts)):
        if needle_at < at:
            needle_at = scan.find_word(needle, at, scan.size)
        if query_at < at:
            query_at = scan.find_byte(ord("?"), at, scan.size)
        if len(closer):
            end = scan.find_word(closer, at, scan.size)
            is_open: cython.bint = end == scan.size
            if is_open and not is_last:
                end = _before_cut(scan, at, len(closer))
            if lists_stretches or needle_at < end or (query_at < end and closer == STYLE):
                parts.append((at, end, closer))
            if is_open:
                return parts, end, closer
            at, closer = end + len(closer), b""
            continue
        at = _next_tag(scan, at)
        if at == scan.size:
            return parts, at, b""
        end = _opening_end(scan, at, is_xml)
        if end > scan.size:
            if not is_last and scan.size - at < LONGEST_TAG:
                return parts, at, b""
            end = scan.size
        elif end > at + 1:
            initial: cython.int = scan.data[at + 1] | 32
            if initial in b"!stx":  # spares most tags the call
                closer = _closer(scan, at, end, is_xml)
            is_suspect: cython.bint = needle_at < end or query_at < end or initial in b"bf"
            if is_suspect and _needs_editing(scan, at, end, needle):
                parts.append((at, end, TAG))
        elif _byte(scan, end) == ord("/") and _is_named(scan, end, b"form"):
            parts.append((at, at, FORM_END))
        at = end
    return parts, at, closer


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _byte(scan: Scan, at: cython.Py_ssize_t) -> cython.int:
    """As `scan.at`, which cannot be inlined from its own module."""
    return scan.data[at] if at < scan.size else -1


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _next_tag(scan: Scan, at: cython.Py_ssize_t) -> cython.Py_ssize_t:
    """Tags come in runs, where a look at a few bytes is quicker than a search."""
    near: cython.Py_ssize_t = min(at + 8, scan.size)
    while at < near:
        if scan.data[at] == ord("<"):
            return at
        at += 1
    return _find(scan, ord("<"), at)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _find(scan: Scan, byte: cython.int, at: cython.Py_ssize_t) -> cython.Py_ssize_t:
    """As `scan.find_byte`, likewise."""
    if at >= scan.size:
        return scan.size
    hit = cython.cast(cython.p_const_uchar, memchr(scan.data + at, byte, scan.size - at))
    return hit - scan.data if hit else scan.size


@cython.cfunc
@cython.exceptval(check=False)
def _before_cut(scan: Scan, start: cython.Py_ssize_t, size: cython.Py_ssize_t) -> cython.Py_ssize_t:
    """Where a closer of this size may have begun without ending."""
    at: cython.Py_ssize_t = scan.size
    while at > start and at > scan.size - size and scan.data[at - 1] < 0x80:
        at -= 1
    return at


@cython.cfunc
@cython.exceptval(check=False)
def _opening_end(scan: Scan, at: cython.Py_ssize_t, is_xml: cython.bint) -> cython.Py_ssize_t:
    """The end of what a "<" opens; past the input if that is not known yet."""
    following: cython.int = _byte(scan, at + 1)
    if following == ord("!"):
        if scan.has(at, b"<!--"):
            return at + len(b"<!")  # so that "<!-->" closes itself
        if is_xml and scan.has(at, b"<![cdata["):
            return at + len(b"<![cdata[")
        return scan.find_byte(ord(">"), at, scan.size) + 1
    if following == ord("/") and scan.size - at <= len(b"</form"):
        return at + 1 if scan.find_byte(ord(">"), at, scan.size) < scan.size else scan.size + 1
    if not is_letter(following):
        return at + 1 if following >= 0 else scan.size + 1
    while at < scan.size and scan.data[at] != ord(">"):
        at += 1
        if scan.data[at - 1] == ord("="):
            while is_blank(_byte(scan, at)):
                at += 1
            if is_quote(_byte(scan, at)):
                at = _find(scan, scan.data[at], at + 1) + 1
            else:
                while at < scan.size and not (scan.data[at] == ord(">") or is_blank(scan.data[at])):
                    at += 1
    return at + 1


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _is_named(scan: Scan, at: cython.Py_ssize_t, name: cython.p_const_char) -> cython.bint:
    if _byte(scan, at + 1) | 32 != name[0] or _byte(scan, at + 2) | 32 != name[1]:
        return False
    if not scan.has(at + 1, name):
        return False
    following: cython.int = _byte(scan, at + 1 + len(name))
    return is_blank(following) or following == ord(">") or following == ord("/")


@cython.cfunc
def _closer(
    scan: Scan, at: cython.Py_ssize_t, end: cython.Py_ssize_t, is_xml: cython.bint
) -> bytes:
    if scan.data[at + 1] == ord("!"):
        if is_xml and scan.has(at, b"<![cdata["):
            return CDATA
        return COMMENT if scan.has(at, b"<!--") else b""
    if is_xml:
        return b""
    if _is_named(scan, at, b"script"):
        language = _LANGUAGE.search(scan.data[at:end])
        return TEMPLATE if language and _MARKUP_OR_BASIC.search(language[1]) else SCRIPT
    if _is_named(scan, at, b"style"):
        return STYLE
    if _is_named(scan, at, b"textarea"):
        return b"</textarea"
    if _is_named(scan, at, b"xmp"):
        return b"</xmp"
    return b"</title" if _is_named(scan, at, b"title") else b""


@cython.cfunc
@cython.exceptval(-1, check=False)
def _needs_editing(
    scan: Scan, at: cython.Py_ssize_t, end: cython.Py_ssize_t, needle: cython.p_const_char
) -> cython.bint:
    if not is_letter(scan.data[at + 1]):
        return False
    if _is_named(scan, at, b"form") or _is_named(scan, at, b"base"):
        return True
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

    It errs towards yes, and so needs no parser: what looks like one in a comment counts too.
    """
    scan: Scan = begin(page, None, None)
    at: cython.Py_ssize_t = -1
    while (at := _next_tag(scan, at + 1)) < scan.size:
        if _byte(scan, at + 1) | 32 in b"sifoea" and _holds_scripts(scan, at):
            return True
    at = -1
    while (at := _find(scan, ord("="), at + 1)) < scan.size:
        if _ends_handler_name(scan, at) or _begins_script_address(scan, at + 1):
            return True
    return scan.find_word(b":script", 0, scan.size) < scan.size  # with a prefix, in XHTML


@cython.cfunc
@cython.exceptval(check=False)
def _holds_scripts(scan: Scan, at: cython.Py_ssize_t) -> cython.bint:
    return (
        _is_named(scan, at, b"script")
        or _is_named(scan, at, b"iframe")
        or _is_named(scan, at, b"frame")
        or _is_named(scan, at, b"object")
        or _is_named(scan, at, b"embed")
        or _is_named(scan, at, b"applet")
    )


@cython.cfunc
@cython.exceptval(check=False)
def _ends_handler_name(scan: Scan, at: cython.Py_ssize_t) -> cython.bint:
    while at > 0 and is_blank(scan.data[at - 1]):
        at -= 1
    end: cython.Py_ssize_t = at
    while at > 0 and is_letter(scan.data[at - 1]):
        at -= 1
    if at == 0 or end - at < len(b"oncut") or scan.data[at] | 32 != ord("o"):
        return False
    before: cython.int = scan.data[at - 1]
    return scan.has(at, b"on") and (is_blank(before) or is_quote(before) or before == ord("/"))


@cython.cfunc
@cython.exceptval(check=False)
def _begins_script_address(scan: Scan, at: cython.Py_ssize_t) -> cython.bint:
    """Its scheme may be broken by line ends, or be spelt with character references."""
    while 0 <= _byte(scan, at) <= ord(" ") or is_quote(_byte(scan, at)):
        at += 1
    scheme: cython.p_const_char = b"javascript:"
    if _byte(scan, at) | 32 == ord("v"):
        scheme = b"vbscript:"
    matched: cython.Py_ssize_t = 0
    while scheme[matched]:
        if _byte(scan, at) | 32 == scheme[matched]:
            matched += 1
        elif not is_blank(_byte(scan, at)):
            return _byte(scan, at) == ord("&") and (matched > 0 or scan.has(at, b"&#"))
        at += 1
    return True
