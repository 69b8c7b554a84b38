"""One pass over a document: transcode, edit, relabel, add a BOM. No I/O."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial

from ungarble.charsets.labels import Target
from ungarble.charsets.registry import BY_NAME, Charset
from ungarble.detection.plans import Plan
from ungarble.transcode import targets
from ungarble.transcode.relabelling import Relabeller
from ungarble.transcode.settings import Settings
from ungarble.transcode.transcoder import Transcoder, WholeLines

Stage = Callable[[bytes, bool], bytes]

_UTF8 = BY_NAME["utf-8"]


class Pipeline:
    """Good for one pass. `head` is how the document begins."""

    def __init__(self, source: Plan | Charset, settings: Settings, head: bytes) -> None:
        target, self.bom = _target_and_bom(settings, head)
        # Editing and relabelling need UTF-8, or at least ASCII.
        is_direct = settings.edit is None and targets.extends_ascii(target)
        self._reader = self._writer = Transcoder(
            source,
            target if is_direct else targets.UTF8,
            errors=settings.errors,
            substitute=settings.substitute,
        )
        self._counts_twice = settings.errors == "replace" and not targets.fits(target, "\ufffd")
        as_html = "html" in (settings.hints.get("content_type") or "").lower()
        self._relabeller = Relabeller(target, as_html=as_html)
        self.edited = False
        self._stages: list[Stage] = [self._reader.feed, self._relabeller.feed]
        if settings.edit is not None:
            self._stages.append(partial(self._edit, settings.edit, WholeLines()))
        if not is_direct:
            self._writer = Transcoder(_UTF8, target, substitute=settings.substitute)
            self._stages.append(self._writer.feed)

    @property
    def encodings_read(self) -> list[str]:
        return sorted({charset.label for charset in self._reader.sources if not charset.is_ascii})

    @property
    def relabelled(self) -> int:
        return self._relabeller.changed

    @property
    def substituted(self) -> int:
        # Where the target lacks U+FFFD, the encoder has counted the unread bytes already.
        unread = 0 if self._counts_twice else self._reader.unread
        return unread + self._writer.encoder.substituted

    def run(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        bom = self.bom
        for block, final in _with_final_flag(blocks):
            for stage in self._stages:
                block = stage(block, final)
            if block or (final and bom):
                yield bom + block
                bom = b""

    def _edit(
        self, edit: Callable[[str], str], lines: WholeLines, data: bytes, final: bool
    ) -> bytes:
        text = lines.feed(data, final).decode()
        edited = edit(text)
        self.edited |= edited != text
        return edited.encode()


def _with_final_flag(blocks: Iterable[bytes]) -> Iterator[tuple[bytes, bool]]:
    rest = iter(blocks)
    block = next(rest, b"")
    for following in rest:
        yield block, False
        block = following
    yield block, True


def _target_and_bom(settings: Settings, head: bytes) -> tuple[Target, bytes]:
    """The target and its BOM. A file that has a fitting BOM keeps it."""
    target = settings.target
    wants_bom = targets.needs_mark(target)
    if wants_bom and target.name != "utf-8-sig":
        big_endian = targets.find_target(f"{target.name}-be")
        target = big_endian if head.startswith(targets.mark_of(big_endian)) else target
    bom = targets.mark_of(target)
    wants_bom = (wants_bom or head.startswith(bom)) if settings.bom is None else settings.bom
    if not (wants_bom and bom and head):
        return target, b""
    return _named_with_bom(target.name), bom


@cache
def _named_with_bom(name: str) -> Target:
    """XML calls a document that has a BOM UTF-16, in either byte order."""
    target = targets.find_target(name)
    return Target(name, target.label.removesuffix("LE").removesuffix("BE"), target.charset)
