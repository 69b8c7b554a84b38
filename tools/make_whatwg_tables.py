"""Rebuild the modules that hold data from the Encoding Standard.

Usage: python tools/make_whatwg_tables.py FOLDER

FOLDER holds encodings.json and indexes.json from https://encoding.spec.whatwg.org/.
"""

import json
import sys
import textwrap
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1] / "src" / "ungarble" / "charsets"
CREDIT = "Written by tools/make_whatwg_tables.py from the Encoding Standard (WHATWG; see NOTICE)."
LINE_LENGTH = 100
Codes = dict[str, bytes]
BIG5_TRAILS = (*range(0x40, 0x7F), *range(0xA1, 0xFF))


def module(summary: str, name: str, entries: list[str]) -> str:
    return f'"""{summary}\n\n{CREDIT}\n"""\n\n{name} = {{\n{"".join(entries)}}}\n'


def labels_entry(name: str, labels: str) -> str:
    line = f'    "{name}": "{labels}",'
    if len(line) <= LINE_LENGTH:
        return line + "\n"
    room = LINE_LENGTH - len('        ""')
    # A part that is not the last also needs room for the space after it.
    width = room if len(labels) <= room else room - 1
    parts = textwrap.wrap(labels, width, break_on_hyphens=False)
    body = ' "\n        "'.join(parts)
    return f'    "{name}": (\n        "{body}"\n    ),\n'


def big5_entries(index: list[int | None]) -> list[str]:
    entries = []
    for pointer, code_point in enumerate(index):
        row, cell = divmod(pointer, len(BIG5_TRAILS))
        pair = bytes((0x81 + row, BIG5_TRAILS[cell]))
        if code_point and "\ufffd" in pair.decode("big5hkscs", "replace"):
            entries.append(f'    0x{pair.hex().upper()}: "{chr(code_point)}",\n')
    return entries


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


def corrections_entry(codec: str, codes: Codes) -> str:
    wrong = [(each, code) for each, code in codes.items() if each.encode(codec, "ignore") != code]
    items = [f"{each if each.isprintable() else ascii(each)[1:-1]}{c.hex()}" for each, c in wrong]
    rows = "".join(
        f'        "{" ".join(items[at : at + 12])} "\n' for at in range(0, len(items), 12)
    )
    return f'    "{codec}": (\n{rows}    ),\n'


def modules(folder: Path) -> dict[Path, str]:
    """The source of each generated module."""
    groups = json.loads((folder / "encodings.json").read_bytes())
    indexes = json.loads((folder / "indexes.json").read_bytes())
    labels = [
        labels_entry(encoding["name"], " ".join(encoding["labels"]))
        for group in groups
        for encoding in group["encodings"]
    ]
    return {
        PACKAGE / "whatwg.py": module(
            "The encodings that browsers know, each with its labels.", "LABELS", labels
        ),
        PACKAGE / "web_codes.py": module(
            "The characters that browsers write otherwise than CPython, each with its code.",
            "CODES",
            [corrections_entry(*encoder) for encoder in encoders(indexes).items()],
        ),
        PACKAGE / "big5_additions.py": module(
            "The Big5 characters that browsers know and CPython's big5hkscs lacks.",
            "ADDITIONS",
            big5_entries(indexes["big5"]),
        ),
    }


if __name__ == "__main__":
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    for path, source in modules(Path(sys.argv[1])).items():
        path.write_text(source, encoding="utf-8", newline="\n")
