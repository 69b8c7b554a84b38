# cython: language_level=3
"""Bounded searches in a document's bytes, and the HTML Standard's tokenizer on top of them.

It finds where tags, attributes, comments and raw text end, in any encoding that extends ASCII. The
prescan, the thinning of pages and the proxy all read markup through it.

Words are given in lower case and match in any case. Every `end` is at most `size`, and a search
that fails returns its `end`. A token that the bytes leave open takes `position` past `size`.
"""

from __future__ import annotations

import cython
from cython.cimports.libc.string import memchr, strlen

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cython.cimports.ungarble.declared.tokenizer import (
        COMMENT,
        DECLARATION,
        TAG,
        TEXT,
        is_blank,
        is_letter,
        is_quote,
    )

# The tokens that a byte ends, as bits.
TAG_NAME = cython.declare(cython.uchar, 1)
ATTRIBUTE_NAME = cython.declare(cython.uchar, 2)
BARE_VALUE = cython.declare(cython.uchar, 4)
ENDS = cython.declare("unsigned char[256]")
for _char in " \t\n\r\f>":
    ENDS[ord(_char)] = TAG_NAME | ATTRIBUTE_NAME | BARE_VALUE
ENDS[ord("/")], ENDS[ord("=")] = TAG_NAME | ATTRIBUTE_NAME, ATTRIBUTE_NAME

# A script's states: after "<!--" it is escaped, and a "<script>" there takes the next end tag.
UNESCAPED = cython.declare(cython.int, 0)
ESCAPED = cython.declare(cython.int, 1)
DOUBLE_ESCAPED = cython.declare(cython.int, 2)

PACKED = cython.declare(cython.Py_ssize_t, 7)  # bytes of a name in one number; it may fill two
# Fibonacci hashing: the product's top byte is one of 256 slots, several times the names in a table.
SCATTER = cython.declare(cython.ulonglong, 0x9E3779B97F4A7C15)


class TagTable:
    """Roles, each with the names that have it. Any other name has role 0."""

    heads: list[int]
    tails: list[int]
    roles: list[int]

    def __init__(self, names: dict[int, str]) -> None:
        name: bytes
        for role, listed in names.items():
            for name in listed.encode().split():
                letters: cython.p_const_uchar = cython.cast(cython.p_const_uchar, name)
                head: cython.ulonglong = _packed(letters, len(name))
                tail: cython.ulonglong = _packed(letters + PACKED, len(name) - PACKED)
                slot: cython.uint = self.slot(head, tail)
                self.heads[slot], self.tails[slot], self.roles[slot] = head, tail, role

    def get(self, name: cython.p_const_uchar, size: cython.Py_ssize_t) -> cython.int:
        if size > 2 * PACKED:
            return 0
        return self.roles[self.slot(_packed(name, size), _packed(name + PACKED, size - PACKED))]

    def slot(self, head: cython.ulonglong, tail: cython.ulonglong) -> cython.uint:
        slot: cython.uint = head * SCATTER >> 56
        while self.heads[slot] and (self.heads[slot] != head or self.tails[slot] != tail):
            slot = (slot + 1) & 0xFF
        return slot


def _packed(name: cython.p_const_uchar, size: cython.Py_ssize_t) -> cython.ulonglong:
    """The first `PACKED` bytes, in lower case, as a number that is never 0."""
    key: cython.ulonglong = 1
    index: cython.Py_ssize_t
    for index in range(min(size, PACKED)):
        key = key << 8 | name[index] | (ord("A") <= name[index] <= ord("Z")) << 5
    return key


