import asyncio
import gzip
import itertools
import os
import socket
import time
import tracemalloc

import pytest

from tests.canned_server import OLD_ANSWERS, RESET, CannedServer, redirect, response
from ungarble.fetch import network
from ungarble.fetch.client import Fetcher, FetchError, request_for
from ungarble.fetch.options import FetchOptions


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def hosts(monkeypatch):
    """Stands in for DNS, so that no test can look up or reach anything but its own servers."""
    known = {"127.0.0.1": "127.0.0.1", "127.0.0.2": "127.0.0.2", "site.test": "127.0.0.1"}
    known["intranet.test"] = "127.0.0.2"

    def look_up(host, port, *args, **kwargs):
        if host not in known:
            raise socket.gaierror(socket.EAI_NONAME, "unknown name")
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (known[host], port or 0))]

    monkeypatch.setattr(socket, "getaddrinfo", look_up)


@pytest.fixture
def server():
    with CannedServer() as server:
        yield server


def fetch_all(*urls, **limits):
    async def run():
        async with Fetcher(FetchOptions(**limits)) as fetcher:
            return [await fetcher.fetch(request_for(url)) for url in urls]

    return asyncio.run(run())


def fetch(url, **options):
    return fetch_all(url, **options)[0]


def test_headers_are_kept_as_sent(server):
    first, second = 'text/html; charset="KOI8-R"', "text/html; charset=\xe9"
    headers = f"Content-Type: {first}", f"content-type: {second}", "Content-Language: ru"
    url = server.serve("/", response(b"\xf0\xd2", *headers))
    page = fetch(url)
    assert (page.status, page.body) == (200, b"\xf0\xd2")
    assert page.hints == {
        "content_type": f"{first}, {second}",
        "content_language": "ru",
        "url": url,
    }
    assert "User-Agent: ungarble/" in server.requests[0]


def test_an_error_status_is_still_a_page(server):
    page = fetch(server.url + "/missing")
    assert (page.status, page.reason, page.header("Content-Type")) == (404, "Not Found", None)


def test_a_compressed_body_is_expanded(server):
    url = server.serve("/", response(gzip.compress(b"page"), "Content-Encoding: gzip"))
    assert fetch(url).body == b"page"


@pytest.mark.parametrize(
    ("location", "target"),
    [("/b", "/b"), ("b?x=1", "/b?x=1"), ("/\xd0\xb0", "/%D0%B0"), ("/\xe0", "/%E0")],
)
def test_redirects_are_followed(server, location, target):
    final = server.serve(target, response(b"here"))
    page = fetch(server.serve("/a", redirect(location)))
    assert (page.url, page.body) == (final, b"here")


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (redirect("/"), "in a loop"),
        (redirect("file:///nothing"), "only http and https"),
        (redirect("http://[oops"), "not a valid address"),
        (response(b"plain", "Content-Encoding: zstd"), "not valid zstd"),
        (response(bytes(1001)), "larger than the limit"),
        ([b"HTTP/1.1 200 OK\r\n\r\n", bytes(1001)], "larger than the limit"),
        (response(gzip.compress(bytes(1001)), "Content-Encoding: gzip"), "larger than the limit"),
        ([response(b"a whole page")[:-3]], "broke before"),
        ([], "broke before"),
        ([b"HTTP/1.1 200 OK\r\n\r\nthe first half", RESET], "broke before"),
        ([b"+OK mail server ready\r\n\r\n"], "not valid HTTP"),
    ],
)
def test_bad_answers_name_their_cause(server, answer, cause):
    with pytest.raises(FetchError, match=cause):
        fetch_all(server.serve("/", answer), max_bytes=1000)


def test_an_endless_chain_of_redirects_ends(server):
    server.answers = {f"/{step}": redirect(f"/{step + 1}") for step in range(30)}
    with pytest.raises(FetchError, match="more than 20 redirects"):
        fetch(server.url + "/0")


