import asyncio
import json
import re
import signal
import socket
import subprocess
import sys
from html import unescape

import aiohttp
import httpx
import pytest
import requests
from scrapy.http import HtmlResponse, Request

import ungarble
from tests.command_line import COMMAND, environment, run
from ungarble.audit import audit_page, checks
from ungarble.audit.lab import CASES
from ungarble.integrations import aiohttp as for_aiohttp
from ungarble.integrations import httpx as for_httpx
from ungarble.integrations import requests as for_requests
from ungarble.integrations.scrapy import Middleware


@pytest.fixture(scope="module")
def expected(lab):
    return requests.get(f"{lab.url}/cases.json").json()


def test_every_page_gets_exactly_its_expected_findings(lab, expected):
    status, out, err = run("audit", f"{lab.url}/sitemap.xml", "--json", "--delay", "0")
    rows = [json.loads(line) for line in out.splitlines()]
    assert (status, err) == (1, "")
    assert [row["url"] for row in rows] == [case["url"] for case in expected]
    for row, case in zip(rows, expected, strict=True):
        found = {finding["code"]: finding["severity"] for finding in row["findings"]}
        assert found == {f["code"]: f["severity"] for f in case["findings"]}, case["name"]
        assert (row["meta_offset"], bool(row["bom"])) == (case["meta_offset"], case["bom"])
        assert row["header_charset"] == case["header"]
        if case["readable"]:
            assert row["title"] == case["title"], case["name"]


def test_the_lab_has_a_page_for_every_finding():
    codes = {code for case in CASES.values() for code in case.findings}
    assert codes == {*checks.OF_PAGES, "undecoded-compression"}


def test_the_list_tells_the_truth_about_the_bytes(lab, expected):
    assert {0, 131_072} <= {case["meta_offset"] for case in expected}
    with requests.Session() as session:
        for case in expected:
            body = session.get(case["url"]).content
            assert (case["text"].encode(case["encoding"]) in body) == case["readable"]
            if case["meta"]:
                assert body.startswith(
                    b'<meta charset="%b">' % case["meta"].encode(), case["meta_offset"]
                )


def test_our_own_readers_get_every_page_right(lab, expected):
    cases = [case for case in expected if case["readable"]]

    async def by_aiohttp():
        async with aiohttp.ClientSession(response_class=for_aiohttp.Response) as session:
            return [await (await session.get(case["url"])).text() for case in cases]

    wrong = []
    with for_requests.install(requests.Session()) as one, for_httpx.install(httpx.Client()) as two:
        for case, text in zip(cases, asyncio.run(by_aiohttp()), strict=True):
            answer = one.get(case["url"])
            crawled = HtmlResponse(case["url"], body=answer.content, headers=dict(answer.headers))
            texts = {
                "aiohttp": text,
                "requests": answer.text,
                "httpx": two.get(case["url"]).text,
                "scrapy": Middleware().process_response(Request(case["url"]), crawled).text,
            }
            wrong += [(case["name"], name) for name in texts if case["text"] not in texts[name]]
            content_type = answer.headers["Content-Type"]
            in_browser = ungarble.browser_encoding(answer.content, content_type=content_type)
            assert in_browser == case["browser_encoding"], case["name"]
    assert wrong == []


@pytest.mark.parametrize("path", ["/", "/run"])
def test_its_own_pages_are_clean(lab, path):
    answer = requests.get(lab.url + path)
    assert audit_page(answer.content, content_type=answer.headers["Content-Type"]).findings == ()


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_the_command_serves_until_interrupted():
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*COMMAND, "lab", "--port", "0"], env=environment(), **streams) as lab:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+/", lab.stdout.readline())[0]
            assert requests.get(url).text.count('href="/case/') == len(CASES)
            assert requests.head(f"{url}case/clean").status_code == 200
            assert requests.get(f"{url}case/other").status_code == 404
        finally:
            lab.send_signal(signal.SIGINT)
        assert (lab.wait(), lab.stderr.read()) == (130, "")


def test_a_port_in_use():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, _, err = run("lab", "--port", str(taken.getsockname()[1]))
    assert status == 1 and "choose another with --port" in err


def test_each_page_says_what_it_tests():
    readable = [case for case in CASES.values() if case.is_readable]
    for case in readable:
        text = unescape(case.body.decode(case.sample.codec, "replace"))
        assert (
            case.purpose and case.purpose in text and f"Content-Type: {case.content_type}" in text
        )
        assert not case.meta or f'<meta charset="{case.meta}"> at byte {case.meta_offset:,}' in text
        assert (
            not case.browser
            or f"A browser reads it as {case.browser}" in text
            or "ascii" in case.name
        )
    single = [case.purpose for case in readable if "/" not in case.name]
    assert len(set(single)) == len(single)
