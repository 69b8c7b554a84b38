"""Send a server's response on: converted, only labelled, or as it came.

Text is converted if the policy says to act. It is only labelled if its reader decodes the bytes
itself or checks their hash: a script or style sheet, and whatever a script fetches.
"""

from __future__ import annotations

import asyncio
import re
import sys
from collections.abc import Awaitable, Callable, Iterator
from time import monotonic
from typing import TYPE_CHECKING

from ungarble.charsets import labels
from ungarble.charsets.labels import Target
from ungarble.charsets.registry import Charset
from ungarble.declared.browser import browser_encoding
from ungarble.declared.scanner import header_label, media_type
from ungarble.detection.api import detect, detect_content
from ungarble.detection.plans import Plan
from ungarble.detection.policy import is_doubtful, judge
from ungarble.detection.result import Detection
from ungarble.fetch.decompression import DecompressionError
from ungarble.proxy.http import bodies, fields, negotiation, rewriting
from ungarble.proxy.http.bodies import Backlog, Body, LongText
from ungarble.proxy.http.fields import Refusal
from ungarble.proxy.http.gateway import Gateway, Page
from ungarble.proxy.http.links import PageEditor
from ungarble.proxy.http.messages import Reply, Request
from ungarble.proxy.http.rewriting import PAGES, Rewriter
from ungarble.proxy.http.upstream import Response
from ungarble.transcode import targets
from ungarble.transcode.forms import submitted_in, target_of
from ungarble.transcode.transcoder import Transcoder

if TYPE_CHECKING:
    from ungarble.detection.api import Hints

REPLACED_FIELD = "Ungarble-Replaced"
SMALL = 64 << 10  # a body up to this size is converted and sent at once
LONGEST_TURN = 0.005  # seconds of work, before other exchanges get theirs

_INHERITING = ("script", "style")  # without a label, these are read as their page is
_TABLES = ("text/csv", "application/csv", "text/tab-separated-values")
_FORM = re.compile(rb"<form[\s>]", re.IGNORECASE)
# A large body takes several times its size while it is converted. No client is waited for in here.
_one_at_a_time = asyncio.Lock()


def not_acceptable() -> Refusal:
    return Refusal(406, "the text cannot be given in any encoding that Accept-Charset allows")


def warm_up() -> None:
    """Load the model now, so that no exchange has to wait for it."""
    detect("Привет".encode("koi8-r"), content_type="text/html; charset=koi8-r", url="http://a.ru/")


