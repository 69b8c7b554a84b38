"""The options of an audit, apart from the HTTP client, which is slow to import."""

from dataclasses import dataclass, field

from ungarble.fetch.options import FetchOptions


@dataclass(frozen=True)
class AuditOptions:
    fetch_options: FetchOptions = field(default_factory=FetchOptions)
    crawl: int = 0  # links are followed until a site has this many pages
    max_pages: int = 50_000  # from all sitemaps together
    origin: str | None = None  # to compare with
    content_type: str | None = None  # what files will be served with
    pages_only: bool = False  # leave out scripts, style sheets and other files
