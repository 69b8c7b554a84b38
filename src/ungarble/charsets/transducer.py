# cython: language_level=3, annotation_typing=False
# mypy: warn-return-any=False, disable-error-code="attr-defined, has-type"
"""The one table-driven loop that reads every encoding scheme, into text or into other bytes.

A scheme says in Python what one sequence of bytes stands for. A transducer asks it once for each
sequence, and keeps the answer in a trie. In front of the trie, two bytes of input are the index of
their output. So a table costs nothing to make and cannot disagree with its scheme.

Threads share a transducer: its memory never moves, an entry is written in one store and never
changed, and entries are added under a lock. So a reader looks at each entry just once.
"""

from __future__ import annotations

from codecs import lookup_error, utf_16_le_decode, utf_16_le_encode

import cython
from cython.cimports.libc.stdlib import calloc, free, realloc
from cython.cimports.libc.string import memcpy
from cython.cimports.ungarble.charsets.entries import (
    DROPPED,
    END,
    FAULT,
    FIRST_ONLY,
    KIND,
    LONG_STRETCH,
    LONGEST_OUTPUT,
    LONGEST_SEQUENCE,
    MODE,
    MOST_MODES,
    NODE,
    PAIRS,
    PREFIX,
    SHORT_STRETCH,
    SIZE,
    SOUND,
    SUPPLIED,
    TAG,
    UNFIT,
    UNKNOWN,
    USED,
    Cursor,
    Entry,
)
from cython.cimports.ungarble.charsets.strings import FILLS_IN_PLACE, new_text, units_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, Protocol

    # A sequence's length; its text, or None for an error; whether the plain codec rejects it;
    # and the mode after it.
    Step = tuple[int, str | None, bool, int]

    class SchemeLike(Protocol):
        """What a table needs of a `schemes.Scheme`."""

        name: str
        read: Callable[[bytes, int, bool], Step | None]
        modes: int
        prefixes: int


