"""The manual's Python examples run, and the README's main job prints what it says."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.chromium import site  # noqa: F401

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
