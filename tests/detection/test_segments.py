"""Input in several encodings is read part by part, and input in one is never touched."""

import random

import pytest

import ungarble
from tests.detection.texts import TEXTS
from ungarble.charsets.registry import BY_NAME
from ungarble.detection.policy import judge
from ungarble.detection.reading import read
from ungarble.transcode import Transcoder, targets

NAMES = {
    "ru": "Иванов Пётр,Смирнова Анна,Кузнецов Юрий,Попова Мария,Соколов Фёдор,Лебедева Ольга",
    "de": "Jürgen Müller,Käthe Schröder,Björn Weiß,Günther Köhler,Jörg Bäcker,Sören Krüger",
    "pl": "Michał Dąbrowski,Jaś Wiśniewski,Zofia Zając,Kaśka Bąk,Łukasz Śliwa,Nowy Sącz",
    "zh": "北京市海淀区,上海浦东新区,广州天河体育中心,深圳南山科技园,杭州西湖风景区",
    "zh-Hant": "臺北市信義區,高雄市前鎮區,臺中火車站,新竹科學園區,花蓮太魯閣國家公園",
    "ja": "東京都のお客様,大阪の営業所です,名古屋から発送,京都駅の近く,さっぽろ支店",
}


def rows(language, count, end="\r\n"):
    names = random.Random(count).choices(NAMES[language].split(","), k=count)
    return "".join(f"{number};{name};{number * 7}{end}" for number, name in enumerate(names))


def joined(*parts):
    return b"".join(text.encode(name) for text, name in parts), "".join(text for text, _ in parts)


@pytest.mark.parametrize(
    ("first", "one", "second", "other"),
    [
        ("ru", "cp1251", "ru", "cp866"),
        ("ru", "cp1251", "ru", "koi8_r"),
        ("de", "cp1252", "de", "cp850"),
        ("de", "cp1252", "de", "mac_roman"),
        ("pl", "cp1250", "pl", "iso8859_2"),
        ("pl", "cp1250", "pl", "utf-8"),
        ("zh", "gb18030", "zh-Hant", "cp950"),
        ("ja", "cp932", "ja", "euc_jp"),
    ],
)
@pytest.mark.parametrize("scale", [1, 90])
def test_rows_appended_in_another_encoding(first, one, second, other, scale):
    head, tail = rows(first, 160 * scale), rows(second, 40 * scale)
    data, text = joined((head, one), (tail, other))
    found = ungarble.detect(data)
    assert ungarble.decode(data).splitlines() == text.splitlines()
    assert head.encode(one).decode(found.encoding) == head
    assert found.confidence > 0.9
    for start, end, encoding in found.damage:
        assert data[start:end].decode(encoding) in text
    assert found.damage[-1].start >= len(head.encode(one))


@pytest.mark.parametrize(
    ("language", "one", "other"),
    [
        ("ru", "cp1251", "koi8_r"),
        ("de", "cp1252", "cp850"),
        ("ja", "cp932", "euc_jp"),
        ("pl", "cp1250", "iso8859_2"),
        ("pl", "cp1250", "utf-8"),
    ],
)
def test_plain_runs_leave_no_doubt(language, one, other):
    data, _ = joined((rows(language, 160), one), (rows(language, 40), other))
    assert judge(ungarble.detect(data)).plan is not None


def test_five_encodings_in_one_input():
    names = ("cp1251", "utf-8", "cp866", "utf-16-le", "koi8_r", "cp1251")
    data, text = joined(*((rows("ru", 30), name) for name in names))
    assert ungarble.decode(data) == text
    assert {place.encoding for place in ungarble.detect(data).damage} == set(names[1:-1])


@pytest.mark.parametrize(
    ("around", "name", "encoding"),
    [
        ("Jiří Dvořák;Plzeň\nŠárka Černá;Třebíč\n", "Tomáš Svoboda", "cp1250"),
        ("Michał Dąbrowski;Łódź\nZofia Zając;Gdańsk\n", "Róża", "cp1250"),
        ("山田太郎;東京です\n鈴木さん;大阪\n", "後藤", "cp932"),
    ],
)
def test_a_legacy_name_that_looks_like_broken_utf8(around, name, encoding):
    data, text = joined((around * 9, "utf-8"), (name + ";1\n", encoding), (around, "utf-8"))
    assert "\ufffd" not in ungarble.decode(data)
    assert read(data, judge(ungarble.detect(data), named=BY_NAME[encoding]).plan) == text


