"""The one list of encodings that detection can answer."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Literal, NoReturn

    Kind = Literal["ascii", "utf8", "single", "multi", "composing", "escape", "wide", "ebcdic"]

_TRAITS = {
    "is_ascii": ("ascii",),
    "is_utf8": ("utf8",),
    "is_single_byte": ("single",),
    "is_multi_byte": ("multi", "composing"),
    "composes": ("composing",),
    "has_escapes": ("escape",),
    "is_wide": ("wide",),
    "is_ebcdic": ("ebcdic",),
    "is_legacy": ("single", "multi", "composing"),
    "is_code_page": ("single", "ebcdic"),
    "extends_ascii": ("ascii", "utf8", "single", "multi", "composing"),
    "keeps_ascii": ("ascii", "utf8", "single", "multi", "composing", "escape"),
}
_REDEFINE_ASCII = ("viscii", "tcvn5712_1", "cp864", "pdfdoc", "shift_jis_2004", "shift_jisx0213")


class Charset:
    """One encoding. There is a single instance of each, so compare them with `is`."""

    __slots__ = ("is_rare", "kind", "label", "name", "redefines_ascii", "title", *_TRAITS)

    name: str
    """The name of the Python codec."""
    label: str
    """The name for headers and documents: WHATWG's, else IANA's, else the customary one."""
    title: str
    """What it is, in plain words."""
    kind: Kind
    is_ascii: bool
    is_utf8: bool
    is_single_byte: bool
    is_multi_byte: bool
    composes: bool
    """An accent is a byte of its own, before or after its letter, which may be ASCII."""
    has_escapes: bool
    """It switches character sets with escape sequences, as ISO-2022 and HZ do."""
    is_wide: bool
    """UTF-16 or UTF-32."""
    is_ebcdic: bool
    is_legacy: bool
    """A single-byte or multi-byte extension of ASCII, other than UTF-8."""
    is_code_page: bool
    """One table of 256 characters: single-byte or EBCDIC."""
    extends_ascii: bool
    """ASCII text is itself, and a line can be read without those before it."""
    keeps_ascii: bool
    """ASCII text is itself, at least until an escape sequence."""
    redefines_ascii: bool
    """An exception to the two above: a few controls or signs of ASCII are other characters."""
    is_rare: bool
    """The network has no class for it."""

    def __init__(self, name: str, label: str, kind: Kind, title: str, rare: bool = False) -> None:
        assign = object.__setattr__
        assign(self, "name", name)
        assign(self, "label", label)
        assign(self, "kind", kind)
        assign(self, "title", title)
        assign(self, "is_rare", rare)
        assign(self, "redefines_ascii", name in _REDEFINE_ASCII)
        for trait, kinds in _TRAITS.items():  # stored, since hot paths ask
            assign(self, trait, kind in kinds)

    def __setattr__(self, attribute: str, value: object) -> NoReturn:
        raise AttributeError(f"cannot set {attribute!r}: a Charset is immutable")

    def __delattr__(self, attribute: str) -> NoReturn:
        raise AttributeError(f"cannot delete {attribute!r}: a Charset is immutable")

    def __reduce__(self) -> tuple[Callable[[str], Charset], tuple[str]]:
        return _unpickle, (self.name,)

    def __repr__(self) -> str:
        return f"<Charset {self.name}>"


def _unpickle(name: str) -> Charset:
    return BY_NAME[name]


def _rare(name: str, label: str, kind: Kind, title: str) -> Charset:
    return Charset(name, label, kind, title, rare=True)


# Most common first: among encodings that read some bytes alike, the earliest gives the name.
CHARSETS = (
    Charset("ascii", "US-ASCII", "ascii", "Plain English letters, ASCII"),
    Charset("utf-8", "UTF-8", "utf8", "Unicode, UTF-8"),
    Charset("cp1252", "windows-1252", "single", "Western European, Windows"),
    Charset("utf-8-sig", "UTF-8", "utf8", "Unicode, UTF-8 with a byte order mark"),
    Charset("cp1251", "windows-1251", "single", "Cyrillic, Windows"),
    Charset("gb18030", "gb18030", "multi", "Simplified Chinese, GBK or GB18030"),
    Charset("cp932", "Shift_JIS", "multi", "Japanese, Windows"),
    Charset("cp949", "EUC-KR", "multi", "Korean, Windows and Unix"),
    Charset("euc_jp", "EUC-JP", "multi", "Japanese, Unix"),
    Charset("cp950", "Big5", "multi", "Traditional Chinese, Big5"),
    Charset("cp1250", "windows-1250", "single", "Central European, Windows"),
    Charset("iso8859_2", "ISO-8859-2", "single", "Central European, ISO"),
    Charset("utf-16", "UTF-16", "wide", "Unicode, UTF-16 with a byte order mark"),
    Charset("cp1254", "windows-1254", "single", "Turkish, Windows"),
    Charset("cp1256", "windows-1256", "single", "Arabic, Windows"),
    Charset("cp874", "windows-874", "single", "Thai, Windows"),
    Charset("iso8859_15", "ISO-8859-15", "single", "Western European with the euro sign, ISO"),
    Charset("cp1255", "windows-1255", "single", "Hebrew, Windows"),
    Charset("cp1253", "windows-1253", "single", "Greek, Windows"),
    Charset("iso8859_7", "ISO-8859-7", "single", "Greek, ISO"),
    Charset("cp1257", "windows-1257", "single", "Baltic, Windows"),
    Charset("koi8_r", "KOI8-R", "single", "Russian, Unix"),
    Charset("iso2022_jp", "ISO-2022-JP", "escape", "Japanese, mail"),
    Charset("utf-16-le", "UTF-16LE", "wide", "Unicode, UTF-16 little-endian"),
    Charset("utf-16-be", "UTF-16BE", "wide", "Unicode, UTF-16 big-endian"),
    Charset("cp1258", "windows-1258", "single", "Vietnamese, Windows"),
    Charset("cp866", "IBM866", "single", "Russian, DOS"),
    Charset("koi8_u", "KOI8-U", "single", "Ukrainian, Unix"),
    Charset("big5hkscs", "Big5-HKSCS", "multi", "Traditional Chinese, Hong Kong"),
    Charset("cp437", "IBM437", "single", "American, DOS"),
    Charset("cp850", "IBM850", "single", "Western European, DOS"),
    Charset("mac_roman", "macintosh", "single", "Western European, classic Mac"),
    Charset("iso8859_8", "ISO-8859-8-I", "single", "Hebrew, ISO"),
    Charset("iso8859_5", "ISO-8859-5", "single", "Cyrillic, ISO"),
    Charset("iso8859_13", "ISO-8859-13", "single", "Baltic, ISO"),
    Charset("cp852", "IBM852", "single", "Central European, DOS"),
    Charset("iso8859_6", "ISO-8859-6", "single", "Arabic, ISO"),
    Charset("iso8859_4", "ISO-8859-4", "single", "North European, ISO"),
    Charset("mac_cyrillic", "x-mac-cyrillic", "single", "Cyrillic, classic Mac"),
    Charset("iso8859_16", "ISO-8859-16", "single", "South-East European, ISO"),
    Charset("iso8859_3", "ISO-8859-3", "single", "Maltese and Esperanto, ISO"),
    Charset("iso8859_10", "ISO-8859-10", "single", "Nordic, ISO"),
    Charset("iso8859_14", "ISO-8859-14", "single", "Celtic, ISO"),
    Charset("utf-32", "UTF-32", "wide", "Unicode, UTF-32 with a byte order mark"),
    Charset("utf-32-le", "UTF-32LE", "wide", "Unicode, UTF-32 little-endian"),
    Charset("utf-32-be", "UTF-32BE", "wide", "Unicode, UTF-32 big-endian"),
    Charset("cp858", "IBM00858", "single", "Western European with the euro sign, DOS"),
    Charset("cp857", "IBM857", "single", "Turkish, DOS"),
    Charset("cp737", "IBM737", "single", "Greek, DOS"),
    Charset("cp862", "IBM862", "single", "Hebrew, DOS"),
    Charset("cp775", "IBM775", "single", "Baltic, DOS"),
    Charset("cp855", "IBM855", "single", "Cyrillic, DOS"),
    Charset("cp865", "IBM865", "single", "Nordic, DOS"),
    Charset("cp860", "IBM860", "single", "Portuguese, DOS"),
    Charset("mac_latin2", "x-mac-ce", "single", "Central European, classic Mac"),
    Charset("mac_greek", "x-mac-greek", "single", "Greek, classic Mac"),
    Charset("mac_turkish", "x-mac-turkish", "single", "Turkish, classic Mac"),
    Charset("iso2022_jp_ext", "ISO-2022-JP", "escape", "Japanese with half-width kana, mail"),
    Charset("iso2022_jp_2", "ISO-2022-JP-2", "escape", "Japanese with other languages, mail"),
    Charset("iso2022_kr", "ISO-2022-KR", "escape", "Korean, mail"),
    Charset("hz", "HZ-GB-2312", "escape", "Simplified Chinese, mail and Usenet"),
    Charset("euc_tw", "EUC-TW", "multi", "Traditional Chinese, Unix"),
    Charset("johab", "Johab", "multi", "Korean, DOS"),
    Charset("iso2022_cn", "ISO-2022-CN", "escape", "Chinese, mail"),
    Charset("cp037", "IBM037", "ebcdic", "American, IBM mainframe"),
    Charset("cp500", "IBM500", "ebcdic", "International, IBM mainframe"),
    Charset("ucs-4-2143", "X-ISO-10646-UCS-4-2143", "wide", "Unicode, UCS-4 in byte order 2143"),
    Charset("ucs-4-3412", "X-ISO-10646-UCS-4-3412", "wide", "Unicode, UCS-4 in byte order 3412"),
)

# The long tail. A code page that CPython lacks also needs a line in tools/make_code_pages.py.
RARE_CHARSETS = (
    _rare("cp1125", "IBM1125", "single", "Ukrainian, DOS"),
    _rare("kz1048", "KZ-1048", "single", "Kazakh, Windows"),
    _rare("ptcp154", "PTCP154", "single", "Kazakh and other Asian Cyrillic, ParaType"),
    _rare("koi8_t", "KOI8-T", "single", "Tajik, Unix"),
    _rare("mik", "MIK", "single", "Bulgarian, DOS"),
    _rare("tcvn3", "TCVN3", "single", "Vietnamese, ABC fonts"),
    _rare("vni", "VNI", "composing", "Vietnamese, VNI fonts for Windows"),
    _rare("viscii", "VISCII", "single", "Vietnamese, Unix and mail"),
    _rare("tcvn5712_1", "TCVN5712-1", "single", "Vietnamese, TCVN 5712 with all capitals"),
    _rare("armscii_8", "ARMSCII-8", "single", "Armenian"),
    _rare("georgian_ps", "Georgian-PS", "single", "Georgian, Parliament"),
    _rare("georgian_academy", "Georgian-Academy", "single", "Georgian, Academy"),
    _rare("cp720", "DOS-720", "single", "Arabic, DOS"),
    _rare("cp864", "IBM864", "single", "Arabic in joined forms, DOS"),
    _rare("cp1006", "IBM1006", "single", "Urdu in joined forms, IBM"),
    _rare("cp856", "IBM856", "single", "Hebrew, IBM PC"),
    _rare("cp869", "IBM869", "single", "Greek, IBM PC"),
    _rare("cp861", "IBM861", "single", "Icelandic, DOS"),
    _rare("cp863", "IBM863", "single", "Canadian French, DOS"),
    _rare("kamenicky", "KEYBCS2", "single", "Czech and Slovak, DOS (Kamenický)"),
    _rare("mazovia", "Mazovia", "single", "Polish, DOS"),
    _rare("cwi", "CWI-2", "single", "Hungarian, DOS"),
    _rare("cp771", "CP771", "single", "Lithuanian and Russian, DOS (KBL)"),
    _rare("cp772", "CP772", "single", "Lithuanian and Russian, DOS (LST 1284)"),
    _rare("cp773", "CP773", "single", "Baltic, DOS"),
    _rare("cp774", "CP774", "single", "Lithuanian, DOS (LST 1283)"),
    _rare("iso_ir_111", "ECMA-cyrillic", "single", "Cyrillic, KOI8-E"),
    _rare("mac_iceland", "x-mac-icelandic", "single", "Icelandic, classic Mac"),
    _rare("mac_croatian", "x-mac-croatian", "single", "Croatian, classic Mac"),
    _rare("mac_romanian", "x-mac-romanian", "single", "Romanian, classic Mac"),
    _rare("hp_roman8", "hp-roman8", "single", "Western European, HP"),
    _rare("pdfdoc", "PDFDocEncoding", "single", "Western European, strings in PDF"),
    _rare("iso6937", "ISO_6937", "composing", "Latin, television and teletext"),
    _rare("ansel", "ANSEL", "composing", "Latin, GEDCOM and library records (MARC-8)"),
    _rare("shift_jis_2004", "Shift_JIS-2004", "multi", "Japanese, Shift_JIS with JIS X 0213"),
    _rare("euc_jis_2004", "EUC-JIS-2004", "multi", "Japanese, EUC with JIS X 0213"),
    _rare("iso2022_jp_2004", "ISO-2022-JP-2004", "escape", "Japanese, mail with JIS X 0213"),
    _rare(
        "shift_jisx0213", "Shift_JISX0213", "multi", "Japanese, Shift_JIS with JIS X 0213 of 2000"
    ),
    _rare("euc_jisx0213", "EUC-JISX0213", "multi", "Japanese, EUC with JIS X 0213 of 2000"),
    _rare("iso2022_jp_3", "ISO-2022-JP-3", "escape", "Japanese, mail with JIS X 0213 of 2000"),
    _rare("iso2022_ir_149", "ISO-2022-IR-149", "escape", "Korean, medical images (DICOM)"),
    _rare("iso2022_ir_58", "ISO-2022-IR-58", "escape", "Chinese, medical images (DICOM)"),
    _rare("cesu_8", "CESU-8", "multi", "Unicode, UTF-8 with surrogate pairs (Oracle, Java)"),
    _rare("utf-7", "UTF-7", "escape", "Unicode in seven bits, mail"),
    _rare("cp1047", "IBM1047", "ebcdic", "Unix on z/OS, IBM mainframe"),
    _rare("cp273", "IBM273", "ebcdic", "German, IBM mainframe"),
    _rare("cp277", "IBM277", "ebcdic", "Danish and Norwegian, IBM mainframe"),
    _rare("cp278", "IBM278", "ebcdic", "Finnish and Swedish, IBM mainframe"),
    _rare("cp280", "IBM280", "ebcdic", "Italian, IBM mainframe"),
    _rare("cp284", "IBM284", "ebcdic", "Spanish, IBM mainframe"),
    _rare("cp285", "IBM285", "ebcdic", "British, IBM mainframe"),
    _rare("cp297", "IBM297", "ebcdic", "French, IBM mainframe"),
    _rare("cp871", "IBM871", "ebcdic", "Icelandic, IBM mainframe"),
    _rare("cp1140", "IBM01140", "ebcdic", "IBM037 with the euro sign"),
    _rare("cp1141", "IBM01141", "ebcdic", "IBM273 with the euro sign"),
    _rare("cp1142", "IBM01142", "ebcdic", "IBM277 with the euro sign"),
    _rare("cp1143", "IBM01143", "ebcdic", "IBM278 with the euro sign"),
    _rare("cp1144", "IBM01144", "ebcdic", "IBM280 with the euro sign"),
    _rare("cp1145", "IBM01145", "ebcdic", "IBM284 with the euro sign"),
    _rare("cp1146", "IBM01146", "ebcdic", "IBM285 with the euro sign"),
    _rare("cp1147", "IBM01147", "ebcdic", "IBM297 with the euro sign"),
    _rare("cp1148", "IBM01148", "ebcdic", "IBM500 with the euro sign"),
    _rare("cp1149", "IBM01149", "ebcdic", "IBM871 with the euro sign"),
    _rare("cp1026", "IBM1026", "ebcdic", "Turkish, IBM mainframe"),
    _rare("cp870", "IBM870", "ebcdic", "Central European, IBM mainframe"),
    _rare("cp1025", "IBM1025", "ebcdic", "Cyrillic, IBM mainframe"),
    _rare("cp875", "IBM875", "ebcdic", "Greek, IBM mainframe"),
    _rare("cp424", "IBM424", "ebcdic", "Hebrew, IBM mainframe"),
)

BY_NAME = {charset.name: charset for charset in (*CHARSETS, *RARE_CHARSETS)}

# The same bytes as iso8859_8, but with each line stored in the order it is displayed.
VISUAL_HEBREW_LABEL = "ISO-8859-8"

# In matching order: two of the four-byte BOMs begin with that of UTF-16.
BOMS = (
    (b"\xef\xbb\xbf", BY_NAME["utf-8-sig"]),
    (b"\xff\xfe\x00\x00", BY_NAME["utf-32"]),
    (b"\x00\x00\xfe\xff", BY_NAME["utf-32"]),
    (b"\x00\x00\xff\xfe", BY_NAME["ucs-4-2143"]),
    (b"\xfe\xff\x00\x00", BY_NAME["ucs-4-3412"]),
    (b"\xff\xfe", BY_NAME["utf-16"]),
    (b"\xfe\xff", BY_NAME["utf-16"]),
)
