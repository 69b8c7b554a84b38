"""Where the forward and the reverse proxy differ."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import ExitStack
from typing import NamedTuple
from urllib.parse import unquote

from pathspec import GitIgnoreSpec

from ungarble.charsets.labels import Target
from ungarble.charsets.registry import Charset
from ungarble.detection.result import Detection
from ungarble.proxy.http.connection import ServerConnection
from ungarble.proxy.http.fields import Fields, Refusal
from ungarble.proxy.http.links import PageEditor
from ungarble.proxy.http.messages import Reply, Request
from ungarble.proxy.http.parsing import Message
from ungarble.proxy.http.upstream import Upstream

Tunnel = tuple[ServerConnection, Message]  # the message's body is what the server sends

_PATH = re.compile(r"\A(?:https?://[^/?]*)?([^?]*).*", re.IGNORECASE | re.DOTALL)


class SentPage(NamedTuple):
    """A response in HTML."""

    status: int
    body: bytes | None  # None unless all of it has been seen
    detection: Detection | None = None  # None if it passes unchanged
    forms: Target | None = None  # their encoding before conversion; None if nothing tells


class Gateway:
    declared: Charset | None = None
    """The encoding that the origin is said to have."""
    guard: Callable[[str], bool] | None = None
    """Whether an IP address may be dialled."""
    needle = b""
    """In lower case, what the addresses hold that must be pointed at the proxy."""
    keeps_old_clients = False
    converts_scripts = False
    always_converts = False
    skipped: GitIgnoreSpec | None = None
    """The paths that pass unchanged."""

    def succeed(self, earlier: Gateway) -> None:
        """Take over what the gateway of an earlier configuration has learnt."""

    def skips(self, request: Request) -> bool:
        """For a routed request."""
        if self.skipped is None:
            return False
        path = unquote(_PATH.sub(r"\1", request.path))
        return self.skipped.match_file(path + "." * (path == "/"))

    def spares_scripts(self, request: Request) -> bool:
        """Whether this client gets a page that may run scripts in the page's own encoding."""
        if request.sender == "program" or self.always_converts:
            return False
        port = request.listener.target
        return port is None or port.charset.is_utf8

    async def route(self, request: Request) -> None:
        """Set the request's server, and make its path and fields what that expects."""
        raise NotImplementedError

    async def restore_data(
        self, request: Request, reply: Reply, upstream: Upstream, cleanup: ExitStack
    ) -> None:
        """Make the query and the form of a routed request what the server expects."""

    async def open_tunnel(self, request: Request, upstream: Upstream) -> Tunnel:
        raise Refusal(405, "this proxy reaches only its own site")

    def adjust(self, request: Request, response: Fields) -> None:
        """Correct the fields of any response."""

    def note_page(self, request: Request, page: SentPage) -> None:
        """Told of each page that the client gets."""

    def inherited(self, request: Request) -> Charset | None:
        """The old encoding of the page that a request comes from, if that is known."""
        return None

    @property
    def usual(self) -> Charset | None:
        """The encoding of the site's forms, as the user named it or as all pages have shown."""
        return None

    def editor(self, request: Request, forms: Target | None, target: Target) -> PageEditor | None:
        """For a page that is sent in `target`, and whose forms were in `forms`."""
        editor = PageEditor(forms, target)
        return editor if editor.is_pinning else None
