"""Streams from one known encoding to another, with their labels rewritten. No I/O, no detection.

The output is always that of decoding and then encoding, however the input is cut into chunks. No
character is lost in silence: it is an error, or it is substituted as asked and counted.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ungarble.transcode.settings import make_settings
    from ungarble.transcode.substitutes import character_reference
    from ungarble.transcode.transcoder import Transcoder
else:

    def __getattr__(name: str) -> object:
        """Most commands need only one small module of this package."""
        homes = dict(zip(__all__, ("transcoder", "substitutes", "settings"), strict=True))
        if name not in homes:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(__import__(f"{__name__}.{homes[name]}", fromlist=[name]), name)


__all__ = ["Transcoder", "character_reference", "make_settings"]
