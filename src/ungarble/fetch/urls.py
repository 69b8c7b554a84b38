"""A URL as it is sent: escapes stay as they were written, since a server may have signed them."""

import re
from functools import lru_cache
from urllib.parse import quote

from yarl import URL

_PARTS = re.compile(r"((?:[a-z][a-z0-9+.-]*:)?(?://[^/?#]*)?)([^?#]*)(\?[^#]*)?", re.IGNORECASE)
# What a request line cannot carry. Browsers escape these too.
_UNSENDABLE = re.compile(r'[^!-~]+|["<>]')
_DELIMITER = re.compile("%(?:2[146-9A-CF]|3[ABDF]|40)", re.IGNORECASE)
_DROPPED = dict.fromkeys(b"\t\r\n")

Origin = tuple[str, str | None, int | None]  # scheme, host and port

_REMEMBERED = 2048  # addresses: each is asked about several times, and a site's menu on every page


class SchemeError(ValueError):
    """The address is not on the web."""


@lru_cache(_REMEMBERED)
def web_url(text: str, base: URL | None = None) -> URL:
    """The URL that `text` names on the page `base`, without its fragment. Raises ValueError."""
    found = _PARTS.match(text.strip().translate(_DROPPED))
    assert found is not None  # every part is optional
    start, path, query = found[1], _escaped(found[2]), _escaped(found[3] or "")
    if base is not None and "//" not in start and start.lower() in ("", f"{base.scheme}:"):
        own_path, mark, own_query = base.raw_path_qs.partition("?")
        site = base.origin()
        if not path:
            path, query = own_path, query or mark + own_query
        elif not path.startswith("/"):
            path = f"{own_path.rpartition('/')[0]}/{path}"
    else:
        site = URL(f"{base.scheme}:{start}" if base and start.startswith("//") else start)
    if site.scheme not in ("http", "https"):
        raise SchemeError("only http and https addresses can be fetched")
    if not site.raw_host:
        raise ValueError("it names no host")
    path = _without_dot_segments(path)
    return URL.build(
        scheme=site.scheme,
        authority=site.raw_authority,
        path=f"{path}?" if query == "?" else path,  # yarl has no empty query
        query_string=query[1:],
        encoded=True,
    )


@lru_cache(_REMEMBERED)
def canonical(text: str) -> str:
    """The same for all spellings of one request: case of the host, escapes, port, fragment."""
    plain, sent = URL(text).with_fragment(None), web_url(text)
    if len(_DELIMITER.findall(plain.raw_path_qs)) != len(_DELIMITER.findall(sent.raw_path_qs)):
        return str(sent)  # to a server, an escaped delimiter is not the delimiter
    return str(plain.with_path("/") if plain.raw_path_qs == "/" else plain)


def origin_of(url: URL) -> Origin:
    return url.scheme, url.raw_host, url.port


def _escaped(text: str) -> str:
    """Older sites put raw legacy bytes in addresses, and expect the same bytes back."""
    return _UNSENDABLE.sub(lambda found: quote(found[0], errors="surrogateescape"), text)


def _without_dot_segments(path: str) -> str:
    kept: list[str] = []
    segments = path.split("/")[1:]
    for segment in segments:
        if segment == "..":
            del kept[-1:]
        elif segment != ".":
            kept.append(segment)
    ending = [""] if segments and segments[-1] in (".", "..") else []
    return "/".join(["", *kept, *ending])
