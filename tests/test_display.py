import os
import subprocess
import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ungarble.display import clip, escape, pad, shell_word, whole_percent, width


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("café 日本 \\", "café 日本 \\"),
        ("a\tb\n", r"a\tb\n"),
        ("\x1b[2J\x9b", r"\x1b[2J\x9b"),
        ("a\N{RIGHT-TO-LEFT OVERRIDE}b", r"a\u202eb"),
        ("caf\udce9", r"caf\xe9"),
        ("می\N{ZERO WIDTH NON-JOINER}روم", "می\N{ZERO WIDTH NON-JOINER}روم"),
    ],
)
def test_escape(text, shown):
    assert escape(text) == shown


@given(st.text(st.characters()))
def test_nothing_escaped_can_steer_a_terminal(text):
    for character in escape(text):
        assert unicodedata.category(character) not in ("Cc", "Cs", "Zl", "Zp")
        assert unicodedata.bidirectional(character)[:2] not in ("LR", "RL", "PD", "FS")


@pytest.mark.parametrize(("text", "columns"), [("abc", 3), ("日本", 4), ("e\u0301", 1), ("ｱ", 1)])
def test_width(text, columns):
    assert width(text) == columns


@given(st.text().map(escape), st.integers(3, 20))
def test_clipped_and_padded_text_fills_its_cell_exactly(text, columns):
    assert width(pad(clip(text, columns), columns)) == columns


def test_percentages_never_round_up_to_look_safe():
    assert [whole_percent(p) for p in (0.29, 0.8999, 0.9, 0.999, 1.0)] == [29, 89, 90, 99, 100]


def test_quoted_words_pass_through_the_systems_shell():
    words = [
        "a.txt",
        "",
        "my file",
        "R&D(1),a;b^c",
        "it's",
        "*.csv",
        'a "b" & c',
        "C:\\a b\\",
        "é ж",
    ]
    echo = [sys.executable, "-c", "import sys; print(ascii(sys.argv[1:]))", *words]
    shown = subprocess.check_output(" ".join(map(shell_word, echo)), shell=True, text=True)
    assert shown.strip() == ascii(words)


@pytest.mark.parametrize(
    ("word", "quoted"),
    [("site\\é.html", "site\\é.html"), ("R&D.txt", '"R&D.txt"'), ("a b\\", '"a b\\\\"')],
)
def test_windows_gets_double_quotes(word, quoted, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(os, "name", "nt")
        shown = shell_word(word)
    assert shown == quoted
