"""chardet's interface over ungarble's detection: `from ungarble import chardet`."""

from ungarble import __version__
from ungarble.chardet import universaldetector
from ungarble.chardet.answers import MINIMUM_THRESHOLD, DetectionDict, detect, detect_all
from ungarble.chardet.detector import DEFAULT_MAX_BYTES, UniversalDetector
from ungarble.chardet.enums import EncodingEra, LanguageFilter

__all__ = [
    "DEFAULT_MAX_BYTES",
    "MINIMUM_THRESHOLD",
    "DetectionDict",
    "EncodingEra",
    "LanguageFilter",
    "UniversalDetector",
    "__version__",
    "detect",
    "detect_all",
    "universaldetector",
]
