"""The MIME conversion, checked against the standard library's parser."""

import base64
import email.header
import re
from urllib.parse import quote

import pytest

from tests.mail.letters import (
    ATTACHMENT,
    ENCODERS,
    RUSSIAN,
    SIGNED,
    SUBJECT,
    TEXTS,
    TOP,
    convert,
    crlf,
    letter,
    multipart,
    parse,
    text_of,
    text_part,
    word,
)
from ungarble.mail import message as limits

DOUBTFUL = b"Content-Type: text/plain\n\n\xe4\xc1"


def with_field(field, **options):
    """The result for a plain English letter with this field."""
    return convert(field + b"\n\nHello.\n", **options)


@pytest.mark.parametrize("transfer", ENCODERS)
@pytest.mark.parametrize("charset", TEXTS)
def test_text_and_subject_become_utf8(charset, transfer):
    text = TEXTS[charset]
    result = convert(crlf(letter(text_part(text, charset, transfer), text.strip(), charset)))
    mail = parse(result.data)
    assert (text_of(mail), mail["Subject"], result.left) == (text, text.strip(), ())
    assert mail.get_content_charset() == "utf-8"
    assert mail["Content-Transfer-Encoding"] == transfer
    assert set(re.findall(rb"=\?([^?]+)\?B", result.data.upper())) == {b"UTF-8"}
    assert result.data.count(b"\n") == result.data.count(b"\r\n")


@pytest.mark.parametrize("label", ["iso-8859-1", "us-ascii", "utf-8", "windows-1251", "x-unknown"])
def test_a_wrong_label_is_overruled(label):
    subject = word(SUBJECT, "koi8-r").replace(b"koi8-r", label.encode())
    mail = parse(convert(b"Subject: " + subject + b"\n" + text_part(label=label)).data)
    assert (mail["Subject"], text_of(mail)) == (SUBJECT, RUSSIAN)


def test_only_the_label_changes_where_only_the_label_is_wrong():
    old = TOP + text_part(charset="utf-8", transfer="base64", label="koi8-r")
    assert convert(old).data == old.replace(b"koi8-r", b"UTF-8")


def test_utf16_is_read_only_where_it_is_declared():
    assert text_of(parse(convert(text_part(RUSSIAN, "utf-16le", "base64")).data)) == RUSSIAN
    unsaid = text_part(RUSSIAN, "utf-16le", "base64", label="gb18030")
    assert convert(unsaid).data == unsaid


def test_a_label_that_detection_lacks_is_believed():
    text = "Салом, ҳисобот тайёр аст.\n"
    assert text_of(parse(convert(text_part(text, "koi8-t")).data)) == text


def test_all_else_stays_byte_for_byte():
    received = b"Received:  from \xe4\xc1 \n\t by b =?koi8-r?B?5ME=?=\n"
    old = received + TOP + multipart(text_part(), ATTACHMENT, SIGNED)
    assert convert(old).data == old.replace(text_part(), text_part(charset="UTF-8"), 1)


@pytest.mark.parametrize(
    "part",
    [
        ATTACHMENT,
        SIGNED,
        b"Content-Disposition: inline; filename=a.txt\n" + text_part(),
        b"Content-Disposition: attachment\nContent-Type: message/rfc822\n\n" + letter(),
        multipart(text_part(), subtype=b"encrypted", boundary=b"x"),
        text_part(media="application/pkcs7-mime"),
        text_part(media="text/rtf"),
        text_part("-----BEGIN PGP SIGNED MESSAGE-----\n\n" + RUSSIAN, transfer="base64"),
        text_part("Nothing but ASCII.\n"),
        text_part(charset="utf-8"),
    ],
)
def test_what_needs_or_bears_no_change(part):
    for old in (TOP + part, TOP + multipart(part)):
        result = convert(old)
        assert (result.data, result.left) == (old, ())


@pytest.mark.parametrize(
    ("part", "reason"),
    [
        (DOUBTFUL, "sure of"),
        (text_part(transfer="x-uuencode"), "unknown"),
        (text_part(transfer="base64") + b"-- \nA list's footer.\n", "base64"),
        (b"Content-Type: text/html\n" + text_part(), "conflicting"),
        (b"Subject: a\nnot a field\n" + text_part(), "not a field"),
        (b"Content-Type: multipart/mixed\n\n" + RUSSIAN.encode("koi8-r"), "boundary"),
        (
            b"Content-Type: text/plain\n\n\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)),
            "binary",
        ),
        (text_part(charset="utf-7"), "UTF-7"),
    ],
)
def test_what_cannot_be_converted_passes_and_is_named(part, reason):
    result = convert(TOP + multipart(part, text_part(TEXTS["iso-8859-2"], "iso-8859-2")))
    assert part in result.data
    assert TEXTS["iso-8859-2"].encode() in result.data
    assert [(left.place, reason in left.reason) for left in result.left] == [("part 1", True)]


