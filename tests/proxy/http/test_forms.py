"""Queries, forms, links and redirects: the origin must get what it would have got directly."""

import html
import re
from urllib.parse import quote, unquote_to_bytes

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.proxy.http.origin import BROWSER, RUSSIAN, ask, serving
from tests.proxy.http.programs import proxy
from ungarble.charsets.registry import BY_NAME
from ungarble.proxy.http import queries
from ungarble.proxy.http.links import PageEditor
from ungarble.proxy.http.rewriting import Rewriter
from ungarble.transcode.targets import find_target

FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data; boundary=b"
LISTEN = ("--listen=0=cp1251", "--listen=0=utf-8", "--listen=0=auto", "--listen=0=koi8-r")


def koi8(text):
    return quote(text, "=&+", "koi8-r")


def windows(text):
    return quote(text, "=&+", "cp1251")


@pytest.fixture(scope="module")
def ports(origin):
    with proxy("reverse", origin.url, *LISTEN, "--origin-encoding=koi8-r") as process:
        yield process.ports


@pytest.mark.parametrize(
    ("label", "sent", "expected"),
    [
        ("windows-1251", windows("имя=Иван+Петров&имя=Ёж"), koi8("имя=Иван+Петров&имя=Ёж")),
        ("windows-1251", "a=%7e+%2b&&b&c=" + windows("да"), "a=%7e+%2b&&b&c=" + koi8("да")),
        ("windows-1251", windows("q=цена€"), koi8("q=цена") + "%26%238364%3B"),
        ("windows-1251", "q=" + quote("привет"), "q=" + quote("привет")),
        ("windows-1251", koi8("q=старая+закладка"), koi8("q=старая+закладка")),
        ("UTF-8", "t=%FF%00&q=" + quote("да%2B"), "t=%FF%00&q=" + koi8("да%2B")),
        ("KOI8-R", koi8("q=да"), koi8("q=да")),
        ("auto", windows("q=привет"), windows("q=привет")),
        ("auto", windows("_Charset_=windows-1251&q=да"), koi8("_Charset_=KOI8-R&q=да")),
    ],
)
@pytest.mark.parametrize("has_referer", [False, True])
def test_queries_and_forms_go_back_in_the_origins_encoding(
    origin, ports, label, sent, expected, has_referer, request
):
    if sent == windows("q=цена€") and not has_referer:
        reason = "700 to 1 for the port's encoding is too little against an old bookmark"
        request.applymarker(pytest.mark.xfail(reason=reason, strict=True))
    fields = {"Content_Type": FORM}
    if has_referer:
        ask(ports[label], page := origin.add(RUSSIAN.encode("koi8-r")))
        fields["Referer"] = f"http://127.0.0.1:{ports[label]}{page}"
    ask(ports[label], f"/%D0%AF?{sent}", sent.encode(), **fields)
    assert origin.seen[-1].path == f"/%D0%AF?{expected}"
    assert origin.seen[-1].body == expected.encode()


def test_a_chunked_form_gets_a_length_and_a_true_label(origin, ports):
    body = iter([b"q=%D0%B4%D0", b"%B0"])
    ask(ports["windows-1251"], "/", body, Content_Type=f"{FORM}; charset=utf-8", Digest="x")
    seen = origin.seen[-1]
    assert (seen.body, seen.headers["Content-Length"]) == (koi8("q=да").encode(), "8")
    assert (seen.headers["Content-Type"], seen.headers["Digest"]) == (
        f"{FORM}; charset=KOI8-R",
        None,
    )


@pytest.mark.parametrize(
    "fields",
    [
        {"Content_Type": "application/json"},
        {"Content_Type": FORM, "X_Requested_With": "XMLHttpRequest"},
        {"Content_Type": FORM, "Cache_Control": "no-transform"},
        {"Content_Type": MULTIPART},
    ],
)
def test_other_bodies_are_left_alone(origin, ports, fields):
    ask(ports["UTF-8"], "/", "q=привет".encode(), **fields)
    assert origin.seen[-1].body == "q=привет".encode()


@pytest.mark.parametrize("body", ['{"q": "да"}', '\n["да"]', '[1, "да"]', "<q a='1'>да</q>"])
def test_a_document_under_a_forms_type_is_left_alone(origin, ports, body):
    ask(ports["UTF-8"], "/", body.encode(), Content_Type=FORM)
    assert origin.seen[-1].body == body.encode()


