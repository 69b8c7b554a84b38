"""The manual's Python examples run, its links lead somewhere, and its lists are complete."""

import inspect
import re
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import ungarble
from tests.chromium import site  # noqa: F401
from ungarble.cli.main import COMMANDS
from ungarble.cli.proxy import MODES

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"(?<!<!-- not run -->\n)^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
TABLE = "город,товар,цена\r\nМосква,свежий хлеб,45\r\nКазань,зелёный чай,120\r\n"


def examples(page):
    return EXAMPLE.findall(page.read_text("utf-8"))


@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: page.name)
def test_python_examples(page, site, tmp_path):  # noqa: F811
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    shutil.copy(ROOT / "examples" / "news.html", tmp_path / "page.html")
    (tmp_path / "legacy.csv").write_bytes(TABLE.encode("cp1251"))
    url = site.add((tmp_path / "page.html").read_bytes(), "text/html")
    script = tmp_path / "example.py"
    script.write_text("\n".join([f"url = {url!r}", *examples(page)]), "utf-8")
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_the_main_job():
    command = [sys.executable, "-m", "ungarble", "detect", "examples"]
    printed = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    shown = [line.split() for line in (ROOT / "README.md").read_text("utf-8").splitlines()]
    assert len(printed.splitlines()) == 6
    for line in printed.replace("\\", "/").splitlines():
        assert line.split() in shown


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8").lower(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors(target), name


@pytest.mark.parametrize(
    "name",
    [
        "",
        ".audit",
        ".chardet",
        ".charsets",
        ".convert",
        ".corpus",
        ".declared",
        ".mail",
        ".transcode",
    ],
)
def test_the_api_page_has_every_public_name_and_true_signatures(name):
    module = import_module(f"ungarble{name}")
    page = (ROOT / "docs" / "api.md").read_text("utf-8")
    section = page.partition(f"## `ungarble{name}`\n")[2].partition("\n## ")[0]
    public = module.__all__ if name else ungarble._HOMES
    assert [each for each in public if not re.search(rf"`{each}[`(]", section)] == []
    for function, shown in re.findall(r"\[`(\w+)\((.*?)\)`\]", section):
        real = inspect.signature(getattr(module, function)).parameters
        for parameter, default in re.findall(r"(?:^|, )(\w+)(?:=([^,]+))?", shown):
            assert parameter in real, function
            assert not default or default.replace('"', "'") == repr(real[parameter].default)


def test_the_table_of_commands_is_complete():
    page = (ROOT / "docs" / "command-line.md").read_text("utf-8")
    names = [*COMMANDS, *(f"proxy {mode}" for mode in MODES)]
    assert [name for name in names if f"| [`{name}" not in page] == []


def test_nothing_advises_installing_by_name():
    """The project is installed from its checkout. On PyPI its name could be anyone's."""
    advice = re.compile(r"pip install (?:-\S+ )*['\"]?ungarble|ungarble\[")
    files = [*PAGES, *(ROOT / "src").rglob("*.py")]
    assert [file.name for file in files if advice.search(file.read_text("utf-8"))] == []
