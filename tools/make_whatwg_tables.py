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