def multipart(encoding, label, file):
    start = "--b\r\nContent-Disposition: form-data; name="
    text = (
        f'before\r\n{start}"имя"\r\n\r\nИван\r\nПетров\r\n{start}"пусто"\r\n\r\n\r\n'
        f'{start}"_charset_"\r\n\r\n{label}\r\n'
        f'{start}"c"\r\nContent-Type: text/plain; charset={label}\r\n\r\nда\r\n'
        f'{start}"файл"; filename="отчёт.txt"\r\nContent-Type: text/plain\r\n\r\n'
    )
    return text.encode(encoding) + file + b"\r\n--b--\r\nafter"


@pytest.mark.parametrize("repeats", [0, 1, 20_000])
def test_multipart_text_is_converted_and_files_are_not(origin, ports, repeats):
    file = RUSSIAN.encode("cp1251") * repeats
    ask(
        ports["windows-1251"],
        "/",
        multipart("cp1251", "windows-1251", file),
        Content_Type=MULTIPART,
    )
    assert origin.seen[-1].body == multipart("koi8-r", "KOI8-R", file)


def test_a_form_past_the_limit_is_refused_rather_than_garbled(origin, ports):
    port, long = ports["UTF-8"], b"q=" + b"a" * (1 << 20)
    assert ask(port, "/", long + b"%D0%B4", Content_Type=FORM).status == 413
    assert ask(port, "/", long, Content_Type=FORM).status == 200
    assert origin.seen[-1].body == long


def test_a_form_on_an_unchanged_page_is_not_converted_by_any_worker(origin):
    page = origin.add(RUSSIAN.encode("koi8-r"), Cache_Control="no-transform")
    with proxy("reverse", origin.url, LISTEN[0], "--origin-encoding=koi8-r", "--workers=2") as it:
        ask(it.port, page)
        for _ in range(12):
            ask(it.port, "/?q=%E4%E0", Referer=f"http://127.0.0.1:{it.port}{page}")
            assert origin.seen[-1].path == "/?q=%E4%E0"
        assert origin.seen[-1].headers["Referer"] == origin.url + page


def test_the_origins_encoding_is_learnt_from_its_pages(origin):
    def arrives(**fields):
        ask(it.port, "/?q=" + quote("да"), **fields)
        return unquote_to_bytes(origin.seen[-1].path[4:])

    with proxy("reverse", origin.url, "--listen=0") as it:
        assert arrives() == "да".encode()
        ask(it.port, origin.add(RUSSIAN.encode("koi8-r")))
        assert arrives() == "да".encode("koi8-r")
        ask(it.port, other := origin.add(RUSSIAN.encode("cp866")))
        assert arrives(Referer=f"http://127.0.0.1:{it.port}{other}") == "да".encode("cp866")
        assert arrives() == "да".encode()


@pytest.mark.parametrize("label", ["windows-1251", "UTF-8", "auto"])
@pytest.mark.parametrize(
    "query", [koi8("q=привет&a=1"), koi8("q=─│"), "t=%FF%9A%80", "q=" + quote("привет")]
)
def test_escapes_in_links_and_redirects_come_back_as_they_were(origin, ports, label, query):
    page = f'<a href="/next?{html.escape(query)}#top">{RUSSIAN}</a>'.encode("koi8-r")
    response = ask(ports[label], origin.add(page, Location=f"/next?{query}#top"))
    link = html.unescape(re.search(rb'href="(.*?)"', response.body)[1].decode())
    for address in (link, response.headers["Location"]):
        ask(ports[label], address.removesuffix("#top"))
        assert origin.seen[-1].path == f"/next?{query}"


def test_redirects_to_the_origin_point_at_the_proxy(origin, ports):
    for given_out, expected in [
        (f"{origin.url}/a?b#c", "http://site.test:81/a?b#c"),
        (f"//{origin.authority}", "http://site.test:81/"),
        (f"{origin.url}0/a", f"{origin.url}0/a"),
        ("https://site.test:81/a", "https://site.test:81/a"),
        ("mailto:a?subject=%C1", "mailto:a?subject=%C1"),
    ]:
        path = origin.add(b"", status=302, Location=given_out, Refresh=f"1; URL={given_out}")
        head = ask(ports["UTF-8"], path, Host="site.test:81").headers
        assert (head["Location"], head["Refresh"]) == (expected, f"1; URL={expected}")


