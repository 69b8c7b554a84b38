"""Crawls, sitemaps and comparisons, against servers on loopback."""

import base64
import gzip
import time

import pytest

from tests.canned_server import CannedServer, redirect, response
from ungarble.audit import assets, crawl, sitemaps
from ungarble.audit.inputs import Auditor
from ungarble.audit.lab import CASES
from ungarble.audit.lab.pages import CYRILLIC
from ungarble.audit.plan import plan
from ungarble.audit.scope import AuditOptions
from ungarble.fetch.options import FetchOptions

CLEAN = CASES["clean"].body


def html(*links, charset="utf-8", body=CLEAN):
    anchors = "".join(link if "<" in link else f'<a href="{link}">x</a>' for link in links)
    body = body.replace(b'<a href="/">All cases</a>', anchors.encode())
    return response(body, f"Content-Type: text/html; charset={charset}")


def listing(*urls, root="urlset"):
    item = "url" if root == "urlset" else "sitemap"
    entries = "".join(f"<{item}><loc>\n {url} </loc></{item}>" for url in urls)
    return f'<?xml version="1.0"?>\n<{root} xmlns="urn:x">{entries}</{root}>'.encode()


def index(*urls):
    return response(listing(*urls, root="sitemapindex"))


def audit(*inputs, maps=(), delay=0, headers=(), **settings):
    pages, notes = [], []
    fetch_options = FetchOptions(delay=delay, retries=0, headers=headers)
    Auditor(AuditOptions(fetch_options, **settings), pages.append, notes.append).audit(
        inputs, [], maps
    )
    return pages, notes


def paths(pages, server):
    return [page.url.removeprefix(server.url) for page in pages]


def asked(server):
    return [head.split()[1] for head in server.requests]


def pages_asked(server):
    return [path for path in asked(server) if path != "/robots.txt"]


@pytest.fixture
def other():
    with CannedServer() as server:
        yield server


def test_a_crawl_keeps_to_the_site_and_its_rules(server, other):
    server.serve("/robots.txt", response(b"User-agent: *\nDisallow: /private"))
    links = ["a", "/a#part", "/private", f"{other.url}/x", "mailto:a@b.test", "http://[", "/p.png"]
    links += ["/moved", "/data", "/gone", '<a rel="nofollow" href="/logout">x</a>']
    server.serve("/", html(*links))
    server.serve("/a", html('<base href="/deep/">', "b", "/"))
    server.serve("/deep/b", html())
    server.serve("/moved", redirect("/a"))
    server.serve("/data", response(b"{}", "Content-Type: application/json"))
    pages, notes = audit(server.url + "/", crawl=50)
    assert paths(pages, server) == ["/", "/a", "/gone", "/deep/b"]
    assert (pages[2].status, pages[2].error) == (404, "the server answered HTTP 404 Not Found")
    assert not {"/private", "/logout", "/p.png"} & set(asked(server))
    assert (other.requests, notes) == ([], [])


def test_a_crawl_writes_queries_in_the_pages_encoding_as_browsers_do(server):
    page = '<a href="/я?q=да#я">Вечером над рекой поднялся туман</a>'.encode("koi8-r")
    server.serve("/", response(page, "Content-Type: text/html; charset=koi8-r"))
    audit(server.url + "/", crawl=2)
    assert pages_asked(server)[-1] == "/%D1%8F?q=%C4%C1"


def test_a_crawl_stops_at_its_limit_and_says_so(server):
    for number in range(40):
        server.serve(f"/{number}", html(f"/{2 * number + 1}", f"/{2 * number + 2}"))
    pages, notes = audit(f"{server.url}/0", crawl=6)
    assert paths(pages, server) == [f"/{number}" for number in range(6)]
    assert len(pages_asked(server)) == 6 and "more links than --crawl 6" in notes[0]


def test_links_that_are_no_pages_are_limited_too(server):
    server.serve("/", html(*(f"/{number}" for number in range(100))))
    for number in range(100):
        server.serve(f"/{number}", response(b"x", "Content-Type: text/plain"))
    pages, notes = audit(server.url + "/", crawl=3)
    assert (len(pages), len(notes)) == (1, 1)
    assert len(pages_asked(server)) == 1 + 3 * crawl.REQUESTS_PER_CRAWLED_PAGE


