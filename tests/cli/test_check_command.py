import base64
import json
import os
import random
import shlex
import shutil
import subprocess
import sys
from email.message import EmailMessage
from pathlib import Path

import pytest

from tests.cli.test_convert_command import LEGACY, PNG, RUSSIAN, UTF8, make, posix, tree
from tests.command_line import COMMAND, environment, run
from ungarble.convert.project import Project

GARBLED = UTF8.decode("cp1251").encode()
BOM = b"\xef\xbb\xbf"
needs_git = pytest.mark.skipif(not shutil.which("git"), reason="needs git")


def mail(body, charset):
    head = "From: a@example.org\nTo: b@example.org\nSubject: s\nMIME-Version: 1.0\n"
    head += f"Content-Type: text/plain; charset={charset}\nContent-Transfer-Encoding: base64\n\n"
    return head.encode() + base64.encodebytes(body)


DIRTY = {
    "garbled.eml": (mail(GARBLED, "utf-8"), 1, "mojibake"),
    "legacy.eml": (mail(LEGACY, "windows-1251"), 1, "encoding"),
    "mislabelled.eml": (mail(UTF8, "windows-1251"), 1, "declaration"),
    "split.ics": (b"BEGIN:VCALENDAR\r\nX:" + UTF8[:32] + b"\r\n " + UTF8[32:], 2, "encoding"),
    "-it's.txt": (b"a\nb\n" + LEGACY, 3, "encoding"),
    "wide.txt": (RUSSIAN.encode("utf-16"), 1, "encoding"),
    "jis.txt": ("a\n今日はとても天気が良い".encode("iso2022_jp"), 2, "encoding"),
    "doubtful/a.txt": (b"a\r\xe8", 2, "encoding"),
    "cut.txt": (UTF8 + UTF8[:-4], 2, "encoding"),
    "mixed.csv": (UTF8 * 3 + LEGACY + UTF8, 4, "mixed"),
    "large.log": (UTF8 * 9000 + LEGACY, 9001, "mixed"),
    "garbled.txt": (UTF8 + GARBLED, 2, "mojibake"),
    "garbled.csv": (LEGACY.decode("cp1252").encode(), 1, "mojibake"),
    "one word.txt": (UTF8 * 3 + "un cafÃ© noir".encode(), 4, "mojibake"),
    "export.json": (json.dumps(["a", "un cafÃ© noir"], indent=1).encode(), 3, "mojibake"),
    "entities.html": (b"<p>un caf&Atilde;&copy; noir", 1, "mojibake"),
    "links.txt": (b"100%\n/menu/caf%C3%83%C2%A9", 2, "mojibake"),
    "escaped.eml": (mail(b"un caf&Atilde;&copy; noir", "utf-8"), 1, "mojibake"),
    "page.html": (b"<html>\n<meta charset=windows-1251>" + UTF8, 2, "declaration"),
    "ascii.xml": (b'<?xml version="1.0" encoding="utf-16"?><a/>', 1, "declaration"),
    "dump.sql": (b"--\n" * 2000 + b"SET NAMES cp1251;\n-- " + UTF8, 2001, "declaration"),
    "a.latin": ("déjà vu, très chère".encode(), 1, "encoding"),
    "a.bom": (UTF8, 1, "encoding"),
}
CLEAN = {
    ".editorconfig": b"root = true\r\n[*]\r\ncharset = utf-8\r\n"
    b"[*.{latin,l1}]\r\nCharset=Latin1\r\n"
    b"[*.bom]\r\ncharset = utf-8-bom\r\n[/wide/**]\r\ncharset = utf-16le\r\n",
    ".gitattributes": b"* -text\n*.win working-tree-encoding=CP1251\nfixtures/** binary\n"
    b"*.dat -text\n",
    "a.dat": LEGACY,
    ".gitignore": BOM + b"build/\n*.tmp\n!\n",
    "build/a.txt": LEGACY,
    "sub/.gitignore": b"/local.txt\n",
    "sub/local.txt": LEGACY,
    "sub/a.tmp": LEGACY,
    "fixtures/a.txt": LEGACY,
    "a.win": LEGACY,
    "b.l1": "déjà vu, très chère".encode("latin-1"),
    "wide/a.txt": RUSSIAN.encode("utf-16"),
    "a.png": PNG,
    "frame.py": "╔═╦╗\n║ ║║\n╟─┼╢\n╚═╩╝\n".encode(),
    "empty.bom": b"",
    "a.ps1": BOM + UTF8,
    "a.reg": "Windows Registry Editor Version 5.00\r\n".encode("utf-16"),
    "a.patch": b"+" + LEGACY,
    "quoted.py": "# \ufffd\nx = 'cafÃ© crÃ¨me d\ufffdj\ufffd'  # ungarble: ignore\n".encode(),
    "raw.py": b"x = '" + LEGACY[:-2] + b"'  # ungarble: ignore\n",
    "a.eml": b"Cc: " + UTF8[:10] + b" <c@example.org>\n" + mail(UTF8, "utf-8"),
    "ascii.html": b"<meta charset=iso-8859-1><p>plain",
    "trigger.sql": b"SET NAMES utf8;\n-- " + UTF8 + b"SET character_set_client = latin1;\n",
}


