"""The part of an audit that fetches: named pages, sitemaps, their pages, links, other files."""

import mimetypes
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple, TypeVar

from yarl import URL

from ungarble.audit import assembly, sitemaps
from ungarble.audit.assets import Asset, Assets, file_of, is_asset, kind_of_url
from ungarble.audit.formats import INHERITING, kind_of_response
from ungarble.audit.markup import Use, links_in_refresh
from ungarble.audit.pages import Examined, compared, examine
from ungarble.audit.results import PageAudit
from ungarble.audit.scope import AuditOptions, Site, join, site_of
from ungarble.audit.sitemaps import Sitemap
from ungarble.charsets.labels import for_reading
from ungarble.display import count
from ungarble.fetch import network
from ungarble.fetch.client import FetchedPage, FetchError
from ungarble.fetch.crawler import Crawler, Outcome, RobotsError
from ungarble.fetch.url_lists import has_scheme, identity, without_credentials
from ungarble.fetch.urls import web_url
from ungarble.transcode.forms import escape_query, submitted_in

# An index may not list indexes, but some do; robots.txt is one more level.
MAX_SITEMAP_DEPTH = 4
MAX_SITEMAPS = 1000
# Links also lead to files, to other sites and to pages already seen.
REQUESTS_PER_CRAWLED_PAGE = 4
# Sitemaps are large, and a page is compared soon after it was fetched.
_SITEMAPS_AT_ONCE = 4
_COMPARED_AT_ONCE = 64
_FILE_TYPES = ("image/", "audio/", "video/", "font/", "application/pdf", "application/zip")
_GONE = (404, 410)

T = TypeVar("T")


class _Visit(NamedTuple):
    """All that is kept of a response."""

    found: Examined
    sitemap: Sitemap | None = None
    is_forbidden: bool = False

    @property
    def page(self) -> PageAudit:
        return self.found.page


