"""A loopback HTTP server that sends exactly the bytes that a test gives it."""

import contextlib
import socket
import socketserver
import ssl
import struct
import subprocess
import threading

# In an iterable answer: break the connection here.
RESET = object()
# Each says 200, `Kept: yes` and "text", with a fault that curl lets pass.
OLD_ANSWERS = [
    b"HTTP/1.1 200 OK\r\nPowered by: us\r\nKept: yes\r\nContent-Length: 4\r\n\r\ntext",
    b"HTTP/1.1 200 OK\r\n\xd1\xe5\xf0: a\r\nKept: yes\r\nContent-Length: 4\r\n\r\ntext",
    b"HTTP/1.1  200  OK\r\nKept: yes\r\nContent-Length: 4\r\n\r\ntext",
    b"HTTP/1.1 200 OK\r\nKept: yes\r\nTransfer-Encoding: chunked\r\n\r\n2\nte\n2\r\nxt\n0\n\n",
    b"HTTP/1.1 200 OK\nKept: yes\nTransfer-Encoding: chunked\n\n4\ntext\n0\n\n",
    b"HTTP/1.1 200 OK\r\nKept: yes\r\nTransfer-Encoding: identity\r\n\r\ntext",
    b"HTTP/1.0 200 OK\r\nKept: yes\r\nTransfer-Encoding: Identity\r\nContent-Length: 4\r\n\r\ntext",
    b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1  200\r\nKept: yes\r\nContent-Length: 4\r\n\r\ntext",
]


def response(body=b"", *headers, status="200 OK"):
    lines = [f"HTTP/1.1 {status}", f"Content-Length: {len(body)}", *headers, "", ""]
    return "\r\n".join(lines).encode("latin-1") + body


def redirect(location):
    return response(b"", f"Location: {location}", status="302 Found")


class CannedServer(socketserver.ThreadingTCPServer):
    """`answers` maps a request target to bytes, or to an iterable of them sent before closing."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, host="127.0.0.1", certificate=None):
        """With `certificate`, a path to write one to, it speaks https."""
        super().__init__((host, 0), _Handler)
        self.port = self.server_address[1]
        self.url = f"{'https' if certificate else 'http'}://{host}:{self.port}"
        if certificate:
            self.socket = _tls_context(host, certificate).wrap_socket(self.socket, server_side=True)
        self.answers = {}
        self.requests = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def serve(self, path, answer):
        self.answers[path] = answer
        return self.url + path


def _tls_context(host, certificate):
    key = f"{certificate}.key"
    command = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
    files = ["-addext", f"subjectAltName=IP:{host}", "-keyout", key, "-out", certificate]
    subprocess.run([*command.split(), *files], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context


class _Handler(socketserver.StreamRequestHandler):
    def handle(self):
        with contextlib.suppress(ConnectionError):
            while head := self._read_head():
                self.server.requests.append(head)
                missing = response(status="404 Not Found")
                answer = self.server.answers.get(head.split()[1], missing)
                if not isinstance(answer, bytes):
                    self._send_parts(answer)
                    return
                self.wfile.write(answer)

    def _send_parts(self, parts):
        for part in parts:
            if part is RESET:
                linger = struct.pack("ii", 1, 0)
                self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
                self.connection.close()
            else:
                self.wfile.write(part)

    def _read_head(self):
        lines = []
        while (line := self.rfile.readline()).strip():
            lines.append(line)
        return b"".join(lines).decode("latin-1")
