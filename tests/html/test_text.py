import json
import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ungarble
from ungarble.html import parsing
from ungarble.html.parsing import parse
from ungarble.html.rendering import collapse
from ungarble.html.text import (
    _HIGH_TRAILS,
    Style,
    _from_markup,
    extract,
    from_html,
    read,
    type_of_file,
)
from ungarble.html.thinning import thin


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("caf&eacute; &#x416; &amp;lt;", "café Ж &lt;"),
        ("<style>a{}</style>a<script>b</script><template>c</template><!-- d -->", "a"),
        ("a<svg><style>b</style></svg><iframe><p>c</iframe><select><option>d</select>", "a"),
        ("un<b>gar</b>b<wbr>l&shy;<a href=x>e</a>", "ungarble"),
        ("<ruby>漢<rp>(<rt>かん<rp>)</ruby>字", "漢字"),
        ("<h1>a</h1><p>b\n  c<br>d<br><br><br><br>e", "a\n\nb c\nd\n\ne"),
        (
            "a&nbsp; &nbsp;b&nbsp;!<p>&nbsp;</p><pre>c    d\n\n\n e</pre>",
            "a b\xa0!\n\nc    d\n\n\n e",
        ),
        ("<ol><li>a<li>b<ul><li>c</ul></ol>", "a\n\nb\n\nc"),
        ("<table><tr><th>a<td>b<tr><td>long cell<td>d</table>", "a\tb\n\nlong cell\td"),
        ("<table><tr><td><p>a<p>b<br>c<td>d</table>", "a\n\nb\nc\n\nd"),
        ("a<center>b</center>c<form>d</form><button>e</button>f", "a\n\nb\n\nc\n\nd\n\ne\tf"),
        ("<noscript>Turn on scripts</noscript><p>a", "a"),
        ("<noscript><p>a<p>b</noscript><script>c</script>", "a\n\nb"),
        ("<frameset><noframes><body><p>a</body></noframes></frameset>", "a"),
        ("<a><h2>a</h2></a><x-card><p>b</p></x-card>c", "a\n\nb\n\nc"),
        (
            "<xmp>a<b>&amp;</xmp>c&#13;d<!-- > -->&lt;&gt;<plaintext></p>",
            "a<b>&amp;\n\nc d<>\n\n</p>",
        ),
        ("<math><mi title='>'>a</mi><!--b>c--><?d e?></math>", "a"),
        ("&am<b>p; <<i>a> a</div>b", "&amp; <a> ab"),
        ("<script><!--<script></script>a</script>b", "b"),
        ("<span><svg></span>a", "a"),
        ("", ""),
    ],
)
def test_html_becomes_paragraphs(html, text):
    assert from_html(html).text == text


@pytest.mark.parametrize("opening", ["<div>", "<table><tr><td>", "<ul><li>", "<blockquote>"])
def test_deep_nesting_loses_nothing(opening):
    assert from_html(opening * 5000 + "deep").text == "deep"


PROSE = "A sentence of the article, long enough to count as prose, with commas. " * 5
STYLES = [Style(main, markdown) for main in (False, True) for markdown in (False, True)]


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("10<sup>3</sup> 10<sup>-<b>1</b></sup> H<sub>2</sub>O", "10³ 10⁻¹ H₂O"),
        ("e<sup>x+1</sup> 2<sup>2<sup>k</sup></sup> <sup>14</sup>C", "e^(x+1) 2^(2^k) ¹⁴C"),
        ("1<sup>st</sup> M<sup>me</sup> a<sup>®</sup> <sup>note</sup>", "1st Mme a® note"),
        ("<math><mfrac><mn>1</mn><mn>2</mn></mfrac></math>", "1/2"),
        ("3<math><mfrac><mn>1</mn><mn>2</mn></mfrac><mi>x</mi></math>", "3 1/2 x"),
        (
            "<math><semantics><msqrt><msup><mi>x</mi> <mn>2</mn></msup><mo>+</mo><mn>1</mn></msqrt>"
            "<annotation>tex</annotation></semantics></math>",
            "√(x²+1)",
        ),
    ],
)
def test_notation_keeps_its_meaning(html, text, style):
    assert from_html(f"<article><p>{PROSE}{html}.</article>", style).text == f"{PROSE}{text}."


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("code", ["  a:\n\n\t b", "<code>  <b>a</b>:<br><br>\t b\n</code>"])
def test_preformatted_text_keeps_its_indentation(code, style):
    block = "```\n  a:\n\n\t b\n```" if style.markdown else "  a:\n\n\t b"
    page = f"<article><p>{PROSE}<pre>{code}</pre></article>"
    assert from_html(page, style).text == f"{PROSE.strip()}\n\n{block}"


