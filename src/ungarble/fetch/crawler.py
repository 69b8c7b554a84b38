"""The crawler: many pages at once, with robots.txt, a delay for each host, and retries."""

import asyncio
import atexit
import re
import time
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from email.utils import mktime_tz, parsedate_tz
from functools import cached_property
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

import aiohttp
from protego import Protego
from yarl import URL

from ungarble.fetch.client import (
    FetchedPage,
    Fetcher,
    FetchError,
    FetchRequest,
    Shared,
    onward,
    request_for,
)
from ungarble.fetch.options import FetchOptions
from ungarble.fetch.urls import Origin, origin_of, web_url

ROBOT_NAME = "ungarble"
# Each lane holds a connection or two, and some systems allow only 256 open files.
MAX_LANES = 64
FIRST_BACK_OFF = 0.5  # seconds; doubled at each retry
# A host that asks for a longer wait, in Retry-After or Crawl-delay, is left alone instead.
LONGEST_WAIT = 120.0
# Real sites have a refresh or two and a handful of frames. Each costs a request and its delay.
MAX_REFRESHES = 5
MAX_FRAMES = 20
# RFC 9309 asks that at least this much of a robots.txt be parsed.
_ROBOTS_BYTES = 512 * 1024
PASSING_STATUSES = frozenset({408, 429, 500, 502, 503, 504})
_HIGH_OCTET = re.compile(rb"[\x80-\xff]|%[89a-f][0-9a-f]", re.IGNORECASE)
# A User-Agent's first word, or the robot's own name where it poses as a browser.
_PRODUCT_TOKEN = re.compile(r"(?:\A|compatible;)\s*([\w-]+)")
_GROUP = re.compile(r"(?<![^\r\n])[ \t]*user.?agent[ \t:]+\*?([\w-]+)[^\r\n]*", re.IGNORECASE)
_BROKEN = (aiohttp.ClientConnectionError, aiohttp.ClientPayloadError)

Outcome = FetchedPage | FetchError


class RobotsError(FetchError):
    """The site's robots.txt does not allow the request."""


class Leads(NamedTuple):
    """The addresses, as a page writes them, that a browser would load without being asked."""

    refresh: str | None = None
    frames: Sequence[str] = ()


@dataclass
class _Pace:
    """When one host may next be asked."""

    delay: float
    places: asyncio.Semaphore  # redirects bring requests from other hosts' lanes
    last_start: float = float("-inf")
    paused_until: float = float("-inf")
    queue: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def take_turn(self) -> None:
        async with self.queue:
            while (wait := self._opening() - time.monotonic()) > 0:
                if wait > LONGEST_WAIT + self.delay:
                    raise FetchError(f"the server asked to be left alone for {wait:,.0f} seconds")
                await asyncio.sleep(wait)
            self.last_start = time.monotonic()

    def pause(self, seconds: float) -> None:
        self.paused_until = max(self.paused_until, time.monotonic() + seconds)

    def _opening(self) -> float:
        return max(self.last_start + self.delay, self.paused_until)


