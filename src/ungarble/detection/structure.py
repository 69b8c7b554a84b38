"""What the structure of the bytes settles without the model.

In order: a BOM, a binary format's signature, the units of UTF-16 and UTF-32, the statistics of
binary data, and the escape sequences of ISO-2022 and HZ. Only input that `survey` finds unusual
comes here.

Alphabets and ASCII leave small numbers in every other byte of UTF-16. So do arrays of numbers and
lists separated by NULs, so the units must also read as text. Chinese, Japanese and Korean with no
ASCII among them have no such structure, and are left to the model.
"""

from __future__ import annotations

from ungarble.charsets import decoding
from ungarble.charsets.registry import BOMS, BY_NAME, Charset
from ungarble.detection import binary
from ungarble.detection.binary import PERHAPS, SURELY
from ungarble.detection.plans import PLAIN, Plan
from ungarble.kernel.scans import (
    count_utf16_faults,
    escape_sequences,
    find_control,
    find_fault,
    find_shift,
)

SHIFT_SAMPLE = 4096
HEAD = 2048  # bytes; enough units to judge by
WINDOW = 512
WINDOWS = 6  # spread over the rest of the input, with one at its end
# Random bytes make about one unit in eight a fault; text, apart from damage, none.
UNITS_PER_FAULT = 40
UNITS_PER_FAULT_AFTER_BOM = 14
LONGEST_WORD = 100  # characters; a longer run without spaces must keep to one script
SCRIPTS_IN_TEXT = 4
LONGEST_WITHOUT_NUL = 1024  # bytes; longer text has a space or a line end

_BOMS = tuple(bom for bom, _ in BOMS)
_SMALL = bytes(range(0x20))
_NOT_CONTROLS = b"\t\n\v\f\r\x1b" + bytes(range(0x20, 0x100))
_BREAKS = " \t\n\r,、。，"
# The rows of ASCII, punctuation and symbols, Chinese, Japanese and Korean, and emoji.
_OF_ANY_TEXT = bytes((0, *range(0x20, 0x28), 0x30, *range(0x4E, 0xA0), *range(0xAC, 0xE0), 0xFF))
_CJK_CODECS = ("gb2312", "big5", "shift_jis", "iso2022_kr")  # the common characters of each

# DICOM designates the sets of ISO-2022-KR and -CN, but writes them in the upper half, without SO.
_IN_UPPER_HALF = {"iso2022_kr": "iso2022_ir_149", "iso2022_cn": "iso2022_ir_58"}
_DESIGNATIONS = (
    ("iso2022_kr", (b"\x1b$)C",)),
    ("iso2022_cn", (b"\x1b$)A", b"\x1b$)G", b"\x1b$*H")),
    ("iso2022_jp_2004", (b"\x1b$(Q",)),
    ("iso2022_jp_3", (b"\x1b$(O", b"\x1b$(P")),
    ("iso2022_jp_2", (b"\x1b$A", b"\x1b$(C", b"\x1b.A", b"\x1b.F")),
    ("iso2022_jp_ext", (b"\x1b(I", b"\x1b$(D")),
    ("iso2022_jp", (b"\x1b$B", b"\x1b$@")),
    ("hz", (b"~{",)),
)


def examine(data: bytes, declared: tuple[Charset, ...]) -> tuple[Plan | None, float, bool]:
    """A plan, its confidence, and whether a BOM gave it.

    Without a plan the input is text for the model, and the confidence is the most it may have.
    """
    charset = marked = by_bom(data)
    if marked and marked.is_utf8 and 0 not in data:
        return PLAIN[marked], 1.0, True
    if not marked and (name := binary.sure_format(data)):
        return Plan(None, format=name), 1.0, False
    if not marked and find_control(head := data[:HEAD], 0) < len(head):
        charset = _utf32(head) or _utf16(head)
    chance = binary_chance(data, charset)
    if chance > 0.5:
        return Plan(None, format=binary.format_of(data)), chance, False
    charset = charset or shifted(data, declared)
    plan = None if charset is None else PLAIN.get(charset) or Plan(charset)
    return plan, 1 - chance, marked is not None


