import csv

import pytest

from tests.corpus.samples import RUSSIAN, html, record
from ungarble.corpus import CorpusError, build
from ungarble.corpus.contexts import compiled


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


@pytest.mark.parametrize(
    ("pattern", "text", "found"),
    [
        ("кот", "Кот, котёл, скот и кот.", ["Кот", "кот"]),
        (r"(?s)кот\w*|пёс", "котёл, пёс, скот", ["котёл", "пёс"]),
        ("(?-i:Кот)", "Кот и кот", ["Кот"]),
        ("漁師", "朝は漁師たち", ["漁師"]),
        ("कर", "करो कर", ["कर"]),
    ],
)
def test_a_pattern_matches_whole_words_in_any_case(pattern, text, found):
    assert compiled(pattern).findall(text) == found


def test_contexts_and_counts_follow_the_corpus(tmp_path, out):
    pages = html(RUSSIAN, "cp1251"), html('=1+1\t"a" Туман<p>туман'), html("none")
    records = (record(f"http://a.test/{number}", page) for number, page in enumerate(pages))
    (tmp_path / "a.warc.gz").write_bytes(b"".join(records))
    assert build(tmp_path / "a.warc.gz", out, contexts="туман").matches == 3
    assert [row["count"] for row in table(out / "context-counts.tsv")] == ["1", "2", "0"]
    assert [(row["left"], row["match"], row["right"]) for row in table(out / "contexts.tsv")] == [
        ("Утром над рекой стоял", "туман", RUSSIAN.partition("туман")[2]),
        ('\'=1+1 "a"', "Туман", "туман"),
        ('\'=1+1 "a" Туман', "туман", ""),
    ]
    (tmp_path / "b.html").write_bytes(html(RUSSIAN))
    assert build(tmp_path / "b.html", out).matches == 4
    assert build([], out, contexts="none").matches == len(table(out / "contexts.tsv")) == 1


def test_a_users_own_table_is_not_overwritten(tmp_path, out):
    build([], out)
    (out / "contexts.tsv").write_text("mine")
    with pytest.raises(CorpusError, match="would be overwritten"):
        build([], out, contexts="a")
