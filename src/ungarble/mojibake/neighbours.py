# cython: language_level=3
# mypy: warn-return-any=False
"""The decider: each piece takes its likeliest state, in the light of the other pieces.

The pieces of one source are a mixture of states: clean, and each misreading. The shares are
estimated by expectation-maximisation. A piece's prior odds are those of the other pieces, so
nothing vouches for itself, nor for its own copies. Where some pieces are clean, neighbours count
for much less: clean text that merely looks garbled is then the greater risk. structs.pxd lists the
weights, which training/neighbours.py fits.
"""

from __future__ import annotations

import cython
from cython.cimports.libc.math import expf, powf, sqrtf
from cython.cimports.libc.stdlib import calloc, free
from cython.cimports.ungarble.mojibake.structs import (
    CAUTION,
    DILUTION,
    FRACTION,
    FULL_LEVERAGE,
    LEVERAGE,
    MIXED,
    MOST_ODDS,
    UNATTESTED,
    Neighbourhood,
    Option,
    Piece,
)

# A false repair is worse than a missed one: it takes odds of twenty to one against "clean".
MOST_RISK = cython.declare(cython.float, 0.048)
LIKELY = cython.declare(cython.float, 0.6)  # and one repair must be this probable
LONG = cython.declare(
    cython.int, 24
)  # unless it is this long: its rivals then differ in a sign or two
TABLE = cython.declare(cython.int, 120)
DOUBTED_SHARE = cython.declare(cython.float, 0.5)  # of pieces in one state, to doubt the others
ROUNDS = cython.declare(cython.int, 12)
SETTLED = cython.declare(cython.float, 0.002)  # the change in a round, for each garbled piece


def decide(around: cython.pointer[Neighbourhood], states: cython.int) -> cython.bint:
    """Set the choice of each piece. False if there was no memory."""
    if not weigh_copies(around):
        return False
    i: cython.int
    for i in range(states):
        around.totals[i] = 0
    around.clean = around.everything = 0
    around.most_odds = expf(around.weights[MOST_ODDS])
    for i in range(around.count):
        begin(around, around.pieces + i)
    _round: cython.int
    for _round in range(ROUNDS if around.count > 1 else 0):
        change: cython.float = 0
        for i in range(around.count):
            if around.pieces[i].options >= 0:
                change += update(around, around.pieces + i)
        if change <= SETTLED * (around.everything - around.clean):
            break
    for i in range(around.count):
        if around.pieces[i].options >= 0:
            choose(around, around.pieces + i)
    return True


def weigh_copies(around: cython.pointer[Neighbourhood]) -> cython.bint:
    """Pieces that are alike count together as the square root of their number, unless sure."""
    shift: cython.int = 61
    while cython.cast(cython.ulonglong, around.count) >> 62 - shift:
        shift -= 1
    copies = cython.cast(cython.p_int, calloc(cython.cast(cython.size_t, 1) << 64 - shift, 4))
    if not copies:
        return False
    i: cython.int
    for i in range(around.count):
        copies[around.pieces[i].key >> shift] += 1
    for i in range(around.count):
        piece: cython.pointer[Piece] = around.pieces + i
        number: cython.float = copies[piece.key >> shift]
        piece.group_weight = number if piece.is_settled else sqrtf(number)
        piece.weight = piece.group_weight / number
    free(copies)
    return True


def begin(around: cython.pointer[Neighbourhood], piece: cython.pointer[Piece]) -> cython.void:
    """Give a piece the shares that it has alone."""
    top: cython.float = 0
    at: cython.int = piece.options
    while at >= 0:
        top, at = max(top, around.options[at].ratio), around.options[at].next
    total: cython.float = expf(-top) if top else 1
    piece.clean_likelihood, at = total, piece.options
    while at >= 0:
        option: cython.pointer[Option] = around.options + at
        option.likelihood = expf(option.ratio - top)
        option.share = option.likelihood * around.priors[option.state]
        total, at = total + option.share, option.next
    piece.clean_share = piece.clean_likelihood
    count_in(around, piece, total)


