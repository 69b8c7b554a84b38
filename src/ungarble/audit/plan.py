"""One plan for a site: all its fixes, in an order after whose every step no page is worse.

A file's bytes, its header and the page that loads it cannot all change at one instant. So:

- A file that browsers would not read as UTF-8 is converted with a BOM, which outranks every label.
- What pages load is converted before the pages, whose encoding it would inherit.
- A page and the files that it includes change together, or not at all. Only an audit of their
  folder knows those files, so an audit of URLs converts nothing on a site that has such pages.
- A compressed copy is made anew with each change of its file.
- The server's charset changes only when no file needs the old one. A file that cannot be converted
  is first given a charset of its own.
- The BOMs that were only a bridge are removed last.

The plan rests on the rows alone, so a stored audit gives it too.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar
from urllib.parse import unquote, urlsplit

from ungarble.audit.evidence import decoder_of
from ungarble.audit.fixes import CONVERT, DECLARE, REPAIR
from ungarble.audit.formats import INHERITING
from ungarble.audit.results import Finding, Fix, PageAudit
from ungarble.audit.scope import site_path
from ungarble.charsets.labels import whatwg_name
from ungarble.charsets.registry import BY_NAME, VISUAL_HEBREW_LABEL
from ungarble.detection.policy import is_doubtful
from ungarble.display import shell_word

# Keeps a command line within the 8,191 characters that every shell takes.
_LONGEST_COMMAND = 8000
_UTF8 = "utf-8"
_ENCODINGS_NAMED = 3  # in one step
_LABEL_FAULTS = (
    *("undeclared", "wrong-label", "header-meta-conflict", "bom-conflict"),
    *("no-header-charset", "nonstandard-label", "narrow-label"),
)
_TAG_FAULTS = (
    *("undeclared", "late-meta", "meta-in-body", "duplicate-meta", "text-before-meta"),
    "nonstandard-label",
)
_LEGACY = "legacy-encoding"
_WITH_THE_REST = Finding(_LEGACY, "info", "It goes with a converted file.", Fix("", CONVERT))
_PACKERS = {".gz": "gzip -kf9", ".br": "brotli -kf", ".zst": "zstd -kfq"}
_AUDIT_FOLDER, _CHECK_FOLDER = "ungarble audit .", "ungarble check ."
# What has no one form for a POSIX shell and for cmd.
_ON_POSIX = {
    "boms": r"""grep -rIl "^$(printf '\357\273\277')" .""",
    "forms": "grep -rIil '<form' .",
    "move": "mv",
}
_ON_WINDOWS = {
    "boms": "ungarble detect . | findstr utf-8-sig",
    "forms": 'findstr /s /i /m /c:"<form" *',
    "move": "move /y",
}

T = TypeVar("T")


class Step(NamedTuple):
    fix: Fix  # each snippet may have several lines
    pages: list[PageAudit]

    def as_dict(self) -> dict[str, Any]:
        return self.fix._asdict() | {"urls": [page.url for page in self.pages]}


def plan(rows: Sequence[PageAudit]) -> list[Step]:
    """For the rows of one site or folder."""
    planned = _kept_together(rows)
    originals = {id(copy): row for copy, row in zip(planned, rows, strict=True)}
    steps = [*_Planner(planned).steps(), _convert_from_folder(rows)]
    return [
        Step(step.fix, [originals.get(id(row), row) for row in step.pages])
        for step in steps
        if step.pages
    ]


def is_named_in(fix: Fix, row: PageAudit) -> bool:
    """Whether a step's commands or directives show that it is for this row."""
    name, text = _path(row) or row.file or row.url, f"{fix.command} {fix.nginx}"
    return name is not None and name in text


