"""The shipped models: the network's classes, the tables of pairs, and the fitted weights."""

from __future__ import annotations

from ungarble.charsets.registry import BY_NAME, VISUAL_HEBREW_LABEL, Charset
from ungarble.detection.plans import BINARY, PLAIN, Plan
from ungarble.detection.rare_encodings import BASES
from ungarble.kernel import model_file
from ungarble.kernel.pairs import PairTable
from ungarble.kernel.ranking import Ranker

SLOTS = 64  # the kernel's room for classes
RULED_OUT = -1e6  # log-odds that no evidence outweighs

PHRASE, PARAGRAPH = 64, 256  # bytes; longer input is a file to the gates

SECTIONS = model_file.read("kernel/model.bin")
PAIRS = model_file.read("detection/pairs.bin")
FITTED = model_file.read("detection/rescorer.bin")
WEIGHTS = model_file.weights(FITTED["weights"])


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
_pair_tables: dict[Charset, PairTable] = {}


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


LEGACY_ONLY = pack_odds(NOT_LEGACY)


def plan_for(index: int, members: int, preferred: tuple[Charset, ...]) -> Plan:
    """Among encodings that give one text, the first `preferred` one, else the most common."""
    plan = PLANS[index]
    for charset in preferred:
        if members & mask_of(charset):
            if (charset.is_legacy or charset.is_ebcdic) and charset is not plan.charset:
                return Plan(charset, starts_cut=plan.starts_cut)
            break
    return plan


def twins_of(index: int) -> list[Charset]:
    """The rare code pages that read most letters of a class alike."""
    return [BY_NAME[name] for name in model_file.lines(PAIRS["twins"])[index].split()]


def pairs_of(charset: Charset) -> PairTable:
    """For UTF-8 or a legacy encoding. An extension has the table of its base."""
    if charset not in _pair_tables:
        from zlib import decompress

        name = BASES.get(charset.name, charset.name)
        starts = PAIRS["starts"].cast("I")
        number = model_file.lines(PAIRS["names"]).index(name)
        costs = decompress(PAIRS["tables"][starts[number] : starts[number + 1]])
        # Never replaced: another thread may be scanning with it.
        _pair_tables.setdefault(charset, PairTable(costs, *_of_class(BY_NAME[name])))
    return _pair_tables[charset]


def _of_class(charset: Charset) -> tuple[memoryview | None, memoryview | None]:
    """The lengths of a multi-byte class's characters, or the alphabets of a code page's."""
    for index in classes_of(charset)[:1]:
        if charset.is_multi_byte:
            return SECTIONS["lengths"][SECTIONS["slots"][index] << 15 :][: 1 << 15], None
        size = len(PAIRS["alphabets"]) // SLOTS
        return None, PAIRS["alphabets"][size * index :][:size]
    return None, None
