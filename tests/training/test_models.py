"""The shipped models are those that this checkout would build."""

import pytest

from training import models
from training.sources import pins
from training.sources.catalogue import SOURCES


@pytest.mark.parametrize("name", models.MODELS)
def test_the_model_is_current(name):
    assert models.is_current(name), f"rebuild it with `python -m training {name}`"


def test_a_stamp_follows_code_but_not_comments(tmp_path, monkeypatch):
    (tmp_path / "training").mkdir()
    trainer, helper = tmp_path / "training/trainer.py", tmp_path / "training/helper.py"
    trainer.write_text("from training.helper import RATE\n")
    monkeypatch.setattr(models, "ROOT", tmp_path)
    monkeypatch.setitem(models.MODELS, "toy", models.Model("toy.bin", "trainer"))
    stamps = []
    for code in ("RATE = 1\n", '"""Why."""\n\n# Why.\nRATE = 1  # why\n', "RATE = 2\n"):
        helper.write_text(code)
        stamps.append(models.stamp("toy"))
    assert stamps[0] == stamps[1] != stamps[2]


def test_every_package_is_pinned_with_a_checksum():
    pinned = pins.read()
    names = [pins.TEXT, *(name for source in SOURCES for name in source.packages)]
    assert [name for name in names if len(pinned[name].sha256) != 64] == []