def findings(folder, *flags):
    status, shown, _ = run("check", "--json", *flags, cwd=folder)
    found = [json.loads(line) for line in shown.splitlines()]
    assert status == bool(found)
    return {each["input"].replace(os.sep, "/"): each for each in found}


def test_a_clean_tree_passes(tmp_path):
    make(tmp_path, CLEAN)
    status, shown, errors = run("check", cwd=tmp_path)
    assert (status, shown, errors.partition(" Not looked at: ")[0]) == (
        0,
        "",
        "15 files checked: no problems.",
    )
    for part in ("2 ignored by git,", "2 marked binary", "1 binary", "2 skipped by convert"):
        assert part in errors


def test_what_convert_skips_is_searched_and_its_repair_is_only_shown(tmp_path):
    session = b's:2:"\xd1\x8f";\n' + GARBLED
    registry = "Windows Registry Editor Version 5.00\r\n" + GARBLED.decode()
    files = {"a.txt": session, "b.patch": b"\n-" + GARBLED, "c.reg": registry.encode("utf-16")}
    make(tmp_path, files)
    found = findings(tmp_path)
    assert [(each["line"], each["code"]) for each in found.values()] == [(2, "mojibake")] * 3
    for each in found.values():
        assert RUSSIAN.strip() in run(*shlex.split(each["fix"])[1:], cwd=tmp_path)[1]
    assert tree(tmp_path) == files


def test_escapes_are_shown_whole_and_clean_ones_pass(tmp_path):
    clean = rb'"%s %s" "\u00e9t\u00e9 \ufeff" &eacute;t&eacute; &nbsp;&copy; /caf%C3%A9 &'
    make(tmp_path, {"a.txt": clean, "b.json": rb'"Zo\u00c3\u00ab"'})
    [found] = findings(tmp_path).values()
    assert (found["input"], found["message"].rpartition(": ")[2]) == ("b.json", r'\u00c3\u00ab"')


@pytest.mark.parametrize("text", ["caf\ufffd noir", "Gr\ufffd\ufffde", "\ufffd\ufffd\ufffd\ufffd!"])
def test_lost_characters_have_no_fix(tmp_path, text):
    make(tmp_path, {"a.txt": f"one\n{text}\n".encode()})
    found = findings(tmp_path)["a.txt"]
    assert (found["line"], found["code"], found["fix"]) == (2, "lost", None)


