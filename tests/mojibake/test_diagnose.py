import gzip
import json
import pickle

import pytest

from tests.mojibake.garbling import misread
from ungarble import diagnose, explain

RUSSIAN = "Вчера мы долго гуляли по старому городу."


@pytest.mark.parametrize(
    ("garbled", "chain"),
    [
        (misread("欢迎使用", "utf-8", "gbk"), "UTF-8 read as GBK"),
        (misread(RUSSIAN, "koi8_r", "cp1251"), "KOI8-R read as windows-1251"),
        ("trÃƒÂ¨s cÃƒÂ©lÃƒÂ¨bre", "UTF-8 read as windows-1252 twice"),
        (
            misread(misread(RUSSIAN, "cp1251", "cp1252"), "utf-8", "mac_roman"),
            "windows-1251 read as windows-1252, then UTF-8 read as macintosh",
        ),
        ("it\x92s \x93fine\x94", "windows-1252 read as ISO-8859-1"),
    ],
)
def test_the_chain_is_named(garbled, chain):
    diagnosis = diagnose(garbled)
    assert (diagnosis.chain, diagnosis.garbled, diagnosis.recoverable) == (chain, True, True)
    assert diagnosis.confidence > 0.95
    assert str(diagnosis).startswith(chain)


def test_misreadings_side_by_side_are_separate_chains():
    diagnosis = diagnose(f"cafÃ© crÃ¨me; {misread(RUSSIAN, 'cp1251', 'koi8_r')}")
    assert diagnosis.text == f"café crème; {RUSSIAN}"
    assert sorted(diagnosis.chains) == [(("UTF-8", "windows-1252"),), (("windows-1251", "KOI8-R"),)]


@pytest.mark.parametrize(
    "text",
    [
        "",
        RUSSIAN,
        "What??? Really????",
        "a = b ?? c ?? d; x?.y; p?q:r",
        "See /find?q=1 and /list?page=2",
        "\x1b[31mred\x1b[0m\tand\x0cplain",
        "a\x01b\x01c\x02d",
    ],
)
def test_clean_text(text):
    diagnosis = diagnose(text)
    assert (diagnosis.text, diagnosis.garbled, diagnosis.chain) == (text, False, None)
    assert str(diagnosis) == "No mojibake found."


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (RUSSIAN.encode("cp1251").decode("utf-8", "replace"), "replaced"),
        ("锟斤拷锟斤拷锟斤拷", "replaced"),
        ("锟斤拷", "replaced"),
        ("caf\ufffd", "replaced"),
        ("ï¿½ï¿½ï¿½ï¿½", "replaced"),
        (RUSSIAN.encode("ascii", "replace").decode(), "question marks"),
        ("????.txt", "question marks"),
        ("Die Gr??e ist m?glich", "question marks"),
        (gzip.compress(RUSSIAN.encode() * 9, mtime=0).decode("utf-8", "replace"), "binary"),
        (gzip.compress(RUSSIAN.encode() * 9, mtime=0).decode("latin-1"), "binary"),
    ],
)
def test_what_is_gone_for_good(text, kind):
    diagnosis = diagnose(text)
    assert (diagnosis.loss.kind, diagnosis.garbled, diagnosis.recoverable) == (kind, True, False)
    assert "the original bytes are needed" in str(diagnosis)
    assert ("gzip" in str(diagnosis)) == (kind == "binary")


def test_a_few_lost_bytes_are_inferred_and_that_is_said():
    diagnosis = diagnose(RUSSIAN.encode().decode("cp1252", "replace"))
    assert (diagnosis.text, diagnosis.loss.kind) == (RUSSIAN, "inferred")
    assert not diagnosis.recoverable
    assert "2 characters were damaged" in str(diagnosis)


def test_what_cannot_be_inferred_is_a_marked_gap():
    diagnosis = diagnose(misread("今天下午我们在图书馆讨论", "gbk", "cp1252")[:-1])
    assert (diagnosis.text, diagnosis.loss.kind) == ("今天下午我们在图书馆讨\ufffd", "gaps")
    assert "1 character was lost" in str(diagnosis)


def test_a_diagnosis_can_be_stored():
    diagnosis = diagnose("cafÃ© crÃ¨me \ufffd")
    assert pickle.loads(pickle.dumps(diagnosis)) == diagnosis
    fields = json.loads(json.dumps(diagnosis.as_dict()))
    assert fields["chains"] == [[{"actual": "UTF-8", "read_as": "windows-1252"}]]
    assert fields["loss"]["kind"] == "replaced"


def test_explain_mentions_mojibake_in_a_file_that_decodes_cleanly():
    explanation = explain(misread(RUSSIAN, "cp1251", "cp1252").encode())
    assert explanation.detection.encoding == "utf-8"
    [fix] = [fix for fix in explanation.fixes if fix.code == "repair"]
    assert "windows-1251 read as windows-1252" in fix.advice
    assert "mojibake" not in str(explain(RUSSIAN.encode()))


def test_pieces_that_were_left_come_with_the_option_that_repairs_them():
    words = [
        "Вчера",
        "вечером",
        "мы",
        "долго",
        "гуляли",
        "по",
        "старому",
        "городу",
        "около",
        "реки",
    ]
    lines = [*(f"{first} {second}" for first in words[:5] for second in words[5:]), "Ж"]
    garbled = "\n".join(lines).encode("cp1251").decode("cp1252")
    message = diagnose(f"{garbled}\nCafé de São Paulo\nMüller und Söhne").loss.message
    assert message == (
        "1 piece may still be garbled, such as 'Æ': too little shows it, so left unchanged. "
        "If all of the text was misread, repair the original again with "
        "--chain windows-1251:windows-1252 (in Python, chain=[('windows-1251', 'windows-1252')])"
    )
    assert diagnose(garbled, chain=[("windows-1251", "windows-1252")]).text == "\n".join(lines)
