"""From a document in UTF-8 to what the client gets: tags edited, labels corrected, encoded."""

from __future__ import annotations

import hashlib
import re
from base64 import b64encode
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Literal

from ungarble.charsets.decoding import decode
from ungarble.charsets.labels import Target
from ungarble.declared.scanner import find_declarations, find_word
from ungarble.proxy.http.fields import Fields
from ungarble.proxy.http.links import PageEditor
from ungarble.proxy.http.markup import MarkupSplitter
from ungarble.transcode import targets
from ungarble.transcode.relabelling import MARKUP_REACH, relabel
from ungarble.transcode.substitutes import Substitute, character_reference, question_mark

# "data" stands for JSON and all other formats that are UTF-8 by definition.
Kind = Literal["html", "xhtml", "xml", "plain", "script", "style", "data"]

PAGES = ("html", "xhtml")
_MARKUP = (*PAGES, "xml")
_LONGEST_TAG = 256  # that declares an encoding, and is remembered
ENCODED_AT_ONCE = 8192  # characters; each that the target lacks costs a call

# The rest of a page's head may come in later pieces, and a <meta> with it.
_END_OF_HEAD = re.compile(rb"</head|<body", re.IGNORECASE)
_CUT_META = re.compile(rb"<(?:m|me|met|meta[^<>]{0,1024})?\Z", re.IGNORECASE)
# In the name of an element or of an attribute.
_REFERENCE_IN_NAME = re.compile(rb"""<[^\s<>!?&"']*+&#|&#\d+;[^\s<>&"'=]*+\s*=\s*["']""")

_POLICIES = ("Content-Security-Policy", "Content-Security-Policy-Report-Only")
_HASH = re.compile(rb"(?:'|&#39;|&#x27;|&apos;)(sha(?:256|384|512))-([\w+/-]+)=*", re.IGNORECASE)
_FOR_HANDLERS = b"unsafe-hashes"
_FROM_BASE64URL = bytes.maketrans(b"-_", b"+/")


def has_hashes(head: Fields, page: bytes) -> bool:
    """Whether a Content-Security-Policy, in the head or in a <meta>, names code by its hash."""
    return any(map(_HASH.search, (_policies(head), page)))


def has_hashed_handlers(head: Fields, page: bytes) -> bool:
    """Whether those hashes also count for the scripts in attributes."""
    return find_word(page, _FOR_HANDLERS, 0) >= 0 or _FOR_HANDLERS in _policies(head).lower()


def _policies(head: Fields) -> bytes:
    if _POLICIES[0] not in head and _POLICIES[1] not in head:
        return b""
    policies = [value for name in _POLICIES for value in head.getall(name, ())]
    return " ".join(policies).encode("ascii", "replace")


def _hash(algorithm: str, code: bytes) -> bytes:
    """Browsers take it of the text in UTF-8, after the parser has made each line end a LF."""
    text = code.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return b64encode(hashlib.new(algorithm, text).digest())


def needs_editing(page: bytes, kind: Kind, needle: bytes) -> bool:
    """For a whole document in UTF-8: whether any editor could have work in it."""
    splitter = MarkupSplitter(kind != "html", lists_stretches=False)
    return kind in PAGES and bool(splitter.split(page, needle, is_last=True, wants_one=True)[0])


def with_true_labels(text: bytes, target: Target, is_html: bool) -> bytes:
    """Tag by tag where that can be done, since a site has the same ones in every page."""
    found = find_declarations(text, True) if is_html else []
    is_bare = text.startswith(b"<?xml") and not (found and found[0][0] == "xml")
    if is_bare or not is_html:
        return relabel(text, target, as_html=is_html)
    view, done = memoryview(text), 0
    pieces: list[bytes | memoryview] = []
    for kind, _, start, end, *_ in found:
        if kind not in ("meta", "xml") or not done <= start < end < start + _LONGEST_TAG:
            return relabel(text, target, as_html=is_html)
        pieces += view[done:start], _relabelled_tag(text[start:end], target)
        done = end
    return b"".join([*pieces, view[done:]]) if pieces else text


@lru_cache(256)
def _relabelled_tag(tag: bytes, target: Target) -> bytes:
    return relabel(tag, target, as_html=True)


def _script_escape(character: str, fits: Callable[[str], bool]) -> str:
    return "\\u" + character.encode("utf-16-be").hex(" ", 2).replace(" ", "\\u")


def _style_escape(character: str, fits: Callable[[str], bool]) -> str:
    return f"\\{ord(character):x} "


def _outside_cdata(character: str, fits: Callable[[str], bool]) -> str:
    return f"]]>{character_reference(character, fits)}<![CDATA["


_BY_KIND: dict[Kind, Substitute] = {
    "plain": question_mark,
    "script": _script_escape,
    "style": _style_escape,
}
_CODE = ("script", "style", "template")
_BY_PART: dict[str, Substitute] = {
    "script": _script_escape,
    "style": _style_escape,
    "cdata": _outside_cdata,
}


@lru_cache(64)
def _traits(target: Target) -> tuple[bool, bytes, bool]:
    return targets.body_codec(target) == "utf-8", targets.bom_of(target), targets.needs_bom(target)


