"""Where chardet kept `UniversalDetector` before version 7."""

from ungarble.chardet.detector import UniversalDetector

__all__ = ["UniversalDetector"]
