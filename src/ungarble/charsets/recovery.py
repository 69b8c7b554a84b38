"""What the Encoding Standard does with the bytes that CPython's codecs reject.

Some are characters that CPython lacks. The rest are errors, and an error never takes with it an
ASCII byte that could be markup: that byte is read again.
"""

from __future__ import annotations

import codecs

_HIGH = range(0x80, 0x100)
_LEADS = range(0x81, 0xFF)
_DIGITS = range(0x30, 0x3A)
_EUC = range(0xA1, 0xFF)

# CPython's multi-byte codecs, and the bytes that begin a sequence in each.
CODECS = {
    "gb18030": _LEADS,
    "cp950": _LEADS,
    "big5hkscs": _LEADS,
    "cp949": _LEADS,
    "cp932": bytes((*range(0x81, 0xA0), *range(0xE0, 0xFD))),
    "euc_jp": bytes((0x8E, 0x8F, *_EUC)),
    "johab": bytes((*range(0x84, 0xD4), *range(0xD8, 0xDF), *range(0xE0, 0xFA))),
}


def recover(codec: str, data: bytes | memoryview, start: int) -> tuple[int, str | None]:
    """The end of the sequence that `codec` rejected at `start`, and its text if it has one."""
    head = bytes(data[start : start + 4])
    if head[0] not in CODECS[codec]:
        return start + 1, "€" if codec == "gb18030" and head[0] == 0x80 else None
    if len(head) == 1:
        return start + 1, None
    if text := _missing_pair(codec, head[:2]):
        return start + 2, text
    return start + _error_length(codec, head), None


def jis_extension(row: int, cell: int) -> str | None:
    """NEC's and IBM's additions to JIS X 0208, such as ①. Rows and cells count from 0."""
    lead, trail = divmod(row * 94 + cell, 188)
    lead += 0x81 if lead < 0x1F else 0xC1
    trail += 0x40 if trail < 0x3F else 0x41
    return _read_pair(bytes((lead, trail)), "cp932")


def _missing_pair(codec: str, pair: bytes) -> str | None:
    if codec == "euc_jp" and pair[0] in _EUC and pair[1] in _EUC:
        return jis_extension(pair[0] - _EUC.start, pair[1] - _EUC.start)
    if codec in ("cp950", "big5hkscs"):
        from ungarble.charsets.big5_additions import ADDITIONS

        return ADDITIONS.get(int.from_bytes(pair)) or _read_pair(pair, "big5hkscs")
    return None


def _read_pair(pair: bytes, codec: str) -> str | None:
    text = pair.decode(codec, "replace")
    return None if text[0] == "\ufffd" else text


def _error_length(codec: str, head: bytes) -> int:
    if codec == "gb18030" and head[1] in _DIGITS:
        # A four-byte sequence that is unassigned or cut off is one error; a false start is not.
        fits = all(byte in fit for byte, fit in zip(head[2:], (_LEADS, _DIGITS), strict=False))
        return len(head) if fits else 1
    if codec == "euc_jp" and head[0] == 0x8F and head[1] in _EUC:
        return 3 if len(head) > 2 and head[2] in _HIGH else 2
    return 2 if head[1] in _HIGH else 1


class _Handlers(dict[str, str]):
    """For the name of an error handler, the name of one that tries `recover` before it."""

    def __missing__(self, errors: str) -> str:
        codecs.lookup_error(errors)

        def handle(error: UnicodeError) -> tuple[str | bytes, int]:
            if not isinstance(error, UnicodeDecodeError):
                raise error
            end, text = recover(error.encoding, error.object, error.start)
            if text is not None:
                return text, end
            error.end = end
            return codecs.lookup_error(errors)(error)

        name = f"ungarble.{errors}"
        codecs.register_error(name, handle)
        self[errors] = name
        return name


HANDLERS = _Handlers()
