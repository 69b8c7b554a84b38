"""Who sees what: how each well-known reader picks an encoding, and the text that it gets.

A reader tries its sources in order, and takes the first label that its vocabulary knows. With
none left, it guesses. The tests hold this model to the real readers.
"""

import codecs
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from ungarble.audit import markup
from ungarble.audit.evidence import PRESCAN_BYTES, PageFacts
from ungarble.audit.results import Sight
from ungarble.charsets import decoding
from ungarble.charsets.labels import exact, for_reading, whatwg_name
from ungarble.charsets.registry import BY_NAME
from ungarble.declared.browser import browser_choice
from ungarble.declared.listing import declarations
from ungarble.explanation.browsing import browser_charset
from ungarble.explanation.claims import fits

# Gives (the kind of evidence, a label) in order of preference.
LabelSource = Callable[[PageFacts], Iterator[tuple[str, str]]]


class Codec(NamedTuple):
    name: str  # Python's
    as_browsers: bool = False  # with what the Encoding Standard adds to it


class ReaderModel(NamedTuple):
    title: str
    call: str
    sources: tuple[LabelSource, ...]
    vocabulary: Callable[[str], Codec | None]
    # At a byte that its encoding lacks, it marks it, ends the text there, drops an unknown amount
    # of the text, or starts again with a guess.
    on_invalid: Literal["replaces", "stops", "drops", "guesses"] = "replaces"
    needs_server: bool = False  # it never looks into the page, so a file tells nothing


# Vocabularies


@lru_cache(maxsize=256)
def _python(label: str) -> Codec | None:
    if exact(label) is None:  # `lookup` would also take "zlib" and "unicode_escape"
        return None
    try:
        return Codec(codecs.lookup(label).name)
    except LookupError:
        return None


def _soup(label: str) -> Codec | None:
    label = {"x-sjis": "shift_jis"}.get(label.lower(), label)
    return _python(label) or _python(label.replace("-", ""))


# Where the libiconv in lxml's wheels differs from Python on the Encoding Standard's labels.
_ICONV_LACKS = frozenset({"l9", "koi8_r", "ms932", "ksc5601", "utf_8"})
_ICONV_ADDS = frozenset(
    {
        *("windows-874", "koi8-ru", "mac", "csmacintosh", "csgb2312", "cn-big5", "cseuckr"),
        *("cseucpkdfmtjapanese", "csunicode", "iso-10646-ucs-2", "ucs-2"),
    }
)
# To it these are bare sets of two-byte characters, in which not even the markup can be read.
_ICONV_BARE_SETS = frozenset(
    {
        *("chinese", "csiso58gb231280", "gb_2312-80", "iso-ir-58", "korean", "csksc56011987"),
        *("iso-ir-149", "ks_c_5601-1987", "ks_c_5601-1989", "ksc_5601"),
    }
)


def _iconv(label: str) -> Codec | None:
    label = label.lower()
    if label in _ICONV_BARE_SETS:
        return Codec("replacement", as_browsers=True)
    if label in _ICONV_ADDS and (target := exact(label)):
        return Codec(target.name)
    return None if label in _ICONV_LACKS or label != label.strip() else _python(label)


def _browsers(label: str) -> Codec | None:
    name = whatwg_name(label)
    if name is None:
        return None
    charset = for_reading("Big5-HKSCS" if name == "Big5" else name)
    return Codec(charset.name if charset else name, as_browsers=True)


def _webencodings(label: str) -> Codec | None:
    """Browsers' labels, but Python's codecs."""
    if whatwg_name(label) == "GBK":
        return Codec("gbk")
    codec = _browsers(label)
    return codec and Codec(codec.name, as_browsers=codec.name in ("replacement", "x-user-defined"))


# Sources


def _default(label: str) -> LabelSource:
    return lambda page: iter([("default", label)])


def _bom(page: PageFacts) -> Iterator[tuple[str, str]]:
    if page.bom:
        is_utf16 = page.bom.label == "UTF-16"
        yield "bom", (is_utf16 and page.choice.encoding) or page.bom.label


def _header(page: PageFacts) -> Iterator[tuple[str, str]]:
    if page.written_header:
        yield "header", page.written_header.label


def _requests_default(page: PageFacts) -> Iterator[tuple[str, str]]:
    if page.written_header:  # which Python does not know
        yield "default", "utf-8"
    elif "text" in (page.content_type or "").partition(";")[0]:
        yield "default", "iso-8859-1"


def _blink(page: PageFacts) -> Iterator[tuple[str, str]]:
    if name := page.choice.encoding or page.choice.default:
        yield page.choice.declaration.kind if page.choice.declaration else "default", name


