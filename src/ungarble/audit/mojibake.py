"""Mojibake that is stored in a page, so that even the right encoding shows it."""

import re
from typing import NamedTuple

from ungarble.audit.evidence import excerpt
from ungarble.detection.differences import first_difference
from ungarble.mojibake.diagnosis import Diagnosis, diagnose
from ungarble.mojibake.model import GATE
from ungarble.mojibake.repairing import repair

# In the gate's log-odds. One garbled sign, as in "Â£5", scores 17 or more; the abbreviations and
# signs that any long page has score 4 to 10, and weighing them would be half an audit's time.
_WORTH_WEIGHING = 12
# A few signs alone in quotation marks are being talked about, as in a text on byte order marks.
_MENTION = re.compile(r"""["'“‘«](?<![^\s(].)[^\0-\x7f]{1,4}["'”’»](?![^\s.,;:)])""")
# Soft hyphens where they cannot be a misread byte of a longer character.
_HYPHENATION = re.compile("\xad(?:(?<=[A-Za-z].)|(?<=[à-ÿ].)(?=[a-z]))")


class Mojibake(NamedTuple):
    diagnosis: Diagnosis
    shown: str  # the first place
    meant: str


def find_mojibake(prose: str) -> Mojibake | None:
    text = _suspect_lines(_HYPHENATION.sub("", _MENTION.sub(" ", prose)))
    if (repaired := repair(text)) == text:
        return None
    place = first_difference(text, repaired)
    return Mojibake(diagnose(text), excerpt(text, place), excerpt(repaired, place))


def _suspect_lines(text: str) -> str:
    lines, done = [], 0
    for odds, start, end in GATE.suspects(text):
        if odds >= _WORTH_WEIGHING and end > done:
            first = max(text.rfind("\n", done, start) + 1, done)
            done = stop if (stop := text.find("\n", end)) >= 0 else len(text)
            lines.append(text[first:done])
    return "\n".join(lines)
