import json

import pytest

from ungarble.charsets.labels import for_reading
from ungarble.declared.listing import declarations
from ungarble.declared.scanner import (
    document_claims,
    document_label,
    header_label,
    media_type,
)

META = b"<meta charset=koi8-r>"
XML = b'<?xml version="1.0" encoding="ISO-8859-5"?>'
PO = b'msgid ""\nmsgstr ""\n"Language: cs\\n"\n"Content-Type: text/plain; charset=CP1250\\n"\n'
FILLER = b"line\n" * 1000

DECLARED = [
    (META, "meta", "koi8-r"),
    (b"<META HTTP-EQUIV=Content-Type CONTENT='text/html;\nCharset=GB2312'>", "meta", "GB2312"),
    (b"<meta content=\"text/html; charset='big5'\" http-equiv=content-type>", "meta", "big5"),
    (b'<meta charset=" x-cp1251 "/>', "meta", "x-cp1251"),
    (b"<meta charset=none><meta charset=''>" + META + b"<meta charset=gbk>", "meta", "koi8-r"),
    (b"<!-- <meta charset=gbk> -->" + META, "meta", "koi8-r"),
    (b"<script>'<meta charset=gbk>'</script>" + META, "meta", "koi8-r"),
    (b"<title><meta charset=gbk></title>" + META, "meta", "koi8-r"),
    (b"<link title='<meta charset=gbk>'>" + META, "meta", "koi8-r"),
    (b"<head><style>" + FILLER * 200 + b"</style>" + META, "meta", "koi8-r"),
    (b"<html><body>`a`\n\n" + FILLER + META, "meta", "koi8-r"),
    (b"<b>Warning</b>: on line <b>3</b><br>\n\n<html><head>" + META, "meta", "koi8-r"),
    (b"<?php include 'top.php' ?>\n<html>" + META, "meta", "koi8-r"),
    (XML + b"\n<!DOCTYPE html><html>" + META, "meta", "koi8-r"),
    (XML + b"<html><meta charset=none>", "xml", "ISO-8859-5"),
    (XML + b"\n<rss><![CDATA[<p>" + META + b"]]>", "xml", "ISO-8859-5"),
    (b"\n  <?xml version='1.0' encoding = 'euc-kr' ?><a/>", "xml", "euc-kr"),
    (b'@charset "Shift_JIS";\np {}', "css", "Shift_JIS"),
    (b"@CHARSET  'gbk'\n", "css", "gbk"),
    (b"# coding=cp1251\n", "coding-line", "cp1251"),
    (b"#!/bin/python\n# -*- coding: latin-1 -*-\n", "coding-line", "latin-1"),
    (b"/* -*- mode: c; coding:euc-jp-unix-*- */\n", "coding-line", "euc-jp"),
    (b"<!-- -*- coding: koi8-u -*- -->\n<p>", "coding-line", "koi8-u"),
    (FILLER + b";; Local Variables:\n;; coding: cp866\n;; End:\n", "coding-line", "cp866"),
    (b"a\nb\nc\n// vim: set fileencoding=cp1250 :\n" + FILLER, "coding-line", "cp1250"),
    (FILLER + b"# vim:ts=8:fenc=sjis:\n", "coding-line", "sjis"),
    (b'" Menus\n' * 30 + b"  scriptencoding iso-8859-9\n", "coding-line", "iso-8859-9"),
    (PO, "po", "CP1250"),
    (b"# A translator\n#\n\n" * 2000 + PO, "po", "CP1250"),
    (PO.replace(b"; charset", b'; "\n"charset'), "po", "CP1250"),
    (b'From: a\nContent-Type: text/plain;\n\tcharset="EUC-KR"\n\nbody', "mail", "EUC-KR"),
    (b"From a\n" + b"Received: b\n c\n" * 99 + b"content-type: a/b; charset=gbk", "mail", "gbk"),
]


@pytest.mark.parametrize("bom", [b"", b"\xef\xbb\xbf"])
@pytest.mark.parametrize("newline", [b"\n", b"\r\n", b"\r"])
def test_finds_the_label_and_its_place_however_the_file_was_saved(bom, newline):
    for text, kind, label in DECLARED:
        data = bom + text.replace(b"\n", newline)
        assert document_label(data) == label, text[-80:]
        (found,) = [each for each in declarations(data) if each.label == label]
        assert (found.kind, found.charset) == (kind, for_reading(label))
        assert data[found.label_start : found.label_end] == label.encode()


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"Put " + META + b" in the head.",
        b"page = '<html><head>" + META + b"'",
        b"```html\n<!DOCTYPE html>" + META + b"\n```",
        b"<h1>Readme</h1>\n```html\n<html><head>" + META + b"\n```",
        b"<!-- badges -->\nWrite:\n\n    " + META,
        b"<rss><item><![CDATA[<p>" + META + b"]]>",
        b"<?xml version='1.0'?><notes>" + META,
        b"<meta name=description content='charset=gbk'>",
        b"<meta charset=gbk",
        b"<!-- " + META,
        b"open(path, encoding='gbk')\nx = dict(encoding=gbk)",
        b"one\ntwo\n# coding: gbk\n",
        b"encoding: gbk\nname: a\n",
        FILLER[:50] + b"# vim: fenc=gbk\n" + FILLER,
        b"use scriptencoding gbk for that",
        b"Subject: a\n\nContent-Type: text/plain; charset=gbk\n",
        b"INFO: a\n" * 20 + b"Content-Type: text/plain; charset=gbk\n",
        PO.replace(b'msgid ""', b'msgid "a"'),
        b'msgid ""\nmsgstr ""\n\nmsgid "Content-Type: a/b; charset=gbk"\n',
    ],
    ids=lambda data: repr(data[:30]),
)
def test_what_is_only_quoted_declares_nothing(data):
    assert document_claims(data) is None
    assert declarations(data) == []


