"""How some bytes are to be read."""

from __future__ import annotations

from ungarble.charsets.registry import BY_NAME, Charset


class Plan:
    """An encoding, and what else a reader must know. Never changed once made."""

    __slots__ = ("charset", "format", "label", "parts", "starts_cut")

    def __init__(
        self,
        charset: Charset | None,
        *,
        label: str | None = None,
        starts_cut: bool = False,
        parts: tuple[Charset, ...] = (),
        format: str | None = None,
    ) -> None:
        self.charset = charset  # None for binary
        self.label = label or (charset.label if charset else None)
        self.starts_cut = starts_cut  # the first byte is the second half of a character
        self.parts = parts  # of mixed input: every encoding in it, that of most lines first
        # UTF-16 that lost a byte is the one part of its plan, since it is read line by line too.
        self.format = format  # of binary data, where its signature is known

    @property
    def is_mixed(self) -> bool:
        return bool(self.parts)

    @property
    def legacy(self) -> Charset | None:
        """The chief legacy encoding of mixed input."""
        return next((part for part in self.parts if part.is_legacy), None)


PLAIN = {charset: Plan(charset) for charset in BY_NAME.values()}
BINARY = Plan(None)