def test_a_server_that_drips_bytes_times_out(server):
    def drip():
        yield b"HTTP/1.1 200 OK\r\n\r\n"
        for _ in range(500):
            time.sleep(0.01)
            yield b"x"

    with pytest.raises(FetchError, match=r"within 0\.2 seconds"):
        fetch(server.serve("/", drip()), timeout=0.2)


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("http://unknown.test/", "cannot find the host unknown.test"),
        ("ftp://site.test/", "only http and https"),
        ("http://", "not a valid address"),
        ("http://site.test:99999/", "not a valid address"),
    ],
)
def test_bad_addresses_name_their_cause(url, cause):
    with pytest.raises(FetchError, match=cause):
        fetch(url)


def test_a_closed_port_is_named():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        port = unused.getsockname()[1]
        with pytest.raises(FetchError, match=f"cannot connect to 127.0.0.1:{port}"):
            fetch(f"http://127.0.0.1:{port}/")


@pytest.mark.parametrize("host", ["127.0.0.2", "intranet.test"])
def test_a_public_site_cannot_redirect_to_a_private_address(server, intranet, host):
    url = server.serve("/", redirect(f"http://{host}:{intranet.port}/"))
    with pytest.raises(FetchError, match="private address"):
        fetch(url)
    assert intranet.requests == []


def test_an_open_connection_does_not_get_around_the_guard(server, intranet):
    private = intranet.serve("/", response(b"private"))
    with pytest.raises(FetchError, match="private address"):
        fetch_all(private, server.serve("/", redirect(private)))
    assert len(intranet.requests) == 1


def test_a_private_site_may_redirect_anywhere(server, intranet):
    server.serve("/b", response(b"public"))
    intranet.serve("/b", redirect(server.serve("/a", redirect("/b"))))
    assert fetch(intranet.serve("/a", redirect("/b"))).body == b"public"


def test_the_guard_holds_behind_a_proxy(intranet, monkeypatch):
    monkeypatch.setenv("http_proxy", intranet.url)
    intranet.serve("http://site.test/a", redirect("/b"))
    intranet.serve("http://site.test/b", redirect("http://intranet.test/"))
    with pytest.raises(FetchError, match="private address"):
        fetch("http://site.test/a")
    assert len(intranet.requests) == 2


def test_proxy_variables_are_obeyed(server, monkeypatch):
    monkeypatch.setenv("http_proxy", f"user:secret@127.0.0.1:{server.port}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server.serve("http://unknown.test/", response(b"by proxy"))
    assert fetch("http://unknown.test/").body == b"by proxy"
    assert fetch(server.serve("/", response(b"direct"))).body == b"direct"
    assert ["Proxy-Authorization" in head for head in server.requests] == [True, False]


def test_credentials_stay_with_their_site(server):
    server.serve("/b", response())
    server.serve("/a", redirect(f"http://site.test:{server.port}/b"))
    fetch(f"http://user:secret@127.0.0.1:{server.port}/a")
    assert ["Authorization" in head for head in server.requests] == [True, False]
    assert "secret" not in fetch(f"http://user:secret@127.0.0.1:{server.port}/b").url


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:2800:220:1::1", "64:ff9b::5db8:d822"])
def test_public_addresses(address):
    assert network.is_public(address)


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "0.0.0.0", "10.1.2.3", "169.254.1.1", "100.64.0.1", "224.0.0.1"),
        *("::1", "::", "fe80::1%eth0", "fd00::1", "fec0::1"),
        *("::ffff:10.1.2.3", "::10.1.2.3", "64:ff9b::a01:203", "2002:a01:203::"),
    ],
)
def test_private_addresses(address):
    assert not network.is_public(address)


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        *((each, each) for each in ("/?sig=ab%2Fcd%3d", "/%7Ea%3Ab//c", "/a?", "/?a=%E0+%zz&[b]")),
        ("/a b/я?q=a b#top", "/a%20b/%D1%8F?q=a%20b"),
        ("/a/./b/../c", "/a/c"),
    ],
)
def test_a_url_goes_out_as_given(server, given, sent):
    server.serve(sent, response(b"here"))
    assert fetch(server.url + given).body == b"here"
    assert fetch(server.serve("/go", redirect(given.encode().decode("latin-1")))).body == b"here"


