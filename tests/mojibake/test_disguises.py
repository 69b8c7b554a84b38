import base64
from urllib.parse import quote

import pytest

from ungarble import diagnose, repair, repair_many

TEXTS = {
    "Größenänderung für März": "cp1252",
    "Расписание поездов на завтра": "cp1251",
    "今天下午的会议安排": "gbk",
    "予定表のソフトを表示する": "cp932",
}
UNPRINTED = [*range(0x21), *range(0x7F, 0xA1), 0xAD]


def spelt(form):
    return lambda data: "".join(
        form(byte) if byte > 0x7F or byte == 0x5C else chr(byte) for byte in data
    )


ESCAPES = {
    "octal": spelt("\\{:03o}".format),
    "hex": spelt("\\x{:02X}".format),
    "brackets": spelt("<{:02x}>".format),
    "quoted-printable": spelt("={:02X}".format),
    "percent": quote,
    "words": lambda data: f"=?utf-8?B?{base64.b64encode(data).decode()}?=",
}


@pytest.mark.parametrize("text", TEXTS)
@pytest.mark.parametrize("name", ESCAPES)
def test_escaped_bytes_become_text_on_request(text, name):
    for encoding in ("utf-8", TEXTS[text]):
        escaped = ESCAPES[name](text.encode(encoding))
        assert repair(escaped) == escaped
        diagnosis = diagnose(escaped, unescape=True)
        assert diagnosis.text == text
        assert repair(escaped, chain=diagnosis.chains[0]) == text
        assert repair_many([escaped, "é"], unescape=True) == [text, "é"]


@pytest.mark.parametrize(
    ("escaped", "text"),
    [
        ("=?utf-8?Q?K=C3?=\r\n =?utf-8?Q?=B6ln_Hbf?= now", "Köln Hbf now"),
        ("Gr=C3=BC=C3=\n=9Fe\nnext", "Grüße\nnext"),
        ("/a%2Fb?q=caf%C3%A9%26%0A", "/a%2Fb?q=café%26%0A"),
        (r'"\xC3\xA9t\xC3\xA9 \x22 \\xC3"', r'"été \x22 \\xC3"'),
        ("caf%C3%83%C2%A9", "café"),
        ("1,caf%C3%A9%2Cth%C3%A9%3B%7C,2", "1,café%2Cthé%3B%7C,2"),
        ("WHERE a = 'l%27%C3%A9t%C3%A9'", "WHERE a = 'l%27été'"),
        ("?q=caf%C3%A9%2B%3D%3F%3Cb%3E", "?q=café%2B%3D%3F%3Cb%3E"),
        (r"'l\047\303\251t\303\251'", r"'l\047été'"),
        ('"=22caf=C3=A9=22=5C"', '"=22café=22=5C"'),
        ('"<22>caf<c3><a9><2c>"', '"<22>café<2c>"'),
        ("1|le_caf%E9_ferm%E9%7C|2", "1|le_caf%E9_ferm%E9%7C|2"),
    ],
)
def test_what_the_document_needs_stays_escaped(escaped, text):
    assert repair(escaped, unescape=True) == text


@pytest.mark.parametrize(
    "text",
    [
        "mode=FAST width=80 key=DEBUG",
        "<dl><dd>term</dd></dl>",
        "100%be sure",
        "color=FF0000",
        "=?x?B?!?=",
        "WHERE name LIKE '%face%' OR name LIKE '%de%ad%' OR name LIKE '%Aaron%'",
        "LIKE '%decade'",
        "cd %CD% && echo %DATE% %DEBUG%",
        'printf("%8d %9d%c")',
        r"D:\301",
        r"\\server\share\301\302 C:\data\234\file D:\xampp\xdebug",
        r"[\x80-\xff] \200-\377",
        r"b'\x89PNG\r\n'",
        "x=80 y=90 id=A1 width=95%",
        "Press <F5> for a List<E1>",
    ],
)
def test_what_only_looks_escaped_stays(text):
    assert repair(text, unescape=True) == text


