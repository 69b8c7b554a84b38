"""What conversion would break in a text: byte counts, signatures, code pages.

Each search takes the file in blocks of whole lines, and gives the reason to leave it or None.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from ungarble.charsets.registry import Charset
from ungarble.declared import directives
from ungarble.declared.directives import Directive, Found
from ungarble.declared.scanner import find_serialized

_BEYOND_ASCII = rb"[\x1b\x80-\xff]"
# The quotes may be escaped for SQL, CSV or XML.
_SERIALIZED = rb's:(\d{1,9}):(\\*"|&quot;)'
_LONG_STRING = 4096  # is taken at its word: to look for its end could take quadratic time
_BATCH_COMMENT = rb"(?i)[\s@]*(?:rem\b|::)"


class FileText(NamedTuple):
    blocks: Callable[[], Iterable[bytes]]
    """From its start, each time. They extend ASCII."""
    charset: Charset
    directives: tuple[Directive, ...]


def clear_signed(head: bytes) -> str | None:
    line = b"-----BEGIN PGP SIGNED MESSAGE-----"
    is_signed = line in head and re.search(rb"(?<![^\r\n\xbf])%s\s*+Hash:" % line, head)
    return "its OpenPGP signature is for these very bytes" if is_signed else None


def authenticode(text: FileText) -> str | None:
    is_signed = any(b"# SIG # Begin signature block" in block for block in text.blocks())
    return "its Authenticode signature is for these very bytes" if is_signed else None


def php_serialized(text: FileText) -> str | None:
    """`s:6:"Привет";` says how many bytes its string has."""
    owed = 0  # bytes of a string that began in an earlier block
    for block in text.blocks():
        spans, at = [(0, owed)], -1
        while (at := find_serialized(block, at + 1)) >= 0:
            if found := re.compile(_SERIALIZED).match(block, at):
                # Escapes make the string longer than its count, up to the quote that closes it.
                least = found.end() + (size := int(found[1]))
                end = block.find(found[2] + b";", least, least + min(size, _LONG_STRING) + 16)
                if end >= 0 or least >= len(block) or size > _LONG_STRING:
                    spans.append((found.end(), at := max(end, least)))
        if any(re.compile(_BEYOND_ASCII).search(block, *span) for span in spans):
            return "it has PHP-serialised strings, which count their bytes"
        owed = max(spans[-1][1] - len(block), 0)
    return None


def several_encodings(text: FileText) -> str | None:
    used: dict[Charset, None] = {}
    for part, _, found in _parts(text):
        if found and found.named and found.named.charset.is_legacy and not part.isascii():
            used[found.named.charset] = None
        if len(used) > 1:
            return f"its parts declare {' and '.join(charset.label for charset in used)}"
    return None


def text_before_chcp(text: FileText) -> str | None:
    for part, _, found in _parts(text):
        lines = () if found else (line for line in part.splitlines() if not line.isascii())
        if not all(re.match(_BATCH_COMMENT, line) for line in lines):
            return "cmd reads it in the console's code page; name that with chcp before any text"
    return None


def windows_profile(text: FileText) -> str | None:
    """Settings with the line ends of Unix are for a parser of some other program."""
    reason = "Windows reads .ini and .inf files as UTF-16 or in the system's code page, not UTF-8"
    if text.charset.is_wide:
        return reason
    has_section = False
    for line in (line for block in text.blocks() for line in block.splitlines(keepends=True)):
        has_section |= line.startswith(b"[") and line.endswith(b"\r\n")
        if has_section and not line.isascii() and not line.lstrip().startswith((b";", b"#")):
            return reason
    return None


def playlist(text: FileText) -> str:
    return "players read .m3u in the system's code page; in UTF-8 it must be named .m3u8"


def game_without_charset(text: FileText) -> str | None:
    """A collection has a root node for each game."""
    games = declared = 0
    for block in text.blocks():
        games += len(re.findall(rb"(?<![A-Za-z])GM\[", block))
        declared += len(directives.find(block, text.directives))
    return "a game without CA[] is read as ISO-8859-1" if declared < max(games, 1) else None


def contradicted(text: FileText) -> tuple[int, Found] | None:
    """The first directive under which some text would be misread, and the number of its block."""
    for part, number, found in _parts(text):
        if found and found.named and not part.isascii():
            declared = found.named.charset
            if declared is not text.charset and not (declared.is_utf8 and text.charset.is_utf8):
                return number, found
    return None


def _parts(text: FileText) -> Iterator[tuple[bytes, int, Found | None]]:
    """The text, cut at its directives: each part with the one that governs it, and its block."""
    own = [directive for directive in text.directives if not directive.is_output]
    governing: tuple[int, Found | None] = 0, None
    for number, block in enumerate(text.blocks()):
        start = 0
        for found in directives.find(block, own):
            yield block[start : found.start], *governing
            start, governing = found.start, (number, found)
        yield block[start:], *governing
