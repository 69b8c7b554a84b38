"""chardet's interface over ungarble's detection: `from ungarble import chardet`."""

from ungarble.chardet import universaldetector
from ungarble.chardet.answers import (
    MINIMUM_THRESHOLD,
    DetectionDict,
    DetectionResult,
    detect,
    detect_all,
)
from ungarble.chardet.detector import DEFAULT_MAX_BYTES, UniversalDetector
from ungarble.chardet.enums import EncodingEra, LanguageFilter

# The release of chardet that this follows. requests checks it, and warns of one it does not know.
__version__ = "7.8.0"
VERSION = __version__.split(".")

__all__ = [
    "DEFAULT_MAX_BYTES",
    "MINIMUM_THRESHOLD",
    "VERSION",
    "DetectionDict",
    "DetectionResult",
    "EncodingEra",
    "LanguageFilter",
    "UniversalDetector",
    "__version__",
    "detect",
    "detect_all",
    "universaldetector",
]
