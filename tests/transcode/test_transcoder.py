import pytest
from hypothesis import given
from hypothesis import strategies as st

import ungarble
from ungarble.charsets import decoding
from ungarble.charsets.registry import BY_NAME, CHARSETS
from ungarble.detection.blocks import BLOCK
from ungarble.detection.plans import PLAIN
from ungarble.transcode import substitutes, transcoder
from ungarble.transcode.targets import UTF8, UnmappableError, find_target
from ungarble.transcode.transcoder import Transcoder, UndecodableError

RUSSIAN = "Съешь же ещё этих мягких французских булок, да выпей чаю.\r\n"
SAMPLE = "a~\\<é€ЖΩשก中文字あｱ한글𠀀😀\n"
SOURCES = """cp1252 cp1253 gb18030 cp932 euc_jp big5hkscs utf-16 utf-8
    iso2022_jp iso2022_kr hz vni ansel euc_tw"""


@pytest.fixture(autouse=True, params=[0, float("inf")], ids=["table", "codecs"], scope="module")
def either_route(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("ungarble.transcode.transcoder.TABLE_PAYS_AFTER", request.param)
        transcoder._route.cache_clear()
        yield


def fed(transcoder, data, size=None):
    size = size or len(data) or 1
    output = [transcoder.feed(data[at : at + size]) for at in range(0, len(data), size)]
    return b"".join([*output, transcoder.feed(b"", final=True)])


def from_utf8(text, target, **options):
    return fed(Transcoder(BY_NAME["utf-8"], find_target(target), **options), text.encode())


@pytest.mark.parametrize("charset", CHARSETS, ids=lambda charset: charset.name)
def test_every_encoding_gives_what_decoding_gives(charset):
    data = (SAMPLE * 9).encode(charset.name, "ignore")
    for size in (1, 3, 37, None):
        assert fed(Transcoder(charset, UTF8), data, size).decode() == decoding.decode(data, charset)


@given(
    st.sampled_from(SOURCES.split()),
    st.sampled_from(["utf-8", "utf-16-be", "utf-32-le", "gb18030"]),
    st.lists(st.binary(max_size=6) | st.text(SAMPLE, max_size=40)),
    st.integers(1, 200),
)
def test_damaged_input_in_any_chunks(source, target, parts, size):
    data = b"".join(p if isinstance(p, bytes) else p.encode(source, "ignore") for p in parts)
    text = decoding.decode(data, BY_NAME[source])
    transcoder = Transcoder(BY_NAME[source], find_target(target), errors="replace")
    assert fed(transcoder, data, size).decode(target) == text
    assert transcoder.unread == len(text) - len(decoding.decode(data, BY_NAME[source], "ignore"))


@pytest.mark.parametrize("size", [1, 50, None])
@pytest.mark.parametrize("target", ["utf-8", "cp866", "iso2022_jp"])
def test_mixed_lines_are_each_read_in_their_own_encoding(size, target):
    data = RUSSIAN.encode("cp1251") + RUSSIAN.encode() * 4 + RUSSIAN.encode("cp1251")
    transcoder = Transcoder(ungarble.detect(data).plan, find_target(target))
    assert fed(transcoder, data, size).decode(target) == RUSSIAN * 6


@pytest.mark.parametrize("codec", ["utf-8", "gb18030", "cp932"])
def test_an_endless_line_is_not_held(codec):
    text = "日本語の文章です。これは表示のテストa" * 30_000
    data = text.encode(codec)
    transcoder = Transcoder(PLAIN[BY_NAME[codec]], UTF8)
    early = transcoder.feed(data[: 2 * BLOCK + 1])
    assert len(early) > BLOCK
    assert early + fed(transcoder, data[2 * BLOCK + 1 :], 99_999) == text.encode()


@pytest.mark.parametrize("size", [1, 7, None])
@pytest.mark.parametrize(
    ("codec", "bad"), [("cp1253", b"\xff"), ("cp932", b"\x81"), ("utf-8", b"\xe2\x82")]
)
def test_a_bad_byte_is_reported_with_its_offset(codec, bad, size):
    good = ("αβγ " * 300).encode(codec)
    for rest in (b" more", b""):
        with pytest.raises(UndecodableError) as caught:
            fed(Transcoder(BY_NAME[codec], UTF8), good + bad + rest, size)
        assert (caught.value.offset, caught.value.sequence) == (len(good), bad)


def test_one_byte_encodings_convert_directly_and_count_substitutes():
    transcoder = Transcoder(
        BY_NAME["koi8_r"], find_target("cp1251"), substitute=substitutes.character_reference
    )
    output = fed(transcoder, f"{RUSSIAN}─{RUSSIAN}─│".encode("koi8_r"))
    assert output.decode("cp1251") == f"{RUSSIAN}&#9472;{RUSSIAN}&#9472;&#9474;"
    assert transcoder.encoder.substituted == 3


@pytest.mark.parametrize(
    ("target", "character"),
    [("latin-1", "€"), ("gb2312", "們"), ("shift_jis", "①"), ("euc-jp", "¥"), ("euc-kr", "똠")],
)
def test_a_target_is_exact(target, character):
    with pytest.raises(UnmappableError) as caught:
        from_utf8(f"a{character}😀", target)
    assert caught.value.character == character


def test_the_same_character_under_another_code_point_is_no_loss():
    assert fed(Transcoder(BY_NAME["cp932"], find_target("euc-jp")), b"\x81\x60") == b"\xa1\xc1"
    assert from_utf8("Việt", "cp1258") == b"Vi\xea\xf2t"


def test_a_character_that_an_encoding_has_twice_keeps_its_bytes():
    data = b"\xfa\x40\xee\xef"
    assert fed(Transcoder(BY_NAME["cp932"], find_target("cp932")), data) == data


def test_a_shifting_target_survives_a_substitute():
    output = from_utf8("a日本😀語", "iso-2022-jp", substitute=substitutes.question_mark)
    assert output == "a日本?語".encode("iso2022_jp")


def test_lookalikes():
    substitute = substitutes.lookalike(substitutes.question_mark)
    assert from_utf8("“Łódź” – ½ € Ж", "ascii", substitute=substitute) == b'"Lodz" - 1/2 EUR ?'
    assert from_utf8("șé…", "iso-8859-2", substitute=substitute).decode("iso8859_2") == "şé..."