def _kept_together(rows: Sequence[PageAudit]) -> list[PageAudit]:
    """The rows, with their findings such that a page and its parts are all converted, or none."""
    if _convert_from_folder(rows).pages:
        return list(map(_staying, rows))
    places = {os.path.normpath(row.url or ""): at for at, row in enumerate(rows) if not row.status}
    groups = {at: {at} for at in places.values()}
    for at in places.values():
        for part in (places.get(os.path.normpath(path)) for path in rows[at].includes):
            if part is not None and groups[part] is not groups[at]:
                small, large = sorted((groups[at], groups[part]), key=len)
                large |= small
                groups.update(dict.fromkeys(small, large))
    planned = list(rows)
    for group in {id(each): each for each in groups.values() if len(each) > 1}.values():
        if any(rows[at].label == VISUAL_HEBREW_LABEL for at in group):
            for at in group:
                planned[at] = _staying(rows[at])
        elif any(_is_converted(rows[at]) for at in group):
            for at in (at for at in group if not _is_utf8(rows[at]) or rows[at].metas):
                planned[at] = replace(rows[at], findings=(*rows[at].findings, _WITH_THE_REST))
    return planned


def _staying(row: PageAudit) -> PageAudit:
    return replace(row, findings=tuple(each for each in row.findings if each.code != _LEGACY))


def _convert_from_folder(rows: Sequence[PageAudit]) -> Step:
    advice = (
        "These are not in UTF-8, and the server seems to put them together from several files, as "
        "with server-side includes. Converting one file alone would garble them, so this plan "
        "keeps the site's encoding. An audit of the folder gives one that converts it all."
    )
    assembled = [row for row in rows if row.is_assembled and row.has(_LEGACY)]
    return Step(Fix(advice, _AUDIT_FOLDER), assembled)


