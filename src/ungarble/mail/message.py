"""One message: inline text and header text go to the target encoding, and no other byte changes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from ungarble.charsets.labels import Target
from ungarble.charsets.registry import Charset
from ungarble.mail import transfer
from ungarble.mail.fields import MAY_HAVE_TEXT, convert_field
from ungarble.mail.parameters import with_parameter
from ungarble.mail.structure import Entity, part_spans
from ungarble.mail.texts import Cause, LeftAloneError, Texts
from ungarble.transcode import substitutes, targets
from ungarble.transcode.edits import Splice, spliced
from ungarble.transcode.relabelling import relabel
from ungarble.transcode.settings import Settings

# Few servers accept more, and a message is held whole.
LARGEST_MESSAGE = 32 << 20
# Each is far past real mail, and bounds the work that one message can cause.
DEEPEST_NESTING = 32
MOST_PARTS = 2000
MOST_HEADER_BYTES = 1 << 20

_SEALED = ("multipart/signed", "multipart/encrypted")
_ENCLOSURES = ("message/rfc822", "message/global")
# These name encodings of their own inside, or must stay as evidence.
_NOT_PROSE = ("rtf", "vcard", "x-vcard", "directory", "rfc822-headers")


_SELF_LABELLED = ("text/html", "text/xml", "text/css")
# Signed or encrypted text, and binary files written straight into the text.
_ARMOUR = (b"-----BEGIN PGP ", b"=ybegin ")
_CODE = re.compile(r"<(script|style)\b.*?(?:</\1|\Z)", re.DOTALL | re.IGNORECASE)


class Left(NamedTuple):
    """A field or part that could not be converted."""

    place: str
    reason: str
    cause: Cause

    def __str__(self) -> str:
        return f"{self.place}: {self.reason}"


class Converted(NamedTuple):
    data: bytes
    charsets: tuple[Charset, ...] = ()
    """What its text was read as, the body's first."""
    left: tuple[Left, ...] = ()
    substituted: int = 0
    is_edited: bool = False
    is_relabelled: bool = False
    """Whether a body was in the target encoding already, under another label or none."""


TOO_LARGE = Left("the message", f"it is larger than {LARGEST_MESSAGE >> 20} MiB", "malformed")


def check_target(target: Target) -> None:
    """Raises ValueError unless line ends and ASCII are themselves in it, as mail needs."""
    if "Aa0=\r\n".encode(targets.body_codec(target)) != b"Aa0=\r\n":
        raise ValueError(f"{target.label} cannot carry mail or lines of text; choose UTF-8")


def convert_message(data: bytes, settings: Settings) -> Converted:
    """`data` is a whole message, or its first lines. Raises ValueError for a target like UTF-16."""
    check_target(settings.target)
    if len(data) > LARGEST_MESSAGE:
        return Converted(data, left=(TOO_LARGE,))
    if b"\n" not in data and b"\r" in data:  # from the classic Mac
        converted = convert_message(data.replace(b"\r", b"\n"), settings)
        return converted._replace(data=converted.data.replace(b"\n", b"\r"))
    walk = _Walk(data, Texts(settings))
    edits = walk.entity(0, len(data), _Place("", 0, (), "text/plain", is_message=True))
    return Converted(
        spliced(data, edits),
        tuple(walk.texts.found),
        tuple(walk.left),
        walk.texts.substituted,
        walk.texts.has_edited,
        walk.texts.has_relabelled,
    )


class _Place(NamedTuple):
    """Where an entity stands in its message."""

    number: str  # as "2.1"; empty for the message itself
    depth: int
    boundaries: tuple[bytes, ...]
    default_media: str
    is_message: bool

    def name(self, field: bytes = b"", whole: str = "the body") -> str:
        words = (field.decode().title(), self.number and f"part {self.number}")
        return " of ".join(filter(None, words)) or whole


