"""The one HTTP client: a URL in, a page or a `FetchError` out, within limits of time and size."""

import asyncio
import ssl
import time
from base64 import b64encode
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator
from contextlib import (
    AbstractAsyncContextManager,
    aclosing,
    asynccontextmanager,
    contextmanager,
    nullcontext,
    suppress,
)
from dataclasses import dataclass, field
from functools import partial
from io import BytesIO
from typing import TYPE_CHECKING, NamedTuple, Self
from urllib.parse import unquote_to_bytes

import aiohttp
from aiohttp.connector import Connection
from yarl import URL

from ungarble.detection.hints import of_response
from ungarble.fetch import network, wire
from ungarble.fetch.decompression import ACCEPT_ENCODING, DecompressionError, Decompressor
from ungarble.fetch.options import FetchOptions
from ungarble.fetch.url_lists import without_credentials
from ungarble.fetch.urls import SchemeError, origin_of, web_url

SHARED_BYTES = 32 * 1024 * 1024
# Nearly every page is smaller, and so never waits for the large ones.
FREE_BYTES = 1024 * 1024

if TYPE_CHECKING:
    from ungarble.detection.api import Hints

# The Fetch standard's figure.
MAX_REDIRECTS = 20
# Real Content-Security-Policy headers outgrow aiohttp's default of 8 KB.
_MAX_HEADER_BYTES = 64 * 1024
_REDIRECTS = frozenset({301, 302, 303, 307, 308})


class MemoryBudget:
    """When it is spent, one body may grow on to its own limit, and the other large ones wait."""

    def __init__(self) -> None:
        self._bodies: set[BytesIO] = set()
        self._overdrawn: BytesIO | None = None
        self._freed = asyncio.Event()

    @contextmanager
    def body(self) -> Iterator[BytesIO]:
        with BytesIO() as body:  # closed, or an error's traceback would keep its bytes
            self._bodies.add(body)
            try:
                yield body
            finally:
                self._bodies.remove(body)
                if self._overdrawn is body:
                    self._overdrawn = None
                self._freed.set()

    def has_room(self, body: BytesIO) -> bool:
        if body.tell() < FREE_BYTES or sum(each.tell() for each in self._bodies) < SHARED_BYTES:
            return True
        self._overdrawn = self._overdrawn or body
        return self._overdrawn is body

    async def wait_for_room(self, body: BytesIO) -> None:
        while not self.has_room(body):
            self._freed.clear()
            await self._freed.wait()


class FetchError(OSError):
    """No page came back. The message gives the cause, and does not repeat the URL asked for."""


class FetchRequest(NamedTuple):
    url: URL
    home: URL | None  # the URL that the user named: only its origin gets headers and a password
    public_only: bool = False  # a public site has led here
    # The host that has led here, if a proxy hid its address. It is looked up only when needed.
    led_by: str | None = None
    host: str | None = None  # the name to ask the home origin by, if not its own


# Entered around each request, redirects included. It may wait, which does not count as the fetch's
# time, or raise a FetchError.
Gate = Callable[[FetchRequest], AbstractAsyncContextManager[None]]


@dataclass(frozen=True, slots=True)
class FetchedPage:
    """A server's final answer, whatever its status."""

    url: str  # after redirects, without credentials
    status: int
    reason: str
    headers: tuple[tuple[str, str], ...]  # as sent: in order, with repeats, bytes read as Latin-1
    body: bytes  # decompressed
    is_public: bool | None = True  # if so, what it leads to must be too; None behind a proxy
    frames: "tuple[FetchedPage | FetchError, ...]" = ()  # if the crawler followed them

    @property
    def succeeded(self) -> bool:
        return 200 <= self.status < 300

    def header(self, name: str) -> str | None:
        """A header's value. Repeats are joined with commas, as browsers join them."""
        name = name.lower()
        values = [value for key, value in self.headers if key.lower() == name]
        return ", ".join(values) if values else None

    @property
    def hints(self) -> "Hints":
        """What the response tells `detect`, `decode` and `explain`, as their keywords."""
        return of_response(self.header, self.url)


class FetchResponse(aiohttp.ClientResponse):
    """Remembers its connection: aiohttp lets go of it as soon as a body has ended."""

    peer: str | None = None
    is_public: bool | None = True
    deadline: asyncio.Timeout

    async def start(self, connection: Connection) -> aiohttp.ClientResponse:
        self._link = connection.protocol
        if connection.transport and (peer := connection.transport.get_extra_info("peername")):
            self.peer = peer[0]
        return await super().start(connection)

    async def chunks(self) -> AsyncGenerator[bytes]:
        """The body as sent. aiohttp takes a reset for the end of a body that has no length."""
        async for chunk in self.content.iter_any():
            yield chunk
        has_length = self.content_length is not None or "Transfer-Encoding" in self.headers
        error = None if has_length or self._link is None else self._link.exception()
        if isinstance(error, OSError):
            raise error

    def page(self, body: bytes) -> FetchedPage:
        headers = tuple(
            (name.decode("latin-1"), wire.as_sent(value).decode("latin-1"))
            for name, value in self.raw_headers
        )
        return FetchedPage(
            str(self.url), self.status, self.reason or "", headers, body, self.is_public
        )