class _Referral(NamedTuple):
    """How a sitemap was reached."""

    depth: int = 1
    site: Site | None = None  # whose robots.txt named it, and so whose pages it may list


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
        self._assets = Assets(on_note)
        self._named_by: dict[str, str] = {}  # for each URL that the user did not give
        self._seen: set[str] = set()
        self._crawls: dict[str | None, _Crawl] = {}
        self._listed: list[str] = []  # the pages that sitemaps name
        self._sitemaps: deque[tuple[str, _Referral]] = deque()  # still to read
        self._sitemap_count = 0
        self._uncompared: list[PageAudit] = []
        self._has_more_pages = False

    def run(self, urls: list[str], maps: list[tuple[str, Sitemap | None]]) -> None:
        """A sitemap comes with its content if it is a file, and is fetched otherwise."""
        for name, sitemap in maps:
            if sitemap is not None:
                self._take_sitemap(name, None, sitemap, _Referral())
            elif self._is_new(name):
                self._sitemaps.append((name, _Referral()))
        network.run_loop(self._run(urls))

    async def _run(self, urls: list[str]) -> None:
        named = self._put_off_scripts(list(filter(self._is_new, urls)))
        wants_links = bool(self._options.crawl) or not self._options.pages_only
        await self._visit_all(named, partial(_examine_named, wants_links=wants_links), self._named)
        await self._read_sitemaps()
        await self._visit_all(
            self._put_off_scripts(self._listed),
            partial(_examine, wants_links=wants_links),
            self._from_sitemap,
        )
        while wave := dict(self._next_wave()):
            await self._visit_all(list(wave), _examine, partial(self._linked, wave))
        for name, crawl in self._crawls.items():
            if crawl.waiting or crawl.has_more:
                self._on_note(f"{name} has more links than --crawl {self._options.crawl} follows")
        while assets := self._assets.take():
            await self._visit_assets(assets)

    def _put_off_scripts(self, urls: list[str]) -> list[str]:
        """The rest. Scripts and style sheets wait until it is known which pages load them."""
        later = {url: None for url in urls if site_of(url) and kind_of_url(url) in INHERITING}
        for url in later:
            self._assets.add_named(url)
        return [url for url in urls if url not in later]

    def _is_new(self, url: str) -> bool:
        known = len(self._seen)
        self._seen.add(identity(without_credentials(url)))
        return len(self._seen) > known

    def _new(self, urls: list[str], named_by: str | None) -> Iterator[str]:
        for url in filter(self._is_new, urls):
            if named_by:
                self._named_by[url] = named_by
            yield url

    # Fetching

    async def _in_order(
        self,
        urls: list[str],
        examine: Callable[[str, Outcome], T],
        take: Callable[[str, T], object],
        hosts: Mapping[str, str] = {},
    ) -> None:
        """`examine` reduces each response as it comes; `take` gets them in the order of `urls`."""
        early: dict[str, T] = {}
        due = deque(urls)

        def arrived(url: str, outcome: Outcome) -> None:
            early[url] = examine(url, outcome)
            while due and due[0] in early:
                take(due[0], early.pop(due.popleft()))

        if urls:
            await self._crawler.fetch_all(urls, arrived, named_by=self._named_by, hosts=hosts)

    async def _visit_all(
        self,
        urls: list[str],
        examine: Callable[[str, Outcome], _Visit],
        take: Callable[[str, _Visit], object],
    ) -> None:
        step = _COMPARED_AT_ONCE if self._options.origin else max(len(urls), 1)
        for start in range(0, len(urls), step):
            await self._in_order(urls[start : start + step], examine, take)
            await self._compare()

    def _report(self, page: PageAudit) -> None:
        if self._options.origin is None:
            self._on_page(page)
        else:
            self._uncompared.append(page)

    async def _compare(self) -> None:
        """The origin is asked as a CDN asks it: at its own address, under the site's name."""
        pages, self._uncompared = self._uncompared, []
        requests = [_request_at(self._options.origin or "", page) for page in pages]
        answers: dict[tuple[str, str], PageAudit] = {}
        for host in dict.fromkeys(request[1] for request in requests if request):
            hosts = {request[0]: host for request in requests if request and request[1] == host}
            at_origin: dict[str, PageAudit] = {}
            await self._in_order(list(hosts), _at_origin, at_origin.__setitem__, hosts)
            answers |= {(url, host): page for url, page in at_origin.items()}
        for page, request in zip(pages, requests, strict=True):
            self._on_page(compared(page, answers[request]) if request else page)

    # Pages that the user names

    def _named(self, url: str, visit: _Visit) -> None:
        if visit.sitemap is not None:
            self._fetched_sitemap({url: _Referral()}, url, visit)
            return
        self._report(visit.page)
        if visit.page.is_audited and (final := visit.page.final_url):
            self._is_new(final)
            site = Site(url, final)
            if self._options.crawl:
                self._follow(self._crawls.setdefault(site_of(final), _Crawl(site)), visit)
            self._note_assets(visit, site)
            self._note_refresh(visit, site)

    def _note_refresh(self, visit: _Visit, site: Site) -> None:
        bases = visit.page.final_url or "", visit.found.base
        for link in visit.found.links:
            if link.is_refresh and (url := join(link.url, *bases)) and not site.holds(url):
                self._on_note(f"{bases[0]} sends visitors on to {url}; name that too to audit it")

    # Sitemaps

    async def _read_sitemaps(self) -> None:
        while self._sitemaps and not self._has_more_pages:
            size = min(_SITEMAPS_AT_ONCE, len(self._sitemaps))
            sources = dict(self._sitemaps.popleft() for _ in range(size))
            take = partial(self._fetched_sitemap, sources)
            await self._visit_all(list(sources), _examine_sitemap, take)
        if self._has_more_pages:
            most = count(self._options.max_pages, "page")
            self._on_note(f"only the first {most} of the sitemaps were audited; see --max-pages")

    def _fetched_sitemap(self, sources: dict[str, _Referral], url: str, visit: _Visit) -> None:
        if visit.sitemap is None or visit.page.findings:
            self._report(visit.page)
        if visit.sitemap is not None:
            self._take_sitemap(url, visit.page.final_url, visit.sitemap, sources[url])

    def _take_sitemap(
        self, name: str, final: str | None, sitemap: Sitemap, source: _Referral
    ) -> None:
        """`final` is None for a file, which is the user's own and may name any site."""
        pages, inner, site = sitemap.pages, sitemap.sitemaps, source.site
        if final is not None:
            own = Site(name, final)
            pages = [url for each in pages if (url := (site or own).admit(each, final))]
            admitted = (own.admit(e, final) or (site or own).admit(e, final) for e in inner)
            if kind_of_url(name) == "robots":  # it vouches for a sitemap on any host
                admitted, site = (own.admit(e, final) or join(e, final) for e in inner), own
            inner = list(filter(None, admitted))
        faults = [sitemap.fault] if sitemap.fault else []
        if foreign := len(sitemap.pages) + len(sitemap.sitemaps) - len(pages) - len(inner):
            if sitemap.is_feed:  # which may well link to other sites
                self._on_note(f"left out {foreign:,} of the links of {final} as not on its site")
            else:
                faults.append(
                    f"left out {foreign:,} of its addresses as not on its own site; "
                    "to audit them, save the sitemap and name the file"
                )
        for url in self._new(pages, final):
            self._has_more_pages = len(self._listed) >= self._options.max_pages
            if self._has_more_pages:
                break
            self._listed.append(url)
        for url in self._new(inner, final):
            if source.depth >= MAX_SITEMAP_DEPTH or self._sitemap_count >= MAX_SITEMAPS:
                limit = f"{MAX_SITEMAP_DEPTH} levels or {MAX_SITEMAPS:,} sitemaps"
                faults.append(f"it leads past the limit of {limit}; audit its parts one by one")
                break
            self._sitemap_count += 1
            self._sitemaps.append((url, _Referral(source.depth + 1, site)))
        if faults:
            self._on_page(PageAudit(without_credentials(name), error="; ".join(faults)))

    def _from_sitemap(self, url: str, visit: _Visit) -> None:
        if site_of(visit.page.final_url or url) == site_of(url):
            self._named(url, visit)
        else:
            self._report(visit.page)

    # Links

    def _next_wave(self) -> Iterator[tuple[str, _Crawl]]:
        for crawl in self._crawls.values():
            for _ in range(min(self._options.crawl - crawl.pages, len(crawl.waiting))):
                yield crawl.waiting.popleft(), crawl

    def _linked(self, wave: dict[str, _Crawl], url: str, visit: _Visit) -> None:
        """A link that leads to no new page of the site is no fault, and takes no row."""
        page, crawl = visit.page, wave[url]
        final = page.final_url or url
        is_moved = identity(final) != identity(without_credentials(url))
        if visit.is_forbidden or page.skipped or not crawl.site.holds(final):
            return
        if is_moved and not self._is_new(final):
            return
        if not visit.found.is_trivial:
            self._report(page)
        if page.kind == "page":
            self._follow(crawl, visit)
        self._note_assets(visit, crawl.site)

    def _follow(self, crawl: _Crawl, visit: _Visit) -> None:
        crawl.pages += 1
        found, source = visit.found, visit.page.final_url or ""
        for link in found.links:
            if crawl.has_more:
                return
            if link.kind not in (None, "page") or is_asset(link.url):
                continue
            url = crawl.site.admit(link.url, source, found.base)
            if url and not _names_a_file(url) and any(self._new([url], source)):
                crawl.has_more = crawl.queued >= REQUESTS_PER_CRAWLED_PAGE * self._options.crawl
                if not crawl.has_more:
                    crawl.queued += 1
                    crawl.waiting.append(url)

    # Scripts, style sheets and other files

    def _note_assets(self, visit: _Visit, site: Site) -> None:
        if visit.page.is_audited and not self._options.pages_only:
            self._assets.add_links(visit.found, site)

    async def _visit_assets(self, assets: list[Asset]) -> None:
        due = {}
        for asset in assets:
            if asset.site is None:
                row = PageAudit(asset.url, skipped="on another site", named_by=asset.use.named_by)
                self._on_page(replace(row, kind=asset.use.kind or "script"))
            elif asset.is_named or any(self._new([asset.url], asset.use.named_by)):
                due[asset.url] = asset

        def examine_asset(url: str, outcome: Outcome) -> _Visit:
            return _examine(url, outcome, due[url].use)

        await self._visit_all(list(due), examine_asset, lambda url, r: self._asset(due[url], r))

    def _asset(self, asset: Asset, visit: _Visit) -> None:
        page, use = visit.page, asset.use
        if asset.is_named:
            self._report(page)
        elif page.error:
            # A broken link is no fault of encoding. A script that may be garbled must be known.
            is_refused = visit.is_forbidden or 400 <= (page.status or 0) < 500
            if page.status not in _GONE and (use.kind or not is_refused):
                is_fault = use.kind in INHERITING and not is_refused
                row = page if is_fault else replace(page, error=None, skipped=page.error)
                self._report(replace(row, kind=use.kind or "text", named_by=use.named_by))
        elif page.skipped or (page.kind == "page" and use.kind != "page"):
            return  # many sites answer any unknown address with a page
        elif not visit.found.is_trivial:
            self._report(page)
        if asset.site and asset.site.holds(page.final_url or "", subdomains=True):
            self._note_assets(visit, asset.site)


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


