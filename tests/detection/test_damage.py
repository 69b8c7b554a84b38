"""Cuts, stray bytes and mixed encodings do not flip the answer, and are reported."""

import io
import random

import pytest

import ungarble
from tests.detection.texts import CASES, TEXTS
from ungarble.charsets.registry import BY_NAME

MULTI = [("zh", "gb18030"), ("zh-Hant", "cp950"), ("ja", "euc_jp"), ("ko", "cp949")]
MULTI += [(language, "utf-8") for language in ("zh", "th")]


@pytest.mark.parametrize(("language", "encoding"), MULTI)
def test_a_character_cut_at_either_end(language, encoding):
    text = TEXTS[language].rstrip(".")
    data = text.encode(encoding)[1:-1]
    found = ungarble.detect(data)
    assert found.agrees_with(BY_NAME[encoding])
    assert ungarble.decode(data).strip("\ufffd").endswith(text[8:-1])
    assert found.damage[-1][1:] == (len(data), None)


@pytest.mark.parametrize("encoding", ["gb18030", "utf-8"])
def test_text_after_a_cut_start_is_read_in_step(encoding):
    data = TEXTS["zh"].encode(encoding)[1:]
    assert ungarble.decode(data).lstrip("\ufffd") == TEXTS["zh"][1:]
    assert ungarble.detect(data).damage[0] == (0, 1, None)


@pytest.mark.parametrize(("language", "encoding"), [c for c in CASES if c[0] not in ("en", "de")])
def test_a_few_stray_bytes(language, encoding):
    line = (TEXTS[language] + "\n").encode(encoding)
    data = line * 6 + b"\x81\n" + line * 6 + b"\xff\n" + line
    lines = ungarble.decode(data).split("\n")
    assert lines.count(TEXTS[language]) == 13


