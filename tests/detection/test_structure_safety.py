"""Seeded hostile input for the scans and the header parsers behind `structure.examine`."""

import random

import pytest

from tests.detection.test_binary import FORMATS, TEXT
from ungarble.charsets.registry import BOMS, BY_NAME
from ungarble.charsets.widening import widen
from ungarble.detection import binary, structure
from ungarble.kernel.scans import find_control, survey

STARTS = [
    *(data[:700] for _, data in FORMATS),
    *(data[-200:] for data in TEXT.values()),
    *(bom for bom, _ in BOMS),
    *(b"", b"P", b"P5", b"P6 9 ", b"P4\n#", b"\n\5\1", b"\xf0\r\0", b"SAUCE00", b"\0\4" * 9),
]


@pytest.mark.parametrize("seed", range(4))
def test_cut_and_damaged_headers(seed):
    chance = random.Random(seed)
    for _ in range(1500):
        data = bytearray(b"".join(chance.choices(STARTS, k=chance.randint(1, 3))))
        for _ in range(chance.randrange(4) if data else 0):
            data[chance.randrange(len(data))] = chance.choice((0, 0xFF, chance.randrange(256)))
        data = bytes(data[: chance.choice((len(data), chance.randrange(140)))])
        plan, confidence, _ = structure.examine(data, ())
        assert 0.5 < confidence <= 1
        assert plan is None or plan.format in (None, binary.format_of(data))
        assert 0 <= structure.binary_chance(data, BY_NAME["utf-16-be"]) <= 1


def test_scans_at_every_length():
    for size in (*range(70), *range(500, 600), *range(1020, 1030)):
        for last in (b"a", b"\0", b"\x1a", b"\xe0"):
            data = b"a" * size + last
            assert 0 <= survey(data) < 8
            assert find_control(data, -5) == size + (last in b"a\xe0")


def test_widening_at_every_length():
    table = bytes(range(256)).decode("latin-1").encode("utf-16-le")
    for size in range(70):
        data = random.Random(size).randbytes(size)
        assert widen(data, table) == data.decode("latin-1")


def test_a_shift_out_among_chinese_units():
    data = ("日本語の文章を書いています。" * 4 + "\x0e\x7f漢字").encode("utf-16-le")
    assert structure.may_be_cjk(data + "今日は晴れです。".encode("utf-16-le") * 9)
