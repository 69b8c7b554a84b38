"""A few URLs that the user has named, one after another, at each host's pace."""

import asyncio
import atexit
from collections.abc import Callable

from ungarble.web.fetching import FetchError, Page
from ungarble.web.manners import Manners
from ungarble.web.politeness import Crawler, Outcome


def paced_fetch(delay: float | None, timeout: float | None) -> Callable[[str], Page]:
    """As `fetching.fetch`. This is no crawl, so there is no robots.txt and no second try."""
    manners = Manners(
        delay=Manners.delay if delay is None else delay,
        timeout=timeout or Manners.timeout,
        retries=0,
        obey_robots=False,
    )
    crawler, runner = Crawler(manners), asyncio.Runner()
    atexit.register(runner.close)

    def fetch(url: str) -> Page:
        outcomes: dict[str, Outcome] = {}
        runner.run(crawler.fetch_all([url], outcomes.__setitem__))
        if isinstance(outcome := outcomes[url], FetchError):
            raise outcome
        return outcome

    return fetch
