"""The HTTP proxy beside nginx's charset module and mitmproxy: CPU time, memory and load.

Everything runs on loopback, for a fixed time, against an nginx origin.

cpu     A 30 KB undeclared KOI8-R page with links and a form goes to UTF-8, under `wrk -t1 -c16`;
        the proxy's median CPU time in five 1 s runs, taken in turn. The output is checked first.
        Only ungarble detects the encoding: the others are told it.
memory  Peak resident size while 1 GB of KOI8-R text goes to a client slower than the origin.
load    1,000 connections for 6 s; memory and descriptors meanwhile, and afterwards.
stalled Resident size for each of 200 clients that ask for text and read none of it.
turns   The longest that one costly exchange holds the loop: the proxy's CPU time between two
        answers to another client, which asks without a pause.
crowd   1,100 connections under `ulimit -n 1024`: the answers, and what is printed.
leaving How long the place of a client stays taken after it has left a silent origin.

Name some of these to run only them. Needs nginx and wrk, and `mitmdump` on the path for its row.
"""

import gzip
import http.client
import random
import re
import resource
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil

from tests.proxy.http.origin import RUSSIAN, ask, connect, serving
from tests.proxy.http.programs import free_port, nginx, program, proxy, running

ITEM = f'<div class="item"><a href="/news?id=7&amp;page=2">Новости</a><p>{RUSSIAN}</p></div>\n'
TOP = '<!doctype html><title>Река</title><form action="/find"><input name="q"></form>\n'
PAGE = TOP + ITEM * (30_000 // len(ITEM))
FILES = {"page.html": PAGE.encode("koi8-r")}
PINNED = ' accept-charset="KOI8-R"'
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


def ungarble(origin, **options):
    return proxy("reverse", origin, "--listen=0=utf-8", **options)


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
    process = psutil.Process(server.pid)
    before = sum(process.cpu_times()[:2])
    done, failed = counts(wrk(server.port, 16, 1))
    assert not failed
    return (sum(process.cpu_times()[:2]) - before) / done * 1e6


def cpu():
    proxies = {"nginx": nginx_charset, "ungarble": ungarble}
    if shutil.which("mitmdump"):
        proxies["mitmproxy"] = mitmproxy
    with nginx("", FILES) as origin, ExitStack() as stack:
        servers = [
            stack.enter_context(start(f"127.0.0.1:{origin.port}")) for start in proxies.values()
        ]
        for server in servers:
            assert ask(server.port, "/page.html").body.decode().replace(PINNED, "") == PAGE
        runs = [list(map(microseconds_per_request, servers)) for _ in range(5)]
        figures = list(map(statistics.median, zip(*runs, strict=True)))
        for name, server, spent in zip(proxies, servers, figures, strict=True):
            resident = psutil.Process(server.pid).memory_info().rss / MEGABYTE
            ratio = spent / figures[0]
            print(
                f"{name:<10} {spent:6.0f} µs a request  {ratio:5.2f}x  {resident:4.0f} MB resident"
            )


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
        process, run = psutil.Process(server.pid), wrk(server.port, 1000, 6)

        def report(when):
            resident = process.memory_info().rss / MEGABYTE
            print(f"{when:<12} {resident:4.0f} MB resident, {process.num_fds():,} descriptors")

        for pause, when in ((2, "after 2 s"), (3.5, "after 5.5 s")):
            time.sleep(pause)
            report(when)
        done, failed = counts(run)
        time.sleep(6)
        report("at rest")
        print(f"1,000 connections: {done:,} requests, {failed} failed")


def stalled():
    chance = random.Random(1)  # repeated text would pack too well
    words = [*RUSSIAN.split(), *(str(number) for number in range(0, 10**6, 99_991))]
    lines = (" ".join(chance.choices(words, k=20)) + f" {chance.random()}" for _ in range(30_000))
    text = "".join(f"<p>{line}</p>\n" for line in lines).encode("koi8-r")
    files = {"200 KB.html": text[:200_000], "5 MB.html": text, "5 MB, gzip.html": text}
    directives = "location ~ gzip { gzip on; gzip_proxied any; }"
    with nginx(directives, files) as origin:
        for name in files:
            with ungarble(f"127.0.0.1:{origin.port}") as server, ExitStack() as stack:
                process, path = psutil.Process(server.pid), "/" + name.replace(" ", "%20")
                ask(server.port, path)
                before = process.memory_info().rss
                for _ in range(200):
                    client = stack.enter_context(socket.socket())
                    # The kernel then takes little, as on a real network.
                    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
                    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 1400)
                    client.connect(("127.0.0.1", server.port))
                    head = f"GET {path} HTTP/1.1\r\nHost: a\r\nAccept-Encoding: gzip\r\n\r\n"
                    client.sendall(head.encode())
                while process.cpu_percent(0.5):
                    pass
                each = (process.memory_info().rss - before) / 200 / MEGABYTE
                print(f"{name.removesuffix('.html'):<12} {each:.2f} MB for each stalled client")


