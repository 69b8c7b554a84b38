"""Garbled text speaks for its neighbours, and must not cost the clean ones anything."""

import random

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


def test_short_pieces_follow_the_rest_where_nothing_is_clean():
    words = ["Открыть", "Сохранить", "Закрыть", "Печать", "Настройки", "Справка", "Правка"]
    lines = [f"{first} {second.lower()}" for first in words for second in words]
    text = "\n".join([*lines, "От", "Сб", "Пн", "К", "Вт"])
    diagnosis = diagnose(misread(text, "cp1251", "cp1252"))
    assert (diagnosis.text, diagnosis.loss) == (text, None)


@pytest.mark.parametrize(("short", "actual"), [(["男", "女"], "gbk"), (["Wûnseradiel"], "utf-8")])
def test_short_cells_follow_their_column(short, actual):
    firsts, lasts = ("王李张刘陈杨赵黄周吴", "伟娜敏洋静帆磊勇杰艳")
    if actual == "utf-8":
        firsts = ["José", "Zoë", "Søren", "René", "Jiří", "André", "Björn", "Inès", "Noël", "Raúl"]
        lasts = [f" {each}" for each in ["Müller", "Peña", "Berg", "Lefèvre", "Ström", "Roy"]]
    cells = [f"{first}{last}" for first in firsts for last in lasts] + short
    assert repair_many([misread(cell, actual, "cp1252") for cell in cells]) == cells


def test_a_column_of_two_short_values_has_the_evidence_of_their_copies():
    assert repair_many(["ÄÐ", "Å®", None] * 250) == ["男", "女", None] * 250


@pytest.mark.parametrize("clean", LOOKALIKES)
def test_one_clean_line_stays_among_hundreds_of_garbled_ones(clean):
    for texts in ([f"José Müller {number}" for number in range(500)], ["José Müller"] * 500):
        garbled = [misread(text, "utf-8", "cp1252") for text in texts]
        assert repair_many([*garbled, clean]) == [*texts, clean]
        assert repair("\n".join([*garbled, clean])) == "\n".join([*texts, clean])


@pytest.mark.parametrize(
    ("text", "actual"),
    [(RUSSIAN, "cp1251"), (GREEK, "cp1253"), ("Nie można otworzyć żądanego pliku", "cp1250")],
)
@pytest.mark.parametrize(
    "clean",
    [
        "Die Datei konnte nicht geöffnet werden.",
        "Não foi possível abrir o arquivo.",
        "Il a été très déçu par la réunion.",
        "São Paulo",
        "mañana",
        "Zürich",
        "Café",
    ],
)
def test_western_words_do_not_follow_a_legacy_misreading(text, actual, clean):
    texts = [f"{text} {number}" for number in range(400)]
    assert repair_many([*(misread(each, actual, "cp1252") for each in texts), clean]) == [
        *texts,
        clean,
    ]


@pytest.mark.parametrize("count", [1, 20, 1000])
def test_a_clean_value_and_a_garbled_one_in_turns(count):
    assert repair_many(["Ìîñêâà", "Café"] * count) == ["Москва", "Café"] * count
    assert repair("Ìîñêâà\nCafé\n" * count) == "Москва\nCafé\n" * count


def test_what_may_still_be_garbled_is_reported():
    words = RUSSIAN.split()
    lines = [f"{first} {second}" for first in words[:5] for second in words[5:]]
    clean = ["Café de São Paulo", "Müller und Söhne"]
    diagnosis = diagnose("\n".join([misread("\n".join([*lines, "Ж"]), "cp1251", "cp1252"), *clean]))
    assert diagnosis.text.split("\n") == [*lines, "Æ", *clean]
    assert (diagnosis.loss.kind, "'Æ'" in diagnosis.loss.message) == ("unexplained", True)


@pytest.mark.parametrize(
    "cells",
    [
        ["ㅋㅋㅋ", "ㅠㅠ", "ㅇㅋ", "ㄱㅅ"],
        ["Marij Èl", "Marij Èl, Respublika"],
        ["ﾀ;ﾁ;ﾂ"],
        ["Ã <atilde>"],
        ["Show Formulæ"],
        ["%d枚の写真を印刷しています"],
        ["Prices in $€¢?"],
    ],
    ids=lambda cells: ascii(cells[0]),
)
def test_text_that_no_model_knows_is_not_thereby_garbled(cells):
    assert repair_many(cells) == cells
    assert not diagnose("\n".join(cells)).garbled


def test_random_cells_of_any_block_stay():
    rng, changed, count = random.Random(0), 0, 0
    for start in (*range(0x100, 0x3400, 0x80), 0x3131, 0x4E00, 0xAC00, 0xFF00, 0xFF80):
        letters = [each for each in map(chr, range(start, start + 0x60)) if each.isprintable()]
        cells = ["".join(rng.choices(letters or "a", k=rng.randint(2, 6))) for _ in range(100)]
        changed += sum(map(str.__ne__, cells, repair_many(cells)))
        count += len(cells)
    assert 1000 * changed <= count


def test_a_known_chain_is_undone_wherever_it_fits():
    chain = [("cp1251", "latin1")]
    assert repair_many(["Îò", "ß", "Да", "plain"], chain=chain) == ["От", "Я", "Да", "plain"]
    assert repair("cafÃ© Ã", chain=[("utf-8", "cp1252")]) == "café Ã"
    assert repair("trÃ¨s", chain=[("utf-8", "cp437")]) == "trÃ¨s"
    twice = misread(misread(RUSSIAN, "cp1251", "cp1252"), "utf-8", "cp1252")
    [chain] = diagnose(twice).chains
    diagnosis = diagnose("ÃŽÃ² Ã±\nMüller", chain=chain)
    assert (diagnosis.text, diagnosis.chains) == ("От с\nMüller", (chain,))


@pytest.mark.parametrize(
    ("chain", "error", "message"),
    [
        (("cp1251", "latin1"), TypeError, "list of them"),
        ([("cp1251", "klingon")], ValueError, "'klingon' is no encoding"),
        ([("cp1251", "utf-8")], ValueError, "cannot be undone"),
    ],
)
def test_a_bad_chain_is_refused(chain, error, message):
    with pytest.raises(error, match=message):
        repair("text", chain=chain)
