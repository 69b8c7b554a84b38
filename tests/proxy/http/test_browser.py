"""In Chromium, the origin gets the same bytes through the proxy as without it.

The site has a host name, since browsers tell 127.0.0.1 more about a request than they tell others.
"""

import hashlib
import os
import re
import shutil
from base64 import b64encode
from contextlib import nullcontext
from pathlib import Path
from urllib.parse import quote

import pytest

from tests.chromium import QUIET, _missing
from tests.proxy.http.origin import RUSSIAN
from tests.proxy.http.programs import free_port, proxy
from ungarble.charsets import decoding, labels
from ungarble.charsets.tables import browser_labels
from ungarble.proxy.http import negotiation
from ungarble.proxy.http.links import PageEditor
from ungarble.proxy.http.rewriting import Rewriter
from ungarble.transcode.forms import target_of
from ungarble.transcode.targets import UTF8

LABELS = ["windows-1251", "UTF-8", "auto"]
FAITHFUL = LABELS[1:]  # on a legacy port, a page with scripts is converted
LISTEN = [f"--listen=0={label}" for label in LABELS]
KOI8_PAGE = "text/html; charset=koi8-r"
TYPED = "Съешь ещё ─ € булок"


@pytest.fixture(scope="module")
def page():
    from playwright.sync_api import sync_playwright

    executable = shutil.which(os.environ.get("CHROMIUM", "chromium")) or _missing("no Chromium")
    names = "--host-resolver-rules=MAP site.test 127.0.0.1, MAP * ~NOTFOUND"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=executable, args=[*QUIET, names, "--no-proxy-server"]
        )
        yield browser.new_page(locale="en-US")
        browser.close()


@pytest.fixture(scope="module")
def ports(origin):
    with proxy("reverse", origin.url, *LISTEN) as process:
        yield {"direct": origin.server_port, **process.ports}


@pytest.fixture(scope="module")
def converting(origin):
    with proxy("reverse", origin.url, "--listen=0", "--always-convert") as process:
        yield process.port


def visit(page, port, path):
    page.goto(f"http://site.test:{port}{path}")


def arrival(origin, start, path):
    """The query and body of the request for `path`, without the random boundary of a form."""
    (seen,) = (each for each in origin.seen[start:] if each.path.partition("?")[0] == path)
    return seen.path, re.sub(rb"WebKitFormBoundary\w+", b"", seen.body)


SCRIPTS = [
    "fetch(U, {method: 'POST', body: new URLSearchParams({имя: W})})",
    "fetch(U + '?' + new URLSearchParams({q: W}))",
    "fetch(U + '?q=' + W)",
    "fetch(U, {method: 'POST', body: new FormData(document.forms[0])})",
    "fetch(U, {method: 'POST', body: new URLSearchParams(new FormData(document.forms[0]))})",
    "fetch(U, {method: 'POST', body: JSON.stringify({q: W})})",
    "fetch(U + '?q=' + encodeURIComponent(W), {referrerPolicy: 'no-referrer'})",
    "xhr('GET', U + '?q=' + encodeURIComponent(W))",
    "xhr('GET', U + '?q=%C4%C1')",
    "fetch('PATH?q=да')",
    "xhr('GET', 'PATH?q=да')",
    "xhr('GET', U + '?q=' + W + '&e=' + encodeURIComponent(W) + '&lacking=\\u20ac\\ud83d\\ude00')",
    "xhr('GET', `${U}?q=${W}#${W}`)",
    "new Promise(r => { let i = new Image; i.onerror = r; i.src = U + '?q=' + W })",
    "new Promise(r => { let s = new EventSource(U + '?q=' + W); s.onerror = () => r(s.close()) })",
    "xhr('POST', U, 'q=' + encodeURIComponent(W))",
    "xhr('POST', U, 'q=%C4%C1')",
    "new Promise(r => { let i = new Image; i.onerror = r; i.src = U + '?q=' + encodeURI(W) })",
    "new Promise(r => { let i = new Image; i.onerror = r; i.src = 'PATH?q=да' })",
    "new Promise(r => { let x = new XMLHttpRequest; x.onload = r;"
    " x.open('GET', 'PATH?q=да'); x.send() })",
    "new Promise(r => new WebSocket(`ws://${location.host}${U}?q=${encodeURIComponent(W)}`)"
    ".onclose = r)",
    "$.get(U, 'q=' + W)",
    "$.get(U + '?q=' + W)",
    "$.ajax({url: U, data: 'q=' + W})",
    "$.ajax({url: U, data: {q: W}, method: 'POST'})",
    "$.post(U, $('form').serialize())",
    "fromFile(U)",
    "new Promise(r => $('<iframe name=f>').appendTo('body')[0].onload = r,"
    " setTimeout(() => $(`<form target=f action=${U}><input name=q value=${W}>`)"
    ".appendTo('body').submit()))",
    "new Promise(r => $('<iframe name=g>').appendTo('body')[0].onload = r,"
    " setTimeout(() => $(`<form target=g method=post accept-charset=utf-8 action=${U}>"
    "<input name=q value=Москва><input type=hidden name=_charset_>`).appendTo('body').submit()))",
    "new Promise(r => { let i = new Image; i.onerror = r; i.setAttribute('src', U + '?' + W) })",
]
JQUERY = Path("/usr/share/javascript/jquery/jquery.min.js")
XHR = """const xhr = (method, url, body) => new Promise(done => {
    const x = new XMLHttpRequest; x.open(method, url); x.onloadend = done;
    x.setRequestHeader('Content-Type', 'application/x-www-form-urlencoded'); x.send(body) });"""