def test_a_header_can_vouch_for_html_that_begins_with_text():
    data = b"{% load static %}\n<html lang=ru>" + META
    assert document_claims(data) is None
    assert document_claims(data, True) == ("koi8-r", "ru")
    assert [each.kind for each in declarations(data, "text/html")] == ["meta"]


def test_a_feed_sent_as_html_keeps_its_own_label():
    assert document_label(XML + b"<rss><![CDATA[<p>" + META, True) == "ISO-8859-5"


def test_character_references_are_resolved():
    data = b'<meta http-equiv=content-type content="a/b; charset=&quot;koi8&#45;r&quot;">'
    assert document_label(data) == "koi8-r"
    (found,) = declarations(data)
    assert data[found.label_start : found.label_end] == b"&quot;koi8&#45;r&quot;"


@pytest.mark.parametrize(
    ("data", "language"),
    [
        (b"<!doctype html><HTML class=a LANG='pt-BR'>", "pt-BR"),
        (XML + b'<html xml:lang="ru">', "ru"),
        (XML + b'<feed xml:lang="bg">', "bg"),
        (META + b'<meta http-equiv="Content-Language" content=" uk, ru">', "uk"),
        (b"<html lang=cs><meta http-equiv=content-language content=en>", "cs"),
        (b"<html lang=''><meta content=el http-equiv=content-language>", "el"),
        (b"<html lang='{{ lang }}'>", None),
        (b"<html><p lang=fr>", None),
        (b"<!-- <html lang=fr> -->", None),
    ],
)
def test_language(data, language):
    assert (document_claims(data) or (None, None))[1] == language


@pytest.mark.parametrize(
    ("header", "media", "label"),
    [
        ("text/html; charset=utf-8", "text/html", "utf-8"),
        ('TEXT/HTML;Charset="utf8"', "text/html", "utf8"),
        (" text/html ; charset = 'GBK' ; q=1", "text/html", "GBK"),
        ("text/html charset=big5", "text/html", "big5"),
        ('text/html; charset=\\"big5\\"', "text/html", "big5"),
        ("text/html; charset:big5", "text/html", "big5"),
        ("text/html; charset=charset=big5", "text/html", "big5"),
        ("text/html; charset=None", "text/html", None),
        ("text/html; charset=None; charset=gbk; charset=big5", "text/html", "gbk"),
        ("text/plain; charset=gbk, text/html; charset=big5", "text/html", "big5"),
        ("text/html; charset=gbk,big5", "text/html", "gbk"),
        ("text/html; charset=\u212aoi8-r\ud800", "text/html", None),
        ("text/html; charset=", "text/html", None),
        ("charset=gbk", None, "gbk"),
        ("", None, None),
    ],
)
def test_header(header, media, label):
    for _ in ("parsed", "remembered"):
        assert (media_type(header), header_label(header)) == (media, label)


def test_lists_every_declaration_with_its_place():
    late = b"<meta http-equiv=content-type content='a/b; charset=junk'>"
    head = b"\xef\xbb\xbf" + XML + b"<html>" + META + b"<title>a</title><body>"
    data = head + b"<meta charset=gbk>" + FILLER * 20 + late
    header = "text/html; charset=None"
    bom, in_header, xml, *metas = declarations(data, header)
    assert (bom.kind, bom.charset.name, bom.end) == ("bom", "utf-8-sig", 3)
    assert (header[in_header.start : in_header.end], in_header.charset) == ("charset=None", None)
    assert data[xml.start : xml.end] == XML
    assert [
        (data[meta.start : meta.end], meta.form, meta.in_head, meta.seen_by_blink, meta.after_text)
        for meta in metas
    ] == [
        (META, "charset", True, True, False),
        (b"<meta charset=gbk>", "charset", False, True, True),
        (late, "http-equiv", False, False, True),
    ]


@pytest.mark.parametrize("codec", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("bom", ["", "\ufeff"])
def test_wide_documents(codec, bom):
    # The low byte of U+043C is "<".
    data = f"{bom}<html>\u043c!-- \U0001f600<meta charset=utf-16>".encode(codec)
    found = declarations(data)[-1]
    assert data[found.start : found.end].decode(codec) == "<meta charset=utf-16>"
    assert data[found.label_start : found.label_end].decode(codec) == "utf-16"
    plain = f"{bom}# coding: utf-16".encode(codec)
    assert declarations(plain, encoding=codec)[-1].kind == "coding-line"


def test_a_closing_modeline_is_found_at_any_size():
    for size in range(1900, 2400):
        assert document_label(b"a" * size + b"\n# vim: fenc=gbk") == "gbk"


def test_limits():
    assert len(declarations(META * 1000)) == 64
    assert len(declarations(b"<meta charset=" + b"x" * 9999 + b">")[0].label) == 101
    assert document_label(b"<head>".ljust(4 * 2**20 - len(META)) + META) == "koi8-r"
    assert document_label(b"<head>".ljust(4 * 2**20) + META) is None


def test_real_feeds_and_translations_declare_their_encoding(shared_data):
    rows = [json.loads(line) for line in (shared_data / "real.jsonl").read_bytes().splitlines()]
    labels = [
        document_label((shared_data / "real" / row["file"]).read_bytes())
        for row in rows
        if row["kind"] in ("feed", "po")
    ]
    assert labels.count(None) <= len(labels) // 100
