"""The documents of a WARC, ARC or WACZ file: each record's HTTP response, checked and unwrapped."""

import hashlib
import re
import zipfile
import zlib
from base64 import b32encode, b64encode, urlsafe_b64encode
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO, cast
from urllib.parse import quote, urljoin

import ungarble
from ungarble.corpus import records
from ungarble.corpus.documents import Document, Fault, http_fault, size_fault
from ungarble.corpus.records import ArchiveRecord, Records
from ungarble.fetch.decompression import DecompressionError, Decompressor, TooLargeError
from ungarble.fetch.framing import END_OF_HEAD
from ungarble.fetch.url_lists import without_credentials

_NAME = re.compile(r"\.(?:(?:w?arc|wet)(?:\.(?:gz|zst|lz4))?(?:\.open)?|wacz)$", re.IGNORECASE)
_ZIP = b"PK\x03\x04"
_WITH_CONTENT = ("response", "resource", "conversion", "revisit")
_MOST_LEVELS = 4  # of WACZ files within one another
# Crawlers file their own logs and look-ups under these schemes.
_BOOKKEEPING = ("dns:", "metadata:", "urn:", "whois:")
_STATUS_LINE = re.compile(rb"[\r\n]*HTTP\w?/[\d.]+ +(\d{3})\b *([^\r\n]*)", re.IGNORECASE)
_CHUNK_SIZE = re.compile(rb"(?:\r?\n)?([0-9A-Fa-f]{1,16})(?:[ \t;][^\r\n]*)?\r?\n")
_CUT_CHUNK_SIZE = re.compile(rb"\r?\n?[0-9A-Fa-f]*(?:[ \t;][^\r\n]*)?\r?")
_WHOLE_RANGE = re.compile(r"bytes 0-(\d{1,18})/(\d{1,18})")
_UNDECODED = re.compile("[\udc80-\udcff]+")
_DIGESTS = ("md5", "sha1", "sha256", "sha512")


def has_archive_name(path: str) -> bool:
    return _NAME.search(path.partition("?")[0] if "://" in path else path) is not None


def documents(file: BinaryIO, source: str, max_bytes: int, level: int = 0) -> Iterator[Document]:
    is_zip = file.read(len(_ZIP)) == _ZIP
    file.seek(0)
    if not is_zip:
        return _in_archive(file, source, max_bytes)
    if level == _MOST_LEVELS:
        fault = Fault("archive", f"more than {_MOST_LEVELS} WACZ files lie within one another")
        return iter([Document(source, fault=fault)])
    return _in_wacz(file, source, max_bytes, level)


def is_wacz(path: str) -> bool:
    with (
        suppress(zipfile.BadZipFile, NotImplementedError, ValueError),
        zipfile.ZipFile(path) as zipped,
    ):
        return "datapackage.json" in zipped.namelist()
    return False


def _in_wacz(file: BinaryIO, source: str, max_bytes: int, level: int) -> Iterator[Document]:
    faults = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)
    try:
        zipped = zipfile.ZipFile(file)
    except faults:
        yield Document(source, fault=Fault("archive", f"not a whole WACZ file: {records.CUT}"))
        return
    names = [name for name in zipped.namelist() if has_archive_name(name)]
    if not names:
        yield Document(source, fault=Fault("archive", "this zip file holds no WARC file"))
    for name in names:
        try:
            with zipped.open(name) as inner:
                yield from documents(
                    cast(BinaryIO, inner), f"{source}#{name}", max_bytes, level + 1
                )
        except faults as error:
            yield Document(f"{source}#{name}", fault=Fault("archive", f"damaged: {error}"))


def _in_archive(file: BinaryIO, source: str, max_bytes: int) -> Iterator[Document]:
    for record in Records(file, max_bytes):
        fields = record.fields
        url = _address(fields.get("warc-target-uri", "").strip("<>")) or None
        has_content = fields.get("warc-type", "").lower() in _WITH_CONTENT
        if record.fault or (has_content and not (url or "").startswith(_BOOKKEEPING)):
            document = Document(source, url, url, offset=record.offset, is_found=True)
            document.date, document.record_id = (
                fields.get("warc-date"),
                fields.get("warc-record-id"),
            )
            _read(record, document, max_bytes)
            if document.body or not record.is_cut:
                yield document
        if record.is_cut:
            yield Document(source, fault=Fault("archive", records.CUT))


def _address(url: str) -> str:
    if not url.isascii():
        url = _UNDECODED.sub(lambda raw: quote(raw[0], errors="surrogateescape"), url)
    return without_credentials(url) if "@" in url else url


