"""`decode_many`: many short byte strings from one source, weighed together and read one by one.

The values that are not UTF-8 are detected as one text. Each then follows that answer, unless its
own bytes speak against it; those that do are weighed together in turn.
"""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar, overload

from ungarble.charsets import decoding
from ungarble.charsets.registry import BY_NAME
from ungarble.detection import policy
from ungarble.detection.api import decode, detect
from ungarble.detection.hints import byte_view, check_keywords

if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Unpack

    from _typeshed import ReadableBuffer

    from ungarble.charsets.registry import Charset
    from ungarble.detection.hints import Hints
    from ungarble.detection.result import Detection

    # By their methods: to mypy, a library that is not installed would match anything.
    class _Series(Protocol):
        def to_list(self) -> object: ...

    class _ArrowArray(Protocol):
        def to_pylist(self) -> object: ...

    LibraryColumn = TypeVar("LibraryColumn", bound=_Series | _ArrowArray)

MOST_ENCODINGS = 4  # in one column; values in yet others are read alone
UTF8 = BY_NAME["utf-8"]
_BOMS = (b"\xff\xfe", b"\xfe\xff", b"\xef\xbb\xbf")
_PRINTABLE = bytes((9, 10, 13, *range(0x20, 0x100)))


class ValueReading(NamedTuple):
    """`charset` is None where a value is best left to `decode` alone."""

    charset: Charset | None
    is_doubtful: bool


@overload
def decode_many(
    values: LibraryColumn, *, errors: str = ..., **hints: Unpack[Hints]
) -> LibraryColumn: ...
@overload
def decode_many(
    values: Iterable[ReadableBuffer | str], *, errors: str = ..., **hints: Unpack[Hints]
) -> list[str]: ...
@overload
def decode_many(
    values: Iterable[ReadableBuffer | str | None], *, errors: str = ..., **hints: Unpack[Hints]
) -> list[str | None]: ...
@overload
def decode_many(
    values: Iterable[ReadableBuffer | str | float | None],
    *,
    errors: str = ...,
    **hints: Unpack[Hints],
) -> list[str | float | None]: ...
def decode_many(values: object, *, errors: str = "replace", **hints: Unpack[Hints]) -> object:
    """As `decode` for each value of a column, with the evidence of the others.

    None, NaN and `str` pass through. A pandas or polars Series or an Arrow array comes back as
    its own kind; any other iterable gives a list.
    """
    check_keywords("decode_many", hints)
    cells = [
        cell
        if type(cell) is bytes or isinstance(cell, str) or is_missing(cell)
        else bytes(byte_view(cell))
        for cell in listed(values, "decode")
    ]
    readings = read_together([cell for cell in cells if type(cell) is bytes], hints)
    texts = {
        data: decoding.decode(data, charset, errors)
        if charset
        else decode(data, errors=errors, **hints)
        for data, (charset, _) in readings.items()
    }
    return in_kind([texts[cell] if type(cell) is bytes else cell for cell in cells], values)


def read_together(values: Iterable[bytes], hints: Hints) -> dict[bytes, ValueReading]:
    """How to read each distinct value."""
    if not isinstance(hints.get("encodings"), str | None):
        hints["encodings"] = tuple(hints["encodings"] or ())  # it is read many times
    readings = {}
    valid: list[bytes] = []
    rest: list[bytes] = []
    is_ascii_itself = bool((plain := detect(b"plain text", **hints).charset) and plain.keeps_ascii)
    for data in dict.fromkeys(values):
        if data.translate(None, _PRINTABLE) or data.startswith(_BOMS) or b"~{" in data:
            found = detect(data, **hints)
            if found.charset and (found.basis == "bom" or not found.charset.extends_ascii):
                readings[data] = ValueReading(None, policy.is_doubtful(found))
                continue
        if data.isascii() and is_ascii_itself:
            readings[data] = ValueReading(UTF8, False)
        else:
            (valid if _fits(data, UTF8) else rest).append(data)
    if valid and detect(b"\n".join(valid), **hints).charset is not UTF8:
        valid, rest = [], rest + valid
    readings |= dict.fromkeys(valid, ValueReading(UTF8, False))
    # A short legacy value may be valid UTF-8 by chance, which is likelier the fewer are.
    odds = min(policy.SIBLING_ODDS * len(rest) / max(len(valid), 1), policy.NEIGHBOUR_ODDS)
    alone = {data: detect(data, **hints) for data in (*rest, *(valid if rest else ()))}
    for _ in range(MOST_ENCODINGS):
        if len(rest) > 1 or (rest and valid):
            together = detect(b"\n".join(rest), **hints)
            if together.charset is None or together.charset.is_wide:
                break
            reading = ValueReading(together.charset, policy.is_doubtful(together))
            chance = [data for data in valid if _follows(data, alone[data], together.charset, odds)]
            own = {
                data
                for data in rest
                if _follows(data, alone[data], together.charset, policy.NEIGHBOUR_ODDS)
            }
            readings |= dict.fromkeys((*own, *(() if reading.is_doubtful else chance)), reading)
            valid, rest = [], [data for data in rest if data not in own]
    for data in rest:  # one value of binary data does not end a column
        readings[data] = ValueReading(
            None if alone[data].charset else UTF8,
            policy.is_doubtful(alone[data]) or not alone[data].charset,
        )
    return readings


