"""One plan for a site: all its fixes, in an order after whose every step no page is worse.

A file's bytes, its header and the page that loads it cannot all change at one instant. So:

- A file that browsers would not read as UTF-8 is converted with a BOM, which outranks every label.
- What pages load is converted before the pages, whose encoding it would inherit.
- The server's charset changes only when no file needs the old one. A file that cannot be converted
  is first given a charset of its own.
- The BOMs that were only a bridge are removed last.

The plan rests on the rows alone, so a stored audit gives it too.
"""

import shlex
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from ungarble.audit.fixes import CONVERT, REPAIR
from ungarble.audit.formats import INHERITING
from ungarble.audit.results import Fix, PageAudit
from ungarble.charsets.labels import whatwg_name
from ungarble.charsets.registry import BY_NAME
from ungarble.detection.policy import is_doubtful

# Keeps a command line within the 8,191 characters that every shell takes.
_LONGEST_COMMAND = 8000
_UTF8 = "utf-8"
_LABEL_FAULTS = (
    *("undeclared", "wrong-label", "header-meta-conflict", "bom-conflict"),
    *("no-header-charset", "nonstandard-label", "narrow-label"),
)
_TAG_FAULTS = (
    *("undeclared", "late-meta", "meta-in-body", "duplicate-meta", "text-before-meta"),
    "nonstandard-label",
)

T = TypeVar("T")


class Step(NamedTuple):
    fix: Fix  # each snippet may have several lines
    pages: list[PageAudit]

    def as_dict(self) -> dict[str, Any]:
        return self.fix._asdict() | {"urls": [page.url for page in self.pages]}


def plan(rows: Sequence[PageAudit]) -> list[Step]:
    """For the rows of one site or folder."""
    return [step for step in _Planner(rows).steps() if step.pages]


