"""The exact version and SHA-256 of each source, and of the text that is made from them."""

import hashlib
from pathlib import Path
from typing import NamedTuple

PATH = Path(__file__).with_name("pins.tsv")
TEXT = "(text)"  # the row for the folder of text, which also holds what the PyPI packages give
_HEAD = "# Written by `python -m training.sources CACHE --pin`: name, version, SHA-256.\n"


class Pin(NamedTuple):
    version: str
    sha256: str


class PinError(Exception):
    def __init__(self, what: str) -> None:
        super().__init__(
            f"{what}. Take the pinned version from an archive of Debian or PyPI, or else pin "
            "today's with `python -m training.sources CACHE --pin` and rebuild every model"
        )


def read() -> dict[str, Pin]:
    rows = (line.split("\t") for line in PATH.read_text("utf-8").splitlines()[1:])
    return {name: Pin(version, sha256) for name, version, sha256 in rows}


def write(pins: dict[str, Pin]) -> None:
    rows = ("\t".join((name, *pin)) + "\n" for name, pin in sorted(pins.items()))
    PATH.write_text(_HEAD + "".join(rows), "utf-8")


def digest(*paths: Path) -> str:
    sha256 = hashlib.sha256()
    for path in paths:
        sha256.update(path.read_bytes())
    return sha256.hexdigest()


def digest_of_text(folder: Path) -> str:
    return digest(*sorted(folder.glob("[!.]*")))
