# cython: language_level=3
"""Declarations in plain text: CSS `@charset`, the head of a PO file or a mail, coding lines, and
the directives of dumps and scripts."""

from __future__ import annotations

import cython
from cython.cimports.ungarble.declared.scan import Scan
from cython.cimports.ungarble.declared.tokenizer import is_letter, is_quote

# Where coding lines are looked for. `scriptencoding` often follows a block of comments.
HEAD_WINDOW = cython.declare(cython.Py_ssize_t, 2048)
NEAR_WINDOW = cython.declare(cython.Py_ssize_t, 524)  # eight blocks of the search, and a word
TAIL_WINDOW = cython.declare(cython.Py_ssize_t, 256)
# Python and Emacs read the first two lines, Vim five at either end.
CODING_LINES = cython.declare(cython.Py_ssize_t, 2)
MODELINES = cython.declare(cython.Py_ssize_t, 5)
# Logs and YAML also look like header fields: a mail shows a field of its own within this many.
MAX_UNKNOWN_FIELDS = cython.declare(cython.Py_ssize_t, 16)
# Internet Message Format allows 998 bytes in a line, but no field's name comes near this.
MAX_FIELD_NAME = cython.declare(cython.Py_ssize_t, 76)


def scan_plain(scan: Scan) -> None:
    first: cython.int = scan.at(scan.start)
    if first == ord("@") and _read_css(scan):
        return
    if (first == ord("#") or first == ord("m")) and _read_po(scan):
        return
    if is_letter(first) and _read_mail(scan):
        return
    head_end: cython.Py_ssize_t = scan.start + HEAD_WINDOW
    if head_end + TAIL_WINDOW >= scan.size:
        head_end = scan.size
    if _read_coding_lines(scan, scan.start, head_end):
        return
    if head_end < scan.size == len(scan.source) and _read_coding_lines(
        scan, scan.size - TAIL_WINDOW, scan.size
    ):
        return
    _read_directive(scan, first | 32 if is_letter(first) else first)


def _read_directive(scan: Scan, first: cython.int) -> cython.bint:
    """How a file begins tells which few keywords to look for, so prose costs nothing."""
    at: cython.Py_ssize_t = scan.start
    if first == ord("<"):
        if _sees(scan, b"<%@", NEAR_WINDOW):
            return (
                _directive(scan, b"pageencoding", b"pageencoding")
                or _directive(scan, b"contenttype", b"contenttype")
                or _directive(scan, b"codepage", b"codepage")
            )
        return scan.label is None and _directive(scan, b"<xsl:output", b"<xsl:output")
    if first == ord("%") or first == ord("\\"):
        return _directive(scan, b"inputenc", b"package")
    if first == ord("@") or scan.has(at, b"chcp") or scan.has(at, b"rem ") or scan.has(at, b"::"):
        return _directive(scan, b"chcp", b"chcp")
    if (
        first == ord("=")
        or scan.has(at, b"#!")
        or scan.has(at, b"package ")
        or scan.has(at, b"use ")
    ):
        return _directive(scan, b"=encoding", b"=encoding")
    if (
        scan.has(at, b"--")
        or scan.has(at, b"/*!")
        or scan.has(at, b"/*m!")
        or scan.has(at, b"set ")
    ):
        return _directive(scan, b"set names", b"names") or _directive(
            scan, b"client_encoding", b"client_encoding"
        )
    if scan.has(at, b"// microsoft") or scan.has(at, b"//microsoft"):
        return _directive(scan, b"_page", b"code_page")
    if first == ord("/") or first == ord("#"):
        # Most source code begins so, and may not pay for a long search.
        return (
            _sees(scan, b"_page", NEAR_WINDOW) and _directive(scan, b"_page", b"code_page")
        ) or (
            scan.has(at, b"/*")
            and _sees(scan, b"set names", NEAR_WINDOW)
            and _directive(scan, b"set names", b"names")
        )
    return (
        (scan.has(at, b"0 head") and _directive(scan, b"1 char", b"1 char"))
        or (scan.has(at, b"ofxheader:") and _directive(scan, b"charset:", b"charset:"))
        or (scan.has(at, b"begin:v") and _directive(scan, b";charset=", b";charset="))
    )


def _sees(scan: Scan, word: cython.p_const_char, window: cython.Py_ssize_t) -> cython.bint:
    end: cython.Py_ssize_t = min(scan.size, scan.start + window)
    return scan.find_word(word, scan.start, end) < end


