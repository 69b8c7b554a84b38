"""The shipped model: its classes, and the kernel set up to score them."""

from __future__ import annotations

from ungarble.charsets.registry import BY_NAME, VISUAL_HEBREW_LABEL, Charset
from ungarble.detection.plans import BINARY, PLAIN, Plan
from ungarble.kernel import model_file
from ungarble.kernel.ranking import Ranker

SLOTS = 64  # the kernel's room for classes
RULED_OUT = -1e6  # log-odds that no evidence outweighs

SECTIONS = model_file.read("kernel/model.bin")


def lines(section: str) -> list[str]:
    return model_file.lines(SECTIONS[section])


def _plan(name: str) -> Plan:
    codec, _, variant = name.partition("/")
    if variant == "visual":
        return Plan(BY_NAME[codec], label=VISUAL_HEBREW_LABEL)
    if variant == "cut":
        return Plan(BY_NAME[codec], starts_cut=True)
    return BINARY if codec == "binary" else PLAIN[BY_NAME[codec]]


CLASS_NAMES = lines("classes")
PLANS = [_plan(name) for name in CLASS_NAMES]
UTF8_CLASS = CLASS_NAMES.index("utf-8")
VISUAL_CLASS = CLASS_NAMES.index("iso8859_8/visual")
RANKER = Ranker(SECTIONS, VISUAL_CLASS)
# Log-odds that rule out all but the encodings which can share a file with UTF-8.
NOT_LEGACY = [
    0 if plan.charset and plan.charset.is_legacy and not plan.starts_cut else RULED_OUT
    for plan in PLANS
] + [0] * (SLOTS - len(PLANS))

_SAME_CLASS = {
    "utf-8-sig": ("utf-8",),
    "utf-16": ("utf-16-le", "utf-16-be"),
    "big5hkscs": ("cp950",),
}
_classes: dict[Charset, list[int]] = {}
_masks: dict[Charset, int] = {}


def classes_of(charset: Charset) -> list[int]:
    """The classes that stand for an encoding, the plain one first. Structure finds the others."""
    if charset not in _classes:
        names = _SAME_CLASS.get(charset.name, (charset.name,))
        _classes[charset] = [
            index for index, name in enumerate(CLASS_NAMES) if name.partition("/")[0] in names
        ]
    return _classes[charset]


def mask_of(charset: Charset) -> int:
    """A bit for each of `classes_of`."""
    if charset not in _masks:
        _masks[charset] = sum(1 << index for index in classes_of(charset))
    return _masks[charset]


def pack_odds(log_odds: list[float]) -> bytes:
    """A number for each of the SLOTS, in the form that `RANKER.rank` takes."""
    packed = memoryview(bytearray(4 * SLOTS)).cast("f")
    for index, odds in enumerate(log_odds):
        packed[index] = odds
    return packed.tobytes()
