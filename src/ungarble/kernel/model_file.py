"""The model file's format: a text index of named sections, then the sections.

The index is `ungarble model VERSION` and a line `name offset length` for each section, padded
with NULs. Numbers in sections are little-endian. The file is mapped, not read, so that a
process pays only for the pages it touches and all processes share them.
"""

from __future__ import annotations

import mmap
import os

# Raised with every change to the features, the network's shape or the sections.
HEADING = "ungarble model 1"
INDEX_SIZE = 1024
ALIGNMENT = 64  # a cache line


def read(name: str) -> dict[str, memoryview]:
    """The sections of a model. `name` is its path, from the package's folder."""
    path = os.path.join(os.path.dirname(os.path.dirname(__file__)), name)
    with open(path, "rb") as file:
        whole = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    heading, *lines = bytes(whole[:INDEX_SIZE]).rstrip(b"\0").decode("latin-1").split("\n")
    if heading != HEADING:
        raise ValueError(f"{path} is not a model for this version; reinstall ungarble")
    sections = {}
    for name, offset, length in map(str.split, lines):
        sections[name] = whole[int(offset) :][: int(length)]
        if len(sections[name]) != int(length):
            raise ValueError(f"{path} is cut short; reinstall ungarble")
    return sections


def lines(section: memoryview) -> list[str]:
    return str(section, "ascii").split("\n")


def weights(section: memoryview) -> dict[str, float]:
    """Of a section whose lines are a name and a number."""
    return {name: float(weight) for name, weight in map(str.split, lines(section))}


def pack(sections: dict[str, bytes]) -> bytes:
    lines, body = [HEADING], bytearray()
    for name, section in sections.items():
        lines.append(f"{name} {INDEX_SIZE + len(body)} {len(section)}")
        body += section + bytes(-len(section) % ALIGNMENT)
    index = "\n".join(lines).encode()
    return index + bytes(INDEX_SIZE - len(index)) + body
