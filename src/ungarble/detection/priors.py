"""Labels, language tags and country domains, as log-odds for each of the model's classes."""

from __future__ import annotations

from functools import lru_cache
from math import log

from ungarble.charsets import labels
from ungarble.charsets.registry import BY_NAME
from ungarble.declared.evidence import document_charset, label_terms
from ungarble.detection import model
from ungarble.kernel import model_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ungarble.charsets.registry import Charset

# How often each kind of hint names the language of the text.
TRUST_IN_CALLER = 0.999
TRUST_IN_DECLARED_LANGUAGE = 0.6  # templates leave `lang="en"` on pages in any language
TRUST_IN_DOMAIN = 0.7
# Log-odds against an encoding outside the caller's list, which can lower the confidence only.
UNLISTED = -20.0
SHORT_LIST = 4
TYPICAL = 3.0  # an encoding that a language uses so many times as often as others do is its own

_LANGUAGES = model.lines("languages")
_AFFINITIES = model.SECTIONS["affinities"].cast("f")
LABEL_WEIGHTS = model_file.weights(model.SECTIONS["labels"])

_SAME = {
    "no": ["nb"], "iw": ["he"], "in": ["id"], "ji": ["yi"], "mo": ["ro"], "fil": ["tl"],
    "bs": ["hr"], "sh": ["hr"], "cnr": ["sr", "sr-Latn"], "sr": ["sr", "sr-Latn"],
    "zh": ["zh", "zh-Hant"],
}  # fmt: skip
_BY_SUBTAG = {
    "zh": {"hans": "zh", "hant": "zh-Hant", "cn": "zh", "sg": "zh", "tw": "zh-Hant",
           "hk": "zh-Hant", "mo": "zh-Hant"},
    "sr": {"latn": "sr-Latn", "cyrl": "sr"},
}  # fmt: skip
# Domains that are sold the world over (io, tv, me, co, ws, ly) say nothing and are left out.
_DOMAINS = {
    "ar": "ae bh dz eg iq jo kw lb ma om ps qa sa sd sy tn ye xn--wgbh1c", "az": "az",
    "be": "by xn--90ais", "bg": "bg", "ca": "cat ad", "cs": "cz", "da": "dk gl",
    "de": "de at ch li lu", "el": "gr cy xn--qxam", "en": "uk au nz us ie za ca gov edu",
    "es": "es ar bo cl cr cu do ec gt hn mx ni pa pe py sv uy ve", "et": "ee", "eu": "eus",
    "fa": "ir af", "fi": "fi", "fo": "fo", "fr": "fr be ch ca lu mc sn", "he": "il", "hr": "hr ba",
    "hu": "hu", "is": "is", "it": "it sm va", "ja": "jp", "ko": "kr kp xn--3e0b707e", "lt": "lt",
    "lv": "lv", "mk": "mk", "mt": "mt", "nb": "no", "nl": "nl be", "pl": "pl", "pt": "pt br ao mz",
    "ro": "ro md", "ru": "ru su by kz kg ua uz tj md xn--p1ai", "sk": "sk", "sl": "si", "sq": "al",
    "sr": "rs ba xn--90a3ac", "sr-Latn": "rs", "sv": "se ax", "th": "th", "tr": "tr",
    "uk": "ua xn--j1amh", "ur": "pk", "vi": "vn", "zh": "cn sg xn--fiqs8s",
    "zh-Hant": "tw hk mo xn--kpry57d",
}  # fmt: skip