class Rewriter:
    """Feed it UTF-8, cut between characters. Labels but <meta> must be within the first piece.

    With `is_encoded` it is fed bytes in `target` instead, and keeps all that it does not edit.
    """

    def __init__(
        self,
        kind: Kind,
        target: Target,
        editor: PageEditor | None = None,
        keeps_bom: bool = False,
        *,
        is_encoded: bool = False,
        keeps_labels: bool = False,
        records_code: bool = False,
    ) -> None:
        self.target = target
        self.editor = editor
        self.edits_code = True
        self.has_edited = False
        self.code: list[tuple[bytes, bytes]] | None = [] if records_code else None
        """Inline scripts and styles whose text has changed: before and after."""
        self._kind = kind
        self._substitute = _BY_KIND.get(kind, character_reference)
        is_utf8, bom, needs_bom = _traits(target)
        self._is_encoded = is_encoded or is_utf8
        self._encoder = (
            None if self._is_encoded else targets.TargetEncoder(target, self._substitute)
        )
        self._bom = bom if keeps_bom or needs_bom else b""
        self._label_reach = 0 if kind == "data" or keeps_labels else MARKUP_REACH  # what is left
        self._cut_meta = self._held = b""
        self._splitter = MarkupSplitter(kind != "html", self._encoder is not None)

    @property
    def lost(self) -> int:
        """How many characters have become question marks."""
        return self._encoder.substituted if self._encoder and self._kind == "plain" else 0

    def has_broken(self, output: bytes) -> bool:
        """Whether a name in XML needed a character reference, which no parser takes there."""
        has_references = self._encoder is not None and self._encoder.substituted > 0
        return self._kind == "xml" and has_references and bool(_REFERENCE_IN_NAME.search(output))

    def feed(self, text: bytes, final: bool = False) -> Iterator[bytes]:
        """The output, in steps that are each quick. Take them all before feeding more."""
        if self._bom:
            yield self._bom
        text, self._cut_meta, self._bom = self._cut_meta + text, b"", b""
        if text and self._label_reach > 0:
            text = self._relabelled(text, final)
        if self._kind in _MARKUP and (self._encoder or self._may_edit(text, final)):
            yield from self._in_parts(text, final)
        else:
            yield from self._encoded(text)
        if final and self._kind == "html" and self.editor and (marker := self.editor.end_of_form()):
            yield from self._encoded(marker)
        if final and self._encoder is not None:
            yield self._encoder.encode("", True)

    def flush(self) -> bytes:
        """What is held back, unedited."""
        held, self._held, self._cut_meta = self._held + self._cut_meta, b"", b""
        return b"".join(self._encoded(held))

    def with_new_hashes(self, head: Fields, page: bytes) -> bytes:
        """Make each policy that allowed code by its hash allow what that code has become."""
        renamed: dict[str, dict[bytes, bytes]] = {}

        def renew(found: re.Match[bytes]) -> bytes:
            name = found[1].decode().lower()
            if name not in renamed:
                pairs = ((_hash(name, old), _hash(name, new)) for old, new in self.code or ())
                renamed[name] = {old.rstrip(b"="): new for old, new in pairs}
            new = renamed[name].get(found[2].translate(_FROM_BASE64URL))
            return found[0][: found.start(2) - found.start()] + new if new else found[0]

        for name in _POLICIES:
            for value in head.popall(name, ()):
                policy = _HASH.sub(renew, value.encode("utf-8", "surrogateescape"))
                head.add(name, policy.decode("utf-8", "surrogateescape"))
        return _HASH.sub(renew, page)

    def _may_edit(self, text: bytes, final: bool) -> bool:
        if (editor := self.editor) is None:
            return False
        if editor.only_moves and final and not self._held:
            return find_word(text, editor.needle, 0) >= 0
        return True

    def _relabelled(self, text: bytes, final: bool) -> bytes:
        if final or self._kind != "html" or _END_OF_HEAD.search(text):
            self._label_reach = 0
        else:
            self._label_reach -= len(text)
            if cut := _CUT_META.search(text, max(text.rfind(b"<"), 0)):
                text, self._cut_meta = text[: cut.start()], cut[0]
        return with_true_labels(text, self.target, self._kind == "html")

    def _in_parts(self, text: bytes, final: bool) -> Iterator[bytes]:
        text, editor = self._held + text, self.editor
        parts, settled = self._splitter.split(text, editor.needle if editor else b"", final)
        self._held, done = text[settled:], 0
        for start, end, name in parts:
            old = new = text[start:end]
            if editor is None:
                pass
            elif name == "tag":
                new = editor.tag(old)
            elif name == "form end":
                new = editor.end_of_form()
            elif name in _CODE and self.edits_code:
                new = editor.code(old, name == "style")
            substitute = _BY_PART.get(name) if self._encoder else None
            if new == old and substitute is None:
                yield b""
                continue
            self.has_edited |= new != old
            yield from self._encoded(text[done:start])
            done = end
            if name in _CODE and self.code is not None:
                yield from self._encoded_and_recorded(old, new, substitute)
            else:
                yield from self._encoded(new, substitute)
        if self._encoder is None:
            yield text[done:settled]
        else:
            yield from self._encoded(text[done:settled])

    def _encoded_and_recorded(
        self, old: bytes, new: bytes, substitute: Substitute | None
    ) -> Iterator[bytes]:
        assert self.code is not None
        encoder, output = self._encoder, []
        count = encoder.substituted if encoder else 0
        for piece in self._encoded(new, substitute):
            output.append(piece)
            yield piece
        if encoder and encoder.substituted > count:
            new = b"".join(output).decode(targets.body_codec(self.target), "replace").encode()
        if new != old:
            if self._is_encoded:
                old, new = (decode(each, self.target.charset).encode() for each in (old, new))
            self.code.append((old, new))

    def _encoded(self, text: bytes, substitute: Substitute | None = None) -> Iterator[bytes]:
        if self._encoder is None:
            yield text
            return
        self._encoder.substitute = substitute or self._substitute
        characters = text.decode()
        for start in range(0, len(characters), ENCODED_AT_ONCE):
            yield self._encoder.encode(characters[start : start + ENCODED_AT_ONCE])
