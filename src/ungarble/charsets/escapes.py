"""The schemes that switch character sets with escape sequences: ISO-2022 and HZ.

An error handler cannot mend CPython's decoders: it is not told which set is in use, and a broken
escape sequence takes the markup after it. So only the characters are CPython's.
"""

from __future__ import annotations

from functools import cache, partial
from itertools import product

from ungarble.charsets import tables
from ungarble.charsets.recovery import jis_extension
from ungarble.charsets.schemes import Scheme

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from ungarble.charsets.schemes import Gap, Step

    # The bytes in a character, and the text of a code.
    CharacterSet = tuple[int, Callable[[bytes], str | None]]
    Slots = tuple[dict[bytes, CharacterSet], ...]

ESC, SHIFT_OUT, SHIFT_IN = b"\x1b", b"\x0e", b"\x0f"
_GRAPHIC = range(0x21, 0x7F)
_EUC = range(0xA1, 0xFF)


def _borrowed(width: int, escape: bytes, codec: str = "iso2022_jp_2") -> CharacterSet:
    """A set that is read through a CPython codec in which `escape` selects it."""

    def read(code: bytes) -> str | None:
        text = (escape + code).decode(codec, "replace")
        return None if text[0] == "\ufffd" else text

    return width, read


def _upper_half(codec: str) -> CharacterSet:
    return 1, lambda code: bytes((code[0] | 0x80,)).decode(codec, "ignore") or None


def _cns_plane(plane: int) -> CharacterSet:
    return 2, partial(tables.cns_character, plane)


_ASCII: CharacterSet = 1, bytes.decode
_JIS_X_0208 = _borrowed(2, b"\x1b$B")
_GB_2312 = _borrowed(2, b"\x1b$A")
_KS_X_1001 = _borrowed(2, b"\x1b$(C")
_JAPANESE = {
    b"\x1b(B": _ASCII,
    b"\x1b(J": _borrowed(1, b"\x1b(J"),
    b"\x1b(I": _borrowed(1, b"\x1b(I", "iso2022_jp_ext"),
    b"\x1b$(D": _borrowed(2, b"\x1b$(D"),
    # The last announces the 1990 edition, just before the first.
    **dict.fromkeys((b"\x1b$B", b"\x1b$@", b"\x1b$(B", b"\x1b$(@", b"\x1b&@"), _JIS_X_0208),
}
_JIS_X_0213 = {
    b"\x1b$(O": _borrowed(2, b"\x1b$(O", "iso2022_jp_3"),
    b"\x1b$(P": _borrowed(2, b"\x1b$(P", "iso2022_jp_2004"),
    b"\x1b$(Q": _borrowed(2, b"\x1b$(Q", "iso2022_jp_2004"),
}
# For G0 to G3, the sets by their escape sequences. The first is there from the start, since an
# excerpt of ISO-2022-KR has no header.
_SLOTS: dict[str, Slots] = {
    **dict.fromkeys(("iso2022_jp", "iso2022_jp_ext"), (_JAPANESE,)),
    **dict.fromkeys(("iso2022_jp_3", "iso2022_jp_2004"), (_JAPANESE | _JIS_X_0213,)),
    "iso2022_jp_2": (
        _JAPANESE | {b"\x1b$A": _GB_2312, b"\x1b$(A": _GB_2312, b"\x1b$(C": _KS_X_1001},
        {},
        {b"\x1b.A": _upper_half("latin-1"), b"\x1b.F": _upper_half("iso8859_7")},
    ),
    "iso2022_kr": ({b"\x1b(B": _ASCII}, {b"\x1b$)C": _KS_X_1001}),
    "iso2022_cn": (  # with the further planes of ISO-2022-CN-EXT (RFC 1922)
        {b"\x1b(B": _ASCII},
        {b"\x1b$)A": _GB_2312, b"\x1b$)G": _cns_plane(1)},
        {b"\x1b$*H": _cns_plane(2)},
        {b"\x1b$+%c" % last: _cns_plane(plane) for plane, last in enumerate(b"IJKLM", 3)},
    ),
}
_SINGLE_SHIFTS = {b"\x1bN": 2, b"\x1bO": 3}
# DICOM's: the designation, and the codec of what follows it.
IN_UPPER_HALF = {"iso2022_ir_149": (b"\x1b$)C", "euc_kr"), "iso2022_ir_58": (b"\x1b$)A", "gb2312")}


@cache
def scheme(name: str) -> Scheme:
    if name == "hz":
        return Scheme(name, _read_hz, modes=2, prefixes=512)
    if name in IN_UPPER_HALF:
        return Scheme(name, partial(_read_upper_half, *IN_UPPER_HALF[name]), prefixes=512)
    return _Iso2022(name, _SLOTS[name])


def _read_in(characters: CharacterSet, head: bytes, mode: int, final: bool) -> Step | None:
    """Spaces and control characters belong to no set, and are kept."""
    width, read = characters
    first = head[0]
    if width == 1 and 0x20 <= first < 0x80 and (text := read(head)):
        return 1, text, False, mode
    if first < _GRAPHIC.start:
        return 1, chr(first), first == ord(" "), mode
    if width == 2 and first in _GRAPHIC and len(head) == 1 and not final:
        return None
    if len(head) == 1 or head[1] not in _GRAPHIC:
        return 1, None, True, mode
    if (text := read(head)) or characters is not _JIS_X_0208:
        return 2, text, False, mode
    return 2, jis_extension(first - _GRAPHIC.start, head[1] - _GRAPHIC.start), True, mode


