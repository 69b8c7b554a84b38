"""The one way to a page's tree, within a limit of memory, and to its title."""

import re

import turbohtml

from ungarble.html.spacing import collapse

# A tree takes over 200 bytes a tag, so a few compressed kilobytes could ask for gigabytes.
MOST_TAGS = 2_000_000
_TITLE_END = re.compile("</title[^<>]*>", re.IGNORECASE)


class TooManyTagsError(ValueError):
    """A page is within the limit of size, but its tree would not fit in memory."""


def parse(html: str, *, scripting: bool = True) -> turbohtml.Document:
    """Without `scripting`, the content of `<noscript>` is markup too."""
    if len(html) > MOST_TAGS and html.count("<") > MOST_TAGS:
        raise TooManyTagsError(f"more than the limit of {MOST_TAGS:,} tags; split the page")
    return turbohtml.parse(
        html, positions=False, scripting=scripting, allow_declarative_shadow_roots=False
    )


def title_in(page: turbohtml.Document) -> str | None:
    title = next(page.iter_elements("title"), None)
    if title is None or title.namespace is not turbohtml.Namespace.HTML:
        return None
    return collapse(title.text.encode("utf-8", "replace")) or None


def title_of(html: str) -> str | None:
    """Parses only as far as the title, unless the first one proves to be in a comment or script."""
    end = _TITLE_END.search(html)
    return (end and title_in(parse(html[: end.end()]))) or title_in(parse(html))