class Transducer:
    """`write(text)` gives the output for a text, or None. Without it the output is text."""

    def __init__(
        self, scheme: SchemeLike, write: Callable[[str], bytes | None] | None = None
    ) -> None:
        self.scheme, self.write = scheme, write
        self.node_count = self.modes = scheme.modes
        if not 0 < self.modes <= MOST_MODES or not 0 <= scheme.prefixes <= PAIRS:
            raise ValueError("the scheme has too many modes or prefixes for a table")
        self.most_nodes = self.modes + scheme.prefixes
        entries = self.modes * PAIRS + self.most_nodes * NODE
        self.pairs = cython.cast(cython.p_ulonglong, calloc(entries, cython.sizeof(Entry)))
        if not self.pairs:
            raise MemoryError
        self.nodes = self.pairs + self.modes * PAIRS

    def __dealloc__(self) -> None:
        free(self.pairs)

    def decode(self, data: bytes, mode: int, errors: str, final: bool) -> tuple[str, int, int]:
        """The text, the number of bytes read, and the mode after them."""
        cursor, output = self.cursor(data, 0, mode, final), Output()
        cursor.stand_in = units_for_fault(errors)
        self.read(cython.address(cursor), output, data, errors)
        return output.whole_text(), cursor.at, cursor.mode

    def convert(
        self, data: bytes, start: int, mode: int, for_fault: bytes | None
    ) -> tuple[bytes, int, int, int]:
        """The output as far as the table goes, the offset and mode there, and the faults passed."""
        cursor, output = self.cursor(data, start, mode, False), Output()
        cursor.stand_in = 0 if for_fault is None else stand_in(for_fault)
        self.advance(cython.address(cursor), output)
        return output.start[: output.size], cursor.at, cursor.mode, cursor.faults

    def next_gap(self, data: bytes, start: int, mode: int) -> tuple[int, int, bool, int] | None:
        """The next sequence that the plain codec rejects: its range, if it has text, the mode."""
        cursor, output = self.cursor(data, start, mode, True), Output()
        cursor.stops_at_supplied = True
        place = cython.address(cursor)
        while self.advance(place, output) and (step := self.ask(place)):
            used, text, is_rejected, cursor.mode = step
            if is_rejected or text is None:
                return cursor.at, cursor.at + used, text is not None, cursor.mode
            cursor.at += used
        return None

    def cursor(self, data: bytes, start: int, mode: int, is_final: bool) -> Any:
        if not (0 <= mode < self.modes and 0 <= start <= len(data)):
            raise ValueError(f"{self.scheme.name} has no mode {mode} at offset {start}")
        return Cursor(data, start, len(data), is_final, False, mode, 0, 0)

    def read(self, cursor: Any, output: Output, data: bytes, errors: str) -> int:
        """Add the text up to the cursor's end, or to a sequence that is unfinished there."""
        while self.advance(cursor, output) > PREFIX and (step := self.ask(cursor)):
            used, text, _, cursor.mode = step
            end = cursor.at + used
            if text is None:
                text, end = replacement_for(self.scheme.name, data, cursor.at, end, errors)
            output.add_text(text)
            cursor.at = max(min(end, cursor.end), 0)
        return 0

    def advance(self, cursor: Any, output: Output) -> int:
        """Go as far as the table can. Returns the kind of entry that stopped it, or 0."""
        stretch = SHORT_STRETCH
        kind = SOUND
        while cursor.at < cursor.end:
            limit = min(cursor.end, cursor.at + stretch)
            if cursor.stops_at_supplied:  # a search, whose output nobody reads
                output.size = 0
            output.reserve((limit - cursor.at) * LONGEST_OUTPUT + cython.sizeof(Entry))
            # Taking the GIL back can be slow, so it is kept while there is much to learn.
            if limit - cursor.at > SHORT_STRETCH:
                with cython.nogil:
                    kind = self.run(cursor, limit, output.start, cython.address(output.size))
            else:
                kind = self.run(cursor, limit, output.start, cython.address(output.size))
            stretch = LONG_STRETCH if kind == SOUND else SHORT_STRETCH
            if kind != SOUND and (kind != UNKNOWN or not self.learn(cursor)):
                return kind or UNFIT
        return 0

    def run(
        self,
        cursor: Any,
        limit: int,
        start: cython.p_uchar,
        size: cython.p_Py_ssize_t,
    ) -> int:
        """Read the sequences that start before `limit`. SOUND says that it got there."""
        output = start + size[0]
        depth = entry = 0
        kind = SOUND
        while True:
            pairs = self.pairs + cursor.mode * PAIRS
            cursor.at = run_pairs(pairs, cursor.data, cursor.at, limit, cython.address(output))
            if cursor.at >= limit:
                break
            self.look_up(cursor, cython.address(depth), cython.address(entry))
            written = entry
            found = kind_of(entry)
            if found == FAULT and cursor.stand_in:
                written = cursor.stand_in
                cursor.faults += 1
            elif found != SOUND and (found != SUPPLIED or cursor.stops_at_supplied):
                kind = found
                break
            elif found == SOUND and depth <= 2 and cursor.at + 2 <= limit:
                self.remember_pair(cursor.mode, cursor.data + cursor.at, entry, depth)
            memcpy(output, cython.address(written), 8)
            output += size_of(written)
            cursor.at += used_by(entry)
            cursor.mode = mode_after(entry)
        size[0] = output - start
        return kind

    def look_up(self, cursor: Any, depth: cython.p_Py_ssize_t, entry: cython.p_ulonglong) -> Any:
        """The place of the trie's entry for the cursor. Also gives the steps to it, and itself."""
        place = self.nodes + cursor.mode * NODE + cursor.data[cursor.at]
        at, found = cursor.at + 1, place[0]
        while kind_of(found) == PREFIX and at < cursor.end + cursor.is_final:
            place = self.nodes + output_of(found)
            if at < cursor.end:
                place += cursor.data[at]
            else:
                place += END
            at, found = at + 1, place[0]
        depth[0], entry[0] = at - cursor.at, found
        return place

    def remember_pair(self, mode: int, pair: cython.p_const_uchar, entry: int, depth: int) -> None:
        size = size_of(entry)
        if not size or mode_after(entry) != mode:
            return
        output = output_of(entry)
        tag = size if used_by(entry) == 2 else size | FIRST_ONLY
        if depth == 1:
            second = self.nodes[mode * NODE + pair[1]]
            if kind_of(second) == UNKNOWN:
                return
            if (
                kind_of(second) == SOUND
                and mode_after(second) == mode
                and size + size_of(second) < 8
            ):
                output |= output_of(second) << 8 * size
                tag = size + size_of(second)
        self.pairs[mode * PAIRS + pair_index(pair)] = output | tag << TAG

    def ask(self, cursor: Any) -> Step | None:
        """What the scheme makes of the sequence at the cursor; None if that is unfinished."""
        rest = cursor.end - cursor.at
        size = entry = 0
        self.look_up(cursor, cython.address(size), cython.address(entry))
        if kind_of(entry) == FAULT:
            return used_by(entry), None, True, mode_after(entry)
        for size in range(1, min(rest + cursor.is_final, LONGEST_SEQUENCE) + 1):
            head = cursor.data[cursor.at : cursor.at + min(size, rest)]
            if step := self.scheme.read(head, cursor.mode, size > rest):
                return self.checked(step, len(head))
        if cursor.is_final or rest >= LONGEST_SEQUENCE:
            raise ValueError(f"{self.scheme.name} does not finish a sequence")
        return None

    def learn(self, cursor: Any) -> int:
        """Fill in the first entry that the trie lacks at the cursor. Returns 0 if it is full."""
        depth = entry = 0
        place = self.look_up(cursor, cython.address(depth), cython.address(entry))
        rest = cursor.end - cursor.at
        head = cursor.data[cursor.at : cursor.at + min(depth, rest)]
        room = self.most_nodes - END * (depth > 1)  # some is kept for first bytes
        step = self.scheme.read(head, cursor.mode, depth > rest)
        entry = self.entry_for(self.checked(step, len(head))) if step else 0
        if not entry and (depth > rest or depth >= LONGEST_SEQUENCE):
            return 0
        with cython.critical_section(self):
            if not (entry or place[0]) and self.node_count < room:
                entry = cython.cast(Entry, PREFIX) << KIND | self.node_count * NODE
                self.node_count += 1
            if not place[0]:  # else another thread was first
                place[0] = entry
        return 1 if place[0] else 0

    def checked(self, step: Step, size: int) -> Step:
        used, _, _, mode = step
        if not (0 < used <= size and 0 <= mode < self.modes):
            raise ValueError(f"{self.scheme.name} gave an impossible step: {step}")
        return step

    def entry_for(self, step: Step) -> int:
        used = step[0]
        mode = step[3]
        entry = used << USED | mode << MODE
        if (text := step[1]) is None:
            return entry | cython.cast(Entry, FAULT) << KIND
        output = utf_16_le_encode(text)[0] if self.write is None else self.write(text)
        kind = SUPPLIED if step[2] else SOUND
        if output is None or len(output) > LONGEST_OUTPUT:
            output, kind = b"", UNFIT
        return entry | kind << KIND | packed(output)


