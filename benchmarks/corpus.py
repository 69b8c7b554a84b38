"""The corpus builder beside the pipelines that people write by hand.

    python -m benchmarks.corpus [warc] [options] [cores] [memory] [urls]     (default: warc options)

Inputs are the real pages of ../shared/data, drawn so that a third are in a legacy encoding, and
served or archived as `text/html` with no charset. Each pipeline runs as a process of its own,
start-up included, and writes JSON Lines. A text is right if it equals what the same pipeline
extracts from the page decoded with its true encoding. The best of three runs counts.
"""

import asyncio
import gzip
import json
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import NamedTuple

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
ARCHIVE_BYTES = 50_000_000  # of pages, before compression
URLS = 1000
RUNS = 3
ENVIRONMENT = os.environ | {"no_proxy": "*", "PYTHONDONTWRITEBYTECODE": ""}

WARC_PEER = """
import json, sys
from fastwarc.warc import ArchiveIterator, WarcRecordType
from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.encoding import bytes_to_str, detect_encoding
with open(sys.argv[1], "w", encoding="utf-8") as out:
    for path in sys.argv[2:]:
        for record in ArchiveIterator(open(path, "rb"), WarcRecordType.response):
            body = record.reader.read()
            text = extract_plain_text(bytes_to_str(body, detect_encoding(body)))
            row = {"url": record.headers["WARC-Target-URI"], "text": text}
            out.write(json.dumps(row, ensure_ascii=False) + "\\n")
"""
URL_PEER = """
import json, sys, chardet, requests
from bs4 import BeautifulSoup
with open(sys.argv[1], "w", encoding="utf-8") as out, requests.Session() as session:
    for url in open(sys.argv[2]).read().split():
        body = session.get(url).content
        html = body.decode(chardet.detect(body)["encoding"] or "utf-8", "replace")
        row = {"url": url, "text": BeautifulSoup(html, "html.parser").get_text()}
        out.write(json.dumps(row, ensure_ascii=False) + "\\n")
"""
# Started from a small process, since on Linux a child's peak memory begins at its parent's.
METER = """
import resource, subprocess, sys
code = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(code, used.ru_utime + used.ru_stime, used.ru_maxrss)
"""


class Page(NamedTuple):
    body: bytes
    encoding: str


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float


def load_pages():
    listing = map(json.loads, (DATA / "real.jsonl").read_text("utf-8").splitlines())
    return [
        Page((DATA / "real" / each["file"]).read_bytes(), each["encoding"])
        for each in listing
        if each["kind"] == "html"
    ]


def draws(pages):
    """Endless page numbers, every third of a legacy page."""
    modern = [n for n, page in enumerate(pages) if page.encoding in ("ascii", "utf-8", "utf-8-sig")]
    legacy = sorted(set(range(len(pages))) - set(modern))
    choice = random.Random(0).choice
    while True:
        yield from (choice(modern), choice(modern), choice(legacy))


def write_archives(pages, folder, count):
    members = []
    for number, page in enumerate(pages):
        http = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n" + page.body
        head = (
            f"WARC/1.1\r\nWARC-Type: response\r\nWARC-Target-URI: http://pages.test/{number}\r\n"
            f"Content-Type: application/http; msgtype=response\r\n"
            f"Content-Length: {len(http)}\r\n\r\n"
        )
        members.append(gzip.compress(head.encode() + http + b"\r\n\r\n", 6))
    paths, numbers = [folder / f"{n}.warc.gz" for n in range(count)], draws(pages)
    for path in paths:
        with path.open("wb") as file:
            size = 0
            while size < ARCHIVE_BYTES:
                file.write(members[number := next(numbers)])
                size += len(pages[number].body)
    return paths


def measure(*arguments, output=None, runs=RUNS):
    costs = []
    for _ in range(runs):
        if output and output.exists():  # moved, since ext4 is slow to reuse what was just deleted
            output.rename(Path(tempfile.mkdtemp(dir=output.parent)) / "old")
        started = time.perf_counter()
        command = [sys.executable, "-S", "-c", METER, sys.executable, *arguments]
        code, cpu, peak = subprocess.check_output(command, env=ENVIRONMENT).split()
        assert code in (b"0", b"1")
        costs.append(Cost(float(cpu), time.perf_counter() - started, int(peak) / 1024))
    return Cost(*map(min, zip(*costs, strict=True)))