def test_the_pace_holds_across_a_crawl(server):
    server.serve("/", html("/a"))
    server.serve("/a", html())
    start = time.monotonic()
    audit(server.url + "/", crawl=2, delay=0.1)
    assert time.monotonic() - start >= 0.2


def test_a_login_serves_the_whole_crawl_and_is_never_shown(server):
    server.serve("/", html("/a", "/gone"))
    server.serve("/a", html())
    pages, _ = audit(server.url.replace("//", "//ann:secret@") + "/", crawl=5)
    assert paths(pages, server) == ["/", "/a", "/gone"] and "secret" not in repr(pages)
    login = base64.b64encode(b"ann:secret").decode()
    assert sum(login in head for head in server.requests if "/robots.txt" not in head) == 3


def test_an_unreachable_page_is_a_row_and_the_run_goes_on(server):
    with CannedServer() as closed:
        pass
    pages, _ = audit(f"{closed.url}/", "ftp://a.test/", server.serve("/", html()))
    assert "cannot connect" in pages[0].error and "only http and https" in pages[1].error
    assert pages[2].is_audited


def test_indexes_gzip_and_loops(server):
    one, two = (server.serve(path, html()) for path in ("/1", "/2?a&b"))
    packed = gzip.compress(listing(one, two.replace("&", "&amp;"), one))
    server.serve("/pages.xml.gz", response(packed, "Content-Type: application/gzip"))
    server.serve("/inner.xml", index(f"{server.url}/index.xml", f"{server.url}/pages.xml.gz"))
    start = server.serve("/index.xml", index(f"{server.url}/inner.xml", f"{server.url}/none.xml"))
    robots = server.serve("/robots.txt", response(f"Sitemap: {start}\n".encode()))
    for pages, _ in (audit(start), audit(maps=[start]), audit(robots)):
        assert paths(pages, server) == ["/none.xml", "/1", "/2?a&b"]
        assert [page.is_audited for page in pages] == [False, True, True]


def test_an_endless_chain_of_indexes(server):
    for number in range(20):
        server.serve(f"/{number}.xml", index(f"{server.url}/{number + 1}.xml"))
    [page], _ = audit(f"{server.url}/0.xml")
    assert "past the limit of 4 levels" in page.error
    assert len(asked(server)) == 1 + crawl.MAX_SITEMAP_DEPTH


def test_only_a_sitemap_file_may_name_other_sites(server, other, tmp_path):
    body = listing(server.serve("/", html()), other.serve("/", html()))
    pages, _ = audit(server.serve("/sitemap.xml", response(body)))
    assert "left out 1 of its addresses" in pages[0].error and other.requests == []
    (tmp_path / "sitemap.xml").write_bytes(body)
    pages, _ = audit(str(tmp_path / "sitemap.xml"))
    assert [page.status for page in pages] == [200, 200]


def test_max_pages(server):
    urls = [server.serve(f"/{number}", html()) for number in range(3)]
    start = server.serve("/sitemap.xml", response(listing(*urls)))
    assert audit(start, max_pages=3)[1] == []
    pages, notes = audit(start, max_pages=2)
    assert paths(pages, server) == ["/0", "/1"] and "--max-pages" in notes[0]


@pytest.mark.parametrize(
    "body",
    [
        b"\xef\xbb\xbf\r\n" + listing("http://a.test/"),
        listing("http://a.test/").decode().encode("utf-16"),
        b"<s:urlset><s:url><s:loc><![CDATA[http://a.test/]]></s:loc>"
        b"<image><loc>http://a.test/i.png</loc></image></s:url></s:urlset>",
    ],
)
def test_sitemaps_as_they_are_saved(body):
    assert sitemaps.lists_pages("map", body)
    assert sitemaps.read(body) == (["http://a.test/"], [], None, False)


FAULTY = {
    "larger than the limit": (lambda: gzip.compress(b" " * (sitemaps.MAX_BYTES + 1), 1), 0),
    "may list 50,000": (lambda: listing(*range(sitemaps.MAX_ENTRIES + 5)), sitemaps.MAX_ENTRIES),
    "entities": (lambda: b'<!DOCTYPE a [<!ENTITY e "x">]><urlset>&e;</urlset>', 0),
    "nest more than": (lambda: b"<urlset>" + b"<a>" * 1000, 0),
    "not valid XML": (lambda: listing("http://a.test/", "http://a.test/?a&b"), 1),
    "cut short": (lambda: gzip.compress(listing("http://a.test/"))[:-9], 0),
    "not a sitemap": (lambda: b"<html><body>Not found</body></html>", 0),
    "lists no page": (lambda: b"", 0),
}


