"""The one way to a page's tree, within a limit of memory, and to its title."""

import re
import time

import turbohtml

from ungarble.html.rendering import collapse
from ungarble.html.thinning import FORMATTING, formatting_fits

# A tree takes over 200 bytes a tag, so a few compressed kilobytes could ask for gigabytes.
MOST_TAGS = 1_000_000
_ALWAYS_QUICK_TAGS = 20_000
_TRIAL_STEP = 16 * 1024
# Of processor time, and many times what the densest markup takes.
_TRIAL_SECONDS, _TRIAL_SECONDS_A_CHARACTER = 2, 1e-6
_MOST_COPIED_BYTES = 64 * 1024 * 1024
_ELEMENT_BYTES = 100
_FORMATTING = "|".join(FORMATTING.split())
# Only the plain forms, whose end no tokenizer can see differently.
_ATTRIBUTES = r"""(?=[\s/>])(?:[^<>"'=]++|=\s*+(?:"[^"<]*+"|'[^'<]*+'|[^\s<>"']++))*+>"""
# A formatting tag that is not closed within a few inline tags.
_UNCLOSED = (
    rf"(?ai)<(?P<name>{_FORMATTING})(?=[\s/>])(?!{_ATTRIBUTES}[^<]*+"
    rf"(?:</?(?!(?P=name)\b)(?:{_FORMATTING}|br|img|span|sub|sup){_ATTRIBUTES}[^<]*+){{0,16}}+"
    rf"</(?P=name)>)(?=(?P<attributes>{_ATTRIBUTES})?)"
)
_TITLE_END = re.compile("</title[^<>]*>", re.IGNORECASE)


class TooManyTagsError(ValueError):
    """A page is within the limit of size, but its tree would take too much memory or time."""


def parse(html: str, *, scripting: bool = True, is_thin: bool = False) -> turbohtml.Document:
    """Without `scripting`, the content of `<noscript>` is markup too.

    `is_thin` says that `thin` has already taken the formatting tags out.
    """
    check_size(html, MOST_TAGS, "split the page")
    tags = 0 if is_thin and len(html) <= 3 * _ALWAYS_QUICK_TAGS else html.count("<")
    html = html if is_thin else _without_runaway_formatting(html, tags + 1)
    if tags > _ALWAYS_QUICK_TAGS:
        _check_speed(html)
    return turbohtml.parse(
        html,
        positions=False,
        scripting=scripting,
        allow_declarative_shadow_roots=False,
    )


def check_size(html: str, most_tags: int, advice: str) -> None:
    if len(html) > most_tags and html.count("<") > most_tags:
        raise TooManyTagsError(f"more than the limit of {most_tags:,} tags; {advice}")


def _check_speed(html: str) -> None:
    """Past 512 open elements, the parser's time grows with the square of the tags that follow.

    Only the parser knows what is open, so it has a trial run that can be stopped.
    """
    parser, started = turbohtml.IncrementalParser(positions=False), time.thread_time()
    for at in range(0, len(html), _TRIAL_STEP):
        parser.feed(html[at : at + _TRIAL_STEP])
        if time.thread_time() - started > _TRIAL_SECONDS + at * _TRIAL_SECONDS_A_CHARACTER:
            raise TooManyTagsError("too many tags are left open; close them, or split the page")


def _without_runaway_formatting(html: str, tags: int) -> str:
    """The parser copies each unclosed `<b>` or `<font>` into every later paragraph.

    Where those copies could outgrow their limit, such tags become `<wbr>`, which changes no text.
    """
    room = _MOST_COPIED_BYTES / tags  # for each tag that follows
    # At worst, half of all tags are copied into the other half, with all the page as attributes.
    if len(html) + _ELEMENT_BYTES * tags / 4 <= room:
        return html
    if formatting_fits(html.encode("utf-8", "replace"), _ELEMENT_BYTES, int(room)):
        return html

    def cost(tag: re.Match[str]) -> int:
        return _ELEMENT_BYTES + (len(tag["attributes"]) if tag["attributes"] else len(html))

    unclosed = list(re.finditer(_UNCLOSED, html))
    # A link closes the one before it, so their costs do not add up.
    is_runaway = sum(cost(tag) for tag in unclosed if tag["name"] not in "aA") > room
    parts: list[str] = []
    end = 0
    for tag in unclosed:
        if cost(tag) > room if tag["name"] in "aA" else is_runaway:
            parts += html[end : tag.start()], "<wbr"
            end = tag.end()
    return "".join([*parts, html[end:]])


def title_in(page: turbohtml.Document) -> str | None:
    title = next(page.iter_elements("title"), None)
    if title is None or title.namespace is not turbohtml.Namespace.HTML:
        return None
    return collapse(title.text.encode("utf-8", "replace")) or None


def title_of(html: str) -> str | None:
    """Parses only as far as the title, unless the first one proves to be in a comment or script."""
    end = _TITLE_END.search(html)
    return (end and title_in(parse(html[: end.end()]))) or title_in(parse(html))
