"""What the forms of `repair` share: its hints, a diagnosis as fields, and changes as a diff."""

from __future__ import annotations

import argparse
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import Any

from ungarble.detection.differences import first_difference
from ungarble.display import clip, escape
from ungarble.mojibake.columns import repair_many
from ungarble.mojibake.diagnosis import Diagnosis, diagnose

_SHOWN = 72  # columns of a repaired line


class Examination:
    """An edit that repairs each part of a file, and gathers their diagnoses into one."""

    def __init__(self, hints: dict[str, Any]) -> None:
        self._hints = hints
        self.diagnosis = Diagnosis("", (), 1.0, None)
        self.sample: str | None = None
        """The first repaired passage."""

    def __call__(self, text: str) -> str:
        known, new = self.diagnosis, diagnose(text, **self._hints)
        chains = tuple(dict.fromkeys(known.chains + new.chains))
        # Doubt about a clean part says nothing of the repair of another.
        confidences = [each.confidence for each in (known, new) if each.chains or not chains]
        self.diagnosis = Diagnosis("", chains, min(confidences), known.loss or new.loss)
        if self.sample is None and new.text != text:
            at = first_difference(text, new.text)
            start = max(new.text.rfind("\n", 0, at) + 1, at - _SHOWN // 3)
            self.sample = clip(
                new.text[start : start + 2 * _SHOWN].partition("\n")[0].strip(), _SHOWN
            )
        return new.text

    def many(self, cells: list[str]) -> list[str]:
        """For the column of a table, which then shows it a sample of what changed."""
        return list(repair_many(cells, **self._hints))


def repair_hints(given: dict[str, Any], flags: argparse.Namespace) -> dict[str, Any]:
    """From those of detection. Mojibake of UTF-8 is always looked for."""
    encodings = given.get("encodings")
    return {
        "language": given.get("language"),
        "encodings": encodings and [*encodings, "utf-8"],
        "unescape": flags.unescape,
        "chain": flags.chain,
    }


def as_fields(diagnosis: Diagnosis) -> dict[str, Any]:
    return {name: value for name, value in diagnosis.as_dict().items() if name != "text"}


def diff_lines(name: str, before: Iterable[str], after: Iterable[str]) -> Iterator[str]:
    """A unified diff without context. Only a repair of line ends can add or remove lines."""
    heading = [f"--- {escape(name)}", f"+++ {escape(name)}"]
    for number, (old, new) in enumerate(zip_longest(before, after, fillvalue=""), 1):
        if old != new:
            yield from (*heading, f"@@ -{number} +{number} @@", f"-{old}", f"+{new}")
            heading = []
