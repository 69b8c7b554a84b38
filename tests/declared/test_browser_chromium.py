"""`browser_encoding` against Chromium itself."""

import itertools
import random

import pytest

from tests.chromium import chromium, page, site  # noqa: F401
from tests.declared.test_browser import CHROMIUM_DEPARTS, html5lib_cases
from ungarble.charsets import tables
from ungarble.declared.browser import browser_choice

# An undeclared frame inherits its parent's encoding. No case declares this one, so seeing it
# means that Chromium found no declaration.
INHERITED = "ISO-8859-14"
LOAD_FRAMES = """async (urls) => {
    const seen = [];
    const load = async (first, step) => {
        const frame = document.body.appendChild(document.createElement("iframe"));
        frame.sandbox = "allow-same-origin";
        frame.hidden = true;
        for (let index = first; index < urls.length; index += step) {
            await new Promise((loaded) => { frame.onload = loaded; frame.src = urls[index]; });
            seen[index] = frame.contentDocument.characterSet;
        }
    };
    await Promise.all([0, 1, 2, 3].map((first) => load(first, 4)));
    return seen;
}"""
META = b"<meta charset=koi8-r>"
XML = b'<?xml version="1.0" encoding="iso-8859-5"?>'


@pytest.fixture
def shown_as(page, site):  # noqa: F811
    """The encoding that Chromium uses for each (body, Content-Type); None where it finds none."""
    page.goto(site.add(b"<body>", f"text/html; charset={INHERITED}"))

    def load(cases):
        names = page.evaluate(LOAD_FRAMES, [site.add(*case) for case in cases])
        return [None if name == INHERITED else name for name in names]

    return load


def disagreements(shown_as, cases):
    wrong = []
    for (body, content_type), shown in zip(cases, shown_as(cases), strict=True):
        choice = browser_choice(body, content_type=content_type)
        expected = choice.encoding or choice.default
        # Under an unknown charset a frame does not inherit: Chromium guesses, from ASCII here.
        if expected is None and content_type and content_type.endswith("=None"):
            expected = "windows-1252"
        if expected != shown:
            wrong.append((body[:100], body[100:][-100:], content_type, choice.encoding, shown))
    return wrong


def as_html(bodies):
    return [(body, "text/html") for body in bodies]


def test_order_of_bom_header_meta_and_xml_declaration(shown_as):
    cases = [
        (bom + prolog + b"<html>" + meta + b"</html>", media + charset)
        for bom, prolog, meta, media, charset in itertools.product(
            [b"", b"\xef\xbb\xbf"],
            [b"", XML],
            [b"", b'<meta charset="koi8-r"/>'],
            ["text/html", "application/xhtml+xml", "text/xml", "text/plain", "application/json"],
            ["", "; charset=gbk", "; charset=None"],
        )
    ]
    for codec, start in itertools.product(["utf-16-le", "utf-16-be"], ["\ufeff", "<?xml?>"]):
        body = f"{start}<html></html>".encode(codec)
        cases += [(body, "text/html"), (body, "text/html; charset=gbk")]
    cases.append(("\ufeff<html>".encode("utf-32-le"), "text/html"))
    assert disagreements(shown_as, cases) == []


def test_depth_of_the_meta(shown_as):
    openings = [b"<head>", b"<head>text", b"<body>", b"<head></head>", b"<head><div>"]
    bodies = [
        opening.ljust(offset) + META
        for opening, offset in itertools.product(openings, [1000, 1023, 1024, 2000, 131072])
    ]
    tags = b"script noscript style link meta object title base html head template svg rss p"
    for tag in tags.split():
        bodies += [form.replace(b"X", tag).ljust(2000) + META for form in (b"<X></X>", b"<X>")]
    bodies.append(b"<script>" + b"a<b;" * 250_000 + b"</script>" + META)
    assert disagreements(shown_as, as_html(bodies)) == []


def test_what_hides_a_meta(shown_as):
    raw = b"script style title textarea xmp iframe noembed noframes noscript plaintext template"
    bodies = [b"<%s>%s</%s><meta charset=gbk>" % (tag, META, tag) for tag in raw.split()]
    before = [
        *[b"<!-->", b"<!--->", b"<!--!>", b"<!----!>", b"<!-- -- >", b"<!-- >", b"<![CDATA["],
        *[b"<?php ", b"<?php ?>", b"</ ", b"</>", b"<", b"<a b='", b"<a b='>", b"</a b='>"],
        *[b"<script><!--</script>", b"<script><!--<script></script>", b"<title/>"],
        *[b"<script><!--<script></script></script>", b"<script><!--<script>--></script>"],
        *[b"<script></scripts>", b"<SCRIPT></ScRiPt\n>", b"`code`\n\n", b"<p>`code`\n\n"],
        *[b"<rss>", XML + b"<feed>", b"<meta charset=x>" * 100],
    ]
    assert disagreements(shown_as, as_html(bodies + [text + META for text in before])) == []


