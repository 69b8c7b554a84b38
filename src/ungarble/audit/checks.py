"""The findings. Each check looks for one fault, and gives its severity, message and fix."""

import contextlib
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ungarble import repair
from ungarble.audit import fixes
from ungarble.audit.evidence import PRESCAN_BYTES, PageFacts, decoder_of, excerpt, is_understood
from ungarble.audit.results import Finding, Fix, Severity, rank
from ungarble.charsets.labels import exact, whatwg_name
from ungarble.charsets.registry import VISUAL_HEBREW_LABEL
from ungarble.declared.listing import Declaration
from ungarble.detection.differences import first_difference
from ungarble.detection.policy import foreign_charset, is_doubtful, mixed_in
from ungarble.display import clip, count, whole_percent
from ungarble.explanation.wording import KINDS
from ungarble.fetch.decompression import DecompressionError, Decompressor
from ungarble.mojibake.diagnosis import Diagnosis, diagnose

Fault = tuple[Severity, str, Fix] | None
Check = Callable[[PageFacts], Fault]

_LABEL_COLUMNS = 40
# The content coding of each compressed format that detection knows by its signature.
_CODINGS = {"gzip": "gzip", "zlib": "deflate", "zstd": "zstd"}
# What the ISO encodings have where those of Windows have signs.
_CONTROL = re.compile("[\x80-\x9f]")

# One place proves the fault, so a long file is diagnosed piece by piece until one is found.
_PIECE = re.compile(r".{1,32768}[^\n]{0,4096}", re.DOTALL)
# A few signs alone in quotation marks are being talked about, as in a text on byte order marks.
_MENTION = re.compile(r"""["'“‘«](?<![^\s(].)[^\0-\x7f]{1,4}["'”’»](?![^\s.,;:)])""")


def findings(page: PageFacts, checks: dict[str, Check]) -> tuple[Finding, ...]:
    """For a page or file that is text; the worst first."""
    found = (Finding(code, *fault) for code, check in checks.items() if (fault := check(page)))
    return worst_first(*found)


def worst_first(*found: Finding) -> tuple[Finding, ...]:
    return tuple(sorted(found, key=lambda finding: rank(finding.severity)))


def compression(page: PageFacts) -> Finding | None:
    """The one finding that a body which is not text can have."""
    coding = _CODINGS.get(page.detection.format or "")
    if coding is None and not page.is_ascii and _is_brotli(page.body):
        coding = "br"
    if coding is None:
        return None
    message = f"The {_noun(page)} is {coding} data that no Content-Encoding header accounts for."
    return Finding("undecoded-compression", "error", message, fixes.decompress(page, coding))


def _is_brotli(body: bytes) -> bool:
    """Brotli has no signature, so the body is unpacked until it shows markup."""
    with contextlib.suppress(DecompressionError):
        return next(Decompressor("br").feed(body), b"").lstrip(b"\xef\xbb\xbf \t\r\n")[:1] == b"<"
    return False


def _undeclared(page: PageFacts) -> Fault:
    if page.choice.encoding or page.choice.default or (page.meta and is_understood(page.meta)):
        return None
    if page.is_ascii and b"<" not in page.body:
        return None  # such as a site's proof of ownership, which must keep its bytes
    advice = "Declare it first in <head>" + ("." if page.content_type is None else ", and send it.")
    fix = fixes.declare(page, advice, meta=True, header=True)
    if page.is_ascii:
        return "warning", "Nothing declares the encoding. The page is plain ASCII for now.", fix
    return "error", f"Nothing declares the encoding, which is {_name(page)}.", fix


def _wrong_label(page: PageFacts) -> Fault:
    name, obeyed = page.choice.encoding or page.choice.default, page.choice.declaration
    if name is None or page.reads_right_as(name):
        return None
    if any(whatwg_name(other.label) == name for other in mixed_in(page.detection)):
        return None  # it is true of a part
    wrong = {each.kind for each in (page.header, page.meta) if each and not is_true(page, each)}
    fix = fixes.relabel(page, wrong | {obeyed.kind if obeyed else "header"})
    claim = f"Browsers obey {named(obeyed)}" if obeyed else f"Browsers read it as {name}"
    severity: Severity = "error" if page.is_surely_not(name) else "warning"
    return severity, f"{claim}, but {truth(page)}.", fix


def truth(page: PageFacts) -> str:
    if is_doubtful(page.detection):
        sure = f"{whole_percent(page.detection.confidence)}% sure"
        return f"the {_noun(page)} may be {_name(page)} ({sure})"
    return f"the {_noun(page)} is {_name(page)}"


def _noun(page: PageFacts) -> str:
    return "page" if page.kind == "page" else "file"


def _convert(page: PageFacts, advice: str) -> Fix:
    return fixes.convert(page, advice) if page.kind == "page" else fixes.convert_file(page)


