"""The search for prose reads only within its text. CI also runs this with a sanitizer."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.detection.texts import TEXTS
from ungarble.language.identify import evident_language
from ungarble.language.prose import best_stretches, excerpts

PIECES = ["<p>", " some words", "x", "Жук", "漢字", "😀", "\ud800", "\n", " ", " long" * 70]
PLACES = st.integers(-5, 1500)


@given(st.lists(st.sampled_from(PIECES)).map("".join), st.lists(st.tuples(PLACES, PLACES)))
def test_stretches_lie_within_the_text_and_a_span(text, spans):
    for _, start, end in best_stretches(text, spans):
        assert 0 <= start < end <= min(len(text), start + 280)
        assert any(first <= start and end <= last for first, last in spans)
        assert not set(text[start:end]) & set("<>\n")


def test_letters_count_by_their_kind_and_place():
    text = "<a href=x>one two three</a>Жук<b>漢字</b>someIdentifier"
    found = [(score, text[start:end]) for score, start, end in best_stretches(text, [(0, 99)])]
    assert found == [(12, "漢字"), (9, "Жук"), (8, "one two three")]


def test_long_prose_is_cut():
    assert best_stretches("ж" * 300, [(0, 300)]) == [(840, 0, 280), (57, 281, 300)]


@given(st.lists(st.sampled_from(PIECES)).map("".join), st.integers(1, 12), st.integers(1, 300))
def test_excerpts_are_few_short_parts_of_the_input(text, count, width):
    data = text.replace("\n", "").encode("utf-8", "ignore")
    found = excerpts(data, count, width).split(b"\n")
    assert len(found) <= count
    assert all(part in data and len(part) <= width for part in found)


@pytest.mark.parametrize("language", ["de", "fr", "ru", "ja", "el"])
def test_english_comments_do_not_hide_the_language_of_a_page(language):
    script = "<script>// Load the wide layout when there is room for it\nload();</script>\n" * 40
    page = f"{script}<p>{TEXTS[language]}</p>" * 3 + script
    assert evident_language(page.encode()) == language
