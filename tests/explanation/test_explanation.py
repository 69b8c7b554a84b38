import base64
import gzip
import io
import json
import os
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ungarble
from ungarble import explain
from ungarble.charsets.registry import CHARSETS
from ungarble.display import width
from ungarble.explanation import explain_file

RUSSIAN = "Сегодня утром мы долго гуляли по городу и говорили о новых книгах."
CHINESE = "我们明天上午在会议室讨论这个项目的下一步计划，请大家准时参加。"
FRENCH = "L'été dernier, nous étions très heureux près de la forêt."


def page(text, encoding, meta=None):
    tag = f'<meta charset="{meta}">' if meta else ""
    return f"<html>\n<head>{tag}</head>\n<p>{text}</p>\n".encode(encoding)


def verdicts(explanation):
    return [(claim.declaration.kind, claim.verdict) for claim in explanation.claims]


def codes(explanation):
    return [fix.code for fix in explanation.fixes]


def test_a_wrong_header_and_a_wrong_meta():
    data = page(RUSSIAN, "cp1251", "koi8-r")
    explanation = explain(data, content_type="text/html; charset=utf-8")
    header, meta = explanation.as_dict()["declarations"]
    assert (header["verdict"], header["reason"]) == ("overruled", "line 3 is not valid UTF-8")
    assert (meta["verdict"], meta["line"], meta["offset"]) == ("overruled", 2, data.index(b"<meta"))
    assert [each.encoding for each in explanation.candidates[:3]] == ["cp1251", "utf-8", "koi8_r"]
    assert explanation.words[0].texts[:3] == ("Сегодня", "\ufffd" * 7, "яЕЦНДМЪ")
    assert (explanation.browser.outcome, explanation.browser.obeys) == ("garbled", "header")
    screen = str(explanation)
    assert "Content-Type: text/html; charset=windows-1251" in screen
    assert 'on line 2, change "koi8-r" to "windows-1251"' in screen
    assert "the language is Russian" in screen


def test_a_well_labelled_page_needs_nothing():
    explanation = explain(page(RUSSIAN, "utf-8", "utf-8"), content_type="text/html; charset=UTF-8")
    assert verdicts(explanation) == [("header", "believed"), ("meta", "agrees")]
    assert (explanation.browser.outcome, explanation.fixes) == ("right", ())


def test_a_byte_order_mark_outranks_the_header():
    explanation = explain(RUSSIAN.encode("utf-8-sig"), content_type="text/plain; charset=koi8-r")
    assert verdicts(explanation) == [("bom", "believed"), ("header", "overruled")]
    assert explanation.excerpts[0].marked == b"\xef\xbb\xbf"
    assert explanation.browser.outcome == "right"


@pytest.mark.parametrize(
    ("label", "verdict"), [("None", "ignored"), ("zlib", "ignored"), ("win-1251", "believed")]
)
def test_labels_that_browsers_do_not_know_are_to_be_changed(label, verdict):
    explanation = explain(page(RUSSIAN, "cp1251", label))
    assert verdicts(explanation) == [("meta", verdict)]
    assert (explanation.browser.outcome, codes(explanation)) == ("guesses", ["relabel"])


def test_a_rare_label_is_not_called_wrong():
    assert explain(page("Þórður á Íslandi", "cp861", "cp861")).claims[0].verdict == "believed"


def test_a_label_outside_the_allowed_encodings():
    explanation = explain(page(RUSSIAN, "cp1251", "cp1251"), encodings=iter(["koi8-r"]))
    assert "allowed" in explanation.claims[0].reason


def test_a_meta_that_browsers_do_not_reach():
    data = b"<html><body><p>" + b"word " * 300 + page(RUSSIAN, "utf-8", "utf-8")
    explanation = explain(data)
    assert explanation.browser.outcome == "guesses"
    assert [fix.snippet for fix in explanation.fixes] == ['<meta charset="UTF-8">']


def test_a_page_that_browsers_cannot_read_is_converted_and_relabelled():
    explanation = explain(page(CHINESE, "hz", "hz-gb-2312"))
    assert (explanation.browser.outcome, explanation.browser.encoding) == ("garbled", "replacement")
    assert codes(explanation) == ["convert", "relabel"]
    assert '"UTF-8"' in explanation.fixes[1].advice


def test_only_the_words_that_differ_are_compared():
    text = "Mój ojciec mówi, że jutro będzie ładna pogoda i pójdziemy do lasu."
    explanation = explain(text.encode("cp1250"), content_type="text/plain; charset=iso-8859-1")
    assert [word.texts[:2] for word in explanation.words] == [
        ("że", "¿e"),
        ("będzie", "bêdzie"),
        ("ładna", "³adna"),
    ]


