"""`detect`, `decode`, `detect_file` and `Detection` as a program meets them."""

import array
import io
import json
import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import ungarble
from tests.detection.texts import CASES, TEXTS

RUSSIAN = TEXTS["ru"].encode("cp1251")


@pytest.mark.parametrize("function", [ungarble.detect, ungarble.decode])
def test_text_is_refused_with_the_reason(function):
    with pytest.raises(TypeError, match="already decoded"):
        function("привет")
    with pytest.raises(TypeError, match="not NoneType"):
        function(None)


@pytest.mark.parametrize("hint", ["content_type", "content_language", "language"])
def test_a_hint_of_the_wrong_type_is_named(hint):
    with pytest.raises(TypeError, match=hint):
        ungarble.detect(RUSSIAN, **{hint: 5})


def test_a_header_may_be_bytes():
    assert ungarble.detect(RUSSIAN, content_type=b"text/plain; charset=cp1251").basis == "header"


@pytest.mark.parametrize("repeats", [1, 5000])
@pytest.mark.parametrize("wrap", [bytearray, memoryview, lambda data: array.array("B", data)])
def test_any_bytes_like_object(wrap, repeats):
    assert ungarble.detect(wrap(RUSSIAN * repeats)) == ungarble.detect(RUSSIAN * repeats)
    assert ungarble.decode(wrap(RUSSIAN * repeats)) == TEXTS["ru"] * repeats


def test_a_detection_is_immutable_picklable_and_readable():
    found = ungarble.detect("час".encode("cp1251"))
    with pytest.raises(AttributeError):
        found.encoding = "utf-8"
    copy = pickle.loads(pickle.dumps(found))
    assert copy == found
    assert copy.alternatives == found.alternatives != ()
    assert len({copy, found}) == 1
    assert repr(found).startswith("Detection(encoding='cp1251', confidence=0.")
    assert json.loads(json.dumps(found.as_dict()))["label"] == "windows-1251"


def test_alternatives_are_distinct_texts_best_first():
    data = b"\xe8as"
    found = ungarble.detect(data)
    names, shares = zip((found.encoding, found.confidence), *found.alternatives, strict=True)
    assert list(shares) == sorted(shares, reverse=True)
    assert 0.9 < sum(shares) < 1.0001
    assert len({data.decode(name) for name in names}) == len(names) > 1


def test_no_large_or_mutable_input_is_kept():
    buffer = bytearray(RUSSIAN)
    found = ungarble.detect(buffer)
    buffer[:] = b"changed"  # would raise if a view were still held
    assert found.language == "ru"
    for large in (RUSSIAN * 5000, TEXTS["ru"].encode() * 5000):
        references = sys.getrefcount(large)
        found = ungarble.detect(large)
        assert (sys.getrefcount(large), found.language) == (references, "ru")


@pytest.mark.parametrize("language", TEXTS)
def test_language(language):
    script = "<script>var width = screen.width; if (width > 800) { load('wide'); }</script>\n"
    page = f"<html><head>{script * 200}</head><body><p>{TEXTS[language]}</p></body></html>"
    assert ungarble.detect(TEXTS[language].encode()).language == language
    assert ungarble.detect(page.encode()).language == language


@pytest.mark.parametrize("text", ["", "12;3.50;2024-01-01\n" * 50, "ᚠᚢᚦᚨᚱᚲ ᚷᚹᚺᚾ", "🎉🎉"])
def test_no_language(text):
    assert ungarble.detect(text.encode()).language is None


@pytest.mark.parametrize(
    ("language", "encoding"), [("de", "cp1252"), ("de", "utf-8"), ("ja", "iso2022_jp")]
)
def test_text_that_first_comes_after_100_megabytes(language, encoding):
    data = b"1,plain,row\n" * 9_000_000 + TEXTS[language].encode(encoding)
    assert ungarble.detect(data).encoding == encoding
    assert ungarble.detect_file(io.BytesIO(data)).encoding == encoding


@pytest.mark.parametrize("repeats", [1, 10_000])
def test_a_pipe_gives_what_the_bytes_give(repeats):
    data = (TEXTS["fr"].encode() + b"\n") * repeats * 2 + TEXTS["fr"].encode("cp1252")
    reading, writing = os.pipe()

    def feed():
        with open(writing, "wb") as pipe:
            pipe.write(data)

    threading.Thread(target=feed).start()
    with open(reading, "rb", buffering=0) as pipe:
        assert ungarble.detect_file(pipe) == ungarble.detect(data)


def test_many_threads():
    inputs = [(TEXTS[language] * 300).encode(encoding) for language, encoding in CASES] * 4
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(ungarble.detect, inputs)) == [ungarble.detect(each) for each in inputs]


def test_the_core_loads_nothing_heavy():
    script = f"import sys, ungarble; ungarble.decode({RUSSIAN!r}); print(*sys.modules)"
    baseline = subprocess.check_output([sys.executable, "-c", "import sys; print(*sys.modules)"])
    loaded = set(subprocess.check_output([sys.executable, "-c", script]).split())
    assert not (loaded - set(baseline.split())) & {
        b"numpy",
        b"cython",
        b"re",
        b"typing",
        b"aiohttp",
    }
