import os

import pytest

from tests.canned_server import CannedServer


@pytest.fixture
def server(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    with CannedServer() as server:
        yield server


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"
