"""A mistyped option is found by mypy, and at run time under the name of what was called."""

import re
from inspect import signature

import pytest

from ungarble.transcode import make_settings

HEAD = """\
import httpx, requests
from ungarble.convert import convert_file
from ungarble.corpus import build, extract
from ungarble.integrations import aiohttp as for_aiohttp, httpx as for_httpx
from ungarble.integrations import requests as for_requests, scrapy as for_scrapy
from ungarble.transcode import make_settings
"""
CALLS = [
    ("convert_file", "convert_file('a.txt', {})"),
    ("build", "build('a.html', 'out', {})"),
    ("extract", "extract(b'', {})"),
    ("make_settings", "make_settings({})"),
    ("install", "for_requests.install(requests.Session(), {})"),
    ("install", "for_httpx.install(httpx.Client(), {})"),
    ("with_hints", "for_aiohttp.Response.with_hints({})"),
    ("Middleware", "for_scrapy.Middleware({})"),
]


@pytest.mark.parametrize(("name", "call"), CALLS)
def test_at_run_time(name, call):
    with pytest.raises(TypeError, match=rf"^{name}\(\) got an unexpected keyword argument 'lang'"):
        exec(HEAD + call.format("lang='ru'"), {})


def test_with_mypy(request, tmp_path, monkeypatch):
    from mypy import api

    parameters = signature(make_settings).parameters.values()
    defaults = ", ".join(f"{p.name}={p.default!r}" for p in parameters if p.kind is p.KEYWORD_ONLY)
    right = [f"convert_file('a', {defaults})", *(call.format("language='ru'") for _, call in CALLS)]
    wrong = [call.format("lang='ru'") for _, call in CALLS]
    wrong += ["convert_file('a', errors='skip')", "convert_file('a', bom='yes')"]
    (program := tmp_path / "program.py").write_text(HEAD + "\n".join(right + wrong))
    monkeypatch.chdir(request.config.rootpath)  # for its settings, and its cache
    report = api.run([str(program)])[0]
    lines = set(map(int, re.findall(r":(\d+): error:", report)))
    first = HEAD.count("\n") + len(right) + 1
    assert lines == set(range(first, first + len(wrong))), report
