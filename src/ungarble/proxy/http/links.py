"""Edit a page's links and forms, so that each server gets the bytes that it always got. No I/O.

A browser writes queries and forms in the encoding of the page, which the proxy has changed. So
they are pinned to the old one: forms with `accept-charset`, queries by percent-encoding them. The
page then holds all that is needed, and neither a restart nor a missing Referer matters. No edit can
do that for a script, which is why a page with scripts keeps its encoding: see `documents`.

A reverse proxy also points the origin's own addresses at itself, and adds the marker of `queries`
where data that comes back might otherwise be mistaken.
"""

from __future__ import annotations

import html
import re
from functools import lru_cache
from html.entities import html5
from typing import NamedTuple

from ungarble.charsets import labels
from ungarble.charsets.labels import Target
from ungarble.charsets.registry import Charset
from ungarble.declared.scanner import find_word
from ungarble.proxy.http import negotiation, queries, urls
from ungarble.transcode.forms import escape_query, submitted_in

LONGEST_REMEMBERED = 1024  # of tags; the links of a longer one are marked without a trial

_ATTRIBUTE = re.compile(r"""([^\s/>=]+)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]*)))?""", re.ASCII)
_WHOLE, _IN_SET = re.compile(r"(.+)", re.DOTALL), re.compile(r"([^\s,]++(?:,++[^\s,]++)*+)")
# Where the addresses are in each attribute that has any.
_ADDRESSES = {
    **dict.fromkeys(("href", "src", "action", "formaction", "data", "poster"), _WHOLE),
    **dict.fromkeys(("background", "cite", "longdesc", "xlink:href"), _WHOLE),
    **dict.fromkeys(("srcset", "imagesrcset", "ping"), _IN_SET),
    "content": urls.IN_REFRESH,
}
_START = re.compile(r"\s*(?:([a-z][a-z0-9+.-]*):)?(?:[/\\]{2}([^/\\?#]*))?", re.IGNORECASE)
# In an attribute, "&#" begins a character reference rather than the fragment.
_QUERY = re.compile(r"((?:[^?#]|(?<=&)#)*+\?)((?:[^#]|(?<=&)#)*+)(.*)", re.DOTALL)
_REFERENCE = re.compile(r"&(?:#[0-9]{1,7};?|#[xX][0-9a-fA-F]{1,6};?|([A-Za-z0-9]++(?:;|(?!=))))")
_IN_STYLE = re.compile(r"""(?:url\(\s*+["']?|@import\s*+["'])([^"')\s]*+)""", re.IGNORECASE)


class ProxiedSite(NamedTuple):
    """A reverse proxy's site, as one client sees it."""

    origin: urls.Url
    own: urls.Url
    port: Charset | None  # the encoding that requests may be converted from
    usual: Charset | None  # the one that they would be converted to

    def owns(self, host: str) -> bool:
        return host.lower() == self.own.authority.lower()


class PageEditor:
    """For one page that is sent in `target`, and whose forms were in `forms`.

    It takes UTF-8. While it only points addresses at the proxy, any bytes pass through it.
    """

    def __init__(
        self, forms: Target | None, target: Target, site: ProxiedSite | None = None
    ) -> None:
        self.is_pinning = forms is not None and forms.charset is not submitted_in(target.charset)
        self.only_moves = not self.is_pinning and not (site and site.port)
        """All that it does is to point the origin's addresses at the proxy."""
        self.needle = site.origin.needle if site else b""
        """In lower case; each tag that holds it needs editing."""
        self._rules = _Rules(forms, self.is_pinning, site, base_is_own=True)
        self._marker = b""

    def keep_handlers(self) -> None:
        """For a page whose policy allows the scripts in attributes by their hashes."""
        self._rules = self._rules._replace(edits_handlers=False)

    def tag(self, tag: bytes) -> bytes:
        edit = _remembered_tag if len(tag) <= LONGEST_REMEMBERED else _edit_tag
        tag, self._rules, marker = edit(tag, self._rules)
        self._marker = self._marker or marker
        return tag

    def end_of_form(self) -> bytes:
        """The marker comes last, since scripts count on the order of a form's fields."""
        marker, self._marker = self._marker, b""
        return marker

    def code(self, code: bytes, is_style: bool) -> bytes:
        """What a script or style element holds, or a part of it."""
        if self.needle and find_word(code, self.needle, 0) >= 0:
            code = _bytes(self._rules.moved(_text(code)))
        if is_style and self.is_pinning and not code.isascii():
            code = _bytes(self._rules.pinned_style(_text(code)))
        return code


