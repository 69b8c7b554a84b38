"""Cut a WARC or ARC file into records. Damage costs the records that it touches, and no others.

A record is believed only if it ends where its length says: at the end of its compressed member, at
the bytes that close a record, or at the next record. Otherwise it is a fault, and the search for
the next record starts inside it. FastWARC and warcio check neither this nor the member's checksum
before they hand a record over, and FastWARC needs field names in one spelling.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO, NamedTuple

from ungarble.corpus.unpacking import End, Unpacker
from ungarble.fetch.framing import END_OF_HEAD

MAX_HEADER_BYTES = 256 * 1024
CUT = "the archive is cut short here; download it again"
_WRONG_LENGTH = "the record does not end where its length says"
_LINE_END = re.compile(rb"\n")
_LINE_ENDS = re.compile(rb"[\r\n]*")
_FOLD = re.compile(r"\r?\n[ \t]+")
_LENGTH = re.compile(r"[0-9]{1,18}")
_WARC_START = re.compile(rb"WARC/[01]\.\d\d?\r?\n")
_INNER_START = re.compile(rb"WARC/1\.(?<!/WARC/1\.)\d\r\n")
# URL, IP address, date, media type, in version 2 five more fields, and the length.
_ARC_START = re.compile(
    rb"(?<![^\n])([a-z]{2,10}:[^\n]{1,8192}?) [0-9A-Fa-f.:-]{1,45} (\d{12,14})\d{0,3} (\S{1,200})"
    rb"[^\n]{0,8192} (\d{1,18})\r?\n"
)
_LONGEST_START = 17 * 1024
_CLOSING = b"\r\n\r\n"
_NEXT_RECORD = b"\r\n\r\nWARC/1."
# Chance makes one in megabytes of damage. Each costs a search, so a file of nothing else is left.
_MOST_FALSE_STARTS = 5000


class ArchiveRecord(NamedTuple):
    offset: int | None
    fields: dict[str, str]  # by their names in lower case; an ARC record's as in WARC
    block: bytes = b""  # of a record past the limit, only the start
    length: int = 0
    is_cut: bool = False  # the archive ends inside it
    fault: str | None = None


def opens_archive(content: bytes) -> bool:
    content = content.lstrip(b"\r\n")
    is_arc = content.startswith(b"filedesc:") or _ARC_START.match(content)
    return bool(is_arc or _WARC_START.match(content))


def parse_fields(lines: str) -> dict[str, str]:
    """Header lines, of a record or of HTTP. Repeats are joined with commas."""
    fields: dict[str, str] = {}
    if "\n " in lines or "\n\t" in lines:
        lines = _FOLD.sub(" ", lines)
    for line in lines.split("\n"):
        name, colon, value = line.partition(":")
        if colon:
            name, value = name.strip().lower(), value.strip()
            is_repeat = name in fields and fields[name] != value
            fields[name] = f"{fields[name]}, {value}" if is_repeat else value
    return fields


def length_in(fields: dict[str, str]) -> int | None:
    value = fields.get("content-length", "")
    return int(value) if _LENGTH.fullmatch(value) else None


class _DamageError(Exception):
    pass


class Records:
    """Iterate for the records of a file. No more than about `limit` bytes are held at a time."""

    def __init__(self, file: BinaryIO, limit: int) -> None:
        self._unpacker = Unpacker(file)
        self._pieces, self._limit = iter(self._unpacker), limit
        self._buffer = bytearray()
        self._position = 0  # of the buffer, in the content
        self._end: End | None = None  # of the member that the buffer reaches to
        self._member = (0, 0)  # the latest one's position in the content, and offset in the file
        self._has_ended = False
        self._start = _WARC_START

    def __iter__(self) -> Iterator[ArchiveRecord]:
        is_lost = is_empty = False
        false_starts = 0
        with suppress(_DamageError):
            self._fill(_LONGEST_START, within_member=True)
            is_empty = not self._fill(1)
        if opens_archive(bytes(self._buffer[:_LONGEST_START])) and not _WARC_START.search(
            self._buffer, 0, 20
        ):
            self._start = _ARC_START
        while record := self._next(is_lost):
            # What follows a fault, up to the next record, is the same damage.
            if not (is_lost and record.fault and not record.fields):
                yield record
            elif (false_starts := false_starts + 1) > _MOST_FALSE_STARTS:
                yield ArchiveRecord(None, {}, fault="too much is damaged; the rest was not read")
                return
            is_lost = record.fault is not None
        if is_empty:
            yield ArchiveRecord(None, {}, fault="the archive is empty; download it again")

    def _whole_member(self) -> ArchiveRecord | None:
        """The usual record, which is one sound member, without a pass through the buffer."""
        end = self._end
        if end is None or end.damage or self._buffer.strip(b"\r\n") or self._start is _ARC_START:
            return None
        self._drop(len(self._buffer))
        self._cross()
        content = next(self._pieces, None)
        if not isinstance(content, bytes):
            self._take(content)
            return None
        following = next(self._pieces, None)
        if isinstance(following, End) and not following.damage and (parts := _parts_of(content)):
            fields, block = parts
            if len(block) <= self._limit:
                self._position, self._end = self._position + len(content), following
                return ArchiveRecord(end.next_offset, fields, block, len(block))
        self._take(content)
        self._take(following)
        return None

    def _take(self, piece: bytes | End | None) -> None:
        if piece is None:
            self._has_ended = True
        elif isinstance(piece, End):
            self._end = piece
        else:
            self._buffer += piece

    def _next(self, is_lost: bool) -> ArchiveRecord | None:
        if not is_lost and len(self._buffer) <= len(_CLOSING) and (record := self._whole_member()):
            return record
        offset, fields = None, {}
        try:
            if not (self._seek_start() if is_lost else self._skip_line_ends()):
                return None
            offset = self._offset()
            if (fields := self._header() or {}) and (length := length_in(fields)) is not None:
                return self._record(offset, fields, length)
        except _DamageError as error:
            self._drop(len(self._buffer))
            self._cross()
            return ArchiveRecord(offset if fields else None, fields, fault=str(error))
        if fields:
            return ArchiveRecord(
                offset, fields, fault="the record's header is cut short, or has no length"
            )
        self._drop(1)
        place = f"at byte {offset:,}" if offset else "at its start"
        return ArchiveRecord(None, {}, fault=f"not valid WARC {place}")

    def _offset(self) -> int:
        """In the file if the record opens a member, and otherwise in the content."""
        position, offset = self._member
        return offset if position == self._position else self._position

    def _header(self) -> dict[str, str] | None:
        ending = _LINE_END if self._start is _ARC_START else END_OF_HEAD
        while not (end := ending.search(self._buffer, 0, MAX_HEADER_BYTES)):
            if len(self._buffer) >= MAX_HEADER_BYTES or not self._fill(len(self._buffer) + 1):
                return None
        if not (start := self._start.match(head := bytes(self._buffer[: end.end()]))):
            return None
        if _INNER_START.search(head, 1):  # it was cut, and the next record follows
            return None
        self._drop(len(head))
        if self._start is _ARC_START:
            return _as_warc(*(field.decode("utf-8", "surrogateescape") for field in start.groups()))
        return parse_fields(head.decode("utf-8", "surrogateescape")) or {"warc-type": ""}

    def _record(self, offset: int, fields: dict[str, str], length: int) -> ArchiveRecord:
        block, left = None, length
        while left > self._limit and self._fill_block(min(left, MAX_HEADER_BYTES)):
            if self._buffer.find(_NEXT_RECORD, 0, left) >= 0:  # too far to look at its end first
                return ArchiveRecord(offset, fields, fault=_WRONG_LENGTH)
            block = block or self._slice(MAX_HEADER_BYTES)
            left -= (size := min(left, len(self._buffer)))
            self._drop(size)
        if not self._fill_block(left):
            if self._is_exhausted() and not self._start.search(self._buffer):
                block = block or self._slice(left)
                self._drop(len(self._buffer))
                self._end = None
                return ArchiveRecord(offset, fields, block, length, is_cut=True)
            return ArchiveRecord(offset, fields, fault=_WRONG_LENGTH)
        if not self._closes_at(left):
            return ArchiveRecord(offset, fields, fault=_WRONG_LENGTH)
        block = block or self._slice(left)
        self._drop(left)
        return ArchiveRecord(offset, fields, block, length)

    def _fill_block(self, size: int) -> bool:
        """A block may span members, but not into one that opens a record."""
        while not self._fill(size, within_member=True):
            boundary = len(self._buffer)
            if self._end is None or self._end.is_cut or not self._fill(boundary + 1):
                return False
            if self._start.match(self._buffer[boundary : boundary + _LONGEST_START]):
                self._drop(boundary)
                return False
        return True

    def _is_exhausted(self) -> bool:
        if self._end is not None and self._end.is_cut:
            return True
        return self._end is None and self._has_ended

    def _closes_at(self, size: int) -> bool:
        """Reading on to the member's end also has its checksum verified."""
        self._fill(size + _LONGEST_START, within_member=True)
        after = self._buffer[size : size + _LONGEST_START]
        if after.startswith((b"\r\n\r\n", b"\n\n")) and self._start is _WARC_START:
            return True
        following = bytes(after.lstrip(b"\r\n"))
        return b"WARC/1.0\r".startswith(following) or self._start.match(following) is not None

    def _skip_line_ends(self) -> bool:
        while self._fill(1):
            blank = _LINE_ENDS.match(self._buffer)
            if blank is None or not blank.end():
                return True
            self._drop(blank.end())
        return False

    def _seek_start(self) -> bool:
        while not (found := self._start.search(self._buffer)):
            is_member_end = self._end is not None and not self._end.damage
            self._drop(len(self._buffer) if is_member_end else len(self._buffer) - _LONGEST_START)
            if not self._fill(len(self._buffer) + 1):
                return False
        self._drop(found.start())
        return True

    def _fill(self, size: int, within_member: bool = False) -> bool:
        """Whether the buffer could be brought to `size` bytes. Raises on reaching damage."""
        while len(self._buffer) < size:
            if (end := self._end) is not None:
                if end.damage and not (end.is_cut and within_member):
                    damage = f"the compressed data is damaged before byte {end.next_offset:,}"
                    raise _DamageError(CUT if end.is_cut else f"{damage} ({end.damage})")
                if within_member:
                    return False
                self._cross()
            self._take(piece := next(self._pieces, None))
            if piece is None:
                return False
        return True

    def _cross(self) -> None:
        if self._end is not None:
            self._member = self._position + len(self._buffer), self._end.next_offset
            self._end = None

    def _slice(self, size: int) -> bytes:
        with memoryview(self._buffer) as view:
            return bytes(view[:size])

    def _drop(self, size: int) -> None:
        size = max(0, min(size, len(self._buffer)))
        del self._buffer[:size]
        self._position += size


def _parts_of(content: bytes) -> tuple[dict[str, str], bytes] | None:
    """The fields and the block, if `content` is exactly one record."""
    end = END_OF_HEAD.search(content, 0, MAX_HEADER_BYTES)
    if end is None or not _WARC_START.match(content) or _INNER_START.search(content, 1, end.end()):
        return None
    fields = parse_fields(content[: end.end()].decode("utf-8", "surrogateescape"))
    is_exact = length_in(fields) == len(content) - end.end() - len(_CLOSING)
    return (
        (fields, content[end.end() : -len(_CLOSING)])
        if is_exact and content.endswith(_CLOSING)
        else None
    )


def _as_warc(url: str, date: str, media_type: str, length: str) -> dict[str, str]:
    is_http = url.startswith(("http:", "https:"))
    day, time = f"{date[:4]}-{date[4:6]}-{date[6:8]}", f"{date[8:10]}:{date[10:12]}"
    return {
        "warc-type": "warcinfo" if url.startswith("filedesc:") else "response",
        "warc-target-uri": url,
        "warc-date": f"{day}T{time}:{date[12:] or '00'}Z",
        "content-type": "application/http" if is_http else media_type,
        "content-length": length,
    }
