"""A reader for each file format. Each yields passages that may still hold inline markup.

Only UTF-8 is read: a file in a legacy encoding could be somebody's test case.
"""

import json
import re
import struct
import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

_MO_MAGIC_LITTLE_ENDIAN = b"\xde\x12\x04\x95"
_QM_MAGIC_LENGTH = 16
_QM_MESSAGES_SECTION = 0x69
_QM_END, _QM_TRANSLATION = 1, 3
_QM_NULL_STRING = 0xFFFFFFFF

_PARAGRAPH = re.compile(r'<(p|title)\b[^>]*>(.*?)</\1>|<div class="para">(.*?)</div>', re.S)
_FLUENT_VALUE = re.compile(r"\s*(?:([\w.-]+)\s*=|\*?\[[\w-]+\])?\s*(.*)")
_FLUENT_SETTING = re.compile(r"key$|style$|width$", re.I)
_CLDR_TEXT_ELEMENTS = frozenset(
    {"annotation", "day", "displayName", "exemplarCity", "language", "month", "relative"}
    | {"relativeTimePattern", "territory", "unitPattern"}
)


def utf8_or_nothing(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return ""


def read_lines(path: Path) -> Iterator[str]:
    yield from utf8_or_nothing(path.read_bytes()).splitlines()


def read_wrapped(path: Path) -> Iterator[str]:
    """Plain text or fortunes, hard-wrapped, with a blank line or `%` between paragraphs."""
    text = utf8_or_nothing(path.read_bytes()).replace("\r", "")
    for paragraph in re.split(r"\n[%\s]*\n|\n\s+(?:--|—)", text):
        yield re.sub(r"\s*\n\s*", " ", paragraph)


def read_pinyin_annotated(path: Path) -> Iterator[str]:
    """Dasher's Chinese, where `<pinyin>` precedes each ambiguous character."""
    yield re.sub(r"<[^<>]*>", "", utf8_or_nothing(path.read_bytes()))


def read_mediawiki(path: Path) -> Iterator[str]:
    for message in json.loads(path.read_bytes()).values():
        if isinstance(message, str):
            yield message


def read_gettext(path: Path) -> Iterator[str]:
    """The translations in a compiled catalogue (.mo), with every plural form."""
    data = path.read_bytes()
    order = "<" if data.startswith(_MO_MAGIC_LITTLE_ENDIAN) else ">"
    count, originals, translations = struct.unpack_from(order + "3I", data, 8)
    for index in range(count):
        (original_length,) = struct.unpack_from(order + "I", data, originals + 8 * index)
        length, start = struct.unpack_from(order + "2I", data, translations + 8 * index)
        if original_length:  # The empty message is the catalogue's header.
            yield from utf8_or_nothing(data[start : start + length]).split("\0")


def read_qt(path: Path) -> Iterator[str]:
    """The translations in a compiled Qt catalogue (.qm)."""
    data = path.read_bytes()
    for section, messages in _qt_records(data[_QM_MAGIC_LENGTH:]):
        if section == _QM_MESSAGES_SECTION:
            for kind, value in _qt_records(messages):
                if kind == _QM_TRANSLATION:
                    yield value.decode("utf-16-be")


def _qt_records(data: bytes) -> Iterator[tuple[int, bytes]]:
    position = 0
    while position < len(data):
        if data[position] == _QM_END:
            position += 1
            continue
        kind, length = struct.unpack_from(">BI", data, position)
        start = position + 5
        position = start if length == _QM_NULL_STRING else start + length
        yield kind, data[start:position]


def read_firefox(path: Path) -> Iterator[str]:
    """The Fluent and .properties messages in a language pack (.xpi)."""
    with zipfile.ZipFile(path) as archive:
        for name in sorted(archive.namelist()):
            if name.endswith((".ftl", ".properties")):
                yield from _fluent_values(utf8_or_nothing(archive.read(name)))


def _fluent_values(text: str) -> Iterator[str]:
    for line in text.splitlines():
        match = _FLUENT_VALUE.match(line)
        if match and not line.startswith("#") and not _FLUENT_SETTING.search(match[1] or ""):
            yield match[2]


def read_paragraphs(path: Path) -> Iterator[str]:
    """The paragraphs and titles of an HTML or Mallard page."""
    for match in _PARAGRAPH.finditer(utf8_or_nothing(path.read_bytes())):
        yield re.sub(r"[ \t\r\n]+", " ", match[2] or match[3] or "")


def read_cldr(path: Path) -> Iterator[str]:
    """Names of places, dates, units and everyday things."""
    for element in ElementTree.parse(path).iter():
        if element.tag in _CLDR_TEXT_ELEMENTS and element.text:
            yield from element.text.split(" | ")


def read_rime_phrases(path: Path) -> Iterator[str]:
    """The entries of an input method's dictionary that are long enough to be phrases."""
    for line in read_lines(path):
        phrase, tab, _ = line.partition("\t")
        if tab and len(phrase) >= 4:
            yield phrase


def read_hunspell(path: Path) -> Iterator[str]:
    """The stems in a .dic file."""
    for line in read_lines(path):
        yield re.split(r"[/\s]", line, maxsplit=1)[0]
