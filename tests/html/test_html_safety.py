"""Hostile input for the compiled modules, which index bytes without checks."""

import random

import pytest

from ungarble.html.parsing import parse
from ungarble.html.rendering import clean, render
from ungarble.html.spacing import collapse
from ungarble.html.thinning import thin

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
