import json
import os
import signal
import subprocess
import time

import pytest

from tests.canned_server import CannedServer, response
from tests.command_line import COMMAND, environment, needs_web, run
from ungarble.charsets import exact
from ungarble.cli import arguments
from ungarble.cli.main import main
from ungarble.cli.summary import complain
from ungarble.cli.terminal import Progress
from ungarble.convert.outcome import OfferedReading, Outcome

RUSSIAN = "Вчера вечером мы долго гуляли по городу и говорили о книгах.\r\n"
LEGACY, UTF8 = RUSSIAN.encode("cp1251"), RUSSIAN.encode()
PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256))
DOUBTFUL = b"\xe8"

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals, limits, links or a terminal")


def make(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def tree(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def start(*arguments, cwd, **options):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.Popen(
        [*COMMAND, "convert", *arguments], cwd=cwd, env=environment(), **streams
    )


@pytest.mark.parametrize("lines", [1, 50_000])
def test_standard_input_to_standard_output(lines):
    assert run("convert", stdin=LEGACY * lines) == (0, RUSSIAN * lines, "")


def test_mojibake_is_repaired_only_when_asked():
    garbled = UTF8.decode("cp1251")
    assert run("convert", stdin=garbled.encode())[1] == garbled
    assert run("convert", "--repair", stdin=garbled.encode())[1] == RUSSIAN


def test_a_folder_is_mirrored_even_into_itself(tmp_path):
    files = {"a.txt": UTF8, "sub/b.txt": LEGACY, "c.png": PNG, ".git/d": LEGACY, "e": DOUBTFUL}
    make(tmp_path, files)
    mirrored = {"out/a.txt": UTF8, "out/sub/b.txt": UTF8, "out/c.png": PNG}
    for _ in range(2):
        status, _, errors = run("convert", ".", "-o", "out", cwd=tmp_path)
        assert (status, tree(tmp_path)) == (1, files | mirrored)
        assert "4 files: 1 converted, 1 needed no change, 1 binary, 1 doubtful." in errors
        assert errors.count("  -f ") >= 2


@posix
def test_in_place_twice(tmp_path):
    make(tmp_path, {"in/a.txt": LEGACY, "in/.svn/b": LEGACY, "outside": LEGACY})
    make(tmp_path, {"in/a.txt.ungarble.bak": LEGACY})
    (tmp_path / "in/away").symlink_to("../outside")
    (tmp_path / "in/near").symlink_to("a.txt")
    expected = tree(tmp_path) | {"in/a.txt": UTF8, "in/near": UTF8}
    for names in (["in", "in/a.txt"], ["in"], ["in/a.txt.ungarble.bak", "in/.svn", "in/away"]):
        status, shown, _ = run("convert", "--in-place", *names, cwd=tmp_path)
        assert (status, tree(tmp_path)) == (0, expected)
        assert "leads out of the folder" in shown
    assert (tmp_path / "in/near").is_symlink()


def test_selection_and_json_in_a_dry_run(tmp_path):
    files = dict.fromkeys(["A.CSV", "b.txt", "old/c.csv", "new/d.csv"], LEGACY)
    make(tmp_path, files)
    flags = ["--in-place", "--dry-run", "--json", "--include", "*.csv", "--exclude", "old/"]
    status, shown, _ = run("convert", ".", *flags, cwd=tmp_path)
    rows = [json.loads(line) for line in shown.splitlines()]
    assert [(os.path.basename(r["input"]), r["status"], r["encoding"]) for r in rows] == [
        ("A.CSV", "converted", "cp1251"),
        ("d.csv", "converted", "cp1251"),
    ]
    assert (status, tree(tmp_path)) == (0, files)


def test_outputs_replace_neither_each_other_nor_an_input(tmp_path):
    files = {"x/a": LEGACY, "y/a": b"other", "x/b": LEGACY, "out/b": b"an input"}
    make(tmp_path, files)
    status, _, errors = run("convert", "missing", *files, "-o", "out", cwd=tmp_path)
    assert (status, tree(tmp_path)) == (1, files | {"out/a": UTF8})
    assert all(
        cause in errors for cause in ("No such file", "is the output of", "replace the input")
    )


@pytest.mark.parametrize(("flag", "codec"), [("--bom", "utf-8-sig"), ("-tutf-16", "utf-16")])
def test_several_files_to_one_stream_have_one_mark(tmp_path, flag, codec):
    make(tmp_path, {"0": b"", "a": LEGACY, "b": RUSSIAN.encode("utf-8-sig")})
    with start("0", "a", "b", flag, cwd=tmp_path) as process:
        assert process.communicate()[0] == (RUSSIAN * 2).encode(codec)


@pytest.mark.parametrize(
    "arguments",
    [
        ["-t", "klingon"],
        ["--in-place"],
        ["a", "b", "-o", "a"],
        ["a", "--ask"],
        ["a", "--jobs", "0"],
    ],
)
def test_wrong_usage(tmp_path, arguments):
    make(tmp_path, {"a": LEGACY, "b": LEGACY})
    status, shown, errors = run("convert", *arguments, cwd=tmp_path)
    assert (status, shown) == (2, "")
    assert "ungarble convert --help" in errors


@posix
def test_ask(tmp_path):
    make(tmp_path, {"a": DOUBTFUL, "b": b"\xe0", "c": b"\xe7", "d": b"\xe0", "e": b"\xe7"})
    first = json.loads(run("convert", "--dry-run", "--json", "a", cwd=tmp_path)[1])["readings"][0]
    keyboard, device = os.openpty()
    os.write(keyboard, b"1\nnonsense\nkoi8-r\n\n")
    with start(".", "--in-place", "--no-backup", "--ask", cwd=tmp_path, stdin=device) as process:
        asked = process.communicate(timeout=60)[1]
    assert (b"unknown encoding 'nonsense'" in asked, asked.count(b"A number, ")) == (True, 4)
    assert b" 0% " not in asked
    os.close(keyboard)
    os.close(device)
    assert process.returncode == 1
    chosen = {"a": first["excerpt"].encode(), "b": "Ю".encode(), "d": "Ю".encode()}
    assert tree(tmp_path) == chosen | {"c": b"\xe7", "e": b"\xe7"}


@posix
@pytest.mark.parametrize("name", ["SIGKILL", "SIGTERM", "SIGINT"])
def test_a_kill_loses_nothing(tmp_path, name):
    lines = 400_000
    make(tmp_path, {"a": LEGACY * lines, "b": LEGACY * lines})
    with start(".", "--in-place", "--no-backup", "--jobs", "2", cwd=tmp_path) as process:
        while not any(tmp_path.glob("*.tmp")):
            assert process.poll() is None
            time.sleep(0.001)
        process.send_signal(getattr(signal, name))
        assert b"Traceback" not in process.communicate()[1]
    left = tree(tmp_path)
    assert {left["a"], left["b"]} <= {LEGACY * lines, UTF8 * lines}
    assert name == "SIGKILL" or len(left) == 2
    assert run("convert", ".", "--in-place", "--no-backup", cwd=tmp_path)[0] == 0
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes() == UTF8 * lines


@posix
def test_a_full_disk_loses_nothing_and_the_rest_is_done(tmp_path):
    import resource

    def limit_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    make(tmp_path, {"large": LEGACY * 1500, "small": LEGACY})
    with start(".", "--in-place", "--no-backup", cwd=tmp_path, preexec_fn=limit_size) as process:
        assert b"large: not converted: File too large" in process.communicate()[1]
    assert (process.returncode, tree(tmp_path)) == (1, {"large": LEGACY * 1500, "small": UTF8})


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_standard_output_ends_the_run(tmp_path):
    make(tmp_path, {"a": LEGACY, "b": LEGACY})
    with open("/dev/full", "wb") as full, start("a", "b", cwd=tmp_path, stdout=full) as process:
        assert process.communicate()[1] == b"ungarble: output: No space left on device\n"
    assert process.returncode == 1


@posix
def test_a_folder_deeper_than_the_limit_of_recursion(tmp_path):
    deep = "/".join("d" * 1200)
    try:
        subprocess.run(["mkdir", "-p", f"in/{deep}"], cwd=tmp_path, check=True)
        (tmp_path / "in" / deep / "a.txt").write_bytes(LEGACY)
        assert run("convert", "in", "-o", "out", cwd=tmp_path)[0] == 0
        assert (tmp_path / "out" / deep / "a.txt").read_bytes() == UTF8
        assert run("convert", "in", "--in-place", cwd=tmp_path)[0] == 0
        assert run("undo", cwd=tmp_path)[0] == 0
        assert (tmp_path / "in" / deep / "a.txt").read_bytes() == LEGACY
    finally:  # pytest's own removal recurses
        subprocess.run(["rm", "-rf", "in", "out"], cwd=tmp_path, check=True)


def test_wildcards_are_expanded_where_the_shell_does_not(tmp_path, monkeypatch, capsys):
    make(tmp_path, dict.fromkeys(("a[1].txt", "b.txt", "c.csv"), LEGACY))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(arguments, "EXPANDS_WILDCARDS", True)
    assert main(["detect", "*.txt", "a[1].*", "*.none"]) == 1
    printed = capsys.readouterr()
    assert [line.split()[0] for line in printed.out.splitlines()] == [
        "a[1].txt",
        "b.txt",
        "a[1].txt",
    ]
    assert "*.none: No such file" in printed.err


@pytest.mark.parametrize(
    ("word", "flags"),
    [
        ("и", ["--in-place"]),
        ("и", ["--in-place", "--guess"]),
        ("и", ["-o", "../out"]),
        ("и", []),
        pytest.param(
            "Ян", ["--in-place"], marks=pytest.mark.xfail(reason="alone it is surely Arabic كي")
        ),
    ],
)
def test_a_doubtful_file_follows_its_sure_siblings(tmp_path, word, flags):
    files = {"a/0.txt": (line := f"{word}\n"), "a/1.txt": RUSSIAN, "a/sub/0.txt": line}
    make(folder := tmp_path / "in", {name: text.encode("cp1251") for name, text in files.items()})
    make(folder, {"b/0.txt": line.encode("koi8-r"), "b/1.txt": RUSSIAN.encode("koi8-r")})
    files |= {"b/0.txt": line, "b/1.txt": RUSSIAN}
    assert run("convert", "a/0.txt", cwd=folder)[0] == 1
    status, shown, errors = run("convert", ".", *flags, cwd=folder)
    assert status == 0, errors
    if flags:
        written = tree(tmp_path / "out" if "-o" in flags else folder)
        assert written == {name: text.encode() for name, text in files.items()}
    else:
        assert shown == "".join(files.values())


def test_a_guess_is_printed_with_all_that_can_be_read():
    status, shown, errors = run("convert", "--guess", stdin=DOUBTFUL)
    assert (status, len(shown), "a guess: only" in errors) == (0, 1, True)
    assert run("convert", "--guess", "-q", stdin=UTF8[:-4]) == (0, RUSSIAN[:-4] + "\ufffd", "")


def test_every_listed_encoding_is_a_target():
    names = [line.split()[0] for line in run("convert", "-l")[1].splitlines()]
    assert {"cp1251", "latin-1", "ucs-2", "kz1048"} <= set(names)
    assert all(map(exact, names))


def test_a_file_of_ascii_that_names_the_old_encoding_is_listed(tmp_path):
    code = b"<?php\nheader('Content-Type: text/html; charset=windows-1251');\n"
    make(tmp_path, {"a.php": code, "b.txt": LEGACY, "c.php": code.replace(b"1251", b"1250")})
    shown = run("convert", ".", "--in-place", cwd=tmp_path)[1]
    assert "a.php: line 2 still says windows-1251: header(" in shown
    assert "c.php: line 2 still says windows-1250: header(" in shown


def test_a_run_ends_with_a_summary_of_what_is_left_to_do(tmp_path):
    files = {f"pages/{number}.txt": LEGACY for number in range(60)}
    files |= {f"patches/{number}.patch": LEGACY for number in range(30)}
    files |= {
        "pages/short.txt": "и\n".encode("cp1251"),
        "jp.txt": "今日は天気が良い".encode("euc_jp"),
    }
    files |= {"fr.php": 'define("_CHARSET","ISO-8859-15"); // très déjà vu'.encode("cp1252")}
    make(tmp_path, files | {"en.php": b'$charset = "win"; $encoding = $x; // koi8-r'})
    status, shown, errors = run("convert", ".", "--dry-run", cwd=tmp_path)
    lines = shown.replace(os.sep, "/").splitlines()
    assert (status, lines[:2]) == (0, ["Converted to utf-8, from:", "  cp1251  61 files"])
    assert lines[lines.index("The least sure:") + 1].endswith("./pages/short.txt: и")
    assert "fr.php: line 1 still says ISO-8859-15" in shown and "en.php" not in shown
    assert "and 10 more" in shown and "94 files: 63 converted" in errors and len(lines) < 40
    listed = run("convert", ".", "--dry-run", "--verbose", cwd=tmp_path)[1].replace(os.sep, "/")
    assert all(f"./{name}: " in listed for name in files)


@needs_web
def test_a_password_is_in_no_report_and_no_journal(tmp_path, state):
    make(tmp_path, {"out.txt": b"old"})
    with CannedServer() as site:
        site.serve("/", response(LEGACY, "Content-Type: text/plain"))
        url = site.url.replace("://", "://ann:secret@") + "/"
        printed = [
            run("convert", url, "-o", "out.txt", "--header", "X-Key: secret", cwd=tmp_path),
            run("convert", url + "missing"),
            run("detect", url, url + "missing", "--delay", "0"),
        ]
    assert (tmp_path / "out.txt").read_bytes() == UTF8
    assert "secret" not in f"{printed} {tree(state)}"


def test_a_sibling_that_reads_the_same_in_two_encodings_speaks_for_both(tmp_path):
    files = {
        "a": "Az időjárás előrejelzése szerint hűvös idő várható.",
        "b": "A város polgármestere szerint a híd még nem készült el.",
        "c": "ő",
    }
    make(tmp_path, {name: text.encode("cp1250") for name, text in files.items()})
    assert run("convert", ".", cwd=tmp_path)[:2] == (0, "".join(files.values()))


def test_standard_input_cannot_be_converted_in_place():
    status, _, errors = run("convert", "--in-place", stdin=LEGACY)
    assert (status, "--in-place needs files or folders" in errors) == (2, True)


@posix
def test_a_broken_link_fails_no_command_that_leaves_it_out(tmp_path):
    make(tmp_path, {"a.txt": UTF8, "vendor/b.txt": UTF8})
    (tmp_path / "vendor/link").symlink_to("nowhere")
    for command in (["detect"], ["convert", "--dry-run"]):
        assert run(*command, ".", cwd=tmp_path)[0] == 1
        for flags in (["--include", "*.txt"], ["--exclude", "vendor"], ["--exclude", "link"]):
            assert run(*command, ".", *flags, cwd=tmp_path)[0] == 0
    assert run("check", cwd=tmp_path)[0] == 0


@pytest.mark.parametrize(
    ("chances", "flags"),
    [
        ([0.6], "this flag if it reads right"),
        ([0.6, 0.001], "this flag if it reads right"),
        ([0.6, 0.3], "one of these flags"),
    ],
)
def test_the_advice_counts_the_flags_that_are_shown(capsys, chances, flags):
    readings = map(OfferedReading, ("cp1252", "cp1250"), chances, "èč")
    doubtful = Outcome("a.txt", "doubtful", reason="unsure", readings=tuple(readings))
    with Progress(1) as progress:
        complain(progress, [doubtful], "not converted", "--guess")
    errors = capsys.readouterr().err
    assert errors.count("  -f ") == (2 if flags.endswith("flags") else 1)
    assert errors.endswith(f"  Settle it with {flags}, or with --guess.\n")
