"""A loopback HTTP server that sends exactly the bytes that a test gives it."""

import contextlib
import socketserver
import threading


def response(body=b"", *headers, status="200 OK"):
    lines = [f"HTTP/1.1 {status}", f"Content-Length: {len(body)}", *headers, "", ""]
    return "\r\n".join(lines).encode("latin-1") + body


def redirect(location):
    return response(b"", f"Location: {location}", status="302 Found")


class CannedServer(socketserver.ThreadingTCPServer):
    """`answers` maps a request target to bytes, or to an iterable of them sent before closing."""

    daemon_threads = True

    def __init__(self, host="127.0.0.1"):
        super().__init__((host, 0), _Handler)
        self.port = self.server_address[1]
        self.url = f"http://{host}:{self.port}"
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


class _Handler(socketserver.StreamRequestHandler):
    def handle(self):
        with contextlib.suppress(ConnectionError):
            while head := self._read_head():
                self.server.requests.append(head)
                missing = response(status="404 Not Found")
                answer = self.server.answers.get(head.split()[1], missing)
                if not isinstance(answer, bytes):
                    self.wfile.writelines(answer)
                    return
                self.wfile.write(answer)

    def _read_head(self):
        lines = []
        while (line := self.rfile.readline()).strip():
            lines.append(line)
        return b"".join(lines).decode("latin-1")
