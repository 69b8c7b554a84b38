# cython: language_level=3
"""Cut from a page what has no bearing on its text, so that the parser has a quarter of the work.

Attributes, comments, scripts, styles, indentation and the common inline tags go. The bounds of each
are those of the HTML standard's tokenizer. Where they depend on the tree, or where an inline end
tag might close something that hides text, the page is left whole.

A block that is closed with nothing but text in it needs no parser either: its tags become the marks
that `rendering` would write for them. That goes on outward, and takes most menus whole.
"""

import cython
from cython.cimports.libc.string import memcmp, memcpy, memmove, memset
from cython.cimports.ungarble.declared.tokenizer import (
    COMMENT,
    DECLARATION,
    TAG,
    TagTable,
    Tokenizer,
    is_blank,
    is_letter,
)
from cython.cimports.ungarble.html.rendering import LINE_MARK

# What becomes of an element. The rest lose only their attributes.
INLINE = cython.declare(cython.int, 1)  # its tags go
CODE = cython.declare(cython.int, 2)  # it holds no tags, and goes whole
LITERAL = cython.declare(cython.int, 3)  # it holds no tags, and stays
SVG = cython.declare(cython.int, 4)
PREFORMATTED = cython.declare(cython.int, 5)
UNSURE = cython.declare(cython.int, 6)
# From here on they part words, wherever they start.
LINE_BREAK = cython.declare(cython.int, 7)
BLOCK = cython.declare(cython.int, 8)
LIST = cython.declare(cython.int, 9)
ITEM = cython.declare(cython.int, 10)
HEADING = cython.declare(cython.int, 11)
PARAGRAPH = cython.declare(cython.int, 12)
SHORT_BLOCK = cython.declare(cython.int, 256)  # bytes that are quicker moved than padded
MOST_OPEN = cython.declare(cython.int, 32)
_NAMES = {
    INLINE: """a abbr b big cite code em font i img label link meta nobr s small span strike strong
        time tt u""",
    CODE: "script style iframe noembed",
    LITERAL: "title textarea xmp noscript noframes",
    SVG: "svg",
    LINE_BREAK: "br",
    BLOCK: "div article aside blockquote figure footer header main nav section",
    PARAGRAPH: "p",
    LIST: "ol ul",
    ITEM: "li",
    HEADING: "h1 h2 h3 h4 h5 h6",
    PREFORMATTED: "pre listing",
    UNSURE: "frameset plaintext math foreignobject datalist rt rp",
}
FATES = cython.declare(TagTable, TagTable(_NAMES))
# Longer than any entity's name.
LONGEST_REFERENCE = cython.declare(cython.int, 40)

FORMATTING = "a b big code em font i nobr s small strike strong tt u"
LINK = cython.declare(cython.int, 1)
EMPHASIS = cython.declare(cython.int, 2)
KINDS = cython.declare(TagTable, TagTable({LINK: "a", EMPHASIS: FORMATTING.removeprefix("a ")}))


def thin(page: bytes) -> bytes:
    """Markup with the same text as `page`, which is in UTF-8 or another extension of ASCII."""
    buffer: bytearray = bytearray(len(page))
    thinner: _Thinner = _Thinner()
    thinner.load(page)
    thinner.out = cython.cast(cython.p_uchar, buffer)
    return thinner.out[: thinner.written] if thinner.run() else page


def formatting_fits(page: bytes, element_bytes: cython.Py_ssize_t, room: cython.Py_ssize_t) -> bool:
    """For a page that is left whole: whether the parser's copies of its formatting tags would fit
    in `room`, were none of them closed. A link closes the one before it, so each counts alone.
    """
    tags: Tokenizer = Tokenizer()
    tags.load(page)
    total: cython.Py_ssize_t = 0
    budget: cython.Py_ssize_t = 2 * len(page)  # tags that overlap must not cost quadratic time
    at: cython.Py_ssize_t = 0
    while (at := tags.find_markup(at, tags.size) + 1) < tags.size:
        size: cython.Py_ssize_t = 0
        while is_letter(tags.data[at + size]):  # the bytes end in a zero
            size += 1
        kind: cython.int = KINDS.get(tags.data + at, size)
        if kind and tags.data[at + size] not in b"-:":
            tags.read(at - 1)
            size = tags.position - at - 1
            total += element_bytes + size if kind == EMPHASIS else 0
            budget -= size
            if max(element_bytes + size, total) > room or budget < 0:
                return False
    return True


