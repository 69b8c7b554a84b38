# ruff: noqa: F811
"""The plan, carried out on a site behind real nginx, and held to what Chromium shows."""

import gzip
import json
import re
import shlex
import subprocess
from base64 import b64encode
from contextlib import chdir, contextmanager
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from urllib.parse import quote
from urllib.request import ProxyHandler, Request, build_opener
from xml.etree import ElementTree

import pytest

from tests.chromium import chromium, page  # noqa: F401
from tests.command_line import run
from tests.proxy.http.programs import LOOPBACK, free_port, program, running
from ungarble.audit import audit_page
from ungarble.audit.ignoring import Ignorer, Rule
from ungarble.audit.lab import CASES
from ungarble.audit.plan import plan
from ungarble.cli.main import main

RUSSIAN = "Утренний поезд отправляется в семь часов, билеты можно купить в кассе"
CHINESE = "图书馆下周一闭馆一天，请读者把到期的图书放入门口的还书箱"
FRENCH = "Le café est fermé à midi près de la fenêtre"
GARBLED = FRENCH.encode().decode("cp1252")
# What a visitor gets from each part of a page.
SEEN = """async () => ({
    text: document.querySelector("#text")?.textContent ?? document.body.textContent.trim(),
    script: window.fromScript,
    module: window.fromModule,
    json: await window.fromJson,
    style: getComputedStyle(document.body, "::after").content.match(/"(.*)"/)?.[1],
    imported: getComputedStyle(document.body, "::before").content.match(/"(.*)"/)?.[1],
    tooltip: document.querySelector("[title]")?.title,
    linked: JSON.parse(document.querySelector("#linked")?.textContent ?? "{}").name,
    frame: document.querySelector("iframe")?.contentDocument.querySelector("#text").textContent,
})"""


def html(text, label=None, head="", body=""):
    meta = f'<meta charset="{label}">' if label else ""
    return f'<!doctype html><html><head>{meta}{head}</head><body><p id="text">{text}</p>{body}'


def script(path, attributes=""):
    return f'<script src="{path}" {attributes}></script>'


