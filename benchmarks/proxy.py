"""The HTTP proxy beside nginx's charset module: CPU time, memory and load.

Everything runs on loopback, for a fixed time, against an nginx origin.

cpu     20 real pages in one-byte encodings, spread over the sizes above 1 KB, each under
        `wrk -t1 -c16`: the proxy's CPU time for a request, and the median of the pages' ratios.
        nginx is told the encoding and converts to UTF-8. ungarble detects it, with a true header
        and with no label at all, for a program and for a browser. The output is checked first.
memory  Peak resident size while 1 GB of KOI8-R text goes to a client slower than the origin.
load    1,000 connections for 6 s; memory and descriptors meanwhile, and afterwards.
stalled Resident size for each of 200 clients that ask for text and read none of it.
turns   The longest that one costly exchange holds the loop: the proxy's CPU time between two
        answers to another client, which asks without a pause.
crowd   1,100 connections under `ulimit -n 1024`: the answers, and what is printed.
leaving How long the place of a client stays taken after it has left a silent origin.

Name some of these to run only them. Needs nginx and wrk, and `../shared/data` for `cpu`.
"""

import gzip
import http.client
import random
import re
import resource
import signal
import socket
import statistics
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import psutil

from benchmarks import cases
from tests.proxy.http.origin import RUSSIAN, ask, connect, serving
from tests.proxy.http.programs import nginx, program, proxy
from ungarble.charsets import labels

ITEM = f'<div class="item"><a href="/news?id=7&amp;page=2">Новости</a><p>{RUSSIAN}</p></div>\n'
TOP = '<!doctype html><title>Река</title><form action="/find"><input name="q"></form>\n'
PAGE = TOP + ITEM * (30_000 // len(ITEM))
FILES = {"page.html": PAGE.encode("koi8-r")}
MEGABYTE = 10**6
SLOW_CLIENT_RATE = 150 * MEGABYTE

REAL_PAGES = 20
CLIENTS = {
    "program": {},
    "browser": {"User-Agent": "Mozilla/5.0", "Accept": "text/html,*/*", "Accept-Language": "en"},
}


def real_pages():
    pages = [
        case
        for case in cases.real_files()[0]
        if case.text and b"<html" in case.data[:1000].lower() and len(case.data) > 1000
        if len(case.text) == len(case.data) and not case.data.isascii()
        if case.encoding != "iso8859-8"  # visual Hebrew is never converted
    ]
    pages.sort(key=lambda case: len(case.data))
    return [pages[(2 * at + 1) * len(pages) // (2 * REAL_PAGES)] for at in range(REAL_PAGES)]


def nginx_charset(origin, encodings):
    """It takes the encoding from the first part of the path."""
    maps, places = [], []
    for name in encodings:
        pairs = (
            f"{byte:02X} {bytes([byte]).decode(name, 'replace').encode().hex()};"
            for byte in range(128, 256)
        )
        maps.append(f"charset_map {name} utf-8 {{ {' '.join(pairs)} }}")
        places.append(f"location /{name}- {{ source_charset {name}; proxy_pass http://origin; }}")
    return nginx(
        "charset utf-8; override_charset on; proxy_http_version 1.1;"
        f'proxy_set_header Connection ""; {" ".join(places)}',
        outside=" ".join(maps)
        + f"upstream origin {{ server {origin}; keepalive 32; keepalive_requests 1000000000; }}",
    )


def ungarble(origin, **options):
    return proxy("reverse", origin, "--listen=0=utf-8", **options)


def wrk(port, connections, seconds, path="/page.html", fields=None):
    command = [program("wrk"), "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=20s"]
    command += [f"-H{name}: {value}" for name, value in (fields or {}).items()]
    url = f"http://127.0.0.1:{port}{path}"
    return subprocess.Popen([*command, url], stdout=subprocess.PIPE, text=True)


def counts(run):
    """Requests done, and failed."""
    report = run.communicate()[0]
    faults = " ".join(re.findall(r"(?:Socket errors|3xx responses):(.*)", report))
    return int(re.search(r"(\d+) requests in", report)[1]), sum(
        map(int, re.findall(r"\d+", faults))
    )


def seconds_spent(server):
    threads = Path(f"/proc/{server.pid}/task").glob("*/schedstat")
    return sum(int(each.read_text().split()[0]) for each in threads) / 1e9


def microseconds_per_request(server, path, fields=None):
    before = seconds_spent(server)
    run = wrk(server.port, 16, 1, path, fields)
    time.sleep(0.5)
    run.send_signal(signal.SIGINT)  # its own durations are whole seconds
    done, failed = counts(run)
    assert not failed
    return (seconds_spent(server) - before) / done * 1e6


def cpu():
    pages = {f"{case.encoding}-{number}": case for number, case in enumerate(real_pages())}
    encodings = {case.encoding for case in pages.values()}
    files = {f"{name}.true.html": case.data for name, case in pages.items()}
    files |= {f"{name}.html": cases.undeclared(case).data for name, case in pages.items()}
    headers = " ".join(
        f"location ~ ^/{name}-.*true {{ charset {labels.for_reading(name).label}; }}"
        for name in encodings
    )
    kinds = {
        "labelled": (".true.html", "program"),
        "unlabelled": (".html", "program"),
        "browser": (".true.html", "browser"),
    }
    with (
        nginx(headers, files) as origin,
        nginx_charset(f"127.0.0.1:{origin.port}", encodings) as peer,
        ungarble(f"127.0.0.1:{origin.port}") as ours,
    ):
        print(f"{'µs a request':<24}{'nginx':>8}", *(f"{kind:>11}" for kind in kinds))
        ratios = []
        for name, case in pages.items():
            letters = re.sub(r"[\0-\x7f]", "", case.text)
            for server, ending in ((peer, ".html"), (ours, ".html"), (ours, ".true.html")):
                text = ask(server.port, f"/{name}{ending}").body.decode()
                assert set(re.sub(r"[\0-\x7f]", "", text)) <= set(letters), name
            theirs = microseconds_per_request(peer, f"/{name}.html")
            spent = [
                microseconds_per_request(ours, f"/{name}{ending}", CLIENTS[client])
                for ending, client in kinds.values()
            ]
            ratios.append([each / theirs for each in spent])
            title = f"{case.encoding}, {len(case.data) / 1000:.0f} KB"
            print(f"{title:<24}{theirs:8.0f}", *(f"{each:11.0f}" for each in spent))
        medians = map(statistics.median, zip(*ratios, strict=True))
        print(f"{'median ratio':<32}", *(f"{each:11.2f}" for each in medians))
        for name, server in (("nginx", peer), ("ungarble", ours)):
            print(
                f"{name}: {psutil.Process(server.pid).memory_info().rss / MEGABYTE:.0f} MB resident"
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
        costly_ones = {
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
            return seconds_spent(server) * 1000

        other = http.client.HTTPConnection("127.0.0.1", server.port)
        for name, arguments in costly_ones.items():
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
