"""From a label, as people and programs write it, to an encoding.

Labels come from untrusted input, so they are only ever looked up in these tables:
`codecs.lookup` would import modules by name and accept `zlib` or `unicode_escape`.
"""

from __future__ import annotations

from encodings.aliases import aliases as python_aliases

from ungarble.charsets.registry import BY_NAME, Charset
from ungarble.charsets.whatwg import LABELS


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

# IANA's aliases and spellings in the wild that neither Python nor the Encoding Standard has,
# and those that the standard folds into a superset of what they name.
_SPELLINGS = {
    "utf-8": "csUTF8 utf-8n utf8mb3 utf8mb4 al32utf8 utf-8-unix utf-8-dos",
    "utf-8-sig": "utf-8-bom utf-8-with-bom utf-8-with-signature",
    "utf-16": "csUTF16 csUnicode unicode unicode-1-1",
    "utf-16-le": "csUTF16LE cp1200",
    "utf-16-be": "csUTF16BE cp1201",
    "utf-32": "csUTF32",
    "utf-32-le": "csUTF32LE ucs-4le cp12000",
    "utf-32-be": "csUTF32BE ucs-4be cp12001",
    "ascii": "cp20127",
    "latin-1": "iso-latin-1 cp28591",
    "cp1252": "iso-8859-1-windows-3.0-latin-1 iso-8859-1-windows-3.1-latin-1 ms-ansi",
    "cp1250": "iso-8859-2-windows-latin-2 ms-ee",
    "cp1251": "win ms-cyrl ansi-1251",
    "cp1253": "ms-greek",
    "cp1254": "iso-8859-9-windows-latin-5 ms-turk",
    "cp1255": "ms-hebr",
    "cp1256": "ms-arab",
    "cp1257": "winbaltrim",
    "iso8859_2": "iso-latin-2 cp28592",
    "iso8859_5": "cp28595",
    "iso8859_15": "iso-latin-9 latin-0 cp28605",
    "koi8_r": "cp878 cp20866",
    "koi8_u": "cp21866",
    "cp866": "alt alternativnyj",
    "cp858": "ccsid00858 pc-multilingual-850+euro",
    "mac_roman": "cp10000",
    "mac_cyrillic": "ru-mac mac-ukraine cp10007",
    "mac_latin2": "mac-ce mac-central-european mac-centraleurroman cp10029",
    "gb2312": "csGB2312 gb_2312-80",
    "gb18030": "gb18030-2005 gb18030-2022 cp54936",
    "hz": "cp52936",
    "big5": "big-five",
    "euc_tw": "cns11643",
    "iso2022_cn": "iso-2022-cn-ext",
    "cp932": "windows-31j sjis-win",
    "euc_jp": "extended_unix_code_packed_format_for_japanese eucjp-ms eucjp-win cp20932 cp51932",
    "iso2022_jp": "jis junet cp50220",
    "iso2022_jp_ext": "cp50221",
    "cp949": "windows-949",
    "euc_kr": "cp51949",
    "cp1125": "ruscii cp866u ibm848",
    "mik": "bulgaria-mik",
    "tcvn3": "tcvn-abc abc vn3 tcvn5712-3 x-viet-tcvn3",
    "tcvn5712_1": "tcvn tcvn-5712 tcvn5712-1:1993 vscii vn1 x-viet-tcvn5712",
    "vni": "vni-windows vni-win x-viet-vni",
    "viscii": "viscii1.1-1",
    "armscii_8": "armscii",
    "georgian_ps": "geostd8",
    "cp720": "asmo-720",
    "kamenicky": "cp895 kamenický",
    "mazovia": "cp667 cp790 cp991",
    "cwi": "cp-hu",
    "cp771": "kbl",
    "cp772": "cp1119 lst-1284",
    "cp774": "cp1118 lst-1283",
    "iso_ir_111": "koi8-e csISO111ECMACyrillic",
    "mac_iceland": "mac-is mac-icelandic cp10079",
    "mac_croatian": "cp10082",
    "mac_romanian": "mac-romania cp10010",
    "hp_roman8": "hp8 cp1051",
    "iso6937": "iso_6937:1992 iso-ir-156 iso_6937-2 iso_6937-2:1983 iso_6937-2-add cp20269",
    "ansel": "marc-8 ansi_z39.47 z39.47 gedcom",
    "shift_jis_2004": "sjis-2004",
    "euc_jis_2004": "euc-jp-2004",
    "utf-7": "csUnicode11UTF7 unicode-2-0-utf-7 cp65000",
    "cp273": "ebcdic-de cp20273",
    "cp277": "ebcdic-cp-dk ebcdic-cp-no cp20277",
    "cp278": "ebcdic-cp-fi ebcdic-cp-se cp20278",
    "cp280": "ebcdic-cp-it cp20280",
    "cp284": "ebcdic-cp-es cp20284",
    "cp285": "ebcdic-cp-gb cp20285",
    "cp297": "ebcdic-cp-fr cp20297",
    "cp870": "ebcdic-cp-roece ebcdic-cp-yu",
    "cp1025": "cp21025",
    "cp871": "ebcdic-cp-is cp20871",
    "cp875": "ebcdic-greek",
    "cp1140": "ebcdic-us-37+euro",
    "cp1141": "ebcdic-de-273+euro",
    "cp1142": "ebcdic-dk-277+euro ebcdic-no-277+euro",
    "cp1143": "ebcdic-fi-278+euro ebcdic-se-278+euro",
    "cp1144": "ebcdic-it-280+euro",
    "cp1145": "ebcdic-es-284+euro",
    "cp1146": "ebcdic-gb-285+euro",
    "cp1147": "ebcdic-fr-297+euro",
    "cp1148": "ebcdic-international-500+euro",
    "cp1149": "ebcdic-is-871+euro",
}

