"""Make untrusted text safe to print or to paste into a shell, and measure it in columns."""

from __future__ import annotations

import errno
import os

# Python's surrogateescape stands for the byte 0xNN of an undecodable file name with U+DCNN.
_UNDECODED_BYTES = range(0xDC80, 0xDD00)
# Unprintable to Python, but part of ordinary spelling in Persian and the scripts of India.
_JOINERS = "\u200c\u200d"
# What neither cmd nor PowerShell gives a meaning to, beside letters and digits.
_PLAIN_ON_WINDOWS = "\\/:._-+"
# ERROR_FILE_NOT_FOUND and ERROR_PATH_NOT_FOUND. A missing drive or server keeps its own words.
_MISSING_ON_WINDOWS = (2, 3)


def escape(text: str) -> str:
    """`text` with control, bidirectional and other invisible characters as backslash escapes."""
    return text if text.isprintable() else "".join(map(_escape_character, text))


def _escape_character(character: str) -> str:
    if character.isprintable() or character in _JOINERS:
        return character
    if ord(character) in _UNDECODED_BYTES:
        return f"\\x{ord(character) & 0xFF:02x}"
    return ascii(character)[1:-1]


def error_text(error: Exception) -> str:
    """What went wrong, without number or path. A missing file reads the same on every system."""
    if isinstance(error, OSError) and os.name == "nt":
        # A wildcard that matched nothing is left as it is, and Windows calls that name invalid.
        name = str(error.filename).removeprefix("\\\\?\\")
        is_unmatched = error.errno == errno.EINVAL and ("*" in name or "?" in name)
        if is_unmatched or getattr(error, "winerror", None) in _MISSING_ON_WINDOWS:
            return os.strerror(errno.ENOENT)
    return getattr(error, "strerror", None) or str(error)


def shell_word(word: str) -> str:
    """`word` as one argument in this system's shell, in quotes if it needs them."""
    if os.name != "nt":
        from shlex import quote

        return quote(word)
    if word and all(each.isalnum() or each in _PLAIN_ON_WINDOWS for each in word):
        return word
    # Backslashes are doubled before a quote. `""` is a quote that cmd still counts in pairs.
    parts = (part + part[len(part.rstrip("\\")) :] for part in word.split('"'))
    return "".join(f'"{part}"' for part in parts)


def command_line(words: list[str]) -> str:
    """`ungarble` with these arguments."""
    return " ".join(["ungarble", *map(shell_word, words)])


def width(text: str) -> int:
    """The columns that escaped text takes: two for a wide character, none for an accent."""
    if text.isascii():
        return len(text)
    from unicodedata import category, east_asian_width

    return sum(
        2 if east_asian_width(character) in "WF" else 1
        for character in text
        if category(character) not in ("Mn", "Me", "Cf")
    )


def pad(text: str, columns: int) -> str:
    return text + " " * (columns - width(text))


def clip(text: str, columns: int) -> str:
    """`text`, ending in dots if it had to be cut to fit."""
    if width(text) <= columns:
        return text
    used = len("...")
    for length, character in enumerate(text):
        used += width(character)
        if used > columns:
            text = text[:length]
            break
    return text + "..."


def wrap(text: str, columns: int, first_indent: str, indent: str) -> list[str]:
    """Lines broken only at spaces, so that addresses and names of encodings can be copied."""
    import textwrap

    return textwrap.wrap(
        text,
        columns,
        initial_indent=first_indent,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )


def whole_percent(probability: float) -> int:
    """Rounded down, so that a doubtful 0.897 never shows as 90; only float noise rounds up."""
    return int(probability * 100 + 1e-4)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
