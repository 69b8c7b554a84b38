"""Each row of the table of formats, with the bytes that it must give."""

import io
import random

import pytest

import ungarble
from ungarble.convert import convert_file
from ungarble.declared import declarations
from ungarble.detection.blocks import BLOCK

TEXT = "Вчера вечером мы долго гуляли по городу"
BOM = "\ufeff"

# A file's name, its text with a place for each label, the old labels and the new.
REWRITTEN = {
    "mysqldump": (
        "dump.sql",
        "-- MySQL dump 10.13\n/*!40101 SET NAMES {} */;\n"
        "/*!40101 SET character_set_client = utf8 */;\nINSERT INTO t VALUES ('§');\n"
        "/*!50003 SET character_set_client  = {} */ ;\n",
        ["cp1251", "cp1251"],
        ["utf8mb4", "utf8mb4"],
    ),
    "collation": (
        "a.sql",
        "set names {};\nINSERT INTO t VALUES ('§', 'SET NAMES koi8r');\n",
        ["'cp1251' COLLATE 'cp1251_general_ci'"],
        ["'utf8mb4'"],
    ),
    "pg_dump": (
        "backup",
        "--\n-- PostgreSQL database dump\n--\n\nSET client_encoding = '{}';\n"
        "COPY t FROM stdin;\n§\n",
        ["WIN1251"],
        ["UTF8"],
    ),
    "firebird": ("a.sql", "SET SQL DIALECT 3; SET NAMES {};\n-- §\n", ["WIN1251"], ["UTF8"]),
    "resource": ("a.rc", '#pragma code_page({})\nSTRINGTABLE {{ 1 "§" }}\n', ["1251"], ["65001"]),
    "batch": ("a.cmd", "@echo off\nchcp {} >nul\necho §\n", ["1251"], ["65001"]),
    "pod": ("A.pm", "package A;\n1;\n\n=encoding {}\n\n=head1 §\n", ["cp1251"], ["UTF-8"]),
    "jsp": (
        "a.jsp",
        '<%@ page contentType="text/html; charset={}"\n    pageEncoding="{}" %>\n<p>§',
        ["windows-1251", "Cp1251"],
        ["UTF-8", "UTF-8"],
    ),
    "asp": (
        "a.asp",
        '<%@ Language=VBScript CodePage={} %>\n<% Response.Charset = "{}" %>\n<p>§',
        ["1251", "windows-1251"],
        ["65001", "UTF-8"],
    ),
    "gedcom": ("a.ged", "0 HEAD\n1 CHAR {}\n0 @I1@ INDI\n1 NOTE §\n", ["ANSI"], ["UTF-8"]),
    "ofx": (
        "a.qfx",
        "OFXHEADER:100\nENCODING:{}\nCHARSET:{}\n\n<OFX><MEMO>§</OFX>\n",
        ["USASCII", "1251"],
        ["UTF-8", "NONE"],
    ),
    "vcard": (
        "a.vcf",
        "BEGIN:VCARD\nN;CHARSET=windows-1251;ENCODING=QUOTED-PRINTABLE:=C8=E2\n"
        "ORG;QUOTED-PRINTABLE;CHARSET=windows-1251:=C8\nNOTE;CHARSET={}:§\nEND:VCARD\n",
        ["windows-1251"],
        ["UTF-8"],
    ),
    "latex": (
        "a.tex",
        "\\documentclass{{book}}\n%\\usepackage[koi8-r]{{inputenc}}\n\\usepackage[{}]{{inputenc}}\n§\n",
        ["cp1251"],
        ["utf8"],
    ),
    "pascal": ("a.pas", "{{$codepage {}}}\nbegin writeln('§') end.\n", ["cp1251"], ["utf8"]),
    "bibtex": ("a.bib", "% Encoding: {}\n@Book{{a, title={{§}}}}\n", ["Cp1251"], ["UTF-8"]),
    "sgf": ("a.sgf", "(;GM[1]FF[4]CA[{}]\nC[§];B[aa])\n", ["windows-1251"], ["UTF-8"]),
    "xslt": (
        "a.xsl",
        '<?xml version="1.0" encoding="{}"?>\n<xsl:stylesheet>\n'
        '<xsl:output method="html"\n encoding="{}"/><!-- § --></xsl:stylesheet>\n',
        ["windows-1251", "windows-1251"],
        ["UTF-8", "UTF-8"],
    ),
}


def document(case, labels, text=TEXT):
    return REWRITTEN[case][1].format(*labels).replace("§", text)