class _Planner:
    def __init__(self, rows: Sequence[PageAudit]) -> None:
        self._unchecked = [row for row in rows if row.kind in INHERITING and not row.is_audited]
        self._rows = [row for row in rows if row.is_audited]
        self._text = [row for row in self._rows if row.encoding]
        self._converted = [row for row in self._text if _is_converted(row)]
        self._bridged = [row for row in self._converted if _needs_bom(row) and not _keeps_bom(row)]
        self._is_served = any(row.status is not None for row in self._rows)
        labels = {label for row in self._text if (label := _final_label(row))}
        # What the server should name for the whole site.
        self._label = labels.pop() if len(labels) == 1 else _UTF8
        self._to_relabel = [
            row
            for row in self._text
            if _final_label(row) in (None, self._label) and _needs_header(row, self._label)
        ]

    def steps(self) -> Iterator[Step]:
        yield from self._as_advised("undecoded-compression", "invalid-bytes")
        yield from self._keep_what_stays()
        yield from self._convert()
        yield from self._repair()
        yield from self._mend_tags()
        yield from self._set_header()
        advice = "Remove the BOMs that are no longer needed."
        rows = self._bridged + [row for row in self._text if row.has("unwanted-bom")]
        yield Step(Fix(advice, _command(f"{CONVERT} --no-bom", rows)), rows)
        yield from self._as_advised("origin-mismatch")

    def _as_advised(self, *codes: str) -> Iterator[Step]:
        cases = defaultdict(list)
        for row in self._rows:
            for finding in row.findings:
                if finding.code in codes:
                    cases[finding.fix].append(row)
        return (Step(fix, rows) for fix, rows in cases.items())

    def _keep_what_stays(self) -> Iterator[Step]:
        """Before anything changes, tie down what depends on a page's or the server's encoding."""
        if any(row.kind == "page" for row in self._converted):
            advice = (
                "These could not be checked, and may inherit a page's encoding. Unless they are "
                "ASCII or UTF-8, name their encoding in the charset attribute of each tag."
            )
            yield Step(Fix(advice), self._unchecked)
        for label, rows in _grouped(self._converted, lambda row: row.submits):
            if name := whatwg_name(label or ""):
                advice = (
                    f"Forms or links on these pages send their data in {name}. Unless the program "
                    "that gets it also takes UTF-8, add this to each <form>, and percent-encode "
                    "the queries of links."
                )
                yield Step(Fix(advice, html=f'accept-charset="{name}"'), rows)
        exposed = bool(self._to_relabel or self._converted)
        for label, rows in _grouped(self._text, lambda row: self._own_label(row, exposed)):
            if label:
                yield Step(_own_header(label, rows), rows)

    def _own_label(self, row: PageAudit, is_exposed: bool) -> str | None:
        """The charset that a file needs for itself, since the site's will not be true of it."""
        label = _present_label(row)
        if label in (None, self._label) or (row.content_type is None and not self._converted):
            return None
        if _is_converted(row) and not _is_generated(row):
            return None
        if _is_converted(row) and _names(row.header_charset, label):
            return None
        return label if is_exposed or row.has(*_LABEL_FAULTS) else None

    def _convert(self) -> Iterator[Step]:
        files = [row for row in self._converted if not _is_generated(row)]
        generated = [row for row in self._converted if _is_generated(row)]
        advice = (
            "Convert what pages load and link to. A BOM outranks any header and page, so each "
            "file reads right at once."
        )
        yield _conversion(advice, [row for row in files if row.kind not in ("page", "template")])
        advice = (
            "No file is known for these. Convert their templates and data, and have them sent with "
            "charset=utf-8, in one release. `ungarble audit FOLDER` gives the commands."
        )
        yield Step(Fix(advice), generated)
        advice = "Convert the pages to UTF-8. Their <meta> tags are rewritten to match."
        if any(row.status and not _is_utf8(row) for row in files if row.kind == "page"):
            advice += (
                " If they add scripts or style sheets as they run, convert those first: "
                "`ungarble audit FOLDER` finds them."
            )
        yield _conversion(advice, [row for row in files if row.kind == "page"])
        advice = (
            "Convert the templates, all in one release. In the same release, change to UTF-8 any "
            "charset that the program sends, and that of its database connection."
        )
        yield _conversion(advice, [row for row in files if row.kind == "template"])

    def _repair(self) -> Iterator[Step]:
        garbled = [row for row in self._text if row.has("mojibake")]
        for fix, rows in _grouped(garbled, _mojibake_fix):
            yield Step(fix._replace(command=fix.command and _command(fix.command, rows)), rows)

    def _mend_tags(self) -> Iterator[Step]:
        pages = [row for row in self._text if row.kind == "page" and _needs_tag(row)]
        for label, rows in _grouped(pages, lambda row: _final_label(row) or self._label):
            advice = "Make this the first thing in <head>, and remove any other charset tag."
            yield Step(Fix(advice, html=f'<meta charset="{label}">'), rows)

    def _set_header(self) -> Iterator[Step]:
        label, rows = self._label, self._to_relabel
        advice = (
            f"Have the server name {label}, in place of any other charset for the site. Where a "
            "program or a CDN sets the header, change it there."
        )
        if unknown := [row for row in self._bridged if row.content_type is None]:
            advice = f"If the server names a charset, make it {label}."
        if self._is_served:
            check = (
                "The next step is for the whole site, so look for files that the audit did not "
                "reach. If this lists any in another encoding, audit them too before you go on."
            )
            yield Step(
                Fix(check, "ungarble check ." if label == _UTF8 else "ungarble detect ."), rows
            )
        fix = Fix(advice, nginx=f"charset {label};", apache=f"AddDefaultCharset {label}")
        yield Step(fix, rows + unknown)


# What becomes of one file


def _is_utf8(row: PageAudit) -> bool:
    return row.encoding == "ascii" or (row.label == "UTF-8" and not row.has("mixed-encodings"))


def _is_generated(row: PageAudit) -> bool:
    return _path(row) is None


def _path(row: PageAudit) -> str | None:
    """As a command takes it: on this disk, or within the site's folder on its server."""
    return row.url if row.status is None else row.file


def _is_converted(row: PageAudit) -> bool:
    """Also where only a label within the file has to be rewritten."""
    if row.has_integrity or not row.findings:
        return False
    if _is_utf8(row) and _is_generated(row):
        return False
    commands = (each.fix.command or "" for each in row.findings if each.code != "unwanted-bom")
    if any(command.startswith(CONVERT) for command in commands):
        return True
    if _is_utf8(row):
        return row.has(*_LABEL_FAULTS) and any(not _names(m.label, _UTF8) for m in row.metas)
    return row.has("mojibake") or row.bom == "UTF-8"  # a repair writes UTF-8


def _present_label(row: PageAudit) -> str | None:
    """None for plain ASCII, which any label fits."""
    if row.encoding == "ascii":
        return None
    charset = BY_NAME.get(row.encoding or "")
    if charset is None or charset.is_utf8:
        return _UTF8
    return row.label if charset.is_single_byte else whatwg_name(charset.label)


def _final_label(row: PageAudit) -> str | None:
    return _UTF8 if _is_converted(row) else _present_label(row)


