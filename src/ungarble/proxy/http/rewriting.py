"""From a document in UTF-8 to what the client gets: tags edited, labels corrected, encoded."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Literal

from ungarble.charsets.labels import Target
from ungarble.declared.scanner import media_type
from ungarble.proxy.http import markup
from ungarble.transcode import targets
from ungarble.transcode.relabelling import MARKUP_REACH, relabel
from ungarble.transcode.substitutes import Substitute, character_reference, question_mark

# "json" stands for all formats that are UTF-8 by definition.
Kind = Literal["html", "xhtml", "xml", "plain", "script", "style", "json"]
EditTag = Callable[[str], str]

PAGES = ("html", "xhtml")

# The rest of a page's head may come in later pieces, and a <meta> with it.
_END_OF_HEAD = re.compile(rb"</head|<body", re.IGNORECASE)
_CUT_META = re.compile(rb"<(?:m|me|met|meta[^<>]{0,1024})?\Z", re.IGNORECASE)
# In the name of an element or of an attribute.
_REFERENCE_IN_NAME = re.compile(rb"""<[^\s<>!?&"']*+&#|&#\d+;[^\s<>&"'=]*+\s*=\s*["']""")

_KINDS: dict[str, Kind | None] = {
    "text/html": "html",
    "application/xhtml+xml": "xhtml",
    "text/css": "style",
    "text/vtt": "json",
    "application/x-ndjson": "json",
    "application/csv": "plain",
    "application/x-subrip": "plain",
    "text/event-stream": None,  # always UTF-8, and must not wait
    "text/rtf": None,  # its escapes stand for bytes of a code page that it names itself
}
_ENDINGS: dict[tuple[str, ...], Kind] = {
    ("/xml", "+xml"): "xml",
    ("/json", "+json"): "json",
    ("javascript", "ecmascript", "/jscript"): "script",
}


@lru_cache(256)
def kind_of(content_type: str) -> Kind | None:
    """None for what is never converted."""
    media = media_type(content_type) or ""
    if media in _KINDS:
        return _KINDS[media]
    by_ending = (kind for endings, kind in _ENDINGS.items() if media.endswith(endings))
    return next(by_ending, "plain" if media.startswith("text/") else None)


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
_BY_PART: dict[bytes, Substitute] = {
    markup.SCRIPT: _script_escape,
    markup.STYLE: _style_escape,
    markup.CDATA: _outside_cdata,
}


class Rewriter:
    """Feed it UTF-8, cut between characters. Labels but <meta> must be within the first piece."""

    def __init__(
        self, kind: Kind, target: Target, edit: EditTag | None = None, keeps_mark: bool = False
    ) -> None:
        self._kind = kind
        self._target = target
        self._edit = edit
        self._substitute = _BY_KIND.get(kind, character_reference)
        is_utf8 = targets.body_codec(target) == "utf-8"
        self._encoder = None if is_utf8 else targets.Encoder(target, self._substitute)
        self._has_parts = kind in (*PAGES, "xml") and not (is_utf8 and edit is None)
        self._mark = targets.mark_of(target) if keeps_mark or targets.needs_mark(target) else b""
        self._label_reach = 0 if kind == "json" else MARKUP_REACH  # what is left of it
        self._cut_meta = self._held = self._closer = b""

    @property
    def lost(self) -> int:
        """How many characters have become question marks."""
        return self._encoder.substituted if self._encoder and self._kind == "plain" else 0

    def has_broken(self, output: bytes) -> bool:
        """Whether a name in XML needed a character reference, which no parser takes there."""
        has_references = self._encoder is not None and self._encoder.substituted > 0
        return self._kind == "xml" and has_references and bool(_REFERENCE_IN_NAME.search(output))

    def feed(self, text: bytes, final: bool = False) -> bytes:
        mark, self._mark = self._mark, b""
        text, self._cut_meta = self._cut_meta + text, b""
        if text and self._label_reach > 0:
            text = self._relabelled(text, final)
        output = self._in_parts(text, final) if self._has_parts else self._encoded(text)
        if final and self._encoder is not None:
            output += self._encoder.encode("", True)
        return mark + output

    def _relabelled(self, text: bytes, final: bool) -> bytes:
        if final or self._kind != "html" or _END_OF_HEAD.search(text):
            self._label_reach = 0
        else:
            self._label_reach -= len(text)
            if cut := _CUT_META.search(text, max(text.rfind(b"<"), 0)):
                text, self._cut_meta = text[: cut.start()], cut[0]
        return relabel(text, self._target, as_html=self._kind == "html")

    def _in_parts(self, text: bytes, final: bool) -> bytes:
        text = self._held + text
        parts, settled, self._closer = markup.split(text, self._closer, self._kind != "html", final)
        self._held = text[settled:]
        output: list[bytes] = []
        done = 0
        for start, end, name in parts:
            if name == markup.TAG and self._edit is not None:
                part = self._edit(text[start:end].decode()).encode()
            elif name in _BY_PART and self._encoder is not None:
                part = text[start:end]
            else:
                continue
            output += self._encoded(text[done:start]), self._encoded(part, _BY_PART.get(name))
            done = end
        return b"".join([*output, self._encoded(text[done:settled])])

    def _encoded(self, text: bytes, substitute: Substitute | None = None) -> bytes:
        if self._encoder is None:
            return text
        self._encoder.substitute = substitute or self._substitute
        return self._encoder.encode(text.decode())