def _valid_utf8(page: PageFacts) -> Iterator[tuple[str, str]]:
    if page.detection.label == "UTF-8" and page.is_sound:
        yield "content", "utf-8"


_RAW_TEXT_TAG = re.compile(rb"<(?=script|style|title|textarea|xmp|iframe|noframes)", re.IGNORECASE)


def _prescan(page: PageFacts) -> Iterator[tuple[str, str]]:
    """It knows no raw text, so it also finds a tag that is quoted in a script."""
    head = _RAW_TEXT_TAG.sub(b"<x", page.body[:PRESCAN_BYTES])
    choice = browser_choice(head, content_type="text/html")
    if choice.declaration and choice.encoding:
        yield choice.declaration.kind, choice.encoding


def _browser_header(page: PageFacts) -> Iterator[tuple[str, str]]:
    if page.header:
        yield "header", page.header.label


def _html5lib_metas(page: PageFacts) -> Iterator[tuple[str, str]]:
    """It parses anew at any <meta>, however late. It knows no XML declaration."""
    if not page.is_wide:
        for meta in page.metas:
            is_utf16 = (whatwg_name(meta.label) or "").startswith("UTF-16")
            yield "meta", "utf-8" if is_utf16 else meta.label
        yield from (found for found in _prescan(page) if found[0] == "meta")


_SOUP_META = re.compile(
    rb"<\s{0,64}meta[^<>]+charset\s{0,64}=\s{0,64}[\"']?([^<> /;'\"]{0,64})[ /;'\">]", re.IGNORECASE
)
_SOUP_LEAST_WINDOW = 2048
_SOUP_SHARE = 20  # it searches a twentieth of a larger page