class _Planner:
    def __init__(self, rows: Sequence[PageAudit]) -> None:
        self._unchecked = [row for row in rows if row.kind in INHERITING and not row.is_audited]
        self._rows = [row for row in rows if row.is_audited]
        self._text = [row for row in self._rows if row.encoding]
        self._converted = [row for row in self._text if _is_converted(row)]
        self._bridged = [row for row in self._converted if _needs_bom(row) and not _keeps_bom(row)]
        self._is_served = any(row.status is not None for row in self._rows)
        labels = {decoder_of(label): label for row in self._text if (label := _final_label(row))}
        # What the server should name for the whole site.
        self._label = labels.popitem()[1] if len(labels) == 1 else _UTF8
        if any(_final_label(row) == "gb18030" for row in self._text) and self._label == "gbk":
            self._label = "gb18030"
        self._to_relabel = [
            row
            for row in self._text
            if _names(_final_label(row) or self._label, self._label)
            and _needs_header(row, self._label)
        ]

    def steps(self) -> Iterator[Step]:
        yield from self._unpack()
        advice = (
            "Some bytes of these are no characters, as when text was cut by bytes. Retype it; the "
            "command shows where."
        )
        yield _explained(advice, self._having("invalid-bytes"))
        yield from self._remove_false_boms()
        yield from self._keep_what_stays()
        yield from self._convert()
        yield from self._repair()
        yield from self._mend_tags()
        yield from self._set_header()
        advice = (
            "These have a BOM that they no longer need, and that some programs trip on. Remove it."
        )
        rows = self._bridged + self._having("unwanted-bom")
        yield _change(advice, f"{CONVERT} --no-bom", [row for row in rows if _path(row)])
        advice = "These start with a BOM, which many parsers refuse. The command finds its source."
        yield Step(Fix(advice, _shell("boms")), [row for row in rows if not _path(row)])
        advice = (
            "The CDN sends these otherwise than the origin does. Purge them there, and remove any "
            "rule that sets Content-Type. The command shows the result."
        )
        yield _explained(advice, self._having("origin-mismatch"))

    def _having(self, code: str) -> list[PageAudit]:
        return [row for row in self._rows if row.has(code)]

    def _unpack(self) -> Iterator[Step]:
        for fix, rows in _grouped(self._having("undecoded-compression"), _fix_of_compression):
            if fix.command:
                command = fix.command.replace(" mv ", f" {_shell('move')} ")
                lines = (command.replace("FILE", word) for word in _words(rows))
                yield Step(fix._replace(command="\n".join(lines)), rows)
            else:
                yield Step(_for_these_alone(fix, rows), rows)

    def _remove_false_boms(self) -> Iterator[Step]:
        marked = [row for row in self._text if _has_false_bom(row)]
        for (label, is_generated), rows in _grouped(
            marked, lambda row: (_present_label(row), _is_generated(row))
        ):
            advice = (
                f"These start with the BOM of UTF-8, but are in {label or 'another encoding'}. "
                "Browsers obey a BOM before any header or tag, so remove the false BOM"
            )
            if is_generated:
                advice += " from the template or include that brings it. The command lists them."
                yield Step(Fix(advice, _shell("boms")), rows)
            elif label:  # else the conversion mends it
                yield _change(f"{advice}.", f"{DECLARE} -f {label}", rows)

    def _keep_what_stays(self) -> Iterator[Step]:
        """Before anything changes, pin down what depends on a page's or the server's encoding."""
        if any(row.kind == "page" for row in self._converted):
            advice = (
                "These could not be checked, and may inherit a page's encoding. Unless the command "
                "finds ASCII or UTF-8, name their encoding in the charset attribute of each tag."
            )
            urls = [shell_word(row.url or "") for row in self._unchecked]
            yield Step(Fix(advice, _lines("ungarble detect", urls)), self._unchecked)
        for (label, is_generated), rows in _grouped(
            self._converted, lambda row: (whatwg_name(row.submits or ""), _is_generated(row))
        ):
            advice = (
                f"Forms or links on these pages send their data in {label}, and would send UTF-8 "
                "once converted. Unless the program that gets it takes both, "
            )
            if label and is_generated:
                advice += "add this to each <form>, and percent-encode the queries of links."
                fix = Fix(advice, _shell("forms"), f'accept-charset="{label}"')
                yield Step(fix, rows)
            elif label:
                start = f"{DECLARE} --forms -f {label}"
                yield _change(f"{advice}pin them to it.", start, rows, _with_parts)
        exposed = bool(self._to_relabel or self._converted)
        for label, rows in _grouped(self._text, lambda row: self._own_label(row, exposed)):
            if label:
                yield Step(_own_header(label, self._label, rows), rows)

    def _own_label(self, row: PageAudit, is_exposed: bool) -> str | None:
        """The charset that a file needs for itself, since the site's will not be true of it."""
        label = _present_label(row)
        if label is None or _names(label, self._label) or row.kind == "template":
            return None
        if row.content_type is None and not self._converted:
            return None
        if _is_converted(row) and not _is_generated(row):
            return None
        if _names(row.header_charset, label) and (_is_converted(row) or not is_exposed):
            return None
        return label if is_exposed or row.has(*_LABEL_FAULTS) else None

    def _convert(self) -> Iterator[Step]:
        files = [row for row in self._converted if not _is_generated(row)]
        generated = [row for row in self._converted if _is_generated(row)]
        rows = [row for row in files if row.kind not in ("page", "template")]
        advice = (
            f"Pages load or link to these, which are {_state(rows)}. Convert them. A BOM outranks "
            "any header and page, so each file reads right at once."
        )
        yield _conversion(advice, rows)
        advice = (
            f"These are {_state(generated)}, and no file is known for them. Convert their "
            "templates and data, and have them sent with charset=utf-8, in one release. An audit "
            "of the site's folder gives the commands."
        )
        yield Step(Fix(advice, _AUDIT_FOLDER), generated)
        rows = [row for row in files if row.kind == "page" and not row.includes]
        advice = (
            f"These pages are {_state(rows)}. Convert them to UTF-8; their <meta> tags are "
            "rewritten to match."
        )
        if any(row.status and not _is_utf8(row) for row in rows):
            advice += (
                " If they add scripts or style sheets as they run, convert those first: an audit "
                "of the site's folder finds them."
            )
        yield _conversion(advice, rows)
        rows = [row for row in files if row.kind == "template" or row.includes]
        advice = (
            f"Pages are put together from these, which are {_state(rows)}. Convert them all in one "
            "release. In the same release, change to UTF-8 what any program adds to them, any "
            "charset that it sends, and that of its database connection."
        )
        yield _conversion(advice, rows, between=" && ")

    def _repair(self) -> Iterator[Step]:
        garbled = [row for row in self._text if row.has("mojibake")]
        for fix, rows in _grouped(garbled, _mojibake_fix):
            if fix.command == REPAIR:
                yield _change(fix.advice, REPAIR, rows, _with_parts)
            elif fix.command == _CHECK_FOLDER:
                yield Step(fix, rows)
            else:
                yield Step(fix._replace(command=_lines(fix.command or "", _words(rows))), rows)

    def _mend_tags(self) -> Iterator[Step]:
        """A page that has no file gets its label from the header."""
        pages = [row for row in self._text if row.kind == "page" and _path(row) and _needs_tag(row)]
        for label, rows in _grouped(pages, lambda row: _final_label(row) or self._label):
            advice = (
                "In these the <meta> tag is missing, false, late or repeated. Make "
                f'<meta charset="{label}"> the first thing in <head>, and the only such tag.'
            )
            yield _change(
                advice, f"{DECLARE} -f {label}", rows, lambda it: [it.head_in or _path(it)]
            )

    def _set_header(self) -> Iterator[Step]:
        label, rows = self._label, self._to_relabel
        sent = " or ".join(dict.fromkeys(_as_sent(row.header_charset) for row in rows))
        advice = (
            f"The server sends {sent} with these. Have it name {label} for the whole site. Where a "
            "program or a CDN sets the header, change it there."
        )
        if unknown := [row for row in self._bridged if row.content_type is None]:
            advice = (
                f"These are now in {label}, and only a BOM covers for a server that names another "
                f"charset. Have the server name {label}."
            )
        if self._is_served:
            check = (
                "The next step is for the whole site, so look for files that the audit did not "
                "reach. If this lists any in another encoding, audit them too before you go on."
            )
            yield Step(Fix(check, _CHECK_FOLDER if label == _UTF8 else "ungarble detect ."), rows)
        fix = Fix(advice, nginx=f"charset {label};", apache=f"AddDefaultCharset {label}")
        yield Step(fix, rows + unknown)


