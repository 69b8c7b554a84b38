# cython: language_level=3
"""One search of a document for declarations: how labels are written, and what has been found."""

from __future__ import annotations

import cython
from cython.cimports.libc.string import strlen
from cython.cimports.ungarble.declared.tokenizer import Tokenizer, is_blank, is_quote

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Heads with inlined scripts, styles and images reach a megabyte or two.
MAX_SCANNED = cython.declare(cython.Py_ssize_t, 4 << 20)
# Audits list every declaration, but nobody reads more of them than this.
MAX_DECLARATIONS = cython.declare(cython.Py_ssize_t, 64)
# The longest registered name has 45 characters; longer junk is cut for display.
MAX_LABEL = cython.declare(cython.Py_ssize_t, 100)


class Scan(Tokenizer):
    """A search that ends at the first label which `accept` takes, or without one lists all."""

    start: int  # of the content, after any UTF-8 BOMs and blank space
    accept: Any
    found: list[Any] | None
    label: str | None
    language: str | None

    def find_value(
        self, name: cython.p_const_char, position: cython.Py_ssize_t, end: cython.Py_ssize_t
    ) -> cython.Py_ssize_t:
        """Where the value of `name = value` begins, at its opening quote if it has one."""
        while (position := self.find_word(name, position, end)) < end:
            position = self.skip_blank(position + strlen(name), end)
            if position < end and self.data[position] == ord("="):
                return self.skip_blank(position + 1, end)
        return end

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

    def text(self, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> str:
        if end - start > MAX_LABEL:
            return self.data[start : start + MAX_LABEL].decode("latin-1") + "…"
        return self.data[start:end].decode("latin-1")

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


def begin(source: bytes, accept: object, found: list | None) -> Scan:  # type: ignore[type-arg]
    scan: Scan = Scan.__new__(Scan)
    scan.load(source)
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


def _resolve_references(label: str, form: str) -> str:
    from html import unescape

    resolved = unescape(label)
    # Inside `content`, the label may have quotes of its own.
    for quote in "\"'" if form == "http-equiv" else "":
        if resolved.startswith(quote) and resolved.endswith(quote):
            return resolved.removeprefix(quote).removesuffix(quote)
    return resolved
