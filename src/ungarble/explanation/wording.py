"""The plain names that an explanation calls things by."""

from __future__ import annotations

import unicodedata

from ungarble.charsets.registry import BY_NAME

# For each kind of declaration: in a sentence, and at the head of a column.
KINDS = {
    "bom": ("byte order mark", "mark"),
    "header": ("server's header", "header"),
    "meta": ("<meta> tag", "<meta>"),
    "xml": ("XML declaration", "XML"),
    "css": ("@charset rule", "@charset"),
    "coding-line": ("coding comment", "comment"),
    "mail": ("mail header", "mail"),
    "po": ("PO header", "PO"),
    "directive": ("encoding directive", "directive"),
}

_LANGUAGES = """
    af:Afrikaans am:Amharic ar:Arabic az:Azerbaijani be:Belarusian bg:Bulgarian bn:Bengali
    br:Breton ca:Catalan cs:Czech cy:Welsh da:Danish de:German el:Greek en:English eo:Esperanto
    es:Spanish et:Estonian eu:Basque fa:Persian fi:Finnish fo:Faroese fr:French ga:Irish gd:Gaelic
    gl:Galician gu:Gujarati he:Hebrew hi:Hindi hr:Croatian hu:Hungarian hy:Armenian id:Indonesian
    is:Icelandic it:Italian ja:Japanese ka:Georgian kk:Kazakh km:Khmer kn:Kannada ko:Korean
    lb:Luxembourgish lo:Lao lt:Lithuanian lv:Latvian mk:Macedonian ml:Malayalam mn:Mongolian
    mr:Marathi ms:Malay mt:Maltese my:Burmese nb:Norwegian ne:Nepali nl:Dutch nn:Norwegian
    oc:Occitan pa:Punjabi pl:Polish pt:Portuguese ro:Romanian ru:Russian se:Sami si:Sinhala
    sk:Slovak sl:Slovenian sq:Albanian sr:Serbian sv:Swedish sw:Swahili ta:Tamil te:Telugu th:Thai
    tl:Tagalog tr:Turkish uk:Ukrainian ur:Urdu vi:Vietnamese yi:Yiddish yue:Cantonese zh:Chinese
"""
_LANGUAGE_NAMES = dict(pair.split(":") for pair in _LANGUAGES.split())


def language_name(tag: str) -> str:
    return _LANGUAGE_NAMES.get(tag.partition("-")[0], tag)


def label_of(encoding: str) -> str:
    """The name that editors and browsers show for a Python codec."""
    return BY_NAME[encoding].label


def describe_character(character: str) -> str:
    """The character in quotes; its name if it would not show by itself."""
    if character.isprintable() and not unicodedata.category(character).startswith("M"):
        return f'"{character}"'
    name = unicodedata.name(character, "").lower()
    return f"a {name}" if name else f"the invisible character U+{ord(character):04X}"
