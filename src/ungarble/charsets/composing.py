"""The codecs that write an accent as a byte of its own: ANSEL, ISO 6937 and VNI.

They decode to composed letters (NFC) and encode from any normal form. An accent without a letter
is an error of one byte, so it never takes a line end or a delimiter with it.
"""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import TYPE_CHECKING
from unicodedata import combining, normalize

from ungarble.charsets import tables
from ungarble.charsets.schemes import ModalEncoder, Scheme, codec_info
from ungarble.charsets.transducer import handle

if TYPE_CHECKING:
    from ungarble.charsets.schemes import Step

_HORN = "\u031b"
_MOST_ACCENTS = 8  # on one letter: more than any language has, and it bounds what a stream holds
# GEDCOM's writers may break a line between an accent and its letter. The accent moves on with it.
_CONTINUATION = rb"[\r\n]{1,2}\d\d? CONC "
_CUT_CONTINUATION = rb"[\r\n]{1,2}(?:\d\d?(?: C?O?N?C? ?)?)?"
_HIGH = bytes(range(0x80, 0x100))
_REMEMBERED = 4096  # accented letters
# What may be more than one byte: any character outside ASCII, with the accents that follow.
_ACCENT = "[\u0300-\u036f\ufe20-\ufe2f]"
_CLUSTER = re.compile(rf"(?s:.){_ACCENT}{{1,{_MOST_ACCENTS}}}|[^\x00-\x7f]")


def _any_of(codes: Iterable[int]) -> bytes:
    return b"[%s]" % re.escape(bytes(codes))


class _Layout:
    """An encoding of single bytes and of pairs, each a letter and its accent in either order."""

    def __init__(self, name: str) -> None:
        self.table = tables.code_page(name)
        self.pairs = tables.mapping("accent_pairs", name)
        self.singles = {
            bytes((byte,)): found
            for byte, found in enumerate(self.table)
            if found != tables.UNDEFINED and not combining(found)
        }
        # Where two codes read alike, the first is written.
        self.codes = {text: code for code, text in reversed((self.singles | self.pairs).items())}
        if name == "iso6937":
            self.codes["Ð"] = self.codes["Đ"]  # The standard has one capital for ð and đ.
        self._firsts = {pair[:1] for pair in self.pairs}

    def read(self, head: bytes, mode: int, final: bool) -> Step | None:
        if letter := self.compose(head):
            return len(head), letter, False, 0
        if self.is_unfinished(head) and not final:
            return None
        return 1, self.singles.get(head[:1]), False, 0

    def compose(self, accented: bytes) -> str | None:
        return self.pairs.get(accented)

    def is_unfinished(self, head: bytes) -> bool:
        return head in self._firsts

    def code_of(self, cluster: str) -> bytes | None:
        return self.codes.get(normalize("NFC", cluster))


class _Ansel(_Layout):
    """Any accents may stand before any printed character."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._accents = {found: byte for byte, found in enumerate(self.table) if combining(found)}
        accents = b"%s{1,%d}" % (_any_of(self._accents.values()), _MOST_ACCENTS)
        printed = _any_of(code[0] for code, found in self.singles.items() if found.isprintable())
        self._accented = re.compile(b"%s(?:%s)?%s" % (accents, _CONTINUATION, printed))
        self._unfinished = re.compile(b"%s(?:%s)?" % (accents, _CUT_CONTINUATION))

    def compose(self, accented: bytes) -> str | None:
        if not self._accented.fullmatch(accented):
            return None
        between = accented[:-1].lstrip(_HIGH)
        reordered = between + accented[-1:] + accented[: -1 - len(between)]
        return normalize("NFC", codecs.charmap_decode(reordered, "strict", self.table)[0])

    def is_unfinished(self, head: bytes) -> bool:
        return self._unfinished.fullmatch(head) is not None

    def code_of(self, cluster: str) -> bytes | None:
        if code := super().code_of(cluster):
            return code
        letter, *accents = list(normalize("NFD", cluster))
        if _HORN in accents:  # ơ and ư are letters of their own
            accents.remove(_HORN)
            letter = normalize("NFC", letter + _HORN)
        if letter not in self.codes or not self._accents.keys() >= set(accents):
            return None
        code = bytes(self._accents[accent] for accent in accents) + self.codes[letter]
        return code if self._accented.fullmatch(code) else None


@cache
def _layout(name: str) -> _Layout:
    return (_Ansel if name == "ansel" else _Layout)(name)


@cache
def scheme(name: str) -> Scheme:
    return Scheme(name, _layout(name).read, prefixes=1024)


def codec(codec_name: str) -> codecs.CodecInfo:
    code_of = lru_cache(_REMEMBERED)(_layout(codec_name).code_of)

    class ComposingEncoder(ModalEncoder):
        """It holds nothing back, since `io.TextIOWrapper` never says that the text has ended."""

        def encode(self, input: str, final: bool = False) -> bytes:
            pieces = []
            start = 0
            while found := _CLUSTER.search(input, start):
                at, end = found.span()
                pieces.append(input[start:at].encode("ascii"))
                while end > at and not (code := code_of(input[at:end])):
                    end -= 1
                code, start = (code, end) if end > at else self._replace(input, at)
                pieces.append(code or b"")
            return b"".join(pieces) + input[start:].encode("ascii")

        def _replace(self, text: str, at: int) -> tuple[bytes, int]:
            error = UnicodeEncodeError(codec_name, text, at, at + 1, "character has no code")
            written, resume = handle(error, self.errors)
            return type(self)().encode(written) if isinstance(written, str) else written, resume

    return codec_info(scheme(codec_name), ComposingEncoder)
