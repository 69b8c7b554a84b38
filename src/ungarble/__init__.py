"""Bytes in, the right text out."""

import codecs as _codecs

__version__ = "0.3.0"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ungarble.declared.browser import browser_encoding as browser_encoding
    from ungarble.detection.api import decode as decode
    from ungarble.detection.api import detect as detect
    from ungarble.detection.api import detect_file as detect_file
    from ungarble.detection.columns import decode_many as decode_many
    from ungarble.detection.reading import NotTextError as NotTextError
    from ungarble.detection.result import Detection as Detection
    from ungarble.explanation import Explanation as Explanation
    from ungarble.explanation import explain as explain
    from ungarble.mojibake.columns import repair_many as repair_many
    from ungarble.mojibake.diagnosis import Diagnosis as Diagnosis
    from ungarble.mojibake.diagnosis import diagnose as diagnose
    from ungarble.mojibake.repairing import repair as repair
    from ungarble.stream.decoder import Decoder as Decoder
    from ungarble.stream.files import open as open

# Each name is imported on first use, so that a program pays only for what it calls.
_HOMES = {
    "Decoder": "stream.decoder",
    "Detection": "detection.result",
    "Diagnosis": "mojibake.diagnosis",
    "Explanation": "explanation",
    "NotTextError": "detection.reading",
    "browser_encoding": "declared.browser",
    "decode": "detection.api",
    "decode_many": "detection.columns",
    "detect": "detection.api",
    "detect_file": "detection.api",
    "diagnose": "mojibake.diagnosis",
    "explain": "explanation",
    "open": "stream.files",
    "repair": "mojibake.repairing",
    "repair_many": "mojibake.columns",
}
_PACKAGES = ("audit", "chardet", "charsets", "convert", "corpus", "integrations")
__all__ = [name for name in _HOMES if name != "open"]  # `import *` must not hide the built-in


def _find_codec(name: str) -> _codecs.CodecInfo | None:
    """Makes "ungarble", and each encoding that CPython lacks, work with `open` and `decode`."""
    if name == "ungarble":
        from ungarble.stream.codec import CODEC

        return CODEC
    from ungarble.charsets import extra_codecs

    return extra_codecs.find(name)


_codecs.register(_find_codec)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in _PACKAGES:
            return __import__(f"ungarble.{name}", fromlist=["*"])
        if name not in _HOMES:
            raise AttributeError(f"module 'ungarble' has no attribute {name!r}")
        globals()[name] = getattr(__import__(f"ungarble.{_HOMES[name]}", fromlist=[name]), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return [*_HOMES, "__version__"]
