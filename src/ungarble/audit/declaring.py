"""Edit a page so that it declares the encoding that it is in. Its text keeps its bytes. No I/O."""

import re
from codecs import BOM_UTF8

from ungarble.audit import fixes
from ungarble.audit.evidence import PRESCAN_BYTES, PageFacts
from ungarble.charsets import decoding
from ungarble.charsets.labels import Target, whatwg_name
from ungarble.charsets.registry import Charset
from ungarble.detection.policy import contradicts, judge
from ungarble.transcode.forms import escape_query, target_of
from ungarble.transcode.targets import find_target

# Only a quote that opens a value can hide the tag's end.
_TAG_REST = rb"""(?:=\s*+(?:"[^"]*+"|'[^']*+')|[^>])*+(?:>|\Z)"""
# What may stand before the head's first element. The group is a tag that the <meta> may follow.
_OPENING = re.compile(
    rb"\s*+(?:<!--.*?-->|<\?.*?\?>|<%.*?%>|(<(?:!doctype|html|head)(?=[\s>])" + _TAG_REST + rb"))",
    re.IGNORECASE | re.DOTALL,
)
_GENERATED = re.compile(rb"\s*(?:<!--#|<\?(?!xml)|<%)")
_LINE_END = re.compile(rb"[ \t]*(\r\n|\n|\r)([ \t]*)")
_XHTML = re.compile(rb"<\?xml|xmlns=")
_TAG_OR_CODE = re.compile(
    rb"<!--.*?(?:-->|\Z)|<(script|style|textarea)\b.*?(?:</\1|\Z)|<([a-z]+)" + _TAG_REST,
    re.IGNORECASE | re.DOTALL,
)
_QUERY = re.compile(
    rb"""(\s(?:href|src|action)\s*=\s*(?:(["'])|)(?!mailto:|javascript:)[^"'?#\s>]*+\?)"""
    rb"""((?(2)[^"'#]|[^\s#>])*+)""",
    re.IGNORECASE,
)


def with_meta(data: bytes, named: Target | None = None) -> tuple[bytes, str]:
    """With one true <meta> tag, first in its head, and without a false BOM; and the tag's label.

    Raises ValueError, with the cause and the next step.
    """
    page = PageFacts(data, None)
    label = _label(page, named)
    mark = BOM_UTF8 if page.bom and label == "utf-8" else b""
    body, shift = page.after_bom, len(data) - len(page.after_bom)
    spans = [(meta.start - shift, meta.end - shift) for meta in page.metas]
    tag = b'<meta charset="%b"%b>' % (label.encode(), b" /" * bool(_XHTML.search(body, 0, 1024)))
    place = _place(body, len(tag), bool(spans))
    if spans and (spans[0][0] < place or not body[place : spans[0][0]].strip()):
        place = spans[0][0]
        if page.metas[0].label.lower() == label.lower():
            tag = body[place : spans[0][1]]
        edits = [(*spans.pop(0), tag)]
    else:
        line = _LINE_END.match(body, place)
        edits = [(place, place, (line[1] + line[2] if line else b"") + tag)]
    edits += [(*_with_its_line(body, *span), b"") for span in spans]
    if (
        (xml := page.prologue)
        and xml.kind == "xml"
        and whatwg_name(xml.label) != whatwg_name(label)
    ):
        edits.append((xml.label_start - shift, xml.label_end - shift, label.encode()))
    for start, end, text in sorted(edits, reverse=True):
        body = body[:start] + text + body[end:]
    return mark + body, label


def with_forms_pinned(data: bytes, named: Target | None = None) -> tuple[bytes, str]:
    """With forms and links that will send its present encoding, even once it is converted."""
    label = _label(PageFacts(data, None), named)
    name = whatwg_name(label)
    target = target_of(find_target(label).charset, name)

    def escaped(found: re.Match[bytes]) -> bytes:
        return found[1] + escape_query(decoding.decode(found[3], target.charset), target).encode()

    def pinned(found: re.Match[bytes]) -> bytes:
        if (element := found[2]) is None:
            return found[0]
        tag = found[0] if found[0].isascii() else _QUERY.sub(escaped, found[0])
        if element.lower() == b"form" and b"accept-charset" not in tag.lower():
            return b'<%b accept-charset="%b"%b' % (element, label.encode(), tag[len(b"<form") :])
        return tag

    return _TAG_OR_CODE.sub(pinned, data), label


def _label(page: PageFacts, named: Target | None) -> str:
    found = page.detection
    if found.charset is None:
        raise ValueError(f"not text, but {found.format or 'binary'} data")
    if found.plan.is_mixed or page.is_wide:
        what = "in several encodings" if found.plan.is_mixed else f"in {found.label}"
        raise ValueError(f"it is {what}, which no tag can declare; run 'ungarble convert' first")
    if named is not None:
        if not page.is_ascii and contradicts(found, named.charset):
            raise ValueError(f"it looks like {found.label}, not {named.label}; leave out -f")
        return _known(whatwg_name(named.label) and _spelling(named, page), named.charset)
    if page.is_ascii:
        return (page.choice.encoding or "utf-8").lower()
    if judge(found).plan is None:
        raise ValueError(f"{judge(found).reason}; name the encoding with -f")
    return _known(fixes.right_label(page), found.charset)


def _spelling(named: Target, page: PageFacts) -> str:
    if named.charset.name == "iso8859_8" and page.detection.charset is named.charset:
        return page.detection.label or named.label  # which tells visual from logical order
    return whatwg_name(named.label) or named.label


def _known(label: str | None, charset: Charset) -> str:
    if label is None or label == "replacement" or charset.is_wide:
        raise ValueError(f"browsers cannot read {charset.label}; run 'ungarble convert' first")
    return label.lower()


def _place(body: bytes, size: int, has_meta: bool) -> int:
    """After <head>; or, if long comments push that out of the prescan, after an earlier tag."""
    places, at = [], 0
    while opening := _OPENING.match(body, at):
        at = opening.end()
        if opening[1] or opening[0].startswith(b"<?xml"):
            places.append(at)
    if not places and not has_meta and _GENERATED.match(body):
        raise ValueError("its head comes from another file, or from code; declare it there")
    early = [place for place in places if place + size < PRESCAN_BYTES and body[:place].isascii()]
    return early[-1] if early else places[0] if places else 0


def _with_its_line(body: bytes, start: int, end: int) -> tuple[int, int]:
    """The span of a tag, and the line end before it if it stands alone on its line."""
    before = body[max(start - 200, 0) : start]
    is_alone = before.rstrip(b" \t").endswith((b"\n", b"\r")) and _LINE_END.match(body, end)
    if not is_alone:
        return start, end
    kept = before.rstrip(b" \t").removesuffix(b"\n").removesuffix(b"\r")
    return start - (len(before) - len(kept)), end
