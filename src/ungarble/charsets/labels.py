"""From a label, as people and programs write it, to an encoding.

Labels come from untrusted input, so they are only ever looked up in these tables:
`codecs.lookup` would import modules by name and accept `zlib` or `unicode_escape`.
"""

from __future__ import annotations

from encodings.aliases import aliases as python_aliases

from ungarble.charsets import tables
from ungarble.charsets.registry import BY_NAME, Charset


class Target:
    """An encoding to write in: exactly the one asked for, never a superset."""

    __slots__ = ("charset", "is_ucs2", "label", "name")

    def __init__(self, name: str, label: str, charset: Charset, is_ucs2: bool = False) -> None:
        self.name = name
        """The name of the Python codec."""
        self.label = label
        """The name to put in headers and documents."""
        self.charset = charset
        """The registry's encoding that reads it back."""
        self.is_ucs2 = is_ucs2
        """UTF-16 without surrogate pairs."""

    @property
    def iconv_name(self) -> str | None:
        """The name by which GNU iconv knows this encoding, or None if it lacks it."""
        return _ICONV_NAMES.get(self.name, self.label)

    def __repr__(self) -> str:
        return f"<Target {self.name}>"


# Subsets, which are only written: name, label, and the superset that reads text so labelled.
_SUBSETS = (
    ("ascii", "US-ASCII", "cp1252"),
    ("latin-1", "ISO-8859-1", "cp1252"),
    ("iso8859_9", "ISO-8859-9", "cp1254"),
    ("iso8859_11", "ISO-8859-11", "cp874"),
    ("tis_620", "TIS-620", "cp874"),
    ("gb2312", "GB2312", "gb18030"),
    ("gbk", "GBK", "gb18030"),
    ("big5", "Big5", "cp950"),
    ("shift_jis", "Shift_JIS", "cp932"),
    ("euc_kr", "EUC-KR", "cp949"),
    ("iso2022_jp_1", "ISO-2022-JP-1", "iso2022_jp_ext"),
)

# As in GNU iconv these are written without a BOM, though one is heeded when they are read.
_UCS_FORMS = {
    "ucs-2 iso-10646-ucs-2": ("utf-16-le", "utf-16"),
    "ucs-2le": ("utf-16-le", "utf-16-le"),
    "ucs-2be": ("utf-16-be", "utf-16-be"),
    "ucs-4 iso-10646-ucs-4": ("utf-32-be", "utf-32"),
}

# Where iconv does not know the label, or takes it for a subset.
_ICONV_NAMES = {
    "cp932": "CP932",
    "cp949": "CP949",
    "cp950": "CP950",
    "cp858": "IBM858",
    "cp737": "CP737",
    "cp1125": "CP1125",
    "iso8859_8": "ISO-8859-8",
    "iso2022_jp_1": "ISO-2022-JP-2",
    "iso2022_jp_ext": "ISO-2022-JP-2",
    "iso2022_jp_2004": "ISO-2022-JP-3",
    "shift_jis_2004": "Shift_JISX0213",
    "euc_jis_2004": "EUC-JISX0213",
    "kz1048": "RK1048",
    "ptcp154": "PT154",
    "tcvn3": "TCVN5712-1",
    "mac_cyrillic": "MAC-CYRILLIC",
    "mac_latin2": "MAC-CENTRALEUROPE",
    "mac_iceland": "MAC-IS",
    **{f"cp{number}": f"IBM{number}" for number in range(1140, 1150)},
    **dict.fromkeys(("mac_greek", "mac_turkish", "mac_croatian", "mac_romanian", "hz", "cp720")),
    **dict.fromkeys(("cp1006", "kamenicky", "mazovia", "vni", "ansel", "cesu_8")),
    **dict.fromkeys(("ucs-4-2143", "ucs-4-3412", "pdfdoc", "iso2022_ir_149", "iso2022_ir_58")),
}

# Ways of saying "code page" before its number.
_CODE_PAGE_WORDS = frozenset(
    (b"", *b"cp codepage windows windowscp win wincp ms dos ibm ccsid ebcdic".split())
)
_PUNCTUATION = b" \t\n\f\r-_.:,;\"'\\"
_ASCII_WHITESPACE = "\t\n\f\r "

# Each is made on first use, for the sake of start-up, and is never seen half filled.
_targets: dict[bytes, Target] = {}
_whatwg_names: dict[str, str] = {}


def _fold(label: str) -> bytes:
    return label.encode("ascii", "replace").translate(None, _PUNCTUATION).lower()


def _index_targets() -> dict[bytes, Target]:
    """Every known spelling, folded. Where sources disagree, the more exact one comes first."""
    targets = {
        charset.name: Target(charset.name, charset.label, charset) for charset in BY_NAME.values()
    }
    for name, label, superset in _SUBSETS:
        targets[name] = Target(name, label, BY_NAME[superset])
    index = {_fold(name): target for name, target in targets.items()}
    for name, spellings in tables.rows("spellings").items():
        index.update(dict.fromkeys(map(_fold, spellings.split()), targets[name]))
    for spellings, (name, reader) in _UCS_FORMS.items():
        form = Target(name, BY_NAME[name].label, BY_NAME[reader], is_ucs2="16" in name)
        index.update(dict.fromkeys(map(_fold, spellings.split()), form))
    for target in targets.values():
        index.setdefault(_fold(target.label), target)
    for alias, name in (*python_aliases.items(), *_browser_names().items()):
        if known := index.get(_fold(name)):
            index.setdefault(_fold(alias), known)
    return index


def _browser_names() -> dict[str, str]:
    global _whatwg_names
    if not _whatwg_names:
        known = tables.browser_labels().items()
        _whatwg_names = {label: name for name, labels in known for label in labels}
    return _whatwg_names


def _by_code_page(folded: bytes) -> Target | None:
    word = folded.rstrip(b"0123456789")
    number = folded[len(word) :].lstrip(b"0").rjust(3, b"0")
    return _targets.get(b"cp" + number) if word in _CODE_PAGE_WORDS else None


def exact(label: str) -> Target | None:
    """The encoding to write when `label` is asked for, or None if it names no text encoding."""
    global _targets
    if not _targets:
        _targets = _index_targets()
    folded = _fold(label)
    if target := _targets.get(folded):
        return target
    # "x-" marks an unregistered name, and IANA gives each name an alias that begins with "cs".
    bare = folded.removeprefix(b"x").removeprefix(b"cs")
    return _targets.get(bare) or _by_code_page(bare)


def for_reading(label: str) -> Charset | None:
    """The encoding that reads text labelled `label`, or None if it names none.

    Text often strays beyond its label, so this is the widest superset, as in browsers.
    """
    target = exact(label)
    return target.charset if target else None


def iconv_name(charset: Charset) -> str | None:
    """The name by which GNU iconv reads text in `charset`, or None if it cannot."""
    return Target(charset.name, charset.label, charset).iconv_name


def whatwg_name(label: str) -> str | None:
    """What a browser makes of `label`: the Encoding Standard's "get an encoding"."""
    # str.lower would turn the Kelvin sign into a "k".
    folded = label.strip(_ASCII_WHITESPACE).lower()
    return _browser_names().get(folded) if label.isascii() else None