def test_the_deciding_bytes_are_those_that_tell_the_closest_rival_apart():
    lines = "Το αρχείο δεν βρέθηκε στον δίσκο.\n" * 3000 + "Άκυρο"
    explanation = explain(
        lines.encode("iso8859_7"),
        encodings=["iso8859_7"],
        content_type="text/plain; charset=windows-1253",
    )
    [excerpt] = explanation.excerpts
    assert (excerpt.line, excerpt.marked) == (3001, b"\xb6")


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_late_word_has_its_line_and_offset(line_end):
    plain = f"plain text{line_end}".encode() * 30_000
    explanation = explain(plain + FRENCH.encode("cp1252"))
    [excerpt] = explanation.excerpts
    assert (excerpt.line, excerpt.offset, excerpt.marked) == (30_001, len(plain) + 2, b"\xe9")
    assert (explanation.words[0].line, explanation.words[0].texts[0]) == (30_001, "L'été")


def test_lines_of_wide_text_are_counted_in_characters():
    data = "上海\r\n上海\r\n上海".encode("utf-16") + b"x"  # 上 holds the byte of a line feed
    assert [(each.role, each.line) for each in explain(data).excerpts] == [
        ("bom", 1),
        ("damaged", 3),
    ]


def test_a_cut_character():
    explanation = explain(CHINESE.encode()[:-1])
    assert explanation.excerpts[0].marked == "。".encode()[:-1]
    assert "cut off" in explanation.excerpts[0].meaning
    assert explanation.words[0].texts[0].startswith(CHINESE[:10])
    assert "damage" in codes(explanation)


def test_mixed_encodings():
    data = f"{FRENCH}\n{FRENCH}\n".encode() + FRENCH.encode("cp1252")
    explanation = explain(data, content_type="text/plain; charset=utf-8")
    assert (explanation.excerpts[0].role, explanation.excerpts[0].line) == ("damaged", 3)
    assert (explanation.browser.outcome, codes(explanation)) == ("garbled", ["convert"])
    assert "parts are in windows-1252" in str(explanation)


@pytest.mark.parametrize(
    ("data", "headline"),
    [(gzip.compress(b"text"), "This is gzip data, not text."), (b"", "This is empty.")],
)
def test_input_without_text(data, headline):
    assert str(explain(data)).splitlines()[0] == headline


def test_str_is_refused_as_detect_refuses_it():
    with pytest.raises(TypeError, match="not str"):
        explain("text")


def test_files_pipes_and_buffers_agree():
    data = page(RUSSIAN, "cp1251", "utf-8")
    expected = explain(data).as_dict()
    assert explain(bytearray(data)).as_dict() == expected
    file = io.BytesIO(b"skipped" + data)
    file.seek(len(b"skipped"))
    assert explain_file(file).as_dict() == expected
    reader, writer = os.pipe()
    os.write(writer, data)
    os.close(writer)
    with open(reader, "rb") as pipe:
        assert explain_file(pipe).as_dict() == expected


def test_a_large_file_is_not_held_in_memory(tmp_path):
    size = 40_000_000
    path = tmp_path / "large"
    path.write_bytes(b"plain row\n" * (size // 10) + RUSSIAN.encode("cp1251"))
    tracemalloc.start()
    with path.open("rb") as file:
        explanation = explain_file(file)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert explanation.words[0].line == size // 10 + 1
    assert peak < size / 2


def check(data, **hints):
    explanation = explain(data, **hints)
    assert explanation.detection == ungarble.detect(data, **hints)
    assert json.loads(json.dumps(explanation.as_dict())) == explanation.as_dict()
    for each in explanation.excerpts:
        row = each.before + each.marked + each.after
        assert data.startswith(row, each.offset - len(each.before))
    screen = str(explanation)
    assert all(
        line.replace("\u200c", "").replace("\u200d", "").isprintable()
        for line in screen.split("\n")
    )
    return screen.split("\n")


labels = st.sampled_from([charset.label for charset in CHARSETS]) | st.text(max_size=8)


@settings(max_examples=400)
@given(
    st.sampled_from([RUSSIAN, CHINESE, FRENCH, "\x1b[2J\u202e\x9b"]) | st.text(),
    st.sampled_from([charset.name for charset in CHARSETS]),
    st.binary(max_size=6),
    st.none() | labels,
    st.none() | labels,
)
def test_any_input_is_explained_in_printable_text(text, encoding, junk, meta, header):
    tag = f'<meta charset="{meta}">' if meta else ""
    data = (tag + text).encode(encoding, "ignore") + junk
    check(data, content_type=header and f"text/html; charset={header}")


def test_reported_cases_fit_one_screen(shared_data):
    for line in (shared_data / "reports.jsonl").read_text("utf-8").splitlines():
        case = json.loads(line)
        lines = check(base64.b64decode(case["data_b64"]), content_type=case["content_type"])
        assert len(lines) <= 30, case["id"]
        assert max(map(width, lines)) <= 80, case["id"]


def test_a_label_of_mixed_input_is_not_said_to_fit_it():
    data = b"\xef\xbb\xbf" + "Сегодня утром мы долго гуляли по городу.".encode("cp1251")
    assert ungarble.explain(data).claims[0].reason == "it holds for a part only"


def test_a_header_may_be_bytes():
    explanation = ungarble.explain(b"plain", content_type=b"text/plain; charset=koi8-r")
    assert explanation.claims[0].declaration.label == "koi8-r"