class Tokenizer:
    source: bytes
    data: cython.p_const_uchar
    size: int
    position: int
    # The tag last opened, and its attribute last read.
    name: int
    name_end: int
    is_end_tag: bool
    is_self_closing: bool
    key: int
    key_end: int
    value: int
    value_end: int
    script_state: int
    arrow: int  # the next "-->", or else scripts that leave comments open would take quadratic time

    def load(self, source: bytes) -> None:
        """Raw text that the last bytes left open can go on in these."""
        self.source, self.size = source, len(source)
        self.data = cython.cast(cython.p_const_uchar, source)
        self.position, self.arrow = 0, -1

    def at(self, position: cython.Py_ssize_t) -> cython.int:
        return self.data[position] if 0 <= position < self.size else -1

    def has(self, position: cython.Py_ssize_t, word: cython.p_const_char) -> cython.bint:
        index: cython.Py_ssize_t = 0
        while word[index]:
            byte: cython.int = self.at(position + index)
            if (byte | 32 if ord("A") <= byte <= ord("Z") else byte) != word[index]:
                return False
            index += 1
        return True

    def equals(
        self, start: cython.Py_ssize_t, end: cython.Py_ssize_t, word: cython.p_const_char
    ) -> cython.bint:
        return self.has(start, word) and cython.cast(cython.size_t, end - start) == strlen(word)

    def skip_blank(self, position: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.Py_ssize_t:
        while position < end and is_blank(self.data[position]):
            position += 1
        return position

    def find_byte(
        self, byte: cython.int, position: cython.Py_ssize_t, end: cython.Py_ssize_t
    ) -> cython.Py_ssize_t:
        if position >= end:
            return end
        hit: cython.p_const_uchar = cython.cast(
            cython.p_const_uchar, memchr(self.data + position, byte, end - position)
        )
        return hit - self.data if hit else end

    def find_word(
        self, word: cython.p_const_char, position: cython.Py_ssize_t, end: cython.Py_ssize_t
    ) -> cython.Py_ssize_t:
        """Where a word of three bytes or more begins."""
        last: cython.Py_ssize_t = end - cython.cast(cython.Py_ssize_t, strlen(word))
        first: cython.uchar = word[0] | 32
        while position <= last:
            if position + 63 <= last and not _block_may_hold(self.data + position, word):
                position += 64
                continue
            block_end: cython.Py_ssize_t = min(position + 64, last + 1)
            while position < block_end:
                if self.data[position] | 32 == first and self.has(position, word):
                    return position
                position += 1
        return end

    def find_markup(self, position: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.Py_ssize_t:
        """The next "<". Tags come in runs, where a look at a few bytes is quicker than a search."""
        near: cython.Py_ssize_t = min(position + 8, end)
        while position < near:
            if self.data[position] == ord("<"):
                return position
            position += 1
        return self.find_byte(ord("<"), position, end)

    def end_of(self, token: cython.uchar, position: cython.Py_ssize_t) -> cython.Py_ssize_t:
        while position < self.size and not ENDS[self.data[position]] & token:
            position += 1
        return position

    def open(self, start: cython.Py_ssize_t) -> cython.int:
        """What the "<" at `start` opens. It moves past a tag's name, and past all of the rest."""
        following: cython.int = self.at(start + 1)
        self.is_end_tag = following == ord("/")
        self.name = start + 1 + self.is_end_tag
        if is_letter(self.at(self.name)):
            self.position = self.name_end = self.end_of(TAG_NAME, self.name + 1)
            return TAG
        if following == ord("!") and self.has(start + 2, b"--"):
            if self.has(start + 4, b">") or self.has(start + 4, b"->"):
                self.position = self.find_byte(ord(">"), start, self.size) + 1
            else:
                self.position = self.comment_end(start + 4)
            return COMMENT
        if self.is_end_tag or following == ord("!") or following == ord("?"):
            self.position = self.find_byte(ord(">"), start, self.size) + 1
            return DECLARATION
        self.position = start + 1
        return TEXT

    def read(self, start: cython.Py_ssize_t) -> cython.int:
        """As `open`, but it moves past a tag's attributes too."""
        token: cython.int = self.open(start)
        if token == TAG:
            self.skip_attributes()
        return token

    def skip_attributes(self) -> None:
        while self.next_attribute():
            pass

    def role(self, table: TagTable) -> cython.int:
        return table.get(self.data + self.name, self.name_end - self.name)

    def next_attribute(self) -> cython.bint:
        """Read an attribute, or move past the tag's end."""
        data: cython.p_const_uchar = self.data
        size: cython.Py_ssize_t = self.size
        at: cython.Py_ssize_t = self.position
        while at < size and ENDS[data[at]] & TAG_NAME:
            if data[at] == ord(">"):
                self.is_self_closing = at > self.position and data[at - 1] == ord("/")
                self.position = at + 1
                return False
            at += 1
        if at >= size:
            self.position = size + 1
            return False
        key: cython.Py_ssize_t = at
        key_end: cython.Py_ssize_t = self.end_of(ATTRIBUTE_NAME, at + 1)
        value: cython.Py_ssize_t = key_end
        end: cython.Py_ssize_t = key_end
        is_quoted: cython.bint = False
        at = self.skip_blank(key_end, size)
        if at < size and data[at] == ord("="):
            at = self.skip_blank(at + 1, size)
            is_quoted = at < size and is_quote(data[at])
            value = at + is_quoted
            end = (
                self.find_byte(data[at], value, size) if is_quoted else self.end_of(BARE_VALUE, at)
            )
        self.key, self.key_end, self.value, self.value_end = key, key_end, value, end
        self.position = end + is_quoted
        return True

    def comment_end(self, position: cython.Py_ssize_t) -> cython.Py_ssize_t:
        """The place after the first "-->" or "--!>" that begins at or after `position`."""
        end: cython.Py_ssize_t = position + 1
        while (end := self.find_byte(ord(">"), end + 1, self.size)) < self.size:
            if self.has(end - 2, b"--") or (end - 3 >= position and self.has(end - 3, b"--!")):
                break
        return end + 1

    def raw_text_end(
        self, name: cython.p_const_uchar, length: cython.Py_ssize_t, end: cython.Py_ssize_t
    ) -> cython.Py_ssize_t:
        """Where the end tag of this element, which holds no markup, starts after `position`."""
        is_script: cython.bint = _packed(name, length) == _packed(
            cython.cast(cython.p_const_uchar, b"script"), 6
        )
        at: cython.Py_ssize_t = self.position
        while True:
            start: cython.Py_ssize_t = self.find_byte(ord("<"), at, end)
            if self.script_state != UNESCAPED:
                if self.arrow < at:
                    self.arrow = self.find_word(b"-->", at, self.size)
                if self.arrow < start:
                    self.script_state = UNESCAPED
            if start == end:
                return end
            at = start + 1
            if self.at(at) == ord("/") and self.has_name(at + 1, name, length):
                if self.script_state != DOUBLE_ESCAPED:
                    self.script_state = UNESCAPED
                    return start
                self.script_state = ESCAPED
            elif self.script_state != UNESCAPED:
                if self.has_name(at, name, length):
                    self.script_state = DOUBLE_ESCAPED
            elif is_script and self.has(at, b"!--"):
                self.script_state = ESCAPED

    def has_name(
        self, position: cython.Py_ssize_t, name: cython.p_const_uchar, length: cython.Py_ssize_t
    ) -> cython.bint:
        """Whether the tag name at `position` is `name`, which is all letters."""
        index: cython.Py_ssize_t
        if position + length >= self.size:
            return False
        for index in range(length):
            if self.data[position + index] | 32 != name[index] | 32:
                return False
        ends: cython.uchar = ENDS[self.data[position + length]]
        return ends & TAG_NAME != 0


def _block_may_hold(block: cython.p_const_uchar, word: cython.p_const_char) -> cython.bint:
    """Whether the word's first three bytes begin in these 64, in a loop that vectorises."""
    first: cython.uchar = word[0] | 32
    second: cython.uchar = word[1] | 32
    third: cython.uchar = word[2] | 32
    least: cython.uchar = 255
    index: cython.Py_ssize_t
    for index in range(64):
        difference: cython.uchar = (
            ((block[index] | 32) ^ first)
            | ((block[index + 1] | 32) ^ second)
            | ((block[index + 2] | 32) ^ third)
        )
        least = min(least, difference)
    return least == 0
