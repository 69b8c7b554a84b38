"""`ungarble audit` beside a requests and BeautifulSoup loop that only reads the header and meta.

python -m benchmarks.audit

Both fetch the same 1,000 real pages from a server on loopback, each as a whole process, start-up
included. Times are the CPU time of that process, and its wall time, the least of three runs.
"""

import json
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle, islice
from pathlib import Path

from benchmarks.cases import DATA
from benchmarks.measuring import process_seconds
from ungarble.audit import audit_page
from ungarble.charsets.labels import exact

PAGES = 1000
RUNS = 3
LOOP = """
import sys, requests
from bs4 import BeautifulSoup
with requests.Session() as session:
    for url in open(sys.argv[1]).read().split():
        response = session.get(url)
        soup = BeautifulSoup(response.content, sys.argv[2])
        meta = soup.find("meta", charset=True) or soup.find("meta", {"http-equiv": True})
        print(response.headers["Content-Type"], ascii(meta))
"""


def real_pages():
    """(body, Content-Type) of each page, with a true header."""
    rows = map(json.loads, (DATA / "real.jsonl").read_text("utf-8").splitlines())
    return [
        (
            (DATA / "real" / row["file"]).read_bytes(),
            f"text/html; charset={exact(row['encoding']).label}",
        )
        for row in rows
        if row["kind"] == "html"
    ]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        body, content_type = self.server.pages.get(self.path, (b"", "text/plain"))
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


def timed(command):
    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        times.append((process_seconds(command, runs=1), time.perf_counter() - start))
        if times[-1][0] > 5:  # slow enough to be steady
            break
    return [min(each) for each in zip(*times, strict=True)]


def speed(pages):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.pages = {f"/{n}": page for n, page in enumerate(islice(cycle(pages), PAGES))}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with tempfile.TemporaryDirectory() as folder:
            urls = Path(folder, "urls.txt")
            root = f"http://127.0.0.1:{server.server_port}"
            urls.write_text("\n".join(root + path for path in server.pages))
            audit = ["-m", "ungarble", "audit", "--urls", urls, "--delay", "0", "--json"]
            audit.append("--pages-only")  # the loop fetches nothing else
            rows = subprocess.run([sys.executable, *audit], capture_output=True).stdout.splitlines()
            assert sum(json.loads(row)["error"] is None for row in rows) == PAGES
            cpu, wall = timed([sys.executable, *audit])
            print(f"{'ungarble audit --json --pages-only':40}{cpu:7.2f} s CPU{wall:7.2f} s wall")
            for parser in ("lxml", "html.parser"):
                its_cpu, its_wall = timed([sys.executable, "-Wignore", "-c", LOOP, urls, parser])
                print(
                    f"{f'requests + BeautifulSoup ({parser})':40}{its_cpu:7.2f} s CPU"
                    f"{its_wall:7.2f} s wall   {its_cpu / cpu:.1f}x, {its_wall / wall:.1f}x"
                )
        server.shutdown()


def errors(pages):
    utf8 = [audit_page(body, content_type=kind) for body, kind in pages if kind.endswith("UTF-8")]
    found = Counter(f.code for page in utf8 for f in page.findings if f.severity == "error")
    print(f"errors on {len(utf8)} UTF-8 pages with a true header: {dict(found)}")


if __name__ == "__main__":
    errors(real_pages())
    speed(real_pages())
