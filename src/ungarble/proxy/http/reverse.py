"""The reverse proxy: one origin, whose forms and queries go back in its own encoding."""

from __future__ import annotations

import re
from contextlib import ExitStack
from functools import partial

from ungarble.charsets.labels import Target
from ungarble.charsets.registry import Charset
from ungarble.proxy.http import fields, forms, queries, urls
from ungarble.proxy.http.fields import Fields, Refusal
from ungarble.proxy.http.gateway import Gateway, Page
from ungarble.proxy.http.links import TagEditor
from ungarble.proxy.http.messages import Reply, Request
from ungarble.proxy.http.pages import Pages
from ungarble.proxy.http.peer import escape_high_bytes
from ungarble.proxy.http.queries import Submission
from ungarble.proxy.http.rewriting import EditTag
from ungarble.transcode.forms import submitted_in

_HOST = re.compile(urls.AUTHORITY, re.ASCII)
_SUBMITS = re.compile(rb"<form|\?\w+=", re.IGNORECASE)
_HAS_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:", re.IGNORECASE)


class Reverse(Gateway):
    keeps_old_clients = True

    def __init__(self, origin: urls.Url, declared: Charset | None) -> None:
        self.declared = declared
        self._origin = origin
        self._fixed = submitted_in(declared) if declared else None
        self._pages = Pages()

    async def route(self, request: Request, reply: Reply, cleanup: ExitStack) -> None:
        request.server, request.path = self._origin.server, _own_target(request)
        self._address_to_origin(request)
        has_form = request.has_body and forms.is_form(request)
        if not has_form and "?" not in request.path:
            return
        submission = self._submission(request)
        path, _, query = request.path.partition("?")
        if query:
            sent = query.encode()
            sent = (
                queries.to_origin(sent, submission)[0] if submission else queries.without_keep(sent)
            )
            request.path = f"{path}?{sent.decode()}"
        if has_form and submission and submission.client is not submission.origin:
            await forms.to_origin(request, reply, submission, cleanup)

    def adjust(self, request: Request, response: Fields) -> None:
        for name in ("Location", "Content-Location"):
            if name in response:
                response[name] = self._address_for_client(request, response[name])
        if "Refresh" in response:
            edit = partial(self._address_for_client, request)
            response["Refresh"] = urls.edit_each(urls.IN_REFRESH, edit, response["Refresh"])

    def note_page(self, request: Request, page: Page) -> None:
        if _may_be_referer(request, page):
            self._note_referer(request, page)
        # Error pages are often the server's own, not the site's.
        if page.detection is not None and page.charset is not None and page.status == 200:
            is_shown = page.detection.encoding != "ascii"
            site = self._pages.site
            is_alike = is_shown and site is not None and page.detection.agrees_with(site)
            self._pages.note_site(site if site and is_alike else page.charset, is_shown=is_shown)

    def inherited(self, request: Request) -> Charset | None:
        page = _referer(request)
        return (self._pages.recall(page)[1] if page else None) or self._pages.site

    def editor(self, request: Request, charset: Charset | None, target: Target) -> EditTag | None:
        client, origin = _client_charset(request), self._fixed or charset or self._pages.site
        if client is None or origin is None or client is origin:
            return super().editor(request, charset or origin, target)
        return TagEditor(charset or origin, _own_host(request).lower(), (client, origin))

    def _note_referer(self, request: Request, page: Page) -> None:
        target = _own_target(request)
        personal = _for_this_client(request, target)
        if page.detection is not None:
            self._pages.note_converted(target, page.charset)
            self._pages.forget_unchanged(target)
            self._pages.forget_unchanged(personal)
        else:  # one client's wish says nothing of the page that others have
            is_wished = fields.forbids_change(request.fields)
            self._pages.note_unchanged(personal if is_wished else target)

    def _address_to_origin(self, request: Request) -> None:
        head, host = request.fields, _own_host(request)
        if not _HOST.fullmatch(host):
            raise Refusal(400, "the Host field is malformed")
        head["Host"], head["X-Forwarded-Host"] = self._origin.authority, host
        head["X-Forwarded-For"] = ", ".join(
            [*head.getall("X-Forwarded-For", ()), request.client_host]
        )
        # Origins compare these with their own name, against forged requests.
        for name in ("Origin", "Referer"):
            if name in head and (rest := _within(head[name], host)) is not None:
                head[name] = self._origin.origin + rest

    def _submission(self, request: Request) -> Submission | None:
        """None if the request must stay as it is, or the origin's encoding is not known."""
        origin = self._fixed or self.inherited(request)
        if origin is None or fields.forbids_change(request.fields):
            return None
        client, is_known = _client_charset(request), False
        if page := _referer(request):
            is_known = self._pages.recall(page)[0]
            if any(map(self._pages.is_unchanged, (page, _for_this_client(request, page)))):
                client = None
        return Submission(origin, client, is_known, _is_from_script(request))

    def _address_for_client(self, request: Request, address: str) -> str:
        host = _own_host(request)
        if address.startswith("//") or _HAS_SCHEME.match(address):
            whole = f"{self._origin.scheme}:{address}" if address.startswith("//") else address
            try:
                url = urls.parse(whole)
            except ValueError:
                return address
            if url.server == self._origin.server:
                is_secure = request.fields.get("X-Forwarded-Proto") == "https"
                address = f"{'https' if is_secure else 'http'}://{host}{url.target}{url.fragment}"
            elif url.authority.lower() != host.lower():
                return address
        return self._with_query_for_client(request, address)

    def _with_query_for_client(self, request: Request, address: str) -> str:
        address, mark, fragment = address.partition("#")
        path, _, text = address.partition("?")
        query = escape_high_bytes(text.encode("utf-8", "surrogateescape"))
        submission = None if queries.is_plain(query) else self._submission(request)
        if submission and submission.client and submission.client is not submission.origin:
            converted = queries.to_client(query, submission.origin, submission.client)
            address = f"{path}?{(converted or query + b'&' + queries.KEEP).decode()}"
        return address + mark + fragment


def _may_be_referer(request: Request, page: Page) -> bool:
    """A redirect, an error or a script's answer must not take the place of the page at its URL."""
    if page.status == 204 or 300 <= page.status < 400 or _is_from_script(request):
        return False
    if request.method == "GET" and page.status == 200:
        return True
    return page.body is None or _SUBMITS.search(page.body) is not None


def _is_from_script(request: Request) -> bool:
    head = request.message.headers
    is_named = head.get("X-Requested-With", "").lower() == "xmlhttprequest"
    return is_named or head.get("Sec-Fetch-Dest") == "empty"


def _referer(request: Request) -> str | None:
    """Its target, if it is on this site."""
    return _within(request.message.headers.get("Referer", ""), _own_host(request))


def _for_this_client(request: Request, target: str) -> str:
    return f"{target} {request.client_host} {request.message.headers.get('User-Agent')}"


def _client_charset(request: Request) -> Charset | None:
    target = request.listener.target
    return submitted_in(target.charset) if target and target.charset else None


def _own_host(request: Request) -> str:
    """The name that the client has for this proxy."""
    return request.message.headers.get("Host") or str(request.client.own_address)


def _own_target(request: Request) -> str:
    target = request.message.path
    if target.startswith("/") or target == "*":
        return target
    try:
        return urls.parse(target).target
    except ValueError:
        raise Refusal(400, "the request's target is malformed") from None


def _within(address: str, host: str) -> str | None:
    """What follows the host, if `address` is on it."""
    _, _, rest = address.partition("://")
    authority, slash, path = rest.partition("/")
    return slash + path if authority.lower() == host.lower() else None
