import asyncio
import gzip
import json
import os
import shutil
import subprocess
import sys

import pytest

import ungarble
from tests.canned_server import CannedServer, response
from tests.command_line import COMMAND, needs_web, run, run_on_terminal
from ungarble.cli import detect
from ungarble.display import width

RUSSIAN = "Сегодня утром мы долго гуляли по городу и говорили о новых книгах.\n".encode("cp1251")
JAPANESE = "今日は天気が良いので、友達と一緒に公園へ散歩に行きました。\n".encode("cp932")
SHUT = "1 archive or table was not opened: add --inside.\n"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "ru.txt").write_bytes(RUSSIAN)
    (tmp_path / "sub" / "日本語.txt").write_bytes(JAPANESE)
    (tmp_path / "z.gz").write_bytes(gzip.compress(RUSSIAN))
    return tmp_path


def test_a_pipe_gets_tab_separated_lines(folder):
    status, output, errors = run("detect", ".", cwd=folder)
    rows = [line.split("\t") for line in output.splitlines()]
    assert (status, errors) == (0, SHUT)
    assert [(os.path.basename(name), encoding, tag) for name, encoding, _, tag in rows] == [
        ("ru.txt", "cp1251", "ru"),
        ("日本語.txt", "cp932", "ja"),
        ("z.gz", "binary", "-"),
    ]
    assert all(0.9 <= float(row[2]) <= 1 for row in rows)


def test_json_has_every_field_and_flags_may_stand_anywhere(folder):
    _, output, _ = run("detect", "ru.txt", "--json", "-", stdin=JAPANESE, cwd=folder)
    assert [json.loads(line) for line in output.splitlines()] == [
        {"input": "ru.txt"} | ungarble.detect(RUSSIAN).as_dict(),
        {"input": "-"} | ungarble.detect(JAPANESE).as_dict(),
    ]


def test_piped_input_needs_no_name():
    assert run("detect", stdin=RUSSIAN)[1].startswith("-\tcp1251\t")


def test_a_terminal_gets_aligned_columns_and_colour_unless_declined(folder):
    _, coloured = run_on_terminal("detect", ".", cwd=folder)
    _, plain = run_on_terminal("detect", ".", cwd=folder, NO_COLOR="1")
    assert "\x1b[32mcp1251" in coloured
    assert "\x1b" not in plain
    assert plain.endswith(SHUT)
    plain = plain.removesuffix(SHUT)
    assert len({width(line[: line.index("%")]) for line in plain.splitlines()}) == 1
    assert plain.endswith("gzip\n")


def test_an_ascii_terminal_gets_escapes_and_stays_aligned(folder):
    _, shown = run_on_terminal("detect", ".", cwd=folder, PYTHONIOENCODING="ascii")
    assert r"\u65e5\u672c\u8a9e.txt" in shown
    assert len({line.replace("[2m", "[32m").index("%") for line in shown.splitlines()[:-1]}) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_odd_file_names_stay_text(tmp_path):
    name = os.fsdecode(b"a\n\t\x1b[2J\xe9")
    (tmp_path / name).write_bytes(b"plain")
    assert run("detect", ".", cwd=tmp_path)[1].startswith("./a\\n\\t\\x1b[2J\\xe9\tascii\t")
    assert json.loads(run("detect", "--json", name, cwd=tmp_path)[1])["input"] == name


def test_an_unreadable_input_is_reported_and_the_rest_go_on(folder):
    status, output, errors = run("detect", "missing", "ru.txt", cwd=folder)
    assert (status, errors) == (1, "ungarble: missing: No such file or directory\n")
    assert output.startswith("ru.txt\tcp1251\t")


def test_an_empty_folder_says_so(tmp_path):
    assert run("detect", ".", cwd=tmp_path) == (0, "", "ungarble: .: holds no files\n")


def test_a_doubtful_answer_sets_the_status_until_a_hint_settles_it():
    status, output, _ = run("detect", stdin=b"\xe8")
    assert status == 1
    assert float(output.split("\t")[2]) < 0.9
    status, output, _ = run("detect", "--encodings", "windows-1251", stdin=b"\xe8")
    assert (status, output.split("\t")[1]) == (0, "cp1251")


@needs_web
def test_urls_are_fetched_and_their_headers_weighed():
    headers = "Content-Type: text/plain; charset=windows-1251", "Content-Encoding: gzip"
    with CannedServer() as server:
        url = server.serve("/", response(gzip.compress(RUSSIAN), *headers))
        status, output, errors = run("detect", "--json", "--delay", "0", f"{url}missing", url)
    row = json.loads(output)
    assert (row["input"], row["encoding"], row["basis"]) == (url, "cp1251", "header")
    assert (status, errors) == (
        1,
        f"ungarble: {url}missing: the server answered HTTP 404 Not Found\n",
    )


@pytest.mark.parametrize("delay", ["0", "0.25"])
@needs_web
def test_requests_to_one_host_keep_the_delay(delay, monkeypatch, capsys):
    waits, sleep = [], asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: waits.append(seconds) or sleep(seconds))
    monkeypatch.setenv("no_proxy", "*")
    with CannedServer() as server:
        urls = [server.serve(f"/{number}", response(RUSSIAN)) for number in range(4)]
        assert detect.run(["--delay", delay, *urls]) == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == urls
    assert any(waits) == (delay != "0")


@pytest.mark.skipif(os.name != "posix", reason="needs a shell that closes a descriptor")
@pytest.mark.parametrize("closing", [">&-", "2>&-"])
def test_a_closed_stream_is_no_fault(closing):
    script = ["sh", "-c", f'"$@" {closing}', "sh", *COMMAND, "detect"]
    done = subprocess.run(script, input=RUSSIAN, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.skipif(not shutil.which("iconv"), reason="needs iconv")
@pytest.mark.parametrize(
    ("text", "codec"),
    [
        ("Вчера вечером мы долго гуляли по городу.", "koi8_r"),
        ("今日はとても天気が良いので、公園に行きます。", "euc_jp"),
        ("①今日はとても天気が良いので、公園に行きます。", "cp932"),
        ("Вчера вечером мы долго гуляли по городу.", "utf-16"),
    ],
)
def test_iconv_takes_the_brief_answer(text, codec):
    data = text.encode(codec)
    label = run("detect", "--brief", stdin=data)[1].removesuffix("\n")
    assert (
        subprocess.check_output(["iconv", "-f", label, "-t", "UTF-8"], input=data) == text.encode()
    )


def test_include_and_exclude(tmp_path):
    for name in ("a.csv", "b.txt", "old/c.CSV", "new/d.CSV"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(b"a")
    shown = run("detect", str(tmp_path), "--include", "*.csv", "--exclude", "old")[1]
    names = [os.path.basename(line.split("\t")[0]) for line in shown.splitlines()]
    assert names == ["a.csv", "d.CSV"]


@pytest.mark.skipif(not shutil.which("iconv"), reason="needs iconv")
@pytest.mark.parametrize(
    ("text", "codec", "sign", "code"),
    [
        ("今日はとても天気が良いので、公園に行きます。", "euc_jp", "①", b"\xad\xa1"),
        ("今天天气很好，我们去公园散步，然后回家。", "gbk", "€", b"\x80"),
    ],
)
def test_the_brief_answer_covers_a_vendors_signs(text, codec, sign, code):
    data = (text + "\n").encode(codec) * 9000 + code
    label = run("detect", "--brief", stdin=data)[1].strip()
    read = subprocess.check_output(["iconv", "-f", label, "-t", "UTF-8"], input=data)
    assert read.decode() == (text + "\n") * 9000 + sign
