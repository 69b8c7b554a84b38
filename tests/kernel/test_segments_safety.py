"""Hostile bytes for the scans behind mixed input. CI also runs these under a sanitiser."""

import contextlib
import random

import pytest

import ungarble
from ungarble.charsets.decoding import gaps
from ungarble.charsets.registry import BY_NAME
from ungarble.charsets.widening import text_of_utf8
from ungarble.detection import foreign
from ungarble.detection.blocks import BLOCK, Blocks
from ungarble.detection.plans import Plan
from ungarble.detection.reading import segments
from ungarble.detection.segments import Segmenter
from ungarble.kernel.widths import find_upper_half, wide_lines

SCRAPS = [
    b"\n",
    b"\r\n",
    b"\0",
    b"\n\0",
    b"\0\n",
    b" ",
    b";",
    b"a",
    b"a" * 300,
    b"\xff\xfe",
    b"\xab",
]
SCRAPS += [
    b"\xef\xbb\xbf",
    b"\xef",
    b"\xc3",
    b"\xe2\x80",
    b"\xf0\x9f\x98",
    b"\xa4" * 40,
    b"\x83\x5c",
]
SCRAPS += ["Привет".encode(name) for name in ("utf-8", "cp1251", "cp866", "utf-16-le", "utf-16-be")]
CHARSETS = [BY_NAME[name] for name in ("utf-8", "cp1251", "cp932", "vni")]


def hostile(count):
    rng = random.Random(count)
    for _ in range(count):
        scraps = rng.choices([*SCRAPS, rng.randbytes(3)], k=rng.choice([0, 1, 2, 5, 40]))
        yield rng, b"".join(scraps)


def test_scans_stay_inside_the_input():
    for rng, data in hostile(3000):
        charset, at = rng.choice(CHARSETS[1:]), rng.randint(-9, len(data) + 9)
        for whole in data, data * 30:  # long input is scanned in tiles
            values, passages, _ = foreign.survey_block(whole, charset, frozenset())
            assert all(value in whole[place : place + 8] for value, place in values.items())
            assert all(place < len(whole) for _, place in passages)
        assert foreign.first_foreign_line(data, charset, None) <= len(data)
        assert find_upper_half(data, at) <= len(data)
        edges = [edge for each in wide_lines(data, rng.random() < 0.5, at % 2)[0] for edge in each]
        assert [0, *edges, len(data)] == sorted([0, *edges, len(data)])
        assert len(text_of_utf8(data) or "") <= len(data)


def test_segments_are_in_order_and_leave_out_only_boms():
    for rng, data in hostile(2000):
        parts = (*rng.sample(CHARSETS, 3), BY_NAME[rng.choice(["utf-16-le", "utf-16-be"])])
        done = 0
        for start, end, _ in [*segments(data, Plan(parts[0], parts=parts)), (len(data), 0, None)]:
            assert done <= start
            left_out = data[done:start].replace(b"\xef\xbb\xbf", b"")
            assert left_out.replace(b"\xff\xfe", b"").replace(b"\xfe\xff", b"") == b""
            done = end


def test_chunking_changes_no_block_and_no_text():
    for rng, scrap in hostile(40):
        data = (scrap + b"x") * (2 * BLOCK // (len(scrap) + 1)) + scrap
        size = rng.choice([999, BLOCK - 1])
        chunks = [data[start : start + size] for start in range(0, len(data), size)]
        blocks = list(Blocks().of(chunks))
        assert b"".join(blocks) == data and blocks == list(Blocks().of([data]))
    for rng, data in hostile(600):
        data = rng.choice([b"", b"plain\n" * 99]) + data
        texts = set()
        for size in (1, 9999):
            decoder = ungarble.Decoder()
            with contextlib.suppress(ungarble.NotTextError):
                parts = [decoder.decode(data[at : at + size]) for at in range(0, len(data), size)]
                texts.add("".join(parts) + decoder.decode(b"", True))
        assert len(texts) <= 1


def test_a_search_refuses_what_it_lacks():
    search = Segmenter(b"\xe9")
    assert (search.stretches(), search.part(1), search.certainty()) == ([], (b"", 0), 1)
    assert search.gains() == []
    with pytest.raises(ValueError, match="from 1 to 15"):
        search.run(())


@pytest.mark.parametrize("name", ["cp932", "gb18030", "euc_jp", "cp950", "cp949", "cp1253"])
def test_the_scan_misses_no_byte_that_a_codec_rejects(name):
    rng, charset = random.Random(name), BY_NAME[name]
    scraps = [char.encode(name, "ignore") for char in "語ｱ表 a1α한é"] + [b"a" * 70]
    for _ in range(1500):
        parts = rng.choices(scraps, k=rng.randint(1, 30))
        parts.insert(rng.randint(0, len(parts)), bytes(rng.choices(range(0x80, 0x100), k=1)))
        data = b"".join(parts)
        assert foreign.may_have_gaps(data, charset) or not any(gaps(data, charset))


@pytest.mark.parametrize("letters", ["a", "aé", "aéя語", "a😀я"])
def test_long_utf8_is_read_as_cpython_reads_it(letters):
    text = "".join(random.Random(1).choices([*letters, "a" * 40], k=9000))
    assert ungarble.decode(text.encode()) == text == (text_of_utf8(text.encode()) or text)
