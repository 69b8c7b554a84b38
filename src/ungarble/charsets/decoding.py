"""Bytes to text in a known encoding, as the Encoding Standard reads them.

`errors` names any Python error handler. It sees only the bytes that stand for no character;
what browsers accept and CPython's codec lacks is supplied first.
"""

from __future__ import annotations

import codecs

from ungarble.charsets import tables
from ungarble.charsets.registry import BOMS, BY_NAME, Charset
from ungarble.charsets.widening import widen

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from collections.abc import Callable, Iterator

    from _typeshed import ReadableBuffer

    from ungarble.charsets.recovery import MultibyteScheme
    from ungarble.charsets.schemes import Gap, Scheme, Step

    # (data, errors) to (text, bytes read), like the decoder of a codec.
    Decode = Callable[[ReadableBuffer, str], tuple[str, int]]

UNDEFINED = tables.UNDEFINED
DROPPED = 255  # the state of a segment that has no text, such as a BOM

# Encodings with a BOM, and the codec for what follows each of their BOMs.
# The first also reads data that has lost its BOM.
_BYTE_ORDERS = {
    "utf-8-sig": ("utf-8",),
    "utf-16": ("utf-16-le", "utf-16-be"),
    "utf-32": ("utf-32-le", "utf-32-be"),
}
_BOMS = {name: [bom for bom, each in BOMS if each.name == name] for name in _BYTE_ORDERS}
_C1_CONTROLS = range(0x80, 0xA0)
_LONGEST_SEQUENCE = 4
# A UnicodeDecodeError copies the whole input, so the search for gaps looks through a window
# that shrinks after each gap and grows over clean bytes.
_SMALLEST_WINDOW = 64
_LARGEST_WINDOW = 1 << 18
_WORTH_WIDENING = range(256, 1 << 62)  # shorter input gains nothing
_LONG_SEGMENT = 2048  # on average: then a call for each costs next to nothing
_FEW_SEGMENTS = 16
_SHORT_TEXT = 256
_BY_CPYTHON = {
    "utf-8": codecs.utf_8_decode,
    "utf-16-le": codecs.utf_16_le_decode,
    "utf-16-be": codecs.utf_16_be_decode,
}

_schemes: dict[Charset, Scheme | None] = {}
_decoders: dict[Charset, Decode] = {}
_byte_tables: dict[Charset, str] = {}


def decode(data: ReadableBuffer, charset: Charset, errors: str = "replace") -> str:
    """The text of `data`, without the BOM if `charset` has one."""
    try:
        decoder = _decoders[charset]
    except KeyError:
        decoder = _decoders[charset] = _make_decoder(charset)
    return decoder(data, errors)[0]