def _directive(scan: Scan, sign: cython.p_const_char, keyword: bytes) -> cython.bint:
    """If `sign` is in the head, report the first directive that has this keyword."""
    if not _sees(scan, sign, HEAD_WINDOW):
        return False
    from ungarble.declared.directives import REACH, claim

    claimed = claim(scan.source[: scan.start + HEAD_WINDOW + REACH], keyword)
    if claimed is None or (scan.accept is not None and not scan.accept(claimed[0])):
        return False
    label, line, start, end = claimed
    scan.label = label
    if scan.found is not None:
        scan.found.append(("directive", label, line, end, start, end))
    return True


def _newline(scan: Scan) -> cython.int:
    """The byte that ends lines: a carriage return in files from a classic Mac."""
    end: cython.Py_ssize_t = min(scan.size, scan.start + HEAD_WINDOW)
    return ord("\n") if scan.find_byte(ord("\n"), scan.start, end) < end else ord("\r")


def _read_css(scan: Scan) -> cython.bint:
    if not scan.has(scan.start, b"@charset"):
        return False
    quote: cython.Py_ssize_t = scan.skip_blank(scan.start + len(b"@charset"), scan.size)
    if not is_quote(scan.at(quote)):
        return False
    end: cython.Py_ssize_t = scan.find_byte(scan.data[quote], quote + 1, scan.size)
    return end < scan.size and scan.report(
        "css", scan.start, end + 1 + scan.has(end + 1, b";"), quote + 1, end, ()
    )


def _read_content_type(
    scan: Scan, kind: str, start: cython.Py_ssize_t, end: cython.Py_ssize_t
) -> cython.bint:
    label: cython.Py_ssize_t = scan.find_value(b"charset", start, end)
    if label == end:
        return False
    label += is_quote(scan.data[label])
    # In a PO file the field ends with an escaped newline.
    label_end: cython.Py_ssize_t = scan.find_byte(ord("\\"), label, scan.token_end(label, end))
    end -= scan.has(end - 1, b"\r") and end > label_end
    return scan.report(kind, start, end, label, label_end, ())


def _read_po(scan: Scan) -> cython.bint:
    newline: cython.int = _newline(scan)
    line: cython.Py_ssize_t = scan.start
    while scan.at(line) == ord("#"):
        line = scan.skip_blank(scan.find_byte(newline, line, scan.size), scan.size)
    if not scan.has(line, b"msgid"):
        return False
    if not scan.has(scan.skip_blank(line + len(b"msgid"), scan.size), b'""'):
        return False
    line = scan.skip_blank(scan.find_byte(newline, line, scan.size), scan.size)
    field: cython.Py_ssize_t = -1
    while scan.at(line) == ord('"') or scan.has(line, b"msgstr"):
        end: cython.Py_ssize_t = scan.find_byte(newline, line, scan.size)
        if field < 0 and (name := scan.find_word(b"content-type:", line, end)) < end:
            field = name
        # The field may be wrapped over several strings.
        if field >= 0 and scan.find_value(b"charset", max(field, line), end) < end:
            return _read_content_type(scan, "po", field, end)
        line = scan.skip_blank(end, scan.size)
    return False


def _starts_field(scan: Scan, line: cython.Py_ssize_t) -> cython.bint:
    end: cython.Py_ssize_t = min(scan.size, line + MAX_FIELD_NAME)
    at: cython.Py_ssize_t = line
    while at < end and ord(" ") < scan.data[at] < 127 and scan.data[at] != ord(":"):
        at += 1
    return at > line and scan.at(at) == ord(":")


def _is_mail_field(scan: Scan, line: cython.Py_ssize_t) -> cython.bint:
    return (
        scan.has(line, b"received:")
        or scan.has(line, b"from:")
        or scan.has(line, b"subject:")
        or scan.has(line, b"message-id:")
        or scan.has(line, b"mime-version:")
    )


def _read_mail(scan: Scan) -> cython.bint:
    line: cython.Py_ssize_t = scan.start
    in_mailbox: cython.bint = scan.has(line, b"from ")
    if not in_mailbox and not _starts_field(scan, line):
        return False
    newline: cython.int = _newline(scan)
    if in_mailbox:
        line = scan.find_byte(newline, line, scan.size) + 1
    is_mail: cython.bint = False
    fields: cython.Py_ssize_t = 0
    while _starts_field(scan, line) and (is_mail or fields < MAX_UNKNOWN_FIELDS):
        end: cython.Py_ssize_t = scan.find_byte(newline, line, scan.size)
        while scan.at(end + 1) == ord(" ") or scan.at(end + 1) == ord("\t"):
            end = scan.find_byte(newline, end + 1, scan.size)
        if scan.has(line, b"content-type:"):
            return _read_content_type(scan, "mail", line, end)
        is_mail = is_mail or _is_mail_field(scan, line)
        fields += 1
        line = end + 1
    return False


