"""What a command line names as input: files, folders, URLs, and `-` for standard input."""

from __future__ import annotations

import io
import os
import sys

from ungarble.cli import arguments

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace
    from collections.abc import Callable, Iterable, Iterator
    from typing import Any, BinaryIO

    from ungarble.fetch.client import FetchedPage
    from ungarble.fetch.crawler import Leads


STDIN = "-"


def or_stdin(parser: ArgumentParser, names: list[str]) -> list[str]:
    """With no names, piped input is meant. Waiting on a keyboard would look like a hang."""
    if not names and (sys.stdin is None or sys.stdin.isatty()):
        parser.error("name an input, or pipe one in")
    return names or [STDIN]


def is_url(name: str) -> bool:
    return name[:8].lower().startswith(("http://", "https://"))


def expand(names: Iterable[str], on_error: Callable[[str, OSError], object]) -> Iterator[str]:
    """`names`, with each folder replaced by the files under it."""
    for name in names:
        if name != STDIN and os.path.isdir(name):
            from ungarble.convert.walking import walk

            yield from walk(name, on_error)
        else:
            yield name


def open_input(
    name: str, hints: dict[str, Any], flags: Namespace
) -> tuple[BinaryIO, dict[str, Any]]:
    """The input's bytes, and `hints` on top of any that came with them. Raises OSError.

    `flags` holds those of `arguments.add_fetching`. The calls with one `flags` are one run: they
    share cookies and keep `--delay`.
    """
    if name == STDIN:
        return open(0, "rb", closefd=False), hints
    if is_url(name):
        page = fetch(name, flags)
        return io.BytesIO(page.body), page.hints | hints
    try:
        # Readers ask for large blocks, so a buffer would only add to the cost of each small file.
        return open(name, "rb", buffering=0), hints
    except FileNotFoundError as error:
        if "://" in name or name.startswith("www."):
            raise OSError("no such file; a web address must start with http(s)://") from error
        raise


def fetch(
    url: str, flags: Namespace, leads_of: Callable[[FetchedPage], Leads] | None = None
) -> FetchedPage:
    """A page that the user has named. This is no crawl: no robots.txt, and no second try."""
    if "fetch" not in flags:
        from ungarble.fetch.crawler import fetch_in_turn

        options = arguments.fetch_options(flags, retries=0, obey_robots=False)
        flags.fetch = fetch_in_turn(options, leads_of)
    page: FetchedPage = flags.fetch(url)
    if not page.succeeded:
        raise OSError(f"the server answered HTTP {page.status} {page.reason}".strip())
    return page


def not_opened(files: int) -> str:
    """A sentence for the end of a summary, if there are any."""
    what = "archive or table was" if files == 1 else "archives or tables were"
    return f" {files:,} {what} not opened: add --inside." if files else ""


def is_stream(name: str) -> bool:
    return name == STDIN or is_url(name)
