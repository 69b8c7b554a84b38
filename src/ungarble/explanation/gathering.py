"""`explain`: ask detection for its answer, then collect what a person needs to check it."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator, Sequence
from typing import IO, TYPE_CHECKING, Unpack

from ungarble.charsets.registry import BY_NAME, Charset
from ungarble.declared.browser import browser_choice
from ungarble.declared.listing import Declaration, declarations
from ungarble.declared.scanner import media_type
from ungarble.detection.api import detect_content, detect_file
from ungarble.detection.blocks import can_seek, spooled
from ungarble.detection.detector import DECLARATION_REACH
from ungarble.detection.hints import byte_view, check_keywords, lasting, priors_for
from ungarble.detection.policy import is_doubtful
from ungarble.detection.result import Detection
from ungarble.explanation import advice, browsing, claims, excerpts
from ungarble.explanation.evidence import Candidate, Evidence, Word
from ungarble.explanation.screen import Screen
from ungarble.explanation.source import SeekableInput

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

    from ungarble.detection.hints import Hints

MAX_CANDIDATES = 4
# A runner-up below this is shown only when there is nothing else to compare with.
_NOTABLE = 0.01
_HTML = re.compile(rb"\s*(<!--.*?-->\s*)?<(!doctype html|html|head|body|meta|title)\b", re.I | re.S)
_HTML_WINDOW = 1024


class Explanation(Evidence):
    """The evidence for a `Detection`. `str()` of it is for people, `as_dict()` for programs."""

    __slots__ = ()

    def __str__(self) -> str:
        return Screen(self).render()

    def __repr__(self) -> str:
        return f"<Explanation of {self.detection!r}; print it to read it>"


def explain(data: ReadableBuffer, **hints: Unpack[Hints]) -> Explanation:
    """The evidence for what `detect` answers, given the same hints. Print it to read it."""
    check_keywords("explain", hints)
    return explain_file(io.BytesIO(data if type(data) is bytes else byte_view(data)), **hints)


def explain_file(file: IO[bytes], **hints: Unpack[Hints]) -> Explanation:
    """`explain` for an open binary file of any size, in bounded memory."""
    check_keywords("explain_file", hints)
    if not can_seek(file):
        with spooled(file) as copy:
            return explain_file(copy, **hints)
    hints = lasting(hints)
    origin = file.tell()
    detection = detect_file(file, **hints)
    return _gather(SeekableInput(file, origin, detection.plan), detection, hints)


def _gather(source: SeekableInput, detection: Detection, hints: Hints) -> Explanation:
    head = source.read(0, DECLARATION_REACH)
    content_type = hints.get("content_type")
    declared = declarations(head, content_type, encoding=detection.encoding)
    choice = browser_choice(head, content_type=content_type)
    media = media_type(content_type or "")
    is_html = media == "text/html" if media else _looks_like_html(head, declared)
    in_browser = browsing.browser_charset(choice, detection)
    candidates = _candidates(detection, declared, in_browser)
    charsets = [BY_NAME[candidate.encoding] for candidate in candidates]
    skip = [(place.start, place.end) for place in detection.damage]
    skip += [(mark.start, mark.end) for mark in declared if mark.kind == "bom"]
    differences = excerpts.differences(source, charsets, skip) if charsets else []
    shown = tuple(excerpts.choose(source, detection, differences))
    words = tuple(Word(word.start, source.line_of(word.start), word.texts) for word in differences)
    follows_label = detection.basis in ("header", "document") and len(head) == source.size
    unlabelled = detect_content(head, **hints) if follows_label else None
    review = claims.ClaimReview(
        detection, unlabelled, _allowed(hints), _unreadable(charsets, words)
    )
    reviewed = tuple(review.claims(declared, source))
    browser = browsing.view(choice, detection)
    fixes = tuple(advice.fixes(detection, reviewed, browser, media, is_html))
    fixes += tuple(advice.for_mojibake(head, detection))
    return Explanation(detection, source.size, reviewed, candidates, words, shown, browser, fixes)


def _allowed(hints: Hints) -> Sequence[Charset] | None:
    priors = priors_for(b"", encodings=hints.get("encodings"))
    return priors.allowed if priors else None


def _looks_like_html(head: bytes, declared: Sequence[Declaration]) -> bool:
    has_meta = any(declaration.kind == "meta" for declaration in declared)
    return has_meta or bool(_HTML.match(head, 0, _HTML_WINDOW))


def _candidates(
    detection: Detection, declared: Sequence[Declaration], in_browser: Charset | None
) -> tuple[Candidate, ...]:
    if detection.charset is None:
        return ()
    probabilities = dict(detection.alternatives)
    chosen = {
        detection.charset: Candidate(detection.charset.name, detection.confidence, "detection")
    }
    for charset, proposer in _rivals(detection, declared, in_browser):
        if charset not in chosen and not claims.fits(charset, detection):
            chosen[charset] = Candidate(charset.name, probabilities.get(charset.name), proposer)
    return tuple(chosen.values())[:MAX_CANDIDATES]


def _rivals(
    detection: Detection, declared: Sequence[Declaration], in_browser: Charset | None
) -> Iterator[tuple[Charset, str]]:
    """Encodings worth comparing with the answer, the most interesting first."""
    runners_up = [(BY_NAME[reading.encoding], "detection") for reading in detection.alternatives]
    notable = sum(reading.probability >= _NOTABLE for reading in detection.alternatives)
    if is_doubtful(detection):
        yield from runners_up[:1]
    for claim in declared:
        if claim.charset and claim.charset.keeps_ascii:
            yield claim.charset, claim.kind
    if in_browser:
        yield in_browser, "browser"
    yield from runners_up[: max(notable, 1)]
    if detection.charset and detection.charset.is_legacy and not declared:
        # What many programs assume, and so probably the garbling that the user has seen.
        western = BY_NAME["cp1252"]
        yield BY_NAME["utf-8"] if detection.agrees_with(western) else western, "default"


def _unreadable(charsets: Sequence[Charset], words: Sequence[Word]) -> dict[Charset, int]:
    """For each encoding that fails on one of the words, the first such line."""
    return {
        charset: word.line
        for word in reversed(words)
        for charset, text in zip(charsets, word.texts, strict=True)
        if "\N{REPLACEMENT CHARACTER}" in text and text != word.texts[0]
    }