def test_a_header_stays_with_its_origin_and_the_user_agent_does_not(server):
    with CannedServer() as other:
        server.serve("/b", redirect(other.serve("/", response())))
        url = server.serve("/a", redirect(server.url + "/b"))
        fetch(url.replace("//", "//me:pw@"), headers=(("X-Key", "k"),), user_agent="Mine/1")
    assert all("X-Key: k" in head and "Basic bWU6cHc=" in head for head in server.requests)
    [head] = other.requests
    assert "X-Key" not in head and "Basic" not in head and "User-Agent: Mine/1\r" in head


@pytest.mark.parametrize("cookie", ["id=a/b=", "id=\xe0\xe1", "\xe8\xec=a\xffb", "id=\xd0\xb4"])
def test_cookies_are_kept(server, cookie):
    first = response(
        b"", f"Set-Cookie: {cookie}", "Set-Cookie: n=1", "Location: /b", status="302 F"
    )
    server.serve("/b", response(b"in"))
    assert fetch(server.serve("/a", first)).body == b"in"
    assert "n=1" in server.requests[1]
    assert cookie in server.requests[1]
    page = fetch(server.serve("/c", response(b"", f"Set-Cookie: {cookie}; Path=/")))
    assert page.header("Set-Cookie") == f"{cookie}; Path=/"


@pytest.mark.parametrize("answer", OLD_ANSWERS)
@pytest.mark.parametrize("step", [1, 1000])
def test_the_faults_of_old_servers_are_taken_as_curl_takes_them(server, answer, step):
    page = fetch(server.serve("/", [answer[at : at + step] for at in range(0, len(answer), step)]))
    assert (page.status, page.header("Kept"), page.body) == (200, "yes", b"text")


def test_a_private_certificate_needs_the_ca_file(tmp_path):
    with CannedServer(certificate=tmp_path / "ca.pem") as server:
        url = server.serve("/", response(b"safe"))
        with pytest.raises(FetchError, match=r"not trusted.*--ca-file"):
            fetch(url)
        assert fetch(url, ca_file=str(tmp_path / "ca.pem")).body == b"safe"


@pytest.mark.parametrize(("exempt", "body"), [("x, 127.0.0.0/8", b"direct"), ("10.0.0.0/8", b"by")])
def test_no_proxy_takes_networks(server, monkeypatch, exempt, body):
    monkeypatch.setenv("http_proxy", server.url)
    monkeypatch.setenv("no_proxy", exempt)
    server.serve(url := server.serve("/", response(b"direct")), response(b"by"))
    assert fetch(url).body == body


def test_bodies_in_flight_share_one_budget(server, monkeypatch):
    monkeypatch.setattr("ungarble.fetch.client.SHARED_BYTES", 2 << 20)
    monkeypatch.setattr("ungarble.fetch.client.FREE_BYTES", 1 << 16)
    limit, head = 8 << 20, b"HTTP/1.1 200 OK\r\n\r\n"
    endless = (itertools.chain([head], itertools.repeat(bytes(1 << 16))) for _ in range(12))
    urls = [server.serve(f"/{number}", each) for number, each in enumerate(endless)]
    urls.append(server.serve("/large", response(bytes(limit))))

    async def run():
        async with Fetcher(FetchOptions(max_bytes=limit)) as fetcher:
            fetches = (fetcher.fetch(request_for(url)) for url in urls)
            return await asyncio.gather(*fetches, return_exceptions=True)

    tracemalloc.start()
    *errors, page = asyncio.run(run())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert all("larger than the limit" in str(error) for error in errors)
    assert len(page.body) == limit and peak < 5 * limit
