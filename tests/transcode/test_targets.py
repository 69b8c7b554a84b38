"""Writing: the Encoding Standard's codes, iconv's names, and accents in any form."""

import json
import shutil
import subprocess
import unicodedata

import pytest

from tools import make_whatwg_tables
from ungarble.charsets import decoding, exact
from ungarble.charsets.labels import iconv_name
from ungarble.charsets.registry import BY_NAME
from ungarble.transcode import substitutes, targets
from ungarble.transcode.substitutes import character_reference
from ungarble.transcode.transcoder import Transcoder


def write(text, name, **options):
    return targets.TargetEncoder(exact(name), **options).encode(text, True)


@pytest.mark.parametrize(
    ("name", "text", "data"),
    [
        ("cp932", "髙a髙ⅰ", b"\xfb\xfca\xfb\xfc\xfa\x40"),
        ("euc-jp", "①髙", b"\xad\xa1\xfc\xe2"),
        ("iso-2022-jp", "a①亜髙b", b"a\x1b$B-!0!|b\x1b(Bb"),
        ("big5-hkscs", "Ê仝€", b"\x88\x66\xc6\xdf\xa3\xe1"),
        ("big5", "／の", b"\xa1\xfe\xc7\x55"),
        ("gbk", "€1", b"\x801"),
        ("UCS-2", "aé", b"a\0\xe9\0"),
        ("UCS-2BE", "aé", b"\0a\0\xe9"),
        ("UCS-4", "a🎁", b"\0\0\0a\0\1\xf3\x81"),
    ],
)
def test_known_bytes(name, text, data):
    assert write(text, name) == data
    assert targets.fits(exact(name), text)
    assert not targets.needs_bom(exact(name))


def test_the_table_for_long_input_writes_the_same():
    data = "髙橋".encode("utf-16-le") * 200_000
    output = Transcoder(BY_NAME["utf-16-le"], exact("cp932")).feed(data, True)
    assert output == b"\xfb\xfc\x8b\xb4" * 200_000


def test_ucs2_has_no_surrogate_pairs():
    with pytest.raises(targets.UnmappableError):
        write("a🎁", "UCS-2")
    assert write("🎁", "UTF-16LE") == b"\x3c\xd8\x81\xdf"


def test_every_character_of_the_standard(shared_data):
    indexes = json.loads((shared_data / "whatwg" / "indexes.json").read_bytes())
    for name, codes in make_whatwg_tables.encoders(indexes).items():
        assert write("".join(codes), name, as_browser=True) == b"".join(codes.values()), name
        readable = {
            c: code for c, code in codes.items() if decoding.decode(code, BY_NAME[name]) == c
        }
        assert write("".join(readable), name) == b"".join(readable.values()), name


def test_what_browsers_read_but_never_write():
    options = {"substitute": character_reference, "as_browser": True}
    assert write("é¥", "euc-jp", **options) == b"&#233;\\"
    assert write("¥￥", "cp950", **options) == b"&#165;\xa2\x44"
    assert write("嘢の", "big5-hkscs", **options) == b"&#22050;\xc7\x55"
    assert write("é", "euc-jp") == b"\x8f\xab\xb1"


@pytest.mark.parametrize("name", ["vni", "ansel", "viscii", "tcvn3", "tcvn5712-1"])
def test_accents_may_come_in_a_later_chunk(name):
    text = "Việt Nam đẹp ở Huế"
    encoder = targets.TargetEncoder(exact(name))
    pieces = [encoder.encode(each) for each in unicodedata.normalize("NFD", text)]
    assert b"".join(pieces) + encoder.encode("", True) == text.encode(name)


@pytest.mark.skipif(not shutil.which("iconv"), reason="needs iconv")
def test_iconv_reads_each_encoding_by_its_name_there():
    sample = "Aa1 éßčžłğėţâ Жж αβ אב اب ไท Հա აბ Việt 日本語 한국 ｱ"
    for charset in BY_NAME.values():
        if name := iconv_name(charset):
            # CPython's codecs for these have letters that iconv's lack.
            data = ("日本語" if name in ("CP950", "EUC-JISX0213") else sample).encode(
                charset.name, "ignore"
            )
            command = ("iconv", "-f", name, "-t", "UTF-8")
            read = subprocess.run(command, input=data, capture_output=True, check=False).stdout
            texts = read.decode().removeprefix("\ufeff"), decoding.decode(data, charset)
            assert len({unicodedata.normalize("NFC", text) for text in texts}) == 1, (name, texts)


@pytest.mark.skipif(not shutil.which("iconv"), reason="needs iconv")
def test_iconv_reads_chinese_in_iso_2022_jp_2():
    text = "这们 日本語 한국어"
    data = targets.TargetEncoder(targets.find_target("iso-2022-jp-2")).encode(text, True)
    command = ["iconv", "-f", "ISO-2022-JP-2", "-t", "UTF-8"]
    assert subprocess.check_output(command, input=data).decode() == text


def test_transliteration_drops_direction_marks():
    encoder = targets.TargetEncoder(
        targets.find_target("ascii"), substitutes.lookalike(substitutes.question_mark)
    )
    assert encoder.encode("\u200ea\u200f\u202b\u202c\u2066\u2069\u061c\u200bb", True) == b"ab"
