"""The reverse proxy: one origin, which gets its own name and its own encoding in every request."""

from __future__ import annotations

import asyncio
import re
from contextlib import ExitStack, suppress
from functools import lru_cache, partial
from mmap import mmap
from multiprocessing.sharedctypes import RawArray
from time import monotonic
from urllib.parse import quote, urljoin
from zlib import crc32

from ungarble.charsets.labels import Target
from ungarble.charsets.registry import CHARSETS, Charset
from ungarble.proxy.http import fields, forms, negotiation, queries, urls
from ungarble.proxy.http.connection import BROKEN
from ungarble.proxy.http.documents import Payload
from ungarble.proxy.http.fields import Fields, Refusal
from ungarble.proxy.http.gateway import Gateway, SentPage
from ungarble.proxy.http.links import PageEditor, ProxiedSite
from ungarble.proxy.http.messages import Reply, Request
from ungarble.proxy.http.parsing import escape_high_bytes
from ungarble.proxy.http.queries import Referer, Submission
from ungarble.proxy.http.upstream import Upstream
from ungarble.transcode.forms import submitted_in, target_of

SLOTS = 1 << 16  # pages remembered; a newer one takes the place of an older one
MOST_REDIRECTS = 3  # on the way to the front page
ASK_AGAIN_AFTER = 60  # seconds, if the front page did not tell the site's encoding

_CODES: dict[Charset | None, int] = {charset: code for code, charset in enumerate(CHARSETS, 1)}
_UNKNOWN, _UNCHANGED, _MIXED = 0, 0xFFFE, 0xFFFF
_SHOWN, _CLAIMED = 0, 1
_SUBMITS = re.compile(rb"<form|\?\w+=", re.IGNORECASE)
_COOKIE_DOMAIN = re.compile(r";\s*domain\s*=\s*\.?([^;\s]*)\s*(?=;|\Z)", re.IGNORECASE)
# Origins compare the first two with their own name, against forged requests. The rest are WebDAV's.
_NAMING_THE_PROXY = ("Origin", "Referer", "Destination", "If")
_LEADING_ON = frozenset({"location", "content-location", "refresh"})
_NAMING_THE_ORIGIN = frozenset(
    {"link", "access-control-allow-origin", "content-security-policy"}
    | {"content-security-policy-report-only"}
)
_ADJUSTED = _LEADING_ON | _NAMING_THE_ORIGIN | {"set-cookie"}


