"""In Chromium, the origin gets the same bytes through the proxy as without it.

The site has a host name, since browsers tell 127.0.0.1 more about a request than they tell others.
"""

import hashlib
import os
import re
import shutil
from base64 import b64encode
from contextlib import nullcontext
from urllib.parse import quote

import pytest

from tests.chromium import QUIET, _missing
from tests.proxy.http.origin import RUSSIAN
from tests.proxy.http.programs import free_port, proxy

LABELS = ["windows-1251", "UTF-8", "auto"]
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
]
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
    path = origin.add(f"<p>{RUSSIAN}{form}<script>{code}</script>".encode("koi8-r"), KOI8_PAGE)
    got = {}
    for name, port in ports.items():
        start = len(origin.seen)
        visit(page, port, path)
        page.evaluate("run()")
        got[name] = [arrival(origin, start, each) for each in paths]
    assert got["direct"][1][0].endswith(quote("привет"))
    for label in LABELS:
        assert got[label] == got["direct"], label


FIELD = "<input name=имя><button id=go>Да</button></form>"
BOX = "<input id=box>"
MADE_BY_SCRIPT = (
    "<input name=имя><button id=go onclick=\"f = document.createElement('form'); f.method = 'post';"
    "f.action = 'DONE'; f.innerHTML = '<input name=q value=Москва>';"
    'document.body.append(f); f.submit()">'
)


@pytest.mark.parametrize(
    ("markup", "labels"),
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
        ("<input name=имя><p id=go onclick=\"location.href = 'DONE?q=да'\">Да", LABELS),
        (MADE_BY_SCRIPT, LABELS[:2]),
        (f"{BOX}<p id=go onclick=\"location.href = 'DONE?q=' + box.value\">", LABELS),
        (
            f"{BOX}<p id=go onclick='location.assign(&quot;DONE?a=1&amp;q=&quot;+box.value)'>",
            LABELS,
        ),
        (f"{BOX}<p id=go title=DONE?q= onclick=location=this.title+box.value>", LABELS),
        (
            f"{BOX}<a id=go href=\"javascript:void window.open('DONE?q='+box.value,'_self')\">",
            LABELS,
        ),
        (
            f"{BOX}<p id=go><script><!--\n go.onclick = function () {{ // it's\n"
            "var url = 'DONE?q=' + box.value.replace(/'/g, '')\n document.location = url\n}//-->"
            "</script>",
            LABELS,
        ),
    ],
    ids=range(16),
)
def test_what_forms_and_links_send(page, origin, ports, markup, labels):
    done = origin.add(b"<p id=done>done")
    path = origin.add(f"<p>{RUSSIAN}{markup.replace('DONE', done)}".encode("koi8-r"), KOI8_PAGE)
    got = {}
    for name in ("direct", *labels):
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
        f'<p id=go onclick="if (1 &lt 2) R = &quot a&nbsp b&copy=1&quot;; {SEND}">',
        f'<form><input name=window><p id=go onclick="{SEND}"></form>',
        f"<script>(function (window) {{ {SEND} }})()</script>",
        f"<script id=vbstat>// it's\r{SEND}\rR = 1</script>",
        "<a id=go href=\"javascript:void(new Image().src = 'DONE?q=да')\">",
        '<a id=go href="javascript:void(R = %27location = a;%27)">',
        f'<a id=go href="javascript:R = %27%2541%27;%20//%0Avoid({SEND})">',
        f"<script id=d type='text/template'>location = here;</script>{SHOW}",
        f"<script id=d type=text/x-tmpl>{{% a.href = b; %}}</script>{SHOW}",
        f"<script id=d type=text/plain>a.src = b; a.src = '?q=да'</script>{SHOW}",
        f'<xmp id=d><a onclick="location = u"></xmp>{SHOW}',
        "<svg><script>R = &quot;location = u;&quot;</script></svg>",
        f"{DIALOG} d.open('Удалить? Это навсегда')</script>",
        f"{DIALOG} d.open('ask', 'Что?Где?Когда?')</script>",
        f"{DIALOG} d.open('Удалить? <a href=x>Да</a>', '<a href=x?a=1>Да</a>')</script>",
        "<script>(function () { var location = 'Где? x=' + W; R = location })()</script>",
        "<a id=a></a><script>a.href = 'sms:1?body=да'; R = a.href</script>",
    ],
    ids=range(18),
)
def test_a_page_behaves_as_without_the_proxy(page, origin, ports, markup):
    done = origin.add(b"", None)
    source = f"<p>{RUSSIAN}<script>W = 'мир'</script>{markup.replace('DONE', done)}"
    path = origin.add(source.encode("koi8-r"), KOI8_PAGE)
    got = {}
    for name, port in ports.items():
        start = len(origin.seen)
        with page.expect_response(f"**{done}?*") if "DONE" in markup else nullcontext():
            visit(page, port, path)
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


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("koi8-r", "koi8-r", RUSSIAN),
        ("utf-8", "utf-8", RUSSIAN),
        ("shift_jis", "cp932", "今日は天気がいいです"),
        ("euc-jp", "euc_jp", "今日は天気がいいです"),
        ("gb2312", "gbk", "今天的天气很好"),
        ("big5", "big5", "今天的天氣很好"),
        ("euc-kr", "cp949", "오늘은 날씨가 좋습니다"),
    ],
    ids=range(7),
)
def test_a_script_escapes_every_character_as_before(page, origin, ports, label, codec, text):
    code = "function escaped(text) { a.href = '/?q=' + text; return a.search }"
    markup = f"<a id=a>{text}</a><script>{code}</script>"
    path = origin.add(markup.encode(codec), f"text/html; charset={label}")
    characters = " ".join(map(chr, [*range(0xA0, 0xD800), *range(0xF900, 0xFFFD), 0x1F600]))
    got = []
    for name in ("direct", "windows-1251"):
        visit(page, ports[name], path)
        got.append(page.evaluate("text => escaped(text)", characters).split("%20"))
    assert [pair for pair in zip(*got, strict=True) if pair[0] != pair[1]] == []


def test_a_handler_still_matches_its_hash(page, origin, ports):
    code = "this.href = this.id; document.title = this.href"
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