def test_a_form_after_a_long_ascii_start_is_pinned_once_its_encoding_shows(origin):
    page = f"{'<p>plain words' * 50_000}<p>{RUSSIAN}<form>".encode("koi8-r")
    with proxy("forward", "--listen=0") as it:
        body = ask(it.port, origin.url + origin.add(page)).body
    assert body.decode().endswith(f'{RUSSIAN}<form accept-charset="KOI8-R">')


def edited(page, pieces=None):
    target = find_target("cp1251")
    rewriter = Rewriter("html", target, PageEditor(find_target("koi8-r"), target))
    output = [b"".join(rewriter.feed(piece.encode())) for piece in pieces or [page]]
    return b"".join([*output, *rewriter.feed(b"", True)]).decode("cp1251")


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("<FORM action=/a>", '<FORM accept-charset="KOI8-R" action=/a>'),
        ("<form accept-charset=utf-8>", None),
        (
            "<a title='>?я' href='/я?я&amp;b=&#1103;#я'>",
            "<a title='>?я' href='/я?%D1&amp;b=%D1#я'>",
        ),
        ('<img srcset="a?я,я 1x, b?я, c 3x">', '<img srcset="a?%D1,%D1 1x, b?%D1, c 3x">'),
        (
            """<meta content="0; URL='/я?я'" http-equiv=Refresh>""",
            """<meta content="0; URL='/я?%D1'" http-equiv=Refresh>""",
        ),
        ("<p style='a: url(b?я)'>я", "<p style='a: url(b?%D1)'>я"),
        ("<style>a{b: url('я?я'); c: '?я'}</style>", "<style>a{b: url('я?%D1'); c: '?я'}</style>"),
        ("<p onclick=\"location = '?q=я' + a\"><script>location = '?q=я' + a</script>", None),
        ('<meta name=description content="url=/?я">', None),
        ("<img src=?q=&copy;&copy=1>", "<img src=?q=%BF&copy=1>"),
        ('<a href="mailto:a?subject=я"><a href="#?я"><a href="?%D1">', None),
        ("<textarea><form></textarea><script>'<form>'</script><!-- <form> --><formula>", None),
    ],
)
def test_links_and_forms_are_pinned_to_the_old_encoding(page, expected):
    assert edited(page) == (expected or page)


TOKENS = ["<", ">", "<a href=", "<form", '"', "'", "?", "я", "ü", " ", "<script>", "</scr", "ipt>"]


@given(st.lists(st.sampled_from([*TOKENS, "<!-", "-", "&", "#", "%", "=", "<style>"]), max_size=30))
def test_editing_never_depends_on_the_cuts(pieces):
    assert edited("", pieces) == edited("".join(pieces))


@given(
    st.binary(max_size=8),
    st.sampled_from(["cp1251", "utf-8", "cp932"]),
    st.sampled_from(["program", "navigation", "script"]),
    st.sampled_from(["converted page", "unknown page", "elsewhere"]),
)
def test_any_link_comes_back_as_it_was(value, name, sender, referer):
    origin, port, query = BY_NAME["koi8_r"], BY_NAME[name], f"q={quote(value, '')}".encode()
    sent = query + b"&_ungarble_=keep" * queries.needs_marker(query, origin, port)
    assert queries.to_origin(sent, queries.Submission(origin, port, sender, referer))[0] == query


@pytest.mark.parametrize("word", ["привет", "Москва", "новости"])
def test_a_word_from_no_known_page_is_converted_only_if_it_needs_it(origin, ports, word):
    for sent in (koi8(word), windows(word)):
        ask(ports["windows-1251"], f"/?q={sent}")
        assert origin.seen[-1].path == f"/?q={koi8(word)}"


@pytest.mark.parametrize("word", ["СССР", "ООО", "я"])
def test_short_utf8_is_left_alone_on_an_8_bit_port(origin, ports, word):
    ask(ports["windows-1251"], f"/?q={quote(word)}")
    assert origin.seen[-1].path == f"/?q={quote(word)}"