def planted():
    """The bytes of each file, and for each address what its parts should show."""
    code = f'window.fromScript = "{RUSSIAN}";'
    digest = b64encode(sha256(code.encode("koi8-r")).digest()).decode()
    loads = script("js/app.js?v=3") + '<link rel="stylesheet" href="/site.css">'
    fetches = '<script>window.fromJson = fetch("data.json").then(r => r.json())</script>'
    linked = f'<script id="linked" type="application/ld+json">{json.dumps({"name": GARBLED})}'
    entities = GARBLED.encode("ascii", "xmlcharrefreplace").decode()
    entities = entities.replace("&#195;&#169;", "&Atilde;&copy;")
    pages = {
        "old page.html": (
            html(RUSSIAN, "koi8-r", loads, '<form></form><iframe src="frame.html"></iframe>'),
            "koi8-r",
            dict.fromkeys(("text", "script", "style", "imported", "frame"), RUSSIAN),
        ),
        "gbk/index.html": (html(CHINESE, "gbk"), "gbk", {"text": CHINESE}),
        "wrong.html": (html(RUSSIAN, "koi8-r"), "cp1251", {"text": RUSSIAN}),
        "bare.html": (html(FRENCH), "utf-8", {"text": FRENCH}),
        "stale.html": (html(FRENCH, "iso-8859-1"), "utf-8", {"text": FRENCH}),
        "new.html": (
            html(FRENCH, "utf-8", script("js/app.js") + script("m.js", "type=module") + fetches),
            "utf-8",
            {"text": FRENCH} | dict.fromkeys(("script", "module", "json"), RUSSIAN),
        ),
        "hashed.html": (
            html("Plain", "koi8-r", script("hashed.js", f'integrity="sha256-{digest}"')),
            "ascii",
            {"text": "Plain", "script": RUSSIAN},
        ),
        "entities.html": (html(entities, "utf-8"), "ascii", {"text": FRENCH}),
        "hidden.html": (
            html("Plain", "utf-8", f"{linked}</script>", f'<a title="{GARBLED}">x</a>'),
            "utf-8",
            {"text": "Plain", "tooltip": FRENCH, "linked": FRENCH},
        ),
        "notes.txt": (RUSSIAN, "koi8-r", {"text": RUSSIAN}),
        "lisez-moi.txt": (FRENCH, "utf-8", {"text": FRENCH}),
    }
    addresses = {quote(name).removesuffix("index.html"): each[2] for name, each in pages.items()}
    links = "".join(f'<a href="{path}">x</a>' for path in (*addresses, "prices.csv"))
    feed = '<link rel="alternate" type="application/rss+xml" href="feed.rss">'
    rss = f'<?xml version="1.0" encoding="koi8-r"?><rss><channel><title>{RUSSIAN}</title>'
    others = {
        "index.html": html("Home", "utf-8", feed, links),
        "frame.html": html(RUSSIAN),
        "js/app.js": code,
        "hashed.js": code,
        "m.js": f'window.fromModule = "{RUSSIAN}";',
        "site.css": f'@import "more.css"; body::after {{ content: "{RUSSIAN}" }}',
        "more.css": f'body::before {{ content: "{RUSSIAN}" }}',
        "data.json": f'"{RUSSIAN}"',
        "feed.rss": f"{rss}</channel></rss>",
        "prices.csv": f"name;price\n{RUSSIAN};5\n",
        "robots.txt": f"# {RUSSIAN}\nUser-agent: *\nDisallow: /поиск\n",
    }
    files = {name: text.encode(codec) for name, (text, codec, _) in pages.items()}
    return files | {name: text.encode("koi8-r") for name, text in others.items()}, addresses


class Site:
    """A folder behind nginx, which is started anew for each change of its directives."""

    def __init__(self, folder, files, directives):
        self.folder, self.root, self.port = folder, folder / "site", free_port()
        self.url, self.directives = f"http://{LOOPBACK}:{self.port}/", directives
        self._visits = {}
        for name, content in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(content)

    @contextmanager
    def serving(self):
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        (self.folder / "nginx.conf").write_text(f"""
            daemon off; master_process off; pid nginx.pid; error_log stderr crit; events {{}}
            http {{
                access_log off; default_type application/octet-stream;
                add_header Cache-Control no-store;
                {" ".join(f"{kind}_temp_path {kind};" for kind in kinds)}
                types {{
                    text/html html; text/plain txt; text/css css; application/javascript js;
                    application/json json; application/rss+xml rss;
                }}
                server {{
                    listen {LOOPBACK}:{self.port}; root {self.root}; {" ".join(self.directives)}
                }}
            }}""")
        command = [program("nginx"), "-e", "stderr", "-p", self.folder, "-c", "nginx.conf"]
        with running(command, self.port):
            yield

    def audit(self, *inputs):
        """The rows, and the plan."""
        totals = self.folder / "totals.json"
        with self.serving():
            inputs = inputs or (self.url, "--crawl", "50")
            _, out, err = run("audit", *inputs, "--delay", "0", "--json", "--totals", totals)
        assert err == ""
        plans = json.loads(totals.read_text())["plans"]
        return [json.loads(line) for line in out.splitlines()], next(iter(plans.values()), [])

    def carry_out(self, step, capsys):
        """Each thing that a step says, one at a time. Nothing is left to be done by hand."""
        assert step["command"] or (step["nginx"] and step["apache"]), step
        assert "`" not in step["advice"] and step["urls"]
        for line in (step["command"] or "").splitlines():
            if not line.startswith("ungarble"):
                subprocess.run(line, shell=True, check=True, cwd=self.root)
            for command in line.split(" && ") if line.startswith("ungarble") else ():
                with chdir(self.root):
                    status = main(shlex.split(command)[1:])
                out, err = capsys.readouterr()
                if line.startswith("ungarble check"):  # it lists only the file that has to stay
                    staying = {path.name for path in self.root.glob("hashed.js")}
                    assert set(re.findall(r"[\w-]+\.\w+(?=:\d)", out)) == staying, out
                else:
                    assert status == 0 or "--in-place" not in line, (line, out, err)
            yield line
        if step["nginx"]:
            if step["nginx"].startswith("charset"):
                self.directives = [d for d in self.directives if not d.startswith("charset")]
            self.directives += step["nginx"].splitlines()
            yield step["nginx"]

    def right_parts(self, page, expected):
        """Chromium is slow, so it loads a page again only if a response for it has changed."""
        with self.serving():
            for path in expected:
                answers = self._visits.get(path, ({}, None))[0]
                if not answers or any(answer(url) != old for url, old in answers.items()):
                    self._visits[path] = self._visit(page, self.url + path)
        return {
            (path, part)
            for path, parts in expected.items()
            for part, text in parts.items()
            if self._visits[path][1][part] == text
        }

    def _visit(self, page, url):
        asked = []

        def note(request):
            asked.append(request.url)

        page.on("request", note)
        page.goto(url)
        seen = page.evaluate(SEEN)
        page.remove_listener("request", note)
        return {each: answer(each) for each in asked if "favicon" not in each}, seen


