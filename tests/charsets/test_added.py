"""The codecs that CPython lacks, against glibc's iconv."""

import codecs
import platform
import random
import subprocess

import pytest

from tools import make_cns11643
from ungarble.charsets import tables
from ungarble.charsets.registry import BY_NAME

needs_glibc = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs glibc's iconv")


def iconv(data, source, target):
    command = ["iconv", "-f", source, "-t", target]
    return subprocess.run(command, input=data, capture_output=True, check=True).stdout


def characters(*planes):
    return [character for plane in planes for character, _ in tables.cns_characters(plane)]


@pytest.mark.parametrize(
    ("spelling", "name"),
    [
        ("EUC-TW", "euc_tw"),
        ("x-euc-tw", "euc_tw"),
        ("ISO-2022-CN", "iso2022_cn"),
        ("X-ISO-10646-UCS-4-3412", "ucs-4-3412"),
    ],
)
def test_natural_spellings(spelling, name):
    assert codecs.lookup(spelling).name == BY_NAME[name].name


@needs_glibc
def test_the_table_is_current():
    assert characters(*tables.CNS_PLANES) == list(
        make_cns11643.cells().replace(tables.UNDEFINED, "")
    )


@needs_glibc
def test_euc_tw_on_every_character():
    text = "".join(map(chr, range(128))) + "".join(characters(*tables.CNS_PLANES))
    data = iconv(text.encode(), "UTF-8", "EUC-TW")
    assert text.encode("euc_tw") == data
    assert data.decode("euc_tw") == text


@needs_glibc
def test_iso_2022_cn_on_every_character_in_mixed_order():
    pool = characters(1, 2) + list("简体汉语 ab\n" * 300)
    random.Random(0).shuffle(pool)
    text = "".join(pool)
    ours = text.encode("iso2022_cn")
    assert ours.decode("iso2022_cn") == text
    assert iconv(ours, "ISO-2022-CN", "UTF-8").decode() == text


@needs_glibc
@pytest.mark.parametrize(
    ("name", "text"),
    [("ISO-2022-CN", "简体 臺灣\n汉乂亍 汉语\n"), ("ISO-2022-CN-EXT", "臺灣 丨丶 𠂆\n")],
)
def test_iso_2022_cn_as_iconv_writes_it(name, text):
    assert iconv(text.encode(), "UTF-8", name).decode("iso2022_cn") == text


def test_iso_2022_cn_announces_its_sets_on_every_line():
    assert "中\n中".encode("iso2022_cn") == b"\x1b$)A\x0eVP\x0f\n\x1b$)A\x0eVP\x0f"


@pytest.mark.parametrize("order", ["2143", "3412"])
def test_ucs_4_byte_orders(order):
    text = "a中𠀀" * 200
    units = [ord(character).to_bytes(4) for character in "\ufeff" + text]
    data = bytes(unit[int(place) - 1] for unit in units for place in order)
    name = f"ucs-4-{order}"
    assert text.encode(name) == data
    assert data.decode(name) == data[4:].decode(name) == text
    assert (b"\x11\x22\x33\x44" + data[4:8] + b"\0").decode(name, "replace") == "�a�"


@pytest.mark.parametrize("name", ["euc_tw", "iso2022_cn"])
def test_unencodable_characters_go_to_the_error_handler(name):
    assert "中😀文".encode(name, "xmlcharrefreplace").decode(name) == "中&#128512;文"
    assert "中😀文".encode(name, "ignore").decode(name) == "中文"
    assert b"a\xffb".decode(name, "surrogateescape").encode(name, "surrogateescape") == b"a\xffb"
    with pytest.raises(UnicodeEncodeError) as caught:
        "中😀文".encode(name)
    assert (caught.value.encoding, caught.value.start, caught.value.end) == (name, 1, 2)


def test_text_cannot_smuggle_a_shift_into_iso_2022_cn():
    assert "a\x0e\x1bb".encode("iso2022_cn", "replace") == b"a??b"
