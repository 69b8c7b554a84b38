import asyncio
import itertools
import os
import time
from email.utils import formatdate

import pytest

from tests.canned_server import CannedServer, redirect, response
from ungarble.fetch import crawler
from ungarble.fetch.crawler import Crawler, RobotsError
from ungarble.fetch.options import FetchOptions


@pytest.fixture(autouse=True)
def quick_and_direct(monkeypatch):
    monkeypatch.setattr(crawler, "FIRST_BACK_OFF", 0.01)
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture
def server():
    with CannedServer() as server:
        yield server


class InTurn:
    """An answer that changes at each request, and notes when each came."""

    def __init__(self, *answers, seconds=0):
        self.answers = itertools.chain(answers, itertools.repeat(answers[-1]))
        self.seconds, self.times = seconds, []

    def __iter__(self):
        self.times.append(time.monotonic())
        time.sleep(self.seconds)
        yield next(self.answers).replace(b"\r\n", b"\r\nConnection: close\r\n", 1)


def crawl(*urls, **fetch_options):
    outcomes = {}
    asyncio.run(
        Crawler(FetchOptions(**{"delay": 0} | fetch_options)).fetch_all(urls, outcomes.__setitem__)
    )
    return [outcomes[url] for url in urls]


def paths(server):
    return [head.split()[1] for head in server.requests]


def test_robots_is_read_once_and_guards_redirects_too(server):
    rules = b"\xef\xbb\xbfUser-agent: ungarble\nDisallow: /no\nAllow: /no/yes\n"
    server.serve("/robots.txt", response(rules))
    allowed = server.serve("/no/yes", response(b"a"))
    page, direct, led = crawl(allowed, server.url + "/no", server.serve("/r", redirect("/no/2")))
    assert page.body == b"a"
    assert isinstance(direct, RobotsError) and isinstance(led, RobotsError)
    assert sorted(paths(server)) == ["/no/yes", "/r", "/robots.txt"]


@pytest.mark.parametrize(
    ("group", "agent", "is_ours"),
    [
        *[(name, FetchOptions.user_agent, False) for name in ("detector", "character", "ung")],
        *[(name, FetchOptions.user_agent, True) for name in ("UnGarble", "ungarble/0.1", "*")],
        ("ungarble-news", FetchOptions.user_agent, False),
        ("mybot", "MyBot/2 (reader)", True),
        ("mybot", "Mozilla/5.0 (compatible; MyBot/2)", True),
        ("reader", "MyBot/2 (reader)", False),
    ],
)
def test_a_group_is_ours_by_the_product_token_alone(server, group, agent, is_ours):
    server.serve("/robots.txt", response(f"User-agent: {group}\rDisallow: /\r".encode()))
    (outcome,) = crawl(server.serve("/", response(b"a")), user_agent=agent)
    assert isinstance(outcome, RobotsError) == is_ours


def test_a_failing_robots_forbids_all_unless_it_is_ignored(server):
    server.serve("/robots.txt", response(status="503 Busy"))
    url = server.serve("/", response(b"a"))
    assert "robots.txt gave HTTP 503" in str(crawl(url)[0])
    assert crawl(url, obey_robots=False)[0].body == b"a"


def test_a_redirect_to_a_private_address_does_not_even_read_its_robots(server, intranet):
    [error] = crawl(server.serve("/", redirect(intranet.url + "/")))
    assert "private address" in str(error)
    assert intranet.requests == []


@pytest.mark.parametrize(("delay", "robots"), [(0.1, b""), (0, b"User-agent: *\nCrawl-delay: 0.1")])
def test_requests_keep_their_distance_outside_the_time_limit(server, delay, robots):
    server.serve("/robots.txt", response(robots))
    answer = InTurn(response(b"a"))
    started = time.monotonic()
    pages = crawl(
        *(server.serve(f"/{n}", answer) for n in range(8)), delay=delay, per_host=8, timeout=0.6
    )
    assert [page.body for page in pages] == [b"a"] * 8
    assert all(at - started >= 0.1 * turn for turn, at in enumerate(answer.times, 1))


