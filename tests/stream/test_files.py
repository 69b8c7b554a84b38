"""`ungarble.open`, and the codec in the functions that take the name of one."""

import codecs
import csv
import gzip
import io
import os
import pickle
import random
import subprocess
import sys
import threading
from functools import partial

import pytest

import ungarble
from tests.stream.samples import CHINESE, ENCODED, ENGLISH, FRENCH, PNG, RUSSIAN, joined

with_codec = partial(open, encoding="ungarble")
both_ways = pytest.mark.parametrize("opener", [ungarble.open, with_codec], ids=["open", "codec"])
MIXED = [(RUSSIAN * 2500, "utf-8"), (RUSSIAN * 2, "cp1251"), ("Да\n", "utf-8")]
TABLE = "город,отзыв\r\n" + f'Тверь,"{RUSSIAN}Всё понравилось"\r\n' * 2000


@pytest.fixture
def saved(tmp_path):
    def save(data):
        (tmp_path / "input").write_bytes(data)
        return tmp_path / "input"

    return save


def piped(data):
    """The reading end of a pipe that `data` is being written into."""
    reading, writing = os.pipe()

    def write():
        with open(writing, "wb") as pipe:
            pipe.write(data)

    threading.Thread(target=write, daemon=True).start()
    return reading


@both_ways
@pytest.mark.parametrize(("line", "encoding"), ENCODED)
@pytest.mark.parametrize("count", [2, 5000])
def test_lines(saved, opener, line, encoding, count):
    with opener(saved((line.replace("\n", "\r\n") * count).encode(encoding))) as file:
        assert list(file) == [line] * count


@both_ways
@pytest.mark.parametrize(
    "parts",
    [
        MIXED,
        [(FRENCH * 5000, "cp1252"), (FRENCH, "utf-8")],
        [(CHINESE.strip() * 30000, "gb18030")],
        [(ENGLISH * 9000 + RUSSIAN, "koi8_r")],
        [],
    ],
)
def test_whole_text(saved, opener, parts):
    data, text = joined(*parts)
    with opener(saved(data)) as file:
        assert "".join(iter(partial(file.read, 5000), "")).split("\n") == text.split("\n")
        file.seek(0)
        assert file.read().split("\n") == text.split("\n")


@both_ways
@pytest.mark.parametrize(("line", "encoding"), ENCODED)
def test_tell_and_seek(saved, opener, line, encoding):
    text = "".join(f"{number} {ENGLISH if number < 300 else line}" for number in range(2500))
    chance, places, offset = random.Random(1), [], 0
    with opener(saved(text.encode(encoding))) as file:
        while offset < len(text):
            places.append((file.tell(), offset))
            piece = file.read(chance.randint(1, 9000)) + file.readline(chance.choice([3, 99]))
            assert piece and text.startswith(piece, offset)
            offset += len(piece)
        chance.shuffle(places)
        for place, offset in places:
            file.seek(place)
            assert file.read(100) == text[offset : offset + 100]


@both_ways
@pytest.mark.parametrize("count", [3, 300, 900])
def test_the_position_of_every_line(saved, opener, count):
    lines = [f"{number} {RUSSIAN}" for number in range(count)] + ["Ёж, 5 °C\n"] * 30
    with opener(saved("".join(lines).replace("\n", "\r\n").encode("cp1251"))) as file:
        places = [(file.tell(), file.readline()) for _ in lines]
        assert [line for _, line in places] == lines
        for place, line in places[::-7]:
            file.seek(place)
            start = file.readline(5)
            file.seek(file.tell())
            assert start + file.readline() == line


@pytest.mark.parametrize(("line", "encoding"), ENCODED)
def test_a_position_holds_when_the_file_is_opened_again(saved, line, encoding):
    path = saved((line * 9).encode(encoding))
    with ungarble.open(path) as file:
        place = file.read(len(line) + 5) and file.tell()
    with ungarble.open(path) as file:
        file.seek(place)
        assert file.read() == (line * 8)[5:]


