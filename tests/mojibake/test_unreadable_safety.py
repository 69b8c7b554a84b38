"""Run against the build with bounds checks too."""

import random

from ungarble.mojibake.unreadable import features, is_unreadable, reads_well


def test_any_characters_at_any_length():
    rng = random.Random(0)
    for size in (*range(70), 399, 400, 401, 599, 2500):
        for top in (0x80, 0x600, 0x10000, 0x110000):
            text = "".join(chr(rng.randrange(top)) for _ in range(size))
            if is_unreadable(text) and size <= 400:
                assert features(text)
                assert not reads_well(text)
