"""Hostile input for the compiled modules, which index bytes without checks."""

import random
import re

import pytest

from ungarble.html.parsing import parse
from ungarble.html.rendering import clean, collapse, render
from ungarble.html.thinning import formatting_fits, thin

NAMES = "a b div p ul li h1 br pre listing script style title svg math sup xmp table td x-y"
PIECES = [
    *(form.format(name) for name in NAMES.split() for form in ("<{}>", "</{}>", "<{}", "<{}/>")),
    *("<", "</", "<!", "<!--", "-->", "--!>", "<?", "<![CDATA[", ">", "=", "'", '"', "&", "&#13;"),
    *("&nbsp;", "&am", " ", "\n", "\r", "\0", "\x1e", "\xa0", "\xad", "\u3000", "\u2003", "é", "x"),
    "<div>" * 40,
    "</div>" * 40,
]


def pages(seed, number):
    chance = random.Random(seed)
    for _ in range(number):
        yield "".join(chance.choices(PIECES, k=chance.randrange(12)))


@pytest.mark.parametrize("seed", range(3))
def test_thinning_never_outgrows_its_input(seed):
    chance = random.Random(seed)
    for page in pages(seed, 4000):
        data = page.encode()
        for cut in (data, data[: chance.randrange(len(data) + 1)] + chance.randbytes(1)):
            assert len(thin(cut)) <= len(cut)


@pytest.mark.parametrize("seed", range(3))
def test_rendering_and_collapsing_give_trimmed_text(seed):
    for page in pages(seed, 3000):
        clean(root := parse(page).root)
        for text in (render(root), collapse(page.encode())):
            assert text == text.rstrip(" \n\t") and "\0" not in text


def test_the_bound_on_formatting_reads_only_its_page():
    chance = random.Random(2)
    pieces = [*b"< <a <b <FONT <bx > = ' \" x=\" x=' / x".split(), b" ", b"\0", b"\xff"]
    for _ in range(5000):
        page = b"".join(chance.choices(pieces, k=chance.randrange(12)))
        assert formatting_fits(page, 100, 0) == (not re.search(rb"<(?:a|b|FONT)(?![a-z])", page))


def test_the_bound_on_formatting_counts_each_link_alone():
    assert formatting_fits(b'<a href="a>b">' * 9 + b"<b><i>", 100, 250)
    for page in (b"<b><i><u>", b'<a href="%b">' % (b">" * 200), b"<a '='%b'>" % (b">" * 200)):
        assert not formatting_fits(page, 100, 250)