def test_a_row_that_is_valid_both_ways_follows_its_run():
    legacy = rows("ru", 20) + "1;Ні\r\n" + rows("ru", 20)
    data, text = joined((legacy, "cp1251"), (rows("ru", 20) + "2;в\r\n" + rows("ru", 9), "utf-8"))
    assert ungarble.decode(data) == text


@pytest.mark.parametrize("form", ["<p>{}</p>", "{}\t", '"{}",', "{} "])
@pytest.mark.parametrize(
    ("language", "legacy"), [("ru", "cp1251"), ("fr", "cp1252"), ("ja", "cp932")]
)
def test_sentences_that_alternate_within_a_line(form, language, legacy):
    sentence = form.format(TEXTS[language])
    for names in ((legacy, "utf-8"), ("utf-8", legacy), (legacy,) * 40 + ("utf-8", legacy)):
        data, text = joined(*((sentence, name) for name in names))
        assert ungarble.decode(data) == text
        assert ungarble.detect(data).damage


@pytest.mark.parametrize("count", [1, 50, 20_000])
@pytest.mark.parametrize("end", ["\r\n", "\n"])
@pytest.mark.parametrize(
    "names",
    [
        ("ascii", "utf-16-le"),
        ("utf-16", "ascii"),
        ("cp1252", "utf-16", "cp1252"),
        ("utf-8", "utf-16-le", "utf-8"),
        ("utf-16-be", "utf-8"),
    ],
    ids="+".join,
)
def test_lines_in_units_of_another_width(names, end, count):
    lines = [
        ("all done here" if name == "ascii" else "Größe prüfen, bitte") + end for name in names
    ]
    data, text = joined(*zip([lines[0] * count, *lines[1:]], names, strict=True))
    assert ungarble.decode(data).splitlines() == text.splitlines()
    assert ungarble.detect(data).damage


@pytest.mark.parametrize("order", ["utf-16", "utf-16-be"])
@pytest.mark.parametrize(
    "line", ["上海不上不下，上山上", "ਸਤ ਸ੍ਰੀ ਅਕਾਲ ਜੀ", "ગુજરાતી ભાષા", "മലയാളം ഊണ് ഭാഷ", "一 二 三"]
)
@pytest.mark.parametrize("end", ["\r\n", "\n"])
def test_units_that_hold_the_bytes_of_a_line_end_stay_utf16(order, line, end):
    text = (line + end) * 40 + line
    assert ungarble.decode(("\ufeff" * (order != "utf-16") + text).encode(order)) == text


