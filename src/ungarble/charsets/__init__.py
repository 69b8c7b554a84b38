"""The encodings that ungarble knows: their names, their labels, and how to decode them.

`registry` lists them, `labels` finds one by any spelling, and `decoding` reads bytes as browsers
do. The other modules are the codecs that CPython lacks, and load only when one is used.
"""

from ungarble.charsets.labels import Target, exact, for_reading
from ungarble.charsets.registry import Charset

__all__ = ["Charset", "Target", "exact", "for_reading"]
