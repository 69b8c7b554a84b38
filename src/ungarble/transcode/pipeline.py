"""One pass over a document: transcode, edit, relabel, mark. No I/O."""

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
        target, self.mark = _marked_target(settings, head)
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
        mark = self.mark
        for block, final in _with_last_marked(blocks):
            for stage in self._stages:
                block = stage(block, final)
            if block or (final and mark):
                yield mark + block
                mark = b""

    def _edit(
        self, edit: Callable[[str], str], lines: WholeLines, data: bytes, final: bool
    ) -> bytes:
        text = lines.feed(data, final).decode()
        edited = edit(text)
        self.edited |= edited != text
        return edited.encode()


def _with_last_marked(blocks: Iterable[bytes]) -> Iterator[tuple[bytes, bool]]:
    rest = iter(blocks)
    block = next(rest, b"")
    for following in rest:
        yield block, False
        block = following
    yield block, True


def _marked_target(settings: Settings, head: bytes) -> tuple[Target, bytes]:
    """The target and its byte order mark. A file that has a fitting mark keeps it."""
    target = settings.target
    wants_mark = targets.needs_mark(target)
    if wants_mark and target.name != "utf-8-sig":
        big_endian = targets.find_target(f"{target.name}-be")
        target = big_endian if head.startswith(targets.mark_of(big_endian)) else target
    mark = targets.mark_of(target)
    wants_mark = (wants_mark or head.startswith(mark)) if settings.bom is None else settings.bom
    if not (wants_mark and mark and head):
        return target, b""
    return _named_with_mark(target.name), mark


@cache
def _named_with_mark(name: str) -> Target:
    """XML calls a document that has a mark UTF-16, in either byte order."""
    target = targets.find_target(name)
    return Target(name, target.label.removesuffix("LE").removesuffix("BE"), target.charset)
