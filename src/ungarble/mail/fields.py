"""Header fields: raw 8-bit text, encoded words (RFC 2047) and file names (RFC 2231)."""

from __future__ import annotations

import binascii
import re
from collections.abc import Callable, Iterator
from urllib.parse import unquote_to_bytes

from ungarble.mail import transfer
from ungarble.mail.parameters import Parameter, extended, parse_parameters, with_parameter
from ungarble.mail.structure import LONGEST_FIELD_LINE, folded, unfolded
from ungarble.mail.texts import LeftAloneError, Texts

LONGEST_WORD = 75
SHORTEST_WORD = 40  # room for a label and any one character, however long the field's name
SECTION_BYTES = 16  # of a file name: escaped, and with its label, a section then fits on a line

# Any other field may be read by a program, or be part of a signature, and is never touched.
_FREE_TEXT = frozenset(
    b"subject comments organization organisation summary thread-topic content-description".split()
)
_ADDRESSES = frozenset(
    b"""from to cc bcc reply-to sender resent-from resent-to resent-cc resent-bcc resent-sender
    disposition-notification-to return-receipt-to mail-followup-to mail-reply-to list-id
    keywords""".split()
)
_FILE_NAMES = {b"content-type": "name", b"content-disposition": "filename"}

MAY_HAVE_TEXT = re.compile(rb"[\x1b\x80-\xff]|=\?|\*=")
_WORD = r"=\?([^?\s*]{1,40}+)(?:\*[\w-]*+)?\?([bBqQ])\?([ ->@-~]*+)\?="
_ENCODED_WORD = re.compile(_WORD)
_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_ADDRESS_TOKEN = re.compile(
    rf"{_WORD}|{_QUOTED}|\((?:[^()\\]|\\.|\([^()]*+\))*+\)|<[^<>]*+>|\[[^][]*+\]|\\?."
)
_QUOTED_PAIR = re.compile(r"\\(.)")
_PLAIN_OPENING = re.compile(r"(?:(?:[!-<>-~]{1,60}+) )*+")
_LINE_BREAKS = re.compile(r"[\r\n\0]+")
_NEEDLESS_SHIFT = b"\x1b(B\x1b"  # where two words of ISO-2022-JP meet


def convert_field(
    name: bytes, field: bytes, texts: Texts, label: str | None, newline: bytes
) -> bytes:
    """The field with its text in the target encoding. `label` is for raw bytes, which have none."""
    value, rewriter = unfolded(field), _Rewriter(texts, len(name))
    rewrite: Callable[[str], str]
    if name in _ADDRESSES:
        rewrite = rewriter.addresses
    elif name in _FILE_NAMES and not value.lower().startswith(b"multipart/"):
        rewrite = lambda text: rewriter.file_name(text, _FILE_NAMES[name])  # noqa: E731
    elif name in _FREE_TEXT or (name.startswith(b"x-") and b"@" not in value):
        rewrite = rewriter.free_text
    else:
        return field
    new_value = rewrite(rewriter.read_raw(value, label))
    if not rewriter.has_changed:
        return field
    if not (new_value.isascii() or value.decode(errors="replace").encode() == value):
        raise LeftAloneError("it has 8-bit bytes where no encoded word may stand")
    new_field = folded(field.partition(b":")[0], new_value.encode().decode("latin-1"), newline)
    return new_field if field.endswith(b"\n") else new_field.removesuffix(newline)


