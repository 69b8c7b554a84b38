"""A few URLs that the user has named, one after another, at each host's pace."""

import asyncio
import atexit
from collections.abc import Callable

from ungarble.fetch.client import FetchError, Page
from ungarble.fetch.crawler import Crawler, Outcome
from ungarble.fetch.options import FetchOptions


def paced_fetch(delay: float | None, timeout: float | None) -> Callable[[str], Page]:
    """As `fetching.fetch`. This is no crawl, so there is no robots.txt and no second try."""
    fetch_options = FetchOptions(
        delay=FetchOptions.delay if delay is None else delay,
        timeout=timeout or FetchOptions.timeout,
        retries=0,
        obey_robots=False,
    )
    crawler, runner = Crawler(fetch_options), asyncio.Runner()
    atexit.register(runner.close)

    def fetch(url: str) -> Page:
        outcomes: dict[str, Outcome] = {}
        runner.run(crawler.fetch_all([url], outcomes.__setitem__))
        if isinstance(outcome := outcomes[url], FetchError):
            raise outcome
        return outcome

    return fetch
