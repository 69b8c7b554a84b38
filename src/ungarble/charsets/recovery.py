"""CPython's multi-byte codecs, and what the Encoding Standard does with the bytes they reject.

Some are characters that CPython lacks. The rest are errors, and an error never takes with it an
ASCII byte that could be markup: that byte is read again.
"""

from __future__ import annotations

import codecs

from ungarble.charsets import tables
from ungarble.charsets.schemes import Scheme

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ungarble.charsets.schemes import Step

# A table is several times faster than CPython, but first has to learn each character. That takes
# as long as CPython needs for about so many bytes; for a sequence that it rejects, so many more.
TABLE_PAYS_AFTER = 1 << 20
COST_OF_A_GAP = 512

_HIGH = range(0x80, 0x100)
_LEADS = range(0x81, 0xFF)
_DIGITS = range(0x30, 0x3A)
_EUC = range(0xA1, 0xFF)
_SHIFT_JIS_LEADS = bytes((*range(0x81, 0xA0), *range(0xE0, 0xFD)))
_EUC_JP_LEADS = bytes((0x8E, 0x8F, *_EUC))

# CPython's multi-byte codecs, and the bytes that begin a sequence in each.
CODECS = {
    "gb18030": _LEADS,
    "cp950": _LEADS,
    "big5hkscs": _LEADS,
    "cp949": _LEADS,
    **dict.fromkeys(("cp932", "shift_jis_2004", "shift_jisx0213"), _SHIFT_JIS_LEADS),
    **dict.fromkeys(("euc_jp", "euc_jis_2004", "euc_jisx0213"), _EUC_JP_LEADS),
    "johab": bytes((*range(0x84, 0xD4), *range(0xD8, 0xDF), *range(0xE0, 0xFA))),
}


class MultibyteScheme(Scheme):
    """CPython reads the input until a table has come to pay, so that short jobs start at once."""

    def __init__(self, name: str) -> None:
        # GB18030 has a prefix for every ten characters of Unicode.
        super().__init__(name, self._read, prefixes=16384 if name == "gb18030" else 512)
        self._leads, self._codec = CODECS[name], codecs.getdecoder(name)
        self._handlers: dict[str, str] = {}
        self._credit, self.prefers_codec = TABLE_PAYS_AFTER, True

    def decode(self, data: bytes, mode: int, errors: str, final: bool) -> tuple[str, int, int]:
        self._credit -= len(data)
        self.prefers_codec = self._credit > 0
        # No character goes on after a byte below "0".
        if not (self.prefers_codec and (final or data[-1:] < b"0")):
            return super().decode(data, mode, errors, final)
        return (
            self._codec(data, self._handlers.get(errors) or self._handler(errors))[0],
            len(data),
            0,
        )

    def recover(self, data: bytes | memoryview, start: int) -> tuple[int, str | None]:
        """The end of the sequence that CPython rejected at `start`, and its text if it has one."""
        self._credit -= COST_OF_A_GAP
        head = bytes(data[start : start + 4])
        if head[0] not in self._leads:
            return start + 1, "€" if self.name == "gb18030" and head[0] == 0x80 else None
        if len(head) == 1:
            return start + 1, None
        if text := _missing_pair(self.name, head[:2]):
            return start + 2, text
        return start + _error_length(self.name, head), None

    def _read(self, head: bytes, mode: int, final: bool) -> Step | None:
        if head[0] in self._leads and not final and _is_unfinished(self.name, head):
            return None
        try:
            return len(head), self._codec(head)[0], False, 0
        except UnicodeDecodeError:
            return *self.recover(head, 0), True, 0

    def _handler(self, errors: str) -> str:
        """The name of an error handler that tries `recover` before `errors`."""

        def handle(error: UnicodeError) -> tuple[str | bytes, int]:
            if not isinstance(error, UnicodeDecodeError):
                raise error
            end, text = self.recover(error.object, error.start)
            if text is not None:
                return text, end
            error.end = end
            return codecs.lookup_error(errors)(error)

        name = f"ungarble.{self.name}.{errors}"
        codecs.register_error(name, handle)
        self._handlers[errors] = name
        return name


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
        return tables.mapping("big5_additions", "big5").get(pair) or _read_pair(pair, "big5hkscs")
    return None


def _read_pair(pair: bytes, codec: str) -> str | None:
    text = pair.decode(codec, "replace")
    return None if text[0] == "\ufffd" else text


def _is_unfinished(codec: str, head: bytes) -> bool:
    if len(head) == 1:
        return True
    if codec == "gb18030":
        return len(head) < 4 and _fits_four_bytes(head)
    return len(head) == 2 and _has_three_bytes(codec, head)


def _error_length(codec: str, head: bytes) -> int:
    if codec == "gb18030" and head[1] in _DIGITS:
        # A four-byte sequence that is unassigned or cut off is one error; a false start is not.
        return len(head) if _fits_four_bytes(head) else 1
    if _has_three_bytes(codec, head):
        return 3 if len(head) > 2 and head[2] in _HIGH else 2
    return 2 if head[1] in _HIGH else 1


def _fits_four_bytes(head: bytes) -> bool:
    return all(byte in fit for byte, fit in zip(head[1:], (_DIGITS, _LEADS, _DIGITS), strict=False))


def _has_three_bytes(codec: str, head: bytes) -> bool:
    return head[0] == 0x8F and head[1] in _EUC and codec.startswith("euc")
