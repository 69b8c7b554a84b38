"""Send a server's response on: converted and relabelled if it is text, else as it came."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from ungarble.charsets import labels
from ungarble.charsets.labels import Target
from ungarble.charsets.registry import Charset
from ungarble.declared.browser import browser_encoding
from ungarble.declared.scanner import header_label, media_type
from ungarble.detection.api import detect, detect_content
from ungarble.detection.policy import is_doubtful
from ungarble.detection.result import Detection
from ungarble.fetch.decompression import DecompressionError
from ungarble.proxy.http import bodies, fields, negotiation
from ungarble.proxy.http.fields import Refusal
from ungarble.proxy.http.gateway import Gateway, Page
from ungarble.proxy.http.messages import Reply, Request
from ungarble.proxy.http.rewriting import PAGES, EditTag, Kind, Rewriter, kind_of
from ungarble.proxy.http.streaming import LongText
from ungarble.proxy.http.upstream import Response
from ungarble.transcode import targets
from ungarble.transcode.forms import submitted_in
from ungarble.transcode.transcoder import Transcoder

if TYPE_CHECKING:
    from ungarble.detection.api import Hints

REPLACED_FIELD = "Ungarble-Replaced"

_INHERITING = ("script", "style")  # without a label, these are read as their page is
_TABLES = ("text/csv", "application/csv", "text/tab-separated-values")


def not_acceptable() -> Refusal:
    return Refusal(406, "the text cannot be given in any encoding that Accept-Charset allows")


class Delivery:
    """`choices` are the encodings that the client takes, best first."""

    def __init__(
        self,
        gateway: Gateway,
        request: Request,
        response: Response,
        reply: Reply,
        choices: tuple[Target, ...],
    ) -> None:
        self._gateway = gateway
        self._request = request
        self._response = response
        self._reply = reply
        self._head = response.fields
        self._content_type = self._head.getall("Content-Type", [""])[-1]
        self._kind = kind_of(self._content_type)
        self._choices = (targets.UTF8,) if self._kind == "json" else choices
        self._is_only_labelled = self._kind in _INHERITING and not gateway.converts_scripts
        self._is_free = self._kind is not None and self._may_change()
        self._declared = gateway.declared
        self._page_charset: Charset | None = None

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

    async def run(self) -> None:
        status, kind = self._response.status, self._kind
        if kind is None or not self._is_free or status in (204, 206, 304):
            await self._send_unchanged(None)
            return
        if not self._is_only_labelled:
            self._head["Accept-Ranges"] = "none"
        if self._request.method == "HEAD":
            self._head["Content-Type"] = fields.with_charset(self._content_type, None)
            if not self._is_only_labelled:
                self._forget_bytes(None)
            await self._relay(b"")
            return
        body = bodies.Body(self._response)
        try:
            await body.peek()
            self._declared = self._expected(body.prefix)
            detection = self._detect(body)
        except DecompressionError:
            detection = None
        if detection is None:
            await self._send_unchanged(body)
        elif self._is_only_labelled:
            await self._send_labelled(body, detection)
        else:
            await self._send_converted(body, detection, kind)

    def _may_change(self) -> bool:
        if "no-transform" in fields.members(self._request.fields, "Cache-Control"):
            fields.add_vary(self._head, "Cache-Control")
            return False
        return bodies.is_readable(self._head) and not fields.forbids_change(self._head)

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

    def _hints(self) -> Hints:
        declared, content_type = self._declared, self._content_type
        return {
            "content_type": fields.with_charset(content_type, declared.label)
            if declared
            else content_type,
            "content_language": self._head.get("Content-Language"),
            "url": f"http://{self._request.fields['Host']}/",
        }

    def _detect(self, body: bodies.Body) -> Detection | None:
        """None unless it is text whose encoding is beyond doubt."""
        detection, declared = detect(body.prefix, **self._hints()), self._declared
        is_vouched_for = declared is not None and detection.agrees_with(declared)
        if detection.charset is None or not body.prefix:
            return None
        self._reply.source = detection.label
        return detection if is_vouched_for or not is_doubtful(detection) else None

    async def _send_unchanged(self, body: bodies.Body | None) -> None:
        if self._kind in PAGES and self._request.method != "HEAD":
            page = Page(self._response.status, body.whole if body else None)
            self._gateway.note_page(self._request, page)
        await self._relay(body.raw_prefix if body else b"")

    async def _send_labelled(self, body: bodies.Body, detection: Detection) -> None:
        """Without a label, a script would inherit the new encoding of its page."""
        label = detection.label
        if detection.encoding == "ascii":
            unseen = self._declared.label if self._declared else None
            label = header_label(self._content_type) or ("UTF-8" if body.is_whole else unseen)
        self._set_label(label)
        await self._relay(body.raw_prefix)

    async def _send_converted(self, body: bodies.Body, detection: Detection, kind: Kind) -> None:
        if kind in PAGES:
            self._page_charset = self._charset_of_forms(body, detection)
            page = Page(self._response.status, body.whole, detection, self._page_charset)
            self._gateway.note_page(self._request, page)
        stream = None
        if body.is_whole:
            reader = Transcoder(detection.plan, targets.UTF8, errors="replace")
            text = reader.feed(body.prefix, final=True)
        else:
            stream = LongText(self._hints())
            text = stream.feed(body.prefix, is_paused=body.is_live)
            if stream.binary is not None:
                await self._send_unchanged(body)
                return
        keeps_mark = detection.basis == "bom" and kind != "json" and self._is_for_saving()
        target, rewriter, output = self._first_fit(text, kind, keeps_mark, stream)
        if kind != "json" or header_label(self._content_type):
            self._set_label(target.label)
        is_same = body.is_whole and output == body.prefix
        if is_same or (stream and self._goes_on_alike(body, detection, target, output)):
            await self._relay(body.raw_prefix)
            return
        self._forget_bytes(target)
        if body.is_whole:
            self._head["Content-Length"] = str(len(output))
            if rewriter.lost:
                self._head[REPLACED_FIELD] = str(rewriter.lost)
        await self._start(output)
        if stream is not None:
            await self._stream(body, stream, rewriter)

    def _is_for_saving(self) -> bool:
        """A saved file has no header, and spreadsheets then go by its byte order mark."""
        is_attached = self._head.get("Content-Disposition", "").lower().startswith("attachment")
        return is_attached or media_type(self._content_type) in _TABLES

    def _charset_of_forms(self, body: bodies.Body, detection: Detection) -> Charset | None:
        charset = detection.charset
        if detection.encoding == "ascii":
            label = browser_encoding(body.prefix, content_type=self._content_type)
            charset = self._gateway.declared or labels.for_reading(label or "")
        return submitted_in(charset) if charset else None

    def _first_fit(
        self, text: bytes, kind: Kind, keeps_mark: bool, stream: LongText | None
    ) -> tuple[Target, Rewriter, bytes]:
        """The first choice that loses no character, and what it makes of `text`."""
        may_refuse = self._request.listener.target is None and self._response.status == 200
        may_refuse &= self._request.method == "GET"  # other methods have had their effect by now
        for target in self._choices if may_refuse else (*self._choices, targets.UTF8):
            rewriter = Rewriter(kind, target, self._editor(target, stream), keeps_mark)
            output = rewriter.feed(text, final=stream is None)
            is_fit = not rewriter.lost or (not may_refuse and target is self._choices[-1])
            if is_fit and not rewriter.has_broken(output):
                return target, rewriter, output
        raise not_acceptable()

    def _editor(self, target: Target, stream: LongText | None) -> EditTag | None:
        if self._kind not in PAGES:
            return None
        if stream is None or stream.detection is not None:
            return self._gateway.editor(self._request, self._page_charset, target)
        edit, is_settled = self._gateway.editor(self._request, self._page_charset, target), False

        def edit_as_far_as_known(tag: str) -> str:
            nonlocal edit, is_settled
            if not is_settled and (found := stream.detection) and found.charset:
                is_settled = True
                if found.encoding != "ascii":
                    charset = submitted_in(found.charset)
                    page = Page(self._reply.status, None, found, charset)
                    self._gateway.note_page(self._request, page)
                    edit = self._gateway.editor(self._request, charset, target)
            return edit(tag) if edit else tag

        return edit_as_far_as_known

    def _goes_on_alike(
        self, body: bodies.Body, detection: Detection, target: Target, output: bytes
    ) -> bool:
        """Whether a long body that needs no change so far can be trusted to need none."""
        is_as_asked = detection.label == target.label and detection.encoding != "ascii"
        return is_as_asked and not self._editor(target, None) and body.prefix.startswith(output)

    def _set_label(self, label: str | None) -> None:
        self._reply.target = label
        self._head["Content-Type"] = fields.with_charset(self._content_type, label)

    def _forget_bytes(self, target: Target | None) -> None:
        """Drop what speaks of the server's bytes. With no `target`, the new tag is not known."""
        fields.remove(self._head, ("Content-Length", "Content-Encoding"))
        fields.remove_digests(self._head)
        tags = self._head.popall("ETag", None)
        if tags and target is not None:
            self._head["ETag"] = negotiation.converted_tag(tags[0], target)

    async def _start(self, first: bytes) -> None:
        response = self._response
        await self._reply.start(response.status, response.message.reason, self._head, first)

    async def _relay(self, first: bytes) -> None:
        response = self._response
        await self._start(first or response.body.read_nowait())
        while not response.body.at_eof():
            await self._reply.write(await response.peer.read(response.body))
        await self._reply.end()

    async def _stream(self, body: bodies.Body, stream: LongText, rewriter: Rewriter) -> None:
        write, rest = self._reply.write, body.rest()
        async for piece in rest:
            await write(rewriter.feed(stream.feed(piece or b"", is_paused=piece is None)))
            if stream.binary is not None:
                last = b""
                break
        else:
            last = stream.feed(b"", final=True)
        await write(rewriter.feed(last, final=True) + (stream.binary or b""))
        async for piece in rest:
            await write(piece or b"")
        await self._reply.end()
        if stream.detection is not None:
            self._reply.source = stream.detection.label
        if rewriter.lost:  # too late for a header field
            notice = f"{rewriter.lost:,} characters that {self._reply.target} lacks were sent as ?"
            print(f"ungarble: {self._request.client_host}: {notice}", file=sys.stderr)
