# cython: language_level=3, annotation_typing=False, boundscheck=True, wraparound=True
"""`detect` and `detect_all`: a Detection, told in chardet's words."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypedDict, Unpack

import cython

from ungarble.chardet import names
from ungarble.chardet.enums import EncodingEra
from ungarble.charsets import labels
from ungarble.charsets.decoding import incremental_decoder
from ungarble.charsets.registry import BY_NAME
from ungarble.declared.scanner import find_declarations
from ungarble.detection import api
from ungarble.detection.hints import byte_view
from ungarble.detection.plans import PLAIN
from ungarble.detection.reading import read

if TYPE_CHECKING:
    from collections.abc import Iterable

    from _typeshed import ReadableBuffer

    from ungarble.detection.result import Detection

MINIMUM_THRESHOLD = 0.2  # `detect_all` leaves out readings this unlikely
FALLBACK_CONFIDENCE = 0.1  # what chardet gives an answer that is not based on the bytes


class DetectionDict(TypedDict):
    encoding: str | None
    confidence: float
    language: str | None
    mime_type: str | None


@dataclass(frozen=True, slots=True)
class DetectionResult:
    """chardet's record of one answer. As there, `detect` gives the dictionary."""

    encoding: str | None
    confidence: float
    language: str | None
    mime_type: str | None = None

    def to_dict(self) -> DetectionDict:
        return _answer(self.encoding, self.confidence, self.language, self.mime_type)


class ChardetOptions(TypedDict, total=False):
    """chardet's keyword-only options."""

    prefer_superset: bool
    compat_names: bool
    include_encodings: Iterable[str] | None
    exclude_encodings: Iterable[str] | None
    no_match_encoding: str | None
    empty_input_encoding: str | None


def detect(
    byte_str: ReadableBuffer,
    should_rename_legacy: bool = False,
    encoding_era: EncodingEra = EncodingEra.ALL,
    chunk_size: int | None = None,
    max_bytes: int | None = None,
    **options: Unpack[ChardetOptions],
) -> DetectionDict:
    """The best reading. All the bytes count unless `max_bytes` is given; `chunk_size` is unused."""
    if options or should_rename_legacy or max_bytes is not None or encoding_era is not _ALL:
        question = Question(should_rename_legacy, encoding_era, max_bytes, **options)
        return question.answers(byte_str)[0]
    if type(byte_str) is not bytes:
        return _USUAL.answers(byte_str)[0]
    found = api.detect(byte_str)
    if found.plan is _PLAIN_UTF8 and (confidence := found.confidence):  # nearly all input
        mime_type = names.DECLARING_TYPES.get(_declaration(byte_str)[0], "text/plain")
        return _answer("utf-8", confidence, names.language(found.language), mime_type)
    return _USUAL.answers(byte_str, False, found)[0]


def detect_all(
    byte_str: ReadableBuffer,
    ignore_threshold: bool = False,
    should_rename_legacy: bool = False,
    encoding_era: EncodingEra = EncodingEra.ALL,
    chunk_size: int | None = None,
    max_bytes: int | None = None,
    **options: Unpack[ChardetOptions],
) -> list[DetectionDict]:
    """Each distinct reading, best first."""
    question = Question(should_rename_legacy, encoding_era, max_bytes, **options)
    answers = question.answers(byte_str, with_rivals=True)
    likely = [answer for answer in answers if answer["confidence"] > MINIMUM_THRESHOLD]
    return answers if ignore_threshold else likely or answers


