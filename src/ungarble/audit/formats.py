"""The kinds of file that an audit knows, by media type and by name."""

import os

from ungarble.audit.results import Kind
from ungarble.declared.scanner import media_type

_SUFFIXES: dict[Kind, str] = {
    "page": "html htm shtml xhtml",
    "template": "php phtml php3 php4 php5 inc tpl tmpl twig jinja jinja2 j2 erb ejs hbs mustache "
    "liquid njk vue svelte asp aspx ascx cshtml jsp jspf cfm ftl",
    "script": "js mjs",
    "style": "css",
    "xml": "xml rss atom rdf svg xsl",
    "json": "json jsonld webmanifest geojson",
    "csv": "csv tsv",
    "text": "txt",
    "captions": "vtt",
}
_BY_SUFFIX = {f".{each}": kind for kind, names in _SUFFIXES.items() for each in names.split()}

# The type whose rules a file of each kind is read by.
MEDIA_TYPES: dict[Kind, str] = {
    "page": "text/html",
    "template": "text/html",
    "script": "text/javascript",
    "style": "text/css",
    "xml": "application/xml",
    "json": "application/json",
    "csv": "text/csv",
    "robots": "text/plain",
    "text": "text/plain",
    "captions": "text/vtt",
}
_BY_TYPE: dict[str, Kind] = {
    "text/html": "page",
    "application/xhtml+xml": "page",
    "text/css": "style",
    "text/csv": "csv",
    "text/tab-separated-values": "csv",
    "text/vtt": "captions",
}
_BY_ENDING: dict[str, Kind] = {"script": "script", "xml": "xml", "json": "json"}
# Servers send these for any suffix that they do not know.
_VAGUE_TYPES = (None, "text/plain", "application/octet-stream", "application/vnd.ms-excel")

# By RFC 8259, RFC 9309 and WebVTT, whatever any label says.
ALWAYS_UTF8: dict[Kind, str] = {"json": "JSON", "robots": "robots.txt", "captions": "WebVTT"}
# Without a label of their own, these take the encoding of the page that loads them.
INHERITING: tuple[Kind, ...] = ("script", "style")


def kind_of_name(path: str) -> Kind | None:
    name = os.path.basename(path).lower()
    return "robots" if name == "robots.txt" else _BY_SUFFIX.get(os.path.splitext(name)[1])


def kind_of_response(content_type: str | None, path: str) -> Kind | None:
    """None for what is not text that an audit knows. A response without a type is a page."""
    media, named = media_type(content_type or ""), kind_of_name(path)
    if media in _VAGUE_TYPES and named not in (None, "page", "template"):
        return named
    if media is None:
        return "page"
    if media == "text/plain":
        return "text"
    endings = ("javascript", "ecmascript", "/xml", "+xml", "/json", "+json")
    if media in _BY_TYPE or not media.endswith(endings):
        return _BY_TYPE.get(media)
    return next(kind for ending, kind in _BY_ENDING.items() if media.endswith(ending))
