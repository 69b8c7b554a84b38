"""A parsed page as Markdown."""

from turbohtml import Element, Markdown

_STYLE = Markdown(
    images=Markdown.Images(mode="ignore"),  # as in plain text; their addresses may be whole files
    tables=Markdown.Tables(cell_blocks="text"),
)
# A cell of a Markdown table is one line. A table that holds these lays the page out.
_BLOCKS = "table, h1, h2, h3, h4, h5, h6, pre, blockquote, ul, ol, p + p, br + br"
_TABLE_PARTS = ("tbody", "thead", "tfoot", "tr", "td", "th", "caption")


def to_markdown(root: Element) -> str:
    for table in list(root.iter_elements("table")):
        if table.select_one(_BLOCKS) is not None or len(table.select("td, th")) < 2:
            _unmake(table)
    return root.to_markdown(_STYLE).replace("\N{SOFT HYPHEN}", "")


def _unmake(table: Element) -> None:
    parts = [table]
    while parts:
        part = parts.pop()
        part.tag = "div"
        parts += [c for c in part.children if isinstance(c, Element) and c.tag in _TABLE_PARTS]
