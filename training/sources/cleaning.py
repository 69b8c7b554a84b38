"""From a passage with markup to clean sentences."""

import html
import re
import textwrap
import unicodedata
from collections.abc import Iterator

SHORTEST_LINE = 2
LONGEST_LINE = 400

# Applied in order: a placeholder may sit inside a link, and a link inside a plural.
_MARKUP = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"\x1b\[[\d;]*m|'{2,}", ""),
        (r"\\n|<(?:br|/?li|/?p)\b[^<>]*>", "\n"),
        (r"</?[A-Za-z][^<>]*>", ""),
        (r"\{\{[^{}|]*\}\}", ""),
        (r"\[\[(?:[^\[\]|]*\|)?([^\[\]|]*)\]\]", r"\1"),
        (r"\{\{[^{}|]*\|(?:\d+=)?([^{}|]*)[^{}]*\}\}", r"\1"),
        (r"\[(?:https?:|\$\d)?[^\s\[\]]* ([^\[\]]*)\]", r"\1"),
        (r"https?://[!-~]+", ""),
        (r"\$?\{[^{}]*\}|\$\(\w+\)|\$\d+|\$[A-Za-z_][A-Za-z_.]*[$|]?", ""),
        (r"%(?:\d+\$)?[\d.]*l*[sSdufn]|%[A-Z_]{3,}%?|%\d", ""),
    ]
]
_MARKUP_SIGN = re.compile(r"[\x1b\\<{\[$%]|''|://")
_ACCELERATOR = re.compile(r"[(（][_~&][A-Za-z0-9][)）]|[_~&](?=[^\W\d_])")
# Zero-width joiners and non-joiners stay: Persian and Indic spelling needs them.
_INVISIBLE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f\xad\u200b\u200e\u200f\u2028-\u202e\u2060-\u206f\ufe0f\ufeff]"
)
_EMPTY_PAIR = re.compile(r"""\(\s*\)|（\s*）|「」|『』|«\s*»|»«|[“„”][“”]|[‘‚][‘’]|""|''""")
_SPACES = re.compile(r"[ \t]{2,}|\t")
_SPACE_BEFORE_STOP = re.compile(r" (?=[,.](?: |$))")
_SENTENCE_END = re.compile(
    r"\n|(?<=[^\s.]{3}[.!?؟।۔։።]) (?![a-zа-я])|(?<=[。！？])(?![」』”）！？])"
)
_LEFTOVER_MARKUP = re.compile(r"[{}\[\]<>|\\=_^`*#@~\u2500-\u259f]|--\w|\w/\w+/")
_DAMAGE = re.compile(r"[\x80-\x9f\ue000-\uf8ff\ufffd]|[ÃÂ][\xa1-\xbf]|â€")
_LEADING_DEBRIS = " \N{NO-BREAK SPACE}*#:;,."


def strip_markup(passage: str) -> str:
    """Remove tags, wiki syntax, placeholders, accelerators and control characters."""
    if _MARKUP_SIGN.search(passage):
        for pattern, replacement in _MARKUP:
            passage = pattern.sub(replacement, passage)
    if ";" in passage:
        passage = html.unescape(passage)
    passage = _INVISIBLE.sub("", _ACCELERATOR.sub("", passage))
    passage = _SPACES.sub(" ", _EMPTY_PAIR.sub("", passage))
    return unicodedata.normalize("NFC", _SPACE_BEFORE_STOP.sub("", passage))


def clean_sentences(passage: str) -> Iterator[str]:
    """The passage's sentences, less those that still look like markup or are damaged."""
    for sentence in _SENTENCE_END.split(strip_markup(passage)):
        if len(sentence) > LONGEST_LINE:  # Thai, for one, has no full stop.
            pieces = textwrap.wrap(sentence, LONGEST_LINE // 2)
        else:
            pieces = [sentence]
        for piece in pieces:
            line = piece.lstrip(_LEADING_DEBRIS).strip()
            if len(line) < SHORTEST_LINE or _LEFTOVER_MARKUP.search(line) or _DAMAGE.search(line):
                continue
            yield line