@pytest.mark.parametrize("text", TEXTS)
def test_disguises_that_need_no_request(text):
    for encoding in ("utf-8", TEXTS[text]):
        data = text.encode(encoding)
        assert repair(data.decode("ascii", "surrogateescape")) == text
        assert repair("".join(chr(byte | 0xFF00 * (byte > 0x7F)) for byte in data)) == text
    tokens = (chr(0x100 + UNPRINTED.index(b) if b in UNPRINTED else b) for b in text.encode())
    assert repair("".join(tokens)) == text


@pytest.mark.parametrize(
    ("garbled", "text", "loss"),
    [
        ("OneĠmoreĠline.ĊAndĠanother", "One more line.\nAnd another", None),
        ('{"out": "OneĠmore.ĊAndĠthen"}', r'{"out": "One more.\nAnd then"}', None),
        ("Tￃﾼr", "Tür", None),
        ("WeGÇÖre here", "We’re here", None),
        ("Le caf+¬ est ferm+¬", "Le café est fermé", "inferred"),
        ("el envÃo llega el dÃa", "el envío llega el día", "inferred"),
        ("I â¤ï¸ you", "I ❤️ you", "inferred"),
        ("Great job ðŸ‘ thanks", "Great job 👍 thanks", "inferred"),
        ("Home ┬╖ About ┬╖ Help", "Home · About · Help", None),
        (
            "Это хорошо и тихо".encode().decode("latin-1").replace("\x85", "\n"),
            "Это хорошо и тихо",
            "inferred",
        ),
        (
            "今天下午我们去开会吧".encode("gbk").decode("utf-16-le"),
            "今天下午我们去开会吧",
            None,
        ),
    ],
)
def test_reported_kinds(garbled, text, loss):
    diagnosis = diagnose(garbled)
    assert (diagnosis.text, diagnosis.loss and diagnosis.loss.kind) == (text, loss)


@pytest.mark.parametrize(
    "text",
    [
        "Ġużeppi u Ċensu",
        "San Ġiljan",
        "IL-ĠURNATA TAĊ-ĊITTADIN",
        "PÓŁNOC",
        "ÇİÇEK",
        "Price￥100",
        "ﾊﾟｿｺﾝ￥",
        "Ctrl+é",
        "a+ñ",
    ],
)
def test_clean_text_of_the_same_form_stays(text):
    assert repair(text) == text


def test_lines_that_were_cut_short_are_not_joined():
    names = ["Мария Петрова", "Сергей Кузнецов", "Ольга Смирнова", "Пётр Сидоров"]
    rows = [name.encode()[:size].decode("latin-1") for name in names for size in (14, 16, 18)]
    assert repair("\n".join(rows)).count("\n") == len(rows) - 1


def test_a_false_escape_stays_beside_true_ones():
    line = r"LIKE '%face%' in D:\301 for {} and {}"
    escaped = line.format("M%FCller", r"Espa\361a")
    assert repair(escaped, unescape=True) == line.format("Müller", "España")
    cells = ["Gr%C3%B6%C3%9Fe", "%dead%", "%C3%A9t%C3%A9"]
    assert repair_many(cells, unescape=True) == ["Größe", "%dead%", "été"]


def test_one_escaped_byte_follows_the_words_around_it():
    assert repair("=E0", unescape=True) == "=E0"
    assert repair("voil=E0 un =E9t=E9 =E0 Gen=E8ve", unescape=True) == "voilà un été à Genève"


@pytest.mark.parametrize("word", ["caf=C3=A9=0D=0A", "caf=C3=A9 au lait", "=00%C3%A9t%C3%A9"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_an_encoded_word_that_is_left_stays_whole(word, end):
    header = f"Subject: =?utf-8?Q?{word}?={end}To: a{end}"
    assert repair(header, unescape=True) == header
    assert repair(f"{header}Gr=C3=BC={end}=C3=9Fe", unescape=True) == f"{header}Grüße"
    assert repair_many([header, "th=C3=A9"], unescape=True) == [header, "thé"]


def test_a_doubled_backslash_begins_no_escape():
    document = r'{"a":"caf\\xc3\\xa9 cr\\xc3\\xa8me"}'
    assert repair(document, unescape=True) == document


def test_the_sign_for_an_embedded_object_is_no_byte():
    assert repair("See you tomorrow\ufffc") == "See you tomorrow\ufffc"
    assert repair("Die T\ufffcr ist offen") == "Die Tür ist offen"
