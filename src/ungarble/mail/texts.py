"""Reading and writing the pieces of text in one message, each weighed against its own label."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from ungarble.charsets import labels
from ungarble.charsets.registry import VISUAL_HEBREW_LABEL, Charset
from ungarble.detection.api import detect
from ungarble.detection.plans import Plan
from ungarble.detection.policy import Verdict, judge
from ungarble.detection.reading import read
from ungarble.detection.result import Detection
from ungarble.transcode import targets
from ungarble.transcode.settings import Settings
from ungarble.transcode.substitutes import Substitute

if TYPE_CHECKING:
    from ungarble.detection.api import Hints

Cause = Literal["doubtful", "lossy", "malformed"]


class LeftAloneError(Exception):
    """This field or part cannot safely be converted, and so stays as it is."""

    def __init__(self, reason: str, cause: Cause = "malformed") -> None:
        super().__init__(reason)
        self.cause = cause


class Texts:
    """A message is mostly in one encoding, so what is sure in it can settle a short name."""

    def __init__(self, settings: Settings) -> None:
        self.target = settings.target
        self.substitute = settings.substitute
        self.found: list[Charset] = []
        """The encodings that text has been read in, ASCII aside."""
        self.substituted = 0
        self.has_edited = self.has_relabelled = False
        self._settings = settings

    def read(
        self, data: bytes, label: str | None, media: str = "text/plain"
    ) -> tuple[str, Charset]:
        """The text, and the encoding that it was in."""
        plan = self._plan(data, label, media)
        charset = plan.charset
        assert charset is not None
        try:
            text = read(data, plan, self._settings.errors)
        except UnicodeDecodeError:
            raise LeftAloneError(f"it has bytes that are not {charset.label}", "lossy") from None
        if not charset.is_ascii and charset not in self.found:
            self.found.append(charset)
        return text, charset

    def edited(self, text: str) -> str:
        edited = self._settings.edit(text) if self._settings.edit else text
        self.has_edited |= edited != text
        return edited

    def write(self, text: str, substitute: Substitute | None = None) -> bytes:
        encoder = targets.TargetEncoder(self.target, substitute or self.substitute)
        try:
            data = encoder.encode(text, final=True)
        except targets.UnmappableError as error:
            raise LeftAloneError(str(error), "lossy") from None
        self.substituted += 0 if substitute else encoder.substituted
        return data

    def write_in_pieces(self, text: str, room: int) -> Iterator[bytes]:
        """Pieces of at most `room` bytes, each of whole characters and readable alone."""
        at = 0
        while at < len(text):
            count, substituted = min(room, len(text) - at), self.substituted
            while len(piece := self.write(text[at : at + count])) > room and count > 1:
                count, self.substituted = max(count * room // len(piece), 1), substituted
            # Some readers show a space between two words of a name: let it fall at a real one.
            space = text.rfind(" ", at + count // 2, at + count)
            if at + count < len(text) and space >= 0:
                count, self.substituted = space + 1 - at, substituted
                piece = self.write(text[at : at + count])
            yield piece
            at += count

    def is_written(self, text: str, data: bytes) -> bool:
        """Whether `data` is `text` in the target encoding already."""
        codec = "utf-8-sig" if self.names_target("utf-8") else self.target.name
        try:
            return data.decode(codec) == text
        except UnicodeDecodeError:
            return False

    def names_target(self, label: str | None) -> bool:
        named = labels.exact(label) if label else None
        return named is not None and named.label.lower() == self.target.label.lower()

    def _plan(self, data: bytes, label: str | None, media: str) -> Plan:
        named = self._settings.source
        if label and label.lower().endswith("utf-7"):
            raise LeftAloneError("UTF-7 is not read")
        claimed = labels.exact(label) if label else None
        found = self._detect(data, label if claimed else named.label if named else None, media)
        charset = found.charset
        if charset and charset.is_ascii:
            return found.plan
        if named and self._settings.force:
            return Plan(named)
        verdict = judge(found, neighbours=self.found)
        if verdict.cause == "unsure" and not claimed:
            verdict = self._as_neighbours(data, media) or verdict
        if verdict.cause == "unsure" and named:
            return found.plan if claimed and found.basis == "header" else Plan(named)
        if verdict.cause == "unsure":
            verdict = judge(found, guess=self._settings.guess)
        if verdict.cause == "binary":
            raise LeftAloneError("it is binary data, though labelled as text")
        if verdict.plan is None:
            raise LeftAloneError(verdict.reason or "", "doubtful")
        if verdict.ground == "neighbours":
            return verdict.plan
        if charset and not charset.keeps_ascii and found.basis == "content":  # no line ends of mail
            raise LeftAloneError(f"it looks like {found.label}, but does not say so", "doubtful")
        if found.label == VISUAL_HEBREW_LABEL and media != "text/html":
            raise LeftAloneError("the Hebrew is in visual order, which only its label can say")
        return verdict.plan

    def _as_neighbours(self, data: bytes, media: str) -> Verdict | None:
        """Text without a label of its own borrows that of the rest of the message."""
        for charset in self.found:
            verdict = judge(self._detect(data, charset.label, media), neighbours=[charset])
            if verdict.plan and verdict.plan.charset is charset:
                return verdict
        return None

    def _detect(self, data: bytes, label: str | None, media: str) -> Detection:
        content_type = f"{media}; charset={label}" if label else media
        hints: Hints = {**self._settings.hints, "content_type": content_type}
        return detect(data, **hints)