def _read(record: ArchiveRecord, document: Document, max_bytes: int) -> None:
    if record.fault:
        document.fault = Fault("archive", record.fault)
        return
    fields, headers = record.fields, {}
    document.body, document.content_type = record.block, fields.get("content-type")
    is_http = (document.content_type or "").lower().startswith("application/http")
    if is_http or fields["warc-type"].lower() == "response":
        headers = _take_headers(document, is_http)
    if is_http and record.is_cut and document.status is None:  # within the status line
        document.body = b""
    if fields["warc-type"].lower() == "revisit":
        document.fault = _as_revisit(fields)
        return
    document.is_extracted = fields["warc-type"].lower() == "conversion"
    payload = document.body
    is_marked = record.is_cut or "warc-truncated" in fields or "warc-segment-number" in fields
    document.truncated = is_marked
    if record.length > max_bytes:
        document.fault = document.fault or size_fault(max_bytes)
        return
    dechunked = _unwrap(document, headers, max_bytes) if document.fault is None else None
    if is_marked:
        return
    if digest := fields.get("warc-block-digest"):
        is_sound = _has_digest(digest, record.block)
    else:  # writers disagree on which form of the body is the payload
        digest, forms = fields.get("warc-payload-digest", ""), (payload, dechunked, document.body)
        is_sound = dechunked is None or any(_has_digest(digest, each or b"") for each in forms)
    if not is_sound:
        document.fault = Fault("archive", "the record does not match its digest: it is damaged")


def _as_revisit(fields: dict[str, str]) -> Fault:
    """A crawler does not store a page again that it has already. The digest is of that copy."""
    url = _address(fields.get("warc-refers-to-target-uri", "").strip("<>"))
    date = fields.get("warc-refers-to-date")
    earlier = f" of {url}" * bool(url) + f" from {date}" * bool(date)
    return Fault("revisit", f"not stored again: the same as an earlier capture{earlier}")


def _has_digest(digest: str, content: bytes) -> bool:
    """True also for a digest of a kind that cannot be checked."""
    name, _, value = digest.partition(":")
    if (name := name.lower().replace("-", "")) not in _DIGESTS:
        return True
    actual = hashlib.new(name, content, usedforsecurity=False).digest()
    written = value.strip(" =").encode("ascii", "replace")
    return (
        written.upper() == b32encode(actual).rstrip(b"=")
        or written.lower() == actual.hex().encode()
        or written in (b64encode(actual).rstrip(b"="), urlsafe_b64encode(actual).rstrip(b"="))
    )


def _take_headers(document: Document, is_http: bool) -> dict[str, str]:
    """Take the final response's head off the body. The oldest servers sent none."""
    block, start, headers = document.body, 0, {}
    while line := _STATUS_LINE.match(block, start):
        end = END_OF_HEAD.search(block, line.end(), start + records.MAX_HEADER_BYTES)
        if end is None and len(block) - start > records.MAX_HEADER_BYTES:
            document.fault = Fault("archive", "the record is not valid HTTP: its header has no end")
            return {}
        start = end.end() if end else len(block)
        headers = records.parse_fields(block[line.end() : start].decode("latin-1"))
        document.status = int(line[1])
        document.fault = http_fault(document.status, line[2].decode("latin-1"))
        if document.status >= 200:
            break
    if is_http or document.status is not None:
        document.body, document.content_type = block[start:], headers.get("content-type")
        document.content_language = headers.get("content-language")
    if 300 <= (document.status or 0) < 400 and (location := headers.get("location")):
        with suppress(ValueError):
            location = location.encode("latin-1").decode("utf-8", "surrogateescape")
            document.redirect = _address(urljoin(document.url or "", location))
    return headers


def _unwrap(document: Document, headers: dict[str, str], max_bytes: int) -> bytes:
    """Undo chunking and compression, and give the body as it was between the two.

    Some crawlers store a body as it was meant, and keep the headers of how it was sent.
    """
    transfer = headers.get("transfer-encoding", "").lower()
    if "chunked" in transfer and _CHUNK_SIZE.match(document.body):
        _dechunk(document)
    dechunked = document.body
    codings = f"{headers.get('content-encoding', '')},{transfer}"
    if codings not in (",", ",chunked") and document.fault is None:
        _decompress(document, codings, max_bytes)
    elif not transfer:
        document.truncated |= len(dechunked) < (records.length_in(headers) or 0)
    if document.status == 206:
        span = _WHOLE_RANGE.match(headers.get("content-range", ""))
        document.truncated |= span is None or int(span[1]) + 1 < int(span[2])
    return dechunked


def _dechunk(document: Document) -> None:
    sent, body, at = document.body, bytearray(), 0
    while (line := _CHUNK_SIZE.match(sent, at)) and (size := int(line[1], 16)):
        at = min(line.end() + size, len(sent))
        body += sent[line.end() : at]
    document.body = bytes(body)
    if line is None and _CUT_CHUNK_SIZE.fullmatch(sent, at):
        document.truncated = True
    elif line is None:
        document.fault = Fault("archive", "the body's chunks are damaged")


def _decompress(document: Document, codings: str, max_bytes: int) -> None:
    try:
        decompressor = Decompressor(codings, limit=max_bytes)
        body = b"".join(decompressor.feed(document.body))
    except TooLargeError:
        document.fault = size_fault(max_bytes)
    except DecompressionError as error:
        if ungarble.detect(document.body).encoding is None:  # else it was stored decompressed
            document.fault = Fault("archive", str(error))
    else:
        if decompressor.is_complete or body or ungarble.detect(document.body).encoding is None:
            document.body = body
            document.truncated |= not decompressor.is_complete
