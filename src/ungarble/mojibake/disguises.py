"""Bytes that a program wrote as characters of its own choosing, which no code page did.

Each disguise has a form that clean text hardly ever has. The detector reads the bytes under it,
and the character model must prefer the result.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from email.errors import HeaderParseError
from email.header import decode_header
from functools import cache, partial
from math import inf
from typing import TYPE_CHECKING, NamedTuple

from ungarble.charsets import decoding
from ungarble.detection.api import detect
from ungarble.detection.columns import read_together
from ungarble.mojibake.signs import (
    HAS_BEST_FIT,
    HAS_EXTENDED,
    HAS_SURROGATES,
    HAS_TOKENS,
    SEPARATOR,
    parted,
)
from ungarble.mojibake.unreadable import cost

if TYPE_CHECKING:
    from ungarble.mojibake.hints import RepairHints
    from ungarble.mojibake.record import Record

SAMPLE = 400  # characters of a stretch that are scored
LEAST_GAIN = 8.0  # in cost, where clean text might have the same form
MOST_COST = 9.0  # of a character, on average, in a result that is likely in itself
# What an escaped word must gain, and how much less will do where a third of the others gain that.
LEAST_ESCAPED_GAIN, LEEWAY = 4.0, 10.0
DOUBT = 2.0  # the cost of a reading that is one of several
NO_TEXT, BYTE_COST = 10.0, 2.0  # of bytes that are no text, and of each beyond that of U+FFFD
STRUCTURE = b"\"'\\,;|<>&"  # what may end a value or a tag, or begin an escape


class Disguise(NamedTuple):
    name: str
    sign: str
    """A pattern that each line with this disguise has."""
    stretch: str
    """A pattern for text that is read as one. It has no groups."""
    to_bytes: Callable[[str], bytes | None]
    """None for a stretch that does not have the form."""
    margin: Callable[[str, str], float]
    """For a stretch and its reading: above 0 if the reading is to be taken."""
    leeway: float = 0.0
    """How far below 0 will do, where a third of the stretches are above."""


def _margin(old: str, new: str) -> float:
    """By the fall in cost of a sample that begins near the first change."""
    if cost(new[:SAMPLE]) > MOST_COST * (len(new[:SAMPLE]) + 1):
        return -inf
    same = next((at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), 0)
    old, new = (each[max(same - 8, 0) :] for each in (old, new))
    share = min(SAMPLE / max(len(old), 1), 1)
    return cost(old[:SAMPLE]) - cost(new[: round(share * len(new))]) - LEAST_GAIN


def _from_surrogates(text: str) -> bytes | None:
    return None if text.isascii() else text.encode("ascii", "surrogateescape")


def _from_extended(text: str) -> bytes | None:
    """Half-width kana and full-width signs lie there too, but seldom touch a Latin letter."""
    if not re.fullmatch("[\0-\x7f\uff80-\uffff]+", text) or not re.search("[\uff80-\ufffc]", text):
        return None
    data = text.encode("utf-16-le")[::2]
    # At the edge of a word, U+FFFC stands for an object that an editor had there.
    is_in_word = re.search(
        "[a-zA-Z](?:[\uffa0-\ufffb](?!\\d)|\ufffc[a-z])|[\uffbf-\uffdf\uffe7-\ufffb][a-z]", text
    )
    high = len(re.findall("[\uffa0-\ufffb]", text)) + 2 * len(
        re.findall("[\uff81-\uff9f][@-~]", text)
    )
    return data if is_in_word or high > (2 if _is_utf8(data) else 6) else None


@cache
def _token_alphabet() -> dict[int, int]:
    """GPT-2's tokenizer shows each byte that Latin-1 cannot print as a letter from U+0100 on."""
    return dict(enumerate((*range(0x21), *range(0x7F, 0xA1), 0xAD), 0x100))


def _from_tokens(text: str) -> bytes | None:
    """Of the control characters it takes only tab and the line ends, so Latvian does not fit."""
    # With these about, it is some code page that shows those letters.
    if re.search("[\x80-\xa0\xad\u0144-\u02ff\u2500-\u259f\ud800-\udfff]", text):
        return None
    data = b"".join(
        part.translate(_token_alphabet()).encode("latin-1") if at % 2 else part.encode()
        for at, part in enumerate(re.split("([\xa1-\u0143]+)", text))
    )
    if re.search(rb"[\0-\x08\x0b\x0c\x0e-\x1f\x7f]", data) or not _is_utf8(data):
        return None
    # Maltese has these letters, at the start of a word or among capitals.
    is_shown = re.search("[a-z\\d.,:;!?][\u010a\u0120]|[\u010a\u0120][A-Z][a-z]", text)
    return data if is_shown or re.search("[\xa1-\xf0][\u0122-\u0143]", text) else None