def test_other_answers_at_a_pages_address_do_not_change_how_its_forms_are_read(origin):
    latin = "text/html; charset=iso-8859-1"
    others = [
        (origin.add(b"", status=302), {}),
        (origin.add(b'<a href="/?a=1">Moved</a>', latin, 302), {}),
        (origin.add(b"Try later", latin, 503), {}),
        (origin.add(b"\xd1"), {"body": b"a=1"}),
        (origin.add(b"\xd1"), {"X_Requested_With": "XMLHttpRequest"}),
        (origin.add(b"<form>"), {"Cache_Control": "no-transform", "User_Agent": "another"}),
    ]
    with proxy("reverse", origin.url, LISTEN[0]) as it:
        for other, request in others:
            ask(it.port, page := origin.add(RUSSIAN.encode("koi8-r")))
            origin.answers[page] = origin.answers[other]
            ask(it.port, page, **request)
            ask(it.port, "/?q=%E4%E0", Referer=f"http://127.0.0.1:{it.port}{page}")
            assert origin.seen[-1].path == f"/?q={koi8('да')}"


def test_the_client_that_forbade_conversion_keeps_its_forms_as_they_are(origin, ports):
    port = ports["windows-1251"]
    ask(port, page := origin.add(RUSSIAN.encode("koi8-r")), Cache_Control="no-transform")
    ask(port, "/?q=%E4%E0", Referer=f"http://127.0.0.1:{port}{page}")
    assert origin.seen[-1].path == "/?q=%E4%E0"


def test_a_script_that_shows_no_encoding_is_labelled_with_that_of_its_page(origin):
    with proxy("reverse", origin.url, "--listen=0") as it:
        ask(it.port, origin.add(RUSSIAN.encode("koi8-r")))
        for start in ("", "var a;" * 60_000):
            path = origin.add(f'{start}alert("Да")'.encode("koi8-r"), "text/javascript")
            assert ask(it.port, path).headers["Content-Type"] == "text/javascript; charset=KOI8-R"


def test_a_lone_word_without_a_referer_stays_as_the_origin_wrote_it(origin, ports):
    words = re.findall(r"\w+", RUSSIAN)
    for client, sample in (({}, words), (BROWSER, [word.upper() for word in words])):
        for word in sample:
            ask(ports["windows-1251"], path := f"/?q={koi8(word)}", **client)
            assert origin.seen[-1].path == path


@pytest.mark.parametrize("encoding", ["cp1251", "koi8-r"])
def test_the_marker_tells_whether_a_client_obeyed_accept_charset(origin, ports, encoding):
    port, page = ports["windows-1251"], f"<p>{RUSSIAN}<form><input name=q></form>"
    text = ask(port, origin.add(page.encode("koi8-r"))).body.decode("cp1251")
    marker = re.search('<input name=q><input .*name="_ungarble_" value="(.*)"/></form>', text)[1]
    escaped = quote(html.unescape(marker), "", encoding, "xmlcharrefreplace")
    ask(port, f"/?q={quote('ДЮ', '', encoding)}&_ungarble_={escaped}", **BROWSER)
    assert origin.seen[-1].path == f"/?q={koi8('ДЮ')}"


def test_a_programs_first_form_makes_the_proxy_look_at_the_front_page():
    with serving() as origin, proxy("reverse", origin.url, "--listen=0") as it:
        page = origin.add(RUSSIAN.encode("koi8-r"))
        origin.answers["/"] = origin.answers[origin.add(b"", status=302, Location=page)]
        ask(it.port, "/post", b"q=%D0%B4%D0%B0", Content_Type=FORM, Cookie="a=b")
    front, _, form = origin.seen
    assert (front.path, front.headers["Cookie"], form.body) == ("/", None, b"q=%C4%C1")


def test_a_browsers_form_has_no_limit_on_its_text(origin, ports):
    long = b"q=" + b"%C4%C1" * 200_000
    ask(ports["windows-1251"], "/", long + b"&_ungarble_=keep", Content_Type=FORM, **BROWSER)
    assert origin.seen[-1].body == long


def test_a_page_that_only_the_browser_can_judge_gets_no_label(origin):
    with proxy("forward", "--listen=0") as it:
        response = ask(it.port, origin.url + origin.add(b"<form><input name=q></form>"))
    assert response.headers["Content-Type"] == "text/html"


