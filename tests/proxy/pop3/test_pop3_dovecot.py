"""`proxy pop3` between the real dovecot and poplib."""

import base64
import poplib
from contextlib import closing

import pytest

from tests.mail import letters
from tests.mail.letters import RUSSIAN, SUBJECT, crlf, letter, multipart, parse, text_of, text_part
from tests.mail.servers import HOST, PASSWORD, connect, running_dovecot, running_proxy

DOTTED = RUSSIAN + ".\n..\n.точка в начале строки\n"
MAIL = [
    letter(text_part(DOTTED)),
    letter(multipart(text_part(transfer="base64"), letters.ATTACHMENT, letters.SIGNED)),
    b"Subject: plain\n\nNothing to convert.\n.\n",
    letter(text_part(RUSSIAN * 3000, "cp1251", label="iso-8859-1")),
]


@pytest.fixture(scope="module")
def dovecot():
    with running_dovecot() as server:
        yield server


@pytest.fixture(scope="module")
def proxy(dovecot):
    with running_proxy("pop3", dovecot.port, encodings=("utf-8", "windows-1251")) as process:
        yield process


def logged_in(port, user):
    client = poplib.POP3(HOST, port, timeout=20)
    client.user(user)
    client.pass_(PASSWORD)
    return closing(client)


def joined(reply):
    return b"".join(line + b"\r\n" for line in reply[1])


def test_mail_is_converted_and_all_else_is_the_servers(dovecot, proxy):
    user = dovecot.new_user(*MAIL)
    with logged_in(dovecot.port, user) as direct:
        listings = direct.stat(), direct.list(), direct.uidl(), direct.list(2), direct.retr(3)
    with logged_in(proxy.port, user) as client:
        assert listings == (
            client.stat(),
            client.list(),
            client.uidl(),
            client.list(2),
            client.retr(3),
        )
        first, second, large = (client.retr(number) for number in (1, 2, 4))
    assert (parse(joined(first))["Subject"], text_of(parse(joined(first)))) == (SUBJECT, DOTTED)
    assert first[0] == b"+OK %d octets" % len(joined(first))
    assert crlf(letters.ATTACHMENT) in joined(second) and crlf(letters.SIGNED) in joined(second)
    assert base64.b64encode(RUSSIAN.encode())[:76] in joined(second)
    assert text_of(parse(joined(large))) == RUSSIAN * 3000


def test_each_port_has_its_encoding_and_top_is_converted(dovecot, proxy):
    with logged_in(proxy.ports[1], dovecot.new_user(*MAIL)) as client:
        assert crlf(DOTTED.encode("cp1251")) in joined(client.retr(1))
        assert letters.word(SUBJECT, "windows-1251") in joined(client.top(1, 0))
        assert text_of(parse(joined(client.top(1, 1)))) == RUSSIAN


def test_top_gives_the_first_lines_of_what_retr_gives(dovecot, proxy):
    unlabelled = "From: Ян <a@b.test>\n\nplain\n".encode("cp1251") + RUSSIAN.encode("cp1251")
    with logged_in(proxy.port, dovecot.new_user(*MAIL, unlabelled)) as client:
        for number in range(1, 6):
            lines = client.retr(number)[1]
            for count in (0, 1, 3, 10**6):
                assert client.top(number, count)[1] == lines[: lines.index(b"") + 1 + count]
        with pytest.raises(poplib.error_proto):
            client.top(9, 0)


def test_mail_is_deleted_only_by_dele_and_quit(dovecot, proxy):
    user = dovecot.new_user(*MAIL)
    with connect(proxy.port) as client:
        client.send(f"USER {user}\r\nPASS {PASSWORD}\r\nDELE 1\r\nQUIT".encode())
        assert all(client.line().startswith(b"+OK") for _ in range(4))
    with logged_in(proxy.port, user) as client:
        assert client.stat()[0] == 4
        client.dele(2)
        client.quit()
    with logged_in(dovecot.port, user) as direct:
        assert direct.stat()[0] == 3 and joined(direct.retr(1)) == crlf(MAIL[0])