class _Thinner(Tokenizer):
    """Nothing written outgrows what it replaces. A step that is False leaves the page whole."""

    out: cython.p_uchar
    written: int
    open_svgs: int
    keeps_blanks: bool
    is_spaced: bool  # a blank here would add nothing
    # The blocks that have opened since any other tag was written: their places in `out`, and fates.
    open_blocks: int
    places: list[int]
    fates: list[int]

    def run(self) -> cython.bint:
        start: cython.Py_ssize_t
        while (start := self.text(self.position)) < self.size:
            token: cython.int = self.read(start)
            if token == COMMENT:
                self.keep_apart()
                self.position = min(self.position, self.size)
            elif self.position > self.size:
                return False
            elif token == TAG:
                if not self.element(start):
                    return False
            elif token == DECLARATION and self.open_svgs and self.data[start + 2] == ord("["):
                return False
            else:  # a doctype and the like stay, since they choose the rules for tables
                self.copy(start, self.position)
                self.is_spaced &= token == DECLARATION
        return True

    def text(self, at: cython.Py_ssize_t) -> cython.Py_ssize_t:
        """Copy up to the next `<`, and give its place. Every `bytes` ends in a zero."""
        if self.is_spaced and not self.keeps_blanks:
            while is_blank(self.data[at]):
                at += 1
        if self.data[at] == ord("<"):
            return at
        end: cython.Py_ssize_t = self.find_byte(ord("<"), at, self.size)
        self.copy(at, end)
        self.is_spaced = end > at and is_blank(self.data[end - 1])
        return end

    def element(self, start: cython.Py_ssize_t) -> cython.bint:
        """Deal with the tag just read, and with the content that is no markup."""
        is_end: cython.bint = self.is_end_tag
        fate: cython.int = self.role(FATES)
        if fate == UNSURE or (fate == INLINE and self.open_svgs):
            return False
        if fate == INLINE:
            self.keep_apart()
            return True
        self.is_spaced = fate >= LINE_BREAK and (self.is_spaced or not is_end)
        self.keeps_blanks |= fate == PREFORMATTED
        if not is_end and fate in (CODE, LITERAL):
            return self.raw_text(start, fate)
        if fate == SVG:
            self.open_svgs = max(self.open_svgs + (-1 if is_end else not self.is_self_closing), 0)
        if fate >= LINE_BREAK and not is_end and not self.keeps_blanks:
            while self.written and is_blank(self.out[self.written - 1]):
                self.written -= 1
        if not self.is_marked(fate):
            self.copy(start, self.name_end)
            if self.is_self_closing:
                self.put(ord("/"))
            self.put(ord(">"))
        return True

    def is_marked(self, fate: cython.int) -> cython.bint:
        """Write marks in place of a tag, if that is sure to give the same text."""
        top: cython.int = self.open_blocks - 1
        parent: cython.int = self.fates[top] if top >= 0 else 0
        self.open_blocks = 0
        if (
            fate < LINE_BREAK
            or self.open_svgs
            or self.keeps_blanks
            or self.is_self_closing > (fate == LINE_BREAK)
        ):
            return False
        if fate == LINE_BREAK:
            self.open_blocks = top + 1
            self.put(LINE_MARK)
            return True
        if not self.is_end_tag:
            # Elsewhere, an item or a heading may close one that is open.
            is_sure: cython.bint = (
                parent == LIST if fate == ITEM else fate != HEADING or parent in (BLOCK, LIST, ITEM)
            )
            if is_sure and top + 1 < MOST_OPEN:
                self.places[top + 1], self.fates[top + 1] = self.written, fate
                self.open_blocks = top + 2
            return False
        if parent != fate:
            return False
        size: cython.Py_ssize_t = self.name_end - self.name
        opening: cython.p_uchar = self.out + self.places[top]
        if self.places[top] + size + 2 > self.written or memcmp(
            opening + 1, self.data + self.name, size
        ):
            return False
        memset(opening, LINE_MARK, size + 2)
        content: cython.Py_ssize_t = self.written - self.places[top] - size - 2
        if content < SHORT_BLOCK:  # two marks say as much as more
            memmove(opening + 2, opening + 2 + size, content)
            self.written -= size
        while self.out[self.written - 1] != LINE_MARK or self.out[self.written - 2] != LINE_MARK:
            self.put(LINE_MARK)
        self.open_blocks = top
        return True

    def raw_text(self, start: cython.Py_ssize_t, fate: cython.int) -> cython.bint:
        close: cython.Py_ssize_t = self.raw_text_end(
            self.data + self.name, self.name_end - self.name, self.size
        )
        if close == self.size:
            return False
        if self.open_svgs and (
            self.is_self_closing or self.find_markup(self.position, close) != close
        ):
            return False  # in SVG these hold markup
        self.read(close)
        if self.position > self.size:
            return False
        if fate == LITERAL:
            self.copy(start, self.position)
        else:
            self.keep_apart()
        return True

    def keep_apart(self) -> None:
        """Stand in for what was cut, where the two sides could join into a tag or an entity."""
        at: cython.Py_ssize_t = self.written - 1
        least: cython.Py_ssize_t = at - LONGEST_REFERENCE
        while at > max(least, 0) and (is_letter(self.out[at]) or self.out[at] in b"#0123456789"):
            at -= 1
        if at >= 0 and (at == least or self.out[at] in b"&<\r"):
            self.put(ord("<"))
            self.put(ord("!"))
            self.put(ord(">"))

    def copy(self, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> None:
        memcpy(self.out + self.written, self.data + start, end - start)
        self.written += end - start

    def put(self, byte: cython.uchar) -> None:
        self.out[self.written] = byte
        self.written += 1