def _examine(
    url: str, outcome: Outcome, use: Use | None = None, wants_links: bool = True
) -> _Visit:
    if failure := _failure(url, outcome):
        return _Visit(Examined(failure), is_forbidden=isinstance(outcome, RobotsError))
    assert isinstance(outcome, FetchedPage)
    content_type = outcome.header("Content-Type") or ""
    kind = kind_of_response(content_type, URL(outcome.url).path)
    if use and use.kind in INHERITING and not (kind == "page" and content_type):
        kind = use.kind
    language = outcome.header("Content-Language")
    found = examine(
        outcome.body, kind, content_type, language, outcome.url, use, wants_links=wants_links
    )
    is_own = site_of(outcome.url) == site_of(use.named_by if use and use.named_by else url)
    file = file_of(outcome.url, found.page.kind, outcome.header("Last-Modified") is not None)
    page = replace(
        found.page,
        url=without_credentials(url),
        final_url=outcome.url,
        status=outcome.status,
        file=file if is_own else None,
        is_assembled=bool(file)
        and found.page.kind == "page"
        and assembly.is_assembled(outcome.header, file or "", len(outcome.body)),
        copies=assembly.copies_served(outcome.header) if file else (),
    )
    if refresh := outcome.header("Refresh"):
        found = found._replace(links=(*links_in_refresh(refresh), *found.links))
    return _Visit(_with_queries_escaped(found)._replace(page=page))


