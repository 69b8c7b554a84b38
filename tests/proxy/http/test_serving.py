"""What all proxies share: options, listeners, the log, workers and shutdown."""

import http.client
import os
import re
import signal
import threading
import time
from contextlib import ExitStack, suppress

import psutil
import pytest

from tests.command_line import run
from tests.proxy.http.origin import RUSSIAN, ask, connect, read_until, serving, talk
from tests.proxy.http.programs import free_port, nginx, proxy
from ungarble.proxy.http.forward import is_exposed
from ungarble.proxy.options import ProxyOptions, parse_listener
from ungarble.proxy.supervising import MOST_REPLACED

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
        ("forward --listen 0 --trust-forwarded 127.0.0.1", "list its clients with --allow"),
        ("forward --listen 0 --skip http://a/b", "no pattern for a path"),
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
    assert is_exposed(ProxyOptions((parse_listener("81"), parse_listener(listen)))) == expected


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
def test_workers_end_with_their_parent(origin):
    with proxy("reverse", origin.url, "--listen=0", "--workers=2") as it:
        it.kill()
        eventually(lambda: is_closed(it.port))


def workers_of(process):
    found = []
    for child in psutil.Process(process.pid).children():
        with suppress(psutil.Error):
            found += [child] * ("spawn_main" in str(child.cmdline()))
    return found


@posix_only
def test_dead_workers_are_replaced_but_not_without_end(origin):
    with proxy("reverse", origin.url, "--listen=0", "--workers=2") as it:
        for worker in workers_of(it):
            worker.kill()
            assert b"ended by signal 9; starting another\n" in it.stderr.readline()
        assert ask(it.port, origin.add(KOI8)).body == RUSSIAN.encode()
        for _ in range(MOST_REPLACED - 1):
            eventually(lambda: len(workers_of(it)) == 2)
            max(workers_of(it), key=lambda each: (each.create_time(), each.pid)).kill()
            line = it.stderr.readline()
        assert b"since workers keep dying" in line and len(workers_of(it)) == 1
        assert ask(it.port, "/").status == 200


@posix_only
@pytest.mark.parametrize("workers", [1, 2])
def test_sighup_applies_a_changed_file_or_says_why_not(origin, tmp_path, workers):
    def reload(*lines):
        (tmp_path / "site.toml").write_text("\n".join(lines))
        it.send_signal(signal.SIGHUP)
        return it.stderr.readline().decode()

    def again():
        kept.request("GET", path)
        return kept.getresponse().read()

    path, first, second = origin.add(KOI8), free_port(), free_port()
    site, count = f'origin = "{origin.url}"', f"workers = {workers}"
    (tmp_path / "site.toml").write_text(f'{site}\n{count}\nlisten = "{first}=utf-8"')
    with proxy("reverse", "--config=site.toml", cwd=tmp_path) as it, serving() as other:
        kept = http.client.HTTPConnection("127.0.0.1", first)
        assert again() == RUSSIAN.encode()
        kept.auto_open = False
        for lines, cause in [
            (("origin = ",), "site.toml: Invalid value"),
            ((site, count, 'listen = "0=klingon"'), "unknown encoding"),
            ((site, 'listen = "0"', "workers = 3"), "needs a restart"),
            ((site, count, f'listen = ["{second}", "{origin.authority}"]'), "cannot listen"),
            ((site, count, 'listen = "0"', 'access-log = "no/log"'), "no/log: No such file"),
        ]:
            line = reload(*lines)
            assert "stays as it was" in line and cause in line
        assert again() == RUSSIAN.encode() and is_closed(second)
        line = reload(site, count, f'listen = ["{first}=cp866", "{second}"]', 'access-log = "log"')
        assert f"reloaded, listening on 127.0.0.1:{first} (IBM866), 127.0.0.1:{second}" in line
        assert again() == RUSSIAN.encode("cp866")
        assert ask(second, path).body == RUSSIAN.encode()
        other.answers[path] = other.answers[other.add(b"moved")]
        assert "reloaded" in reload(f'origin = "{other.url}"', count, f'listen = "{second}"')
        assert again() == ask(second, path).body == b"moved"
        eventually(lambda: is_closed(first))
        kept.close()
    assert len((tmp_path / "log").read_text().splitlines()) == 2


def test_the_client_behind_a_trusted_server_is_logged_and_checked(origin, tmp_path):
    flags = "--listen=0", "--allow=192.0.2.0/24", "--access-log", tmp_path / "log"
    with proxy("reverse", origin.url, *flags, "--trust-forwarded=127.0.0.0/8") as it:
        passing = "proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;"
        with nginx(f"location / {{ proxy_pass http://127.0.0.1:{it.port}; {passing} }}") as front:
            assert ask(front.port, "/").status == 403
            assert ask(front.port, "/", X_Forwarded_For="192.0.2.7").status == 200
        assert origin.seen[-1].headers["X-Forwarded-For"] == "192.0.2.7, 127.0.0.1, 127.0.0.1"
        for chain, status in [
            ("192.0.2.7, 198.51.100.1", 403),
            ("192.0.2.7, <b>", 403),
            ("nonsense, 192.0.2.8:4000", 200),
            ("[::ffff:c000:209]:1", 200),
        ]:
            assert ask(it.port, "/", X_Forwarded_For=chain).status == status
    clients = [line.split()[0] for line in (tmp_path / "log").read_text().splitlines()]
    assert clients[:5] == ["127.0.0.1", "192.0.2.7", "198.51.100.1", "unknown", "192.0.2.8"]
    with proxy("reverse", origin.url, *flags, "--trust-forwarded=127.0.0.2") as it:
        assert ask(it.port, "/", X_Forwarded_For="192.0.2.7").status == 403


def test_the_log_masks_the_values_of_secrets(origin, tmp_path):
    query = "a=1&Password={0}&user%5Bpasswd%5D={0}&api_key={0}&next=%2F%3Fpwd%3D{0}&author=me&pw="
    address = "/a;jsessionid={0}&?" + query
    flags = "--access-log", tmp_path / "log", "--log-format=combined"
    with proxy("reverse", origin.url, "--listen=0", *flags) as it:
        ask(it.port, address.format("hunter;2"), Referer="http://a.test/?token=hunter2")
    assert origin.seen[-1].path == address.format("hunter;2")
    line = (tmp_path / "log").read_text()
    assert f"GET {address.format('***')} HTTP/1.1" in line and '"http://a.test/?token=***"' in line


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
