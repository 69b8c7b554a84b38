# cython: language_level=3
# mypy: warn-return-any=False, disable-error-code="attr-defined, has-type"
"""The pieces of a text, the options that each has, and the text that the chosen ones make.

A piece is a line, a field or a sentence that is not all ASCII. Options lie in one array, and
their texts in another; both move when they grow.
"""

from __future__ import annotations

from itertools import compress

import cython
from cython.cimports.libc.math import expf
from cython.cimports.libc.stdlib import free, realloc
from cython.cimports.libc.string import memcpy, memset
from cython.cimports.ungarble.mojibake.neighbours import decide
from cython.cimports.ungarble.mojibake.structs import (
    LONG_TEXT,
    Neighbourhood,
    Option,
    Piece,
    text_of,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ungarble.mojibake.pages import Rereading

    # Where it was and is, the misreading, its probability, the gaps and the inferred characters.
    Change = tuple[int, int, int, int, Rereading, float, int, int]


class OptionTable:
    """Keeps them for RepairBatch, which finds them."""

    def __dealloc__(self) -> None:
        free(self.codes)
        free(self.pieces)
        free(self.options)
        free(self.repairs)

    def check(self) -> cython.void:
        if self.has_failed:
            raise MemoryError

    def piece(self, index: cython.int) -> cython.pointer[Piece]:
        if not 0 <= index < self.count:
            raise IndexError(index)
        return self.pieces + index

    def option(self, at: cython.int) -> cython.pointer[Option]:
        if not 0 <= at < self.option_count:
            raise IndexError(at)
        return self.options + at

    def find(self, piece: cython.pointer[Piece], state: cython.int) -> cython.int:
        at: cython.int = piece.options
        while at >= 0 and self.options[at].state != state:
            at = self.options[at].next
        return at

    def add(self, piece: cython.pointer[Piece], state: cython.int) -> cython.int:
        option: cython.pointer[Option] = self.options + self.option_count
        memset(option, 0, cython.sizeof(Option))
        option.state, option.next, option.text, option.certainty = (
            state,
            piece.options,
            self.repairs_size,
            1,
        )
        piece.options = self.option_count
        self.option_count += 1
        return piece.options

    def drop_last(self, piece: cython.pointer[Piece]) -> cython.void:
        self.option_count -= 1
        option: cython.pointer[Option] = self.options + self.option_count
        piece.options, self.repairs_size = option.next, option.text

    def make_room(self, characters: cython.Py_ssize_t) -> cython.bint:
        """For two more options, and a text."""
        grown: cython.p_void
        if self.option_count + 2 > self.option_room and not self.has_failed:
            self.option_room = 2 * self.option_count + 8
            grown = realloc(self.options, self.option_room * cython.sizeof(Option))
            self.options = cython.cast("Option *", grown) if grown else self.options
            self.has_failed = not grown
        if self.repairs_size + characters > self.repairs_room and not self.has_failed:
            self.repairs_room = 2 * self.repairs_size + characters
            grown = realloc(self.repairs, 4 * self.repairs_room)
            self.repairs = cython.cast(cython.p_uint, grown) if grown else self.repairs
            self.has_failed = not grown
        return not self.has_failed

    def repair_of(self, at: cython.int) -> str:
        """The piece as an option would leave it."""
        return text_of(self.repairs + self.option(at).text, self.option(at).length)

    def choose(self) -> cython.void:
        """Give each piece its likeliest state."""
        states: cython.int = len(self.states)
        held = bytearray(8 * states)
        priors = cython.cast(cython.p_float, cython.cast(cython.p_uchar, held))
        for misreading, state in self.states.items():
            priors[state] = expf(-(self.unknown_cost if misreading is None else misreading.cost))
        around: Neighbourhood = Neighbourhood(
            self.weights, self.pieces, self.count, self.options, priors, priors + states, 0, 0, 0
        )
        if len(self.text) < LONG_TEXT:
            self.has_failed |= not decide(cython.address(around), states)
        else:
            with cython.nogil:
                self.has_failed |= not decide(cython.address(around), states)
        self.check()

    def assembled(self) -> str:
        """The text with each piece as its choice leaves it."""
        size: cython.Py_ssize_t = self.assemble(len(self.text))
        self.check()
        return self.text if size < 0 else text_of(self.repairs + self.repairs_size, size)

    def assemble(self, size: cython.Py_ssize_t) -> cython.Py_ssize_t:
        """Put the repaired text after those of the options. Its size; -1 if it is the same."""
        if not self.make_room(2 * size):
            return -1
        text: cython.p_uint = self.repairs + self.repairs_size
        filled: cython.Py_ssize_t = 0
        done: cython.Py_ssize_t = 0
        i: cython.int
        for i in range(self.count):
            piece: cython.pointer[Piece] = self.pieces + i
            if piece.choice >= 0:
                option: cython.pointer[Option] = self.options + piece.choice
                memcpy(text + filled, self.codes + done, 4 * (piece.start - done))
                filled += piece.start - done
                memcpy(text + filled, self.repairs + option.text, 4 * option.length)
                filled, done = filled + option.length, piece.start + piece.count
        memcpy(text + filled, self.codes + done, 4 * (size - done))
        return filled + size - done if done else -1

    def chosen_misreadings(self) -> list[Rereading]:
        held = bytearray(len(self.states or ()))
        is_chosen = cython.cast(cython.p_uchar, held)
        i: cython.int
        for i in range(self.count):
            if self.pieces[i].choice >= 0:
                is_chosen[self.options[self.pieces[i].choice].state] = True
        return list(compress(self.states or (), held))

    def leftovers(self) -> list[str]:
        """The repaired pieces that the gate still suspects."""
        found = []
        i: cython.int
        for i in range(self.count):
            if self.pieces[i].choice >= 0 and self.options[self.pieces[i].choice].odds_left:
                found.append(self.repair_of(self.pieces[i].choice))
        return found

    def unsure_starts(self, commonest: Rereading | None) -> list[int]:
        """Those of the pieces whose repair is neither plain nor the commonest."""
        found = []
        state: cython.int = self.states.get(commonest, -1)
        i: cython.int
        for i in range(self.count):
            piece: cython.pointer[Piece] = self.pieces + i
            is_plain: cython.bint = piece.is_swept or piece.is_utf8
            if piece.choice >= 0 and not is_plain and self.options[piece.choice].state != state:
                found.append(piece.start)
        return found

    def texts(self, are_repaired: cython.bint) -> set[str]:
        """The pieces that were repaired, or else those that were left in doubt."""
        found = set()
        has_repairs: cython.bint = False
        i: cython.int
        for i in range(self.count):
            piece: cython.pointer[Piece] = self.pieces + i
            has_repairs |= piece.choice >= 0
            if piece.choice >= 0 if are_repaired else piece.choice < 0 and piece.is_doubted:
                found.add(self.text[piece.start : piece.start + piece.count])
        return found if has_repairs else set()

    def changes(self) -> list[Change]:
        """What `decide` did, in order."""
        found: list[Change] = []
        misreadings = list(self.states or ())
        shift: cython.Py_ssize_t = 0
        i: cython.int
        for i in range(self.count):
            piece: cython.pointer[Piece] = self.pieces + i
            if piece.choice >= 0:
                option: cython.pointer[Option] = self.options + piece.choice
                found.append((
                    piece.start + option.old_start, piece.start + option.old_end,
                    piece.start + shift + option.new_start, piece.start + shift + option.new_end,
                    misreadings[option.state], piece.probability * option.certainty,
                    option.gaps, option.inferred,
                ))  # fmt: skip
                shift += option.length - piece.count
        return found

    def doubts(self) -> tuple[float, float]:
        """Of the pieces that were left, the least chance that this was right; and of clean."""
        right: cython.float = 1
        clean: cython.float = 1
        i: cython.int
        for i in range(self.count):
            if self.pieces[i].choice < 0 and self.pieces[i].options >= 0:
                right = min(right, self.pieces[i].probability)
                clean = min(clean, self.pieces[i].clean_share)
        return right, clean
