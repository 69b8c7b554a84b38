"""HTTP as it is relayed, and what happens when either side misbehaves."""

import http.client
import socket
import threading
from contextlib import ExitStack

import pytest

from tests.canned_server import OLD_ANSWERS
from tests.proxy.http.origin import RUSSIAN, ask, connect, read_until, serving, talk
from tests.proxy.http.programs import free_port, proxy

KOI8 = RUSSIAN.encode("koi8-r")
OK = b"HTTP/1.1 200 OK\r\n"


@pytest.fixture(scope="module")
def port(origin):
    with proxy("forward", "--listen=0", "--connect-port", origin.server_port) as process:
        yield process.port


def request(url, *fields, method="GET", version="1.1"):
    lines = [f"{method} {url} HTTP/{version}", "Host: other.test", *fields, "", ""]
    return "\r\n".join(lines).encode("latin-1")


def test_only_end_to_end_fields_pass_and_keep_their_bytes(origin, port):
    path = origin.script(
        OK + b"Set-Cookie: a=\xf0\xd2\nSet-Cookie: b\r\n c\r\nConnection: X\r\nX: 1\r\n\r\n"
    )
    hops = ["Connection: Hop", "Hop: 1", "Proxy-Authorization: x", "Proxy-Connection: a", "TE: x"]
    sent = request(
        f"{origin.url}{path}?a=%7e/../\xff", *hops, "Cookie: \xf0\xd2", method="PROPFIND"
    )
    answer = talk(port, sent)
    seen = origin.seen[-1]
    assert (seen.command, seen.path) == ("PROPFIND", f"{path}?a=%7e/../%FF")
    assert seen.headers.keys() == ["Host", "Cookie", "Via"]
    assert (seen.headers["Host"], seen.headers["Cookie"]) == (origin.authority, "\xf0\xd2")
    assert answer.startswith(
        OK + b"Set-Cookie: a=\xf0\xd2\r\nSet-Cookie: b c\r\nVia: 1.1 ungarble-"
    )


def test_both_connections_are_kept_alive_and_pipelining_keeps_order(origin, port):
    urls = [origin.url + origin.add(b"<%d>" % number) for number in range(40)]
    answers = talk(port, b"".join(map(request, urls))).split(b"HTTP/1.1 200")[1:]
    assert [each.rpartition(b"\n")[2] for each in answers] == [b"<%d>" % n for n in range(40)]
    assert len({seen.client_address for seen in origin.seen[-40:]}) == 1


def test_a_flood_of_pipelined_requests_is_cut_short_cleanly(origin, port):
    answers = talk(port, request(origin.url, "Max-Forwards: 0", method="OPTIONS") * 300)
    assert answers.count(OK) in range(128, 301) and answers.endswith(b"\r\n\r\n")


def test_a_connection_that_was_logged_in_is_not_shared(origin, port):
    ask(port, origin.url, Authorization="NTLM abc")
    ask(port, origin.url)
    assert origin.seen[-1].client_address != origin.seen[-2].client_address


@pytest.mark.parametrize(("method", "status"), [("GET", 200), ("POST", 502)])
def test_a_stale_connection_is_retried_if_that_is_safe(origin, port, method, status):
    def hang_up_once(handler):
        origin.answers.pop(path)
        handler.close_connection = True

    path = origin.script(hang_up_once)
    ask(port, origin.url)
    assert ask(port, origin.url + path, method=method).status == status


@pytest.mark.parametrize(
    ("fields", "version", "status"),
    [
        (["Content-Length: 1", "Transfer-Encoding: chunked"], "1.1", 400),
        (["Content-Length: 1", "Content-Length: 2"], "1.1", 400),
        (["Content-Length: +1"], "1.1", 400),
        (["Transfer-Encoding: chunked"], "1.0", 400),
        (["Transfer-Encoding: gzip, chunked"], "1.1", 501),
        (["Host: second"], "1.1", 400),
        (["A : b"], "1.1", 400),
        (["A: b", " folded"], "1.1", 400),
        (["A: b\rB: c"], "1.1", 400),
        (["A: b\nB: c"], "1.1", 400),
        ([f"A{n}: b" for n in range(100)], "1.1", 400),
        ([f"A{n}: {'b' * 9000}" for n in range(8)], "1.1", 400),
        ([], "2.0", 505),
    ],
)
def test_a_malformed_request_is_refused_and_closed(origin, port, fields, version, status):
    count = len(origin.seen)
    with connect(port) as client:
        client.sendall(request(origin.url, *fields, method="POST", version=version))
        assert client.makefile("rb").read().startswith(b"HTTP/1.1 %d " % status)
    assert len(origin.seen) == count