@pytest.mark.parametrize("order", ["utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("language", ["en", "ru", "zh"])
@pytest.mark.parametrize("end", ["\r\n", "\n"])
def test_utf16_that_a_transfer_in_text_mode_has_broken_is_doubted(order, language, end):
    data = ((TEXTS[language] + end) * 6).encode(order).replace(b"\n", b"\r\n")
    assert judge(ungarble.detect(data)).plan is None


def test_a_bom_that_starts_a_segment_is_dropped():
    text = rows("ru", 9)
    data = text.encode("cp1251") + text.encode("utf-8-sig") + text.encode("utf-16")
    assert ungarble.decode(data) == text * 3


def test_a_thai_word_that_is_valid_utf8_stays_thai():
    text = "ผู้สมัครรับเลือกตั้งเป็นนายก อบจ."
    found = ungarble.detect(text.encode("cp874"))
    assert (found.encoding, found.damage) == ("cp874", ())


def test_source_code_in_shift_jis_is_not_doubted():
    comments = [
        "初期化する",
        "ファイルを開く",
        "エラーの場合は終了",
        "画面に表示",
        "設定を読み込む",
    ]
    text = "".join(f"/* {comment} */\nint step(void) {{ return 0; }}\n" for comment in comments * 8)
    found = ungarble.detect(text.encode("cp932"))
    assert (found.encoding, found.damage) == ("cp932", ()) and found.confidence > 0.9


def test_a_table_of_many_languages_in_one_code_page_is_not_mixed():
    phrases = ["Þórður á Íslandi", "São João da Ação", "crème brûlée", "Größe", "Åke på ön", "£5 ½"]
    data = "".join(f"{phrase};{phrase.upper()}\n" * 9 for phrase in phrases).encode("cp1252")
    assert ungarble.decode(data) == data.decode("cp1252")


def test_bytes_that_the_only_allowed_encoding_cannot_read_lower_the_confidence():
    data = "@echo off\r\necho Того же файла тоже нет\r\n".encode("cp866")
    for each in (data, TEXTS["ru"].encode() + b"\n" + data):
        assert ungarble.detect(each, encodings=["utf-8"]).confidence < 0.5


def test_the_transcoder_tells_the_lines_of_each_encoding():
    parts = [(rows("ru", 160), "cp1251"), (rows("ru", 40), "cp866"), (rows("ru", 5), "utf-16-le")]
    data, text = joined(*parts, parts[0])
    transcoder = Transcoder(ungarble.detect(data).plan, targets.UTF8)
    assert transcoder.feed(data, final=True) == text.encode()
    assert {charset.name: runs for charset, runs in transcoder.lines.items()} == {
        "cp1251": [(1, 160), (206, 365)],
        "cp866": [(161, 200)],
        "utf-16-le": [(201, 205)],
    }


@pytest.mark.parametrize(
    ("language", "main", "other", "after"),
    [
        ("ru", "cp1251", "cp866", 2000),
        ("de", "cp1252", "cp850", 2000),
        ("ru", "cp1251", "koi8_r", 0),
    ],
)
def test_a_few_rows_in_a_long_table(language, main, other, after):
    counts = ((3000, main), (4, other), (after, main))
    data, text = joined(*((rows(language, count), name) for count, name in counts))
    assert ungarble.decode(data).splitlines() == text.splitlines()


@pytest.mark.parametrize(("before", "after"), [(37, 400), (811, 650), (9001, 7000)])
@pytest.mark.parametrize(
    ("language", "main", "other"),
    [
        ("ru", "cp866", "cp1251"),
        ("ru", "koi8_r", "cp1251"),
        ("cs", "cp1250", "cp852"),
        ("ja", "cp932", "euc_jp"),
        ("ja", "euc_jp", "cp932"),
    ],
)
def test_three_lines_are_found_anywhere(language, main, other, before, after):
    line = TEXTS[language] + "\n"
    data, text = joined((line * before, main), (line * 3, other), (line * after, main))
    assert ungarble.decode(data).splitlines() == text.splitlines()


@pytest.mark.parametrize(
    ("language", "main", "other", "line"),
    [
        ("de", "cp1252", "cp850", "Die Prüfung ist für Montag angesetzt."),
        ("ru", "koi8_r", "cp1251", "Отчет будет готов через неделю."),
        ("zh-Hant", "cp950", "gb18030", "会议改到下星期三举行，请大家准时参加。"),
        ("fr", "cp1252", "utf-8", "Le colis arrive à la gare demain."),
    ],
)
def test_lone_rows_far_apart(language, main, other, line):
    lines = (TEXTS[language] + "\n") * 600, main
    data, text = joined(lines, *((line + "\n", other), lines) * 3)
    assert ungarble.decode(data).splitlines() == text.splitlines()


def test_shift_jis_beside_utf8_is_not_cut_inside_a_character():
    """After its first byte, 首相は、 is valid UTF-8 up to its last."""
    line = "イギリス首相は、きのうの会議について話しました。\n"
    data, text = joined((line * 5 + rows("ja", 40), "cp932"), (TEXTS["ja"], "utf-8"))
    assert ungarble.decode(data) == text


def test_a_list_of_single_ideographs_is_not_utf8_in_part():
    """About one in nine is valid UTF-8."""
    kanji = [bytes((row, cell)) for row in range(0xB0, 0xCF) for cell in range(0xA1, 0xFF)]
    readings = "あい かん こう しょう そく たい とう のう ふく".split()  # noqa: SIM905
    data = b"".join(
        b"%b /%b/\n" % (readings[at % 9].encode("euc_jp"), b"/".join(kanji[at : at + 7]))
        for at in range(0, len(kanji), 7)
    )
    assert ungarble.decode(data) == data.decode("euc_jp")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("什么", "gbk"),
        ("谢谢小学", "gbk"),
        pytest.param("QQ 茅", "gbk", marks=pytest.mark.xfail(reason="the network is sure of QQ é")),
        ("VÝŠE", "cp1250"),
        ("창", "cp949"),
    ],
)
def test_a_short_word_that_is_utf8_by_chance_is_still_weighed(text, encoding):
    found = ungarble.detect(text.encode(encoding))
    assert found.encoding != "utf-8" or found.confidence < 1  # structure alone answers 1


