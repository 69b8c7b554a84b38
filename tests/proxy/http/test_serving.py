"""What all proxies share: options, listeners, the log, workers and shutdown."""

import os
import re
import signal
import threading
import time
from contextlib import ExitStack

import psutil
import pytest

from tests.command_line import run
from tests.proxy.http.origin import RUSSIAN, ask, connect, read_until, talk
from tests.proxy.http.programs import proxy
from ungarble.proxy.http.forward import is_exposed
from ungarble.proxy.options import Options, parse_listener

KOI8 = RUSSIAN.encode("koi8-r")

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("sideways", "no mode named 'sideways'"),
        ("forward", "say where to listen"),
        ("forward --listen 80=klingon", "unknown encoding 'klingon'"),
        ("forward --listen 70000", "not a port"),
        ("forward --listen 0.0.0.0:0", "list its clients with --allow"),
        ("forward --listen 0 --allow 0.0.0.0/0", "open relay"),
        ("forward --config missing.toml", "missing.toml: No such file"),
        ("reverse --listen 0", "name the ORIGIN"),
        ("reverse http://127.0.0.1/app --listen 0", "with no path"),
    ],
)
def test_wrong_usage_is_named(arguments, complaint):
    status, _, errors = run("proxy", *arguments.split())
    assert status == 2 and complaint in errors


@pytest.mark.parametrize("nobody", ["[]", "false"])
def test_a_file_that_allows_nobody_does_not_admit_everybody(tmp_path, nobody):
    (tmp_path / "site.toml").write_text(f'listen = "0"\nallow = {nobody}\n')
    status, _, errors = run("proxy", "forward", f"--config={tmp_path / 'site.toml'}")
    assert status == 2 and "`allow` names no client" in errors


@pytest.mark.parametrize(
    ("listen", "expected"),
    [
        ("80", False),
        ("[::1]:80", False),
        ("localhost:80", False),
        ("[::]:80", True),
        ("gate:80", True),
    ],
)
def test_only_loopback_counts_as_private(listen, expected):
    assert is_exposed(Options((parse_listener("81"), parse_listener(listen)))) == expected


def test_a_port_in_use_is_named(origin):
    status, _, errors = run("proxy", "forward", "--listen", origin.authority)
    assert status == 1 and f"{origin.authority}: cannot listen" in errors


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_options_come_from_toml_and_flags_override_them(origin, tmp_path, encoding):
    text = f'origin = "{origin.url}"\nlisten = ["0=koi8-r", "0=auto"]\naccess-log = "журнал"\n'
    (tmp_path / "site.toml").write_text(text + "log_encodings = true\n", encoding, newline="\r\n")
    with proxy("reverse", "--config=site.toml", cwd=tmp_path) as it:
        assert list(it.ports) == ["KOI8-R", "auto"]
    with proxy("reverse", "--config=site.toml", "--listen=0=cp866", cwd=tmp_path) as it:
        expected = (
            f"ungarble proxy reverse to {origin.url}: listening on 127.0.0.1:{it.port} (IBM866)"
        )
        assert it.line.strip() == expected
        ask(it.port, origin.add(KOI8))
    assert (tmp_path / "журнал").read_text().endswith(" KOI8-R IBM866\n")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [("wrokers = 2", "no option named 'wrokers'"), ("workers = 0", "above 0"), ("a b", "line 1")],
)
def test_a_fault_in_the_file_is_named(tmp_path, text, complaint):
    (tmp_path / "a.toml").write_text(text)
    status, _, errors = run("proxy", "forward", "--config=a.toml", cwd=tmp_path)
    assert status == 2 and "a.toml" in errors and complaint in errors


def test_the_log_is_ncsa_and_holds_no_secret_or_control(origin, tmp_path):
    log, path = tmp_path / "log", origin.add(KOI8)
    with proxy("forward", "--listen=0", "--access-log", log, "--log-format=combined") as it:
        ask(it.port, f"http://me:secret@{origin.authority}{path}", User_Agent='a"\\\t\xff')
        talk(it.port, b"nonsense\r\n\r\n")
    first, second = log.read_text().splitlines()
    start = r"127\.0\.0\.1 - - \[\d\d/[A-Z][a-z]{2}/\d{4}:\d\d:\d\d:\d\d [+-]\d{4}\] "
    rest = rf'"GET {origin.url}{path} HTTP/1.1" 200 {len(RUSSIAN.encode())} "-" "a\"\\\x09\xff"'
    assert re.fullmatch(start + re.escape(rest), first)
    assert '"-" 400 ' in second


