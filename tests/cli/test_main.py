import os
import re
import signal
import subprocess
import sys
import tomllib
from functools import partial
from pathlib import Path

import pytest

from tests.command_line import COMMAND, environment, needs_web, run, run_on_terminal
from ungarble.cli.main import _WEB_LIBRARIES, COMMANDS

EXAMPLE = Path(__file__).parents[2] / "examples" / "notes.txt"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")


def test_the_version_is_the_packages():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))
    assert run("--version") == (0, f"ungarble {project['project']['version']}\n", "")


PLAIN = ["", "detect", "explain", "convert", "repair", "check", "undo"]
WEB = [pytest.param(command, marks=needs_web) for command in COMMANDS if command not in PLAIN]


@pytest.mark.parametrize("command", [*PLAIN, *WEB])
def test_help_ends_with_examples(command):
    status, output, _ = run(*command.split(), "--help")
    last_section = output.split("\n\n")[-1]
    assert status == 0
    assert last_section.startswith("examples:")
    assert f"ungarble {command}" in last_section


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "commands:"),
        (["detcet"], "did you mean 'detect'?"),
        (["."], "did you mean 'ungarble detect .'?"),
        (["--nothing"], "--nothing"),
        (["detect", "--\x1b[2J"], r"--\x1b[2J"),
        (["detect", "--encodings", "utf-8,klingon", "-"], "klingon"),
        (["detect", "--timeout", "0", "-"], "above 0"),
    ],
)
def test_wrong_usage(arguments, message):
    status, output, errors = run(*arguments)
    assert (status, output) == (2, "")
    assert message in errors


def test_no_input_on_a_terminal_does_not_wait():
    status, shown = run_on_terminal("detect")
    assert status == 2
    assert "name an input" in shown


@pytest.mark.parametrize("command", ["detect", "convert"])
def test_a_closed_pipe_is_quiet(command):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, command, __file__], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.parametrize("command", ["--help", "detect", "explain", "convert", "repair", "check"])
def test_output_can_be_discarded(command):
    nowhere = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    assert subprocess.run([*COMMAND, command, EXAMPLE], **nowhere).returncode == 0


def test_pipes_get_utf8_and_their_line_ends_whatever_the_locale(tmp_path):
    (tmp_path / "Привет.txt").write_bytes("cafÃ© crÃ¨me\r\n".encode())
    printed = partial(run, cwd=tmp_path, PYTHONIOENCODING="cp1252")
    assert printed("repair", "--text", "ÐŸÑ€Ð¸Ð²ÐµÑ‚")[:2] == (0, "Привет\n")
    assert printed("repair", "--diff", "Привет.txt")[1].endswith("+café crème\r\n")
    _, output, errors = printed("detect", "Привет.txt", "Ωμέγα.txt")
    assert output.startswith("Привет.txt\tutf-8\t") and "Ωμέγα.txt" in errors


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_is_reported():
    with open("/dev/full", "wb") as full:
        done = subprocess.run([*COMMAND, "detect", __file__], stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (1, b"ungarble: output: No space left on device\n")


@posix_only
def test_an_interruption_is_quiet_and_keeps_what_was_done():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        [*COMMAND, "detect", __file__, "missing", "-"],
        env=environment(),
        **pipes,
    ) as process:
        assert b"missing" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
        assert process.stderr.read() == b""
        assert b"test_main.py\tutf-8" in process.stdout.read()


def test_detecting_a_file_imports_nothing_heavy():
    script = (
        "import sys; before = set(sys.modules); from ungarble.cli.main import main;"
        f"main(['detect', {__file__!r}]); print(*set(sys.modules) - before)"
    )
    imported = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "ungarble.cli.detect" in imported
    assert not imported & {"aiohttp", "json", "pathlib", "shutil", "tqdm", "typing"}


@pytest.mark.parametrize(("patience", "has_bar"), [(0, True), (60, False)])
def test_only_a_long_run_gets_a_progress_bar(patience, has_bar):
    script = (
        f"from ungarble.cli import main, terminal; terminal.PATIENCE_SECONDS = {patience};"
        "main.main()"
    )
    _, shown = run_on_terminal("detect", __file__, __file__, command=[sys.executable, "-c", script])
    assert ("1/2" in shown) == has_bar
    assert shown.count("utf-8") == 2


def test_a_command_that_needs_the_extra_says_how_to_get_it(tmp_path):
    (tmp_path / "turbohtml.py").write_text("raise ModuleNotFoundError(name='turbohtml')")
    path = os.pathsep.join([str(tmp_path), *sys.path])
    status, _, errors = run("text", "-", stdin=b"<html><p>a", PYTHONPATH=path)
    assert (status, len(errors.splitlines())) == (1, 1)
    assert 'pip install ".[web]"' in errors


def test_the_libraries_of_the_extra_are_all_known():
    text = (Path(__file__).resolve().parents[2] / "pyproject.toml").read_text("utf-8")
    extra = tomllib.loads(text)["project"]["optional-dependencies"]["web"]
    modules = {re.match(r"[\w-]+", each)[0].replace("-", "_") for each in extra}
    modules = {name.removeprefix("python_") for name in modules}  # as they are imported
    assert modules == set(_WEB_LIBRARIES.split())
