"""Which values of a script are passed through the function that pins an address."""

import random

import pytest

from ungarble.proxy.http import scripts
from ungarble.proxy.http.links import PageEditor
from ungarble.proxy.http.rewriting import Rewriter
from ungarble.transcode.targets import UTF8, find_target

KOI8 = find_target("koi8-r")
FUNCTION = scripts.pinned("location=u", KOI8).removeprefix("location=").removesuffix("(u)")


@pytest.mark.parametrize(
    "marked",
    [
        "top.location.href = «'?q=' + f['q'].value»;",
        "if (a) location = «u»\nelse location.replace(«v || w»)",
        "a.href = b.src = «'?a=' // it's\n + g(x, {y: [1]})»",
        "x.open('GET', «url», true); window.open(«u»)",
        "$.get(«'/?q=' + w», f); $.ajax({type: 'GET', url: «'/?q=' + w»})",
        "n = a / 2 / b; r = /['\"]/; location = «`?q=${w}`»",
        "function f() { return /'/.test(a) } location = «u»",
        # Left alone: not an address, already escaped, or not understood for certain.
        "fetch('?q=' + w); if (location == u) allocation = u",
        "location = '?q=' + encodeURIComponent(w) + '&r=' + Math.random()",
        "s = '?location=' + a + ',b'; /* location = u; */ // location = u;",
        "location = a ? b : c; a.src = new\nF; b.action = x => y",
        "if (a) /'/.test(b); s = 'location = u;' //'",
        "s = `a${`location = u;`}`",
        "s = 'open\nlocation = u",
    ],
)
def test_just_the_marked_values_are_wrapped(marked):
    script = marked.replace("«", "").replace("»", "")
    assert scripts.pinned(script, KOI8) == marked.replace("«", f"{FUNCTION}(").replace("»", ")")


def rewritten(*pieces, forms=KOI8):
    rewriter = Rewriter("html", UTF8, PageEditor(forms, UTF8))
    output = [b"".join(rewriter.feed(piece)) for piece in pieces]
    return b"".join([*output, *rewriter.feed(b"", final=True)])


def test_only_whole_javascript_of_a_changed_page_is_edited():
    start, end = b"<body><script>s = 'a", b";location = u;//'; location = v;</script>"
    assert rewritten(start + end).count(FUNCTION.encode()) == 1
    assert rewritten(start, end) == start + end
    assert rewritten(start + end, forms=UTF8) == start + end
    basic = b"<script language=VBScript>location = u</script>"
    assert rewritten(basic) == basic
    basic = b'<p onclick="vbscript:location = u">'
    assert rewritten(basic) == basic


def test_any_script_only_gains_the_function():
    pieces = ["location=", ".open(", ".ajax({url:", "${", *"()[]{}'\"`//*\\+,;uя \n"]
    chance = random.Random(1)
    for _ in range(5000):
        script = "".join(chance.choices(pieces, k=chance.randrange(16)))
        pinned = scripts.pinned(script, KOI8).replace(f"{FUNCTION}(", "")
        assert pinned.replace(")", "") == script.replace(")", "")