class _Walk:
    def __init__(self, data: bytes, texts: Texts) -> None:
        self.texts = texts
        self.left: list[Left] = []
        self._data = data
        self._parts_to_go = MOST_PARTS
        self._header_bytes_to_go = MOST_HEADER_BYTES

    def entity(self, start: int, end: int, place: _Place) -> list[Splice]:
        """The edits of a message or part, in order."""
        try:
            entity = Entity(self._data, start, end, self._header_bytes_to_go)
        except LeftAloneError as error:
            self._leave(place.name(whole="the message"), error)
            return []
        self._header_bytes_to_go -= entity.head_end - start
        label, edits = None, []
        try:
            label = entity.parameters(b"content-type").get("charset")
            edits = self._content(entity, place)
        except LeftAloneError as error:
            self._leave(place.name(), error)
        if edits:
            self._correct_counts(entity, edits)
        old_head = self._data[start : entity.head_end]
        if MAY_HAVE_TEXT.search(old_head):
            self._convert_fields(entity, place, label)
        head = b"".join(entity.fields)
        return edits if head == old_head else [(start, entity.head_end, head), *edits]

    def _content(self, entity: Entity, place: _Place) -> list[Splice]:
        media = entity.token(b"content-type") or place.default_media
        kind, _, subtype = media.partition("/")
        is_container = kind == "multipart" or media in _ENCLOSURES
        is_prose = kind == "text" and subtype not in _NOT_PROSE
        if not (is_container or is_prose) or media in _SEALED or _is_attachment(entity):
            return []
        if is_prose:
            return self._text(entity, place, media)
        if entity.token(b"content-transfer-encoding") not in transfer.UNENCODED:
            return []
        if place.depth >= DEEPEST_NESTING:
            raise LeftAloneError(f"it is nested more than {DEEPEST_NESTING} deep")
        if kind == "multipart":
            return self._parts(entity, place, subtype)
        inner = place._replace(depth=place.depth + 1, default_media="text/plain", is_message=True)
        return self.entity(entity.body_start, entity.end, inner)

    def _text(self, entity: Entity, place: _Place, media: str) -> list[Splice]:
        old = self._data[entity.body_start : entity.end]
        body = _convert_body(entity, old, media, self.texts, place.boundaries)
        if body is None:
            return []
        if place.is_message and b"mime-version" not in entity.names:
            entity.put(b"MIME-Version", "1.0")
        return [(entity.body_start, entity.end, body)]

    def _parts(self, entity: Entity, place: _Place, subtype: str) -> list[Splice]:
        boundary = entity.parameters(b"content-type").get("boundary", "").rstrip(" \t")
        if not boundary:
            raise LeftAloneError("it is a multipart without a boundary")
        boundaries = (*place.boundaries, boundary.encode("latin-1"))
        default_media = "message/rfc822" if subtype == "digest" else "text/plain"
        edits: list[Splice] = []
        for index, (start, end) in enumerate(part_spans(self._data, entity, boundaries[-1]), 1):
            self._parts_to_go -= 1
            if self._parts_to_go < 0:
                raise LeftAloneError(f"the message has more than {MOST_PARTS:,} parts")
            number = f"{place.number}.{index}".lstrip(".")
            inner = _Place(number, place.depth + 1, boundaries, default_media, is_message=False)
            edits += self.entity(start, end, inner)
        return edits

    def _convert_fields(self, entity: Entity, place: _Place, label: str | None) -> None:
        """A doubtful field gets a second try, since a later one may settle it."""
        waiting = [index for index, each in enumerate(entity.fields) if MAY_HAVE_TEXT.search(each)]
        for is_last_try in (False, True):
            indexes, waiting = waiting, []
            for index in indexes:
                name, field, found = entity.names[index], entity.fields[index], self.texts.found
                likely = found[0].label if found else label
                try:
                    entity.fields[index] = convert_field(
                        name, field, self.texts, likely, entity.newline
                    )
                except LeftAloneError as error:
                    if error.cause == "doubtful" and not is_last_try:
                        waiting.append(index)
                    else:
                        self._leave(place.name(name), error)

    def _correct_counts(self, entity: Entity, edits: list[Splice]) -> None:
        """Some mailbox readers find the next message by Content-Length."""
        for name, count in ((b"content-length", len), (b"lines", _line_count)):
            if entity.names.count(name) == 1 and (old := entity.number(name)) is not None:
                growth = sum(count(new) - count(self._data[at:end]) for at, end, new in edits)
                entity.put(name, str(max(old + growth, 0)))

    def _leave(self, place: str, error: LeftAloneError) -> None:
        self.left.append(Left(place, str(error), error.cause))


def _line_count(data: bytes) -> int:
    return data.count(b"\n")


def _is_attachment(entity: Entity) -> bool:
    """What has a file name is a file, even where it is shown inline."""
    return (
        entity.token(b"content-disposition") not in ("", "inline")
        or "filename" in entity.parameters(b"content-disposition")
        or "name" in entity.parameters(b"content-type")
    )


def _convert_body(
    entity: Entity, body: bytes, media: str, texts: Texts, boundaries: Sequence[bytes]
) -> bytes | None:
    """The new body, or None if the part needs no change. The entity's fields are put right."""
    label = entity.parameters(b"content-type").get("charset")
    encoding = entity.token(b"content-transfer-encoding")
    content = transfer.decode(body, encoding)
    if any(armour in content for armour in _ARMOUR):
        return None
    original, charset = texts.read(content, label, media)
    text = texts.edited(original)
    if charset.is_ascii and text == original:
        return None
    if media in _SELF_LABELLED:
        text = relabel(text.encode(), texts.target, as_html=media == "text/html").decode()
    if not texts.is_written(text, content):
        is_html = media == "text/html" and _takes_references(text, texts)
        content = texts.write(text, substitutes.character_reference if is_html else None)
        body, new_encoding = transfer.encode(content, body, encoding, entity.newline, boundaries)
        entity.remove(b"content-md5")
    elif texts.names_target(label):
        return None
    else:
        texts.has_relabelled = True
        new_encoding = encoding if encoding not in ("", "7bit") or body.isascii() else "8bit"
    content_type = entity.value(b"content-type") or media
    entity.put(
        b"Content-Type", with_parameter(content_type, "charset", f"charset={texts.target.label}")
    )
    if new_encoding != encoding:
        entity.put(b"Content-Transfer-Encoding", new_encoding)
    return body


def _takes_references(html: str, texts: Texts) -> bool:
    """In a script or a style sheet, `&#8364;` would not be read as a character."""
    if texts.names_target("utf-8"):
        return False
    return all(targets.fits(texts.target, code[0]) for code in _CODE.finditer(html))
