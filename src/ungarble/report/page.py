"""The page around a report's parts."""

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files

import ungarble
from ungarble.report.markup import Html, tag


def page(title: str, subtitle: str, *parts: Html, style: str = "") -> str:
    """A whole document that loads nothing, and may run no script but its own.

    `style` holds the caller's own CSS rules, never a user's text.
    """
    style, script = _resource("report.css") + style, _resource("report.js")
    policy = f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}"
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", http_equiv="X-DNS-Prefetch-Control", content="off"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", f"{title}: {subtitle}"),
        tag("style", Html(style)),
    )
    maker = tag("span", f"ungarble {ungarble.__version__}", class_="maker")
    banner = tag("header", tag("div", tag("h1", title), tag("p", subtitle)), maker)
    body = tag("body", tag("main", banner, *parts), tag("script", Html(script)))
    return f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"


def _resource(name: str) -> str:
    return files("ungarble.report").joinpath(name).read_text("utf-8")


def _digest(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"