# Ways of saying "code page" before its number.
_CODE_PAGE_WORDS = frozenset(
    (b"", *b"cp codepage windows windowscp win wincp ms dos ibm ccsid ebcdic".split())
)
_PUNCTUATION = b" \t\n\f\r-_.:,;\"'\\"
_ASCII_WHITESPACE = "\t\n\f\r "

_WHATWG_NAMES = {label: name for name, labels in LABELS.items() for label in labels.split()}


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
    for name, spellings in _SPELLINGS.items():
        index.update(dict.fromkeys(map(_fold, spellings.split()), targets[name]))
    for spellings, (name, reader) in _UCS_FORMS.items():
        form = Target(name, BY_NAME[name].label, BY_NAME[reader], is_ucs2="16" in name)
        index.update(dict.fromkeys(map(_fold, spellings.split()), form))
    for target in targets.values():
        index.setdefault(_fold(target.label), target)
    for alias, name in (*python_aliases.items(), *_WHATWG_NAMES.items()):
        if known := index.get(_fold(name)):
            index.setdefault(_fold(alias), known)
    return index


_TARGETS: dict[bytes, Target] = {}  # filled on first use, for the sake of start-up


def _by_code_page(folded: bytes) -> Target | None:
    word = folded.rstrip(b"0123456789")
    number = folded[len(word) :].lstrip(b"0").rjust(3, b"0")
    return _TARGETS.get(b"cp" + number) if word in _CODE_PAGE_WORDS else None


def exact(label: str) -> Target | None:
    """The encoding to write when `label` is asked for, or None if it names no text encoding."""
    if not _TARGETS:
        _TARGETS.update(_index_targets())
    folded = _fold(label)
    if target := _TARGETS.get(folded):
        return target
    # "x-" marks an unregistered name, and IANA gives each name an alias that begins with "cs".
    bare = folded.removeprefix(b"x").removeprefix(b"cs")
    return _TARGETS.get(bare) or _by_code_page(bare)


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
    return _WHATWG_NAMES.get(label.strip(_ASCII_WHITESPACE).lower()) if label.isascii() else None
