"""Text from bytes that arrive in pieces: `Decoder`, `open`, and the codec named "ungarble".

This package only holds bytes back and lets them go; a `Detector` decides. Memory is bounded, text
that was given out is never taken back, and without `flush` the text never depends on the chunks.
"""
