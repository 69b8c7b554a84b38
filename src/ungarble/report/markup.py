"""Build HTML in which every string is text, unless it was made here; and the page around it."""

import re
from base64 import b64encode
from functools import lru_cache
from hashlib import sha256
from html import escape
from importlib.resources import files

import ungarble

# Surrogates cannot be written, and the controls that reorder text could disguise an address.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class Html(str):
    """Finished markup, which is not escaped again."""

    __slots__ = ()


def _text(value: str) -> str:
    if not value.isprintable():
        value = _UNSAFE.sub("\N{REPLACEMENT CHARACTER}", value)
    return escape(value)


def _joined(children: tuple[str | None, ...]) -> str:
    return "".join([c if isinstance(c, Html) else _text(c) for c in children if c])


def join(*children: str | None) -> Html:
    return Html(_joined(children))


def tag(name: str, /, *children: str | None, **attributes: str | float | None) -> Html:
    """An element. `class_` and `data_x` become `class` and `data-x`; None is left out."""
    written = "".join(map(_attribute, attributes, attributes.values())) if attributes else ""
    end = "" if name in ("meta", "input") else f"</{name}>"
    return Html(f"<{name}{written}>{_joined(children)}{end}")


@lru_cache(typed=True)  # most rows repeat theirs
def _attribute(key: str, value: str | float | None) -> str:
    return "" if value is None else f' {key.rstrip("_").replace("_", "-")}="{_text(str(value))}"'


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