@pytest.mark.parametrize("main", [False, True])
def test_markdown(main):
    page = f"""<article><h2>Head</h2><p>{PROSE}<b>b</b> <a href=/x>l</a> <code>c</code> &lt;i>.
        <ol><li>one<li>two</ol><table><tr><th>a<th>b<tr><td>1<td>2</table></article>"""
    assert from_html(page, Style(main, markdown=True)).text == (
        f"## Head\n\n{PROSE}**b** [l](/x) `c` \\<i>.\n\n1. one\n2. two\n\n"
        "| a | b |\n| --- | --- |\n| 1 | 2 |"
    )


def test_markdown_undoes_a_table_that_lays_the_page_out():
    page = "<table><tr><td>menu<td><h1>a</h1><p>b</table>"
    assert from_html(page, Style(markdown=True)).text == "menu\n\n# a\n\nb"


@pytest.mark.parametrize("style", STYLES[:3])
def test_mojibake_is_repaired_before_its_soft_hyphens_go(style):
    text = f"{PROSE}Aquí está el índice, voilà todo."
    found = from_html(f"<p>{text.encode().decode('latin-1')}", style._replace(repair=True))
    assert (found.text, found.repaired) == (text, True)


@pytest.mark.parametrize(
    "opening",
    [
        "".join(
            f"<{name}>" * 3 for name in re.findall(r"\w+", "b big em font i s small strike tt")
        ),
        "".join(f"<b id={number}><!--</b>-->" for number in range(40)),
        "".join(f'<b a"{number}="></b>">' for number in range(40)),
        f"<a href={'x' * 10_000}>",
    ],
    ids=["plain", "comment", "quote", "link"],
)
def test_unclosed_formatting_is_not_copied_into_every_paragraph(opening):
    page = f"<p>{opening}" + "<p>x" * 30_000
    assert len(list(parse(page).root.descendants)) < 61_000
    assert parse(page).root.text == "x" * 30_000


def test_a_page_that_would_take_minutes_is_refused(monkeypatch):
    monkeypatch.setattr(parsing, "_TRIAL_SECONDS", 0)
    monkeypatch.setattr(parsing, "_TRIAL_SECONDS_A_CHARACTER", 0)
    with pytest.raises(parsing.TooManyTagsError, match="left open"):
        parse("<div>" * 600 + "<p>x" * 250_000)


def test_closed_formatting_stays_on_a_large_page():
    assert len(parse("<p><b>a<i>b</i></b>" * 5000).select("b i")) == 5000


def test_title_is_apart_from_the_text():
    assert from_html("<title> A\n &amp; B </title>c")[:2] == ("A & B", "c")
    assert from_html("<svg><title>icon</title></svg>c")[:2] == (None, "c")


def test_main_content_drops_menus_but_never_everything():
    prose = "A sentence of the article, long enough to count as prose, with commas. " * 6
    page = f"<nav><a href=/>Home</a></nav><article><p>{prose}</article><footer>Legal</footer>"
    assert from_html(page, Style(main=True)).text == prose.strip()
    assert from_html("<nav>Home</nav>", Style(main=True)).text == "Home"


@pytest.mark.parametrize(
    ("document", "content_type", "text"),
    [
        ("a <b>c</b>", "text/plain", "a <b>c</b>"),
        ("a <b>c</b>", None, "a c"),
        ("if a<b and\n\n  c>d:", "text/x-python", "if a<b and\n\n  c>d:"),
        ("1 < 2\n\n  3", None, "1 < 2\n\n  3"),
        ("a &amp; b", "TEXT/HTML; charset=x", "a & b"),
        ("<?xml version='1.0'?><html><p>a</p></html>", "application/xhtml+xml", "a"),
        ("<?xml version='1.0'?><a>1</a><b>2</b>", None, "<?xml version='1.0'?><a>1</a><b>2</b>"),
        ("<html><title/><script src='a'/><p>b</p></html>", "application/xhtml+xml", "b"),
        ("<?xml version='1.0'?><html><title/><p>b</p></html>", "text/html", "b"),
        ("\n<rss><title>a</title><link>x</link><title>b</title></rss>", "text/html", "a\n\nb"),
        (
            "<rss><title>a &amp;amp; b</title><link>x</link><summary/>"
            "<description>&lt;p>c&lt;/p></description><title><![CDATA[<i>d</i>]]></title></rss>",
            "application/rss+xml",
            "a & b\n\nc\n\nd",
        ),
    ],
)
def test_only_markup_is_parsed(document, content_type, text):
    body = document.encode()
    assert extract(document, content_type).text == text
    assert read(body, ungarble.detect(body), content_type).text == text


def test_file_names_say_what_is_html():
    assert [*map(type_of_file, ["A.HTM", "b.txt", "c.php"])] == ["text/html", "text/plain", None]


