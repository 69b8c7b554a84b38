"""What reports are made of. A plain string given to any of these is shown as text."""

from collections.abc import Iterable, Mapping, Sequence
from difflib import SequenceMatcher
from typing import Literal, NamedTuple
from urllib.parse import quote, unquote

from ungarble.html import direction
from ungarble.report.markup import Html, join, tag

Tone = Literal["plain", "good", "doubtful", "bad", "faint"]

MOST_BARS = 7
# Rows past these are hidden until asked for, since laying out a table is what makes it slow.
ROWS_AT_FIRST = 50
_LONGEST_ADDRESS = 120


class Bar(NamedTuple):
    name: str
    number: int
    tone: Tone = "plain"


class Cell(NamedTuple):
    """Content that sorts by `order` rather than by its text."""

    content: str | None
    order: float | str


class Row(NamedTuple):
    cells: Sequence[str | Cell | None]
    tone: Tone = "plain"  # doubtful and bad rows are marked, and count as problems
    tags: str = ""  # words by which a tile, a menu or the filter chooses the row


def share(part: int, whole: int) -> str:
    """A percentage that is 0 or 100 only when that is exact."""
    percent = 100 * part / whole if whole else 0
    return "<1%" if 0 < percent < 1 else ">99%" if 99 < percent < 100 else f"{percent:.0f}%"


def tile(number: int, name: str, note: str, tone: Tone = "plain", shows: str | None = None) -> Html:
    """A total. A click leaves only the rows with the tag `shows`."""
    parts = tag("b", f"{number:,}"), tag("span", name), tag("small", note)
    kind = "div" if shows is None else "button"
    return tag(kind, *parts, class_=f"tile {tone if number else 'faint'}", data_shows=shows)


def tiles(*each: Html) -> Html:
    return tag("div", *each, class_="tiles")


def chart(
    title: str, bars: Sequence[Bar], whole: int, most: int = MOST_BARS, remark: str = ""
) -> Html:
    """Bars in the order given, each with its share of `whole`. Those past `most` are pooled."""
    if len(bars) > most:
        rest = bars[most - 1 :]
        pooled = Bar(f"{len(rest):,} others", sum(bar.number for bar in rest), "faint")
        bars = [*bars[: most - 1], pooled]
    longest = max((bar.number for bar in bars), default=0) or 1
    lines = [
        tag(
            "li",
            tag("span", bar.name),
            tag("progress", value=bar.number, max=longest, class_=bar.tone, aria_hidden="true"),
            tag("b", f"{bar.number:,}"),
            tag("small", share(bar.number, whole)),
        )
        for bar in bars
    ]
    body = tag("ol", *lines) if lines else note("Nothing to count")
    return tag("figure", tag("figcaption", title), body, remark and note(remark))


def charts(*each: Html) -> Html:
    return tag("div", *each, class_="charts")


def badge(text: str, tone: Tone = "plain") -> Html:
    return tag("span", text, class_=f"badge {tone}")


def note(*content: str | None) -> Html:
    """A line of small print."""
    return tag("small", *content, class_="note")


def sample(text: str, language: str | None = None, is_visual: bool | None = None) -> Html:
    """A passage of a document, in its own direction and its language's font.

    `is_visual` says whether it is stored backwards, for a caller that knows.
    """
    text = _in_order(text, is_visual)
    return tag("div", text, class_="sample", dir=direction.of(text), lang=language)


def title(text: str, language: str | None = None) -> Html:
    """A document's title, as a line of small print in its own direction."""
    return tag("small", text, class_="note title", dir=direction.of(text), lang=language)


def contrast(
    text: str, other: str, language: str | None = None, is_visual: bool | None = None
) -> Html:
    """A `sample` that is never cut, and marks where it differs from `other`."""
    text, other = _in_order(text, is_visual), _in_order(other, is_visual)
    changes = SequenceMatcher(None, text, other, autojunk=False).get_opcodes()
    pieces = [(text[start:end], change != "equal") for change, start, end, _, _ in changes]
    content = (tag("mark", piece) if is_marked else piece for piece, is_marked in pieces if piece)
    return tag("div", *content, class_="sample whole", dir=direction.of(text), lang=language)


def _in_order(text: str, is_visual: bool | None) -> str:
    is_backwards = direction.leans_visual(text) if is_visual is None else is_visual
    return direction.logical(text) if is_backwards else text


def language(bcp47: str) -> Html:
    """A language's tag, which the page's script replaces with its name."""
    return tag("span", bcp47, class_="language", title=bcp47)


def address(url: str) -> str:
    """A URL to show. Escapes are undone in the path alone, where they cannot pass for a host."""
    host, slash, path = url.split("://", 1)[-1].partition("/")
    plain = unquote(path)
    name = host + slash + (path if "\N{REPLACEMENT CHARACTER}" in plain else plain)
    half = _LONGEST_ADDRESS // 2  # addresses of one site differ at their ends
    return name if len(name) <= _LONGEST_ADDRESS else f"{name[:half]}…{name[-half:]}"


def web_link(text: str, url: str) -> Html:
    """A link if `url` is on the web. Any other scheme could run a script, so it stays text."""
    if not url.lower().startswith(("http://", "https://")):
        return join(text)
    breakable = Html(join(text).replace("/", "/<wbr>"))
    return tag("a", breakable, href=url, rel="noreferrer")


def file_link(text: str, path: str) -> Html:
    """A link to a file below the report's folder, which must tell its encoding by a BOM."""
    return tag("a", text, href="./" + quote(path), class_="file")


def menu(name: str, everything: str, tags: Iterable[str] | Mapping[str, str]) -> Html:
    """A filter for `table`, which keeps the rows that have the chosen tag. A mapping names them."""
    names = tags if isinstance(tags, Mapping) else {each: each for each in tags}
    options = (tag("option", text, value=each) for each, text in {"": everything, **names}.items())
    return tag("select", *options, aria_label=name, autocomplete="off")


def table(
    title: str,
    remark: str,
    headings: Sequence[str],
    rows: Iterable[Row],
    kind: str = "",
    menus: Sequence[Html] = (),
) -> Html:
    """A section whose table sorts on any column and filters on any word.

    `kind` is a class for the page's own style rules, such as the widths of columns. With
    `menus` it is the id too, and `<a href="#KIND" data-tags="a b">` sets them.
    """
    lines = [_row(row, index >= ROWS_AT_FIRST) for index, row in enumerate(rows)]
    checkbox = tag("label", tag("input", type="checkbox", autocomplete="off"), "Problems only")
    controls = tag(
        "div",
        join(*menus) or checkbox,
        tag(
            "input",
            type="search",
            autocomplete="off",
            placeholder="Filter",
            aria_label=f"Filter {title}",
        ),
        class_="controls",
    )
    head = tag("tr", *(tag("th", tag("button", name), scope="col") for name in headings))
    return tag(
        "section",
        tag("header", tag("div", tag("h2", title), note(remark)), controls),
        tag("div", tag("table", tag("thead", head), tag("tbody", *lines)), class_="scroll"),
        tag("footer", tag("output"), tag("button", "Show more")),
        class_=f"listing {kind}".strip(),
        id=kind if menus else None,
        data_step=ROWS_AT_FIRST,
    )


def _row(row: Row, is_hidden: bool) -> Html:
    cells = (
        tag("td", cell.content, data_order=cell.order)
        if isinstance(cell, Cell)
        else tag("td", cell)
        for cell in row.cells
    )
    return tag(
        "tr",
        *cells,
        class_=row.tone,
        data_tags=row.tags or None,
        hidden="" if is_hidden else None,
    )
