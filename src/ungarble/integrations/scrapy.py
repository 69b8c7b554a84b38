"""For Scrapy: `DOWNLOADER_MIDDLEWARES = {"ungarble.integrations.scrapy.Middleware": 585}`.

585 lies after decompression, and before a meta refresh is looked for. Scrapy encodes links and
forms in `response.encoding`, so that must stay the site's own, whatever it takes to read the page.
"""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, Unpack

from scrapy import Selector, http
from w3lib.encoding import resolve_encoding

from ungarble.detection.api import detect
from ungarble.detection.hints import check_keywords, lasting, of_response
from ungarble.detection.policy import mixed_in
from ungarble.detection.reading import read

if TYPE_CHECKING:
    from scrapy.crawler import Crawler

    from ungarble.detection.api import Hints
    from ungarble.detection.result import Detection


class TextResponse(http.TextResponse):
    """For a body that no encoding of Scrapy's reads right."""

    _text: str | None = None

    @property
    def text(self) -> str:
        return super().text if self._text is None else self._text

    @cached_property
    def selector(self) -> Selector:
        """From a copy in UTF-8, since a selector may read the body and not the text."""
        return Selector(self.replace(cls=_BASES[type(self)], body=self.text, encoding="utf-8"))

    def replace(self, *arguments: Any, **changes: Any) -> Any:
        copy = super().replace(*arguments, **changes)
        if isinstance(copy, TextResponse) and not {"body", "encoding"} & changes.keys():
            copy._text = self._text
        return copy


class HtmlResponse(TextResponse, http.HtmlResponse):
    pass


class XmlResponse(TextResponse, http.XmlResponse):
    pass


class JsonResponse(TextResponse, http.JsonResponse):
    pass


_BASES = {
    HtmlResponse: http.HtmlResponse,
    XmlResponse: http.XmlResponse,
    JsonResponse: http.JsonResponse,
    TextResponse: http.TextResponse,
}


class Middleware:
    """Makes `text` and the selectors follow the bytes. Hints come from `UNGARBLE_HINTS`."""

    def __init__(self, **hints: Unpack[Hints]) -> None:
        check_keywords("Middleware", hints)
        self._hints = lasting(hints)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(**crawler.settings.getdict("UNGARBLE_HINTS"))

    def process_response(
        self, request: http.Request, response: http.Response, spider: object = None
    ) -> http.Response:
        if not isinstance(response, http.TextResponse):
            return response

        def header(name: str) -> list[str]:
            return [value.decode("latin-1") for value in response.headers.getlist(name)]

        detection = detect(response.body, **of_response(header, response.url) | self._hints)
        if detection.label is None:
            return response
        text = read(response.body, detection.plan)
        if response.text == text:
            return response
        encoding = _encoding_of_site(detection, response.encoding)
        relabelled = response.replace(encoding=encoding)
        if relabelled.text == text:
            return relabelled
        kind = next(own for own, base in _BASES.items() if isinstance(response, base))
        mended: TextResponse = relabelled.replace(cls=kind)
        mended._text = text
        return mended


def _encoding_of_site(detection: Detection, declared: str) -> str:
    """The declared encoding if a part of the page is in it, or else the page's legacy one."""
    parts = filter(None, (detection.charset, *mixed_in(detection)))
    labels = [charset.label for charset in sorted(parts, key=lambda charset: charset.is_utf8)]
    known = [label for label in labels if resolve_encoding(label) not in (None, "replacement")]
    is_true = resolve_encoding(declared) in map(resolve_encoding, known)
    return declared if is_true or not known else known[0]
