"""chardet's spellings of encodings, languages and formats, and its groups of encodings."""

from __future__ import annotations

import codecs
from functools import cache, lru_cache

from ungarble.chardet.enums import EncodingEra
from ungarble.charsets import labels
from ungarble.charsets.registry import BY_NAME

# Codecs that the registry lacks, by the encoding that detection answers in their place.
RELATIVES = {
    "cp1252": ("latin-1",),
    "cp1254": ("iso8859_9",),
    "cp874": ("tis_620", "iso8859_11"),
    "cp932": ("shift_jis",),
    "cp949": ("euc_kr",),
    "cp950": ("big5",),
    "gb18030": ("gbk", "gb2312"),
}
DETECTED_AS = {name: name for name in BY_NAME} | {
    relative: name for name, relatives in RELATIVES.items() for relative in relatives
}
# Python's codecs for the characters that browsers accept beyond an encoding.
EXTENSIONS = {"cp932": ("shift_jis_2004",), "euc_jp": ("euc_jis_2004",)}
# The subsets that chardet answers by their own name.
SUBSETS = ("latin-1", "iso8859_9", "tis_620", "shift_jis", "euc_kr")

# Python reads each of these as the codec that it stands for.
_SPELLED = (
    "UTF-8-SIG UTF-16 UTF-32 Big5 CP874 CP932 CP949 EUC-JP EUC-KR GB18030 HZ-GB-2312 IBM855 IBM866 "
    "ISO-2022-JP ISO-2022-KR Johab KOI8-R SHIFT_JIS TIS-620 "
    "KZ1048 MacCyrillic MacGreek MacIceland MacLatin2 MacRoman MacTurkish "
    "ISO-8859-1 ISO-8859-2 ISO-8859-5 ISO-8859-6 ISO-8859-7 ISO-8859-8 ISO-8859-9 ISO-8859-13 "
    "Windows-1250 Windows-1251 Windows-1252 Windows-1253 Windows-1254 Windows-1255 Windows-1256 "
    "Windows-1257"
)
_SPELLINGS = {
    target.name: spelling for spelling in _SPELLED.split() if (target := labels.exact(spelling))
}

# By how a codec's name starts; the first match holds, and the rest are of the modern web.
_REGIONAL = "hz iso2022_kr iso2022_cn euc_tw ucs utf-7 cesu cp720 cp1006 cp1125 koi8_t kz ptcp hp_"
_ERAS = (
    (EncodingEra.MODERN_WEB, ("cp874", "iso8859_11")),
    (
        EncodingEra.LEGACY_REGIONAL,
        (*_REGIONAL.split(), "v", "tcvn", "armscii", "georgian", "ansel"),
    ),
    (EncodingEra.DOS, ("cp4", "cp7", "cp8", "mik", "kamenicky", "mazovia", "cwi")),
    (EncodingEra.LEGACY_ISO, ("iso8859", "iso6937", "iso_ir", "latin", "johab")),
    (EncodingEra.LEGACY_MAC, ("mac",)),
)

LANGUAGES = {"nb": "no", "nn": "no", "yue": "zh"}
DECLARING_TYPES = {"meta": "text/html", "xml": "text/xml", "coding-line": "text/x-python"}
BINARY = "application/octet-stream"
BINARY_TYPES = {
    "7z": "application/x-7z-compressed",
    "BMP": "image/bmp",
    "bzip2": "application/x-bzip2",
    "ELF": "application/x-elf",
    "FLAC": "audio/flac",
    "GIF": "image/gif",
    "gzip": "application/gzip",
    "ICO": "image/vnd.microsoft.icon",
    "JPEG": "image/jpeg",
    "Matroska": "video/webm",
    "MP3": "audio/mpeg",
    "MP4": "video/mp4",
    "Ogg": "audio/ogg",
    "Parquet": "application/vnd.apache.parquet",
    "PDF": "application/pdf",
    "PNG": "image/png",
    "RAR": "application/vnd.rar",
    "SQLite": "application/x-sqlite3",
    "tar": "application/x-tar",
    "TIFF": "image/tiff",
    "WAV": "audio/wav",
    "WebAssembly": "application/wasm",
    "WebP": "image/webp",
    "Windows executable": "application/vnd.microsoft.portable-executable",
    "WOFF": "font/woff",
    "WOFF2": "font/woff2",
    "xz": "application/x-xz",
    "zip": "application/zip",
    "zstd": "application/zstd",
}


@cache
def spelled(codec: str, compat_names: bool) -> str:
    return (compat_names and _SPELLINGS.get(codec)) or codecs.lookup(codec).name


@cache
def language(tag: str | None) -> str | None:
    code = tag and tag.partition("-")[0]
    return code and LANGUAGES.get(code, code)


@lru_cache(maxsize=64)
def permitted(
    era: EncodingEra, included: tuple[str, ...] | None, excluded: tuple[str, ...]
) -> tuple[str, ...] | None:
    """The codecs that may be answered, or None for all."""
    if era == EncodingEra.ALL and included is None and not excluded:
        return None
    if included == ():
        raise ValueError("include_encodings is empty; name at least one encoding, or pass None")
    wanted = DETECTED_AS if included is None else [codec_of(name) for name in included]
    # To chardet, an encoding and its relative are often one, so they are excluded together.
    unwanted = {DETECTED_AS.get(codec) for codec in map(codec_of, excluded)}
    if "utf-8" in unwanted:  # else the same text would be answered under this name
        unwanted |= {"utf-8-sig", "cesu_8"}
    return tuple(
        codec
        for codec in wanted
        if codec in DETECTED_AS and DETECTED_AS[codec] not in unwanted and _era_of(codec) & era
    )


def codec_of(name: str) -> str:
    if target := labels.exact(name):
        return target.name
    try:
        return codecs.lookup(name).name
    except LookupError:
        raise ValueError(f"unknown encoding {name!r}; see docs/encodings.md for names") from None


def _era_of(codec: str) -> EncodingEra:
    if BY_NAME[DETECTED_AS[codec]].is_ebcdic:
        return EncodingEra.MAINFRAME
    return next((era for era, starts in _ERAS if codec.startswith(starts)), EncodingEra.MODERN_WEB)
