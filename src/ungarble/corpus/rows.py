"""One document to one row: detect, decode, extract, and say what became of its labels."""

from typing import Literal

import orjson

import ungarble
from ungarble.charsets.labels import for_reading
from ungarble.charsets.registry import Charset
from ungarble.corpus.documents import Document, Fault, Options
from ungarble.corpus.layout import FORMAT, Row
from ungarble.declared.evidence import document_charset
from ungarble.declared.scanner import document_label, header_label, media_type
from ungarble.detection.result import Detection
from ungarble.explanation.claims import fits
from ungarble.html.parsing import TooManyTagsError
from ungarble.html.text import read
from ungarble.language.identify import language_of

Verdict = Literal["right", "missing", "conflict", "wrong"]

# Every row has every field, in this order. The types are Arrow's.
FIELDS = {
    "format": "int16",
    "group": "string",
    "source": "string",
    "offset": "int64",
    "url": "string",
    "final_url": "string",
    "status": "int32",
    "header_label": "string",
    "document_label": "string",
    "encoding": "string",
    "confidence": "float64",
    "language": "string",
    "labels": "string",
    "overruled": "bool",
    "damage": "ranges",
    "repaired": "bool",
    "error": "string",
    "error_kind": "string",
    "raw_file": "string",
    "text_file": "string",
    "title": "string",
    "text": "large_string",
}
_EMPTY: Row = dict.fromkeys(FIELDS) | {
    "format": FORMAT,
    "overruled": False,
    "damage": (),
    "repaired": False,
}
# JSON allows these raw, but many readers of lines, such as `str.splitlines`, break at them.
_LINE_BREAKS = "\x85\u2028\u2029"


def make_row(document: Document, group: str, options: Options) -> tuple[Row, Charset | None]:
    """The row, and the encoding with the next best claim to the document, if any has one."""
    row = _EMPTY | {
        "group": group,
        "source": document.source,
        "offset": document.offset,
        "url": document.url,
        "final_url": document.final_url,
        "status": document.status,
        "raw_file": document.raw_file,
    }
    fault, rival = document.fault, None
    if fault is None:
        try:
            rival = _fill(row, document, options)
        except ungarble.NotTextError as error:
            fault = Fault("binary", f"not text: {error.format or 'binary'} data")
        except TooManyTagsError as error:
            fault = Fault("size", str(error))
        except Exception as error:  # one page in a billion must not end a run of days
            fault = Fault("processing", f"{type(error).__name__}: {error}")
    if fault is not None:
        row["error_kind"], row["error"] = fault
    return row, rival


def as_line(row: Row) -> bytes:
    try:
        line = orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE)
    except orjson.JSONEncodeError:  # a surrogate, as in a file name that is not UTF-8
        line = orjson.dumps(row | _escaped(row), option=orjson.OPT_APPEND_NEWLINE)
    texts = [value for value in row.values() if type(value) is str and not value.isascii()]
    for character in {each for text in texts for each in _LINE_BREAKS if each in text}:
        line = line.replace(character.encode(), b"\\u%04x" % ord(character))
    return line


def _escaped(row: Row) -> dict[str, str]:
    texts = {name: value for name, value in row.items() if isinstance(value, str)}
    return {name: text.encode("utf-8", "backslashreplace").decode() for name, text in texts.items()}


def _fill(row: Row, document: Document, options: Options) -> Charset | None:
    body, content_type = document.body, document.content_type
    detection = ungarble.detect(
        body,
        content_type=content_type,
        content_language=document.content_language,
        url=document.final_url,
        language=options.language,
        encodings=options.encodings,
    )
    title, text = read(body, detection, content_type, main=options.main)
    if options.repair:
        mended = title and ungarble.repair(title), ungarble.repair(text)
        row["repaired"] = mended != (title, text)
        title, text = mended
    header = header_label(content_type) if content_type else None
    declared = document_label(body, media_type(content_type or "") == "text/html")
    verdict, overruled = _judge(header, declared, detection)
    row.update(
        header_label=header,
        document_label=declared,
        encoding=detection.encoding,
        confidence=round(detection.confidence, 6),
        language=language_of(text or title or ""),
        labels=verdict,
        overruled=overruled is not None,
        damage=[place._asdict() for place in detection.damage],
        title=title,
        text=text,
    )
    if overruled is None and detection.confidence < 1 and detection.alternatives:
        return for_reading(detection.alternatives[0].encoding)
    return overruled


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