def test_attached_text_is_searched(tmp_path):
    message = EmailMessage()
    message["From"], message["Subject"] = "a@example.org", "s"
    message.set_content("See the file.")
    message.add_attachment(GARBLED.decode(), filename="a.csv", cte="base64")
    make(tmp_path, {"a.eml": bytes(message)})
    found = findings(tmp_path)["a.eml"]
    assert (found["code"], found["fix"]) == ("mojibake", None)


def test_repair_spares_an_exempt_line(tmp_path):
    kept = GARBLED.strip() + b" // ungarble: ignore\r\n"
    make(tmp_path, {"a.js": GARBLED + kept + GARBLED})
    assert run("repair", "a.js", "--in-place", cwd=tmp_path)[0] == 0
    assert tree(tmp_path) == {"a.js": UTF8 + kept + UTF8}
    assert run("repair", "--text", kept.decode().strip())[1].strip() == kept.decode().strip()


def test_a_doubtful_file_follows_its_siblings_or_is_asked_about(tmp_path):
    sure = "今天天气很好，我们去公园散步，然后回家吃饭。".encode("gbk")
    short = "我".encode("gbk")
    make(tmp_path, {"a/1.txt": sure, "a/2.txt": short, "b/2.txt": short})
    found = findings(tmp_path)
    assert " -f gb18030 " in found["a/2.txt"]["fix"] and " --ask " in found["b/2.txt"]["fix"]


@posix
def test_each_problem_has_its_line_and_a_command_that_mends_it(tmp_path):
    make(tmp_path, before := CLEAN | {name: case[0] for name, case in DIRTY.items()})
    found = findings(tmp_path)
    assert {name: (each["line"], each["code"]) for name, each in found.items()} == {
        name: case[1:] for name, case in DIRTY.items()
    }
    assert tree(tmp_path) == before
    for each in found.values():
        fix = each["fix"].replace("--ask", "--guess")  # there is no terminal to ask on
        assert run(*shlex.split(fix)[1:], cwd=tmp_path)[0] == 0, each
    # `--replace` marks what was lost already.
    assert {name: each["code"] for name, each in findings(tmp_path).items()} == {"cut.txt": "lost"}


def test_an_unlikely_reading_is_not_advised(tmp_path):
    letters = bytes(random.Random(1).sample(range(0x80, 0x100), 0x80))
    table = bytes(range(0x80)) + letters
    make(tmp_path, {"a.txt": (LEGACY * 3).translate(table)})
    assert findings(tmp_path)["a.txt"]["fix"] == "ungarble convert --ask --in-place a.txt"


def test_a_fault_in_a_large_file_is_reported_without_a_word_of_output(tmp_path):
    make(tmp_path, {"a.txt": UTF8 * 20_000 + UTF8[:-4]})
    assert findings(tmp_path)["a.txt"]["message"].endswith("is not a character in UTF-8")


def test_the_line_for_people(tmp_path):
    make(tmp_path, {"a.txt": LEGACY})
    line = "a.txt:1: not UTF-8, but windows-1251. Run: ungarble convert --in-place a.txt\n"
    assert run("check", "-q", cwd=tmp_path) == (1, line, "")


def test_what_is_named_is_checked_though_ignored_and_a_missing_file_fails(tmp_path):
    make(tmp_path, CLEAN | {"b.txt": LEGACY, "b.csv": LEGACY, "old/b.csv": LEGACY})
    assert findings(tmp_path, "build", "sub/a.tmp").keys() == {"build/a.txt", "sub/a.tmp"}
    assert findings(tmp_path, "--include", "*.csv", "--exclude", "old").keys() == {"b.csv"}
    status, _, errors = run("check", "missing", cwd=tmp_path)
    assert (status, errors.splitlines()[-1]) == (1, "0 files checked: 1 could not be read.")


