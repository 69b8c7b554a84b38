"""report.html: totals and charts for all documents, and for each group a table of the worst."""

import os
from functools import lru_cache
from http import HTTPStatus

from ungarble.corpus.layout import Row
from ungarble.corpus.tally import CONCERNS, LISTED_PER_GROUP, Tally
from ungarble.detection.policy import DOUBTFUL_BELOW
from ungarble.display import count, whole_percent
from ungarble.report import parts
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
.documents th:nth-child(1) { width: 20%; }
.documents th:nth-child(2) { width: 68px; }
.documents th:nth-child(3), .documents th:nth-child(4) { width: 98px; }
.documents th:nth-child(5) { width: 100px; }
.documents th:nth-child(6) { width: 176px; }
.documents td:last-child { color: var(--soft); }
.documents .error { color: var(--tone); }
"""
_TONES: dict[str, Tone] = {"doubtful": "doubtful", "failed": "bad", "damaged": "doubtful"}
_LABELS: dict[str, tuple[str, Tone]] = {
    "right": ("Right", "good"),
    "missing": ("Missing", "faint"),
    "conflict": ("In conflict", "doubtful"),
    "wrong": ("Wrong", "bad"),
}
# What stands for the status of a row that no server answered for.
_OTHER_STATUSES: dict[str, tuple[str, Tone]] = {
    "read": ("From a file", "good"),
    "binary": ("Binary file", "faint"),
    "robots": ("robots.txt", "doubtful"),
    "fetch": ("Not fetched", "bad"),
    "archive": ("Damaged archive", "bad"),
    "file": ("Unreadable file", "bad"),
    "size": ("Too large", "bad"),
    "processing": ("Not processed", "bad"),
}
_PHRASES = {str(status.value): status.phrase for status in HTTPStatus}


def render(name: str, whole: Tally, groups: dict[str, Tally]) -> str:
    quota = _quota([len(rows) for tally in groups.values() for rows in tally.listed.values()])
    tables = [_table(group, tally, quota) for group, tally in groups.items()]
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
    read, binaries = labels.total(), concerns["binary"]
    return parts.tiles(
        parts.tile(whole.documents, "Documents", f"in {count(len(groups), 'group')}"),
        parts.tile(read, "Read as text", f"{share(read, whole.documents)} of all", "good"),
        parts.tile(
            labels["wrong"] + labels["conflict"], "Labels overruled", "the bytes said otherwise"
        ),
        parts.tile(
            concerns["doubtful"], "Doubtful", f"less than {DOUBTFUL_BELOW:.0%} sure", "doubtful"
        ),
        parts.tile(whole.counts["text"]["damaged"], "Damaged", "with unreadable bytes", "doubtful"),
        parts.tile(
            concerns["failed"] + binaries, "Failed", f"{binaries:,} of them not text", "bad"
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


def _table(group: str, tally: Tally, quota: int) -> Html:
    rows = [
        parts.Row(_cells(row), _TONES.get(concern, "faint"))
        for concern in CONCERNS
        for row in tally.listed[concern][:quota]
    ]
    concerns = tally.counts["concern"]
    facts = [count(tally.documents, "document")]
    facts += [f"{concerns[name]:,} {name}" for name in _TONES if concerns[name]]
    if len(rows) < tally.documents:
        facts.append(f"{len(rows):,} listed, the worst first")
    return parts.table(group, " · ".join(facts), _HEADINGS, rows, kind="documents")


def _cells(row: Row) -> list[str | Cell | None]:
    cells = [_source(row), _status(str(row["status"] or ""))]
    if row["error"] is not None:
        error = tag("span", row["error"], class_="error")
        return [*cells, None, Cell(None, -1), None, None, error, None]
    return [
        *cells,
        _encoding(row["encoding"], row["lost"], row["repaired"]),
        _confidence(row["confidence"]),
        row["language"] and _language(row["language"]),
        _labels(row["labels"], row["header_label"], row["document_label"]),
        parts.sample(row["preview"], row["language"]),
        row["rival"] and join(parts.sample(row["rival_preview"]), note(f"as {row['rival']}")),
    ]


# Most rows repeat these cells.
_language = lru_cache(parts.language)


@lru_cache
def _status(status: str) -> Html | None:
    return badge(status, _status_tone(status)) if status else None


@lru_cache
def _encoding(name: str, lost: int, is_repaired: bool) -> Cell:
    marks = [badge(f"{lost:,} damaged", "doubtful")] if lost else []
    marks += [badge("repaired")] if is_repaired else []
    return Cell(join(tag("div", name), *marks), name)


def _confidence(confidence: float) -> Cell:
    shown = f"{whole_percent(confidence)}%"
    return Cell(badge(shown, "doubtful") if confidence < DOUBTFUL_BELOW else shown, confidence)


def _source(row: Row) -> Html:
    """A local file gets no link, since a browser would run its scripts."""
    address = row["url"] or row["source"]
    name = parts.address(address) if row["url"] else os.path.basename(address) or address
    link = parts.web_link(name, row["url"] or "")
    files = (("saved page", row["raw_file"]), ("text", row["text_file"]))
    links = [parts.file_link(text, path) for text, path in files if path]
    return join(tag("div", link, title=address), note(*links) if links else None)


@lru_cache
def _labels(verdict: str, header: str | None, document: str | None) -> Html:
    name, tone = _LABELS[verdict]
    claims = (("header", header), ("document", document))
    notes = [note(f"{place} {label}") for place, label in claims if label]
    return join(badge(name.lower(), tone), *notes)
