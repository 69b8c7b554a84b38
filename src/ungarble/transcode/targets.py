"""Text to bytes in exactly the encoding that was asked for.

CPython's codecs do the work. Before them stand the Encoding Standard's choices, where it has
another code for a character; after them, a substitute for each character that the target lacks.
"""

from __future__ import annotations

import codecs
import re
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache, partial
from unicodedata import normalize

from ungarble.charsets import decoding, labels
from ungarble.charsets.labels import Target
from ungarble.charsets.registry import BY_NAME
from ungarble.charsets.tables import browser_codes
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
_VIETNAMESE_TABLES = ("viscii", "tcvn3", "tcvn5712_1")
# A letter at the end of a chunk, whose accents may be in the next.
_LAST_LETTER = re.compile(r"[^\W\d_][\u0300-\u036f]{0,8}\Z")
_LONGEST_LETTER = 9
# Every double-byte encoding has this, so writing it puts a codec in its double-byte mode.
_ANY_DOUBLE_BYTE = "一"
# The rows of Big5 with kana and Cyrillic. CPython's `big5` and `cp950` lay them out as no other
# program does, so they are written, and detected, as in `big5hkscs`.
_ETEN = range(0xC6, 0xC9)
_NOT_IN_BIG5 = "¢£¥•‾∼☉♁､"  # CPython writes the code of a similar sign; browsers do not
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


def needs_bom(target: Target) -> bool:
    """Whether the name itself asks for a byte order mark."""
    return target.name in _AFTER_MARK


def bom_of(target: Target) -> bytes:
    """The byte order mark that could stand before an encoder's output; empty if there is none."""
    is_unicode = target.name.startswith("utf-") and not target.charset.has_escapes
    return "\ufeff".encode(body_codec(target)) if is_unicode else b""


def body_codec(target: Target) -> str:
    return _AFTER_MARK.get(target.name, target.name)


def extends_ascii(target: Target) -> bool:
    """Whether ASCII is itself in this encoding, and no other character holds a sign of markup."""
    return target.charset.extends_ascii and not target.charset.redefines_ascii


def is_stateless(target: Target) -> bool:
    """Whether each character has its own bytes, whatever stands around it."""
    if target.charset.is_wide:
        return target.name.startswith("utf-")
    joins = _composes(target) or target.name.endswith(("hkscs", "2004", "0213"))
    return extends_ascii(target) and not joins


def _composes(target: Target) -> bool:
    """Whether a letter and its accents are written together, in whichever form they come."""
    return target.charset.composes or target.name in _VIETNAMESE_TABLES


class TargetEncoder:
    """An incremental encoder that writes no byte order mark and loses nothing in silence.

    With `as_browser` it writes what a browser would put in a form, even where that is less than
    the encoding has, or is read back as a lookalike.
    """

    def __init__(
        self, target: Target, substitute: Substitute = refuse, *, as_browser: bool = False
    ) -> None:
        self.substitute = substitute
        """May be changed between calls, as from a page's text to its script."""
        self.substituted = 0
        self._target = target
        self._codec = codecs.getincrementalencoder(body_codec(target))(_HANDLER)
        self._codes, self._special = _exceptions(target.name, target.is_ucs2, as_browser)
        self._composes = _composes(target)
        self._held = ""
        self._known: dict[tuple[Substitute, str], tuple[str, bool]] = {}

    def encode(self, text: str, final: bool = False) -> bytes:
        if self._composes:
            text = self._whole_letters(self._held + text, final)
        token = _at_work.set(self._stand_in)
        try:
            if self._special is None:
                return _standard_escapes(self._target, self._codec.encode(text, final))
            *parts, last = self._special.split(text)
            pieces = map(self._up_to_special, parts[::2], parts[1::2])
            return b"".join(pieces) + self._codec.encode(last, final)
        finally:
            _at_work.reset(token)

    def _whole_letters(self, text: str, final: bool) -> str:
        last = None if final else _LAST_LETTER.search(text[-_LONGEST_LETTER:])
        self._held = last[0] if last else ""
        return normalize("NFC", text.removesuffix(self._held))

    def _up_to_special(self, text: str, special: str) -> bytes:
        code = self._codes.get(special)
        if code is None:
            return self._codec.encode(text) + self._codec.encode(self._stand_in(special))
        return self._codec.encode(text + _ANY_DOUBLE_BYTE)[:-2] + code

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