@pytest.mark.parametrize("fault", FAULTY)
def test_a_faulty_sitemap_says_why_and_keeps_what_it_can(fault):
    make, kept = FAULTY[fault]
    sitemap = sitemaps.read(make())
    assert fault in sitemap.fault and len(sitemap.pages) == kept


def test_comparison_with_the_origin(server, other):
    old = CASES["windows-1251/header-windows-1251/meta-none"].body
    answers = {
        "/same?q=1": (html(), html(charset="UTF-8")),
        "/header": (html(charset="iso-8859-1"), html()),
        "/stale": (html(charset="windows-1251", body=old), html()),
        "/back": (html(), redirect(f"{server.url}/back")),
        "/new": (html(), response(status="404 Not Found")),
    }
    for path, (through_cdn, at_origin) in answers.items():
        server.serve(path, through_cdn)
        other.serve(path, at_origin)
    pages, _ = audit(*(server.url + path for path in (*answers, "/gone")), origin=other.url + "/")
    same, header, stale, back, new, gone = pages
    assert same.findings == () and same.origin.url == f"{other.url}/same?q=1"
    said = [{f.code: f.message for f in p.findings}["origin-mismatch"] for p in (header, stale)]
    assert said[0] == 'The header\'s charset is "iso-8859-1" here but "utf-8" at the origin.'
    assert "the page is windows-1251 here but UTF-8 at the origin" in said[1]
    assert "nothing to compare" in back.origin.error and "404" in new.origin.error
    assert new.severity == "error" and gone.origin is None


def test_the_origin_is_asked_under_the_sites_own_name(server, other):
    other.serve("/", html())
    [page], _ = audit(server.serve("/", html()), origin=other.url)
    [request] = [head for head in other.requests if head.startswith("GET / ")]
    assert f"Host: 127.0.0.1:{server.port}\r\n" in request and page.origin.error is None


FEEDS = [
    '<rss version="2.0"><channel><link>/home</link><item><link>{}</link></item></channel></rss>',
    '<feed xmlns="http://www.w3.org/2005/Atom"><link href="/home"/><entry>'
    '<link rel="edit" href="/edit"/><link href="{}"/></entry></feed>',
    '<rdf:RDF xmlns:rdf="urn:x"><channel><link>/home</link></channel>'
    "<item><link>{}</link></item></rdf:RDF>",
]


@pytest.mark.parametrize("feed", FEEDS)
def test_a_feed_is_a_sitemap(server, feed, tmp_path):
    body = feed.format(server.serve("/post", html())).encode()
    url = server.serve("/feed", response(body, "Content-Type: application/xml"))
    (tmp_path / "feed.xml").write_bytes(body)
    for pages, notes in (audit(url), audit(maps=[url]), audit(str(tmp_path / "feed.xml"))):
        assert (paths(pages, server), notes) == (["/post"], [])


def test_a_named_feed_is_audited_too(server):
    body = f"<rss><channel><title>{CYRILLIC.text}</title></channel></rss>".encode("cp1251")
    [page], _ = audit(server.serve("/feed", response(body, "Content-Type: application/rss+xml")))
    assert (page.kind, page.findings[0].code) == ("xml", "wrong-label")


def test_robots_txt_may_name_a_sitemap_on_another_host(server, other):
    own, foreign = server.serve("/", html()), other.serve("/", html())
    inner = other.serve("/pages.xml", response(listing(own, foreign)))
    start = other.serve("/index.xml", index(inner))
    server.serve("/robots.txt", response(f"Sitemap: {start}\n".encode()))
    login = server.url.replace("//", "//ann:secret@")
    pages, _ = audit(f"{login}/robots.txt", headers=(("X-Key", "secret"),))
    assert [page.url for page in pages] == [inner, own] and "left out 1" in pages[0].error
    assert "/" not in asked(other) and "X-Key: secret" in server.requests[-1]
    assert not any("X-Key" in head or "Authorization" in head for head in other.requests)


# What pages load and link to

SCRIPT = f'alert("{CYRILLIC.text}")'.encode("koi8-r")


