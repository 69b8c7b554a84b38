"""One pass over a document: transcode, edit, relabel, add a BOM. No I/O."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import NamedTuple

from ungarble.charsets.labels import Target
from ungarble.charsets.registry import BY_NAME, Charset
from ungarble.declared.directives import Directive
from ungarble.detection.plans import Plan
from ungarble.transcode import targets
from ungarble.transcode.relabelling import DirectiveRewriter, Relabeller
from ungarble.transcode.settings import Settings
from ungarble.transcode.transcoder import Transcoder, WholeLines

Stage = Callable[[bytes, bool], bytes]

START_KEPT = 1 << 20
_UTF8 = BY_NAME["utf-8"]


class OutputForm(NamedTuple):
    """What the program that reads a document needs, besides the encoding."""

    directives: tuple[Directive, ...] = ()
    prologue: str = ""
    """The directive that it gains if it has none, with `{}` for the label."""
    escapes: bool = False
    r"""Characters beyond ASCII are written as `\u00e9`."""


class Pipeline:
    """Good for one pass. `head` is how the document begins."""

    def __init__(self, source: Plan, settings: Settings, head: bytes, form: OutputForm) -> None:
        assert source.charset is not None
        target, self.bom = _target_and_bom(settings, head)
        # Editing and relabelling need UTF-8, or at least ASCII.
        is_direct = settings.edit is None and not form.escapes and targets.extends_ascii(target)
        self._reader = self._writer = Transcoder(
            source,
            target if is_direct else targets.UTF8,
            errors=settings.errors,
            substitute=settings.substitute,
        )
        self._counts_twice = settings.errors == "replace" and not targets.fits(target, "\ufffd")
        as_html = "html" in (settings.hints.get("content_type") or "").lower()
        self._relabeller = Relabeller(target, as_html=as_html)
        self._rewriter = DirectiveRewriter(form.directives, source.charset, target, form.prologue)
        self.edited = False
        self.start = b""
        """The first part of the relabelled text, in an encoding that extends ASCII."""
        self._stages: list[Stage] = [self._reader.feed, self._relabeller.feed]
        if form.directives:
            self._stages.append(_by_lines(self._rewriter.rewrite))
        self._stages.append(self._keep_start)
        if settings.edit is not None:
            self._stages.append(_by_lines(partial(self._edit, settings.edit)))
        if form.escapes:
            self._stages.append(_by_lines(_with_escapes))
        if not is_direct:
            self._writer = Transcoder(_UTF8, target, substitute=settings.substitute)
            self._stages.append(self._writer.feed)

    @property
    def sources(self) -> set[Charset]:
        """The encodings, other than ASCII, that parts of the document were read in."""
        return {charset for charset in self._reader.sources if not charset.is_ascii}

    @property
    def lines(self) -> dict[Charset, list[tuple[int, int]]]:
        return self._reader.lines

    @property
    def relabelled(self) -> int:
        return self._relabeller.changed + self._rewriter.changed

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

    def _keep_start(self, data: bytes, final: bool) -> bytes:
        if len(self.start) < START_KEPT:
            self.start += data[: START_KEPT - len(self.start)]
        return data

    def _edit(self, edit: Callable[[str], str], lines: bytes) -> bytes:
        text = lines.decode()
        edited = edit(text)
        self.edited |= edited != text
        return edited.encode()


def _by_lines(change: Callable[[bytes], bytes]) -> Stage:
    lines = WholeLines()
    return lambda data, final: change(lines.feed(data, final))


def _with_escapes(lines: bytes) -> bytes:
    """As Java's properties have them. A backslash before such a character meant nothing."""

    def escaped(found: re.Match[str]) -> str:
        if not found[1]:
            return found[0]
        return "\\u" + found[1].encode("utf-16-be").hex(" ", 2).replace(" ", "\\u")

    return re.sub(r"\\\\|\\?([^\0-\x7f]+)", escaped, lines.decode()).encode()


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
    wants_bom = targets.needs_bom(target)
    if wants_bom and target.name != "utf-8-sig":
        big_endian = targets.find_target(f"{target.name}-be")
        target = big_endian if head.startswith(targets.bom_of(big_endian)) else target
    bom = targets.bom_of(target)
    wants_bom = (wants_bom or head.startswith(bom)) if settings.bom is None else settings.bom
    if not (wants_bom and bom and head):
        return target, b""
    return _named_with_bom(target), bom


@cache
def _named_with_bom(target: Target) -> Target:
    """XML calls a document that has a BOM UTF-16, in either byte order."""
    label = target.label.removesuffix("LE").removesuffix("BE")
    return Target(target.name, label, target.charset, target.is_ucs2)
