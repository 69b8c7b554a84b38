"""Names of people and places that are not plain ASCII."""

import importlib
import pkgutil
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from training.sources.catalogue import CLDR_FOLDER, CLDR_PACKAGE
from training.sources.languages import LANGUAGES, tag_of_locale

_FAKER_PROVIDERS = ("faker.providers.person", "faker.providers.address")
_FAKER_NAME_LIST = re.compile(
    r"(first|last|middle)_names.*|cities|city_names|states|regions|provinces|counties|towns"
)
_LONGEST_NAME = 40


def _faker_names() -> Iterator[tuple[str | None, str]]:
    for provider in _FAKER_PROVIDERS:
        for locale in pkgutil.iter_modules(importlib.import_module(provider).__path__):
            tag = tag_of_locale(locale.name)
            if tag is None:
                continue
            module = importlib.import_module(f"{provider}.{locale.name}")
            for attribute, names in vars(module.Provider).items():
                if _FAKER_NAME_LIST.fullmatch(attribute) and isinstance(names, tuple | list | dict):
                    yield from ((tag, name) for name in names if isinstance(name, str))


def _home_countries(cldr: Path) -> dict[str | None, set[str]]:
    countries = defaultdict(set)
    for pair in ElementTree.parse(cldr / "supplemental/likelySubtags.xml").iter("likelySubtag"):
        language, _, country = pair.attrib["to"].split("_")
        if pair.attrib["from"] in (language, f"und_{country}"):
            countries[tag_of_locale(language)].add(country.lower())
    return countries


def _cldr_names(cldr: Path) -> Iterator[tuple[str | None, str]]:
    """The world's countries and large cities, and the regions of a language's own countries."""
    home_countries = _home_countries(cldr)
    for tag in LANGUAGES:
        locale = {"nb": "no", "tl": "fil"}.get(tag, tag.replace("-", "_"))
        for path in cldr.glob(f"*/{locale}.xml"):
            if path.parent.name not in ("main", "subdivisions"):
                continue
            for element in ElementTree.parse(path).iter():
                at_home = element.get("type", "")[:2] in home_countries[tag]
                if element.tag in ("territory", "exemplarCity") or (
                    element.tag == "subdivision" and at_home
                ):
                    yield tag, element.text or ""


def gather_names(packages: Path) -> list[tuple[str, str]]:
    """Sorted pairs of language and name."""
    patterns = {
        tag: re.compile(rf"[{language.letters} '’.\u200c-]{{2,{_LONGEST_NAME}}}")
        for tag, language in LANGUAGES.items()
    }
    names = set()
    for tag, raw in (*_faker_names(), *_cldr_names(packages / CLDR_PACKAGE / CLDR_FOLDER)):
        name = unicodedata.normalize("NFC", raw.strip())
        if tag and not name.isascii() and patterns[tag].fullmatch(name):
            names.add((tag, name))
    return sorted(names)
