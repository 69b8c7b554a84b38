"""The codecs that CPython lacks. Each loads on first use."""

from __future__ import annotations

import codecs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

    from ungarble.charsets.registry import Charset
    from ungarble.charsets.schemes import Scheme


def load(name: str) -> codecs.CodecInfo | None:
    """The codec for a name in the registry, or None if it is one of CPython's."""
    if name == "euc_tw":
        from ungarble.charsets import euc_tw

        return euc_tw.CODEC
    if name == "iso2022_cn":
        from ungarble.charsets import iso2022_cn

        return iso2022_cn.CODEC
    if name.startswith("iso2022_ir"):
        from ungarble.charsets import dicom

        return dicom.codec(name)
    if name.startswith(("ucs-4", "cesu")):
        from ungarble.charsets import unicode_forms

        return unicode_forms.codec(name)
    from ungarble.charsets import tables

    if name in tables.SINGLES:
        from ungarble.charsets import composing

        return composing.codec(name)
    return _code_page(name, tables.CODE_PAGES[name]) if name in tables.CODE_PAGES else None


def scheme_of(charset: Charset) -> Scheme | None:
    """That of a composing or shifting encoding, EUC-TW, or an unusual form of Unicode."""
    if charset.composes:
        from ungarble.charsets import composing

        return composing.scheme(charset.name)
    if charset.name == "euc_tw":
        from ungarble.charsets import euc_tw

        return euc_tw.SCHEME
    if charset.has_escapes and charset.name != "utf-7":
        from ungarble.charsets import escapes

        return escapes.scheme(charset.name)
    from ungarble.charsets import unicode_forms

    return unicode_forms.SCHEMES.get(charset.name)


def _code_page(name: str, table: str) -> codecs.CodecInfo:
    # Of two bytes for one character, the first is written: ArmSCII repeats ASCII's punctuation.
    once = "".join(c if table.index(c) == byte else "\ufffe" for byte, c in enumerate(table))
    codes = codecs.charmap_build(once)

    def encode(input: str, errors: str = "strict") -> tuple[bytes, int]:
        return codecs.charmap_encode(input, errors, codes)

    def decode(input: ReadableBuffer, errors: str = "strict") -> tuple[str, int]:
        return codecs.charmap_decode(input, errors, table)

    class Encoder(codecs.IncrementalEncoder):
        def encode(self, input: str, final: bool = False) -> bytes:
            return encode(input, self.errors)[0]

    class Decoder(codecs.IncrementalDecoder):
        def decode(self, input: ReadableBuffer, final: bool = False) -> str:
            return decode(input, self.errors)[0]

    class Reader(codecs.StreamReader):
        def decode(self, input: ReadableBuffer, errors: str = "strict") -> tuple[str, int]:
            return decode(input, errors)

    class Writer(codecs.StreamWriter):
        def encode(self, input: str, errors: str = "strict") -> tuple[bytes, int]:
            return encode(input, errors)

    return codecs.CodecInfo(encode, decode, Reader, Writer, Encoder, Decoder, name)
