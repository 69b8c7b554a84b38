"""Makes the encodings that CPython lacks known to `codecs`. Each loads on first use."""

from __future__ import annotations

import codecs


def find(name: str) -> codecs.CodecInfo | None:
    """A search function for `codecs.register`, which gives `name` in lower case."""
    folded = name.replace("-", "").replace("_", "").removeprefix("x").removeprefix("iso10646")
    if folded == "euctw":
        from ungarble.charsets import euc_tw

        return euc_tw.CODEC
    if folded == "iso2022cn":
        from ungarble.charsets import iso2022_cn

        return iso2022_cn.CODEC
    if folded in ("ucs42143", "ucs43412"):
        from ungarble.charsets import ucs4

        return ucs4.ORDER_2143 if folded == "ucs42143" else ucs4.ORDER_3412
    return None
