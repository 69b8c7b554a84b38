# cython: language_level=3
"""Cut from a page what has no bearing on its text, so that the parser has a quarter of the work.

Attributes, comments, scripts, styles, indentation and the common inline tags go. The bounds of each
are those of the HTML standard's tokenizer. Where they depend on the tree, or where an inline end
tag might close something that hides text, the page is left whole.

A block that is closed with nothing but text in it needs no parser either: its tags become the marks
that `rendering` would write for them. That goes on outward, and takes most menus whole.
"""

import cython
from cython.cimports.libc.string import memchr, memcmp, memcpy, memmove, memset
from cython.cimports.ungarble.html.tags import TagTable

from ungarble.html import spacing

# What becomes of an element. The rest lose only their attributes.
INLINE = cython.declare(cython.int, 1)  # its tags go
CODE = cython.declare(cython.int, 2)  # it holds no tags, and goes whole
SCRIPT = cython.declare(cython.int, 3)  # the same, with an end that comments can hide
LITERAL = cython.declare(cython.int, 4)  # it holds no tags, and stays
SVG = cython.declare(cython.int, 5)
PREFORMATTED = cython.declare(cython.int, 6)
UNSURE = cython.declare(cython.int, 7)
# From here on they part words, wherever they start.
LINE_BREAK = cython.declare(cython.int, 8)
BLOCK = cython.declare(cython.int, 9)
LIST = cython.declare(cython.int, 10)
ITEM = cython.declare(cython.int, 11)
HEADING = cython.declare(cython.int, 12)
PARAGRAPH = cython.declare(cython.int, 13)
LINE_MARK = cython.declare(cython.uchar, spacing.LINE_MARK)
SHORT_BLOCK = cython.declare(cython.int, 256)  # bytes that are quicker moved than padded
MOST_OPEN = cython.declare(cython.int, 32)
_NAMES = {
    INLINE: """a abbr b big cite code em font i img label link meta nobr s small span strike strong
        time tt u""",
    CODE: "style iframe noembed",
    SCRIPT: "script",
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
FAILED = cython.declare(cython.Py_ssize_t, -1)
# What a byte ends, as bits. NUL stops the search too, since it may be the page's end.
TAG_NAME = cython.declare(cython.uchar, 1)
ATTRIBUTE_NAME = cython.declare(cython.uchar, 2)
BARE_VALUE = cython.declare(cython.uchar, 4)
ENDS = cython.declare("unsigned char[256]")
for _char in "\0 \t\n\r\f>":
    ENDS[ord(_char)] = TAG_NAME | ATTRIBUTE_NAME | BARE_VALUE
ENDS[ord("/")], ENDS[ord("=")] = TAG_NAME | ATTRIBUTE_NAME, ATTRIBUTE_NAME


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _is_blank(byte: cython.uchar) -> cython.bint:
    return byte in b" \t\n\r\f"


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _ends_name(byte: cython.uchar) -> cython.bint:
    return byte in b" \t\n\r\f/>"


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _is_letter(byte: cython.uchar) -> cython.bint:
    return ord("a") <= byte | 0x20 <= ord("z")


def thin(page: bytes) -> bytes:
    """Markup with the same text as `page`, which is in UTF-8 or another extension of ASCII."""
    buffer: bytearray = bytearray(len(page))
    thinner: _Thinner = _Thinner()
    thinner.page, thinner.size = cython.cast(cython.p_const_uchar, page), len(page)
    thinner.out = cython.cast(cython.p_uchar, buffer)
    return thinner.out[: thinner.written] if thinner.run() else page


@cython.final
@cython.cclass
class _Thinner:
    """Reads stop at the NUL that ends every `bytes`. Nothing written outgrows what it replaces."""

    page: cython.p_const_uchar
    size: cython.Py_ssize_t
    out: cython.p_uchar
    written: cython.Py_ssize_t
    open_svgs: cython.Py_ssize_t
    keeps_blanks: cython.bint
    is_spaced: cython.bint  # a blank here would add nothing
    is_self_closing: cython.bint  # of the last tag
    # The blocks that have opened since any other tag was written: their places in `out`, and fates.
    open_blocks: cython.int
    places = cython.declare("Py_ssize_t[32]")
    fates = cython.declare("int[32]")

    @cython.cfunc
    @cython.exceptval(check=False)
    def run(self) -> cython.bint:
        at: cython.Py_ssize_t = 0
        while at != FAILED:
            start: cython.Py_ssize_t = self.text(at)
            if start >= self.size:
                return True
            after: cython.uchar = self.page[start + 1]
            if _is_letter(after) or (after == ord("/") and _is_letter(self.page[start + 2])):
                at = self.element(start)
            elif after in b"!?/":
                at = self.declaration(start)
            else:
                at = start + 1
                self.copy(start, at)
                self.is_spaced = False
        return False

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def text(self, at: cython.Py_ssize_t) -> cython.Py_ssize_t:
        """Copy up to the next `<`, and give its place."""
        if self.is_spaced and not self.keeps_blanks:
            while _is_blank(self.page[at]):
                at += 1
        if self.page[at] == ord("<"):
            return at
        end: cython.Py_ssize_t = self.find(ord("<"), at)
        self.copy(at, end)
        self.is_spaced = end > at and _is_blank(self.page[end - 1])
        return end

    @cython.cfunc
    @cython.exceptval(check=False)
    def element(self, start: cython.Py_ssize_t) -> cython.Py_ssize_t:
        """Deal with a tag, and with the content that is no markup. Gives the place after them."""
        is_end: cython.bint = self.page[start + 1] == ord("/")
        name: cython.Py_ssize_t = start + 1 + is_end
        name_end: cython.Py_ssize_t = self.end_of(TAG_NAME, name)
        end: cython.Py_ssize_t = self.tag_end(name_end)
        fate: cython.int = FATES.get(self.page + name, name_end - name)
        if end == FAILED or fate == UNSURE or (fate == INLINE and self.open_svgs):
            return FAILED
        if fate == INLINE:
            self.keep_apart()
            return end
        self.is_spaced = fate >= LINE_BREAK and (self.is_spaced or not is_end)
        self.keeps_blanks |= fate == PREFORMATTED
        if not is_end and fate in (CODE, SCRIPT, LITERAL):
            return self.raw_text(start, name_end, end, fate)
        if fate == SVG:
            self.open_svgs = max(self.open_svgs + (-1 if is_end else not self.is_self_closing), 0)
        if fate >= LINE_BREAK and not is_end and not self.keeps_blanks:
            while self.written and _is_blank(self.out[self.written - 1]):
                self.written -= 1
        if self.is_marked(fate, is_end, name, name_end - name):
            return end
        self.copy(start, name_end)
        if self.is_self_closing:
            self.put(ord("/"))
        self.put(ord(">"))
        return end

    @cython.cfunc
    @cython.exceptval(check=False)
    def is_marked(
        self,
        fate: cython.int,
        is_end: cython.bint,
        name: cython.Py_ssize_t,
        size: cython.Py_ssize_t,
    ) -> cython.bint:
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
        if not is_end:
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
        opening: cython.p_uchar = self.out + self.places[top]
        if self.places[top] + size + 2 > self.written or memcmp(
            opening + 1, self.page + name, size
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

    @cython.cfunc
    @cython.exceptval(check=False)
    def tag_end(self, at: cython.Py_ssize_t) -> cython.Py_ssize_t:
        """The place after the attributes that start at `at`, and their `>`."""
        page: cython.p_const_uchar = self.page
        self.is_self_closing = False
        while at < self.size:
            if page[at] == ord(">"):
                return at + 1
            self.is_self_closing = page[at] == ord("/")
            at += 1
            if _ends_name(page[at - 1]):
                continue
            at = self.end_of(ATTRIBUTE_NAME, at)
            while _is_blank(page[at]):
                at += 1
            if page[at] == ord("="):
                at = self.value_end(at + 1)
        return FAILED

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def value_end(self, at: cython.Py_ssize_t) -> cython.Py_ssize_t:
        while _is_blank(self.page[at]):
            at += 1
        if self.page[at] in b"\"'":
            return self.find(self.page[at], at + 1) + 1
        return self.end_of(BARE_VALUE, at)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def end_of(self, token: cython.uchar, at: cython.Py_ssize_t) -> cython.Py_ssize_t:
        while True:
            while not ENDS[self.page[at]] & token:
                at += 1
            if self.page[at] or at == self.size:
                return at
            at += 1

    @cython.cfunc
    @cython.exceptval(check=False)
    def raw_text(
        self,
        start: cython.Py_ssize_t,
        name_end: cython.Py_ssize_t,
        content: cython.Py_ssize_t,
        fate: cython.int,
    ) -> cython.Py_ssize_t:
        size: cython.Py_ssize_t = name_end - start - 1
        close: cython.Py_ssize_t = self.closing(content, start + 1, size, fate == SCRIPT)
        if self.open_svgs and (self.is_self_closing or self.find(ord("<"), content) != close):
            return FAILED  # in SVG these hold markup
        end: cython.Py_ssize_t = self.tag_end(close + 2 + size)
        if end != FAILED and fate == LITERAL:
            self.copy(start, end)
        elif end != FAILED:
            self.keep_apart()
        return end

    @cython.cfunc
    @cython.exceptval(check=False)
    def closing(
        self,
        at: cython.Py_ssize_t,
        name: cython.Py_ssize_t,
        size: cython.Py_ssize_t,
        is_script: cython.bint,
    ) -> cython.Py_ssize_t:
        """The end tag's start. In a script's comment, a `<script>` takes the next for itself."""
        in_comment: cython.bint = False
        is_nested: cython.bint = False
        while at < self.size:
            if not in_comment:
                at = self.find(ord("<"), at)
            if self.page[at] == ord(">") and self.has_dashes(at - 2):
                in_comment = is_nested = False
            elif self.page[at] == ord("<"):
                if self.page[at + 1] == ord("/") and self.repeats(at + 2, name, size):
                    if not is_nested:
                        return at
                    is_nested = False
                is_nested |= in_comment and self.repeats(at + 1, name, size)
                in_comment |= is_script and self.opens_comment(at)
            at += 1
        return self.size

    @cython.cfunc
    @cython.exceptval(check=False)
    def declaration(self, start: cython.Py_ssize_t) -> cython.Py_ssize_t:
        """Drop a comment. A doctype and the like stay, since they choose the rules for tables."""
        end: cython.Py_ssize_t = self.find(ord(">"), start) + 1
        if not self.opens_comment(start):
            if end > self.size or (self.open_svgs and self.page[start + 2] == ord("[")):
                return FAILED
            self.copy(start, end)
            return end
        while end <= self.size and not (
            self.has_dashes(end - 3)
            or (end - start >= 8 and self.page[end - 2] == ord("!") and self.has_dashes(end - 4))
        ):
            end = self.find(ord(">"), end) + 1
        self.keep_apart()
        return min(end, self.size)

    @cython.cfunc
    @cython.exceptval(check=False)
    def opens_comment(self, at: cython.Py_ssize_t) -> cython.bint:
        return self.page[at + 1] == ord("!") and self.has_dashes(at + 2)

    @cython.cfunc
    @cython.exceptval(check=False)
    def has_dashes(self, at: cython.Py_ssize_t) -> cython.bint:
        return self.page[at] == ord("-") and self.page[at + 1] == ord("-")

    @cython.cfunc
    @cython.exceptval(check=False)
    def repeats(
        self, at: cython.Py_ssize_t, name: cython.Py_ssize_t, size: cython.Py_ssize_t
    ) -> cython.bint:
        """Whether the tag name at `at` is the one at `name`, which is all letters."""
        index: cython.Py_ssize_t
        if at + size >= self.size:
            return False
        for index in range(size):
            if self.page[at + index] | 0x20 != self.page[name + index] | 0x20:
                return False
        return _ends_name(self.page[at + size])

    @cython.cfunc
    @cython.exceptval(check=False)
    def keep_apart(self) -> cython.void:
        """Stand in for what was cut, where the two sides could join into a tag or an entity."""
        at: cython.Py_ssize_t = self.written - 1
        least: cython.Py_ssize_t = at - LONGEST_REFERENCE
        while at > max(least, 0) and (_is_letter(self.out[at]) or self.out[at] in b"#0123456789"):
            at -= 1
        if at >= 0 and (at == least or self.out[at] in b"&<\r"):
            self.put(ord("<"))
            self.put(ord("!"))
            self.put(ord(">"))

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def find(self, byte: cython.uchar, at: cython.Py_ssize_t) -> cython.Py_ssize_t:
        """The place of the next `byte`, or the page's end."""
        found: cython.p_const_uchar = cython.cast(
            cython.p_const_uchar, memchr(self.page + at, byte, self.size - at)
        )
        return found - self.page if found else self.size

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def copy(self, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.void:
        memcpy(self.out + self.written, self.page + start, end - start)
        self.written += end - start

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def put(self, byte: cython.uchar) -> cython.void:
        self.out[self.written] = byte
        self.written += 1