class Question:
    """chardet's options, checked once."""

    def __init__(
        self,
        should_rename_legacy: bool,
        encoding_era: EncodingEra,
        max_bytes: int | None,
        *,
        prefer_superset: bool = False,
        compat_names: bool = True,
        include_encodings: Iterable[str] | None = None,
        exclude_encodings: Iterable[str] | None = None,
        no_match_encoding: str | None = "cp1252",
        empty_input_encoding: str | None = "utf-8",
    ) -> None:
        if max_bytes is not None and max_bytes < 1:
            raise ValueError(f"max_bytes must be a positive integer, not {max_bytes!r}")
        self.max_bytes = max_bytes
        self._prefer_superset = prefer_superset or should_rename_legacy
        self._compat_names = compat_names
        included = None if include_encodings is None else tuple(include_encodings)
        self._is_listed = included is not None
        self._permitted = names.permitted(encoding_era, included, tuple(exclude_encodings or ()))
        self.encodings = [names.DETECTED_AS[each] for each in self._permitted or ()] or None
        self._no_match, self._empty = no_match_encoding, empty_input_encoding

    def answers(
        self, input: ReadableBuffer, with_rivals: bool = False, found: Detection | None = None
    ) -> list[DetectionDict]:
        data = input if type(input) is bytes else byte_view(input)[: self.max_bytes].tobytes()
        data = data if self.max_bytes is None else data[: self.max_bytes]
        if not data or self._permitted == ():
            return [self._fallback(self._no_match if data else self._empty)]
        found = found or api.detect(data, encodings=self.encodings)
        is_unmatched = not found.confidence or (self._is_listed and not self._can_read(data))
        if is_unmatched and self._permitted:  # a list of encodings hides that it is binary
            found = api.detect(data)
            if found.charset and found.charset.is_wide:  # which chardet then calls binary
                return [self._fallback(None)]
        if found.encoding is None:
            mime_type = names.BINARY_TYPES.get(found.format or "", names.BINARY)
            return [_answer(None, found.confidence, None, mime_type)]
        if is_unmatched:
            return [self._fallback(self._no_match)]
        kind, label = _declaration(data)
        mime_type = names.DECLARING_TYPES.get(kind, "text/plain")
        name = self._name(data, found, label)
        answers = [_answer(name, found.confidence, names.language(found.language), mime_type)]
        for encoding, probability in found.alternatives if with_rivals else ():
            if self._permitted is None or encoding in self._permitted:
                language = names.language(api.detect(data, encodings=[encoding]).language)
                name = names.spelled(encoding, self._compat_names)
                answers.append(_answer(name, probability, language, mime_type))
        return answers

    def _fallback(self, encoding: str | None) -> DetectionDict:
        codec = encoding and names.codec_of(encoding)
        if not codec or (self._permitted is not None and codec not in self._permitted):
            return _answer(None, 0.0, None, names.BINARY)
        name = names.spelled(codec, self._compat_names)
        return _answer(name, FALLBACK_CONFIDENCE, None, "text/plain")

    def _can_read(self, data: bytes) -> bool:
        """Programs list encodings to ask if the bytes are valid in one. The end may be cut."""
        for codec in self._permitted or ():
            with suppress(UnicodeDecodeError):
                incremental_decoder(BY_NAME[names.DETECTED_AS[codec]], "strict").decode(data)
                return True
        return False

    def _name(self, data: bytes, found: Detection, label: str | None) -> str:
        """A name under which `data.decode` gives the text that `ungarble.decode` gives."""
        own, permitted = found.encoding or "", self._permitted
        if own == "utf-8" and not found.plan.is_mixed and permitted is None:
            return own
        codecs = self._candidates(own, label)
        # Python's own codec is wanting only where another encoding, or a browser, reads the bytes.
        is_wanting = found.plan.is_mixed or (
            own not in _NEVER_WANTING and any(damage.encoding for damage in found.damage)
        )
        if codecs[0] == own and not is_wanting:
            return names.spelled(own, self._compat_names)
        text = read(data, found.plan)
        for codec in codecs:
            if (codec == own and not is_wanting) or data.decode(codec, "replace") == text:
                return names.spelled(codec, self._compat_names)
        return "ungarble" if permitted is None else names.spelled(codecs[0], self._compat_names)

    def _candidates(self, own: str, label: str | None) -> list[str]:
        """The codecs that may give the same text as `own`, in the order of preference."""
        declared = labels.exact(label) if label else None
        first = []
        if self._prefer_superset:
            first = ["cp1252"] if own == "ascii" else []
        elif declared and declared.name in names.SUBSETS:
            first = [declared.name] if names.DETECTED_AS[declared.name] == own else []
        if own in ("cp950", "big5hkscs"):
            first = ["big5"]
        codecs = [*first, own, *names.RELATIVES.get(own, ()), *names.EXTENSIONS.get(own, ())]
        listed = [each for each in codecs if not self._permitted or each in self._permitted]
        return listed or [own.removesuffix("-sig")]


_ALL = EncodingEra.ALL
_USUAL = cython.declare(Question, Question(False, _ALL, None))
_PLAIN_UTF8 = PLAIN[BY_NAME["utf-8"]]
_NEVER_WANTING = ("ascii", "utf-8", "utf-8-sig")


def _answer(
    encoding: str | None, confidence: float, language: str | None, mime_type: str | None
) -> DetectionDict:
    return {
        "encoding": encoding,
        "confidence": confidence,
        "language": language,
        "mime_type": mime_type,
    }


def _declaration(data: bytes) -> tuple[str, str | None]:
    """The kind and the label of the document's first declaration."""
    found = find_declarations(data, False, labels.for_reading)
    return found[0][:2] if found else ("", None)
