"""Labels and hints, weighed against the bytes."""

import itertools

import pytest

import ungarble
from tests.detection.texts import TEXTS
from ungarble.detection.priors import domain_of, model_languages

LABELS = [None, "iso-8859-1", "utf-8", "gb2312", "windows-1251", "None", "utf-16", "x-junk"]
DOUBTFUL = b"\xe8"  # a word of its own in several languages


def page(text, meta):
    tag = f'<meta charset="{meta}">' if meta else ""
    return f"<html><head>{tag}</head><body>{text}</body></html>"


@pytest.mark.parametrize(
    ("language", "encoding"),
    [("ru", "koi8_r"), ("fr", "utf-8"), ("fr", "cp1252"), ("ja", "cp932"), ("pl", "iso8859_2")],
)
def test_wrong_labels_are_overruled(language, encoding):
    for header, meta in itertools.product(LABELS, LABELS):
        text = page(TEXTS[language], meta)
        content_type = f"text/html; charset={header}" if header else "text/html"
        assert ungarble.decode(text.encode(encoding), content_type=content_type) == text


@pytest.mark.parametrize(
    ("language", "encoding", "label"),
    [("uk", "koi8_u", "koi8-r"), ("pl", "cp1250", "iso-8859-2"), ("zh", "gb18030", "big5")],
)
def test_the_label_of_a_close_relative_is_overruled(language, encoding, label):
    data, content_type = TEXTS[language].encode(encoding), f"text/plain; charset={label}"
    assert ungarble.decode(data, content_type=content_type) == TEXTS[language]
    assert ungarble.detect(data, content_type=content_type).basis == "content"


ONE_IDEOGRAPH = pytest.mark.xfail(reason="as 尼 in GBK, the two bytes outweigh a Cyrillic label")


@pytest.mark.parametrize(
    "encoding",
    [
        pytest.param("windows-1251", marks=ONE_IDEOGRAPH),
        "iso-8859-2",
        "iso-8859-7",
        pytest.param("koi8-r", marks=ONE_IDEOGRAPH),
    ],
)
def test_a_label_decides_where_the_bytes_cannot(encoding):
    data = b"\xc4\xe1" if encoding != "iso-8859-2" else b"\xe8as"
    found = ungarble.detect(data, content_type=f"text/plain; charset={encoding}")
    assert (found.label.lower(), found.basis) == (encoding, "header")


def test_basis_names_the_label_that_was_believed():
    data = page(TEXTS["ru"], "koi8-r").encode("koi8_r")
    assert ungarble.detect(data).basis == "document"
    assert ungarble.detect(data, content_type="text/html; charset=utf-8").basis == "document"
    assert ungarble.detect(data, content_type="text/html; charset=KOI8-R").basis == "header"
    assert ungarble.detect(page(TEXTS["ru"], "utf8").encode()).basis == "document"


def test_among_equal_readings_the_declared_one_gives_the_name():
    data = TEXTS["he"].encode("cp1255")
    found = ungarble.detect(data, content_type="text/plain; charset=iso-8859-8-i")
    assert (found.encoding, found.label) == ("iso8859_8", "ISO-8859-8-I")


@pytest.mark.parametrize(("tag", "text"), [("it", "è"), ("ru-RU", "и"), ("sl_SI.UTF-8", "č")])
def test_a_language_is_a_strong_prior(tag, text):
    assert ungarble.decode(b"da " + DOUBTFUL + b" ne", language=tag) == f"da {text} ne"


def test_weak_priors_shift_the_confidence():
    data = "час".encode("cp1251")

    def belief(**hints):
        found = ungarble.detect(data, **hints)
        readings = dict([(found.encoding, found.confidence), *found.alternatives])
        return readings.get("cp1251", 0)

    assert belief(url="https://example.ru/a.gr") > belief() > belief(url="example.gr:8080/?x=.ru")
    assert belief(content_language="ru, en") > belief() == belief(url="https://example.com")


def test_a_wrong_language_does_not_outweigh_a_sentence():
    assert ungarble.decode(TEXTS["ru"].encode("koi8_r"), language="fr") == TEXTS["ru"]


def test_only_the_listed_encodings_are_answered():
    russian = TEXTS["ru"].encode("koi8_r")
    assert ungarble.detect(russian, encodings=["cp1251", "KOI8-U"]).encoding == "koi8_u"
    assert ungarble.detect(b"plain", encodings=iter(["windows-1251"])).encoding == "cp1251"
    assert ungarble.detect(DOUBTFUL, encodings="koi8-r").confidence > 0.9
    assert ungarble.detect(b"\x1f\x8b\x08\0", encodings=["utf-8"]).encoding is None


@pytest.mark.parametrize("listed", ["utf-8", "cp1253", "ascii", "utf-16"])
def test_a_list_that_does_not_fit_lowers_the_confidence(listed):
    found = ungarble.detect(TEXTS["ru"].encode("koi8_r"), encodings=[listed])
    assert found.encoding.startswith(listed)
    assert found.confidence < 0.5


@pytest.mark.parametrize("encodings", [[], ["zlib"], ["utf-8", 5]])
def test_a_bad_list_is_refused(encodings):
    with pytest.raises(ValueError, match="encoding"):
        ungarble.detect(b"abc", encodings=encodings)


def test_tags_and_domains():
    assert model_languages("zh-TW, sr-Latn-RS,NO") == ["zh-Hant", "sr-Latn", "nb"]
    assert domain_of("http://user:pw@пример.рф./a") == "xn--p1ai"
