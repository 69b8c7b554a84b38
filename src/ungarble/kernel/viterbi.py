# cython: language_level=3
"""The likeliest sequence of states over the pieces of an input (Viterbi's algorithm).

Each piece has a cost in each state, and each gap between pieces a price for changing state
there. Both are negative log-probabilities. Detection's states are encodings, and repair's are
misreadings. Time and memory grow as pieces times states. Ties go to staying in a state.
"""

from __future__ import annotations

from array import array

import cython

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

MOST_STATES = 255


def likeliest_states(
    costs: Sequence[Sequence[float]], prices: Sequence[float]
) -> tuple[list[int], list[float]]:
    """The state of each piece, and how much dearer the best sequence is that gives it another.

    `costs[piece][state]` must be finite. `prices[piece]` is for changing state before that piece;
    the input starts in state 0.
    """
    if not costs:
        return [], []
    states: cython.int = len(costs[0])
    if len(prices) != len(costs) or {*map(len, costs)} != {states} or not 0 < states <= MOST_STATES:
        raise ValueError("each piece needs a price, and a cost for each of 1 to 255 states")
    flat = [cost for row in costs for cost in row]
    table, path = array("f", flat * 2 + list(prices)), bytearray(len(costs))
    cells = cython.cast(cython.p_float, cython.cast(cython.size_t, table.buffer_info()[0]))
    size: cython.Py_ssize_t = len(flat)
    search(
        cells, cells + 2 * size, len(path), states, cython.cast(cython.p_uchar, path), cells + size
    )
    rows = (sorted(table[at : at + states]) for at in range(0, size, states))
    return list(path), [row[1] if states > 1 else float("inf") for row in rows]


def search(
    costs: cython.p_float,
    prices: cython.p_const_float,
    pieces: cython.Py_ssize_t,
    states: cython.int,
    path: cython.p_uchar,
    work: cython.p_float,
) -> cython.void:
    """Fill `path`, and turn each cost into how much dearer the best sequence through it is.

    `work` is as large as `costs`.
    """
    piece: cython.Py_ssize_t
    state: cython.int
    row: cython.p_float
    # Backwards: the cost of all from this piece on, above that of its cheapest state.
    for piece in range(pieces - 1, -1, -1):
        row = work + piece * states
        for state in range(states):
            row[state] = costs[piece * states + state]
            if piece + 1 < pieces:
                row[state] += min(row[states + state], prices[piece + 1])
        level(row, states)
    before = cython.declare("float[256]")  # forwards: the cost of all up to this piece
    for state in range(states):
        before[state] = 1e30 if state else 0
    last: cython.int = 0
    for piece in range(pieces):
        row = work + piece * states
        if row[last] > prices[piece]:
            last = 0
            while last + 1 < states and row[last] > 0:
                last += 1
        path[piece] = last
        for state in range(states):
            arrival: cython.float = min(before[state], prices[piece])
            before[state] = arrival + costs[piece * states + state]
            costs[piece * states + state] = arrival + row[state]
        level(before, states)
        level(costs + piece * states, states)


def level(row: cython.p_float, states: cython.int) -> cython.void:
    """Make the least zero, so that long input loses no precision."""
    least: cython.float = row[0]
    state: cython.int
    for state in range(1, states):
        least = min(least, row[state])
    for state in range(states):
        row[state] -= least
