"""Content-Transfer-Encoding: off a body, and on again (RFC 2045)."""

from __future__ import annotations

import binascii
import re
from collections.abc import Sequence

from ungarble.mail.texts import LeftAloneError

BASE64, QUOTED = "base64", "quoted-printable"
UNENCODED = ("", "7bit", "8bit", "binary")
LONGEST_LINE = 998
LONGEST_ENCODED_LINE = 76

_PADDED_BREAK = re.compile(rb"=[ \t]++(?=\r?\n)")


def decode_base64(encoded: bytes) -> bytes:
    """Strictly, since a lenient reader would turn a mailing list's footer into noise."""
    digits = encoded.translate(None, b" \t\r\n").rstrip(b"=")
    try:
        return binascii.a2b_base64(digits + b"=" * (-len(digits) % 4), strict_mode=True)
    except binascii.Error:
        raise LeftAloneError("its base64 is broken") from None


def decode_quoted(encoded: bytes, *, in_header: bool = False) -> bytes:
    if b"= " in encoded or b"=\t" in encoded:
        encoded = _PADDED_BREAK.sub(b"=", encoded)
    if b"==" in encoded:  # which binascii would read as one sign
        encoded = re.sub(rb"=(?==)", b"=3D", encoded)
    return binascii.a2b_qp(encoded, header=in_header)


def decode(body: bytes, encoding: str) -> bytes:
    if encoding == BASE64:
        return decode_base64(body)
    if encoding == QUOTED:
        return decode_quoted(body)
    if encoding not in UNENCODED:
        raise LeftAloneError(f"the transfer encoding {encoding[:40]!r} is unknown")
    return body


def encode(
    content: bytes, old: bytes, encoding: str, newline: bytes, boundaries: Sequence[bytes]
) -> tuple[bytes, str]:
    """The body that takes the place of `old`, and its encoding: the same one, if that is safe."""
    if encoding in UNENCODED:
        # Only a body that had high bytes shows that they get through.
        fits = content.isascii() or encoding in ("8bit", "binary") or not old.isascii()
        if fits and b"\0" not in content and _is_safe(content, old, LONGEST_LINE, boundaries):
            is_named = content.isascii() or encoding == "binary"
            return content, encoding if is_named else "8bit"
    # A mailbox's quoting must stay where its reader can undo it.
    if encoding == QUOTED or (encoding != BASE64 and b">From " in content):
        body = _quoted(content, old, newline)
        is_exact = binascii.a2b_qp(body) == content
        if is_exact and _is_safe(body, b"", LONGEST_ENCODED_LINE, boundaries):
            return body, QUOTED
    digits = binascii.b2a_base64(content, newline=False)
    starts = range(0, len(digits), LONGEST_ENCODED_LINE)
    body = newline.join([digits[start : start + LONGEST_ENCODED_LINE] for start in starts])
    if encoding == BASE64:
        return body + old[len(old.rstrip()) :], BASE64
    return body + newline * old.endswith(b"\n"), BASE64


def _quoted(content: bytes, old: bytes, newline: bytes) -> bytes:
    body = binascii.b2a_qp(content)
    if b"\n" not in content:  # else binascii has followed the content's line ends
        body = body.replace(b"\n", newline)
    if old.endswith(b"\n") and not body.endswith(b"\n"):
        body += b"=" + newline
    return body


def _is_safe(body: bytes, old: bytes, longest: int, boundaries: Sequence[bytes]) -> bool:
    """Whether no line is too long, and no new one would end the part or start another message."""
    if max(map(len, body.splitlines()), default=0) > longest:
        return False
    openings = (b"From ", *(b"--" + boundary for boundary in boundaries))
    return all(_lines_with(body, each) <= _lines_with(old, each) for each in openings)


def _lines_with(body: bytes, opening: bytes) -> int:
    return body.count(b"\n" + opening) + body.startswith(opening)
