"""The flags that all proxies share, from the command line and from a TOML file."""

from __future__ import annotations

import argparse
import copy
import tomllib
from dataclasses import fields
from typing import Any

from pathspec import GitIgnoreSpec

import ungarble
from ungarble.cli import arguments
from ungarble.cli.arguments import checked
from ungarble.display import error_text
from ungarble.proxy.access_log import FORMATS
from ungarble.proxy.http.gateway import Gateway
from ungarble.proxy.options import ProxyOptions, parse_listener, parse_network

_LARGEST_FILE = 1 << 20


def add_flags(parser: argparse.ArgumentParser, upstream: tuple[str, str] | None) -> None:
    if upstream:
        name, text = upstream
        parser.add_argument(name, nargs="?", metavar=name.upper(), help=text)
    add = parser.add_argument_group("serving").add_argument
    add(
        "--listen",
        metavar="[HOST:]PORT=ENC",
        action="append",
        type=checked(parse_listener),
        help="a port and its clients' encoding; may be repeated (default host: 127.0.0.1)",
    )
    add(
        "--allow",
        metavar="NETWORK",
        action="append",
        type=checked(parse_network),
        help="serve only these clients, such as 192.168.1.0/24; may be repeated",
    )
    add("--config", metavar="FILE", help="read options from a TOML file; flags override it")
    for flag, kind, text in (
        ("--workers", arguments.positive, "processes that share the ports"),
        ("--max-connections", arguments.positive, "clients at once, for each worker"),
        ("--connect-timeout", arguments.seconds, "to reach the server"),
        ("--idle-timeout", arguments.seconds, "for a peer that sends or takes nothing"),
        ("--shutdown-timeout", arguments.seconds, "for what is under way at SIGTERM"),
    ):
        add(
            flag,
            metavar="N" if kind is arguments.positive else "SECONDS",
            type=kind,
            default=getattr(ProxyOptions, flag[2:].replace("-", "_")),
            help=f"{text} (default: %(default)s)",
        )
    add = parser.add_argument_group("log").add_argument
    add("--access-log", metavar="FILE", help="append a line for each request; - is standard output")
    add("--log-format", choices=FORMATS, default=FORMATS[0], help="(default: %(default)s)")
    add("--log-encodings", action="store_true", help="end lines with the encodings read and sent")


def add_http_flags(parser: argparse.ArgumentParser) -> None:
    """Those of the forward and the reverse proxy."""
    add = parser.add_argument_group("HTTP").add_argument
    add(
        "--always-convert",
        action="store_true",
        help="convert pages with scripts for browsers too, which changes what the scripts send "
        "(default: label them)",
    )
    add(
        "--convert-scripts",
        action="store_true",
        help="convert script and style files too, which breaks integrity= (default: label them)",
    )
    add(
        "--skip",
        metavar="PATTERN",
        action="append",
        type=checked(_path_pattern),
        help="pass these paths unchanged, such as /api/ or '*.csv'; may be repeated",
    )
    add(
        "--trust-forwarded",
        metavar="NETWORK",
        action="append",
        type=checked(parse_network),
        help="servers in front, whose X-Forwarded-For names the client; may be repeated",
    )


def configured(gateway: Gateway, flags: argparse.Namespace) -> Gateway:
    """With what `add_http_flags` asks for."""
    gateway.always_converts, gateway.converts_scripts = flags.always_convert, flags.convert_scripts
    gateway.skipped = GitIgnoreSpec.from_lines(flags.skip) if flags.skip else None
    return gateway


def _path_pattern(text: str) -> str:
    if "://" in text or not GitIgnoreSpec.from_lines([text]).patterns or text.startswith("#"):
        raise ValueError(f"{text!r} is no pattern for a path; give one such as /api/ or *.csv")
    return "*" if text == "/" else text


def parse(
    parser: argparse.ArgumentParser, argv: list[str], upstream: str | None
) -> argparse.Namespace:
    flags = parser.parse_args(argv)
    if flags.config is not None:
        from_file = _read_config(parser, flags.config, upstream)
        # A repeated flag replaces the file's list rather than adding to it.
        start = {name: None for name, value in vars(from_file).items() if isinstance(value, list)}
        flags = parser.parse_args(argv, argparse.Namespace(**vars(from_file) | start))
        for name, value in vars(flags).items():
            if value is None:
                setattr(flags, name, getattr(from_file, name))
    if upstream and not getattr(flags, upstream):
        parser.error(f"name the {upstream.upper()} to stand in front of")
    if not flags.listen:
        parser.error("say where to listen, as in --listen 8080=utf-8")
    return flags


def options(flags: argparse.Namespace) -> ProxyOptions:
    values: dict[str, Any] = vars(flags).copy()
    values.update(listeners=tuple(flags.listen), allow=tuple(flags.allow or ()))
    values["trust_forwarded"] = tuple(values.get("trust_forwarded") or ())
    return ProxyOptions(**{field.name: values[field.name] for field in fields(ProxyOptions)})


def _read_config(
    parser: argparse.ArgumentParser, path: str, upstream: str | None
) -> argparse.Namespace:
    """Each key is the name of a flag, so the file gets the very checks that flags get."""
    try:
        with open(path, "rb") as file:
            data = file.read(_LARGEST_FILE + 1)
        if len(data) > _LARGEST_FILE:
            raise ValueError("too large for a file of options")
        table = tomllib.loads(ungarble.decode(data))
    except (OSError, ValueError, RecursionError) as error:
        parser.error(f"{path}: {error_text(error)}")
    known = set(vars(parser.parse_args([]))) - {"config"}
    argv = []
    for key, value in table.items():
        name = key.replace("-", "_")
        if name not in known:
            listing = ", ".join(sorted(each.replace("_", "-") for each in known))
            parser.error(f"{path}: no option named {key!r}; choose from {listing}")
        if name == "allow" and value in ([], {}, False):  # as no flag at all, it would admit all
            parser.error(f"{path}: `allow` names no client; list some, or remove the line")
        argv += [str(value)] if name == upstream else _as_flags(name, value)
    reader = copy.copy(parser)
    reader.prog = f"{parser.prog} --config {path}"
    return reader.parse_args(argv)


def _as_flags(name: str, value: Any) -> list[str]:
    flag = "--" + name.replace("_", "-")
    if isinstance(value, bool):
        return [flag] * value
    if isinstance(value, dict):
        return [f"{flag}={key}={each}" for key, each in value.items()]
    return [f"{flag}={each}" for each in (value if isinstance(value, list) else [value])]
