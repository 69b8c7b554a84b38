"""report.html: totals and charts for all documents, and for each group a table of the worst."""

import os
from collections import defaultdict
from functools import lru_cache
from http import HTTPStatus

from ungarble.charsets.registry import BY_NAME
from ungarble.corpus import layout
from ungarble.corpus.contexts import Concordance, Context
from ungarble.corpus.layout import Row
from ungarble.corpus.tally import CONCERNS, LISTED_PER_GROUP, Tally
from ungarble.detection.policy import DOUBTFUL_BELOW, is_doubtful
from ungarble.display import clip, count, whole_percent
from ungarble.fetch.url_lists import identity
from ungarble.report import direction, parts
from ungarble.report.markup import Html, join, tag
from ungarble.report.page import page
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
.contexts td { padding-block: 5px; }
.contexts th:nth-child(1) { width: 22%; }
.contexts th:nth-child(2) { width: 64px; }
.contexts th:nth-child(4) { width: 8%; }
@media (min-width: 701px) {
  .contexts :is(th, td):nth-child(3), .contexts td:nth-child(3) .sample { text-align: right; }
  .contexts :is(th, td):nth-child(4), .contexts td:nth-child(4) .sample { text-align: center; }
  .contexts td:nth-child(5) .sample { text-align: left; }
}
.contexts td:nth-child(4) { font-weight: 600; }
.contexts .sample { display: block; }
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
# What a row that an earlier release listed does not have.
_ADDED_FIELDS = dict.fromkeys((*layout.FIELDS, "is_visual"))
_PHRASES = {str(status.value): status.phrase for status in HTTPStatus}


def render(
    name: str, whole: Tally, groups: dict[str, Tally], concordance: Concordance | None = None
) -> str:
    quota = _quota([len(rows) for tally in groups.values() for rows in tally.listed.values()])
    folders = _shared_folders(groups)
    tables = [_table(group, tally, quota, folders[group]) for group, tally in groups.items()]
    if concordance is not None:
        tables.insert(0, _contexts(concordance, folders))
    characters = count(whole.counts["text"]["characters"], "character")
    subtitle = f"{name} · {characters} of text"
    return page(
        "Corpus report", subtitle, _totals(whole, groups), _charts(whole), *tables, style=_STYLE
    )


def _quota(lengths: list[int]) -> int:
    """The most rows that one group may list for one concern, with the page within its limit."""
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
        parts.tile(whole.documents, "Documents", f"in {count(len(groups), 'group')}", shows=""),
        parts.tile(read, "Read as text", f"{share(read, whole.documents)} of all", "good", "read"),
        parts.tile(overruled, "Labels overruled", "the bytes said otherwise", shows="overruled"),
        *(
            parts.tile(number, name.capitalize(), remark, _TONES.get(name, "faint"), name)
            for name, number, remark in (
                ("doubtful", concerns["doubtful"], f"less than {DOUBTFUL_BELOW:.0%} sure"),
                ("damaged", text["damaged"], "with invalid bytes"),
                ("truncated", text["truncated"], "only a part of the text"),
                ("failed", concerns["failed"], "gave no text"),
                ("skipped", concerns["skipped"], "images, scripts, redirects"),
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


def _table(group: str, tally: Tally, quota: int, folder: str) -> Html:
    rows = [
        parts.Row(_cells(row, folder), _TONES.get(concern, "faint"), _tags(row, concern))
        for concern in CONCERNS
        for row in (_ADDED_FIELDS | listed for listed in tally.listed[concern][:quota])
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
        return concern
    holds = {
        "read": True,
        "doubtful": concern == "doubtful",
        "damaged": row["lost"],
        "truncated": row["truncated"],
        "overruled": row["overruled"],
    }
    return " ".join(name for name, is_so in holds.items() if is_so)


def _cells(row: Row, folder: str) -> list[str | Cell | None]:
    cells = [_source(row, folder), _status(str(row["status"] or ""))]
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
        rival and join(parts.contrast(rival, text), note(f"as {row['rival']}")),
    ]


def _contexts(concordance: Concordance, folders: dict[str, str]) -> Html:
    listed = concordance.listed
    rows = [parts.Row(_context_cells(each, folders[each.document["group"]])) for each in listed]
    matches = f"{concordance.matches:,} found in {count(concordance.documents, 'document')}"
    if len(listed) < concordance.matches:
        matches += f", {len(listed):,} listed"
    files = (parts.file_link(name, name) for name in (layout.CONTEXTS, layout.CONTEXT_COUNTS))
    headings = ("Source", "Count", "Left", "Match", "Right")
    title, remark = f"Contexts of {concordance.pattern}", join(matches, " · ", *files)
    return parts.table(title, remark, headings, rows, "contexts", has_problems=False)


def _context_cells(context: Context, folder: str) -> list[str | Cell]:
    """Linguists sort a left context by the words nearest to the match."""
    document, before, match, after = context
    if direction.of(before + match + after) == "rtl":
        before, after = after, before
        orders = before, " ".join(after.split()[::-1])
    else:
        orders = " ".join(before.split()[::-1]), after
    left, middle, right = (
        parts.sample(t, document["language"], False) for t in (before, match, after)
    )
    name = _name(document, folder)
    line = document["line"] and tag("small", f"line {document['line']} ")
    source = Cell(
        tag("div", line, parts.web_link(name, document["url"] or ""), title=document["title"]), name
    )
    number = Cell(f"{document['count']:,}", document["count"])
    return [source, number, Cell(left, orders[0].strip()), middle, Cell(right, orders[1].strip())]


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


def _source(row: Row, folder: str) -> Cell:
    """A local file gets no link, since a browser would run its scripts."""
    url, path = row["url"], row["source"]
    name = _name(row, folder)
    target = row["redirect"] or row["final_url"]
    is_moved = target and target != url and identity(target) != identity(url or "")
    charset = BY_NAME.get(row["encoding"] or "utf-8")
    extras = [
        row["line"] and tag("span", f"line {row['line']}", class_="line"),
        row["raw_file"]
        and parts.file_link("saved page", row["raw_file"], charset.label if charset else None),
        row["text_file"] and parts.file_link("text", row["text_file"]),
    ]
    content = join(
        tag("div", parts.web_link(name, url or ""), title=url or path),
        note("→ ", parts.web_link(parts.address(target), target)) if is_moved else None,
        row["title"]
        and parts.title(clip(row["title"], _TITLE_COLUMNS), row["language"], row["is_visual"]),
        note(*extras) if any(extras) else None,
    )
    return Cell(content, name)


@lru_cache
def _labels(verdict: str, header: str | None, document: str | None) -> Html:
    name, tone = _LABELS[verdict]
    claims = (("header", header), ("document", document))
    notes = [note(f"{place} {label}") for place, label in claims if label]
    return join(badge(name.lower(), tone), *notes)
