"""No bytes make the page scanner fail, hang or read out of bounds. Run it under ASan too."""

import random

import pytest

from ungarble.proxy.http import markup, urls
from ungarble.proxy.http.links import PageEditor, ProxiedSite
from ungarble.proxy.http.rewriting import Rewriter
from ungarble.transcode.targets import find_target

PIECES = [
    *b"< </ <! > /> <!-- --> - = ' \" ? # % %D %1b & &amp; &#1103; &yacy; <![CDATA[ ]]> ]]".split(),
    *b"<a href= <form </form </form> </for <base <script </script </scrip <style </style".split(),
    *b'<textarea <title text/html template" //old // //ol action= onclick= j v :'.split(),
    *[b"<xmp", b"<script type=", b"<script language=vbs>", b"<script type=json>"],
    *[b"javascript:", b" ", b"\n", b"\0", "я".encode(), "€".encode(), b"x" * 63],
]
OPENERS = [b"", b"<script>", b"<style>", b"<![CDATA[", b"<!-- x", b"<script type=text/html>"]


def soups(count, extra=()):
    chance = random.Random(1)
    for _ in range(count):
        yield chance, chance.choices([*PIECES, *extra], k=chance.randrange(30))


def test_parts_lie_in_order_within_any_bytes():
    for chance, pieces in soups(20_000, [b"\xff", b"\x80"]):
        data, needle = b"".join(pieces), chance.choice([b"", b"//old"])
        is_xml, is_last = chance.random() < 0.3, chance.random() < 0.5
        splitter = markup.MarkupSplitter(is_xml, chance.random() < 0.5)
        splitter.split(chance.choice(OPENERS), needle, False)
        parts, settled = splitter.split(data, needle, is_last)
        places = [0, *(place for part in parts for place in part[:2]), settled, len(data)]
        assert places == sorted(places), data
        assert markup.may_run_scripts(data) or b" onclick=" not in data
        assert settled == len(data) or not is_last


def test_any_page_is_rewritten_alike_however_it_is_cut():
    target, forms = find_target("cp1251"), find_target("koi8-r")
    site = ProxiedSite(
        urls.parse("http://old"), urls.parse("http://new"), target.charset, forms.charset
    )

    def rewritten(pieces):
        rewriter = Rewriter("html", target, PageEditor(forms, target, site))
        rewriter.edits_code = False  # an address in a script is not looked for across a cut
        output = [b"".join(rewriter.feed(piece)) for piece in pieces]
        return b"".join([*output, *rewriter.feed(b"", final=True)])

    for _, pieces in soups(1500):
        assert rewritten(pieces) == rewritten([b"".join(pieces)]), pieces


@pytest.mark.parametrize("size", [1, 2, 3, 7, 1000])
def test_scripts_and_comments_end_where_a_browser_ends_them(size):
    page = (
        "<script><!--\nw('<script></script><form>€</scripts>')//--></script>"
        "<!-- <form> --!><form>€<!--><form>"
    )
    rewriter = Rewriter("html", koi8 := find_target("koi8-r"), PageEditor(find_target("gbk"), koi8))
    pieces = [page[at : at + size].encode() for at in range(0, len(page), size)]
    output = [b"".join(rewriter.feed(piece)) for piece in pieces]
    assert b"".join([*output, *rewriter.feed(b"", final=True)]) == (
        b"<script><!--\nw('<script></script><form>\\u20ac</scripts>')//--></script>"
        b'<!-- <form> --!><form accept-charset="GBK">&#8364;<!--><form accept-charset="GBK">'
    )


@pytest.mark.parametrize(
    ("attribute", "euro"),
    [
        *[(each, "\\u20ac") for each in ("", "type=module", "src='a.html?type=vbs'")],
        *[(each, "&#8364;") for each in ('TYPE = "text/x-Template"', "language=VBScript")],
    ],
)
def test_only_javascript_gets_its_escapes(attribute, euro):
    page = f"<script {attribute}>€</script>"
    output = Rewriter("html", find_target("koi8-r")).feed(page.encode(), final=True)
    assert b"".join(output) == page.replace("€", euro).encode()


# At this size, anything but linear time would never finish.
@pytest.mark.parametrize(
    "unit",
    [
        b"<",
        b"</",
        b"<a ",
        b"<a b='",
        b"<!",
        b"<!--",
        b"<a>",
        b"<s",
        b"<style></style><!--",
        b"<a ?&a>",
        b"<script></script",
        b"=",
        b"= ",
    ],
)
def test_megabytes_of_one_construct(unit):
    data = unit * (2_000_000 // len(unit))
    assert markup.MarkupSplitter(False).split(data, b"//old", True)[1] == len(data)
    assert markup.may_run_scripts(data) == (b"script" in unit and b">" in unit)


@pytest.mark.parametrize(
    "page",
    [
        *["<SCRIPT>", "<script\nsrc=a>", "<!--[if IE]><script>", "<h:script>", "<iframe src=a>"],
        *["<frame/>", "<object>", "<embed src=a>", "<body onLoad =a>", "<a b=''onclick=a>"],
        *["<svg/onload=a>", "<a href=javascript:a>", '<a href = " JavaScript:a">'],
        *["<a href='java\nscript:a'>", "<a href=java&#115;cript:a>", "<a href=&#106;avascript:a>"],
    ],
)
def test_every_way_to_a_script_is_seen(page):
    assert markup.may_run_scripts(f"<p>text{page}".encode())


def test_a_page_without_scripts_is_not_taken_for_one():
    page = b"<noscript><frameset><a href=java.html?online=1 title='&copy;'>one = 1, a script"
    assert not markup.may_run_scripts(page)
