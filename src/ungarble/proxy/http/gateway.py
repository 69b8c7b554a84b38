"""Where the forward and the reverse proxy differ."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from typing import NamedTuple

from ungarble.charsets.labels import Target
from ungarble.charsets.registry import Charset
from ungarble.detection.result import Detection
from ungarble.proxy.http.fields import Fields, Refusal
from ungarble.proxy.http.links import TagEditor
from ungarble.proxy.http.messages import Reply, Request
from ungarble.proxy.http.peer import ServerPeer
from ungarble.proxy.http.rewriting import EditTag
from ungarble.proxy.http.upstream import Upstream
from ungarble.transcode.forms import submitted_in


class Page(NamedTuple):
    """A response in HTML."""

    status: int
    body: bytes | None  # None unless all of it has been seen
    detection: Detection | None = None  # None if it passes unchanged
    charset: Charset | None = None  # of its forms before conversion; None if nothing tells


class Gateway:
    declared: Charset | None = None
    """The encoding that the origin is said to have."""
    guard: Callable[[str], bool] | None = None
    """Whether an IP address may be dialled."""
    keeps_old_clients = False
    converts_scripts = False

    async def route(self, request: Request, reply: Reply, cleanup: ExitStack) -> None:
        """Set the request's server, and make its path, fields and body what that expects."""
        raise NotImplementedError

    async def open_tunnel(self, request: Request, upstream: Upstream) -> ServerPeer:
        raise Refusal(405, "this proxy reaches only its own site")

    def adjust(self, request: Request, response: Fields) -> None:
        """Correct the fields of any response."""

    def note_page(self, request: Request, page: Page) -> None:
        """Told of each page that the client gets."""

    def inherited(self, request: Request) -> Charset | None:
        """The old encoding of the page that a request comes from, if that is known."""
        return None

    def editor(self, request: Request, charset: Charset | None, target: Target) -> EditTag | None:
        """For a page whose forms were in `charset`."""
        if charset is None or (target.charset and submitted_in(target.charset)) is charset:
            return None
        return TagEditor(charset)