def ours(folder, *arguments, runs=RUNS):
    output = folder / "corpus"
    return measure("-m", "ungarble", "corpus", *arguments, "-o", output, output=output, runs=runs)


def share_right(path, pages, extract):
    truths = [
        extract(page.body.decode(page.encoding, "replace").lstrip("\ufeff")) for page in pages
    ]
    with path.open("rb") as file:
        rows = map(json.loads, file)
        right = [row["text"] == truths[int(row["url"].rpartition("/")[2])] for row in rows]
    return len(right), sum(right) / len(right)


def warc(pages, archives, folder):
    from resiliparse.extract.html2text import extract_plain_text

    from ungarble.html import direction, text

    def own_text(html):
        words = text.extract(html, "text/html").text
        return direction.logical(words) if direction.is_visual(words) else words

    archives = archives[:10]
    peer = measure("-c", WARC_PEER, folder / "peer.jsonl", *archives)
    own = ours(folder, *archives, "--jobs", "1")
    for name, cost, path, extract in (
        ("FastWARC + resiliparse", peer, "peer.jsonl", extract_plain_text),
        ("ungarble corpus", own, "corpus/index.jsonl", own_text),
    ):
        rows, right = share_right(folder / path, pages, extract)
        megabytes = len(archives) * ARCHIVE_BYTES / 1e6
        rate = f"{rows / cost.cpu:,.0f} pages and {megabytes / cost.cpu:.0f} MB"
        print(f"{name:24} {right:.1%} right, {rate} a CPU second, {peer.cpu / cost.cpu:.2f}x")


def options(pages, archives, folder):
    plain = ours(folder, archives[0], "--jobs", "1", runs=1)
    for option in ("--markdown", "--main", "--contexts=people"):
        cost = ours(folder, archives[0], "--jobs", "1", option, runs=1)
        print(f"{option}: {cost.cpu / plain.cpu:.1f} times the CPU time of plain text")


def cores(pages, archives, folder):
    one, two = (ours(folder, *archives[:10], "--jobs", jobs) for jobs in "12")
    for name, cost in (("one core", one), ("two cores", two)):
        print(f"{name}: {cost.wall:.1f} s ({cost.cpu:.1f} s of CPU), {one.wall / cost.wall:.2f}x")


def memory(pages, archives, folder):
    for count in (2, 20):
        joined = folder / "joined.warc.gz"
        joined.write_bytes(b"".join(path.read_bytes() for path in archives[:count]))
        peak = ours(folder, joined, runs=1).megabytes
        print(f"one archive of {count * ARCHIVE_BYTES / 1e6:,.0f} MB: peak memory {peak:.0f} MB")


def urls(pages, archives, folder):
    async def answer(reader, writer):
        while (head := await reader.read(65536)) and (path := head.split()[1]):
            name = path.rpartition(b"/")[2]
            body = pages[int(name)].body if name.isdigit() else b""
            writer.write(
                b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: %d\r\n\r\n%s"
                % (len(body), body)
            )

    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(asyncio.start_server(answer, "127.0.0.1", 0))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    site, numbers = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", draws(pages)
    listing = folder / "urls.txt"
    listing.write_text("".join(f"{site}/{n}/{next(numbers)}\n" for n in range(URLS)))
    peer = measure("-c", URL_PEER, folder / "peer.jsonl", listing, runs=1)
    own = ours(folder, listing, "--delay", "0")
    print(
        f"{URLS:,} URLs: requests + chardet + BeautifulSoup {peer.wall:.1f} s, ungarble corpus "
        f"{own.wall:.2f} s, {peer.wall / own.wall:.1f}x ({peer.cpu / own.cpu:.1f}x in CPU time)"
    )


def main():
    parts = {part.__name__: part for part in (warc, options, cores, memory, urls)}
    pages = load_pages()
    with tempfile.TemporaryDirectory() as folder:
        archives = write_archives(pages, Path(folder), 20)
        for name in sys.argv[1:] or ("warc", "options"):
            parts[name](pages, archives, Path(folder))


if __name__ == "__main__":
    main()
