"""The table of formats: what each needs if its own program is to read it after conversion.

A format does one of three things. Its directives are rewritten, or it is written in the form that
its reader needs, or it is left as it is. It is known by its suffix or by how it begins. The
declarations of HTML, XML, CSS, gettext and coding lines are rewritten in any file, and mail has
its own converter. Safety does not rest on this table: `layout` asks every file's content.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from ungarble.charsets.labels import Target
from ungarble.charsets.registry import Charset
from ungarble.convert import fixups, hazards
from ungarble.declared import directives
from ungarble.declared.directives import Directive

if TYPE_CHECKING:
    from ungarble.tables.dialects import Dialect

# How much of a file tells its format. Licences come first, and can be long.
HEAD = 1 << 14


class Format(NamedTuple):
    name: str
    suffixes: str = ""
    opening: bytes | None = None
    """A pattern for its start, after any blank space, that tells it under any name."""
    holds: bytes | None = None
    """A pattern that must be found in its head too, where others share the suffix or opening."""
    directives: tuple[Directive, ...] = ()
    stays_if_true: bool = False
    """If the text stays, so do directives that read it rightly: a change could only do harm."""
    prologue: str = ""
    """The directive that a file without one gains, with `{}` for the label."""
    usual_label: str | None = None
    """The encoding that its specification gives it. Many files ignore that."""
    needs_bom: bool = False
    needs_bom_near: tuple[str, ...] = ()
    """The suffixes of project files whose compiler reads it as ANSI without one."""
    forbids_bom: bool = False
    folding: fixups.Folding | None = None
    needs_escapes: bool = False
    r"""Characters beyond ASCII are written as `\u00e9`."""
    fixed: str | None = None
    """Why it is never converted."""
    exact: str | None = None
    """Why no byte of it may change, although it may well be in the target encoding."""
    lacks_utf8: Callable[[hazards.FileText], str | None] | None = None
    """Gives the reason, if its reader would misread this file in UTF-8."""
    hazards: tuple[Callable[[hazards.FileText], str | None], ...] = ()
    """Each looks for what conversion would break, in the whole file. So does, in any format,
    `hazards.php_serialized`."""


_SQL_COMMENTS = rb"(?:--[^\r\n]*+\s*+|/\*[^!](?s:.*?)\*/\s*+)*+"
_RESOURCES = rb"(?i)code_page|(?<![\w-])(?:STRINGTABLE|DIALOG(?:EX)?|MENU(?:EX)?|VERSIONINFO)\s"
_JSP = "jsp jspf jspx tag tagx"
_JSP_OPENING = rb"<%@\s*(?:page|tag|taglib)\s(?![^>]*(?i:codepage|c#|\"vb\"))"
_JSP_OUTPUT = directives.JSP_TYPE._replace(is_output=True)
_HUNK = rb"[\r\n](?:@@ -\d|\*{15}|\d+(?:,\d+)?[acd]\d)"
_HUNSPELL = "a dictionary's files share one encoding, and its flags may be single bytes"
_PASCAL = "pas dpr dpk pp lpr inc"
_VISUAL_STUDIO = (".sln", ".slnx", ".vcxproj", ".vcproj", ".dsp", ".dsw")
_PATCH = "a patch must match the bytes of the files that it is for"

FORMATS = (
    # Leave it.
    Format("RTF", "", rb"\{\\rtf", fixed="RTF has its own code pages"),
    Format(
        "PostScript",
        "ps eps epsf",
        rb"\x04?%!(?:PS|\s*[\r\n])",
        fixed="the bytes of PostScript's strings are places in its fonts",
    ),
    Format(
        "DXF",
        "dxf",
        rb"(?:999\s++[^\r\n]*+\s++)*+0\s+SECTION\s+2\s",
        fixed="DXF has the encoding of its version of AutoCAD",
    ),
    Format(
        "registry",
        opening=rb"REGEDIT4|Windows Registry Editor Version",
        fixed="regedit reads only UTF-16 or the system's code page",
    ),
    Format("registry", "reg", holds=rb"(?i)\[-?HK", fixed="regedit does not read UTF-8"),
    Format(
        "Visual Basic",
        "vbs vbp",
        rb"VERSION [\d.]+(?: CLASS)?\s+(?i:begin|object)|Attribute VB_Name",
        exact="Visual Basic 6 and VBScript read the system's code page, not UTF-8",
    ),
    Format("patch", "patch diff rej debdiff dpatch", exact=_PATCH),
    Format(
        "patch",
        opening=rb"diff |--- |\*\*\* |Index: |(?:From|commit) [0-9a-f]{40}|# HG changeset",
        holds=_HUNK,
        exact=_PATCH,
    ),
    Format(
        "Hunspell",
        "aff",
        rb"(?:#[^\r\n]*+\s*+)*+SET[ \t]+(?:ISO-?8859|KOI8|microsoft-cp|TIS620|ISCII)",
        rb"(?<![^\r\n])(?:SET|TRY|[SP]FX|REP)[ \t]",
        exact=_HUNSPELL,
    ),
    Format("Hunspell", "dic", holds=rb"\A(?:\xef\xbb\xbf)?\d+\s", exact=_HUNSPELL),
    Format(
        "hyphenation patterns or thesaurus",
        opening=rb"(?:ISO8859-\d+|KOI8-[RU]|microsoft-cp1251)[\r\n]",
        exact="its first line names its encoding, and an index may point at its bytes",
    ),
    Format(
        "EDIFACT",
        opening=rb"(?:UNA.{6}\s*+)?U[NI]B.[A-Z]{4}\W\d",
        exact="EDIFACT's syntax identifier names an encoding that both partners have agreed on",
    ),
    Format(
        "1C",
        opening=rb"1CClientBankExchange",
        exact="1C's exchange files can only be in the code page of Windows or DOS",
    ),
    Format("Windows settings", "ini inf", lacks_utf8=hazards.windows_profile),
    Format("playlist", "m3u", lacks_utf8=hazards.playlist),
    # Rewrite its directives.
    Format(
        "SQL",
        "sql mysql pgsql psql",
        rb"(?i)(?:--\s++|#\s++){1,2}"
        rb"(?:mysql|mariadb|phpmyadmin|postgresql database)[\w -]*dump|"
        rb"pragma foreign_keys=off;|"
        rb"(?:insert into|create table|drop table if exists|lock tables) `|"
        + _SQL_COMMENTS
        + rb"(?:/\*M?!\d|set (?:names|client_encoding|statement_timeout)\b)",
        directives=directives.SQL,
        hazards=(hazards.several_encodings,),
    ),
    Format(
        "Windows resource",
        "rc rc2 dlg",
        rb"// ?Microsoft (?:Visual C\+\+|Developer Studio) generated resource|#pragma code_page",
        _RESOURCES,
        directives.RC,
        prologue="#pragma code_page({})\n",
        forbids_bom=True,
        hazards=(hazards.several_encodings,),
    ),
    Format(
        "batch",
        "bat cmd",
        rb"(?i)@echo off|@?chcp \d",
        directives=directives.BATCH,
        stays_if_true=True,
        forbids_bom=True,
        hazards=(hazards.text_before_chcp, hazards.several_encodings),
    ),
    Format(
        "POD",
        "pod pm pl t plx",
        rb"#![^\r\n]*perl|=(?:pod|head1|encoding)\b",
        directives=directives.POD,
    ),
    Format("JSP", _JSP, _JSP_OPENING, rb"pageEncoding", (directives.JSP_PAGE, _JSP_OUTPUT)),
    Format("JSP", _JSP, _JSP_OPENING, rb"contentType[^>]*charset", (directives.JSP_TYPE,)),
    Format(
        "JSP",
        "jsp",
        holds=rb"\A(?!\s*<(?:\?xml|jsp:root))",
        directives=(directives.JSP_PAGE,),
        prologue='<%@ page pageEncoding="{}" %>',
    ),
    Format("ASP.NET", "aspx ascx master cshtml", directives=directives.ASP, needs_bom=True),
    Format("ASP", "asp asa", rb"<%\s*@", directives=directives.ASP),
    Format(
        "GEDCOM",
        "ged",
        rb"0 HEAD",
        directives=directives.GEDCOM,
        stays_if_true=True,
        folding=fixups.GEDCOM,
    ),
    Format("OFX", opening=rb"OFXHEADER:", directives=directives.OFX, stays_if_true=True),
    Format(
        "vCard",
        "vcf vcard vcs ics",
        rb"(?i)BEGIN:V(?:CARD|CALENDAR)",
        directives=directives.VCARD,
        folding=fixups.CONTENT_LINES,
        hazards=(hazards.several_encodings,),
    ),
    Format(
        "LaTeX",
        "tex ltx latex sty cls dtx rnw",
        rb"(?:%[^\r\n]*+\s*+)*+\\(?:documentclass|usepackage)",
        directives=directives.LATEX,
    ),
    Format(
        "XSLT",
        "xsl xslt",
        rb"(?:<[?!][^>]*+>\s*+)*+<xsl:(?:stylesheet|transform)",
        directives=directives.XSLT,
    ),
    Format("Free Pascal", _PASCAL, rb"(?i)\{\$codepage", rb"(?i)\{\$codepage\s", directives.PASCAL),
    Format(
        "BibTeX",
        "bib",
        rb"% (?:Encoding:|This file was created with JabRef)",
        directives=directives.BIBTEX,
    ),
    Format(
        "SGF",
        "sgf",
        rb"\(\s*;\s*[A-Z]{2}\[",
        directives=directives.SGF,
        lacks_utf8=hazards.game_without_charset,
        hazards=(hazards.several_encodings,),
    ),
    # Write the form that its reader needs.
    Format(
        "Java properties",
        "properties",
        usual_label="ISO-8859-1",
        needs_escapes=True,
        forbids_bom=True,
    ),
    Format("PowerShell", "ps1 psm1 psd1", needs_bom=True, hazards=(hazards.authenticode,)),
    Format("installer script", "iss isl nsi nsh ahk", needs_bom=True),
    Format("Delphi", "pas dpr dpk dfm fmx", needs_bom=True),
    Format("Delphi", "inc", needs_bom_near=(".dpr", ".dpk", ".dproj")),
    Format("C", "c cc cpp cxx h hh hpp hxx inl", needs_bom_near=_VISUAL_STUDIO),
    Format("cue sheet", "cue", needs_bom=True),
)
TEXT = Format("text")

_LEAD_IN = re.compile(rb"(?:\xef\xbb\xbf)?\s*+")
_WIDE_MARKS = (b"\xff\xfe", b"\xfe\xff", b"\0\0\xfe\xff")


class Trait(NamedTuple):
    """What files of several formats have in common."""

    suffixes: str
    opening: bytes

    def fits(self, path: str, head: bytes) -> bool:
        has_suffix = f" {_suffix(path)} " in f" {self.suffixes} "
        return has_suffix or re.compile(self.opening).match(*_opening(head)) is not None


_PHP = "php php3 php4 php5 phtml"
# It would be printed, hide the `#!` line, or be a syntax error.
REFUSES_BOM = Trait(
    f"{_PHP} json jsonl ndjson geojson ipynb java po pot sh m3u8",
    rb"#!|<\?(?:php|=)|(?:\[\s*+)*+\{\s*+\"[^\r\n\"]*+\"\s*+:",
)
# Source code whose compiler may read bytes, and takes 5C for an escape.
HAS_ESCAPES = Trait(
    f"{_PHP} inc pl pm cgi c cc cpp cxx h hh hpp hxx inl py rb js lua awk sh tcl",
    rb"#!|<\?(?!xml)|#\s*(?:include|define)\s",
)


def identify(path: str, head: bytes) -> Format:
    """What is to be left alone is known first; then a suffix goes before an opening."""
    head, start = _opening(head)
    by_suffix = _by_suffix().get(_suffix(path), [])
    by_opening = []
    if _any_opening().match(head, start):
        by_opening = [f for f in FORMATS if f.opening and re.compile(f.opening).match(head, start)]
    if not (by_suffix or by_opening):
        return TEXT
    fitting = [f for f in (*by_suffix, *by_opening) if not f.holds or re.search(f.holds, head)]
    return next((f for f in fitting if f.fixed or f.exact), fitting[0]) if fitting else TEXT


def has_bom(head: bytes) -> bool:
    return head.startswith((b"\xef\xbb\xbf", *_WIDE_MARKS))


def dialect_of(kind: Format, head: bytes) -> Dialect | None:
    """That of a dump, which is read as a table. Any other script is text."""
    if kind.name != "SQL":
        return None
    from ungarble.tables import dialects

    return dialects.dialect_of(_opening(head)[0] if b"\0" in head[:4] else head)


def _suffix(path: str) -> str:
    return path.rpartition(".")[2].lower() if "." in path else ""


def _opening(head: bytes) -> tuple[bytes, int]:
    """The head in an encoding that extends ASCII, and where its content starts."""
    head = head[:HEAD]
    if head.startswith(_WIDE_MARKS):
        is_utf32 = head.startswith((b"\xff\xfe\0\0", b"\0\0"))
        head = head.decode("utf-32" if is_utf32 else "utf-16", "replace").encode()
    return head, _LEAD_IN.match(head).end()  # type: ignore[union-attr]


def reason_to_leave(
    kind: Format, blocks: Callable[[], Iterable[bytes]], source: Charset | None, target: Target
) -> str | None:
    """Why a file must not be changed. `source` is None if only its labels or BOM would be."""
    head = next(iter(blocks()), b"")
    if kind is TEXT:
        return hazards.clear_signed(head)
    if reason := kind.fixed or kind.exact or hazards.clear_signed(head):
        return reason
    if not (kind.prologue and target.charset.is_wide):  # its reader then goes by the BOM
        for found in directives.find(head, kind.directives):
            if found.spelling.write(target) is None:
                return f"{kind.name} has no name for {target.label}"
    if source is None:
        return None
    text = hazards.FileText(blocks, source, kind.directives)
    is_new_to_utf8 = target.charset.is_utf8 and not (source.is_utf8 or source.is_ascii)
    if is_new_to_utf8 and kind.lacks_utf8 and (reason := kind.lacks_utf8(text)):
        return reason
    if not (source.keeps_ascii and kind.hazards):
        return None
    return next(filter(None, (find(text) for find in kind.hazards)), None)


@cache
def _by_suffix() -> dict[str, list[Format]]:
    index: dict[str, list[Format]] = {}
    for each in FORMATS:
        for suffix in each.suffixes.split():
            index.setdefault(suffix, []).append(each)
    return index


@cache
def _any_opening() -> re.Pattern[bytes]:
    """One match rules out most files."""
    openings = {each.opening.removeprefix(b"(?i)") for each in FORMATS if each.opening}
    return re.compile(b"|".join(openings), re.IGNORECASE)
