"""Make a document's own declarations name the encoding that it is now in. No I/O.

The bytes must be in an encoding that extends ASCII. For any other target, relabel the UTF-8 and
transcode that.
"""

from __future__ import annotations

import codecs
import re

from ungarble.charsets import labels
from ungarble.charsets.labels import Target
from ungarble.charsets.registry import Charset
from ungarble.declared import directives
from ungarble.declared.directives import Directive
from ungarble.declared.listing import Declaration, declarations
from ungarble.transcode.edits import Splice, spliced
from ungarble.transcode.targets import body_codec

# Heads of pages hold inlined scripts and images; the scanner looks as far as this.
MARKUP_REACH = 4 << 20
# Other declarations follow a licence and a list of translators at most.
PLAIN_REACH = 1 << 16
TAIL = 1024  # covers the last lines, where Vim and Emacs keep theirs

_HTML = "text/html"
_MARKUP = re.compile(rb"(?:\s|\xef\xbb\xbf)*+(?:<|\Z)")
# Without `encoding`, an XML declaration says UTF-8 or UTF-16.
_BARE_XML = re.compile(rb"""<\?xml\s+version\s*=\s*(["'])[\d.]+\1(?=\s*(?:standalone|\?>))""")


class Relabeller:
    """Feed it a document in chunks, the last with `final`. Only the labels change.

    It holds back the head, up to `reach` bytes, and then the latest chunk. A label that names
    no encoding, such as a template's `{{ charset }}`, is left alone.
    """

    def __init__(self, target: Target, *, as_html: bool = False, reach: int = MARKUP_REACH) -> None:
        self.changed = 0
        """How many declarations have been rewritten."""
        self._target = target
        self._content_type = _HTML if as_html else None
        self._reach = reach
        self._held = bytearray()
        self._is_past_head = False
        self._tail = b""

    def feed(self, data: bytes, final: bool = False) -> bytes:
        if not self._is_past_head:
            if self._held or not final:
                self._held += data
                if not final and not self._has_head():
                    return b""
                data, self._held = bytes(self._held), bytearray()
            self._is_past_head = True
            data = self._in_head(data, final)
            if final:
                return data
        if final:
            return self._in_tail(self._tail + data)
        if len(data) < TAIL:
            data = self._tail + data
            data, self._tail = data[:-TAIL], data[-TAIL:]
            return data
        # The whole chunk is held, since cutting its tail off would copy it.
        data, self._tail = self._tail, data
        return data

    def _has_head(self) -> bool:
        size = len(self._held)
        if size < PLAIN_REACH or size >= self._reach:
            return size >= self._reach
        return not self._content_type and not _MARKUP.match(self._held, 0, TAIL)

    def _in_head(self, head: bytes, is_whole: bool) -> bytes:
        found = declarations(head, self._content_type)
        if not is_whole:  # its end is not the document's
            middle = len(head) // 2
            found = [each for each in found if each.kind != "coding-line" or each.start < middle]
        head = self._rewritten(head, found)
        bare = _BARE_XML.match(head)
        if bare and not self._target.name.startswith(("utf-8", "utf-16", "ascii")):
            self.changed += 1
            label = _label_for("xml", self._target).encode()
            attribute = b" encoding=%s%s%s" % (bare[1], label, bare[1])
            return b"".join((bare[0], attribute, head[bare.end() :]))
        return head

    def _in_tail(self, tail: bytes) -> bytes:
        lead_in = b"-\n" * TAIL * 2  # keeps the tail from being taken for first lines
        found = declarations(lead_in + tail[-TAIL:])
        return tail[:-TAIL] + self._rewritten(lead_in + tail[-TAIL:], found)[len(lead_in) :]

    def _rewritten(self, data: bytes, found: list[Declaration]) -> bytes:
        splices: list[Splice] = []
        for each in found:
            is_apart = not splices or each.label_start >= splices[-1][1]
            if is_apart and (label := self._new_label(each)):
                splices.append((each.label_start, each.label_end, label.encode()))
        self.changed += len(splices)
        return spliced(data, splices)

    def _new_label(self, declaration: Declaration) -> str | None:
        named = declaration.kind not in ("bom", "directive") and labels.exact(declaration.label)
        if not named or body_codec(named) == body_codec(self._target):
            return None
        label = _label_for(declaration.kind, self._target)
        return None if label.lower() == declaration.label.lower() else label


class DirectiveRewriter:
    """Feed it whole lines of a file that has these directives and was in `source`."""

    def __init__(
        self, wanted: tuple[Directive, ...], source: Charset, target: Target, prologue: str
    ) -> None:
        self.changed = 0
        self._prologue = prologue
        self._wanted = wanted
        self._source = source
        self._target = target

    def rewrite(self, lines: bytes) -> bytes:
        splices: list[Splice] = []
        present = directives.find(lines, self._wanted)
        if lines and self._prologue:
            if not present and (label := self._wanted[0].spellings[0].write(self._target)):
                self.changed += 1
                prologue = self._prologue.format(label).encode()
                lines = (prologue.replace(b"\n", b"\r\n") if b"\r" in lines else prologue) + lines
            self._prologue = ""
        for found in present:
            label = found.spelling.write(self._target)
            if label and label.lower() != found.label.lower() and self._is_stale(found):
                self.changed += 1
                splices.append((found.start, found.end, label.encode()))
                splices += [(*found.rider, b"")] if found.rider else []
        return spliced(lines, splices)

    def _is_stale(self, found: directives.Found) -> bool:
        if found.named is None:
            return found.directive.is_always_meant
        is_own = not found.directive.is_output or found.named.charset is self._source
        return is_own and body_codec(found.named) != body_codec(self._target)


def relabel(document: bytes, target: Target, *, as_html: bool = False) -> bytes:
    """A whole document, with its declarations naming `target`."""
    return Relabeller(target, as_html=as_html).feed(document, final=True)


def _label_for(kind: str, target: Target) -> str:
    """To a browser Shift_JIS is cp932; to an XML parser and to gettext it lacks ①."""
    if kind == "coding-line":
        return _name_for_programs(target)
    spelling = {"xml": directives.IANA, "po": directives.GETTEXT}.get(kind)
    return (spelling and spelling.write(target)) or target.label


def _name_for_programs(target: Target) -> str:
    """Emacs knows only lower case, and to Python `Shift_JIS` or `EUC-KR` is the narrow encoding."""
    codec = codecs.lookup(body_codec(target)).name
    try:
        return target.label.lower() if codecs.lookup(target.label).name == codec else codec
    except LookupError:
        return codec
