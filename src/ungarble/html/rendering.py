# cython: language_level=3
"""The text of a parsed page, read from the tidy markup that the parser writes for its tree.

There every element is closed and every `<` starts a tag. Walking the nodes takes three times as
long. turbohtml's own `to_text` flattens a page that is laid out with a table into padded lines,
and joins the last word of a block to the next if an inline element, such as a link, is around it.
"""

import re

import cython
from cython.cimports.libc.string import memcmp, memcpy, strcspn
from cython.cimports.ungarble.declared.tokenizer import TagTable
from turbohtml import Element

from ungarble.html import notation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cython.cimports.ungarble.html.rendering import CELL_MARK, LINE_MARK

FALLBACKS = ("noscript", "noframes")
_CODE = ("head", "title", "script", "style", "template", "svg", "iframe", "noembed")
_FORM_DATA = ("select", "datalist", "textarea")
_RUBY_NOTES = ("rt", "rp")  # they would split the words that they stand over
_UNESCAPED = ("plaintext", "xmp")  # their text would be written out as it stands
_ADJUSTED = (*_CODE, *_FORM_DATA, *_RUBY_NOTES, *FALLBACKS, *_UNESCAPED, *notation.TAGS)
# Stands on each side of preformatted text. UTF-8 has no such byte.
PRE_MARK = cython.declare(cython.uchar, 0xFF)
_BLANK_LINES = re.compile(r"(?:[^\S\n]*+\n)*+")

BLOCK = cython.declare(cython.int, 1)
PREFORMATTED = cython.declare(cython.int, 2)
CELL = cython.declare(cython.int, 3)
LINE_BREAK = cython.declare(cython.int, 4)
_NAMES = {
    # What the HTML standard renders as a block.
    BLOCK: """div p h1 h2 h3 h4 h5 h6 hgroup hr address blockquote article aside footer header main
        nav search section center ul ol li dl dt dd dir menu table caption tr figure figcaption form
        fieldset legend details summary dialog marquee""",
    PREFORMATTED: "pre listing",
    CELL: "td th button",
    LINE_BREAK: "br",
}
ROLES = cython.declare(TagTable, TagTable(_NAMES))
# The bytes that start no blank character.
PLAIN = cython.declare("unsigned char[256]")
for _byte in range(256):
    PLAIN[_byte] = _byte > 0x20 and _byte not in (0xC2, 0xE2, 0xE3)


def clean(root: Element) -> None:
    """Take from the tree what is no part of the text, and write its notation out."""
    for element in reversed(list(root.iter_elements(_ADJUSTED))):
        if element.tag in _UNESCAPED:
            element.tag = "pre"
        elif element.tag in notation.TAGS:
            notation.write_out(element)
        else:
            element.extract()


def render(root: Element) -> str:
    """The plain text of a tree that has been cleaned."""
    marked = _marked(root.html.encode("utf-8", "replace"))
    if marked.find(b"\xff") < 0:
        return collapse(marked)
    texts = [
        _trimmed(part.decode()) if place % 2 else collapse(part)
        for place, part in enumerate(marked.split(b"\xff"))
    ]
    return "\n\n".join(filter(None, texts))


def _trimmed(preformatted: str) -> str:
    return _BLANK_LINES.sub("", preformatted, count=1).rstrip()


def _marked(markup: bytes) -> bytes:
    """The text, with marks for the breaks that its tags make."""
    size: cython.Py_ssize_t = len(markup)
    buffer: bytearray = bytearray(size)
    source: cython.p_const_uchar = cython.cast(cython.p_const_uchar, markup)
    out: cython.p_uchar = cython.cast(cython.p_uchar, buffer)
    at: cython.Py_ssize_t = 0
    written: cython.Py_ssize_t = 0
    open_pres: cython.int = 0
    while at < size:
        plain: cython.Py_ssize_t = strcspn(cython.cast(cython.p_const_char, source + at), b"<&\xc2")
        memcpy(out + written, source + at, plain)
        written, at = written + plain, at + plain
        byte: cython.uchar = source[at]
        at += 1
        if byte == ord("<"):
            is_end: cython.bint = source[at] == ord("/")
            role: cython.int = _role(source + at + is_end)
            at = _markup_end(source, at, size)
            if role == PREFORMATTED:
                open_pres += -1 if is_end else 1
                out[written] = PRE_MARK
                written += open_pres == (not is_end)  # the outermost
            elif not open_pres:
                written += _mark(role, is_end, out + written)
            elif role == LINE_BREAK or (role == BLOCK and out[written - 1] != ord("\n")):
                out[written] = ord("\n")
                written += 1
        elif byte == ord("&"):  # one of &amp; &lt; &gt; &nbsp; and &#13;
            written += _unescape(source[at], out + written)
            while at < size and source[at - 1] != ord(";"):
                at += 1
        elif byte == 0xC2 and source[at] == 0xAD:  # a soft hyphen
            at += 1
        elif byte:
            out[written] = byte
            written += 1
    return out[:written]