class Reverse(Gateway):
    """With `keeps_host`, the origin is told the client's name for the site in place of its own."""

    keeps_old_clients = True

    def __init__(
        self, origin: urls.Url, declared: Charset | None, keeps_host: bool = False
    ) -> None:
        self.declared = declared
        self.needle = origin.needle
        self._origin = origin
        self._keeps_host = keeps_host
        self._fixed = submitted_in(declared) if declared else None
        self._pages = _Pages()
        self._asking: asyncio.Task[None] | None = None
        self._next_asking = 0.0

    def succeed(self, earlier: Gateway) -> None:
        assert isinstance(earlier, Reverse)
        self._pages = earlier._pages  # which the other workers share
        if (self._origin, self.declared) != (earlier._origin, earlier.declared):
            self._pages.forget()

    async def route(self, request: Request) -> None:
        request.server, request.path = self._origin.server, _own_target(request)
        head, own = request.fields, _own(request)
        head["Host"] = own.authority if self._keeps_host else self._origin.authority
        head["X-Forwarded-Host"] = own.authority
        earlier = head.getall("X-Forwarded-For", ())
        head["X-Forwarded-For"] = ", ".join([*earlier, request.peer_host])
        for name in _NAMING_THE_PROXY:
            if name in head:
                value = _without_marker(head[name])
                head[name] = (
                    value if self._keeps_host else urls.moved(value, own, self._origin, True)
                )

    async def restore_data(
        self, request: Request, reply: Reply, upstream: Upstream, cleanup: ExitStack
    ) -> None:
        path, _, query = request.path.partition("?")
        if fields.forbids_change(request.fields):
            request.path = _without_marker(request.path)
            return
        submission, body = self._submission(request), None
        may_change = submission.port is not submission.origin
        if request.is_skipped:  # only the proxy's own marker goes
            submission, may_change = Submission(None, None), request.sender == "form"
        if may_change and forms.is_form(request):
            body = await forms.read(request, reply, cleanup)
        if submission.origin is None and _may_need_origin(submission, query.encode(), body):
            await self._ask_front_page(request, upstream)
            submission = self._submission(request)
        if query:
            job = partial(queries.to_origin, query.encode(), submission)
            sent, _ = (
                job() if len(query) <= forms.CONVERTED_INLINE else await asyncio.to_thread(job)
            )
            request.path = f"{path}?{sent.decode()}"
        if body is not None:
            await forms.store(request, body, submission)

    def adjust(self, request: Request, response: Fields) -> None:
        if not fields.among(_ADJUSTED, tuple(response)):
            return
        received = list(response.items())
        response.clear()
        response.extend((name, self._adjusted(request, name.lower(), v)) for name, v in received)

    def note_page(self, request: Request, page: SentPage) -> None:
        charset = page.forms.charset if page.forms else None
        if _may_be_referer(request, page):
            code = _UNCHANGED if page.detection is None else _CODES.get(charset, _UNKNOWN)
            target = _own_target(request)
            if page.detection is None and fields.forbids_change(request.fields):
                target = _for_this_client(request, target)  # others still get it converted
            self._pages.note(target, code)
        # Error pages are often the server's own, not the site's.
        if page.detection is not None and charset is not None and page.status == 200:
            is_shown, site = page.detection.encoding != "ascii", self._pages.site
            if site and site is not charset and is_shown and page.detection.agrees_with(site):
                charset = site
            self._pages.note_site(charset, is_shown)

    def inherited(self, request: Request) -> Charset | None:
        return _charset(self._recall_referer(request)) or self.usual

    @property
    def usual(self) -> Charset | None:
        return self._fixed or self._pages.site

    def editor(self, request: Request, forms: Target | None, target: Target) -> PageEditor:
        usual = self.usual
        forms = forms or (target_of(usual) if usual else None)
        is_faithful = self._is_faithful(request, forms.charset if forms else None)
        port = None if is_faithful else _port_charset(request)
        return PageEditor(forms, target, ProxiedSite(self._origin, _own(request), port, usual))

    def _is_faithful(self, request: Request, origin: Charset | None) -> bool:
        """Whether each page has either kept its encoding, or has been pinned to it for certain."""
        if not (self.spares_scripts(request) and request.is_from_modern_browser):
            return False
        return origin is None or negotiation.browsers_know(origin.label)

    def _recall_referer(self, request: Request) -> int | None:
        """None unless the request comes from a page of this site."""
        _, _, rest = request.message.fields.get("Referer", "").partition("://")
        authority, slash, path = rest.partition("/")
        if authority.lower() != _own(request).authority.lower():
            return None
        recall = self._pages.recall
        return recall(_for_this_client(request, slash + path)) or recall(slash + path)

    def _submission(self, request: Request) -> Submission:
        code = self._recall_referer(request)
        port = None if code == _UNCHANGED else _port_charset(request)
        origin = _charset(code) or self.usual
        referer: Referer = "converted page" if _charset(code) else "unknown page"
        if self._is_faithful(request, origin):
            referer = "faithful page"
        elif code is None:
            referer = "elsewhere"
        return Submission(origin, port, request.sender, referer)

    async def _ask_front_page(self, request: Request, upstream: Upstream) -> None:
        """Data has come before any page has, as after a restart. All who need to know wait."""
        if monotonic() >= self._next_asking:
            self._next_asking = monotonic() + ASK_AGAIN_AFTER
            self._asking = asyncio.create_task(self._learn(request.for_front_page(), upstream))
        if self._asking is not None:
            await asyncio.shield(self._asking)

    async def _learn(self, request: Request, upstream: Upstream) -> None:
        with suppress(*BROKEN, Refusal, ValueError):
            for _ in range(MOST_REDIRECTS):
                response = await upstream.ask(request, None)
                try:
                    document = Payload(self, request, response)
                    if document.kind == "html" and await document.peek():
                        document.examine()
                finally:
                    upstream.release(request, response)
                location = response.fields.get("Location", "")
                if not location or not urls.is_on(location, self._origin):
                    return
                url = urls.parse(urljoin(self._origin.origin + request.path, location))
                request.path = request.message.target = quote(
                    url.target, "%/?=&;", errors="replace"
                )

    def _adjusted(self, request: Request, name: str, value: str) -> str:
        own = _own(request)
        if name == "refresh":
            return urls.edit_each(urls.IN_REFRESH, partial(self._for_client, request), value)
        if name in _LEADING_ON:
            return self._for_client(request, value)
        if name in _NAMING_THE_ORIGIN:
            return urls.moved(value, self._origin, own)
        if name == "set-cookie" and (found := _COOKIE_DOMAIN.search(value)):
            domain = f".{found[1].lower()}"
            ours, theirs = (f".{url.server.address.host}" for url in (own, self._origin))
            if theirs.endswith(domain) and not ours.endswith(domain):  # browsers would refuse it
                return value[: found.start()] + value[found.end() :]
        return value

    def _for_client(self, request: Request, address: str) -> str:
        own = _own(request)
        address = urls.moved_address(address, self._origin, own)
        whole, mark, fragment = address.partition("#")
        path, _, text = whole.partition("?")
        origin, port = self.inherited(request), _port_charset(request)
        if self._is_faithful(request, origin):
            return address
        query = escape_high_bytes(text.encode("utf-8", "surrogateescape"))
        if origin and port and urls.is_on(path, own) and queries.needs_marker(query, origin, port):
            return f"{whole}&{queries.MARKER}={queries.KEEP}{mark}{fragment}"
        return address


