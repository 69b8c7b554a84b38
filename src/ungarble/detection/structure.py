"""What the structure of the bytes settles without the model.

In order: a BOM, a binary format's signature, the units of UTF-16 and UTF-32, the statistics of
binary data, and the escape sequences of ISO-2022 and HZ. Only input that `survey` finds unusual
comes here.
"""

from __future__ import annotations

from ungarble.charsets import decoding
from ungarble.charsets.registry import BY_NAME, Charset
from ungarble.detection import binary, formats, wide
from ungarble.detection.plans import PLAIN, Plan
from ungarble.kernel.scans import escape_sequences, find_control, find_shift

SHIFT_SAMPLE = 4096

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
    charset = marked = wide.by_bom(data)
    if marked and marked.is_utf8 and 0 not in data:
        return PLAIN[marked], 1.0, True
    if not marked and (name := formats.sure_format(data)):
        return Plan(None, format=name), 1.0, False
    if not marked and find_control(head := data[: wide.HEAD], 0) < len(head):
        charset = wide.by_units(head)
    chance = binary_chance(data, charset)
    if chance > 0.5:
        return Plan(None, format=formats.format_of(data)), chance, False
    charset = charset or shifted(data, declared)
    plan = None if charset is None else PLAIN.get(charset) or Plan(charset)
    return plan, 1 - chance, marked is not None


def binary_chance(block: bytes, charset: Charset | None) -> float:
    """How likely a block is to be binary, in input that starts in `charset` if that is known."""
    if charset is not None and charset.is_wide:
        return wide.binary_chance(block, charset)
    chance = binary.chance(block)
    return 0.0 if chance and wide.may_be_cjk(block) else chance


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