@given(st.text(" \t\n\r\x1e\x1f\xa0\u2003\u3000aé\u2010\u3001😀"))
def test_collapsing_keeps_words_and_leaves_no_runs(text):
    collapsed = collapse(text.encode())
    assert collapsed.split() == text.split()
    assert collapsed == collapsed.strip()
    assert set(re.findall(r"\s{2,}", collapsed)) <= {"\n\n"}


def test_thinning_leaves_only_structure_and_text():
    page = b"<div id='>'>\n  <a href=x>a</a><!-- b --><script>'</p>'</script>\n</div>\n<p>c"
    assert thin(page) == b"\x1e\x1ea\n\x1e\x1e<p>c"


# Not in a table outside its cells, where the parser moves text and leaves lone blanks behind.
_NAMES = """a b span div p ul li h1 h2 br pre script SCRIPT style title textarea xmp iframe noscript
    svg rt"""
_SIGNS = "<!-- --> --!> <! <? </ <![CDATA[ ]]> < > /> / - = ' \" & &amp amp; # 3 x é <svg/>"
_PIECES = [
    *(form.format(name) for name in _NAMES.split() for form in ("<{}>", "</{}>", "<{} ", "</{}")),
    *_SIGNS.split(),
    *(" ", "\n", "\r", "\0", "\xa0", "<table><td>", "<template>", "</template>", "<frameset>"),
]


@settings(max_examples=1000, derandomize=True)
@given(st.lists(st.sampled_from(_PIECES), min_size=4, max_size=24).map("".join))
def test_thinning_changes_no_text(html):
    assert from_html(html) == _from_markup(html)


def test_thinning_changes_no_text_of_nested_blocks():
    names = ["div", "p", "ul", "li", "h1", "h2", "nav", "table", "td", "button", "select"]
    chance = random.Random(0)

    def markup(depth):
        name = chance.choice(names[: chance.choice([4, 6, 11])])
        inner = "".join(markup(depth - 1) for _ in range(chance.randrange(3))) if depth else ""
        tags = [tag * (chance.random() < 0.9) for tag in (f"<{name}>", f"</{name}>")]
        return inner.join(tags) + chance.choice(["", "x", "y", "<br>"])

    for html in (markup(4) for _ in range(3000)):
        assert from_html(html) == _from_markup(html), html


@pytest.mark.parametrize("encoding", _HIGH_TRAILS)
def test_thinning_splits_no_multi_byte_character(encoding):
    letters = "".join(map(chr, range(0x4E00, 0x5200))).encode(encoding, "ignore").decode(encoding)
    body = "".join(f"{letter}b<a title={letter}>{letter}</a> " for letter in letters).encode(
        encoding
    )
    found = _from_markup(thin(body).decode(encoding))
    assert found.text.split() == [f"{letter}b{letter}" for letter in letters]


def test_thinning_changes_no_real_page(shared_data):
    listing = (shared_data / "real.jsonl").read_text("utf-8").splitlines()
    for name in [each["file"] for each in map(json.loads, listing) if each["kind"] == "html"]:
        body = (shared_data / "real" / name).read_bytes()
        whole = _from_markup(ungarble.decode(body))
        assert read(body, ungarble.detect(body), "text/html") == whole, name


def test_real_pages_and_feeds_all_give_text(shared_data):
    listing = (shared_data / "real.jsonl").read_text("utf-8").splitlines()
    names = [each["file"] for each in map(json.loads, listing) if each["kind"] in ("html", "feed")]
    for name in names:
        document = ungarble.decode((shared_data / "real" / name).read_bytes())
        text = extract(document, type_of_file(name)).text
        assert text, name
        assert "</rss>" not in text and "<![CDATA[" not in text, name


@pytest.mark.parametrize(
    "page",
    [
        "<h1>Notice</h1><p>Closed today.<pre>def f():\n    x\n</pre><ul><li>one<li>two</ul>",
        "<div>Line one<br>line two</div><table><tr><td>a<td>b</table>",
        "<div><h1>Poem</h1>"
        + "".join(f"Verse {n} of a long poem<br>and its second line<br><br>" for n in range(9)),
    ],
    ids=["short", "table", "breaks"],
)
def test_main_content_keeps_the_lines_of_a_page_without_an_article(page):
    for markdown in (False, True):
        assert from_html(page, Style(True, markdown)) == from_html(page, Style(False, markdown))
    framed = f"{page}<footer>Contact us</footer>"
    assert from_html(framed, Style(main=True)).text == from_html(page).text


def test_mathml_may_have_a_prefix_in_xhtml():
    page = (
        '<?xml version="1.0"?><html xmlns:mml="http://www.w3.org/1998/Math/MathML"><p><mml:math>'
        "<mml:mspace/><mml:mfrac><mml:mn>1</mml:mn><mml:mn>2</mml:mn></mml:mfrac></mml:math></p>"
    )
    assert extract(page).text == "1/2"
