"""Rewrite the table in docs/encodings.md from the registry.

Usage: python -m tools.make_encodings_doc
"""

from pathlib import Path

from ungarble.charsets.registry import BY_NAME

PAGE = Path(__file__).resolve().parents[1] / "docs" / "encodings.md"
START = "<!-- The table is written by tools/make_encodings_doc.py. -->\n"
END = "<!-- End of the table. -->\n"


def updated(page: str) -> str:
    before, rest = page.split(START)
    after = rest.split(END)[1]
    rows = "".join(
        f"| `{each.name}` | {each.label} | {each.title} |\n" for each in BY_NAME.values()
    )
    return f"{before}{START}\n| `encoding` | `label` | What |\n|---|---|---|\n{rows}\n{END}{after}"


if __name__ == "__main__":
    PAGE.write_text(updated(PAGE.read_text(encoding="utf-8")), encoding="utf-8", newline="\n")