def test_what_a_page_loads_is_fetched_once_and_judged_by_every_page(server):
    server.serve("/a.js?v=1", response(SCRIPT, "Content-Type: text/javascript"))
    server.serve("/plain.js", response(b"go()", "Content-Type: text/javascript"))
    server.serve("/soft.css", html())
    gone = '<script src="gone.js"></script><link rel=stylesheet href=soft.css>'
    body = b'<meta charset="koi8-r"><script src="a.js?v=1"></script>'
    old = server.serve("/old", response(body, "Content-Type: text/html; charset=koi8-r"))
    new = server.serve(
        "/new", html("<script src=a.js?v=2></script><script src=plain.js></script>", gone)
    )
    assert [page.severity for page in audit(old)[0]] == ["info", "info"]
    server.requests.clear()
    pages, _ = audit(old, new)
    assert paths(pages, server) == ["/old", "/new", "/a.js?v=1"]
    assert pages[2].findings[0].message == (
        f"It has no label, so browsers read it as UTF-8 for {new}, but the file is KOI8-R."
    )
    assert (pages[2].kind, pages[2].file, pages[2].named_by) == ("script", "a.js", old)
    assert sum(path.startswith("/a.js") for path in asked(server)) == 1
    assert paths(audit(old, new, pages_only=True)[0], server) == ["/old", "/new"]


def test_scripts_that_cannot_be_checked_are_named(server, other):
    server.serve("/robots.txt", response(b"User-agent: *\nDisallow: /js/"))
    server.serve("/down.js", response(status="500 Oops"))
    tags = (
        f'<script src="{url}"></script>' for url in ("/js/a.js", "/down.js", other.url + "/b.js")
    )
    body = ('<meta charset="koi8-r">' + "".join(tags)).encode()
    pages, _ = audit(server.serve("/a.html", response(body, "Content-Type: text/html")))
    foreign, forbidden, down = pages[1:]
    assert foreign.skipped == "on another site" and other.requests == []
    assert "robots.txt" in forbidden.skipped and "500" in down.error
    assert plan(pages)[0].pages == pages[1:]


def test_linked_files_are_limited(server, monkeypatch):
    monkeypatch.setattr(assets, "MOST_LINKED", 3)
    _, notes = audit(server.serve("/", html(*(f"/{number}.csv" for number in range(9)))))
    assert sorted(pages_asked(server)) == ["/", "/0.csv", "/1.csv", "/2.csv"]
    assert len(notes) == 1 and "only the first 3 linked files" in notes[0]


@pytest.mark.parametrize(
    ("path", "is_dated", "file"),
    [
        ("/a%20b/c.html", False, "a b/c.html"),
        ("/a/", True, "a/index.html"),
        ("/a/", False, None),
        ("/a.php", True, None),
        ("/a.html?id=1", False, None),
        *((path, True, None) for path in ("/%2e%2e/a.html", "//etc/a.html", "/a%0A.html")),
        *((path, True, None) for path in ("/a%22.html", "/%C1%C2.html", "/..%5Ca.html")),
    ],
)
def test_the_file_behind_an_address(path, is_dated, file):
    assert assets.file_of(f"http://a.test{path}", "page", is_dated) == file


@pytest.mark.parametrize("crawl", [0, 5])
@pytest.mark.parametrize("is_header", [False, True])
def test_a_refresh_leads_on(server, crawl, is_header):
    tag = b"<META HTTP-EQUIV=Refresh CONTENT=\"5; URL='ru/'\">" * (not is_header)
    fields = "Content-Type: text/html", *["Refresh: 0;url=ru/"] * is_header
    server.serve("/ru/", html("more", charset="koi8-r"))
    server.serve("/ru/more", html())
    pages, _ = audit(server.serve("/", response(b"<html>" + tag, *fields)), crawl=crawl)
    assert paths(pages, server) == ["/", "/ru/", *["/ru/more"] * bool(crawl)]
    assert pages[1].severity == "error"


def test_a_refresh_to_another_site_is_noted(server, other):
    front = html(f'<meta http-equiv="refresh" content="0; url={other.url}/">')
    pages, notes = audit(server.serve("/", front), crawl=5)
    assert len(pages) == 1 and f"sends visitors on to {other.url}/" in notes[0]
    assert not other.requests
