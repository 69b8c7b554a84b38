# cython: language_level=3, annotation_typing=False
"""Numbers that count the bytes after them, found without knowing the format.

A few bytes that conversion would change are the probes. Each number whose span could hold a probe,
and would end at a boundary, suggests a layout: its delimiters, and where its span lies. The text is
then parsed by that layout. It is accepted if nearly all its counts end at a boundary, and if that
is too unlikely by chance, given how common such boundaries are there and how much was tried.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from cython.cimports.libc.math import log2
    from cython.cimports.ungarble.convert.counts import (
        AFTER_HEADERS,
        AT_A_LINE_END,
        AT_A_SIGN,
        AT_THE_END,
        BETWEEN_WORDS,
        CONTEXTS,
        END_OF_LINE,
        FROM_ITSELF,
        IN_A_WORD,
        LABEL_BEFORE,
        MOST_NUMBERS,
        NEXT_LINE,
        NOTHING_BEFORE,
        PLACEMENTS,
        PROBES,
        WIDEST_GAP,
    )

# Evidence, in bits. A layout needs more the less of the changing text its spans hold, and more
# in the middle of a file, where many windows get a try.
NEEDED = 5.0
NEEDED_FOR_THE_REST = 14.0
NEEDED_FURTHER_ON = 10.0
OF_AN_ANNOUNCEMENT = 7.0
OF_A_LINE = 4.5  # a count most often ends its line, and seldom stands alone amid text
OF_A_CHAIN = 2.0  # a span that runs right up to the next count
OF_A_NEW_RECORD = 16.0
OF_A_MISS = 3.0
BY_CHANCE, BY_CHANCE_FOR_THE_REST = 0.7, 1.5  # what each count that fits is worth less
HITS_FOR_A_MISS = 4
FEW = 2  # counts, which are weak evidence
FIRST_YEAR, LAST_YEAR = 1970, 2040
ENOUGH_OFFSETS = 3  # lines that begin with their own place in the file

NEAR = 12  # numbers before a probe that are tried in every way
SHORT_SPAN = 256  # may end between words
LONGEST_LABEL = 24
LONGEST_LINE = 1024
MOST_HEADERS = 24
OPENING = 6  # bytes that tell the start of a record
AROUND = 64  # bytes on each side that show how common a boundary is
MOST_FAR_READS = 32
TOO_LARGE = 1 << 48
OF_RADIX, OF_BYTE_BEFORE, OF_BYTE_AFTER = 0xFF0000, 0xFF00, 0xFF  # in a number's `surroundings`


def find_count(
    window: bytes, offset: int, size: int, read: Callable[[int, int], bytes]
) -> int | None:
    """Where a number stands that counts bytes, in a window at `offset` of a file of this `size`.

    `read` gives some bytes from an offset, for spans that end beyond the window.
    """
    search = CountSearch(window, offset, size, read)
    search.list_numbers()
    if not search.numbers or search.offsets >= ENOUGH_OFFSETS:
        return offset + search.place if search.numbers else None
    search.high = count_high(search.data, 0, search.searched)
    probe = -1
    after = 0
    for step in range(PROBES):
        probe = max(probe + 1, search.searched * step // PROBES)
        while search.high and probe < search.searched and search.data[probe] < 0x80:
            probe += 1
        first = after
        while after < search.numbers and search.ends[after] <= probe:
            after += 1
        if probe < search.searched:
            search.explain(probe, first, after)
    is_found = search.trials and search.best >= log2(search.trials)
    return offset + search.place if is_found else None


def count_controls(text: bytes) -> int:
    """Those that plain text has no use for: 00 to 06, 0E to 19 and 1C to 1F."""
    data = text
    found = 0
    for index in range(len(text)):
        byte = data[index]
        found += (byte < 0x07) | ((byte >= 0x0E) & (byte < 0x1A)) | ((byte >= 0x1C) & (byte < 0x20))
    return found


def count_padded_lines(text: bytes) -> tuple[int, int]:
    """How many lines may have padding, and how many there are that are not blank.

    Padding is two spaces after a word, or two bytes said three times.
    """
    data = text
    recent = 0
    padded = 0
    lines = 0
    is_padded = False
    has_text = False
    for index in range(len(text)):
        if is_line_end(data[index]):
            padded, lines = padded + is_padded, lines + has_text
            is_padded = has_text = False
            continue
        recent = recent << 8 | data[index]
        has_text |= data[index] > ord(" ")
        is_padded |= has_text & (
            ((recent & 0xFFFF) == 0x2020) | ((recent ^ recent >> 16) << 32 == 0)
        )
    return padded + is_padded, lines + has_text


def is_digit(byte: int) -> bool:
    return ord("0") <= byte <= ord("9")


def is_letter(byte: int) -> bool:
    return ord("a") <= (byte | 0x20) <= ord("z") or byte >= 0x80


def is_word(byte: int) -> bool:
    return is_letter(byte) or is_digit(byte)


def is_sign(byte: int) -> bool:
    return not is_word(byte) and byte != ord(" ")


def is_line_end(byte: int) -> bool:
    return byte == ord("\n") or byte == ord("\r")


def is_hex(byte: int) -> bool:
    return is_digit(byte) or ord("a") <= (byte | 0x20) <= ord("f")


def clarity_needed(count: int) -> int:
    return BETWEEN_WORDS if count < SHORT_SPAN else AT_A_SIGN


def next_digit(data: bytes, at: int, size: int) -> int:
    while at + 16 <= size:  # the compiler makes a few vector instructions of this
        least = 0xFF
        for index in range(16):
            distance = data[at + index] - ord("0")
            least = min(least, distance)
        if least < 10:
            break
        at += 16
    while at < size and not is_digit(data[at]):
        at += 1
    return at


def count_high(data: bytes, start: int, end: int) -> int:
    found = 0
    for index in range(start, end):
        found += data[index] >> 7
    return found


class CountSearch:
    """Positions are within the window, and `rest` is where the file ends."""

    if TYPE_CHECKING:  # counts.pxd declares these for the compiler
        starts: list[int]
        ends: list[int]
        values: list[int]
        radixes: list[int]
        surroundings: list[int]
        tried: list[int]  # a bit for each layout that has been followed through the number

    def __init__(
        self, window: bytes, offset: int, size: int, read: Callable[[int, int], bytes]
    ) -> None:
        self.window, self.size, self.offset, self.rest = window, len(window), offset, size - offset
        self.data = window
        self.read, self.far, self.far_start, self.far_reads = read, b"", 0, 0
        self.numbers = self.searched = self.high = self.trials = self.offsets = self.place = 0
        self.best = -1.0

    def at(self, position: int) -> int:
        return self.data[position] if 0 <= position < self.size else self.outside(position)

    def outside(self, position: int) -> int:
        """What cannot be seen is a line end before the window, and else a letter."""
        if 0 <= position - self.far_start < len(self.far):
            return self.far[position - self.far_start]
        return ord("\n") if position < 0 else ord("x")

    def look_at(self, position: int) -> int:
        """The clarity of a boundary that may lie beyond the window."""
        is_far = self.size < self.rest and self.size - 2 < position <= self.rest
        if is_far and self.far_reads < MOST_FAR_READS:
            self.far_reads += 1
            self.far_start = max(position - AROUND - 4, 0)
            self.far = self.read(self.offset + self.far_start, 2 * AROUND + 8)
        return self.clarity(position)

    def list_numbers(self) -> None:
        """Hexadecimal ones count alone in a line, or as four digits at its start."""
        end = 0
        hex_end = 0
        while self.numbers < MOST_NUMBERS - 2:
            start = end = next_digit(self.data, end, self.size)
            if start == self.size:
                break
            while end < self.size and is_digit(self.data[end]):
                end += 1
            self.add(start, end, 10)
            if is_line_end(self.at(start - 1)):
                self.offsets += start > 0 and self.values[self.numbers - 1] == self.offset + start
                self.place = start if self.offsets == 1 and not self.place else self.place
                if self.data[start] == ord("0") and end + 2 <= self.size and end - start > 1:
                    self.add(start, start + 4, 16)
            if end > hex_end:
                hex_end = end
                while is_hex(self.at(hex_end)):
                    hex_end += 1
                if is_line_end(self.at(hex_end)):
                    while is_hex(self.at(start - 1)):
                        start -= 1
                    if is_line_end(self.at(start - 1)):
                        self.add(start, hex_end, 16)
        self.searched = end

    def add(self, start: int, end: int, radix: int) -> None:
        self.starts[self.numbers], self.ends[self.numbers] = start, end
        self.values[self.numbers], self.radixes[self.numbers] = self.value(start, end, radix), radix
        before = self.at(start - 1)
        before = 0x80 if before >= 0x80 or is_digit(before) else before
        self.surroundings[self.numbers] = radix << 16 | before << 8 | self.at(end)
        self.tried[self.numbers] = 0
        self.numbers += 1

    def value(self, start: int, end: int, radix: int) -> int:
        found = 0
        while start < end and found < TOO_LARGE:
            byte = self.data[start]
            found = found * radix + (byte & 0x0F) + 9 * (byte > ord("9"))
            start += 1
        return found

    def explain(self, probe: int, first: int, after: int) -> int:
        """Try the layouts in which one of these numbers would count the byte at `probe`."""
        for seed in range(first, after):
            count = self.values[seed]
            end = self.ends[seed]
            ends_line = is_line_end(self.at(end)) or is_line_end(self.at(end + 1))
            if not 1 < count <= self.rest or not (ends_line or end + count + AROUND > probe):
                continue
            if not (ends_line or self.at(end) == ord(":") or seed < NEAR or seed + NEAR >= after):
                continue
            for placement in range(PLACEMENTS):
                start = self.span_start(seed, count, placement)
                if not (0 <= start <= probe < start + count <= self.rest):
                    continue
                self.trials += 1
                edge = start if placement == END_OF_LINE else start + count
                if self.look_at(edge) < clarity_needed(count):
                    continue
                for context in range(CONTEXTS):
                    if self.tried[seed] >> (placement * CONTEXTS + context) & 1:
                        continue
                    if self.follow(seed, placement, context, False) > 0:
                        bits = self.follow(seed, placement, context, True)
                        if bits > self.best:
                            self.best, self.place = bits, self.starts[seed]
        return 0

    def span_start(self, number: int, count: int, placement: int) -> int:
        """Where the number's span would begin, or -1 if it cannot lie so."""
        start = self.starts[number]
        end = self.ends[number]
        if placement in (NEXT_LINE, AFTER_HEADERS):
            line = end
            while line < end + LONGEST_LABEL and not is_word(self.at(line)):
                if is_line_end(self.at(line)):
                    break
                line += 1
            if (line := self.next_line(line, 1)) < 0:
                return -1
            if placement == NEXT_LINE:
                return line
            if self.at(start - 1 - (self.at(start - 1) == ord(" "))) not in (ord(":"), ord("=")):
                return -1
            for index in range(MOST_HEADERS):  # noqa: B007
                is_blank = is_line_end(self.at(line))
                if (line := self.next_line(line, LONGEST_LINE)) < 0 or is_blank:
                    return line
            return -1
        if placement == FROM_ITSELF:
            is_first = not start or is_line_end(self.at(start - 1)) or self.data[start] == ord("0")
            return start if is_first and count > end - start else -1
        if self.radixes[number] != 10 or is_line_end(self.at(end)):
            return -1
        if placement == END_OF_LINE:
            if count > LONGEST_LINE or (line := self.next_line(end, count + AROUND)) < 0:
                return -1
            line -= 1 + (self.at(line - 2) == ord("\r")) + count
            return line if line > end + WIDEST_GAP and is_sign(self.at(line - 1)) else -1
        if placement == 1 and self.at(end) == ord(" ") and is_digit(self.at(end + 1)):
            return -1  # one of a row of values
        if placement == 0:  # then only its width ends it
            return end if self.data[start] == ord("0") else -1
        for index in range(end, end + placement):
            if self.at(index) >= 0x80 or is_line_end(self.at(index)):
                return -1
        end += placement
        return end if placement == 1 or not is_word(self.at(end - 1)) else -1

    def next_line(self, position: int, reach: int) -> int:
        last = min(position + reach, self.size)
        while position < last:
            if is_line_end(self.data[position]):
                is_pair = self.data[position] == ord("\r")
                return position + 1 + (is_pair and self.at(position + 1) == ord("\n"))
            position += 1
        return -1

    def clarity(self, position: int) -> int:
        before = self.at(position - 1)
        after = self.at(position)
        if position > self.rest or (before == ord("\r") and after == ord("\n")):
            return IN_A_WORD
        if position == self.rest or (position >= self.rest - 2 and not is_word(after)):
            return AT_THE_END
        if is_line_end(before) or is_line_end(after):
            return AT_A_LINE_END
        if is_letter(after):
            if before >= 0x80 > after or not is_word(before):
                return BETWEEN_WORDS
            # A letter may mark the type of the next number, as in bencode.
            for ahead in range(1, 4):
                if after < 0x80 and is_digit(self.at(position + ahead)):
                    return BETWEEN_WORDS
            return IN_A_WORD
        if is_digit(after):
            return BETWEEN_WORDS if is_digit(before) or before == ord(" ") else AT_A_SIGN
        return AT_A_SIGN if is_sign(after) else BETWEEN_WORDS

    def closer(self, position: int) -> int:
        """The two bytes at a boundary, with all digits alike."""
        first = self.at(position)
        second = self.at(position + 1)
        return 0 if is_digit(first) else first << 8 | (0 if is_digit(second) else second)

    def is_like(self, number: int, seed: int, placement: int, context: int) -> bool:
        if placement == 0:
            if self.ends[number] - self.starts[number] != self.ends[seed] - self.starts[seed]:
                return False
        elif placement <= WIDEST_GAP:
            for index in range(1, placement):
                if self.at(self.ends[number] + index) != self.at(self.ends[seed] + index):
                    return False
        for index in range(1, LONGEST_LABEL if context == LABEL_BEFORE else 0):
            byte = self.at(self.starts[seed] - index)
            other = self.at(self.starts[number] - index)
            if is_digit(byte) or byte >= 0x80:
                return is_digit(other) or other >= 0x80
            if byte != other or is_line_end(byte):
                return byte == other
        return True

    def follow(self, seed: int, placement: int, context: int, weighs: bool) -> float:
        """Parse by the seed's layout. Negative if it fails; if it `weighs`, the bits to spare."""
        count = self.values[seed]
        start = self.span_start(seed, count, placement)
        shift = -2 if placement == END_OF_LINE else 0  # its delimiter comes before its boundary
        closer = self.closer(start + (shift or count))
        parsed = 0
        held = counted = 0
        hits = misses = weighed = 0
        lengths = 0  # a bit for each: rows of one shape are one coincidence
        bits = 0.0
        # Of the surroundings, the radix must match, and the bytes that this layout names.
        mask = OF_RADIX if context == NOTHING_BEFORE else OF_RADIX | OF_BYTE_BEFORE
        mask |= OF_BYTE_AFTER * (0 < placement <= WIDEST_GAP or placement == END_OF_LINE)
        wanted = self.surroundings[seed] & mask
        for number in range(self.numbers):
            if self.surroundings[number] & mask != wanted:
                continue
            if self.ends[number] <= parsed or not self.is_like(number, seed, placement, context):
                continue
            self.tried[number] |= 1 << (placement * CONTEXTS + context)
            # Counted text may end in digits, just before the next count.
            first = max(self.starts[number], parsed)
            count = self.value(first, self.ends[number], self.radixes[number])
            start = self.span_start(number, count, placement)
            if not count or (start < 0 and placement != END_OF_LINE):
                continue
            edge = start if placement == END_OF_LINE else start + count
            if start < 0 or self.look_at(edge) < clarity_needed(count):
                misses += 1
                if HITS_FOR_A_MISS * (misses - 2) > hits:
                    return -1
                continue
            if first == parsed and is_letter(self.at(first - 1)):
                bits += OF_A_CHAIN
            hits, parsed = hits + 1, start + count
            if weighs:
                inside = max(min(parsed, self.searched) - start, 0)
                counted += inside
                held += count_high(self.data, start, start + inside) if self.high else inside
                bit = 1
                bit <<= count % 61
                if not lengths & bit:
                    lengths, weighed = lengths | bit, weighed + 1
                    bits += self.surprise(edge, count, shift, closer if number != seed else -1)
        if hits < max(HITS_FOR_A_MISS * misses, 1) or (weighs and not held):
            return -1
        if not weighs:
            return 1
        share = 1.0 * held / (self.high or self.searched)
        if weighed <= FEW and not self.is_announced(seed):  # they must hold much of all the text
            share = min(share, 2.5 * counted / self.searched)
        bits += OF_AN_ANNOUNCEMENT * self.is_announced(seed) - NEEDED_FURTHER_ON * (self.offset > 0)
        if parsed > self.size and self.begins_again(parsed):
            bits += OF_A_NEW_RECORD
        count = self.values[seed]
        is_round = count % 100 == 0 or count % 1024 == 0
        if weighed <= FEW and (FIRST_YEAR <= count <= LAST_YEAR or is_round):
            bits -= 2 * OF_A_LINE * (not self.is_announced(seed)) / weighed  # those are everywhere
        elif placement == NEXT_LINE and share > 0.75:
            bits += OF_A_LINE
        elif weighed <= FEW and placement <= FROM_ITSELF and self.at(self.ends[seed]) != ord(":"):
            bits -= OF_A_LINE * (2.0 if count >= SHORT_SPAN else 0.25) / weighed
        bits -= weighed * (BY_CHANCE + BY_CHANCE_FOR_THE_REST * (1 - share)) + misses * OF_A_MISS
        return bits - NEEDED - NEEDED_FOR_THE_REST * (1 - share)

    def surprise(self, edge: int, count: int, shift: int, closer: int) -> float:
        """How rare such a boundary is, among those that a slightly wrong count would reach."""
        clarity = self.clarity(edge)
        if clarity == AT_THE_END:
            return log2(count + 1.0)
        reach = min(count + 2, AROUND)
        is_closed = self.closer(edge + shift) == closer
        alike = 0
        for position in range(edge - reach, edge + reach):
            if not is_closed or self.closer(position + shift) == closer:
                alike += self.clarity(position) >= clarity
        return log2(2.0 * reach / alike)

    def begins_again(self, end: int) -> bool:
        """Of records too large for the window to hold two: the next opens as the first did."""
        opening = self.window[:OPENING]
        is_rare = not self.offset and self.window.count(opening) == 1
        return is_rare and opening in self.read(end, AROUND)

    def is_announced(self, number: int) -> bool:
        """Whether it opens the file, or is called a length."""
        start = self.starts[number]
        label = self.window[max(start - 10, 0) : start].lower()
        return not (start or self.offset) or b"len" in label or b"bytes" in label