def decode_segments(
    data: bytes, ends: bytes, states: bytes, readers: list[Transducer], errors: str
) -> str:
    """`ends` holds 64-bit numbers. Each segment is read from the first mode, as if it were all."""
    if len(ends) != 8 * len(states):
        raise ValueError("each segment needs one end and one state")
    output, for_fault = Output(), units_for_fault(errors)
    start = 0
    end = 0
    for number in range(len(states)):
        memcpy(cython.address(end), cython.cast(cython.p_const_uchar, ends) + 8 * number, 8)
        state = states[number]
        if not start <= end <= len(data) or (state != DROPPED and state >= len(readers)):
            raise ValueError(f"segment {number} has no place in the input, or no encoding")
        if state != DROPPED:
            reader = readers[state]
            cursor = reader.cursor(data, start, 0, True)
            cursor.end, cursor.stand_in = end, for_fault
            reader.read(cython.address(cursor), output, data, errors)
        start = end
    return output.whole_text()


def handle(error: UnicodeDecodeError | UnicodeEncodeError, errors: str) -> tuple[str | bytes, int]:
    """Ask the error handler for a replacement and the place to go on from."""
    replacement, resume = lookup_error(errors)(error)
    position = resume + len(error.object) if resume < 0 else resume
    if not 0 <= position <= len(error.object):
        raise IndexError(f"position {resume} from error handler {errors!r} is out of bounds")
    return replacement, position


