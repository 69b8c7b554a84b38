"""Send a document on: converted, only labelled, or as it came.

A body that has been seen whole is sent with its length. A longer one is converted piece by piece.
Either way, little is kept for a client that has stopped reading.
"""

from __future__ import annotations

import asyncio
from collections.abc import Iterator
from functools import lru_cache
from time import monotonic

from ungarble.charsets import labels
from ungarble.charsets.labels import Target
from ungarble.charsets.registry import Charset
from ungarble.declared.scanner import find_declarations, find_word, header_label
from ungarble.detection.plans import Plan
from ungarble.proxy.http import fields, negotiation, rewriting
from ungarble.proxy.http.bodies import Backlog, LongText
from ungarble.proxy.http.documents import INHERITING, Payload
from ungarble.proxy.http.messages import Reply
from ungarble.proxy.http.rewriting import PAGES, Rewriter, with_true_labels
from ungarble.proxy.serving import say
from ungarble.transcode.forms import target_of
from ungarble.transcode.targets import UTF8, extends_ascii
from ungarble.transcode.transcoder import Transcoder, to_utf8

REPLACED_FIELD = "Ungarble-Replaced"
SMALL = 64 << 10  # a body up to this size is converted and sent at once
LONGEST_TURN = 0.005  # seconds of work, before other exchanges get theirs

# A large body takes several times its size while it is converted. No client is waited for in here.
_one_at_a_time = asyncio.Lock()
_NOTHING = Backlog(b"")
_charset_named = lru_cache(256)(labels.for_reading)


