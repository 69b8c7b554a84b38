"""The text of a file in `src/ungarble/charsets/data`, which `charsets.tables` reads."""

from collections.abc import Iterable
from pathlib import Path

from ungarble.charsets.tables import FOLDER


def table(name: str, comment: str, rows: dict[str, Iterable[str]]) -> dict[Path, str]:
    lines = [f"# {line}" for line in comment.splitlines()]
    lines += [f"{key}\t{' '.join(items)}" for key, items in rows.items()]
    return {Path(FOLDER, f"{name}.tsv"): "\n".join(lines) + "\n"}


def items(mapping: Iterable[tuple[bytes, str]]) -> list[str]:
    return [f"{code.hex().upper()}:{ord(character):04X}" for code, character in mapping]


def write(files: dict[Path, str]) -> None:
    for path, text in files.items():
        path.write_text(text, encoding="utf-8", newline="\n")
