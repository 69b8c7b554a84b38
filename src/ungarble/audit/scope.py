"""How far an audit goes: its options, and the addresses that belong to a site."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from yarl import URL

from ungarble.fetch.options import FetchOptions
from ungarble.fetch.url_lists import without_credentials
from ungarble.fetch.urls import origin_of, web_url

# The sitemap protocol's limit. Longer links come from calendars and filters that never end.
LONGEST_URL = 2048
_PLAIN_PATH = re.compile(r"""(?:/(?!\.\.?(?:/|$))[^/"\\]+)+""")


@dataclass(frozen=True)
class AuditOptions:
    fetch_options: FetchOptions = field(default_factory=FetchOptions)
    crawl: int = 0  # links are followed until a site has this many pages
    max_pages: int = 50_000  # from all sitemaps together
    origin: str | None = None  # to compare with
    content_type: str | None = None  # what files will be served with
    pages_only: bool = False  # leave out scripts, style sheets and other files


@lru_cache(256)
def site_of(url: str) -> str | None:
    """The host and any unusual port, without "www."; None for what is no web address."""
    try:
        parsed = URL(url)
        host = parsed.host_port_subcomponent if parsed.scheme in ("http", "https") else None
    except ValueError:
        return None
    return host.removeprefix("www.") if host else None


def site_path(path: str) -> str | None:
    """A path from the site's root, if it stays inside and needs no escape in an nginx location."""
    return path[1:] if path.isprintable() and _PLAIN_PATH.fullmatch(path) else None


def join(link: str, *bases: str) -> str | None:
    """The web address that a link leads to, less any login. Each base rests on the one before."""
    url = None
    try:
        for part in (*bases, link) if len(link) <= LONGEST_URL else ():
            url = web_url(without_credentials(part.strip()), url)
    except ValueError:
        return None
    return str(url) if url is not None and len(str(url)) <= LONGEST_URL else None


class Site:
    """That of an address which the user gave, and of the one to which it redirects."""

    def __init__(self, asked: str, final: str) -> None:
        self._asked = asked
        self._has_login = without_credentials(asked) != asked
        self._names = {name for url in (asked, final) if (name := site_of(url))}

    def holds(self, url: str, *, subdomains: bool = False) -> bool:
        name = site_of(url) or ""
        return name in self._names or (
            subdomains and any(name.endswith(f".{own}") for own in self._names)
        )

    def admit(self, link: str, *bases: str, subdomains: bool = False) -> str | None:
        """The address to fetch for a link, or None if it leads elsewhere."""
        url = join(link, *bases)
        if url is None or not self.holds(url, subdomains=subdomains):
            return None
        if self._has_login and origin_of(asked := web_url(self._asked)) == origin_of(web_url(url)):
            return url.replace("//", f"//{asked.raw_authority.rpartition('@')[0]}@", 1)
        return url
