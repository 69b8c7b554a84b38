"""Language tags and country domains, as the model's languages."""

from __future__ import annotations

from functools import lru_cache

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


def languages_of_domain(domain: str | None) -> list[str]:
    return [language for language, domains in _DOMAINS.items() if domain in domains.split()]
