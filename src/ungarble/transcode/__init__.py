"""Streams from one known encoding to another, with their labels rewritten. No I/O, no detection.

The output is always that of decoding and then encoding, however the input is cut into chunks. No
character is lost in silence: it is an error, or it is substituted as asked and counted.
"""

from ungarble.transcode.settings import make_settings
from ungarble.transcode.substitutes import character_reference
from ungarble.transcode.transcoder import Transcoder

__all__ = ["Transcoder", "character_reference", "make_settings"]
