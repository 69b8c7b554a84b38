"""Bytes in one encoding to bytes in another, as a stream. No I/O.

The table loop does what it can and the codecs do the rest, so the output is always that of
decoding and then encoding.
"""

from __future__ import annotations

from functools import lru_cache

from ungarble.charsets import decoding
from ungarble.charsets.labels import Target
from ungarble.charsets.registry import BY_NAME, Charset
from ungarble.detection.blocks import BLOCK, line_cut
from ungarble.detection.plans import Plan
from ungarble.detection.reading import NotTextError, pieces
from ungarble.kernel.scans import find_fault
from ungarble.transcode import targets
from ungarble.transcode.pair_tables import PairTable
from ungarble.transcode.substitutes import Substitute, refuse

# Learning a text's pairs takes as long as the codecs need for about this much of it.
TABLE_PAYS_AFTER = 1 << 18
# What the codecs get where the table stops. It grows while the table keeps stopping at once.
SHORTEST_DETOUR = 16
WORTHWHILE_RUN = 4096
MOST_TABLES = 32  # of at most half a megabyte each

_MAY_BE_MIXED = ("utf8", "single", "multi")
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

    A `Plan` is read as `ungarble.decode` reads it, UTF-8 lines among legacy ones included, so an
    unfinished line is held back. With a `Charset` only an unfinished character is.
    The source's byte order mark is dropped and none is written: see `targets.mark_of`.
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
        self.encoder = targets.Encoder(target, substitute)
        self.unread = 0
        """How many sequences that are no character have been replaced or ignored."""
        self.sources: set[Charset] = set()
        """The encodings that parts of the input have been read in."""
        self._plan = (
            plan if plan and charset.kind in _MAY_BE_MIXED and not plan.is_literal else None
        )
        self._label = charset.label
        self._target = target
        self._errors = errors
        self._lines = WholeLines()
        self._offset = 0  # of the next byte to be converted
        self._switch(charset)

    def feed(self, data: bytes, final: bool = False) -> bytes:
        output: list[bytes] = []
        if self._plan is None:
            if data:
                self._convert(data, output)
        elif data := self._lines.feed(data, final):
            base = self._offset
            for start, end, charset in pieces(data, self._plan, at_start=not base):
                if charset is not self._charset:
                    output.append(self._by_codecs(b"", final=True))
                    self._switch(charset)
                self._offset = base + start
                self._convert(data[start:end], output)
            self._offset = base + len(data)
        if final:
            output += self._by_codecs(b"", final=True), self.encoder.encode("", True)
        return b"".join(filter(None, output))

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

    def _by_table(self, table: PairTable, data: bytes, output: list[bytes]) -> None:
        at, detour = 0, SHORTEST_DETOUR
        while at < len(data):
            held, mode = self._decoder.getstate()
            if len(held) <= at:  # else the character began in an earlier chunk
                self._decoder.setstate((b"", mode))
                converted, end = table.convert(data, at - len(held))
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
            text = self._decode_leniently(data, final, state)
        return self.encoder.encode(text) if text else b""

    def _decode_leniently(self, data: bytes, final: bool, state: tuple[bytes, int]) -> str:
        """A fault is one character under "replace" and none under "ignore": that counts them."""
        texts = {}
        for errors in ("replace", "ignore"):
            self._decoder.setstate(state)
            self._decoder.errors = errors
            texts[errors] = self._decoder.decode(data, final)
        self._decoder.errors = "strict"
        self.unread += len(texts["replace"]) - len(texts["ignore"])
        return texts[self._errors]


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
        self._table: PairTable | None = None
        in_pairs = source.is_legacy or source.is_ebcdic or source in _UTF16_MARKS.values()
        self._has_table = in_pairs and source.name in BY_NAME and targets.is_stateless(target)
        self._is_same = source.name == targets.body_codec(target)

    def keeps(self, data: bytes) -> bool:
        """Whether `data` is whole characters that are in the target encoding already."""
        kind = self._source.kind
        if kind == "ascii":
            return targets.extends_ascii(self._target) and data.isascii()
        if not self._is_same or kind not in _MAY_BE_MIXED or self._source.name not in BY_NAME:
            return False
        if kind == "utf8":
            return find_fault(data) == len(data)
        # Through text, a character that the encoding has twice would change its bytes.
        return "\ufffd" not in decoding.decode(data, self._source)

    def table_for(self, data: bytes) -> PairTable | None:
        self._volume += len(data)
        if self._table is None and self._has_table and self._volume >= TABLE_PAYS_AFTER:
            self._table = PairTable(self._learn)
        return self._table

    def _learn(self, pair: bytes) -> tuple[bytes, int] | None:
        decoder = decoding.incremental_decoder(self._source, "strict")
        try:
            text = decoder.decode(pair)
        except UnicodeDecodeError:
            return None
        written = targets.encode_exactly(self._target, text)
        return None if written is None else (written, 2 - len(decoder.getstate()[0]))


_route = lru_cache(MOST_TABLES)(_Route)
