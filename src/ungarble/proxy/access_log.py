"""The NCSA access log: a line for each request."""

from __future__ import annotations

import os
import re
import sys
import time
from functools import lru_cache

from ungarble.proxy.options import ProxyOptions

STANDARD_OUTPUT = "-"
FORMATS = ("common", "combined")

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_UNSAFE = re.compile(r"[^ !#-\[\]-~]")
_CREDENTIALS = re.compile(r"(?<=://)[^/?# ]*@")
# A parameter that is named like a secret, also in an address that is the value of another.
_SECRET = re.compile(
    r"((?:[?&;#]|%3F|%26)(?:pw|pin|otp|key|sid|sig|[^=&;?\s]{0,64}?"
    r"(?:pass|pwd|psw|_pw|parol|kennwort|senha|secret|token|credential|signature|sess|auth(?!or\b)"
    r"|api.?key|access.?key)[^=&;?\s]{0,64}?)(?:=|%3D))[^&\s]+",
    re.IGNORECASE,
)
_APPEND = os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)
_MODE = 0o640  # it tells who read what


class AccessLog:
    """Each line is one appending write, so workers can share a file."""

    def __init__(self, options: ProxyOptions) -> None:
        self._configure(options)
        self._has_failed = False
        self._descriptor = self._open()

    @property
    def is_on(self) -> bool:
        return self._descriptor is not None

    def write(
        self,
        client: str,
        request: str,
        status: int,
        size: int,
        *,
        referer: str | None = None,
        agent: str | None = None,
        source: str | None = None,
        target: str | None = None,
    ) -> None:
        """`size` counts the body bytes sent; `source` and `target` are labels of encodings."""
        if self._descriptor is None:
            return
        line = f"{client} - - [{_timestamp(int(time.time()))}] {_quoted(request)} {status} "
        line += str(size or "-")
        if self._is_combined:
            line += f" {_quoted(referer)} {_quoted(agent)}"
        if self._has_encodings:
            line += f" {source or '-'} {target or '-'}"
        try:
            os.write(self._descriptor, f"{line}\n".encode())
        except OSError as error:
            self._complain(error)

    def reopen(self, options: ProxyOptions) -> None:
        """After the file has been rotated, or the options have changed."""
        self._configure(options)
        try:
            descriptor = self._open()
        except OSError as error:
            self._complain(error)
        else:
            self.close()
            self._descriptor, self._has_failed = descriptor, False

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def _configure(self, options: ProxyOptions) -> None:
        self._path = options.access_log
        self._is_combined = options.log_format == "combined"
        self._has_encodings = options.log_encodings

    def _open(self) -> int | None:
        if self._path is None:
            return None
        if self._path == STANDARD_OUTPUT:
            return os.dup(sys.stdout.fileno())
        return os.open(self._path, _APPEND, _MODE)

    def _complain(self, error: OSError) -> None:
        """Once: a full disk must not stop the proxy, nor fill another log."""
        if not self._has_failed:
            print(f"ungarble: cannot write the access log: {error.strerror}", file=sys.stderr)
        self._has_failed = True


@lru_cache(1)
def _timestamp(second: int) -> str:
    now = time.localtime(second)
    return time.strftime(f"%d/{_MONTHS[now.tm_mon - 1]}/%Y:%H:%M:%S %z", now)


def _quoted(text: str | None) -> str:
    if text and "@" in text:
        text = _CREDENTIALS.sub("", text)
    if text and ("=" in text or "%3" in text):
        text = _SECRET.sub(r"\1***", text)
    return f'"{_UNSAFE.sub(_escaped, text or "-")}"'


def _escaped(match: re.Match[str]) -> str:
    if match[0] in '"\\':
        return f"\\{match[0]}"
    return "".join(f"\\x{byte:02x}" for byte in match[0].encode("utf-8", "surrogateescape"))