def test_what_scripts_send(page, origin, ports):
    paths = [origin.add(b"", None) for _ in SCRIPTS]
    calls = "".join(
        f"U = '{path}'; await {script.replace('PATH', path)};"
        for path, script in zip(paths, SCRIPTS, strict=True)
    )
    form = "<form><input name=имя value=да><input type=hidden name=_charset_></form>"
    code = f"{XHR} const W = 'привет'; async function run() {{ let U; {calls} }}"
    if not JQUERY.exists():
        _missing("jQuery is not installed: apt-get install libjs-jquery")
    own = "function fromFile(u) { return xhr('GET', u + '?да=' + W) }".encode("koi8-r")
    files = (origin.add(each, "text/javascript") for each in (JQUERY.read_bytes(), own))
    form += "".join(f"<script src={each}></script>" for each in files)
    path = origin.add(f"<p>{RUSSIAN}{form}<script>{code}</script>".encode("koi8-r"), KOI8_PAGE)
    got = {}
    for name in ("direct", *FAITHFUL):
        start = len(origin.seen)
        visit(page, ports[name], path)
        page.evaluate("run()")
        got[name] = [arrival(origin, start, each) for each in paths]
    assert got["direct"][1][0].endswith(quote("привет"))
    for label in FAITHFUL:
        assert got[label] == got["direct"], label


FIELD = "<input name=имя><button id=go>Да</button></form>"
BOX = "<input id=box>"
MADE_BY_SCRIPT = (
    "<input name=имя><button id=go onclick=\"f = document.createElement('form'); f.method = 'post';"
    "f.action = 'DONE'; f.innerHTML = '<input name=q value=Москва>';"
    'document.body.append(f); f.submit()">'
)


