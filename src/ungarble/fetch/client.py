"""The one HTTP client: a URL in, a `Page` or a `FetchError` out, within limits of time and size."""

import asyncio
import re
import ssl
import time
import urllib.request
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass
from os import strerror
from typing import Self

import aiohttp
from aiohttp.connector import Connection
from yarl import URL

import ungarble
from ungarble.fetch import addresses
from ungarble.fetch.decompression import ACCEPT_ENCODING, DecompressionError, Decompressor
from ungarble.fetch.options import FetchOptions

USER_AGENT = f"ungarble/{ungarble.__version__} (character encoding detector)"
TIMEOUT = FetchOptions.timeout
# The Fetch standard's figure.
MAX_REDIRECTS = 20
# Real Content-Security-Policy headers outgrow aiohttp's default of 8 KB.
_MAX_HEADER_BYTES = 64 * 1024
_REDIRECTS = frozenset({301, 302, 303, 307, 308})
_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")

# Entered around each request, redirects included, with its URL and whether it must stay on the
# public internet. It may wait, which does not count as the fetch's time, or raise a FetchError.
Gate = Callable[[URL, bool], AbstractAsyncContextManager[None]]


class FetchError(OSError):
    """No page came back. The message gives the cause, and does not repeat the URL asked for."""


@dataclass(frozen=True, slots=True)
class Page:
    """A server's final answer, whatever its status."""

    url: str  # after redirects, without credentials
    status: int
    reason: str
    headers: tuple[tuple[str, str], ...]  # as sent: in order, with repeats, bytes read as Latin-1
    body: bytes  # decompressed

    @property
    def succeeded(self) -> bool:
        return 200 <= self.status < 300

    def header(self, name: str) -> str | None:
        """A header's value. Repeats are joined with commas, as browsers join them."""
        name = name.lower()
        values = [value for key, value in self.headers if key.lower() == name]
        return ", ".join(values) if values else None

    @property
    def hints(self) -> dict[str, str | None]:
        """What the response tells `detect`, `decode` and `explain`, as their keywords."""
        return {
            "content_type": self.header("Content-Type"),
            "content_language": self.header("Content-Language"),
            "url": self.url,
        }


class _Response(aiohttp.ClientResponse):
    """Remembers who answered: aiohttp lets go of the connection as soon as a body is empty."""

    peer: str | None = None

    async def start(self, connection: Connection) -> aiohttp.ClientResponse:
        if connection.transport and (peer := connection.transport.get_extra_info("peername")):
            self.peer = peer[0]
        return await super().start(connection)


class Fetcher:
    """`async with Fetcher() as fetcher: page = await fetcher.fetch(url)`

    Connections are reused. The caller decides how many fetches run at once.
    """

    def __init__(
        self,
        *,
        timeout: float = TIMEOUT,
        max_bytes: int = FetchOptions.max_bytes,
        gate: Gate = lambda url, public_only: nullcontext(),
    ) -> None:
        self._gate = gate
        self._timeout = timeout
        self._max_bytes = max_bytes
        # Not aiohttp's `trust_env`, which also sends the passwords in ~/.netrc to the sites.
        self._proxies = urllib.request.getproxies()

    async def __aenter__(self) -> Self:
        self._anywhere = _session(None)
        # A pool of its own, or an open connection to a private host would skip the check.
        self._public_only = _session(addresses.public_socket)
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._anywhere.close()
        await self._public_only.close()

    async def fetch(self, url: str, *, public_only: bool = False) -> Page:
        """GET `url` and follow its redirects. An HTTP error status is a `Page` like any other."""
        try:
            return await self._follow(_web_url(url), public_only)
        except FetchError:
            raise
        except TimeoutError as error:
            raise FetchError(f"no complete answer within {self._timeout:g} seconds") from error
        except DecompressionError as error:
            raise FetchError(str(error)) from error
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise FetchError(_cause(error)) from error

    async def _follow(self, url: URL, public_only: bool) -> Page:
        visited: list[URL] = []
        seconds_left = self._timeout
        while len(visited) <= MAX_REDIRECTS:
            visited.append(url)
            proxy = self._proxy_for(url)
            async with self._gate(url, public_only), asyncio.timeout(seconds_left):
                started = time.monotonic()
                response = await self._request(url, proxy, public_only)
                async with response:
                    location = response.headers.get("Location")
                    if response.status not in _REDIRECTS or location is None:
                        return await self._read(url, response)
                public_only = public_only or not await _is_private(url, None if proxy else response)
            seconds_left -= time.monotonic() - started
            url = _redirect_target(url, location)
        if url in visited:
            raise FetchError("the server redirects in a loop")
        raise FetchError(f"more than {MAX_REDIRECTS} redirects")

    def _proxy_for(self, url: URL) -> str | None:
        proxy = self._proxies.get(url.scheme) or self._proxies.get("all")
        if not proxy or urllib.request.proxy_bypass(url.host_port_subcomponent or ""):
            return None
        if "://" not in proxy:
            return f"http://{proxy}"
        if not proxy.lower().startswith(("http://", "https://")):
            raise FetchError("the proxy set in the environment is not an http or https proxy")
        return proxy

    async def _request(self, url: URL, proxy: str | None, public_only: bool) -> _Response:
        # A proxy dials for us and is often private itself, so the host is looked up instead.
        if public_only and proxy:
            found = await addresses.resolve(url.raw_host or "")
            if not all(map(addresses.is_public, found)):
                raise _private_redirect(url)
        session = self._public_only if public_only and not proxy else self._anywhere
        try:
            response = await session.get(url, proxy=proxy, allow_redirects=False)
        except aiohttp.ClientConnectorError as error:
            if isinstance(error.__cause__, addresses.PrivateAddressError):
                raise _private_redirect(url) from error
            raise
        assert isinstance(response, _Response)
        return response

    async def _read(self, url: URL, response: aiohttp.ClientResponse) -> Page:
        if (response.content_length or 0) > self._max_bytes:
            raise FetchError(f"the body is larger than the limit of {self._max_bytes:,} bytes")
        codings = ",".join(response.headers.getall("Content-Encoding", ()))
        decompressor = Decompressor(codings, limit=self._max_bytes)
        body = bytearray()
        async for chunk in response.content.iter_any():
            for piece in decompressor.feed(chunk):
                body += piece
        decompressor.finish()
        headers = tuple(
            (name.decode("latin-1"), value.decode("latin-1"))
            for name, value in response.raw_headers
        )
        address = str(url.with_user(None))
        return Page(address, response.status, response.reason or "", headers, bytes(body))


