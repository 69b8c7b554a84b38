"""Each integration, with the real library and a server on loopback."""

import asyncio
import codecs
import gzip
import json
import pickle
import subprocess
import sys
import threading

import aiohttp
import httpx
import pytest
import requests

import ungarble
from tests.canned_server import CannedServer, redirect, response
from tests.stream.samples import FRENCH, JAPANESE, PNG, RUSSIAN, joined
from ungarble.integrations import aiohttp as for_aiohttp
from ungarble.integrations import httpx as for_httpx
from ungarble.integrations import requests as for_requests

HTML = "text/html"
META = '<html><meta charset="iso-8859-1"><p>'
CIRCLED = b"\xad\xa1"  # in EUC-JP for browsers, but not for Python
# Name: Content-Type, body, text.
PAGES = {
    "unlabelled": (HTML, *joined((RUSSIAN, "koi8_r"))),
    "wrong-header": (f"{HTML}; charset=utf-8", *joined((RUSSIAN, "cp1251"))),
    "both-wrong": (f"{HTML}; charset=iso-8859-1", *joined((META + RUSSIAN, "utf-8"))),
    "only-the-header-tells": (f"{HTML}; charset=iso-8859-2", *joined(("(č)", "iso8859_2"))),
    "mixed": (HTML, *joined((FRENCH * 3, "utf-8"), (FRENCH, "cp1252"))),
    "marked": (HTML, *joined((RUSSIAN, "utf-8-sig"))),
    "wide": ("text/plain", *joined((RUSSIAN, "utf-16"))),
    "dos": ("text/plain", *joined((RUSSIAN, "cp855"))),
    "extension": (HTML, JAPANESE.encode("euc_jp") + CIRCLED, JAPANESE + "①"),
    "cut": (HTML, RUSSIAN.encode() + b"\xe2\x82", RUSSIAN + "\ufffd"),
    "empty": (HTML, b"", ""),
}
TEXTS = {name: text for name, (_, _, text) in PAGES.items()} | {"moved": RUSSIAN, "zipped": RUSSIAN}
JSON = json.dumps({"text": RUSSIAN}, ensure_ascii=False).encode("cp1251")


@pytest.fixture(scope="module")
def server():
    with CannedServer() as server:
        for name, (content_type, body, _) in PAGES.items():
            server.serve(f"/{name}", response(body, f"content-type: {content_type}"))
        zipped = gzip.compress(RUSSIAN.encode("cp1251"))
        server.serve("/zipped", response(zipped, "Content-Encoding: gzip", f"Content-Type: {HTML}"))
        server.serve("/moved", redirect("/unlabelled"))
        server.serve("/image", response(PNG, "Content-Type: image/png"))
        server.serve("/json", response(JSON, "Content-Type: application/json"))
        server.serve("/short", response(b"\xe4\xe0", f"Content-Type: {HTML}"))
        yield server


@pytest.fixture
def unfinished(server):
    """The address of a body that does not end before the test does."""
    over = threading.Event()

    def answer():
        yield b"HTTP/1.1 200 OK\r\nContent-Type: text/plain; charset=utf-8\r\n\r\nfirst"
        over.wait(30)

    yield server.serve("/unfinished", answer())
    over.set()


def by_requests(url, **hints):
    with for_requests.install(requests.Session(), **hints) as session:
        got = session.get(url)
    return got.text, got.json, got.encoding, got.content


# The server has no TLS, and loading the certificates would take most of the time.
def by_httpx(url, **hints):
    with for_httpx.install(httpx.Client(follow_redirects=True, verify=False), **hints) as client:
        got = client.get(url)
    return got.text, got.json, got.encoding, got.content


def by_async_httpx(url, **hints):
    async def fetch():
        client = httpx.AsyncClient(follow_redirects=True, verify=False)
        async with for_httpx.install(client, **hints):
            return await client.get(url)

    got = asyncio.run(fetch())
    return got.text, got.json, got.encoding, got.content


def by_aiohttp(url, **hints):
    async def fetch():
        response_class = for_aiohttp.Response.with_hints(**hints)
        async with aiohttp.ClientSession(response_class=response_class) as session:
            got = await session.get(url)
            return got, await got.read()

    got, body = asyncio.run(fetch())
    text = asyncio.run(got.text(errors=None if got.detection.encoding else "replace"))
    return text, lambda: asyncio.run(got.json()), got.get_encoding(), body


clients = pytest.mark.parametrize("get", [by_requests, by_httpx, by_async_httpx, by_aiohttp])


@clients
@pytest.mark.parametrize("name", TEXTS)
def test_text(server, get, name):
    assert get(f"{server.url}/{name}")[0] == TEXTS[name]


@pytest.mark.parametrize(("content_type", "body", "text"), PAGES.values(), ids=PAGES)
def test_the_expected_text_is_that_of_decode(content_type, body, text):
    assert ungarble.decode(body, content_type=content_type) == text


@clients
def test_json_and_encoding(server, get):
    _, parse, encoding, body = get(f"{server.url}/json")
    assert (parse(), encoding, body) == ({"text": RUSSIAN}, "cp1251", JSON)


