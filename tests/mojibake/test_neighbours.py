"""Garbled text speaks for its neighbours, and must not cost the clean ones anything."""

import pytest

from tests.mojibake.garbling import misread
from ungarble import diagnose, repair, repair_many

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


# Each is valid UTF-8, or the start of it, when written in windows-1252.
LOOKALIKES = [
    "Matyáš",
    "GABRIEL MALÍŠEK",
    "Tomáš",
    "NESCAFÉ®",
    "VÝŠKA",
    "IRMÃ",
    "Åsa",
    "„Fuß“",
    "café…",
]


@pytest.mark.parametrize("clean", LOOKALIKES)
@pytest.mark.parametrize("joint", ["\n", "\r\n", ",", "\t", " ", ", ", "</td><td>"])
def test_clean_text_beside_mojibake_stays(clean, joint):
    assert repair(f"JosÃ© MÃ¼ller{joint}{clean}") == f"José Müller{joint}{clean}"
    assert repair(f"{clean}{joint}JosÃ© MÃ¼ller") == f"{clean}{joint}José Müller"


def test_clean_cells_stay_in_a_column_that_is_nearly_all_garbled():
    texts = [
        f"{first} {last}"
        for first in ("José", "Zoë", "Søren", "Łucja", "René", "Jiří")
        for last in ("Müller", "Peña", "Şahin", "Gößling", "Lefèvre", "Ström")
    ]
    garbled = [misread(text, "utf-8", "cp1252") for text in texts]
    assert repair_many(garbled + LOOKALIKES) == texts + LOOKALIKES


@pytest.mark.parametrize("text", ["崔磊", "汤娜", "瞿", "陳儀吉", "Ýr"])
def test_short_clean_names_stay_alone_and_as_copies(text):
    assert repair(text) == text
    rows = "".join(f"{number},{text} {number}\n" for number in range(300))
    assert repair(rows) == rows


def test_soft_hyphens_are_no_mojibake():
    text = "Ta ka\xadvat\xadseb võt\xadta üle\xadan\xadde täit\xadmi\xadseks roh\xadkem ae\xadga."
    assert not diagnose(text).garbled
    assert repair(misread(text, "utf-8", "cp1252")) == text


def test_a_text_in_which_every_line_is_only_faintly_garbled(shared_data):
    lines = (shared_data / "news/hu.txt").read_text("utf-8").split("\n")[:100]
    data = "\n".join(lines).encode("cp1250", "ignore")
    found = repair(data.decode("cp1252")).split("\n")
    assert sum(map(str.__eq__, found, data.decode("cp1250").split("\n"))) >= 90
