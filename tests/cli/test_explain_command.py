import json

import pytest

import ungarble
from tests.canned_server import CannedServer, response
from tests.command_line import needs_web, run, run_on_terminal

PAGE = "<p>Сегодня утром мы долго гуляли по городу и говорили о книгах.</p>".encode("cp1251")


def test_a_pipe_gets_the_text_of_the_library():
    status, output, _ = run("explain", stdin=PAGE)
    assert status == 0
    assert output.startswith("The input is in the encoding windows-1251")
    assert output.split("\n\n")[1:] == f"{ungarble.explain(PAGE)}\n".split("\n\n")[1:]


@needs_web
def test_a_url_brings_every_header():
    headers = "Content-Type: text/html; charset=None", "Content-Type: text/html; charset=utf-8"
    with CannedServer() as server:
        url = server.serve("/", response(PAGE, *headers))
        row = json.loads(run("explain", "--json", url)[1])
    assert (row["input"], row["encoding"]) == (url, "cp1251")
    assert [claim["verdict"] for claim in row["declarations"]] == ["ignored", "overruled"]
    assert row["fixes"][0]["snippet"] == "Content-Type: text/html; charset=windows-1251"


def test_a_terminal_gets_colour_and_nothing_else_that_steers_it(tmp_path):
    (tmp_path / "page").write_bytes(b'<meta charset="\x1b[2J">' + PAGE)
    assert "\x1b[32m" in run_on_terminal("explain", "page", cwd=tmp_path)[1]
    _, plain = run_on_terminal("explain", "page", cwd=tmp_path, NO_COLOR="1")
    assert r'"\x1b[2J"' in plain
    assert "\x1b" not in plain


def test_an_ascii_terminal_still_gets_an_answer(tmp_path):
    (tmp_path / "page").write_bytes(PAGE)
    status, output = run_on_terminal("explain", "page", cwd=tmp_path, PYTHONIOENCODING="ascii")
    assert status == 0
    assert r"\u0421" in output


def test_exit_statuses(tmp_path):
    assert run("explain", stdin=b"\xe8")[0] == 1
    assert run("explain", "missing", cwd=tmp_path)[::2] == (
        1,
        "ungarble: missing: No such file or directory\n",
    )
    assert run("explain", ".", cwd=tmp_path)[0] == 2


@pytest.mark.parametrize(
    "encodings", [["koi8_r"], ["utf-16-le"], ["iso2022_jp"], ["utf-8", "utf-8", "cp1251"]]
)
def test_the_command_that_is_advised_converts_the_file(encodings, tmp_path):
    line = "Сегодня утром мы долго гуляли по городу.\n"
    (tmp_path / "FILE").write_bytes(b"".join(map(line.encode, encodings)))
    fixes = json.loads(run("explain", "--json", "FILE", cwd=tmp_path)[1])["fixes"]
    assert run(*fixes[0]["snippet"].split()[1:], cwd=tmp_path)[0] == 0
    assert (tmp_path / "NEW-FILE").read_bytes() == line.encode() * len(encodings)