@clients
def test_binary_is_left_alone(server, get):
    text, _, encoding, body = get(f"{server.url}/image")
    assert body == PNG and "PNG" in text and encoding in (None, "utf-8")


@clients
def test_hints(server, get):
    assert get(f"{server.url}/short", encodings=iter(["cp866"]))[0] == "фр"
    with pytest.raises(ValueError, match="klingon"):
        get(f"{server.url}/short", encodings=["klingon"])


def test_requests_leaves_a_stream_alone(unfinished):
    with for_requests.install(requests.Session()).get(unfinished, stream=True, timeout=5) as got:
        assert next(got.iter_content(5, decode_unicode=True)) == "first"


def test_httpx_leaves_a_stream_alone(unfinished):
    with for_httpx.install(httpx.Client()) as client, client.stream("GET", unfinished) as got:
        assert next(got.iter_text()) == "first"
        assert got.detection is None


def test_aiohttp_leaves_a_stream_alone(unfinished):
    async def fetch():
        session = aiohttp.ClientSession(response_class=for_aiohttp.Response)
        async with session, session.get(unfinished) as got:
            return await got.content.readexactly(5), got.detection

    assert asyncio.run(fetch()) == (b"first", None)


def test_responses_can_be_pickled_and_overruled(server):
    url = f"{server.url}/mixed"
    with for_httpx.install(httpx.Client()) as client:
        both = requests.get(url, hooks={"response": for_requests.hook}), client.get(url)
    for got in both:
        assert got.detection.damage[0].encoding == "cp1252"
        assert pickle.loads(pickle.dumps(got)).text == TEXTS["mixed"]
        got.encoding = "latin-1"
        assert got.text == got.content.decode("latin-1")


def test_a_requests_own_hook_leaves_the_integration_on(server):
    seen = []
    with for_requests.install(requests.Session()) as session:
        got = session.get(
            f"{server.url}/moved", hooks={"response": lambda r, **_: seen.append(r.text)}
        )
    assert got.text == seen[-1] == RUSSIAN


def test_the_pandas_recipe_sees_the_whole_file(tmp_path):
    import pandas

    names = ["李斌", *["n"] * 50_000, *["王小明在北京大学学习中国历史"] * 20]
    (path := tmp_path / "a.csv").write_bytes("\n".join(["name", *names]).encode("gbk"))
    with ungarble.open(path, newline="") as file:
        assert list(pandas.read_csv(file)["name"]) == names


@pytest.mark.parametrize("label", ["; charset=windows-1251", "; charset=iso-8859-1"])
@pytest.mark.parametrize(("legacy", "modern"), [(3, 1), (1, 9)])
def test_scrapy_answers_a_mixed_page_in_the_sites_encoding(label, legacy, modern):
    from scrapy.http import HtmlResponse
    from scrapy.linkextractors import LinkExtractor

    from ungarble.integrations.scrapy import Middleware

    link = '<a href="/?q=туман">туман над рекой</a>\n'
    body, text = joined((link + RUSSIAN * legacy, "cp1251"), ("<p>" + RUSSIAN * modern, "utf-8"))
    given = HtmlResponse("http://a.test/", body=body, headers={"Content-Type": HTML + label})
    got = Middleware().process_response(None, given).replace(flags=["cached"])
    assert (got.body, got.text, codecs.lookup(got.encoding).name) == (body, text, "cp1251")
    assert isinstance(got, HtmlResponse) and got.css("p::text").get() == (RUSSIAN * modern).strip()
    sent = got.follow(got.css("a")[0]).url, LinkExtractor().extract_links(got)[0].url
    assert sent == ("http://a.test/?q=%F2%F3%EC%E0%ED",) * 2


SPIDER = """
import scrapy

class Spider(scrapy.Spider):
    name = "pages"
    start_urls = {urls!r}
    custom_settings = {{
        "DOWNLOADER_MIDDLEWARES": {{"ungarble.integrations.scrapy.Middleware": 585}},
    }}

    async def start(self):
        for url in self.start_urls:
            yield scrapy.Request(url, cb_kwargs={{"name": url.split("/")[-1]}}, dont_filter=True)

    def parse(self, response, name):
        item = dict(name=name, body=response.body.hex(), text=getattr(response, "text", None))
        yield item | {{"p": response.css("p::text").get() if name == "both-wrong" else None}}
"""


def test_scrapy_crawl(server, tmp_path):
    urls = [f"{server.url}/{name}" for name in (*TEXTS, "image")]
    (tmp_path / "spider.py").write_text(SPIDER.format(urls=urls))
    command = [sys.executable, "-m", "scrapy", "runspider", "spider.py", "-O", "items.json"]
    command += ["-L", "WARNING", "-s", "TELNETCONSOLE_ENABLED=0"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    items = {item["name"]: item for item in json.loads((tmp_path / "items.json").read_bytes())}
    assert {name: item["text"] for name, item in items.items()} == TEXTS | {"image": None}
    assert items["both-wrong"]["p"].strip() == RUSSIAN.strip()
    assert bytes.fromhex(items["wrong-header"]["body"]) == PAGES["wrong-header"][1]
    assert bytes.fromhex(items["image"]["body"]) == PNG
    assert "Warning" not in run.stderr
