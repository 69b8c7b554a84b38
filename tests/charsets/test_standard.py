"""Decoding against the Encoding Standard's indexes, and against encoding_rs on damaged input."""

import json
import random
from itertools import product

import pytest

from ungarble.charsets.decoding import UNDEFINED, byte_table, decode
from ungarble.charsets.labels import for_reading
from ungarble.charsets.registry import BY_NAME

pytestmark = pytest.mark.usefixtures("either_route")

JIS_VARIANTS = "a1c1 a1c2 a1dd a1f1 a1f2 a2cc"
# The vendor variants of docs/encodings.md.
VARIANTS = {
    name: set(map(bytes.fromhex, sequences.split()))
    for name, sequences in {
        "euc_jp": JIS_VARIANTS + " 8fa2b7",
        "cp932": "",
        "cp949": "",
        "cp950": "f9fe",
        "big5hkscs": "a145 a14e a1c2 a1e3 a1f2 a1f3 a241 a242 a244 a246 a247",
        "gb18030": "a3a0 a6d9 a6da a6db a6dc a6dd a6de a6df a6ec a6ed a6f3 a8bc 8135f437 "
        "fe59 fe61 fe66 fe67 fe6d fe7e fe90 fea0",
    }.items()
}
LEADS, EUC, DIGITS = range(0x81, 0xFF), range(0xA1, 0xFF), range(0x30, 0x3A)
LOW_TRAILS = range(0x40, 0x7F)
# Each index, with the values that each byte of a sequence takes, in the order of its pointers.
LAYOUTS = [
    ("gb18030", "gb18030", (LEADS, [*LOW_TRAILS, *range(0x80, 0xFF)])),
    ("cp950", "big5", (LEADS, [*LOW_TRAILS, *EUC])),
    ("big5hkscs", "big5", (LEADS, [*LOW_TRAILS, *EUC])),
    ("cp949", "euc-kr", (LEADS, range(0x41, 0xFF))),
    ("euc_jp", "jis0208", (EUC, EUC)),
    ("euc_jp", "jis0212", ([0x8F], EUC, EUC)),
    (
        "cp932",
        "jis0208",
        ([*range(0x81, 0xA0), *range(0xE0, 0xFD)], [*LOW_TRAILS, *range(0x80, 0xFD)]),
    ),
]


@pytest.fixture(scope="module")
def indexes(shared_data):
    return json.loads((shared_data / "whatwg" / "indexes.json").read_bytes())


@pytest.fixture(scope="module")
def encoding_rs():
    return pytest.importorskip("frostwork.encoding").decode


def assigned(index, layout):
    pairs = zip(product(*layout), index, strict=False)
    return {bytes(sequence): chr(code) for sequence, code in pairs if code}


def is_variant(name, sequence):
    return sequence in VARIANTS[name] or (
        name == "cp950" and b"\xc6\xa1" <= sequence <= b"\xc7\xfc"
    )


def test_single_byte_tables(indexes):
    differences = set()
    for label, index in indexes.items():
        if len(index) == 128:
            table = byte_table(for_reading(label))
            wanted = [*map(chr, range(128)), *(chr(code) if code else UNDEFINED for code in index)]
            differences |= {(label, byte) for byte in range(256) if table[byte] != wanted[byte]}
    assert differences == {("koi8-u", 0xAE), ("koi8-u", 0xBE)}


@pytest.mark.parametrize(("name", "index", "layout"), LAYOUTS)
def test_every_valid_sequence(indexes, name, index, layout):
    for sequence, character in assigned(indexes[index], layout).items():
        wanted = sequence.decode(name) if is_variant(name, sequence) else character
        assert decode(sequence, BY_NAME[name], "strict") == wanted, sequence.hex()


def test_four_byte_gb18030(indexes):
    starts = dict(indexes["gb18030-ranges"])
    sequences = map(bytes, product(LEADS, DIGITS, LEADS, DIGITS))
    code = 0
    for pointer, sequence in zip(range(39420), sequences, strict=False):
        code = starts.get(pointer, code + 1)
        if not is_variant("gb18030", sequence):
            assert decode(sequence, BY_NAME["gb18030"], "strict") == chr(code)


@pytest.mark.parametrize("name", ["iso2022_jp", "iso2022_jp_ext", "iso2022_jp_2"])
def test_every_valid_pair_of_iso_2022_jp(indexes, name):
    pairs = assigned(indexes["jis0208"], (EUC, EUC))
    pairs = {pair: text for pair, text in pairs.items() if not is_variant("euc_jp", pair)}
    data = b"\x1b$B" + bytes(byte & 0x7F for byte in b"".join(pairs))
    assert decode(data, BY_NAME[name], "strict") == "".join(pairs.values())


@pytest.mark.parametrize("name", VARIANTS)
def test_every_pair_recovers_as_in_a_browser(encoding_rs, name):
    charset = BY_NAME[name]
    for pair in map(bytes, product(range(0x80, 0x100), range(0x100))):
        private_use = name == "cp932" and set(pair) & {0xA0, 0xFD, 0xFE, 0xFF}
        if not is_variant(name, pair) and not private_use:
            assert decode(pair, charset) == encoding_rs(pair, charset.label), pair.hex()


@pytest.mark.parametrize("name", [*VARIANTS, "utf-8", "utf-16-le", "utf-16-be"])
def test_random_damage_recovers_as_in_a_browser(encoding_rs, name):
    # No variant can be made of these bytes.
    alphabet = b"\x00\n04<K\x80\x81\x84\x8e\x8f\x90\xa4\xad\xb0\xc9\xd8\xdc\xe4\xed\xf0"
    charset, chance = BY_NAME[name], random.Random(name)
    for _ in range(5000):
        data = bytes(chance.choices(alphabet, k=chance.randint(1, 8)))
        assert decode(data, charset) == encoding_rs(data, charset.label), data.hex()
