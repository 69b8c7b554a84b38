"""Mojibake that is stored in a page, so that even the right encoding shows it."""

import re
from typing import NamedTuple

from ungarble import repair
from ungarble.audit.evidence import excerpt
from ungarble.detection.differences import first_difference
from ungarble.mojibake.diagnosis import Diagnosis, diagnose

# One place proves the fault, so a long file is diagnosed piece by piece until one is found.
_PIECE = re.compile(r".{1,32768}[^\n]{0,4096}", re.DOTALL)
# A few signs alone in quotation marks are being talked about, as in a text on byte order marks.
_MENTION = re.compile(r"""["'“‘«](?<![^\s(].)[^\0-\x7f]{1,4}["'”’»](?![^\s.,;:)])""")


class Mojibake(NamedTuple):
    diagnosis: Diagnosis
    shown: str  # the first place
    meant: str


def find_mojibake(prose: str) -> Mojibake | None:
    for piece in _PIECE.finditer(prose):
        text = _MENTION.sub(" ", piece[0])
        if repair(text) != text and (diagnosis := diagnose(text)).text != text:  # which costs more
            place = first_difference(text, diagnosis.text)
            return Mojibake(diagnosis, excerpt(text, place), excerpt(diagnosis.text, place))
    return None
