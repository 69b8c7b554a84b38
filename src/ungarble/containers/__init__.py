"""Files that hold other files: gzip, bzip2, xz, zstd, zip and tar.

A container yields named members, and can be written again with some of them replaced. All else
keeps its bytes. A member's name is only ever shown, and never becomes a path on disk.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ungarble.containers.container import Container

HEAD = 512  # the bytes that tell a container
_COMPRESSIONS = (b"\x1f\x8b\x08", b"BZh", b"\xfd7zXZ\0", b"\x28\xb5\x2f\xfd")
# What follows "BZh" and the level: the mark of a block, or of the end.
_BZIP2_MARKS = (b"1AY&SY", b"\x17rE8P\x90")


def is_compressed(head: bytes) -> bool:
    return head.startswith(_COMPRESSIONS) and (head[0] != ord("B") or head[4:10] in _BZIP2_MARKS)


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
