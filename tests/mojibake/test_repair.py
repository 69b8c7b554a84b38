import json
import random

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tests.mojibake.garbling import clean_strings, garblings, misread, short_cases
from ungarble import diagnose, repair
from ungarble.mojibake.repairing import MODEL

RUSSIAN = "Вчера мы долго гуляли по старому городу и вернулись домой поздно вечером."
CHINESE = "今天下午我们在图书馆讨论了下个月的工作计划。"
JAPANESE = "明日の午後は駅前の喫茶店で友達と会う予定です。"
FRENCH = "L’été dernier, nous sommes allés à la forêt près du château."
SENTENCES = {
    RUSSIAN: ("cp1251", "koi8_r", "cp866", "iso8859_5"),
    CHINESE: ("gbk",),
    JAPANESE: ("cp932", "euc_jp"),
    "我們明天早上八點在學校門口集合，請不要遲到。": ("cp950",),
    "오늘 저녁에는 가족과 함께 집에서 식사를 합니다.": ("cp949",),
    "Αύριο το πρωί θα πάμε όλοι μαζί στη θάλασσα.": ("cp1253", "iso8859_7"),
    "מחר בבוקר ניסע כולנו יחד לים.": ("cp1255",),
    "سنذهب غدا صباحا إلى السوق لشراء الخبز.": ("cp1256",),
    "พรุ่งนี้เช้าเราจะไปตลาดด้วยกัน": ("cp874",),
    "Včera večer jsme šli přes město až k řece.": ("cp1250", "iso8859_2"),
    "Dün akşam arkadaşlarımla birlikte yemeğe çıktık.": ("cp1254",),
    "Vakar vakare ėjome į mišką ir radome daug grybų.": ("cp1257",),
}


@pytest.mark.parametrize("name", ["Ivan", "Ниси Лулуза", "Salu ✅", "Renée\0"])
def test_neighbouring_rows_that_were_garbled_in_different_ways(name):
    rows = f"1,{name},{{}},12.5\n2,{{}},3.25\n3,José García,Málaga,7\n"
    garbled = rows.format("ZÃ¼rich", "Èâàí Ïåòðîâ,Ìîñêâà ñòîëèöà")
    assert repair(garbled) == rows.format("Zürich", "Иван Петров,Москва столица")


def test_odd_but_clean_strings_stay():
    assert [text for text in clean_strings() if repair(text) != text] == []


@pytest.mark.parametrize(
    "text", ["SATÃ™", "x≤a", "x†(Ax)", "a±b", "10 Mб", "вёў", "ПнПнС", "ПдПдЗ", "la sección «%A»"]
)
def test_clean_strings_that_spell_a_garbled_word_stay(text):
    assert repair(text) == text


@pytest.mark.parametrize("text", ["Rozbalit…", "_Obarvit…", "Plan _A\xa0:", "G‘arbiy Yevropa"])
def test_ordinary_signs_are_no_evidence(text):
    assert repair(text) == text


def test_near_misses_do_not_add_up_over_a_document():
    document = "\n".join(clean_strings())
    assert repair(document) == document


@pytest.mark.parametrize("piece", ["█", "—", "─┼", "═", "Ø±0,1 ", "•·", "é", "哈", "ﾊ"])
def test_repetition_is_no_evidence(piece):
    for text in (piece * 80, f"100%|{piece * 40}| 5/5", f"{piece * 30}\n" * 100):
        assert repair(text) == text


@pytest.mark.parametrize("codec", ["cp932", "gbk", "cp950", "cp949"])
def test_charts_of_ideographs_stay(codec):
    for lead in range(0xE0, 0xFD):
        row = [bytes((lead, trail)).decode(codec, "replace") for trail in range(0xE0, 0xFB)]
        line = " ".join(each for each in row if len(each) == 1 and each.isalpha())
        assert repair(line) == line


def test_drawn_tables_stay():
    rng = random.Random(1)
    for across, *joints in ("─┌┬┐├┼┤└┴┘", "═╔╦╗╠╬╣╚╩╝", "═╒╤╕╞╪╡╘╧╛") * 60:
        rules = [across * rng.randrange(6) for _ in range(rng.randint(1, 4))]
        rows = (joints[i] + joints[i + 1].join(rules) + joints[i + 2] for i in (0, 3, 6))
        assert repair(table := "\n".join(rows)) == table