def test_a_doubt_is_settled_by_the_user_or_by_the_rest_of_the_message():
    assert text_of(parse(convert(DOUBTFUL, encoding="koi8-r").data)) == "Да"
    name = "From: Ян <yan@example.org>\n".encode("cp1251")
    assert with_field(name.strip()).data.startswith(name)
    for rest in (text_part(charset="cp1251"), f"Subject: {SUBJECT}\n\n".encode("cp1251")):
        assert parse(convert(name + rest).data)["From"] == "Ян <yan@example.org>"


def test_mail_from_before_mime_gains_its_labels():
    mail = parse(convert(f"Subject: Re: {SUBJECT}\n\n{RUSSIAN}".encode("cp866")).data)
    assert (mail["Subject"], text_of(mail)) == (f"Re: {SUBJECT}", RUSSIAN)
    assert (mail["MIME-Version"], mail["Content-Transfer-Encoding"]) == ("1.0", "8bit")


@pytest.mark.parametrize(
    "part",
    [
        text_part(TEXTS["iso-2022-jp"], "iso-2022-jp", "7bit"),
        text_part(RUSSIAN.strip() * 10 + "\n"),  # under 998 bytes only in KOI8-R
    ],
)
def test_a_body_that_outgrows_its_transfer_encoding_gets_another(part):
    new = convert(TOP + part).data
    assert new.isascii() and max(map(len, new.splitlines())) <= 76
    assert text_of(parse(new)) == text_of(parse(TOP + part))


@pytest.mark.parametrize("danger", ["--frontier", "From here"])
def test_wrapping_never_makes_a_delimiter(danger):
    text = RUSSIAN + "".join(f"{'я' * 12}{'x' * count}{danger}\n" for count in range(8))
    new = convert(TOP + multipart(text_part(text, transfer="quoted-printable"))).data
    assert [text_of(part) for part in parse(new).iter_parts()] == [text]
    assert b"\nFrom " not in new


def test_enclosed_messages_are_converted():
    digest = multipart(b"\n" + letter(), subtype=b"digest", boundary=b"digest")
    new = convert(TOP + multipart(b"Content-Type: message/rfc822\n\n" + letter(), digest)).data
    assert new.count(RUSSIAN.encode()) == 2 and b"koi8" not in new


def test_html_is_relabelled_and_plain_text_is_not():
    page = f'<meta charset="koi8-r"><p>{RUSSIAN}'
    parts = text_part(page, media="text/html"), text_part("# coding: koi8-r\n" + RUSSIAN)
    html, plain = map(text_of, parse(convert(TOP + multipart(*parts)).data).iter_parts())
    assert (html, plain) == (page.replace("koi8-r", "UTF-8"), "# coding: koi8-r\n" + RUSSIAN)


def test_no_character_is_lost_to_a_narrow_target():
    text = RUSSIAN + "5 €"
    plain = text_part(text, "utf-8")
    script = text_part(f"<script>'{text}'</script>", "utf-8", media="text/html")
    html = text_part(text, "utf-8", media="text/html")
    result = convert(letter(multipart(plain, script, html), text[-9:], "utf-8"), to="koi8-r")
    assert plain in result.data and script in result.data
    assert (RUSSIAN + "5 &#8364;").encode("koi8-r") in result.data
    assert [left.cause for left in result.left] == ["lossy"] * 3
    asked = convert(plain, to="koi8-r//TRANSLIT")
    assert (text_of(parse(asked.data)), asked.substituted) == (RUSSIAN + "5 EUR", 1)


def test_counts_and_digests_follow_the_body():
    old = b"Content-Length: %d\nContent-MD5: x\n" % len(RUSSIAN) + text_part()
    mail = parse(convert(old).data)
    assert (int(mail["Content-Length"]), mail["Content-MD5"]) == (len(RUSSIAN.encode()), None)


@pytest.mark.parametrize(
    ("field", "names"),
    [
        ("Иван Петров <a@b.ru>".encode("koi8-r"), ["Иван Петров"]),
        (
            '"Петров, Иван" <a@b.ru>, "Lee, Al" <a@b.ru>'.encode("cp1251"),
            ["Петров, Иван", "Lee, Al"],
        ),
        (b'"' + word("Иван Петров", "koi8-r") + b'"<a@b.ru>', ["Иван Петров"]),
        (b"=?iso-8859-1?Q?M=FCller,_J=F6rg?= <a@b.ru>, a@b.ru", ["Müller, Jörg", ""]),
        ("Отдел продаж: Мария <a@b.ru>;".encode("koi8-r"), ["Мария"]),
        ('"ソフト開発の予定表" <a@b.ru>'.encode("shift_jis"), ["ソフト開発の予定表"]),
        ("山田太郎、営業部 <a@b.ru>".encode("iso-2022-jp"), ["山田太郎、営業部"]),
    ],
)
def test_display_names_change_and_addresses_do_not(field, names):
    new = with_field(b"To: " + field).data
    addresses = parse(new)["To"].addresses
    assert [(each.display_name, each.addr_spec) for each in addresses] == [
        (name, "a@b.ru") for name in names
    ]
    assert new.isascii() and b"=?UTF-8?" in new and b'"=?' not in new


