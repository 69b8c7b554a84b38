# cython: language_level=3
# mypy: warn-return-any=False, disable-error-code="attr-defined, union-attr, has-type"
"""Try misreadings on the pieces of a text, and keep as options those that may be right.

The work on many pieces is done without the GIL.
"""

from __future__ import annotations

import cython
from cython.cimports.libc.math import logf, sqrtf
from cython.cimports.ungarble.mojibake.options import OptionTable
from cython.cimports.ungarble.mojibake.pages import Rereading
from cython.cimports.ungarble.mojibake.pieces import cut
from cython.cimports.ungarble.mojibake.scorer import Judge
from cython.cimports.ungarble.mojibake.screening import Screener
from cython.cimports.ungarble.mojibake.splicing import read_plainly, reread, splice, take_all
from cython.cimports.ungarble.mojibake.structs import (
    ABLE_SHARE,
    ALWAYS_TELLING,
    COMMONEST_ODDS,
    CONCLUSIVE,
    FAINT_ODDS,
    FOLLOWERS,
    LONG_TEXT,
    PLAIN_ODDS,
    SINGLE_BYTE,
    STRAY_SHARE,
    STRICT_FALL,
    TELLING,
    UTF8,
    Option,
    Passage,
    Piece,
    Table,
    Trial,
    copy_codes,
    is_ascii_letter,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ungarble.mojibake.hints import RepairHints

HOPELESS = cython.declare(cython.float, -8)  # a ratio that no neighbours make up for
FALSE_ALARMS = cython.declare(
    cython.float, 0.03
)  # and more in a long piece, as a share of its odds
# A suspect is searched if it is this much likelier garbled, in any way, than clean (as a log).
WORTH_SEARCHING = cython.declare(cython.float, -1.5)
SEARCHED_ODDS = cython.declare(cython.float, 7)  # or has these from the gate; if Latin, twice
FAINT_RATIO = cython.declare(cython.float, 1)  # or this much for one of the faintest misreadings
# So many of the other suspects in a long text are searched too. A rare misreading may be in all.
WORST_FEW = cython.declare(cython.int, 4)
PERVASIVE = cython.declare(cython.float, 0.25)
FEW_SUSPECTS = cython.declare(cython.int, 3)
# Words are looked up in so many pieces that have a letter which another page lacks, among so many.
MOST_ASKED = cython.declare(cython.int, 32)
MOST_LOOKED_AT = cython.declare(cython.int, 1000)
LEAST_ODDS = cython.declare(cython.float, 2)  # that the gate gives a suspect
# The gate has more false alarms the more it sees. Its least odds for a suspect grow by 1 with so
# many characters in the piece, and both limits with the log of the number of pieces.
CHARACTERS_PER_ODDS = cython.declare(cython.float, 30)
MOST_ALLOWANCE = cython.declare(cython.float, 4)
# Less than COMMONEST_ODDS settles a piece, for a misreading that other pieces have shown.
SWEEPING_ODDS = cython.declare(cython.float, 14)
# The letters of a phrase, and of a word that is not known by chance.
PHRASE = cython.declare(cython.int, 10)
WORD = cython.declare(cython.int, 3)
UNFIT = cython.declare(cython.int, -2)  # in the place of an option


class RepairBatch(OptionTable):
    """For one thread, and one decision."""

    def __init__(self, text: str, hints: RepairHints) -> None:
        screen: Screener = hints.screen
        self.text, self.hints, self.gate = text, hints, screen.gate
        size: cython.Py_ssize_t = len(text)
        self.codes = copy_codes(text)
        if size < LONG_TEXT:
            self.screen(size)
        else:
            with cython.nogil:
                self.screen(size)
        self.check()
        if self.count >= FEW_SUSPECTS or not self.has_suspects:
            self.screen_words(screen)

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
        self.is_pervasive = self.count < FEW_SUSPECTS or suspects >= max(
            FEW_SUSPECTS, PERVASIVE * self.count
        )
        for i in range(self.count):
            piece = self.pieces + i
            if not piece.odds:
                continue
            least: cython.float = min(piece.count / CHARACTERS_PER_ODDS, MOST_ALLOWANCE)
            piece.odds *= self.is_latin(piece) or piece.odds >= 1.5 * self.allowance + least
            self.has_suspects |= piece.odds > 0

    def is_latin(self, piece: cython.pointer[Piece]) -> cython.bint:
        """Latin text in the wrong Latin code page shows least, so it gets a closer look."""
        codes: cython.p_uint = self.codes + piece.start
        at: cython.int = piece.suspect_start
        while codes[at] < 0x80 and at + 1 < piece.count:
            at += 1
        is_in_word: cython.bint = (at > 0 and is_ascii_letter(codes[at - 1])) or is_ascii_letter(
            codes[at + 1]
        )
        return self.is_pervasive and (
            0xC0 <= codes[at] <= 0xFF or (is_in_word and codes[at] < 0x180)
        )

    def screen_words(self, screen: Screener) -> cython.void:
        """The gate misses one wrong accent among right ones, which the first words may show."""
        span = cython.declare("int[2]")
        i: cython.int
        asked: cython.int = 0
        hits: cython.int = 0
        for i in range(min(self.count, MOST_LOOKED_AT)):
            piece: cython.pointer[Piece] = self.pieces + i
            if piece.odds >= FAINT_ODDS:
                continue
            if screen.find_word(self.codes + piece.start, piece.count, span):
                hits += 1
                if not piece.odds:
                    piece.suspect_start, piece.suspect_end = span[0], span[1]
                    piece.odds, self.has_suspects = LEAST_ODDS, True
            if (asked := asked + (span[1] > 0)) == MOST_ASKED:
                break
        self.is_pervasive |= hits > 1 or 0 < asked <= hits / PERVASIVE

    def begin(self, commonest: Rereading | None, takes_all: cython.bint) -> list[int]:
        """Try the commonest misreading, if given. Returns the pieces to search, worst first."""
        state: cython.int = self.state_of(commonest)
        trial: cython.pointer[Trial] = cython.address(commonest.trial) if state else cython.NULL
        cost: cython.float = commonest.cost if commonest is not None else 0
        if len(self.text) < LONG_TEXT:
            self.attempt_suspects(trial, state, cost)
        else:
            with cython.nogil:
                self.attempt_suspects(trial, state, cost)
        self.check()
        found: list[tuple[float, int]] = []
        others: list[tuple[float, int]] = []
        i: cython.int
        for i in range(self.count):
            piece: cython.pointer[Piece] = self.pieces + i
            if not piece.is_settled and (takes_all or piece.odds):
                (found if takes_all or self.is_worth_searching(i) else others).append(
                    (piece.odds, i)
                )
        if len(others) > WORST_FEW and not self.is_explained:
            found += sorted(others, reverse=True)[:WORST_FEW]
        return [pair[1] for pair in sorted(found, reverse=True)]

    def attempt_suspects(
        self, trial: cython.pointer[Trial], state: cython.int, cost: cython.float
    ) -> cython.void:
        is_met: cython.bint = False
        i: cython.int
        for i in range(self.count):
            piece: cython.pointer[Piece] = self.pieces + i
            if trial and (piece.is_swept or self.settle(piece, trial, state, COMMONEST_ODDS)):
                is_met = True
            elif piece.odds and trial:
                is_met |= self.attempt(piece, trial, state, cost, False) >= 0
            if 0 < piece.odds < PLAIN_ODDS and not piece.is_settled and self.make_room(0):
                self.load(piece)
                self.odds_of_unknown(piece)
        for i in range(self.count if is_met else 0):
            if not self.pieces[i].odds:
                self.attempt(self.pieces + i, trial, state, cost, False)

    def is_worth_searching(self, index: cython.int) -> cython.bint:
        piece: cython.pointer[Piece] = self.pieces + index
        telling: cython.float = SEARCHED_ODDS * (1 + self.is_latin(piece)) * (1 + self.allowance)
        if piece.odds >= min(telling, PLAIN_ODDS):
            return True
        if self.options[self.find(piece, 0)].ratio >= WORTH_SEARCHING + self.allowance:
            return True
        for misreading in self.hints.faintest if self.is_latin(piece) else ():
            if (option := self.weigh(index, misreading)) and option[1] > FAINT_RATIO:
                return True
        return False

    def is_settled(self, index: cython.int) -> cython.bint:
        return self.piece(index).is_settled

    def suspect(self, index: cython.int) -> tuple[float, str, int, int]:
        """The gate's odds for a piece, its text, and the start and end of its worst stretch."""
        piece: cython.pointer[Piece] = self.piece(index)
        text = self.text[piece.start : piece.start + piece.count]
        return piece.odds, text, piece.suspect_start, piece.suspect_end

    def state_of(self, misreading: Rereading | None) -> cython.int:
        """The first call makes room to try misreadings. Clean text never needs it."""
        longest: cython.int = 0
        i: cython.int
        if self.states is None:
            for i in range(self.count):
                longest = max(longest, self.pieces[i].count)
            self.judge = Judge.__new__(Judge)
            self.judge.prepare(self.hints.judges, len(self.text) + self.count, longest)
            self.judge.take_hints(self.hints.prices, self.hints.alphabet, self.hints.unknown_cost)
            self.states: dict[Rereading | None, int] = {None: 0}
            self.unknown_cost = self.judge.unknown_cost
        return self.states.setdefault(misreading, len(self.states))

    def weigh(
        self, index: cython.int, misreading: Rereading, is_forced: cython.bint = False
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

    def strongest(self, count: cython.int) -> list[int]:
        """The worst suspect in each of so many parts of the text."""
        found = []
        part: cython.Py_ssize_t
        i: cython.int
        for part in range(count):
            best: cython.int = part * self.count // count
            for i in range(best, min((part + 1) * self.count // count, best + 64)):
                best = i if self.pieces[i].odds > self.pieces[best].odds else best
            if best < self.count and self.pieces[best].odds >= SWEEPING_ODDS:
                found.append(best)
        return found

    def sweep(self, misreading: Rereading) -> None:
        """Settle the pieces that plainly suffer from a misreading which others have shown."""
        self.is_explained = True
        state: cython.int = self.state_of(misreading)
        trial: cython.pointer[Trial] = cython.address(misreading.trial)
        i: cython.int
        with cython.nogil:
            for i in range(self.count):
                self.settle(self.pieces + i, trial, state, SWEEPING_ODDS)
        self.check()

    def settle(
        self,
        piece: cython.pointer[Piece],
        trial: cython.pointer[Trial],
        state: cython.int,
        least_odds: cython.float,
    ) -> cython.bint:
        if piece.odds < least_odds or piece.options >= 0:
            return False
        is_common: cython.bint = trial.right.form == UTF8 and trial.wrong.form == SINGLE_BYTE
        at: cython.int = (
            self.add_plain(piece, trial, state)
            if is_common
            else self.add_whole(piece, trial, state, True)
        )
        if at >= 0 and self.options[at].odds_left > FAINT_ODDS * (trial.right.form == UTF8):
            self.drop_last(piece)
        elif at >= 0:
            self.options[at].ratio, self.options[at].odds_left = piece.odds, 0
            piece.is_settled = piece.is_swept = True
        return piece.is_swept

    def add_plain(
        self, piece: cython.pointer[Piece], trial: cython.pointer[Trial], state: cython.int
    ) -> cython.int:
        """The option in which all of a piece is plain UTF-8, or UNFIT. It will have no rival."""
        if not self.make_room(piece.count):
            return UNFIT
        self.load(piece)
        text: cython.p_uint = self.repairs + self.repairs_size
        length: cython.int = read_plainly(
            self.judge.model, cython.address(self.judge.passage), trial.wrong, text
        )
        if not length:
            return UNFIT
        option: cython.pointer[Option] = self.options + self.add(piece, state)
        option.length = option.new_end = length
        option.old_end, option.digest = piece.count, 1
        return self.keep_repair(option)

    def add_whole(
        self,
        piece: cython.pointer[Piece],
        trial: cython.pointer[Trial],
        state: cython.int,
        must_be_plain: cython.bint,
    ) -> cython.int:
        """The option in which all of a piece is garbled. -1 if it reads the same, or UNFIT."""
        passage: cython.pointer[Passage] = cython.address(self.judge.passage)
        self.load(piece)
        reread(self.judge.model, passage, trial)
        if not passage.unit_count and trial.right.form != UTF8:
            return -1
        if not take_all(self.judge.model, passage, must_be_plain):
            return UNFIT
        is_roomy: cython.bint = self.make_room(passage.filled + piece.count)
        return self.add_repair(piece, state) if is_roomy else UNFIT

    def impose(self, misreading: Rereading) -> str:
        """The text with a misreading undone wherever it fits. Part of a piece must show it."""
        state: cython.int = self.state_of(misreading)
        trial: cython.pointer[Trial] = cython.address(misreading.trial)
        # A chain does not tell what befell the mojibake afterwards, so damage must pay its way.
        damaged, price = self.hints.damaged(misreading)
        i: cython.int
        for i in range(self.count):
            piece: cython.pointer[Piece] = self.pieces + i
            at: cython.int = self.add_whole(piece, trial, state, False)
            # In a double-byte encoding, damaged text can fit by chance.
            may_be_damaged: cython.bint = at == UNFIT or (
                at >= 0 and trial.wrong.form != SINGLE_BYTE and self.options[at].odds_left > 0
            )
            if at == UNFIT:
                at = self.attempt(piece, trial, state, 0, False)
                at = at if at >= 0 and self.options[at].ratio > 0 else -1
            option = self.weigh(i, damaged) if damaged and may_be_damaged else None
            if option and option[1] - price > (self.options[at].ratio if at >= 0 else 0):
                at = option[0]
            piece.choice, piece.probability, piece.clean_share = max(at, -1), 1, 1
        return self.assembled()

    def decide(self) -> str:
        """The text with each piece in its likeliest state."""
        if not self.option_count:
            return self.text
        weights: bytes = self.hints.neighbour_weights
        self.weights = cython.cast(cython.p_const_float, cython.cast(cython.p_const_uchar, weights))
        self.choose()
        if self.count > 2:
            self.follow_the_rest()
        return self.assembled()

    def follow_the_rest(self) -> cython.void:
        """Where all the pieces that can tell are garbled in one way, so are those that cannot."""
        held = bytearray(4 * len(self.states))
        votes = cython.cast(cython.p_float, cython.cast(cython.p_uchar, held))
        leader: cython.int = 0
        state: cython.int
        i: cython.int
        for i in range(self.count):
            # A piece votes for each misreading that gives its repair.
            piece: cython.pointer[Piece] = self.pieces + i
            at: cython.int = piece.options if piece.choice >= 0 else -1
            while at >= 0:
                if self.options[at].digest == self.options[piece.choice].digest:
                    state = self.options[at].state
                    votes[state] += sqrtf(piece.weight / piece.group_weight)  # root n for n
                    leader = state if votes[state] > votes[leader] else leader
                at = self.options[at].next
        if votes[leader] <= 1:
            return
        misreading: Rereading = cython.cast(Rereading, list(self.states)[leader])
        telling: cython.float = -self.weights[TELLING] * logf(votes[leader])
        bar: cython.float = max(telling, -self.weights[ALWAYS_TELLING])
        followers: list[tuple[int, int]] = []
        doubted: list[int] = []
        strays: cython.int = 0
        unsure: cython.float = 0
        for i in range(self.count):
            piece = self.pieces + i
            chosen: cython.int = piece.choice
            if (
                chosen >= 0
                and self.options[chosen].state == leader
                and not self.options[chosen].spared
            ):
                continue
            at = self.add_whole(piece, cython.address(misreading.trial), leader, False)
            if at == -1 or (chosen >= 0 and at == UNFIT):
                continue
            lead: cython.float = self.lead(piece, at, misreading) if at >= 0 else 2 * telling
            least: cython.float = 1.5 * telling  # it is garbled, whichever is right
            if chosen < 0:
                least = bar * (self.weights[ABLE_SHARE] if self.can_tell(piece, misreading) else 1)
            if lead > least:
                followers.append((i, at))
                unsure += piece.weight * (chosen < 0)
            elif chosen < 0 and lead > 2 * least:
                doubted.append(i)
            else:
                strays += chosen < 0
            if (
                strays > self.weights[STRAY_SHARE] * votes[leader]
                or unsure > self.weights[FOLLOWERS] * votes[leader]
            ):
                return
        for i, at in followers:
            self.pieces[i].choice = at
            self.pieces[i].probability = 1 - 1 / (2 + votes[leader])
        for i in doubted:
            self.pieces[i].is_doubted = True

    def can_tell(self, piece: cython.pointer[Piece], misreading: Rereading) -> cython.bint:
        """UTF-8 always shows. So does a Latin phrase, or a Latin word that would be spoilt."""
        right: cython.pointer[Table] = misreading.trial.right
        if right.form == UTF8:
            return True
        codes: cython.p_uint = self.codes + piece.start
        span = cython.declare("int[2]")
        letters: cython.int = 0
        i: cython.int
        for i in range(piece.count):
            letters += is_ascii_letter(codes[i])
            if not 0xC0 <= codes[i] <= 0xFF:
                continue
            is_known: cython.bint = self.judge.vocabulary.has_around(codes, piece.count, i, span)
            is_changed: cython.bint = right.form != SINGLE_BYTE or right.reads[codes[i]] != codes[i]
            is_mixed: cython.bint = not misreading.is_latin and i > 0 and codes[i - 1] - 0x61 < 26
            if is_changed and span[1] - span[0] >= WORD and (is_known or is_mixed):
                return True
        return letters >= PHRASE

    def lead(
        self, piece: cython.pointer[Piece], at: cython.int, misreading: Rereading
    ) -> cython.float:
        """How much likelier the option that was just added is than the piece's choice."""
        trial: cython.pointer[Trial] = cython.address(misreading.trial)
        option: cython.pointer[Option] = self.options + at
        self.judge.weigh(trial, True)
        option.ratio = self.judge.ratio_of_repair(trial, piece.odds, option.odds_left)
        if piece.choice < 0:
            return option.ratio
        # The network levels off once it is sure, so repairs are compared by their falls in cost.
        chosen: cython.pointer[Option] = self.options + piece.choice
        rival: Rereading = cython.cast(Rereading, list(self.states)[chosen.state])
        if not chosen.fall:
            return -chosen.ratio
        return (
            self.judge.features[STRICT_FALL] - chosen.fall + (rival is not misreading) * rival.cost
        )

    def spread(self, misreading: Rereading, is_shown: cython.bint = False) -> None:
        """Try a misreading on every piece. If others have shown it, less will settle one."""
        cost: cython.float = -CONCLUSIVE / 2 if is_shown else misreading.cost
        state: cython.int = self.state_of(misreading)
        if len(self.text) < LONG_TEXT:
            self.attempt_all(cython.address(misreading.trial), state, cost)
        else:
            with cython.nogil:
                self.attempt_all(cython.address(misreading.trial), state, cost)
        self.check()

    def weigh_unknown(self, index: cython.int) -> float:
        """The log-odds that a piece is garbled in some unknown way."""
        self.state_of(None)
        self.make_room(0)
        self.check()
        self.load(self.piece(index))
        return self.odds_of_unknown(self.piece(index))

    def describe_unknown(self, index: cython.int) -> None:
        """Set the judge's `features` to those that this is judged by."""
        self.state_of(None)
        self.load(self.piece(index))
        self.judge.ratio_of_unknown(self.piece(index).odds)

    def attempt_all(
        self, trial: cython.pointer[Trial], state: cython.int, cost: cython.float
    ) -> cython.void:
        i: cython.int
        for i in range(self.count):
            if not self.pieces[i].is_swept and not (
                self.pieces[i].is_settled if trial.right.form == UTF8 else self.pieces[i].is_utf8
            ):
                self.attempt(self.pieces + i, trial, state, cost, False)

    def load(self, piece: cython.pointer[Piece]) -> cython.void:
        self.judge.load(self.codes, piece, piece - self.pieces)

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
        passage: cython.pointer[Passage] = cython.address(self.judge.passage)
        self.load(piece)
        is_promising: cython.bint = reread(self.judge.model, passage, trial)
        if not is_promising and trial.right.form == UTF8:
            return -1
        if not self.make_room(passage.filled + piece.count):
            return -1
        if not passage.unit_count:
            return self.add(piece, state)  # it reads the same, so says nothing of its neighbours
        if not is_promising:
            return -1
        ratio: cython.float = (
            self.judge.ratio_of_sample(trial, cost) if trial.right.form == UTF8 else 0
        )
        if ratio:
            at = self.add_repair(piece, state)
            self.options[at].ratio, piece.is_settled, piece.is_utf8 = ratio, True, True
            return at
        is_changed: cython.bint = self.judge.weigh(trial, is_forced)
        piece.is_scored = True
        if not is_changed:
            return -1
        self.odds_of_unknown(piece)
        at = self.add_repair(piece, state)
        option: cython.pointer[Option] = self.options + at
        option.ratio = self.judge.ratio_of_repair(trial, piece.odds, option.odds_left)
        option.fall, option.is_unattested = self.judge.features[STRICT_FALL], passage.is_unattested
        if option.ratio < HOPELESS and not is_forced:
            self.drop_last(piece)
            return -1
        is_whole: cython.bint = not option.spared and (
            option.odds_left < FAINT_ODDS + FALSE_ALARMS * piece.odds or trial.right.form == UTF8
        )
        lead: cython.float = option.ratio - cost - max(self.odds_of_unknown(piece), 0)
        if is_whole and lead >= CONCLUSIVE:
            piece.is_settled, piece.is_utf8 = True, piece.is_utf8 or trial.right.form == UTF8
        return at

    def odds_of_unknown(self, piece: cython.pointer[Piece]) -> cython.float:
        """A suspect may be garbled in a way that no repair undoes. That is every repair's rival."""
        if not piece.odds:
            return 0
        at: cython.int = self.find(piece, 0)
        if at < 0:
            at = self.add(piece, 0)
            self.options[at].ratio, piece.is_scored = self.judge.ratio_of_unknown(piece.odds), True
        return self.options[at].ratio - self.unknown_cost

    def add_repair(self, piece: cython.pointer[Piece], state: cython.int) -> cython.int:
        option: cython.pointer[Option] = self.options + self.add(piece, state)
        splice(cython.address(self.judge.passage), option, self.repairs + option.text)
        return self.keep_repair(option)

    def keep_repair(self, option: cython.pointer[Option]) -> cython.int:
        worst = cython.declare("int[2]")
        option.odds_left = self.gate.total(self.repairs + option.text, option.length, worst)
        self.repairs_size += option.length
        return option - self.options

    def is_flawless(self, at: cython.int) -> bool:
        """The gate has nothing against an option's text."""
        return not self.option(at).odds_left

    def credit(self, at: cython.int, odds: cython.float) -> None:
        """An option lays bare a second misreading, which has these log-odds."""
        self.option(at).ratio = odds + self.option(at).fall
        self.option(at).odds_left = FAINT_ODDS