@dataclass
class Shared:
    """What all the requests of a run have in common. Make it inside the event loop."""

    # "Unsafe" lets a host that is named by its IP address set cookies.
    cookies: aiohttp.CookieJar = field(
        default_factory=lambda: aiohttp.CookieJar(unsafe=True, quote_cookie=False)
    )
    budget: MemoryBudget = field(default_factory=MemoryBudget)
    proxies: network.Proxies = field(default_factory=network.Proxies)


class Fetcher:
    """`async with Fetcher(options) as fetcher: page = await fetcher.fetch(request_for(url))`

    Connections are reused. The caller decides how many fetches run at once.
    """

    def __init__(
        self,
        options: FetchOptions,
        shared: Shared | None = None,
        gate: Gate = lambda request: nullcontext(),
    ) -> None:
        self._options, self._shared, self._gate = options, shared or Shared(), gate

    async def __aenter__(self) -> Self:
        self._anywhere = self._session(None)
        # A pool of its own, or an open connection to a private host would skip the check.
        self._public_only = self._session(network.public_socket)
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._anywhere.close()
        await self._public_only.close()

    async def fetch(self, request: FetchRequest) -> FetchedPage:
        """GET a URL and follow its redirects. An HTTP error status is a page like any other."""
        async with self.open(request) as response:
            return response.page(await self._read(response))

    @asynccontextmanager
    async def open(self, request: FetchRequest, **headers: str) -> AsyncIterator[FetchResponse]:
        """The answer at the end of the redirects, unread. `headers` go to every host."""
        visited: list[URL] = []
        seconds_left = self._options.timeout
        try:
            while len(visited) <= MAX_REDIRECTS:
                visited.append(request.url)
                request = await _looked_up(request)
                async with self._gate(request), asyncio.timeout(seconds_left) as deadline:
                    started = time.monotonic()
                    response = await self._send(request, headers)
                    async with response:
                        location = response.headers.get("Location")
                        if response.status not in _REDIRECTS or location is None:
                            response.deadline = deadline
                            yield response
                            return
                seconds_left -= time.monotonic() - started
                request = onward(request, request.url, location, response.is_public)
        except FetchError:
            raise
        except TimeoutError as error:
            seconds = f"{self._options.timeout:g} seconds"
            raise FetchError(f"no complete answer within {seconds}") from error
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise FetchError(_cause(error)) from error
        if request.url in visited:
            raise FetchError("the server redirects in a loop")
        raise FetchError(f"more than {MAX_REDIRECTS} redirects")

    async def _send(self, request: FetchRequest, headers: dict[str, str]) -> FetchResponse:
        url, public_only = request.url.with_user(None), request.public_only
        proxy = self._shared.proxies.for_host(url.scheme, url.raw_host or "", url.port)
        if proxy and not proxy.lower().startswith(("http://", "https://")):
            raise FetchError("the proxy set in the environment is not an http or https proxy")
        # A proxy dials for us and is often private itself, so the host is looked up instead.
        found = await network.resolve(url.raw_host or "") if proxy and public_only else []
        if not all(map(network.is_public, found)):
            raise _private_redirect(url)
        session = self._public_only if public_only and not proxy else self._anywhere
        all_headers = [*self._private_headers(request), *headers.items()]
        try:
            response = await _get(session, url, all_headers, proxy)
        except aiohttp.ClientConnectorError as error:
            if isinstance(error.__cause__, network.PrivateAddressError):
                raise _private_redirect(url) from error
            raise
        assert isinstance(response, FetchResponse)
        if not public_only and (proxy or response.peer):
            response.is_public = None if proxy else network.is_public(response.peer or "")
        return response

    def _private_headers(self, request: FetchRequest) -> list[tuple[str, str]]:
        url, home = request.url, request.home
        headers: list[tuple[str, str]] = []
        if home is not None and origin_of(home) == origin_of(url):
            headers += self._options.headers
            if request.host and all(name.lower() != "host" for name, _ in headers):
                headers.append(("Host", request.host))
            url = url if _credentials(url) else home
        if _credentials(url) and all(name.lower() != "authorization" for name, _ in headers):
            headers.append(("Authorization", f"Basic {b64encode(_credentials(url)).decode()}"))
        return headers

    async def _read(self, response: FetchResponse) -> bytes:
        limit, budget = self._options.max_bytes, self._shared.budget
        if (response.content_length or 0) > limit:
            raise FetchError(f"the body is larger than the limit of {limit:,} bytes")
        codings = ",".join(response.headers.getall("Content-Encoding", ()))
        decompressor = Decompressor(codings, limit=limit)
        with budget.body() as body:
            async for chunk in response.chunks():
                async with aclosing(decompressor.expand(chunk)) as pieces:
                    async for piece in pieces:
                        if not budget.has_room(body):
                            async with _paused(response.deadline):
                                await budget.wait_for_room(body)
                        body.write(piece)
            decompressor.finish()
            return body.getvalue()

    def _session(self, socket_factory: aiohttp.SocketFactoryType | None) -> aiohttp.ClientSession:
        ca_file = self._options.ca_file
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                limit=0,
                socket_factory=socket_factory,
                # The system's resolver, as in `addresses`, even where aiodns is installed.
                resolver=aiohttp.ThreadedResolver(),
                ssl=network.tls_context(ca_file) if ca_file else True,
            ),
            headers={"User-Agent": self._options.user_agent, "Accept-Encoding": ACCEPT_ENCODING},
            request_class=wire.TolerantRequest,
            response_class=FetchResponse,
            cookie_jar=self._shared.cookies,
            timeout=aiohttp.ClientTimeout(),
            auto_decompress=False,
            max_field_size=_MAX_HEADER_BYTES,
        )


