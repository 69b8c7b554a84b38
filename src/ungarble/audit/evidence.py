"""The evidence on one page or file, gathered once for the checks and for the readers."""

import re
from functools import cached_property

from ungarble.audit import markup
from ungarble.audit.formats import MEDIA_TYPES
from ungarble.audit.markup import Use
from ungarble.audit.results import Kind
from ungarble.charsets.labels import whatwg_name
from ungarble.declared.browser import BrowserChoice, browser_choice
from ungarble.declared.listing import Declaration, declarations
from ungarble.detection.api import detect
from ungarble.detection.policy import is_doubtful, lost_places, mixed_in
from ungarble.detection.reading import read
from ungarble.explanation import browsing, claims

# How far the HTML Standard has a browser look for a <meta> before it starts to parse.
PRESCAN_BYTES = 1024
_BEFORE_SAMPLE = 12
_SAMPLE_CHARACTERS = 40
# Not the no-break space, of which many pages have nothing to show.
_BEYOND_ASCII = re.compile("[^\0-\x7f\xa0]")


class PageFacts:
    """`content_type` is None for a file, whose server is unknown."""

    def __init__(
        self,
        body: bytes,
        content_type: str | None,
        url: str | None = None,
        language: str | None = None,
        kind: Kind = "page",
        use: Use | None = None,
        wants_links: bool = True,
    ) -> None:
        self._wants_links = wants_links
        self.body, self.content_type, self.kind, self.use = body, content_type, kind, use or Use()
        self.header = browser_choice(b"", content_type=content_type).declaration
        # A script is a script under any media type.
        read_as = content_type or MEDIA_TYPES[kind]
        if kind != "page":
            read_as = MEDIA_TYPES[kind] + (f"; charset={self.header.label}" if self.header else "")
        self.choice = browser_choice(body, content_type=read_as)
        # The encoding of the page that loads a file is evidence, as a label of its own would be.
        inherited = None if self.choice.encoding else next(iter(self.use.inherited), None)
        hinted = f"{read_as}; charset={inherited}" if inherited else read_as
        self._hints = {"content_type": hinted, "url": url, "content_language": language}
        self.detection = detect(body, **self._hints)
        found = declarations(body, content_type or read_as, encoding=self.detection.encoding)
        self.bom = next((each for each in found if each.kind == "bom"), None)
        self.metas = [each for each in found if each.kind == "meta"]
        self.prologue = next((each for each in found if each.kind in ("xml", "css")), None)
        self.meta = next(filter(is_understood, self.metas), self.metas[0] if self.metas else None)
        # Even one that browsers pass over.
        self.written_header = self.header or next((d for d in found if d.kind == "header"), None)
        self.after_bom = body[self.bom.end :] if self.bom else body
        self.skipped_bytes = 0  # before those that `detection` speaks of
        if self.bom and self.detection.plan.is_mixed:  # the BOM is a label too, and may be wrong
            self.detection = detect(self.after_bom, **self._hints)
            self.skipped_bytes = self.bom.end

    @cached_property
    def text(self) -> str:
        return read(self.body[self.skipped_bytes :], self.detection.plan)

    @cached_property
    def title(self) -> str | None:
        return markup.title_of(self.text)

    @cached_property
    def content(self) -> markup.Content:
        is_legacy = self.passed_on != "UTF-8"  # then its links tell whether it submits anything
        return markup.content_of(self.text, self.kind, self._wants_links or is_legacy)

    @property
    def prose(self) -> str:
        return self.content.prose

    @property
    def passed_on(self) -> str | None:
        """The encoding that browsers read it in, which its scripts and style sheets inherit."""
        if name := self.choice.encoding or self.choice.default:
            return name
        if self.kind != "page":
            return next(iter(self.use.inherited), None)
        if self.is_ascii:
            return "windows-1252"  # Chromium's default in English
        guess = browsing.browser_charset(self.choice, self.detection) or self.detection.charset
        return browsing.browser_name(guess) if guess else None

    @cached_property
    def sample(self) -> str | None:
        """The first words that a wrong encoding would change."""
        found = _BEYOND_ASCII.search(self.prose)
        return excerpt(self.prose, found.start()) if found else None

    @property
    def is_ascii(self) -> bool:
        """Whether every encoding that extends ASCII reads it right, a UTF-8 BOM aside."""
        return self.detection.encoding == "ascii" or (
            self.detection.encoding == "utf-8-sig" and self.after_bom.isascii()
        )

    @property
    def is_utf8(self) -> bool:
        return self.is_ascii or self.detection.label == "UTF-8"

    @property
    def is_wide(self) -> bool:
        return self.detection.charset is not None and self.detection.charset.is_wide

    @cached_property
    def is_sound(self) -> bool:
        """Whether any one encoding reads all of it."""
        return not (mixed_in(self.detection) or lost_places(self.detection))

    def is_surely_not(self, name: str | None) -> bool:
        """Of an encoding that does not read it right. Bytes that are not UTF-8 leave no doubt."""
        return not is_doubtful(self.detection) or (name == "UTF-8" and not self.is_utf8)

    def reads_right_as(self, name: str) -> bool:
        """Whether a browser that takes this WHATWG encoding gets the text, damage aside."""
        charset = browsing.browser_charset(BrowserChoice(name, None, None), self.detection)
        if charset is None:
            return False
        return claims.fits(charset, self.detection) or (self.is_ascii and not charset.is_wide)


def is_understood(declaration: Declaration) -> bool:
    """Whether browsers know its label."""
    return whatwg_name(declaration.label) is not None


def decoder_of(label: str | None) -> str | None:
    """The same for labels that browsers read alike."""
    name = whatwg_name(label or "")
    return "gb18030" if name == "GBK" else name


def excerpt(text: str, place: int) -> str:
    """A few words of one line, from the word that holds `place`."""
    first = max(place - _BEFORE_SAMPLE, 0)
    start = max(text.rfind(" ", first, place), text.rfind("\n", first, place), first - 1) + 1
    words = text[start : start + _SAMPLE_CHARACTERS].partition("\n")[0]
    if len(words) == _SAMPLE_CHARACTERS and " " in words[_SAMPLE_CHARACTERS // 2 :]:
        words = words.rpartition(" ")[0]
    return words.strip(" \t")