def replacement_for(name: str, data: bytes, start: int, end: int, errors: str) -> tuple[str, int]:
    """Like `handle`, for bytes that are no character."""
    error = UnicodeDecodeError(name, data, start, end, "illegal byte sequence")
    replacement, resume = handle(error, errors)
    if not isinstance(replacement, str):
        raise TypeError(f"error handler {errors!r} must return text when decoding")
    return replacement, resume


class Output:
    """Bytes that grow. Text is UTF-16 here, apart from what error handlers give."""

    def __dealloc__(self) -> None:
        free(self.start)

    def reserve(self, more: int) -> int:
        if self.size + more > self.room:
            room = max(self.size + more, 2 * self.room)
            start = cython.cast(cython.p_uchar, realloc(self.start, room))
            if not start:
                raise MemoryError
            self.start, self.room = start, room
        return 0

    def take_text(self) -> str:
        units = cython.cast(cython.p_ushort, self.start)
        length = self.size // 2
        greatest = 0
        from_surrogates = 0xFFFF
        self.size = 0
        for at in range(length):
            greatest = max(greatest, units[at])
            from_surrogates = min(from_surrogates, cython.cast(cython.ushort, units[at] - 0xD800))
        if not length or from_surrogates < 0x800 or not FILLS_IN_PLACE:
            return utf_16_le_decode(self.start[: 2 * length], "strict", True)[0]
        text = new_text(length, greatest)
        if greatest > 0xFF:
            memcpy(units_of(text), units, 2 * length)
        else:
            narrow = cython.cast(cython.p_uchar, units_of(text))
            for at in range(length):
                narrow[at] = cython.cast(cython.uchar, units[at])
        return text

    def add_text(self, text: str) -> int:
        self.texts = self.texts or []
        self.texts += [self.take_text(), text]
        return 0

    def whole_text(self) -> str:
        return "".join([*self.texts, self.take_text()]) if self.texts else self.take_text()


def run_pairs(
    pairs: cython.p_const_ulonglong,
    data: cython.p_const_uchar,
    at: int,
    limit: int,
    output: cython.pointer[cython.p_uchar],
) -> int:
    """Read up to the last byte or a pair without an entry, and tell where that is."""
    place = output[0]
    while at + 1 < limit:
        if at + 16 <= limit:
            for _step in range(8):  # unrolled by the compiler
                entry = pairs[pair_index(data + at)]
                tag = entry >> TAG
                if tag - 1 >= 7:
                    break
                memcpy(place, cython.address(entry), 8)
                place += tag
                at += 2
            else:
                continue
        entry = pairs[pair_index(data + at)]
        tag = entry >> TAG
        if not tag:
            break
        memcpy(place, cython.address(entry), 8)
        place += tag & 7
        at += 1 + (tag < FIRST_ONLY)
    output[0] = place
    return at


def pair_index(pair: cython.p_const_uchar) -> int:
    index = 0
    memcpy(cython.address(index), pair, 2)
    return index


def units_for_fault(errors: str) -> int:
    if errors == "replace":
        return stand_in(b"\xfd\xff")
    return stand_in(b"") if errors == "ignore" else 0


def stand_in(output: bytes) -> int:
    """0 if it is too long."""
    fits = len(output) <= LONGEST_OUTPUT
    return packed(output) | cython.cast(Entry, FAULT) << KIND if fits else 0


def packed(output: bytes) -> int:
    entry = 0
    memcpy(cython.address(entry), cython.cast(cython.p_const_uchar, output), len(output))
    return entry | cython.cast(Entry, len(output)) << SIZE


def kind_of(entry: int) -> int:
    return entry >> KIND & 7


def size_of(entry: int) -> int:
    return entry >> SIZE & 7


def used_by(entry: int) -> int:
    return entry >> USED & LONGEST_SEQUENCE


def mode_after(entry: int) -> int:
    return entry >> MODE


def output_of(entry: int) -> int:
    return entry << 64 - SIZE >> 64 - SIZE
