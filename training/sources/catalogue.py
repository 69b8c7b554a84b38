"""The packages, their licences, and which of their files hold what."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from training.sources import readers

Reader = Callable[[Path], Iterator[str]]


@dataclass(frozen=True)
class Files:
    pattern: str
    """A glob inside the unpacked package, in which `{}` stands for the locale."""
    reader: Reader
    locale: str | None = None
    """For a pattern that has no `{}`."""


@dataclass(frozen=True)
class Source:
    """One work, which Debian may ship as several packages."""

    name: str
    licence: str
    taken: str
    packages: tuple[str, ...]
    text: tuple[Files, ...] = ()
    stems: tuple[Files, ...] = ()
    filler: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Globs for each kind of ASCII filler."""


def _family(prefix: str, suffixes: str) -> tuple[str, ...]:
    return tuple(prefix + suffix for suffix in suffixes.split())


def _fortunes(locale: str, licence: str, *patterns: str, package: str = "") -> Source:
    package = package or f"fortunes-{locale}"
    files = (Files(f"usr/share/games/fortunes/{p}", readers.read_wrapped, locale) for p in patterns)
    return Source(package, licence, "sayings and jokes", (package,), tuple(files))


def _hunspell(locale: str, licence: str) -> Source:
    package = f"hunspell-{locale}"
    stems = Files(f"usr/share/hunspell/{locale}*.dic", readers.read_hunspell, locale)
    return Source(package, licence, "word stems", (package,), stems=(stems,))


def _dasher(name: str, locale: str, reader: Reader = readers.read_wrapped) -> Files:
    return Files(f"usr/share/dasher/training_{name}.txt", reader, locale)


_GETTEXT = Files("usr/share/locale/{}/LC_MESSAGES/*.mo", readers.read_gettext)
_MEDIAWIKI = "usr/share/mediawiki"
_WORDPRESS = "usr/share/wordpress/wp-content/languages"

CLDR_PACKAGE = "unicode-cldr-core"
CLDR_FOLDER = "usr/share/unicode/cldr/common"
CANTONESE_PACKAGE = "rime-data-jyut6ping3"
CANTONESE_COUNTS = "usr/share/rime-data/essay-cantonese.txt"

