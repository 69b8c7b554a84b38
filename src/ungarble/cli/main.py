"""Choose the subcommand, and end well whatever stops it.

Each command is the module of its name here, with a `run(argv) -> int`. Only the one that runs is
imported, because start-up is most of the time that a small job takes.
"""

from __future__ import annotations

import atexit
import gc
import os
import sys

import ungarble
from ungarble.cli import arguments, status, terminal

COMMANDS = {
    "detect": "name the encoding and language of files, folders and web pages",
    "explain": "show the evidence for one input's encoding, and how to fix it",
    "convert": "convert files, folders or standard input to UTF-8 or another encoding",
    "repair": "undo mojibake in files, a string or file names",
    "check": "fail if text is not UTF-8, holds mojibake or is wrongly declared",
    "undo": "restore the files that the last convert or repair changed",
    "text": "print the plain text of web pages",
    "corpus": "turn URL lists, folders and WARC files into text, with a report",
    "audit": "find the pages of a site that browsers or crawlers will garble",
    "declare": "give web pages a true <meta charset>, without converting them",
    "lab": "serve mislabelled test pages for browsers and crawlers",
    "proxy": "give each client text in the encoding that it asks for",
}

# The libraries that only the extra `web` installs.
_WEB_LIBRARIES = """
aiohappyeyeballs aiohttp backports bidi brotli deflate httptools msgspec multidict
protego trafilatura turbohtml uvloop yarl zlib_ng
"""

_EXAMPLES = """
ungarble detect subtitles/
ungarble explain https://example.org/
ungarble detect --help
"""


def main(argv: list[str] | None = None) -> int:
    terminal.prepare_streams()
    atexit.register(gc.freeze)  # which spares Python a last search for garbage
    try:
        try:
            return _run(sys.argv[1:] if argv is None else argv)
        finally:
            sys.stdout.flush()
    except KeyboardInterrupt:
        return status.INTERRUPTED
    except BrokenPipeError:
        _discard_output()
        return status.PIPE_CLOSED
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in _WEB_LIBRARIES.split():
            raise
        advice = 'in the checkout of ungarble, run: pip install ".[web]"'
        if error.name == "turbohtml":  # which the extra leaves out where it must be compiled
            advice += " turbohtml"
        print(f"ungarble: this needs the extra 'web'; {advice}", file=sys.stderr)
        return status.INCOMPLETE
    except OSError as error:  # commands report their inputs; this is a full disk or the like
        _discard_output()
        print(terminal.complaint(error.filename or "output", error), file=sys.stderr)
        return status.INCOMPLETE


def _run(argv: list[str]) -> int:
    if not argv or argv[0] not in COMMANDS:
        return _run_without_command(argv)
    command = __import__(f"ungarble.cli.{argv[0]}", fromlist=["run"])
    exit_status: int = command.run(argv[1:])
    return exit_status


def _run_without_command(argv: list[str]) -> int:
    listing = "\n".join(f"  {name:<9} {summary}" for name, summary in COMMANDS.items())
    parser = arguments.CommandParser(
        "", f"Bytes in, the right text out.\n\ncommands:\n{listing}", _EXAMPLES
    )
    parser.usage = "ungarble COMMAND [options] ..."
    parser.add_argument("--version", action="version", version=f"ungarble {ungarble.__version__}")
    if argv and not argv[0].startswith("-"):
        parser.error(f"no command named '{argv[0]}'; {_suggestion(argv[0])}")
    parser.parse_args(argv)
    parser.print_help(sys.stderr)
    return status.WRONG_USAGE


def _suggestion(word: str) -> str:
    from difflib import get_close_matches

    if close := get_close_matches(word, COMMANDS, n=1):
        return f"did you mean '{close[0]}'?"
    if os.path.exists(word) or "://" in word:
        return f"did you mean 'ungarble detect {word}'?"
    return f"choose from {', '.join(COMMANDS)}"


def _discard_output() -> None:
    """Python flushes again on its way out, and would complain of the same fault."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