class _Iso2022(Scheme):
    """Escape sequences put character sets in four slots, G0 to G3.

    Text is read in G0, or in G1 between SO and SI. A single shift takes one character from G2 or
    G3. A mode stands for a state: whether it has shifted out, then the set in each slot.
    """

    def __init__(self, name: str, slots: Slots) -> None:
        self._is_codec = name == "iso2022_cn"  # CPython has none
        self._has_shifts = len(slots) > 1 and bool(slots[1])
        # For each slot: its distinct sets, each with whether the plain codec lacks it.
        self._sets: list[list[tuple[CharacterSet, bool]]] = [[] for _ in slots]
        self._designations: dict[bytes, tuple[int, int]] = {}
        for slot, sets in enumerate(self._sets):
            for escape, characters in slots[slot].items():
                is_lacking = not self._is_codec and escape.decode(name, "replace") != ""
                sets += [(characters, is_lacking)] * ((characters, is_lacking) not in sets)
                self._designations[escape] = slot, sets.index((characters, is_lacking))
        counts = (1 + self._has_shifts, *(len(sets) or 1 for sets in self._sets))
        self._states = list(product(*map(range, counts)))
        super().__init__(name, self._read, len(self._states))

    def gaps(self, data: bytes) -> Iterator[Gap]:
        """A run of characters that the plain codec lacks is one gap."""
        last = None
        for start, end, is_supplied in super().gaps(data):
            if (
                last
                and last[1:] == (start, True)
                and is_supplied
                and ESC[0] not in (data[last[0]], data[start])
            ):
                start = last[0]
            elif last:
                yield last
            last = None if is_supplied and self._is_codec else (start, end, is_supplied)
        yield from filter(None, [last])

    def _read(self, head: bytes, mode: int, final: bool) -> Step | None:
        if head.startswith(ESC):
            return self._read_escape(head, mode, final)
        if self._has_shifts and head in (SHIFT_OUT, SHIFT_IN, b"\n"):
            return 1, "\n" * (head == b"\n"), False, self._changed(mode, 0, head == SHIFT_OUT)
        characters, is_lacking = self._in_slot(self._states[mode][0], mode)
        step = _read_in(characters, head, mode, final)
        return step and (step[0], step[1], step[2] or is_lacking, mode)

    def _read_escape(self, head: bytes, mode: int, final: bool) -> Step | None:
        if head in self._designations:
            slot, index = self._designations[head]
            return len(head), "", self._sets[slot][index][1], self._changed(mode, 1 + slot, index)
        if 0 < (slot := _SINGLE_SHIFTS.get(head[:2], 0)) < len(self._sets):
            (width, read), _ = self._in_slot(slot, mode)
            code = head[2:]
            fits = all(byte in _GRAPHIC or (width == 1 and byte in b" \x7f") for byte in code)
            if fits and len(code) == width:
                return len(head), read(code), False, mode
            return None if fits and not final else (1, None, True, mode)
        if not final and any(escape.startswith(head) for escape in self._designations):
            return None
        # If it is not ISO-2022's own, it is most likely a terminal's colour code.
        return 1, None if head[1:2] in b"$&()*+." else "\x1b", False, mode

    def _in_slot(self, slot: int, mode: int) -> tuple[CharacterSet, bool]:
        return self._sets[slot][self._states[mode][1 + slot]]

    def _changed(self, mode: int, place: int, value: int) -> int:
        state = self._states[mode]
        return self._states.index((*state[:place], value, *state[place + 1 :]))


def _read_upper_half(
    designation: bytes, euc: str, head: bytes, mode: int, final: bool
) -> Step | None:
    escapes = (designation, b"\x1b(B")
    if head in escapes:
        return len(head), "", False, 0
    is_lead = len(head) == 1 and head[0] in _EUC
    if not final and (is_lead or any(escape.startswith(head) for escape in escapes)):
        return None
    if head[0] < 0x80:
        return 1, chr(head[0]), False, 0
    if len(head) == 1 or head[1] < 0x80:
        return 1, None, True, 0
    return 2, head.decode(euc, "ignore") or None, False, 0


def _read_hz(head: bytes, mode: int, final: bool) -> Step | None:
    """GB 2312 between ~{ and ~} (RFC 1843). The mode is 1 inside them."""
    if not head.startswith(b"~"):
        if mode and head[0] < _GRAPHIC.start:
            # Every line starts in ASCII, so a lost ~} spoils only its own.
            return 1, chr(head[0]), True, int(head not in b"\r\n")
        return _read_in(_GB_2312 if mode else _ASCII, head, mode, final)
    after = head[1:]
    if after in (b"", b"\r") and not final:
        return None
    if after in (b"{", b"}"):
        return 2, "", mode == (after == b"{"), int(after == b"{")
    if mode:
        return 1, None, True, mode
    if after in (b"~", b"\n"):
        return 2, "~" * (after == b"~"), False, mode
    return (3, "", True, mode) if after == b"\r\n" else (1, "~", True, mode)