# What becomes of one file


def _is_utf8(row: PageAudit) -> bool:
    return row.encoding == "ascii" or (row.label == "UTF-8" and not row.has("mixed-encodings"))


def _is_generated(row: PageAudit) -> bool:
    return _path(row) is None


def _path(row: PageAudit) -> str | None:
    """As a command takes it: on this disk, or within the site's folder on its server."""
    return row.url if row.status is None else None if row.is_assembled else row.file


def _with_parts(row: PageAudit) -> list[str | None]:
    return [_path(row), *row.includes]


def _has_false_bom(row: PageAudit) -> bool:
    return row.kind == "page" and row.bom == "UTF-8" and row.label != "UTF-8"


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
    is_marked = row.bom == "UTF-8" and not (_has_false_bom(row) and _present_label(row))
    return row.has("mojibake") or is_marked  # a repair writes UTF-8


def _present_label(row: PageAudit) -> str | None:
    """None for plain ASCII, which any label fits."""
    if row.encoding == "ascii":
        return None
    charset = BY_NAME.get(row.encoding or "")
    if charset is None or charset.is_utf8:
        return _UTF8
    if row.true_charset or not charset.is_single_byte:  # a stored audit may lack the first
        return row.true_charset or whatwg_name(charset.label)
    return row.label if whatwg_name(row.label or "") else None


def _final_label(row: PageAudit) -> str | None:
    return _UTF8 if _is_converted(row) else _present_label(row)


