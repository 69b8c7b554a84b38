"""`ungarble convert` on messages and mailboxes."""

import mailbox
from contextlib import closing

import pytest

from tests.command_line import run
from tests.mail.letters import (
    ATTACHMENT,
    RUSSIAN,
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
)
from ungarble import repair
from ungarble.convert import convert_file
from ungarble.mail.mailbox import MailFile
from ungarble.mail.message import LARGEST_MESSAGE
from ungarble.transcode.settings import make_settings

SEPARATOR = b"From ann@example.org Mon Jan  1 00:00:00 2001\n"
DOUBTFUL = TOP + b"\n\xe4\xc1\n"


def mbox(*messages):
    return b"".join(SEPARATOR + message + b"\n" for message in messages)


def test_a_message_from_standard_input():
    status, output, _ = run("convert", stdin=letter())
    mail = parse(output.encode())
    assert (status, mail["Subject"], text_of(mail)) == (0, SUBJECT, RUSSIAN)


def test_a_mailbox_in_place(tmp_path, monkeypatch):
    # Python's reader knows the blank line between messages only by this system's line end.
    monkeypatch.setattr(mailbox, "linesep", b"\n")
    quoted = ">From the start\n"
    letters = [letter(text_part(text + quoted, name)) for name, text in TEXTS.items()]
    (tmp_path / "Inbox").write_bytes(mbox(*letters))
    status, report, _ = run("convert", "Inbox", "--in-place", cwd=tmp_path)
    assert status == 0 and "Inbox: koi8_r -> utf-8 (also cp1251" in report
    assert [path.name for path in tmp_path.iterdir()] == ["Inbox"]
    new = mbox(*(convert(message).data for message in letters))
    assert (tmp_path / "Inbox").read_bytes() == new and b"\r" not in new
    with closing(mailbox.mbox(tmp_path / "Inbox")) as box:
        texts = [message.get_payload(decode=True).decode() for message in box]
    assert texts == [text + quoted for text in TEXTS.values()]
    assert convert_file(tmp_path / "Inbox").status == "unchanged"


@pytest.mark.parametrize(
    "saved",
    [crlf, lambda data: data.replace(b"\n", b"\r"), b"\xef\xbb\xbf".__add__, b"\n\n".__add__],
)
def test_mailboxes_as_people_save_them(tmp_path, saved):
    (tmp_path / "old").write_bytes(saved(mbox(letter(), letter())))
    assert convert_file(tmp_path / "old", tmp_path / "new").status == "converted"
    assert (tmp_path / "new").read_bytes() == saved(mbox(*[convert(letter()).data] * 2))


def test_a_doubtful_part_is_named_and_the_rest_is_written(tmp_path):
    (tmp_path / "a.mbox").write_bytes(mbox(letter(), DOUBTFUL))
    status, _, complaint = run("convert", "a.mbox", "-o", "b.mbox", cwd=tmp_path)
    assert status == 1 and "message 2, the body: only" in complaint and "-f" in complaint
    assert (tmp_path / "b.mbox").read_bytes() == mbox(convert(letter()).data, DOUBTFUL)
    status, output, _ = run("convert", "b.mbox", "-f", "koi8-r", cwd=tmp_path)
    assert status == 0 and RUSSIAN in output and output.endswith("\nДа\n\n")


def test_a_wide_target_fails_with_its_cause(tmp_path):
    (tmp_path / "a.eml").write_bytes(letter())
    outcome = convert_file(tmp_path / "a.eml", to="utf-16")
    assert outcome.status == "failed" and "UTF-16 cannot carry mail" in outcome.reason


def test_mojibake_is_repaired_on_request(tmp_path):
    text = TEXTS["iso-8859-1"].replace("à", "a")
    garbled = text.encode().decode("cp1252")
    (tmp_path / "a.eml").write_bytes(
        letter(text_part(garbled, "utf-8", "base64"), garbled[:-1], "utf-8")
    )
    assert convert_file(tmp_path / "a.eml", edit=repair).repaired
    mail = parse((tmp_path / "a.eml").read_bytes())
    assert (mail["Subject"], text_of(mail)) == (text[:-1], text)


def through(blocks):
    return MailFile(make_settings()).run(blocks)


def test_unquoted_from_lines_do_not_split_a_message():
    prose = letter(text_part(RUSSIAN + "\nFrom Moscow with love\n" + RUSSIAN))
    head, _, body = (TOP + multipart(ATTACHMENT + mbox(letter()))).partition(b"\n\n")
    counted = b"Content-Length: %d\n%s\n\n%s" % (len(body), head, body)
    new = b"".join(through([mbox(counted, prose)]))
    assert new == mbox(counted, convert(prose).data)


def test_a_message_past_the_limit_passes():
    filler, small = b"x" * 1023 + b"\n", mbox(letter())
    count = LARGEST_MESSAGE // (256 * len(filler)) + 3
    blocks = [SEPARATOR + letter(), *[filler * 256] * count, b"\n" + small]
    assert b"".join(through(blocks)) == b"".join(blocks[:-1]) + b"\n" + mbox(convert(letter()).data)
