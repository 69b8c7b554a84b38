"""What a response holds: its kind of text, its encoding, and that of its forms.

What a script sends depends on the encoding of its page, in more ways than an edit could follow.
So a browser gets a page that may run scripts in the encoding of its forms, under a true label.
"""

from __future__ import annotations

import re
from codecs import BOM_UTF8
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from ungarble.charsets import decoding, labels
from ungarble.charsets.labels import Target
from ungarble.charsets.registry import BY_NAME, VISUAL_HEBREW_LABEL, Charset
from ungarble.declared.browser import browser_encoding
from ungarble.declared.scanner import header_label, media_type
from ungarble.detection.api import detect, detect_content
from ungarble.detection.plans import Plan
from ungarble.detection.policy import is_doubtful, judge, lost_places
from ungarble.detection.result import Detection
from ungarble.fetch.decompression import DecompressionError
from ungarble.proxy.http import bodies, fields, markup, negotiation
from ungarble.proxy.http.bodies import Body, LongText
from ungarble.proxy.http.gateway import Gateway, SentPage
from ungarble.proxy.http.links import PageEditor
from ungarble.proxy.http.messages import Request
from ungarble.proxy.http.rewriting import PAGES, Kind, has_hashed_handlers
from ungarble.proxy.http.upstream import ServerResponse
from ungarble.transcode.forms import submitted_in, target_of

if TYPE_CHECKING:
    from ungarble.detection.hints import Hints

INHERITING = ("script", "style")  # without a label, these are read as their page is

_CARDS = ("vcard", "x-vcard", "directory", "calendar", "x-vcalendar")
_UTF8_BY_DEFINITION = (*_CARDS, "vtt", "cache-manifest", "turtle", "n3", "yaml", "x-yaml")
_KINDS: dict[str, Kind | None] = {
    "text/html": "html",
    "application/xhtml+xml": "xhtml",
    "text/css": "style",
    **{f"text/{subtype}": "data" for subtype in _UTF8_BY_DEFINITION},
    "application/x-ndjson": "data",
    "application/csv": "plain",
    "application/x-subrip": "plain",
    "text/event-stream": None,  # always UTF-8, and must not wait
    "text/rtf": None,  # its escapes stand for bytes of a code page that it names itself
}
_ENDINGS: dict[tuple[str, ...], Kind] = {
    ("/xml", "+xml"): "xml",
    ("/json", "+json"): "data",
    ("javascript", "ecmascript", "/jscript"): "script",
}
_VISUAL_HEBREW = Target("iso8859_8", VISUAL_HEBREW_LABEL, BY_NAME["iso8859_8"])
_TABLES = ("text/csv", "application/csv", "text/tab-separated-values")
# Files that robots read as UTF-8, whatever their labels say.
_FOR_ROBOTS = re.compile(
    r"(?:https?://[^/]*)?/(?:robots\.txt|\.well-known/[^?]*\.txt"
    r"|(?:[^?]*/)?sitemap[^/?]{0,99}\.(?:xml|txt))(?:\?|\Z)"
)
# In vCard 2.1 and vCalendar, each property may name a charset of its own.
_OWN_CHARSET = re.compile(rb";CHARSET=[\w-]+[;:]", re.IGNORECASE)
_NO_DOWNLOAD = re.compile(r"\s*(?:inline\s*(?:;|\Z)|[^;]*=|;|\Z)", re.IGNORECASE)
_FORM = re.compile(rb"<form[\s>]", re.IGNORECASE)


@lru_cache(256)
def kind_of(content_type: str) -> Kind | None:
    """None for what is never converted."""
    media = media_type(content_type) or ""
    if media in _KINDS:
        return _KINDS[media]
    by_ending = (kind for endings, kind in _ENDINGS.items() if media.endswith(endings))
    return next(by_ending, "plain" if media.startswith("text/") else None)


@lru_cache(256)
def _named_by_header(content_type: str) -> str | None:
    return browser_encoding(b"", content_type=content_type)


@cache
def _charset_named(whatwg_name: str | None) -> Charset | None:
    return labels.for_reading(whatwg_name or "")


def warm_up() -> None:
    """Load the model now, so that no exchange has to wait for it."""
    detect("Привет".encode("koi8-r"), content_type="text/html; charset=koi8-r", url="http://a.ru/")