def test_forms_of_meta_and_xml_declaration(shown_as):
    attributes = [
        *[b"charset=koi8-r charset=gbk", b"charset=' koi8-r '", b"charset=koi8-r/", b"charset"],
        *[b"charset=koi8&#45;r", b"charset='&quot;gbk&quot;'", b"/charset=gbk", b"charset=utf8"],
        *[b"charset=utf-16", b"charset=x-user-defined", b"charset=iso-2022-kr", b"charset=cp437"],
        *[b"content='charset=gbk'", b"content='charset=gbk' http-equiv=content-type charset=x"],
        b"content='charset=gbk' content='x' http-equiv=content-type",
        b"content='x' content='charset=gbk' http-equiv=content-type",
    ]
    contents = [
        *[b"charset = gbk;x", b"charset='gbk", b"charset='gbk'x", b"charsetcharset=gbk"],
        *[b"charset=&quot;gbk&quot;", b"charset=gbk,x", b"charset=x; charset=gbk", b"charset="],
    ]
    attributes += [b'http-equiv="Content-Type" content="%s"' % content for content in contents]
    bodies = [b"<meta %s>" % text for text in attributes]
    bodies += [b" " + XML, XML.upper(), XML.replace(b"encoding", b"Encoding"), XML[:-2]]
    values = [b" = 'gbk'", b"=gbk", b"=' gbk'", b"='utf-16'", b"='x-user-defined'", b"='x'"]
    bodies += [b"<?xml encoding%s?><p>" % value for value in values]
    assert disagreements(shown_as, as_html(bodies)) == []


def test_forms_of_header(shown_as):
    endings = [
        *[';Charset="GBK"', "; charset='gbk'", " charset=gbk", "; charset = gbk", "; charset= gbk"],
        *['; charset=" gbk "', '; charset="gbk', '; charset="g\\bk"x', "; charset=gbk x"],
        *["; charset=gbk;", "; charset=gbk; charset=big5", "; charset=; charset=big5"],
        *["; charset=x; charset=big5", '; charset=""; charset=big5', "; xcharset=gbk"],
        *["; charset=gbk, text/html", "; charset=gbk, text/html; charset=big5", ", charset=gbk"],
        *["; charset=gbk, text/html; charset=x", "; charset=gbk, text/plain", "; charset=gbk, */*"],
        *['; a="; charset=gbk"', '; a=","; charset=gbk', "; charset=gbk,big5", "; charset:gbk"],
        *["; charset=utf-16", "; charset=x-user-defined", "; charset=hz-gb-2312"],
    ]
    cases = [(b"<html>" + META, "text/html" + ending) for ending in endings]
    cases += [(b"<html>" + META, header) for header in (None, "", "charset=gbk", "TEXT/HTML")]
    assert disagreements(shown_as, cases) == []


def test_a_label_of_every_encoding(shown_as):
    labels = [each[0] for name, each in tables.browser_labels().items() if name != INHERITED]
    bodies = [b"<meta charset='%s'>" % label.encode() for label in labels]
    assert disagreements(shown_as, as_html(bodies)) == []


def test_random_tag_soup(shown_as):
    pieces = [
        *[b"<!--", b"-->", b"<script>", b"</script>", b"<title>", b"</title>", b"<p>", b"<a b="],
        *[b"'", b'"', b">", b"<", b"</", b"<!", b"-", b"x", b" " * 600, b"<meta ", b"charset=gbk "],
        *[META, b"<meta charset=big5>", b"<meta charset=x>"],
    ]
    choose = random.Random(1).choices
    bodies = [b"".join(choose(pieces, k=12)) for _ in range(120)]
    assert disagreements(shown_as, as_html(bodies)) == []


def test_style_sheets(page, site):  # noqa: F811
    rules = [b'@charset "koi8-r";', b"@charset 'koi8-r';", b' @charset "koi8-r";', b""]
    rules += [b'@CHARSET "koi8-r";', b'@charset "koi8-r" ;', b'@charset "utf-16";']
    rules += [b'@charset " koi8-r";']
    for rule, content_type in itertools.product(rules, ["text/css", "text/css; charset=cp1251"]):
        sheet = rule + b'p { font-family: "\xd0\xb6" }'
        link = f"<link rel=stylesheet href={site.add(sheet, content_type)}><p>"
        page.goto(site.add(link.encode(), f"text/html; charset={INHERITED}"))
        shown = page.evaluate("getComputedStyle(document.querySelector('p')).fontFamily")
        encoding = browser_choice(sheet, content_type=content_type).encoding or INHERITED
        assert shown.strip('"') == b"\xd0\xb6".decode(encoding), (rule, content_type)


def test_html5lib_suite(shown_as, shared_data):
    cases = html5lib_cases(shared_data)
    shown = shown_as(as_html(body for body, _ in cases.values()))
    departures = {}
    for (name, (body, expected)), encoding in zip(cases.items(), shown, strict=True):
        assert browser_choice(body).encoding == encoding, name
        if (encoding or "windows-1252") != expected:
            departures[name] = encoding
    assert departures == CHROMIUM_DEPARTS