def _escapes(
    name: str, sign: str, escape: str, base: int, unlike: str, kept: bytes = b""
) -> Disguise:
    """Escaped bytes, word by word, since what only looks like one may stand beside them.

    escape: a pattern with the digits as its group. One for a control, STRUCTURE or `kept` stays.
    unlike: what no program leaves in a word that it escapes. Only UTF-8 outweighs that.
    """
    pattern, kept = f"({escape})", STRUCTURE + kept

    def to_bytes(word: str) -> bytes | None:
        if not re.search(sign, word):
            return None
        made = bytearray()
        for at, part in enumerate(re.split(pattern, word)):
            if at % 3 == 0:
                made += part.encode()
            elif at % 3 == 1:
                spelt = part.encode()
            elif part is None:  # a doubled backslash, or a soft line break
                made += spelt * spelt.startswith(b"\\")
            else:
                byte = int(part, base)
                is_trail = byte >= 0x40 and made[-1:] >= b"\x80" and not _is_utf8(made[-12:], True)
                is_kept = (byte < 0x20 or byte == 0x7F or byte in kept) and not is_trail
                made += spelt if is_kept else bytes([byte])
        return None if made.isascii() or (is_unlike(word) and not _is_utf8(made)) else bytes(made)

    def is_unlike(word: str) -> bool:
        return bool(re.search(unlike, word.replace("\\\\", "/")))

    def margin(old: str, new: str) -> float:
        """Against its digits as words and numbers, and against bytes that are no text."""
        if new.encode() == to_bytes(old) and not is_unlike(old):
            return inf
        before, after = (re.sub(escape, "", each) for each in (old, new))
        if any(after.count(each) > before.count(each) for each in "\\|"):  # it was no trail byte
            return -inf
        as_bytes, count = re.subn(escape, "\ufffd", old)
        as_written = cost(re.sub(r"[%\\=<>\s]+", " ", old).strip())
        least = min(as_written, cost(as_bytes) + NO_TEXT + BYTE_COST * count)
        gain = least - cost(new) - LEAST_ESCAPED_GAIN
        # One byte reads as anything, and `id=A1` or `List<E1>` as a word with an accent.
        is_weak = count == 1 and (len(new) == 1 or re.search(r"[=<][\dA-F]{2}>?$", old))
        return min(gain, 0) if is_weak else gain

    return Disguise(name, sign, _WORD, to_bytes, margin, LEEWAY)


def _is_utf8(data: bytes | bytearray, is_end: bool = False) -> bool:
    """`is_end`: it may begin inside a character."""
    with suppress(UnicodeDecodeError):
        (data.lstrip(bytes(range(0x80, 0xC0))) or b"\xff" if is_end else data).decode()
        return True
    return False


_LINE = "[^\r\n\x1e]+"
_REST_OF_LINE = re.compile("(?:=\r?\n|[^\n\x1e])*+")
_WORD = r"(?:=\r?\n|[!#-&*+\--:<-~])+"  # ASCII, up to a space, quote, bracket, comma or semicolon
_HEX = "[0-9a-fA-F]{2}"
# A path on a drive or a server, a range of bytes, or a backslash that begins no escape.
_SLASHED = (
    r"^\W*(?:[A-Za-z]:|/\w+)\\|(?:^|\[\^?)\\\w{3}-\\|\\(?![0-7]{3}|x[\da-f]{2}|x[\dA-F]{2}|[nrt]|$)"
)
SURROGATES = Disguise(
    "surrogate escapes", "[\udc80-\udcff]", "[\t -~\udc80-\udcff]+", _from_surrogates,
    lambda old, new: inf,
)  # fmt: skip
EXTENDED = Disguise("sign-extended bytes", "[\uffa0-\ufffc]", _LINE, _from_extended, _margin)
TOKENS = Disguise(
    "a tokenizer's bytes", "[\u010a\u0120-\u0143](?:(?<=[\u010a\u0120])|(?<=[\xa1-\xf0].))",
    _LINE, _from_tokens, _margin,
)  # fmt: skip
ON_REQUEST = (
    _escapes("octal escapes", r"\\[23][0-7]{2}", r"\\\\|\\([0-3][0-7]{2})", 8, _SLASHED),
    _escapes("hex escapes", r"\\x[89a-fA-F]", rf"\\\\|\\x({_HEX})", 16, _SLASHED),
    _escapes("bytes in brackets", r"<[89a-fA-F]\w>", f"<({_HEX})>", 16, r"</\w+>"),
    _escapes(
        "percent escapes", "%[89a-fA-F]", f"%({_HEX})", 16,
        r"%(?![\dA-F]{2}|[\da-f]{2})", b"#%+/=?",
    ),
    _escapes(
        "quoted-printable", "=[89A-F][0-9A-F]", "=\r?\n|=([0-9A-F]{2})", 16,
        r"=(?![\dA-F]{2}|\r?\n|$)|\w=[\dA-F]{6,}\b",
    ),
)  # fmt: skip
ENCODED_WORDS, BEST_FIT = "encoded words", "IBM437 and then best fit"
REQUESTED = {ENCODED_WORDS, *(each.name for each in ON_REQUEST)}
NAMES = {BEST_FIT, *REQUESTED, SURROGATES.name, EXTENDED.name, TOKENS.name}
_HALF_OF_PAIR = "[\ud800-\udc7f\udd00-\udfff]"
_ENCODED_WORD = r"=\?[\w*-]+\?[bBqQ]\?[!->@-~]*\?="
_LEFT_WORD = re.compile(r"(=\?[^?\s]++\?[bBqQ]\?[^?\n\x1e]*+\?=)")  # or a malformed one


