"""For requests: `session = install(requests.Session())`."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar, Unpack

import requests

from ungarble.detection.api import detect
from ungarble.detection.hints import check_keywords, lasting, of_response
from ungarble.detection.reading import read

if TYPE_CHECKING:
    from ungarble.detection.api import Hints
    from ungarble.detection.result import Detection

Session = TypeVar("Session", bound=requests.Session)


def install(session: Session, **hints: Unpack[Hints]) -> Session:
    """Make `text`, `encoding` and `json()` of the session's responses follow the bytes."""
    check_keywords("install", hints)
    own_hook, send = partial(hook, hints=lasting(hints)), session.send
    session.hooks["response"].append(own_hook)

    def send_with_hook(request: requests.PreparedRequest, **options: Any) -> requests.Response:
        """requests drops all of a session's hooks for a request that has one of its own."""
        if own_hook not in (hooks := request.hooks["response"]):
            request.hooks["response"] = [own_hook, *hooks]
        return send(request, **options)

    vars(session)["send"] = send_with_hook
    return session


def hook(
    response: requests.Response, *, stream: bool = False, hints: Hints | None = None, **_: object
) -> None:
    """For a single request: `requests.get(url, hooks={"response": hook})`."""
    if stream or response.is_redirect:
        return
    known = of_response(response.headers.get, response.url) | (hints or {})
    detection = detect(response.content or b"", **known)
    vars(response)["detection"] = detection
    if detection.encoding is not None:
        response.encoding = detection.encoding
        if type(response) is requests.Response:  # another library's subclass must stay itself
            response.__class__ = Response


class Response(requests.Response):
    """Setting `encoding` is not enough: no one codec reads mixed input."""

    __attrs__: Any = [*requests.Response.__attrs__, "detection"]  # noqa: RUF012 (what is pickled)
    detection: Detection

    @property
    def text(self) -> str:
        if self.encoding != self.detection.encoding:  # the caller has set it
            return super().text
        return read(self.content or b"", self.detection.plan)
