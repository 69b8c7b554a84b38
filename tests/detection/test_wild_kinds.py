"""Files that are not prose: pictures, signs in code, font names, digits and capitals."""
# ruff: noqa: E501

import pytest

import ungarble

C = (
    "#include <stdio.h>\n\nstatic int total(const int *rows, int count)\n{\n\treturn rows[count];\n}\n"
    * 9
)
TREE = "C:.\r\n├───docs\r\n│   └───images\r\n├───source\r\n└───tests\r\n"
BOX = "╔════════════════╗\r\n║ {:<14} ║\r\n╚════════════════╝\r\n"
ART = "\x1b[1;34m  ▄▄███▄▄ \x1b[0m\r\n\x1b[36m ██▀ ░▒▓██\r\n ▀██▄▄▄█▀\x1b[5C▐█▌\r\n" * 4

FILES = {
    "tree": (TREE, "cp437"),
    "rule": (f"{C}// {'─' * 70}\n{C}", "cp437"),
    "shading": (f"code SEGMENT\r\n;{'▒' * 40}\r\n\tmov\tax,bx\r\n\tret\r\n" * 6, "cp437"),
    "art": (ART, "cp437"),
    "box in cp866": (C + BOX.format("Главное меню") + C + BOX.format("Выход") + C, "cp866"),
    "box in cp850": (C + BOX.format("Opções do usuário") + "// não há erro\r\n" + C, "cp850"),
    "box drawn piece by piece": (C + "".join(f"  GotoXY(x, y); Write('{piece}');\r\n" for piece in "┌─┐│└┘"), "cp437"),
    "box with a Turkish word": (C + BOX.format("MÜŞTERİ LİSTESİ") + C + BOX.format("Customers") * 3, "cp857"),
    "art without line ends": ("\x1b[1;37m" + ("█" * 1500 + "\x1b[33m" + "▓▒" * 300 + "\x16") * 3, "cp437"),
    "art of ASCII": ("\x1b[35m  $$$$$$b.  ·  \x1b[0m.d$$$┐\r\n\x1b[31m  └$$$$P'  ∙ `Y$$$│ ·\r\n" * 6, "cp437"),
    "Persian subtitles": ("12\r\n00:01:04,310 --> 00:01:07,950\r\n.لطفاً فردا زودتر به خانــــه برگرد\r\n\u200f!من نمي\u200fدانم كجا رفته است\r\n\r\n" * 9, "cp1256"),
    "Mac ellipsis": ((C + "// This opens the window…\n// and draws it.\n").replace("\n", "\r"), "mac_roman"),
    "Mac bullets": (f"{C}// • Check the bounds\n// • Redraw\n// Copyright © 1994 Acme™\n{C}", "mac_roman"),
    "Korean fonts": ("td {font-family:돋움; font-size:9pt; color:#555555;}\na {color:navy}\n" * 8, "cp949"),
    "Chinese fonts": ("td {font-family:宋体; font-size:9pt; color:#555555;}\na {color:navy}\n" * 8, "gbk"),
    "Thai digits": ("ประกาศ ณ วันที่ ๑๕ มกราคม พ.ศ. ๒๕๖๔ ฉบับที่ ๒๓/๒๕๖๔", "cp874"),
    "half-width kana": ("0012,ｽｽﾞｷ ｲﾁﾛｳ,ﾄｳｷﾖｳｼﾃﾝ\r\n0013,ｻﾄｳ ﾒｸﾞﾐ,ｵｵｻｶｼﾃﾝ\r\n", "cp932"),
    "Big5 symbols": ("   ◢██◣\n  ●    ●\n  ◥████◤  ▁▂▃▄\n", "cp950"),
    "names in capitals": ("1;СМИРНОВ;ОЛЕГ\r\n2;КУЗНЕЦОВА;ИРИНА\r\n3;ПОПОВ;ЮРИЙ\r\n", "cp866"),
    "Romanian": ("„Și totuși”, a spus învățătorul, „școala rămâne deschisă până mâine”.", "iso8859_16"),
    "Latvian": ("Šodien mūsu ģimene brauc uz laukiem, jo vecmāmiņa aicina lasīt ābolus un ķiršus.", "iso8859_10"),
}  # fmt: skip