def test_a_host_gets_only_so_many_requests_at_once(server):
    answer = InTurn(response(b"a"), seconds=0.1)
    crawl(*(server.serve(f"/{n}", answer) for n in range(6)), per_host=2)
    assert all(b - a >= 0.1 for a, b in zip(answer.times, answer.times[2:], strict=False))


def test_redirects_from_other_hosts_keep_a_hosts_limit(server):
    slow = InTurn(response(b"a"), seconds=0.1)
    with CannedServer() as other:
        led = other.serve("/", redirect(server.serve("/", slow)))
        crawl(server.url + "/", led, per_host=1)
    assert slow.times[1] - slow.times[0] >= 0.1


def test_passing_faults_are_retried_and_lasting_ones_not(server):
    busy, cut = response(status="503 Busy"), response(b"abc")[:-1]
    mending, hopeless = InTurn(busy, cut, response(b"a")), InTurn(busy)
    outcomes = crawl(server.serve("/a", mending), server.serve("/b", hopeless), server.url + "/c")
    assert [page.status for page in outcomes] == [200, 503, 404]
    assert (len(hopeless.times), paths(server).count("/c")) == (3, 1)


def test_retry_after_is_obeyed(server):
    answer = InTurn(response(b"", "Retry-After: 1", status="429 Slow"), response(b"a"))
    assert crawl(server.serve("/", answer))[0].body == b"a"
    assert answer.times[1] - answer.times[0] >= 1


def test_a_host_that_asks_for_an_hour_is_left_alone(server):
    later = f"Retry-After: {formatdate(time.time() + 3600, usegmt=True)}"
    first = server.serve("/a", response(b"", later, status="429 Slow"))
    page, error = crawl(first, server.url + "/b", per_host=1)
    assert page.status == 429 and "left alone" in str(error)
    assert paths(server) == ["/robots.txt", "/a"]


def test_a_slow_answer_and_a_bad_address_cost_only_themselves(server):
    slow = server.serve("/slow", InTurn(response(b"a"), seconds=2))
    outcomes = crawl(slow, "ftp://a.test/", "http://[", server.serve("/", response()), timeout=0.4)
    assert str(outcomes[0]) == "no complete answer within 0.4 seconds"
    assert "only http and https" in str(outcomes[1]) and "not a valid" in str(outcomes[2])
    assert outcomes[3].status == 200


@pytest.mark.parametrize("rule", [b"/\xe0\x85", b"/%e0%85"])
def test_robots_rules_compare_octets(server, rule):
    server.serve("/robots.txt", response(b"User-agent: *\nDisallow: /\xd1\x8f\nDisallow: " + rule))
    outcomes = crawl(*(server.url + path for path in ("/%E0%85x", "/я", "/%E0%86", "/%D1%8E")))
    assert [isinstance(each, RobotsError) for each in outcomes] == [True, True, False, False]


def test_a_found_url_gets_the_headers_only_on_a_named_origin(server):
    async def run(other):
        run = Crawler(FetchOptions(delay=0, headers=(("X-Key", "k"),)))
        await run.fetch_all([server.url + "/a"], lambda *_: None)
        found = dict.fromkeys([server.url + "/b", other.url + "/c"], server.url + "/a")
        await run.fetch_all(found, lambda *_: None, named_by=found)

    with CannedServer() as other:
        asyncio.run(run(other))
    assert ["X-Key" in head for head in server.requests + other.requests] == [1, 1, 1, 0, 0]


def test_an_origin_is_asked_under_another_name(tmp_path):
    with CannedServer(certificate=tmp_path / "ca.pem") as server:
        url, pages = server.serve("/", response(b"a")), {}
        run = Crawler(FetchOptions(delay=0, ca_file=str(tmp_path / "ca.pem")))
        asyncio.run(run.fetch_all([url], pages.__setitem__, hosts={url: "site.test"}))
    assert pages[url].body == b"a"
    assert ["Host: site.test\r" in head for head in server.requests] == [True, True]
