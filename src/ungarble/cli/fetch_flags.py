"""The flags of every command that fetches. A flag that is not given is None."""

from __future__ import annotations

from argparse import ArgumentTypeError

from ungarble.cli import arguments

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace
    from collections.abc import Callable
    from typing import Any

    from ungarble.fetch.options import FetchOptions


def add_flags(parser: ArgumentParser, *, crawls: bool = False) -> Callable[..., object]:
    """Add the group "fetching", and give its `add_argument`. Every value is checked on parsing."""
    add = parser.add_argument_group("fetching").add_argument
    add(
        "--header",
        metavar="'NAME: VALUE'",
        dest="headers",
        action="append",
        type=_header,
        help="send this header, only to the sites that you name; may be repeated",
    )
    add("--user-agent", metavar="TEXT", type=_user_agent, help="send this as the User-Agent")
    add("--ca-file", metavar="FILE", type=_ca_file, help="also trust these certificates (PEM)")
    add(
        "--timeout",
        metavar="SECONDS",
        type=arguments.seconds,
        help="give up on a URL after this long (default: 30)",
    )
    add(
        "--delay",
        metavar="SECONDS",
        type=arguments.pause,
        help="between requests to one host; 0 for none (default: 1)",
    )
    if crawls:
        add(
            "--per-host",
            metavar="N",
            type=arguments.positive,
            help="requests to one host at once (default: 4)",
        )
        add(
            "--retries",
            metavar="N",
            type=_retries,
            help="more tries after a passing fault (default: 2)",
        )
        add(
            "--ignore-robots",
            dest="obey_robots",
            action="store_false",
            help="do not read robots.txt; for sites of your own",
        )
    return add


def options(flags: Namespace, **fixed: Any) -> FetchOptions:
    from ungarble.fetch.options import FetchOptions

    given = {name: getattr(flags, name, None) for name in FetchOptions.__match_args__}
    given["headers"] = tuple(given["headers"] or ())
    return FetchOptions(**{name: each for name, each in given.items() if each is not None} | fixed)


def _header(text: str) -> tuple[str, str]:
    name, colon, value = text.partition(":")
    header = name.strip() if colon else "", value.strip()
    _check(headers=(header,))
    return header


def _user_agent(text: str) -> str:
    _check(user_agent=text)
    return text


def _ca_file(path: str) -> str:
    _check(ca_file=path)
    return path


def _retries(text: str) -> int:
    _check(retries=int(text))
    return int(text)


def _check(**option: Any) -> None:
    from ungarble.fetch.options import FetchOptions

    try:
        FetchOptions(**option)
    except ValueError as error:  # for which argparse would print the value, which may be secret
        raise ArgumentTypeError(str(error)) from error
