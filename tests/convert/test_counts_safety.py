"""The search for counts indexes bytes by numbers that it reads in them."""

import random

from ungarble.convert.counts import count_controls, count_padded_lines, find_count

PIECES = [b"0", b"00", b"1", b"7", b"12", b"300", b"9" * 25, b"af", b":", b",", b" ", b"  "]
PIECES += [b"\n", b"\r\n", b"\n\n", b"\r", b"\xe9\xe8", b"\xff" * 9, b"word", b"length ", b"\x1f"]


def test_any_window_of_any_bytes():
    generator = random.Random(5)
    for number in range(1500):
        data = b"".join(generator.choices(PIECES, k=20_000 if number < 3 else number % 90))
        start, end = sorted(generator.choices(range(len(data) + 1), k=2))
        start, end = (0, len(data)) if number % 2 else (start, end)
        window = data[start:end]
        found = find_count(window, start, len(data), lambda at, most, d=data: d[at : at + most])
        assert found is None or start <= found < end
        assert count_controls(window) == window.count(b"\x1f")
        assert count_padded_lines(window)[1] == sum(
            max(line, default=0) > ord(" ") for line in window.splitlines()
        )