def unmask(text: str, signs: int, hints: RepairHints, record: Record | None) -> str:
    """The text without the disguises that need no request. `signs` are those of pieces.py."""
    if signs & HAS_SURROGATES and not re.search(_HALF_OF_PAIR, text):
        text = _take_off(SURROGATES, text, hints, record)
    if signs & HAS_EXTENDED:
        text = _take_off(EXTENDED, text, hints, record)
    if signs & HAS_TOKENS and hints.commonest:
        text = _take_off(TOKENS, text, hints, record)
    return _from_best_fit(text, record) if signs & HAS_BEST_FIT and hints.commonest else text


def unescape(text: str, hints: RepairHints, record: Record | None) -> str:
    """The text with escaped bytes as the characters that they spell."""
    parts = [text]
    if "=?" in text:
        words = rf"{_ENCODED_WORD}(?:(?:\r?\n)?[ \t]*{_ENCODED_WORD})*"
        text = re.sub(words, lambda found: _from_words(found[0], record), text, flags=re.ASCII)
        parts = _LEFT_WORD.split(text)  # which would pass for quoted-printable
    text = SEPARATOR.join(parts[::2])
    for disguise in ON_REQUEST:
        text = _take_off(disguise, text, hints, record)
    parts[::2] = parted(text, parts[::2])
    return "".join(parts)


def _take_off(disguise: Disguise, text: str, hints: RepairHints, record: Record | None) -> str:
    """The stretches are weighed together, as the values of a column are."""
    parts = _stretches(disguise, text)
    found = {part: data for part in dict.fromkeys(parts[1::2]) if (data := disguise.to_bytes(part))}
    if not found:
        return text
    readings = {}
    charsets = read_together(found.values(), hints.for_detector())
    for old, data in found.items():
        charset, is_doubtful = charsets[data]
        charset = charset or detect(data, **hints.for_detector()).charset
        if (
            charset
            and not charset.is_wide
            and "\ufffd" not in (new := decoding.decode(data, charset))
        ):
            readings[old] = (
                disguise.margin(old, new) - DOUBT * is_doubtful,
                new,
                charset,
                is_doubtful,
            )
    is_usual = 3 * sum(each[0] > 0 for each in readings.values()) >= len(found)
    changed = {}
    for old, (margin, new, charset, is_doubtful) in readings.items():
        if margin + is_usual * disguise.leeway > 0:
            changed[old] = new
            if record is not None:
                record.note(charset.label, disguise.name, 0.5 if is_doubtful else 0.99)
                record.inferred += is_doubtful * sum(each >= "\x80" for each in new)
    return "".join([changed.get(part, part) for part in parts]) if changed else text


def _stretches(disguise: Disguise, text: str) -> list[str]:
    """The text in parts, of which the odd ones are stretches in lines that have the sign."""
    sign, parts, done = re.compile(disguise.sign), [""], 0
    while found := sign.search(text, done):
        start, end = found.start(), _REST_OF_LINE.match(text, found.start()).end()  # type: ignore[union-attr]
        while start > done and (
            text[start - 1] not in "\n\x1e" or text.endswith(("=\n", "=\r\n"), 0, start)
        ):
            start -= 1
        first, *rest = re.split(f"({disguise.stretch})", text[start:end])
        parts[-1] += text[done:start] + first
        parts += rest
        done = end
    parts[-1] += text[done:]
    return parts