class Crawler:
    """Remembers cookies and each host's rules and pace across calls. Use it in one event loop.

    With `leads_of`, it also follows refreshes, and gives a page with its `frames`.
    """

    def __init__(
        self, options: FetchOptions, leads_of: Callable[[FetchedPage], Leads] | None = None
    ) -> None:
        self._options, self._leads_of = options, leads_of
        self._paces: dict[str, _Pace] = defaultdict(
            lambda: _Pace(options.delay, asyncio.Semaphore(options.per_host))
        )
        self._robots: dict[tuple[Origin, bool], asyncio.Task[Protego | FetchError]] = {}
        self._tokens = {ROBOT_NAME, *_PRODUCT_TOKEN.findall(options.user_agent.lower())}
        self._homes: dict[Origin, URL] = {}
        self._is_public: dict[str, bool | None] = {}  # of each host that has answered

    @cached_property
    def _shared(self) -> Shared:
        return Shared()

    async def fetch_all(
        self,
        urls: Iterable[str],
        on_outcome: Callable[[str, Outcome], object],
        *,
        named_by: Mapping[str, str] = {},
        hosts: Mapping[str, str] = {},
    ) -> None:
        """Call `on_outcome` once for each URL, in the order in which they finish.

        `named_by` maps a URL that the user did not give to the fetched document that did. Like a
        redirect from there, it gets the user's headers only on an origin that the user has named,
        and cannot lead from a public site to a private one. `hosts` maps a URL to its Host header.
        """
        lanes = self._lanes(urls)
        gate = self._allowed_turn if self._options.obey_robots else self._turn

        async def work() -> None:
            for lane in lanes:
                async with Fetcher(self._options, self._shared, gate) as fetcher:
                    for url in lane:
                        outcome = await self._fetch(fetcher, url, named_by.get(url), hosts.get(url))
                        on_outcome(url, outcome)

        workers = [asyncio.create_task(work()) for _ in range(MAX_LANES)]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()

    def _lanes(self, urls: Iterable[str]) -> Iterator[Iterator[str]]:
        """Up to `per_host` lanes share each host's URLs. Every host gets one before any has two."""
        by_host = defaultdict(list)
        for url in urls:
            by_host[_host_of(url)].append(url)
        queues = [(iter(each), len(each)) for each in sorted(by_host.values(), key=len)[::-1]]
        for lane in range(self._options.per_host):
            yield from (queue for queue, size in queues if size > lane)

    async def _fetch(
        self, fetcher: Fetcher, url: str, named_by: str | None, host: str | None
    ) -> Outcome:
        try:
            request = request_for(url)._replace(host=host)
            if named_by is None:
                self._homes[origin_of(request.url)] = request.url
            else:
                home = self._homes.get(origin_of(request.url))
                is_public = self._is_public.get(_host_of(named_by), True)
                led_by = URL(named_by).raw_host if is_public is None else None
                request = request._replace(
                    home=home, public_only=is_public is not False, led_by=led_by
                )
            page, frames = await self._refreshed(fetcher, request)
        except FetchError as error:
            return error
        self._is_public[_host_of(page.url)] = page.is_public
        if not frames:
            return page
        return replace(page, frames=tuple(await self._frames(fetcher, request, page, frames)))

    async def _refreshed(
        self, fetcher: Fetcher, request: FetchRequest
    ) -> tuple[FetchedPage, Sequence[str]]:
        """The page at the end of all refreshes, and the addresses of its frames."""
        for _ in range(MAX_REFRESHES + 1):
            page = await self._with_retries(fetcher, request)
            leads = self._leads_of(page) if self._leads_of and page.succeeded else Leads()
            if leads.refresh is None:
                return page, leads.frames
            request = onward(request, web_url(page.url), leads.refresh, page.is_public)
        raise FetchError(f"more than {MAX_REFRESHES} pages in a row redirect with a refresh")

    async def _frames(
        self, fetcher: Fetcher, request: FetchRequest, top: FetchedPage, addresses: Sequence[str]
    ) -> list[Outcome]:
        """The frames at every depth, in reading order and each once."""
        found: list[Outcome] = []
        waiting = [(top, address) for address in reversed(addresses)]
        seen, room = {web_url(top.url)}, self._options.max_bytes - len(top.body)
        while waiting:
            if len(found) >= MAX_FRAMES or room < 0:
                return [*found, FetchError("the frames are too many or too large")]
            parent, address = waiting.pop()
            try:
                inner = onward(request, web_url(parent.url), address, parent.is_public)
                if inner.url not in seen:
                    seen.add(inner.url)
                    page, nested = await self._refreshed(fetcher, inner)
                    found.append(page)
                    room -= len(page.body)
                    waiting += [(page, each) for each in reversed(nested)]
            except FetchError as error:
                found.append(error)
        return found

    async def _with_retries(self, fetcher: Fetcher, request: FetchRequest) -> FetchedPage:
        for retry in range(self._options.retries):
            try:
                if not self._may_pass(page := await fetcher.fetch(request)):
                    return page
            except FetchError as error:
                if not is_broken_connection(error):
                    raise
            await asyncio.sleep(back_off(retry))
        self._may_pass(page := await fetcher.fetch(request))
        return page

    def _may_pass(self, page: FetchedPage) -> bool:
        """Whether another try may end better. A wait that it asks for holds for the whole host."""
        if page.status not in PASSING_STATUSES:
            return False
        self._pace_of(page.url).pause(asked := retry_after(page))
        return asked <= LONGEST_WAIT

    @asynccontextmanager
    async def _turn(self, request: FetchRequest) -> AsyncIterator[None]:
        pace = self._pace_of(request.url)
        async with pace.places:
            await pace.take_turn()
            yield

    @asynccontextmanager
    async def _allowed_turn(self, request: FetchRequest) -> AsyncIterator[None]:
        await self._check_robots(request)
        async with self._turn(request):
            yield

    def _pace_of(self, url: str | URL) -> _Pace:
        return self._paces[_host_of(url)]

    async def _check_robots(self, request: FetchRequest) -> None:
        """Raise unless the site's rules could be read and allow the request."""
        url, public_only = request.url, request.public_only
        origin = origin_of(url)
        # A refusal that is due to a redirect must not count against a URL that the user gave.
        task = self._robots.get((origin, False)) or self._robots.get((origin, public_only))
        if task is None:
            for_rules = request._replace(url=web_url("/robots.txt", url))
            task = asyncio.create_task(self._read_robots(for_rules))
            self._robots[origin, public_only] = task
        rules = await asyncio.shield(task)
        if isinstance(rules, FetchError):
            raise type(rules)(str(rules))
        if not rules.can_fetch(_as_octets(str(url).encode()), ROBOT_NAME):
            raise RobotsError(f"refused by the robots.txt of {_host_of(url)}")

    async def _read_robots(self, request: FetchRequest) -> Protego | FetchError:
        """As RFC 9309 has it: a missing file allows everything, an unreachable one nothing."""
        options = replace(self._options, max_bytes=FetchOptions.max_bytes)
        try:
            async with Fetcher(options, self._shared, self._turn) as fetcher:
                page = await self._with_retries(fetcher, request)
        except FetchError as error:
            is_about_host = isinstance(error.__cause__, aiohttp.ClientConnectorError)
            return FetchError(str(error) if is_about_host else f"cannot read robots.txt: {error}")
        if page.status >= 500 or page.status == 429:
            return RobotsError(f"robots.txt gave HTTP {page.status}, which forbids all fetching")
        body = page.body[:_ROBOTS_BYTES] if page.succeeded else b""
        if body.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
            body = body.decode("utf-16", "replace").encode()
        rules = Protego.parse(_GROUP.sub(self._named, _as_octets(body.removeprefix(BOM_UTF8))))
        delay = rules.crawl_delay(ROBOT_NAME) or 0
        if delay > max(LONGEST_WAIT, self._options.delay):
            return RobotsError(f"robots.txt asks for {delay:g} seconds between requests")
        pace = self._pace_of(request.url)
        pace.delay = max(pace.delay, delay)
        return rules

    def _named(self, group: re.Match[str]) -> str:
        """A group is ours if it names a product token, whole. Protego takes any start of a word."""
        return f"User-agent: {ROBOT_NAME if group[1].lower() in self._tokens else 'another'}"