class Priors:
    """What is known besides the bytes. Made once for each combination, and never changed."""

    __slots__ = (
        "allowed",
        "declared",
        "expects_utf8",
        "header",
        "languages",
        "legacy_odds",
        "lenient_odds",
        "named",
        "odds",
        "preferred",
        "rare",
    )

    def __init__(
        self,
        header: str | None = None,
        document: str | None = None,
        declared_language: str | None = None,
        domain: str | None = None,
        language: str | None = None,
        encodings: tuple[str, ...] | None = None,
    ) -> None:
        self.header = labels.for_reading(header) if header else None
        claimed = document_charset(document) if document else None
        self.declared = tuple(charset for charset in (self.header, claimed) if charset)
        self.allowed = None if encodings is None else _charsets(encodings)
        # In the order in which they give their name to a reading.
        self.preferred = self.declared
        if self.allowed is not None:
            self.preferred = (*(c for c in self.declared if c in self.allowed), *self.allowed)
        self.expects_utf8 = encodings is None and BY_NAME["utf-8"] in self.declared
        terms = label_terms(header, document)
        # Those that someone picked: not a default label, nor one of a long list.
        named = [charset for name, charset in terms if name.endswith("/chosen")]
        if self.allowed is not None:
            listed = self.allowed if len(self.allowed) <= SHORT_LIST else ()
            named = [charset for charset in named if charset in self.allowed] or [*listed]
        self.named = tuple(dict.fromkeys(named))
        self.rare = tuple(charset for charset in self.named if charset.is_rare)
        hinted = (
            model_languages(language),
            model_languages(declared_language),
            _languages_of_domain(domain),
        )
        self.languages = frozenset().union(*hinted)
        odds = [0.0] * model.SLOTS
        for name, charset in terms:
            for index in model.classes_of(charset):
                odds[index] += LABEL_WEIGHTS[name]
        if any(
            label and labels.whatwg_name(label) == "ISO-8859-8-I" for label in (header, document)
        ):
            odds[model.VISUAL_CLASS] = 0  # this label speaks for logical order alone
        trusts = (TRUST_IN_CALLER, TRUST_IN_DECLARED_LANGUAGE, TRUST_IN_DOMAIN)
        for languages, trust in zip(hinted, trusts, strict=True):
            _add_languages(odds, languages, trust)
        strict = self._limited(odds, model.RULED_OUT)
        self.odds = model.pack_odds(strict)
        self.legacy_odds = model.pack_odds(
            [sum(both) for both in zip(strict, model.NOT_LEGACY, strict=False)]
        )
        self.lenient_odds = model.pack_odds(self._limited(odds, UNLISTED))

    def _limited(self, odds: list[float], penalty: float) -> list[float]:
        if self.allowed is None:
            return odds
        listed = {index for charset in self.allowed for index in model.classes_of(charset)}
        listed.add(model.CLASS_NAMES.index("binary"))
        if any(charset.is_rare for charset in self.allowed):
            listed.update(range(len(model.PLANS), model.SLOTS))
        return [each + penalty * (index not in listed) for index, each in enumerate(odds)]


def _add_languages(odds: list[float], languages: list[str], trust: float) -> None:
    rows = [_affinities(name) for name in languages if name in _LANGUAGES]
    for index, column in enumerate(zip(*rows, strict=True)):
        odds[index] += log(trust * max(column) + 1 - trust)


def _affinities(language: str) -> list[float]:
    """A hint never favours a language's minor encodings over its usual one, which comes first."""
    start = _LANGUAGES.index(language) * model.SLOTS
    row = _AFFINITIES[start : start + model.SLOTS]
    usual = next((each for each in row if each > TYPICAL), TYPICAL)
    return [min(each, usual) for each in row]


def _charsets(names: tuple[str, ...]) -> tuple[Charset, ...]:
    if not names:
        raise ValueError("`encodings` is empty; name at least one encoding, or pass None")
    charsets = []
    for name in names:
        charset = (
            (BY_NAME.get(name.lower()) or labels.for_reading(name))
            if isinstance(name, str)
            else None
        )
        if charset is None:
            raise ValueError(
                f"cannot detect the encoding {name!r}; see docs/encodings.md for names"
            )
        charsets.append(charset)
    return tuple(charsets)


def model_languages(tags: str | None) -> list[str]:
    """For a BCP 47 tag, a locale such as `pt_BR.UTF-8`, or several with commas between."""
    found = []
    for tag in (tags or "").lower().replace("_", "-").split(","):
        language, *subtags = tag.strip().partition(".")[0].split("-")
        narrower = _BY_SUBTAG.get(language, {})
        specific = [narrower[subtag] for subtag in subtags if subtag in narrower]
        found += specific[:1] or _SAME.get(language, [language])
    return found


@lru_cache(256)
def domain_of(url: str) -> str:
    """The last label of a URL's host; the scheme may be missing."""
    rest = url.partition("//")[2] if "//" in url.partition(".")[0] else url
    for separator in "/?#":
        rest = rest.partition(separator)[0]
    host = rest.rpartition("@")[2].partition(":")[0]
    domain = host.strip().rstrip(".").rpartition(".")[2].lower()[:63]
    return domain if domain.isascii() else "xn--" + domain.encode("punycode").decode()


def _languages_of_domain(domain: str | None) -> list[str]:
    return [language for language, domains in _DOMAINS.items() if domain in domains.split()]