def fetch(url: str, *, timeout: float = TIMEOUT) -> Page:
    """Fetch one page from code that is not async."""

    async def once() -> Page:
        async with Fetcher(timeout=timeout) as fetcher:
            return await fetcher.fetch(url)

    return asyncio.run(once())


def _session(socket_factory: aiohttp.SocketFactoryType | None) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        # The system's resolver, as in `addresses`, even where aiodns happens to be installed.
        connector=aiohttp.TCPConnector(
            limit=0, socket_factory=socket_factory, resolver=aiohttp.ThreadedResolver()
        ),
        headers={"User-Agent": USER_AGENT, "Accept-Encoding": ACCEPT_ENCODING},
        response_class=_Response,
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(),
        auto_decompress=False,
        max_field_size=_MAX_HEADER_BYTES,
    )


def _web_url(text: str) -> URL:
    url = URL(_quote_undecoded(text.strip()))
    if url.scheme not in ("http", "https"):
        raise FetchError("only http and https addresses can be fetched")
    if not url.raw_host:
        raise FetchError("not a valid address: it names no host")
    return url


def _redirect_target(url: URL, location: str) -> URL:
    try:
        return _web_url(str(url.join(URL(_quote_undecoded(location)))))
    except (FetchError, ValueError) as error:
        raise FetchError(f"refused a redirect to {location[:200]!r}: {_cause(error)}") from error


def _quote_undecoded(text: str) -> str:
    """Older sites put raw legacy bytes in addresses, and expect the same bytes back."""
    return _UNDECODED_BYTE.sub(lambda byte: f"%{ord(byte[0]) & 0xFF:02X}", text)


async def _is_private(url: URL, direct: _Response | None) -> bool:
    """Whether a host that has answered is known to be private. In doubt it counts as public."""
    if direct is not None:
        return direct.peer is not None and not addresses.is_public(direct.peer)
    found = await addresses.resolve(url.raw_host or "")
    return bool(found) and not any(map(addresses.is_public, found))


def _private_redirect(url: URL) -> FetchError:
    return FetchError(
        f"refused a redirect from a public site to the private address {url.with_user(None)}; "
        "if you trust it, ask for that address itself"
    )


def _cause(error: Exception) -> str:
    """What went wrong, in a user's words rather than aiohttp's."""
    match error:
        case FetchError():
            return str(error)
        case aiohttp.ClientConnectorCertificateError():
            reason = getattr(error.certificate_error, "verify_message", error.certificate_error)
            return f"the certificate of {error.host} is not trusted: {reason}"
        case aiohttp.ClientConnectorDNSError():
            return f"cannot find the host {error.host}; check its spelling and your connection"
        case aiohttp.ClientConnectorError(os_error=ssl.SSLError()):
            return f"no secure connection to {error.host}:{error.port}; does it speak https?"
        case aiohttp.ClientConnectorError():
            role = "the proxy " if isinstance(error, aiohttp.ClientProxyConnectionError) else ""
            reason = strerror(error.errno) if error.errno else "the connection failed"
            return f"cannot connect to {role}{error.host}:{error.port}: {reason}"
        case aiohttp.ClientHttpProxyError():
            return f"the proxy refused the connection with HTTP {error.status}"
        case aiohttp.ClientResponseError():
            return "the server's answer is not valid HTTP"
        case aiohttp.ClientPayloadError() | aiohttp.ClientConnectionError() | OSError():
            return "the connection broke before the answer was complete"
        case _:
            return "not a valid address"
