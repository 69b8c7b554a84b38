# cython: language_level=3
"""Find the parts of a page that need more than a change of encoding.

Those are forms, links whose query is not plain ASCII, and the stretches in which a character
reference means nothing. The input is UTF-8, cut between characters, and under 4 MiB.
"""

from __future__ import annotations

import cython
from cython.cimports.ungarble.declared.scan import Scan, begin, is_blank, is_letter, is_quote

# A stretch is named by what closes it.
SCRIPT, STYLE, CDATA, COMMENT = b"</script", b"</style", b"]]>", b"-->"
TEMPLATE = b"</scrip"  # a script element that holds markup
TAG = b">"

# Only inlined files make a tag longer than this, and it is not held back any further.
LONGEST_TAG = cython.declare(cython.Py_ssize_t, 64 << 10)


def split(
    data: bytes, closer: bytes, is_xml: cython.bint, is_last: cython.bint
) -> tuple[list[tuple[int, int, bytes]], int, bytes]:
    """(start, end, name) of each such part; how far `data` is settled; what is open there.

    `closer` is what the previous call left open, or empty.
    """
    scan: Scan = begin(data, None, None)
    parts: list[tuple[int, int, bytes]] = []
    at: cython.Py_ssize_t = 0
    end: cython.Py_ssize_t
    mark: cython.Py_ssize_t = -1  # of the next question mark
    while True:
        if closer:
            end = scan.find_word(closer, at, scan.size)
            if end == scan.size:
                end = end if is_last else _before_cut(scan, at, len(closer))
                parts.append((at, end, closer))
                return parts, end, closer
            parts.append((at, end, closer))
            at, closer = end + len(closer), b""
        at = scan.find_byte(ord("<"), at, scan.size)
        if at == scan.size:
            return parts, at, b""
        end = _opening_end(scan, at, is_xml)
        if end > scan.size:
            if not is_last and scan.size - at < LONGEST_TAG:
                return parts, at, b""
            end = scan.size
        elif end > at + 1:
            closer = _closer(scan, at, end, is_xml)
            if mark < at:
                mark = scan.find_byte(ord("?"), at, scan.size)
            if _needs_editing(scan, at, mark, end):
                parts.append((at, end, TAG))
        at = end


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
    following: cython.int = scan.at(at + 1)
    if following == ord("!"):
        if scan.has(at, b"<!--"):
            return at + len(b"<!")  # so that "<!-->" closes itself
        if is_xml and scan.has(at, b"<![cdata["):
            return at + len(b"<![cdata[")
        return scan.find_byte(ord(">"), at, scan.size) + 1
    if not is_letter(following):
        return at + 1 if following >= 0 else scan.size + 1
    while at < scan.size and scan.data[at] != ord(">"):
        at += 1
        if scan.data[at - 1] == ord("="):
            at = scan.skip_blank(at, scan.size)
            if is_quote(scan.at(at)):
                at = scan.find_byte(scan.data[at], at + 1, scan.size) + 1
            else:
                while at < scan.size and not (scan.data[at] == ord(">") or is_blank(scan.data[at])):
                    at += 1
    return at + 1


@cython.cfunc
@cython.exceptval(check=False)
def _is_named(scan: Scan, at: cython.Py_ssize_t, name: cython.p_const_char) -> cython.bint:
    if scan.data[at + 1] | 32 != name[0] or not scan.has(at + 1, name):
        return False
    following: cython.int = scan.at(at + 1 + len(name))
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
        is_markup = scan.find_word(b"text/html", at, end) < end
        return TEMPLATE if is_markup or scan.find_word(b'template"', at, end) < end else SCRIPT
    if _is_named(scan, at, b"style"):
        return STYLE
    if _is_named(scan, at, b"textarea"):
        return b"</textarea"
    return b"</title" if _is_named(scan, at, b"title") else b""


@cython.cfunc
@cython.exceptval(check=False)
def _needs_editing(
    scan: Scan, at: cython.Py_ssize_t, mark: cython.Py_ssize_t, end: cython.Py_ssize_t
) -> cython.bint:
    if not is_letter(scan.data[at + 1]):
        return False
    if _is_named(scan, at, b"form") or _is_named(scan, at, b"base"):
        return True
    at = mark
    while at < end:
        byte: cython.int = scan.data[at]
        at += 1
        if byte >= 0x80 or (byte == ord("%") and (scan.at(at) >= ord("8") or scan.has(at, b"1b"))):
            return True
        if byte == ord("&") and not scan.has(at, b"amp;"):
            while is_letter(scan.at(at)):
                at += 1
            if scan.at(at) == ord(";") or scan.at(at) == ord("#"):
                return True
    return False
