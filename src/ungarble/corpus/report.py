"""report.html: totals and charts for all documents, and for each group a table of the worst."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from http import HTTPStatus

from ungarble.corpus import layout
from ungarble.corpus.contexts import Concordance, Occurrence
from ungarble.corpus.layout import Row
from ungarble.corpus.tally import CONCERNS, LISTED_PER_GROUP, Tally
from ungarble.detection.policy import DOUBTFUL_BELOW, is_doubtful
from ungarble.display import clip, count, whole_percent
from ungarble.fetch.url_lists import identity
from ungarble.html import direction
from ungarble.report import parts
from ungarble.report.markup import Html, join, page, tag
from ungarble.report.parts import Bar, Cell, Tone, badge, note, share

# A browser opens a page with this many rows in well under a second.
MOST_ROWS = 5000

_HEADINGS = (
    "Source",
    "Status",
    "Encoding",
    "Confidence",
    "Language",
    "Labels",
    "Text",
    "Rival reading",
)
_STYLE = """
.documents th:nth-child(1) { width: 22%; }
.documents th:nth-child(2) { width: 68px; }
.documents th:nth-child(3), .documents th:nth-child(4) { width: 98px; }
.documents th:nth-child(5) { width: 100px; }
.documents th:nth-child(6) { width: 176px; }
.documents td:last-child { color: var(--soft); }
.documents .error { color: var(--tone); }
.documents .faint .error { color: var(--soft); }
.line { margin-right: 10px; white-space: nowrap; }
.title { color: var(--ink); }
.contexts table { table-layout: auto; }
.contexts td { padding-block: 5px; }
.contexts th:nth-child(1) { width: 24%; }
.contexts th:nth-child(3), .contexts th:nth-child(5) { width: 36%; }
.contexts th:nth-child(3) { text-align: right; }
.contexts :is(th, td):nth-child(4) { padding-inline: 0; text-align: center; }
.contexts td:nth-child(2), .contexts td:nth-child(4) { white-space: nowrap; }
.contexts td:nth-child(3) { max-width: 0; padding-right: 0; }
.contexts td:nth-child(4) { font-weight: 600; }
.contexts td:nth-child(5) { max-width: 0; padding-left: 0; }
/* What does not fit is cut off on the side away from the match. */
.side { display: flex; overflow: hidden; white-space: pre; }
.side.left { justify-content: flex-end; }
.side.left { mask-image: linear-gradient(to right, transparent, #000 2em); }
.side.right { mask-image: linear-gradient(to left, transparent, #000 2em); }
@media screen and (max-width: 700px) {
  .contexts tbody tr { display: grid; grid-template-columns: minmax(0, 1fr) auto minmax(0, 1fr); }
  .contexts td:nth-child(-n + 2) { grid-column: 1 / -1; }
  .listing.contexts tr td:nth-child(n + 3) { display: block; max-width: none; padding: 2px 0; }
  .contexts td:nth-child(n + 3)::before { content: none; }
}
"""
_TONES: dict[str, Tone] = {
    "doubtful": "doubtful",
    "failed": "bad",
    "damaged": "doubtful",
    "truncated": "doubtful",
}
_LABELS: dict[str, tuple[str, Tone]] = {
    "right": ("Right", "good"),
    "missing": ("Missing", "faint"),
    "conflict": ("In conflict", "doubtful"),
    "wrong": ("Wrong", "bad"),
}
# What stands for the status of a row that no server answered for.
_OTHER_STATUSES: dict[str, tuple[str, Tone]] = {
    "read": ("From a file", "good"),
    "binary": ("Binary file", "bad"),
    "robots": ("robots.txt", "doubtful"),
    "fetch": ("Not fetched", "bad"),
    "archive": ("Damaged archive", "bad"),
    "file": ("Unreadable file", "bad"),
    "size": ("Too large", "bad"),
    "processing": ("Not processed", "bad"),
}
_TITLE_COLUMNS = 200
_GROUPS_COUNTED = 12  # in the heading of the contexts; the menu has all
# What a row that an earlier release listed does not have.
_ADDED_FIELDS = dict.fromkeys((*layout.FIELDS, "is_visual"))
_PHRASES = {str(status.value): status.phrase for status in HTTPStatus}


def render(
    name: str,
    whole: Tally,
    groups: dict[str, Tally],
    concordance: Concordance | None = None,
    copies: Mapping[str, str] = {},
) -> str:
    """`copies` has the file to link to for each saved page and text."""
    quota, folders = _quota(groups), _shared_folders(groups)
    tables = [_table(name, tally, quota, folders[name], copies) for name, tally in groups.items()]
    if concordance is not None:
        tables.insert(0, _contexts(concordance, folders))
    characters = count(whole.counts["text"]["characters"], "character")
    subtitle = f"{name} · {characters} of text"
    return page(
        "Corpus report", subtitle, _totals(whole, groups), _charts(whole), *tables, style=_STYLE
    )


def listed_rows(groups: dict[str, Tally]) -> Iterator[Row]:
    quota = _quota(groups)
    return (row for tally in groups.values() for _, row in _listed(tally, quota))


def _listed(tally: Tally, quota: int) -> Iterator[tuple[str, Row]]:
    return ((each, _ADDED_FIELDS | row) for each in CONCERNS for row in tally.listed[each][:quota])


def _quota(groups: dict[str, Tally]) -> int:
    """The most rows that one group may list for one concern, with the page within its limit."""
    lengths = [len(rows) for tally in groups.values() for rows in tally.listed.values()]
    room = MOST_ROWS
    for place, length in enumerate(sorted(lengths)):
        if length > (fair := room // (len(lengths) - place)):
            return max(fair, 1)
        room -= length
    return LISTED_PER_GROUP


def _totals(whole: Tally, groups: dict[str, Tally]) -> Html:
    concerns, labels = whole.counts["concern"], whole.counts["labels"]
    read, text = labels.total(), whole.counts["text"]
    overruled = labels["wrong"] + labels["conflict"]
    return parts.tiles(
        parts.tile(
            whole.documents, "Documents", f"in {count(len(groups), 'group')}", shows="document"
        ),
        parts.tile(read, "Read as text", f"{share(read, whole.documents)} of all", "good", "read"),
        parts.tile(overruled, "Labels overruled", "the bytes said otherwise", shows="overruled"),
        *(
            parts.tile(number, name.capitalize(), remark, _TONES.get(name, "faint"), name)
            for name, number, remark in (
                ("doubtful", concerns["doubtful"], f"less than {DOUBTFUL_BELOW:.0%} sure"),
                ("damaged", text["damaged"], "with invalid bytes"),
                ("truncated", text["truncated"], "only a part of the text"),
                ("failed", concerns["failed"], "gave no text"),
                ("skipped", concerns["skipped"], "images, redirects, repeats"),
            )
            if number or name not in ("truncated", "skipped")
        ),
    )


def _charts(whole: Tally) -> Html:
    counts, read = whole.counts, whole.counts["labels"].total()
    labels = [Bar(name, counts["labels"][key], tone) for key, (name, tone) in _LABELS.items()]
    encodings = [Bar(*each) for each in counts["encoding"].most_common()]
    languages = [
        Bar(parts.language(name), number) if name else Bar("Unknown", number, "faint")
        for name, number in counts["language"].most_common()
    ]
    statuses = [_status_bar(*each) for each in counts["status"].most_common()]
    return parts.charts(
        parts.chart("Encodings", encodings, read),
        parts.chart("Languages", languages, read),
        parts.chart("Statuses", statuses, whole.documents),
        parts.chart("Encoding labels", labels, read),
    )


def _status_bar(status: str, number: int) -> Bar:
    if status in _OTHER_STATUSES:
        name, tone = _OTHER_STATUSES[status]
        return Bar(name, number, tone)
    return Bar(f"{status} {_PHRASES.get(status, '')}", number, _status_tone(status))


def _status_tone(status: str) -> Tone:
    return "good" if status.startswith("2") else "faint" if status.startswith("3") else "bad"


def _shared_folders(groups: dict[str, Tally]) -> dict[str, str]:
    """For each group, the part of its files' paths that does not tell them apart."""
    folders: dict[str, str] = defaultdict(str)
    for group, tally in groups.items():
        paths = [row["source"] for rows in tally.listed.values() for row in rows if not row["url"]]
        folders[group] = os.path.dirname(os.path.commonprefix(paths))  # noqa: RUF071 (also URLs)
    return folders


def _table(group: str, tally: Tally, quota: int, folder: str, copies: Mapping[str, str]) -> Html:
    rows = [
        parts.Row(_cells(row, folder, copies), _TONES.get(concern, "faint"), _tags(row, concern))
        for concern, row in _listed(tally, quota)
    ]
    concerns = tally.counts["concern"]
    facts = [count(tally.documents, "document")]
    facts += [f"{concerns[name]:,} {name}" for name in (*_TONES, "skipped") if concerns[name]]
    if len(rows) < concerns.total():
        facts.append(f"{len(rows):,} listed, the worst first")
    return parts.table(group, " · ".join(facts), _HEADINGS, rows, kind="documents")


def _tags(row: Row, concern: str) -> str:
    """The tiles that count the row."""
    if row["error"] is not None:
        return concern if concern == "skipped" else f"document {concern}"
    holds = {
        "document": True,
        "read": True,
        "doubtful": concern == "doubtful",
        "damaged": row["lost"],
        "truncated": row["truncated"],
        "overruled": row["overruled"],
    }
    return " ".join(name for name, is_so in holds.items() if is_so)


def _cells(row: Row, folder: str, copies: Mapping[str, str]) -> list[str | Cell | None]:
    cells = [_source(row, folder, copies), _status(str(row["status"] or ""))]
    if row["error"] is not None:
        error = tag("span", row["error"], class_="error")
        return [*cells, None, Cell(None, -1), None, None, error, None]
    text, rival, script = row["preview"], row["rival_preview"], (row["language"], row["is_visual"])
    return [
        *cells,
        _encoding(row["encoding"], row["lost"], row["repaired"], row["truncated"]),
        _confidence(row["confidence"]),
        row["language"] and _language(row["language"]),
        _labels(row["labels"], row["header_label"], row["document_label"]),
        parts.contrast(text, rival, *script) if rival else parts.sample(text, *script),
        rival
        and join(parts.contrast(rival, text, None, row["is_visual"]), note(f"as {row['rival']}")),
    ]


def _contexts(concordance: Concordance, folders: dict[str, str]) -> Html:
    rows, menu, documents = [], {}, 0
    for number, (group, uses) in enumerate(concordance.groups.items()):
        found = f"{uses.matches:,} in {count(uses.documents, 'document')}"
        menu[f"#{number}"], documents = f"{group}: {found}", documents + uses.documents
        rows += [
            parts.Row(_context_cells(each, folders[group]), tags=f"#{number}")
            for each in uses.listed
        ]
    matches = f"{concordance.matches:,} found in {count(documents, 'document')}"
    if len(rows) < concordance.matches:
        matches += f", {len(rows):,} listed"
    files = (parts.file_link(name, name) for name in (layout.CONTEXTS, layout.CONTEXT_COUNTS))
    by_group = note(" · ".join(menu.values())) if 1 < len(menu) <= _GROUPS_COUNTED else None
    headings = ("Source", "Count", "Left", "Match", "Right")
    title, remark = f"Contexts of {concordance.pattern}", join(matches, " · ", *files, by_group)
    menus = [parts.menu("List", "All lists", menu)]
    return parts.table(title, remark, headings, rows, "contexts", menus)


def _context_cells(context: Occurrence, folder: str) -> list[str | Cell]:
    """Linguists sort a left context by the words nearest to the match."""
    document, before, match, after = context
    runs = direction.of(before + match + after)
    sides = [(before, " ".join(before.split()[::-1])), (after, after.strip())]
    (left, left_order), (right, right_order) = sides[:: -1 if runs == "rtl" else 1]

    def passage(text: str) -> Html:
        return tag("bdi", text, dir=runs, lang=document["language"])

    name = _name(document, folder)
    place = (document["group"], document["line"] and f"line {document['line']}")
    source = join(
        tag("div", parts.web_link(name, document["url"] or ""), title=document["title"]),
        note(
            tag("span", ", ".join(filter(None, place)), class_="line"),
            parts.file_link("text", document["copy"]),
        ),
    )
    return [
        Cell(source, f"{document['group']} {name}"),
        Cell(f"{document['count']:,}", document["count"]),
        Cell(tag("div", passage(left), class_="side left"), left_order),
        passage(match),
        Cell(tag("div", passage(right), class_="side right"), right_order),
    ]


# Most rows repeat these cells.
_language = lru_cache(parts.language)


@lru_cache
def _status(status: str) -> Html | None:
    return badge(status, _status_tone(status)) if status else None


@lru_cache
def _encoding(name: str, lost: int, is_repaired: bool, is_truncated: bool) -> Cell:
    marks = [badge(f"{lost:,} damaged", "doubtful")] if lost else []
    marks += [badge("truncated", "doubtful")] if is_truncated else []
    marks += [badge("repaired")] if is_repaired else []
    return Cell(join(tag("div", name), *marks), name)


def _confidence(confidence: float) -> Cell:
    shown = f"{whole_percent(confidence)}%"
    return Cell(badge(shown, "doubtful") if is_doubtful(confidence) else shown, confidence)


def _name(row: Row, folder: str) -> str:
    path: str = row["source"]
    return (
        parts.address(row["url"]) if row["url"] else path.removeprefix(folder).lstrip("/\\") or path
    )


def _clipped(title: str) -> str:
    """Most fit even if all their characters are wide."""
    return title if 2 * len(title) <= _TITLE_COLUMNS else clip(title, _TITLE_COLUMNS)


def _source(row: Row, folder: str, copies: Mapping[str, str]) -> Cell:
    """A local file gets no link, since a browser would run its scripts."""
    url, path = row["url"], row["source"]
    name = _name(row, folder)
    target = row["redirect"] or row["final_url"]
    is_moved = target and target != url and identity(target) != identity(url or "")
    files = {"saved page": copies.get(row["raw_file"]), "text": copies.get(row["text_file"])}
    extras = [
        row["line"] and tag("span", f"line {row['line']}", class_="line"),
        *(parts.file_link(text, copy) for text, copy in files.items() if copy),
    ]
    content = join(
        tag("div", parts.web_link(name, url or ""), title=url or path),
        note("→ ", parts.web_link(parts.address(target), target)) if is_moved else None,
        row["title"] and parts.title(_clipped(row["title"]), row["language"]),
        note(*extras) if any(extras) else None,
    )
    return Cell(content, name)


@lru_cache
def _labels(verdict: str, header: str | None, document: str | None) -> Html:
    name, tone = _LABELS[verdict]
    claims = (("header", header), ("document", document))
    notes = [note(f"{place} {label}") for place, label in claims if label]
    return join(badge(name.lower(), tone), *notes)
