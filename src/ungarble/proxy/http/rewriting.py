"""From a document in UTF-8 to what the client gets: tags edited, labels corrected, encoded."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Literal

from ungarble.charsets.labels import Target
from ungarble.convert import targets
from ungarble.convert.relabelling import relabel
from ungarble.convert.substitutes import Substitute, character_reference, question_mark
from ungarble.declared.scanner import media_type
from ungarble.proxy.http import markup

# "json" stands for all formats that are UTF-8 by definition.
Kind = Literal["html", "xhtml", "xml", "plain", "script", "style", "json"]
EditTag = Callable[[str], str]

PAGES = ("html", "xhtml")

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
    """Feed it UTF-8, cut between characters. The labels must be within the first piece."""

    def __init__(self, kind: Kind, target: Target, edit: EditTag | None = None) -> None:
        self._kind = kind
        self._target = target
        self._edit = edit
        self._substitute = _BY_KIND.get(kind, character_reference)
        is_utf8 = targets.body_codec(target) == "utf-8"
        self._encoder = None if is_utf8 else targets.Encoder(target, self._substitute)
        self._has_parts = kind in (*PAGES, "xml") and not (is_utf8 and edit is None)
        self._is_at_start = True
        self._held = self._closer = b""

    @property
    def lost(self) -> int:
        """How many characters have become question marks."""
        return self._encoder.substituted if self._encoder and self._kind == "plain" else 0

    def feed(self, text: bytes, final: bool = False) -> bytes:
        mark = b""
        if self._is_at_start and text:
            self._is_at_start = False
            if self._kind != "json":
                text = relabel(text, self._target, as_html=self._kind == "html")
            mark = targets.mark_of(self._target) if targets.needs_mark(self._target) else b""
        output = self._in_parts(text, final) if self._has_parts else self._encoded(text)
        if final and self._encoder is not None:
            output += self._encoder.encode("", True)
        return mark + output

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