def turns():
    form = {"Content_Type": "application/x-www-form-urlencoded"}
    flags = "--listen=0=cp1251", "--origin-encoding=koi8-r"
    links = "".join(f"<a href=?я{number}>" for number in range(18_000))
    with serving() as origin, proxy("reverse", origin.url, *flags) as server:
        twice = {"Content_Encoding": "gzip, gzip"}
        cases = {
            "3 million empty gzip members": (
                origin.add(gzip.compress(gzip.compress(b"") * 3_000_000), **twice),
            ),
            "18,000 links": (origin.add((RUSSIAN * 20 + links).encode("koi8-r")),),
            "120,000 references": (
                origin.add(
                    (RUSSIAN + "─ " * 120_000).encode("koi8-r"), "text/html; charset=koi8-r"
                ),
            ),
            "16 MB of gzip": (
                origin.add(gzip.compress(FILES["page.html"] * 500), Content_Encoding="gzip"),
            ),
            "a form of 100,000 fields": ("/", b"_charset_=cp1251" + b"&a=%E4%E0" * 100_000),
        }

        def spent():
            threads = Path(f"/proc/{server.pid}/task").glob("*/schedstat")
            return sum(int(each.read_text().split()[0]) for each in threads) / 1e6

        other = http.client.HTTPConnection("127.0.0.1", server.port)
        for name, arguments in cases.items():
            costly = threading.Thread(target=ask, args=(server.port, *arguments), kwargs=form)
            longest, before = 0, spent()
            costly.start()
            while costly.is_alive():
                other.request("OPTIONS", "*", headers={"Max-Forwards": "0"})
                other.getresponse().read()
                longest, before = max(longest, spent() - before), spent()
            print(f"{name:<30} {longest:3.0f} ms")


def crowd():
    resource.setrlimit(
        resource.RLIMIT_NOFILE, (2048, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    )
    with nginx("", FILES) as origin, ExitStack() as stack:
        server = stack.enter_context(ungarble(f"127.0.0.1:{origin.port}", files=1024))
        clients = [stack.enter_context(connect(server.port)) for _ in range(1100)]
        for client in clients:
            client.sendall(b"GET /page.html HTTP/1.1\r\nHost: a\r\n\r\n")
        answers = Counter(int(client.recv(12)[-3:]) for client in clients)
        busy = psutil.Process(server.pid).cpu_percent(1)
        server.terminate()
        print(f"{dict(answers)}; then {busy:.0f}% of a core; {server.stderr.read().decode()!r}")


def leaving():
    has_come, has_gone = threading.Event(), threading.Event()

    def silently(handler):
        has_come.set()
        handler.rfile.read(1)
        has_gone.set()

    with serving() as origin, ungarble(origin.url) as server:
        with connect(server.port) as client:
            client.sendall(f"GET {origin.script(silently)} HTTP/1.1\r\nHost: a\r\n\r\n".encode())
            has_come.wait(10)
        start = time.monotonic()
        has_gone.wait(10)
        print(f"a client's place is free {(time.monotonic() - start) * 1000:.0f} ms after it left")


if __name__ == "__main__":
    parts = {
        "cpu": cpu,
        "memory": memory,
        "load": load,
        "stalled": stalled,
        "turns": turns,
        "crowd": crowd,
        "leaving": leaving,
    }
    for name in sys.argv[1:] or parts:
        parts[name]()
