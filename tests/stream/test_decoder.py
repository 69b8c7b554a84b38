import codecs
import gzip
import random
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ungarble
from tests.stream.samples import (
    CHINESE,
    ENCODED,
    ENGLISH,
    ESTONIAN,
    FRENCH,
    GREEK,
    JAPANESE,
    PNG,
    RUSSIAN,
    joined,
    streamed,
)
from ungarble import Decoder, NotTextError
from ungarble.kernel.scans import ASCII, survey
from ungarble.stream.decoder import HEAD, WINDOW

SIZES = (997, 8192, 1 << 30)


def outcome(read, *arguments, **options):
    try:
        return read(*arguments, **options)
    except NotTextError:
        return None


def assert_equals_decode(data, size):
    """Except where `decode` takes a head of plain ASCII for UTF-16 or EBCDIC."""
    charset = ungarble.detect(data).charset
    if not (charset and charset.kind in ("wide", "ebcdic") and survey(data[:HEAD]) == ASCII):
        assert outcome(streamed, data, size) == outcome(ungarble.decode, data)


def assert_streams(*parts):
    data, text = joined(*parts)
    for size in SIZES:
        assert streamed(data, size).splitlines(True) == text.splitlines(True)


@pytest.mark.parametrize(("line", "encoding"), ENCODED)
@pytest.mark.parametrize("opening", ["", ENGLISH * 8])
def test_every_split_gives_the_text(opening, line, encoding):
    text = opening + line * 2
    data = text.encode(encoding)
    for split in range(len(data) + 1):
        decoder = Decoder()
        assert decoder.decode(data[:split]) + decoder.decode(data[split:], True) == text
    assert decoder.detection.encoding == ungarble.detect(data).encoding


@pytest.mark.parametrize(("line", "encoding"), ENCODED)
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", ""])
def test_long_streams(line, encoding, end):
    assert_streams((line.replace("\n", end) * 3000, encoding))


LINES = [line.encode(name) for line, name in ENCODED if line.encode(name).endswith(b"\n")]
LINES = [line for line in LINES if b"\0" not in line]
PIECES = [
    *LINES,
    *(b"\n", b"\r", b"~", b"~{", b"~~", b"\x1b", b"\x1b[0m", b"\xab", b"\xd0", b"\x81\x30", b"\0"),
    "café".encode(),
    "什么".encode("gbk"),
    ENGLISH.encode() * 9,
]
scraps = st.lists(st.sampled_from(PIECES) | st.binary(max_size=4), max_size=8).map(b"".join)


@given(scraps, st.integers(1, 40))
@settings(max_examples=400)
def test_what_fits_the_window_is_read_as_decode_reads_it(data, size):
    assert_equals_decode(data, size)