@pytest.mark.parametrize(
    ("markup", "names"),
    [
        (f"<form action=DONE>{FIELD}", LABELS),
        (f"<form action=DONE?a=да method=post><input type=hidden name=_charset_>{FIELD}", LABELS),
        (f"<form action=DONE method=post enctype=multipart/form-data>{FIELD}", LABELS),
        (f"<form action=DONE method=post enctype=text/plain>{FIELD}", LABELS),
        (f"<form action=DONE method=post accept-charset=utf-8>{FIELD}", LABELS),
        (f"<table><form action=DONE method=post accept-charset=cp1251><td>{FIELD[:-7]}", LABELS),
        ('<input name=имя><a id=go href="DONE?a=ДЮ&amp;b=%C4%C1&amp;c=─">Да</a>', LABELS),
        ('<input name=имя><a id=go href="DONE?a=%D0%B4%D0%B0">Да</a>', LABELS),
        ("<input name=имя><p id=go onclick=\"location = 'DONE?q=' + encodeURI('да')\">Да", LABELS),
        ("<input name=имя><p id=go onclick=\"location.href = 'DONE?q=да'\">Да", FAITHFUL),
        (MADE_BY_SCRIPT, LABELS),
        (f"{BOX}<p id=go onclick=\"location.href = 'DONE?q=' + box.value\">", FAITHFUL),
        (
            f"{BOX}<p id=go onclick='location.assign(&quot;DONE?a=1&amp;q=&quot;+box.value)'>",
            FAITHFUL,
        ),
        (f"{BOX}<p id=go title=DONE?q= onclick=location=this.title+box.value>", FAITHFUL),
        (
            f"{BOX}<a id=go href=\"javascript:void window.open('DONE?q='+box.value,'_self')\">",
            FAITHFUL,
        ),
        (
            f"{BOX}<p id=go><script><!--\n go.onclick = function () {{ // it's\n"
            "var url = 'DONE?q=' + box.value.replace(/'/g, '')\n document.location = url\n}//-->"
            "</script>",
            FAITHFUL,
        ),
    ],
    ids=range(16),
)
def test_what_forms_and_links_send(page, origin, ports, markup, names):
    done = origin.add(b"<p id=done>done")
    path = origin.add(f"<p>{RUSSIAN}{markup.replace('DONE', done)}".encode("koi8-r"), KOI8_PAGE)
    got = {}
    for name in ("direct", *names):
        start = len(origin.seen)
        visit(page, ports[name], path)
        submit(page)
        got[name] = arrival(origin, start, done)
    assert got == dict.fromkeys(got, got["direct"])


SEND = "new Image().src = 'DONE?q=' + W"
SHOW = "<script>R = d.textContent</script>"
DIALOG = "<script>d = {open: function (a, b) { R = [a, b] }};"


@pytest.mark.parametrize(
    "markup",
    [
        f'<p id=go onclick="params = 2; R = 1&&params; {SEND}">',
        "<a id=go href=\"javascript:void(new Image().src = 'DONE?q=да')\">",
        "<script>document.write('<img src=DONE?q=' + W + '>')</script>",
        f"<script id=d type=text/plain>a.src = b; a.src = '?q=да'</script>{SHOW}",
        f"{DIALOG} d.open('ask', '?q=' + W)</script>",
        "<script>(function () { var location = '?x=' + W; R = location })()</script>",
        "<a id=a onclick='location = u'></a><script>R = a.getAttribute('onclick')</script>",
        "<a id=a href=?q=да></a><script>R = a.getAttribute('href')</script>",
        "<form accept-charset=utf-8></form><script>R = document.forms[0].outerHTML</script>",
        "<p style='background: url(DONE?q=да)'>.",
    ],
    ids=range(10),
)
def test_a_page_behaves_as_without_the_proxy(page, origin, ports, markup):
    done = origin.add(b"", None)
    source = f"<p>{RUSSIAN}<script>W = 'мир'</script>{markup.replace('DONE', done)}"
    path = origin.add(source.encode("koi8-r"), KOI8_PAGE)
    got = {}
    for name in ("direct", *FAITHFUL):
        start = len(origin.seen)
        with page.expect_response(f"**{done}?*") if "DONE" in markup else nullcontext():
            visit(page, ports[name], path)
            page.evaluate("window.go?.click()")
        if "R =" in markup:
            page.wait_for_function("window.R", timeout=5000)
        got[name] = page.evaluate("window.R"), "DONE" in markup and arrival(origin, start, done)
    assert got == dict.fromkeys(got, got["direct"])


def submit(page, typed=TYPED):
    with page.expect_navigation():
        script = "typed => { document.querySelector('input').value = typed; go.click() }"
        page.evaluate(script, typed)