@pytest.mark.parametrize("name", FILES)
def test_the_text_is_right(name):
    text, encoding = FILES[name]
    assert ungarble.decode(text.encode(encoding)) == text


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("The EU’s €268 million – “too much”", "windows-1251"),
        ("Store below 25°C. Copyright © 1999 Acme Ltd.", "koi8-r"),
        ("Store below 25°C and keep it dry.", "ibm866"),
        ("See § 12 of the Act… and its notes.", "macintosh"),
        ("The error was ±3 in an area of 40 m².", "iso-8859-7"),
    ],
)
def test_a_true_label_on_english_is_believed(text, label):
    data = text.encode(ungarble.charsets.for_reading(label).name)
    found = ungarble.detect(data, content_type=f"text/plain; charset={label}")
    assert (found.basis, data.decode(found.encoding)) == ("header", text)


MAIL = "From: kim@example.org\nSubject: Re: sorting\n\nThe list comes out in the wrong order.\n{}\nThanks\n"
TABLE = "id,code,name,amount\r\n" + "".join(f"{n},A{n * 7},Item {n},{n}.50\r\n" for n in range(40))
FINNISH = "Tänään pelataan šakkia kirjastossa, ja myöhemmin käydään yhdessä syömässä. Hyvää päivää!"
LONE = {
    "letters in English": (MAIL.format("It puts æøå before z, which it should not."), "cp1252"),
    "Mac sums": ((C + "// ∑∑ add up the rows\n" + C).replace("\n", "\r"), "mac_roman"),
    "bar after a word": (C + "/* Name│ Size */\r\n" + C, "cp437"),
    "a few kana": (TABLE + "41,B1,ﾀﾅｶ,3.50\r\n42,B2,ｺｰﾄﾞ,4.50\r\n", "cp932"),
    "Finnish in a Baltic page": (f"<html><body><p>{FINNISH}</p></body></html>", "cp1257"),
    "PDF title": ("A user’s handbook — “First steps”, parts 2–4", "pdfdoc"),
}  # fmt: skip


@pytest.mark.parametrize("name", LONE)
def test_a_lone_sign_is_read_rightly_or_doubted(name):
    text, encoding = LONE[name]
    data = text.encode(encoding)
    assert ungarble.decode(data) == text or ungarble.detect(data).confidence < 0.9


KEYS = "СекцияДокумент ДатаСписано ПлательщикРасчСчет ПолучательБИК ВидОплаты НазначениеПлатежа ПлательщикИНН КонецДокумента"
UNRIVALLED = {
    "keys that are run together": ("".join(f"{key}={n}\r\n" for n in range(30) for key in KEYS.split()), "cp1251"),
    "a class of letters": (f"{C}// usuń błędne znaki z nazwy użytkownika\nre = /[^a-zA-ZąćęłńóśźżĄĆĘŁŃÓŚŹŻ]/g;\n{C}", "iso8859_2"),
    "masked statement": ("01.03.2026;XXXXXXX XüXXXX;Gebühr für XXXXXXüXXXXX;-4,50\r\n02.03.2026;XXXX XXäXXX;Überweisung;12,00\r\n" * 9, "cp1252"),
    "one syllable in UTF-8": (f"{C}// last: 힣\n{C}", "utf-8"),
    "one Arabic letter in UTF-8": (f"{C}if (c == 'ا') return 1;\n{C}", "utf-8"),
}  # fmt: skip


@pytest.mark.parametrize("name", UNRIVALLED)
def test_odd_text_without_a_rival_is_sure(name):
    text, encoding = UNRIVALLED[name]
    data = text.encode(encoding)
    assert (ungarble.decode(data), ungarble.detect(data).confidence >= 0.9) == (text, True)
