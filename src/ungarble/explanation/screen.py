"""Lay the evidence out as one screen, for someone who has never heard of a code page."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ungarble.detection.policy import fits_nothing, is_doubtful, lost_places, mixed_in
from ungarble.display import clip, count, escape, pad, whole_percent, width, wrap
from ungarble.explanation.evidence import Candidate, Claim, Evidence, Excerpt
from ungarble.explanation.wording import KINDS, label_of, language_name

_MAX_CLAIMS = 6
_MAX_LABEL = 20
_GAP = "  "
_STYLES = {
    "believed": "good",
    "agrees": "good",
    "right": "good",
    "ignored": "doubtful",
    "guesses": "doubtful",
    "overruled": "bad",
    "garbled": "bad",
    "not-text": "faint",
}


def _unpainted(text: str, style: str) -> str:
    return text


@dataclass(frozen=True)
class Screen:
    """All text passes through `printable` before `paint` adds a style to it."""

    explanation: Evidence
    subject: str = "This"
    columns: int = 80
    printable: Callable[[str], str] = escape
    paint: Callable[[str, str], str] = _unpainted

    def render(self) -> str:
        sections = (self._verdict, self._claims, self._readings, self._bytes, self._outlook)
        return "\n\n".join(filter(None, ("\n".join(section()) for section in sections)))

    def _verdict(self) -> Iterator[str]:
        detection = self.explanation.detection
        if detection.charset is None:
            what = f"{detection.format or 'binary'} data"
            yield from self._paragraph(f"{self.subject} is {what}, not text.", "strong")
            return
        if not self.explanation.size:
            yield from self._paragraph(f"{self.subject} is empty.", "strong")
            return
        if fits_nothing(detection):
            yield from self._paragraph(
                "No known encoding gives sensible text. It may be in an encoding that ungarble "
                "lacks, or not be text. What follows is the nearest reading.",
                "doubtful",
            )
        verb = "may be" if is_doubtful(detection) else "is"
        headline = f"{self.subject} {verb} in the encoding {detection.label}"
        title = detection.charset.title.replace(f", {detection.label}", "")
        yield from self._paragraph(f"{headline} ({title}).", "strong")
        facts = [f"{whole_percent(detection.confidence)}% sure"]
        if detection.language:
            facts.append(f"the language is {language_name(detection.language)}")
        facts += [f"parts are in {charset.label}" for charset in mixed_in(detection)]
        if lost := lost_places(detection):
            facts.append(f"damaged in {count(lost, 'place')}")
        yield from self._paragraph(
            "; ".join(facts) + ".", "doubtful" if is_doubtful(detection) else "good"
        )
        yield from self._paragraph(
            "An encoding turns bytes into letters. Reading with the wrong one garbles them.",
            "faint",
        )

    def _claims(self) -> Iterator[str]:
        claims = self.explanation.claims
        if not claims:
            if self.explanation.detection.charset and self.explanation.size:
                yield from self._titled("Labels:", "None, so the answer rests on the bytes alone.")
            return
        yield self.paint("What it is labelled as", "strong")
        for claim in claims[:_MAX_CLAIMS]:
            yield from self._claim(claim)
        if len(claims) > _MAX_CLAIMS:
            yield f"{_GAP}and {len(claims) - _MAX_CLAIMS} more, which --json lists"

    def _claim(self, claim: Claim) -> Iterator[str]:
        declaration = claim.declaration
        where = KINDS[declaration.kind][0]
        if claim.line is not None and declaration.kind != "bom":
            where += f" (line {claim.line:,}, byte {declaration.start:,})"
        said = f'{_GAP}{where}: "{clip(self.printable(declaration.label), _MAX_LABEL)}"'
        judgement = f"{claim.verdict}: {claim.reason}"
        painted = self.paint(judgement, _STYLES[claim.verdict])
        if width(said + _GAP + judgement) <= self.columns:
            yield said + _GAP + painted
        else:
            yield from (said, 3 * _GAP + painted)

    def _readings(self) -> Iterator[str]:
        candidates, words = self.explanation.candidates, self.explanation.words
        if not words:
            return
        title = "Where the readings differ" if len(candidates) > 1 else "How it reads"
        yield self.paint(title, "strong")
        numbers = ["", "line", *(f"{word.line:,}" for word in words)]
        margin = max(map(len, numbers))
        room = (self.columns - len(_GAP) - margin) // len(candidates) - len(_GAP)
        table = [
            [label_of(candidate.encoding) for candidate in candidates],
            [self._standing(candidate) for candidate in candidates],
            *([self.printable(text) for text in word.texts] for word in words),
        ]
        table = [[clip(cell, room) for cell in row] for row in table]
        widths = [max(map(width, column)) for column in zip(*table, strict=True)]
        for index, (number, row) in enumerate(zip(numbers, table, strict=True)):
            cells = [pad(cell, columns) for cell, columns in zip(row, widths, strict=True)]
            cells[-1] = cells[-1].rstrip()
            if index >= len(table) - len(words):
                cells[0] = self.paint(cells[0], "good")
            yield _GAP + _GAP.join([self.paint(number.rjust(margin), "faint"), *cells])

    def _standing(self, candidate: Candidate) -> str:
        used = self.explanation.browser.encoding
        if candidate.proposed_by == "browser":
            return "(a browser)" if used else "(Chrome's guess)"
        if candidate.proposed_by == "default":
            return "(common default)"
        if candidate.proposed_by in KINDS:
            return f"({KINDS[candidate.proposed_by][1]})"
        percent = whole_percent(candidate.probability or 0)
        return f"({percent}% likely)" if percent else "(under 1%)"

    def _bytes(self) -> Iterator[str]:
        excerpts = self.explanation.excerpts
        if not excerpts:
            return
        detection = self.explanation.detection
        damaged = len(detection.damage)
        shown = sum(excerpt.role == "damaged" for excerpt in excerpts)
        title = "The damaged bytes" if damaged else "The deciding bytes"
        if mixed_in(detection) and not lost_places(detection):
            title = "The parts in other encodings"
        if excerpts[0].role == "start":
            title = "The first bytes"
        more = f" (the first {shown} places)" if shown < damaged else ""
        yield self.paint(f"{title}, in hexadecimal{more}", "strong")
        for excerpt in excerpts:
            yield from self._excerpt(excerpt)

    def _excerpt(self, excerpt: Excerpt) -> Iterator[str]:
        if excerpt.role != "start":
            place = f"line {excerpt.line:,}, byte {excerpt.offset:,}"
            yield from self._wrap(f"{place}: {excerpt.meaning}", _GAP, 2 * _GAP)
        more = " ..." if excerpt.size > len(excerpt.marked) else ""
        style = "bad" if excerpt.role == "damaged" else "good"
        marked = self.paint(f"[{excerpt.marked.hex(' ')}{more}]", style)
        row = " ".join(filter(None, (excerpt.before.hex(" "), marked, excerpt.after.hex(" "))))
        as_ascii = "".join(
            chr(byte) if 0x20 <= byte < 0x7F else "."
            for byte in excerpt.before + excerpt.marked + excerpt.after
        )
        yield f"{2 * _GAP}{row}  |{as_ascii}|"

    def _outlook(self) -> Iterator[str]:
        browser, fixes = self.explanation.browser, self.explanation.fixes
        yield from self._titled("In a browser:", browser.summary, _STYLES[browser.outcome])
        if not fixes:
            yield from self._titled("To fix:", "Nothing.")
        for number, fix in enumerate(fixes, 1):
            yield from self._titled(f"Fix {number}:" if fixes[1:] else "To fix:", fix.advice)
            if fix.snippet:
                yield 2 * _GAP + self.printable(fix.snippet)

    def _titled(self, title: str, text: str, style: str | None = None) -> Iterator[str]:
        first, *rest = self._wrap(text, title + " ", _GAP)
        yield self.paint(title, "strong") + self._styled(first.removeprefix(title), style)
        yield from (self._styled(line, style) for line in rest)

    def _paragraph(self, text: str, style: str | None = None, indent: str = "") -> Iterator[str]:
        return (self._styled(line, style) for line in self._wrap(text, indent, indent))

    def _styled(self, line: str, style: str | None) -> str:
        return self.paint(line, style) if style else line

    def _wrap(self, text: str, first_indent: str, indent: str) -> list[str]:
        return wrap(self.printable(text), self.columns, first_indent, indent)