def count_in(
    around: cython.pointer[Neighbourhood], piece: cython.pointer[Piece], total: cython.float
) -> cython.void:
    """Make a piece's shares add up to 1, and add them to the totals."""
    piece.clean_share /= total
    around.clean += piece.weight * piece.clean_share
    piece.counted = piece.clean_share
    at: cython.int = piece.options
    while at >= 0:
        option: cython.pointer[Option] = around.options + at
        option.share /= total
        around.totals[option.state] += piece.weight * vote(around, option)
        piece.counted, at = piece.counted + vote(around, option), option.next
    around.everything += piece.weight * piece.counted


def vote(around: cython.pointer[Neighbourhood], option: cython.pointer[Option]) -> cython.float:
    return option.share * (around.weights[UNATTESTED] if option.is_unattested else 1)


def reweigh(
    around: cython.pointer[Neighbourhood], piece: cython.pointer[Piece], is_final: cython.bint
) -> cython.float:
    """Take a piece out of the totals, and give it shares by the others. Returns their sum."""
    clean: cython.float = max(around.clean - piece.group_weight * piece.clean_share, 0)
    others: cython.float = max(around.everything - piece.group_weight * piece.counted, 0)
    trust: cython.float = 1 / (clean + 0.5)
    dilution: cython.float = 1
    leverage: cython.float = 1e30
    if is_final and around.count > 1:
        mixing: cython.float = min((clean + 1) / (others + 2) / around.weights[MIXED], 1)
        trust *= expf(-around.weights[CAUTION] * mixing)
        leverage = expf(around.weights[LEVERAGE] + around.weights[FULL_LEVERAGE] * (1 - mixing))
        dilution = powf(clean + 1, -around.weights[DILUTION])
    total: cython.float = piece.clean_likelihood
    at: cython.int = piece.options
    while at >= 0:
        option: cython.pointer[Option] = around.options + at
        odds: cython.float = around.priors[option.state] * dilution
        if option.state and others > 0.5:
            alike: cython.float = around.totals[option.state] - piece.group_weight * vote(
                around, option
            )
            alike = alike * alike / (alike + around.weights[FRACTION]) if alike > 0 else 0
            odds += min(alike * trust, around.most_odds, odds * leverage)
        if not is_final:
            around.totals[option.state] -= piece.weight * vote(around, option)
        option.share = option.likelihood * odds
        total, at = total + option.share, option.next
    return total


def update(around: cython.pointer[Neighbourhood], piece: cython.pointer[Piece]) -> cython.float:
    """One step of the estimate. Returns how much it changed."""
    before: cython.float = piece.clean_share
    total: cython.float = reweigh(around, piece, False)
    around.clean -= piece.weight * before
    around.everything -= piece.weight * piece.counted
    piece.clean_share = piece.clean_likelihood
    count_in(around, piece, total)
    return piece.weight * abs(piece.clean_share - before)


def choose(around: cython.pointer[Neighbourhood], piece: cython.pointer[Piece]) -> cython.void:
    """Options that give the same text pool their probability."""
    is_likelier_garbled: cython.bint = piece.clean_share < 0.5
    total: cython.float = reweigh(around, piece, True)
    clean: cython.float = piece.clean_likelihood
    unknown: cython.float = 0
    best: cython.float = 0
    at: cython.int = piece.options
    while at >= 0:
        option: cython.pointer[Option] = around.options + at
        if not option.state:
            unknown += option.share
        elif not option.digest:
            clean += option.share
        else:
            pooled: cython.float = 0
            other: cython.int = piece.options
            while other >= 0:
                pooled += around.options[other].share * (
                    around.options[other].digest == option.digest
                )
                other = around.options[other].next
            if pooled > best or (
                pooled == best > 0 and option.share >= around.options[piece.choice].share
            ):
                best, piece.choice = pooled, at
        at = option.next
    # A long table of characters looks like mojibake of an unknown kind.
    piece.clean_share = clean / max(total - unknown * (piece.count > TABLE), 1e-30) if clean else 0
    piece.probability = best / total
    if (
        best
        and around.options[piece.choice].old_end - around.options[piece.choice].old_start >= LONG
    ):
        best = total - clean - unknown
    if clean > MOST_RISK * total or best < LIKELY * total:
        if best and is_likelier_garbled:
            state: cython.int = around.options[piece.choice].state
            piece.is_doubted = around.totals[state] > DOUBTED_SHARE * around.everything + 1
        piece.choice, piece.probability = -1, (clean + unknown) / total
