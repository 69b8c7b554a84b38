"""What a page is made of on its server: a file, the files that it includes, compressed copies."""

import os
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple
from urllib.parse import unquote

from ungarble.audit.formats import kind_of_name

# The suffix under which a server looks for a ready-made copy in each content coding.
COPY_SUFFIXES = {"gzip": ".gz", "br": ".br", "zstd": ".zst"}
MOST_LEVELS = 8  # of includes within includes
LARGEST_ASSEMBLED = 64 << 20

_SERVER_SIDE = re.compile(
    rb"""<!--\s?#\s*include\s+(?:virtual|file)\s*=\s*["']([^"'?\0]{1,1024})[^>]{0,1024}-->""", re.I
)
# As PHP, JSP and template languages write it.
_IN_CODE = re.compile(
    rb"""\b(?:include|require|readfile|extends)\w{0,5}[\s(]{1,9}(?:file=)?["']([^"'\s\0]{1,255})["']"""
)
_HEAD = re.compile(rb"<head[\s>]|<meta[^>]{0,200}charset", re.IGNORECASE)
_NGINX_TAG = re.compile(r'(?:W/)?"[0-9a-f]{8}-([0-9a-f]+)"')  # the file's time, and its size


class SiteFile(NamedTuple):
    """A file on this disk, and the root of its site."""

    path: str
    root: str
    read: Callable[[str], bytes]

    def includes(self, body: bytes) -> Iterator[str]:
        """The files that it names itself."""
        is_code = kind_of_name(self.path) == "template"
        for pattern in (_SERVER_SIDE, _IN_CODE) if is_code else (_SERVER_SIDE,):
            if b"include" in body or pattern is _IN_CODE:
                yield from filter(None, map(self._located, pattern.finditer(body)))

    def assembled(self, body: bytes, parts: dict[str, bytes], level: int = 0) -> bytes:
        """The page that a server would make of it. Each file that it takes in is put in `parts`."""
        room = LARGEST_ASSEMBLED >> level

        def content(directive: re.Match[bytes]) -> bytes:
            nonlocal room
            path = self._located(directive)
            if path is None or level >= MOST_LEVELS or room < 0:
                return directive[0]
            if path not in parts:
                parts[path] = b""  # so that a file which includes itself ends
                parts[path] = self._replace(path=path).assembled(self.read(path), parts, level + 1)
            room -= len(parts[path])
            return parts[path]

        return _SERVER_SIDE.sub(content, body) if b"include" in body else body

    def _located(self, directive: re.Match[bytes]) -> str | None:
        return self.located(directive[1].decode("utf-8", "surrogateescape"))

    def located(self, address: str) -> str | None:
        """The file that a URL's path in this one names, if it is on this disk."""
        name = unquote(address).replace("\\", "/")  # as browsers read it
        start = self.root if name.startswith("/") else os.path.dirname(self.path)
        path = os.path.normpath(os.path.join(start, name.lstrip("/")))
        return path if os.path.isfile(path) else None


def holds_head(body: bytes) -> bool:
    return _HEAD.search(body) is not None


def copies_on_disk(path: str) -> tuple[str, ...]:
    return tuple(each for each in COPY_SUFFIXES.values() if os.path.isfile(path + each))


def copies_served(header: Callable[[str], str | None]) -> tuple[str, ...]:
    """What is compressed as it is sent has no length. Where one copy lies, one in gzip may too."""
    suffix = COPY_SUFFIXES.get((header("Content-Encoding") or "").strip().lower())
    return tuple(dict.fromkeys((".gz", suffix))) if suffix and header("Content-Length") else ()


def is_assembled(header: Callable[[str], str | None], path: str, size: int) -> bool:
    """Whether a response of this size may be more than the file at `path`.

    A server gives a plain file its date or its tag, and takes both from what it has put together.
    """
    length, tag = header("Content-Length"), header("ETag") or ""
    if path.lower().endswith(".shtml"):
        return True
    if nginx := _NGINX_TAG.fullmatch(tag):
        return str(int(nginx[1], 16)) not in (str(size), length)
    if tag or header("Last-Modified"):
        return not (length or header("Content-Encoding"))
    return not length or header("Server") is not None