@pytest.mark.parametrize(
    "sent",
    [b"\x16\x03\x01\r\n\r\n", b"GET http://a/ HTTP/1.1\r\n\r\n", request("/"), request("ftp://a/")],
)
def test_what_is_no_proxy_request_gets_400(port, sent):
    assert talk(port, sent).startswith(b"HTTP/1.1 400 ")


def test_a_body_that_goes_bad_gets_400(origin, port):
    with connect(port) as client:
        fields = ["Transfer-Encoding: chunked", "Expect: 100-continue"]
        client.sendall(request(origin.url, *fields, method="POST"))
        assert read_until(client, b"\r\n\r\n").startswith(b"HTTP/1.1 100 ")
        client.sendall(b"2\r\nab\r\nzz\r\n")
        assert client.makefile("rb").read().startswith(b"HTTP/1.1 400 ")


def test_uploads_pass_whole(origin, port):
    body = bytes(range(256)) * 20_000
    for sent in (body, iter([body[:5], body[5:]])):
        assert ask(port, origin.url, sent, "PUT", Connection="Content-Length").status == 200
        assert origin.seen[-1].body == body


def test_interim_responses_reach_only_clients_that_know_them(origin, port):
    early = b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n"
    url = origin.url + origin.script(early + OK + b"Content-Type: text/plain\r\n\r\n" + KOI8 * 3000)
    assert talk(port, request(url)).startswith(early + OK)
    head, _, body = talk(port, request(url, version="1.0")).partition(b"\r\n\r\n")
    assert head.startswith(OK) and head.endswith(b"Connection: close")
    assert body == RUSSIAN.encode() * 3000


def test_a_space_after_a_framing_field_is_repaired(origin, port):
    path = origin.script(
        OK + b"Content-Type: text/plain\r\nContent-Length : %d\r\n\r\n" % len(KOI8) + KOI8
    )
    response = ask(port, origin.url + path)
    assert response.headers.get_all("Content-Length") == [str(len(RUSSIAN.encode()))]


@pytest.mark.parametrize(
    "answer",
    [
        b"",
        b"nonsense\r\n\r\n",
        OK + b"Content-Length: 1\r\nContent-Length: 2\r\n\r\nab",
        OK + b"Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
        OK + b"Transfer-Encoding: gzip\r\n\r\n",
        OK + b"A: b\rC: d\r\n\r\n",
        OK + b"Content-Type: text/plain\r\nContent-Length: 900\r\n\r\n" + KOI8,
        b"HTTP/1.0 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
        b"HTTP/1.1 101 Switching\r\nConnection: upgrade\r\nUpgrade: websocket\r\n\r\n",
    ],
    ids=range(9),
)
def test_a_malformed_response_gives_502(origin, port, answer):
    assert ask(port, origin.url + origin.script(answer)).status == 502


@pytest.mark.parametrize("answer", OLD_ANSWERS)
def test_the_faults_of_old_servers_are_taken_as_curl_takes_them(origin, port, answer):
    response = ask(port, origin.url + origin.script(answer))
    assert (response.status, response.headers["Kept"], response.body) == (200, "yes", b"text")


def test_an_origin_that_is_down_is_named_to_the_operator_alone():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        with proxy("reverse", address, "--listen=0") as it:
            responses = [ask(it.port, "/") for _ in range(3)]
            it.terminate()
            (line,) = it.stderr.read().decode().splitlines()
    for response in responses:
        assert response.status == 502 and b"refused" in response.body
        assert b"127.0.0.1" not in response.body
    assert address in line and "refused" in line


@pytest.mark.parametrize("content_type", [b"text/plain", b"image/png"])
@pytest.mark.parametrize(
    "framing",
    [b"Content-Length: 99999999\r\n\r\n", b"Transfer-Encoding: chunked\r\n\r\nffffff\r\n"],
)
def test_an_origin_that_stops_mid_body_aborts_the_response(origin, port, content_type, framing):
    head = OK + b"Content-Type: %b\r\n" % content_type + framing
    url = origin.url + origin.script(head + KOI8 * 20_000)
    with pytest.raises((ConnectionError, http.client.IncompleteRead)):
        ask(port, url)
    with pytest.raises(ConnectionResetError):
        talk(port, request(url, version="1.0"))


