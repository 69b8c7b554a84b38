"""Files that depend on the number or place of their bytes, in formats that no table names."""

import io
import random
import subprocess

import pytest

import ungarble
from tests.convert.test_readers import program
from ungarble.convert import convert_file

LINES = [
    "Вчера вечером мы долго гуляли по городу и говорили о книгах",
    "Сегодня идёт дождь, и все остались дома",
    "Завтра утром поезд отправится с третьего пути ровно в восемь часов",
    "Зимой дни короче, чем летом",
]
NAMES = ["Иванов Пётр", "Смирнова Анна Ивановна", "Кузнецов Олег Ильич", "Попова Мария"]
TEXTS, SHORT = ([each.encode("cp1251") for each in group] for group in (LINES, NAMES))
PAGE = b"\n".join(TEXTS) + b"\n"


def counted(template, items=TEXTS, extra=0):
    return b"".join(template % (len(item) + extra, item) for item in items)


def rows(template):
    return b"".join(template % (number, name, 7**number) for number, name in enumerate(SHORT))


COUNTS, CONTROLS, PLACES = "count its bytes", "control bytes", "fixed places"
DEPENDENT = {
    "netstrings": (counted(b"%d:%s,"), COUNTS),
    "bencode": (b"d5:filesl" + counted(b"d4:pathl%d:%see", SHORT) + b"ee", COUNTS),
    "redis": (counted(b"*2\r\n$4\r\nECHO\r\n$%d\r\n%s\r\n"), COUNTS),
    "adif": (counted(b"<CALL:5>UA1AB <NAME:%d>%s <EOR>\n", SHORT), COUNTS),
    "http": (counted(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\nA: b\r\n\r\n%s", [PAGE]), COUNTS),
    "chunks": (counted(b"%x\r\n%s\r\n") + b"0\r\n\r\n", COUNTS),
    "imap": (counted(b"* 1 FETCH (BODY[] {%d}\r\n%s)\r\n"), COUNTS),
    "hollerith": (counted(b"   10 FORMAT(%dH%s,I5)\n", SHORT), COUNTS),
    "syslog": (counted(b"%d %s", [b"<34>1 host - " + text for text in TEXTS]), COUNTS),
    "pkt-line": (counted(b"%04x%s\n", extra=5), COUNTS),
    "large records": (counted(b"#! rnews %d\n%s", [PAGE * 2000, PAGE * 3000]), COUNTS),
    "late text": (counted(b"%d:%s,", [b"abc def" * (n % 50) for n in range(9000)] + TEXTS), COUNTS),
    "marc": (b"".join(b"nam  22\x1e10\x1fa%s\x1e\x1d" % text for text in TEXTS), CONTROLS),
    "mmdf": (b"\1\1\1\1\nA: b\n\n%s\1\1\1\1\n" % (PAGE * 9), CONTROLS),
    "info": (b"An info file\n" + b"\x1f\nNode: A\n%s" % (PAGE * 9) * 2, CONTROLS),
    "fixed": (rows(b"%05d%-30s%8d\r\n"), PLACES),
    "header and trailer": (b"H2020\n" + rows(b"D%d%-30s%08d\n") + b"T4\n", PLACES),
    "trimmed": (rows(b"%05d%-30s%d\n"), PLACES),
    "packed": (
        b"".join(
            b"%d%019d%-30s%s\n" % (n, n, name, b"1" * n) * n for n, name in enumerate(SHORT)
        ).replace(b"\n2", b"\n207"),
        PLACES,
    ),
    "no line ends": (rows(b"%05d%-30s%08d"), PLACES),
}
FREE = {
    "subtitles": "".join(
        f"{n}\n00:00:{n:02},{n * 37 % 1000:03} --> 00:00:{n:02},900\n{LINES[n % 4]}\n\n"
        for n in range(1, 60)
    ),
    "csv": "".join(f"{n};{NAMES[n % 4]};{n * 7 % 31};{n * n}\n" for n in range(200)),
    "list": "".join(f"{number}. {line}\n" for number, line in enumerate(LINES * 9, 1)),
    "drawn table": "".join(f"| {name:30} | 1 |\n" for name in NAMES),
    "words of one length": "город\nкнига\nпоезд\nдождь\nвечер\n",
    "a glyph in a string": "\n".join(LINES * 3) + "\nwriteln('\x10 ', a);\n" + "\n".join(LINES),
    "a stray NUL": "\n".join(LINES).replace("дождь", "дождь\0"),
    "a filled sector": "\n".join(LINES) + "\x1a" + "\0" * 9,
}


def outcome_of(tmp_path, data, name="data.txt", **options):
    (path := tmp_path / name).write_bytes(data)
    return convert_file(path, output := io.BytesIO(), **options), output.getvalue()


@pytest.mark.parametrize("case", DEPENDENT)
def test_it_is_skipped_with_the_reason_and_the_place_unless_forced(tmp_path, case):
    data, sign = DEPENDENT[case]
    outcome, output = outcome_of(tmp_path, data)
    assert (outcome.status, output == data) == ("skipped", True)
    assert sign in outcome.reason and "byte " in outcome.reason.partition(": ")[2]
    forced = outcome_of(tmp_path, data, force=True, encoding="cp1251")[1]
    assert forced == data.decode("cp1251").encode()


@pytest.mark.parametrize("name", ["a.sql", "a.mbx", "a.html", "a.csv"])
def test_the_name_does_not_matter(tmp_path, name):
    data = counted(b"%d\n%s", [b"Subject: a\n\n" + PAGE, PAGE])
    assert outcome_of(tmp_path, data, name)[1] == data


@pytest.mark.parametrize("case", FREE)
def test_what_only_resembles_it_is_converted(tmp_path, case):
    assert outcome_of(tmp_path, FREE[case].encode("cp1251"))[1] == FREE[case].encode()


def test_repair_and_a_new_label_obey_the_rule(tmp_path):
    garbled = counted(
        b"%d:%s,", [line.encode().decode("cp1251", "ignore").encode() for line in LINES]
    )
    assert outcome_of(tmp_path, garbled, edit=ungarble.repair)[0].status == "skipped"
    labelled = counted(b"<!-- length %d\n%s", [b"--><meta charset=koi8-r><p>Plain words.</p>\n"])
    assert outcome_of(tmp_path, labelled)[0].status == "skipped"


def test_fixed_places_survive_another_code_page(tmp_path):
    data = DEPENDENT["fixed"][0]
    assert outcome_of(tmp_path, data, to="koi8-r")[1] == data.decode("cp1251").encode("koi8-r")


def test_what_git_exports_is_skipped(tmp_path):
    for number, text in enumerate(TEXTS):
        (tmp_path / f"{number}.txt").write_bytes(text + b"\n" + PAGE)
    git = [program("git"), "-C", tmp_path, "-c", "user.name=a", "-c", "user.email=a@example.org"]
    for words in ("init -q", "add .", "commit -qm first"):
        subprocess.run([*git, *words.split()], check=True)
    export = subprocess.check_output([*git, "fast-export", "--all"])
    assert outcome_of(tmp_path, export)[0].status == "skipped"


def test_counts_are_found_under_any_delimiters(tmp_path):
    generator = random.Random(23)
    words = b" ".join(TEXTS).split()
    for _ in range(100):
        before = generator.choice([b"", b"#", b"item ", b"[", b"n="])
        after = generator.choice([b":", b"|", b"\n", b"\r\n", b"]", b'="', b"> "])
        end = generator.choice([b"", b"\n", b";", b'"\n', b"\r\n"])
        items = [b" ".join(generator.choices(words, k=generator.randint(2, 30))) for _ in range(8)]
        data = counted(before + b"%d" + after + b"%s" + end, items)
        assert outcome_of(tmp_path, data)[0].status == "skipped", (before, after, end)