def binary_chance(block: bytes, charset: Charset | None) -> float:
    """How likely a block is to be binary, in input that starts in `charset` if that is known."""
    if charset is not None and charset.is_wide:
        return _wide_binary_chance(block, charset)
    chance = binary.chance(block)
    return 0.0 if chance and may_be_cjk(block) else chance


def shifted(data: bytes, declared: tuple[Charset, ...]) -> Charset | None:
    start = find_shift(data)
    if start == len(data):
        return None
    sequences = escape_sequences(data) | {data[start : start + 2]}
    for name, designations in _DESIGNATIONS:
        if not any(each.startswith(designations) for each in sequences):
            continue
        is_upper = name in _IN_UPPER_HALF and b"\x0e" not in data and not data.isascii()
        charset = BY_NAME[_IN_UPPER_HALF[name] if is_upper else name]
        text = decoding.decode(data[start : start + SHIFT_SAMPLE], charset)
        characters = len(text) - len(text.encode("ascii", "ignore")) - text.count("\ufffd")
        high = 0 if is_upper or data.isascii() else len(data.translate(None, bytes(range(0x80))))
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


def by_bom(data: bytes) -> Charset | None:
    """The encoding that a BOM announces, unless what follows is plainly not text."""
    for bom, charset in BOMS if data.startswith(_BOMS) else ():
        if data.startswith(bom) and not (charset.is_wide and _is_noise(data[:HEAD], charset)):
            return charset
    return None


