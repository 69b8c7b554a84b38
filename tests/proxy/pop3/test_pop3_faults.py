"""`proxy pop3` before a server that the test plays, and that fails as real ones do."""

import pytest

from tests.command_line import run
from tests.mail.letters import RUSSIAN, crlf, letter, text_part
from tests.mail.servers import connect, free_ports, running_proxy, stage
from ungarble.mail.message import LARGEST_MESSAGE
from ungarble.proxy.options import Address
from ungarble.proxy.pop3.upstream import usual_security


@pytest.fixture(scope="module")
def proxy():
    with stage("pop3") as process:
        yield process


def greet(client, server):
    server.send(b"+OK ready <1@test>\r\n")
    assert client.line() == b"+OK ready <1@test>\r\n"


@pytest.fixture
def ends(proxy):
    with proxy.call() as (client, server):
        greet(client, server)
        yield client, server


def test_a_message_cut_short_is_not_finished_and_not_deleted(ends):
    client, server = ends
    client.send(b"RETR 1\r\nDELE 1\r\nQUIT\r\n")
    assert server.line() == b"RETR 1\r\n"
    server.send(b"+OK\r\n" + crlf(letter()))
    server.socket.shutdown(1)
    assert (client.read(), server.read()) == (b"", b"")


def test_half_a_command_is_not_relayed(ends):
    client, server = ends
    client.send(b"DELE 1")
    client.close()
    assert server.read() == b""


def test_the_servers_farewell_reaches_an_idle_client(ends):
    client, server = ends
    server.send(b"-ERR idle for too long\r\n")
    assert client.read() == b"-ERR idle for too long\r\n"


def test_what_cannot_be_framed_is_hidden_and_refused(ends):
    client, server = ends
    refused = [b"UTF8", b"XTND XLST", b"", b"NOOP\rQUIT", b"TOP 1 " + b"0" * 300]
    client.send(b"\r\n".join([*refused, b"CAPA\r\n"]))
    assert server.line() == b"CAPA\r\n"
    server.send(b"+OK\r\nUTF8 USER\r\nTOP\r\nSASL SCRAM-SHA-1-PLUS PLAIN\r\nSTLS\r\n.\r\n")
    assert all(client.line().startswith(b"-ERR ") for _ in refused)
    assert [client.line() for _ in range(4)] == [
        b"+OK\r\n",
        b"TOP\r\n",
        b"SASL PLAIN\r\n",
        b".\r\n",
    ]


def test_a_message_past_the_limit_passes_whole(ends):
    client, server = ends
    reply = b"+OK\r\n" + crlf(text_part(RUSSIAN + "..\n")) + b"x" * LARGEST_MESSAGE + b"\r\n.\r\n"
    client.send(b"RETR 1\r\n")
    server.line()
    server.send_in_background(reply)
    assert client.read(len(reply)) == reply


def test_another_protocol_or_no_server_is_named(proxy):
    with proxy.call() as (client, server):
        server.send(b"* OK IMAP4rev1\r\n")
        assert b"not that of POP3" in client.read()
    with running_proxy("pop3", free_ports(1)[0]) as lonely, connect(lonely.port) as client:
        assert client.read().startswith(b"-ERR [SYS/TEMP] cannot use 127.0.0.1:")


def test_there_is_no_falling_back_to_plain_text():
    with stage("pop3", "--tls", "starttls") as proxy, proxy.call() as (client, server):
        server.send(b"+OK ready\r\n")
        assert server.line() == b"STLS\r\n"
        server.send(b"-ERR no\r\n")
        assert b"refuses STLS" in client.read() and server.read() == b""


def test_plain_text_is_the_default_only_on_this_machine():
    places = [("::1", 110), ("localhost", 110), ("pop.example.org", 110), ("pop.example.org", 995)]
    expected = ["none", "none", "starttls", "implicit"]
    assert [usual_security(Address(*place)) for place in places] == expected


def test_shutdown_lets_a_reply_finish_and_sends_no_quit():
    with stage("pop3") as proxy, proxy.call() as (client, server):
        greet(client, server)
        client.send(b"RETR 1\r\n")
        server.line()
        proxy.terminate()
        server.send(b"+OK\r\n" + crlf(letter()) + b".\r\n")
        assert client.read().endswith(crlf(RUSSIAN.encode()) + b".\r\n")
        assert server.read() == b""
        proxy.wait()


def test_a_silent_server_is_given_up():
    with stage("pop3", "--idle-timeout", 0.5) as proxy, proxy.call() as (client, server):
        greet(client, server)
        client.send(b"STAT\r\n")
        assert (client.read(), server.read()) == (b"", b"STAT\r\n")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("pop3 127.0.0.1:1 --listen 0=auto", "auto"),
        ("lines 127.0.0.1:1 --listen 0=utf-16", "UTF-16"),
        ("lines 127.0.0.1 --listen 0", "HOST:PORT"),
        ("pop3 127.0.0.1:1 --listen 0 --server-encoding nonsense", "nonsense"),
        ("pop3 127.0.0.1:995 --listen 0 --ca-file absent.pem", "absent.pem"),
    ],
)
def test_wrong_usage(arguments, cause):
    status, _, complaint = run("proxy", *arguments.split())
    assert status == 2 and cause in complaint
