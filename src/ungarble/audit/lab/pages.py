"""The lab's known texts, and how a page is put together. Nothing in the lab asks the audit."""

from dataclasses import dataclass, replace
from html import escape
from typing import Any, NamedTuple

from ungarble.audit.results import Severity

BOM = b"\xef\xbb\xbf"
_OPENING = "<!doctype html>\n<html>\n<head>\n"
_LINE = "." * 79 + "\n"
_ABOUT = "<!--about-->"
LOOK = (
    '<meta name="viewport" content="width=device-width">\n'
    "<style>body { max-width: 46em; margin: 2em auto; padding: 0 1em; font: 16px/1.5 system-ui; } "
    "h1 { font-size: 22px; } th { width: 8em; text-align: left; vertical-align: top; } "
    "td { overflow-wrap: anywhere; } th, td { padding: 3px 8px 3px 0; }</style>"
)
_SCRIPT = 'document.getElementById("used").textContent = document.characterSet'


class Sample(NamedTuple):
    label: str  # the WHATWG name
    codec: str
    title: str
    text: str


@dataclass(frozen=True)
class Case:
    name: str
    sample: Sample
    body: bytes
    header: str | None  # the charset of the Content-Type
    meta: str | None
    meta_offset: int | None
    browser: str | None  # `document.characterSet` in Chromium; None where it guesses
    findings: dict[str, Severity]
    is_readable: bool = True  # whether the right encoding gives the sample's text
    purpose: str = ""

    @property
    def content_type(self) -> str:
        return f"text/html; charset={self.header}" if self.header else "text/html"

    @property
    def path(self) -> str:
        return f"/case/{self.name}"

    @property
    def has_bom(self) -> bool:
        return self.body.startswith((BOM, b"\xff\xfe", b"\xfe\xff"))

    @property
    def is_damaged(self) -> bool:
        """Whether its last line is garbled in every encoding."""
        return not self.findings.keys().isdisjoint(("mixed-encodings", "mojibake", "invalid-bytes"))

    def as_dict(self, root: str) -> dict[str, Any]:
        """An item of /cases.json."""
        return {
            "name": self.name,
            "purpose": self.purpose,
            "url": root + self.path,
            "encoding": self.sample.codec,
            "label": self.sample.label,
            "header": self.header,
            "meta": self.meta,
            "meta_offset": self.meta_offset,
            "bom": self.has_bom,
            "title": self.sample.title,
            "text": self.sample.text,
            "readable": self.is_readable,
            "damaged": self.is_damaged,
            "browser_encoding": self.browser,
            "findings": [{"code": c, "severity": s} for c, s in sorted(self.findings.items())],
        }


def described(case: Case, purpose: str) -> Case:
    """The case with a page that says what it tests, in ASCII, which no label can garble."""
    case = replace(case, purpose=purpose)
    before, after = (each.encode(case.sample.codec) for each in (_ABOUT, facts_of(case)))
    return replace(case, body=case.body.replace(before, after))


def facts_of(case: Case) -> str:
    meta = f"{meta_tag(case.meta)} at byte {case.meta_offset:,}" if case.meta else "none"
    findings = ", ".join(f"{code} ({severity})" for code, severity in case.findings.items())
    facts = {
        "Case": case.name,
        "It tests": case.purpose,
        "True encoding": case.sample.label,
        "Header": f"Content-Type: {case.content_type}",
        "Meta tag": meta,
        "BOM": "yes" if case.has_bom else "none",
        "Should happen": _expectation(case),
        "Audit finds": findings or "nothing",
    }
    rows = "".join(f"<tr><th>{name}<td>{escape(fact)}\n" for name, fact in facts.items())
    return f"<table>{rows}</table>"


def _expectation(case: Case) -> str:
    if not case.is_readable:
        return "A browser does not unpack it, and shows the compressed bytes as random signs."
    if case.sample.codec == "ascii":
        return "The text is right in any encoding that a browser takes."
    if case.browser is None:
        return "A browser finds no label and must guess. Chromium never guesses UTF-8."
    if case.browser != case.sample.label:
        return f"A browser reads it as {case.browser}, so the heading is garbled."
    rest = ", but the last line is garbled" if case.is_damaged else ""
    return f"A browser reads it as {case.browser}, so the heading is right{rest}."


def meta_tag(label: str) -> str:
    return f'<meta charset="{label}">'


def padding(size: int) -> str:
    """A comment of exactly this many bytes."""
    filler = size - len("<!---->")
    return f"<!--{(_LINE * (filler // len(_LINE) + 1))[:filler]}-->"


def with_meta_at(sample: Sample, label: str, offset: int) -> str:
    """At offset 0 the tag comes even before the doctype."""
    if offset == 0:
        return meta_tag(label) + document(sample)
    return document(sample, head=padding(offset - len(_OPENING)) + meta_tag(label))


def document(sample: Sample, *, head: str = "", after_title: str = "", body: str = "") -> str:
    """The expected text also stands in character references, which no encoding can garble.

    Each passage ends in a space, so that a wrong multi-byte decoder cannot swallow a "<".
    """
    expected = sample.text.encode("ascii", "xmlcharrefreplace").decode()
    return (
        f"{_OPENING}{head}\n<title>{sample.title} </title>{after_title}\n{LOOK}\n</head>\n"
        f"<body>{body}\n"
        f'<h1 id="text">{sample.text} </h1>\n'
        f'<p>It should read: <span id="expected">{expected}</span></p>\n'
        f'<p>This browser reads it as <b id="used">(no script)</b>.</p>\n{_ABOUT}\n'
        f'<p><a href="/">All cases</a></p>\n<script>{_SCRIPT}</script>\n</body>\n</html>\n'
    )


UTF8 = Sample(
    "UTF-8",
    "utf-8",
    "Café de la Gare – menü",
    "Le café ouvre à sept heures. Über die Brücke fährt ein Zug. Спасибо за заказ. 欢迎光临。",
)
CYRILLIC = Sample(
    "windows-1251",
    "cp1251",
    "Расписание поездов",
    "Утренний поезд отправляется в семь часов. Билеты можно купить в кассе или у проводника.",
)
WESTERN = Sample(
    "windows-1252",
    "cp1252",
    "Crêperie du Château",
    "Le déjeuner est servi à midi près de la fenêtre. L’entrée coûte 12 € et le dîner un peu plus.",
)
JAPANESE = Sample(
    "Shift_JIS",
    "cp932",
    "図書館のお知らせ",
    "来週の月曜日は休館します。返却する本は入口のポストに入れてください。",
)
CHINESE = Sample(
    "GBK",
    "gbk",
    "城市图书馆通知",
    "图书馆下周一闭馆一天，请读者把到期的图书放入门口的还书箱，谢谢大家的配合。",
)
