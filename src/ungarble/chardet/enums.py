"""The flags that chardet's options take."""

from enum import IntFlag


class EncodingEra(IntFlag):
    """Groups of encodings that may be answered."""

    MODERN_WEB = 1
    LEGACY_ISO = 2
    LEGACY_MAC = 4
    LEGACY_REGIONAL = 8
    DOS = 16
    MAINFRAME = 32
    ALL = 63


class LanguageFilter(IntFlag):
    """Accepted and ignored, as in chardet 7."""

    CHINESE_SIMPLIFIED = 1
    CHINESE_TRADITIONAL = 2
    CHINESE = 3
    JAPANESE = 4
    KOREAN = 8
    CJK = 15
    NON_CJK = 16
    ALL = 31
