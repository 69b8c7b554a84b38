"""Binary data is binary, text with control bytes is text, and UTF-16 is only where it is."""

import array
import io
import marshal
import math
import pickle
import random
import struct
import wave
from importlib.util import MAGIC_NUMBER

import pytest

import ungarble
from tests.detection.texts import TEXTS
from ungarble.detection import structure
from ungarble.detection.policy import is_doubtful
from ungarble.kernel.scans import UNUSUAL, find_control, survey

PROSE = TEXTS["ru"].encode("cp1251") + b"\n"
CONTROLS = bytes((*range(9), *range(14, 27), *range(28, 32)))


def noise(size):
    return random.Random(size).randbytes(size)


def dbf(records):
    header = struct.pack("<4BIHH20x", 3, 124, 5, 17, records, 65, 61)
    return (
        header
        + b"NAME".ljust(11, b"\0")
        + b"C\0\0\0\0<"
        + bytes(15)
        + b"\r"
        + (b" " + PROSE[:60]) * records
    )


def wav():
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setparams((1, 1, 8000, 0, "NONE", ""))
        file.writeframes(bytes(int(128 + 60 * math.sin(n / 9)) for n in range(50_000)))
    return buffer.getvalue()


def art(glyphs, line_end=b"\r\n", colour=b"\x1b[1;34m"):
    chance = random.Random(1)
    cells = b"  \xb0\xb1\xb2\xdb\xdc\xdf" * 12 + glyphs
    return b"".join(colour + bytes(chance.choices(cells, k=78)) + line_end for _ in range(150))


def sauce(kind=1):
    fields = struct.pack("<IBB4HBB22s", 5, kind, 1, 80, 25, 0, 0, 1, 2, b"IBM VGA")
    return b"\x1aCOMNT" + bytes(64) + b"SAUCE00" + b" " * 75 + b"19960517" + fields


FORMATS = [
    ("DBF", dbf(3)),
    ("DBF", dbf(20_000)),
    ("DBF memo", b"\x63" + bytes(511) + (PROSE[:200] + b"\x1a\x1a").ljust(512) * 98),
    ("DBF memo", (b"\0\0\1\0\0\0\0@".ljust(512, b"\0")) + b"\0\0\0\1\0\0\x40\0" + PROSE * 99),
    ("WAV", wav()),
    ("BMP", b"BM" + struct.pack("<6I2H24x", 30054, 0, 54, 40, 100, 100, 1, 24) + b"\xe0" * 30_000),
    ("TGA", b"\0\0\2" + bytes(9) + b"d\0d\0\x18 " + b"abc" * 10_000),
    ("ar", b"!<arch>\n" + b"notes.txt/".ljust(48) + b"9000      `\n" + PROSE * 50),
    ("OMF", b"\x80\7\0\5a.asm\x11\x96\2\0\0\x68" + PROSE),
    ("Python bytecode", MAGIC_NUMBER + bytes(12) + marshal.dumps(compile("x=1", "a", "exec"))),
    *(("pickle", pickle.dumps([TEXTS["de"]] * 2, protocol)) for protocol in (0, 2, 3, 4, 5)),
]
UNNAMED = {
    "16-bit ramp": array.array("H", range(300, 9000)).tobytes(),
    "16-bit counts": array.array("H", (900 + n * n % 211 for n in range(5000))).tobytes(),
    "32-bit ramp": array.array("I", range(200, 9000)).tobytes(),
    "floats": array.array("f", (n / 7 for n in range(999))).tobytes(),
    "doubles": array.array("d", range(999)).tobytes(),
    "two colours": (b"\xd2" * 40 + b"\1" * 9) * 99,
    "padded records": b"".join(b"item %d" % n + bytes(9) for n in range(99)),
    "one padded record": b"]v79" + bytes(8) + b"name" + bytes(99) + b"title" + bytes(40),
    "DOS screen": b"\xda\x08" + b"\xc4\x08" * 999,
    "raw sound": bytes(int(128 + 30 * math.sin(n / 9)) for n in range(9000)),
    "BOM, then noise": b"\xff\xfe" + noise(5000),
    "UTF-16, then noise": (TEXTS["en"] * 30).encode("utf-16") + noise(5000),
    "UTF-16 without BOM, then noise": (TEXTS["en"] * 30).encode("utf-16-le") + noise(5000),
    "UTF-8 BOM, then noise": b"\xef\xbb\xbf" + noise(5000),
    "text, then noise": PROSE * 300 + noise(600),
    "text around noise": PROSE * 100 + noise(9000) + PROSE * 100,
    "a short header": b"BA(\0\0\0d\0\0\0\0\0\0\0IC\n",
    "header, then text": b"\7\0\0\0\2\0\0\0" + PROSE * 300,
}
TEXT = {
    "SAUCE": b"\x1b[36mName:\x1b[0m" + sauce(),
    "art with SAUCE": art(b"") + sauce(),
    "a few glyphs": art(b"")[:6000] + b"\x10\x11\x04" + art(b""),
    "many glyphs": art(CONTROLS[1:]),
    "many glyphs and NULs": art(CONTROLS[:12]),
    "glyphs without colour": art(CONTROLS[1:], b"\n", b""),
    "end of file": PROSE + b"\x1a" * 90,
    "padding": PROSE + bytes(4000),
    "a hole": PROSE * 9 + bytes(9000) + PROSE * 9,
    "a hole first": bytes(9000) + PROSE * 9,
    "git grep -z": b"a.c\x001\0int main(void)\n" * 9,
    "git grep -z, legacy": b"a.c\x001\0" + PROSE,
    "find -print0": b"".join(b"./src/%d.c\0" % n for n in range(999)),
    "overstriking": b"N\bNA\bAM\bME\bE\n   _\bf_\bi_\bl_\be\n" * 99,
    "separators": b"1\1\1\1\1a\2b\3c\1\1\n" * 99,
    "FIX": b"8=FIX.4.2\0019=65\00135=A\00149=SERVER\001" * 99,
    "NUL-padded columns": b"17,ann\0\0\0,lee\0\0\0\0,x\0\0\n" * 99,
    "chat": b"<ann> \2a\2 \x034b\x0f \x1fc\x1f \x1dd\x1d \x16e\x16 \1ACTION waves\1\n" * 99,
    "hex dump": noise(200_000).hex(" ").encode(),
    "no spaces": TEXTS["ja"].encode("euc_jp") * 40,
    "BM": b"BMW\0Audi\0Opel\0",
}


