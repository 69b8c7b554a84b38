"""The lab on loopback. It serves what it generates, and never a file."""

import json
import sys
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any, Self

from ungarble.audit.lab import index
from ungarble.audit.lab.cases import CASES

_HOST = "127.0.0.1"
_HTML = "text/html; charset=utf-8"
_POLL_SECONDS = 0.02  # the longest wait for a thread of the lab to stop


class Lab(ThreadingTCPServer):
    """`with Lab() as lab:` serves at `lab.url` from a thread. Port 0 takes any free one."""

    request_queue_size = 128
    daemon_threads = True
    allow_reuse_address = sys.platform != "win32"  # there it would share a port that is in use

    def __init__(self, port: int = 0) -> None:
        super().__init__((_HOST, port), _Handler)
        self.url = f"http://{_HOST}:{self.server_address[1]}"
        expected = [case.as_dict(self.url) for case in CASES.values()]
        self.documents = {case.path: (case.content_type, case.body) for case in CASES.values()} | {
            "/": (_HTML, index.index().encode()),
            "/run": (_HTML, index.runner().encode()),
            "/cases.json": ("application/json", json.dumps(expected, indent=1).encode()),
            "/sitemap.xml": ("application/xml", index.sitemap(self.url).encode()),
        }

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(_POLL_SECONDS,), daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # a client may leave when it likes
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: Lab
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = 30

    def do_GET(self) -> None:
        self.wfile.write(self._begin())

    def do_HEAD(self) -> None:
        self._begin()

    def _begin(self) -> bytes:
        """Send the head, and return the body."""
        document = self.server.documents.get(self.path.partition("?")[0])
        content_type, body = document or ("text/plain", b"No such case; the list is at /\n")
        self.send_response(HTTPStatus.OK if document else HTTPStatus.NOT_FOUND)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")  # a cache may remember an encoding
        self.end_headers()
        return body

    def log_message(self, format: str, *args: Any) -> None:
        pass
