"""For aiohttp: `aiohttp.ClientSession(response_class=Response)`."""

from __future__ import annotations

import json
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Unpack

import aiohttp

from ungarble.detection.api import detect
from ungarble.detection.hints import check_keywords, lasting, of_response
from ungarble.detection.reading import read

if TYPE_CHECKING:
    from aiohttp.typedefs import JSONDecoder

    from ungarble.detection.api import Hints
    from ungarble.detection.result import Detection


class Response(aiohttp.ClientResponse):
    """Its `text()`, `json()` and `get_encoding()` follow the bytes."""

    _hints: ClassVar[Hints] = {}
    _detection: Detection | None = None

    @classmethod
    def with_hints(cls, **hints: Unpack[Hints]) -> type[Response]:
        """A response class that adds these hints to each response's own."""
        check_keywords("with_hints", hints)
        return type(cls.__name__, (cls,), {"_hints": lasting(hints)})

    @property
    def detection(self) -> Detection | None:
        """None until the whole body has been read."""
        if self._detection is None and self._body is not None:
            header = partial(self.headers.getall, default=())
            self._detection = detect(self._body, **of_response(header, self.url) | self._hints)
        return self._detection

    def get_encoding(self) -> str:
        return (self.detection and self.detection.encoding) or super().get_encoding()

    async def text(self, encoding: str | None = None, errors: str | None = None) -> str:
        """`errors` is "replace" for detected text, as in `decode`, and otherwise "strict"."""
        if self._body is None:
            await self.read()
        if encoding is None and self._body and self.detection and self.detection.encoding:
            return read(self._body, self.detection.plan, errors or "replace")
        return await super().text(encoding, errors or "strict")

    async def json(
        self,
        *,
        encoding: str | None = None,
        loads: JSONDecoder = json.loads,
        content_type: str | None = "application/json",
    ) -> Any:
        # aiohttp checks the type and for an empty body; latin-1 lets it get that far on any bytes.
        if await super().json(encoding="latin-1", loads=bool, content_type=content_type) is None:
            return None
        return loads(await self.text(encoding))
