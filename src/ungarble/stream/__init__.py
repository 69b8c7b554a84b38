"""Text from bytes that arrive in pieces: `Decoder`, `open`, and the codec named "ungarble"."""