def _names(label: str | None, other: str | None) -> bool:
    return decoder_of(label) == decoder_of(other)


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
    if _names(row.header_charset, label) and not row.has("nonstandard-label", "narrow-label"):
        return False
    is_due = _is_converted(row) or row.has(*_LABEL_FAULTS)
    return is_due and row.header_charset.lower() != label.lower()


def _needs_tag(row: PageAudit) -> bool:
    if _is_converted(row):
        return not row.metas or row.has(*_TAG_FAULTS)
    return any(each.fix.html for each in row.findings) and not _has_false_bom(row)


def _fix_of_compression(row: PageAudit) -> Fix:
    return next(each.fix for each in row.findings if each.code == "undecoded-compression")


def _mojibake_fix(row: PageAudit) -> Fix:
    finding = next(each for each in row.findings if each.code == "mojibake")
    if finding.fix.command is None:
        advice = "These hold the sign of a lost character. Restore the text, or retype it."
        return Fix(advice, _CHECK_FOLDER if _is_generated(row) else "ungarble check")
    if _is_generated(row):
        advice = (
            "The text of these is garbled where it is stored. Repair it there: the command finds "
            "it in templates, and in a dump of the database if you put one in the folder."
        )
        return Fix(advice, _CHECK_FOLDER)
    if row.has_integrity:
        advice = (
            "The text of these is garbled. Make the changes that this shows, and put the new hash "
            "in the integrity attribute."
        )
        return Fix(advice, "ungarble repair --diff")
    if finding.severity == "error":
        return Fix("The text of these was garbled before it was stored. Repair it.", REPAIR)
    return Fix("This text may be garbled. See the changes with --diff, then repair it.", REPAIR)


# The text of a step


def _state(rows: list[PageAudit]) -> str:
    """What is wrong with those that are converted."""
    legacy = [row for row in rows if not _is_utf8(row)]
    labels = Counter(
        "several encodings" if row.has("mixed-encodings") else _present_label(row) or str(row.label)
        for row in legacy
    )
    names = [label for label, _ in labels.most_common()]
    if len(names) > _ENCODINGS_NAMED:
        names[_ENCODINGS_NAMED:] = ["others"]
    states = [f"in {' or '.join(names)}"] if names else []
    return ", or ".join(states + ["not declared as UTF-8"] * (len(legacy) < len(rows)))


def _as_sent(label: str | None) -> str:
    """A label here is the site's own text, so only a known one is repeated."""
    if label is None:
        return "no charset"
    return f"charset={label.strip().lower()}" if whatwg_name(label) else "an unknown charset"


def _explained(advice: str, rows: list[PageAudit]) -> Step:
    lines = (f"ungarble explain {_word(row.url or '')}" for row in rows)
    return Step(Fix(advice, "\n".join(lines)), rows)


def _change(
    advice: str,
    start: str,
    rows: list[PageAudit],
    files_of: Callable[[PageAudit], list[str | None]] = lambda row: [_path(row)],
) -> Step:
    """A step whose command changes files."""
    paths = dict.fromkeys(path for row in rows for path in files_of(row) if path)
    lines = _lines(start, list(map(_word, paths)))
    return Step(Fix(advice, "\n".join([lines, *_repacking(rows)])), rows)


def _conversion(advice: str, rows: list[PageAudit], between: str = "\n") -> Step:
    # A frame without a label inherits its parent's, so those that get a BOM come first.
    groups = _grouped(sorted(rows, key=lambda row: not _needs_bom(row)), _flags)
    commands = [_lines(CONVERT + flags, _words(each)) for flags, each in groups]
    if len(together := between.join(commands)) >= _LONGEST_COMMAND:
        together = "\n".join(commands)
    return Step(Fix(advice, "\n".join([together, *_repacking(rows)])), rows)


