"""Rare encodings, and "none of these"."""
# ruff: noqa: E501

import pickle
from random import Random

import pytest

import ungarble
from tests.detection.texts import TEXTS
from ungarble.charsets.registry import BY_NAME, RARE_CHARSETS
from ungarble.convert import convert_file
from ungarble.detection.rare_encodings import RARE_ENCODINGS

# Model-written.
KAZAKH = "Бүгін ауа райы өте жақсы, сондықтан біз балалармен бірге тауға шығамыз. Кешке қарай үйге қайтып, әжеміздің дәмді бауырсағын жейміз."
VIETNAMESE = "Sáng mai chúng tôi sẽ đi thăm gia đình và bạn bè ở quê. Buổi chiều mọi người cùng nhau ra chợ mua trái cây rồi trở về thành phố."
ICELANDIC = "Við fórum í gönguferð um fjörðinn í gær og sáum þrjá hvali. Þetta var skemmtilegur dagur þó að veðrið væri leiðinlegt."
RARE = {
    "kz1048": KAZAKH,
    "ptcp154": KAZAKH,
    **dict.fromkeys(("tcvn3", "vni", "viscii"), VIETNAMESE),
    **dict.fromkeys(("cp861", "mac_iceland", "cp871"), ICELANDIC),
    "cp1125": TEXTS["uk"] + " Її сусідка пекла пироги з вишнями і розповідала цікаві історії.",
    "mik": "Утре сутринта ще пътуваме до морето, за да прекараме там цялата седмица с приятелите си.",
    "armscii_8": "Վաղը առավոտյան մենք գնալու ենք գյուղ, որպեսզի տեսնենք մեր տատիկին և պապիկին։".replace("և", "եւ"),
    **dict.fromkeys(("georgian_ps", "georgian_academy"), "ხვალ დილით სოფელში მივდივართ, რომ ბებია და ბაბუა მოვინახულოთ და ყურძენი დავკრიფოთ."),
    "cp720": TEXTS["ar"].replace("،", ","),
    **dict.fromkeys(("cp869", "cp875"), TEXTS["el"]),
    **dict.fromkeys(("kamenicky", "iso6937"), TEXTS["cs"]),
    "mazovia": TEXTS["pl"],
    "cwi": "A Fő utcai könyvtárban hétfőtől új, gyönyörű kiállítás nyílik. Írók és költők műveiből is felolvasnak. Ősszel újra várjuk Önöket.",
    **dict.fromkeys(("cp771", "cp774"), TEXTS["lt"]),
    "cp870": TEXTS["cs"],
    "cp1025": TEXTS["ru"],
    **dict.fromkeys(("hp_roman8", "ansel", "cp297"), TEXTS["fr"]),
    "cp273": TEXTS["de"],
    "cp277": TEXTS["da"],
    "cp1026": TEXTS["tr"],
    "cp424": TEXTS["he"],
    "cp1047": "int first(int rows[]) { return rows[0] + rows[1]; }\nint second(int rows[]) { return rows[2]; }\n",
    "cp1140": "The price of the ticket is €25 for adults and €10 for children under twelve.",
    "euc_jis_2004": "きのう図書館で森鷗外の小説を借りて、夜おそくまで読んでいました。",
    "shift_jis_2004": "きのう図書館で、剝がれた表紙の古い小説を借りて、﨟たけた人の話を読みました。俱",
    "cesu_8": "Поздравляем с праздником 🎉 и желаем удачи 🍀",
}  # fmt: skip


@pytest.mark.parametrize("name", RARE)
def test_a_rare_encoding_is_detected(name):
    assert ungarble.decode(RARE[name].encode(name)) == RARE[name]


@pytest.mark.parametrize("name", RARE)
@pytest.mark.parametrize("hint", ["content_type", "encodings"])
def test_a_rare_encoding_that_is_named_is_sure(name, hint):
    value = [name] if hint == "encodings" else f"text/plain; charset={BY_NAME[name].label}"
    found = ungarble.detect(RARE[name].encode(name), **{hint: value})
    assert (found.encoding, found.confidence > 0.9) == (name, True)
    assert found.basis == ("header" if hint == "content_type" else "content")


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("cp1125", "Виберіть потрібний рахунок зі списку"),
        ("kz1048", "Директор Нұрлан Қасымұлы, Өскемен қаласы"),
    ],
)
def test_a_few_words_tell_a_rare_twin(name, line):
    text = f"{TEXTS['ru']}\n" * 20 + f"{line}\n" + f"{TEXTS['ru']}\n" * 20
    assert ungarble.decode(text.encode(name)) == text


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("cp866", "Заўтра ўвечары мы пойдзем у госцi да сяброў, бо ў iх нарадзiўся сын."),
        ("cp1251", TEXTS["uk"]),
        ("cp1251", "Ђаци ће сутра ујутру поћи на излет, а њихови родитељи чекају код куће."),
    ],
)
def test_a_common_code_page_is_not_taken_for_its_twin(name, line):
    found = ungarble.detect((f"{line}\n" * 12).encode(name))
    assert (found.encoding, found.confidence > 0.9) == (name, True)


def test_a_wrong_rare_label_is_overruled():
    data = (TEXTS["ru"] * 2).encode("koi8_r")
    found = ungarble.detect(data, content_type="text/plain; charset=kz-1048")
    assert (found.encoding, found.basis) == ("koi8_r", "content")


def test_a_rare_encoding_is_found_in_a_large_file():
    text = "id,value\n" * 40_000 + f"{KAZAKH}\n" * 3 + "id,value\n" * 40_000
    assert ungarble.decode(text.encode("kz1048")) == text


def test_utf7_is_read_only_under_its_header():
    data = "Grüße aus Köln".encode("utf-7")
    assert ungarble.decode(data, content_type="text/plain; charset=utf-7") == "Grüße aus Köln"
    assert ungarble.detect(b"<meta charset=utf-7>" + data).encoding == "ascii"


@pytest.mark.parametrize("text", ["a@b@c@d@e@f", "@@@@@@@@", "user@host@domain@relay"])
def test_ascii_with_many_at_signs_is_not_ebcdic(text):
    assert ungarble.decode(text.encode()) == text


def scrambled(text, seed):
    """As if in a table that nobody has published."""
    letters = sorted({char for char in text if not char.isascii()})
    places = Random(seed).sample(range(0xA1, 0xFF), len(letters))
    return text.translate(dict(zip(map(ord, letters), places, strict=True))).encode("latin-1")


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("text", [KAZAKH, VIETNAMESE, TEXTS["el"] + TEXTS["ru"][:40], TEXTS["cs"]])
def test_an_unknown_table_is_doubted_but_still_named(text, seed):
    found = ungarble.detect(scrambled(text, seed))
    assert found.encoding is not None
    assert found.confidence < 0.9


def test_none_of_these_is_explained_and_left_alone(tmp_path):
    data = scrambled(KAZAKH * 2, 0)
    found = pickle.loads(pickle.dumps(ungarble.detect(data)))
    assert found.none_of_these > 0.9 > found.confidence
    assert "no known encoding gives sensible text" in " ".join(
        str(ungarble.explain(data)).lower().split()
    )
    (path := tmp_path / "unknown.txt").write_bytes(data)
    outcome = convert_file(path)
    assert (outcome.status, path.read_bytes()) == ("doubtful", data)
    assert "no known encoding" in outcome.reason


def test_every_rare_table_has_a_prior():
    tables = {charset.name for charset in RARE_CHARSETS if charset.is_code_page or charset.composes}
    assert tables <= set(RARE_ENCODINGS) <= set(BY_NAME)