def answer(url):
    request = Request(url, headers={"Accept-Encoding": "gzip"})
    with build_opener(ProxyHandler({})).open(request) as response:
        return response.headers["Content-Type"], response.read()


@pytest.mark.parametrize(
    ("directives", "is_folder"),
    [([], False), (["charset koi8-r;", "charset_types *;"], False), (["charset koi8-r;"], True)],
    ids=["no charset", "a legacy charset", "audited as a folder"],
)
def test_following_the_plan_mends_every_page_and_never_harms_one(
    page, tmp_path, capsys, directives, is_folder
):
    files, expected = planted()
    site = Site(tmp_path, files, directives)
    inputs = [site.root] if is_folder else []
    everything = {(path, part) for path, parts in expected.items() for part in parts}
    right = site.right_parts(page, expected)
    assert 5 <= len(right) <= len(everything) - 8
    for step in site.audit(*inputs)[1]:
        for action in site.carry_out(step, capsys):
            before, right = right, site.right_parts(page, expected)
            assert before <= right, action
    assert right == everything
    rows, _ = site.audit()
    left = {
        (row["file"], finding["code"], finding["severity"])
        for row in rows
        for finding in row["findings"]
    }
    assert left == {("hashed.js", "legacy-encoding", "info")}
    assert RUSSIAN in ElementTree.parse(site.root / "feed.rss").findtext("channel/title")
    assert (site.root / "prices.csv").read_bytes() == f"name;price\n{RUSSIAN};5\n".encode(
        "utf-8-sig"
    )
    assert (site.root / "robots.txt").read_bytes() == files["robots.txt"].decode("koi8-r").encode()
    assert sorted(p.name for p in site.root.rglob("*.*")) == sorted(Path(n).name for n in files)


def follow(site, page, expected, inputs, capsys):
    """Carry out the plan, step by step, and give the parts that are right in the end."""
    right = site.right_parts(page, expected)
    for step in site.audit(*inputs)[1]:
        for action in site.carry_out(step, capsys):
            before, right = right, site.right_parts(page, expected)
            assert before <= right, action
    return right


