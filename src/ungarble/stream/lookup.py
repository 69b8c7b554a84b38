"""Makes the name "ungarble" known to `codecs`. The codec itself loads on first use."""

import codecs


def _find(name: str) -> codecs.CodecInfo | None:
    if name != "ungarble":
        return None
    from ungarble.stream.codec import CODEC

    return CODEC


codecs.register(_find)