def _follows(data: bytes, alone: Detection, charset: Charset, odds: float) -> bool:
    """Is a value likelier to be in its neighbours' encoding than in the one that it looks like?"""
    if not _fits(data, charset):  # a field of fixed width may cut the last character
        return (
            charset.is_multi_byte
            and alone.charset is not UTF8
            and _fits(data[:-1], charset)
            and (alone.agrees_with(charset) or not policy.is_sure(alone))
        )
    if alone.agrees_with(charset) or alone.charset is None:
        return True
    if charset.is_rare:  # a few letters never show these
        return alone.charset is not UTF8
    return 2 * alone.favouring(charset, odds) >= alone.confidence


def _fits(data: bytes, charset: Charset) -> bool:
    try:
        decoding.decode(data, charset, "strict")
    except UnicodeDecodeError:
        return False
    return True


def is_missing(value: object) -> bool:
    return (
        value is None
        or (isinstance(value, float) and value != value)
        or type(value).__name__ in ("NAType", "NaTType")
    )


def listed(values: Any, for_one: str) -> list[Any]:
    """The cells of a column, as Python objects."""
    if isinstance(values, str | bytes | bytearray):
        raise TypeError(f"expected many values, not one {type(values).__name__}: use {for_one}()")
    if hasattr(values, "columns"):
        raise TypeError(f"expected one column, not a {type(values).__name__}: pass each in turn")
    for method in ("to_pylist", "to_list"):
        if hasattr(values, method):
            return list(getattr(values, method)())
    return list(values)


def in_kind(cells: list[Any], like: Any, keeps_type: bool = False) -> Any:
    """A column of the same library as `like`. No library is imported that the caller has not."""
    pandas, polars, arrow = map(sys.modules.get, ("pandas", "polars", "pyarrow"))
    if pandas and isinstance(like, pandas.Series | pandas.Index):
        dtype = "category" if like.dtype == "category" else like.dtype if keeps_type else None
        if isinstance(like, pandas.Index):
            return pandas.Index(cells, dtype=dtype, name=like.name)
        return pandas.Series(cells, index=like.index, dtype=dtype, name=like.name)
    if polars and isinstance(like, polars.Series):
        is_kept = keeps_type and like.dtype == polars.Categorical
        return polars.Series(like.name, cells, dtype=like.dtype if is_kept else polars.String)
    if arrow and isinstance(like, arrow.Array | arrow.ChunkedArray):
        is_large = arrow.types.is_large_binary(like.type)
        kind = like.type if keeps_type else arrow.large_string() if is_large else arrow.string()
        if arrow.types.is_dictionary(kind):  # Arrow cannot build each kind of dictionary at once
            coded = arrow.array(cells, arrow.large_string()).dictionary_encode()
            parts = coded.indices.cast(kind.index_type), coded.dictionary.cast(kind.value_type)
            made = arrow.DictionaryArray.from_arrays(*parts, ordered=kind.ordered)
        else:
            made = arrow.array(cells, kind)
        is_chunked = isinstance(like, arrow.ChunkedArray) and isinstance(made, arrow.Array)
        return arrow.chunked_array([made]) if is_chunked else made
    return cells