@pytest.mark.parametrize(
    ("directives", "is_folder"),
    [
        (["ssi on;"], False),
        (["ssi on;", "ssi_last_modified on;", "gzip on;", "charset koi8-r;"], False),
        (["ssi on;", "charset koi8-r;"], True),
    ],
)
def test_a_page_and_its_includes_change_together(page, tmp_path, capsys, directives, is_folder):
    def include(path):
        return f'<!--#include virtual="{path}" -->'

    links = '<a href="news/a.html">.</a><a href="shared.html">.</a>'
    texts = {
        "index.html": html(RUSSIAN, "koi8-r", body=include("/parts/menu.ssi") + links),
        "news/a.html": f'{include("../parts/top.html")}<p id="text">{include("/shared.html")}</p>',
        "parts/menu.ssi": f'<a title="{RUSSIAN}">{include("word.txt")}</a>',
        "parts/word.txt": "Новости",
        "parts/top.html": '<!doctype html><html><head><meta charset="koi8-r"></head><body>',
        "shared.html": RUSSIAN,
    }
    site = Site(tmp_path, {name: text.encode("koi8-r") for name, text in texts.items()}, directives)
    expected = {"": {"text": RUSSIAN, "tooltip": RUSSIAN}, "news/a.html": {"text": RUSSIAN}}
    right = follow(site, page, expected, [site.root] if is_folder else [], capsys)
    assert len(right) == 3
    codec = "utf-8" if is_folder else "koi8-r"
    for name in ("parts/menu.ssi", "parts/word.txt", "news/a.html"):
        assert (site.root / name).read_bytes() == texts[name].encode(codec)
    last = site.audit()[1][-1:]
    assert [step["command"] for step in last] == ([] if is_folder else ["ungarble audit ."])


@pytest.mark.parametrize("is_folder", [False, True])
def test_compressed_copies_follow_their_files(page, tmp_path, capsys, is_folder):
    texts = {
        "index.html": html(RUSSIAN, "koi8-r", script("app.js"), '<a href="news.html">.</a>'),
        "news.html": html(RUSSIAN),
        "app.js": f'window.fromScript = "{RUSSIAN}";',
    }
    files = {name: text.encode("koi8-r") for name, text in texts.items()}
    files |= {f"{name}.gz": gzip.compress(files[name]) for name in ("news.html", "app.js")}
    site = Site(tmp_path, files, ["gzip_static on;", "charset koi8-r;"])
    expected = {"": {"text": RUSSIAN, "script": RUSSIAN}, "news.html": {"text": RUSSIAN}}
    assert len(follow(site, page, expected, [site.root] if is_folder else [], capsys)) == 3
    assert sorted(path.name for path in site.root.iterdir()) == sorted(files)
    for name in ("news.html", "app.js"):
        content = (site.root / name).read_bytes()
        assert (
            RUSSIAN.encode() in content == gzip.decompress((site.root / f"{name}.gz").read_bytes())
        )


def served(body, header, file, ignored=None):
    row = audit_page(body, content_type=f"text/html; charset={header}" if header else "text/html")
    url = f"http://a.test/{file or 'show.php'}"
    row = replace(row, url=url, final_url=url, status=200, file=file)
    return Ignorer([Rule(ignored)], []).apply(row)


@pytest.mark.parametrize("file", ["a.html", None])
def test_a_false_bom_is_named_and_no_header_is_blamed(file):
    body = b"\xef\xbb\xbf" + html(RUSSIAN, "windows-1251").encode("cp1251")
    (step,) = plan([served(body, "windows-1251", file, "legacy-encoding")])
    assert "remove the false BOM" in step.fix.advice and not step.fix.nginx
    assert step.fix.command.startswith("ungarble declare" if file else "grep")
    assert "remove the false BOM" in plan([served(body, "windows-1251", file)])[0].fix.advice


def test_a_true_label_gbk_stays():
    body = html(CHINESE, "gbk").encode("gbk")
    rows = [served(body, header, None, "legacy-encoding") for header in ("gbk", None)]
    assert plan(rows[:1]) == []
    assert plan(rows)[-1].fix.nginx == "charset gbk;"
    assert "gb18030" not in str([step.fix for step in plan([served(body, None, None)])])
    assert "gb18030" not in str(served(body, "koi8-r", None).findings)


