import codecs
import io
import random
from array import array

import pytest

from ungarble.charsets.decoding import byte_table, decode, gaps, incremental_decoder
from ungarble.charsets.registry import BOMS, BY_NAME, CHARSETS

pytestmark = pytest.mark.usefixtures("either_route")

ESCAPE_PIECES = [
    *(b"\x1b" + rest for rest in b"$B (B (J (I $(D $)C $)A $)G $*H N O .A .F $A $ [0m".split()),
    *b'\x1b \x0e \x0f ~ ~{ ~} 0! 0! -! $" < \\ \x7f \x80'.split(),
    *(b"\n", b"\r", b" "),
]
BYTE_PIECES = [
    *(
        bytes([byte])
        for byte in b"\0\0\0\n09<A\x80\x81\x8e\x8f\xa1\xa2\xad\xd8\xdc\xed\xf0\xfe\xff"
    ),
    *(mark for mark, _ in BOMS),
]
SAMPLE = "a~<b>\n日本語 ｶﾅ 中文 简体 한글 é ж α ש ก 𠀀\n"

every_charset = pytest.mark.parametrize("charset", CHARSETS, ids=lambda charset: charset.name)


def damaged_inputs(charset):
    chance = random.Random(charset.name)
    pieces = ESCAPE_PIECES if charset.kind == "escape" else BYTE_PIECES
    for _ in range(30 if charset.kind in ("single", "ebcdic") else 700):
        yield b"".join(chance.choices(pieces, k=chance.randint(0, 9)))


@every_charset
def test_clean_input_reads_as_in_cpython(charset):
    data = (SAMPLE * 3).encode(charset.name, "ignore")
    text = data.decode(charset.name)
    for buffer in (data, bytearray(data), memoryview(data), array("b", data)):
        assert decode(buffer, charset, "strict") == text
        assert incremental_decoder(charset, "strict").decode(buffer, True) == text
        assert list(gaps(buffer, charset)) == []


