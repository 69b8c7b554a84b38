"""Labels of the old encoding that conversion does not rewrite, since only some programs obey them.

They stand in a vCard, in LaTeX's preamble, or in code that sends a header.
"""

from __future__ import annotations

import re

from ungarble.charsets import labels
from ungarble.charsets.labels import Target
from ungarble.charsets.registry import Charset
from ungarble.declared.listing import declarations
from ungarble.transcode.relabelling import PLAIN_REACH

# Apart and in lower case, since a pattern that starts with a fixed word is far quicker.
_PATTERNS = (
    re.compile(rb"""charset ?= ?["']?([\w-]{1,40})"""),
    re.compile(rb"\\usepackage\[([\w-]{1,40})\]\{inputenc\}"),
)


def leftover(head: bytes, source: Charset, target: Target, content_type: str | None) -> str | None:
    """A note on the first such label in the head of a document that was in `source`."""
    if source is target.charset:
        return None
    start = head[:PLAIN_REACH].lower()
    mentions = (found for pattern in _PATTERNS for found in pattern.finditer(start))
    stale = [found for found in mentions if labels.for_reading(found[1].decode()) is source]
    rewritten = declarations(head, content_type) if stale else []
    spans = [range(each.start, each.end) for each in rewritten if each.kind != "header"]
    for found in stale:
        if not any(found.start(1) in span for span in spans):
            line = len(start[: found.end()].splitlines())
            return f"line {line:,} still says {found[1].decode()}: change it if a program obeys it"
    return None
