"""The files and web pages that the manual's shell examples name."""

import gzip
import io
import re
import shutil
from pathlib import Path

from warcio.warcwriter import WARCWriter

from tests.canned_server import response

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"

RUSSIAN = "Сегодня утром мы долго гуляли по городу."
PAGE = (
    '<!DOCTYPE html><html><head><meta charset="utf-8"><title>Новости</title></head>'
    f'<body><p>{RUSSIAN}</p><a href="/news/1">Далее</a></body></html>'
).encode()
MISLABELLED = f'<html><head>\n<meta charset="koi8-r"></head>\n<p>{RUSSIAN}</p>'.encode("cp1251")
MENU = '<meta charset="utf-8"><title>Café de la Gare – menü</title>'.encode()
ORDERS = "Orléans;crème fraîche et gâteau à la fraise\nNîmes;pâté de la région\n".encode()
MAILBOX = f"From anna Mon Jan  4 09:00:00 1999\nFrom: anna@example.org\n\n{RUSSIAN}\n"
UTF8_HTML = "Content-Type: text/html; charset=utf-8"


def publish(site):
    """Put the pages of example.org on a `CannedServer`."""
    for path in ("/", "/news/1", f"{site.url}/"):  # a proxy may be asked for the whole address
        site.serve(path, response(PAGE, UTF8_HTML))
    site.serve("/menu", response(MENU, "Content-Type: text/html; charset=iso-8859-1"))
    sitemap = f"<urlset><url><loc>{site.url}/</loc></url></urlset>"
    site.serve("/sitemap.xml", response(sitemap.encode(), "Content-Type: application/xml"))


def lay_out(folder, site):
    for name in ("subtitles", "exports"):
        shutil.copytree(EXAMPLES, folder / name)
    for name in ("customers.csv", "film.srt"):
        shutil.copy(EXAMPLES / name, folder)
    files = {
        "notes.txt": RUSSIAN.encode("koi8-r"),
        "old.log.gz": gzip.compress(RUSSIAN.encode("cp866")),
        "Inbox.mbox": MAILBOX.encode("koi8-r"),
        "crawl.warc.gz": _warc(),
        "site.toml": _options().encode(),
        "unzipped/cafÃ© crÃ¨me.txt": b"",
        "archive/letter.txt": RUSSIAN.encode("cp1251"),
        "archive/orders.csv": ORDERS + "Besançon;comté affiné\n".encode("cp1252"),
        "archive/photo.png": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(17),
        "public/index.html": PAGE,
        **dict.fromkeys(("page.html", "saved.html", "site/a.html", "saved-pages/a"), MISLABELLED),
        **dict.fromkeys(("russian.txt", "greek.txt", "news.txt", "sites.txt"), site.url.encode()),
    }
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)


def _options():
    """The proxy's page shows this file, so that it is tried too."""
    page = (ROOT / "docs" / "proxy.md").read_text("utf-8")
    return re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1].replace("/var/log/ungarble/", "")


def _warc():
    archive, answer = io.BytesIO(), io.BytesIO(response(PAGE, UTF8_HTML))
    writer = WARCWriter(archive)
    writer.write_record(writer.create_warc_record("http://example.org/", "response", answer))
    return archive.getvalue()