def test_pipelined_commands_and_errors_keep_their_order(dovecot, proxy):
    user = dovecot.new_user(*MAIL)
    with connect(proxy.port) as client:
        client.send(f"user {user}\nPASS {PASSWORD}\r\nRETR 9\r\nSTLS\r\nretr 3\r\n".encode())
        client.send(b"UIDL 1\r\nLIST \r\nUTF8\r\nQUIT\r\n")
        starts = b" ".join(line.split()[0] for line in client.read().splitlines() if line)
    assert starts == (b"+OK +OK +OK -ERR -ERR +OK Subject: Nothing .. . +OK +OK 1 2 3 4 . -ERR +OK")


def test_capabilities_and_logins_and_the_log(dovecot, tmp_path):
    user, log = dovecot.new_user(*MAIL), tmp_path / "log"
    token = base64.b64encode(f"\0{user}\0{PASSWORD}".encode())
    with running_proxy("pop3", dovecot.port, "--access-log", log, "--log-encodings") as proxy:
        with closing(poplib.POP3(HOST, dovecot.port)) as direct:
            offered = set(direct.capa())
        with closing(poplib.POP3(HOST, proxy.port)) as client:
            assert offered - set(client.capa()) - {"CAPA"} == {"STLS"}
            client.apop(user, PASSWORD)
            size = len(joined(client.retr(2)))
        with connect(proxy.port) as client:
            client.send(b"%s\r\nAUTH PLAIN\r\n%s\r\nSTAT\r\nQUIT\r\n" % (PASSWORD.encode(), token))
            replies = client.read().splitlines()
            assert replies[2] == b"+ " and replies[4].startswith(b"+OK 4 ")
        with logged_in(proxy.port, user):
            pass
    text = log.read_text()
    assert f'"RETR 2" 200 {size} KOI8-R UTF-8' in text and '"PASS" 200' in text
    assert not any(secret in text for secret in (PASSWORD, token.decode(), user))


def test_exact_sizes(dovecot):
    user = dovecot.new_user(*MAIL)
    with (
        running_proxy("pop3", dovecot.port, "--exact-sizes", "--workers", 2) as proxy,
        logged_in(proxy.port, user) as client,
    ):
        stat, listing, second = client.stat(), client.list()[1], client.list(2)
        sizes = [len(joined(client.retr(number))) for number in (1, 2, 3, 4)]
        client.dele(1)
        assert client.stat() == (3, sum(sizes[1:]))
    assert listing == [b"%d %d" % pair for pair in enumerate(sizes, 1)]
    assert (stat, second) == ((4, sum(sizes)), b"+OK 2 %d" % sizes[1])


@pytest.mark.parametrize("tls", ["implicit", "starttls"])
def test_tls_is_verified(dovecot, tls):
    port, user = dovecot.tls_port if tls == "implicit" else dovecot.port, dovecot.new_user(*MAIL)
    trust = "--ca-file", dovecot.certificate
    with (
        running_proxy("pop3", port, "--tls", tls, *trust) as proxy,
        logged_in(proxy.port, user) as client,
    ):
        assert text_of(parse(joined(client.retr(4)))) == RUSSIAN * 3000
    for server, flags, cause in (
        (port, (), "self.signed"),
        (f"localhost:{port}", trust, "mismatch"),
    ):
        with (
            running_proxy("pop3", server, "--tls", tls, *flags) as proxy,
            pytest.raises(poplib.error_proto, match=cause),
        ):
            poplib.POP3(HOST, proxy.port)
    logins = [
        line for line in (dovecot.folder / "log").read_text().splitlines() if f"<{user}>" in line
    ]
    assert [", TLS" in line for line in logins] == [True]
