"""The readers, cleaning and screening that make the training text."""

import struct
import zipfile
from pathlib import Path

import pytest

from training.sources import readers, words
from training.sources.cleaning import LONGEST_LINE, clean_sentences
from training.sources.languages import LANGUAGES, tag_of_locale
from training.sources.screening import Screen
from training.sources.sentences import gather_sentences


@pytest.mark.parametrize(
    ("passage", "expected"),
    [
        ("Die '''Seite''' [[Hilfe:$1|öffnen]]", ["Die Seite öffnen"]),
        ("$1 {{PLURAL:$1|změna|změny}} v {{SITENAME}}.", ["změna v."]),
        ("<b>Größe</b> von „%1$s“ &amp; { $name } mehr", ["Größe von & mehr"]),
        ("~Öffnen", ["Öffnen"]),
        ("開く(_O)", ["開く"]),
        ("C’est «\N{NO-BREAK SPACE}ça » – oui. Très bien!", None),
        ("晴れです。「雨だ。」と言った。", ["晴れです。", "「雨だ。」と言った。"]),
        ("cafe\N{COMBINING ACUTE ACCENT}\N{LEFT-TO-RIGHT MARK}", ["café"]),
        ("cafÃ© au lait", []),
        ("width = 3", []),
    ],
)
def test_cleaning(passage: str, expected: list[str] | None) -> None:
    sentences = list(clean_sentences(passage))
    if expected is None:  # Typography is kept: only split.
        assert len(sentences) == 2
        assert " ".join(sentences) == passage
    else:
        assert sentences == expected


def test_text_without_full_stops_is_split_at_spaces() -> None:
    lines = list(clean_sentences("ภาษาไทย " * 200))
    assert lines
    assert all(len(line) <= LONGEST_LINE for line in lines)


@pytest.mark.parametrize(
    ("tag", "line", "accepted"),
    [
        ("de", "Datei öffnen", True),
        ("de", "Hanseatic", False),
        ("de", "Open file", False),
        ("de", "Wählen Sie the Datei and mehr", False),
        ("de", "Das Wort слово", False),
        ("ru", "Открыть файл PDF", True),
        ("ru", "Otkryt", False),
        ("ru", "Д\N{LATIN SMALL LETTER P}угую работу", False),
        ("hu", "elsõ", False),
        ("zh", "打开 Firefox 窗口", True),
        ("zh", "開いてください", False),
    ],
)
def test_screening(tag: str, line: str, accepted: bool) -> None:
    assert Screen(LANGUAGES[tag], {"Hanseatic"}, {"open", "file"}).accepts(line) is accepted


@pytest.mark.parametrize(
    ("locale", "tag"),
    [
        ("pt_BR", "pt"),
        ("zh_TW", "zh-Hant"),
        ("sr@latin", "sr-Latn"),
        ("en@shaw", None),
        ("kk-arab", None),
        ("qqq", None),
    ],
)
def test_locales(locale: str, tag: str | None) -> None:
    assert tag_of_locale(locale) == tag


def test_wordfreq_normalisation_is_undone() -> None:
    assert words.serbian_cyrillic("ljubičanje") == "љубичање"
    assert words.with_final_sigma("σασ") == "σας"
    assert words.sharp_s_spellings({"straße": 3, "daß": 1, "dass": 9}) == {"strasse": "straße"}


def test_wordfreq_never_stands_in_a_nearby_language(tmp_path: Path) -> None:
    assert words.gather_words(tmp_path, LANGUAGES["af"], ["Môre"]) == [("môre", 1.0)]


def test_splitting_by_dictionary() -> None:
    assert list(words.split_by_dictionary("ภาษาไทยๆดี", {"ภา", "ภาษา", "ไทย"})) == ["ภาษา", "ไทย"]


def test_gettext(tmp_path: Path) -> None:
    forms = "día\0días".encode()
    header = struct.pack("<5I", 0x950412DE, 0, 1, 20, 28)
    path = tmp_path / "es.mo"
    path.write_bytes(header + struct.pack("<4I", 3, 36, len(forms), 39) + b"day" + forms)
    assert list(readers.read_gettext(path)) == ["día", "días"]


def test_qt(tmp_path: Path) -> None:
    message = b"\x03\0\0\0\x06" + "día".encode("utf-16-be") + b"\x06\0\0\0\x03day\x01"
    path = tmp_path / "es.qm"
    path.write_bytes(bytes(16) + struct.pack(">BI", 0x69, len(message)) + message)
    assert list(readers.read_qt(path)) == ["día"]


def test_firefox(tmp_path: Path) -> None:
    path = tmp_path / "es.xpi"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("a.ftl", "# note\nday = Día\n  .accesskey = D\n  *[other] Días\n")
    assert list(readers.read_firefox(path)) == ["Día", "Días"]


def test_legacy_encoded_files_are_not_read(tmp_path: Path) -> None:
    path = tmp_path / "latin-1.txt"
    path.write_bytes("día".encode("latin-1"))
    assert list(readers.read_lines(path)) == []


def test_sentences_are_gathered_by_locale_and_deduplicated(tmp_path: Path) -> None:
    folder = tmp_path / "klavaro/usr/share/klavaro"
    folder.mkdir(parents=True)
    (folder / "pt_BR.paragraphs").write_text("Olá mundo. Até logo.", encoding="utf-8")
    (folder / "pt_PT.paragraphs").write_text("Olá mundo.", encoding="utf-8")
    (folder / "es.paragraphs").write_text("Adiós.", encoding="utf-8")
    portuguese = LANGUAGES["pt"]
    lines = gather_sentences(tmp_path, portuguese, Screen(portuguese, set(), set()))
    assert sorted(lines) == ["Até logo.", "Olá mundo."]