def _header_meta_conflict(page: PageFacts) -> Fault:
    return _conflict(page, page.header, [page.meta]) if page.header else None


def _bom_conflict(page: PageFacts) -> Fault:
    return _conflict(page, page.bom, [page.header, page.meta]) if page.bom else None


def _conflict(page: PageFacts, first: Declaration, others: list[Declaration | None]) -> Fault:
    """An error where the two give different text, since readers differ in which they obey."""
    rivals = [
        other
        for other in others
        if other and is_understood(other) and _decoder(other) != _decoder(first)
    ]
    if not rivals:
        return None
    message = f"{named(first, 'The')} contradicts {' and '.join(map(named, rivals))}."
    if wrong := {each.kind for each in (first, *rivals) if not is_true(page, each)}:
        severity: Severity = "warning" if is_doubtful(page.detection) else "error"
        return severity, message, fixes.relabel(page, wrong)
    right = whatwg_name(fixes.right_label(page) or "")
    odd = {each.kind for each in (first, *rivals) if whatwg_name(each.label) != right}
    return "warning", f"{message} So far both give the same text.", fixes.relabel(page, odd)


def _decoder(declaration: Declaration) -> str:
    """The same for labels that browsers read alike. A BOM or the bytes give a byte order."""
    name = decoder_of(declaration.label) or declaration.label
    return "UTF-16LE" if name == "UTF-16BE" else name


def is_true(page: PageFacts, declaration: Declaration) -> bool:
    name = whatwg_name(declaration.label)
    if page.is_wide and name is not None and name.startswith("UTF-16"):
        return (page.detection.label or "").startswith("UTF-16")
    return name is not None and page.reads_right_as(name)


def _late_meta(page: PageFacts) -> Fault:
    if page.meta is None or page.meta.end <= PRESCAN_BYTES:
        return None
    message = f"The <meta> tag ends at byte {page.meta.end:,}, past the first {PRESCAN_BYTES:,}"
    if cover := page.bom or page.header:
        message += f"; only the {KINDS[cover.kind][0]} covers for it."
        return "warning", message, fixes.move_meta(page)
    return "error", f"{message}, and no header covers for it.", fixes.move_meta(page)


def _meta_in_body(page: PageFacts) -> Fault:
    if page.meta is None or page.meta.in_head:
        return None
    message = "The <meta> tag comes after the end of <head>, or after a tag that ends it early."
    ignored = "" if page.meta.seen_by_blink else " Browsers do not see it."
    return "warning", message + ignored, fixes.move_meta(page)


def _duplicate_meta(page: PageFacts) -> Fault:
    if len(page.metas) < 2:
        return None
    fix = fixes.declare(page, "Keep one <meta> tag, first in <head>.", meta=True)
    message = f"{len(page.metas)} <meta> tags declare an encoding"
    first = page.metas[0]
    for other in page.metas:
        if _decoder(other) != _decoder(first):
            where = f"at byte {other.start:,}"
            return "warning", f"{message}: {_quoted(first)}, then {_quoted(other)} {where}.", fix
    return "info", f"{message}, all the same one.", fix


def _text_before_meta(page: PageFacts) -> Fault:
    if page.meta is None:
        return None
    before = page.body[page.bom.end if page.bom else 0 : page.meta.start]
    if not (page.is_wide or before.isascii()):
        message = "Text beyond ASCII comes before the <meta> tag, which makes lxml ignore the tag."
        return "warning", message, fixes.move_meta(page)
    if page.meta.after_text:
        message = "Text, such as the title, comes before the <meta> tag."
        return "info", message, fixes.move_meta(page)
    return None


def _no_header_charset(page: PageFacts) -> Fault:
    if page.content_type is None or page.header:
        return None
    fix = fixes.declare(page, "Have the server name the encoding.", header=True)
    if page.written_header:
        return "warning", "Browsers cannot use the charset in the Content-Type header.", fix
    return "warning", "The server names no charset, so HTTP clients use their own default.", fix


def _labels(page: PageFacts) -> Iterator[Declaration]:
    return filter(None, (page.written_header, *page.metas))


def _nonstandard_label(page: PageFacts) -> Fault:
    faults = [(each, fault) for each in _labels(page) if (fault := _label_fault(page, each))]
    if not faults:
        return None
    fix = fixes.relabel(page, {declaration.kind for declaration, _ in faults})
    return "warning", f"{named(faults[0][0], 'The')} {faults[0][1]}.", fix


def _label_fault(page: PageFacts, declaration: Declaration) -> str | None:
    name, target = whatwg_name(declaration.label), exact(declaration.label)
    if name is None or name == "replacement":
        return "names no encoding that browsers read"
    if declaration.kind == "meta" and name.startswith("UTF-16") and not page.is_wide:
        return "cannot be true; browsers read UTF-8 instead, but other programs obey it"
    standard = target.label if target and whatwg_name(target.label) == name else name
    if declaration.label.lower() in (name.lower(), standard.lower()):
        return None
    return f"is not the standard name, {standard}; some programs do not know it"