@every_charset
@pytest.mark.parametrize("errors", ["replace", "backslashreplace"])
def test_chunks_and_saved_state_do_not_change_the_text(charset, errors):
    for data in damaged_inputs(charset):
        decoder, text = incremental_decoder(charset, errors), ""
        for byte in data:
            text += decoder.decode(bytes([byte]))
            state = decoder.getstate()
            decoder = incremental_decoder(charset, errors)
            decoder.setstate(state)
        assert text + decoder.decode(b"", True) == decode(data, charset, errors), data
        decoder.reset()
        text = decoder.decode(data[: len(data) // 2]) + decoder.decode(data[len(data) // 2 :], True)
        assert text == decode(data, charset, errors), data


@every_charset
def test_unsupplied_gaps_are_what_the_error_handler_sees(charset):
    seen = []

    def record(error):
        seen.append(error.object[error.start : error.end])
        return "", error.end

    codecs.register_error("test-record", record)
    # Joined, they are long enough for sequences to straddle the window that looks for gaps.
    inputs = list(damaged_inputs(charset))
    for data in [*inputs, b"".join(piece + b"abcd" * len(piece) for piece in inputs)]:
        seen.clear()
        decode(data, charset, "test-record")
        assert seen == [data[start:end] for start, end, known in gaps(data, charset) if not known]


@pytest.mark.parametrize("name", ["utf-8", "gb18030", "euc_tw", "utf-16-le"])
def test_a_character_cut_by_the_window_is_no_gap(name):
    data = ("a" + "中𠀀" * 100_000).encode(name)
    assert list(gaps(data + b"\xe4", BY_NAME[name])) == [(len(data), len(data) + 1, False)]


@pytest.mark.parametrize(
    ("name", "data", "text", "found"),
    [
        ("cp1252", b"a\x81", "a\x81", [(1, 2)]),
        ("cp1255", b"\xca", "\u05ba", [(0, 1)]),
        ("gb18030", b"5\x80<", "5€<", [(1, 2)]),
        ("big5hkscs", b"\xa3\xe1\x87\x7a", "€㡵", [(0, 2), (2, 4)]),
        ("cp950", b"\x88\x62\x9d\xef", "Ê\u0304嘅", [(0, 2), (2, 4)]),
        ("euc_jp", b"\xad\xa1\xfc\xe2", "①髙", [(0, 2), (2, 4)]),
        ("iso2022_jp", b"\x1b$B-!0!\x1b(B", "①亜", [(3, 5)]),
        ("iso2022_jp", b"\x1b(I12\x1b(Ba", "ｱｲa", [(0, 3), (3, 5)]),
        ("iso2022_jp", b"\x1b$B0! 0!", "亜 亜", [(5, 6)]),
        ("hz", b"/~me ~{VP\n<p>", "/~me 中\n<p>", [(1, 2), (9, 10)]),
        ("hz", b"a~\r\nb", "ab", [(1, 4)]),
    ],
)
def test_what_cpython_lacks_is_supplied(name, data, text, found):
    assert decode(data, BY_NAME[name], "strict") == text
    assert list(gaps(data, BY_NAME[name])) == [(start, end, True) for start, end in found]


@pytest.mark.parametrize(
    ("name", "data", "text"),
    [
        ("gb18030", b"\x81\x30<", "�0<"),
        ("euc_jp", b"\x8f<", "�<"),
        ("euc_tw", b"\x8e\xa2<", "�<"),
        ("johab", b"\x84<", "�<"),
        ("cp932", b"\xef\xc2<", "�<"),
        ("cp1253", b"\xaa<", "�<"),
        ("iso2022_jp", b"\x1b$<p>hello</P>x", "�$<p>hello</P>x"),
        ("iso2022_jp", b"\x1b$B0\x1b(B<p>", "�<p>"),
        ("iso2022_jp", b"\x1b[1m\x1b$B0!\x1b(B\x1b[0m\xe9", "\x1b[1m亜\x1b[0m�"),
        ("iso2022_jp", b"\x1b&@\x1b$B0!", "亜"),
        ("iso2022_jp_2", b"\x1b.F\x1bNa\x1bN\n", "α�N\n"),
        ("iso2022_kr", b"\x0e0!0\x0f<p>", "가�<p>"),
        ("iso2022_kr", b"\x0e0!\n<p>", "가\n<p>"),
        ("iso2022_cn", b"\x1b$)A\x0eVPV\n<p>", "中�\n<p>"),
        ("hz", b"~{VPV\n<p>", "中�\n<p>"),
        ("utf-8-sig", b"\xef\xbb", "�"),
        ("utf-8-sig", b"\xef\xbb\xbf\xef\xbb\xbfa", "\ufeffa"),
        ("utf-16", b"\xfe\xff\x00a\x00", "a�"),
        ("utf-16", b"a\x00", "a"),
    ],
)
def test_damage_costs_only_the_damaged_bytes(name, data, text):
    assert decode(data, BY_NAME[name]) == text


def test_error_handlers_see_only_what_is_not_supplied():
    data, charset = b"\xad\xa1\x8f\xa1<", BY_NAME["euc_jp"]
    assert decode(data, charset, "ignore") == "①<"
    assert decode(data, charset, "backslashreplace") == "①\\x8f\\xa1<"
    assert decode(data, charset, "surrogateescape") == "①\udc8f\udca1<"
    with pytest.raises(LookupError, match="no-such"):
        decode(data, charset, "no-such")


@pytest.mark.parametrize(
    ("name", "data", "span"),
    [
        ("euc_jp", b"\xad\xa1\x8f\xa1<", (2, 4)),
        ("utf-8-sig", b"\xef\xbb\xbfa\xff", (4, 5)),
        ("iso2022_kr", b"ab\xff", (2, 3)),
    ],
)
def test_strict_errors_point_into_the_input(name, data, span):
    with pytest.raises(UnicodeDecodeError) as caught:
        decode(data, BY_NAME[name], "strict")
    assert (caught.value.object, caught.value.start, caught.value.end) == (data, *span)


def test_only_one_byte_encodings_have_a_byte_table():
    assert byte_table(BY_NAME["cp037"])[0xC1] == "A"
    with pytest.raises(ValueError, match="cp932"):
        byte_table(BY_NAME["cp932"])


@pytest.mark.parametrize("name", ["euc_tw", "iso2022_cn", "ucs-4-2143", "ucs-4-3412"])
def test_added_codecs_work_in_files_and_streams(name, tmp_path):
    text = "中文 乂亍 a\n臺灣\n"
    path = tmp_path / "text"
    for mode in "wa":
        with path.open(mode, encoding=name) as file:
            file.write(text)
    with path.open(encoding=name) as file:
        head, place, rest = file.read(1), file.tell(), file.read()
        file.seek(place)
        assert (head + rest, file.read()) == (text * 2, rest)

    stream = io.BytesIO()
    writer = codecs.getwriter(name)(stream)
    for character in text:
        writer.write(character)
    stream.seek(0)
    reader = codecs.getreader(name)(stream)
    assert "".join(iter(lambda: reader.read(1), "")) == text
