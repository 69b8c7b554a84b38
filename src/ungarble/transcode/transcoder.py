"""Bytes in one encoding to bytes in another, as a stream. No I/O.

The table loop does what it can and the codecs do the rest, so the output is always that of
decoding and then encoding.
"""

from __future__ import annotations

from codecs import BOM_UTF8
from collections.abc import Callable
from functools import lru_cache, partial

from ungarble.charsets import decoding
from ungarble.charsets.labels import Target
from ungarble.charsets.registry import BY_NAME, Charset
from ungarble.charsets.transducer import Transducer
from ungarble.detection.blocks import BLOCK, Blocks, line_cut
from ungarble.detection.plans import Plan
from ungarble.detection.reading import NotTextError, read_segments, segments
from ungarble.kernel.scans import find_fault, find_high
from ungarble.transcode import targets
from ungarble.transcode.substitutes import Substitute, refuse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ungarble.detection.reading import Segment

# Learning a text's pairs takes as long as the codecs need for about this much of it.
TABLE_PAYS_AFTER = 1 << 18
# What the codecs get where the table stops. It grows while the table keeps stopping at once.
SHORTEST_DETOUR = 16
WORTHWHILE_RUN = 4096
MOST_RUNS = 1000  # whose lines are listed, for each encoding
MOST_TABLES = 32  # of about a megabyte each

_ASCII_BYTES = bytes(range(0x80))
_UTF16_MARKS = {b"\xff\xfe": BY_NAME["utf-16-le"], b"\xfe\xff": BY_NAME["utf-16-be"]}


class UndecodableError(ValueError):
    """`sequence`, at `offset` of the input, is no character in the source encoding."""

    def __init__(self, sequence: bytes, offset: int, label: str) -> None:
        super().__init__(sequence, offset, label)
        self.sequence = sequence
        self.offset = offset
        self.label = label

    def __str__(self) -> str:
        shown = self.sequence[:4].hex(" ").upper()
        return f"{shown} at byte {self.offset:,} is not a character in {self.label}"


