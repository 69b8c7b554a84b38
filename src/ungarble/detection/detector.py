"""The incremental detector: the only sampler of long or chunked input.

It reads forward only, in bounded memory. Up to one block is weighed whole. Of more it weighs a
digest, made block by block, and the blocks depend on the bytes alone. So the result never depends
on how the input was cut into chunks, and is that of `detect`.
"""

from __future__ import annotations

from ungarble.charsets.decoding import byte_table
from ungarble.charsets.registry import CHARSETS
from ungarble.detection import foreign
from ungarble.detection.binary import format_of
from ungarble.detection.blocks import UTF16_LE, Blocks, byte_order, line_cut, out_of_step
from ungarble.detection.decision import decide
from ungarble.detection.digest import UNUSUAL_HEAD, Digest, prose_sample, with_first_characters
from ungarble.detection.hints import byte_view, lasting, priors_for
from ungarble.detection.plans import Plan
from ungarble.detection.result import Detection
from ungarble.detection.structure import binary_chance, by_bom
from ungarble.kernel.scans import (
    UNUSUAL,
    UTF8,
    find_boundary,
    find_escape,
    find_fault,
    find_high,
    high_bytes,
    survey,
)
from ungarble.kernel.widths import find_upper_half, wide_lines

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Unpack

    from _typeshed import ReadableBuffer

    from ungarble.charsets.registry import Charset
    from ungarble.detection.hints import Hints
    from ungarble.detection.priors import Priors
    from ungarble.detection.reading import Segment

DECLARATION_REACH = 4 << 20  # as far as the scanner looks
# With this many bytes above 127 and this confidence, only an equal reading is still a rival.
AMPLE, SETTLED = 1024, 0.999
# With this many, a reading that is sure need not wait for the end of its line.
ENOUGH = 16
RECENT = 4096  # bytes of a live session; more would not settle a doubt

_ALL_HIGH = (1 << 128) - 1
_ASCII_BYTES = bytes(range(0x80))