@pytest.mark.parametrize(
    ("label", "codec", "typed"),
    [
        ("shift_jis", "cp932", "髙橋①表¥"),
        ("gb2312", "gbk", "联通€😀"),
        ("euc-jp", "euc_jp", "髙①é"),
    ],
)
def test_forms_of_east_asian_sites(page, origin, ports, label, codec, typed):
    done = origin.add(b"done")
    markup = f"<p>今日中国日本<form action={done} method=post><input name=q><button id=go></form>"
    path = origin.add(markup.encode(codec), f"text/html; charset={label}")
    got = set()
    for name in ("direct", "UTF-8", "windows-1251"):
        start = len(origin.seen)
        visit(page, ports[name], path)
        submit(page, typed)
        got.add(arrival(origin, start, done))
    assert len(got) == 1


def codes(leads, trails=None, before=b""):
    trails = trails or [*range(0x40, 0x7F), *range(0x80, 0xFF)]
    return [before + bytes((lead, trail)) for lead in leads for trail in trails]


ROWS = range(0xA1, 0xFF)
MULTI_BYTE = {
    "Shift_JIS": [*codes([*range(0x81, 0xA0), *range(0xE0, 0xFD)]), b"\xb1", b"\xdf"],
    "EUC-JP": codes([0x8E, *ROWS], ROWS) + codes(ROWS, ROWS, b"\x8f"),
    "ISO-2022-JP": [b"\x1b$B%b\x1b(B" % code for code in codes(*[range(0x21, 0x7F)] * 2)],
    "GBK": [*codes(range(0x81, 0xFF)), b"\x80"],
    "gb18030": codes(range(0x81, 0xFF)) + codes(ROWS, range(0x30, 0x3A), b"\x81\x35"),
    "Big5": codes(range(0x87, 0xFF)),
    "EUC-KR": codes(range(0x81, 0xFF)),
}
ONE_BYTE = [
    name for name in browser_labels() if name.startswith(("ISO-8859", "windows", "KOI", "IBM"))
]
SAVE = """async () => {
    const frame = Object.assign(document.createElement('iframe'), {name: 'f'});
    document.body.append(frame);
    await new Promise(done => { frame.onload = done; document.forms[0].submit() }) }"""


@pytest.mark.parametrize("name", [*MULTI_BYTE, *ONE_BYTE, "macintosh", "x-mac-cyrillic"])
def test_every_character_is_saved_as_it_would_be_without_the_proxy(page, origin, name):
    every = MULTI_BYTE.get(name) or [bytes([byte]) for byte in range(0x80, 0x100)]
    valid = [code for code in every if "\ufffd" not in code.decode(f"whatwg-{name}")]
    if name == "Big5":  # Chromium reads these four otherwise than the standard does
        valid = [code for code in valid if len(code.decode("whatwg-big5")) == 1]
    text = b"".join(code + b"\n" * (number % 40 == 39) for number, code in enumerate(valid))
    done, charset = origin.add(b"done"), labels.for_reading(name)
    markup = b"<form method=post target=f action=%b><textarea name=q>%b</textarea></form>"
    markup %= (done.encode(), text)
    # A list of all characters is no language, so the proxy's reading of it is tried by itself.
    read = negotiation.as_browsers_read(markup, decoding.decode(markup, charset), charset)
    if not negotiation.read_otherwise(charset):
        assert read == decoding.decode(markup, charset)
    rewriter = Rewriter("html", UTF8, PageEditor(target_of(charset, name), UTF8))
    converted = b"".join(rewriter.feed(read.encode(), final=True))
    got = []
    for body, label in ((markup, name), (converted, "utf-8")):
        start = len(origin.seen)
        visit(page, origin.server_port, origin.add(body, f"text/html; charset={label}"))
        page.evaluate(SAVE)
        got.append(arrival(origin, start, done))
    assert got[0] == got[1] and len(got[0][1]) > len(valid)


JAPANESE = "今日は天気が良いので、川の近くを散歩しました。"