def _soup_search(page: PageFacts) -> Iterator[tuple[str, str]]:
    """An XML declaration, else a pattern that also matches in comments and scripts."""
    if page.is_wide:
        return
    head = page.body[:PRESCAN_BYTES].lstrip()
    found = declarations(head) if head.startswith(b"<?") else []
    window = max(_SOUP_LEAST_WINDOW, len(page.body) // _SOUP_SHARE)
    if found and found[0].kind == "xml":
        yield "xml", found[0].label
    elif meta := _SOUP_META.search(page.body, 0, window):
        yield "meta", meta[1].decode("latin-1")


def _libxml2(page: PageFacts) -> Iterator[tuple[str, str]]:
    """Any XML declaration means UTF-8. The first byte beyond ASCII ends the search for a tag."""
    if page.body.startswith(b"<?xm") or page.is_wide:
        yield "default", "utf-8"
    for meta in page.metas:
        if not page.body[: meta.start].isascii():
            return
        yield "meta", meta.label


def browser_guess(page: PageFacts) -> Codec | None:
    """What Chromium in English takes for an undeclared page, where that is known."""
    charset = browser_charset(page.choice, page.detection)
    return Codec(charset.name, as_browsers=True) if charset else None


BROWSER = "browser"
_LATIN1, _WINDOWS_1252, _UTF8 = map(_default, ("iso-8859-1", "windows-1252", "utf-8"))

READERS = {
    BROWSER: ReaderModel("browser", "Chromium", (_blink,), _browsers),
    "prescan": ReaderModel(
        "prescan",
        "the HTML Standard's search of the first 1,024 bytes",
        (_bom, _browser_header, _prescan, _WINDOWS_1252),
        _browsers,
    ),
    "requests": ReaderModel(
        "requests", "response.text", (_header, _requests_default), _python, needs_server=True
    ),
    "httpx": ReaderModel("httpx", "response.text", (_header, _UTF8), _python, needs_server=True),
    "bs4-html.parser": ReaderModel(
        "bs4+html.parser",
        'BeautifulSoup(body, "html.parser")',
        (_bom, _soup_search),
        _soup,
        "guesses",
    ),
    "bs4-lxml": ReaderModel(
        "bs4+lxml", 'BeautifulSoup(body, "lxml")', (_bom, _soup_search), _iconv, "drops"
    ),
    "bs4-html5lib": ReaderModel(
        "bs4+html5lib", 'BeautifulSoup(body, "html5lib")', (_bom, _html5lib_metas), _webencodings
    ),
    "lxml": ReaderModel(
        "lxml", "lxml.html.fromstring(body)", (_bom, _libxml2, _LATIN1), _iconv, "stops"
    ),
    "html5lib": ReaderModel(
        "html5lib", "html5lib.parse(body)", (_bom, _html5lib_metas), _webencodings
    ),
    "scrapy": ReaderModel("Scrapy", "response.text", (_blink, _valid_utf8), _browsers),
}


_BOM = "\N{ZERO WIDTH NO-BREAK SPACE}"


def who_sees_what(page: PageFacts) -> dict[str, Sight]:
    readings = _Readings(page)
    return {name: _sight(name, reader, page, readings) for name, reader in _readers(page).items()}


def all_garbled(page: PageFacts) -> dict[str, Sight]:
    return dict.fromkeys(_readers(page), Sight("garbled"))


def _readers(page: PageFacts) -> dict[str, ReaderModel]:
    if page.kind != "page":
        return {}
    is_served = page.content_type is not None
    return {name: each for name, each in READERS.items() if is_served or not each.needs_server}


def _sight(name: str, reader: ReaderModel, page: PageFacts, readings: "_Readings") -> Sight:
    for source in reader.sources:
        for kind, label in source(page):
            if codec := reader.vocabulary(label):
                sight = readings.of(codec, kind == "bom", reader.on_invalid)
                return sight if sight.outcome == "guesses" else sight._replace(source=kind)
    if page.detection.encoding == "ascii":
        return Sight("right", "US-ASCII", "content", page.title)
    if name == BROWSER and (codec := browser_guess(page)):
        return readings.of(codec, False, "replaces")._replace(outcome="guesses", source="default")
    return Sight("guesses")


class _Readings:
    """Most readers agree, so each way of reading the page is worked out once."""

    def __init__(self, page: PageFacts) -> None:
        self._page = page
        self._texts: dict[tuple[Codec, bool], tuple[str, int | None]] = {}
        self._sights: dict[tuple[Codec, bool, str], Sight] = {}

    def of(self, codec: Codec, obeys_bom: bool, on_invalid: str) -> Sight:
        # A UTF-8 BOM that a reader does not know leaves a few signs outside the page's markup.
        page = self._page
        skips_bom = not page.is_wide or (obeys_bom and codec.name != "utf-32")
        body = page.after_bom if skips_bom else page.body
        if codec.name == "utf-8":  # all decode it alike, and libxml2 reads on after a bad byte
            codec = Codec("utf-8")
            on_invalid = "guesses" if on_invalid == "guesses" else "replaces"
        if codec.name == page.detection.encoding and not page.detection.damage:
            self._texts[codec, skips_bom] = page.text, None
        elif (codec, skips_bom) not in self._texts:
            self._texts[codec, skips_bom] = _decode(body, codec)
        text, first_invalid = self._texts[codec, skips_bom]
        key = codec, skips_bom, "replaces" if first_invalid is None else on_invalid
        if key not in self._sights:
            if key[2] == "stops":
                text = _decode(body[:first_invalid], codec)[0]
            self._sights[key] = self._judge(text, codec, first_invalid is None, key[2])
        return self._sights[key]

    def _judge(self, text: str, codec: Codec, is_valid: bool, on_invalid: str) -> Sight:
        page, target = self._page, exact(codec.name)
        label = target.label if target else None
        if on_invalid == "guesses":
            return Sight("guesses")
        if on_invalid == "drops":
            return Sight("garbled", label)
        # Multi-byte relatives differ in their vendor's choice of some signs, which harms no one.
        charset = target.charset if target and is_valid else None
        is_relative = charset and charset.is_multi_byte and fits(charset, page.detection)
        if page.is_sound and (text.removeprefix(_BOM) == page.text or is_relative):
            return Sight("right", label, title=page.title)
        sample = self._sample(codec) if on_invalid == "replaces" else None
        return Sight("garbled", label, title=markup.title_of(text), sample=sample)

    def _sample(self, codec: Codec) -> str | None:
        """The page's sample as this codec reads it, if that is another text."""
        page = self._page
        if page.sample is None or page.detection.encoding is None or page.is_wide:
            return None
        own = "utf-8" if page.detection.label == "UTF-8" else page.detection.encoding
        try:
            read = _decode(page.sample.encode(own), codec)[0]
        except UnicodeEncodeError:  # it is written with character references
            return None
        return read if read != page.sample else None


def _decode(body: bytes, codec: Codec) -> tuple[str, int | None]:
    """The text, and the offset of the first byte that the codec rejects."""
    if codec.as_browsers:
        charset = BY_NAME.get(codec.name)  # browsers refuse the others
        return decoding.decode(body, charset) if charset else "\N{REPLACEMENT CHARACTER}", None
    try:
        return body.decode(codec.name), None
    except UnicodeDecodeError as error:
        return body.decode(codec.name, "replace"), error.start