class Detector:
    """`feed` it chunks, and ask for the `result` at any time. Takes the hints of `detect`."""

    def __init__(self, **hints: Unpack[Hints]) -> None:
        self.hints = lasting(hints)
        self._blocks = Blocks()
        self._sampler: _Sampler | None = None
        self._head: list[bytes] | None = []  # the first blocks, for their declarations
        self._priors: Priors | None = None
        self._result: Detection | None = None
        self._values = 0  # above 127, in the windows that `explains` has seen
        self._deciding: int | None = None  # the byte values that could change the result

    def feed(self, chunk: ReadableBuffer) -> None:
        for block in self._blocks.feed(chunk if type(chunk) is bytes else byte_view(chunk)):
            self._sample(block)
        self._result = self._deciding = None

    def condense(self) -> None:
        """Keep only a digest of a long input so far, and take no later declaration into account."""
        self.result()
        self._head = None
        held = bytes(self._blocks.held)
        if len(held) > UNUSUAL_HEAD:
            end = line_cut(held)
            self._blocks.held = held[end:]
            self._sample(held[:end])

    def _sample(self, block: bytes) -> None:
        self._sampler = self._sampler or _Sampler(priors_for(block, **self.hints))
        self._sampler.add(block)
        head = self._head
        # Only markup declares its encoding beyond the first block.
        if head == [] or (head and b"<" in head[0] and sum(map(len, head)) < DECLARATION_REACH):
            head.append(block)

    def result(self) -> Detection:
        """What `detect` says of all that was fed, but beyond one block without its `damage`."""
        if self._result is None:
            last = bytes(self._blocks.held)
            if self._head is not None:
                head = b"".join([*self._head, last])[:DECLARATION_REACH]
                self._priors = priors_for(head, **self.hints)
            if self._sampler is None:
                self._result = decide(last, self._priors)
            else:
                self._result = self._sampler.result(last, self._priors)
        return self._result

    @property
    def has_enough(self) -> bool:
        """Whether the rest of a line could hardly change a result that is sure."""
        return len(self.result().sample.translate(None, _ASCII_BYTES)) >= ENOUGH

    @property
    def is_settled(self) -> bool:
        """Whether more text in the same encoding could hardly change the result."""
        found = self.result()
        if found.charset is None or not found.charset.is_legacy:
            return found.encoding != "ascii" and found.confidence >= SETTLED
        return not self._deciding_values()

    def find_new_evidence(self, lines: bytes, charset: Charset) -> int:
        """An offset in the first line that may not be in `charset`, or else the length.

        The other lines need not be fed. Each is judged alone, so they may be cut after any.
        """
        place: int = min(find_upper_half(lines, 0), find_escape(lines))
        if not charset.is_legacy:
            return min(place, find_fault(lines) if charset.is_utf8 else find_high(lines, 0))
        plan = self.result().plan
        if sum(part.is_legacy for part in plan.parts) > 1:
            return min(place, find_high(lines, 0))
        if (new := self._deciding_values()) and (new := new & high_bytes(lines)):
            place = min(place, *(lines.find(0x80 + bit) for bit in range(0x80) if new >> bit & 1))
        if place < len(lines):  # the dearest check is spared the lines from there on
            lines = lines[: max(lines.rfind(b"\n", 0, place), lines.rfind(b"\r", 0, place)) + 1]
        other = foreign.first_foreign_line(lines, charset, self._priors)
        return other if other < len(lines) else place

    def explains(self, window: bytes, found: list[Segment]) -> bool:
        """Whether a window of mixed input, so segmented, has nothing that is worth feeding."""
        values = self._values
        parts: dict[Charset, list[bytes]] = {}
        for start, end, charset in found:
            parts.setdefault(charset, []).append(window[start:end])
        for charset, pieces in parts.items():
            part = b"\n".join(pieces)
            if not charset.extends_ascii:
                continue
            self._values |= high_bytes(part)
            if not charset.is_legacy:
                if self.find_new_evidence(part, charset) < len(part):
                    return False
            elif b"\0" in part or foreign.rivals(part, charset, self._priors):
                return False
        return values == self._values

    def _deciding_values(self) -> int:
        """At first any that is new; later, those that part encodings which read alike so far."""
        if self._deciding is None:
            found = self.result()
            self._deciding = _ALL_HIGH & ~high_bytes(found.sample)
            is_ample = len(found.sample.translate(None, _ASCII_BYTES)) >= AMPLE
            if is_ample and found.confidence >= SETTLED and not found.plan.parts:
                alike = (
                    each for each in CHARSETS if each.is_single_byte and found.agrees_with(each)
                )
                columns = zip(*(byte_table(charset)[0x80:] for charset in alike), strict=True)
                self._deciding &= sum(
                    1 << bit for bit, row in enumerate(columns) if len(set(row)) > 1
                )
        return self._deciding


class RecentDetector(Detector):
    """For a live session, whose encoding may change: it weighs only the latest text."""

    def feed(self, chunk: ReadableBuffer) -> None:
        held = bytes(self._blocks.held)
        self._blocks.held = held[find_boundary(held, len(held) - RECENT) :]
        super().feed(chunk)


def detect_whole(data: bytes | memoryview, priors: Priors | None) -> Detection:
    """As a `Detector` does, for more than one block that is all at hand."""
    if type(data) is bytes and survey(data) == UTF8:  # the commonest needs only this one pass
        return decide(with_first_characters(prose_sample(data), data), priors).knowing(damage=())
    blocks, sampler = Blocks(), _Sampler(priors)
    for block in blocks.feed(data):
        sampler.add(block)
        if sampler.is_opaque:  # its head says all
            return sampler.result(b"", priors)
    return sampler.result(bytes(blocks.held), priors)


