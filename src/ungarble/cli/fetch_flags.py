"""The flags of every command that fetches many pages."""

from collections.abc import Callable

from ungarble.fetch.options import FetchOptions


def add_fetch_flags(add: Callable[..., object]) -> None:
    """`add` is the `add_argument` of a parser or of a group."""
    for flag, metavar, kind, default, meaning in (
        (
            "--delay",
            "SECONDS",
            float,
            FetchOptions.delay,
            "between requests to one host; 0 for none",
        ),
        ("--per-host", "N", int, FetchOptions.per_host, "requests to one host at once"),
        ("--retries", "N", int, FetchOptions.retries, "more tries after a passing fault"),
        ("--timeout", "SECONDS", float, FetchOptions.timeout, "give up on a URL after this long"),
    ):
        add(
            flag,
            metavar=metavar,
            type=kind,
            default=default,
            help=f"{meaning} (default: {default:g})",
        )
    add(
        "--ignore-robots",
        dest="obey_robots",
        action="store_false",
        help="do not read robots.txt; for sites of your own",
    )