def converted(case):
    """A dump that does not define its table cannot say that the column is no BLOB."""
    text = document(case, REWRITTEN[case][3])
    is_dump = case == "mysqldump"
    return text.replace(f"'{TEXT}'", f"CONVERT('{TEXT}' USING cp1251)") if is_dump else text


@pytest.fixture
def convert(tmp_path):
    def in_place(name, data, **options):
        (path := tmp_path / name).write_bytes(data)
        outcome = convert_file(path, backup=False, **options)
        after = path.read_bytes()
        assert convert_file(path, backup=False, **options).status != "converted"
        return outcome, after

    return in_place


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("case", REWRITTEN)
def test_directives_are_rewritten(convert, case, newline):
    name, _, old, new = REWRITTEN[case]
    outcome, after = convert(name, document(case, old).replace("\n", newline).encode("cp1251"))
    assert after.decode() == converted(case).replace("\n", newline)
    assert outcome.relabelled == len(new)


@pytest.mark.parametrize("case", sorted(REWRITTEN.keys() - {"collation"}))
def test_a_format_is_known_without_its_name_and_converts_back(convert, case):
    old = REWRITTEN[case][2]
    start = {"pod": "#!/usr/bin/perl\n", "firebird": "SET NAMES UTF8;\n"}.get(case, "")
    _, after = convert("data", (start + document(case, old)).encode("cp1251"))
    assert after.decode() == start + converted(case)
    _, back = convert("data", after, to="cp1251")
    assert TEXT.encode("cp1251") in back
    assert not {"utf8mb4", "65001", "UTF-8"} & set(back.decode("cp1251").split())


@pytest.mark.parametrize("case", sorted(REWRITTEN.keys() - {"gedcom", "pascal", "bibtex", "sgf"}))
def test_a_directive_is_evidence(case):
    """One letter is in doubt under any label, so this compares the odds with and without."""

    def odds(labels):
        found = ungarble.detect(document(case, labels, "и").encode("cp1251"))
        chance = dict([(found.encoding, found.confidence), *found.alternatives]).get("cp1251", 0)
        return chance / (1.000_001 - chance)

    old = REWRITTEN[case][2]
    assert odds(old) > 20 * odds(["none"] * len(old))
    assert declarations(document(case, old).encode("cp1251"))[0].charset.name == "cp1251"


def test_a_directive_is_rewritten_anywhere_in_a_large_file(convert):
    rows = f"INSERT INTO t VALUES ('{TEXT}');\n" * 9_000
    dump = "SET NAMES {0};\n" + rows + "SET NAMES {0};\n" + rows * 2
    _, after = convert("a.sql", dump.format("cp1251").encode("cp1251"))
    assert after.decode() == dump.format("utf8mb4")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("guide.md", f"# {TEXT}\n\n    SET NAMES cp1251;\n    chcp 866\n"),
        ("a.bat", "@echo off\nchcp 866\ndir\n"),
        ("a.bat", f"chcp 65001\necho {TEXT}\nchcp 866\n"),
        ("a.xsl", f'<xsl:stylesheet><xsl:output encoding="koi8-r"/><!-- {TEXT} -->'),
        ("a.jsp", f'<%@ page pageEncoding="UTF-8" contentType="text/html;charset=koi8-r" %>{TEXT}'),
        ("a.properties", f"greeting={TEXT}\n"),
        ("a.ps1", f"'{TEXT}'\n"),
        ("a.patch", f"--- a\n+++ b\n@@ -1 +1 @@\n-a\n+{TEXT}\n"),
        ("a.sql", f"INSERT INTO t VALUES ('s:2:\"я\";', '{TEXT}');"),
    ],
)
def test_a_file_that_is_fine_stays(convert, name, text):
    outcome, after = convert(name, text.encode())
    assert (outcome.status, after) == ("unchanged", text.encode())


