"""Who sees what: run each reader's model on a page."""

from ungarble.audit import markup
from ungarble.audit.readers import BROWSER, READERS, Codec, Reader, browser_guess
from ungarble.audit.results import Sight
from ungarble.audit.subject import Subject
from ungarble.charsets import decoding
from ungarble.charsets.labels import exact
from ungarble.charsets.registry import BY_NAME
from ungarble.explanation.claims import fits

_MARK = "\N{ZERO WIDTH NO-BREAK SPACE}"


def sights(page: Subject) -> dict[str, Sight]:
    readings = _Readings(page)
    return {name: _sight(name, reader, page, readings) for name, reader in _readers(page).items()}


def all_garbled(page: Subject) -> dict[str, Sight]:
    return dict.fromkeys(_readers(page), Sight("garbled"))


def _readers(page: Subject) -> dict[str, Reader]:
    is_served = page.content_type is not None
    return {name: each for name, each in READERS.items() if is_served or not each.needs_server}


def _sight(name: str, reader: Reader, page: Subject, readings: "_Readings") -> Sight:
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

    def __init__(self, page: Subject) -> None:
        self._page = page
        self._texts: dict[tuple[Codec, bool], tuple[str, int | None]] = {}
        self._sights: dict[tuple[Codec, bool, str], Sight] = {}

    def of(self, codec: Codec, obeys_bom: bool, on_invalid: str) -> Sight:
        # A UTF-8 mark that a reader does not know leaves a few signs outside the page's markup.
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
        if page.is_sound and (text.removeprefix(_MARK) == page.text or is_relative):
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
