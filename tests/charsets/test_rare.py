"""The long tail: each encoding against iconv, in pieces, and under its usual names."""

import codecs
import random
import shutil
import subprocess
import unicodedata

import pytest

import ungarble
from ungarble.charsets import decoding
from ungarble.charsets.labels import exact, for_reading
from ungarble.charsets.registry import BY_NAME, RARE_CHARSETS

VIETNAMESE = "Ông Đặng ở Huế nói: thư viện sẽ đóng cửa, nghỉ lễ kỷ niệm."
each_rare = pytest.mark.parametrize("charset", RARE_CHARSETS, ids=lambda charset: charset.name)


def iconv(data, source, target):
    if not shutil.which("iconv"):
        pytest.skip("needs iconv")
    command = ("iconv", "-c", "-f", source, "-t", target)
    return subprocess.run(command, input=data, capture_output=True, check=False).stdout


@pytest.mark.parametrize(
    ("name", "text", "data"),
    [
        ("vni", "Việt Nam ĐẸP, chỉ Mỹ ưa", b"Vie\xe4t Nam \xd1E\xcfP, ch\xe6 My\xf5 \xf6a"),
        ("tcvn3", "“Việt Nam”\x01\x11", b"\x93Vi\xd6t Nam\x94\x01\x11"),
        ("viscii", "Ẳ Việt", b"\x02 Vi\xaet"),
        ("ansel", "Łódź, Nguyễn, ở, ß", b"\xa1\xe2od\xe2z, Nguy\xe3\xe4en, \xe0\xbc, \xc7"),
        ("iso6937", "Příliš Đak ˇ €", b"P\xcfr\xc2ili\xcfs \xe2ak \xcf  \xa4"),
        ("kamenicky", "Příliš", b"P\xa9\xa1li\xa8"),
        ("mazovia", "Łódź", b"\x9c\xa2d\xa6"),
        ("armscii_8", "Հայ (1).", b"\xd0\xb3\xdb (1)."),
        ("cesu_8", "é🎁", b"\xc3\xa9\xed\xa0\xbc\xed\xbe\x81"),
        ("utf-7", "für 1+1", b"f+APw-r 1+-1"),
        ("pdfdoc", "“ﬁt”—3−2 € é˘", b"\x8d\x93t\x8e\x843\x8a2 \xa0 \xe9\x18"),
        ("iso2022_ir_149", "Hong=홍^길동", b"Hong=\x1b$)C\xc8\xab^\x1b$)C\xb1\xe6\xb5\xbf"),
        ("iso2022_ir_58", "Zhang=张^小东", b"Zhang=\x1b$)A\xd5\xc5^\x1b$)A\xd0\xa1\xb6\xab"),
        ("cp1141", "Ä€", b"\x4a\x9f"),
    ],
)
def test_known_bytes(name, text, data):
    assert text.encode(name) == data
    assert data.decode(name) == decoding.decode(data, BY_NAME[name], "strict") == text


@pytest.mark.parametrize(
    ("name", "text"), [("vni", VIETNAMESE), ("ansel", VIETNAMESE), ("iso6937", "Příliš žluťoučký")]
)
def test_any_normal_form_is_written_alike_and_read_composed(name, text):
    data = unicodedata.normalize("NFD", text).encode(name)
    assert data == text.encode(name)
    assert data.decode(name) == text


@pytest.mark.parametrize("name", ["vni", "ansel", "iso6937"])
def test_a_lone_accent_takes_nothing_with_it(name):
    accent = b"\xc2" if name == "iso6937" else b"\xe2"
    assert (b"1" + accent + b"\n2" + accent).decode(name, "replace") == "1\ufffd\n2\ufffd"
    assert "a語\u0489b".encode(name, "replace") == b"a??b"


@pytest.mark.parametrize("name", ["vni", "ansel", "iso6937", "tcvn3", "cesu_8"])
def test_a_file_keeps_its_last_letter(name, tmp_path):
    path = tmp_path / "file"
    path.write_text("cà phê a", encoding=name)
    assert path.read_text(encoding=name) == "cà phê a"
    with path.open("rb") as file:
        assert codecs.getreader(name)(file).read().startswith("cà phê ")