def _repacking(rows: list[PageAudit]) -> Iterator[str]:
    """A server prefers a compressed copy to its file, however old the copy is."""
    for suffix, pack in _PACKERS.items():
        having = [row for row in rows if suffix in row.copies]
        if known := _words([row for row in having if row.status is None]):
            yield _lines(pack, known)
        guessed = _words([row for row in having if row.status is not None])
        if os.name == "nt":
            yield from (f"if exist {word}{suffix} {pack} {word}" for word in guessed)
        elif guessed:
            end = f'; do if [ -e "$f{suffix}" ]; then {pack} "$f"; fi; done'
            yield _lines("for f in", guessed, end)


def _flags(row: PageAudit) -> str:
    """The encoding is passed on, since a header or a page may have been what told it."""
    flags = " --bom" * _needs_bom(row)
    charset = BY_NAME.get(row.encoding or "")
    if charset is None or not charset.is_legacy or row.has("mixed-encodings"):
        return flags
    if row.bom:
        return f"{flags} -f {charset.name}" if _has_false_bom(row) and row.true_charset else flags
    is_labelled = bool(row.header_charset or row.metas or row.named_by)
    severities = {each.severity for each in row.findings if each.code == "wrong-label"}
    is_upheld = is_labelled and not severities and not row.has("undeclared")
    if "warning" in severities or (is_doubtful(row.confidence or 0) and not is_upheld):
        return f"{flags} --ask"
    return f"{flags} -f {charset.name}"


def _shell(job: str) -> str:
    return (_ON_WINDOWS if os.name == "nt" else _ON_POSIX)[job]


def _word(path: str) -> str:
    return shell_word(f"./{path}" if path.startswith("-") else path)


def _words(rows: list[PageAudit]) -> list[str]:
    return [_word(path) for path in dict.fromkeys(map(_path, rows)) if path]


def _lines(start: str, words: list[str], end: str = "") -> str:
    lines = [start]
    for word in words:
        if len(lines[-1]) + len(word) + len(end) >= _LONGEST_COMMAND:
            lines.append(start)
        lines[-1] += f" {word}"
    return "\n".join(line + end for line in lines)


def _own_header(label: str, of_site: str, rows: list[PageAudit]) -> Fix:
    advice = (
        f"These stay in {label} for now, while the site's charset is to be {of_site}. Have them, "
        f"and them alone, sent with charset={label}."
    )
    nginx, apache = f"charset {label}; charset_types *;", f"AddCharset {label} .SUFFIX"
    return _for_these_alone(Fix(advice, nginx=nginx, apache=apache), rows)


def _for_these_alone(fix: Fix, rows: list[PageAudit]) -> Fix:
    """With the directives in a block for each address."""
    nginx, apache = {}, {}
    for row in rows:
        asked = unquote(urlsplit(row.final_url or "").path)
        path = row.file or ("" if asked == "/" else site_path(asked.removesuffix("/")))
        if path is None:
            continue
        path += "/" * (bool(path) and not row.file and asked.endswith("/"))
        also = " ssi on;" * (row.is_assembled or bool(row.includes))
        remark = "" if row.file else " # add the lines that serve it now"
        nginx[path] = f'location = "/{path}" {{ {fix.nginx}{also} }}{remark}'
        directive = (fix.apache or "").replace(".SUFFIX", os.path.splitext(path)[1])
        if not row.file and directive.startswith("AddCharset"):
            directive = f"AddDefaultCharset {directive.split()[1]}"
        apache[path] = f'<Location "/{path}">\n  {directive}\n</Location>'
    advice = fix.advice
    if any(not row.file for row in rows):
        advice += " Where a program makes one, it is best to set the header in the program."
    return Fix(
        advice,
        nginx="\n".join(nginx.values()) or fix.nginx,
        apache="\n".join(apache.values()) or fix.apache,
    )


def _grouped(
    rows: Iterable[PageAudit], key: Callable[[PageAudit], T]
) -> Iterable[tuple[T, list[PageAudit]]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return groups.items()
