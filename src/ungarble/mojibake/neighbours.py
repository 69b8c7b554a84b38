# cython: language_level=3
# mypy: warn-return-any=False
"""The decider: each piece takes its likeliest state, in the light of the other pieces.

The pieces of one source are a mixture of states: clean, and each misreading. The shares are
estimated by expectation-maximisation. A piece's prior odds are those of the other pieces, so
nothing vouches for itself, nor for its own copies. Where some pieces are clean, neighbours count
for much less: clean text that merely looks garbled is then the greater risk.
"""

from __future__ import annotations

import cython
from cython.cimports.libc.math import expf, powf, sqrtf
from cython.cimports.libc.stdlib import calloc, free
from cython.cimports.ungarble.mojibake.structs import Company, Option, Piece

# A false repair is worse than a missed one: it takes odds of twenty to one against "clean".
MOST_RISK = cython.declare(cython.float, 0.048)
LIKELY = cython.declare(cython.float, 0.6)  # and one repair must be this probable
LONG = cython.declare(
    cython.int, 24
)  # unless it is this long: its rivals then differ in a sign or two
TABLE = cython.declare(cython.int, 120)
# The log of how much less neighbours count, once this share of the pieces is clean.
CAUTION = cython.declare(cython.float, 5)
MIXED = cython.declare(cython.float, 0.3)
# Less of a piece than this counts for little, or a rival would live on the others' slight doubts.
FRACTION = cython.declare(cython.float, 0.5)
MOST_ODDS = cython.declare(cython.float, 1000)  # that neighbours can give
# The log of how far they can raise a misreading's own odds: among clean pieces, and how much more
# if there are none. A rare one that fits a single word is met in every line that has the word.
LEVERAGE = cython.declare(cython.float, 4)
FULL_LEVERAGE = cython.declare(cython.float, 16)
# Mojibake is rarer among many clean pieces, but one garbled line in a long text is common.
DILUTION = cython.declare(cython.float, -0.3)
# How much a repair counts for others if an unknown language would look the same. All the lines
# of that language would, and must not vouch for one another.
UNATTESTED = cython.declare(cython.float, 0.02)
DOUBTED_SHARE = cython.declare(cython.float, 0.5)  # of pieces in one state, to doubt the others
ROUNDS = cython.declare(cython.int, 12)
SETTLED = cython.declare(cython.float, 0.002)  # the change in a round, for each garbled piece