def test_a_czech_word_that_is_an_ideograph_in_utf8_stays_czech():
    parts = [("Na pobřeží přišel včera silný déšť ", "cp1250"), (TEXTS["cs"], "utf-8")]
    data, text = joined(*parts)
    assert ungarble.decode(data) == text


@pytest.mark.parametrize("language", ["zh", "zh-Hant", "ja", "ko"])
@pytest.mark.parametrize("order", ["utf-16-le", "utf-16-be"])
def test_real_cjk_in_utf16_is_neither_mixed_nor_doubted(shared_data, language, order):
    lines = (shared_data / "news" / f"{language}.txt").read_text("utf-8").splitlines()
    for text in ("".join(lines), "\n".join(lines), "\ufeff" + "\r\n".join(lines * 3)):
        found = ungarble.detect(text.encode(order))
        assert found.confidence > 0.9 and not found.plan.is_mixed


@pytest.mark.parametrize(
    ("language", "order"), [("zh", "utf-16-be"), ("ja", "utf-16-le"), ("ko", "utf-16-le")]
)
def test_one_long_line_of_utf16_after_a_bom_is_not_doubted(shared_data, language, order):
    line = (shared_data / "news" / f"{language}.txt").read_text("utf-8").replace("\n", "") * 9
    found = ungarble.detect(("\ufeff" + line).encode(order))
    assert (found.encoding, found.confidence) == ("utf-16", 1)


def test_short_lines_after_big_endian_utf16():
    data, text = joined(("1;Größe\n" * 9, "utf-16-be"), ("2;Maß\n" * 9, "utf-8"))
    assert ungarble.decode(data) == text


def test_bytes_that_two_code_pages_share_move_no_line_to_the_other(shared_data):
    """This text is full of no-break spaces."""
    lines = (shared_data / "news" / "pl.txt").read_text("utf-8").splitlines(keepends=True)
    both = (
        line for line in lines if line.encode("iso8859_2", "ignore").decode("iso8859_2") == line
    )
    part = "".join(both) * 6
    data, text = joined((part, "cp1250"), (part, "iso8859_2"))
    assert ungarble.decode(data).splitlines() == text.splitlines()


def test_places_that_pass_for_utf8_cast_no_doubt_on_long_text(shared_data):
    """Lithuanian has pairs of letters whose bytes are valid UTF-8."""
    data = (shared_data / "news" / "lt.txt").read_text("utf-8").encode("cp1257", "ignore") * 40
    found = ungarble.detect(data)
    assert found.encoding == "cp1257"
    assert found.confidence > 0.9


WORDS = {
    "ru": "Вулкан Берег Ёлка Мост Поляна Север Завод Якорь Ручей Солнце Площадь Остров Долина",
    "de": "Bestätigung Größe Prüfung Gebühr Änderung Rückgabe Straße Schlüssel Zubehör Länge",
    "fr": "Élève Hôtel Fenêtre Crème Château Qualité Numéro Société Modèle Français Dépôt",
    "pl": "Książka Wiadomość Płatność Ważny Zdjęcie Błąd Środa Miesiąc Część Usługa Dźwięk",
    "tr": "Açıklama Başlık Müşteri Değer Sipariş Yazıcı Kağıt Satış Çalışan Doğru Işık",
    "zh": "欠缺 什么 学习 时间 图书 市场 系统 模式 状态 目录 说明 地址 订单 价格 谢谢 小学",
}