def _wide_binary_chance(data: bytes, charset: Charset) -> float:
    """How likely it is that data which starts as text in `charset` goes on as binary."""
    if len(data) <= 2 * LONGEST_WORD:
        return 0.0
    bom = next((bom for bom, _ in BOMS if data.startswith(bom)), b"")
    last = max(0, len(data) - WINDOW) + 3 & ~3
    starts = {*range(0, last, max(WINDOW, last // WINDOWS & ~3)), last} - {0}
    noisy = sum(_is_noise(bom + data[at : at + WINDOW], charset) for at in starts)
    if noisy:
        return SURELY if noisy > 1 or len(starts) == 1 else PERHAPS
    return 0.0 if bom or _is_worded(data, charset) else PERHAPS


def _is_worded(data: bytes, charset: Charset) -> bool:
    """Numbers that stay close together read as one endless word."""
    text = decoding.decode(data[:HEAD], charset)
    is_code = text.isascii() and charset.name.startswith("utf-16")  # such as base 64
    return is_code or len(text) <= LONGEST_WORD or any(each in text for each in _BREAKS)


def may_be_cjk(data: bytes) -> bool:
    """Whether it reads as common Chinese, Japanese or Korean, which has control bytes in UTF-16."""
    head = data[:HEAD].rstrip(b"\0")
    for name in ("utf-16-le", "utf-16-be"):
        if count_utf16_faults(head, name.endswith("le")) > 1 + len(head) // UNITS_PER_FAULT:
            continue  # which saves decoding it
        text = data[: min(HEAD, len(data) & ~1)].decode(name, "replace").rstrip("\0")
        is_varied = len(set(text)) > min(len(text) // 4, 8)
        if is_varied and _faults(text) + text.count("\0") <= len(text) // UNITS_PER_FAULT:
            known = (text.encode(codec, "ignore").decode(codec, "ignore") for codec in _CJK_CODECS)
            emoji = len(text.encode(name)) // 2 - len(text)
            if any(5 * (len(each) + emoji) >= 4 * len(text) for each in known):
                return True
    return False


def _faults(text: str) -> int:
    """NUL is none: exports write it for an empty field."""
    return count_utf16_faults(text.encode("utf-16-le"), True) - text.count("\0")


def _is_noise(data: bytes, charset: Charset) -> bool:
    if charset.name.startswith("utf-16"):
        is_little = data.startswith(b"\xff\xfe") or charset.name.endswith("le")
        # One-byte lines in between may have put the units out of step.
        if not count_utf16_faults(data, is_little) or (
            len(data) >= WINDOW // 2 and count_utf16_faults(data[3:], is_little) <= 1
        ):
            return False
    text = decoding.decode(data, charset).replace("\0", "")
    faults = _faults(text)
    if faults <= 1 + len(text) // UNITS_PER_FAULT_AFTER_BOM:
        return False
    return len(text.encode("ascii", "ignore").translate(None, _SMALL)) < len(text) / 2


def _is_text(data: bytes, name: str) -> bool:
    padded = data.decode(name, "replace")
    text = padded.rstrip("\0")
    if len(text) < (1 if text == padded else 4) or _faults(text) > len(text) // UNITS_PER_FAULT:
        return False
    if "\0" in text and not (5 * text.count("\0") <= len(text) and _has_breaks(text)):
        return False
    if text.isascii():
        return True
    units = text.encode("utf-16-le")
    scripts = SCRIPTS_IN_TEXT if len(text) <= LONGEST_WORD or _has_breaks(text) else 1
    return _keeps_to(scripts, units[1::2].translate(None, _OF_ANY_TEXT))


def _has_breaks(text: str) -> bool:
    return LONGEST_WORD * sum(map(text.count, _BREAKS)) > len(text)


def _keeps_to(scripts: int, rows: bytes) -> bool:
    """Whether nearly all units are in so many rows of Unicode, of 256 characters each."""
    used = set(rows)
    if len(used) <= scripts:
        return True
    return 10 * sum(sorted(map(rows.count, used))[-scripts:]) >= 9 * len(rows)


def _utf32(head: bytes) -> Charset | None:
    whole = head[: len(head) & ~3]
    for name, top in (("utf-32-le", whole[3::4]), ("utf-32-be", whole[::4])):
        if 2 * top.count(0) > len(top) and _is_text(whole, name):
            return BY_NAME[name]
    return None


def _utf16(head: bytes) -> Charset | None:
    units = head[: len(head.rstrip(b"\0")) + 1 & ~1]
    odd, even = units[1::2], units[::2]
    for name, upper, lower in (("utf-16-le", odd, even), ("utf-16-be", even, odd)):
        controls = len(upper.translate(None, _NOT_CONTROLS))
        # The scripts of India have the numbers of tab and line feed.
        all_small = 10 * len(upper.translate(None, _SMALL)) < len(upper) <= 12 * controls
        if 5 * controls > 3 * len(upper) or all_small:
            fits = 0 in upper or _is_one_word(upper, lower)
        else:
            has_ascii = b"\0\0" in upper and upper.count(0) > 3 * lower.count(0)
            fits = has_ascii and not _is_separated_by_nuls(units)
        if fits and _is_text(head[: len(head) & ~1], name):
            return BY_NAME[name]
    return None


def _is_one_word(upper: bytes, lower: bytes) -> bool:
    """With no ASCII at all, text keeps to one script. Art repeats a glyph, or mixes them."""
    return (
        2 * len(upper) <= LONGEST_WITHOUT_NUL
        and _keeps_to(1, upper.replace(b"\x20", b""))
        and 2 * lower.count(upper[0]) < len(lower)
        and len(set(lower)) > min(len(lower) // 4, 8)
    )


def _is_separated_by_nuls(head: bytes) -> bool:
    """As `git grep -z` writes: one-byte text, in which a NUL may stand on each side of a digit."""
    narrow = max(head.split(b"\0"), key=len)
    ends_narrow = head.endswith(b"\n") and not head.endswith(b"\0\n")
    is_worded = ends_narrow or narrow.count(b" ") > 1 + len(narrow) // 16
    return len(narrow) >= 8 and (find_fault(head) > len(head) - 4 or is_worded)