class Transcoder:
    """Feed it chunks cut anywhere, the last with `final`.

    A `Plan` is read as `ungarble.decode` reads it. Of mixed input up to a block is held back, and
    otherwise only an unfinished character.
    The source's byte order mark is dropped and none is written: see `targets.bom_of`.
    `errors` is for bytes that are no character: "strict" raises UndecodableError, "replace" and
    "ignore" go on. `substitute` is for characters that the target lacks; if it refuses, the
    error is UnmappableError. After an error the transcoder is spent.
    """

    def __init__(
        self,
        source: Plan | Charset,
        target: Target,
        *,
        errors: str = "strict",
        substitute: Substitute = refuse,
    ) -> None:
        plan, charset = (source, source.charset) if isinstance(source, Plan) else (None, source)
        if charset is None:
            raise NotTextError(plan.format if plan else None)
        self.encoder = targets.TargetEncoder(target, substitute)
        self.unread = 0
        """How many sequences that are no character have been replaced or ignored."""
        self.sources: set[Charset] = set()
        """The encodings that parts of the input have been read in."""
        self.lines: dict[Charset, list[tuple[int, int]]] = {}
        """Of mixed input: the first and last line of the first runs in each encoding, from 1."""
        is_whole = plan is not None and not (plan.parts or plan.starts_cut)
        self._plan = None if is_whole else plan
        self._blocks = Blocks(plan)
        self._line = 1
        self._last_run: Charset | None = None
        if is_whole and charset.is_utf8:
            charset = BY_NAME["utf-8"]
        self._head: bytes | None = b"" if is_whole and charset.is_utf8 else None  # may be a BOM
        self._label = charset.label
        self._target = target
        self._errors = errors
        self._for_fault = {"ignore": b"", "replace": _replacement_in(target)}.get(errors)
        self._offset = 0  # of the next byte to be converted
        self._switch(charset)

    def feed(self, data: bytes, final: bool = False) -> bytes:
        output: list[bytes] = []
        if self._head is not None:
            data, self._head = self._head + data, None
            if data.startswith(BOM_UTF8):
                data, self._offset = data[len(BOM_UTF8) :], len(BOM_UTF8)
            elif BOM_UTF8.startswith(data) and not final:
                data, self._head = b"", data
        if self._plan is not None:
            for block in self._blocks.feed(data, final):
                self._convert_segments(block, self._plan, output)
        elif data:
            self._convert(data, output)
        if final:
            output += self._by_codecs(b"", final=True), self.encoder.encode("", True)
        return b"".join(filter(None, output))

    def _convert_segments(self, block: bytes, plan: Plan, output: list[bytes]) -> None:
        base, found = self._offset, segments(block, plan, at_start=not self._offset)
        if plan.parts:
            self._list_lines(block, found)
        if len(found) * WORTHWHILE_RUN < len(block) or not self._at_once(block, found, output):
            for start, end, charset in found:
                if charset is not self._charset:
                    self._switch(charset)
                self._offset = base + start
                self._convert(block[start:end], output)
                output.append(self._by_codecs(b"", final=True))
        self._offset = base + len(block)

    def _at_once(self, block: bytes, found: list[Segment], output: list[bytes]) -> bool:
        """Convert many short segments, unless a fault is to be reported: the long way does that."""
        try:
            text = read_segments(block, found, "strict")
        except UnicodeDecodeError:
            if self._errors == "strict":
                return False
            text = self._leniently(partial(read_segments, block, found))
        output.append(self.encoder.encode(text))
        self.sources.update(charset for _, _, charset in found)
        return True

    def _list_lines(self, block: bytes, found: list[Segment]) -> None:
        charsets = {charset for _, _, charset in found}
        if any(each.is_wide or len(self.lines.get(each, ())) < MOST_RUNS for each in charsets):
            for start, end, charset in found:
                self._count_lines(block[start:end], charset)
        elif found:
            self._line += block.count(b"\n") or block.count(b"\r")
            self._last_run = found[-1][2]

    def _count_lines(self, piece: bytes, charset: Charset) -> None:
        """ASCII belongs to no encoding, unless that is all there is beside UTF-16."""
        if len(self.lines.get(charset, ())) >= MOST_RUNS:
            self._last_run = charset
        if charset.is_wide:
            piece = decoding.decode(piece, charset).encode("ascii", "replace")
        line_end = b"\n" if b"\n" in piece else b"\r"
        start, end = find_high(piece, 0), len(piece.rstrip(_ASCII_BYTES))
        if charset.is_wide or charset.is_ascii:
            start, end = 0, len(piece) - 1
        if start <= end and len(runs := self.lines.setdefault(charset, [])) < MOST_RUNS:
            first = runs.pop()[0] if charset is self._last_run else None
            first = first or self._line + piece.count(line_end, 0, start)
            runs.append((first, self._line + piece.count(line_end, 0, end)))
            self._last_run = charset
        self._line += piece.count(line_end)

    def _switch(self, charset: Charset) -> None:
        self._charset = charset
        self._decoder = decoding.incremental_decoder(charset, "strict")
        self._route = _route(charset, self._target)

    def _convert(self, data: bytes, output: list[bytes]) -> None:
        if self._charset.name == "utf-16" and not self._offset and data[:2] in _UTF16_MARKS:
            self._switch(_UTF16_MARKS[data[:2]])
            data, self._offset = data[2:], 2
        self.sources.add(self._charset)
        if self._route.keeps(data) and not self._decoder.getstate()[0]:
            output.append(data)
            self._offset += len(data)
        elif table := self._route.table_for(data):
            self._by_table(table, data, output)
        else:
            output.append(self._by_codecs(data))

    def _by_table(self, table: Transducer, data: bytes, output: list[bytes]) -> None:
        at, detour = 0, SHORTEST_DETOUR
        while at < len(data):
            held, mode = self._decoder.getstate()
            if len(held) <= at:  # else the character began in an earlier chunk
                converted, end, mode, faults = table.convert(
                    data, at - len(held), mode, self._for_fault
                )
                self._decoder.setstate((b"", mode))
                self.unread += faults
                output.append(converted)
                detour = SHORTEST_DETOUR if end - at >= WORTHWHILE_RUN else 8 * detour
                self._offset += end - at
                at = end
            if at < len(data):
                output.append(self._by_codecs(data[at : at + detour]))
                at += detour

    def _by_codecs(self, data: bytes, final: bool = False) -> bytes:
        state = self._decoder.getstate()
        self._offset += len(data)
        try:
            text = self._decoder.decode(data, final)
        except UnicodeDecodeError as error:
            if self._errors == "strict":
                offset = self._offset - len(error.object) + error.start
                sequence = error.object[error.start : error.end]
                label = self._label if self._charset.is_ascii else self._charset.label
                raise UndecodableError(sequence, offset, label) from None
            text = self._leniently(partial(self._decode_again, data, final, state))
        return self.encoder.encode(text) if text else b""

    def _decode_again(self, data: bytes, final: bool, state: tuple[bytes, int], errors: str) -> str:
        self._decoder.setstate(state)
        self._decoder.errors = errors
        text = self._decoder.decode(data, final)
        self._decoder.errors = "strict"
        return text

    def _leniently(self, decode: Callable[[str], str]) -> str:
        """A fault is one character under "replace" and none under "ignore": that counts them."""
        texts = {errors: decode(errors) for errors in ("replace", "ignore")}
        self.unread += len(texts["replace"]) - len(texts["ignore"])
        return texts[self._errors]


