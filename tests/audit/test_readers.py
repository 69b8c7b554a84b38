"""The model of each reader against the reader itself, on the lab's pages."""

import gzip
import re
import warnings

import html5lib
import httpx
import lxml.html
import pytest
import requests
from bs4 import BeautifulSoup
from html5lib._inputstream import HTMLBinaryInputStream
from scrapy.http import HtmlResponse

from tests.chromium import chromium, page  # noqa: F401
from ungarble.audit import audit_page
from ungarble.audit.lab import CASES, Lab
from ungarble.audit.lab.pages import (
    CHINESE,
    CYRILLIC,
    JAPANESE,
    WESTERN,
    Sample,
    document,
    meta_tag,
)
from ungarble.audit.readers import READERS
from ungarble.charsets import tables
from ungarble.charsets.labels import for_reading

BLANKS = " \t\r\n"
KOREAN = Sample("EUC-KR", "euc_kr", "도서관 안내", "다음 주 월요일에는 도서관이 문을 닫습니다.")


def in_tree(root):
    """The title and the known text."""
    return root.findtext(".//title"), root.findtext(".//h1")


def in_text(text):
    return tuple(
        text.partition(opening)[2].partition(closing)[0]
        for opening, closing in (("<title>", "</title>"), ('<h1 id="text">', "</h1>"))
    )


def by_soup(parser):
    def read(body):
        with warnings.catch_warnings(action="ignore"):
            soup = BeautifulSoup(body, parser)
        return tuple(tag and tag.get_text() for tag in (soup.title, soup.h1))

    return read


def by_lxml(body):
    try:
        return in_tree(lxml.html.fromstring(body).getroottree())
    except lxml.etree.ParserError:
        return None, None


PARSERS = {
    "bs4-html.parser": by_soup("html.parser"),
    "bs4-lxml": by_soup("lxml"),
    "bs4-html5lib": by_soup("html5lib"),
    "lxml": by_lxml,
    "html5lib": lambda body: in_tree(html5lib.parse(body, namespaceHTMLElements=False)),
}


def losses_joined(text):
    """Decoders differ in how many signs they give for one broken character."""
    return re.sub("\ufffd+", "\ufffd", text)


def disagreement(sight, sample, seen):
    """What the model got wrong of what a reader saw, if anything. A guess promises nothing."""
    title, text = ((part or "").strip(BLANKS) for part in seen)
    if sight.outcome == "guesses":
        return None
    is_right = (title, text) == (sample.title, sample.text)
    if is_right != (sight.outcome == "right") or (
        sight.title and losses_joined(sight.title) != losses_joined(title)
    ):
        return sight, title, text
    return None


def check(reader, audits, seen):
    """Damage that the lab adds lies outside the known text, so there only the title is held."""
    wrong = {}
    for name, saw in seen.items():
        sight, case = audits[name].readers[reader], CASES[name]
        if {"mixed-encodings", "invalid-bytes"} & set(case.findings):
            assert sight.outcome != "right"
            assert sight.title in (None, saw[0].strip(BLANKS))
        elif fault := disagreement(sight, case.sample, saw):
            wrong[name] = fault
    assert wrong == {}
    outcomes = [audits[name].readers[reader].outcome for name in seen]
    assert min(outcomes.count("right"), outcomes.count("garbled")) > len(seen) / 20


@pytest.mark.parametrize(
    ("reader", "client"), [("requests", requests.Session), ("httpx", httpx.Client)]
)
def test_http_clients(reader, client, lab, audits):
    with client() as session:
        seen = {name: in_text(session.get(lab.url + c.path).text) for name, c in CASES.items()}
    check(reader, audits, seen)


@pytest.mark.parametrize("reader", PARSERS)
def test_parsers(reader, audits):
    by_body = {body: PARSERS[reader](body) for body in {case.body for case in CASES.values()}}
    check(reader, audits, {name: by_body[case.body] for name, case in CASES.items()})


def test_scrapy(lab, audits):
    seen = {}
    for name, case in CASES.items():
        headers = {"Content-Type": case.content_type}
        seen[name] = in_text(HtmlResponse(lab.url, body=case.body, headers=headers).text)
    check("scrapy", audits, seen)


