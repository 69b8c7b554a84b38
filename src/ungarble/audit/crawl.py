"""The part of an audit that fetches: named pages, then sitemaps, their pages, and links."""

import asyncio
import mimetypes
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple, TypeVar

from yarl import URL

from ungarble.audit import markup, sitemaps
from ungarble.audit.options import AuditOptions
from ungarble.audit.pages import audit_page, compared
from ungarble.audit.results import PageAudit
from ungarble.audit.sitemaps import Sitemap
from ungarble.audit.sites import Site, site_of
from ungarble.charsets.decoding import decode
from ungarble.charsets.registry import BY_NAME
from ungarble.display import count
from ungarble.fetch.client import FetchError, Page
from ungarble.fetch.crawler import Crawler, Outcome, RobotsError
from ungarble.fetch.url_lists import has_scheme, identity, without_credentials

# An index may not list indexes, but some do; robots.txt is one more level.
MAX_SITEMAP_DEPTH = 4
MAX_SITEMAPS = 1000
# Links also lead to files, to other sites and to pages already seen.
REQUESTS_PER_CRAWLED_PAGE = 4
# Sitemaps are large, and a page is compared soon after it was fetched.
_SITEMAPS_AT_ONCE = 4
_COMPARED_AT_ONCE = 64
_FILE_TYPES = ("image/", "audio/", "video/", "font/", "application/pdf", "application/zip")

T = TypeVar("T")


class _Response(NamedTuple):
    """All that is kept of a response."""

    page: PageAudit
    links: tuple[str, ...] = ()
    base: str = ""
    sitemap: Sitemap | None = None
    is_forbidden: bool = False


@dataclass
class _Crawl:
    site: Site
    pages: int = 0
    queued: int = 0
    waiting: deque[str] = field(default_factory=deque)
    has_more: bool = False