@given(st.sampled_from(ENCODED), scraps)
@settings(max_examples=60)
def test_every_split_after_the_decision_gives_one_text(start, data):
    head = (start[0] * (WINDOW // len(start[0]) + 1)).encode(start[1])
    whole = outcome(streamed, head + data, 1 << 30)
    decoder = Decoder()
    texts = (decoder.decode(part) for part in [head, *(bytes([byte]) for byte in data)])
    assert outcome(lambda: "".join(texts) + decoder.decode(b"", True)) == whole


@pytest.mark.parametrize("seed", range(30))
def test_chunking_never_changes_a_long_jumble(seed):
    chance = random.Random(seed)
    data = b"".join(
        piece * chance.choice([1, 1, 3, WINDOW // len(piece) // 2, WINDOW // len(piece) + 5])
        for piece in chance.choices([*PIECES, *(each.strip(b"\n") for each in LINES)], k=6)
    )
    assert len({outcome(streamed, data, size) for size in (chance.randint(50, 999), *SIZES)}) == 1


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("line", [RUSSIAN, CHINESE.replace("\n", "\r\n")])
def test_a_byte_lost_from_utf16_costs_only_its_line(line, encoding):
    lines = [f"{number} {line}" for number in range(2000)]
    data = "".join(lines).encode(encoding)
    (text,) = {streamed(data[:70_001] + data[70_002:], size) for size in (101, 4099, *SIZES)}
    assert len(set(lines) - set(text.splitlines(True))) == 1


@pytest.mark.parametrize("seed", range(40))
def test_chunking_never_changes_damaged_wide_text(seed):
    chance = random.Random(seed)
    encoding = chance.choice(["utf-16", "utf-16-le", "utf-16-be", "utf-32"])
    lines = [RUSSIAN, CHINESE, "a\r\n", "\n", "ਪੰਜਾਬੀ一上ਊ\n", "😀"]
    head = (RUSSIAN * 450).encode(encoding)
    rest = "".join(chance.choices(lines, k=chance.choice([30, 3000])))
    body = bytearray(rest.encode(encoding))
    insertions = [b"", b"", b"\0", b"\n", b"ab\r\n\0", b"\n\0", b"\0\n", *LINES[:3]]
    for _ in range(chance.choice([1, 3, 30])):
        at = chance.randrange(len(body))
        body[at : at + chance.randrange(4)] = chance.choice(insertions)
    sizes = (chance.randint(20, 99), *SIZES)
    assert len({outcome(streamed, head + body, size) for size in sizes}) == 1


def test_real_files_in_the_window_equal_decode(shared_data):
    files = [path for path in (shared_data / "real").rglob("*") if path.is_file()]
    assert len(files) > 600
    for path in files:
        assert_equals_decode(path.read_bytes()[:WINDOW], 1400)


@pytest.mark.parametrize(
    ("line", "legacy"), [(RUSSIAN, "cp1251"), (FRENCH, "cp1252"), (JAPANESE, "cp932")]
)
@pytest.mark.parametrize("count", [1, 3000])
def test_lines_appended_in_another_encoding(line, legacy, count):
    short = line[:7] + "\n"
    assert_streams((line * 3000, "utf-8"), (line * count, legacy), (line + short, "utf-8"))
    assert_streams((line * 3000, legacy), ((line + short) * count, "utf-8"), (line, legacy))


@pytest.mark.parametrize(
    ("line", "late", "encoding"),
    [
        (GREEK, "Άρχισε να βρέχει και η Άννα έφυγε.\n", "cp1253"),
        (GREEK, "Άρχισε να βρέχει και η Άννα έφυγε.\n", "iso8859_7"),
        (ESTONIAN, "Garaažis oli šokolaad ja žürii ootas.\n", "cp1257"),
        (RUSSIAN, "Її подвір'я є найкращим у місті, і всі це знають.\n" * 9, "koi8_u"),
    ],
)
def test_a_late_letter_tells_equal_readings_apart(line, late, encoding):
    assert_streams((line * 4000 + late + line * 2000 + late, encoding))


@pytest.mark.parametrize(
    ("line", "late", "encoding"),
    [(GREEK, "Άρχισε να βρέχει.\n", "iso8859_7"), (ESTONIAN, "Garaažis on žürii.\n", "iso8859_15")],
)
def test_a_late_letter_is_weighed_as_in_the_whole_input(line, late, encoding):
    data = (line * 4000 + late + line * 2000).encode(encoding)
    assert streamed(data, 8192).split("\n") == ungarble.decode(data).split("\n")


def test_a_guess_from_one_sign_gives_way_to_later_text():
    data = b"\xa9 2004\n" + ENGLISH.encode() * 2000 + RUSSIAN.encode("cp1251") * 3
    assert streamed(data, 8192).endswith(RUSSIAN * 3)


@pytest.mark.parametrize(
    ("line", "encoding"),
    [(RUSSIAN, "koi8_r"), (RUSSIAN, "utf-8"), (JAPANESE, "iso2022_jp"), (CHINESE, "hz")],
)
def test_text_after_100_megabytes_of_ascii_in_bounded_memory(line, encoding):
    decoder, block = Decoder(), ENGLISH.encode() * 1500
    tracemalloc.start()
    passed = sum(len(decoder.decode(block)) for _ in range(1000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert passed == 1000 * len(block) and peak < 2 << 20
    assert not decoder.decided
    assert decoder.decode(line.encode(encoding), True) == line


def test_what_is_held_is_bounded_without_line_ends():
    decoder, block = Decoder(), CHINESE.strip().encode("gbk") * 200
    for _ in range(100):
        decoder.decode(block)
        assert len(decoder.getstate()[0]) <= WINDOW


def test_ascii_passes_at_once_before_and_after_the_decision():
    decoder = Decoder()
    assert decoder.decode(b"x" * 600) == "x" * 600
    assert decoder.decode(b"\x1b[31m ~/src") == "\x1b[31m ~/src"
    assert decoder.decode(RUSSIAN.encode("cp1251")) == ""
    assert decoder.detection is None
    assert decoder.decode(RUSSIAN.encode("cp1251") * 999) == RUSSIAN * 1000
    assert decoder.decided and decoder.detection.encoding == "cp1251"
    assert decoder.decode("Ёж\nmore".encode("cp1251")) == "Ёж\nmore"


def test_a_vowel_waits_for_its_accent():
    assert_streams(
        (ENGLISH * 20 + "Việt Nam: Ông Đặng ở Huế nói, thư viện đóng cửa\n" * 3400, "vni")
    )


def test_hz_escapes_before_the_first_shift():
    assert_streams((ENGLISH * 20 + "see ~user\n" + CHINESE, "hz"))


def test_a_declaration_that_has_passed_still_counts():
    data = b"<html>" + b" " * 900 + b'<meta charset="iso-8859-2">' + b"<br>" * 99999 + b"(\xe8)"
    assert streamed(data, 8192).endswith("(č)")


def test_hints():
    assert streamed(b"\xe4\xe0", 1, encodings=iter(["cp866"])) == "фр"
    assert streamed(b"(\xe8)", 1, content_type="text/plain; charset=iso-8859-2") == "(č)"
    assert streamed(b"AN" * 400, 7, encodings=["utf-16-le"]) == "乁" * 400
    with pytest.raises(ValueError, match="klingon"):
        Decoder(encodings=["klingon"])
    with pytest.raises(TypeError, match="already decoded"):
        Decoder().decode("text")


def test_errors():
    data = RUSSIAN.encode() + b"\xe2\x82"
    assert streamed(data, 5) == RUSSIAN + "\ufffd"
    assert streamed(data, 5, errors="ignore") == RUSSIAN
    with pytest.raises(UnicodeDecodeError):
        streamed(data, 5, errors="strict")


@pytest.mark.parametrize("data", [PNG, PNG * 400, gzip.compress(b"text")], ids=len)
def test_binary_is_refused_and_can_be_had_back(data):
    decoder = Decoder()
    with pytest.raises(NotTextError):
        decoder.decode(data, True)
    assert decoder.detection.encoding is None
    assert decoder.getstate()[0] == data


@pytest.mark.parametrize("size", [900, 300_000])
@pytest.mark.parametrize("lines", [100, 60_000])
def test_no_byte_is_lost_when_binary_follows_ascii(lines, size):
    first = b"echo a\n" * 60_000
    second = b"echo b\n" * lines + b"\x1f\x8b\x08\0" + random.Random(1).randbytes(size)
    decoder = Decoder()
    given = decoder.decode(first)
    with pytest.raises(NotTextError):
        decoder.decode(second, True)
    assert given.encode() + decoder.getstate()[0] == first + second


def test_junk_in_the_middle_does_not_end_the_text():
    text = RUSSIAN.encode() * 1000
    read = streamed(text + random.Random(1).randbytes(99999) + b"\n" + text, 8192)
    assert read.startswith(RUSSIAN * 1000) and read.endswith(RUSSIAN * 1000)


def test_ascii_that_has_passed_rules_out_encodings_that_would_not_read_it():
    data = ENGLISH.encode() * 9 + ENGLISH.encode("cp037") * 9
    decoder = Decoder()
    assert decoder.decode(data, True).startswith(ENGLISH * 9)
    assert decoder.detection.charset.kind in ("single", "multi", "utf8")


def test_empty_input():
    decoder = Decoder()
    assert isinstance(decoder, codecs.IncrementalDecoder)
    assert decoder.flush() == decoder.decode(b"", True) == ""
    assert decoder.detection == ungarble.detect(b"")


@pytest.mark.parametrize("encoding", ["koi8_r", "cp866", "utf-8"])
def test_flush_gives_each_prompt(encoding):
    decoder = Decoder()
    for prompt in ("login: ", "host:~", "Добро пожаловать!\r\nВаше имя: ", "Да? ", "> "):
        assert decoder.decode(prompt.encode(encoding)) + decoder.flush() == prompt
    assert decoder.detection.encoding == encoding


@pytest.mark.parametrize("encoding", ["utf-8", "cp932", "euc_jp", "utf-16", "iso2022_jp"])
def test_flush_keeps_half_a_character(encoding):
    decoder, data = Decoder(), (JAPANESE * 3).encode(encoding)
    parts = [data[:81], *(bytes([byte]) for byte in data[81:])]
    assert "".join(decoder.decode(part) + decoder.flush() for part in parts) == JAPANESE * 3


def flushed(data, size, **hints):
    decoder = Decoder(**hints)
    parts = (data[start : start + size] for start in range(0, len(data), size))
    text = "".join(decoder.decode(part) + decoder.flush() for part in parts)
    return text + decoder.decode(b"", True)


@pytest.mark.parametrize("size", [1, 2, 3])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "iso2022_jp"])
def test_flush_does_not_decide_on_half_a_sign(encoding, size):
    assert flushed(JAPANESE.encode(encoding), size) == JAPANESE


@pytest.mark.parametrize("size", [1, 2, 3])
@pytest.mark.parametrize("encoding", ["cp932", "euc_jp"])
def test_a_line_in_flushed_scraps_is_judged_whole(encoding, size):
    text = JAPANESE * 3
    assert flushed(text.encode(encoding), size).endswith(text[8:])


def test_flush_gives_a_last_letter_where_utf8_is_not_allowed():
    decoder = Decoder(encodings=["cp1252"])
    assert decoder.decode(b"Caf\xe9") + decoder.flush() == "Café"


@pytest.mark.parametrize("encoding", ["cp1251", "koi8_r"])
def test_no_start_of_a_flushed_line_binds_the_rest(encoding):
    line = "Иванов Пётр, Москва: заказ отправлен вчера вечером, ждём подтверждения.\n"
    for start in range(20):
        assert flushed(line[start:].encode(encoding), 2).endswith(line[-30:])


def test_flush_takes_ebcdic_where_nothing_else_is_allowed():
    assert flushed("Hi there".encode("cp037"), 2, encodings=["cp037"]) == "Hi there"
