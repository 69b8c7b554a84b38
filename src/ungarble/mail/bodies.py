"""The body of one text part, with the fields that describe it."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ungarble.mail import transfer
from ungarble.mail.parameters import with_parameter
from ungarble.mail.structure import Entity
from ungarble.mail.texts import Texts
from ungarble.transcode import substitutes, targets
from ungarble.transcode.relabelling import relabel

_SELF_LABELLED = ("text/html", "text/xml", "text/css")
# Signed or encrypted text, and binary files written straight into the text.
_ARMOUR = (b"-----BEGIN PGP ", b"=ybegin ")
_CODE = re.compile(r"<(script|style)\b.*?(?:</\1|\Z)", re.DOTALL | re.IGNORECASE)


def convert_body(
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
