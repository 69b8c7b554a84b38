"""Files other than pages, each by its own format's rules; and folders of them."""

import json
import random
import shlex

import pytest

from ungarble.audit import audit_page, markup
from ungarble.audit.formats import MEDIA_TYPES
from ungarble.audit.inputs import Auditor
from ungarble.audit.lab.pages import CYRILLIC
from ungarble.audit.markup import Use
from ungarble.audit.pages import examine
from ungarble.audit.plan import plan
from ungarble.audit.results import PageAudit
from ungarble.audit.scope import AuditOptions

TEXT = CYRILLIC.text
GARBLED = "Le café est fermé à midi".encode().decode("cp1252")
WRONG, LEGACY = {"wrong-label": "error"}, {"legacy-encoding": "info"}
XML = '<?xml version="1.0" encoding="{}"?><rss><title>{}</title></rss>'


def codes(page):
    return {finding.code: finding.severity for finding in page.findings}


def audit(*inputs):
    pages = []
    Auditor(AuditOptions(), pages.append, pages.append).audit(map(str, inputs), [], [])
    return pages


def folder(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    return {page.file: codes(page) for page in audit(root)}


@pytest.mark.parametrize(
    ("content_type", "text", "codec", "expected"),
    [
        ("application/json", f'["{TEXT}"]', "utf-8", {}),
        ("application/json; charset=koi8-r", f'["{TEXT}"]', "koi8-r", WRONG | LEGACY),
        ("application/ld+json; charset=koi8-r", f'["{TEXT}"]', "utf-8", WRONG),
        ("application/json", f'["{TEXT}"]', "utf-8-sig", {"unwanted-bom": "warning"}),
        ("application/json", json.dumps([GARBLED]), "ascii", {"mojibake": "error"}),
        ("application/rss+xml", XML.format("koi8-r", TEXT), "koi8-r", LEGACY),
        (
            "application/rss+xml; charset=utf-8",
            XML.format("koi8-r", TEXT),
            "koi8-r",
            WRONG | LEGACY,
        ),
        (
            "text/xml; charset=utf-8",
            XML.format("koi8-r", TEXT),
            "utf-8",
            {"overruled-label": "warning"},
        ),
        ("image/svg+xml", f"<svg><text>{TEXT}</text></svg>", "cp1251", WRONG | LEGACY),
        (
            "text/xml",
            XML.format("utf-8", "caf&amp;Atilde;&amp;copy; noir"),
            "ascii",
            {"mojibake": "error"},
        ),
        ("text/css", f'@charset "koi8-r"; a::after {{content: "{TEXT}"}}', "utf-8", WRONG),
        ("text/plain", TEXT, "utf-8", {"undeclared": "error"}),
        ("text/plain", TEXT, "utf-8-sig", {}),
        ("text/plain; charset=koi8-r", TEXT, "cp1251", WRONG | LEGACY),
        ("text/csv", f"a,b\r\n{TEXT},1\r\n", "utf-8", {"undeclared": "warning"}),
        ("text/csv; charset=utf-8", f"a,b\r\n{GARBLED},1\r\n", "utf-8", {"mojibake": "error"}),
        ("text/vtt", f"WEBVTT\n\n{TEXT}", "cp1251", WRONG | LEGACY),
        ("text/javascript", f'say("{GARBLED}")', "utf-8", {"mojibake": "warning"}),
        ("text/javascript", 'fix = {"Ã©":"é", "Ã¨":"è", "â€™":"’"}', "utf-8", {}),
    ],
)
def test_each_format_by_its_own_rules(content_type, text, codec, expected):
    assert codes(audit_page(text.encode(codec), content_type=content_type)) == expected


def test_one_word_in_a_script_is_surely_not_utf8():
    use = Use("script", inherited={"UTF-8": "a.html"})
    found = examine('say("да")'.encode("koi8-r"), "script", "text/javascript", use=use)
    assert codes(found.page) == WRONG | LEGACY


def test_a_folder_follows_what_pages_load(tmp_path):
    script = f'say("{TEXT}")'.encode("koi8-r")
    tags = "".join(
        f"<script src={tag}></script>"
        for tag in ("/a.js", "../b.js charset=koi8-r", "../node_modules/c.js?v=1")
    )
    files = dict.fromkeys(("a.js", "b.js", "node_modules/c.js", "node_modules/d.js"), script)
    files |= {"x/index.html": f"<meta charset=utf-8>{tags}".encode(), "plain.js": b"go()"}
    assert folder(tmp_path, files | {"unseen.js": script}) == {
        "x/index.html": {},
        "b.js": LEGACY,
        **dict.fromkeys(("a.js", "node_modules/c.js", "unseen.js"), WRONG | LEGACY),
    }


def test_a_named_page_brings_its_scripts(tmp_path):
    (tmp_path / "a.html").write_text("<meta charset=utf-8><script src=a.js></script>")
    (tmp_path / "a.js").write_bytes(f'say("{TEXT}")'.encode("koi8-r"))
    assert [codes(page) for page in audit(tmp_path / "a.html")] == [{}, WRONG | LEGACY]


def test_templates(tmp_path):
    sends = "<?php header('Content-Type: text/html; charset=utf-8'); ?>"
    files = {
        "layout.twig": b"{# " + b"x" * 2000 + b' #}<meta charset="utf-8">{% block a %}',
        "fragment.tpl": f"<li>{TEXT}</li>".encode(),
        "variable.php": f'<meta charset="<?= $charset ?>">{TEXT}'.encode(),
        "old.inc": f"<?php echo '{TEXT}';".encode("cp1251"),
        "sends.PHP": (sends + TEXT).encode("cp1251"),
        "garbled.php": f"<?php echo '{GARBLED}';".encode(),
        "mends.php": "<?php strtr($a, ['Ã©'=>'é','Ã¨'=>'è']);".encode(),
        "marked.php": "<?php session_start();".encode("utf-8-sig"),
    }
    assert folder(tmp_path, files) == {
        **{name: {} for name in ("layout.twig", "fragment.tpl", "variable.php", "mends.php")},
        **dict.fromkeys(("old.inc", "sends.PHP"), WRONG | LEGACY),
        "garbled.php": {"mojibake": "error"},
        "marked.php": {"unwanted-bom": "warning"},
    }
    commands = "\n".join(step.fix.command or "" for step in plan(audit(tmp_path)))
    assert "-f cp1251" in commands and "--bom" not in commands


def test_a_name_stays_one_word_of_a_command():
    page = audit_page(f"<meta charset=koi8-r>{TEXT}".encode("koi8-r"), content_type="text/html")
    names = ["-o.html", "a b;$(x)'.html"]
    fields = {name: getattr(page, name) for name in page.__slots__}
    rows = [PageAudit(**fields | {"status": 200, "file": name}) for name in names]
    assert shlex.split(plan(rows)[0].fix.command)[-2:] == ["./-o.html", names[1]]


PIECES = [
    *(b"<script src=", b"<link rel=stylesheet href=", b"<base href=//[", b"<iframe src=", b">"),
    *(b"@import url(", b'@charset "utf-16";', b'import "./', b'fetch("', b'a.js"', b'a.json"'),
    *(b"\\ud800", b"\\u00c3\\u00a9", b"&#xd800;", b"&#" + b"9" * 5000 + b";", b"\xef\xbb\xbf"),
    *(b"\xff\xfe", b"\0", b'<?xml encoding="hz"?>', b"<?php header('Content-Type: text/html; "),
    *(b"charset=utf-16", b"<meta charset=iso-2022-kr>", b"\x1b$B", b'"', b"\n", b"%00", b"<form>"),
    *(TEXT.encode(codec) for codec in ("utf-8", "cp1251", "utf-16-le", "iso2022_jp")),
]


def test_any_file_can_be_audited_and_planned_for(tmp_path):
    pick, rows = random.Random(1), []
    for number in range(600):
        body = b"".join(pick.choices(PIECES, k=pick.randrange(1, 9)))
        header = pick.choice(
            [None, "", *(f"text/plain; charset={x}" for x in ("utf-16", "gbk", "x"))]
        )
        use = Use(inherited={pick.choice(["UTF-8", "replacement", "UTF-16LE", "KOI8-R"]): "a"})
        rows.append(examine(body, pick.choice(list(MEDIA_TYPES)), header, url="a", use=use).page)
        if number % 10 == 0:
            (tmp_path / f"{number}.{pick.choice(['html', 'php', 'css'])}").write_bytes(body)
    for some in (rows, audit(tmp_path)):
        planned = {id(page) for step in plan(some) for page in step.pages}
        assert [row for row in some if row.findings and id(row) not in planned] == []


def test_what_a_script_imports_and_fetches():
    code = """import a from "./a.js"; import("/b.mjs?v=1"); import c from "package/c.js";
        fetch( 'd.json'); $.getJSON(`e.json`); request.open("GET", "f.csv"); name = "g.json";
        fetch(`${root}/h.json`); fetch("/api/remove")"""
    found = [(link.url, link.is_module) for link in markup._links_in_script(code)]
    assert found == [
        ("./a.js", True),
        ("/b.mjs", True),
        *((n, False) for n in ("d.json", "e.json", "f.csv")),
    ]