class WebAudit:
    def __init__(
        self,
        options: AuditOptions,
        on_page: Callable[[PageAudit], object],
        on_note: Callable[[str], object],
    ) -> None:
        self._options, self._on_page, self._on_note = options, on_page, on_note
        self._crawler = Crawler(options.fetch_options)
        self._seen: set[str] = set()
        self._crawls: dict[str | None, _Crawl] = {}
        self._listed: list[str] = []  # the pages that sitemaps name
        self._sitemaps: deque[tuple[str, int]] = deque()  # still to read, each with its depth
        self._sitemap_count = 0
        self._uncompared: list[tuple[PageAudit, str]] = []
        self._has_more_pages = False

    def run(self, urls: list[str], maps: list[tuple[str, Sitemap | None]]) -> None:
        """A sitemap comes with its content if it is a file, and is fetched otherwise."""
        for name, sitemap in maps:
            if sitemap is not None:
                self._take_sitemap(name, sitemap, None, 1)
            elif self._is_new(name):
                self._sitemaps.append((name, 1))
        asyncio.run(self._run(urls))

    async def _run(self, urls: list[str]) -> None:
        await self._visit_all(list(filter(self._is_new, urls)), self._examine_named, self._named)
        await self._read_sitemaps()
        await self._visit_all(self._listed, self._examine, self._from_sitemap)
        while wave := dict(self._next_wave()):
            await self._visit_all(list(wave), self._examine, partial(self._linked, wave))
        for name, crawl in self._crawls.items():
            if crawl.waiting or crawl.has_more:
                self._on_note(f"{name} has more links than --crawl {self._options.crawl} follows")

    def _is_new(self, url: str) -> bool:
        known = len(self._seen)
        self._seen.add(identity(without_credentials(url)))
        return len(self._seen) > known

    # Fetching

    async def _in_order(
        self,
        urls: list[str],
        examine: Callable[[str, Outcome], T],
        take: Callable[[str, T], object],
    ) -> None:
        """`examine` reduces each response as it comes; `take` gets them in the order of `urls`."""
        early: dict[str, T] = {}
        due = deque(urls)

        def arrived(url: str, outcome: Outcome) -> None:
            early[url] = examine(url, outcome)
            while due and due[0] in early:
                take(due[0], early.pop(due.popleft()))

        if urls:
            await self._crawler.fetch_all(urls, arrived)

    async def _visit_all(
        self,
        urls: list[str],
        examine: Callable[[str, Outcome], _Response],
        take: Callable[[str, _Response], object],
    ) -> None:
        step = _COMPARED_AT_ONCE if self._options.origin else max(len(urls), 1)
        for start in range(0, len(urls), step):
            await self._in_order(urls[start : start + step], examine, take)
            await self._compare()

    def _examine(self, url: str, outcome: Outcome) -> _Response:
        page = _audited(url, outcome)
        if isinstance(outcome, Page) and self._options.crawl and page.encoding:
            charset = BY_NAME[page.encoding]
            base, links = markup.links_of(decode(outcome.body, charset), charset)
            return _Response(page, tuple(dict.fromkeys(links)), base)
        return _Response(page, is_forbidden=isinstance(outcome, RobotsError))

    def _report(self, page: PageAudit) -> None:
        origin = self._options.origin
        if origin is None:
            self._on_page(page)
        elif page.is_audited and page.url and page.final_url:
            stayed = site_of(page.final_url) == site_of(page.url)
            path = URL(page.final_url if stayed else page.url).raw_path_qs
            self._uncompared.append((page, origin.rstrip("/") + path))
        else:
            self._uncompared.append((page, ""))

    async def _compare(self) -> None:
        pages, self._uncompared = self._uncompared, []
        at_origin: dict[str, PageAudit] = {}
        wanted = list(dict.fromkeys(url for _, url in pages if url))
        await self._in_order(wanted, _at_origin, at_origin.__setitem__)
        for page, url in pages:
            self._on_page(compared(page, at_origin[url]) if url else page)

    # Pages that the user names

    def _examine_named(self, url: str, outcome: Outcome) -> _Response:
        if isinstance(outcome, Page) and sitemaps.is_sitemap(url, outcome.body):
            return _examine_sitemap(url, outcome)
        return self._examine(url, outcome)

    def _named(self, url: str, visit: _Response) -> None:
        if visit.sitemap is not None:
            self._fetched_sitemap({url: 1}, url, visit)
            return
        self._report(visit.page)
        if self._options.crawl and visit.page.is_audited and (final := visit.page.final_url):
            self._is_new(final)
            self._follow(self._crawls.setdefault(site_of(final), _Crawl(Site(url, final))), visit)

    # Sitemaps

    async def _read_sitemaps(self) -> None:
        while self._sitemaps and not self._has_more_pages:
            size = min(_SITEMAPS_AT_ONCE, len(self._sitemaps))
            depths = dict(self._sitemaps.popleft() for _ in range(size))
            take = partial(self._fetched_sitemap, depths)
            await self._in_order(list(depths), _examine_sitemap, take)
        if self._has_more_pages:
            most = count(self._options.max_pages, "page")
            self._on_note(f"only the first {most} of the sitemaps were audited; see --max-pages")

    def _fetched_sitemap(self, depths: dict[str, int], url: str, visit: _Response) -> None:
        if visit.sitemap is None:
            self._on_page(visit.page)
        else:
            self._take_sitemap(
                url, visit.sitemap, Site(url, visit.page.final_url or url), depths[url]
            )

    def _take_sitemap(self, name: str, sitemap: Sitemap, site: Site | None, depth: int) -> None:
        """A file is the user's own, and may name any site."""
        pages, inner = (
            urls if site is None else [url for each in urls if (url := site.admit(each, name))]
            for urls in (sitemap.pages, sitemap.sitemaps)
        )
        faults = [sitemap.fault] if sitemap.fault else []
        if foreign := len(sitemap.pages) + len(sitemap.sitemaps) - len(pages) - len(inner):
            faults.append(
                f"left out {foreign:,} of its addresses as not on its own site; "
                "to audit them, save the sitemap and name the file"
            )
        for url in filter(self._is_new, pages):
            self._has_more_pages = len(self._listed) >= self._options.max_pages
            if self._has_more_pages:
                break
            self._listed.append(url)
        for url in filter(self._is_new, inner):
            if depth >= MAX_SITEMAP_DEPTH or self._sitemap_count >= MAX_SITEMAPS:
                limit = f"{MAX_SITEMAP_DEPTH} levels or {MAX_SITEMAPS:,} sitemaps"
                faults.append(f"it leads past the limit of {limit}; audit its parts one by one")
                break
            self._sitemap_count += 1
            self._sitemaps.append((url, depth + 1))
        if faults:
            self._on_page(PageAudit(without_credentials(name), error="; ".join(faults)))

    def _from_sitemap(self, url: str, visit: _Response) -> None:
        if site_of(visit.page.final_url or url) == site_of(url):
            self._named(url, visit)
        else:
            self._report(visit.page)

    # Links

    def _next_wave(self) -> Iterator[tuple[str, _Crawl]]:
        for crawl in self._crawls.values():
            for _ in range(min(self._options.crawl - crawl.pages, len(crawl.waiting))):
                yield crawl.waiting.popleft(), crawl

    def _linked(self, wave: dict[str, _Crawl], url: str, visit: _Response) -> None:
        """A link that leads to no new page of the site is no fault, and takes no row."""
        page, crawl = visit.page, wave[url]
        final = page.final_url or url
        is_moved = identity(final) != identity(without_credentials(url))
        if visit.is_forbidden or page.skipped or not crawl.site.holds(final):
            return
        if not is_moved or self._is_new(final):
            self._report(page)
            self._follow(crawl, visit)

    def _follow(self, crawl: _Crawl, visit: _Response) -> None:
        crawl.pages += 1
        for link in visit.links:
            if crawl.has_more:
                return
            url = crawl.site.admit(link, visit.page.final_url or "", visit.base)
            if url and not _names_a_file(url) and self._is_new(url):
                crawl.has_more = crawl.queued >= REQUESTS_PER_CRAWLED_PAGE * self._options.crawl
                if not crawl.has_more:
                    crawl.queued += 1
                    crawl.waiting.append(url)