def _standard_escapes(target: Target, data: bytes) -> bytes:
    """CPython designates GB 2312 in a long form that RFC 1554 lacks, and iconv and ICU refuse."""
    return data.replace(b"\x1b$(A", b"\x1b$A") if target.name == "iso2022_jp_2" else data


def _ask_the_encoder(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeEncodeError):
        raise error
    return "".join(map(_at_work.get(), error.object[error.start : error.end])), error.end


codecs.register_error(_HANDLER, _ask_the_encoder)


def fits(target: Target, text: str) -> bool:
    """Whether `text` can be written in the target and read back."""
    return encode_exactly(target, text) is not None


def encode_exactly(target: Target, text: str) -> bytes | None:
    """`text` in the target with no stand-in for any character, or None if that cannot be."""
    codes, special = _exceptions(target.name, target.is_ucs2, False)
    parts = special.split(text) if special else [text]
    try:
        plain = "".join(parts[::2]).encode(body_codec(target))
    except UnicodeEncodeError:
        return None
    if len(parts) == 1:
        return _standard_escapes(target, plain)
    return TargetEncoder(target).encode(text, True) if codes.keys() >= set(parts[1::2]) else None


@cache
def _exceptions(
    codec: str, is_ucs2: bool, as_browser: bool
) -> tuple[dict[str, bytes], re.Pattern[str] | None]:
    """The codes to write in place of CPython's, and a pattern for all that it must not write."""
    codes = _web_codes(codec)
    if as_browser:
        codes |= {"¥": b"\\", "‾": b"~"} if codec in ("cp932", "euc_jp") else {}
        refused = _unknown_to_browsers(codec) + _NOT_IN_BIG5 * (codec in ("cp950", "big5hkscs"))
    else:
        codes = {each: code for each, code in codes.items() if _reads(codec, code) == each}
        refused = "\U00010000-\U0010ffff" if is_ucs2 else _one_way(codec)
    special = "".join(codes) + refused
    return codes, re.compile(f"([{special}])") if special else None


def _web_codes(codec: str) -> dict[str, bytes]:
    if codec == "big5":  # only where others would read CPython's code as another character
        wider = _web_codes("cp950").items()
        moved = {c: code for c, code in wider if code[0] in _ETEN and c.encode(codec, "ignore")}
        return moved | {"／": b"\xa1\xfe", "＼": b"\xa2\x40"}
    if codec == "gbk":
        return {"€": b"\x80"}
    if codec in ("iso2022_jp", "iso2022_jp_ext"):
        euc = _web_codes("euc_jp")
        return {each: bytes(byte & 0x7F for byte in code) for each, code in euc.items()}
    return browser_codes(codec)


def _reads(codec: str, code: bytes) -> str:
    is_eten = codec in ("big5", "cp950") and code[0] in _ETEN
    charset = find_target("big5hkscs" if is_eten else codec).charset
    return decoding.decode(b"\x1b$B" + code if charset.has_escapes else code, charset)


def _one_way(codec: str) -> str:
    """Characters that CPython writes as bytes which other programs read as something else."""
    if codec in ("shift_jis", "euc_jp"):
        return "¥‾"  # written as a backslash and a tilde
    if codec == "euc_kr":  # syllables outside the standard are spelled out letter by letter
        syllables = map(chr, range(ord("가"), ord("힣") + 1))
        return "".join(each for each in syllables if len(each.encode(codec)) > 2)
    return ""


def _unknown_to_browsers(codec: str) -> str:
    """Browsers read JIS X 0212 and Hong Kong's additions to Big5, but never write them."""
    if codec == "euc_jp":
        rows = (bytes((0x8F, row)) for row in range(0xA1, 0xFF))
    elif codec == "big5hkscs":
        rows = (bytes((lead,)) for lead in range(0x81, 0xA1))
    else:
        return _one_way(codec)
    found = ((row + bytes((cell,))).decode(codec, "ignore") for row in rows for cell in range(256))
    rare = (each for each in found if len(each) == 1 and not each.isascii())
    return "".join(each for each in rare if each.encode(codec)[0] < 0xA1)


def _equivalents(character: str, codec: str) -> list[str]:
    """Other ways to write the very same character."""
    if codec == "cp1258":  # Vietnamese tones are separate marks there
        parts = normalize("NFD", character)
        marks = range(1, len(parts))
        return [normalize("NFC", parts[:at] + parts[at + 1 :]) + parts[at] for at in marks]
    twins = _GB_TWINS if codec == "gb2312" else _JIS_TWINS if codec.startswith(_JAPANESE) else {}
    return [twins[character]] if character in twins else []