def request_for(address: str) -> FetchRequest:
    """The request for an address that the user has given."""
    try:
        url = web_url(address)
    except ValueError as error:
        raise FetchError(_why_invalid(error)) from error
    return FetchRequest(url, url)


def onward(request: FetchRequest, base: URL, address: str, is_public: bool | None) -> FetchRequest:
    """The request for an address that the answer from `base` has given."""
    try:
        led_by = base.raw_host if is_public is None else None
        return request._replace(
            url=web_url(address, base), public_only=is_public is not False, led_by=led_by
        )
    except ValueError as error:
        target = without_credentials(address)[:200]
        raise FetchError(f"refused a redirect to {target!r}: {_why_invalid(error)}") from error


async def _looked_up(request: FetchRequest) -> FetchRequest:
    """In doubt, the host that has led here counts as public."""
    if request.led_by is None:
        return request
    found = await network.resolve(request.led_by)
    return request._replace(
        public_only=not found or any(map(network.is_public, found)), led_by=None
    )


async def _get(
    session: aiohttp.ClientSession, url: URL, headers: list[tuple[str, str]], proxy: str | None
) -> aiohttp.ClientResponse:
    """A Host header names the site in the TLS handshake too. Either name's certificate will do."""
    get = partial(session.get, url, headers=headers, proxy=proxy, allow_redirects=False)
    host = next((value for name, value in headers if name.lower() == "host"), None)
    if host and url.scheme == "https":
        with suppress(aiohttp.ClientSSLError):
            return await get(server_hostname=URL(f"//{host}").raw_host)
    return await get()


def _why_invalid(error: ValueError) -> str:
    """yarl's own messages may quote a password."""
    return str(error) if isinstance(error, SchemeError) else "not a valid address"


def _credentials(url: URL) -> bytes:
    if url.raw_user is None and url.raw_password is None:
        return b""
    return unquote_to_bytes(f"{url.raw_user or ''}:{url.raw_password or ''}")


@asynccontextmanager
async def _paused(deadline: asyncio.Timeout) -> AsyncIterator[None]:
    """Stop the clock while the wait is no fault of the server's."""
    now = asyncio.get_running_loop().time
    seconds_left = (deadline.when() or 0) - now()
    deadline.reschedule(None)
    yield
    deadline.reschedule(now() + seconds_left)


def _private_redirect(url: URL) -> FetchError:
    return FetchError(
        f"refused a redirect from a public site to the private address {url}; "
        "if you trust it, ask for that address itself"
    )


def _cause(error: Exception) -> str:
    """What went wrong, in a user's words rather than aiohttp's."""
    match error:
        case DecompressionError():
            return str(error)
        case aiohttp.ClientConnectorCertificateError():
            reason = getattr(error.certificate_error, "verify_message", error.certificate_error)
            return f"the certificate of {error.host} is not trusted: {reason}; see --ca-file"
        case aiohttp.ClientConnectorDNSError():
            return f"cannot find the host {error.host}; check its spelling and your connection"
        case aiohttp.ClientConnectorError(os_error=ssl.SSLError()):
            return f"no secure connection to {error.host}:{error.port}; does it speak https?"
        case aiohttp.ClientConnectorError():
            role = "the proxy " if isinstance(error, aiohttp.ClientProxyConnectionError) else ""
            reason = network.cause_of(error.os_error) if error.errno else "the connection failed"
            return f"cannot connect to {role}{error.host}:{error.port}: {reason}"
        case aiohttp.ClientHttpProxyError():
            return f"the proxy refused the connection with HTTP {error.status}"
        case aiohttp.ClientResponseError():
            return "the server's answer is not valid HTTP"
        case aiohttp.ClientPayloadError() | aiohttp.ClientConnectionError() | OSError():
            return "the connection broke before the answer was complete"
        case _:
            return "not a valid address"
