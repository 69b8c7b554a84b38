"""What the structure of the bytes settles without the model: marks, wide units, binary, shifts."""

from __future__ import annotations

from ungarble.charsets import decoding
from ungarble.charsets.registry import BOMS, BY_NAME, Charset
from ungarble.detection.plans import BINARY, PLAIN, Plan
from ungarble.detection.signatures import SURE_SIGNATURES, format_of
from ungarble.kernel.scans import count_utf16_faults, find_fault, find_shift

HEAD = 2048  # bytes; enough units to judge by
SHIFT_SAMPLE = 4096
# Random bytes make about one unit in eight a fault; text, apart from damage, none.
UNITS_PER_FAULT = 40
UNITS_PER_FAULT_AFTER_BOM = 12
# Compressed data has a control in every ten bytes. Text may use a few kinds, as separators or
# for a chat's colours, but not many.
BYTES_PER_CONTROL = 50
KINDS_OF_CONTROL = 8
KINDS_OF_CONTROL_WITH_NUL = 4

_BLANKS_AND_ESCAPE = b"\t\n\v\f\r\x1b"
_NOT_CONTROLS = _BLANKS_AND_ESCAPE + bytes(range(0x20, 0x100))
_CONTROLS = bytes(range(0x20))
_WIDE_LINE_END = "\r\n".encode("utf-16-le")
_DESIGNATIONS = (
    ("iso2022_kr", (b"\x1b$)C",)),
    ("iso2022_cn", (b"\x1b$)A", b"\x1b$)G", b"\x1b$*H")),
    ("iso2022_jp_2", (b"\x1b$A", b"\x1b$(C", b"\x1b.A", b"\x1b.F")),
    ("iso2022_jp_ext", (b"\x1b(I", b"\x1b$(D")),
    ("iso2022_jp", (b"\x1b$B", b"\x1b$@")),
    ("hz", (b"~{",)),
)


def marked_charset(data: bytes) -> Charset | None:
    """The encoding that a byte order mark announces, unless what follows is plainly not text."""
    for mark, charset in BOMS:
        if data.startswith(mark):
            if not charset.is_wide:
                return charset
            units = decoding.decode(data[:HEAD], charset).rstrip("\0").encode("utf-16-le")
            if count_utf16_faults(units, True) <= 1 + len(units) // 2 // UNITS_PER_FAULT_AFTER_BOM:
                return charset
    return None


def settle(data: bytes, declared: tuple[Charset, ...]) -> Plan | None:
    """The plan for input without a byte order mark, if its structure leaves no doubt."""
    if data.startswith(SURE_SIGNATURES):
        return Plan(None, format=format_of(data))
    head = data[:HEAD]
    if controls := head.translate(None, _NOT_CONTROLS):
        if charset := _utf32(head) or _utf16(head):
            return PLAIN[charset]
        if _is_binary(head, controls):
            return Plan(None, format=name) if (name := format_of(data)) else BINARY
    charset = _shifted(data, declared)
    return PLAIN[charset] if charset else None


def lines_of_another_width(data: bytes, charset: Charset) -> tuple[int, int, str | None] | None:
    """One-byte lines in UTF-16, or UTF-16 lines after others: their range and their encoding.

    On Windows, cmd and PowerShell each append to a file in their own encoding.
    """
    if charset.name.startswith("utf-16"):
        first = data.find(b"\r\n")
        if first >= 4 and min(data[first - 4 : first]) >= 0x20:  # only Malayalam has such units
            start, end = data.rfind(b"\0", 0, first) + 1, data.rfind(b"\r\n") + 2
            lines = data[start:end]
            return start, end, None if b"\0" in lines or find_fault(lines) < len(lines) else "utf-8"
    elif not charset.is_wide and data.endswith(_WIDE_LINE_END):
        return data.rfind(b"\n", 0, data.find(_WIDE_LINE_END)) + 1, len(data), "utf-16-le"
    return None


def _unpadded(units: bytes) -> bytes:
    return units[: len(units.rstrip(b"\0")) + 1 & ~1]


def _is_utf16_text(units: bytes, little_endian: bool) -> bool:
    units = _unpadded(units)
    faults = count_utf16_faults(units, little_endian)
    return len(units) >= 2 and faults <= len(units) // 2 // UNITS_PER_FAULT


def _utf32(head: bytes) -> Charset | None:
    whole = head[: len(head) & ~3]
    for name, top in (("utf-32-le", whole[3::4]), ("utf-32-be", whole[::4])):
        if 2 * top.count(0) > len(top) and _is_utf16_text(
            whole.decode(name, "replace").encode("utf-16-le"), True
        ):
            return BY_NAME[name]
    return None


def _utf16(head: bytes) -> Charset | None:
    """Alphabets and ASCII leave small numbers in every other byte. CJK is left to the model."""
    head = _unpadded(head)
    odd, even = head[1::2], head[::2]
    for name, upper, lower in (("utf-16-le", odd, even), ("utf-16-be", even, odd)):
        controls = len(upper.translate(None, _NOT_CONTROLS))
        # The scripts of India have the numbers of tab and line feed.
        all_small = 10 * len(upper.translate(None, _CONTROLS)) < len(upper) <= 12 * controls
        has_ascii = b"\0\0" in upper and upper.count(0) > 3 * lower.count(0)
        if (5 * controls > 3 * len(upper) or all_small or has_ascii) and _is_utf16_text(
            head, name == "utf-16-le"
        ):
            return BY_NAME[name]
    return None


def _is_binary(head: bytes, controls: bytes) -> bool:
    if head[257:262] == b"ustar":  # an archive of text files is nearly all text
        return True
    unpadded = head.strip(b"\0")
    nuls = unpadded.count(0)
    others = controls.replace(b"\0", b"")
    kinds = len(set(others))
    if not unpadded or (
        kinds and 2 * (nuls + len(others)) > len(unpadded) + 1 and kinds + bool(nuls) > 1
    ):
        return True
    return (
        kinds >= (KINDS_OF_CONTROL_WITH_NUL if nuls else KINDS_OF_CONTROL)
        and len(others) * BYTES_PER_CONTROL > len(unpadded) - nuls
        and (unpadded.isascii() or not (_is_utf16_text(head, True) or _is_utf16_text(head, False)))
    )


def _shifted(data: bytes, declared: tuple[Charset, ...]) -> Charset | None:
    start = find_shift(data)
    if start == len(data):
        return None
    for name, designations in _DESIGNATIONS:
        if not any(designation in data for designation in designations):
            continue
        charset = BY_NAME[name]
        text = decoding.decode(data[start : start + SHIFT_SAMPLE], charset)
        characters = len(text) - len(text.encode("ascii", "ignore")) - text.count("\ufffd")
        high = 0 if data.isascii() else len(data.translate(None, bytes(range(0x80))))
        faults = max(text.count("\ufffd"), high)
        if (faults == 0 or characters > 2 * faults) and (
            name != "hz" or charset in declared or _is_chinese(text, characters)
        ):
            return charset
    return None


def _is_chinese(text: str, characters: int) -> bool:
    """`~{` also opens a loop in Lisp's formats, whose letters would read as rare characters."""
    encoded = text.encode("gb2312", "ignore").translate(None, bytes(range(0x80)))
    common = sum(lead <= 0xA3 or 0xB0 <= lead <= 0xD7 for lead in encoded[::2])
    return characters >= 2 and 4 * common >= 3 * characters