def test_slow_peers_time_out_and_disturb_no_one(origin):
    done = threading.Event()
    slow = origin.url + origin.script(lambda handler: done.wait(20))
    with proxy("forward", "--listen=0", "--idle-timeout=0.5") as it, ExitStack() as stack:
        waiting, silent = (stack.enter_context(connect(it.port)) for _ in range(2))
        waiting.sendall(request(slow))
        silent.sendall(b"\r\n")
        assert ask(it.port, origin.url).status == 200
        assert waiting.recv(99).startswith(b"HTTP/1.1 504 ")
        assert silent.recv(99) == b""
        done.set()


def test_max_forwards_counts_down(origin, port):
    ask(port, origin.url, method="OPTIONS", Max_Forwards="3")
    assert (origin.seen[-1].path, origin.seen[-1].headers["Max-Forwards"]) == ("*", "2")
    response = ask(port, origin.url, method="TRACE", Max_Forwards="0", Cookie="secret")
    assert response.body.startswith(b"TRACE ") and b"secret" not in response.body


def test_a_loop_is_broken():
    own = free_port()
    with proxy("reverse", f"127.0.0.1:{own}", "--listen", own):
        assert ask(own, "/").status == 508


def test_tunnels_reach_only_listed_ports(origin, port):
    inner = request(origin.add(KOI8), "Connection: close")
    answer = talk(port, request(origin.authority, method="CONNECT") + inner)
    assert answer.startswith(b"HTTP/1.1 200 Connection established\r\n\r\nHTTP/1.1 200")
    assert answer.endswith(KOI8)
    assert talk(port, request(f"127.0.0.1:{port}", method="CONNECT")).startswith(b"HTTP/1.1 403 ")


def test_a_websocket_is_tunnelled_after_101(origin, port):
    def switch(handler):
        handler.wfile.write(
            b"HTTP/1.1 101 Go\r\nConnection: upgrade\r\nUpgrade: websocket\r\n\r\nhi "
        )
        handler.wfile.write(handler.rfile.read(4).upper())

    with connect(port) as client:
        url = origin.url + origin.script(switch)
        client.sendall(request(url, "Connection: Upgrade", "Upgrade: websocket"))
        assert read_until(client, b"hi ").startswith(b"HTTP/1.1 101 ")
        client.sendall(b"ping")
        assert read_until(client, b"G") == b"PING"


def test_a_reverse_proxy_reaches_only_its_origin(origin):
    with serving() as other, proxy("reverse", origin.url, "--listen=0") as it:
        assert talk(it.port, request(other.authority, method="CONNECT")).startswith(
            b"HTTP/1.1 405 "
        )
        ask(it.port, other.url + "/here")
        assert (other.seen, origin.seen[-1].path) == ([], "/here")


@pytest.mark.parametrize("has_parent", [False, True])
def test_the_guard_refuses_this_machine_however_it_is_spelled(has_parent):
    with serving() as own:
        flags = ["--listen=0", "--public-only", "--connect-port", own.server_port]
        flags += ["--via", own.url] * has_parent
        with proxy("forward", *flags) as it:
            for host in ("127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"):
                authority = f"{host}:{own.server_port}"
                assert ask(it.port, f"http://{authority}/").status == 403
                assert talk(it.port, request(authority, method="CONNECT")).startswith(
                    b"HTTP/1.1 403"
                )
        assert own.seen == []
        with proxy("forward", *flags, "--allow-destination=127.0.0.1") as it:
            assert ask(it.port, own.url).status == 200


def test_a_parent_gets_the_whole_address_and_the_login(origin):
    with proxy("forward", "--listen=0", "--via", f"http://me:p%40ss@{origin.authority}") as it:
        ask(it.port, f"{origin.url}/a?b", Proxy_Authorization="Basic other")
    assert origin.seen[-1].path == f"{origin.url}/a?b"
    assert origin.seen[-1].headers.get_all("Proxy-Authorization") == ["Basic bWU6cEBzcw=="]


def test_a_declined_upgrade_keeps_its_body_and_the_connection(origin, port):
    offer = ["Connection: Upgrade", "Upgrade: h2c", "Content-Length: 2"]
    answers = talk(port, request(origin.url, *offer, method="POST") + b"ab" + request(origin.url))
    assert answers.count(OK) == 2
    assert (origin.seen[-2].body, origin.seen[-2].headers["Upgrade"]) == (b"ab", None)


def test_bytes_after_a_response_reach_no_one(origin, port):
    twice = origin.script(lambda it: it.wfile.write((OK + b"Content-Length: 1\r\n\r\na") * 2))
    assert ask(port, origin.url + twice).body == b"a"
    assert ask(port, origin.url).body == b""
