"""`ungarble corpus`: URL lists, folders and WARC files to a folder of text, with a report."""

import os
import sys
from argparse import Namespace
from contextlib import ExitStack
from itertools import islice
from typing import Any

from ungarble.cli import arguments, status, terminal
from ungarble.cli.terminal import Progress
from ungarble.cli.text import add_text_flags
from ungarble.corpus import CorpusError, Summary, build
from ungarble.corpus.layout import CONTEXTS
from ungarble.display import count, escape
from ungarble.fetch.options import FetchOptions

_DESCRIPTION = """
Turn web pages into clean UTF-8 text. DIR gets index.jsonl, with a row for each
document, and report.html. Run the same command again to resume; name other inputs
to add them.

The exit status is 1 if a document failed or is doubtful (confidence under 0.9).
"""
_EXAMPLES = """
ungarble corpus russian.txt greek.txt -o corpus --txt
ungarble corpus saved-pages/ crawl.warc.gz -o corpus --main
ungarble corpus russian.txt -o corpus --contexts "туман\\w*"
ungarble corpus "s3://crawl/*.warc.gz" -o s3://text/run1 --scheduler tcp://head:8786
"""
_MEGABYTE = 1024 * 1024
_COMMONEST_SHOWN = 5


def run(argv: list[str]) -> int:
    parser = _parser()
    flags = parser.parse_intermixed_args(argv)
    if not (flags.inputs or flags.urls or (flags.contexts and os.path.isdir(flags.output))):
        parser.error("name a URL list, a folder, a WARC file or a URL")
    try:
        with _Stages() as stages:
            summary = build(**_keywords(flags), progress=stages.show)
    except ValueError as error:
        parser.error(str(error))
    except CorpusError as error:
        print(terminal.complaint("corpus", error), file=sys.stderr)
        return status.INCOMPLETE
    except KeyboardInterrupt:
        print("Interrupted. Run the same command again to resume.", file=sys.stderr)
        raise
    _print_summary(summary, flags.output)
    return status.INCOMPLETE if summary.failed or summary.doubtful else status.DONE


def _keywords(flags: Namespace) -> dict[str, Any]:
    keywords = {name: value for name, value in vars(flags).items() if value is not None}
    keywords["max_bytes"] = keywords.pop("max_size") * _MEGABYTE
    return keywords


def _parser() -> arguments.CommandParser:
    parser = arguments.CommandParser("corpus", _DESCRIPTION, _EXAMPLES)
    parser.usage = "ungarble corpus INPUT... -o DIR [options]"
    add = parser.add_argument
    add(
        "inputs",
        nargs="*",
        metavar="INPUT",
        help="a URL list, folder, page or URL; a WARC, ARC or WACZ file, or a list of them",
    )
    add("-o", "--output", metavar="DIR", required=True, help="the corpus folder")
    add("--urls", metavar="FILE", action="append", default=[], help="read FILE as a URL list")
    add("--archive-root", metavar="URL", help="where the paths in a list of archives start")
    add_text_flags(parser)
    add(
        "--contexts",
        metavar="PATTERN",
        help="count this word (a regular expression), and write its contexts",
    )
    add("--txt", action="store_true", help="also write a text file for each document")
    add("--parquet", action="store_true", help="also write the rows as Parquet")
    add("--language", metavar="TAG", help="the documents' language, as a hint to their encoding")
    add(
        "--encodings",
        metavar="A,B",
        type=lambda names: names.replace(",", " ").split(),
        help="answer only with these encodings",
    )
    add(
        "--max-size",
        metavar="MB",
        type=int,
        default=FetchOptions.max_bytes // _MEGABYTE,
        help="the largest document, once decompressed (default: %(default)s)",
    )
    add_to_fetching = arguments.add_fetching(parser, crawls=True)
    add_to_fetching(
        "--retry-failed", action="store_true", help="fetch again the URLs that failed before"
    )
    add = parser.add_argument_group("scale").add_argument
    add("-j", "--jobs", metavar="N", type=int, help="processes (default: one for each core)")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler")
    add("--sharded", action="store_true", help="keep the rows in shards/ only, with no index")
    return parser


class _Stages(ExitStack):
    """A progress bar for each stage of a run, one after the other."""

    _stage = ""

    def show(self, stage: str, done: int, total: int) -> None:
        unit, size = ("URL", 1) if stage == "fetching" else ("MB", _MEGABYTE)
        if stage != self._stage:
            self.close()
            self._stage, self._shown = stage, 0
            self._bar = self.enter_context(Progress(-(-total // size), unit))
        self._bar.advance(done // size - self._shown)
        self._shown = done // size


def _print_summary(summary: Summary, output: str) -> None:
    for name, cause in summary.errors.items():
        print(terminal.complaint(name, cause), file=sys.stderr)
    paint = terminal.painter(sys.stdout)
    outcomes = [
        paint(f"{number:,} {what}", style if number else "faint")
        for number, what, style in (
            (summary.documents - summary.failed, "read", "good"),
            (summary.failed, "failed", "bad"),
            (summary.doubtful, "doubtful", "doubtful"),
        )
    ]
    outcomes.append(f"{summary.overruled:,} with a label overruled")
    if summary.truncated:
        outcomes.append(paint(f"{summary.truncated:,} truncated", "doubtful"))
    print(f"{count(summary.documents, 'document')}: {', '.join(outcomes)}")
    contexts = f"{summary.matches or 0:,} found, in {os.path.join(output, CONTEXTS)}"
    rows = os.path.basename(summary.index) if summary.index else "shards"
    lines = {
        "skipped": f"{summary.skipped:,} (images, scripts, redirects, repeats)"
        if summary.skipped
        else "",
        "encodings": _commonest(summary.encodings),
        "languages": _commonest(summary.languages),
        "contexts": "" if summary.matches is None else contexts,
        "rows": os.path.join(output, rows),
        "report": os.path.join(output, os.path.basename(summary.report)),
    }
    for name, value in lines.items():
        if value:
            print(f"  {name:<10} {escape(value)}")
    if summary.unfetched:
        print(f"Add --retry-failed to try the {count(summary.unfetched, 'failed URL')} again.")


def _commonest(counts: dict[str, int]) -> str:
    shown = [f"{name} {number:,}" for name, number in islice(counts.items(), _COMMONEST_SHOWN)]
    rest = len(counts) - len(shown)
    return ", ".join([*shown, f"{rest} more"] if rest else shown)