def test_the_codec_refuses_a_position_that_it_cannot_know(saved):
    path = saved(RUSSIAN.encode("cp1251") * 99)
    with with_codec(path) as file, with_codec(path) as other:
        place = file.readline() and file.tell()
        with pytest.raises(ValueError, match="another file object"):
            other.seek(place)


def test_telling_before_the_decision_does_not_change_the_text(saved):
    data = b"<html><meta charset=iso-8859-2>\n" + b"<br>\n" * 4000 + b"(\xe8)\n"
    with with_codec(saved(data)) as file:
        assert file.readline() and file.read(9000)
        file.seek(file.tell())
        assert file.read().endswith("(č)\n")


def test_real_files_read_as_decode_reads_them(shared_data):
    for path in filter(os.path.isfile, (shared_data / "real").rglob("*")):
        data = path.read_bytes()
        if ungarble.detect(data).encoding:
            with ungarble.open(path, newline="") as file:
                assert "".join(file) == ungarble.decode(data), path.name


def test_open_gives_a_plain_wrapper_with_the_detection(saved):
    data = joined(*MIXED)[0]
    with ungarble.open(saved(data)) as file:
        assert type(file) is io.TextIOWrapper
    assert file.detection.damage[0].encoding == "cp1251"
    assert pickle.loads(pickle.dumps(file.detection)) == ungarble.detect(data)


def test_damage_of_a_file_that_has_changed_is_not_made_up(saved):
    with ungarble.open(saved(joined(*MIXED)[0])) as file:
        saved(b"other")
    with pytest.raises(OSError, match="has changed"):
        _ = file.detection.damage


def test_open_takes_descriptors_and_binary_files(saved):
    data = RUSSIAN.encode("koi8_r")
    path, skipped = saved(data), io.BytesIO(PNG + data)
    skipped.seek(len(PNG))
    unzipped = gzip.GzipFile(fileobj=io.BytesIO(gzip.compress(data)))
    sources = [str(path), bytes(path), os.open(path, os.O_RDONLY), io.FileIO(path)]
    for source in (*sources, skipped, unzipped):
        with ungarble.open(source) as file:
            assert (file.read(), file.detection.encoding) == (RUSSIAN, "koi8_r")


def test_open_reads_a_pipe():
    data, text = joined(*MIXED)
    with ungarble.open(piped(data)) as file:
        assert file.detection is None
        assert file.readline() == RUSSIAN
        assert file.detection.encoding == "utf-8"
        assert list(file) == text.splitlines(True)[1:]


def test_open_takes_hints_errors_and_newline(saved):
    with ungarble.open(saved(b"\xe4\xe0\r\n"), encodings=["cp866"], newline="") as file:
        assert file.read() == "фр\r\n"
    path = saved(RUSSIAN.encode() + b"\xe2\x82")
    with ungarble.open(path) as file:
        assert file.read() == RUSSIAN + "\ufffd"
    with ungarble.open(path, errors="strict") as file, pytest.raises(UnicodeDecodeError):
        file.read()


def test_open_refuses_binary_and_leaves_the_callers_file_as_it_was(saved):
    with pytest.raises(ungarble.NotTextError, match="PNG"):
        ungarble.open(saved(PNG))
    own = io.BytesIO(PNG)
    with pytest.raises(ungarble.NotTextError):
        ungarble.open(own)
    assert own.read() == PNG
    with pytest.raises(TypeError, match="text mode"):
        ungarble.open(io.StringIO("text"))


@both_ways
@pytest.mark.parametrize("encoding", ["cp1251", "utf-8-sig", "utf-16"])
def test_csv(saved, opener, encoding):
    with opener(saved(TABLE.encode(encoding)), newline="") as file:
        rows = list(csv.DictReader(file))
    assert rows == [{"город": "Тверь", "отзыв": RUSSIAN + "Всё понравилось"}] * 2000


