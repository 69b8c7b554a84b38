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
    from typing import BinaryIO

    from ungarble.cli.hints import Hints
    from ungarble.fetch.client import Page

STDIN = "-"


def add_fetch_flags(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--timeout",
        metavar="SECONDS",
        type=arguments.seconds,
        help="give up on a URL after this long (default: 30)",
    )


def add_delay_flag(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--delay",
        metavar="SECONDS",
        type=arguments.pause,
        help="with several URLs, between requests to one host; 0 for none (default: 1)",
    )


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


def opener(names: list[str], flags: Namespace) -> Callable[[str, Hints], tuple[BinaryIO, Hints]]:
    """`open_input` for each of `names`, with `--delay` kept between requests to one host."""
    if sum(map(is_url, names)) < 2:
        return lambda name, hints: open_input(name, hints, flags.timeout)
    from ungarble.fetch.pacing import paced_fetch

    fetch = paced_fetch(flags.delay, flags.timeout)
    return lambda name, hints: (
        _opened(fetch(name), hints) if is_url(name) else open_input(name, hints, None)
    )


def open_input(name: str, hints: Hints, timeout: float | None) -> tuple[BinaryIO, Hints]:
    """The input's bytes, and `hints` on top of any that came with them. Raises OSError."""
    if name == STDIN:
        return open(0, "rb", closefd=False), hints
    if is_url(name):
        return _download(name, hints, timeout)
    try:
        # Readers ask for large blocks, so a buffer would only add to the cost of each small file.
        return open(name, "rb", buffering=0), hints
    except FileNotFoundError as error:
        if "://" in name or name.startswith("www."):
            raise OSError("no such file; a web address must start with http(s)://") from error
        raise


def _download(url: str, hints: Hints, timeout: float | None) -> tuple[BinaryIO, Hints]:
    from ungarble.fetch import client

    return _opened(client.fetch(url, timeout=timeout or client.TIMEOUT), hints)


def _opened(page: Page, hints: Hints) -> tuple[BinaryIO, Hints]:
    if not page.succeeded:
        raise OSError(f"the server answered HTTP {page.status} {page.reason}".strip())
    return io.BytesIO(page.body), page.hints | hints