def test_prescan(audits):
    """html5lib's input stream is the standard's prescan, before any second parse."""
    seen = {}
    for name, case in CASES.items():
        stream = HTMLBinaryInputStream(case.body, transport_encoding=case.header, useChardet=False)
        encoding = stream.charEncoding[0].name
        seen[name] = in_text(HtmlResponse("http://a.test", body=case.body, encoding=encoding).text)
    check("prescan", audits, seen)


def test_chromium_on_declared_pages(page, lab, audits):  # noqa: F811
    skipped = ("windows-1251", "windows-1252", "gbk")  # their grids repeat those of the other two
    page.goto(f"{lab.url}/run?{'&'.join(f'skip={name}' for name in skipped)}")
    verdict = page.locator("output", has_text="Finished").text_content(timeout=120_000)
    seen = page.evaluate("window.seen")
    declared = {
        name: c.browser
        for name, c in CASES.items()
        if c.browser and c.is_readable and name.split("/")[0] not in skipped
    }
    assert {name: saw["encoding"] for name, saw in seen.items()} == declared
    garbled = sum(
        (CASES[name].sample.label != used and "ascii-in" not in name)
        or name in ("mixed", "mojibake", "cut-character")
        for name, used in declared.items()
    )
    assert f"Chromium on {len(declared)} of {len(declared)}." in verdict
    assert f"{len(declared) - garbled} of {len(declared)} declared pages right" in verdict
    assert page.locator("#garbled li").count() == garbled and f"{garbled} garbled" in verdict
    headings = ["Read otherwise than by Chromium: 0", f"Shown garbled: {garbled}"]
    assert page.locator("summary").all_text_contents() == headings
    check("browser", audits, {name: (saw["title"], saw["text"]) for name, saw in seen.items()})


def test_the_compressed_page_explains_itself(page, lab):  # noqa: F811
    page.goto(f"{lab.url}/case/gzip")
    assert CASES["gzip"].purpose in page.inner_text("table")
    assert CASES["clean"].sample.text in gzip.decompress(CASES["gzip"].body).decode()


def test_the_browser_test_says_when_the_server_stops(page):  # noqa: F811
    with Lab() as lab:
        page.route("**/case/meta-in-body", lambda route: route.abort("connectionrefused"))
        page.goto(f"{lab.url}/run")
        verdict = page.locator("output", has_text="Stopped").text_content()
    assert "the lab's server does not answer" in verdict


def test_chromium_on_undeclared_pages(page, lab, audits):  # noqa: F811
    for name, case in CASES.items():
        sight = audits[name].readers["browser"]
        if case.browser is None and case.sample.codec != "ascii":
            assert sight.outcome == "guesses"
        if case.browser is None and sight.title:
            page.goto(lab.url + case.path)
            assert page.title() == sight.title
            assert page.inner_text("#used") == page.evaluate("document.characterSet")
            assert page.inner_text("#expected") == case.sample.text


@pytest.mark.parametrize("reader", ["bs4-html.parser", "bs4-lxml", "lxml", "html5lib"])
def test_the_labels_that_each_parser_knows(reader):
    wrong = {}
    samples = dict.fromkeys(("windows-1251", "KOI8-R", "IBM866", "x-mac-cyrillic"), CYRILLIC)
    samples |= {"Shift_JIS": JAPANESE, "EUC-JP": JAPANESE, "GBK": CHINESE, "EUC-KR": KOREAN}
    samples |= dict.fromkeys(
        ("UTF-8", "windows-1252", "ISO-8859-15"), WESTERN._replace(text="Le dîner coûte 12 €.")
    )
    for name, sample in samples.items():
        for label in tables.browser_labels()[name]:
            body = document(sample, head=meta_tag(label)).encode(for_reading(name).name)
            sight = audit_page(body).readers[reader]
            if fault := disagreement(sight, sample, PARSERS[reader](body)):
                wrong[label] = fault
    assert wrong == {}


def test_every_reader_is_proved():
    assert set(READERS) == {*PARSERS, "requests", "httpx", "scrapy", "prescan", "browser"}