def decode_segments(
    data: bytes,
    ends: array[int] | memoryview | bytes,
    states: bytes,
    charsets: tuple[Charset, ...],
    errors: str = "replace",
) -> str:
    """The text of mixed input. Segment i is `data[ends[i - 1] : ends[i]]` in `charsets[states[i]]`.

    `ends` is a buffer of 64-bit numbers. Each segment is read as `decode` would read it alone,
    but errors point into `data`.
    """
    if len(states) > max(_FEW_SEGMENTS, len(data) // _LONG_SEGMENT):
        readers = [
            each.transducer() for each in map(scheme_of, charsets) if each and each.has_table
        ]
        if len(readers) == len(charsets):
            from ungarble.charsets import transducer

            return transducer.decode_segments(data, bytes(ends), bytes(states), readers, errors)
    texts, start = [], 0
    for end, state in zip(memoryview(ends).cast("B").cast("q"), states, strict=True):
        try:
            if state != DROPPED:
                texts.append(decode(data[start:end], charsets[state], errors))
        except UnicodeDecodeError as error:
            error.object, error.start, error.end = data, start + error.start, start + error.end
            raise
        start = end
    return "".join(texts)


def scheme_of(charset: Charset) -> Scheme | None:
    """None for UTF-32, and where a BOM tells how to read."""
    if charset not in _schemes:
        _schemes.setdefault(charset, _make_scheme(charset))
    return _schemes[charset]


def incremental_decoder(charset: Charset, errors: str = "replace") -> codecs.IncrementalDecoder:
    """A decoder that gives the text of `decode`, however the input is cut into chunks."""
    if charset.is_code_page:
        return _TableDecoder(charset, errors)
    if charset.name in _BYTE_ORDERS:
        return _BomDecoder(charset, errors)
    if scheme := _own_scheme(charset):
        return scheme.incremental_decoder(errors)
    return codecs.getincrementaldecoder(charset.name)(errors)


def whole_characters(data: bytes, charset: Charset) -> int:
    """The length of `data` without a character that is cut at its end."""
    decoder = incremental_decoder(charset)
    decoder.decode(data)
    return len(data) - len(decoder.getstate()[0])


def byte_table(charset: Charset) -> str:
    """The character for each of the 256 bytes, or UNDEFINED, in a one-byte encoding."""
    if table := _byte_tables.get(charset):
        return table
    if not (charset.is_ascii or charset.is_code_page):
        raise ValueError(f"{charset.name} has no byte table: its characters take several bytes")
    if not (table := tables.code_page(charset.name) if charset.is_rare else ""):
        table = bytes(range(256)).decode(charset.name, "replace")
    while (byte := table.find("\ufffd")) >= 0:
        table = table.replace("\ufffd", _missing_byte(charset, byte) or UNDEFINED, 1)
    _byte_tables[charset] = table
    return table


def gaps(data: ReadableBuffer, charset: Charset) -> Iterator[Gap]:
    """(start, end, supplied) for each byte sequence that the codec `charset.name` rejects.

    `supplied` says that `decode` reads it all the same. Gaps come in order and on demand.
    """
    scheme = _own_scheme(charset)
    if scheme and not scheme.prefers_codec:
        return scheme.gaps(bytes(data))
    view = memoryview(data).cast("B")
    if charset.name in _BYTE_ORDERS:
        order, start = _byte_order(view, charset)
        return _stateless_gaps(view, BY_NAME[_BYTE_ORDERS[charset.name][order]], start)
    return _stateless_gaps(view, charset, 0)


def _missing_byte(charset: Charset, byte: int) -> str | None:
    """The standard's character for a byte that CPython's one-byte codec leaves undefined."""
    if charset.name == "cp1255" and byte == 0xCA:
        return "\u05ba"  # Hebrew point holam haser for vav
    return chr(byte) if byte in _C1_CONTROLS and charset.label.startswith("windows-") else None


def _stateless_gaps(view: memoryview, charset: Charset, position: int) -> Iterator[Gap]:
    strict: Decode = codecs.getdecoder(charset.name)
    multibyte: MultibyteScheme | None = _own_scheme(charset)  # type: ignore[assignment]
    window = _LARGEST_WINDOW
    while position < len(view):
        limit = position + window
        try:
            strict(view[position:limit], "strict")
        except UnicodeDecodeError as error:
            start, end = position + error.start, position + error.end
        else:
            start = end = limit
        if start == limit or start + _LONGEST_SEQUENCE > limit < len(view):
            # Clean, but for a character that the window may have cut.
            position, window = start, min(2 * window, _LARGEST_WINDOW)
            continue
        supplied = None
        if multibyte:
            end, supplied = multibyte.recover(view, start)
        elif charset.is_single_byte:
            supplied = _missing_byte(charset, view[start])
        yield start, end, supplied is not None
        position, window = end, _SMALLEST_WINDOW


def _make_decoder(charset: Charset) -> Decode:
    if charset.is_code_page:
        return _table_decoder(charset)
    if charset.is_utf8 and charset.name not in _BYTE_ORDERS:
        return lambda data, errors: codecs.utf_8_decode(data, errors, True)
    if charset.name in _BYTE_ORDERS:
        return lambda data, errors: _decode_after_bom(memoryview(data).cast("B"), charset, errors)
    if charset.is_multi_byte:
        return _multibyte_decoder(charset)
    scheme = _own_scheme(charset)
    return scheme.decode_whole if scheme else codecs.getdecoder(charset.name)


def _multibyte_decoder(charset: Charset) -> Decode:
    """A short text that the plain codec reads does not even load the scheme."""
    plain: Decode = codecs.getdecoder(charset.name)

    def by_codec_or_scheme(data: ReadableBuffer, errors: str) -> tuple[str, int]:
        if type(data) is bytes and len(data) < _SHORT_TEXT:
            try:
                return plain(data, "strict")
            except UnicodeDecodeError:
                pass
        scheme = scheme_of(charset)
        assert scheme is not None
        return scheme.decode_whole(data, errors)

    return by_codec_or_scheme


def _own_scheme(charset: Charset) -> Scheme | None:
    """None where CPython's codec or a byte table reads unmixed input as well, and as fast."""
    is_own = charset.is_multi_byte or charset.has_escapes or charset.name.startswith("ucs")
    return scheme_of(charset) if is_own else None


def _make_scheme(charset: Charset) -> Scheme | None:
    # Imported late, for the sake of start-up.
    from ungarble.charsets import extra_codecs, recovery, schemes

    name = charset.name
    if charset.is_code_page or charset.is_ascii:
        table = byte_table(charset)

        def read(head: bytes, mode: int, final: bool) -> Step:
            return 1, table[head[0]].strip(UNDEFINED) or None, False, 0

        return schemes.Scheme(name, read, prefixes=0)
    if name in recovery.CODECS:
        return recovery.MultibyteScheme(name)
    if by_cpython := _BY_CPYTHON.get(name):
        return schemes.Scheme(name, lambda *sequence: schemes.read_by(by_cpython, *sequence))
    return extra_codecs.scheme_of(charset)


def _table_decoder(charset: Charset) -> Decode:
    table = byte_table(charset)
    units = table.encode("utf-16-le")
    starts_as_ascii = charset.is_single_byte and not charset.redefines_ascii
    quick_sizes = _WORTH_WIDENING if starts_as_ascii else range(0)

    def by_table(data: ReadableBuffer, errors: str) -> tuple[str, int]:
        if type(data) is bytes and len(data) in quick_sizes and (text := widen(data, units)):
            return text, len(data)
        return codecs.charmap_decode(data, errors, table)

    return by_table


def _byte_order(head: bytes | memoryview, charset: Charset) -> tuple[int, int]:
    """Which of the charset's byte orders `head` announces, and the length of the BOM."""
    for order, bom in enumerate(_BOMS[charset.name]):
        if head[: len(bom)] == bom:
            return order, len(bom)
    return 0, 0


def _decode_after_bom(view: memoryview, charset: Charset, errors: str) -> tuple[str, int]:
    order, start = _byte_order(view, charset)
    try:
        return str(view[start:], _BYTE_ORDERS[charset.name][order], errors), len(view)
    except UnicodeDecodeError as error:
        error.object, error.start, error.end = bytes(view), start + error.start, start + error.end
        raise


class _TableDecoder(codecs.IncrementalDecoder):
    def __init__(self, charset: Charset, errors: str) -> None:
        super().__init__(errors)
        self._charset = charset

    def decode(self, input: ReadableBuffer, final: bool = False) -> str:
        return decode(input, self._charset, self.errors)


class _BomDecoder(codecs.IncrementalDecoder):
    """Unlike CPython's, it reads data without a BOM and does not lose a cut one."""

    _order: int | None
    _head: bytes

    def __init__(self, charset: Charset, errors: str) -> None:
        super().__init__(errors)
        self._charset = charset
        self._bodies = [codecs.getincrementaldecoder(name)() for name in _BYTE_ORDERS[charset.name]]
        self.reset()

    def decode(self, input: ReadableBuffer, final: bool = False) -> str:
        if self._order is None:
            head = self._head + input
            if not final and len(head) < len(_BOMS[self._charset.name][0]):
                self._head = head
                return ""
            self._order, start = _byte_order(head, self._charset)
            self._head, input = b"", head[start:]
        body = self._bodies[self._order]
        body.errors = self.errors
        return body.decode(input, final)

    def reset(self) -> None:
        self.setstate((b"", 0))

    def getstate(self) -> tuple[bytes, int]:
        if self._order is None:
            return self._head, 0
        return self._bodies[self._order].getstate()[0], self._order + 1

    def setstate(self, state: tuple[bytes, int]) -> None:
        held, flag = state
        self._order = flag - 1 if flag else None
        self._head = b"" if flag else held
        for body in self._bodies:
            body.setstate((held if flag else b"", 0))