@pytest.mark.parametrize(("name", "data"), FORMATS, ids=[name for name, _ in FORMATS])
def test_formats_are_named(name, data):
    found = ungarble.detect(data)
    assert (found.encoding, found.format, found.confidence) == (None, name, 1.0)


@pytest.mark.parametrize("kind", UNNAMED)
def test_binary_without_a_signature(kind):
    assert ungarble.detect(UNNAMED[kind]).encoding is None


@pytest.mark.parametrize("kind", TEXT)
def test_structure_leaves_text_alone(kind):
    assert structure.examine(TEXT[kind], ()) == (None, 1.0, False)


@pytest.mark.parametrize("kind", TEXT)
def test_text_with_controls_is_neither_binary_nor_wide(kind):
    charset = ungarble.detect(TEXT[kind]).charset
    assert charset is not None
    assert charset.extends_ascii


def test_a_little_noise_in_much_text_is_doubtful():
    found = ungarble.detect(PROSE * 300 + noise(200) + PROSE * 300)
    assert found.encoding == "cp1251"
    assert is_doubtful(found)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32-le"])
@pytest.mark.parametrize(
    "text",
    ["Привет", "id\t\0\tname\r\n" * 99, "a\x1fb\x1fc\x1e" * 400 + "end", "0f3a" * 999, "OK"],
    ids=["one word", "empty fields", "separators", "no spaces", "two letters"],
)
def test_unusual_wide_text(text, encoding):
    if "\x1f" in text and encoding != "utf-16":
        text = TEXTS["en"] * 20 + text
    assert ungarble.decode(text.encode(encoding)) == text


@pytest.mark.parametrize("name", ["iso2022_jp_3", "iso2022_jp_2004"])
def test_escapes_of_jis_x_0213(name):
    text = TEXTS["ja"] + "と㐂"
    assert ungarble.decode(text.encode(name)) == text


@pytest.mark.parametrize("filler", [b"a", b"\xe0"])
def test_a_nul_is_seen_anywhere(filler):
    for at in (*range(0, 1600, 37), 511, 512, 1023, 1024, 1599):
        data = filler * at + b"\0" + filler * (1599 - at)
        assert survey(data) & UNUSUAL
        assert find_control(data, 0) == at
        assert find_control(data, at + 1) == find_control(data, 9999) == len(data)


@pytest.mark.parametrize("line_end", ["", "\x85"])
def test_ebcdic_records_are_text(line_end):
    data = (f'"{TEXTS["en"][:30]}"'.ljust(80) + line_end).encode("cp037") * 99
    assert structure.examine(data, ()) == (None, 1.0, False)
