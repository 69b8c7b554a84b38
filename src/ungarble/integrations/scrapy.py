"""For Scrapy: `DOWNLOADER_MIDDLEWARES = {"ungarble.integrations.scrapy.Middleware": 585}`.

585 lies after decompression, and before a meta refresh is looked for.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Self, Unpack

from scrapy.http import Request, Response, TextResponse
from w3lib.encoding import resolve_encoding

from ungarble.detection.hints import lasting
from ungarble.detection.reading import read
from ungarble.integrations.responses import detect_body

if TYPE_CHECKING:
    from scrapy.crawler import Crawler

    from ungarble.detection.api import Hints


class Middleware:
    """Makes `text` and the selectors follow the bytes. Hints come from `UNGARBLE_HINTS`."""

    def __init__(self, **hints: Unpack[Hints]) -> None:
        self._hints = lasting(hints)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(**crawler.settings.getdict("UNGARBLE_HINTS"))

    def process_response(
        self, request: Request, response: Response, spider: object = None
    ) -> Response:
        if not isinstance(response, TextResponse):
            return response
        headers = {
            name.decode("latin-1"): values[-1].decode("latin-1")
            for name, values in response.headers.items()
            if values
        }
        detection = detect_body(response.body, headers, response.url, self._hints)
        if detection.label is None:
            return response
        text = read(response.body, detection.plan)
        if response.text == text:
            return response
        # The body is kept where possible: links and forms are encoded as the page is.
        if resolve_encoding(detection.label) not in (None, "replacement"):
            relabelled = response.replace(encoding=detection.label)
            if relabelled.text == text:
                return relabelled
        return response.replace(body=text.encode(), encoding="utf-8")
