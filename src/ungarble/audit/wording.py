"""What the terminal and the HTML report say alike."""

from collections import defaultdict

from ungarble.audit.results import PageAudit, Sight
from ungarble.audit.totals import Totals, reader_title
from ungarble.report.parts import Tone

STYLES: dict[str, Tone] = {
    "error": "bad",
    "warning": "doubtful",
    "info": "faint",
    "right": "good",
    "garbled": "bad",
    "guesses": "doubtful",
}
_ORDER = ("garbled", "guesses", "right")


def views(page: PageAudit) -> list[tuple[Sight, str]]:
    """Each thing that some readers see, with their names; the garbled first."""
    names = defaultdict(list)
    for name, sight in page.readers.items():
        seen = Sight("right") if sight.outcome == "right" else sight._replace(source=None)
        names[seen].append(reader_title(name))
    ordered = sorted(names, key=lambda sight: _ORDER.index(sight.outcome))
    return [(sight, ", ".join(names[sight])) for sight in ordered]


def shown(page: PageAudit, sight: Sight) -> str | None:
    """The title as a reader shows it, or other words if the title comes through unharmed."""
    if sight.outcome == "right":
        return None
    return sight.title if sight.title and sight.title != page.title else sight.sample


def declared(page: PageAudit) -> list[str]:
    facts = [f"BOM {page.bom}"] if page.bom else []
    if page.content_type is not None:
        facts.append(
            f"header {page.header_charset}" if page.header_charset else "no header charset"
        )
    facts += [f"meta {meta.label} at byte {meta.offset:,}" for meta in page.metas]
    return facts if page.metas or not page.encoding else [*facts, "no meta"]


def percentiles(totals: Totals) -> str:
    names = {50: "median", 100: "max"}
    figures = totals.percentiles().items()
    return ", ".join(f"{names.get(p, f'p{p}')} {offset:,}" for p, offset in figures)
