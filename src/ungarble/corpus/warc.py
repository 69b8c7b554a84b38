"""The documents of a WARC file. Damage costs the records that it touches, and no others."""

import re
import zlib
from collections.abc import Generator, Iterator
from io import SEEK_END, BytesIO
from typing import BinaryIO

from fastwarc.stream_io import ChunkedReader
from fastwarc.warc import ArchiveIterator, WarcRecord, WarcRecordType

import ungarble
from ungarble.corpus.documents import Document, Fault, http_fault, size_fault
from ungarble.fetch.decompression import DecompressionError, Decompressor, TooLargeError

_NAME = re.compile(r"\.(?:warc|wet)(?:\.(?:gz|zst|lz4))?(?:\.open)?$", re.IGNORECASE)
_LENGTH = re.compile(r"[0-9]{1,18}")  # FastWARC takes anything else for 0
_WITH_CONTENT = (WarcRecordType.response, WarcRecordType.resource, WarcRecordType.conversion)
# Crawlers file their own logs and look-ups under these schemes.
_BOOKKEEPING = ("dns:", "metadata:", "urn:", "whois:")
_MAX_HEADER_BYTES = 256 * 1024
_GZIP, _OPENING = b"\x1f\x8b\x08", b"WARC/1."
_BLOCK = 1024 * 1024
# Enough of a gzip member to get its first few bytes out.
_PROBE = 4096
_CUT = Fault("archive", "the archive is cut short here; download it again")
_NO_LENGTH = Fault("archive", "the record's header is cut short, or has no length")


def has_archive_name(path: str) -> bool:
    return _NAME.search(path.partition("?")[0] if "://" in path else path) is not None


def opens_as_archive(head: bytes) -> bool:
    try:
        if head.startswith(_GZIP):
            head = zlib.decompressobj(wbits=31).decompress(head, len(_OPENING))
    except zlib.error:
        return False
    return head.startswith(_OPENING)


def documents(file: BinaryIO, source: str, max_bytes: int) -> Iterator[Document]:
    if not (opening := file.read(len(_GZIP))):
        yield Document(source, fault=Fault("archive", "the archive is empty; download it again"))
        return
    is_gzip = opening == _GZIP
    start: int | None = 0
    while start is not None:
        file.seek(start)
        last, error = yield from _until_damage(file, source, max_bytes)
        if error is None:
            if is_gzip and _ends_in_a_stub(file, start if last is None else last):
                yield Document(source, fault=_CUT)
            return
        if last is not None or start == 0:  # else this is the damage that was just reported
            place = "at its start" if last is None else f"after the record at byte {last:,}"
            yield Document(source, fault=Fault("archive", f"not valid WARC {place} ({error})"))
        start = _next_record(file, (start if last is None else last) + 1, is_gzip)


def _until_damage(
    file: BinaryIO, source: str, max_bytes: int
) -> Generator[Document, None, tuple[int | None, OSError | None]]:
    """Returns how far the reading is known to have got, and the error that stopped it."""
    last, document = None, None
    try:
        for record in ArchiveIterator(file, parse_http=False, max_header_len=_MAX_HEADER_BYTES):
            last = record.stream_pos
            if document := _document(record, source, max_bytes):
                yield document
    except OSError as error:
        if not _is_damage(error):
            raise
        return last, error
    is_end_reported = document is not None and document.fault in (_CUT, _NO_LENGTH)
    return file.seek(0, SEEK_END) if is_end_reported else last, None


def _is_damage(error: OSError) -> bool:
    """Whether FastWARC objects to the bytes, as against a disk or a network that failed."""
    return type(error) is OSError and error.errno is None


