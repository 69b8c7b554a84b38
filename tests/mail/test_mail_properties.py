"""Seeded property tests of the MIME and POP3 parsers."""

import asyncio
import email
import random

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.mail import letters
from tests.mail.letters import TEXTS, convert, crlf, multipart, parse, text_of, text_part
from ungarble.mail.mailbox import MailFile
from ungarble.proxy.pop3.framing import Wire, stuffed, unstuffed
from ungarble.transcode.settings import make_settings

AWKWARD = [".\n", "..\n", "-- \n", "\n", "a=b ==\t\n", ">From x\n", "--\n", "x" * 200, "=?x?="]
SIGNS = [
    b"\n",
    b"\r",
    b"\n\n",
    b"=?",
    b"?=",
    b'"',
    b"(",
    b"<",
    b";",
    b"*",
    b"\xff",
    b"\0",
    b"\x1b$B",
]


@st.composite
def leaves(draw):
    charset = draw(st.sampled_from(list(TEXTS)))
    lines = [
        TEXTS[charset],
        *draw(st.lists(st.sampled_from([*AWKWARD, TEXTS[charset]]), max_size=4)),
    ]
    text = "".join(draw(st.permutations(lines)))
    transfer = draw(st.sampled_from(list(letters.ENCODERS)))
    return text_part(
        text, charset, transfer, media=draw(st.sampled_from(["text/plain", "text/html"]))
    )


@st.composite
def entities(draw, depth=0):
    kind = draw(
        st.sampled_from(["text", "multipart", "enclosure", "file"][: 4 if depth < 3 else 1])
    )
    if kind == "multipart":
        parts = draw(st.lists(entities(depth + 1), min_size=1, max_size=3))
        return multipart(*parts, boundary=b"=_b" + b"+" * depth)  # each a prefix of the next
    if kind == "enclosure":
        return b"Content-Type: message/rfc822\n\n" + letters.letter(draw(entities(depth + 1)))
    return b"Content-Disposition: attachment\n" * (kind == "file") + draw(leaves())


def meaning(data):
    """All that a reader would see."""
    return [
        (
            part.get_content_type(),
            str(part["Subject"]),
            part.defects,
            part.get_payload(decode=True) if part.is_attachment() else None,
            None if part.is_multipart() else text_of(part),
        )
        for part in parse(data).walk()
    ]


@settings(max_examples=120)
@given(entities(), st.sampled_from([bytes, crlf]), st.sampled_from(["utf-8", "gb18030"]))
def test_a_message_means_the_same_afterwards(entity, line_ends, target):
    old = line_ends(letters.letter(entity))
    new, _, left, *_ = convert(old, to=target)
    assert meaning(new) == meaning(old) and not left
    inline = [part for part in parse(new).walk() if part.get_content_maintype() == "text"]
    assert all(part.is_attachment() or part.get_content_charset() == target for part in inline)
    assert convert(new, to=target).data == new


@settings(max_examples=200)
@given(st.text(st.sampled_from('ab =?_"(),.<Жя\t'), max_size=90))
def test_a_subject_means_the_same_afterwards(middle):
    subject = f"Re: {middle} {letters.SUBJECT}"
    new = convert(letters.letter(subject=subject)).data
    assert parse(new)["Subject"] == subject and b"koi8" not in new


def test_damaged_mail_never_raises_and_keeps_its_attachment():
    name = (
        "To: \"Петров, Иван\" <a@b> (Отдел), x@y\nContent-Type: text/plain; name*0*=koi8-r''%E4\n\n"
    )
    parts = [text_part(transfer=each) for each in letters.ENCODERS]
    sample = letters.letter(multipart(*parts, name.encode("koi8-r"), letters.ATTACHMENT))
    whole = sample.index(b"\n--frontier\n" + letters.ATTACHMENT)
    chance = random.Random(8)
    for _ in range(2500):
        data = bytearray(sample[:whole])
        for _ in range(chance.randint(1, 5)):
            at = chance.randrange(len(data))
            data[at : at + chance.choice([0, 1, 20])] = chance.choice([*SIGNS, b""])
        old = bytes(data) + sample[whole:]
        new = convert(old, to=chance.choice(["utf-8", "cp1251"])).data
        if any(
            part.get_content_disposition() == "attachment"
            for part in email.message_from_bytes(old).walk()
        ):
            assert letters.ATTACHMENT in new, old


def test_a_message_cut_anywhere_keeps_its_start():
    """As the reply to TOP is."""
    text = TEXTS["gb2312"] * 5
    for transfer in letters.ENCODERS:
        lines = (letters.TOP + multipart(text_part(text, "gb2312", transfer))).splitlines(True)
        for count in range(11, len(lines)):
            [part] = parse(convert(b"".join(lines[:count])).data).iter_parts()
            shown = part.get_content().rstrip("\ufffd")
            assert shown and text.startswith(shown)


def cut(data, size):
    return [data[start : start + size] for start in range(0, len(data), size)]


@settings(max_examples=40)
@given(st.lists(entities(2), min_size=1, max_size=4), st.integers(1, 900))
def test_a_mailbox_is_its_messages_however_it_is_read(entities, size):
    messages = [
        b"From a@b Mon Jan  1 00:00:00 2001\n" + letters.letter(e) + b"\n" for e in entities
    ]
    output = MailFile(make_settings()).run(cut(b"\n".join(messages) + b"\n", size))
    assert b"".join(output) == b"".join(convert(each).data + b"\n" for each in messages)


class Trickle:
    def __init__(self, chunks):
        self.chunks = iter(chunks)

    async def read(self, size):
        return next(self.chunks, b"")


@settings(max_examples=200)
@given(
    st.lists(st.lists(st.sampled_from([b".", b"a", b"\r", b"+OK"])).map(b"".join)),
    st.integers(1, 9),
)
def test_a_block_survives_stuffing_and_any_cuts(lines, size):
    message = b"".join(line + b"\r\n" for line in lines)
    block = b"".join(b"." * line.startswith(b".") + line + b"\r\n" for line in lines)
    assert (stuffed(message), unstuffed(block)) == (block, message)

    async def read():
        wire = Wire(Trickle(cut(b"+OK\r\n" + block + b".\r\n-ERR next\r\n", size)), None, 5)
        pieces = [piece async for piece in wire.block(await wire.line())]
        return b"".join(pieces), await wire.line()

    assert asyncio.run(read()) == (block, b"-ERR next\r\n")
