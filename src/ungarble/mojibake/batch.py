# cython: language_level=3
# mypy: warn-return-any=False, disable-error-code="attr-defined, union-attr"
"""A text cut into pieces, with the ways in which each might be repaired.

A piece is a line, a field or a sentence that is not all ASCII. The work on many pieces is done
without the GIL.
"""

from __future__ import annotations

import cython
from cython.cimports.libc.math import expf, logf
from cython.cimports.libc.stdlib import free, malloc, realloc
from cython.cimports.libc.string import memcpy, memset
from cython.cimports.ungarble.language.plausibility import Model
from cython.cimports.ungarble.language.structs import Cost, Place
from cython.cimports.ungarble.mojibake.gate import Gate
from cython.cimports.ungarble.mojibake.neighbours import decide
from cython.cimports.ungarble.mojibake.pages import Misreading
from cython.cimports.ungarble.mojibake.pieces import cut
from cython.cimports.ungarble.mojibake.scorer import (
    Scorer,
    ceiling,
    describe_piece,
    describe_repair,
    fit_of_alphabet,
    fluency,
    shrink,
)
from cython.cimports.ungarble.mojibake.splicing import cut_to_sample, reread, score, splice, weigh
from cython.cimports.ungarble.mojibake.structs import (
    FEATURES,  # noqa: F401 (the size of an array)
    NEW_ODDS,
    OLD_ODDS,
    SINGLE_BYTE,
    STRICT_FALL,
    UTF8,
    WESTERN_ROW,
    Byte,
    Company,
    Option,
    Passage,
    Piece,
    Trial,
    Unit,
    copy_codes,
    text_of,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ungarble.mojibake.hints import Hints

    # Where it was and is, the misreading, its probability, the gaps and the inferred characters.
    Change = tuple[int, int, int, int, Misreading, float, int, int]

LONG = cython.declare(cython.Py_ssize_t, 2048)  # worth handing over the GIL
HOPELESS = cython.declare(cython.float, -8)  # a ratio that no neighbours make up for
# No other misreading is tried after one with these log-odds, if it leaves nothing suspect.
CONCLUSIVE = cython.declare(cython.float, 7)
FAINT_ODDS = cython.declare(cython.float, 10)  # as the gate gives one clean sentence in a thousand
FALSE_ALARMS = cython.declare(
    cython.float, 0.03
)  # and more in a long piece, as a share of its odds
# A suspect is searched if it is this much likelier garbled, in any way, than clean (as a log).
WORTH_SEARCHING = cython.declare(cython.float, -1.5)
LATIN_BENEFIT = cython.declare(cython.float, 2.5)
PERVASIVE = cython.declare(cython.float, 0.25)
FEW_SUSPECTS = cython.declare(cython.int, 3)
PLAIN_ODDS = cython.declare(cython.float, 50)  # from the gate; these need no second opinion
# The gate has more false alarms the more it sees. Its least odds for a suspect grow by 1 with so
# many characters in the piece, and both limits with the log of the number of pieces.
CHARACTERS_PER_ODDS = cython.declare(cython.float, 30)
MOST_ALLOWANCE = cython.declare(cython.float, 4)
BEYOND_CEILING = cython.declare(cython.float, 0.2)  # enough to keep repairs in their order
KNOWN_LANGUAGE = cython.declare(cython.float, 2.5)
SURE = cython.declare(cython.float, 11)
SURE_FALL = cython.declare(cython.float, 50)
RIVAL_SHARE = cython.declare(cython.float, 0.6)
FALL_WEIGHT = cython.declare(cython.float, 0.3)
# The log of how much likelier a language is for being named: about one in a hundred before.
NAMED_LANGUAGE = cython.declare(cython.float, 4.5)


@cython.cclass
class Batch:
    """For one thread, and one decision."""

    hints: Hints
    model: Model
    gate: Gate
    scorer: Scorer
    text = cython.declare(str, visibility="readonly")
    codes: cython.p_uint
    pieces: cython.pointer[Piece]
    count = cython.declare(cython.int, visibility="readonly")
    costs: cython.pointer[Cost]
    passage: Passage
    features = cython.declare("float[FEATURES]", visibility="readonly")  # of the last option
    options: cython.pointer[Option]
    option_count: cython.Py_ssize_t
    option_room: cython.Py_ssize_t
    repairs: cython.p_uint  # the texts of the options
    repairs_size: cython.Py_ssize_t
    repairs_room: cython.Py_ssize_t
    states: dict[Misreading | None, int]
    unknown_cost: cython.float
    allowance: cython.float
    is_pervasive: cython.bint  # so many pieces are faintly suspect that it is no chance
    has_failed: cython.bint
    has_suspects = cython.declare(cython.bint, visibility="readonly")

    def __init__(self, text: str, hints: Hints) -> None:
        self.text, self.hints = text, hints
        self.model, self.gate, self.scorer = hints.judges
        size: cython.Py_ssize_t = len(text)
        self.codes = copy_codes(text)
        if size < LONG:
            self.screen(size)
        else:
            with cython.nogil:
                self.screen(size)
        self.check()

    def __dealloc__(self) -> None:
        free(self.codes)
        free(self.pieces)
        free(self.costs)
        free(self.options)
        free(self.repairs)

    @cython.cfunc
    def check(self) -> cython.void:
        if self.has_failed:
            raise MemoryError

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def screen(self, size: cython.Py_ssize_t) -> cython.void:
        self.count = cut(self.codes, size, cython.address(self.pieces))
        self.has_failed = self.count < 0
        suspects: cython.int = 0
        self.allowance = min(logf(max(self.count, 1)), MOST_ALLOWANCE)
        i: cython.int
        for i in range(self.count):
            piece: cython.pointer[Piece] = self.pieces + i
            piece.odds = self.gate.total(
                self.codes + piece.start, piece.count, cython.address(piece.suspect_start)
            )
            suspects += piece.odds > 0
        self.is_pervasive = self.count == 1 or suspects >= max(FEW_SUSPECTS, PERVASIVE * self.count)
        for i in range(self.count):
            piece = self.pieces + i
            least: cython.float = min(piece.count / CHARACTERS_PER_ODDS, MOST_ALLOWANCE)
            piece.odds *= self.is_latin(piece) or piece.odds >= 1.5 * self.allowance + least
            self.has_suspects |= piece.odds > 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def is_latin(self, piece: cython.pointer[Piece]) -> cython.bint:
        """Latin text in the wrong Latin code page shows least, so it gets a closer look."""
        return self.is_pervasive and 0xC0 <= self.codes[piece.start + piece.suspect_start] <= 0xFF

    def begin(self, commonest: Misreading | None, takes_all: cython.bint) -> list[int]:
        """Try the commonest misreading. Returns the pieces that call for a search, worst first."""
        state: cython.int = self.state_of(commonest)
        trial: cython.pointer[Trial] = cython.address(commonest.trial) if state else cython.NULL
        cost: cython.float = commonest.cost if commonest is not None else 0
        if len(self.text) < LONG:
            self.attempt_suspects(trial, state, cost)
        else:
            with cython.nogil:
                self.attempt_suspects(trial, state, cost)
        self.check()
        found = []
        i: cython.int
        for i in range(self.count):
            at: cython.int = self.find(self.pieces + i, 0)
            ratio: cython.float = self.options[at].ratio if at >= 0 else HOPELESS
            ratio = self.pieces[i].odds if self.pieces[i].odds >= PLAIN_ODDS else ratio
            if (
                takes_all
                or ratio + (LATIN_BENEFIT + self.allowance) * self.is_latin(self.pieces + i)
                >= WORTH_SEARCHING + self.allowance
            ) and not self.pieces[i].is_settled:
                found.append((self.pieces[i].odds, i))
        return [pair[1] for pair in sorted(found, reverse=True)]

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def attempt_suspects(
        self, trial: cython.pointer[Trial], state: cython.int, cost: cython.float
    ) -> cython.void:
        is_met: cython.bint = False
        i: cython.int
        for i in range(self.count):
            piece: cython.pointer[Piece] = self.pieces + i
            if piece.odds and trial:
                is_met |= self.attempt(piece, trial, state, cost, False) >= 0
            if 0 < piece.odds < PLAIN_ODDS and not piece.is_settled and self.make_room(0):
                self.load(piece)
                self.odds_of_unknown(piece)
        for i in range(self.count if is_met else 0):
            if not self.pieces[i].odds:
                self.attempt(self.pieces + i, trial, state, cost, False)

    def is_settled(self, index: cython.int) -> bool:
        return self.piece(index).is_settled

    def suspect(self, index: cython.int) -> tuple[float, str, int, int]:
        """The gate's odds for a piece, its text, and the start and end of its worst stretch."""
        piece: cython.pointer[Piece] = self.piece(index)
        text = self.text[piece.start : piece.start + piece.count]
        return piece.odds, text, piece.suspect_start, piece.suspect_end

    @cython.cfunc
    def piece(self, index: cython.int) -> cython.pointer[Piece]:
        if not 0 <= index < self.count:
            raise IndexError(index)
        return self.pieces + index

    @cython.cfunc
    def prepare(self) -> cython.void:
        """Make room to try misreadings. Clean text never needs it."""
        size: cython.Py_ssize_t = len(self.text) + self.count
        room: cython.Py_ssize_t = 0
        i: cython.int
        for i in range(self.count):
            room = max(room, 2 * self.pieces[i].count + 16)  # bytes, and context for a guess
        each: cython.size_t = (
            cython.sizeof(Cost)
            + cython.sizeof(Place)
            + cython.sizeof(Unit)
            + cython.sizeof(Byte)
            + 29
        )
        self.costs = cython.cast("Cost *", malloc(size * cython.sizeof(Cost) + room * each))
        if not self.costs:
            raise MemoryError
        passage: cython.pointer[Passage] = cython.address(self.passage)
        passage.fresh_costs = self.costs + size
        passage.places = cython.cast("Place *", passage.fresh_costs + room)
        passage.units = cython.cast("Unit *", passage.places + room)
        passage.written = cython.cast("Byte *", passage.units + room)
        passage.fresh = cython.cast(cython.p_uint, passage.written + room)
        passage.shown = passage.fresh + room
        passage.lattice = cython.cast(cython.p_float, passage.shown + room)
        passage.path = cython.cast(cython.p_uchar, passage.lattice + 5 * room)
        prices: bytes = self.hints.prices
        alphabet: bytes = self.hints.alphabet
        passage.prices = cython.cast(
            cython.p_const_float, cython.cast(cython.p_const_uchar, prices)
        )
        if alphabet:
            passage.alphabet = alphabet
        self.states, self.unknown_cost = {None: 0}, self.hints.unknown_cost

    @cython.cfunc
    def state_of(self, misreading: Misreading | None) -> cython.int:
        if not self.costs:
            self.prepare()
        return self.states.setdefault(misreading, len(self.states))

    def weigh(
        self, index: cython.int, misreading: Misreading, is_forced: cython.bint = False
    ) -> tuple[int, float, int] | None:
        """Try a misreading on a piece: the option, its ratio, and the units that it spares."""
        state: cython.int = self.state_of(misreading)
        at: cython.int = self.attempt(
            self.piece(index), cython.address(misreading.trial), state, misreading.cost, is_forced
        )
        self.check()
        if at < 0 or not self.options[at].digest:
            return None
        return at, self.options[at].ratio, self.options[at].spared

    def spread(self, misreading: Misreading) -> None:
        """Try a misreading on every piece."""
        state: cython.int = self.state_of(misreading)
        if len(self.text) < LONG:
            self.attempt_all(cython.address(misreading.trial), state, misreading.cost)
        else:
            with cython.nogil:
                self.attempt_all(cython.address(misreading.trial), state, misreading.cost)
        self.check()

    def weigh_unknown(self, index: cython.int) -> float:
        """The log-odds that a piece is garbled in some unknown way."""
        self.state_of(None)
        self.make_room(0)
        self.check()
        self.load(self.piece(index))
        return self.odds_of_unknown(self.piece(index))

    def describe_unknown(self, index: cython.int) -> None:
        """Set `features` to those that this is judged by."""
        self.state_of(None)
        self.load(self.piece(index))
        self.ratio_of_unknown(self.piece(index).odds)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def attempt_all(
        self, trial: cython.pointer[Trial], state: cython.int, cost: cython.float
    ) -> cython.void:
        i: cython.int
        for i in range(self.count):
            if not (
                self.pieces[i].is_settled if trial.right.form == UTF8 else self.pieces[i].is_utf8
            ):
                self.attempt(self.pieces + i, trial, state, cost, False)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def load(self, piece: cython.pointer[Piece]) -> cython.void:
        self.passage.codes, self.passage.count = self.codes + piece.start, piece.count
        self.passage.suspect_start, self.passage.suspect_end = (
            piece.suspect_start,
            piece.suspect_end,
        )
        self.passage.costs = self.costs + piece.start + (piece - self.pieces)
        self.passage.is_scored = piece.is_scored

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def attempt(
        self,
        piece: cython.pointer[Piece],
        trial: cython.pointer[Trial],
        state: cython.int,
        cost: cython.float,
        is_forced: cython.bint,
    ) -> cython.int:
        """The index of the option that a misreading gives a piece, or -1."""
        at: cython.int = self.find(piece, state)
        if at >= 0 and not is_forced:
            return at
        passage: cython.pointer[Passage] = cython.address(self.passage)
        self.load(piece)
        is_promising: cython.bint = reread(self.model, passage, trial)
        if not self.make_room(passage.filled + piece.count):
            return -1
        if not passage.unit_count and trial.right.form != UTF8:
            return self.add(piece, state)  # it reads the same, so says nothing of its neighbours
        if not is_promising:
            return -1
        ratio: cython.float = self.ratio_of_sample(trial, cost) if trial.right.form == UTF8 else 0
        if ratio:
            at = self.add_repair(piece, state)
            self.options[at].ratio, piece.is_settled, piece.is_utf8 = ratio, True, True
            return at
        is_changed: cython.bint = weigh(self.model, passage, trial, is_forced)
        piece.is_scored = True
        if not is_changed:
            return -1
        self.odds_of_unknown(piece)
        at = self.add_repair(piece, state)
        option: cython.pointer[Option] = self.options + at
        option.ratio = self.ratio_of_repair(trial, piece.odds, option.odds_left)
        option.fall = self.features[STRICT_FALL]
        if option.ratio < HOPELESS and not is_forced:
            piece.options, self.option_count, self.repairs_size = option.next, at, option.text
            return -1
        is_whole: cython.bint = not option.spared and (
            option.odds_left < FAINT_ODDS + FALSE_ALARMS * piece.odds or trial.right.form == UTF8
        )
        if option.ratio > SURE:
            self.extrapolate(piece, option)
        lead: cython.float = option.ratio - cost - max(self.odds_of_unknown(piece), 0)
        if is_whole and lead >= CONCLUSIVE:
            piece.is_settled, piece.is_utf8 = True, piece.is_utf8 or trial.right.form == UTF8
        return at

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def extrapolate(
        self, piece: cython.pointer[Piece], option: cython.pointer[Option]
    ) -> cython.void:
        """The network levels off once it is sure, but the fall in cost goes on ranking repairs.

        Their unknown rival keeps up with most of the greatest rise, which its `fall` holds.
        """
        rise: cython.float = FALL_WEIGHT * max(option.fall - SURE_FALL, 0)
        option.ratio += rise
        at: cython.int = self.find(piece, 0)
        if at >= 0 and rise > self.options[at].fall:
            self.options[at].ratio += RIVAL_SHARE * (rise - self.options[at].fall)
            self.options[at].fall = rise

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def ratio_of_sample(self, trial: cython.pointer[Trial], cost: cython.float) -> cython.float:
        """That of the whole passage, if its start is conclusive and the rest plain. Else 0."""
        passage: cython.pointer[Passage] = cython.address(self.passage)
        whole: Passage = self.passage
        ratio: cython.float = 0
        # Once a rival has been scored on the whole piece, a sample would not compare with it.
        if not whole.is_scored and cut_to_sample(self.model, passage):
            weigh(self.model, passage, trial, True)
            worst = cython.declare("int[2]")
            odds: cython.float = self.gate.total(passage.codes, passage.count, worst)
            rival: cython.float = self.ratio_of_unknown(odds) - self.unknown_cost
            ratio = self.ratio_of_repair(
                trial, odds, self.gate.total(passage.fresh, passage.filled, worst)
            )
            is_conclusive: cython.bint = ratio - cost - max(rival, 0) >= CONCLUSIVE
            i: cython.int
            for i in range(passage.unit_count):
                is_conclusive &= passage.units[i].gain > 0
            ratio *= (
                is_conclusive * whole.unit_count / cython.cast(cython.float, passage.unit_count)
            )
            self.passage = whole
        return ratio

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def ratio_of_repair(
        self, trial: cython.pointer[Trial], old_odds: cython.float, new_odds: cython.float
    ) -> cython.float:
        passage: cython.pointer[Passage] = cython.address(self.passage)
        describe_repair(self.model, passage, self.features)
        self.features[OLD_ODDS], self.features[NEW_ODDS] = old_odds, new_odds
        shrink(passage, self.features)
        ratio: cython.float = self.scorer.ratio(self.features, trial.wrong.row, trial.right.row)
        if (
            trial.right.form == SINGLE_BYTE
            and trial.wrong.row == WESTERN_ROW
            and 0 < ratio < 2 * SURE
        ):
            ratio += KNOWN_LANGUAGE * fluency(self.model, passage, self.features)
        is_commonest: cython.bint = trial.right.form == UTF8 and trial.wrong.row == WESTERN_ROW
        most: cython.float = ratio if is_commonest else ceiling(passage)
        if ratio > most:
            ratio = most + (ratio - most) * BEYOND_CEILING
        return (
            ratio + NAMED_LANGUAGE * fit_of_alphabet(self.model, passage)
            if passage.alphabet
            else ratio
        )

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def ratio_of_unknown(self, odds: cython.float) -> cython.float:
        score(self.model, cython.address(self.passage))
        describe_piece(self.model, cython.address(self.passage), self.features)
        self.features[OLD_ODDS] = odds
        shrink(cython.address(self.passage), self.features)
        return self.scorer.ratio(self.features, 0, 0)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def odds_of_unknown(self, piece: cython.pointer[Piece]) -> cython.float:
        """A suspect may be garbled in a way that no repair undoes. That is every repair's rival."""
        if not piece.odds:
            return 0
        at: cython.int = self.find(piece, 0)
        if at < 0:
            at = self.add(piece, 0)
            self.options[at].ratio, piece.is_scored = self.ratio_of_unknown(piece.odds), True
        return self.options[at].ratio - self.unknown_cost

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def add_repair(self, piece: cython.pointer[Piece], state: cython.int) -> cython.int:
        at: cython.int = self.add(piece, state)
        option: cython.pointer[Option] = self.options + at
        splice(cython.address(self.passage), option, self.repairs + option.text)
        worst = cython.declare("int[2]")
        option.odds_left = self.gate.total(self.repairs + option.text, option.length, worst)
        self.repairs_size += option.length
        return at

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def find(self, piece: cython.pointer[Piece], state: cython.int) -> cython.int:
        at: cython.int = piece.options
        while at >= 0 and self.options[at].state != state:
            at = self.options[at].next
        return at

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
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

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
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

    @cython.cfunc
    def option(self, at: cython.int) -> cython.pointer[Option]:
        if not 0 <= at < self.option_count:
            raise IndexError(at)
        return self.options + at

    def repair_of(self, at: cython.int) -> str:
        """The piece as an option would leave it."""
        return text_of(self.repairs + self.option(at).text, self.option(at).length)

    def is_flawless(self, at: cython.int) -> bool:
        """The gate has nothing against an option's text."""
        return not self.option(at).odds_left

    def credit(self, at: cython.int, odds: cython.float) -> None:
        """An option lays bare a second misreading, which has these log-odds."""
        self.option(at).ratio = odds + self.option(at).fall
        self.option(at).odds_left = FAINT_ODDS

    def decide(self) -> str:
        """The text with each piece in its likeliest state."""
        if not self.option_count:
            return self.text
        states: cython.int = len(self.states)
        held = bytearray(8 * states)
        priors = cython.cast(cython.p_float, cython.cast(cython.p_uchar, held))
        for misreading, state in self.states.items():
            priors[state] = expf(-(self.unknown_cost if misreading is None else misreading.cost))
        company: Company = Company(
            self.pieces, self.count, self.options, priors, priors + states, 0, 0
        )
        size: cython.Py_ssize_t = len(self.text)
        if size < LONG:
            size = self.assemble(cython.address(company), states, size)
        else:
            with cython.nogil:
                size = self.assemble(cython.address(company), states, size)
        self.check()
        return self.text if size < 0 else text_of(self.repairs + self.repairs_size, size)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def assemble(
        self, company: cython.pointer[Company], states: cython.int, size: cython.Py_ssize_t
    ) -> cython.Py_ssize_t:
        """Put the repaired text after those of the options. Its size; -1 if it is the same."""
        self.has_failed |= not decide(company, states)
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

    def leftovers(self) -> list[str]:
        """The repaired pieces that the gate still suspects."""
        found = []
        i: cython.int
        for i in range(self.count):
            if self.pieces[i].choice >= 0 and self.options[self.pieces[i].choice].odds_left:
                found.append(self.repair_of(self.pieces[i].choice))
        return found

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
