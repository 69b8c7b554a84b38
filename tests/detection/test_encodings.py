"""Clean input in every encoding, and input that is not text."""

import gzip
import io
import random
import tarfile
import zipfile

import pytest

import ungarble
from tests.detection.texts import CASES, TEXTS

WIDE = ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]


@pytest.mark.parametrize(("language", "encoding"), CASES)
@pytest.mark.parametrize("line_end", ["", "\r\n", "\r"])
def test_a_sentence_gives_its_text(language, encoding, line_end):
    text = TEXTS[language] + line_end
    data = text.encode(encoding)
    assert ungarble.decode(data) == text
    assert data.decode(ungarble.detect(data).encoding) == text


@pytest.mark.parametrize("language", TEXTS)
@pytest.mark.parametrize("encoding", ["utf-8", *WIDE])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_unicode_with_and_without_a_mark(language, encoding, mark):
    data = (mark + TEXTS[language]).encode(encoding)
    assert ungarble.decode(data) == TEXTS[language]
    assert ungarble.detect(data).basis == ("bom" if mark else "content")


@pytest.mark.parametrize("order", ["2143", "3412"])
def test_the_unusual_orders_of_ucs4(order):
    big = ("\ufeff" + TEXTS["ru"]).encode("utf-32-be")
    data = bytes(big[at + int(place) - 1] for at in range(0, len(big), 4) for place in order)
    assert (ungarble.detect(data).encoding, ungarble.decode(data)) == (
        f"ucs-4-{order}",
        TEXTS["ru"],
    )


@pytest.mark.parametrize(
    ("text", "encoding", "name", "label"),
    [
        (TEXTS["fr"], "latin-1", "cp1252", "windows-1252"),
        (TEXTS["zh"], "gb2312", "gb18030", "gb18030"),
        (TEXTS["ja"], "shift_jis", "cp932", "Shift_JIS"),
        (TEXTS["ko"], "euc_kr", "cp949", "EUC-KR"),
        (TEXTS["zh-Hant"], "big5", "cp950", "Big5"),
        (TEXTS["he"], "cp1255", "cp1255", "windows-1255"),
        (TEXTS["he"][::-1], "iso8859_8", "iso8859_8", "ISO-8859-8"),
        (TEXTS["en"], "utf-8", "ascii", "US-ASCII"),
        ("ｶﾀｶﾅの名前です", "iso2022_jp_ext", "iso2022_jp_ext", "ISO-2022-JP"),
        ("", "ascii", "ascii", "US-ASCII"),
    ],
)
def test_names(text, encoding, name, label):
    found = ungarble.detect(text.encode(encoding))
    assert (found.encoding, found.label) == (name, label)
    assert ungarble.decode(text.encode(encoding)) == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("We shipped it on Monday.\xa0 It should be with you by the weekend.", "cp1252"),
        ("<td>© 2004 Northwind Traders</td>", "cp1252"),
        ("She doesn´t know that we´re here.", "cp1252"),
        ("Tickets cost £12 at the door.", "cp1252"),
        ("Le billet coûte 12 € sur place.", "iso8859_15"),
        ("Le billet coûte 12 € sur place.", "cp858"),
        ("From: 王小明 <wang@example.org>\nSubject: report\n\nSee the attached file.\n", "gb18030"),
        ("1001,ﾔﾏﾀﾞ ﾀﾛｳ,ﾄｳｷｮｳﾄ\r\n", "cp932"),
        ("Done ✔", "utf-8"),
        ("ქართული", "utf-8"),
        ("не", "utf-8"),
        ("é", "utf-8"),
        ("什么", "gb18030"),
        ("\x1b[1;31merror\x1b(B\x1b[m: no such file\n", "ascii"),
        ("\x02bold\x02 \x0304red\x0f \x1funder\x1f and some chat\n", "ascii"),
        ("1\x01ann\x0127\n2\x01bob\x0131\n", "ascii"),
        ("one.c\0two.c\0lib/three.h\0", "ascii"),
        ("The log ends here.\n" + "\0" * 500, "ascii"),
        ('(format nil "~{~A~^, ~}" names) and "~{ab~}"', "ascii"),
        ("x = a+b-c;", "ascii"),
        ("https://example.org/some/page\n" * 12 + "a\0b\nhttps://example.org/é\n", "utf-8"),
    ],
)
def test_little_to_go_on(text, encoding):
    assert ungarble.decode(text.encode(encoding)) == text


@pytest.mark.parametrize(
    ("filler", "last", "encoding"),
    [
        ("Το τρένο φεύγει στις οκτώ το πρωί.\n", "Άργησε πάλι.\n", "iso8859_7"),
        ("Το τρένο φεύγει στις οκτώ το πρωί.\n", "Άργησε πάλι.\n", "cp1253"),
        (
            "Rong väljub hommikul kell üheksa, mõni päev hiljem.\n",
            "Žürii sõi šokolaadi.\n",
            "iso8859_15",
        ),
        (
            "Rong väljub hommikul kell üheksa, mõni päev hiljem.\n",
            "Žürii sõi šokolaadi.\n",
            "cp1257",
        ),
        ("Το τρένο φεύγει στις οκτώ το πρωί.\n", "Έλα απ’ το σπίτι.\n", "iso8859_7"),
        ("Le train part à huit heures, même en été.\n", "Ma sœur le prend.\n", "iso8859_15"),
        ("Le train part à huit heures, même en été.\n", "Ajoutez ½ litre de lait.\n", "cp1252"),
        ("Copyright © the authors\n", TEXTS["ru"], "cp1251"),
    ],
)
@pytest.mark.parametrize("repeats", [5, 200, 20_000])
def test_a_telling_letter_that_comes_late(filler, last, encoding, repeats):
    text = filler * repeats + last + filler
    assert (
        ungarble.decode(text.encode(encoding)).splitlines()[repeats:] == text.splitlines()[repeats:]
    )


def _zip():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("a.txt", TEXTS["en"])
    return buffer.getvalue()


def _tar():
    buffer, member = io.BytesIO(), tarfile.TarInfo("a.txt")
    member.size = 4000
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        archive.addfile(member, io.BytesIO(b"text " * 800))
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("data", "name"),
    [
        (gzip.compress(b"hello", mtime=0), "gzip"),
        (_zip(), "zip"),
        (_tar(), "tar"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "PNG"),
        (b"%PDF-1.4\n1 0 obj\n<< >>\nendobj\n", "PDF"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_known_binary_formats_are_named(data, name):
    found = ungarble.detect(data)
    assert (found.encoding, found.label, found.language, found.format) == (None, None, None, name)
    with pytest.raises(ungarble.NotTextError, match=name):
        ungarble.decode(data)


@pytest.mark.parametrize("size", [128, 1000, 300_000])
def test_random_bytes_are_binary(size):
    rng = random.Random(size)
    assert {ungarble.detect(rng.randbytes(size)).encoding for _ in range(40)} == {None}
    assert ungarble.detect(bytes(size)).encoding is None


def test_binary_after_a_long_head_of_text():
    script = b"#!/bin/sh\n" + b"echo unpacking\n" * 500
    assert ungarble.detect(script + random.Random(1).randbytes(20_000)).encoding is None
