"""One document to one row: detect, decode, extract, and say what became of its labels."""

import os
import re
from contextlib import suppress
from typing import Literal, NamedTuple
from urllib.parse import urljoin

import msgspec

import ungarble
from ungarble.charsets.labels import for_reading
from ungarble.charsets.registry import Charset
from ungarble.corpus.documents import Document, Fault, RowOptions
from ungarble.corpus.extraction import Extract, extract, refresh_in
from ungarble.corpus.layout import EMPTY_ROW, Row
from ungarble.declared.evidence import document_charset
from ungarble.declared.scanner import document_label, header_label, media_type
from ungarble.detection.policy import is_doubtful
from ungarble.detection.result import Detection
from ungarble.explanation.claims import fits
from ungarble.fetch.url_lists import without_credentials
from ungarble.html.parsing import TooManyTagsError
from ungarble.language.identify import language_of

Verdict = Literal["right", "missing", "conflict", "wrong"]

_ASSET_TYPE = re.compile(r"text/css|image/svg\+xml|.*/(?:x-)?(?:java|ecma|j|vb)script.*|.*/wasm")
_ASSET_NAME = re.compile(r"\.(?:css|[cm]?js|svgz?|map|webmanifest)(?:\.gz)?$|[/\\]robots\.txt$")
_MEDIA_TYPE = re.compile("(?:image|audio|video|font)/")
_MEDIA_NAME = re.compile(r"\.(?:png|jpe?g|gif|webp|avif|ico|woff2?|[ot]tf|eot|mp[34]|webm)$")
_SVG = re.compile(rb"\W{0,64}?(?:<[?!][^>]*>\s*)*<svg[\s>]")
# JSON allows these raw, but many readers of lines, such as `str.splitlines`, break at them.
_LINE_BREAKS = "\x85\u2028\u2029"


class Rival(NamedTuple):
    """What tells the encoding with the next best claim to a document's bytes."""

    overruled: Charset | None
    detection: Detection
    body: bytes

    def charset(self) -> Charset | None:
        """Worked out only for the few rows that the report lists."""
        if self.overruled or self.detection.confidence == 1 or not self.detection.alternatives:
            return self.overruled
        return for_reading(self.detection.alternatives[0].encoding)


def make_row(document: Document, group: str, options: RowOptions) -> tuple[Row, Rival | None]:
    media = media_type(document.content_type or "") or None
    row = EMPTY_ROW | {
        "group": group,
        "source": document.source,
        "offset": document.offset,
        "line": document.line,
        "record_id": document.record_id,
        "date": document.date,
        "url": document.url,
        "final_url": document.final_url,
        "redirect": document.redirect,
        "status": document.status,
        "media_type": media,
        "truncated": document.truncated,
        "raw_file": document.raw_file,
    }
    fault, rival = document.fault or _as_asset(document, media or ""), None
    missing = [frame.fault for frame in document.frames if frame.fault]
    if missing and len(missing) == len(document.frames):
        fault = Fault(missing[0].kind, f"no frame could be read: {missing[0].message}")
    if fault is None:
        try:
            rival = _fill(row, document, options)
        except ungarble.NotTextError as error:
            fault = Fault("binary", f"not text: {error.format or 'binary'} data")
        except TooManyTagsError as error:
            fault = Fault("size", str(error))
        except Exception as error:  # one page in a billion must not end a run of days
            fault = Fault("processing", f"{type(error).__name__}: {error}")
    if fault is None and row["redirect"]:
        fault = Fault("redirect", "not a document: it only redirects")
    if fault is not None:
        row["error_kind"], row["error"] = fault
        row["skipped"] = _is_no_failure(fault, document, media or "")
    return row, rival


def _path_of(document: Document) -> str:
    return (document.final_url.partition("?")[0] if document.final_url else document.source).lower()


def _as_asset(document: Document, media: str) -> Fault | None:
    """Style sheets, scripts and drawings are text, but no documents, unless a file is named."""
    is_page = document.is_extracted or media in ("text/html", "application/xhtml+xml")
    if is_page or not (document.is_found or document.url):
        return None
    if _ASSET_TYPE.fullmatch(media):
        return Fault("asset", f"not a document: {media}")
    if name := _ASSET_NAME.search(_path_of(document)):
        return Fault("asset", f"not a document: a {name[0].lstrip('/' + os.sep)} file")
    return Fault("asset", "not a document: SVG") if _SVG.match(document.body, 0, 1024) else None


