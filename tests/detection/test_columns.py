import math
import struct
from pathlib import Path

import pytest

import ungarble
from ungarble import decode_many

CHINESE = [
    "王伟",
    "李娜",
    "张敏",
    "刘洋",
    "陈静",
    "杨帆",
    "赵磊",
    "图片",
    "学校",
    "会议记录",
    "工作计划",
]
RUSSIAN = [
    "Иван",
    "Ян",
    "Ольга",
    "Пётр",
    "Москва",
    "Уфа",
    "Екатеринбург",
    "Александр",
    "Юг",
    "Мария",
]
LATVIAN = [
    "Jānis",
    "Mārtiņš",
    "Kārlis",
    "Pēteris",
    "Līga",
    "Rūta",
    "Bērziņš",
    "Liepāja",
    "Rīga",
    "Cēsis",
    "Anna",
]


def encoded(texts, codec):
    return [text.encode(codec) for text in texts]


@pytest.mark.parametrize(
    ("texts", "codec"),
    [
        (CHINESE, "gbk"),
        (RUSSIAN, "cp1251"),
        (RUSSIAN, "cp866"),
        (LATVIAN, "cp1257"),
        (CHINESE, "utf-8"),
    ],
)
def test_short_values_are_read_with_their_neighbours(texts, codec):
    assert decode_many(encoded(texts, codec)) == texts


def test_each_value_keeps_its_own_encoding():
    others = ["Größe", "Привет", "Hello there", "日本語のテキストです"]
    values = map(str.encode, others, ("utf-8", "utf-8", "utf-16", "iso2022_jp"))
    assert decode_many([*encoded(RUSSIAN, "cp1251"), *values]) == RUSSIAN + others


def test_what_is_not_bytes_passes_through():
    values = [None, math.nan, "text", b"", bytearray(b"a"), memoryview("é".encode())]
    assert decode_many(iter(values)) == [None, math.nan, "text", "", "a", "é"]
    with pytest.raises(TypeError, match="not int"):
        decode_many([3])
    with pytest.raises(TypeError, match=r"use decode\(\)"):
        decode_many(b"abc")


def test_a_cut_character_and_binary_data_do_not_end_the_column():
    values = [
        *encoded(CHINESE, "gbk"),
        "会议记录".encode("gbk")[:-1],
        b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR",
    ]
    assert decode_many(values)[:-1] == [*CHINESE, "会议记\ufffd"]
    with pytest.raises(UnicodeDecodeError):
        decode_many(values, errors="strict")


def test_hints():
    assert decode_many([b"\xc0\xee", b"\xc4\xc8"], encodings=iter(["gbk"])) == ["李", "娜"]


@pytest.mark.parametrize(
    ("library", "kind"), [("pandas", "Series"), ("polars", "Series"), ("pyarrow", "array")]
)
def test_a_column_comes_back_as_its_own_kind(library, kind):
    make = getattr(pytest.importorskip(library), kind)
    assert decode_many(make([*encoded(RUSSIAN, "cp1251"), None])).equals(make([*RUSSIAN, None]))


def test_the_manuals_recipe_for_a_dbf_table(tmp_path):
    pytest.importorskip("dbfread")
    header = struct.pack("<4BI2H20x", 3, 99, 1, 1, len(RUSSIAN), 65, 21)
    field = struct.pack("<11sc4xB15x", b"NAME", b"C", 20)
    records = b"".join(b" " + name.ljust(20) for name in encoded(RUSSIAN, "cp866"))
    (tmp_path / "a.dbf").write_bytes(header + field + b"\r" + records + b"\x1a")
    manual = (Path(__file__).parents[2] / "docs/repair.md").read_text("utf-8")
    [recipe] = [block for block in manual.split("```") if "from dbfread" in block]
    exec(recipe.removeprefix("python"), names := {"ungarble": ungarble})
    assert names["read_field"](tmp_path / "a.dbf", "NAME") == RUSSIAN
