"""Text to bytes in exactly the encoding that was asked for."""

from __future__ import annotations

import codecs
import re
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache, partial

from ungarble.charsets import labels
from ungarble.charsets.labels import Target
from ungarble.charsets.registry import BY_NAME
from ungarble.transcode.substitutes import Substitute, refuse

UTF8 = Target("utf-8", "UTF-8", BY_NAME["utf-8"])

MOST_REMEMBERED = 4096  # substitutes, by each encoder

# Error handlers are global and known by name, so ours must be told which encoder is calling.
_HANDLER = "ungarble.substitute"
_at_work: ContextVar[Callable[[str], str]] = ContextVar("stand_in")
# Codecs that write a byte order mark, and the codec for what follows it.
_AFTER_MARK = {"utf-8-sig": "utf-8", "utf-16": "utf-16-le", "utf-32": "utf-32-le"}
# Vendors map these characters of the Japanese and Chinese standards to different code points.
_JIS_TWINS = dict(zip("～∥－￠￡￢—", "〜‖−¢£¬―", strict=True))
_GB_TWINS = {"—": "―", "·": "・"}
_JAPANESE = ("shift_jis", "cp932", "euc_jp", "iso2022_jp")


class UnmappableError(ValueError):
    """The target lacks `character`, and the substitute refused it."""

    def __init__(self, character: str, label: str) -> None:
        super().__init__(character, label)
        self.character = character
        self.label = label

    def __str__(self) -> str:
        return f"{self.label} has no {self.character!r} (U+{ord(self.character):04X})"


def find_target(name: str) -> Target:
    target = labels.exact(name)
    if target is None:
        raise ValueError(f"unknown encoding {name!r}; see docs/encodings.md for names")
    return target


def needs_mark(target: Target) -> bool:
    """Whether the name itself asks for a byte order mark."""
    return target.name in _AFTER_MARK


def mark_of(target: Target) -> bytes:
    """The byte order mark that could stand before an `Encoder`'s output; empty if there is none."""
    return "\ufeff".encode(body_codec(target)) if target.name.startswith("utf-") else b""


def body_codec(target: Target) -> str:
    return _AFTER_MARK.get(target.name, target.name)


def extends_ascii(target: Target) -> bool:
    """Whether ASCII is itself in this encoding, and no other character holds a sign of markup."""
    return target.charset is not None and target.charset.extends_ascii


def is_stateless(target: Target) -> bool:
    """Whether each character has its own bytes, whatever stands around it."""
    return (extends_ascii(target) and target.name != "big5hkscs") or target.name.startswith("utf-")


class Encoder:
    """An incremental encoder that writes no byte order mark and loses nothing in silence."""

    def __init__(self, target: Target, substitute: Substitute = refuse) -> None:
        self.substitute = substitute
        """May be changed between calls, as from a page's text to its script."""
        self.substituted = 0
        self._target = target
        self._codec = codecs.getincrementalencoder(body_codec(target))(_HANDLER)
        self._one_way = _one_way(target.name)
        self._known: dict[tuple[Substitute, str], tuple[str, bool]] = {}

    def encode(self, text: str, final: bool = False) -> bytes:
        if self._one_way is not None:
            text = self._one_way.sub(lambda found: self._stand_in(found[0]), text)
        token = _at_work.set(self._stand_in)
        try:
            return self._codec.encode(text, final)
        finally:
            _at_work.reset(token)

    def _stand_in(self, character: str) -> str:
        key = self.substitute, character
        if key not in self._known:
            if len(self._known) >= MOST_REMEMBERED:
                self._known.clear()
            self._known[key] = self._find_stand_in(character)
        written, is_loss = self._known[key]
        self.substituted += is_loss
        return written

    def _find_stand_in(self, character: str) -> tuple[str, bool]:
        has = partial(fits, self._target)
        if same := next(filter(has, _equivalents(character, self._target.name)), None):
            return same, False
        written = self.substitute(character, has)
        if written is None or not has(written):
            raise UnmappableError(character, self._target.label)
        return written, True


def _ask_the_encoder(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeEncodeError):
        raise error
    return "".join(map(_at_work.get(), error.object[error.start : error.end])), error.end


codecs.register_error(_HANDLER, _ask_the_encoder)


def fits(target: Target, text: str) -> bool:
    """Whether `text` can be written in the target and read back."""
    try:
        text.encode(target.name)
    except UnicodeEncodeError:
        return False
    one_way = _one_way(target.name)
    return one_way is None or not one_way.search(text)


@cache
def _one_way(codec: str) -> re.Pattern[str] | None:
    """Characters that CPython writes as bytes which other programs read as something else."""
    if codec in ("shift_jis", "euc_jp"):
        return re.compile("[¥‾]")  # written as a backslash and a tilde
    if codec == "euc_kr":  # syllables outside the standard are spelled out letter by letter
        syllables = map(chr, range(ord("가"), ord("힣") + 1))
        return re.compile(f"[{''.join(s for s in syllables if len(s.encode(codec)) > 2)}]")
    return None


def _equivalents(character: str, codec: str) -> list[str]:
    """Other ways to write the very same character."""
    if codec == "cp1258":  # Vietnamese tones are separate marks there
        from unicodedata import normalize

        parts = normalize("NFD", character)
        marks = range(1, len(parts))
        return [normalize("NFC", parts[:at] + parts[at + 1 :]) + parts[at] for at in marks]
    twins = _GB_TWINS if codec == "gb2312" else _JIS_TWINS if codec.startswith(_JAPANESE) else {}
    return [twins[character]] if character in twins else []
