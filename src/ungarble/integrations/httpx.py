"""For httpx: `client = install(httpx.Client())`, or the same with an AsyncClient."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any, TypeVar, Unpack

import httpx

from ungarble.detection.api import detect
from ungarble.detection.hints import check_keywords, lasting, of_response
from ungarble.detection.reading import read

if TYPE_CHECKING:
    from ungarble.detection.api import Hints
    from ungarble.detection.result import Detection

Client = TypeVar("Client", bound=httpx.Client | httpx.AsyncClient)


def install(client: Client, **hints: Unpack[Hints]) -> Client:
    """Make `text`, `encoding` and `json()` of the client's responses follow the bytes."""
    check_keywords("install", hints)
    hints = lasting(hints)

    # A hook is not told whether the response will be streamed, so it must not read the body.
    def hook(response: httpx.Response) -> None:
        vars(response)["_hints"] = hints
        response.__class__ = Response

    async def async_hook(response: httpx.Response) -> None:
        hook(response)

    is_async = isinstance(client, httpx.AsyncClient)
    client.event_hooks["response"].insert(0, async_hook if is_async else hook)
    return client


class Response(httpx.Response):
    """Detects on first use, once the whole body has been read."""

    _hints: Hints
    _detection: Detection | None = None
    _is_overruled = False

    @property
    def detection(self) -> Detection | None:
        """None for a response that is being streamed."""
        if self._detection is None:
            known = of_response(self.headers.get, self.url) | self._hints
            try:
                self._detection = detect(self.content, **known)
            except httpx.ResponseNotRead:
                return None
        return self._detection

    @property
    def encoding(self) -> str | None:
        detection = self._text_detection()
        return super().encoding if detection is None else detection.encoding

    @encoding.setter
    def encoding(self, value: str) -> None:
        vars(httpx.Response)["encoding"].fset(self, value)
        self._is_overruled = True

    @property
    def text(self) -> str:
        if not hasattr(self, "_text") and (detection := self._text_detection()):
            self._text = read(self.content, detection.plan)
        return super().text

    def json(self, **kwargs: Any) -> Any:
        return json.loads(self.text if self._text_detection() else self.content, **kwargs)

    def _text_detection(self) -> Detection | None:
        detection = None if self._is_overruled else self.detection
        return detection if detection and detection.encoding else None