class PayloadSender:
    """`choices` are the encodings that the client takes, best first."""

    def __init__(self, document: Payload, reply: Reply, choices: tuple[Target, ...]) -> None:
        self._document = document
        self._reply = reply
        self._choices = (UTF8,) if document.may_change and document.is_utf8_only else choices
        self._head = document.response.fields
        self._body = document.body
        self._backlog = _NOTHING
        self._stream: tuple[LongText, Rewriter] | None = None  # for a long body that is converted
        request = document.request
        # Other methods than GET have had their effect by now.
        is_harmless = request.method == "GET" and document.response.status == 200
        self._may_refuse = is_harmless and request.listener.target is None

    async def run(self) -> None:
        document, reply, has_prefix = self._document, self._reply, False
        if document.may_change and document.response.status not in (204, 206, 304):
            self._announce()
            has_prefix = document.request.method != "HEAD" and await document.peek()
        if self._body.size <= SMALL:
            await self._begin(has_prefix)
        else:
            async with _one_at_a_time:
                await self._begin(has_prefix)
        if self._stream is not None:
            await self._go_on_converting(*self._stream)
            return
        while self._backlog:
            await reply.drain()
            reply.write(self._backlog.take())
        connection, message = document.response.connection, document.response.message
        while message.pieces or not message.is_complete:
            await reply.drain()
            reply.write(await connection.read(message))
        reply.end()

    def _announce(self) -> None:
        """Set the fields that hold whatever the body turns out to be."""
        document = self._document
        if not document.is_only_labelled:
            self._head["Accept-Ranges"] = "none"
        is_for_browser = document.request.sender != "program"
        if document.kind in PAGES or (is_for_browser and document.kind not in INHERITING):
            fields.add_vary(self._head, "Accept")  # it tells browsers, scripts and programs apart
        if document.request.method == "HEAD":
            self._head["Content-Type"] = fields.with_charset(document.content_type, None)
            if not document.is_only_labelled:
                self._forget_bytes(None)

    async def _begin(self, has_prefix: bool) -> None:
        """Send the head, and as much of what has been read as the client takes at once."""
        document, made = self._document, None
        plan = document.examine() if has_prefix else None
        if document.own and not document.is_only_labelled:
            self._choices, self._may_refuse = (document.own,), False
        if plan is None:
            document.note_unchanged()
        elif document.is_only_labelled:
            self._label_unconverted()
            made = await self._edit_fragment(plan)
        elif document.kind == "data" and document.found.encoding == "utf-8" and not plan.is_mixed:
            self._label(UTF8.label)  # not even checked: a calendar may fold a line in a character
        elif document.stream is not None:
            await self._begin_converting(document.stream)
        else:
            made = await self._convert_whole(plan)
        self._reply.source, document.stream = plan.label if plan else None, None
        if self._stream is not None:
            return
        data = self._body.take_raw()
        if made is not None:
            target, data = made
            self._forget_bytes(target)
            self._head["Content-Length"] = str(len(data))
        elif not data:
            data = document.response.connection.take(document.response.message)
        self._start(data[:SMALL])
        if len(data) > SMALL:
            self._backlog = backlog = Backlog(data[SMALL:])
            while backlog and not self._reply.is_blocked:
                self._reply.write(backlog.take())
            backlog.pack()

    # A body that has been seen whole. These give None if its bytes stay as they are.

    async def _convert_whole(self, plan: Plan) -> tuple[Target, bytes] | None:
        document, needle = self._document, self._document.gateway.needle
        assert document.kind is not None
        if document.is_in_own:
            own, data = self._choices[0], self._body.prefix
            is_true = self._has_true_labels(own)
            is_modern = document.request.is_from_modern_browser  # whose forms need no marker
            may_edit = needle and (not is_modern or find_word(data, needle, 0) >= 0)
            if is_true and not may_edit:
                return self._as_made(own, data)
            editor = document.editor(own)
            rewriter = Rewriter(
                document.kind, own, editor, is_encoded=True, keeps_labels=is_true, records_code=True
            )
            output = await _paced(rewriter.feed(data, final=True))
        else:
            text = self._in_utf8(plan, final=True)
            is_plain = (
                self._choices and self._choices[0].name == UTF8.name and document.kind in PAGES
            )
            if is_plain and not rewriting.needs_editing(text, document.kind, needle):
                return self._as_made(UTF8, with_true_labels(text, UTF8, document.kind == "html"))
            rewriter, output = await self._first_fit(text, final=True)
        if rewriter.code:
            output = rewriter.with_new_hashes(self._head, output)
        if rewriter.lost:
            self._head[REPLACED_FIELD] = str(rewriter.lost)
        return self._as_made(rewriter.target, output)

    def _as_made(self, target: Target, output: bytes) -> tuple[Target, bytes] | None:
        if not (self._document.is_left_to_guess and extends_ascii(target)):
            self._label(target.label)
        return None if output == self._body.prefix else (target, output)

    def _has_true_labels(self, own: Target) -> bool:
        claims = find_declarations(self._body.prefix, self._document.kind == "html")
        return all(_charset_named(claim[1]) in (None, own.charset) for claim in claims)

    async def _edit_fragment(self, plan: Plan) -> tuple[Target, bytes] | None:
        """HTML for a script gets its links and forms edited, and keeps its encoding."""
        if self._document.kind != "html" or not self._body.is_whole or plan.is_mixed:
            return None
        editor = self._document.editor((*self._choices, UTF8)[0])
        if editor is None or plan.charset is None or not plan.charset.extends_ascii:
            return None
        own, is_encoded = target_of(plan.charset), editor.only_moves
        rewriter = Rewriter("html", own, editor, is_encoded=is_encoded, keeps_labels=True)
        text = self._body.prefix if is_encoded else self._in_utf8(plan, final=True)
        output = await _paced(rewriter.feed(text, final=True))
        return (rewriter.target, output) if rewriter.has_edited else None

    # A body that is too long for that.

    async def _begin_converting(self, stream: LongText) -> None:
        if not (rewriter := await self._start_long(stream)):
            return
        self._stream, body = (stream, rewriter), self._body
        self._backlog = backlog = Backlog(body.prefix)
        body.take_raw()
        while backlog and not self._reply.is_blocked:
            await self._send_piece(stream, rewriter, backlog.take(), body.is_live and not backlog)
        backlog.pack()

    async def _go_on_converting(self, stream: LongText, rewriter: Rewriter) -> None:
        reply, backlog, is_paused, final = self._reply, self._backlog, self._body.is_live, False
        while not final:
            await reply.drain()
            if not backlog:
                piece = await self._body.next()
                backlog, is_paused, final = Backlog(piece or b""), piece is None, piece == b""
                del piece
            await self._send_piece(
                stream, rewriter, backlog.take(), is_paused and not backlog, final
            )
        reply.end()
        reply.source = stream.detection.label
        if rewriter.lost:  # too late for a header field
            notice = f"{rewriter.lost:,} characters that {reply.target} lacks were sent as ?"
            say(f"{self._document.request.client_host}: {notice}")

    async def _start_long(self, stream: LongText) -> Rewriter | None:
        """Choose the encoding by the prefix, and send the head. None if the bytes can stay."""
        document, found, prefix = self._document, self._document.found, self._body.prefix
        has_hashes = document.kind in PAGES and rewriting.has_hashes(self._head, prefix)
        if has_hashes and not document.own:  # no script may change once its hash has gone
            self._choices = (UTF8,)
        target = (*self._choices, UTF8)[0]
        is_alike = found.label == target.label and stream.is_settled and not found.plan.is_mixed
        is_alike &= document.own is None or target.charset.is_utf8  # the rest may be mixed
        if is_alike or self._may_refuse or len(self._choices) != 1 or document.kind == "xml":
            trial, output = await self._first_fit(self._in_utf8(found.plan, False), final=False)
            target = trial.target
            is_alike = is_alike and trial.editor is None and prefix.startswith(output)
        self._label(target.label)
        if is_alike:
            return None
        self._forget_bytes(target)
        self._start(b"")
        rewriter = self._rewriter(target)
        rewriter.edits_code = not has_hashes
        return rewriter

    async def _send_piece(
        self,
        stream: LongText,
        rewriter: Rewriter,
        data: bytes,
        is_paused: bool,
        final: bool = False,
    ) -> None:
        was_settled = stream.is_settled
        text, raw = stream.feed(data, is_paused, final)
        if stream.is_settled and not was_settled:
            self._document.settle(stream.detection)
            rewriter.editor = self._document.editor(rewriter.target)
        if stream.is_in_doubt and (not text or extends_ascii(rewriter.target)):
            self._reply.write(rewriter.flush() + raw)
        else:
            for charset in self._read_otherwise(stream.detection.plan):
                text = negotiation.as_browsers_read(raw, text, charset)
            self._reply.write(await _paced(rewriter.feed(text.encode(), final)))
        del data, text, raw
        await asyncio.sleep(0)

    # What both need.

    async def _first_fit(self, text: bytes, final: bool) -> tuple[Rewriter, bytes]:
        """For the first choice that loses no character, what it makes of the prefix in UTF-8."""
        for target in self._choices if self._may_refuse else (*self._choices, UTF8):
            rewriter = self._rewriter(target, records_code=final)
            output = await _paced(rewriter.feed(text, final))
            is_last = not self._may_refuse and target in self._choices[-1:]
            if (is_last or not rewriter.lost) and not rewriter.has_broken(output):
                return rewriter, output
        raise negotiation.not_acceptable()

    def _in_utf8(self, plan: Plan, final: bool) -> bytes:
        data = self._body.prefix
        text = to_utf8(data, plan) if final else Transcoder(plan, UTF8, errors="replace").feed(data)
        for charset in self._read_otherwise(plan):
            text = negotiation.as_browsers_read(data, text.decode(), charset).encode()
        return text

    def _read_otherwise(self, plan: Plan) -> list[Charset]:
        """The encodings of the text that this client would read otherwise than we do."""
        if self._document.request.sender == "program":
            return []
        # CPython's gb18030 gives back every byte, but not from the standard's reading of them.
        writes_gb18030 = [each.name for each in self._choices] == ["gb18030"]
        return [
            charset
            for charset in plan.parts or (plan.charset,)
            if charset and negotiation.read_otherwise(charset)
            if not (writes_gb18030 and charset.name == "gb18030")
        ]

    def _rewriter(self, target: Target, records_code: bool = False) -> Rewriter:
        document = self._document
        assert document.kind is not None
        editor, keeps_bom = document.editor(target), document.keeps_bom
        return Rewriter(document.kind, target, editor, keeps_bom, records_code=records_code)

    def _label_unconverted(self) -> None:
        """Without a label, a script would inherit the new encoding of its page."""
        document, own = self._document, header_label(self._document.content_type)
        if own and document.kind not in INHERITING:
            return  # the script that fetches it may count on this one
        if document.found.encoding != "ascii":
            self._label(document.found.label)
        elif self._body.is_whole:
            self._label(own or UTF8.label)
        else:
            self._label(own or (document.declared.label if document.declared else None))

    def _label(self, label: str | None) -> None:
        content_type, self._reply.target = self._document.content_type, label
        is_json = self._document.kind == "data" and not content_type.lower().startswith("text/")
        if not is_json or label != UTF8.label or header_label(content_type):
            self._head["Content-Type"] = fields.with_charset(content_type, label)

    def _forget_bytes(self, target: Target | None) -> None:
        """Drop what speaks of the server's bytes. With no `target`, the new tag is not known."""
        fields.remove(self._head, fields.OF_THE_BYTES)
        tags = self._head.popall("ETag", None)
        if tags and target is not None:
            self._head["ETag"] = negotiation.converted_tag(tags[0], target)

    def _start(self, first: bytes) -> None:
        message = self._document.response.message
        self._reply.start(message.status, message.reason, self._head, first)


async def _paced(steps: Iterator[bytes]) -> bytes:
    output, deadline = [], monotonic() + LONGEST_TURN
    for piece in steps:
        output.append(piece)
        if monotonic() > deadline:
            await asyncio.sleep(0)
            deadline = monotonic() + LONGEST_TURN
    return b"".join(output)