class _Pages:
    """The encodings of the pages so far, in memory that all workers share.

    Pages go by the target that the client asked for, which is what it gives as Referer.
    """

    def __init__(self) -> None:
        # A slot holds a checksum and, in its lowest bits, a code: one write, so no lock.
        self._slots = RawArray("Q", SLOTS)
        self._site = RawArray("H", 2)

    @property
    def site(self) -> Charset | None:
        """The encoding of all pages so far. Where text has shown it, labels do not count."""
        return _charset(self._site[_SHOWN] or self._site[_CLAIMED])

    def forget(self) -> None:
        self._slots[:] = [_UNKNOWN] * SLOTS
        self._site[:] = [_UNKNOWN, _UNKNOWN]

    def note_site(self, charset: Charset, is_shown: bool) -> None:
        which, code = _SHOWN if is_shown else _CLAIMED, _CODES.get(charset, _MIXED)
        self._site[which] = code if self._site[which] in (_UNKNOWN, code) else _MIXED

    def note(self, target: str, code: int) -> None:
        checksum = crc32(target.encode("utf-8", "surrogateescape"))
        self._slots[checksum % SLOTS] = checksum << 16 | code

    def recall(self, target: str) -> int:
        checksum = crc32(target.encode("utf-8", "surrogateescape"))
        slot: int = self._slots[checksum % SLOTS]
        return slot & 0xFFFF if slot >> 16 == checksum else _UNKNOWN


def _charset(code: int | None) -> Charset | None:
    return CHARSETS[code - 1] if code and code <= len(CHARSETS) else None


def _may_be_referer(request: Request, page: SentPage) -> bool:
    """A redirect, an error or a script's answer must not take the place of the page at its URL."""
    if page.status == 204 or 300 <= page.status < 400 or request.sender == "script":
        return False
    if request.method == "GET" and page.status == 200:
        return True
    return page.body is None or _SUBMITS.search(page.body) is not None


def _for_this_client(request: Request, target: str) -> str:
    return f"{target} {request.client_host} {request.fields.get('User-Agent')}"


def _may_need_origin(submission: Submission, query: bytes, body: bytes | mmap | None) -> bool:
    """Whether the data has no marker, and could be text in the port's encoding."""
    submission = submission._replace(is_body=body is not None)
    if submission.port is None or not submission.may_be_in_port or submission.sender == "script":
        return False
    unmarked = (
        data
        for data in (query, body)
        if isinstance(data, bytes) and queries.MARKER.encode() not in data
    )
    return any(queries.is_text_in(data, submission.port) for data in unmarked)


def _without_marker(address: str) -> str:
    if queries.MARKER not in address:
        return address
    path, mark, query = address.encode("utf-8", "surrogateescape").partition(b"?")
    start, end, _ = queries.marker_in(query)
    return (path + mark + query[:start] + query[end:]).decode("utf-8", "surrogateescape")


def _port_charset(request: Request) -> Charset | None:
    target = request.listener.target
    return submitted_in(target.charset) if target and target.charset else None


def _own(request: Request) -> urls.Url:
    """This proxy, as the client names it."""
    head = request.message.fields
    host = head.get("Host") or str(request.client.own_address)
    return _named(host, head.get("X-Forwarded-Proto") == "https")


@lru_cache(64)
def _named(host: str, is_secure: bool) -> urls.Url:
    with suppress(ValueError):
        url = urls.parse(f"{'https' if is_secure else 'http'}://{host}")
        if url.authority == host.removesuffix(":"):
            return url
    raise Refusal(400, "the Host field is malformed")


def _own_target(request: Request) -> str:
    target = request.message.target
    if target.startswith("/") or target == "*":
        return target
    try:
        return urls.parse(target).target
    except ValueError:
        raise Refusal(400, "the request's target is malformed") from None