@pytest.mark.parametrize(
    ("label", "codec", "prose", "odd"),
    [
        ("euc-jp", "euc_jp", JAPANESE, "a1c1 a1c2 a1dd a1f1 a1f2 a2cc 8fa2b7"),
        ("iso-2022-jp", "iso2022_jp", JAPANESE, "1b2442 2141 2142 224c 1b2842"),
        ("koi8-u", "koi8_u", "Її пісня лунає над річкою, і ґанок є її сценою. ", "ae be"),
        ("gb18030", "gb18030", "今天天气很好，我们在河边散步了很长时间。", "a6d9 a8bc fe59"),
        ("big5", "big5", "今天天氣很好，我們在河邊散步了很長時間。", "a145 a241 a1fe c6a1"),
    ],
    ids=range(5),
)
@pytest.mark.parametrize("size", [0, 300_000])
def test_a_form_saved_unchanged_sends_the_same_bytes(
    page, origin, ports, converting, label, codec, prose, odd, size
):
    done, odd, prose = origin.add(b"done"), bytes.fromhex(odd), f"<p>{prose * 4}\n".encode(codec)
    form = b"<form method=post action=%b?a=%b><input><textarea name=q>%b</textarea><button id=go>"
    filling = b"<!--%b-->\n" % (prose * (size // len(prose)))
    in_query = b"" if label == "iso-2022-jp" else odd[:2]
    body = prose + filling + form % (done.encode(), in_query, odd)
    path, got = origin.add(body, f"text/html; charset={label}"), []
    for port in (ports["direct"], ports["UTF-8"], converting):
        start = len(origin.seen)
        visit(page, port, path)
        submit(page)
        got.append(arrival(origin, start, done))
    assert got == [got[0]] * 3


def test_a_handler_still_matches_its_hash(page, origin, ports):
    code = f"document.title = this.id // {origin.url}/"
    digest = b64encode(hashlib.sha256(code.encode()).digest()).decode()
    policy = f"script-src 'unsafe-hashes' 'sha256-{digest}'"
    markup = f'<p id=go onclick="{code}">{RUSSIAN}'
    visit(page, ports["UTF-8"], origin.add(markup.encode("koi8-r"), Content_Security_Policy=policy))
    page.click("#go")
    assert page.title() == "go"


@pytest.mark.parametrize("label", LABELS[:2])
def test_a_form_outlives_a_restart_and_an_absolute_action_stays_with_us(page, origin, label):
    done, port = origin.add(b"done"), free_port()
    form = f"<form action={origin.url}{done} method=post><input name=q><button id=go></form>"
    path = origin.add(f"<p>{RUSSIAN}{form}".encode("koi8-r"))
    with proxy("reverse", origin.url, f"--listen={port}={label}"):
        visit(page, port, path)
    with proxy("reverse", origin.url, f"--listen={port}={label}"):
        start = len(origin.seen)
        submit(page, "ДЮ")
    assert arrival(origin, start, done) == (done, b"q=%E4%E0")
    assert page.url == f"http://site.test:{port}{done}"


def test_a_script_gets_the_bytes_that_it_decodes_itself(page, origin, ports):
    cached = {"Cache_Control": "max-age=60", "ETag": '"a"'}
    koi8 = origin.add(RUSSIAN.encode("koi8-r"), "text/plain", **cached)
    utf8 = origin.add(RUSSIAN.encode(), "text/html")
    for label in LABELS:
        visit(page, ports[label], koi8)
        assert page.inner_text("body") == RUSSIAN
        read = "async path => new TextDecoder('koi8-r').decode(await (await fetch(path)).bytes())"
        assert page.evaluate(read, koi8) == RUSSIAN
        assert page.evaluate("async path => (await fetch(path)).text()", utf8) == RUSSIAN


@pytest.mark.parametrize("place", ["header", "meta", "header of a long page"])
def test_an_inline_script_still_matches_its_hash(page, origin, ports, place):
    code = "\ndocument.title = 'да ─ ü'\n"
    policy = f"script-src 'sha256-{b64encode(hashlib.sha256(code.encode()).digest()).decode()}'"
    meta = f'<meta http-equiv=Content-Security-Policy content="{policy}">' * (place == "meta")
    fields = {} if meta else {"Content_Security_Policy": policy}
    filling = f"<!--{'.' * 400_000}-->" * ("long" in place)
    markup = f"{meta}<p>{RUSSIAN}{filling}<script>{code}</script><script>document.title=1</script>"
    visit(page, ports["windows-1251"], origin.add(markup.replace("\n", "\r\n").encode(), **fields))
    assert page.title() == "да ─ ü"
    assert page.evaluate("document.characterSet") == ("UTF-8" if filling else "windows-1251")
