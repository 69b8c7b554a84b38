"""Every page of the lab: a grid, and one page for each fault that the grid does not have.

The grid crosses true encoding, header, <meta> tag, its offset and BOM. What to expect of each
page follows from which labels were made wrong, and where they were put.
"""

import gzip
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from ungarble.audit.lab.pages import (
    BOM,
    CHINESE,
    CYRILLIC,
    JAPANESE,
    LOOK,
    UTF8,
    WESTERN,
    Case,
    Sample,
    described,
    document,
    facts_of,
    meta_tag,
    padding,
    with_meta_at,
)
from ungarble.audit.results import Severity

Expected = dict[str, Severity]

_GZIP_HEAD, _GZIP_FLAGS, _HAS_COMMENT = 10, 3, 0x10  # RFC 1952
_META = meta_tag("utf-8")
_UNSENT: Expected = {"no-header-charset": "warning"}
_LEGACY: Expected = {"legacy-encoding": "info"}
_PURPOSES = {
    "clean": "UTF-8 with a true header and a true, early tag: how every page should be.",
    "title-first": "A title beyond ASCII comes before the tag, which makes lxml ignore the tag.",
    "ascii-title-first": "An ASCII title comes before the tag, which harms no reader so far.",
    "comment-first": "A comment beyond ASCII comes before the tag, so lxml ignores the tag.",
    "meta-in-body": "The tag is in the body, but within the first 1,024 bytes.",
    "late-meta-after-div": "A <div> ends the head, and the tag comes after byte 1,024.",
    "second-meta-same": "A second tag repeats the first.",
    "second-meta-other": "A second tag says koi8-r. The first one counts.",
    "meta-in-comment": "The only tag is inside a comment, where it does not count.",
    "meta-in-script": "The only tag is inside a script, where it does not count.",
    "utf8-in-meta": "The tag spells the label without its hyphen.",
    "utf8-in-header": "The header spells the label without its hyphen.",
    "x-sjis": "An old label that browsers know, but many libraries do not.",
    "utf-16-in-meta": "The tag says UTF-16, which browsers take to mean UTF-8.",
    "unknown-in-header": "The header's label names no encoding, so the tag counts.",
    "unknown-in-meta": "The tag has a label that browsers do not know.",
    "three-encodings": "The header, the tag and the bytes each have another encoding.",
    "gb2312": "The label gb2312, on text that GB2312 can hold.",
    "gbk-under-gb2312": "The label gb2312, on text with a character that only GBK has.",
    "euro-under-latin-1": "The label iso-8859-1, on text with signs that only windows-1252 has.",
    "circled-under-shift_jis": "The label shift_jis, on text with a sign that Windows added to it.",
    "utf-16": "A page in UTF-16, with its BOM.",
    "ascii": "Plain ASCII with no label at all.",
    "ascii-in-conflict": "The header and the tag disagree, on plain ASCII.",
    "mixed": "A UTF-8 page whose last line is in windows-1252.",
    "mojibake": "A UTF-8 page whose last line was garbled before it was stored.",
    "cut-character": "A UTF-8 page whose last line ends in half a character.",
}


def _case(
    name: str,
    sample: Sample,
    header: str | None,
    meta: str | None,
    browser: str | None,
    findings: Expected,
    **places: str,
) -> Case:
    """The tag goes first in the head, unless `places` put one elsewhere."""
    tag = meta_tag(meta) if meta else ""
    html = document(sample, **(places or {"head": tag}))
    mark = "\N{ZERO WIDTH NO-BREAK SPACE}" if sample.codec.startswith("utf-16") else ""
    body = (mark + html).encode(sample.codec)
    offset = body.index(tag.encode(sample.codec)) if meta else None
    return Case(name, sample, body, header, meta, offset, browser, findings)


