"""Make untrusted text safe to print, and measure it in terminal columns."""

from __future__ import annotations

# Python's surrogateescape stands for the byte 0xNN of an undecodable file name with U+DCNN.
_UNDECODED_BYTES = range(0xDC80, 0xDD00)
# Unprintable to Python, but part of ordinary spelling in Persian and the scripts of India.
_JOINERS = "\u200c\u200d"


def escape(text: str) -> str:
    """`text` with control, bidirectional and other invisible characters as backslash escapes."""
    return text if text.isprintable() else "".join(map(_escape_character, text))


def _escape_character(character: str) -> str:
    if character.isprintable() or character in _JOINERS:
        return character
    if ord(character) in _UNDECODED_BYTES:
        return f"\\x{ord(character) & 0xFF:02x}"
    return ascii(character)[1:-1]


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
