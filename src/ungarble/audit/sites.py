"""Which addresses belong to a site. Links and sitemaps are followed to these alone."""

from yarl import URL

from ungarble.fetch.url_lists import without_credentials

# The sitemap protocol's limit. Longer links come from calendars and filters that never end.
LONGEST_URL = 2048


def site_of(url: str) -> str | None:
    """The host and any unusual port, without "www."; None for what is no web address."""
    try:
        parsed = URL(url)
        host = parsed.host_port_subcomponent if parsed.scheme in ("http", "https") else None
    except ValueError:
        return None
    return host.removeprefix("www.") if host else None


class Site:
    """That of an address which the user gave, and of the one to which it redirects."""

    def __init__(self, asked: str, final: str) -> None:
        self._asked = URL(asked)
        self._names = {site_of(asked), site_of(final)} - {None}

    def holds(self, url: str) -> bool:
        return site_of(url) in self._names

    def admit(self, link: str, *bases: str) -> str | None:
        """The address to fetch for a link, or None if it leads elsewhere."""
        try:
            url = URL()
            for part in (*bases, link):
                url = url.join(URL(without_credentials(part.strip())))
            url = url.with_fragment(None)
            if len(link) > LONGEST_URL or not self.holds(str(url)):
                return None
            if self._asked.user and url.origin() == self._asked.origin():  # a staging site's login
                url = url.with_user(self._asked.user).with_password(self._asked.password)
        except ValueError:
            return None
        return str(url) if len(str(url)) <= LONGEST_URL else None