def _read_coding_lines(scan: Scan, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.bint:
    at: cython.Py_ssize_t = start - 1
    while (at := scan.find_word(b"coding", at + 1, end)) < end:
        if _read_coding_line(scan, at, at + len(b"coding")):
            return True
    at = start - 1
    while (at := scan.find_word(b"fenc=", at + 1, end)) < end:
        if _read_coding_line(scan, at, at + len(b"fenc")):
            return True
    return False


def _read_coding_line(
    scan: Scan, word: cython.Py_ssize_t, word_end: cython.Py_ssize_t
) -> cython.bint:
    """Report the line around "coding" or "fenc" if an editor or interpreter would obey it."""
    assigns: cython.bint = scan.at(word_end) == ord(":") or scan.at(word_end) == ord("=")
    if not assigns and not scan.has(word - len(b"scripten"), b"scriptencoding "):
        return False
    newline: cython.int = _newline(scan)
    line: cython.Py_ssize_t = word
    while line > max(scan.start, word - HEAD_WINDOW) and scan.data[line - 1] != newline:
        line -= 1
    end: cython.Py_ssize_t = scan.find_byte(newline, word, min(scan.size, word + HEAD_WINDOW))
    end -= scan.has(end - 1, b"\r")
    if not assigns:
        if scan.skip_blank(line, word) != word - len(b"scripten"):
            return False
    elif not (_is_modeline(scan, line, word, newline) or _is_coding(scan, line, word, newline)):
        return False
    label: cython.Py_ssize_t = scan.skip_blank(word_end + 1, end)
    label_end: cython.Py_ssize_t = _coding_end(scan, label, end)
    return label < label_end and scan.report("coding-line", line, end, label, label_end, ())


def _spans_at_most(
    scan: Scan,
    lines: cython.Py_ssize_t,
    start: cython.Py_ssize_t,
    end: cython.Py_ssize_t,
    newline: cython.int,
) -> cython.bint:
    while lines > 0 and start <= end:
        start = scan.find_byte(newline, start, end) + 1
        lines -= 1
    return start > end


def _is_coding(
    scan: Scan, line: cython.Py_ssize_t, word: cython.Py_ssize_t, newline: cython.int
) -> cython.bint:
    """Whether "coding" stands in a Python comment or among Emacs's file variables."""
    if not scan.has(word, b"coding"):
        return False
    if _spans_at_most(scan, CODING_LINES, scan.start, word, newline):
        is_comment: cython.bint = scan.at(scan.skip_blank(line, word)) == ord("#")
        return is_comment or scan.find_word(b"-*-", line, word) < word
    tail: cython.Py_ssize_t = max(0, scan.size - TAIL_WINDOW)
    return (
        not is_letter(scan.at(word - 1)) and scan.find_word(b"local variables:", tail, word) < word
    )


def _is_modeline(
    scan: Scan, line: cython.Py_ssize_t, word: cython.Py_ssize_t, newline: cython.int
) -> cython.bint:
    if not scan.has(word, b"fenc") and not scan.has(word - len(b"fileen"), b"fileencoding"):
        return False
    return (
        scan.find_word(b"vim:", line, word) < word or scan.find_word(b"vi:", line, word) < word
    ) and (
        _spans_at_most(scan, MODELINES, scan.start, word, newline)
        or _spans_at_most(scan, MODELINES, word, scan.size - 1, newline)
    )


def _coding_end(scan: Scan, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.Py_ssize_t:
    at: cython.Py_ssize_t = start
    while at < end and not scan.has(at, b"-*-") and _is_name_byte(scan.data[at]):
        at += 1
    # Emacs appends the kind of line end to the name.
    if at - start > len(b"-unix") and scan.has(at - len(b"-unix"), b"-unix"):
        return at - len(b"-unix")
    if at - start > len(b"-dos") and (scan.has(at - 4, b"-dos") or scan.has(at - 4, b"-mac")):
        return at - len(b"-dos")
    return at


def _is_name_byte(byte: cython.uchar) -> cython.bint:
    return is_letter(byte) or byte in b"0123456789-_."
