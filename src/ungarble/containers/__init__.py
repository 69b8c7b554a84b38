"""Files that hold other files: gzip, bzip2, xz, zstd, zip and tar.

A container yields named members, and can be written again with some of them replaced. All else
keeps its bytes. A member's name is only ever shown, and never becomes a path on disk.
"""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ungarble.containers.container import Container

HEAD = 512  # the bytes that tell a container
_COMPRESSIONS = {
    b"\x1f\x8b\x08": "gzip",
    b"BZh": "bzip2",
    b"\xfd7zXZ\0": "xz",
    b"(\xb5/\xfd": "zstd",
}
_MARKS = tuple(_COMPRESSIONS)
# What follows "BZh" and the level: the mark of a block, or of the end.
_BZIP2_MARKS = (b"1AY&SY", b"\x17rE8P\x90")
_ADDED_SUFFIXES = {"gz": "gzip", "bz2": "bzip2", "xz": "xz", "zst": "zstd", "zstd": "zstd"}
_SUFFIXES = _ADDED_SUFFIXES | {
    "tgz": "gzip", "svgz": "gzip", "tbz": "bzip2", "tbz2": "bzip2", "txz": "xz", "tzst": "zstd",
}  # fmt: skip


def is_compressed(head: bytes) -> bool:
    return head.startswith(_MARKS) and (head[0] != ord("B") or head[4:10] in _BZIP2_MARKS)


def compression_of(head: bytes) -> str | None:
    """The command that made it."""
    found = (command for mark, command in _COMPRESSIONS.items() if head.startswith(mark))
    return next(found) if is_compressed(head) else None


def suffix_of(name: str) -> str:
    return os.path.splitext(name)[1][1:].lower()


def compression_named(name: str) -> str | None:
    """The command that a file of this name should have been made by."""
    return _SUFFIXES.get(suffix_of(name))


def plain_name(name: str) -> str:
    """What the content of a compressed file would be called."""
    return os.path.splitext(name)[0] if suffix_of(name) in _ADDED_SUFFIXES else name


def identify(head: bytes) -> type[Container] | None:
    """By content alone. The module of a format loads only when one is met."""
    if head.startswith((b"ustar\x0000", b"ustar  \0"), 257):
        from ungarble.containers.tar import Tar

        return Tar
    if head.startswith(b"PK\3\4"):
        from ungarble.containers.zip import Zip

        return Zip
    if is_compressed(head):
        from ungarble.containers.compressed import Compressed

        return Compressed
    return None
