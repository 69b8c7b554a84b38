"""No byte string may crash the kernel. CI also runs these with bounds checks and a sanitizer."""

import contextlib
import random

from hypothesis import given, settings
from hypothesis import strategies as st

import ungarble
from tests.detection.texts import CASES, TEXTS
from ungarble.detection.blocks import Blocks
from ungarble.kernel import scans
from ungarble.language.identify import language_of

PIECES = [TEXTS[language].encode(encoding) for language, encoding in CASES]
PIECES += [text.encode(name) for text in TEXTS.values() for name in ("utf-8", "utf-16")]
PIECES += [b"\n", b"\r", b"\0", b"\x1b$B", b"~{", b"\xef\xbb\xbf", b"\x81\x30", b"<meta charset="]
PIECES += [b" " * 70, b"a" * 600, b"\xc3", b"\xf0\x9f", b"\xed\xa0\x80", b"\xa4" * 90, b"\xff\xfe"]
# Valid UTF-8 with the odd byte at the edges of the standard's ranges.
NEAR_UTF8 = st.lists(
    st.text().map(lambda text: text.encode() * 9)
    | st.lists(
        st.sampled_from(b"\x80\x8f\x90\x9f\xa0\xbf\xc1\xc2\xe0\xed\xf0\xf4\xf5"), max_size=4
    ).map(bytes)
).map(b"".join)


def collage(rng):
    pieces = (rng.choice(PIECES) for _ in range(rng.choice((1, 2, 3, 8, 40))))
    return b"".join(piece[rng.randrange(3) :][: rng.choice((1, 5, 33, 999))] for piece in pieces)


def check(data):
    found = ungarble.detect(data)
    assert 0 <= found.confidence <= 1
    assert found.confidence + sum(share for _, share in found.alternatives) < 1.001
    ends = [0, *(offset for place in found.damage for offset in place[:2]), len(data)]
    assert ends == sorted(ends)
    assert found.language is None or found.encoding is not None
    with contextlib.suppress(ungarble.NotTextError):
        text = ungarble.decode(data)
        if not (found.damage or found.plan.is_mixed):
            assert text == data.decode(found.encoding) or found.charset.kind == "escape"


@given(st.binary(max_size=700))
@settings(max_examples=500)
def test_any_bytes(data):
    check(data)


def test_collages_of_real_text():
    rng = random.Random(1)
    for _ in range(1000):  # the sanitiser takes 80 ms for each
        check(collage(rng))


def test_large_collages():
    rng = random.Random(2)
    for _ in range(12):
        piece = collage(rng) + b" "
        check(piece * (600_000 // len(piece)) + collage(rng))


@given(NEAR_UTF8)
@settings(max_examples=500)
def test_utf8_is_checked_as_cpython_does(data):
    try:
        data.decode()
    except UnicodeDecodeError as error:
        first_fault = error.start
    else:
        first_fault = len(data)
    assert scans.find_fault(data) == first_fault
    assert (scans.survey(data) & ~scans.UNUSUAL == scans.NOT_UTF8) == (first_fault < len(data))


@given(st.binary(max_size=300), st.integers(0, 200))
def test_every_high_byte_is_found(data, padding):
    wanted = sum(1 << byte - 128 for byte in set(data) if byte >= 128)
    assert scans.high_bytes(b" " * padding + data + b" " * padding) == wanted


@given(st.text(min_size=1), st.integers(0, 2000))
def test_a_boundary_never_splits_utf8(text, at):
    data = text.encode() * 20
    cut = scans.find_boundary(data, at)
    assert cut <= at
    assert data[:cut].decode() + data[cut:].decode() == text * 20


def test_a_digest_is_utf8_only_if_the_whole_is():
    rng = random.Random(3)
    for text in (TEXTS["zh"], TEXTS["fr"] + "\n", "😀é"):
        data = text.encode() * (2_000_000 // len(text.encode()))
        place = rng.randrange(len(data))
        for whole in (data, data[:place] + b"\xff" + data[place:]):
            assert b"".join(Blocks().of([whole])) == whole
            summary = ungarble.detect(whole).sample
            assert (scans.find_fault(summary) == len(summary)) == (whole is data)


@given(st.text(st.characters(), max_size=2000))
def test_any_text_has_a_language_or_none(text):
    assert (language_of(text) or "und").isascii()
