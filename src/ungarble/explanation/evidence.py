"""The records that an explanation is made of. Text in them is raw: escape it for display."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from ungarble.declared.listing import Declaration
    from ungarble.detection.result import Detection

Standing = Literal["believed", "agrees", "overruled", "ignored"]
Outcome = Literal["right", "garbled", "guesses", "not-text"]


@dataclass(frozen=True, slots=True)
class Claim:
    """A declaration, and what became of it."""

    declaration: Declaration
    line: int | None  # None for a header
    verdict: Standing
    reason: str

    def as_dict(self) -> dict[str, Any]:
        declaration = self.declaration
        return {
            "kind": declaration.kind,
            "label": declaration.label,
            "encoding": declaration.charset.name if declaration.charset else None,
            "offset": None if self.line is None else declaration.start,
            "line": self.line,
            "verdict": self.verdict,
            "reason": self.reason,
        }


@dataclass(frozen=True, slots=True)
class Candidate:
    """An encoding that is compared: the answer, a runner-up, or one that something else uses."""

    encoding: str
    probability: float | None  # None if it is too unlikely for detection to list
    proposed_by: str  # "detection", "browser", "default", or the kind of a declaration


@dataclass(frozen=True, slots=True)
class Word:
    """A place where the candidates differ."""

    offset: int
    line: int
    texts: tuple[str, ...]  # as each candidate reads it, in their order


@dataclass(frozen=True, slots=True)
class Excerpt:
    """Bytes worth a look, with a few on either side."""

    role: Literal["bom", "deciding", "damaged", "start"]
    offset: int
    line: int
    size: int  # of the place; `marked` holds the start of a long one
    before: bytes
    marked: bytes
    after: bytes
    meaning: str

    def as_dict(self) -> dict[str, Any]:
        return {
            name: value.hex(" ") if isinstance(value, bytes) else value
            for name, value in asdict(self).items()
        }


@dataclass(frozen=True, slots=True)
class BrowserView:
    """What Chromium makes of the input when a server sends it."""

    outcome: Outcome
    encoding: str | None  # the WHATWG name of what it uses, or None if it has to guess
    obeys: str | None  # the kind of the declaration that decides
    summary: str


@dataclass(frozen=True, slots=True)
class Remedy:
    """One thing to do, and the exact text or option for it if there is one."""

    code: str  # stable, for programs
    advice: str
    snippet: str | None = None


@dataclass(frozen=True, slots=True, repr=False)
class Evidence:
    """All that was gathered about one `Detection`."""

    detection: Detection
    size: int
    claims: tuple[Claim, ...]
    candidates: tuple[Candidate, ...]  # the answer first; no two give the same text
    words: tuple[Word, ...]
    excerpts: tuple[Excerpt, ...]
    browser: BrowserView
    fixes: tuple[Remedy, ...]

    def as_dict(self) -> dict[str, Any]:
        """The detection's fields and the evidence, ready for JSON."""
        return self.detection.as_dict() | {
            "size": self.size,
            "declarations": [claim.as_dict() for claim in self.claims],
            "candidates": [asdict(candidate) for candidate in self.candidates],
            "words": [asdict(word) | {"texts": list(word.texts)} for word in self.words],
            "excerpts": [excerpt.as_dict() for excerpt in self.excerpts],
            "browser": asdict(self.browser),
            "fixes": [asdict(fix) for fix in self.fixes],
        }
