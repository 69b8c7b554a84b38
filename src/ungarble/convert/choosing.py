"""Which encoding a file is read in, by its name, the files beside it and the policy's verdict."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from threading import Lock
from typing import TYPE_CHECKING

from ungarble.charsets.decoding import decode
from ungarble.charsets.registry import BY_NAME, Charset
from ungarble.convert.outcome import OfferedReading, Outcome
from ungarble.detection.differences import differing_passage
from ungarble.detection.plans import Plan
from ungarble.detection.policy import is_doubtful, judge
from ungarble.detection.reading import segments
from ungarble.detection.result import Detection
from ungarble.kernel.scans import high_bytes
from ungarble.transcode.settings import Settings

if TYPE_CHECKING:
    from ungarble.detection.api import Hints

# These may hold a meta without beginning as markup does.
_HTML_SUFFIXES = frozenset(["html", "htm", "shtml"])
# What players let stand between the language and the suffix, as in film.tr.forced.srt.
_SUBTITLE_FLAGS = frozenset(["forced", "sdh", "cc", "hi", "default", "foreign"])
# Each language's tag, then its ISO 639-2 codes and its English name.
_LANGUAGES = """
af afr afrikaans, ar ara arabic, be bel belarusian, bg bul bulgarian, bs bos bosnian, ca catalan,
cs ces cze czech, da dan danish, de deu ger german, el ell gre greek, en eng english,
es spa spanish, et est estonian, eu eus baq basque, fa fas per persian farsi, fi fin finnish,
fr fra fre french, ga gle irish, he heb hebrew, hr hrv croatian, hu hun hungarian,
is isl ice icelandic, it ita italian, ja jpn japanese, ko kor korean, lt lit lithuanian,
lv lav latvian, mk mkd macedonian, nb nob nor norwegian, nl nld dut dutch, pl pol polish,
pt por pob portuguese, ro ron rum romanian, ru rus russian, sk slk slo slovak, sl slv slovenian,
sq sqi alb albanian, sr srp serbian, sv swe swedish, th tha thai, tr tur turkish, uk ukr ukrainian,
ur urd urdu, vi vie vietnamese, zh zho chi chinese, zh-Hans chs, zh-Hant cht
"""
_TAGS = {name: names.split()[0] for names in _LANGUAGES.split(",") for name in names.split()}
_WITH_REGION = re.compile(r"([a-z]{2})[-_](?:[a-z]{2}|hans|hant|latn|cyrl)")

LEAST_SHOWN = 0.005  # the probability of a rival worth listing


def hints_of(path: str, usual_label: str | None = None) -> Hints:
    """`usual_label` is that of the file's format, and weighs as a server's default does."""
    *parts, suffix = os.path.basename(path).split(".")
    hints: Hints = {}
    if suffix.lower() in _HTML_SUFFIXES:
        hints["content_type"] = "text/html"
    elif usual_label:
        hints["content_type"] = f"text/plain; charset={usual_label}"
    # A catalogue of translations is named for its language alone: ru.po.
    parts = [part for part in parts[suffix != "po" :] if part.lower() not in _SUBTITLE_FLAGS]
    if parts and (language := _language(parts[-1])):
        hints["language"] = language
    return hints


def _language(word: str) -> str | None:
    if len(word) <= 3 and word.istitle():  # the end of a title, as in Let.It.Be.srt
        return None
    regional = _WITH_REGION.fullmatch(word.lower())
    return word.replace("_", "-") if regional and regional[1] in _TAGS else _TAGS.get(word.lower())


class Siblings:
    """The legacy encodings that the files of each folder were surely in.

    Only files that were converted count, so a second run has no evidence that the first lacked.
    """

    def __init__(self) -> None:
        # For each folder and encoding, a bit for each byte above 127 that its files have.
        self._seen: dict[str, dict[Charset, int]] = {}
        self._lock = Lock()

    def add(self, outcome: Outcome, found: Detection) -> None:
        charset = found.charset
        is_sure = outcome.status == "converted" and not is_doubtful(found)
        if is_sure and charset and charset.is_legacy:
            with self._lock:
                seen = self._seen.setdefault(os.path.dirname(outcome.input), {})
                seen[charset] = seen.get(charset, 0) | high_bytes(found.sample)

    def of(self, path: str) -> list[Charset]:
        """Those of its own folder, or else of the nearest above it."""
        while path != (path := os.path.dirname(path)):
            if seen := self._seen.get(path):
                # Hungarian without ő is called cp1252, which says nothing against cp1250.
                return [
                    charset
                    for charset, values in seen.items()
                    if not any(
                        _read_alike(values, charset, other) and not _read_alike(its, charset, other)
                        for other, its in seen.items()
                    )
                ]
        return []


def bytes_among(values: int) -> bytes:
    """Those that `high_bytes` gave a bit for."""
    return bytes(0x80 + bit for bit in range(0x80) if values >> bit & 1)


def _read_alike(values: int, one: Charset, other: Charset) -> bool:
    data = bytes_among(values)
    return one.is_single_byte and other.is_single_byte and decode(data, one) == decode(data, other)


def choose(
    name: str, found: Detection, settings: Settings, siblings: Sequence[Charset] = ()
) -> tuple[Plan | None, Outcome]:
    """The reading, or None if the file is not to be converted, and the outcome so far."""
    verdict = judge(
        found,
        named=settings.source,
        force=settings.force,
        target=settings.target,
        siblings=siblings,
        guess=settings.guess,
    )
    outcome = Outcome(name, "converted", found.encoding, found.confidence, reason=verdict.reason)
    if verdict.cause == "binary" or (settings.guess and verdict.cause == "unsure"):
        return None, outcome._replace(status="binary")
    if verdict.cause == "contradicted":
        return None, outcome._replace(status="doubtful", remedy="leave out -f, or add --force")
    if verdict.plan is None or verdict.plan.charset is None:
        readings = _readings(found)
        remedy = f"-f {readings[0].encoding if readings else 'ENCODING'}"
        return None, outcome._replace(status="doubtful", remedy=remedy, readings=readings)
    note = verdict.note
    if verdict.ground == "named":
        assert settings.source is not None
        outcome = outcome._replace(encoding=settings.source.name, confidence=None)
    elif verdict.ground == "neighbours":
        outcome = outcome._replace(encoding=verdict.plan.charset.name)
        note = "in doubt alone, but the files beside it are in that encoding"
    elif verdict.ground == "guessed":
        note = f"a guess: {note}"
    return verdict.plan, outcome._replace(notes=(note,) if note else ())


def _readings(found: Detection) -> tuple[OfferedReading, ...]:
    best = found.plan.legacy or found.charset
    rivals = [(BY_NAME[name], chance) for name, chance in found.alternatives]
    ranked = [(best, found.confidence)] if best else []
    ranked += [rival for rival in rivals if rival[1] >= LEAST_SHOWN or rival is rivals[0]]
    sample = found.sample
    if found.plan.is_mixed:  # then `-f` names only the legacy part
        parts = (sample[at:end] for at, end, each in segments(sample, found.plan) if each is best)
        sample = b"\n".join(parts) or sample
    excerpts = differing_passage(sample, [charset for charset, _ in ranked])
    return tuple(
        OfferedReading(charset.name, chance, excerpt)
        for (charset, chance), excerpt in zip(ranked, excerpts, strict=True)
    )
