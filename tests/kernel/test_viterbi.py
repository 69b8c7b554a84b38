import random
from itertools import pairwise, product

import pytest

from ungarble.kernel.viterbi import likeliest_states


def total(path, costs, prices):
    switches = (price for price, (a, b) in zip(prices, pairwise((0, *path)), strict=True) if a != b)
    return sum(switches) + sum(row[state] for row, state in zip(costs, path, strict=True))


def test_it_agrees_with_trying_every_sequence():
    rng = random.Random(1)
    for _ in range(200):
        states, pieces = rng.randint(2, 3), rng.randint(1, 5)
        costs = [[rng.randint(0, 9) for _ in range(states)] for _ in range(pieces)]
        prices = [rng.randint(0, 6) for _ in range(pieces)]
        every = {each: total(each, costs, prices) for each in product(range(states), repeat=pieces)}
        path, margins = likeliest_states(costs, prices)
        best = min(every.values())
        assert every[tuple(path)] == best
        for at, margin in enumerate(margins):
            assert (
                margin == min(cost for each, cost in every.items() if each[at] != path[at]) - best
            )


def test_ragged_input_is_refused():
    with pytest.raises(ValueError, match="each piece"):
        likeliest_states([[0, 1], [0]], [1, 1])
