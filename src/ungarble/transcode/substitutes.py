"""What to write for a character that the target encoding lacks.

A substitute is a function from that character, and a test of whether the target has some text, to
the text to write in its place. None refuses.
"""

from __future__ import annotations

from collections.abc import Callable

Substitute = Callable[[str, Callable[[str], bool]], str | None]

# Signs and letters that Unicode does not decompose.
_LOOKALIKES = {
    "‘’‚‛′´ʼ": "'", "“”„‟″": '"', "‐‑‒–−\N{SOFT HYPHEN}─━═": "-", "—―": "--", "«": "<<", "»": ">>",
    "‹": "<", "›": ">", "•∙·": "*", "×": "x", "÷⁄": "/", "│┃║¦": "|", "€": "EUR", "£": "GBP",
    "¥": "JPY", "¢": "c", "©": "(C)", "®": "(R)", "±": "+/-", "≤": "<=", "≥": ">=", "≠": "!=",
    "←": "<-", "→": "->", "¡": "!", "¿": "?", "ß": "ss", "ẞ": "SS", "æ": "ae", "Æ": "AE",
    "œ": "oe", "Œ": "OE", "ø": "o", "Ø": "O", "ł": "l", "Ł": "L", "đð": "d", "ĐÐ": "D", "þ": "th",
    "Þ": "TH", "ı": "i", "ħ": "h", "Ħ": "H", "µ": "u",
}  # fmt: skip
_LOOKALIKE = {character: text for group, text in _LOOKALIKES.items() for character in group}
# Romanian was long written with the cedilla, which older encodings have.
_CEDILLAS = str.maketrans("șȘțȚ", "şŞţŢ")


def refuse(character: str, fits: Callable[[str], bool]) -> None:
    return None


def drop(character: str, fits: Callable[[str], bool]) -> str:
    return ""


def question_mark(character: str, fits: Callable[[str], bool]) -> str:
    return "?"


def character_reference(character: str, fits: Callable[[str], bool]) -> str:
    """For the text and attributes of HTML and XML."""
    return f"&#{ord(character)};"


def lookalike(otherwise: Substitute) -> Substitute:
    """As iconv's //TRANSLIT: é as e, “ as ", € as EUR. What has no likeness goes to `otherwise`."""
    from unicodedata import category, combining, normalize

    def substitute(character: str, fits: Callable[[str], bool]) -> str | None:
        if category(character) == "Cf" and character not in _LOOKALIKE:  # such as direction marks
            return ""
        parts = (part for part in normalize("NFKD", character) if not combining(part))
        bare = "".join(part if fits(part) else _LOOKALIKE.get(part, part) for part in parts)
        for text in (character.translate(_CEDILLAS), _LOOKALIKE.get(character), bare):
            if text is not None and fits(text):
                return text
        return otherwise(character, fits)

    return substitute
