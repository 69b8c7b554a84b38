"""The programs that read each format get the same text after conversion as before."""

import os
import re
import tempfile
from pathlib import Path

import pytest

from tests.command_line import COMMAND
from tests.command_line import run as ungarble
from tests.programs import SEARCHED, UNPRIVILEGED, output, program
from ungarble.convert import convert_file

TEXT = "Вчера вечером мы долго гуляли по городу"
JAPANESE = "①今日はとても天気が良いので、公園に行きます。"


@pytest.fixture
def converted(tmp_path):
    def write_and_convert(name, data, status="converted", **options):
        (path := tmp_path / name).write_bytes(data)
        assert convert_file(path, **options).status == status
        return path

    return write_and_convert


@pytest.fixture
def open_folder():
    """One that a server's user can reach, with a path short enough for a socket."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        yield Path(folder)


@pytest.mark.parametrize(("to", "text"), [("cp1251", TEXT), ("cp932", JAPANESE), ("koi8-r", TEXT)])
def test_gettext(converted, to, text):
    head = 'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n"\n'
    path = converted("a.po", f'{head}\nmsgid "a"\nmsgstr "{text}"\n'.encode(), to=to)
    assert text in output("msgconv", "-t", "UTF-8", path).decode()
    assert text.encode(to) in output("msgfmt", "-o", "-", path)


def test_libxml2_and_xslt(converted):
    path = converted("a.xml", f'<?xml version="1.0"?><a>{JAPANESE}</a>'.encode(), to="cp932")
    sheet = (
        '<?xml version="1.0" encoding="windows-1251"?>\n'
        '<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">\n'
        '<xsl:output method="text" encoding="windows-1251"/>\n'
        f'<xsl:template match="/">{TEXT}<xsl:value-of select="a"/></xsl:template></xsl:stylesheet>'
    )
    assert (
        output("xsltproc", converted("a.xsl", sheet.encode("cp1251")), path).decode()
        == TEXT + JAPANESE
    )


@pytest.mark.parametrize("pragma", ["#pragma code_page(1251)\n", ""])
def test_windres(converted, pragma):
    path = converted("a.rc", f'{pragma}STRINGTABLE\nBEGIN\n 1 "{TEXT}"\nEND\n'.encode("cp1251"))
    flags = "--preprocessor", "cpp", "-O", "res", "-i", path, "-o", path.with_suffix(".res")
    output("x86_64-w64-mingw32-windres", *flags)
    assert TEXT.encode("utf-16-le") in path.with_suffix(".res").read_bytes()


def test_pod(converted):
    path = converted("a.pod", f"=encoding koi8-r\n\n=head1 A\n\n{TEXT}\n".encode("koi8-r"))
    assert TEXT in output("pod2text", "--utf8", path).decode()


def test_php(converted):
    code = f'echo serialize(["k" => hex2bin("{TEXT.encode("cp1251").hex()}")]);'
    path = converted("session", output("php", "-r", code), "skipped")
    code = 'echo unserialize(file_get_contents($argv[1]))["k"];'
    assert output("php", "-r", code, path).decode("cp1251") == TEXT


def test_gpg(converted, open_folder):
    gpg = "gpg", "--homedir", open_folder, "--batch", "--passphrase", ""
    try:
        output(*gpg, "--quick-generate-key", "a@example.org", "ed25519")
        signed = output(*gpg, "--clearsign", input=TEXT.encode("cp1251"))
        output(*gpg, "--verify", converted("notice.txt", signed, "skipped"))
    finally:
        output("gpgconf", "--homedir", open_folder, "--kill", "gpg-agent")


def test_git(tmp_path):
    textconv = f"diff.text.textconv={' '.join(COMMAND)} convert --guess --force -q"

    def git(*arguments):
        identity = "-c", "user.name=a", "-c", "user.email=a@example.org", "-c", textconv
        return output("git", *identity, *arguments, cwd=tmp_path)

    (tmp_path / ".gitattributes").write_text(
        "*.win working-tree-encoding=CP1251\n*.txt diff=text\n"
    )
    for name in ("a.win", "a.txt"):
        (tmp_path / name).write_bytes(TEXT.encode("cp1251"))
    (tmp_path / "b.txt").write_bytes(b"\xe8")
    git("init", "-q")
    git("add", "-A")
    git("commit", "-qm", "Add text")
    assert git("show").decode().count(f"+{TEXT}") == 2
    (tmp_path / "a.patch").write_bytes(patch := git("format-patch", "--stdout", "--root", "-1"))
    assert ungarble("convert", ".", "--in-place", "--exclude", "b.txt", cwd=tmp_path)[0] == 0
    assert git("status", "--short") == b" M a.txt\n?? a.patch\n"
    assert (tmp_path / "a.patch").read_bytes() == patch


@pytest.mark.parametrize("has_sizes", [True, False])
def test_dovecot(open_folder, has_sizes):
    box, settings = open_folder / "Maildir", open_folder / "dovecot.conf"
    settings.write_text(f"mail_location = maildir:{box}\nbase_dir = {open_folder}/run\nssl = no\n")
    variables = {"HOME": str(open_folder), "USER": "nobody", "PATH": SEARCHED}

    def doveadm(*arguments, **options):
        return output(
            "doveadm", "-c", settings, *arguments, env=variables, **UNPRIVILEGED, **options
        )

    message = (
        f"From: a@example.org\nSubject: b\nContent-Type: text/plain; charset=koi8-r\n\n{TEXT}\n"
    )
    doveadm("save", input=message.encode("koi8-r"))
    if not has_sizes:
        (path,) = box.glob("[cn][ue][rw]/*")
        path.rename(path.with_name(re.sub(r",[SW]=\d+", "", path.name)))
    fetch = "fetch", "date.received size.physical size.virtual text", "all"
    before = doveadm(*fetch).decode("koi8-r")
    assert ungarble("convert", str(box), "--in-place")[0] == 0
    after = doveadm(*fetch).decode()
    (path,) = box.glob("[cn][ue][rw]/*")
    assert TEXT in after and after.splitlines()[0] == before.splitlines()[0]
    assert ",S=" in path.name  # a new name, or the size in dovecot-uidlist would be served
    size, lines = path.stat().st_size, path.read_bytes().count(b"\n")
    assert f"size.physical: {size}\nsize.virtual: {size + lines}\n" in after


@pytest.mark.readers
def test_java(converted, tmp_path):
    path = converted("a.properties", f"k={TEXT} 😀\n".encode("utf-16"))
    (source := tmp_path / "Read.java").write_text(
        "class Read { public static void main(String[] a) throws Exception {"
        " var p = new java.util.Properties(); p.load(new java.io.FileInputStream(a[0]));"
        ' System.out.write(p.getProperty("k").getBytes("UTF-8")); System.out.flush(); } }'
    )
    program("javac")
    assert output("java", source, path).decode() == f"{TEXT} 😀"
