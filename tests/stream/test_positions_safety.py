"""`tell` and `seek` in any order keep the text, and keep CPython within its buffers.

Run it under AddressSanitizer.
"""

import codecs
import io
import random

import pytest

import ungarble
from tests.stream.samples import CHINESE, ENCODED, ENGLISH, FRENCH, JAPANESE, RUSSIAN, joined

ROWS = [(RUSSIAN, "cp1251"), (RUSSIAN, "utf-8"), (RUSSIAN, "cp1251")]
INPUTS = {
    **{
        f"{encoding} {line[0]}": (ENGLISH * 20 + line * (90_000 // len(line.encode()))).encode(
            encoding
        )
        for line, encoding in ENCODED
    },
    "short": (FRENCH * 300).encode("cp1252"),
    "CR LF": (CHINESE.replace("\n", "\r\n") * 2000).encode("gbk"),
    "one line": (JAPANESE.strip() * 3000).encode("cp932"),
    "rows": joined(*ROWS * 300)[0],
    "late": b"Notes\n" * 1400 + joined((FRENCH * 1100, "cp1252"), (FRENCH * 40, "utf-8-sig"))[0],
    "two widths": joined(*[(RUSSIAN * 90, "cp1251"), (RUSSIAN * 90, "utf-16-le")] * 5)[0],
    "VNI": ("Ông Đặng ở Huế nói: thư viện sẽ đóng cửa, nghỉ lễ\n" * 1400).encode("vni"),
}


def opened(data, errors="strict", newline=None):
    return io.TextIOWrapper(io.BytesIO(data), "ungarble", errors, newline)


def characters_to_skip(position):
    """A position is an offset of 64 bits, then a state, bytes to feed and this, of 32 each."""
    return position >> 128 & 0xFFFFFFFF


def wander(file, text, chance, check):
    places, offset = [(0, 0)], 0
    for _ in range(40):
        if chance.random() < 0.4:
            place, offset = chance.choice(places)
            file.seek(place)
        else:
            piece = file.read(chance.choice([0, 1, 700, 9000, 30_000]))
            piece += file.readline(chance.choice([0, 3, 200]))
            assert piece == text[offset : offset + len(piece)]
            offset += len(piece)
        places.append((file.tell(), offset))
        check(places[-1][0])
    assert file.read() == text[offset:]


def test_telling_right_after_seeking():
    lines = [
        ENGLISH.strip() * 8 + RUSSIAN.strip() * 112 + "\n",
        *(f"{number} {RUSSIAN[:32]}\n" for number in range(3000)),
    ]
    file = opened("".join(lines).encode("cp1251"))
    assert [file.readline() for _ in range(1000)] == lines[:1000]
    place = file.tell()
    file.seek(0)
    file.read(1)
    file.seek(place)
    assert file.tell() == place
    assert file.readline() == lines[1000]


@pytest.mark.parametrize("name", INPUTS)
def test_no_position_has_characters_to_skip(name):
    def check(position):
        assert characters_to_skip(position) == 0

    wander(opened(INPUTS[name]), opened(INPUTS[name]).read(), random.Random(name), check)


@pytest.mark.parametrize("errors", ["replace", "ignore"])
def test_positions_in_damaged_text(errors):
    data = (CHINESE.encode() + CHINESE.encode()[:-3] + b"\n") * 600
    text = ungarble.decode(data, errors=errors)
    wander(opened(data, errors), text, random.Random(0), lambda position: None)


def test_the_state_holds_all_bytes_that_have_given_no_text():
    data = b"Notes\n" * 100 + RUSSIAN.encode("cp1251") * 200
    decoder = codecs.getincrementaldecoder("ungarble")()
    for end in range(0, len(data), 8192):
        decoder.getstate()
        text = decoder.decode(data[end : end + 8192])
        assert text == "" and decoder.getstate()[0] == data[: end + 8192]
    assert decoder.decode(b"", True) == data.decode("cp1251")