def test_short_strings_are_mostly_restored_and_never_spoilt():
    results = [(repair(garbled), garbled, text) for _, garbled, text in short_cases()]
    assert sum(result == text for result, _, text in results) >= 0.96 * len(results) > 1000
    spoilt = [each for each in results if each[0] not in each[1:]]
    assert len(spoilt) <= 2, spoilt


@pytest.mark.parametrize("text", [*SENTENCES, FRENCH])
def test_utf8_read_as_any_page(text):
    chains = [("utf-8", page.codec) for page in MODEL.wrong_pages]
    assert [chain for chain, garbled in garblings(text, chains) if repair(garbled) != text] == []


@pytest.mark.parametrize("text", SENTENCES)
@pytest.mark.parametrize(
    "read_as", ["cp1252", "latin-1", "cp437", "cp850", "mac_roman", "cp1251", "koi8_r", "gbk"]
)
def test_legacy_read_as_another(request, text, read_as):
    chains = [(actual, read_as) for actual in SENTENCES[text]]
    if chains == [("cp1255", "cp1251")]:
        request.applymarker(
            pytest.mark.xfail(reason="six short words pass for Russian at the gate")
        )
    assert [chain for chain, garbled in garblings(text, chains) if repair(garbled) != text] == []


@pytest.mark.parametrize(
    ("text", "layers"),
    [
        (FRENCH, [("utf-8", "cp1252")] * 3),
        ("Águas", [("utf-8", "latin-1")] * 2),
        ("på sjön", [("utf-8", "cp1252"), ("utf-8", "gbk")]),
        ("don’t", [("cp1252", "latin-1"), ("utf-8", "latin-1")]),
        (RUSSIAN, [("utf-8", "cp1251")] * 2),
        (RUSSIAN, [("cp1251", "cp1252"), ("utf-8", "cp1252")]),
        (RUSSIAN, [("cp1251", "koi8_r"), ("cp1251", "cp1252")]),
        (JAPANESE, [("cp932", "cp437"), ("utf-8", "mac_roman")]),
    ],
)
def test_layers(text, layers):
    garbled = text
    for layer in layers:
        garbled = misread(garbled, *layer)
    assert repair(garbled) == text


@pytest.mark.parametrize(
    ("garbled", "text"),
    [
        ("She said \x93no\x94 \x96 twice\x85", "She said “no” – twice…"),
        ("ï»¿id,name", "id,name"),
        ("cafA\u0303© crA\u0303¨me", "café crème"),
        ("cafe\u0301 cre\u0300me", "cafe\u0301 cre\u0300me"),
        ("cafA\u0303© fermA\u0303©\ncrÃ¨me\nnaïve", "café fermé\ncrème\nnaïve"),
        ("cafA\u0303© fermA\u0303©\ncre\u0300me", "café fermé\ncre\u0300me"),
        ("Il est dÃ©jÃ  lÃ , Ã  cÃ´tÃ©", "Il est déjà là, à côté"),
        ("On se voit Ã  midi, Ã  la sortie", "On se voit à midi, à la sortie"),
        ("Je suis allÃ© Ã la gare", "Je suis allé à la gare"),
        ("Crème brûlée et cafÃ© glacÃ© à volonté", "Crème brûlée et café glacé à volonté"),
        ("Björk – Âåñåííèé äîæäü 🎵", "Björk – Весенний дождь 🎵"),
        ("文件名：鎴戜滑鐨勫伐浣滃畨鎺掕〃，请查收", "文件名：我们的工作安排表，请查收"),
        ("He said â€œhelloâ€\ufffd", "He said “hello”"),
        ("CauÃ£ Ribeiro", "Cauã Ribeiro"),
        ("BraÅ„ka", "Brańka"),
        ("é™†", "陆"),
        ("\ud83d cafÃ© crÃ¨me \udc80", "\ud83d café crème \udc80"),
    ],
)
def test_kinds_of_damage(garbled, text):
    assert repair(garbled) == text