def decide(company: cython.pointer[Company], states: cython.int) -> cython.bint:
    """Set the choice of each piece. False if there was no memory."""
    if not weigh_copies(company):
        return False
    i: cython.int
    for i in range(states):
        company.totals[i] = 0
    company.clean = company.everything = 0
    for i in range(company.count):
        begin(company, company.pieces + i)
    _round: cython.int
    for _round in range(ROUNDS if company.count > 1 else 0):
        change: cython.float = 0
        for i in range(company.count):
            if company.pieces[i].options >= 0:
                change += update(company, company.pieces + i)
        if change <= SETTLED * (company.everything - company.clean):
            break
    for i in range(company.count):
        if company.pieces[i].options >= 0:
            choose(company, company.pieces + i)
    return True


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def weigh_copies(company: cython.pointer[Company]) -> cython.bint:
    """Pieces that are alike count together as the square root of their number, unless sure."""
    shift: cython.int = 61
    while cython.cast(cython.ulonglong, company.count) >> 62 - shift:
        shift -= 1
    copies = cython.cast(cython.p_int, calloc(cython.cast(cython.size_t, 1) << 64 - shift, 4))
    if not copies:
        return False
    i: cython.int
    for i in range(company.count):
        copies[company.pieces[i].key >> shift] += 1
    for i in range(company.count):
        piece: cython.pointer[Piece] = company.pieces + i
        number: cython.float = copies[piece.key >> shift]
        piece.group_weight = number if piece.is_settled else sqrtf(number)
        piece.weight = piece.group_weight / number
    free(copies)
    return True


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def begin(company: cython.pointer[Company], piece: cython.pointer[Piece]) -> cython.void:
    """Give a piece the shares that it has alone."""
    top: cython.float = 0
    at: cython.int = piece.options
    while at >= 0:
        top, at = max(top, company.options[at].ratio), company.options[at].next
    total: cython.float = expf(-top) if top else 1
    piece.clean_likelihood, at = total, piece.options
    while at >= 0:
        option: cython.pointer[Option] = company.options + at
        option.likelihood = expf(option.ratio - top)
        option.share = option.likelihood * company.priors[option.state]
        total, at = total + option.share, option.next
    piece.clean_share = piece.clean_likelihood
    count_in(company, piece, total)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def count_in(
    company: cython.pointer[Company], piece: cython.pointer[Piece], total: cython.float
) -> cython.void:
    """Make a piece's shares add up to 1, and add them to the totals."""
    piece.clean_share /= total
    company.clean += piece.weight * piece.clean_share
    piece.counted = piece.clean_share
    at: cython.int = piece.options
    while at >= 0:
        option: cython.pointer[Option] = company.options + at
        option.share /= total
        company.totals[option.state] += piece.weight * vote(option)
        piece.counted, at = piece.counted + vote(option), option.next
    company.everything += piece.weight * piece.counted


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def vote(option: cython.pointer[Option]) -> cython.float:
    return option.share * (UNATTESTED if option.is_unattested else 1)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def reweigh(
    company: cython.pointer[Company], piece: cython.pointer[Piece], is_final: cython.bint
) -> cython.float:
    """Take a piece out of the totals, and give it shares by the others. Returns their sum."""
    clean: cython.float = max(company.clean - piece.group_weight * piece.clean_share, 0)
    others: cython.float = max(company.everything - piece.group_weight * piece.counted, 0)
    trust: cython.float = 1 / (clean + 0.5)
    dilution: cython.float = 1
    leverage: cython.float = 1e30
    if is_final and company.count > 1:
        mixing: cython.float = min((clean + 1) / (others + 2) / MIXED, 1)
        trust *= expf(-CAUTION * mixing)
        leverage = expf(LEVERAGE + FULL_LEVERAGE * (1 - mixing))
        dilution = powf(clean + 1, DILUTION)
    total: cython.float = piece.clean_likelihood
    at: cython.int = piece.options
    while at >= 0:
        option: cython.pointer[Option] = company.options + at
        odds: cython.float = company.priors[option.state] * dilution
        if option.state and others > 0.5:
            alike: cython.float = company.totals[option.state] - piece.group_weight * vote(option)
            alike = alike * alike / (alike + FRACTION) if alike > 0 else 0
            odds += min(alike * trust, MOST_ODDS, odds * leverage)
        if not is_final:
            company.totals[option.state] -= piece.weight * vote(option)
        option.share = option.likelihood * odds
        total, at = total + option.share, option.next
    return total


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def update(company: cython.pointer[Company], piece: cython.pointer[Piece]) -> cython.float:
    """One step of the estimate. Returns how much it changed."""
    before: cython.float = piece.clean_share
    total: cython.float = reweigh(company, piece, False)
    company.clean -= piece.weight * before
    company.everything -= piece.weight * piece.counted
    piece.clean_share = piece.clean_likelihood
    count_in(company, piece, total)
    return piece.weight * abs(piece.clean_share - before)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def choose(company: cython.pointer[Company], piece: cython.pointer[Piece]) -> cython.void:
    """Options that give the same text pool their probability."""
    is_likelier_garbled: cython.bint = piece.clean_share < 0.5
    total: cython.float = reweigh(company, piece, True)
    clean: cython.float = piece.clean_likelihood
    unknown: cython.float = 0
    best: cython.float = 0
    at: cython.int = piece.options
    while at >= 0:
        option: cython.pointer[Option] = company.options + at
        if not option.state:
            unknown += option.share
        elif not option.digest:
            clean += option.share
        else:
            pooled: cython.float = 0
            other: cython.int = piece.options
            while other >= 0:
                pooled += company.options[other].share * (
                    company.options[other].digest == option.digest
                )
                other = company.options[other].next
            if pooled > best or (
                pooled == best > 0 and option.share >= company.options[piece.choice].share
            ):
                best, piece.choice = pooled, at
        at = option.next
    # A long table of characters looks like mojibake of an unknown kind.
    piece.clean_share = clean / max(total - unknown * (piece.count > TABLE), 1e-30) if clean else 0
    piece.probability = best / total
    if (
        best
        and company.options[piece.choice].old_end - company.options[piece.choice].old_start >= LONG
    ):
        best = total - clean - unknown
    if clean > MOST_RISK * total or best < LIKELY * total:
        if best and is_likelier_garbled:
            state: cython.int = company.options[piece.choice].state
            piece.is_doubted = company.totals[state] > DOUBTED_SHARE * company.everything + 1
        piece.choice, piece.probability = -1, (clean + unknown) / total
