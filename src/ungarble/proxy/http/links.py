"""Edit a converted page's links and forms, so that each server still gets its own encoding.

A browser writes queries and forms in the encoding of the page, which the proxy has changed. What
will not come back through a converting port is pinned to the page's old encoding. What will is
written in the client's, since all of it is going to be converted on its way back.
"""

from __future__ import annotations

import html
import re
from functools import lru_cache
from html.entities import html5

from ungarble.charsets import labels
from ungarble.charsets.registry import Charset
from ungarble.proxy.http import queries, urls
from ungarble.transcode.forms import escape_query

_ATTRIBUTE = re.compile(r"""([^\s/>=]+)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]*)))?""", re.ASCII)
_WHOLE, _IN_SET = re.compile(r"(.+)", re.DOTALL), re.compile(r"([^\s,]++(?:,++[^\s,]++)*+)")
# Where the addresses are in each attribute that has any.
_ADDRESSES = {
    **dict.fromkeys(
        ("href", "src", "action", "formaction", "data", "poster", "background"), _WHOLE
    ),
    **dict.fromkeys(("srcset", "imagesrcset"), _IN_SET),
    "content": urls.IN_REFRESH,
}
_START = re.compile(r"\s*(?:([a-z][a-z0-9+.-]*):)?(?:[/\\]{2}([^/\\?#]*))?", re.IGNORECASE)
# In an attribute, "&#" begins a character reference rather than the fragment.
_QUERY = re.compile(r"((?:[^?#]|(?<=&)#)*+\?)((?:[^#]|(?<=&)#)*+)(.*)", re.DOTALL)
_REFERENCE = re.compile(r"&(?:#[0-9]{1,7};?|#[xX][0-9a-fA-F]{1,6};?|([A-Za-z0-9]+;))")
_LONGEST_REMEMBERED = 512
_KEEP_INPUT = f'<input type="hidden" name="{queries.KEEP_NAME}" value="{queries.KEEP_VALUE}"/>'


class TagEditor:
    """For one page, which was in `page`.

    With `port`, requests to the host `own` are converted from its first encoding to its second.
    """

    def __init__(
        self, page: Charset, own: str | None = None, port: tuple[Charset, Charset] | None = None
    ) -> None:
        self._page = page
        self._own = own
        self._port = port
        self._base_is_own = True

    def __call__(self, tag: str) -> str:
        element, *attributes = _ATTRIBUTE.finditer(tag, 1)
        values: dict[str, re.Match[str]] = {}
        for found in attributes:
            values.setdefault(found[1].lower(), found)  # browsers ignore the others
        if "http-equiv" not in values or _value(values["http-equiv"]).lower() != "refresh":
            values.pop("content", None)
        edits = []
        for name, found in values.items():
            if name in _ADDRESSES and "?" in (value := _value(found)):
                edited = urls.edit_each(_ADDRESSES[name], self._address, value)
                edits.append((*found.span(found.lastindex or 0), edited))
        if element[1].lower() == "base" and "href" in values:
            self._base_is_own = self._comes_back(_value(values["href"]))
        elif element[1].lower() == "form":
            edits += self._form(values, element.end(), len(tag))
        for start, end, text in sorted(edits, reverse=True):
            tag = tag[:start] + text + tag[end:]
        return tag

    def _comes_back(self, address: str) -> bool:
        scheme, host = _scheme_and_host(address)
        if self._port is None or scheme not in ("", "http", "https"):
            return False
        return self._base_is_own if host is None else host.lower() == self._own

    def _form(
        self, values: dict[str, re.Match[str]], name_end: int, end: int
    ) -> list[tuple[int, int, str]]:
        accepted = values.get("accept-charset")
        named = map(labels.for_reading, re.split(r"[\s,]+", _value(accepted))) if accepted else ()
        charset = next(filter(None, named), None)
        action = _value(values["action"]) if "action" in values else ""
        if self._port is None or (action and not self._comes_back(action)):
            label = None if charset else self._page.label
        elif charset is None or charset is self._port[1]:
            label = self._port[0].label if charset else None
        else:
            return [(end, end, _KEEP_INPUT)]
        if label is None:
            return []
        start, stop = accepted.span() if accepted else (name_end, name_end)
        return [(start, stop, f'{"" if accepted else " "}accept-charset="{label}"')]

    def _address(self, address: str) -> str:
        parts = _QUERY.fullmatch(address)
        if parts is None or _scheme_and_host(address)[0] not in ("", "http", "https"):
            return address
        port = self._port if self._comes_back(address) else None
        edit = _remembered_query if len(address) <= _LONGEST_REMEMBERED else _query
        return parts[1] + edit(parts[2], self._page, port) + parts[3]


def _value(attribute: re.Match[str]) -> str:
    return attribute[2] or attribute[3] or attribute[4] or ""


def _scheme_and_host(address: str) -> tuple[str, str | None]:
    start = _START.match(address)
    assert start is not None
    return (start[1] or "").lower(), start[2]


def _query(written: str, page: Charset, port: tuple[Charset, Charset] | None) -> str:
    text = _REFERENCE.sub(_resolved_unless_ascii, written)
    pinned = escape_query(text, page)
    if port is None or queries.is_plain(pinned.encode()):
        return pinned
    client, origin = port
    converted = queries.to_client(pinned.encode(), origin, client)
    if converted is None:
        return f"{pinned}&amp;{queries.KEEP.decode()}"
    has_escapes = not queries.is_plain(text.encode("ascii", "ignore"))
    return converted.decode() if has_escapes or page is not origin else written


_remembered_query = lru_cache(1024)(_query)


def _resolved_unless_ascii(reference: re.Match[str]) -> str:
    text = html5.get(reference[1], "") if reference[1] else html.unescape(reference[0])
    return reference[0] if text.isascii() else text