def _names(label: str | None, other: str | None) -> bool:
    return whatwg_name(label or "") == whatwg_name(other or "")


def _needs_bom(row: PageAudit) -> bool:
    """Whether anything would still read it in another encoding, once it is UTF-8."""
    if row.kind == "csv":
        return True  # for Excel
    if row.encoding == "ascii" or row.kind in ("template", "robots") or _is_generated(row):
        return False  # PHP would print it, and some crawlers would miss the first rule
    if whatwg_name(row.header_charset or ""):
        return not _names(row.header_charset, _UTF8)
    if row.kind == "page":
        is_tagged = any(meta.in_head and whatwg_name(meta.label) for meta in row.metas)
        return row.content_type is None or not is_tagged
    return _keeps_bom(row) or (row.kind == "xml" and row.content_type is None)


def _keeps_bom(row: PageAudit) -> bool:
    """These have no better way to declare their own encoding."""
    return row.kind in (*INHERITING, "csv", "text")


def _needs_header(row: PageAudit, label: str) -> bool:
    if row.content_type is None or not row.findings:
        return False
    if row.header_charset is None:
        is_bare = row.kind == "page" and _needs_bom(row) and _is_converted(row)
        return (
            is_bare
            or row.has("no-header-charset")
            or (row.has("undeclared") and row.kind == "text")
        )
    is_due = _is_converted(row) or row.has(*_LABEL_FAULTS)
    return is_due and row.header_charset.lower() != label.lower()


def _needs_tag(row: PageAudit) -> bool:
    if _is_converted(row):
        return not row.metas or row.has(*_TAG_FAULTS)
    return any(each.fix.html for each in row.findings)


def _mojibake_fix(row: PageAudit) -> Fix:
    finding = next(each for each in row.findings if each.code == "mojibake")
    if finding.fix.command is None:
        return finding.fix
    if _is_generated(row):
        return Fix("Repair the garbled text where it is stored: in a template or a database.")
    if row.has_integrity:
        return Fix("Repair the garbled text, and put the new hash in the integrity attribute.")
    if finding.severity == "error":
        return Fix("Repair the garbled text.", REPAIR)
    return Fix("This text may be garbled. See the changes with --diff, then repair it.", REPAIR)


# The text of a step


def _conversion(advice: str, rows: list[PageAudit]) -> Step:
    # A frame without a label inherits its parent's, so those that get a BOM come first.
    groups = _grouped(sorted(rows, key=lambda row: not _needs_bom(row)), _flags)
    return Step(Fix(advice, "\n".join(_command(CONVERT + f, each) for f, each in groups)), rows)


def _flags(row: PageAudit) -> str:
    """The encoding is passed on, since a header or a page may have been what told it."""
    flags = " --bom" * _needs_bom(row)
    charset = BY_NAME.get(row.encoding or "")
    if charset is None or not charset.is_legacy or row.has("mixed-encodings") or row.bom:
        return flags
    is_labelled = bool(row.header_charset or row.metas or row.named_by)
    severities = {each.severity for each in row.findings if each.code == "wrong-label"}
    is_upheld = is_labelled and not severities and not row.has("undeclared")
    if "warning" in severities or (is_doubtful(row.confidence or 0) and not is_upheld):
        return f"{flags} --ask"
    return f"{flags} -f {charset.name}"


def _command(start: str, rows: list[PageAudit]) -> str:
    lines = [start]
    for path in dict.fromkeys(filter(None, map(_path, rows))):
        word = shlex.quote(f"./{path}" if path.startswith("-") else path)
        if len(lines[-1]) + len(word) >= _LONGEST_COMMAND:
            lines.append(start)
        lines[-1] += f" {word}"
    return "\n".join(lines)


def _own_header(label: str, rows: list[PageAudit]) -> Fix:
    paths = dict.fromkeys(row.file for row in rows if row.file)
    nginx = (f'location = "/{path}" {{ charset {label}; charset_types *; }}' for path in paths)
    apache = (
        f'<Location "/{path}">\n  AddCharset {label} .{path.rpartition(".")[2]}\n</Location>'
        for path in paths
    )
    advice = (
        f"Have these, and these alone, sent with charset={label}. Where a program makes one, set "
        "the header in the program."
    )
    return Fix(advice, nginx="\n".join(nginx) or None, apache="\n".join(apache) or None)


def _grouped(
    rows: Iterable[PageAudit], key: Callable[[PageAudit], T]
) -> Iterable[tuple[T, list[PageAudit]]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return groups.items()
