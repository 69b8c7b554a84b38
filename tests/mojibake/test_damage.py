"""Mojibake as it arrives: damaged afterwards, or in an encoding that the detector does not rank."""

import json
import unicodedata

import pytest

from tests.mojibake.garbling import misread
from ungarble import diagnose, repair


def missed(reason):
    return pytest.mark.xfail(strict=True, reason=reason)


def western(text):
    return misread(text, "utf-8", "cp1252")


@pytest.mark.parametrize(
    ("garbled", "text"),
    [
        ("â€œWe are done,â€ she said.", "“We are done,” she said."),
        ("â€œWe are done,â€? she said.", "“We are done,” she said."),
        ("That wasnâ??t what weâ??d planned", "That wasn’t what we’d planned"),
        ("It€™s late and they€™re tired", "It’s late and they’re tired"),
        ('See pages 12â€"15 and 30â€"32', "See pages 12–15 and 30–32"),
        ("LA COMPAÃ'ÃA DE ESPAÃ'A", "LA COMPAÑÍA DE ESPAÑA"),
        (western("le théâtre est fermé en été").lower(), "le théâtre est fermé en été"),
        (western("спасибо за помощь").lower(), "спасибо за помощь"),
        (
            unicodedata.normalize("NFKC", western("la canción más pequeña")),
            "la canción más pequeña",
        ),
        pytest.param(
            "Une belle journA©e A  la mer, l'A©tA© dernier",
            "Une belle journée à la mer, l'été dernier",
            marks=missed("a lone A before a space is not looked at"),
        ),
        ("繝励Ξ繧、繝、繝シ", "プレイヤー"),
        (
            "我们明天去北京参加会议。".encode().decode("cp1252", "ignore"),
            "我们明天去北京参加会议。",
        ),
    ],
)
def test_damaged_characters_are_inferred(garbled, text):
    diagnosis = diagnose(garbled)
    assert (diagnosis.text, diagnosis.loss.kind) == (text, "inferred")


@pytest.mark.parametrize(
    ("garbled", "text"),
    [
        ("dÃ©jÃ  vu", "déjà vu"),
        (western("dÃ©jÃ\xa0 vu").replace("\xa0", " "), "déjà vu"),
        ("That wasnâ??t what weâ??d planned", "That wasn’t what we’d planned"),
        (western("спасибо за помощь").lower(), "спасибо за помощь"),
        (misread("Это хорошо", "utf-8", "latin-1").replace("\x85", "\n"), "Это хорошо"),
        ("譛ェ遏・濶コ譛ッ螳カ", "未知艺术家"),
    ],
)
def test_a_known_chain_does_as_well_with_damage(garbled, text):
    alone = diagnose(garbled)
    told = diagnose(garbled, chain=alone.chains[0])
    assert (told.text, told.loss) == (text, alone.loss)


@pytest.mark.parametrize("text", ["Aÿ-Champagne", "“Only 5€”", "IRMÃ E IRMÃO", "Où ça??"])
def test_a_known_chain_is_no_evidence_of_damage(text):
    assert repair(text, chain=[("utf-8", "cp1252")]) == text


def test_a_straightened_quote_between_spaces_is_the_end_of_a_dash():
    found = repair('Es war spÃ¤tÂ\xa0â€" und sehr kalt')
    assert found in [f"Es war spät\xa0{dash} und sehr kalt" for dash in "–—"]


def test_a_quote_that_closes_a_string_is_kept():
    garbled = '{"said": "â€œvery goodâ€", "by": "JosÃ©"}'
    assert json.loads(repair(garbled)) == {"said": "“very good”", "by": "José"}


@pytest.mark.parametrize(
    "text",
    [
        "Voulez-vous un café?",
        "Où ça??",
        "IRMÃ E IRMÃO",
        "JoÃo",
        "IKEA® and NASA’s",
        "“Only 5€”",
        "âge, château",
    ],
)
def test_clean_text_that_looks_damaged_stays(text):
    assert not diagnose(text).garbled


ENGLISH, POLISH = "The printer is out of paper.", "Drukarka nie działa, włóż papier"
VIETNAMESE = "Ngày mai chúng tôi sẽ đi thăm ông bà ở quê"


@pytest.mark.parametrize(
    ("text", "actual", "read_as"),
    [
        (ENGLISH, "utf-16-le", "utf-16-be"),
        (POLISH, "utf-16-be", "utf-16-le"),
        ("First line\nSecond line", "utf-16-le", "utf-16-be"),
        (ENGLISH, "ascii", "utf-16-le"),
        (ENGLISH, "utf-16-le", "cp1252"),
        (POLISH, "utf-16", "latin-1"),
        ("Принтер не работает", "utf-16", "cp1252"),
        ("See you soon 😀 bye", "cesu_8", "cp1252"),
        (VIETNAMESE, "tcvn3", "cp1252"),
        (VIETNAMESE, "vni", "cp1252"),
        ("Zítra večer přijde můj přítel", "iso6937", "latin-1"),
        (
            "╔══════╦════╗\n║ name ║ id ║\n╚══════╩════╝",
            "cp437",
            "cp1252",
        ),
    ],
)
def test_other_encodings(text, actual, read_as):
    assert repair(misread(text, actual, read_as)) == text


@pytest.mark.parametrize(
    "text", ["a\0b\0", "one\0two\0three\0", "人民大会堂", "李明 王芳", "渡辺正樹"]
)
def test_text_that_only_resembles_utf16_stays(text):
    assert repair(text) == text