@pytest.mark.parametrize(
    "label",
    [
        *("ARMSCII-8", "GEORGIAN-PS", "GEORGIAN-ACADEMY", "MIK", "VISCII", "TCVN5712-1"),
        *("CWI-2", "CP771", "CP772", "CP773", "CP774", "ECMA-cyrillic", "IBM1025"),
        *(f"IBM{number}" for number in (277, 280, 284, 297, 1047, *range(1141, 1150))),
    ],
)
def test_code_page_against_iconv(label):
    data = b"".join(bytes((byte,)) + "\n".encode(exact(label).name) for byte in range(256))
    assert (
        decoding.decode(data, for_reading(label), "ignore") == iconv(data, label, "UTF-8").decode()
    )


def test_iso6937_against_iconv():
    letters = " ".join(map(chr, range(0xA0, 0x180))).replace("Ð", "").replace("Đ", "")
    data = iconv(letters.encode(), "UTF-8", "ISO_6937")
    text = iconv(data, "ISO_6937", "UTF-8").decode()
    assert len(text.split()) > 200
    assert data.decode("iso6937") == text
    assert text.encode("iso6937") == data


def test_long_runs_of_utf7():
    for length in range(90, 200):
        for text in ("é" * length + "🎁" * 60 + "a", "é" * length + " -", "é" * length + "-"):
            assert decoding.decode(text.encode("utf-7"), BY_NAME["utf-7"], "strict") == text
    text = "".join(random.Random(0).choices("é🎁", k=3000))
    assert decoding.decode(text.encode("utf-7"), BY_NAME["utf-7"], "strict") == text
    assert decoding.decode(b"a+2Dw-b", BY_NAME["utf-7"]) == "a\ufffdb"  # half a pair


@each_rare
def test_pieces_and_gaps_agree_with_the_whole(charset):
    chance = random.Random(charset.name)
    sample = (VIETNAMESE + "か゚日本語𠮟🎁 Příliš Київ+").encode(charset.name, "ignore")
    for _ in range(40):
        data = bytearray(sample * chance.randint(1, 3))
        for _ in range(chance.randrange(6)):
            data[chance.randrange(len(data))] = chance.randrange(256)
        data = bytes(data[: chance.randint(1, len(data))])
        whole = decoding.decode(data, charset)
        decoder, size = decoding.incremental_decoder(charset), chance.randint(1, 7)
        pieces = [decoder.decode(data[at : at + size]) for at in range(0, len(data), size)]
        assert "".join(pieces) + decoder.decode(b"", True) == whole
        lost = [gap for gap in decoding.gaps(data, charset) if not gap[2]]
        assert len(lost) == whole.count("\ufffd")


@each_rare
def test_name_and_label_lead_back(charset):
    assert charset.is_rare
    assert for_reading(charset.name) is for_reading(charset.label) is charset


@pytest.mark.parametrize(
    ("label", "name"),
    [
        ("unicode-1-1-utf-7", "utf-7"),
        ("csCESU-8", "cesu_8"),
        ("VNI-Windows", "vni"),
        ("TCVN", "tcvn5712_1"),
        ("armscii8", "armscii_8"),
        ("keybcs2", "kamenicky"),
        ("macce", "mac_latin2"),
        ("MARC-8", "ansel"),
        ("IBM-1047", "cp1047"),
        ("CCSID01141", "cp1141"),
        ("IBM-37", "cp037"),
        ("RK1048", "kz1048"),
        ("KOI8-E", "iso_ir_111"),
        ("LST 1283", "cp774"),
        ("LST-1284", "cp772"),
        ("ebcdic-cp-roece", "cp870"),
        ("MacCroatian", "mac_croatian"),
    ],
)
def test_spellings(label, name):
    assert exact(label).name == name


@pytest.mark.parametrize("size", [1, 2, 5, 99])
def test_gedcom_may_break_a_line_after_an_accent(size):
    data, decoder = b"arr\xe3\r\n3 CONC et\xe2e", decoding.incremental_decoder(BY_NAME["ansel"])
    text = "".join(decoder.decode(data[at : at + size]) for at in range(0, len(data), size))
    assert text == "arr\r\n3 CONC êté"


@pytest.mark.parametrize(
    ("name", "text"), [("iso2022_ir_149", "Kim^Minsu=김^민수"), ("iso2022_ir_58", "Li^Na=李^娜")]
)
def test_dicom_is_told_by_its_designation(name, text):
    assert ungarble.detect(text.encode(name)).encoding == name
    assert ungarble.decode(text.encode(name)) == text
