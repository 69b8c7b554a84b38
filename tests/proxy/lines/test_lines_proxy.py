"""`proxy lines`, with the test as both client and server."""

import socket
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.detection.test_segments import rows
from tests.mail.letters import RUSSIAN, TEXTS
from tests.mail.servers import stage
from ungarble.proxy.lines.session import Direction
from ungarble.proxy.lines.telnet import Agreement
from ungarble.proxy.lines.text import Detected, Known
from ungarble.transcode.targets import UTF8, find_target

WILL_ECHO, GO_AHEAD = b"\xff\xfb\x01", b"\xff\xf9"
WINDOW_SIZE = b"\xff\xfa\x1f\x00\xff\xff\x00\xf0\xff\xf0"
CP1251 = find_target("cp1251")


@pytest.fixture(scope="module")
def detecting():
    with stage("lines", encodings=("utf-8", "cp866")) as proxy:
        yield proxy


@pytest.fixture(scope="module")
def told():
    with stage("lines", "--server-encoding", "windows-1251") as proxy:
        yield proxy


def passes(sender, sent, receiver, expected=None):
    expected = sent if expected is None else expected
    sender.send(sent)
    assert receiver.read(len(expected)) == expected


@pytest.mark.parametrize("charset", TEXTS)
def test_both_directions_with_a_detected_encoding(detecting, charset):
    text = TEXTS[charset]
    prompt = text[:5] + "> "
    with detecting.call() as (client, server):
        passes(server, b"login: ", client)
        for each in (text, prompt):
            passes(server, each.encode(charset), client, each.encode())
        passes(client, text.encode(), server, text.encode(charset))


def test_a_legacy_client_with_colours_and_a_utf8_line(detecting):
    text = f"\x1b[1;32m{RUSSIAN}\x1b[0m\r\0\a"
    with detecting.call(detecting.ports[1]) as (client, server):
        passes(server, text.encode("koi8-r"), client, text.encode("cp866"))
        passes(server, b"\n" + RUSSIAN.encode(), client, b"\n" + RUSSIAN.encode("cp866"))
        passes(client, "Да\n".encode("cp866"), server, "Да\n".encode("koi8-r"))


def test_nothing_is_converted_on_a_guess(detecting):
    with detecting.call() as (client, server):
        passes(client, RUSSIAN.encode(), server)
        passes(server, b"\xe4\xc1", client)
        passes(server, RUSSIAN.encode("koi8-r"), client, RUSSIAN.encode())


def test_a_prompt_that_ends_in_byte_255_arrives(told):
    with told.call() as (client, server):
        for prompt in ("Ваше имя", "\nЭто я", "\nпоздравляю, ящик ясен"):
            passes(server, prompt.encode("cp1251"), client, prompt.encode())
        passes(client, "я ✓\n".encode(), server, b"\xff ?\n")


def test_telnet(told):
    with told.call() as (client, server):
        sent = WILL_ECHO + b"\xc8\xec\xff\xff: " + GO_AHEAD
        passes(server, sent, client, WILL_ECHO + "Имя: ".encode() + GO_AHEAD)
        passes(client, WINDOW_SIZE + b"\xd1", server, WINDOW_SIZE)
        passes(client, b"\x8f\r\0\xff", server, b"\xff\xff\r\0")
        time.sleep(0.15)
        passes(client, b"\xf4", server, b"\xff\xf4")


def test_a_client_that_has_finished_gets_its_answer(told):
    with told.call() as (client, server):
        client.send("пример.рф\r\n".encode())
        client.socket.shutdown(socket.SHUT_WR)
        assert server.read() == "пример.рф\r\n".encode("cp1251")
        server.send_in_background(RUSSIAN.encode("cp1251") * 20_000)
        assert client.read(len(RUSSIAN.encode()) * 20_000) == RUSSIAN.encode() * 20_000
        server.close()
        assert client.read() == b""


def test_idle_connections_end_and_are_logged(tmp_path):
    flags = "--idle-timeout", 0.5, "--access-log", tmp_path / "log", "--log-encodings"
    with stage("lines", *flags) as proxy, proxy.call() as (client, server):
        server.send(RUSSIAN.encode("koi8-r"))
        assert (client.read(), server.read()) == (RUSSIAN.encode(), b"")
    assert (tmp_path / "log").read_text().endswith(f" 200 {len(RUSSIAN.encode())} KOI8-R UTF-8\n")


def through(text, data, size, is_telnet=None):
    direction = Direction(text, Agreement(is_telnet))
    chunks = (data[start : start + size] for start in range(0, len(data), size))
    return b"".join(map(direction.feed, chunks)) + direction.finish()


COMMANDS = [WILL_ECHO, GO_AHEAD, WINDOW_SIZE, b"\xff\xfe\xff", b"\xff\xfd\x18"]


@settings(max_examples=200)
@given(st.lists(st.sampled_from(COMMANDS) | st.text("яюыщ a\r\n\0")), st.integers(1, 7))
def test_commands_keep_their_bytes_and_place_however_cut(pieces, size):
    def written(codec):
        escaped = (
            p if p in COMMANDS else p.encode(codec).replace(b"\xff", b"\xff\xff") for p in pieces
        )
        return WILL_ECHO + b"".join(escaped)

    assert through(Known(CP1251, UTF8), written("cp1251"), size) == written("utf-8")
    assert through(Known(UTF8, CP1251), written("utf-8"), size) == written("cp1251")


@pytest.mark.parametrize("size", [1, 2, 5, 1000])
def test_words_are_not_taken_for_commands(size):
    text = "я поздравляю: ящик, ясно, ярко, моя\n"
    assert through(Known(CP1251, UTF8), text.encode("cp1251"), size) == text.encode()


@pytest.mark.parametrize("size", [1, 3, 10])
@pytest.mark.parametrize("charset", TEXTS)
def test_detection_on_a_trickle(charset, size):
    assert through(Detected(UTF8), TEXTS[charset].encode(charset), size) == TEXTS[charset].encode()


@pytest.mark.parametrize("size", [7, 1400, 8192])
@pytest.mark.parametrize("names", [("utf-8", "koi8_r"), ("cp866", "utf-8"), ("cp866", "cp1251")])
def test_a_cut_line_of_a_mixed_session_is_read_whole(names, size):
    text, detected = rows("ru", 400), Detected(UTF8)
    lines = [text.encode(name) for name in names]
    assert detected.feed(b"".join(lines)) == 2 * text.encode()
    assert through(detected, b"".join(lines), size, is_telnet=False) == 2 * text.encode()


def test_compression_tls_and_binary_data_pass_unchanged():
    noise = bytes(range(256)) * 4
    for data in (b"\xff\xfa\x56\xff\xf0" + noise, b"\x16\x03\x01" + noise):
        assert through(Known(CP1251, UTF8), data, 100) == data
    picture = b"\x89PNG\r\n\x1a\n" + noise
    assert through(Detected(UTF8), picture, 2000, is_telnet=False) == picture
