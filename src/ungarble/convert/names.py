"""The right form of file names, which are short and so are weighed together."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from ungarble.charsets import decoding
from ungarble.charsets.registry import Charset
from ungarble.detection.api import decode
from ungarble.detection.columns import UTF8, read_together
from ungarble.language.plausibility import CHARACTER_MODEL
from ungarble.mojibake.columns import repair_many

if TYPE_CHECKING:
    from ungarble.detection.hints import Hints

# Debian's unzip takes names from DOS and Windows for code page 850, and writes them as
# windows-1252. What that lacks, such as box drawing, becomes one of these for good.
UNZIP_READS, UNZIP_WRITES, UNZIP_SUBSTITUTES = "cp850", "cp1252", b"\xa6+"
# Costs are of the character model. By this much, a reading must be likelier to overrule the user,
# or the plain meaning of the bytes.
CLEAR_LEAD = 5.0
# Names cost less than this for each byte outside ASCII, once there are a few.
NONSENSE, FEW_BYTES = 7.0, 6


def decoded(names: Sequence[bytes], named: Charset | None, hints: Hints) -> dict[bytes, str | None]:
    """The text of each name, or None where that is in doubt. `named` is the user's encoding."""
    texts = {name: _as_named(name, named) for name in names} if named else _detected(names, hints)
    raw = [name for name in names if texts[name] != _as_utf8(name) or texts[name] is None]
    restored = {name: _before_unzip(name) for name in raw}
    if not raw or not all(restored.values()):
        return texts
    if named:
        rivals = {name: _strictly(restored[name], named) for name in raw}
    else:
        read = _detected([*restored.values()], hints)
        rivals = {name: read[restored[name]] for name in raw}
    size = sum(byte >= 0x80 for name in raw for byte in name)
    own, other = (
        sum(NONSENSE * len(name) if each[name] is None else _cost(each[name]) for name in raw)
        for each in (texts, rivals)
    )
    if other + CLEAR_LEAD < own and None not in rivals.values():
        # Only where a byte is a character can one see that none was lost.
        return texts | {
            name: text
            if len(text or "") == len(name) and name == name.translate(None, UNZIP_SUBSTITUTES)
            else None
            for name, text in rivals.items()
        }
    is_nonsense = (
        not named
        and size >= FEW_BYTES
        and _cost(*(texts[name] for name in raw), is_marked_only=True) > NONSENSE * size
    )
    return texts | dict.fromkeys(raw) if is_nonsense else texts


def repaired(texts: Iterable[str], named: Charset | None, hints: Hints) -> dict[str, str]:
    """Each text without its mojibake."""
    distinct = list(dict.fromkeys(texts))
    encodings = [named.name] if named else hints.get("encodings")
    encodings = encodings and [*encodings, "utf-8"]
    new = repair_many(distinct, language=hints.get("language"), encodings=encodings)
    return dict(zip(distinct, new, strict=True))


def _detected(names: Sequence[bytes], hints: Hints) -> dict[bytes, str | None]:
    allowed = hints.get("encodings")
    hints = hints | {"encodings": [*allowed, "utf-8"]} if allowed else hints
    texts: dict[bytes, str | None] = {}
    for name, (charset, is_doubtful) in read_together(names, hints).items():
        if is_doubtful:
            texts[name] = _as_utf8(name)
        else:
            texts[name] = (
                decoding.decode(name, charset)
                if charset
                else _as_utf8(name) or decode(name, **hints)
            )
    return texts


def _as_named(name: bytes, named: Charset) -> str | None:
    """A name that plainly is UTF-8 already stays, so that a second run does no harm."""
    text, plain = _strictly(name, named), _as_utf8(name)
    if plain is not None and (text is None or _cost(plain) + CLEAR_LEAD < _cost(text)):
        return plain
    return text


def _as_utf8(name: bytes) -> str | None:
    return _strictly(name, UTF8)


def _strictly(name: bytes, charset: Charset) -> str | None:
    try:
        return decoding.decode(name, charset, "strict")
    except UnicodeDecodeError:
        return None


def _before_unzip(name: bytes) -> bytes:
    """The name as it was in the archive, if unzip can have made it."""
    try:
        return name.decode(UNZIP_WRITES).encode(UNZIP_READS)
    except UnicodeError:
        return b""


def _cost(*texts: str | None, is_marked_only: bool = False) -> float:
    text = "\n".join(filter(None, texts))
    costs = memoryview(CHARACTER_MODEL.costs(text.encode("utf-32-le"), True)).cast("f")[::2]
    pairs = zip(text + "\n", costs, strict=True)
    return sum(cost for each, cost in pairs if not (is_marked_only and each.isascii()))