def _placement() -> Iterator[Case]:
    plain = UTF8._replace(title="Menu")
    after_text: Expected = {"text-before-meta": "warning"}
    in_body: Expected = {"meta-in-body": "warning", **_UNSENT}
    yield _case("clean", UTF8, "utf-8", "utf-8", "UTF-8", {})
    yield _case("title-first", UTF8, "utf-8", "utf-8", "UTF-8", after_text, after_title=_META)
    ascii_first: Expected = {"text-before-meta": "info"}
    yield _case(
        "ascii-title-first", plain, "utf-8", "utf-8", "UTF-8", ascii_first, after_title=_META
    )
    comment = f"<!-- \N{COPYRIGHT SIGN} -->{_META}"
    yield _case("comment-first", UTF8, "utf-8", "utf-8", "UTF-8", after_text, head=comment)
    yield _case("meta-in-body", UTF8, None, "utf-8", "UTF-8", in_body | after_text, body=_META)
    late: Expected = in_body | {"late-meta": "error"}
    after_div = f"<div></div>{padding(1500)}{_META}"
    yield _case("late-meta-after-div", UTF8, None, "utf-8", None, late, head=after_div)
    same: Expected = {"duplicate-meta": "info"}
    yield _case("second-meta-same", UTF8, "utf-8", "utf-8", "UTF-8", same, head=_META * 2)
    other: Expected = {"duplicate-meta": "warning"}
    rivals = _META + meta_tag("koi8-r")
    yield _case("second-meta-other", UTF8, "utf-8", "utf-8", "UTF-8", other, head=rivals)
    hidden: Expected = {"undeclared": "error", **_UNSENT}
    yield _case("meta-in-comment", UTF8, None, None, None, hidden, head=f"<!-- {_META} -->")
    script = f"<script>'{_META}'</script>"
    yield _case("meta-in-script", UTF8, None, None, None, hidden, head=script)


def _labels() -> Iterator[Case]:
    odd: Expected = {"nonstandard-label": "warning"}
    yield _case("utf8-in-meta", UTF8, "utf-8", "utf8", "UTF-8", odd)
    yield _case("utf8-in-header", UTF8, "utf8", "utf-8", "UTF-8", odd)
    yield _case("x-sjis", JAPANESE, "x-sjis", "x-sjis", "Shift_JIS", odd | _LEGACY)
    yield _case("utf-16-in-meta", UTF8, None, "utf-16", "UTF-8", odd | _UNSENT)
    yield _case("unknown-in-header", UTF8, "none", "utf-8", "UTF-8", odd | _UNSENT)
    unknown: Expected = {"undeclared": "error", **odd, **_UNSENT, **_LEGACY}
    yield _case("unknown-in-meta", CYRILLIC, None, "win-1251", None, unknown)
    both: Expected = {"wrong-label": "error", "header-meta-conflict": "error"}
    yield _case("three-encodings", CYRILLIC, "utf-8", "koi8-r", "UTF-8", both | _LEGACY)
    narrow: Expected = {"narrow-label": "warning", **_LEGACY}
    yield _case("gb2312", CHINESE, "gb2312", "gb2312", "GBK", _LEGACY)
    rare = CHINESE._replace(text=f"{CHINESE.text}馆长：王喆。")
    yield _case("gbk-under-gb2312", rare, "gb2312", "gb2312", "GBK", narrow)
    yield _case("euro-under-latin-1", WESTERN, "iso-8859-1", "iso-8859-1", "windows-1252", narrow)
    circled = JAPANESE._replace(text=f"①{JAPANESE.text}")
    yield _case("circled-under-shift_jis", circled, "shift_jis", "shift_jis", "Shift_JIS", narrow)
    wide = UTF8._replace(label="UTF-16LE", codec="utf-16-le")
    yield _case("utf-16", wide, "utf-16", None, "UTF-16LE", _LEGACY)
    english = Sample("US-ASCII", "ascii", "Opening hours", "We open at seven and close at noon.")
    yield _case("ascii", english, None, None, None, {"undeclared": "warning", **_UNSENT})
    stale: Expected = {"header-meta-conflict": "warning", **_LEGACY}
    yield _case("ascii-in-conflict", english, "iso-8859-1", "utf-8", "windows-1252", stale)


def _damage() -> Iterator[Case]:
    clean = _case("", UTF8, "utf-8", "utf-8", "UTF-8", {})

    def adding(name: str, code: str, passage: bytes) -> Case:
        body = clean.body.replace(b"</body>", b"<p>" + passage + b" </p>\n</body>")
        return replace(clean, name=name, body=body, findings={code: "error"})

    french = "Le déjeuner est servi à midi près de la fenêtre."
    yield adding("mixed", "mixed-encodings", french.encode("cp1252"))
    yield adding("mojibake", "mojibake", french.encode().decode("cp1252").encode())
    yield adding("cut-character", "invalid-bytes", CHINESE.text.encode()[:-1] + b"...")