@pytest.mark.parametrize(
    ("name", "data", "options", "expected"),
    [
        (
            "a.properties",
            "a=café \\é \\\\é\n".encode("latin-1"),
            {},
            r"a=caf\u00e9 \u00e9 \\\u00e9" "\n",
        ),
        ("a.properties", "a=😀я".encode("utf-16"), {}, r"a=\ud83d\ude00\u044f"),
        ("a.PS1", f"'{TEXT}'".encode("cp1251"), {}, f"{BOM}'{TEXT}'"),
        ("a.ps1", f"'{TEXT}'".encode("utf-16"), {}, f"{BOM}'{TEXT}'"),
        ("a.ps1", f"'{TEXT}'".encode("cp1251"), {"bom": False}, f"'{TEXT}'"),
        ("a.ps1", f"#!/bin/pwsh\n'{TEXT}'".encode("cp1251"), {}, f"#!/bin/pwsh\n'{TEXT}'"),
        (
            "a.rc",
            f'STRINGTABLE {{ 1 "{TEXT}" }}\r\n'.encode("utf-16"),
            {},
            f'#pragma code_page(65001)\r\nSTRINGTABLE {{ 1 "{TEXT}" }}\r\n',
        ),
        *(
            pytest.param(
                "a.jsp",
                text.encode("latin-1"),
                {},
                f'<%@ page pageEncoding="UTF-8" %>{text}',
                marks=marks,
            )
            for text, marks in (
                ("<p>déjà vu", pytest.mark.xfail(reason="it is doubted, in favour of Latin-4")),
                ("<p>Il a déjà été vu à côté de la fenêtre.", ()),
            )
        ),
        *(
            (name, (start + TEXT).encode(codec), {}, mark + start + TEXT)
            for name, start, codec, mark in (
                ("a.cpp", "// ", "utf-16", BOM),
                ("a.csv", "1;", "utf-32", BOM),
                ("a.json", "", "utf-16", ""),
                ("export", '[{"name": "', "utf-16", ""),
                ("page.inc", "<?php // ", "utf-16", ""),
                ("script", "#!/bin/sh\n# ", "utf-16", ""),
                ("A.java", "// ", "utf-16", ""),
                ("a.pas", "// ", "cp1251", BOM),
                ("a.cue", "TITLE ", "cp1251", BOM),
                ("a.cpp", "// ", "cp1251", ""),
                ("php.ini", "[a]\nb=", "cp1251", ""),
                ("a.ini", "[a]\r\n; ", "cp1251", ""),
            )
        ),
        ("a.sql", TEXT.encode("utf-16"), {"bom": False}, TEXT),
        ("mutt.rc", f"# {TEXT}\n".encode("cp1251"), {}, f"# {TEXT}\n"),
        ("a.bat", f"rem {TEXT}\ndir\n".encode("cp866"), {}, f"rem {TEXT}\ndir\n"),
    ],
)
def test_the_form_that_the_reader_needs(convert, name, data, options, expected):
    assert convert(name, data, **options)[1].decode() == expected


BLOB_TABLE = "CREATE TABLE `t` (\n `a` text,\n `b` mediumblob\n);\n"
SKIPPED = {
    "serialised": ("session", 'a:1:{s:1:"k";s:39:"§";}'),
    "serialised in CSV": ("a.csv", '1,"a:1:{s:1:""k"";s:39:""§"";}"\n'),
    "serialised, long": ("a.txt", f's:{2 * BLOCK + 39}:"' + "a\n" * BLOCK + '§";'),
    "serialised, late": ("a.txt", "§\n" * 30_000 + 's:39:"§";'),
    "clear-signed": ("a.txt", "\n-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n§\n"),
    "authenticode": ("a.ps1", "'§'\n# SIG # Begin signature block\n"),
    "patch": ("fix", "diff -u a b\n--- a\n+++ b\n@@ -1 +1 @@\n-a\n+§\n"),
    "mailed patch": (
        "0001-fix.txt",
        f"From {'a' * 40} Mon Sep 17 00:00:00 2001\nFrom: a\nDate: b\nSubject: c\n\n"
        "@@ -1 +1 @@\n+§\n",
    ),
    "warc": ("crawl", "WARC/1.0\r\nContent-Length: 39\r\n\r\n§\r\n\r\n"),
    "emlx": ("1.emlx", "51\nSubject: a\n\n§\n"),
    "postscript": ("figure", "%!PS-Adobe-3.0\n(§) show\n"),
    "dxf": ("drawing", "  0\nSECTION\n  2\nHEADER\n  1\n§\n"),
    "reg": ("a.reg", 'REGEDIT4\n\n[HKEY_CURRENT_USER\\A]\n"a"="§"\n'),
    "vbscript": ("a.vbs", 'MsgBox "§"\n'),
    "hunspell": ("ru.aff", "SET microsoft-cp1251\nTRY §\n"),
    "its words": ("ru.dic", "2\nа/A\n§\n"),
    "edifact": ("order", "UNA:+.? 'UNB+UNOE:3+A+B'FTX+AAI+++§'"),
    "1c": ("kl_to_1c.txt", "1CClientBankExchange\r\nКодировка=Windows\r\n§"),
    "ini": ("a.ini", "[a]\r\nb=§\r\n"),
    "playlist": ("a.m3u", "#EXTM3U\n§.mp3\n"),
    "game without CA": ("a.sgf", "(;GM[1]C[§])"),
    "batch without chcp": ("a.bat", "echo §\n"),
    "two code pages": ("a.rc", '#pragma code_page(1251)\n"§"\n#pragma code_page(1250)\n"и"\n'),
}


