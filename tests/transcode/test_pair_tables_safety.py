"""No input or table makes the loop read or write out of bounds. Run it under AddressSanitizer."""

import random

import pytest

from ungarble.transcode.pair_tables import PairTable

MOST_INPUT = 1 << 18


def slowly(learn, data, at):
    """What `PairTable.convert` must give."""
    output, at = [], min(max(at, 0), len(data))
    end = min(len(data), at + MOST_INPUT)
    while at + 1 < end and (found := learn(data[at : at + 2])) and 0 < len(found[0]) < 8:
        output.append(found[0])
        at += 1 if found[1] == 1 else 2
    return b"".join(output), at


@pytest.mark.parametrize("seed", range(20))
def test_any_table_on_any_bytes_from_any_offset(seed):
    generator = random.Random(seed)
    alphabet = [0, 255, *generator.sample(range(256), 6)]
    sizes = [*range(1, 8)] * 20 + [0, 8, 300] * (seed % 2)
    entries = {
        bytes([first, second]): (
            generator.randbytes(generator.choice(sizes)),
            generator.randint(0, 3),
        )
        for first in alphabet
        for second in alphabet
        if generator.random() > 0.02 * (seed % 3)
    }
    table = PairTable(entries.get)
    for size in range(70):
        data = bytes(generator.choices(alphabet, k=size))
        for start in (-(2**62), -1, 0, 1, size // 2, size - 1, size, size + 1, 2**62):
            assert table.convert(data, start) == slowly(entries.get, data, start)


@pytest.mark.parametrize("size", [MOST_INPUT - 1, MOST_INPUT, MOST_INPUT + 17])
def test_the_longest_output_for_every_byte(size):
    taken = min(size, MOST_INPUT) - 1
    table = PairTable(lambda pair: (b"1234567", 1))
    assert table.convert(b"\xff" * size, 0) == (b"1234567" * taken, taken)


@pytest.mark.parametrize("answer", [(), (None, 2), ("text", 2), (b"a",), 7])
def test_a_senseless_answer_is_an_error(answer):
    with pytest.raises((TypeError, ValueError)):
        PairTable(lambda pair: answer).convert(b"ab" * 20, 0)