def _with_queries_escaped(found: Examined) -> Examined:
    """Browsers send a link's query in the encoding of its page."""
    charset = for_reading(found.page.encoding or "")
    if charset is None or all(link.url.isascii() for link in found.links):
        return found
    links = list(found.links)
    for place, link in enumerate(links):
        if not link.url.isascii():
            path, mark, query = link.url.partition("#")[0].partition("?")
            escaped = escape_query(query, submitted_in(charset))
            links[place] = link._replace(url=path + mark + escaped)
    return found._replace(links=tuple(links))


def _examine_named(url: str, outcome: Outcome, wants_links: bool) -> _Visit:
    if isinstance(outcome, FetchedPage) and sitemaps.lists_pages(url, outcome.body):
        return _examine_sitemap(url, outcome)
    return _examine(url, outcome, wants_links=wants_links)


def _examine_sitemap(url: str, outcome: Outcome) -> _Visit:
    if not isinstance(outcome, FetchedPage) or not outcome.succeeded:
        return _examine(url, outcome)
    found = Examined(PageAudit(url, outcome.url))
    kind = kind_of_response(outcome.header("Content-Type"), URL(outcome.url).path)
    if kind in ("xml", "robots") and not sitemaps.is_packed(outcome.body):
        found = _examine(url, outcome).found
    return _Visit(found, sitemaps.read(outcome.body))


def _request_at(origin: str, page: PageAudit) -> tuple[str, str] | None:
    """The URL and the Host by which to ask the origin for a page."""
    if not (page.is_audited and page.url and page.final_url):
        return None
    if page.named_by and site_of(page.named_by) != site_of(page.url):
        return None  # a subdomain has an origin of its own
    url = web_url(page.final_url if site_of(page.final_url) == site_of(page.url) else page.url)
    return origin.rstrip("/") + url.raw_path_qs, url.host_port_subcomponent or ""


def _at_origin(url: str, outcome: Outcome) -> PageAudit:
    page = _examine(url, outcome, wants_links=False).page
    if page.final_url and site_of(page.final_url) != site_of(url):
        fault = f"it redirects to {page.final_url}, so there is nothing to compare"
        return replace(page, error=fault)
    return page