def test_a_page_without_a_file_is_left_out_of_the_step_for_tags():
    body = html(FRENCH).encode()
    rows = [served(body, None, file) for file in ("a.html", None)]
    step = plan(rows)[0]
    assert (step.fix.command, step.pages) == (
        "ungarble declare --in-place -f utf-8 a.html",
        rows[:1],
    )


@pytest.mark.parametrize("ignored", [None, "legacy-encoding"])
def test_the_plan_for_each_page_of_the_lab(tmp_path, monkeypatch, ignored):
    """Without a browser, so that every mix of true and false labels can be tried."""
    monkeypatch.chdir(tmp_path)
    path, ignorer = Path("page.html"), Ignorer([Rule(ignored)], [])

    def audited(header):
        row = audit_page(
            path.read_bytes(),
            content_type=f"text/html; charset={header}".removesuffix("; charset=None"),
        )
        return ignorer.apply(replace(row, url="http://a.test/", status=200, file=path.name))

    def is_right(header):
        return audited(header).readers["browser"].outcome == "right"

    by_hand = ("gzip", "cut-character")
    for name, case in CASES.items():
        is_alike = "/" in name and not re.fullmatch(
            r"(utf-8|shift_jis)/.*(none|at-[03]|4096)(/bom)?", name
        )
        if name in by_hand or is_alike:
            continue
        path.write_bytes(case.body)
        header = case.header
        for fix, _ in plan([audited(header)]):
            was_right = is_right(header)
            if fix.command and "--in-place" in fix.command:
                assert main(shlex.split(fix.command)[1:]) == 0, (name, fix)
            if fix.nginx:
                header = re.search("charset ([^;]+);", fix.nginx)[1]
            assert is_right(header) or not was_right, (name, fix)
        after = audited(header)
        assert (after.findings, after.title) == ((), case.sample.title), name


@pytest.mark.parametrize("header", ["", "; charset=iso-8859-8"])
def test_visual_hebrew_keeps_the_label_under_which_it_shows_right(header):
    logical = "הבוקר עמד ערפל כבד מעל הנהר והדייגים לא יצאו לדרך"
    bodies = {
        "visual.html": html(logical[::-1], "iso-8859-8").encode("iso8859-8"),
        "logical.html": html(logical, "iso-8859-8").encode("iso8859-8"),
    }
    rows = [
        replace(audit_page(body, content_type=f"text/html{header}"), status=200, file=name)
        for name, body in bodies.items()
    ]
    first, *rest = (step.fix for step in plan(rows))
    assert first.nginx == 'location = "/visual.html" { charset ISO-8859-8; charset_types *; }'
    commands = "".join(fix.command or "" for fix in rest)
    assert "logical.html" in commands and "visual.html" not in commands


def test_commands_are_written_for_cmd_on_windows(monkeypatch):
    body = f"<meta charset=koi8-r><form></form>{'Утром над рекой стоял туман. ' * 5}".encode(
        "koi8-r"
    )
    on_disk = replace(audit_page(body), url="my site\\it's.html", submits="KOI8-R")
    packed = replace(audit_page(gzip.compress(body)), url="a b.html")
    copied = replace(
        audit_page(body), url="http://a.test/c", status=200, file="c.htm", copies=(".gz",)
    )
    with monkeypatch.context() as patch:
        patch.setattr("os.name", "nt")
        steps = plan([on_disk, packed]) + plan([copied])
    lines = [line for step in steps for line in (step.fix.command or "").splitlines()]
    assert 'ungarble convert --in-place --bom -f koi8_r "my site\\it\'s.html"' in lines
    assert lines[0].endswith('&& move /y "a b.html".unpacked "a b.html"')
    assert "if exist c.htm.gz gzip -kf9 c.htm" in lines