def interleaved(sources, count, others):
    """Rows of two words; `others` of them, at random, are from the second source."""
    rng = random.Random(f"{sources} {count} {others}")
    chosen = set(rng.sample(range(count), others))
    parts = []
    for number in range(count):
        language, encoding = sources[number in chosen].split()
        words = " ".join(rng.sample(WORDS[language].split(), 2))
        parts.append((f"{number};{words};{rng.randrange(999)}\r\n", encoding))
    return joined(*parts)


@pytest.mark.parametrize(
    ("count", "others"), [(30, 1), (30, 15), (400, 10), (400, 120), (20_000, 1), (20_000, 6000)]
)
@pytest.mark.parametrize(
    "sources",
    [
        ("ru cp1251", "ru koi8_r"),
        ("de cp1252", "ru cp1251"),
        ("ru cp1251", "de cp1252"),
        ("fr cp1252", "pl cp1250"),
        ("fr cp1252", "tr cp1254"),
        ("zh utf-8", "zh gbk"),
        ("zh gbk", "zh utf-8"),
    ],
    ids=" and ".join,
)
def test_interleaved_rows(sources, count, others):
    data, text = interleaved(sources, count, others)
    pairs = zip(ungarble.decode(data).splitlines(), text.splitlines(), strict=True)
    wrong = sum(got != wanted for got, wanted in pairs)
    assert wrong <= 0.003 * count


def test_a_legacy_word_that_is_odd_utf8_stands_out_among_utf8_rows():
    parts = [(rows("zh", 20), "utf-8"), (rows("zh", 9), "gbk"), (rows("zh", 20), "utf-8")]
    data, text = joined(*parts, ("1;欠缺;2\r\n", "gbk"), parts[0])
    assert ungarble.decode(data) == text


@pytest.mark.parametrize("count", [1, 4000])
@pytest.mark.parametrize(
    ("language", "encoding"), [("fr", "cp1252"), ("ja", "euc_jp"), ("de", "utf-8")]
)
def test_passages_of_iso_2022_jp_beside_eight_bit_text(language, encoding, count):
    head = "From list@example.org Tue Apr  6 09:31:07 2004\nSubject: Re: plots\n\n"
    letters = [(f"{head}{TEXTS[language]}\n\n" * count, encoding)]
    letters += [(f"{head}{TEXTS['ja']}\nOK です\n\n", "iso2022_jp"), letters[0]]
    data, text = joined(*letters)
    assert ungarble.decode(data) == text
    assert "iso2022_jp" in {place.encoding for place in ungarble.detect(data).damage}
    decoder = ungarble.Decoder()
    chunks = (decoder.decode(data[at : at + 999]) for at in range(0, len(data), 999))
    assert "".join(chunks) + decoder.decode(b"", final=True) == text


@pytest.mark.parametrize("sign", "¿¡¯·»°±Ä")
def test_a_rule_of_one_sign_is_no_part_in_another_encoding(sign):
    text = f"{TEXTS['pt']}\n{sign * 60}\n{TEXTS['fr']}\n" * 5
    found = ungarble.detect(text.encode("cp1252"))
    assert (found.encoding, found.damage) == ("cp1252", ())


@pytest.mark.parametrize("seed", range(12))
def test_rows_in_two_common_encodings_do_not_pass_for_a_rare_one(seed):
    rng = random.Random(seed)
    words = "Вулкан Москва Погода Река Город Письмо Работа Улица Школа Книга Дорога Окно"
    rows = [f"{number};{';'.join(rng.choices(words.split(), k=2))}\n" for number in range(300)]
    data = b"".join(row.encode("cp866" if rng.random() < 0.3 else "cp1251") for row in rows)
    assert ungarble.decode(data) == "".join(rows)