@needs_git
def test_in_a_repository_git_itself_is_asked(tmp_path):
    rules = (
        b'* -text\n[[:alpha:]].txt working-tree-encoding=CP1251\n"\\062 2.txt" binary\n*.dat -text'
    )
    files = dict.fromkeys(("a.txt", "1.txt", "2 2.txt", "sub/b.csv", "c.dat"), LEGACY)
    make(
        tmp_path, files | {".gitattributes": rules, "global": b"*.csv working-tree-encoding=CP1251"}
    )
    for words in (["init", "-q"], ["config", "core.attributesFile", tmp_path / "global"]):
        subprocess.run(["git", *words], cwd=tmp_path, check=True)
    assert findings(tmp_path).keys() == {"1.txt"}
    run("convert", "a.txt", "1.txt", "sub", "--in-place", cwd=tmp_path)
    assert [(tmp_path / name).read_bytes() for name in files] == [LEGACY, UTF8, *[LEGACY] * 3]


@needs_git
def test_outside_a_repository_patterns_mean_what_they_do_to_git(tmp_path):
    generator = random.Random(3)
    words = ["a", "b", "a.x", "b.x", "*", "*.x", "**", "?", "[ab]", "[!a]", "a*", "[", "\\a"]

    def pattern():
        return generator.choice(["", "/"]) + "/".join(
            generator.choices(words, k=generator.randint(1, 3))
        )

    names = [
        f"{folder}{name}" for folder in ("", "a/", "a/b/", "b/") for name in ("a.x", "b.x", "c")
    ]
    make(tmp_path, dict.fromkeys(names, b""))
    git = ["git", "-C", tmp_path, f"--git-dir={tmp_path}/elsewhere", "--work-tree=."]
    subprocess.run([*git, "init", "-q"], check=True)
    for _ in range(60):
        lines = [f"{pattern()} encoding=e{number}\n" for number in range(4)]
        make(tmp_path, {".gitattributes": "".join(lines[:2]).encode()})
        make(tmp_path, {"a/.gitattributes": "".join(lines[2:]).encode()})
        told = subprocess.check_output([*git, "check-attr", "encoding", *names], text=True)
        project = Project([str(tmp_path)])
        ours = [project.attributes(str(tmp_path / n)).get("encoding", "unspecified") for n in names]
        assert ours == [line.split()[-1] for line in told.splitlines()], lines


@needs_git
@posix
def test_the_hook_under_pre_commit(tmp_path):
    """`language: system` spares the test a build of the package; the rest is the real manifest."""
    pytest.importorskip("pre_commit")
    hooks, project, programs = tmp_path / "hooks", tmp_path / "project", tmp_path / "bin"
    manifest = Path(__file__).resolve().parents[2] / ".pre-commit-hooks.yaml"
    make(hooks, {manifest.name: manifest.read_bytes()})
    make(programs, {"ungarble": f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"\n'.encode()})
    (programs / "ungarble").chmod(0o755)
    path = f"{programs}{os.pathsep}{os.environ['PATH']}"
    variables = environment(PRE_COMMIT_HOME=str(tmp_path / "cache"), PATH=path)

    def shell(script, folder):
        done = subprocess.run(script, shell=True, cwd=folder, env=variables, capture_output=True)
        return done.returncode, (done.stdout + done.stderr).decode()

    commit = "git add -A && git -c user.name=a -c user.email=a@example.org commit -qm text"
    revision = shell(f"git init -q && {commit} && git rev-parse HEAD", hooks)[1].split()[-1]
    hook = {"id": "ungarble-check", "language": "system"}
    config = json.dumps({"repos": [{"repo": str(hooks), "rev": revision, "hooks": [hook]}]})
    make(project, {".pre-commit-config.yaml": config.encode(), "a.png": PNG})
    make(project, {"notes": RUSSIAN.encode("utf-16")})
    install = f"git init -q && {shlex.quote(sys.executable)} -m pre_commit install"
    status, shown = shell(f"{install} && {commit}", project)
    assert (status, "notes:1: not UTF-8" in shown) == (1, True), shown
    assert shell(f"{shown.partition('Run: ')[2].splitlines()[0]} && {commit}", project)[0] == 0