@pytest.mark.parametrize("case", SKIPPED)
def test_what_conversion_would_break_is_skipped_unless_forced(convert, case):
    name, text = SKIPPED[case]
    data = text.replace("§", TEXT).encode("cp1251")
    outcome, after = convert(name, data)
    assert (outcome.status, outcome.ok, after == data) == ("skipped", True, True)
    assert outcome.reason
    assert TEXT.encode() in convert(name, data, force=True, encoding="cp1251")[1]


@pytest.mark.parametrize(
    "text",
    [
        "INSERT INTO t VALUES ('a:1:{s:1:\\\"k\\\";s:2:\\\"ok\\\";}', '§');\n",
        '-- it has:12:"§" for a title\n',
        BLOB_TABLE + "INSERT INTO `t` VALUES ('§',0xFFD8);\n",
        BLOB_TABLE + "CREATE TABLE u (a text);\nINSERT INTO u VALUES ('§', _binary 'ab');\n",
    ],
)
def test_what_only_resembles_a_hazard_is_converted(convert, text):
    text = text.replace("§", TEXT)
    assert convert("a.sql", text.encode("cp1251"))[1].decode() == text


@pytest.mark.parametrize(
    ("name", "start"),
    [("settings", "Windows Registry Editor Version 5.00"), ("a.ini", "[a]"), ("a.INF", "")],
)
def test_what_windows_reads_only_in_utf16_is_skipped(convert, name, start):
    data = f"{start}\r\n; {TEXT}\r\n".encode("utf-16")
    assert convert(name, data)[1] == data


@pytest.mark.parametrize("lines", [1, 9000])
def test_a_mark_is_kept_in_a_file_and_not_on_a_stream(tmp_path, lines):
    text = f"{TEXT}\n" * lines
    (path := tmp_path / "a.csv").write_bytes(text.encode("utf-16"))
    convert_file(path, stream := io.BytesIO())
    convert_file(path, copy := tmp_path / "b.csv")
    assert (stream.getvalue().decode(), copy.read_bytes().decode()) == (text, BOM + text)


@pytest.mark.parametrize("project", ["a.sln", "src/a.vcxproj", "msvc/a.vcproj"])
def test_c_beside_a_visual_studio_project_gets_a_mark(tmp_path, convert, project):
    for folder in ("src", "msvc"):
        (tmp_path / folder).mkdir()
    (tmp_path / project).touch()
    assert convert("src/a.c", f"// {TEXT}".encode("cp1251"))[1].decode() == f"{BOM}// {TEXT}"


@pytest.mark.parametrize(
    ("codec", "before", "after"),
    [
        ("cp932", r'echo "表\示する\n"; // 表示', r'echo "表示する\n"; // 表示'),
        ("cp932", r'f("可能\", "一覧表\\n");', r'f("可能", "一覧表\n");'),
        ("cp932", "<<<E\n表\\示\nE;", "<<<E\n表示\nE;"),
        ("cp950", r"$a = '允許\'; $b = '功能';", "$a = '允許'; $b = '功能';"),
        ("cp950", r'echo "允許\";', 'echo "允許";'),
        ("gbk", r'echo "昞\帵";', 'echo "昞帵";'),
        ("cp932", r'echo "表示", "可能\n";', r'echo "表示", "可能\n";'),
        ("cp932", r'echo "\"可能\"";', r'echo "\"可能\"";'),
        ("cp932", r'echo "あ\\い";', r'echo "あ\\い";'),
        ("cp932", r'echo "表\示", "予定";', None),
        ("cp932", r'echo "可能\\n";', None),
    ],
)
def test_a_doubled_second_byte_is_taken_out_or_the_file_skipped(tmp_path, codec, before, after):
    (path := tmp_path / "a.php").write_bytes(f"<?php\n{before}\n".encode(codec))
    outcome = convert_file(path, output := io.BytesIO(), encoding=codec)
    if after is None:
        assert (outcome.status, outcome.reason[-6:]) == ("skipped", "line 2")
    else:
        assert output.getvalue().decode() == f"<?php\n{after}\n"


