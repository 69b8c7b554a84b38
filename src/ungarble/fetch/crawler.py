"""Fetch many pages as a good guest: robots.txt, a pace for each host, and patient retries."""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from email.utils import mktime_tz, parsedate_tz

import aiohttp
from protego import Protego
from yarl import URL

from ungarble.fetch.client import Fetcher, FetchError, Page
from ungarble.fetch.options import FetchOptions

ROBOT_NAME = "ungarble"
# Each lane holds a connection or two, and some systems allow only 256 open files.
MAX_LANES = 64
FIRST_BACK_OFF = 0.5  # seconds; doubled at each retry
# A host that asks for a longer wait, in Retry-After or Crawl-delay, is left alone instead.
LONGEST_WAIT = 120.0
# RFC 9309 asks that at least this much of a robots.txt be parsed.
_ROBOTS_BYTES = 512 * 1024
_PASSING_STATUSES = frozenset({408, 429, 500, 502, 503, 504})
_BROKEN = (aiohttp.ClientConnectionError, aiohttp.ClientPayloadError)

Outcome = Page | FetchError


class RobotsError(FetchError):
    """The site's robots.txt does not allow the request."""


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
    """Remembers each host's rules and pace across calls. Use it within one event loop."""

    def __init__(self, fetch_options: FetchOptions) -> None:
        self.fetch_options = fetch_options
        self._paces: dict[str, _Pace] = defaultdict(
            lambda: _Pace(fetch_options.delay, asyncio.Semaphore(fetch_options.per_host))
        )
        self._robots: dict[tuple[URL, bool], asyncio.Task[Protego | FetchError]] = {}

    async def fetch_all(
        self, urls: Iterable[str], on_outcome: Callable[[str, Outcome], object]
    ) -> None:
        """Call `on_outcome` once for each URL, in the order in which they finish."""
        lanes, fetch_options = self._lanes(urls), self.fetch_options
        gate = self._leave if fetch_options.obey_robots else self._turn

        async def work() -> None:
            for lane in lanes:
                fetcher = Fetcher(
                    timeout=fetch_options.timeout, max_bytes=fetch_options.max_bytes, gate=gate
                )
                async with fetcher:  # its connections close with the lane
                    for url in lane:
                        on_outcome(url, await self._visit(fetcher, url))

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
        for lane in range(self.fetch_options.per_host):
            yield from (queue for queue, size in queues if size > lane)

    async def _visit(self, fetcher: Fetcher, url: str, public_only: bool = False) -> Outcome:
        outcome, may_pass = await self._try(fetcher, url, public_only)
        for retry in range(self.fetch_options.retries):
            if not may_pass:
                break
            await asyncio.sleep(min(FIRST_BACK_OFF * 2**retry, LONGEST_WAIT))
            outcome, may_pass = await self._try(fetcher, url, public_only)
        return outcome

    async def _try(self, fetcher: Fetcher, url: str, public_only: bool) -> tuple[Outcome, bool]:
        """The outcome, and whether another try may end better."""
        try:
            page = await fetcher.fetch(url, public_only=public_only)
        except FetchError as error:
            return error, _is_broken_connection(error)
        if page.status not in _PASSING_STATUSES:
            return page, False
        asked = _retry_after(page)
        self._pace_of(page.url).pause(asked)
        return page, asked <= LONGEST_WAIT

    @asynccontextmanager
    async def _turn(self, url: URL, public_only: bool) -> AsyncIterator[None]:
        pace = self._pace_of(url)
        async with pace.places:
            await pace.take_turn()
            yield

    @asynccontextmanager
    async def _leave(self, url: URL, public_only: bool) -> AsyncIterator[None]:
        """A turn, if robots.txt allows the request."""
        await self._check_robots(url, public_only)
        async with self._turn(url, public_only):
            yield

    def _pace_of(self, url: str | URL) -> _Pace:
        return self._paces[_host_of(url)]

    async def _check_robots(self, url: URL, public_only: bool) -> None:
        """Raise unless the site's rules could be read and allow `url`."""
        origin = url.origin()
        # A refusal that is due to a redirect must not count against a URL that the user gave.
        task = self._robots.get((origin, False)) or self._robots.get((origin, public_only))
        if task is None:
            task = asyncio.create_task(self._read_robots(origin, public_only))
            self._robots[origin, public_only] = task
        rules = await asyncio.shield(task)
        if isinstance(rules, FetchError):
            raise type(rules)(str(rules))
        if not rules.can_fetch(str(url), ROBOT_NAME):
            raise RobotsError(f"refused by the robots.txt of {_host_of(url)}")

    async def _read_robots(self, origin: URL, public_only: bool) -> Protego | FetchError:
        """As RFC 9309 has it: a missing file allows everything, an unreachable one nothing."""
        async with Fetcher(timeout=self.fetch_options.timeout, gate=self._turn) as fetcher:
            page = await self._visit(fetcher, str(origin / "robots.txt"), public_only)
        if isinstance(page, FetchError):
            is_about_host = isinstance(page.__cause__, aiohttp.ClientConnectorError)
            return FetchError(str(page) if is_about_host else f"cannot read robots.txt: {page}")
        if page.status >= 500 or page.status == 429:
            return RobotsError(f"robots.txt gave HTTP {page.status}, which forbids all fetching")
        body = page.body[:_ROBOTS_BYTES] if page.succeeded else b""
        rules = Protego.parse(body.decode("utf-8-sig", "replace"))
        delay = rules.crawl_delay(ROBOT_NAME) or 0
        if delay > max(LONGEST_WAIT, self.fetch_options.delay):
            return RobotsError(f"robots.txt asks for {delay:g} seconds between requests")
        pace = self._pace_of(origin)
        pace.delay = max(pace.delay, delay)
        return rules


def _host_of(url: str | URL) -> str:
    try:
        return URL(url).host_port_subcomponent or ""
    except ValueError:
        return ""


def _is_broken_connection(error: FetchError) -> bool:
    """Unlike a refusal, a limit, an unknown host or a bad certificate, this often mends."""
    cause = error.__cause__
    return isinstance(cause, _BROKEN) and not isinstance(cause, aiohttp.ClientConnectorError)


def _retry_after(page: Page) -> float:
    """The seconds that a Retry-After header asks for, as a number or as a date; else 0."""
    value = (page.header("Retry-After") or "").strip()
    if value.isascii() and value.isdigit():
        return float(value)
    try:
        date = parsedate_tz(value)
        return max(mktime_tz(date) - time.time(), 0) if date else 0
    except (OverflowError, ValueError):
        return 0