class Payload:
    """Text is only labelled if its reader decodes the bytes itself, or checks their hash: a script
    or style sheet, and whatever a script fetches.
    """

    found: Detection  # once `examine` has given a plan

    def __init__(self, gateway: Gateway, request: Request, response: ServerResponse) -> None:
        self.gateway = gateway
        self.request = request
        self.response = response
        self.body = Body(response)
        self.content_type = response.fields.getall("Content-Type", ("",))[-1]
        self.kind = kind = kind_of(self.content_type)
        self.may_change = kind is not None and self._is_permitted()
        self.is_only_labelled = (
            not gateway.converts_scripts if kind in INHERITING else request.is_read_by_script
        )
        self.declared = gateway.declared
        """The encoding that is weighed in place of its label."""
        self.forms: Target | None = None
        self.own: Target | None = None
        """For a page that keeps its encoding for the sake of its scripts, that encoding."""
        self.is_left_to_guess = False
        """Only the browser can guess the encoding of its forms, and a label would stop that."""
        self.stream: LongText | None = None

    @property
    def is_whole_text(self) -> bool:
        return self.response.status == 200 and self.may_change and not self.is_only_labelled

    @property
    def needs_whole(self) -> bool:
        """Whether this answers for a range of something that might be converted."""
        if self.response.status != 206:
            return self.response.status == 416  # the converted text may be longer
        is_several = media_type(self.content_type) == "multipart/byteranges"
        return is_several or (self.may_change and not self.is_only_labelled)

    @property
    def is_utf8_only(self) -> bool:
        return self.kind == "data" or _FOR_ROBOTS.match(self.request.path) is not None

    @property
    def keeps_bom(self) -> bool:
        """A saved file has no header, and spreadsheets then go by its BOM."""
        return self.found.basis == "bom" and media_type(self.content_type) in _TABLES

    async def peek(self) -> bool:
        """Read its beginning. False if that is empty, or cannot be decompressed."""
        try:
            await self.body.peek()
        except DecompressionError:
            return False
        return self.body.size > 0

    def examine(self) -> Plan | None:
        """None unless what `peek` has read is text whose encoding is beyond doubt."""
        body, content_type = self.body, self.content_type
        if self.kind == "data" and _OWN_CHARSET.search(body.prefix):
            return None
        if declared := self._expected(body.prefix):
            content_type = fields.with_charset(content_type, declared.label)
        self.declared = declared
        hints: Hints = {
            "content_type": content_type,
            "content_language": self.response.fields.get("Content-Language"),
            "url": f"http://{self.request.fields['Host']}/",
        }
        if body.is_whole:
            self.found = detect(body.prefix, **hints)
        else:
            self.stream = LongText(body.prefix, hints, declared)
            self.found = self.stream.detection
        found = self.found
        plan: Plan | None = found.plan
        if is_doubtful(found.confidence) or found.charset is None:
            plan = judge(found, vouched=declared).plan
        if plan is None or (found.encoding == "iso8859_8" and self._is_shown_in_visual_order()):
            return None
        if self.kind not in PAGES:
            return plan
        self.forms = self._encoding_of_forms()
        if self.forms and self.forms.charset.is_legacy and self.found.encoding == "utf-8":
            plan = self._with_legacy_part(plan, self.forms.charset)
        self._choose_own()
        if self.is_left_to_guess and not body.is_whole:
            return None
        self._note_page()
        return plan

    def _with_legacy_part(self, plan: Plan, legacy: Charset) -> Plan:
        """A few words of the page's own, among UTF-8, may have been taken for damage."""
        if plan.is_mixed or not lost_places(self.found):
            return plan
        return judge(self.found, named=legacy).plan or plan

    def _choose_own(self) -> None:
        gateway, request, body, own = self.gateway, self.request, self.body, self.forms
        is_scripted = gateway.spares_scripts(request) and self._may_run_scripts()
        if own is None:
            if inherited := gateway.inherited(request):
                own = target_of(inherited, "GBK")
            else:
                self.is_left_to_guess = is_scripted or bool(_FORM.search(body.whole or b""))
        if not (is_scripted and own and negotiation.browsers_know(own.label)):
            return
        if request.listener.target is None:
            accepted = ",".join(request.message.fields.getall("Accept-Charset", ()))
            if not negotiation.admits(accepted, own):
                return
        if self.found.label == VISUAL_HEBREW_LABEL and self.found.charset is own.charset:
            own = _VISUAL_HEBREW
        self.own = self.forms = own

    def _may_run_scripts(self) -> bool:
        if not self.body.is_whole:
            return True
        page, charset = self.body.prefix, self.found.charset
        if charset is not None and not charset.keeps_ascii:
            page = decoding.decode(page, charset).encode()
        return markup.may_run_scripts(page)

    @property
    def is_in_own(self) -> bool:
        """Whether all its bytes are in the encoding that it keeps."""
        found, own = self.found, self.own
        if own is None or found.plan.is_mixed or not found.agrees_with(own.charset):
            return False
        return own.charset.is_utf8 or not self.body.prefix.startswith(BOM_UTF8)

    def _is_shown_in_visual_order(self) -> bool:
        """Such Hebrew would show backwards under any other label."""
        prefix, hebrew = self.body.prefix, "iso8859_8"
        return (
            self.kind in (*PAGES, "plain")
            and browser_encoding(prefix, content_type=self.content_type) == VISUAL_HEBREW_LABEL
            and detect_content(prefix, encodings=(hebrew,)).label == VISUAL_HEBREW_LABEL
        )

    def settle(self, found: Detection) -> None:
        """A long text may show only later what it is in."""
        self.found = found
        if self.kind in PAGES:
            self.forms = self._encoding_of_forms()
            self._note_page()

    def _note_page(self) -> None:
        shown = None if self.is_left_to_guess else self.found
        page = SentPage(self.response.status, self.body.whole, shown, self.forms)
        self.gateway.note_page(self.request, page)

    def note_unchanged(self) -> None:
        if self.kind in PAGES and self.request.method != "HEAD":
            self.gateway.note_page(self.request, SentPage(self.response.status, self.body.whole))

    def editor(self, target: Target) -> PageEditor | None:
        """For a client whose pages are in `target`."""
        if self.kind not in PAGES:
            return None
        forms = self.forms
        if self.is_only_labelled:  # what a script fetches is likely to become part of its page
            page = self.gateway.inherited(self.request)
            forms = target_of(page) if page else forms
            if (
                self.gateway.spares_scripts(self.request)
                and forms
                and negotiation.browsers_know(forms.label)
            ):
                target = forms
        editor = self.gateway.editor(self.request, forms, target)
        if editor and has_hashed_handlers(self.response.fields, self.body.prefix):
            editor.keep_handlers()
        return editor

    def _is_permitted(self) -> bool:
        head = self.response.fields
        if self.request.is_skipped or self._is_download():
            return False
        asked = self.request.fields
        if "Cache-Control" in asked and "no-transform" in fields.members(asked, "Cache-Control"):
            fields.add_vary(head, "Cache-Control")
            return False
        return bodies.is_readable(head) and not fields.forbids_change(head)

    def _is_download(self) -> bool:
        """A saved file has no header: the program that opens it expects the bytes that it had."""
        disposition = self.response.fields.get("Content-Disposition")
        if disposition and not _NO_DOWNLOAD.match(disposition):
            return True
        if self.kind != "plain" or media_type(self.content_type) not in _TABLES:
            return False
        fields.add_vary(self.response.fields, "Accept")
        return self.request.sender in ("navigation", "form")  # browsers show no tables

    def _expected(self, prefix: bytes) -> Charset | None:
        declared = self.gateway.declared
        if declared is None and self.kind not in INHERITING:
            return None
        own = labels.for_reading(header_label(self.content_type) or "")
        if declared is None:
            has_own = own is not None or prefix.startswith(b"@charset")
            return None if has_own else self.gateway.inherited(self.request)
        if own is None or own is declared:
            return declared
        found = detect_content(prefix, encodings=(own.name, declared.name))
        is_own_right = found.agrees_with(own) and not found.agrees_with(declared)
        return None if is_own_right and not is_doubtful(found) else declared

    def _encoding_of_forms(self) -> Target | None:
        """The one that a browser would use, unless the text shows that to be a mistake."""
        found, is_ascii = self.found, self.found.encoding == "ascii"
        charset = self.gateway.declared if is_ascii else found.charset
        is_doubled = found.plan.is_mixed or found.encoding == "utf-8"
        if charset is None or charset.is_multi_byte or found.basis != "content" or is_doubled:
            label = _named_by_header(self.content_type) if found.basis != "bom" else None
            label = label or browser_encoding(self.body.prefix, content_type=self.content_type)
            named = _charset_named(label)
            if is_doubled:
                charset = self._chief_encoding(named)
            elif named and charset and not is_ascii and found.agrees_with(named):
                charset = named
            if named and charset in (None, named):
                return target_of(submitted_in(named), label)
        return target_of(submitted_in(charset), "GBK") if charset else None  # as browsers guess

    def _chief_encoding(self, named: Charset | None) -> Charset | None:
        """Of a page that is mixed, or UTF-8: what visitors have stored may outweigh the site's
        own text, and forms that followed it would spread the mixture.
        """
        found, usual = self.found, self.gateway.usual
        expected = [each for each in (self.declared, named, usual) if each]
        if parts := found.plan.parts:
            return next((each for each in expected if each in parts), None) or (
                found.plan.legacy or found.charset
            )
        if found.basis != "content" or not expected or not expected[0].is_legacy:
            return found.charset
        is_borne_out = self.declared is not None or (named is usual) or lost_places(found) > 0
        return expected[0] if is_borne_out else found.charset
