import pytest

from tests.canned_server import CannedServer, response
from tests.command_line import run, run_on_terminal
from tests.corpus.samples import RUSSIAN, html, record, rows_in


def test_a_list_to_a_corpus_with_a_summary(tmp_path):
    with CannedServer() as server:
        url = server.serve("/", response(html(RUSSIAN, "cp1251", "koi8-r")))
        (tmp_path / "ru.txt").write_text(f"{url}\n{url}gone\x1b[2J\n")
        command = "corpus", "--urls", "ru.txt", "-o", "out", "--delay", "0", "--txt"
        status, output, errors = run(*command, cwd=tmp_path)
    assert status == 1
    assert output.startswith("2 documents: 1 read, 1 failed, 0 doubtful, 1 with a label overruled")
    assert "cp1251 1" in output and "--retry-failed" in output
    assert errors == f"ungarble: {url}gone\\x1b[2J: HTTP 404 Not Found\n"
    assert rows_in(tmp_path / "out")[0]["text"] == RUSSIAN


def test_a_long_run_shows_a_bar(tmp_path):
    with CannedServer() as server:
        urls = [server.serve(f"/{number}", response(html(RUSSIAN))) for number in range(5)]
        status, shown = run_on_terminal(
            "corpus", *urls, "-o", "out", "--delay", "0.3", cwd=tmp_path
        )
    assert status == 0 and "/5 [" in shown and "5 documents" in shown


@pytest.mark.parametrize(
    "flags",
    [
        [],
        ["a", "--delay", "-1"],
        ["a", "-j", "0"],
        ["a", "--encodings", "x"],
        ["a", "--timeout", "0"],
        ["a", "--header", "no colon"],
        ["a", "--header", "A: b\r\nC: d"],
        ["a", "--ca-file", "missing.pem"],
        ["a", "--contexts", "("],
    ],
)
def test_wrong_usage_makes_no_folder(tmp_path, flags):
    status, _, errors = run("corpus", *flags, "-o", "out", cwd=tmp_path)
    assert status == 2 and "--help" in errors
    assert not (tmp_path / "out").exists()


def test_an_output_that_is_a_file(tmp_path):
    (tmp_path / "a.html").write_text("a")
    status, _, errors = run("corpus", "a.html", "-o", "a.html", cwd=tmp_path)
    assert status == 1 and "is a file" in errors
    assert (tmp_path / "a.html").read_text() == "a"


def test_an_ascii_locale(tmp_path):
    (tmp_path / "a.warc.gz").write_bytes(record("http://a.test/туман", html(RUSSIAN)))
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert run("corpus", "a.warc.gz", "-o", "out", "--txt", cwd=tmp_path, **locale)[0] == 0
    [text] = (tmp_path / "out" / "text" / "archives").iterdir()
    assert text.read_text("utf-8") == RUSSIAN + "\n"