@pytest.mark.parametrize("lines", [1, 1500])
@pytest.mark.parametrize(
    ("start", "fold"), [("BEGIN:VCALENDAR\r\n", b"\r\n "), ("0 HEAD\n", b"\n2 CONC ")]
)
def test_a_character_that_folding_split_is_joined(convert, start, fold, lines):
    line = f"1 NOTE {TEXT}語😀{TEXT}".encode()
    for width in (74, 73, 41) if lines == 1 else (74,):
        folded = fold.join(line[at : at + width] for at in range(0, len(line), width))
        _, after = convert("data", start.encode() + (folded + b"\n") * lines)
        assert after.decode().replace(fold.decode(), "") == start + f"{line.decode()}\n" * lines
        assert b"CONC" in fold or max(map(len, after.splitlines())) <= 75


@pytest.mark.parametrize("comments", [b"", b"COMNT" + b"\x82".ljust(64)])
def test_a_sauce_record_is_kept_with_the_new_size(convert, comments):
    def with_record(art):
        record = b"SAUCE00" + b"caf\x82".ljust(75) + b"19960101" + len(art).to_bytes(4, "little")
        record += b"\1\1\xa0\0\x19\0\0\0\0\0" + bytes([len(comments) // 64])
        return art + b"\x1a" + comments + record.ljust(128, b"\0")

    art = "\x1b[1;33m╔════════╗\r\n║ ░▒▓█▓▒ ║\r\n╚════════╝\r\n"
    assert convert("a.ans", with_record(art.encode("cp437")))[1] == with_record(art.encode())


def test_a_target_that_the_reader_cannot_name_is_refused(convert):
    outcome, _ = convert("a.sql", document("firebird", ["UTF8"]).encode(), to="utf-16")
    assert (outcome.status, outcome.reason) == ("skipped", "SQL has no name for UTF-16")


def test_gits_working_tree_encoding_is_respected(tmp_path):
    (tmp_path / ".git").mkdir()
    (tmp_path / "sub").mkdir()
    (tmp_path / ".gitattributes").write_text("*.txt text working-tree-encoding=CP1251\n")
    (tmp_path / "sub/.gitattributes").write_text("b.txt !working-tree-encoding\n")
    for name, status in (("sub/a.txt", "skipped"), ("sub/b.txt", "converted")):
        (tmp_path / name).write_bytes(TEXT.encode("cp1251"))
        assert convert_file(tmp_path / name).status == status


@pytest.mark.parametrize(
    "line",
    [
        "header('Content-Type: text/html; charset=windows-1251');",
        'mysql_query("SET NAMES cp1251");',
        "setlocale(LC_ALL, 'ru_RU.CP1251');",
        "Encoding.GetEncoding(1251)",
        "COLLATE cp1251_general_ci",
    ],
)
def test_any_other_mention_is_listed_with_its_line(convert, line):
    text = f"<?php // {TEXT}, koi8-r, mcp1251, cp12510\r\n\r\n  {line}\r\n"
    (note,) = convert("a.php", text.encode("cp1251"))[0].notes
    assert note.startswith("line 3 still says ") and note.endswith(f": {line}")


@pytest.mark.parametrize(("meta", "notes"), [("", 1), ("<meta charset=utf-8>", 0)])
def test_a_page_without_a_declaration_is_pointed_out(convert, meta, notes):
    assert len(convert("a.html", f"<html>{meta}<p>{TEXT}".encode("cp1251"))[0].notes) == notes


def test_hostile_files_end_in_an_outcome(tmp_path):
    generator = random.Random(16)
    samples = [(case[0], document(name, case[2])) for name, case in REWRITTEN.items()]
    samples += [(name, text.replace("§", TEXT)[:300]) for name, text in SKIPPED.values()]
    for _ in range(1500):
        name, text = generator.choice(samples)
        data = bytearray(text.encode("cp1251"))
        for _ in range(generator.randint(1, 4)):
            start, end = sorted(generator.choices(range(len(data) + 1), k=2))
            other = generator.choice(samples)[1].encode("cp1251")
            pieces = b"", data[start:end] * 3, other[start:end], generator.randbytes(2), b"9" * 30
            data[start : generator.choice((start, end))] = generator.choice(pieces)
        (path := tmp_path / name).write_bytes(data)
        to = generator.choice(("utf-8", "utf-8", "koi8-r", "utf-16"))
        outcome = convert_file(path, output := io.BytesIO(), to=to)
        is_mail = data.startswith(b"From ")  # which is written even if parts are left
        assert outcome.status == "converted" or is_mail or output.getvalue() in (b"", data)
