"""The codecs that CPython lacks. Each loads on first use."""

from __future__ import annotations

import codecs

from ungarble.charsets import tables
from ungarble.charsets.registry import BY_NAME

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Protocol

    from _typeshed import ReadableBuffer

    from ungarble.charsets.registry import Charset
    from ungarble.charsets.schemes import Scheme

    class _Family(Protocol):
        def scheme(self, name: str, /) -> Scheme | None: ...
        def codec(self, name: str, /) -> codecs.CodecInfo: ...


_WRITTEN_WITH_ESCAPES = ("iso2022_cn", "iso2022_ir_149", "iso2022_ir_58")


def find(wanted: str) -> codecs.CodecInfo | None:
    """The codec for a name or a label in the registry, or None if it is one of CPython's."""
    charset = _BY_SPELLING.get(_fold(wanted))
    return _codec(charset) if charset else None


def _codec(charset: Charset) -> codecs.CodecInfo | None:
    name = charset.name
    if charset.is_code_page:
        return _code_page(name, table) if (table := tables.code_page(name)) else None
    if name in _WRITTEN_WITH_ESCAPES:
        from ungarble.charsets import escape_encoders

        return escape_encoders.codec(name)
    is_added = charset.composes or name.startswith(("euc_tw", "ucs-4", "cesu"))
    return _family(charset).codec(name) if is_added else None


def scheme_of(charset: Charset) -> Scheme | None:
    """That of a composing or shifting encoding, EUC-TW, or an unusual form of Unicode."""
    if charset.has_escapes and charset.name != "utf-7":
        from ungarble.charsets import escapes

        return escapes.scheme(charset.name)
    return _family(charset).scheme(charset.name)


def _family(charset: Charset) -> _Family:
    from ungarble.charsets import composing, euc_tw, unicode_forms

    return composing if charset.composes else euc_tw if charset.name == "euc_tw" else unicode_forms


def _fold(name: str) -> str:
    return name.lower().replace("-", "").replace("_", "").removeprefix("x")


_BY_SPELLING = {
    _fold(name): charset
    for charset in reversed(BY_NAME.values())
    for name in (charset.name, charset.label)
}


def _code_page(name: str, table: str) -> codecs.CodecInfo:
    # Of two bytes for one character, the first is written: ArmSCII repeats ASCII's punctuation.
    once = (c if table.index(c) == byte else tables.UNDEFINED for byte, c in enumerate(table))
    codes = codecs.charmap_build("".join(once))

    def encode(input: str, errors: str = "strict") -> tuple[bytes, int]:
        return codecs.charmap_encode(input, errors, codes)

    def decode(input: ReadableBuffer, errors: str = "strict") -> tuple[str, int]:
        return codecs.charmap_decode(input, errors, table)

    class PageEncoder(codecs.IncrementalEncoder):
        def encode(self, input: str, final: bool = False) -> bytes:
            return encode(input, self.errors)[0]

    class PageDecoder(codecs.IncrementalDecoder):
        def decode(self, input: ReadableBuffer, final: bool = False) -> str:
            return decode(input, self.errors)[0]

    class PageReader(codecs.StreamReader):
        def decode(self, input: ReadableBuffer, errors: str = "strict") -> tuple[str, int]:
            return decode(input, errors)

    class PageWriter(codecs.StreamWriter):
        def encode(self, input: str, errors: str = "strict") -> tuple[bytes, int]:
            return encode(input, errors)

    return codecs.CodecInfo(encode, decode, PageReader, PageWriter, PageEncoder, PageDecoder, name)
