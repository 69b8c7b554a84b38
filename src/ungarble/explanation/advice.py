"""What to change so that every program reads the input right."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ungarble.charsets.labels import whatwg_name
from ungarble.charsets.registry import Charset
from ungarble.detection.policy import fits_nothing, is_doubtful, lost_places, mixed_in
from ungarble.detection.reading import read
from ungarble.detection.result import Detection
from ungarble.explanation.browsing import browser_name
from ungarble.explanation.evidence import BrowserView, Claim, Remedy
from ungarble.explanation.wording import KINDS
from ungarble.mojibake.diagnosis import diagnose

_COMPRESSED = ("gzip", "zlib", "bzip2", "xz", "zstd", "zip", "7z", "RAR", "tar")
# The only labels that a browser reads, so the only ones whose spelling it matters to.
_WEB_KINDS = ("header", "meta", "xml", "css")
_MOJIBAKE_REACH = 1 << 18  # bytes


def fixes(
    detection: Detection,
    claims: Sequence[Claim],
    browser: BrowserView,
    media: str | None,
    is_html: bool,
) -> Iterator[Remedy]:
    """`media` is the type that a server gave the input, if one did."""
    charset = detection.charset
    if charset is None:
        yield _for_binary(detection.format)
        return
    if fits_nothing(detection):
        yield Remedy(
            "confirm", "Ask which program wrote it, and in which encoding. Keep it as it is."
        )
        return
    if is_doubtful(detection):
        yield Remedy(
            "confirm",
            "First check which reading is right. If it is another, name it with --encodings, "
            "or give the language with --language.",
        )
    if lost_places(detection):
        yield Remedy("damage", "Get a fresh copy, or retype the damaged characters: they are lost.")
    is_for_web = is_html or media is not None
    is_mixed = bool(mixed_in(detection))
    is_bare_legacy = not claims and not (charset.is_ascii or charset.is_utf8)
    if is_mixed or (not _suits_the_web(charset) if is_for_web else is_bare_legacy):
        yield _conversion(detection, is_mixed)
        label, is_unheard = "UTF-8", is_for_web and not claims
        wrong = [claim for claim in claims if whatwg_name(claim.declaration.label) != label]
    else:
        label = "UTF-8" if charset.is_ascii else detection.label or charset.label
        is_unheard = browser.outcome == "guesses"
        wrong = list(filter(_is_wrong, claims))
    if wrong:
        yield from _relabel(wrong, label, media)
    elif is_unheard:
        yield _declare(claims, label, media, is_html)


def for_mojibake(head: bytes, detection: Detection) -> Iterator[Remedy]:
    """The bytes may be read rightly, and still hold text that was garbled before it was saved."""
    if detection.charset is None or is_doubtful(detection):
        return
    diagnosis = diagnose(read(head[:_MOJIBAKE_REACH], detection.plan, "ignore"))
    if diagnosis.chain:
        advice = f"The text was already garbled when it was saved (mojibake): {diagnosis}"
        yield Remedy("repair", advice, "ungarble repair FILE")
    elif diagnosis.loss and diagnosis.loss.kind == "replaced":
        yield Remedy("damage", f"The text was already damaged when it was saved. {diagnosis}")


def _suits_the_web(charset: Charset) -> bool:
    return browser_name(charset) is not None and charset.name not in ("utf-16-le", "utf-16-be")


def _for_binary(file_format: str | None) -> Remedy:
    if file_format in _COMPRESSED:
        return Remedy("unpack", f"Unpack the {file_format} data, and look at what is inside.")
    return Remedy(
        "not-text", "Open it with the program that made it, and export the text from there."
    )


def _conversion(detection: Detection, is_mixed: bool) -> Remedy:
    if is_mixed:
        advice = "Convert all of it to UTF-8. This reads each part in its own encoding:"
    else:
        advice = "Convert it to UTF-8, which today's programs expect:"
    # Naming the encoding settles any doubt, and stands in for the hints that were given here.
    source = detection.plan.legacy or detection.charset
    flag = f" -f {source.name}" if source and not source.is_utf8 else ""
    return Remedy("convert", advice, f"ungarble convert{flag} FILE -o NEW-FILE")


def _relabel(wrong: Sequence[Claim], label: str, media: str | None) -> Iterator[Remedy]:
    if any(claim.declaration.kind == "header" for claim in wrong):
        yield _header(label, media)
    in_document = [claim for claim in wrong if claim.declaration.kind not in ("bom", "header")]
    if in_document:
        first = in_document[0]
        where = f"the {KINDS[first.declaration.kind][0]} on line {first.line:,}"
        others = ", and in the others like it," if len(in_document) > 1 else ","
        yield Remedy(
            "relabel", f'In {where}{others} change "{first.declaration.label}" to "{label}".'
        )


def _is_wrong(claim: Claim) -> bool:
    declaration = claim.declaration
    if claim.verdict in ("overruled", "ignored"):
        return True
    is_web_encoding = declaration.charset is not None and browser_name(declaration.charset)
    is_misspelt = bool(is_web_encoding) and whatwg_name(declaration.label) is None
    return declaration.kind in _WEB_KINDS and is_misspelt


def _header(label: str, media: str | None, advice: str = "Have the web server send:") -> Remedy:
    return Remedy("set-header", advice, f"Content-Type: {media or 'text/html'}; charset={label}")


def _declare(claims: Sequence[Claim], label: str, media: str | None, is_html: bool) -> Remedy:
    if not is_html and media is None:
        return _header(label, "text/plain", "Only if it goes on a website, have the server send:")
    if not is_html:
        return _header(label, media)
    if any(claim.declaration.kind == "meta" for claim in claims):
        advice = "Browsers stop looking before they reach the <meta> tag. Put it first in <head>:"
    else:
        advice = "Add this as the first thing in <head>:"
    return Remedy("add-meta", advice, f'<meta charset="{label}">')
