"""Seeded fuzzing: damaged messages and forms give a refusal or a result that is safe to relay."""

import random
import tracemalloc

import pytest

from ungarble.charsets.registry import BY_NAME
from ungarble.proxy.http import fields, forms
from ungarble.proxy.http.parsing import LARGEST_HEAD, MalformedError, RequestParser, ResponseParser
from ungarble.proxy.http.queries import Submission

CHUNKS = b"Transfer-Encoding: chunked\r\n\r\n2;a=b\r\nab\r\n1\r\nc\r\n0\r\nLate: x\r\n\r\n"
POST = b"POST /a?b HTTP/1.1\r\nHost: a\r\n"
REQUESTS = [
    POST + CHUNKS + POST + b"Cookie: \xf0\r\nContent-Length: 2\r\n\r\nab",
    POST + b"Connection: upgrade\r\nUpgrade: h2c\r\n" + CHUNKS + b"GET / HTTP/1.0\r\n\r\n",
    b"CONNECT a:1 HTTP/1.1\r\nHost: a\r\n\r\nraw",
    b"GET / HTTP/1.1\r\nHost: a\r\nConnection: upgrade\r\nUpgrade: websocket\r\n\r\nraw",
]
RESPONSES = [
    b"HTTP/1.1 103 Early\r\nLink: a\r\n\r\nHTTP/1.1 200 OK\r\n" + CHUNKS,
    b"HTTP/1.0 200 OK\nA: b\n c\nContent-Length : 2\n\nab",
    b"HTTP/1.1 200 OK\r\nA: \x1b\r\n\r\nto the end",
    b"HTTP/1.1 101 Go\r\nConnection: upgrade\r\nUpgrade: websocket\r\n\r\nraw",
]
HARM = [
    *[
        b"",
        b"\r",
        b"\n",
        b"\r\n",
        b" ",
        b"\t",
        b"\0",
        b":",
        b"-",
        b"0",
        b"f" * 17,
        b",",
        b"&",
        b"%",
    ],
    *[b"Content-Length: 1\r\n", b"Transfer-Encoding: chunked\r\n", b"Host: b\r\n", b"\x0b"],
]


def damaged(samples, count):
    chance = random.Random(1)
    for _ in range(count):
        data = chance.choice(samples)
        for _ in range(chance.randrange(4)):
            at = chance.randrange(len(data) + 1)
            data = data[:at] + chance.choice(HARM) + data[at + chance.choice([0, 0, 1, 5]) :]
        yield data, chance.choice([1, 2, 7, 40])


def parsed(kind, data, step):
    """The messages that came whole."""
    parser = kind()
    try:
        for start in range(0, len(data), step):
            parser.feed(data[start : start + step])
        parser.feed_eof()
    except MalformedError:
        pass
    return [message for message in parser.messages if message.is_complete]


def summary(message):
    return message.target, message.reason, list(message.fields.items()), b"".join(message.pieces)


@pytest.mark.parametrize(
    ("kind", "samples"), [(RequestParser, REQUESTS), (ResponseParser, RESPONSES)]
)
def test_damaged_messages(kind, samples):
    assert all(parsed(kind, sample, 1) for sample in samples)
    for data, step in damaged(samples, 6000):
        messages = parsed(kind, data, len(data) + 1)
        assert list(map(summary, messages)) == list(map(summary, parsed(kind, data, step))), data
        for message in messages:
            head = fields.head(message.target + message.reason, message.fields)
            assert head.count(b"\r") == head.count(b"\n") == len(message.fields) + 2, data
            assert all(name == name.strip() for name in message.fields), data
            length = message.fields.get("Content-Length")
            if length and not message.is_tunnel and getattr(message, "status", 200) == 200:
                assert "Transfer-Encoding" not in message.fields, data
                assert int(length) == sum(map(len, message.pieces)), data


@pytest.mark.parametrize(
    ("kind", "start", "unit"),
    [
        (RequestParser, b"GET /", b"a"),
        (RequestParser, b"", b"\r\n"),
        (RequestParser, POST + b"A: ", b"b"),
        (RequestParser, POST, b"A:\r\n"),
        (RequestParser, POST + CHUNKS[:-4], b"b"),
        (RequestParser, b"", b"GET / HTTP/1.1\r\nHost: a\r\n\r\n"),
        (ResponseParser, b"HTTP/1.1 200 ", b"a"),
        (ResponseParser, b"", b"\r\n"),
        (ResponseParser, b"", b"HTTP/1.1 100 Go\r\n\r\n"),
        (ResponseParser, b"HTTP/1.1 200 OK\r\n" + CHUNKS[:-4], b"b"),
        (ResponseParser, b"HTTP/1.1 200 OK\r\n" + CHUNKS[:33], b"b"),
    ],
)
def test_endless_input_is_refused_in_bounded_memory(kind, start, unit):
    parser, piece = kind(), unit * (4096 // len(unit))
    parser.feed(start)
    tracemalloc.start()
    try:
        with pytest.raises(MalformedError):
            for _ in range(2 * LARGEST_HEAD // len(piece)):
                parser.feed(piece)
        assert tracemalloc.get_traced_memory()[1] < 400_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("content_type", "sample"),
    [
        ("application/x-www-form-urlencoded", b"a=%D0%B4%D0%B0&_charset_=utf-8&b"),
        (
            "multipart/form-data; boundary=b",
            '--b\r\nContent-Disposition: form-data; name="имя"\r\n\r\nда\r\n--b\r\n'
            'Content-Disposition: form-data; name="f"; filename="я"\r\n\r\nx\r\n--b--\r\n'.encode(),
        ),
    ],
    ids=["URL-encoded", "multipart"],
)
def test_a_damaged_form_changes_only_if_it_is_converted(content_type, sample):
    program = Submission(BY_NAME["koi8_r"], BY_NAME["utf-8"])
    for data, _ in damaged([sample], 1500):
        for submission in (program, program._replace(sender="script")):
            pieces, recoding = forms.to_origin(data, content_type, submission)
            assert not (recoding and submission.sender == "script")
            assert recoding or b"".join(forms.pieces_of(data, pieces)) == data