class _Rewriter:
    """Rewrites one field. If all its text was in the target encoding, the result is not needed."""

    def __init__(self, texts: Texts, name_length: int) -> None:
        self.has_changed = False
        self._texts = texts
        self._first_line_room = max(LONGEST_FIELD_LINE - name_length - len(": "), SHORTEST_WORD)

    def read_raw(self, value: bytes, label: str | None) -> str:
        """Before any parsing: the second byte of a character may look like a quote or a comma."""
        if value.isascii() and b"\x1b" not in value:
            return value.decode()
        text, charset = self._texts.read(value, label)
        is_lawful = self._texts.names_target("utf-8") and text.encode() == value  # RFC 6532
        self.has_changed |= not charset.is_ascii and not is_lawful
        return text

    def free_text(self, value: str) -> str:
        text = self._decoded(value)
        opening = _PLAIN_OPENING.match(text)  # "Re: [list] " stays readable to simple filters
        plain = opening.end() if opening else 0
        return text[:plain] + self._words(text[plain:], min(self._first_line_room, LONGEST_WORD))

    def addresses(self, value: str) -> str:
        """Only display names and comments change."""
        output: list[str] = []
        run: list[str] = []
        for token in (*(found[0] for found in _ADDRESS_TOKEN.finditer(value)), ""):
            if token in ("", ",", ":", ";") or (token[0] in "<(" and len(token) > 1):
                is_name = token.startswith("<") or "@" not in run
                output.append(self._phrase(run) if is_name else "".join(run))
                output.append(self._comment(token) if token.startswith("(") else token)
                run = []
            else:
                run.append(token)
        return "".join(output)

    def file_name(self, value: str, name: str) -> str:
        forms = [each for each in parse_parameters(value) if each.name == name]
        sections = [each for each in forms if each.section is not None]
        chosen = sorted(sections, key=lambda each: each.section or 0) or forms
        chosen = chosen if sections else sorted(chosen, key=lambda each: not each.is_escaped)[:1]
        if any(each.is_escaped for each in chosen):
            text, language = self._extended(chosen)
        else:
            text, language = self._decoded("".join(each.value for each in chosen)), ""
        if not text:
            return value
        pieces = self._texts.write_in_pieces(text, SECTION_BYTES)
        return with_parameter(value, name, extended(name, self._label, language, pieces))

    @property
    def _label(self) -> str:
        return self._texts.target.label

    def _extended(self, sections: list[Parameter]) -> tuple[str, str]:
        """The text and its language. Only the first section names the charset."""
        values, label, language = [each.value for each in sections], None, ""
        if sections[0].is_escaped and values[0].count("'") >= 2:
            label, language, values[0] = values[0].split("'", 2)
        if not all(map(str.isascii, values)):
            raise LeftAloneError("its file name mixes escapes with raw bytes")
        data = b"".join(
            unquote_to_bytes(value) if each.is_escaped else value.encode()
            for each, value in zip(sections, values, strict=True)
        )
        return self._finished(self._read(data, label)), re.sub(r"[^\w-]", "", language)

    def _phrase(self, tokens: list[str]) -> str:
        written = "".join(tokens)
        if _is_plain(written):
            return written
        bare = (_unquoted(token) if token[0] == '"' and token[1:] else token for token in tokens)
        words = self._words(self._decoded("".join(bare).strip(" \t")), LONGEST_WORD)
        return f" {words} "

    def _comment(self, token: str) -> str:
        if _is_plain(token):
            return token
        return f"({self._words(self._decoded(_unquoted(token)), LONGEST_WORD - len('(),'))})"

    def _decoded(self, value: str) -> str:
        pieces = (
            piece if isinstance(piece, str) else self._read(*piece) for piece in _pieces(value)
        )
        return self._finished("".join(pieces))

    def _read(self, data: bytes, label: str | None) -> str:
        text, charset = self._texts.read(data, label)
        is_right = self._texts.names_target(label) and self._texts.is_written(text, data)
        self.has_changed |= not charset.is_ascii and not is_right
        return text

    def _finished(self, text: str) -> str:
        edited = self._texts.edited(text)
        self.has_changed |= edited != text
        return _LINE_BREAKS.sub(" ", edited)

    def _words(self, text: str, longest: int) -> str:
        room = (longest - len(f"=?{self._label}?B??=")) // 4 * 3
        return " ".join(
            f"=?{self._label}?B?{binascii.b2a_base64(piece, newline=False).decode()}?="
            for piece in self._texts.write_in_pieces(text, room)
        )


def _is_plain(text: str) -> bool:
    return text.isascii() and not _ENCODED_WORD.search(text)


def _unquoted(token: str) -> str:
    return _QUOTED_PAIR.sub(r"\1", token[1:-1])


def _pieces(value: str) -> Iterator[str | tuple[bytes, str]]:
    """Plain text, and the bytes and label of each run of words: mailers split characters."""
    run: list[bytes] = []
    label, end = "", 0
    for word in _ENCODED_WORD.finditer(value):
        between = value[end : word.start()]
        is_adjacent = bool(run) and not between.strip(" \t")
        if run and not (is_adjacent and word[1].lower() == label):
            yield _joined(run), label
            run = []
        if not is_adjacent:
            yield between
        label, end, payload = word[1].lower(), word.end(), word[3].encode()
        if word[2] in "bB":
            run.append(transfer.decode_base64(payload))
        else:
            run.append(transfer.decode_quoted(payload, in_header=True))
    if run:
        yield _joined(run), label
    yield value[end:]


def _joined(run: list[bytes]) -> bytes:
    return b"".join(run).replace(_NEEDLESS_SHIFT, b"\x1b")
