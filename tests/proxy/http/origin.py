"""An origin that sends exactly what a test gives it, and plain clients."""

import http.client
import itertools
import socket
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

RUSSIAN = (
    "Вечером над рекой поднялся туман, и рыбаки вернулись в деревню раньше обычного. "
    "Старый Егор долго чинил сеть, вспоминая, как в молодости ходил на Белое море."
)
BROWSER = {"User_Agent": "Mozilla/5.0", "Accept_Language": "ru", "Accept": "text/html,*/*"}


class Origin(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.authority = f"127.0.0.1:{self.server_port}"
        self.url = f"http{'s' if tls else ''}://{self.authority}"
        self.answers = {}
        self.seen = []  # each has `command`, `path`, `headers`, `body` and `client_address`
        self._numbers = itertools.count()

    def add(self, body, content_type="text/html", status=200, **fields):
        """Serve a document, and return its path."""
        lines = [f"HTTP/1.1 {status} Fine", f"Content-Length: {len(body)}"]
        lines += [f"Content-Type: {content_type}"] if content_type else []
        lines += [f"{name.replace('_', '-')}: {value}" for name, value in fields.items()]
        head = "\r\n".join([*lines, "", ""]).encode("latin-1")
        return self.script(lambda it: it.wfile.write(head + body * (it.command != "HEAD")))

    def script(self, answer):
        """`answer` is called with the request's handler; bytes are sent before closing."""
        path = f"/{next(self._numbers)}"
        self.answers[path] = answer
        return path

    def handle_error(self, request, client_address):
        pass  # the proxy hangs up on purpose in several tests


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        while self.headers["Transfer-Encoding"] and (size := int(self.rfile.readline(), 16)) >= 0:
            self.body += self.rfile.read(size + 2)[:-2]
            if not size:
                break
        seen = object.__new__(_Handler)
        vars(seen).update(vars(self))
        self.server.seen.append(seen)
        answer = self.server.answers.get(self.path.partition("?")[0])
        if callable(answer):
            answer(self)
        elif answer is None:
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
        else:
            self.wfile.write(answer)
            self.close_connection = True

    do_HEAD = do_POST = do_PUT = do_OPTIONS = do_PROPFIND = do_CONNECT = do_GET

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(tls=None):
    with Origin(tls) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def ask(port, target, body=None, method=None, **fields):
    """The response, with all of its `body`."""
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=20)
    try:
        named = {name.replace("_", "-"): value for name, value in fields.items()}
        connection.request(method or ("GET" if body is None else "POST"), target, body, named)
        response = connection.getresponse()
        response.body = response.read()
        return response
    finally:
        connection.close()


def connect(port):
    return socket.create_connection(("127.0.0.1", port), timeout=20)


def talk(port, request):
    """All that comes back for these very bytes."""
    with connect(port) as client:
        client.sendall(request)
        with suppress(OSError):
            client.shutdown(socket.SHUT_WR)
        return client.makefile("rb").read()


def read_until(client, end):
    data = b""
    while end not in data:
        piece = client.recv(65536)
        assert piece, data
        data += piece
    return data