def test_a_near_twin_of_the_page_does_not_win_by_being_scored_in_full():
    text = "Když si přečteš všechny články, můžeš příště sám říct, který z nás má pravdu a proč."
    assert repair(misread(text, "utf-8", "cp1250")) == text


def test_short_lines_are_repaired_with_the_rest():
    text = f"{RUSSIAN}\r\nДа.\r\n\r\n12\r\nЯ?\r\n" * 100
    assert repair(misread(text, "cp1251", "cp1252")) == text


def test_each_line_may_have_its_own_misreading():
    lines = [(text, encodings[0]) for text, encodings in SENTENCES.items()] + [(FRENCH, "cp1252")]
    garbled = "\n".join(misread(text, actual, "cp1252") for text, actual in lines)
    assert repair(garbled).split("\n") == [text for text, _ in lines]


def test_a_line_is_not_given_the_misreading_of_its_neighbour():
    garbled = "cafÃ© crÃ¨me\ntrÃ¨s Ã©tÃ©\ntr√®s √©t√©"
    assert repair(garbled) == "café crème\ntrès été\ntrès été"


@pytest.mark.parametrize("actual", ["utf-8", "gbk"])
def test_long_text_is_not_cut_inside_a_character(actual):
    text = "a" + CHINESE * 2000
    assert repair(misread(text, actual, "latin-1")) == text


def test_binary_data_stays():
    text = random.Random(2).randbytes(5000).decode("latin-1")
    assert repair(text) == text


@pytest.mark.parametrize(
    ("value", "message"),
    [(b"caf\xe9", r"not bytes.*ungarble\.decode"), (None, "not NoneType"), (1.5, "not float")],
)
def test_only_text_is_taken(value, message):
    with pytest.raises(TypeError, match=message):
        repair(value)


def test_a_subclass_of_str_is_taken():
    class Tagged(str):
        pass

    assert repair(Tagged("cafÃ© crÃ¨me")) == "café crème"


PIECES = st.one_of(
    st.text(st.characters(), max_size=6),
    st.text(st.sampled_from("ÃÂâ€©¨™ \n?\ufffd\ud800\x81Ð鐢ㄦ縺・Р"), max_size=12),
    st.sampled_from([garbled for _, garbled, _ in short_cases()]),
)


@given(st.lists(PIECES, max_size=8).map("".join))
@example("\x80\x1f\x80\x1fÄ¡\x1f\x92\x1fè¬\x9dè¬\x9då\x85\x89è\x87¨æœˆäº®ä»£è¡¨æˆ‘çš„å¿ƒ")
@example("\x80\x1f\x80\x1fÌ¨\x1f\x95\x1fè¬\x9dè¬\x9då\x85\x89è\x87¨жњ€дє®д»ЈиЎЁж€‘зљ„еїѓ")
def test_repair_is_idempotent_and_keeps_lines(text):
    repaired = repair(text)
    assert repair(repaired) == repaired
    assert repaired.count("\n") == text.count("\n")


def test_shared_cases(shared_data):
    lines = (shared_data / "mojibake.jsonl").read_text("utf-8").split("\n")
    rows = [json.loads(line) for line in lines if line]
    wrong = [row for row in rows if repair(row["garbled"]) != row["text"]]
    assert wrong == []


def test_clean_news_stays(shared_data):
    paths = (shared_data / "news").glob("*.txt")
    lines = [line for path in paths for line in path.read_text("utf-8").splitlines()]
    assert [line for line in lines if repair(line) != line] == []


@pytest.mark.parametrize("actual", ["utf-8", "cp1250"])
def test_a_text_is_repaired_as_it_is_diagnosed(actual):
    """`repair` settles the plainest texts at a first look, and `diagnose` takes the long way."""
    texts = [*SENTENCES, FRENCH, "Žofie", "naïve", 'a:1:{s:5:"Zoë";}', "x,é,“y”\n"]
    for text in (text[:size] for text in texts for size in (3, 9, 30, None)):
        garbled = text.encode(actual, "ignore").decode("latin-1")
        assert repair(garbled) == diagnose(garbled).text
