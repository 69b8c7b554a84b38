"""Rebuild the tables that come from the Encoding Standard.

Usage: python -m tools.make_whatwg_tables FOLDER

FOLDER holds encodings.json and indexes.json from https://encoding.spec.whatwg.org/.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from tools.tables import items, table, write

CREDIT = "Written by tools/make_whatwg_tables.py from the Encoding Standard (WHATWG; see NOTICE)."
Codes = dict[str, bytes]
BIG5_TRAILS = (*range(0x40, 0x7F), *range(0xA1, 0xFF))


def big5_additions(index: list[int | None]) -> Iterator[tuple[bytes, str]]:
    for pointer, code_point in enumerate(index):
        row, cell = divmod(pointer, len(BIG5_TRAILS))
        pair = bytes((0x81 + row, BIG5_TRAILS[cell]))
        if code_point and "\ufffd" in pair.decode("big5hkscs", "replace"):
            yield pair, chr(code_point)


def codes_by_character(index: list[int | None], code_at, skipped=range(0), last="") -> Codes:
    """What the standard's encoder writes: a character's first code, unless it is in `last`."""
    codes: Codes = {}
    for pointer, point in enumerate(index):
        if point and pointer not in skipped and (chr(point) not in codes or chr(point) in last):
            codes[chr(point)] = bytes(code_at(pointer))
    return codes


def shift_jis_code(pointer: int) -> tuple[int, int]:
    lead, trail = divmod(pointer, 188)
    return lead + (0x81 if lead < 0x1F else 0xC1), trail + (0x40 if trail < 0x3F else 0x41)


def encoders(indexes: dict) -> dict[str, Codes]:
    jis, big5 = indexes["jis0208"], indexes["big5"]
    traditional = codes_by_character(
        big5, lambda p: (0x81 + p // 157, BIG5_TRAILS[p % 157]), range(32 * 157), "═╞╡╪十卅"
    )
    return {
        "cp932": codes_by_character(jis, shift_jis_code, range(8272, 8836)),
        "euc_jp": codes_by_character(jis, lambda p: (0xA1 + p // 94, 0xA1 + p % 94)),
        "cp950": traditional,
        "big5hkscs": traditional,
        "gb18030": codes_by_character(
            indexes["gb18030"], lambda p: (0x81 + p // 190, 0x40 + p % 190 + (p % 190 >= 0x3F))
        ),
    }


def files(folder: Path) -> dict[Path, str]:
    groups = json.loads((folder / "encodings.json").read_bytes())
    indexes = json.loads((folder / "indexes.json").read_bytes())
    labels = {each["name"]: each["labels"] for group in groups for each in group["encodings"]}
    corrections = {
        codec: items((code, c) for c, code in codes.items() if c.encode(codec, "ignore") != code)
        for codec, codes in encoders(indexes).items()
    }
    additions = {"big5": items(big5_additions(indexes["big5"]))}
    return (
        table("browser_labels", f"The labels that browsers know.\n{CREDIT}", labels)
        | table("browser_codes", f"What browsers write, unlike CPython.\n{CREDIT}", corrections)
        | table("big5_additions", f"What browsers read, unlike big5hkscs.\n{CREDIT}", additions)
    )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    write(files(Path(sys.argv[1])))
