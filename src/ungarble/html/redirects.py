"""Where a page sends a browser without being asked: a refresh, and its frames."""

import re

import turbohtml

from ungarble.html.parsing import parse
from ungarble.html.text import Style, from_html

# "This page has moved", with a menu around it, is shorter than this.
NOTICE_CHARACTERS = 500
# A refresh within <noscript> is one that visitors never get, and often leads to "Turn on scripts".
# It counts only on a page with no more to say than "Redirecting".
_BARE_NOTICE_CHARACTERS = 80
# A page that stays longer is meant to be read. One that goes at once is never seen.
_LONGEST_NOTICE_SECONDS = 30
_UNSEEN_SECONDS = 1
_REFRESH = re.compile(
    r"""\s*(\d{1,9})[\d.]*\s*[;,\s]\s*(?:url\s*=\s*)?(?:"([^"]*)|'([^']*)|(.*))""",
    re.IGNORECASE | re.DOTALL,
)
# A page that is nothing but an inline frame is shorter than this.
_WRAPPER_BYTES = 32 * 1024


def may_lead(body: bytes) -> bool:
    """A quick test that clears most pages, in any encoding."""
    markup = body.replace(b"\0", b"").lower()
    has_refresh = any(sign in markup for sign in (b'refresh"', b"refresh'", b"=refresh"))
    is_wrapper = len(markup) < _WRAPPER_BYTES and b"<iframe" in markup
    return has_refresh or is_wrapper or b"<frameset" in markup


class Redirects:
    """`header` is the page's Refresh header. Addresses are as they are written."""

    def __init__(self, html: str, header: str | None = None) -> None:
        page, text = parse(html, scripting=False), from_html(html, Style(fallback=False)).text
        base = page.select_one("base[href]")
        self.base = (base.attr("href") or "") if base is not None else ""
        self.refresh = _refresh(page, header, len(text))
        # Beside text, an inline frame is an advertisement or a video.
        frames = page.select("frame" if text else "frame, iframe:not(noscript *)")
        self.frames = [source for frame in frames if (source := (frame.attr("src") or "").strip())]


def _refresh(page: turbohtml.Document, header: str | None, characters: int) -> str | None:
    is_notice = characters < NOTICE_CHARACTERS
    values = [header or ""] + [
        meta.attr("content") or ""
        for meta in page.iter_elements("meta")
        if (meta.attr("http-equiv") or "").lower() == "refresh"
        and (characters < _BARE_NOTICE_CHARACTERS or meta.closest("noscript") is None)
    ]
    for seconds, address in filter(None, map(parse_refresh, values)):
        if seconds <= (_LONGEST_NOTICE_SECONDS if is_notice else _UNSEEN_SECONDS):
            return address
    return None


def parse_refresh(value: str) -> tuple[int, str] | None:
    """The delay and the address of a Refresh header or <meta> tag, if it names one."""
    found = _REFRESH.match(value)
    address = found and (found[2] or found[3] or found[4] or "").strip()
    return (int(found[1]), address) if found and address else None
