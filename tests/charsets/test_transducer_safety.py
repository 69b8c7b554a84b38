"""No input or scheme makes the loop read or write out of bounds. Run it under AddressSanitizer."""

import random
import sys
from array import array
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import accumulate

import pytest

from ungarble.charsets import decoding, transducer
from ungarble.charsets.registry import BY_NAME
from ungarble.charsets.schemes import Scheme
from ungarble.charsets.transducer import Transducer

STRETCHES = 16384 + 262144


def random_scheme(seed):
    """Sequences of up to five bytes, with any text, look-ahead and change of mode."""
    modes = 1 + seed % 3

    @cache
    def read(head, mode, final):
        chance = random.Random(repr((seed, head, mode, final)))
        if not final and len(head) < 5 and chance.random() < 0.3:
            return None
        text = "".join(chance.choices("aé中𠀀", k=chance.choice([0, 1, 1, 1, 1, 2, 5])))
        after = chance.randrange(modes) if chance.random() < 0.2 else mode
        text = None if chance.random() < 0.1 else text
        return chance.randint(1, len(head)), text, chance.random() < 0.1, after

    return Scheme("random", read, modes, prefixes=(0, 3, 300, 4096)[seed % 4])


def steps(scheme, data, final):
    """(start, end, text, whether it is rejected, the next mode), without a table."""
    at = mode = 0
    while at < len(data):
        sizes = range(1, len(data) - at + 1 + final)
        heads = ((data[at : at + size], mode, at + size > len(data)) for size in sizes)
        if not (step := next(filter(None, (scheme.read(*head) for head in heads)), None)):
            return
        yield at, at + step[0], *step[1:]
        at, mode = at + step[0], step[3]


@pytest.mark.parametrize("seed", range(12))
def test_any_scheme_on_any_bytes(seed):
    chance, scheme = random.Random(seed), random_scheme(seed)
    alphabet = [0, 255, *chance.sample(range(256), 3)]
    to_utf8 = Transducer(scheme, str.encode)
    for size in [*range(1, 70), 2000]:
        data, final = bytes(chance.choices(alphabet, k=size)), bool(size % 2)
        found = list(steps(scheme, data, final))
        _, end, _, _, mode = found[-1] if found else (0,) * 5
        for errors, stand_in in (("replace", "\ufffd"), ("ignore", "")):
            text = "".join(stand_in if step[2] is None else step[2] for step in found)
            assert scheme.decode(data, 0, errors, final) == (text, end, mode)
        if final:
            gaps = [
                (*step[:2], step[2] is not None) for step in found if step[3] or step[2] is None
            ]
            assert list(scheme.gaps(data)) == gaps
        output, stop, _, faults = to_utf8.convert(data, 0, 0, b"?")
        texts = [step[2] for step in found if step[1] <= stop]
        assert output.decode() == "".join("?" if text is None else text for text in texts)
        assert faults == texts.count(None)


@pytest.mark.parametrize("size", [16383, 16385, STRETCHES - 1, STRETCHES + 17])
def test_the_longest_output_for_every_byte(size):
    scheme = Scheme("long", lambda head, *_: (1, "abc" if head == b"a" else None, False, 0))
    table = Transducer(scheme, lambda text: b"123456")
    assert table.convert(b"a" * size, 0, 0, None) == (b"123456" * size, size, 0, 0)
    assert table.convert(b"b" * size, 0, 0, b"abcdef") == (b"abcdef" * size, size, 0, size)
    assert table.convert(b"b" * size, 0, 0, b"too long") == (b"", 0, 0, 0)


@pytest.mark.parametrize(
    "step",
    [None, 7, (1,), (0, "a", 0, 0), (9, "a", 0, 0), (1, "a", 0, 1), (1, "a", 0, -1), (1, 5, 0, 0)],
)
def test_a_senseless_answer_is_an_error(step):
    with pytest.raises((TypeError, ValueError, IndexError)):
        Scheme("senseless", lambda *_: step).decode(b"ab" * 40, 0, "replace", True)


@pytest.mark.parametrize(("start", "mode"), [(-1, 0), (3, 0), (2**62, 0), (0, -1), (0, 1)])
def test_a_senseless_place_is_an_error(start, mode):
    with pytest.raises(ValueError, match="no mode"):
        Transducer(random_scheme(0), str.encode).convert(b"ab", start, mode, None)


@pytest.mark.parametrize(
    ("ends", "states"), [([3], [0]), ([-1], [0]), ([2, 1], [0, 0]), ([1], [1]), ([1], [0, 0])]
)
def test_senseless_segments_are_an_error(ends, states):
    readers = [random_scheme(0).transducer()]
    with pytest.raises(ValueError, match="segment"):
        transducer.decode_segments(b"ab", bytes(array("q", ends)), bytes(states), readers, "strict")


@pytest.mark.parametrize("count", [0, 3, 400])
@pytest.mark.parametrize("errors", ["replace", "ignore", "backslashreplace"])
def test_each_segment_is_read_as_it_would_be_alone(count, errors):
    names = "utf-8 cp1251 gb18030 cp932 utf-16-le utf-16-be iso2022_jp vni euc_tw ascii"
    charsets, chance = tuple(map(BY_NAME.get, names.split())), random.Random(count)
    states = bytes(chance.choices([*range(len(charsets)), decoding.DROPPED], k=count))
    pieces, texts = [], []
    for state in states:
        charset = charsets[state % len(charsets)]
        piece = "Việt Да 日本語 😀a".encode(charset.name, "ignore")
        pieces.append(piece[chance.randrange(3) : chance.randrange(len(piece) + 1)])
        texts.append(decoding.decode(pieces[-1], charset, errors) * (state != decoding.DROPPED))
    ends = array("q", accumulate(map(len, pieces)))
    found = decoding.decode_segments(b"".join(pieces), ends, states, charsets, errors)
    assert found == "".join(texts)


@pytest.mark.parametrize("rows", [1, 50])
def test_an_error_in_a_segment_points_into_the_input(rows):
    data, charsets = b"\xe4\xe0\n" * rows + b"a\xe4\xb8", (BY_NAME["cp1251"], BY_NAME["utf-8"])
    ends = array("q", range(3, len(data) + 1, 3))
    with pytest.raises(UnicodeDecodeError) as caught:
        decoding.decode_segments(data, ends, bytes(rows) + b"\1", charsets, "strict")
    error = caught.value
    assert (error.object, error.start, error.end) == (data, len(data) - 2, len(data))


def test_threads_learn_one_table_together():
    chance = random.Random(0)
    letters = [*map(chr, range(0x4E00, 0x5200)), *map(chr, range(0xAC00, 0xAE00)), *"ab \n"]
    texts = ["a" * 20_000 + "".join(chance.choices(letters, k=30_000)) for _ in range(6)]
    table = Transducer(decoding.scheme_of(BY_NAME["gb18030"]))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(len(texts)) as pool:
            found = pool.map(lambda t: table.decode(t.encode("gb18030"), 0, "strict", True), texts)
            assert [text for text, _, _ in found] == texts
    finally:
        sys.setswitchinterval(interval)