def _role(name: cython.p_const_uchar) -> cython.int:
    size: cython.Py_ssize_t = 0
    while name[size] not in b"> \0":
        size += 1
    return ROLES.get(name, size)


def _markup_end(
    source: cython.p_const_uchar, at: cython.Py_ssize_t, size: cython.Py_ssize_t
) -> cython.Py_ssize_t:
    """The place after a tag or a comment. In an attribute, `>` is escaped."""
    is_comment: cython.bint = source[at] == ord("!")
    at += len("!----") if is_comment else 0
    while at < size and (
        source[at] != ord(">") or (is_comment and memcmp(source + at - 2, b"--", 2))
    ):
        at += 1
    return at + 1


def _mark(role: cython.int, is_end: cython.bint, out: cython.p_uchar) -> cython.int:
    """Write what stands for a tag, and give its length."""
    out[0] = CELL_MARK if role == CELL else LINE_MARK
    if role == BLOCK:
        out[1] = LINE_MARK
        return 2
    return role == LINE_BREAK or (role == CELL and is_end)


def _unescape(initial: cython.uchar, out: cython.p_uchar) -> cython.int:
    if initial == ord("n"):
        out[0], out[1] = 0xC2, 0xA0
        return 2
    if initial == ord("#"):
        out[0] = ord("\r")
    else:
        out[0] = ord("<") if initial == ord("l") else ord(">") if initial == ord("g") else ord("&")
    return 1


def collapse(data: bytes) -> str:
    """UTF-8 with each run of blanks as one space, or the break that it marks; ends trimmed."""
    size: cython.Py_ssize_t = len(data)
    buffer: bytearray = bytearray(size)
    source: cython.p_const_uchar = cython.cast(cython.p_const_uchar, data)
    out: cython.p_uchar = cython.cast(cython.p_uchar, buffer)
    read: cython.Py_ssize_t = 0
    written: cython.Py_ssize_t = 0
    while read < size:
        start: cython.Py_ssize_t = read
        while read < size and _blank_size(source + read):
            read += _blank_size(source + read)
        if read > start and read < size and written:
            written += _separator(source + start, read - start, out + written)
        # A lone space is copied without a branch, which would be mispredicted at every word.
        while PLAIN[source[read]] | (source[read] == 0x20) & PLAIN[source[read + (read < size)]]:
            out[written] = source[read]
            written += 1
            read += 1
        if read < size and not _blank_size(source + read):
            out[written] = source[read]
            written += 1
            read += 1
    return out[:written].decode("utf-8")


def _blank_size(text: cython.p_const_uchar) -> cython.int:
    """The length of the blank UTF-8 character at `text`, or 0. Controls count as blank."""
    if text[0] <= 0x20:
        return 1
    if text[0] == 0xC2:
        return 2 if text[1] == 0xA0 else 0  # no-break space
    if text[0] == 0xE2 and text[1] == 0x80:
        return 3 if text[2] <= 0x8A or text[2] == 0xAF else 0  # the typographic spaces
    return 3 if text[0] == 0xE3 and text[1] == 0x80 and text[2] == 0x80 else 0  # ideographic


def _separator(
    run: cython.p_const_uchar, size: cython.Py_ssize_t, out: cython.p_uchar
) -> cython.Py_ssize_t:
    """Write what stands for a run of blanks, never longer than the run, and give its length."""
    breaks: cython.Py_ssize_t = 0
    cells: cython.bint = False
    index: cython.Py_ssize_t
    if run[0] > 0x20 and _blank_size(run) == size:  # a special space on its own was meant
        for index in range(size):
            out[index] = run[index]
        return size
    for index in range(size):
        breaks += run[index] == LINE_MARK
        cells |= run[index] == CELL_MARK
    out[0] = ord("\n") if breaks else ord("\t") if cells else ord(" ")
    if breaks < 2:
        return 1
    out[1] = ord("\n")
    return 2
