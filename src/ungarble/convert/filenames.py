"""The hints in a file's name."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ungarble.detection.api import Hints

# These may hold a meta without beginning as markup does.
_HTML_SUFFIXES = frozenset(["html", "htm", "shtml"])
# What players let stand between the language and the suffix, as in film.tr.forced.srt.
_SUBTITLE_FLAGS = frozenset(["forced", "sdh", "cc", "hi", "default", "foreign"])
# Each language's tag, then its ISO 639-2 codes and its English name.
_LANGUAGES = """
af afr afrikaans, ar ara arabic, be bel belarusian, bg bul bulgarian, bs bos bosnian, ca catalan,
cs ces cze czech, da dan danish, de deu ger german, el ell gre greek, en eng english,
es spa spanish, et est estonian, eu eus baq basque, fa fas per persian farsi, fi fin finnish,
fr fra fre french, ga gle irish, he heb hebrew, hr hrv croatian, hu hun hungarian,
is isl ice icelandic, it ita italian, ja jpn japanese, ko kor korean, lt lit lithuanian,
lv lav latvian, mk mkd macedonian, nb nob nor norwegian, nl nld dut dutch, pl pol polish,
pt por pob portuguese, ro ron rum romanian, ru rus russian, sk slk slo slovak, sl slv slovenian,
sq sqi alb albanian, sr srp serbian, sv swe swedish, th tha thai, tr tur turkish, uk ukr ukrainian,
ur urd urdu, vi vie vietnamese, zh zho chi chinese, zh-Hans chs, zh-Hant cht
"""
_TAGS = {name: names.split()[0] for names in _LANGUAGES.split(",") for name in names.split()}
_WITH_REGION = re.compile(r"([a-z]{2})[-_](?:[a-z]{2}|hans|hant|latn|cyrl)")


def hints_of(path: str, usual_label: str | None = None) -> Hints:
    """`usual_label` is that of the file's format, and weighs as a server's default does."""
    *parts, suffix = os.path.basename(path).split(".")
    hints: Hints = {}
    if suffix.lower() in _HTML_SUFFIXES:
        hints["content_type"] = "text/html"
    elif usual_label:
        hints["content_type"] = f"text/plain; charset={usual_label}"
    # A catalogue of translations is named for its language alone: ru.po.
    parts = [part for part in parts[suffix != "po" :] if part.lower() not in _SUBTITLE_FLAGS]
    if parts and (language := _language(parts[-1])):
        hints["language"] = language
    return hints


def _language(word: str) -> str | None:
    if len(word) <= 3 and word.istitle():  # the end of a title, as in Let.It.Be.srt
        return None
    regional = _WITH_REGION.fullmatch(word.lower())
    return word.replace("_", "-") if regional and regional[1] in _TAGS else _TAGS.get(word.lower())
