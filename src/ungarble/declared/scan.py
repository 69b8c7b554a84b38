# cython: language_level=3
"""One search of a document for declarations: bounded reads of its bytes, and the results.

Words are given in lower case and match in any case. Every `end` is at most `size`, and a search
that fails returns its `end`.
"""

from __future__ import annotations

import cython
from cython.cimports.libc.string import memchr, strlen

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from cython.cimports.ungarble.declared.scan import is_blank, is_quote

# Heads with inlined scripts, styles and images reach a megabyte or two.
MAX_SCANNED = cython.declare(cython.Py_ssize_t, 4 << 20)
# Audits list every declaration, but nobody reads more of them than this.
MAX_DECLARATIONS = cython.declare(cython.Py_ssize_t, 64)
# The longest registered name has 45 characters; longer junk is cut for display.
MAX_LABEL = cython.declare(cython.Py_ssize_t, 100)


@cython.final
@cython.no_gc
@cython.cclass
class Scan:
    """A search that ends at the first label which `accept` takes, or without one lists all."""

    if TYPE_CHECKING:  # scan.pxd declares these for the compiler
        source: bytes
        data: cython.p_const_uchar
        size: int
        start: int  # of the content, after any UTF-8 BOMs and blank space
        accept: Any
        found: list[Any] | None
        label: str | None
        language: str | None

    @cython.cfunc
    @cython.exceptval(check=False)
    def at(self, position: cython.Py_ssize_t) -> cython.int:
        return self.data[position] if 0 <= position < self.size else -1

    @cython.cfunc
    @cython.exceptval(check=False)
    def has(self, position: cython.Py_ssize_t, word: cython.p_const_char) -> cython.bint:
        index: cython.Py_ssize_t = 0
        while word[index]:
            byte: cython.int = self.at(position + index)
            if (byte | 32 if ord("A") <= byte <= ord("Z") else byte) != word[index]:
                return False
            index += 1
        return True

    @cython.cfunc
    @cython.exceptval(check=False)
    def equals(
        self, start: cython.Py_ssize_t, end: cython.Py_ssize_t, word: cython.p_const_char
    ) -> cython.bint:
        return self.has(start, word) and cython.cast(cython.size_t, end - start) == strlen(word)

    @cython.cfunc
    @cython.exceptval(check=False)
    def skip_blank(self, position: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.Py_ssize_t:
        while position < end and is_blank(self.data[position]):
            position += 1
        return position

    @cython.cfunc
    @cython.exceptval(check=False)
    def find_byte(
        self, byte: cython.int, position: cython.Py_ssize_t, end: cython.Py_ssize_t
    ) -> cython.Py_ssize_t:
        if position >= end:
            return end
        hit: cython.p_const_uchar = cython.cast(
            cython.p_const_uchar, memchr(self.data + position, byte, end - position)
        )
        return hit - self.data if hit else end

    @cython.cfunc
    @cython.exceptval(check=False)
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

    @cython.cfunc
    @cython.exceptval(check=False)
    def find_value(
        self, name: cython.p_const_char, position: cython.Py_ssize_t, end: cython.Py_ssize_t
    ) -> cython.Py_ssize_t:
        """Where the value of `name = value` begins, at its opening quote if it has one."""
        while (position := self.find_word(name, position, end)) < end:
            position = self.skip_blank(position + strlen(name), end)
            if position < end and self.data[position] == ord("="):
                return self.skip_blank(position + 1, end)
        return end

    @cython.cfunc
    @cython.exceptval(check=False)
    def token_end(self, position: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.Py_ssize_t:
        """Where a label without quotes ends."""
        in_reference: cython.bint = False
        while position < end:
            byte: cython.int = self.data[position]
            if byte <= ord(" ") or is_quote(byte) or (byte == ord(";") and not in_reference):
                break
            in_reference = byte == ord("&") or (in_reference and byte != ord(";"))
            position += 1
        return position

    @cython.cfunc
    def text(self, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> str:
        if end - start > MAX_LABEL:
            return self.data[start : start + MAX_LABEL].decode("latin-1") + "…"
        return self.data[start:end].decode("latin-1")

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def report(
        self,
        kind: str,
        start: cython.Py_ssize_t,
        end: cython.Py_ssize_t,
        label_start: cython.Py_ssize_t,
        label_end: cython.Py_ssize_t,
        placement: tuple,  # type: ignore[type-arg]
    ) -> cython.bint:
        """Note a declaration, and tell whether the search has what it wanted."""
        label_start = self.skip_blank(label_start, label_end)
        while label_end > label_start and is_blank(self.data[label_end - 1]):
            label_end -= 1
        label = self.text(label_start, label_end)
        if kind == "meta" and "&" in label:
            label = _resolve_references(label, placement[0])
        if self.accept is not None and not self.accept(label):
            return False
        self.label = label
        if self.found is None:
            return True
        if len(self.found) < MAX_DECLARATIONS:
            self.found.append((kind, label, start, end, label_start, label_end, *placement))
        return self.accept is not None


@cython.cfunc
def begin(source: bytes, accept: object, found: list | None) -> Scan:  # type: ignore[type-arg]
    scan: Scan = Scan.__new__(Scan)
    scan.source = source
    scan.data = cython.cast(cython.p_const_uchar, source)
    scan.size = min(len(source), MAX_SCANNED)
    scan.accept = accept
    scan.found = found
    # Joining files leaves several BOMs, with blank lines between them.
    scan.start = scan.skip_blank(0, scan.size)
    while scan.at(scan.start) == 0xEF and (
        scan.at(scan.start + 1) == 0xBB and scan.at(scan.start + 2) == 0xBF
    ):
        scan.start = scan.skip_blank(scan.start + 3, scan.size)
    return scan


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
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


def _resolve_references(label: str, form: str) -> str:
    from html import unescape

    resolved = unescape(label)
    # Inside `content`, the label may have quotes of its own.
    for quote in "\"'" if form == "http-equiv" else "":
        if resolved.startswith(quote) and resolved.endswith(quote):
            return resolved.removeprefix(quote).removesuffix(quote)
    return resolved