def fetch_in_turn(
    options: FetchOptions, leads_of: Callable[[FetchedPage], Leads] | None = None
) -> Callable[[str], FetchedPage]:
    """A function that fetches a URL from code that is not async. Its calls are one run.

    As for a person with a browser, the delay is between pages, and not before each redirect.
    """
    crawler, runner = Crawler(replace(options, delay=0), leads_of), asyncio.Runner()
    paces: dict[str, _Pace] = defaultdict(lambda: _Pace(options.delay, asyncio.Semaphore()))
    atexit.register(runner.close)

    def fetch(url: str) -> FetchedPage:
        outcomes: dict[str, Outcome] = {}
        runner.run(paces[_host_of(url)].take_turn())
        runner.run(crawler.fetch_all([url], outcomes.__setitem__))
        if isinstance(outcome := outcomes[url], FetchError):
            raise outcome
        return outcome

    return fetch


def _as_octets(text: bytes) -> str:
    """Rules compare octets, in whatever encoding. Protego would read them as UTF-8, and so take
    any two legacy letters for equal; it leaves alone an octet that is escaped twice."""
    return _HIGH_OCTET.sub(
        lambda found: b"%25" + unquote_to_bytes(found[0]).hex().encode(), text
    ).decode()


def _host_of(url: str | URL) -> str:
    try:
        return URL(url).host_port_subcomponent or ""
    except ValueError:
        return ""


def back_off(retry: int) -> float:
    """The seconds to wait before a retry. The first is number 0."""
    return min(FIRST_BACK_OFF * 2.0 ** min(retry, 30), LONGEST_WAIT)


def is_broken_connection(error: FetchError) -> bool:
    """Unlike a refusal, a limit, an unknown host or a bad certificate, this often mends."""
    cause = error.__cause__
    return isinstance(cause, _BROKEN) and not isinstance(cause, aiohttp.ClientConnectorError)


def retry_after(page: FetchedPage) -> float:
    """The seconds that a Retry-After header asks for, as a number or as a date; else 0."""
    value = (page.header("Retry-After") or "").strip()
    if value.isascii() and value.isdigit():
        return float(value)
    try:
        date = parsedate_tz(value)
        return max(mktime_tz(date) - time.time(), 0) if date else 0
    except (OverflowError, ValueError):
        return 0
