"""Which other files of a site to fetch: what its pages load and link to, and robots.txt.

They are fetched after the pages, since a script is read by each page's encoding in turn.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from ungarble.audit.formats import INHERITING, kind_of_name
from ungarble.audit.markup import Link, Use
from ungarble.audit.pages import Examined
from ungarble.audit.scope import Site, join, site_of, site_path
from ungarble.fetch.url_lists import identity

# For each site. Scripts and style sheets are few, and each must be known before a page is
# converted; feeds and downloads can be as many as the pages.
MOST_LOADED = 2000
MOST_LINKED = 200


@dataclass
class Asset:
    url: str
    site: Site | None  # None if it is on another site, and so is not fetched
    use: Use = field(default_factory=Use)
    is_named: bool = False  # by the user or a sitemap, so it gets a row whatever it holds


class Assets:
    def __init__(self, on_note: Callable[[str], object]) -> None:
        self._on_note = on_note
        self._known: dict[str, Asset] = {}
        self._waiting: list[Asset] = []
        self._counts: Counter[tuple[str | None, bool]] = Counter()

    def add_named(self, url: str) -> None:
        if identity(url) not in self._known:
            self._put(identity(url), Asset(url, Site(url, url), is_named=True))

    def add_links(self, found: Examined, site: Site) -> None:
        source = found.page.final_url or ""
        robots = [Link("/robots.txt")] if found.page.kind == "page" else []
        for link in (*found.links, *robots):
            if link.kind is None and not is_asset(link.url):
                continue
            bases = (source,) if link in robots else (source, found.base)
            is_loaded = link.kind in INHERITING
            if url := site.admit(link.url, *bases, subdomains=is_loaded):
                asset = self._find(url, site, source, is_loaded)
            elif is_loaded and found.passed_on != "UTF-8" and (url := join(link.url, *bases)):
                asset = self._find(url, None, source, is_loaded)  # converting the page may harm it
            else:
                continue
            if asset:
                asset.use.add(link, source, found.passed_on)

    def take(self) -> list[Asset]:
        """Those that have been added since the last call."""
        waiting, self._waiting = self._waiting, []
        return waiting

    def _find(self, url: str, site: Site | None, source: str, is_loaded: bool) -> Asset | None:
        key = identity(url)
        if key not in self._known and kind_of_url(url) in INHERITING:
            key = identity(url.partition("?")[0])  # the query only gets it past caches
        if key in self._known:
            return self._known[key]
        tally, most = (site_of(source), is_loaded), MOST_LOADED if is_loaded else MOST_LINKED
        self._counts[tally] += 1
        if self._counts[tally] == most + 1:
            what = "scripts and style sheets" if is_loaded else "linked files"
            self._on_note(f"only the first {most:,} {what} of {tally[0]} were audited")
        is_within = self._counts[tally] <= most or kind_of_url(url) == "robots"
        return self._put(key, Asset(url, site)) if is_within else None

    def _put(self, key: str, asset: Asset) -> Asset:
        self._known[key] = asset
        self._waiting.append(asset)
        return asset


def kind_of_url(url: str) -> str | None:
    return kind_of_name(url.partition("#")[0].partition("?")[0])


def is_asset(url: str) -> bool:
    return kind_of_url(url) not in (None, "page", "template")


def file_of(url: str, kind: str, is_dated: bool) -> str | None:
    """The path within the site's folder, unless a program may make the response.

    `is_dated` is whether it has a Last-Modified header, which servers give to every file.
    """
    parts = urlsplit(url)
    path = unquote(parts.path or "/", errors="surrogateescape")
    if path.endswith("/") and is_dated and kind == "page":
        path += "index.html"
    is_plain = is_dated or kind in INHERITING or not parts.query
    is_file = is_plain and kind_of_name(path) not in (None, "template")
    return site_path(path) if is_file else None