def _narrow_label(page: PageFacts) -> Fault:
    if page.is_ascii or not page.is_sound:
        return None
    for declaration in (page.header, page.meta):
        if (
            declaration
            and is_true(page, declaration)
            and (stray := _stray(page, declaration.label))
        ):
            message = (
                f'{named(declaration, "The")} names an encoding that lacks "{stray}". '
                "Browsers read a wider one, but strict programs do not."
            )
            wider = fixes.right_label(page) or ""
            if _stray(page, wider):
                return "warning", message, fixes.convert(page)
            same = {each.kind for each in _labels(page) if _stray(page, each.label)}
            return "warning", message, fixes.relabel(page, same)
    return None


def _stray(page: PageFacts, label: str) -> str | None:
    """The first character that only the superset of the encoding so labelled has."""
    target = exact(label)
    if target is None or target.charset is None or target.name == target.charset.name:
        return None
    try:
        narrow = page.after_bom.decode(target.name)
    except UnicodeDecodeError as error:
        place = len(page.after_bom[: error.start].decode(target.name))
    else:
        if not (control := _CONTROL.search(narrow)):
            return None
        place = control.start()
    stray = page.text[place : place + 1]
    return None if _CONTROL.match(stray) else stray


def _legacy_encoding(page: PageFacts) -> Fault:
    name = page.choice.encoding if page.is_ascii else _name(page)
    if name in (None, "UTF-8"):
        return None
    message = f"The page is in {name}. The HTML Standard requires UTF-8."
    is_visual = name == VISUAL_HEBREW_LABEL and not page.is_ascii
    return "info", message, fixes.keep_visual_order() if is_visual else fixes.convert(page)


def _mixed_encodings(page: PageFacts) -> Fault:
    for place in page.detection.damage:
        if other := foreign_charset(place, page.detection):
            message = (
                f"The {_noun(page)} is {page.detection.label}, but {other.label} in places, "
                f"first at byte {place.start + page.skipped_bytes:,}."
            )
            advice = "Save every template, include and record that makes up the page as UTF-8."
            return "error", message, _convert(page, advice)
    return None


def _invalid_bytes(page: PageFacts) -> Fault:
    lost = [place.start for place in page.detection.damage if place.encoding is None]
    if not lost:
        return None
    message = (
        f"The bytes are not valid {page.detection.label} in {count(len(lost), 'place')}, "
        f"first at byte {lost[0] + page.skipped_bytes:,}."
    )
    return "error", message, Fix("Retype the text there. Shorten text by characters, not bytes.")


def _mojibake(page: PageFacts) -> Fault:
    if found := find_mojibake(page.prose):
        example = f'"{found.shown}" for "{found.meant}"'
        message = f"The text itself is garbled ({found.diagnosis.chain}): {example}."
        # Programs hold mojibake on purpose, in tests and in tables; damage can look like it.
        is_unsure = (
            is_doubtful(found.diagnosis.confidence) or page.kind == "script" or not page.is_sound
        )
        return "warning" if is_unsure else "error", message, fixes.repair()
    if page.kind in ("script", "template"):
        return None
    if page.is_sound and (place := page.prose.find("\N{REPLACEMENT CHARACTER}")) >= 0:
        message = f'The text holds the sign of a lost character: "{excerpt(page.prose, place)}".'
        return "warning", message, Fix("Restore the text from its source, or retype it.")
    return None


def _quoted(declaration: Declaration) -> str:
    return f'"{clip(declaration.label, _LABEL_COLUMNS)}"'


def named(declaration: Declaration, article: str = "the") -> str:
    label = declaration.label if declaration.kind == "bom" else _quoted(declaration)
    return f"{article} {KINDS[declaration.kind][0]} ({label})"


OF_ANY_FILE: dict[str, Check] = {
    "mixed-encodings": _mixed_encodings,
    "invalid-bytes": _invalid_bytes,
    "mojibake": _mojibake,
}
OF_PAGES: dict[str, Check] = {
    "undeclared": _undeclared,
    "wrong-label": _wrong_label,
    "header-meta-conflict": _header_meta_conflict,
    "bom-conflict": _bom_conflict,
    **OF_ANY_FILE,
    "late-meta": _late_meta,
    "meta-in-body": _meta_in_body,
    "duplicate-meta": _duplicate_meta,
    "text-before-meta": _text_before_meta,
    "no-header-charset": _no_header_charset,
    "nonstandard-label": _nonstandard_label,
    "narrow-label": _narrow_label,
    "legacy-encoding": _legacy_encoding,
}


def _name(page: PageFacts) -> str | None:
    """Of its encoding, in agreement with the label that the fix asks for."""
    label = page.detection.label
    return "GBK" if label == "gb18030" and fixes.right_label(page) == "gbk" else label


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
