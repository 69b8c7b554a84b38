"""Build HTML in which every string is text, unless it was made here."""

import re
from functools import lru_cache
from html import escape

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