@pytest.mark.parametrize(
    ("language", "encoding"),
    [("fr", "cp1252"), ("ru", "cp1251"), ("ja", "cp932"), ("zh", "gb18030"), ("cs", "iso8859_2")],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("count", [3, 4000])
def test_lines_in_another_encoding(language, encoding, line_end, count):
    line = TEXTS[language] + line_end
    for main, other in (("utf-8", encoding), (encoding, "utf-8")):
        head = line.encode(main) * count
        data = head + line.encode(other)
        found = ungarble.detect(data)
        assert ungarble.decode(data) == line * (count + 1)
        assert line.encode(main).decode(found.encoding) == line
        [place] = found.damage
        assert place.start >= len(head)
        assert data[place.start : place.end].decode(place.encoding) in line


def test_stray_legacy_signs_within_a_line_of_utf8():
    data = "Très bien, ".encode() + b"it\x92s \xa35" + " — déjà payé".encode()
    assert ungarble.decode(data) == "Très bien, it’s £5 — déjà payé"


def test_a_broken_character_is_not_read_as_legacy():
    line = TEXTS["fr"].encode()
    assert ungarble.decode(line + b"\nun caf\xc3\n" + line).split("\n")[1] == "un caf\ufffd"


def test_legacy_text_behind_a_utf8_mark():
    assert ungarble.decode(b"\xef\xbb\xbf" + TEXTS["ru"].encode("cp1251")) == TEXTS["ru"]


@pytest.mark.parametrize(
    ("language", "encoding", "lines"),
    [
        ("zh", "gb18030", ["茅", "谢谢", "什么", "小学", "谢谢" * 8]),
        ("ko", "cp949", ["창(&W)", "책", "처치"]),
        ("uk", "cp1251", ["Ні", "Ці", "Ті"]),
        ("cs", "cp1250", ["VÝŠE", "TĚŽKO"]),
        ("pl", "iso8859_2", ["PÓŁKA"]),
    ],
)
def test_lines_that_are_utf8_by_chance_stay_legacy(language, encoding, lines):
    assert all("\ufffd" not in line.encode(encoding).decode("utf-8", "replace") for line in lines)
    text = "\n".join([TEXTS[language], *lines, TEXTS[language]])
    assert ungarble.decode(text.encode(encoding)) == text


@pytest.mark.parametrize("start", ["的\n", "日本語の文章です。これは表示のテストa"])
def test_sound_text_is_not_taken_for_cut(start):
    text = start + TEXTS["zh"] * 40
    assert ungarble.decode(text.encode("gb18030")) == text


def test_characters_that_only_browsers_know():
    data = TEXTS["ja"].encode("euc_jp") + b"\xad\xa1"
    assert ungarble.decode(data) == TEXTS["ja"] + "①"
    assert ungarble.detect(data).damage == ((len(data) - 2, len(data), "euc_jis_2004"),)


def test_errors_applies_to_what_nothing_explains():
    data = TEXTS["ru"].encode() + b"\xd0"
    assert ungarble.decode(data, errors="ignore") == TEXTS["ru"]
    with pytest.raises(UnicodeDecodeError) as caught:
        ungarble.decode(b"\xef\xbb\xbf" + data, errors="strict")
    assert caught.value.start == len(data) + 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be", "gb18030", "iso2022_kr"])
def test_blocks_of_a_large_input_add_no_damage(encoding):
    rng = random.Random(encoding)
    letters = TEXTS["ko"] if encoding == "iso2022_kr" else TEXTS["zh"] + "😀😀😀"
    text = "".join(letters[rng.randrange(9) :] + rng.choice(["", "\n"]) for _ in range(12_000))
    found = ungarble.detect(text.encode(encoding))
    assert (found.encoding, found.damage) == (encoding, ())


def test_the_list_of_damage_is_bounded():
    data = (TEXTS["fr"].encode() + b"\nd\xe9j\xe0\n" + TEXTS["fr"].encode() + b"\n") * 5000
    assert len(ungarble.detect(data).damage) == 1000


@pytest.mark.parametrize("count", [1500, 8000])
@pytest.mark.parametrize("language", ["ru", "en"])
def test_utf16_that_lost_a_byte_is_doubted(language, count):
    data = ((TEXTS[language] + "\r\n") * count).encode("utf-16")
    assert ungarble.detect(data[:70_001] + data[70_002:]).confidence < 0.9


@pytest.mark.parametrize("count", [5, 60, 3000])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("extra", [b"", b"?!"], ids=["lost", "gained"])
def test_a_byte_more_or_less_in_utf16_spoils_only_its_line(extra, encoding, ending, count):
    lines = [f"{number} {TEXTS['ru'][:60]}" for number in range(count)]
    whole = "".join(line + ending for line in lines).encode(encoding)
    at = len("".join(line + ending for line in lines[:2]).encode(encoding)) + 41
    data = whole[:at] + extra + whole[at + 1 :]
    text = ungarble.decode(data)
    read = text.split(ending)
    assert read[:2] + read[3:] == [*lines[:2], *lines[3:], ""]
    assert ungarble.open(io.BytesIO(data), newline="").read() == text
    found = ungarble.detect(data)
    assert (found.encoding, found.confidence) == (encoding, 0)
    assert at < found.damage[-1].end < at + 130


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_that_is_only_cut_short_keeps_its_byte_order(encoding):
    text = "我們約好了明天早上 6 點在車站見面，然後一起去 Taipei 看朋友，晚上 9 點再回家。" * 2
    assert ungarble.decode(text.encode(encoding)[:-1]) == text[:-1] + "\ufffd"


@pytest.mark.parametrize(
    ("before", "stray", "after"),
    [
        pytest.param(
            "", b"\x81", "Größe: 5 MB", marks=pytest.mark.xfail(reason="81 47 is ； in Shift_JIS")
        ),
        ("", b"\x81", "São Paulo"),
        ("naïve résumé of José", b"\xff", ""),
        ("", b"\x81", "Žluťoučký kůň"),
    ],
)
def test_a_stray_byte_takes_no_character_of_utf8_with_it(before, stray, after):
    assert ungarble.decode(before.encode() + stray + after.encode()) == f"{before}\ufffd{after}"


def test_a_stray_byte_that_may_be_a_letter_may_also_be_damage():
    found = ungarble.detect(b"\x81" + "naïve résumé of José".encode())
    assert found.encoding == "utf-8" and found.confidence < 0.9
    assert not found.plan.parts or "utf-8" in dict(found.alternatives)


@pytest.mark.parametrize("word", ["don’t", "£20", "señor", "20 °C"])
def test_one_legacy_character_that_makes_sense_beside_utf8_is_read(word):
    assert ungarble.decode("Größe: ".encode() + word.encode("cp1252")) == f"Größe: {word}"


def test_fields_of_utf8_that_are_cut_inside_a_character_stay_utf8():
    words = TEXTS["ru"].split()
    cells = (" ".join(random.Random(seed).sample(words, 4)).encode() for seed in range(3000))
    data = b"".join(b"7;%b;%b\r\n" % (cell, cell[:21]) for cell in cells)
    assert ungarble.decode(data) == data.decode("utf-8", "replace")
