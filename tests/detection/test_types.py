"""What mypy makes of the library's calls, and what a mistyped hint does at run time."""

import io

import pytest

import ungarble

PROGRAM = """\
from typing import assert_type
import polars
from ungarble import decode_many, repair_many

class Arrow:
    def to_pylist(self) -> list[bytes]: return []

def use(plain: list[bytes], gaps: list[bytes | None], nans: list[bytes | float]) -> None:
    assert_type(decode_many(plain, language="ru"), list[str])
    assert_type(decode_many(map(bytearray, plain)), list[str])
    assert_type(decode_many(gaps, errors="strict"), list[str | None])
    assert_type(decode_many(nans), list[str | float | None])
    assert_type(decode_many(polars.Series(plain)), polars.Series)
    assert_type(decode_many(Arrow()), Arrow)
    decode_many(plain, lang="ru")  # type: ignore[call-overload]
    decode_many([[b"a"]])  # type: ignore[list-item]

def mend(plain: list[str], gaps: list[str | None], nans: list[str | float]) -> None:
    assert_type(repair_many(plain, language="ru", unescape=True), list[str])
    assert_type(repair_many(gaps), list[str | None])
    assert_type(repair_many(nans), list[str | float | None])
    assert_type(repair_many(polars.Series(plain)), polars.Series)
    assert_type(repair_many(Arrow()), Arrow)
    repair_many(plain, lang="ru")  # type: ignore[call-overload]
"""


def test_a_column_comes_back_as_its_own_type(request, tmp_path, monkeypatch):
    api = pytest.importorskip("mypy.api")

    (program := tmp_path / "columns.py").write_text(PROGRAM)
    monkeypatch.chdir(request.config.rootpath)  # for its settings, and its cache
    report, _, status = api.run([str(program)])
    assert status == 0, report


@pytest.mark.parametrize(
    ("name", "argument"),
    [
        *((name, b"abc") for name in ("detect", "decode", "explain")),
        *((name, io.BytesIO(b"abc")) for name in ("detect_file", "open")),
        ("decode_many", [b"abc"]),
        ("Decoder", "replace"),
        *((name, "abc") for name in ("repair", "diagnose", "repair_many")),
    ],
)
def test_a_mistyped_hint_names_the_function(name, argument):
    with pytest.raises(TypeError, match=rf"^{name}\(\) got an unexpected keyword argument 'lang'"):
        getattr(ungarble, name)(argument, lang="ru")
