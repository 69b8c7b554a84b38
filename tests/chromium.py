"""Fixtures for tests in a real browser. Import those you need into a test module:

from tests.chromium import chromium, page, site  # noqa: F401
"""

import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]
# Third-party test pages name real hosts: nothing but loopback may be reached.
LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"


def _missing(reason):
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


# Not for the whole session: while Playwright runs, its event loop stops asyncio.run from starting.
@pytest.fixture(scope="module")
def chromium():
    """A Playwright `Browser`: the Chromium that $CHROMIUM names, or the one on the path."""
    executable = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    if executable is None:
        _missing("Chromium is not installed: put it on the path or name it in $CHROMIUM")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        _missing("Playwright is not installed: pip install playwright")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=executable, args=[*QUIET, LOOPBACK_ONLY, "--no-proxy-server"]
        )
        yield browser
        browser.close()


@pytest.fixture
def page(chromium):
    """A Playwright `Page` in a fresh profile."""
    context = chromium.new_context(locale="en-US")
    yield context.new_page()
    context.close()


class Site(ThreadingHTTPServer):
    """A loopback server that sends exactly the bytes and the Content-Type that it is given."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.documents = {}

    def add(self, body, content_type="text/html"):
        """Serve a document, and return its URL."""
        path = f"/{len(self.documents)}"
        self.documents[path] = (body, content_type)
        return f"http://127.0.0.1:{self.server_port}{path}"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path not in self.server.documents:
            self.send_error(404)
            return
        body, content_type = self.server.documents[self.path]
        self.send_response(200)
        if content_type is not None:
            self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def site():
    with Site() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
