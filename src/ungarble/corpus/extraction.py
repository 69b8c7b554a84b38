"""One document's bytes to its text, and to where it leads. Every row and `text` go through here."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING
from urllib.parse import urljoin

import ungarble
from ungarble.charsets.registry import VISUAL_HEBREW_LABEL
from ungarble.detection import reading
from ungarble.fetch.url_lists import identity
from ungarble.html import direction, redirects, text
from ungarble.html.parsing import TooManyTagsError
from ungarble.transcode.forms import escape_query, submitted_in

if TYPE_CHECKING:
    from collections.abc import Iterable

    from ungarble.detection.result import Detection
    from ungarble.fetch.client import FetchedPage
    from ungarble.fetch.crawler import Leads


@dataclass(frozen=True, slots=True)
class Extract:
    title: str | None
    text: str
    detection: Detection
    repaired: bool = False


def extract(
    data: bytes | bytearray | memoryview,
    *,
    main: bool = False,
    markdown: bool = False,
    repair: bool = False,
    content_type: str | None = None,
    content_language: str | None = None,
    url: str | None = None,
    language: str | None = None,
    encodings: Iterable[str] | None = None,
) -> Extract:
    """The title and text of a page, a feed or a plain text, in any encoding, in reading order.

    Raises NotTextError for binary data, and ValueError for a page with millions of tags.
    """
    detection = ungarble.detect(
        data,
        content_type=content_type,
        content_language=content_language,
        url=url,
        language=language,
        encodings=encodings,
    )
    if isinstance(content_type, bytes):
        content_type = content_type.decode("latin-1")
    found = text.read(bytes(data), detection, content_type, text.Style(main, markdown, repair))
    title, words = found.title, found.text
    if direction.is_visual(words, is_claimed=detection.label == VISUAL_HEBREW_LABEL):
        words = direction.logical(words, markdown)
        title = title and direction.logical_title(title, words)
    return Extract(title, words, detection, found.repaired)


def refresh_in(body: bytes, found: Extract) -> str | None:
    """The target, as written, of a page that is only a notice of a redirect."""
    if len(found.text) >= redirects.NOTICE_CHARACTERS or not redirects.may_lead(body):
        return None
    return redirects.Redirects(reading.read(body, found.detection.plan)).refresh


def leads_of(page: FetchedPage) -> Leads:
    """What the crawler must fetch to get the text that a browser would show for `page`."""
    from ungarble.fetch.crawler import Leads  # aiohttp is slow to import

    header = page.header("Refresh")
    if not (header or redirects.may_lead(page.body)):
        return Leads()
    try:
        detection = ungarble.detect(page.body, **page.hints)
        html = reading.read(page.body, detection.plan)
        content_type = page.header("Content-Type")
        if detection.charset is None or not text.is_html(html, content_type):
            return Leads()
        found = redirects.Redirects(html, header)
    except (ungarble.NotTextError, TooManyTagsError):
        return Leads()
    charset = submitted_in(detection.charset)

    def followed(address: str | None) -> str | None:
        with suppress(ValueError):
            path, mark, query = urljoin(urljoin(page.url, found.base), address).partition("?")
            url = path + mark + escape_query(query, charset)
            is_web = url.lower().startswith(("http://", "https://"))
            return url if address and is_web and identity(url) != identity(page.url) else None
        return None

    return Leads(followed(found.refresh), list(filter(None, map(followed, found.frames))))
