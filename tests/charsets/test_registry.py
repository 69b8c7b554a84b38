import codecs
import copy
import json
import pickle
from encodings.aliases import aliases

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tools import make_encodings_doc, make_whatwg_tables
from ungarble.charsets.decoding import decode
from ungarble.charsets.labels import exact, for_reading, whatwg_name
from ungarble.charsets.registry import BOMS, BY_NAME, CHARSETS


def test_a_charset_is_an_immutable_singleton():
    charset = BY_NAME["cp1251"]
    assert pickle.loads(pickle.dumps(charset)) is charset
    assert copy.deepcopy(charset) is charset
    with pytest.raises(AttributeError, match="immutable"):
        charset.name = "koi8_r"
    with pytest.raises(AttributeError, match="immutable"):
        del charset.name


def test_every_name_is_a_distinct_codec():
    assert len({codecs.lookup(charset.name).name for charset in CHARSETS}) == len(CHARSETS)


@pytest.mark.parametrize(
    "names",
    ["ascii utf-8 cp1252 cp1250 iso8859_2", "cp1255 iso8859_8", "cp850 cp858", "cp950 big5hkscs"],
)
def test_common_encodings_come_first(names):
    assert [each.name for each in CHARSETS if each.name in names.split()] == names.split()


def test_no_bom_hides_a_later_one():
    for mark, charset in BOMS:
        assert next(found for other, found in BOMS if mark.startswith(other)) is charset
        assert decode(mark, charset, "strict") == ""


def test_names_and_labels_lead_back_to_their_charset():
    for charset in CHARSETS:
        assert exact(charset.name).name == charset.name
        assert exact(charset.label).label == charset.label


@pytest.mark.parametrize(
    ("label", "read", "written", "relabelled"),
    [
        ("US-ASCII", "cp1252", "ascii", "US-ASCII"),
        ("ISO_8859-1:1987", "cp1252", "latin-1", "ISO-8859-1"),
        ("Latin 5", "cp1254", "iso8859_9", "ISO-8859-9"),
        ("tis-620", "cp874", "tis_620", "TIS-620"),
        ("csGB2312", "gb18030", "gb2312", "GB2312"),
        ("x-gbk", "gb18030", "gbk", "GBK"),
        ("big5", "cp950", "big5", "Big5"),
        ("big5-hkscs", "big5hkscs", "big5hkscs", "Big5-HKSCS"),
        ("x-sjis", "cp932", "shift_jis", "Shift_JIS"),
        ("Windows-31J", "cp932", "cp932", "Shift_JIS"),
        ("ks_c_5601-1987", "cp949", "euc_kr", "EUC-KR"),
        ("windows-949", "cp949", "cp949", "EUC-KR"),
        (' "UTF8" ', "utf-8", "utf-8", "UTF-8"),
        ("'win-1251'", "cp1251", "cp1251", "windows-1251"),
        ("csWindows1250", "cp1250", "cp1250", "windows-1250"),
        ("x-cp866", "cp866", "cp866", "IBM866"),
        ("x-ru-mac", "mac_cyrillic", "mac_cyrillic", "x-mac-cyrillic"),
        ("x-euc-tw", "euc_tw", "euc_tw", "EUC-TW"),
    ],
)
def test_reading_widens_and_writing_does_not(label, read, written, relabelled):
    assert for_reading(label) is BY_NAME[read]
    assert (exact(label).name, exact(label).label) == (written, relabelled)


def test_python_aliases_keep_their_meaning():
    known = {alias: name for alias, name in aliases.items() if exact(name)}
    assert len(known) > 250
    for alias, name in known.items():
        assert codecs.lookup(exact(alias).name).name == codecs.lookup(name).name, alias


@pytest.mark.parametrize(
    "label",
    ["", "None", "x", "cp", "zlib", "idna", "unicode_escape", "utf-8\0", "\ud800", "ütf8"],
)
def test_junk_is_no_label(label):
    assert for_reading(label) is exact(label) is whatwg_name(label) is None


@given(st.text() | st.text("cpxswin-0123456789"))
def test_any_label_gives_a_real_codec_or_nothing(label):
    target = exact(label)
    assert target is None or "a".encode(target.name).decode(target.name) == "a"


def test_browsers_are_strict_about_spelling():
    assert whatwg_name("\t Latin1\n") == "windows-1252"
    for label in ("latin-1", '"utf-8"', "utf_8", "\vutf-8", "\N{KELVIN SIGN}oi8-r"):
        assert whatwg_name(label) is None


def test_every_label_of_the_standard(shared_data):
    for group in json.loads((shared_data / "whatwg" / "encodings.json").read_bytes()):
        for encoding in group["encodings"]:
            name = encoding["name"]
            for label in encoding["labels"]:
                assert whatwg_name(label.upper()) == name
                assert for_reading(label) or label in ("replacement", "x-user-defined")
                if name not in ("replacement", "UTF-16LE") and label != "big5-hkscs":
                    assert for_reading(label) is for_reading(name), label


def test_generated_modules_are_current(shared_data):
    for path, source in make_whatwg_tables.files(shared_data / "whatwg").items():
        assert path.read_text(encoding="utf-8") == source


def test_the_documented_table_is_current():
    page = make_encodings_doc.PAGE.read_text(encoding="utf-8")
    assert make_encodings_doc.updated(page) == page, "run tools/make_encodings_doc.py"
