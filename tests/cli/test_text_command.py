import asyncio
import gzip

import pytest

from tests.canned_server import CannedServer, response
from tests.command_line import run, run_on_terminal
from tests.corpus.samples import DOUBTFUL, FRENCH, GREEK, PNG, RUSSIAN, html
from ungarble.cli import text


def test_files_urls_and_a_bad_input_among_them(tmp_path):
    (tmp_path / "a.html").write_bytes(html(RUSSIAN, "koi8-r", "utf-8"))
    (tmp_path / "b.png").write_bytes(PNG)
    with CannedServer() as server:
        url = server.serve("/", response(html(GREEK, "cp1253"), "Content-Type: text/html"))
        status, output, errors = run("text", "a.html", "b.png", "typo", url, cwd=tmp_path)
    assert (status, output) == (1, f"{RUSSIAN}\n\n{GREEK}\n")
    assert "b.png: this is PNG data" in errors and "typo: No such file" in errors


def test_output_is_utf8_whatever_the_locale():
    assert run("text", stdin=html(RUSSIAN, "cp866"), PYTHONIOENCODING="ascii") == (
        0,
        f"{RUSSIAN}\n",
        "",
    )


def test_main_and_repair():
    garbled = FRENCH.encode().decode("cp1252")
    page = f"<nav><a href=/>Home</a></nav><article>{f'<p>{garbled}' * 5}</article>".encode()
    # trafilatura gives a paragraph that is repeated in a row only once.
    assert run("text", "--main", "--repair", stdin=page) == (0, FRENCH + "\n", "")


def test_markdown_of_a_compressed_page(tmp_path):
    (tmp_path / "a.html.gz").write_bytes(gzip.compress(f"<h1>{RUSSIAN}</h1>".encode("cp1251")))
    assert run("text", "--markdown", "a.html.gz", cwd=tmp_path) == (0, f"# {RUSSIAN}\n", "")


def test_a_refresh_and_frames_are_followed_with_the_header():
    with CannedServer() as server:
        url = server.serve("/", response(b"<meta http-equiv=refresh content='0;/f'><p>Redirecting"))
        server.serve("/f", response(b"<html><frameset><frame src=a><frame src=b></frameset>"))
        server.serve("/a", response(html(RUSSIAN, "koi8-r")))
        status, output, errors = run("text", url.replace("//", "//me:pw@"), "--header", "A: b")
    assert (status, output) == (1, f"{RUSSIAN}\n")
    assert errors == f"ungarble: {url}: a frame is missing: HTTP 404 Not Found\n"
    assert ["A: b\r" in head for head in server.requests] == [True] * 4


@pytest.mark.parametrize("command", ["detect --json", "explain", "convert", "repair", "text"])
def test_every_command_sends_the_header_and_keeps_the_password(command):
    with CannedServer() as server:
        url = server.serve("/?a=%2F", response(html(RUSSIAN))).replace("//", "//me:hunter2@")
        status, *printed = run(*command.split(), url, "--header", "A: b", "--user-agent", "U")
    assert status == 0 and "hunter2" not in "".join(printed)
    assert "A: b\r" in server.requests[0] and "User-Agent: U\r" in server.requests[0]


def test_a_doubtful_page_is_printed_with_a_warning():
    status, output, errors = run("text", stdin=DOUBTFUL)
    assert status == 1 and output.strip() and "% sure" in errors


def test_a_page_cannot_steer_the_terminal(tmp_path):
    (tmp_path / "a.txt").write_text("a\x1b[2Jb\r\n", "utf-8", newline="")
    assert run_on_terminal("text", "a.txt", cwd=tmp_path) == (0, "a\ufffd[2Jb\n")


def test_requests_to_one_host_keep_the_delay(monkeypatch, capsys):
    waits, sleep = [], asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: waits.append(seconds) or sleep(seconds))
    monkeypatch.setenv("no_proxy", "*")
    with CannedServer() as server:
        page = response(html(RUSSIAN, "koi8-r"), "Content-Type: text/html")
        urls = [server.serve(f"/{number}", page) for number in range(3)]
        assert text.run(["--delay", "0.25", *urls]) == 0
    assert capsys.readouterr().out.count(RUSSIAN) == 3
    assert any(waits)