# Everyday prose first and menus last: a language takes from each in turn until it is full.
SOURCES = (
    Source(
        "Dasher",
        "GPL",
        "prose for its language models; interface messages",
        ("dasher-data",),
        (
            _dasher("albanian_SQ", "sq"),
            _dasher("basque_ES", "eu"),
            _dasher("czech_CS", "cs"),
            _dasher("danish_DK", "da"),
            _dasher("dutch_NL", "nl"),
            _dasher("english_GB", "en"),
            _dasher("finnish_FI", "fi"),
            _dasher("french_FR", "fr"),
            _dasher("german_DE", "de"),
            _dasher("greek_GR", "el"),
            _dasher("hebrew_IL", "he"),
            _dasher("hungarian_HU", "hu"),
            _dasher("italian_IT", "it"),
            _dasher("mongolian_MN", "mn"),
            _dasher("persian_IR", "fa"),
            _dasher("polish_PL", "pl"),
            _dasher("portuguese_BR", "pt"),
            _dasher("russian_RU", "ru"),
            _dasher("spanish_ES", "es"),
            _dasher("spyNew", "zh", readers.read_pinyin_annotated),
            _dasher("swahili_KE", "sw"),
            _dasher("swedish_SE", "sv"),
            _dasher("turkish_TR", "tr"),
            _GETTEXT,
        ),
    ),
    Source(
        "Klavaro",
        "GPL-3.0+",
        "practice paragraphs",
        ("klavaro",),
        (Files("usr/share/klavaro/{}.paragraphs", readers.read_lines),),
    ),
    _fortunes("bg", "GPL-1.0+", "bg/*"),
    _fortunes("cs", "GPL", "cs/*[!k]"),  # Leaves out klasik-sk, which is Slovak.
    _fortunes("de", "GPL-2.0+", "de/*"),
    _fortunes("en", "BSD", "*", package="fortunes"),
    _fortunes("eo", "public domain, or GPL", "eo/*"),
    _fortunes("es", "GPL-2.0+", "es/*.fortunes"),
    _fortunes("ga", "BSD", "ga/*"),
    _fortunes("pl", "GPL-2.0+", "pl/*"),
    _fortunes("pt", "GPL", "brasil", package="fortunes-br"),
    _fortunes("ru", "GPL-2.0", "ru/*"),
    Source(
        "Unicode CLDR",
        "Unicode-DFS-2016",
        "names of places, dates, units and emoji",
        (CLDR_PACKAGE,),
        (
            Files(CLDR_FOLDER + "/main/{}.xml", readers.read_cldr),
            Files(CLDR_FOLDER + "/annotations/{}.xml", readers.read_cldr),
        ),
    ),
    Source(
        "The Battle for Wesnoth",
        "GPL-2.0+",
        "campaign stories and dialogue; scenario files as filler",
        _family("wesnoth-1.16-", "did ei httt low nr trow tsg utbs"),
        (Files("usr/share/games/wesnoth/*/locale/{}/LC_MESSAGES/*.mo", readers.read_gettext),),
        filler={"config": ("**/*.cfg",)},
    ),
    Source(
        "The Debian Administrator's Handbook",
        "GPL-2.0+ or CC-BY-SA-3.0",
        "paragraphs; HTML as filler",
        ("debian-handbook",),
        (Files("usr/share/doc/debian-handbook/html/{}/*.html", readers.read_paragraphs),),
        filler={"markup": ("usr/share/doc/debian-handbook/html/en-US/*.html",)},
    ),
    Source(
        "GNOME help",
        "CC-BY-SA-3.0",
        "paragraphs; XML as filler",
        ("gnome-user-docs",),
        (Files("usr/share/help/{}/*/*.page", readers.read_paragraphs),),
        filler={"markup": ("usr/share/help/C/*/*.page",)},
    ),
    Source(
        "GCompris",
        "GPL-3.0+",
        "instructions for children's games",
        ("gcompris-qt-data",),
        (Files("usr/share/gcompris-qt/translations/gcompris_{}.qm", readers.read_qt),),
    ),
    Source(
        "Freeciv",
        "GPL-2.0+",
        "messages, help and histories of nations; rule sets as filler",
        ("freeciv-data",),
        (_GETTEXT,),
        filler={"config": ("**/*.ruleset",)},
    ),
    Source("Tux Paint", "GPL-2.0+", "interface messages", ("tuxpaint-data",), (_GETTEXT,)),
    Source(
        "MediaWiki",
        "GPL-2.0+",
        "interface messages; code, styles and settings as filler",
        ("mediawiki",),
        (Files(_MEDIAWIKI + "/**/i18n/**/{}.json", readers.read_mediawiki),),
        filler={
            "code": ("**/*.php", "**/*.js", "**/*.lua", "**/*.sql", "**/*.py"),
            "markup": ("**/*.css", "**/*.mustache", "**/*.html", "**/*.js"),
            "config": ("**/extension.json", "**/composer.json", "**/*.yaml", "**/*.ini"),
        },
    ),
    Source(
        "WordPress",
        "GPL-2.0+",
        "interface messages",
        ("wordpress-l10n",),
        (
            Files(_WORDPRESS + "/{}.mo", readers.read_gettext),
            Files(_WORDPRESS + "/admin-{}.mo", readers.read_gettext),
        ),
    ),
    Source(
        "Firefox",
        "MPL-2.0",
        "interface messages",
        _family(
            "firefox-esr-l10n-",
            "af ar az be bg br ca cs cy da el en-gb eo et eu fa fi ga-ie gd gl he hr hu id is ja kk"
            " ko lt lv mk ms nb-no nl nn-no oc ro sk sl sq sr sv-se th tl tr uk ur vi zh-cn zh-tw",
        ),
        (Files("usr/lib/firefox-esr/browser/extensions/langpack-{}@*.xpi", readers.read_firefox),),
    ),
    Source(
        "LibreOffice",
        "MPL-2.0",
        "interface messages, for languages that have little else",
        _family(
            "libreoffice-l10n-",
            "af ar be br cy eo et eu fa ga gd he hr is kk ko lt lv mk nb nn oc ro sk sl th vi"
            " zh-tw",
        ),
        (Files("usr/lib/libreoffice/program/resource/{}/LC_MESSAGES/*.mo", readers.read_gettext),),
    ),
    Source(
        "Rime Cantonese",
        "CC-BY-4.0",
        "Cantonese phrases and word counts",
        (CANTONESE_PACKAGE,),
        (Files("usr/share/rime-data/*.words.dict.yaml", readers.read_rime_phrases, "yue"),),
    ),
    Source(
        "Gnulib",
        "GPL-3.0+",
        "C as filler",
        ("gnulib",),
        filler={"code": ("usr/share/gnulib/lib/*.c", "usr/share/gnulib/lib/*.h")},
    ),
    Source(
        "Free Pascal",
        "LGPL-2.0+",
        "Pascal, assembly and resource scripts as filler",
        ("fpc-source-3.2.2",),
        filler={"code": ("**/*.pas", "**/*.pp", "**/*.inc", "**/*.as", "**/*.rc")},
    ),
    _hunspell("af", "LGPL-2.1+"),
    _hunspell("be", "CC-BY-SA"),
    _hunspell("br", "LGPL-2.1+, MPL-1.1 and GPL-2.0+"),
    _hunspell("eu", "LGPL-3.0+"),
    _hunspell("gd", "GPL-3.0+"),
    _hunspell("gl", "GPL"),
    _hunspell("kk", "GPL-2.0+ or LGPL-2.1+ or MPL-1.1+"),
    _hunspell("oc", "GPL-2.0+"),
    _hunspell("th", "LGPL"),
)

# Installed, not downloaded: name, licence, what is taken.
PYTHON_PACKAGES = (
    ("wordfreq", "Apache-2.0; its data CC-BY-SA-4.0", "word frequencies"),
    ("Faker", "MIT", "names of people and places"),
    ("OpenCC", "Apache-2.0", "Traditional spellings of Chinese words"),
)
