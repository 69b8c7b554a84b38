import gzip
import random
import tracemalloc
import zlib

import brotli
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ungarble.fetch.decompression import (
    PIECE_SIZE,
    DecompressionError,
    Decompressor,
    TooLargeError,
    zstd,
)


def quick_brotli(data):
    return brotli.compress(data, quality=2)


CODINGS = [
    ("gzip", gzip.compress),
    ("X-GZIP", gzip.compress),
    ("deflate", zlib.compress),
    ("deflate", lambda data: zlib.compress(data, wbits=-15)),
    ("deflate", gzip.compress),
    ("br", quick_brotli),
    ("zstd", zstd.compress),
    ("gzip, br", lambda data: quick_brotli(gzip.compress(data))),
]
every_coding = pytest.mark.parametrize(("coding", "compress"), CODINGS)


def expand(coding, data, step=1 << 20, limit=None):
    decompressor = Decompressor(coding, limit=limit)
    chunks = (data[start : start + step] for start in range(0, len(data), step))
    body = b"".join(piece for chunk in chunks for piece in decompressor.feed(chunk))
    decompressor.finish()
    return body


@given(st.sampled_from(CODINGS), st.binary(), st.integers(1, 50), st.integers(1, 30))
def test_the_body_does_not_depend_on_chunking(case, text, repeats, step):
    coding, compress = case
    assert expand(coding, compress(text * repeats), step) == text * repeats


@every_coding
@pytest.mark.parametrize("size", [PIECE_SIZE, 2 * PIECE_SIZE + 1])
def test_bodies_longer_than_a_piece_come_back_whole(coding, compress, size):
    body = random.Random(0).randbytes(40_000) + bytes(size - 40_000)
    assert expand(coding, compress(body)) == body


@every_coding
def test_memory_stays_flat_however_far_the_input_expands(coding, compress):
    size = 100 * PIECE_SIZE
    bomb = compress(bytes(size))
    tracemalloc.start()
    total = sum(map(len, Decompressor(coding).feed(bomb)))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert total == size
    assert peak < size / 4


@every_coding
def test_the_limit_is_exact(coding, compress):
    assert len(expand(coding, compress(bytes(1000)), limit=1000)) == 1000
    with pytest.raises(TooLargeError):
        expand(coding, compress(bytes(1001)), limit=1000)


def test_the_limit_holds_for_an_inner_layer_that_gives_nothing():
    with pytest.raises(TooLargeError):
        expand("gzip, gzip", gzip.compress(gzip.compress(b"") * 1000), limit=5000)


@every_coding
def test_cut_data_is_an_error(coding, compress):
    with pytest.raises(DecompressionError, match="cut short"):
        expand(coding, compress(b"some words " * 50)[:-3])


@given(st.sampled_from(CODINGS), st.binary(), st.integers(0, 20))
def test_junk_raises_only_our_error(case, junk, cut):
    coding, compress = case
    try:
        body = expand(coding, compress(b"some words " * 50)[:cut] + junk, limit=10_000)
    except DecompressionError:
        return
    assert len(body) <= 10_000


@pytest.mark.parametrize("step", [1, 1000])
@pytest.mark.parametrize(("coding", "compress"), [("gzip", gzip.compress), ("zstd", zstd.compress)])
def test_joined_members_are_all_read(coding, compress, step):
    assert expand(coding, compress(b"one ") + compress(b"two"), step) == b"one two"


@pytest.mark.parametrize("trailer", [b"\n", b"<!-- cached -->"])
def test_bytes_after_gzip_data_are_ignored(trailer):
    assert expand("gzip", gzip.compress(b"page") + trailer) == b"page"


@pytest.mark.parametrize("coding", [None, "", "identity", "UTF-8"])
def test_names_that_are_no_coding_pass_through(coding):
    assert expand(coding, b"page") == b"page"


def test_an_empty_body_needs_no_compressed_data():
    assert expand("gzip", b"") == b""


def test_too_many_layers_are_refused():
    with pytest.raises(DecompressionError, match="times over"):
        Decompressor("gzip," * 4)


@pytest.mark.parametrize(("coding", "compress"), [("gzip", gzip.compress), ("zstd", zstd.compress)])
def test_empty_members_are_a_step_each_and_soon_refused(coding, compress):
    steps = Decompressor(f"{coding}, gzip").steps(gzip.compress(compress(b"") * 100_000))
    assert [next(steps) for _ in range(5000)] == [b""] * 5000
    with pytest.raises(DecompressionError, match="empty parts"):
        list(steps)