def _names_a_file(url: str) -> bool:
    return (mimetypes.guess_type(URL(url).name)[0] or "").startswith(_FILE_TYPES)


def _failure(url: str, outcome: Outcome) -> PageAudit | None:
    name = without_credentials(url)
    if not has_scheme(url):
        return PageAudit(name, error="not a web address; put # before a line that is a comment")
    if isinstance(outcome, RobotsError):
        return PageAudit(name, error=f"{outcome}; for a site of your own, add --ignore-robots")
    if isinstance(outcome, FetchError):
        return PageAudit(name, error=str(outcome))
    if not outcome.succeeded:
        cause = f"the server answered HTTP {outcome.status} {outcome.reason}".strip()
        return PageAudit(name, outcome.url, outcome.status, cause)
    return None


def _audited(url: str, outcome: Outcome) -> PageAudit:
    if failure := _failure(url, outcome):
        return failure
    assert isinstance(outcome, Page)
    hints = outcome.hints | {"content_type": outcome.header("Content-Type") or ""}
    page = audit_page(outcome.body, **hints)
    return replace(page, url=without_credentials(url), final_url=outcome.url, status=outcome.status)


def _at_origin(url: str, outcome: Outcome) -> PageAudit:
    page = _audited(url, outcome)
    if page.final_url and site_of(page.final_url) != site_of(url):
        return replace(
            page, error=f"it redirects to {page.final_url}, so there is nothing to compare"
        )
    return page


def _examine_sitemap(url: str, outcome: Outcome) -> _Response:
    if failure := _failure(url, outcome):
        return _Response(failure)
    assert isinstance(outcome, Page)
    return _Response(PageAudit(url, outcome.url), sitemap=sitemaps.read(outcome.body))