@posix_only
def test_sighup_reopens_the_log(origin, tmp_path):
    log = tmp_path / "log"
    with proxy("reverse", origin.url, "--listen=0", "--access-log", log) as it:
        log.rename(tmp_path / "old")
        it.send_signal(signal.SIGHUP)
        eventually(log.exists)
        ask(it.port, "/after")
    assert "/after" in log.read_text()


def test_unlisted_and_surplus_clients_are_turned_away(origin):
    with proxy("reverse", origin.url, "--listen=0", "--allow=127.0.0.2") as it:
        assert ask(it.port, "/").status == 403
    with proxy("reverse", origin.url, "--listen=0", "--max-connections=1") as it:
        with connect(it.port):
            assert ask(it.port, "/").status == 503
        eventually(lambda: ask(it.port, "/").status == 200)


def is_closed(port):
    try:
        connect(port).close()
    except ConnectionError:
        return True
    return False


@posix_only
@pytest.mark.parametrize("workers", [1, 2])
def test_sigterm_lets_a_response_finish(origin, workers):
    may_finish = threading.Event()

    def slowly(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 8\r\n\r\nhalf")
        may_finish.wait(30)
        handler.wfile.write(b"rest")

    with proxy("reverse", origin.url, "--listen=0", "--workers", workers) as it:
        with connect(it.port) as idle, connect(it.port) as busy:
            for client, path, end in (
                (idle, "/", b"\r\n\r\n"),
                (busy, origin.script(slowly), b"half"),
            ):
                client.sendall(f"GET {path} HTTP/1.1\r\nHost: a\r\n\r\n".encode())
                read_until(client, end)
            it.terminate()
            assert idle.recv(1) == b""
            eventually(lambda: is_closed(it.port))
            may_finish.set()
            assert busy.makefile("rb").read() == b"rest"
        assert it.wait(20) == 0


@posix_only
def test_shutdown_does_not_wait_for_ever(origin):
    path = origin.script(lambda it: it.wfile.write(b"HTTP/1.1 200 OK\r\n\r\nhalf"))
    with proxy("reverse", origin.url, "--listen=0", "--shutdown-timeout=0.2") as it:
        with connect(it.port) as client, pytest.raises(ConnectionResetError):
            client.sendall(f"GET {path} HTTP/1.0\r\n\r\n".encode())
            read_until(client, b"half")
            it.terminate()
            client.recv(1)
        assert it.wait(20) == 0


@posix_only
def test_workers_end_with_their_parent_and_it_with_them(origin):
    with proxy("reverse", origin.url, "--listen=0", "--workers=2") as it:
        it.kill()
        eventually(lambda: is_closed(it.port))
    with proxy("reverse", origin.url, "--listen=0", "--workers=2") as it:
        children = psutil.Process(it.pid).children()
        next(child for child in children if "spawn_main" in str(child.cmdline())).kill()
        assert it.wait(20) == 1 and b"a worker process ended" in it.stderr.readline()


@pytest.mark.parametrize("start", [b"", b"HTTP/1.1 200 OK\r\n\r\nhalf"])
def test_a_client_that_leaves_a_silent_origin_frees_its_place(origin, start):
    has_come, has_gone = threading.Event(), threading.Event()

    def silently(handler):
        handler.wfile.write(start)
        has_come.set()
        handler.rfile.read(1)
        has_gone.set()

    with proxy("reverse", origin.url, "--listen=0", "--max-connections=1") as it:
        with connect(it.port) as client:
            client.sendall(f"GET {origin.script(silently)} HTTP/1.1\r\nHost: a\r\n\r\n".encode())
            assert has_come.wait(20)
            read_until(client, start[-4:])
        assert has_gone.wait(20)
        eventually(lambda: ask(it.port, "/").status == 200)


def test_a_client_that_only_stops_sending_gets_a_late_answer(origin):
    def late(handler):
        time.sleep(1)
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\nlate")

    with proxy("reverse", origin.url, "--listen=0") as it:
        answer = talk(it.port, f"GET {origin.script(late)} HTTP/1.0\r\n\r\n".encode())
    assert answer.startswith(b"HTTP/1.1 200 OK\r\n") and answer.endswith(b"late")


@posix_only
def test_more_clients_than_files_get_503_and_cause_one_line(origin):
    with proxy("reverse", origin.url, "--listen=0", files=128) as it:
        with ExitStack() as stack:
            clients = [stack.enter_context(connect(it.port)) for _ in range(200)]
            assert clients[-1].recv(99).startswith(b"HTTP/1.1 503 ")
            clients[0].sendall(b"GET / HTTP/1.0\r\n\r\n")
            assert clients[0].recv(99).startswith(b"HTTP/1.1 200 ")
        it.terminate()
        (line,) = it.stderr.read().decode().splitlines()
    assert "ulimit -n" in line