class Delivery:
    """`choices` are the encodings that the client takes, best first."""

    _reply: Reply
    _body: Body
    _found: Detection

    def __init__(
        self,
        gateway: Gateway,
        request: Request,
        response: Response,
        choices: tuple[Target, ...] = (),
    ) -> None:
        self._gateway = gateway
        self._request = request
        self._response = response
        self._head = response.fields
        self._content_type = self._head.getall("Content-Type", [""])[-1]
        self._kind = kind = rewriting.kind_of(self._content_type)
        self._is_free = kind is not None and self._may_change()
        is_utf8_only = self._is_free and rewriting.is_utf8_only(self._content_type, request.path)
        self._choices = (targets.UTF8,) if is_utf8_only else choices
        self._is_only_labelled = (
            not gateway.converts_scripts if kind in _INHERITING else request.is_read_by_script
        )
        self._declared = gateway.declared
        self._forms: Target | None = None
        self._keeps_label = False
        self._stream: LongText | None = None

    @property
    def may_convert(self) -> bool:
        return self._is_free and not self._is_only_labelled

    @property
    def is_whole_text(self) -> bool:
        return self._response.status == 200 and self.may_convert

    @property
    def needs_whole(self) -> bool:
        """Whether this answers for a range of something that might be converted."""
        if self._response.status != 206:
            return self._response.status == 416  # the converted text may be longer
        return self.may_convert or media_type(self._content_type) == "multipart/byteranges"

    async def run(self, reply: Reply) -> None:
        self._reply, self._body = reply, Body(self._response)
        if not self._is_free or self._response.status in (204, 206, 304):
            await self._send_unchanged()
            return
        if not self._is_only_labelled:
            self._head["Accept-Ranges"] = "none"
        if self._request.sender != "program" and self._kind not in _INHERITING:
            fields.add_vary(self._head, "Accept")  # by which a browser's scripts differ from it
        if self._request.method == "HEAD":
            self._head["Content-Type"] = fields.with_charset(self._content_type, None)
            if not self._is_only_labelled:
                self._forget_bytes(None)
            await self._relay()
            return
        plan = await self._judge()
        reply.source = self._found.label if plan else None
        if plan is not None and self._kind in PAGES:
            self._note_page()
        if plan is None:
            await self._send_unchanged()
        elif self._is_only_labelled:
            await self._send_labelled(plan)
        elif self._stream is not None:
            await self._send_long(self._stream)
        else:
            await self._send_whole(self._convert_whole, plan)

    async def note_only(self) -> None:
        """Let the gateway learn from a page that goes to no client."""
        self._body = Body(self._response)
        if self._kind in PAGES and self._is_free and await self._judge():
            self._note_page()

    def _may_change(self) -> bool:
        if "no-transform" in fields.members(self._request.fields, "Cache-Control"):
            fields.add_vary(self._head, "Cache-Control")
            return False
        return bodies.is_readable(self._head) and not fields.forbids_change(self._head)

    # What it is.

    async def _judge(self) -> Plan | None:
        """None unless it is text whose encoding is beyond doubt."""
        body = self._body
        try:
            await body.peek()
        except DecompressionError:
            return None
        if not body.prefix or rewriting.names_own_encodings(self._content_type, body.prefix):
            return None
        declared = self._declared = self._expected(body.prefix)
        content_type = self._content_type
        hints: Hints = {
            "content_type": fields.with_charset(content_type, declared.label)
            if declared
            else content_type,
            "content_language": self._head.get("Content-Language"),
            "url": f"http://{self._request.fields['Host']}/",
        }
        if body.is_whole:
            self._found = detect(body.prefix, **hints)
        else:
            self._stream = LongText(body.prefix, hints, declared)
            self._found = self._stream.detection
        return judge(self._found, vouched=declared).plan

    def _expected(self, prefix: bytes) -> Charset | None:
        """The encoding to weigh in place of the response's label."""
        declared = self._gateway.declared
        if declared is None and self._kind not in _INHERITING:
            return None
        own = labels.for_reading(header_label(self._content_type) or "")
        if declared is None:
            has_own = own is not None or prefix.startswith(b"@charset")
            return None if has_own else self._gateway.inherited(self._request)
        if own is None or own is declared:
            return declared
        found = detect_content(prefix, encodings=(own.name, declared.name))
        is_own_right = found.agrees_with(own) and not found.agrees_with(declared)
        return None if is_own_right and not is_doubtful(found) else declared

    def _note_page(self) -> None:
        request, body = self._request, self._body
        self._forms = self._encoding_of_forms()
        page = Page(self._response.status, body.whole, self._found, self._forms)
        is_unknown = self._forms is None and self._gateway.inherited(request) is None
        if is_unknown and body.is_whole and _FORM.search(body.prefix):
            # Only the browser can guess the encoding of its forms, and a label would stop it.
            self._keeps_label = all(map(targets.extends_ascii, self._choices))
        self._gateway.note_page(request, Page(*page[:2]) if self._keeps_label else page)

    def _encoding_of_forms(self) -> Target | None:
        """The one that a browser would use, unless the text shows that to be a mistake."""
        found, prefix = self._found, self._body.prefix
        is_ascii = found.encoding == "ascii"
        charset = self._gateway.declared if is_ascii else found.charset
        if charset is None or charset.is_multi_byte or found.basis != "content":
            label = browser_encoding(prefix, content_type=self._content_type)
            named = labels.for_reading(label or "")
            if named and (charset in (None, named) or (not is_ascii and found.agrees_with(named))):
                return target_of(submitted_in(named), label)
        return target_of(submitted_in(charset), "GBK") if charset else None

    # How it is sent.

    async def _send_unchanged(self) -> None:
        if self._kind in PAGES and self._request.method != "HEAD":
            self._gateway.note_page(self._request, Page(self._response.status, self._body.whole))
        await self._relay()

    async def _send_labelled(self, plan: Plan) -> None:
        """Without a label, a script would inherit the new encoding of its page."""
        label, body = self._found.label, self._body
        if self._found.encoding == "ascii":
            unseen = self._declared.label if self._declared else None
            label = header_label(self._content_type) or ("UTF-8" if body.is_whole else unseen)
        self._set_label(label)
        if self._kind == "html" and body.is_whole and not plan.is_mixed:
            await self._send_whole(self._edit_fragment, plan)
        else:
            await self._relay()

    async def _edit_fragment(self, plan: Plan) -> bytes | None:
        """HTML that a script fetches is likely to become part of a converted page."""
        page = self._gateway.inherited(self._request)
        forms = target_of(page) if page else self._forms
        editor = self._gateway.editor(self._request, forms, (*self._choices, targets.UTF8)[0])
        if editor is None or plan.charset is None or not plan.charset.extends_ascii:
            return None
        target = target_of(plan.charset)
        rewriter = Rewriter("html", target, editor, keeps_labels=True)
        output = await _paced(rewriter.feed(_to_utf8(self._body.prefix, plan), final=True))
        return self._in_place_of_body(output, target) if rewriter.has_edited else None

    async def _convert_whole(self, plan: Plan) -> bytes | None:
        """None if the bytes stay as they are."""
        body = self._body
        target, rewriter, output = await self._first_fit(_to_utf8(body.prefix, plan), final=True)
        if rewriter.code:
            output = rewriter.with_new_hashes(self._head, output)
        is_kept = (
            self._choices == (targets.UTF8,) and self._kind == "data" and plan.label == "UTF-8"
        )
        if output == body.prefix or (is_kept and not plan.is_mixed and self._found.basis != "bom"):
            return None
        if rewriter.lost:
            self._head[REPLACED_FIELD] = str(rewriter.lost)
        return self._in_place_of_body(output, target)

    def _in_place_of_body(self, output: bytes, target: Target) -> bytes:
        self._body.take_raw()
        self._forget_bytes(target)
        self._head["Content-Length"] = str(len(output))
        return output

    async def _send_whole(
        self, make: Callable[[Plan], Awaitable[bytes | None]], plan: Plan
    ) -> None:
        reply = self._reply
        if len(self._body.prefix) <= SMALL:
            backlog = self._start_whole(await make(plan))
        else:
            async with _one_at_a_time:
                backlog = self._start_whole(await make(plan))
        if not reply.status:
            await self._relay()
        while backlog:
            await reply.drain()
            reply.write(backlog.take())

    def _start_whole(self, output: bytes | None) -> Backlog | None:
        """Send as much as the client takes at once."""
        if output is None:
            return None
        self._start(output[:SMALL])
        if len(output) <= SMALL:
            return None
        backlog = Backlog(output[SMALL:])
        while backlog and not self._reply.is_blocked:
            self._reply.write(backlog.take())
        backlog.pack()
        return backlog

    async def _send_long(self, stream: LongText) -> None:
        body, reply = self._body, self._reply
        backlog, is_paused, final = Backlog(b""), body.is_live, False

        async def send_piece(rewriter: Rewriter) -> None:
            data = backlog.take()
            reply.write(
                await self._convert_piece(stream, rewriter, data, is_paused and not backlog, final)
            )

        async with _one_at_a_time:
            if rewriter := await self._start_long(stream):
                backlog = Backlog(body.prefix)
                body.take_raw()
                while backlog and not reply.is_blocked:
                    await send_piece(rewriter)
                backlog.pack()
        if rewriter is None:
            await self._relay()
            return
        while not final:
            await reply.drain()
            if not backlog:
                piece = await body.next()
                backlog, is_paused, final = Backlog(piece or b""), piece is None, piece == b""
                del piece
            await send_piece(rewriter)
        reply.end()
        reply.source = stream.detection.label
        if rewriter.lost:  # too late for a header field
            notice = f"{rewriter.lost:,} characters that {reply.target} lacks were sent as ?"
            print(f"ungarble: {self._request.client_host}: {notice}", file=sys.stderr)

    async def _start_long(self, stream: LongText) -> Rewriter | None:
        """Choose the encoding by the prefix, and send the head. None if the bytes can stay."""
        body, found = self._body, self._found
        if self._kind in PAGES and rewriting.has_hashes(self._head, body.prefix):
            self._choices = (targets.UTF8,)  # no script may be escaped once its hash has gone
        target = (*self._choices, targets.UTF8)[0]
        is_as_asked = found.label == target.label and stream.is_settled and not found.plan.is_mixed
        if is_as_asked or len(self._choices) != 1 or self._kind == "xml" or self._may_refuse:
            reader = Transcoder(found.plan, targets.UTF8, errors="replace")
            target, rewriter, output = await self._first_fit(reader.feed(body.prefix), final=False)
            if is_as_asked and rewriter.editor is None and body.prefix.startswith(output):
                return None
        self._label(target)
        self._forget_bytes(target)
        self._start(b"")
        rewriter = self._rewriter(target)
        rewriter.edits_code = not rewriting.has_hashes(self._head, body.prefix)
        return rewriter

    async def _convert_piece(
        self, stream: LongText, rewriter: Rewriter, data: bytes, is_paused: bool, final: bool
    ) -> bytes:
        was_settled = stream.is_settled
        text, raw = stream.feed(data, is_paused, final)
        if raw is not None and (not text or targets.extends_ascii(rewriter.target)):
            return rewriter.flush() + raw
        if stream.is_settled and not was_settled and self._kind in PAGES:
            self._found = stream.detection
            self._note_page()
            rewriter.editor = self._editor(rewriter.target)
        await asyncio.sleep(0)
        return await _paced(rewriter.feed(text, final))

    @property
    def _may_refuse(self) -> bool:
        """Other methods than GET have had their effect by now."""
        request = self._request
        return (
            request.listener.target is None
            and self._response.status == 200
            and request.method == "GET"
        )

    async def _first_fit(self, text: bytes, final: bool) -> tuple[Target, Rewriter, bytes]:
        """The first choice that loses no character, and what it makes of `text`."""
        may_refuse = self._may_refuse
        for target in self._choices if may_refuse else (*self._choices, targets.UTF8):
            rewriter = self._rewriter(target, records_code=final)
            output = await _paced(rewriter.feed(text, final))
            is_fit = not rewriter.lost or (not may_refuse and target is self._choices[-1])
            if is_fit and not rewriter.has_broken(output):
                self._label(target)
                return target, rewriter, output
        raise not_acceptable()

    def _rewriter(self, target: Target, records_code: bool = False) -> Rewriter:
        assert self._kind is not None
        keeps_bom = self._found.basis == "bom" and self._kind != "data" and self._is_for_saving()
        return Rewriter(
            self._kind, target, self._editor(target), keeps_bom, records_code=records_code
        )

    def _editor(self, target: Target) -> PageEditor | None:
        return (
            self._gateway.editor(self._request, self._forms, target)
            if self._kind in PAGES
            else None
        )

    def _is_for_saving(self) -> bool:
        """A saved file has no header, and spreadsheets then go by its BOM."""
        is_attached = self._head.get("Content-Disposition", "").lower().startswith("attachment")
        return is_attached or media_type(self._content_type) in _TABLES

    def _label(self, target: Target) -> None:
        if not self._keeps_label:
            self._set_label(target.label)

    def _set_label(self, label: str | None) -> None:
        self._reply.target = label
        is_json = self._kind == "data" and not self._content_type.lower().startswith("text/")
        if not is_json or label != "UTF-8" or header_label(self._content_type):
            self._head["Content-Type"] = fields.with_charset(self._content_type, label)

    def _forget_bytes(self, target: Target | None) -> None:
        """Drop what speaks of the server's bytes. With no `target`, the new tag is not known."""
        fields.remove(self._head, ("Content-Length", "Content-Encoding"))
        fields.remove_digests(self._head)
        tags = self._head.popall("ETag", None)
        if tags and target is not None:
            self._head["ETag"] = negotiation.converted_tag(tags[0], target)

    def _start(self, first: bytes) -> None:
        self._reply.start(self._response.status, self._response.message.reason, self._head, first)

    async def _relay(self) -> None:
        connection, message, reply = self._response.connection, self._response.message, self._reply
        self._stream = None
        self._start(self._body.take_raw() or connection.take(message))
        while message.pieces or not message.is_complete:
            await reply.drain()
            reply.write(await connection.read(message))
        reply.end()


def _to_utf8(data: bytes, plan: Plan) -> bytes:
    return Transcoder(plan, targets.UTF8, errors="replace").feed(data, final=True)


async def _paced(steps: Iterator[bytes]) -> bytes:
    output, deadline = [], monotonic() + LONGEST_TURN
    for piece in steps:
        output.append(piece)
        if monotonic() > deadline:
            await asyncio.sleep(0)
            deadline = monotonic() + LONGEST_TURN
    return b"".join(output)
