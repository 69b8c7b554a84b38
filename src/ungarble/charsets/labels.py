"""From a label, as people and programs write it, to an encoding.

Labels come from untrusted input, so they are only ever looked up in these tables:
`codecs.lookup` would import modules by name and accept `zlib` or `unicode_escape`.
"""

from __future__ import annotations

from encodings.aliases import aliases as python_aliases

from ungarble.charsets import whatwg
from ungarble.charsets.registry import BY_NAME, CHARSETS, Charset


class Target:
    """An encoding to write in: exactly the one asked for, never a superset."""

    __slots__ = ("charset", "label", "name")

    def __init__(self, name: str, label: str, charset: Charset | None) -> None:
        self.name = name
        """The name of the Python codec."""
        self.label = label
        """The name to put in headers and documents."""
        self.charset = charset
        """The registry's encoding that reads it back, if there is one."""

    def __repr__(self) -> str:
        return f"<Target {self.name}>"


# Codecs outside the registry: name, label, and the superset that reads text so labelled.
_OTHER_CODECS = (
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
    ("cp273", "IBM273", ""),
    ("cp424", "IBM424", ""),
    ("cp720", "DOS-720", ""),
    ("cp856", "IBM856", ""),
    ("cp861", "IBM861", ""),
    ("cp863", "IBM863", ""),
    ("cp864", "IBM864", ""),
    ("cp869", "IBM869", ""),
    ("cp875", "IBM875", ""),
    ("cp1006", "IBM1006", ""),
    ("cp1026", "IBM1026", ""),
    ("cp1125", "IBM1125", ""),
    ("cp1140", "IBM01140", ""),
    ("euc_jis_2004", "EUC-JIS-2004", ""),
    ("euc_jisx0213", "EUC-JISX0213", ""),
    ("hp_roman8", "hp-roman8", ""),
    ("iso2022_jp_3", "ISO-2022-JP-3", ""),
    ("iso2022_jp_2004", "ISO-2022-JP-2004", ""),
    ("koi8_t", "KOI8-T", ""),
    ("kz1048", "KZ-1048", ""),
    ("mac_croatian", "x-mac-croatian", ""),
    ("mac_iceland", "x-mac-icelandic", ""),
    ("mac_romanian", "x-mac-romanian", ""),
    ("ptcp154", "PTCP154", ""),
    ("shift_jis_2004", "Shift_JIS-2004", ""),
    ("shift_jisx0213", "Shift_JISX0213", ""),
)

# IANA's aliases and spellings in the wild that neither Python nor the Encoding Standard has,
# and those that the standard folds into a superset of what they name.
_SPELLINGS = {
    "utf-8": "csUTF8 utf-8n utf8mb3 utf8mb4 al32utf8 utf-8-unix utf-8-dos",
    "utf-8-sig": "utf-8-bom utf-8-with-bom utf-8-with-signature",
    "utf-16": "csUTF16 csUnicode unicode ucs-2 iso-10646-ucs-2 unicode-1-1",
    "utf-16-le": "csUTF16LE ucs-2le cp1200",
    "utf-16-be": "csUTF16BE ucs-2be cp1201",
    "utf-32": "csUTF32 csUCS4 ucs-4 iso-10646-ucs-4",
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
    "mac_latin2": "mac-central-european mac-centraleurroman cp10029",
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
}

# Ways of saying "code page" before its number.
_CODE_PAGE_WORDS = frozenset(
    (b"", b"cp", b"codepage", b"windows", b"windowscp", b"win", b"wincp", b"ms", b"dos", b"ibm")
)
_PUNCTUATION = b" \t\n\f\r-_.:,;\"'\\"
_ASCII_WHITESPACE = "\t\n\f\r "

_WHATWG_NAMES = {label: name for name, labels in whatwg.LABELS.items() for label in labels.split()}


def _fold(label: str) -> bytes:
    return label.encode("ascii", "replace").translate(None, _PUNCTUATION).lower()


def _index_targets() -> dict[bytes, Target]:
    """Every known spelling, folded. Where sources disagree, the more exact one comes first."""
    targets = {charset.name: Target(charset.name, charset.label, charset) for charset in CHARSETS}
    for name, label, superset in _OTHER_CODECS:
        targets[name] = Target(name, label, BY_NAME.get(superset))
    index = {_fold(name): target for name, target in targets.items()}
    for name, spellings in _SPELLINGS.items():
        index.update(dict.fromkeys(map(_fold, spellings.split()), targets[name]))
    for target in targets.values():
        index.setdefault(_fold(target.label), target)
    for alias, name in (*python_aliases.items(), *_WHATWG_NAMES.items()):
        if known := index.get(_fold(name)):
            index.setdefault(_fold(alias), known)
    return index


_TARGETS = _index_targets()


def _by_code_page(folded: bytes) -> Target | None:
    word = folded.rstrip(b"0123456789")
    return _TARGETS.get(b"cp" + folded[len(word) :]) if word in _CODE_PAGE_WORDS else None


def exact(label: str) -> Target | None:
    """The encoding to write when `label` is asked for, or None if it names no text encoding."""
    folded = _fold(label)
    if target := _TARGETS.get(folded):
        return target
    # "x-" marks an unregistered name, and IANA gives each name an alias that begins with "cs".
    bare = folded.removeprefix(b"x").removeprefix(b"cs")
    return _TARGETS.get(bare) or _by_code_page(bare)


def for_reading(label: str) -> Charset | None:
    """The encoding that reads text labelled `label`, or None if the registry has none.

    Text often strays beyond its label, so this is the widest superset, as in browsers.
    """
    target = exact(label)
    return target.charset if target else None


def whatwg_name(label: str) -> str | None:
    """What a browser makes of `label`: the Encoding Standard's "get an encoding"."""
    # str.lower would turn the Kelvin sign into a "k".
    return _WHATWG_NAMES.get(label.strip(_ASCII_WHITESPACE).lower()) if label.isascii() else None
