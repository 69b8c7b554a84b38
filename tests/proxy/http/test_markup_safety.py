"""No bytes make the page scanner fail, hang or read out of bounds. Run it under ASan too."""

import random

import pytest

from ungarble.proxy.http import markup, urls
from ungarble.proxy.http.links import PageEditor, Site
from ungarble.proxy.http.rewriting import Rewriter
from ungarble.transcode.targets import find_target

PIECES = [
    *b"< </ <! > /> <!-- --> - = ' \" ? # % %D %1b & &amp; &#1103; &yacy; <![CDATA[ ]]> ]]".split(),
    *b"<a href= <form </form </form> </for <base <script </script </scrip <style </style".split(),
    *b'<textarea <title text/html template" //old // //ol action= onclick= location='.split(),
    *[b"<xmp", b"<script type=", b"<script language=vbs>", b"<script type=json>"],
    *[b"javascript:", b".src=u", b" ", b"\n", b"\0", "я".encode(), "€".encode(), b"x" * 63],
]
CLOSERS = [b"", markup.SCRIPT, markup.STYLE, markup.CDATA, markup.COMMENT, markup.TEMPLATE]
CLOSERS += [markup.DATA]


def soups(count, extra=()):
    chance = random.Random(1)
    for _ in range(count):
        yield chance, chance.choices([*PIECES, *extra], k=chance.randrange(30))


def test_parts_lie_in_order_within_any_bytes():
    for chance, pieces in soups(20_000, [b"\xff", b"\x80"]):
        data, needle = b"".join(pieces), chance.choice([b"", b"//old"])
        is_xml, is_last = chance.random() < 0.3, chance.random() < 0.5
        parts, settled, _ = markup.split(data, chance.choice(CLOSERS), needle, is_xml, is_last)
        places = [0, *(place for part in parts for place in part[:2]), settled, len(data)]
        assert places == sorted(places), data
        assert markup.may_take_address(data) == (b"location" in data or b".src" in data)
        assert settled == len(data) or not is_last


def test_any_page_is_rewritten_alike_however_it_is_cut():
    target, forms = find_target("cp1251"), find_target("koi8-r")
    site = Site(urls.parse("http://old"), urls.parse("http://new"), target.charset, forms.charset)

    def rewritten(pieces):
        rewriter = Rewriter("html", target, PageEditor(forms, target, site))
        rewriter.edits_code = False  # an address in a script is not looked for across a cut
        output = [b"".join(rewriter.feed(piece)) for piece in pieces]
        return b"".join([*output, *rewriter.feed(b"", final=True)])

    for _, pieces in soups(1500):
        assert rewritten(pieces) == rewritten([b"".join(pieces)]), pieces


# At this size, anything but linear time would never finish.
@pytest.mark.parametrize(
    "unit",
    [b"<", b"</", b"<a ", b"<a b='", b"<!", b"<!--", b"<a>", b"<a ?&a>", b"<script></script"],
)
def test_megabytes_of_one_construct(unit):
    data = unit * (2_000_000 // len(unit))
    assert markup.split(data, b"", b"//old", False, True)[1] == len(data)