class _Rules(NamedTuple):
    forms: Target | None
    is_pinning: bool
    site: ProxiedSite | None
    base_is_own: bool
    edits_handlers: bool = True

    def comes_back(self, address: str) -> bool:
        if self.site is None or not _is_on_the_web(address):
            return False
        host = _scheme_and_host(address)[1]
        return self.base_is_own if host is None else self.site.owns(host)

    def moved(self, code: str) -> str:
        return urls.moved(code, self.site.origin, self.site.own) if self.site else code

    def pinned_style(self, style: str) -> str:
        def pinned(address: str) -> str:
            parts = _QUERY.fullmatch(address)
            if not parts or not self.forms or not _is_on_the_web(address):
                return address
            return parts[1] + _escaped(parts[2], self.forms, is_style=True) + parts[3]

        return urls.edit_each(_IN_STYLE, pinned, style) if self.is_pinning else style

    def handler(self, value: str) -> str:
        return self.moved(value) if self.edits_handlers else value

    def address(self, address: str, is_tried: bool) -> str:
        if _scheme_and_host(address)[0] == "javascript":
            return self.handler(address)
        if (site := self.site) is not None:
            address = urls.moved_address(address, site.origin, site.own)
        parts = (self.is_pinning or (site and site.port)) and _QUERY.fullmatch(address)
        if not parts or not self.forms or not _is_on_the_web(address):
            return address
        query = _escaped(_REFERENCE.sub(_resolved_unless_ascii, parts[2]), self.forms)
        if site and site.port and self.comes_back(address) and not queries.is_plain(query.encode()):
            sent, origins = query.replace("&amp;", "&").encode(), {self.forms.charset, site.usual}
            origins -= {site.port, None}
            if any(
                not is_tried or queries.needs_marker(sent, each, site.port)
                for each in filter(None, origins)
            ):
                return f"{parts[1]}{query}&amp;{queries.MARKER}={queries.KEEP}{parts[3]}"
        return parts[1] + query + parts[3] if self.is_pinning else address

    def marker(self, values: dict[str, str], own: Target | None) -> str | None:
        """The marker's value for a form whose `accept-charset` names `own`, if it needs one."""
        site, forms = self.site, own or self.forms
        if not (site and site.port and forms and forms.charset):
            return None
        if values.get("enctype", "").lower() == "text/plain":  # which is never converted
            return None
        if not self.comes_back(values.get("action") or "?") and values.get("action"):
            return None
        if submitted_in(forms.charset) is site.port:
            page = self.forms.charset if self.forms else None
            return queries.KEEP if {page, site.usual} - {site.port, None} else None
        if site.port.is_utf8 and negotiation.browsers_know(forms.label):
            return None  # few bytes of another encoding pass for UTF-8
        telltale = queries.telltale(submitted_in(forms.charset), site.port)
        return f"{forms.label}:&#{ord(telltale)};" if telltale else queries.KEEP


def _edit_tag(source: bytes, rules: _Rules) -> tuple[bytes, _Rules, bytes]:
    """The new tag, the rules from here on, and what to put at the end of the form that it opens."""
    tag = _text(source)
    element, *attributes = _ATTRIBUTE.finditer(tag, 1)
    places: dict[str, re.Match[str]] = {}
    for found in attributes:
        places.setdefault(found[1].lower(), found)  # browsers ignore the others
    values = {name: found[2] or found[3] or found[4] or "" for name, found in places.items()}
    if values.get("http-equiv", "").lower() != "refresh":
        values.pop("content", None)
    edits, marker, is_tried = [], None, len(source) <= LONGEST_REMEMBERED
    for name, old in values.items():
        if name in _ADDRESSES:
            values[name] = urls.edit_each(
                _ADDRESSES[name], lambda it: rules.address(it, is_tried), old
            )
        elif name.startswith("on"):
            values[name] = rules.handler(old)
        elif name == "style":
            values[name] = rules.pinned_style(rules.moved(old))
        if values[name] != old:
            edits.append((*places[name].span(places[name].lastindex or 0), values[name]))
    if element[1].lower() == "base" and "href" in values:
        rules = rules._replace(base_is_own=rules.comes_back(values["href"]))
    elif element[1].lower() == "form":
        accepted = re.split(r"[\s,]+", values.get("accept-charset", ""))
        own = next(filter(None, map(labels.exact, filter(None, accepted))), None)
        marker = rules.marker(values, own)
        if own is None and rules.forms and rules.is_pinning:
            attribute, place = f'accept-charset="{rules.forms.label}"', places.get("accept-charset")
            edits.append(
                (*place.span(), attribute)
                if place
                else (element.end(), element.end(), f" {attribute}")
            )
    for start, end, text in sorted(edits, reverse=True):
        tag = tag[:start] + text + tag[end:]
    field = f'<input type="hidden" name="{queries.MARKER}" value="{marker}"/>' if marker else ""
    return _bytes(tag), rules, field.encode()


_remembered_tag = lru_cache(2048)(_edit_tag)


def _scheme_and_host(address: str) -> tuple[str, str | None]:
    start = _START.match(address)
    assert start is not None
    return (start[1] or "").lower(), start[2]


def _is_on_the_web(address: str) -> bool:
    return _scheme_and_host(address)[0] in ("", "http", "https")


def _escaped(query: str, forms: Target, is_style: bool = False) -> str:
    query = query.translate(negotiation.byte_escapes(forms.charset))
    return escape_query(query, forms, safe="") if is_style else escape_query(query, forms)


def _resolved_unless_ascii(reference: re.Match[str]) -> str:
    """As in an attribute, where `&params;` has no pilcrow, though `html.unescape` finds one."""
    text = html5.get(reference[1], reference[0]) if reference[1] else html.unescape(reference[0])
    return reference[0] if text.isascii() else text


def _text(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def _bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")
