"""How some bytes are to be read."""

from __future__ import annotations

from ungarble.charsets.registry import CHARSETS, Charset


class Plan:
    """An encoding, and what else a reader must know. Never changed once made."""

    __slots__ = (
        "charset",
        "format",
        "is_literal",
        "label",
        "leads",
        "legacy",
        "starts_cut",
        "two_widths",
    )

    def __init__(
        self,
        charset: Charset | None,
        *,
        label: str | None = None,
        starts_cut: bool = False,
        legacy: Charset | None = None,
        leads: int = 0,
        format: str | None = None,
        two_widths: bool = False,
        is_literal: bool = False,
    ) -> None:
        self.charset = charset  # None for binary
        self.label = label or (charset.label if charset else None)
        self.starts_cut = starts_cut  # the first byte is the second half of a character
        self.legacy = legacy  # where UTF-8 is mixed with another encoding, that one
        self.leads = leads  # in mixed input, the lead bytes of its UTF-8
        self.two_widths = two_widths  # UTF-16 and one-byte lines together, which no plan reads
        self.format = format  # of binary data, where its signature is known
        self.is_literal = is_literal  # every byte is in `charset`: no other is looked for

    @property
    def is_mixed(self) -> bool:
        """Whether parts of the input are known to be in other encodings than `charset`."""
        return self.legacy is not None


PLAIN = {charset: Plan(charset) for charset in CHARSETS}
BINARY = Plan(None)
