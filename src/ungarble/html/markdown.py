"""A parsed page as Markdown."""

from turbohtml import Element, Markdown

_STYLE = Markdown(
    images=Markdown.Images(mode="ignore"),  # as in plain text; their addresses may be whole files
    tables=Markdown.Tables(cell_blocks="text"),
)
# A cell of a Markdown table is one line. A table that holds these lays the page out.
_BLOCKS = ("table", "h1", "h2", "h3", "h4", "h5", "h6", "pre", "blockquote", "ul", "ol")
_MOST_BREAKS = 3  # in a cell of data
_TABLE_PARTS = ("tbody", "thead", "tfoot", "tr", "td", "th", "caption")


def to_markdown(root: Element) -> str:
    for table in list(filter(_is_layout, root.iter_elements("table"))):
        _unmake(table)
    return root.to_markdown(_STYLE).replace("\N{SOFT HYPHEN}", "")


def _is_layout(table: Element) -> bool:
    if any(inner != table for inner in table.iter_elements(_BLOCKS)):
        return True
    cells = list(table.iter_elements(("td", "th")))
    return len(cells) < 2 or any(
        len(list(cell.iter_elements(("p", "br")))) > _MOST_BREAKS for cell in cells
    )


def _unmake(table: Element) -> None:
    parts = [table]
    while parts:
        part = parts.pop()
        part.tag = "div"
        parts += [c for c in part.children if isinstance(c, Element) and c.tag in _TABLE_PARTS]
