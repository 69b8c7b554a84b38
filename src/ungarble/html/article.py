"""The main content of a page, as trafilatura finds it."""

import logging
import warnings
from html import escape
from typing import Any

from turbohtml import Element

from ungarble.html.parsing import check_size
from ungarble.html.rendering import render

with warnings.catch_warnings(action="ignore"):  # about its own downloader, which is not used
    import trafilatura

# Many times the longest articles. trafilatura takes a kilobyte and 0.1 ms for each tag.
MOST_TAGS = 200_000
# trafilatura's names for elements. Its own HTML output is indented, which spoils `<pre>`.
_TAGS = {"item": "li", "lb": "br", "quote": "blockquote", "ref": "a", "row": "tr", "cell": "td"}
_EMPHASES = {"#b": "b", "#i": "i", "#t": "code"}
_HOLDS_A_LINE = ("p", "head", "item", "cell", "hi", "ref")

# Without a handler, Python prints its warnings about pages that have no article.
logging.getLogger("trafilatura").addHandler(logging.NullHandler())


def main_content(root: Element, *, formatted: bool) -> str:
    """Of a cleaned tree, as HTML; empty if there is none. `formatted` keeps links and emphasis."""
    for block in root.select("pre:not(pre pre)"):
        block.set_inner_html(f"<code>{escape(render(block))}</code>")  # whose blanks are kept
    check_size(html := root.html, MOST_TAGS, "read it without --main")
    found = trafilatura.bare_extraction(
        html,
        fast=True,
        include_comments=False,
        include_formatting=formatted,
        include_links=formatted,
        output_format="xml",  # which leaves the tree as it is
    )
    return "" if found is None or isinstance(found, dict) else _as_html(found.body)


def _as_html(node: Any) -> str:
    """lxml makes no tree deeper than Python recurses."""
    tag, content = _tag_of(node), escape(node.text or "")
    for child in node:
        content += _as_html(child) + escape(child.tail or "")
    if tag == "br":
        return "<br>"
    link = f' href="{escape(node.get("target", ""))}"' if tag == "a" else ""
    return f"<{tag}{link}>{content}</{tag}>"


def _tag_of(node: Any) -> str:
    kind = node.get("rend", "")
    match node.tag:
        case "head":
            return kind if kind.startswith("h") else "h3"
        case "list":
            return "ol" if kind == "ol" else "ul"
        case "hi":
            return _EMPHASES.get(kind, "span")
        case "code":
            is_inline = node.getparent().tag in _HOLDS_A_LINE and "\n" not in (node.text or "")
            return "code" if is_inline else "pre"
        case "quote" if len(node) == 1 and node[0].tag == "code" and not (node.text or "").strip():
            return "div"
    return _TAGS.get(node.tag) or str(node.tag)
