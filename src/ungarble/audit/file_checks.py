"""The findings on files other than pages, each by the rules of its own format.

script, style sheet     BOM, header, @charset, the tag's charset, then the page that loads it
XML: feeds, SVG         BOM, header, XML declaration, then UTF-8
JSON, robots.txt,
WebVTT, modules         always UTF-8
plain text, CSV         BOM, header, then a guess
template                the header that it sends, its <meta> tag, then the pages around it
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ungarble.audit import fixes
from ungarble.audit.checks import OF_ANY_FILE, Check, Fault, is_true, named, truth
from ungarble.audit.evidence import PageFacts, is_understood
from ungarble.audit.formats import ALWAYS_UTF8
from ungarble.audit.results import Fix
from ungarble.charsets.labels import whatwg_name
from ungarble.charsets.registry import VISUAL_HEBREW_LABEL
from ungarble.detection.policy import mixed_in

# As PHP's header(), JSP's page directive and ASP's Response.ContentType write it.
_SENT_CHARSET = re.compile(
    r"""(?:header ?\( ?["']content-type:|contentType ?= ?["']) ?text/html; ?charset=([\w-]+)""",
    re.I,
)


class _Reading(NamedTuple):
    """One encoding that a file is read in, and why."""

    encoding: str
    reason: str
    is_certain: bool = True


def _readings(file: PageFacts) -> Iterator[_Reading]:
    """By the rules of the file's own format. There is none where its readers must guess."""
    declared = file.choice.declaration
    if file.kind in ALWAYS_UTF8:
        yield _Reading("UTF-8", f"{ALWAYS_UTF8[file.kind]} is always read as UTF-8")
    if file.use.is_module:
        yield _Reading("UTF-8", "A module is always read as UTF-8")
    if file.kind == "template" and (sent := _sent_charset(file)) and not file.bom:
        yield _Reading(sent, f"It sends a Content-Type header that names {sent}")
    elif declared and file.choice.encoding:
        yield _Reading(file.choice.encoding, f"Browsers obey {named(declared)}")
    elif file.kind == "xml":
        yield _Reading(file.choice.encoding or "UTF-8", "XML without a label is read as UTF-8")
    elif file.use.is_assumed:
        for name in file.use.inherited:
            yield _Reading(name, f"The pages of its folder are read as {name}", name == "UTF-8")
    else:
        for name, source in file.use.inherited.items():
            yield _Reading(name, f"It has no label, so browsers read it as {name} for {source}")


def _sent_charset(template: PageFacts) -> str | None:
    found = _SENT_CHARSET.search(template.text)
    return whatwg_name(found[1]) if found else None


def _wrong_label(file: PageFacts) -> Fault:
    mixed = [whatwg_name(other.label) for other in mixed_in(file.detection)]
    for name, reason, is_certain in _readings(file):
        if not file.reads_right_as(name) and name not in mixed:
            is_sure = is_certain and file.is_surely_not(name)
            blames_header = file.header is not None and file.choice.declaration == file.header
            fix = fixes.send_charset(file) if blames_header else fixes.convert_file(file)
            if not file.is_utf8 and (file.kind in ALWAYS_UTF8 or file.use.is_module):
                fix = fixes.convert_file(file)
            return "error" if is_sure else "warning", f"{reason}, but {truth(file)}.", fix
    return None


def _undeclared(file: PageFacts) -> Fault:
    """Other kinds have a default or inherit an encoding, and a template may be a fragment."""
    if file.kind not in ("text", "csv") or file.is_ascii or file.choice.encoding:
        return None
    if file.content_type is None:
        return None  # its server may declare it
    message = f"No header or BOM declares the encoding, which is {file.detection.label}"
    if file.kind == "csv":
        return "warning", f"{message}. Excel will take its own code page.", fixes.convert_file(file)
    return "error", f"{message}. Browsers must guess.", fixes.send_charset(file)


def _overruled_label(file: PageFacts) -> Fault:
    """The label within a file is what counts once the file is saved, or its header is gone."""
    own = file.meta if file.kind == "template" else file.prologue
    if own is None or own == file.choice.declaration or not is_understood(own):
        return None
    if is_true(file, own):
        return None
    message = f"{named(own, 'The')} is overruled for now, but {truth(file)}."
    return "warning", message, fixes.convert_file(file)


def _unwanted_bom(file: PageFacts) -> Fault:
    if file.bom is None or not file.is_utf8:
        return None
    fix = Fix("Remove the BOM.", f"{fixes.CONVERT} --no-bom FILE")
    if file.kind == "json":
        return "warning", "JSON must not start with a BOM, and many parsers refuse one.", fix
    if file.kind == "template" and file.after_bom.startswith(b"<?php"):
        return "warning", "PHP sends the BOM as output, after which it can set no header.", fix
    return None


def _legacy_encoding(file: PageFacts) -> Fault:
    name = file.detection.label
    if file.is_ascii:  # a layout may declare an encoding for the text that is put into it
        name = (_sent_charset(file) or file.choice.encoding) if file.kind == "template" else None
    if name in (None, "UTF-8"):
        return None
    is_visual = name == VISUAL_HEBREW_LABEL and file.kind in ("template", "text")
    fix = fixes.keep_visual_order() if is_visual else fixes.convert_file(file)
    return "info", f"The file is in {name}, not UTF-8.", fix


OF_FILES: dict[str, Check] = {
    "undeclared": _undeclared,
    "wrong-label": _wrong_label,
    "overruled-label": _overruled_label,
    **OF_ANY_FILE,
    "unwanted-bom": _unwanted_bom,
    "legacy-encoding": _legacy_encoding,
}
