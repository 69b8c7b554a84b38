"""Plainly garbled text skips most of the weighing, which must not cost its good parts."""

import pytest

from tests.mojibake.garbling import misread
from ungarble import diagnose, repair

RUSSIAN = "Вчера мы долго гуляли по старому городу и вернулись домой поздно вечером."
GREEK = "Αύριο το πρωί θα πάμε όλοι μαζί στη θάλασσα."
THAI = "พรุ่งนี้เช้าเราจะไปตลาดด้วยกัน"


@pytest.mark.parametrize(
    ("frame", "text", "actual", "read_as"),
    [
        ("{} Café", GREEK, "cp1253", "cp1252"),
        ("São Paulo {}", THAI, "cp874", "cp1252"),
        ("Motörhead {}", RUSSIAN, "cp1251", "cp1252"),
        ("{} Привет", RUSSIAN, "koi8_r", "cp1251"),
    ],
)
def test_good_words_beside_a_garbled_sentence_stay(frame, text, actual, read_as):
    assert repair(frame.format(misread(text, actual, read_as))) == frame.format(text)


def test_the_chain_is_named():
    garbled = misread(RUSSIAN, "koi8_r", "cp1252")
    assert diagnose(garbled).chain == "KOI8-R read as windows-1252"


def test_a_line_that_fits_two_pages_keeps_its_own():
    lines = [misread(RUSSIAN, "utf-8", "mac_roman")] * 3 + ["cafÃ© glacÃ©"]
    assert repair("\n".join(lines)).split("\n") == [RUSSIAN] * 3 + ["café glacé"]


@pytest.mark.parametrize("sign", "\xa0\xad·•—…«§°±×¤¯¬═░\u3000")
@pytest.mark.parametrize("frame", ["{}John Smith", "said: {}María", "Текст {} Иван", "名前{}田中"])
def test_runs_of_one_sign_stay(sign, frame):
    for count in (2, 3, 6, 20):
        text = frame.format(sign * count)
        assert repair(text) == text
