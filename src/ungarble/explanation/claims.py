"""Say what became of each declaration, and why. The weighing itself is detection's."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ungarble.charsets.registry import Charset
from ungarble.declared.listing import Declaration
from ungarble.detection.policy import mixed_in
from ungarble.detection.result import Detection
from ungarble.display import whole_percent
from ungarble.explanation.evidence import Claim, Standing
from ungarble.explanation.source import SeekableInput


def fits(charset: Charset, detection: Detection) -> bool:
    """Whether `charset` names what the input is in, apart from its BOM and any damage."""
    return charset.label == detection.label or detection.agrees_with(charset)


@dataclass(frozen=True)
class ClaimReview:
    detection: Detection
    unlabelled: Detection | None  # what the bytes alone say, if a label was believed
    allowed: Sequence[Charset] | None  # the caller's `encodings`
    unreadable: dict[Charset, int]  # for some encodings, a line that is not valid in them

    def claims(self, declarations: Sequence[Declaration], source: SeekableInput) -> Iterator[Claim]:
        is_open = True
        for declaration in declarations:
            verdict, reason = self._verdict(declaration)
            if verdict == "agrees" and is_open and _basis(declaration) == self.detection.basis:
                verdict, reason, is_open = "believed", self._trust() or reason, False
            line = None if declaration.kind == "header" else source.line_of(declaration.start)
            yield Claim(declaration, line, verdict, reason)

    def _verdict(self, declaration: Declaration) -> tuple[Standing, str]:
        claimed, answer = declaration.charset, self.detection.charset
        if answer is None:
            return "ignored", "this is not text"
        if claimed is None:
            return "ignored", "no encoding has this name"
        if claimed in mixed_in(self.detection) and claimed.is_legacy:
            return "agrees", "it holds for a part only"
        if not fits(claimed, self.detection):
            return "overruled", self._objection(claimed, answer)
        if answer.is_ascii:
            return "agrees", "plain ASCII reads the same in it"
        if mixed_in(self.detection):
            return "agrees", "it holds for a part only"
        is_same = claimed.label == answer.label
        return "agrees", "the bytes fit it" if is_same else "it gives the same text"

    def _trust(self) -> str | None:
        alone = self.unlabelled
        if alone is None or (alone.charset and fits(alone.charset, self.detection)):
            return None
        return f"the bytes alone lean to {alone.label or 'binary data'}, but not enough"

    def _objection(self, claimed: Charset, answer: Charset) -> str:
        if self.detection.basis == "bom":
            return "the byte order mark outranks it"
        if self.allowed is not None and claimed not in self.allowed:
            return "not among the encodings that you allowed"
        if claimed.keeps_ascii != answer.keeps_ascii:
            return "even plain letters are stored another way"
        if claimed in self.unreadable:
            return f"line {self.unreadable[claimed]:,} is not valid {claimed.label}"
        probability = dict(self.detection.alternatives).get(claimed.name, 0)
        if percent := whole_percent(probability):
            return f"its reading is only {percent}% likely"
        if answer.is_utf8:
            return "valid UTF-8 like this is rarely an accident"
        return "its reading is far less like real text"


def _basis(declaration: Declaration) -> str:
    return declaration.kind if declaration.kind in ("bom", "header") else "document"
