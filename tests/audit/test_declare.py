"""`ungarble declare`."""

import random

import pytest

from tests.command_line import run
from ungarble.audit import audit_page
from ungarble.audit.declaring import with_forms_pinned, with_meta

RUSSIAN = (
    "<p>Утренний поезд отправляется в семь часов, билеты можно купить в кассе на станции Тверь"
)
TAG = '<meta charset="windows-1251">'
LONG = f"<!--{'.' * 1100}-->"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", TAG),
        ("<!DOCTYPE html><title>a</title>", f"<!DOCTYPE html>{TAG}<title>a</title>"),
        ("<HTML lang='>'><HEAD>\r\n  <title>", f"<HTML lang='>'><HEAD>\r\n  {TAG}\r\n  <title>"),
        ("<!-- <head> --><head><header>", f"<!-- <head> --><head>{TAG}<header>"),
        ("<head>\n<title></title>\n<meta charset=koi8-r>\n", f"<head>\n{TAG}\n<title></title>\n"),
        ("<head><meta charset=cp1251><meta charset=utf-8>", f"<head>{TAG}"),
        (f"<!doctype html>{LONG}<html><head>", f"<!doctype html>{TAG}{LONG}<html><head>"),
        ('<head> <meta http-equiv=content-type content="text/html;charset=Windows-1251">', None),
        (
            '<?xml version="1.0" encoding="koi8-r"?><html><head>',
            f'<?xml version="1.0" encoding="windows-1251"?><html><head>{TAG[:-1]} />',
        ),
    ],
)
@pytest.mark.parametrize("false_bom", [b"", b"\xef\xbb\xbf"])
def test_one_true_tag_comes_first(before, after, false_bom):
    got, _ = with_meta(false_bom + (before + RUSSIAN).encode("cp1251"))
    assert got.decode("cp1251") == (after or before) + RUSSIAN


def test_any_head_ends_up_rightly_declared_and_then_stays():
    pieces = [
        "<title>a</title>",
        "<meta charset=koi8-r>",
        TAG,
        "\n",
        " ",
        "<!-- a -->",
        "<link>",
        LONG,
    ]
    chance = random.Random(1)
    for _ in range(200):
        head = "".join(chance.choices(pieces, k=chance.randrange(6)))
        codec = chance.choice(["cp1251", "utf-8", "utf-8-sig"])
        got, _ = with_meta(f"<!doctype html><html><head>{head}</head>{RUSSIAN}".encode(codec))
        assert {each.code for each in audit_page(got).findings} <= {"legacy-encoding"}, head
        assert got.decode(codec).endswith(RUSSIAN) and with_meta(got)[0] == got


def test_forms_and_links_are_tied_to_the_present_encoding():
    rest = f"<form accept-charset=utf-8><!-- <form> --><a href='mailto:a?b=я' title=?я>{RUSSIAN}"
    got, _ = with_forms_pinned(f'<FORM action=/a?я><a href="/я?q=я я#я">{rest}'.encode("cp1251"))
    pinned = '<FORM accept-charset="windows-1251" action=/a?%FF><a href="/я?q=%FF %FF#я">'
    assert got.decode("cp1251") == pinned + rest


def test_the_command_writes_only_what_is_sure_and_can_be_undone(tmp_path):
    files = {
        "a.html": RUSSIAN.encode("cp1251"),
        "mixed.html": f"{RUSSIAN}\n".encode() * 3 + RUSSIAN.encode("cp1251"),
        "dos.html": ("<p>Příliš žluťoučký kůň úpěl ďábelské ódy celou noc. " * 3).encode("cp852"),
        "part.shtml": b'<!--#include virtual="top.html" --><p>a',
        "a.js": b"a < b",
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)

    def changed():
        return [name for name in files if (tmp_path / name).read_bytes() != files[name]]

    assert "--in-place would" in run("declare", "a.html", cwd=tmp_path)[1] and not changed()
    status, _, errors = run("declare", "--in-place", "-f", "utf-8", "a.html", "a.js", cwd=tmp_path)
    assert status == 1 and "looks like windows-1251" in errors and "not a page" in errors
    status, _, errors = run("declare", "--in-place", ".", cwd=tmp_path)
    assert status == 1 and changed() == ["a.html"]
    for cause in ("several encodings", "browsers cannot read", "comes from another file"):
        assert cause in errors
    assert run("undo", cwd=tmp_path)[0] == 0 and not changed()


def test_a_proof_of_ownership_is_no_fault_and_keeps_its_bytes(tmp_path):
    proof = b"google-site-verification: google0123.html"
    (path := tmp_path / "google0123.html").write_bytes(proof)
    assert audit_page(proof).findings == ()
    assert run("declare", "--in-place", str(tmp_path))[0] == 0
    assert path.read_bytes() == proof


def test_an_apostrophe_in_a_bare_value_hides_no_form():
    page = f"<img alt=Bob's><form><img alt=Ann's>{RUSSIAN}".encode("cp1251")
    assert b'<form accept-charset="windows-1251">' in with_forms_pinned(page)[0]
