import math

import pytest

from tests.mojibake.garbling import misread
from ungarble import diagnose, repair, repair_many

BALTIC = [
    "Jānis",
    "Mārtiņš",
    "Kārlis",
    "Pēteris",
    "Līga",
    "Dāvis",
    "Rūta",
    "Bērziņš",
    "Kalniņš",
    "Ozoliņa",
    "Krūmiņš",
    "Liepāja",
    "Rīga",
    "Jēkabpils",
    "Cēsis",
    "Jūrmala",
    "Rēzekne",
    "Kuldīga",
    "Māra",
    "Inguna",
    "Anna",
    "Ķekava",
    "Žanis",
    "Sēlija",
    "Tērvete",
    "Kārsava",
]
CHINESE = [
    "王伟",
    "李娜",
    "张敏",
    "刘洋",
    "陈静",
    "杨帆",
    "赵磊",
    "黄勇",
    "周杰",
    "吴艳",
    "徐涛",
    "孙丽",
    "马超",
    "朱琳",
    "胡军",
    "郭鹏",
    "欧阳明",
]


@pytest.mark.parametrize(("names", "actual"), [(BALTIC, "cp1257"), (CHINESE, "gbk")])
def test_neighbours_settle_short_cells(names, actual):
    garbled = [misread(name, actual, "latin-1") for name in names]
    assert repair_many(garbled) == names
    assert repair_many(names) == names


def test_what_is_no_text_passes_through_and_order_is_kept():
    values = iter(
        ["cafÃ© crÃ¨me", None, "", math.nan, "a\ntrÃ¨s\x1eb", "cafÃ© crÃ¨me", "H\0e\0l\0l\0o\0"]
    )
    assert repair_many(values) == [
        "café crème",
        None,
        "",
        math.nan,
        "a\ntrès\x1eb",
        "café crème",
        "Hello",
    ]
    assert repair_many([]) == []


@pytest.mark.parametrize(
    ("values", "message"),
    [("cafÃ©", r"use repair\(\)"), ([b"a"], "not bytes"), (["a", 3], "not int")],
)
def test_other_values_are_refused(values, message):
    with pytest.raises(TypeError, match=message):
        repair_many(values)


GIVEN, WANTED = ["cafÃ© crÃ¨me", None, "thé"], ["café crème", None, "thé"]


@pytest.mark.parametrize("dtype", [None, object, "string", "category"])
def test_pandas(dtype):
    pandas = pytest.importorskip("pandas")
    given, wanted = (pandas.Series(each, [7, 7, 3], dtype, "drink") for each in (GIVEN, WANTED))
    pandas.testing.assert_series_equal(repair_many(given), wanted)
    assert repair_many(pandas.Index(GIVEN[:1])).equals(pandas.Index(WANTED[:1]))
    with pytest.raises(TypeError, match="one column"):
        repair_many(given.to_frame())


@pytest.mark.parametrize("dtype", ["String", "Categorical"])
def test_polars(dtype):
    polars = pytest.importorskip("polars")
    found = repair_many(given := polars.Series("drink", GIVEN, getattr(polars, dtype)))
    assert (found.name, found.dtype, found.to_list()) == ("drink", given.dtype, WANTED)


def test_arrow():
    arrow = pytest.importorskip("pyarrow")
    for make in (
        arrow.array,
        lambda cells: arrow.array(cells, arrow.large_string()),
        lambda cells: arrow.array(cells).dictionary_encode(),
        lambda cells: arrow.array(cells, arrow.string_view()).dictionary_encode(),
        lambda cells: arrow.chunked_array([cells[:1], cells[1:]]),
    ):
        assert repair_many(make(GIVEN)).equals(make(WANTED))


@pytest.mark.parametrize(
    ("garbled", "hints", "text"),
    [
        ("Jânis Bçrziòð", {"language": "lv"}, "Jānis Bērziņš"),
        ("Rîga", {"language": "lv-LV"}, "Rīga"),
        ("Ýzmir", {"language": "tr"}, "İzmir"),
        ("ÀîÄÈ", {"encodings": ["gbk"]}, "李娜"),
        ("Ìèð", {"encodings": "windows-1251"}, "Мир"),
        ("cafÃ© crÃ¨me", {"language": "ru"}, "café crème"),
        ("Søren Müller", {"language": "lt"}, "Søren Müller"),
        ("cafÃ© crÃ¨me", {"encodings": ["cp1250"]}, "cafÃ© crÃ¨me"),
    ],
)
def test_hints(garbled, hints, text):
    assert repair(garbled, **hints) == diagnose(garbled, **hints).text == text
    assert repair_many([garbled], **hints) == [text]


def test_an_unknown_encoding_is_refused():
    with pytest.raises(ValueError, match="klingon"):
        repair("a", encodings=["klingon"])


@pytest.mark.parametrize("kind", ["string", "large_string", "string_view"])
def test_a_long_arrow_column_is_scanned_in_its_buffers(kind):
    pyarrow = pytest.importorskip("pyarrow")
    wanted = [f"Zoë {n}" if n % 3 else None if n % 2 else "plain" for n in range(70_000)]
    given = list(wanted)
    for at, garbled, text in [
        (5, "cafÃ© crÃ¨me", "café crème"),
        (32_769, r"Zo\u00c3\u00ab", r"Zo\u00eb"),
        (69_999, "Íîâàÿ ïàïêà", "Новая папка"),
    ]:
        given[at], wanted[at] = garbled, text
    column = pyarrow.array(given, kind).slice(2)
    repaired = repair_many(column)
    assert (repaired.type, repaired.to_pylist()) == (column.type, wanted[2:])
    assert repair_many(given) == wanted


@pytest.mark.parametrize("kind", ["string", "large_string"])
def test_any_slice_of_an_arrow_array_keeps_its_nulls(kind):
    pyarrow = pytest.importorskip("pyarrow")
    given, wanted = (pyarrow.array([*each, "", None] * 5, kind) for each in (GIVEN, WANTED))
    for start in range(len(given)):
        repaired = repair_many(given.slice(start, 11))
        repaired.validate(full=True)
        assert repaired.equals(wanted.slice(start, 11))
    assert repair_many(pyarrow.chunked_array([given[:0], given, given[1:2]])).to_pylist() == [
        *wanted.to_pylist(),
        None,
    ]


def test_a_few_cells_in_other_notations_are_found_in_a_long_column():
    given = [f"Zoë {number}" for number in range(3000)]
    wanted = list(given)
    for at, (garbled, text) in enumerate(
        [(r"caf\u00c3\u00a9", r"caf\u00e9"), ("T\udcfcr", "Tür")] * 70
    ):
        given[at * 21], wanted[at * 21] = f"{garbled} {at}", f"{text} {at}"
    assert repair_many(given) == wanted
