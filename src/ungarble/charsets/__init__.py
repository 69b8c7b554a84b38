"""The encodings that ungarble knows: their names, their labels, and how to decode them.

`registry` lists them, `labels` finds one by any spelling, and `decoding` reads bytes as browsers
do. The rest loads only when it is used: `tables` reads the data files, `schemes` and `transducer`
are the frame and the loop of the decoders, and the others are the encodings that CPython lacks or
reads otherwise.
"""

from ungarble.charsets.labels import Target, exact, for_reading
from ungarble.charsets.registry import Charset

__all__ = ["Charset", "Target", "exact", "for_reading"]