def _from_words(words: str, record: Record | None) -> str:
    """RFC 2047. A character may be split between two words, and their label may be wrong."""
    try:
        chunks = decode_header(" ".join(re.findall(_ENCODED_WORD, words)))
    except HeaderParseError:
        return words
    texts, labels = [], []
    for data, label in chunks:
        found = detect(data, content_type=f"text/plain; charset={str(label).partition('*')[0]}")
        if found.charset is None:
            return words
        texts.append(decoding.decode(data, found.charset))
        labels.append((found.charset.label, found.confidence))
    if re.search("[\0-\x08\n-\x1f\ufffd]|^$", text := "".join(texts)):
        return words
    if record is not None:
        for label, confidence in labels:
            record.note(label, ENCODED_WORDS, confidence)
    return text


@cache
def _best_fits() -> dict[str, bytes]:
    """The trail bytes that Windows leaves as each character, from code page 437 to 1252."""
    fits = {"P": b"\x9e", "¬": b"\xa9\xaa", "¦": b"\xb0\xb1\xb2\xb3\xb4\xb5\xb6\xb9\xba"}
    own = {bytes([byte]).decode("cp437"): bytes([byte]) for byte in range(0x80, 0xB0)}
    return own | fits | {"+": b"\xb7\xb8\xbb\xbc\xbd\xbe\xbf"}


def _from_best_fit(text: str, record: Record | None) -> str:
    """The first bytes of punctuation, of Western letters and of signs are left as G, + and -."""
    last = f"[{re.escape(''.join(_best_fits()))}]"
    pattern = rf"G[Çäåéê]{last}|\+(?![P+]){last}|(?<=\d)-¦|-[½ú«¬]"
    if not re.search(rf"G[Çäåéê](?![P+]){last}|[a-zA-Z]\+(?![P+]){last}", text):
        return text
    parts = re.split(f"({_LINE})", text)
    for at in range(1, len(parts), 2):
        pieces = re.split(f"({pattern})", line := parts[at])
        # All that is outside ASCII went the same way.
        if len(pieces) == 1 or not "".join(pieces[::2]).isascii():
            continue
        choices = list(map(_fitting, pieces[1::2]))
        pieces[1::2] = [each[0] for each in choices]
        for number, each in zip(range(1, len(pieces), 2), choices, strict=True):
            before, after = (
                "".join(x)
                for x in (pieces[max(number - 3, 0) : number], pieces[number + 1 : number + 2])
            )
            pieces[number] = min(each, key=lambda c: cost(before[-6:] + c + after[:6]))
        if _margin(line, new := "".join(pieces)) > 0:
            parts[at] = new
            if record is not None:
                record.note("UTF-8", BEST_FIT, 0.99)
                record.inferred += sum(len(each) > 1 for each in choices)
    return "".join(parts)


def _fitting(shown: str) -> list[str]:
    start = {"G": b"\xe2", "+": b"\xc3", "-": b"\xc2"}[shown[0]] + shown[1:-1].encode("cp437")
    return [(start + bytes([byte])).decode() for byte in _best_fits()[shown[-1]]]


_TRAIL, _BREAK = "[\x80-\xbf]", r"(?:\r?\n)"
_EITHER = f"(?:{_TRAIL}|{_BREAK})"
_SEQUENCE = f"[\xc2-\xdf]{_EITHER}|[\xe0-\xef]{_EITHER}{{2}}|\xf0{_EITHER}{{3}}"


def with_byte_85(text: str, record: Record | None) -> str:
    """Latin-1 reads that byte as NEL, which some programs take for the end of a line."""
    if "\x85" in text or "…" in text:
        return text
    parts = re.split(f"({_SEQUENCE})", text)
    broken = [at for at in range(1, len(parts), 2) if "\n" in parts[at]]
    if not broken or len(parts) // 2 <= len(broken):
        return text
    if 4 * len(re.findall("[\x80-\xff]", "".join(parts[::2]))) > len(parts) // 2:
        return text
    # A field that was cut short ends the same way, so the rest must read as what follows.
    fall, read = 0.0, partial(_as_utf8, parts)
    for at in broken[:SAMPLE]:
        before, after = read(max(at - 8, 0), at)[-6:], read(at + 1, at + 8)[:6]
        as_cut = "\ufffd" + re.sub("[^\r\n]", "\ufffd", parts[at][parts[at].index("\n") :])
        fall += cost(before + as_cut + after) - cost(before + read(at, at + 1) + after)
        fall -= LEAST_GAIN * ("\ufffd" in read(at, at + 1))
    if fall <= 0:
        return text
    for at in broken:
        parts[at] = re.sub(_BREAK, "\x85", parts[at])
    if record is not None:
        record.inferred += len(broken)
    return "".join(parts)


def _as_utf8(parts: list[str], start: int, end: int) -> str:
    joined = "".join(
        re.sub(_BREAK, "\x85", part) if at % 2 else part
        for at, part in enumerate(parts[start:end], start)
    )
    return joined.encode("latin-1", "replace").decode(errors="replace")