def _document(record: WarcRecord, source: str, max_bytes: int) -> Document | None:
    url = (record.headers.get("WARC-Target-URI") or "").strip("<>") or None
    document = Document(source, url, url, offset=record.stream_pos)
    if not _LENGTH.fullmatch(record.headers.get("Content-Length") or ""):
        document.fault = _NO_LENGTH
    elif record.record_type not in _WITH_CONTENT or (url or "").startswith(_BOOKKEEPING):
        return document if _skip(record, document) else None
    elif record.content_length > max_bytes:
        document.fault = size_fault(max_bytes)
        _skip(record, document)
    elif record.is_http:
        _read_response(record, document, max_bytes)
    else:
        document.content_type = record.headers.get("Content-Type")
        _read_payload(record, document)
    return document


def _skip(record: WarcRecord, document: Document) -> bool:
    """Pass over a record's content. True if the archive ends inside it."""
    if is_cut := record.content_length > record.consume():
        document.fault = _CUT
    return is_cut


def _read_payload(record: WarcRecord, document: Document) -> None:
    document.body = record.reader.read()
    if len(document.body) < record.content_length:
        document.fault = _CUT


def _read_response(record: WarcRecord, document: Document, max_bytes: int) -> None:
    try:
        # FastWARC's own decoding has no limit, and one bad chunk would end the whole archive.
        record.parse_http(auto_decode="none", max_header_len=_MAX_HEADER_BYTES, quirks_mode=True)
    except OSError as error:
        if not _is_damage(error):
            raise
        document.fault = Fault("archive", f"the record is not valid HTTP ({error})")
        return
    headers = record.http_headers
    document.status = headers.status_code
    document.content_type = ", ".join(headers.get_multiple("Content-Type")) or None
    document.content_language = headers.get("Content-Language")
    _read_payload(record, document)
    if document.fault is None and document.status is not None:
        document.fault = http_fault(document.status, headers.reason_phrase)
    if document.fault is None:
        if "chunked" in (headers.get("Transfer-Encoding") or "").lower():
            _dechunk(document)
        if codings := headers.get_multiple("Content-Encoding"):
            _decompress(document, ",".join(codings), max_bytes)


def _dechunk(document: Document) -> None:
    """Some crawlers store a body as it was meant, and keep the headers of how it was sent."""
    if re.match(rb"[0-9A-Fa-f]+(?:[ ;].*)?\r?\n", document.body):
        try:
            document.body = ChunkedReader(BytesIO(document.body)).read()
        except OSError:
            document.fault = Fault("archive", "the body's chunks are damaged or cut short")


def _decompress(document: Document, codings: str, max_bytes: int) -> None:
    try:
        decompressor = Decompressor(codings, limit=max_bytes)
        body = b"".join(decompressor.feed(document.body))
        decompressor.finish()
        document.body = body
    except TooLargeError:
        document.fault = size_fault(max_bytes)
    except DecompressionError as error:
        if ungarble.detect(document.body).encoding is None:  # else it was stored decompressed
            document.fault = Fault("archive", str(error))


def _ends_in_a_stub(file: BinaryIO, last: int) -> bool:
    """FastWARC ends in silence at a gzip member that is too short to give a header."""
    file.seek(last)
    block = file.read(_BLOCK)
    if not block.startswith(_GZIP):  # compressed as a whole, so records have no offsets
        return False
    decompressor = Decompressor("gzip")
    try:
        while block:
            for _ in decompressor.feed(block):
                pass
            block = file.read(_BLOCK)
        # A stub of one byte is known for a member's start only when its second follows.
        list(decompressor.feed(_GZIP[1:2]))
        decompressor.finish()
    except DecompressionError:
        return True
    return False


def _next_record(file: BinaryIO, start: int, is_gzip: bool) -> int | None:
    """The offset of the first record from `start` on."""
    mark = re.compile(re.escape(_GZIP) if is_gzip else rb"WARC/1\.\d\r?\n")
    while True:
        file.seek(start)
        if not (block := file.read(_BLOCK + _PROBE)):
            return None
        for found in mark.finditer(block):
            at = found.start()
            if at < _BLOCK and opens_as_archive(block[at : at + _PROBE]):
                return start + at
        start += _BLOCK