def _packed(clean: Case) -> Case:
    """It explains itself in the comment of its gzip header, which a browser shows as it is."""
    found: Expected = {"undecoded-compression": "error"}
    purpose = "The body is gzip data, and no Content-Encoding header says so."
    case = Case("gzip", UTF8, b"", "utf-8", None, None, "UTF-8", found, False, purpose)
    comment = (
        f"<title>Compressed by design</title>{LOOK}<h1>This page is garbled by design</h1>"
        f'{facts_of(case)}<p><a href="/">All cases</a></p>'
        "<p>What you have read is the comment of the gzip file. Its data follows:</p><plaintext>"
    )
    packed = gzip.compress(described(replace(case, body=clean.body), purpose).body, mtime=0)
    head, data = bytearray(packed[:_GZIP_HEAD]), packed[_GZIP_HEAD:]
    head[_GZIP_FLAGS] |= _HAS_COMMENT
    return replace(case, body=bytes(head) + comment.encode() + b"\0" + data)


_WINDOW = 1024
# Each text, with the wrong label that it gets and what browsers call that.
_TRUTHS = (
    (UTF8, "iso-8859-1", "windows-1252"),
    (CYRILLIC, "koi8-r", "KOI8-R"),
    (WESTERN, "utf-8", "UTF-8"),
    (JAPANESE, "windows-1252", "windows-1252"),
    (CHINESE, "utf-8", "UTF-8"),
)


class _Label(NamedTuple):
    written: str
    in_browser: str
    is_right: bool


def _grid() -> Iterator[Case]:
    for sample, wrong, wrong_in_browser in _TRUTHS:
        labels = (
            _Label(sample.label.lower(), sample.label, True),
            _Label(wrong, wrong_in_browser, False),
        )
        metas = [(label, offset) for label in labels for offset in _offsets(label)]
        for header, (meta, offset), has_bom in product(
            (None, *labels), [(None, 0), *metas], (False, True)
        ):
            yield _grid_case(sample, header, meta, offset, has_bom)


def _offsets(label: _Label) -> tuple[int, ...]:
    """First; the last place within the window, and the next; past BeautifulSoup's; far out."""
    last = _WINDOW - len(meta_tag(label.written))
    return 0, last, last + 1, 4096, 131_072


def _grid_case(
    sample: Sample, header: _Label | None, meta: _Label | None, offset: int, has_bom: bool
) -> Case:
    mark = BOM if has_bom else b""
    bom = _Label("utf-8", "UTF-8", sample is UTF8) if has_bom else None
    offset = max(offset, len(mark))
    html = with_meta_at(sample, meta.written, offset - len(mark)) if meta else document(sample)
    is_late = meta is not None and offset + len(meta_tag(meta.written)) > _WINDOW
    obeyed = bom or header or meta
    name = [sample.label.lower(), f"header-{header.written if header else 'none'}"]
    name += [f"meta-{meta.written}-at-{offset}" if meta else "meta-none", *["bom"] * has_bom]
    case = Case(
        "/".join(name),
        sample,
        mark + html.encode(sample.codec),
        header.written if header else None,
        meta.written if meta else None,
        offset if meta else None,
        obeyed.in_browser if obeyed else None,
        dict(_findings(sample, bom, header, meta, is_late)),
    )
    return described(case, _purpose(bom, header, meta, is_late))


def _purpose(bom: _Label | None, header: _Label | None, meta: _Label | None, is_late: bool) -> str:
    labels = {"BOM": bom, "header": header, "tag past byte 1,024" if is_late else "tag": meta}
    said = [
        f"a {'true' if each.is_right else 'false'} {name}" for name, each in labels.items() if each
    ]
    if len(said) < 2:
        return f"A page with only {said[0]}." if said else "A page with no label at all."
    return f"A page with {', '.join(said[:-1])} and {said[-1]}. Browsers obey the first of these."


def _findings(
    sample: Sample, bom: _Label | None, header: _Label | None, meta: _Label | None, is_late: bool
) -> Iterator[tuple[str, Severity]]:
    obeyed = bom or header or meta
    if obeyed is None:
        yield "undeclared", "error"
    elif not obeyed.is_right:
        yield "wrong-label", "error"
    if header and meta and header != meta:
        yield "header-meta-conflict", "error"
    if bom and any(label and label.written != bom.written for label in (header, meta)):
        yield "bom-conflict", "error"
    if is_late:
        yield "late-meta", "warning" if bom or header else "error"
    if header is None:
        yield "no-header-charset", "warning"
    if sample is not UTF8:
        yield "legacy-encoding", "info"


_SINGLE = [
    described(each, _PURPOSES[each.name]) for each in (*_placement(), *_labels(), *_damage())
]
CASES = {case.name: case for case in (*_SINGLE, _packed(next(_placement())), *_grid())}