class _Sampler:
    """Lines of UTF-16 are sampled apart from the others, which go into a digest."""

    def __init__(self, priors: Priors | None) -> None:
        self._priors = priors
        self._head = b""
        self._digest = Digest()
        self._order: Charset | None = None
        self._wide = b""
        self._binary_chance = 0.0
        self._is_out_of_step = False
        self._starts_wide = self._has_wide_head = self._has_narrow = self.is_opaque = False

    def add(self, block: bytes) -> None:
        if self.is_opaque:
            return
        kind = survey(block)
        if not self._head:
            self._head = block[:UNUSUAL_HEAD]
            if kind & UNUSUAL:
                self._look_at_head(block)
        if self._order is None and kind & UNUSUAL:
            self._order = byte_order(block)
        if self._order is not None and not self.is_opaque:
            block = self._without_wide(block, self._order)
            kind = survey(block)
        if block and not self.is_opaque:
            self._has_narrow = True
            self._digest.add(block, kind)
            if kind & UNUSUAL:
                self._binary_chance = max(self._binary_chance, binary_chance(block, None))

    def result(self, last: bytes, priors: Priors | None) -> Detection:
        """With a last block, which is not kept."""
        whole = _Sampler(self._priors)
        vars(whole).update(vars(self), _digest=self._digest.copy())
        whole.add(last)
        found, chance = decide(whole._sample(), priors), whole._binary_chance
        if found.charset is not None and chance >= 0.5:
            plan = Plan(None, format=format_of(whole._head))
            found = Detection(plan, chance, "content", found.sample, None)
        elif found.charset is not None and chance:
            found = found.replanned(found.plan, min(found.confidence, 1 - chance), found.sample)
        if whole._is_out_of_step:
            plan, order = found.plan, whole._order
            if order and whole._has_wide_head and not plan.parts[1:]:
                plan = Plan(by_bom(whole._head) or order, parts=(order,))
            found = found.replanned(plan, 0.0, found.sample)
        digest = whole._digest
        is_usual = digest.usual is not None and found.agrees_with(digest.usual)
        is_sound = is_usual and not (digest.has_gaps or found.plan.parts)
        return found.knowing(damage=(), is_sound=is_sound and not found.plan.starts_cut)

    def _sample(self) -> bytes:
        if not self._has_narrow:
            return self._head
        narrow = bytes(self._digest) + b"\r\n" * bool(self._wide)
        return self._wide + narrow if self._starts_wide else narrow + self._wide

    def _look_at_head(self, block: bytes) -> None:
        """Excerpts would cut binary data and wide units in the wrong places."""
        found = decide(self._head, self._priors)
        if len(found.plan.parts) == 1:  # UTF-16 that is out of step
            self._order, self._has_wide_head = found.plan.parts[0], True
        elif found.charset is None or (found.charset.is_wide and not found.plan.parts):
            order = byte_order(block) if found.charset else None
            # Without line ends, 上 beside ASCII looks like one in the other byte order.
            self._order = order if order and found.agrees_with(order) else None
            is_utf16 = found.encoding is not None and found.encoding.startswith("utf-16")
            has_lines = self._order and wide_lines(block, self._order is UTF16_LE)[1]
            self.is_opaque = not (is_utf16 and has_lines and found.confidence)
            self._has_wide_head = not self.is_opaque

    def _without_wide(self, block: bytes, order: Charset) -> bytes:
        ranges, last, misfits = wide_lines(block, order is UTF16_LE)
        if misfits and not (self._wide or self._has_wide_head):  # only stray NULs
            self._order = None
            return block
        if misfits or ranges != [(0, last)]:
            self._is_out_of_step |= bool(out_of_step(block, order))
        if ranges and (self._wide or not self._has_narrow) and (misfits or ranges[-1][1] > last):
            units = block[ranges[0][0] : ranges[-1][1]] if misfits else block[ranges[-1][0] :]
            self._binary_chance = max(self._binary_chance, binary_chance(units, order))
        self._starts_wide |= bool(ranges) and not (ranges[0][0] or self._wide or self._has_narrow)
        narrow, done = [], 0
        for start, end in ranges:
            narrow.append(block[done:start])
            done = end
            if misfits and len(self._wide) < 2 * UNUSUAL_HEAD:  # it is broken: let that show
                self._wide += block[start:end]
                self._has_narrow = True
            elif len(self._wide) < UNUSUAL_HEAD:
                lines = block[start : min(end, start + UNUSUAL_HEAD)]
                whole_lines = wide_lines(lines, order is UTF16_LE)[1]
                self._wide += lines[:whole_lines] or lines[:64] + "\r\n".encode(order.name)
        return b"".join([*narrow, block[done:]])