def test_the_origins_own_address_is_never_shown(origin, ports):
    page = (
        '<base href="{0}/"><a href="{0}/a?to=ORIGIN/">ORIGIN/ да</a><a href=ORIGIN0/>'
        "<img srcset='{0}/1 1x,\n{0}/2 2x' style='background: url({0}/3)'>"
        "<form action={0}/b accept-charset=koi8-r></form><script>fetch('{0}/c')</script>"
    ).replace("ORIGIN", origin.url)
    fields = {"Link": f"<{origin.url}/a>", "Content_Security_Policy": f"img-src {origin.url}"}
    path = origin.add(page.format(origin.url).encode("koi8-r"), **fields)
    for label, codec in (("UTF-8", "utf-8"), ("KOI8-R", "koi8-r")):
        response = ask(ports[label], path, Host="site.test")
        assert response.body.decode(codec) == page.format("http://site.test")
        assert response.headers["Link"] == "<http://site.test/a>"
        assert response.headers["Content-Security-Policy"] == "img-src http://site.test"


def test_html_that_a_script_fetches_keeps_its_encoding_and_is_pinned_if_need_be(origin, ports):
    path = origin.add(f'<a href="?q=да">{RUSSIAN}'.encode("koi8-r"))
    for label, query in (("windows-1251", "%C4%C1"), ("UTF-8", "да")):
        response = ask(ports[label], path, X_Requested_With="XMLHttpRequest")
        assert re.fullmatch(
            f'<a href="\\?q={query}(&.*)?">{RUSSIAN}', response.body.decode("koi8-r")
        )
        assert response.headers["Content-Type"] == "text/html; charset=KOI8-R"


@pytest.mark.parametrize("own", ["", "Гостевая", RUSSIAN])
@pytest.mark.parametrize("told_by", ["header", "meta", "option"])
def test_stored_comments_in_utf8_do_not_change_what_forms_send(origin, own, told_by):
    top = "<meta charset=windows-1251>" * (told_by == "meta") + f"<h1>{own}</h1><form></form>\n"
    typed = "text/html" + "; charset=windows-1251" * (told_by == "header")
    comments = f"<p>{RUSSIAN}</p>\n" * 20
    path = origin.add(top.encode("cp1251") + comments.encode(), typed)
    flags = ["--origin-encoding=cp1251"] * (told_by == "option")
    with proxy("reverse", origin.url, "--listen=0", *flags) as it:
        if not own:  # then only the site's other pages tell this from a wrong label
            ask(it.port, origin.add(RUSSIAN.encode("cp1251")))
        text = ask(it.port, path, **BROWSER).body.decode()
    assert text.endswith(f'<h1>{own}</h1><form accept-charset="windows-1251"></form>\n{comments}')


def test_forms_do_not_follow_a_label_that_is_merely_wrong(origin):
    path = origin.add(f"<form></form>{RUSSIAN}".encode(), "text/html; charset=windows-1251")
    with proxy("reverse", origin.url, "--listen=0") as it:
        assert ask(it.port, path, **BROWSER).body == f"<form></form>{RUSSIAN}".encode()


def test_a_cookie_loses_a_domain_that_browsers_would_refuse(origin, ports):
    cookies = ["a=1; Domain=127.0.0.1; Path=/", "b=2; domain=.site.test", "c=3; Domain=other.test"]
    lines = "".join(f"Set-Cookie: {cookie}\r\n" for cookie in cookies)
    path = origin.script(f"HTTP/1.1 204 Done\r\n{lines}\r\n".encode())
    response = ask(ports["UTF-8"], path, Host="www.site.test")
    assert response.headers.get_all("Set-Cookie") == ["a=1; Path=/", *cookies[1:]]


@pytest.mark.parametrize("keeps_host", [False, True])
def test_the_origin_gets_one_name_in_every_field(origin, keeps_host):
    named = {"Destination": "{}/b", "If": "<{}/a> (<lock>)", "Origin": "{}", "Referer": "{}/?a"}
    sent = {name: value.format("http://site.test") for name, value in named.items()}
    sent["Referer"] += "&_ungarble_=keep"
    with proxy("reverse", origin.url, "--listen=0", *["--keep-host"] * keeps_host) as it:
        ask(it.port, "/a", method="PROPFIND", Host="site.test", **sent)
    head, host = origin.seen[-1].headers, "site.test" if keeps_host else origin.authority
    assert head["Host"] == host
    assert [head[name] for name in named] == [v.format(f"http://{host}") for v in named.values()]


def test_a_programs_form_is_encoded_as_a_browser_would(origin):
    with proxy("reverse", origin.url, "--listen=0", "--origin-encoding=shift_jis") as it:
        ask(it.port, "/", f"q={quote('髙橋')}".encode(), Content_Type=FORM)
    assert unquote_to_bytes(origin.seen[-1].body) == b"q=\xfb\xfc\x8b\xb4"