@pytest.mark.parametrize("engine", ["c", "python"])
@pytest.mark.parametrize("encoding", ["cp1251", "utf-8-sig", "utf-16"])
def test_pandas(saved, engine, encoding):
    pandas = pytest.importorskip("pandas")
    expected, data = pandas.read_csv(io.StringIO(TABLE)), TABLE.encode(encoding)
    read = partial(pandas.read_csv, encoding="ungarble", engine=engine)
    assert read(saved(data)).equals(expected)
    assert read(saved(data), memory_map=True).equals(expected)
    assert read(io.BytesIO(data)).equals(expected)
    assert read(saved(gzip.compress(data)), compression="gzip").equals(expected)
    with ungarble.open(saved(data)) as file:
        assert pandas.read_csv(file, engine=engine).equals(expected)


def test_bytes_decode():
    data, text = joined(*MIXED)
    assert data.decode("ungarble") == str(bytearray(data), "Ungarble") == text
    assert "".join(codecs.iterdecode([data[:99], data[99:]], "ungarble")) == text
    with pytest.raises(ungarble.NotTextError):
        PNG.decode("ungarble")


@pytest.mark.filterwarnings("ignore:codecs.open:DeprecationWarning")
@pytest.mark.parametrize("parts", [MIXED, [(RUSSIAN, "utf-16")], [("a", "ascii")], []])
def test_codecs_open(saved, parts):
    data, text = joined(*parts)
    with codecs.open(saved(data), encoding="ungarble") as file:
        assert list(file) == text.splitlines(True)
        file.seek(0)
        assert file.read(3) + file.read() == text


@pytest.mark.parametrize("mode", ["a", "r+"])
def test_writing_is_refused(saved, mode):
    path = saved(RUSSIAN.encode("cp1251"))
    with with_codec(path, mode) as file, pytest.raises(UnicodeError, match="only reads"):
        file.write("more")
    assert path.read_bytes() == RUSSIAN.encode("cp1251")
    with pytest.raises(UnicodeError, match="only reads"):
        "more".encode("ungarble")


def test_the_codec_is_registered_on_import_and_loaded_on_use():
    program = (
        "import sys, ungarble; assert 'ungarble.detection.api' not in sys.modules;"
        "assert b'caf\\xc3\\xa9'.decode('ungarble') == 'caf\\xe9'"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_pandas_gets_an_early_lone_name_right_through_open(saved):
    pandas = pytest.importorskip("pandas")
    rows = ["name", "李斌", *["plain"] * 20_000, *[CHINESE.strip()] * 50]
    with ungarble.open(saved("\n".join(rows).encode("gbk")), newline="") as file:
        assert pandas.read_csv(file)["name"][0] == "李斌"


def test_positions_in_a_mixed_file_hold_when_it_is_opened_again(saved):
    lines = [f"{number} {RUSSIAN}" for number in range(9000)]
    names = ("cp1251", "utf-8", "utf-16-le")
    path = saved(b"".join(line.encode(names[at // 3000]) for at, line in enumerate(lines)))
    with ungarble.open(path) as file:
        places = [(file.tell(), file.readline()) for _ in lines]
    assert [line for _, line in places] == lines
    with ungarble.open(path) as file:
        for place, line in places[::-997]:
            file.seek(place)
            assert file.readline() == line
        assert file.seek(0, io.SEEK_END) and file.read() == ""


@pytest.mark.parametrize(
    "encodings", [("cp1251", "cp1251"), ("utf-16", "utf-16-le"), ("utf-8-sig", "koi8_r")]
)
def test_polars_reads_any_file_in_one_line(tmp_path, encodings):
    polars = pytest.importorskip("polars")

    rows = [("Иван Петров", "Нижний Новгород"), ("Ольга Смирнова", "Ростов-на-Дону")]
    parts = "имя,город\r\n" + ",".join(rows[0]) + "\r\n", ",".join(rows[1]) + "\r\n"
    (path := tmp_path / "a.csv").write_bytes(b"".join(map(str.encode, parts, encodings)))
    by_codec = polars.read_csv(path, encoding="ungarble")
    with ungarble.open(path, language="ru") as file:
        with_hints = polars.read_csv(file.read().encode())
    for frame in (by_codec, with_hints):
        assert (frame.columns, frame.rows()) == (["имя", "город"], rows)