def to_utf8(data: bytes, plan: Plan) -> bytes:
    """A whole input, with U+FFFD for what is no character. For a page, it saves half the time."""
    charset = plan.charset
    is_simple = charset is not None and charset.is_legacy and not (plan.parts or plan.starts_cut)
    if charset and is_simple and (table := _route(charset, targets.UTF8).table_for(data)):
        output, end, mode, _ = table.convert(data, 0, 0, _replacement_in(targets.UTF8))
        if end == len(data) and not mode:
            return output
    return Transcoder(plan, targets.UTF8, errors="replace").feed(data, True)


class WholeLines:
    """Recuts a stream after line ends. A line longer than a block is cut between characters."""

    def __init__(self) -> None:
        self._held = bytearray()

    def feed(self, data: bytes, final: bool = False) -> bytes:
        if final and not self._held:
            return data
        end = len(data) if final else data.rfind(b"\n") + 1 or data.rfind(b"\r") + 1
        if end or final:
            lines = b"".join((self._held, memoryview(data)[:end])) if self._held else data[:end]
            self._held[:] = memoryview(data)[end:]
            return lines
        self._held += data
        if len(self._held) < BLOCK:
            return b""
        line = bytes(self._held)
        end = line_cut(line)
        del self._held[:end]
        return line[:end]


class _Route:
    """The short cuts from one encoding to another, shared by all transcoders."""

    def __init__(self, source: Charset, target: Target) -> None:
        self._source = source
        self._target = target
        self._volume = 0
        self._table: Transducer | None = None
        # CPython is quick between the forms of Unicode, and a table is slow on three bytes.
        codecs_win = source.is_ascii or (source.is_utf8 and not target.charset.is_code_page)
        self._has_table = targets.is_stateless(target) and not codecs_win
        self._is_same = source.name == targets.body_codec(target)

    def keeps(self, data: bytes) -> bool:
        """Whether `data` is whole characters that are in the target encoding already."""
        if self._source.is_ascii:
            return targets.extends_ascii(self._target) and data.isascii()
        if not self._is_same or not self._source.extends_ascii:
            return False
        if self._source.is_utf8:
            return find_fault(data) == len(data)
        # Through text, a character that the encoding has twice would change its bytes.
        return "\ufffd" not in decoding.decode(data, self._source)

    def table_for(self, data: bytes) -> Transducer | None:
        self._volume += len(data)
        if self._table is None and self._has_table and self._volume >= TABLE_PAYS_AFTER:
            scheme = decoding.scheme_of(self._source)
            if scheme and scheme.has_table:
                self._table = Transducer(scheme, partial(targets.encode_exactly, self._target))
        return self._table


_route = lru_cache(MOST_TABLES)(_Route)


@lru_cache(MOST_TABLES)
def _replacement_in(target: Target) -> bytes | None:
    return targets.encode_exactly(target, "\ufffd") if targets.is_stateless(target) else None
