"""Every page of the lab: the grid, and one for each fault that the grid does not have."""

import gzip
from collections.abc import Iterator
from dataclasses import replace

from ungarble.audit.lab.building import Case, Sample, document, meta_tag, padding
from ungarble.audit.lab.grid import grid
from ungarble.audit.lab.samples import CHINESE, CYRILLIC, JAPANESE, UTF8, WESTERN
from ungarble.audit.results import Severity

Expected = dict[str, Severity]

_META = meta_tag("utf-8")
_UNSENT: Expected = {"no-header-charset": "warning"}
_LEGACY: Expected = {"legacy-encoding": "info"}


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
    packed: Expected = {"undecoded-compression": "error"}
    body = gzip.compress(clean.body, mtime=0)
    yield Case("gzip", UTF8, body, "utf-8", None, None, "UTF-8", packed, is_readable=False)


CASES = {case.name: case for case in (*_placement(), *_labels(), *_damage(), *grid())}