def _is_no_failure(fault: Fault, document: Document, media: str) -> bool:
    """Whether no text was lost: every crawl holds images and redirects, and misses some images."""
    if fault.kind in ("asset", "revisit"):
        return True
    if not document.is_found or fault.kind not in ("binary", "redirect", "http", "size"):
        return False
    if fault.kind in ("binary", "redirect") or (
        fault.kind == "http" and (document.status or 0) < 400
    ):
        return True
    path = _path_of(document)
    is_typed = _MEDIA_TYPE.match(media) or _ASSET_TYPE.fullmatch(media)
    return bool(is_typed or _MEDIA_NAME.search(path) or _ASSET_NAME.search(path))


def as_line(row: Row) -> bytes:
    try:
        line = msgspec.json.encode(row)
    except UnicodeEncodeError:  # a surrogate, as in a file name that is not UTF-8
        line = msgspec.json.encode(row | _escaped(row))
    texts = [value for value in row.values() if type(value) is str and not value.isascii()]
    for character in {each for text in texts for each in _LINE_BREAKS if each in text}:
        line = line.replace(character.encode(), b"\\u%04x" % ord(character))
    return line + b"\n"


def _escaped(row: Row) -> dict[str, str]:
    texts = {name: value for name, value in row.items() if isinstance(value, str)}
    return {name: text.encode("utf-8", "backslashreplace").decode() for name, text in texts.items()}


def _fill(row: Row, document: Document, options: RowOptions) -> Rival | None:
    found = _extract(document, options)
    title, text, repaired = found.title, found.text, found.repaired
    if document.frames:
        parts = _frames(row, document, options) or [(document, found)]
        text = "\n\n".join(each.text for _, each in parts if each.text)
        repaired |= any(each.repaired for _, each in parts)
        # One frame's encoding has to stand for all: a doubtful one's, or else the longest's.
        document, found = max(parts, key=lambda p: (is_doubtful(p[1].detection), len(p[1].text)))
        title, row["raw_file"] = title or found.title, document.raw_file
    elif document.is_found and (target := refresh_in(document.body, found)):
        with suppress(ValueError):
            target = without_credentials(urljoin(document.url or "", target))
        if target.partition("#")[0] not in ("", document.url):
            row["redirect"] = target
            return None
    body, content_type, detection = document.body, document.content_type, found.detection
    header = header_label(content_type) if content_type else None
    declared = document_label(body, media_type(content_type or "") == "text/html")
    verdict, rival = _judge(header, declared, detection)
    row.update(
        header_label=header,
        document_label=declared,
        encoding=detection.encoding,
        confidence=round(detection.confidence, 6),
        language=language_of(text or title or ""),
        labels=verdict,
        overruled=rival is not None,
        damage=[place._asdict() for place in detection.damage],
        repaired=repaired,
        title=title,
        text=text,
    )
    return Rival(rival, detection, body)


def _frames(row: Row, document: Document, options: RowOptions) -> list[tuple[Document, Extract]]:
    """The frames that have text. One that is missing marks the row as truncated."""
    parts = []
    for frame in document.frames:
        row["truncated"] |= frame.fault is not None
        if frame.fault is None:
            with suppress(ungarble.NotTextError):
                parts.append((frame, _extract(frame, options)))
    return parts


def _extract(document: Document, options: RowOptions) -> Extract:
    return extract(
        document.body,
        main=options.main,
        markdown=options.markdown,
        repair=options.repair,
        content_type=document.content_type,
        content_language=document.content_language,
        url=document.final_url,
        language=options.language,
        encodings=options.encodings,
    )


def _judge(
    header: str | None, declared: str | None, detection: Detection
) -> tuple[Verdict, Charset | None]:
    """How the labels did, and the first of them that was overruled."""
    claims = [for_reading(header) if header else None, document_charset(declared or "")]
    charsets = [charset for charset in claims if charset]
    if detection.basis == "bom" and detection.charset:
        charsets.append(detection.charset)
    wrong = [charset for charset in charsets if not fits(charset, detection)]
    if not wrong:
        return "right" if charsets else "missing", None
    return "wrong" if len(wrong) == len(charsets) else "conflict", wrong[0]