def test_a_comment_is_converted_but_an_8_bit_address_is_left():
    new = with_field("From: a@b.ru (Иван Петров)".encode("koi8-r")).data
    assert new.startswith(b"From: a@b.ru (%s)\n" % word("Иван Петров", "UTF-8"))
    field = "From: Иван Петров <иван@b.ru>".encode("koi8-r")
    assert with_field(field).data.startswith(field)


def test_a_character_split_between_words_is_joined():
    data = TEXTS["gb2312"].strip().encode("gb2312")
    words = (b"=?gb2312?B?%s?=" % base64.b64encode(half) for half in (data[:7], data[7:]))
    new = with_field(b"Subject: " + b"\n ".join(words)).data
    assert parse(new)["Subject"] == TEXTS["gb2312"].strip() and b"gb2312" not in new


@pytest.mark.parametrize("target", ["utf-8", "iso-2022-jp", "euc-jp"])
def test_words_are_short_and_hold_whole_characters(target):
    subject = "Re: " + TEXTS["shift_jis"].strip() * 4
    new = with_field(b"Subject: " + subject.encode("shift_jis"), to=target).data
    assert parse(new)["Subject"] == subject and max(map(len, new.splitlines())) <= 76
    for each in re.findall(r"=\?\S+\?=", new.decode()):
        [(data, charset)] = email.header.decode_header(each)
        assert data.decode(charset) in subject and charset == target


def test_a_decoded_line_break_starts_no_field():
    mail = parse(with_field(b"Subject: " + word(SUBJECT + "\r\nBcc: x@y", "koi8-r")).data)
    assert (mail["Subject"], mail["Bcc"]) == (SUBJECT + " Bcc: x@y", None)


NAME = "Отчёт о работе отдела за март.doc"
ESCAPED = quote(NAME, encoding="koi8-r").encode()


@pytest.mark.parametrize(
    "parameter",
    [
        b'filename="%s"' % NAME.encode("cp1251"),
        b"filename=%s" % NAME.encode("cp1251"),
        b'FileName="%s"' % word(NAME, "koi8-r"),
        b"filename=plain.doc; filename*=koi8-r'ru'" + ESCAPED,
        b"filename*1*=%s;\n filename*0*=koi8-r''%s" % (ESCAPED[9:], ESCAPED[:9]),
    ],
)
def test_file_names(parameter):
    body = b"; size=3\nContent-Type: application/msword\n\n\xd0\xcf\x11"
    new = convert(b"Content-Disposition: attachment; " + parameter + body).data
    assert parse(new).get_filename() == NAME
    assert b"filename*0*=UTF-8'" in new and new.replace(b";\n ", b"; ").endswith(body)


@pytest.mark.parametrize(
    "field",
    [
        b'CONTENT-TYPE : Text/Plain; Charset = "KOI8-R"; format=flowed',
        b"Content-Type: text/plain charset=koi8-r; format=flowed",
        b"Content-Type: text/plain;\n\tcharset=koi8-r (Russian);\n\tformat=flowed;",
        b"Content-Type: text/plain; format=flowed;",
    ],
)
def test_labels_as_mailers_write_them(field):
    new = convert(field + b"\n\n" + RUSSIAN.encode("koi8-r")).data
    mail = parse(new)
    assert (text_of(mail), mail.get_param("format")) == (RUSSIAN, "flowed")
    assert b"koi8" not in new.lower()


def test_line_ends_of_the_classic_mac():
    old = letter()
    assert convert(old.replace(b"\n", b"\r")).data == convert(old).data.replace(b"\n", b"\r")


def nested(depth):
    part = text_part()
    for level in range(depth):
        part = multipart(part, boundary=b"level%d." % level)
    return part


def test_limits():
    assert RUSSIAN.encode() in convert(nested(limits.DEEPEST_NESTING)).data
    for old, reason in (
        (nested(limits.DEEPEST_NESTING + 1), "nested"),
        (b"Content-Type: message/rfc822\n\n" * 5000 + text_part(), "nested"),
        (multipart(*[text_part()] * (limits.MOST_PARTS + 1)), "parts"),
        (b"X: y\n" * (limits.MOST_HEADER_BYTES // 5) + text_part(), "size"),
        (text_part() + b" " * limits.LARGEST_MESSAGE, "MiB"),
    ):
        result = convert(old)
        assert result.data == old and reason in result.left[0].reason


def test_a_wide_target_is_refused():
    with pytest.raises(ValueError, match="UTF-16"):
        convert(letter(), to="utf-16")
