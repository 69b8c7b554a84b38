"""Small pages in several languages, and archives of them."""

import io
import json

from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

RUSSIAN = "Утром над рекой стоял туман, и рыбаки долго ждали, пока выглянет солнце."
GREEK = "Το πρωί η θάλασσα ήταν ήρεμη και οι ψαράδες γύρισαν νωρίς στο λιμάνι."
JAPANESE = "今朝は川の上に霧がかかっていて、漁師たちは日が出るのを長い間待っていました。"
FRENCH = "Ce matin, la brume couvrait la rivière et les pêcheurs ont attendu près du château."
# Too little text to tell its encoding.
DOUBTFUL = b"<p>\xe0\xe1"
PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256))


def html(text, encoding="utf-8", meta=None):
    label = f'<meta charset="{meta}">' if meta else ""
    return f"<!doctype html>{label}<script>var a</script><p>{text}</p>".encode(encoding)


def record(url, body, *headers, status="200 OK", gzip=True):
    """One response, as warcio archives it."""
    output = io.BytesIO()
    writer = WARCWriter(output, gzip=gzip)
    http = StatusAndHeaders(status, list(headers or [("Content-Type", "text/html")]), "HTTP/1.1")
    writer.write_record(
        writer.create_warc_record(url, "response", io.BytesIO(body), len(body), http_headers=http)
    )
    return output.getvalue()


def write_archives(folder, count, pages):
    folder.mkdir()
    body = html("<p>".join([RUSSIAN] * 20), "koi8-r")
    content = b"".join(record(f"http://a.test/{number}", body) for number in range(pages))
    for number in range(count):
        (folder / f"{number}.warc.gz").write_bytes(content)
    return folder


def rows_in(folder):
    return [json.loads(line) for line in (folder / "index.jsonl").read_text("utf-8").splitlines()]


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
