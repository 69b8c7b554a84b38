"""Damage that no repair can undo, because the text no longer holds the original bytes."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Literal, NamedTuple

from ungarble.detection import binary
from ungarble.detection.binary import format_of
from ungarble.display import clip, count, shell_word
from ungarble.mojibake.unreadable import is_unreadable

if TYPE_CHECKING:
    from ungarble.mojibake.record import Record

REPLACEMENT = "\ufffd"
HEAD = 4096

# Question marks where letters belong, rather than after a question or in a URL or a program.
_LOST_LETTERS = re.compile(r"(?<!\S)[^\W\d_]*+(?:\?{1,3}+[a-z][^\W\d_]*+)++(?=[,.!]?(?!\S))")
_LOST_PHRASE = re.compile(r"(?<![^\s,;>/])(?:\?{4}|\?{2,3},? \?{2})")
# A language that loses letters loses them all the time.
LEAST_LOST_LETTERS, CHARACTERS_PER_LOST_WORD = 2, 1000

_ESCAPED = r"(?i:\\ufffd|&#0*65533;|&#x0*fffd;|%ef%bf%bd)"
_ESCAPED_IN_WORD = rf"(?:[^\W\d_]{{2}}|\\u\w{{4}}){_ESCAPED}|{_ESCAPED}[^\W\d_]{{2}}"
# JSON, markup, or one value by itself.
_DATA = r"""\s*+(?:[{\[]\s*+["{\[\d]|<(?!\?php)|(?:"(?:[^"\\]|\\.)*+"|[^"'`\\\n]*+)\s*+\Z)"""

SURELY_GARBLED = 1e-3  # the chance of being clean; tables of characters come close to it

NEED_BYTES = "the original bytes are needed"


class Loss(NamedTuple):
    """`kind` is "gaps" where a repair restored all but a few characters."""

    kind: Literal[
        "gaps", "inferred", "unexplained", "replaced", "question marks", "binary", "unreadable"
    ]
    message: str


def is_binary(text: str) -> bool:
    return binary.chance(text[:HEAD].encode("latin-1", "replace")) > 0.5


def find_loss(text: str, record: Record) -> Loss | None:
    """What is missing from a repaired text."""
    gaps, inferred = record.gaps, record.inferred
    if record.is_unreadable or (not record.chains and is_unreadable(text)):
        return Loss(
            "unreadable",
            "This text is unreadable: its letters stand for others, as when a PDF has a broken "
            "font map. No repair applies; read the page again by OCR",
        )
    if is_binary(text):
        return _binary(text)
    replaced = text.count(REPLACEMENT) + _escaped_replacements(text, record)
    if replaced > gaps:
        return Loss(
            "replaced",
            f"{_characters(replaced)} replaced by U+FFFD, most often a sign of a legacy "
            f"encoding read as UTF-8. That information is gone for good: {NEED_BYTES}",
        )
    if gaps:
        return Loss(
            "gaps",
            f"{_characters(gaps)} lost in the misreading and marked with U+FFFD; "
            f"to fill {'that gap' if gaps == 1 else 'those gaps'}, {NEED_BYTES}",
        )
    if inferred:
        return Loss(
            "inferred",
            f"{_characters(inferred)} damaged after the misreading, and inferred from the "
            f"context; to be certain, {NEED_BYTES}",
        )
    if record.doubted:
        return Loss(
            "unexplained",
            f"{count(len(record.doubted), 'piece')} may still be garbled, such as "
            f"{clip(min(record.doubted).strip(), 40)!r}: too little shows it, so left unchanged. "
            f"If all of the text was misread, repair the original again with {_as_option(record)}",
        )
    if record.least_clean < SURELY_GARBLED:
        return Loss(
            "unexplained",
            "Some of the text is garbled, but no repair is sure, so it was left. Name its "
            "language or its true encoding, or go back to the original bytes",
        )
    if "?" in text and _has_lost_letters(text):
        return Loss(
            "question marks",
            "Question marks stand where letters were, as happens when text is saved in an "
            f"encoding that lacks them. That information is gone for good: {NEED_BYTES}",
        )
    return None


def _escaped_replacements(text: str, record: Record) -> int:
    """Programs mention U+FFFD, so it counts only beside mojibake, or in a word of data."""
    if not record.may_escape_losses:
        return 0
    is_lost = +record.chains or (re.match(_DATA, text) and re.search(_ESCAPED_IN_WORD, text))
    return len(re.findall(_ESCAPED, text)) if is_lost else 0


def _as_option(record: Record) -> str:
    """The commonest chain, as the command and the functions take it."""
    chain = record.chains.most_common(1)[0][0]
    flags = " ".join(f"--chain {shell_word(':'.join(step))}" for step in chain)
    return f"{flags} (in Python, chain={list(map(tuple, chain))})"


def _binary(text: str) -> Loss:
    # U+FFFD has no byte, so gzip is known by the bytes around its second.
    head = text[:HEAD].replace("\x1f\ufffd\b", "\x1f\x8b\b")
    formats = (format_of(head.encode(codec, "replace")) for codec in ("latin-1", "cp1252"))
    name = next(filter(None, formats), "compressed or binary")
    return Loss("binary", f"This is {name} data shown as text, not mojibake: {NEED_BYTES}")


def _has_lost_letters(text: str) -> bool:
    if _LOST_PHRASE.search(text):
        return True
    words = _LOST_LETTERS.findall(text)
    return len(words) >= LEAST_LOST_LETTERS + len(text) // CHARACTERS_PER_LOST_WORD


def _characters(count: int) -> str:
    return "1 character was" if count == 1 else f"{count:,} characters were"
