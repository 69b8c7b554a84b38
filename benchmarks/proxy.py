"""The HTTP proxy beside nginx's charset module and mitmproxy: CPU time, memory and load.

Everything runs on loopback, for a fixed time, against an nginx origin.

cpu     A 30 KB undeclared KOI8-R page with links and a form goes to UTF-8, under `wrk -t1 -c16`;
        the median of three 3 s runs of the proxy's own CPU time. The output is checked first.
        Only ungarble detects the encoding: the others are told it.
memory  Peak resident size while 1 GB of KOI8-R text goes to a client slower than the origin.
load    1,000 connections for a minute; memory and descriptors after 10 s and near the end.

Name some of these to run only them. Needs nginx and wrk, and `mitmdump` on the path for its row.
"""

import http.client
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

from tests.proxy.http.origin import RUSSIAN, ask, serving
from tests.proxy.http.programs import free_port, nginx, program, proxy, running

ITEM = f'<div class="item"><a href="/news?id=7&amp;page=2">Новости</a><p>{RUSSIAN}</p></div>\n'
TOP = '<!doctype html><title>Река</title><form action="/find"><input name="q"></form>\n'
PAGE = TOP + ITEM * (30_000 // len(ITEM))
FILES = {"page.html": PAGE.encode("koi8-r")}
MEGABYTE = 10**6
SLOW_CLIENT_RATE = 40 * MEGABYTE

ADDON = """
def response(flow):
    flow.response.content = flow.response.content.decode("koi8-r").encode()
    flow.response.headers["content-type"] = "text/html; charset=utf-8"
"""


@contextmanager
def mitmproxy(origin):
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "addon.py").write_text(ADDON)
        command = ["mitmdump", "-q", "-s", "addon.py", "--set", "confdir=."]
        command += ["--mode", f"reverse:http://{origin}@127.0.0.1:{port}"]
        with running(command, port, cwd=folder) as process:
            process.port = port
            yield process


def nginx_charset(origin):
    pairs = (f"{b:02X} {bytes([b]).decode('koi8-r').encode().hex()};" for b in range(128, 256))
    return nginx(
        "charset utf-8; source_charset koi8-r; override_charset on; location / {"
        'proxy_pass http://origin; proxy_http_version 1.1; proxy_set_header Connection ""; }',
        outside=f"charset_map koi8-r utf-8 {{ {' '.join(pairs)} }}"
        f"upstream origin {{ server {origin}; keepalive 32; keepalive_requests 1000000000; }}",
    )


def ungarble(origin, *flags):
    return proxy("reverse", origin, "--listen=0=utf-8", *flags)


def wrk(port, connections, seconds):
    command = [program("wrk"), "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=20s"]
    url = f"http://127.0.0.1:{port}/page.html"
    return subprocess.Popen([*command, url], stdout=subprocess.PIPE, text=True)


def counts(run):
    """Requests done, and failed."""
    report = run.communicate()[0]
    faults = " ".join(re.findall(r"(?:Socket errors|3xx responses):(.*)", report))
    return int(re.search(r"(\d+) requests in", report)[1]), sum(
        map(int, re.findall(r"\d+", faults))
    )


def microseconds_per_request(server):
    assert ask(server.port, "/page.html").body.decode() == PAGE
    process, figures = psutil.Process(server.pid), []
    for _ in range(3):
        before = sum(process.cpu_times()[:2])
        done, failed = counts(wrk(server.port, 16, 3))
        assert not failed
        figures.append((sum(process.cpu_times()[:2]) - before) / done * 1e6)
    return statistics.median(figures), process.memory_info().rss / MEGABYTE


def cpu():
    proxies = {"ungarble": ungarble, "nginx": nginx_charset}
    if shutil.which("mitmdump"):
        proxies["mitmproxy"] = mitmproxy
    results = {}
    with nginx("", FILES) as origin:
        for name, start in proxies.items():
            with start(f"127.0.0.1:{origin.port}") as server:
                results[name] = microseconds_per_request(server)
    for name, (spent, resident) in results.items():
        ratio = spent / results["ungarble"][0]
        print(f"{name:<10} {spent:6.0f} µs a request  {ratio:5.2f}x  {resident:4.0f} MB resident")


def memory():
    block = (ITEM * (MEGABYTE // len(ITEM) + 1)).encode("koi8-r")

    def send(handler):
        head = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: %d\r\n\r\n"
        handler.wfile.write(head % (len(block) * 1000))
        for _ in range(1000):
            handler.wfile.write(block)

    with serving() as origin, ungarble(origin.url) as server:
        process, client = (
            psutil.Process(server.pid),
            http.client.HTTPConnection("127.0.0.1", server.port),
        )
        client.request("GET", origin.script(send))
        response, size, peak = client.getresponse(), 0, 0
        time.sleep(3)
        while piece := response.read(MEGABYTE):
            size += len(piece)
            peak = max(peak, process.memory_info().rss)
            time.sleep(len(piece) / SLOW_CLIENT_RATE)
        assert size == len(block.decode("koi8-r").encode()) * 1000
        spent = sum(process.cpu_times()[:2])
        print(
            f"1 GB to a slow client: peak {peak / MEGABYTE:.0f} MB resident, {spent:.1f} s of CPU"
        )


def load():
    with nginx("", FILES) as origin, ungarble(f"127.0.0.1:{origin.port}") as server:
        process, run = psutil.Process(server.pid), wrk(server.port, 1000, 60)

        def report(when):
            resident = process.memory_info().rss / MEGABYTE
            print(f"{when:<12} {resident:4.0f} MB resident, {process.num_fds():,} descriptors")

        for pause, when in ((10, "after 10 s"), (25, "after 35 s"), (23, "after 58 s")):
            time.sleep(pause)
            report(when)
        done, failed = counts(run)
        time.sleep(6)
        report("at rest")
        print(f"1,000 connections: {done:,} requests, {failed} failed")


if __name__ == "__main__":
    parts = {"cpu": cpu, "memory": memory, "load": load}
    for name in sys.argv[1:] or parts:
        parts[name]()
