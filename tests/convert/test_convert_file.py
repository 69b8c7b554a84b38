import codecs
import io
import os
import random
import stat
from pathlib import Path

import pytest

from tests.detection.texts import TEXTS
from ungarble.cli.main import main
from ungarble.convert import convert_file
from ungarble.convert.choosing import hints_of
from ungarble.convert.job import HELD_WHOLE, Job
from ungarble.mail import is_mail
from ungarble.transcode.settings import make_settings

RUSSIAN = "Вчера вечером мы долго гуляли по городу и говорили о книгах.\r\n"
FRENCH = "Où étiez-vous l’été dernier ? Le café coûtait déjà très cher.\n"
PAGE = "<html><meta charset={}><p>" + RUSSIAN
BOM = codecs.BOM_UTF8


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.txt"


@pytest.fixture
def converted(path):
    def convert(data, **options):
        path.write_bytes(data)
        output = io.BytesIO()
        outcome = convert_file(path, output, **options)
        return outcome, output.getvalue()

    return convert


def page(label, codec):
    return PAGE.format(label).encode(codec)


CASES = {
    "legacy": (RUSSIAN.encode("cp1251"), {}, RUSSIAN.encode()),
    "mixed": (RUSSIAN.encode() * 3 + RUSSIAN.encode("cp1251"), {}, RUSSIAN.encode() * 4),
    "mixed, told": (
        RUSSIAN.encode() * 3 + RUSSIAN.encode("koi8_r"),
        {"encoding": "koi8-r"},
        RUSSIAN.encode() * 4,
    ),
    "told": (RUSSIAN.encode("cp1251"), {"encoding": "cp1251"}, RUSSIAN.encode()),
    "told, one letter": (b"caf\xe9", {"encoding": "latin1"}, "café".encode()),
    "told, never detected": ("Ωμέγα".encode("cp869"), {"encoding": "cp869"}, "Ωμέγα".encode()),
    "stale label": (page("windows-1251", "utf-8"), {}, page("UTF-8", "utf-8")),
    "ascii with a label": (b"<meta charset=koi8-r>", {}, b"<meta charset=UTF-8>"),
    "utf-16 with a label": (page("utf-16", "utf-16"), {}, page("UTF-8", "utf-8-sig")),
    "shifts": (
        "<title>次の実例</title><meta charset=iso-2022-jp>".encode("iso2022_jp"),
        {},
        "<title>次の実例</title><meta charset=UTF-8>".encode(),
    ),
    "to utf-16": (page("cp1251", "cp1251"), {"to": "utf-16"}, page("UTF-16", "utf-16")),
    "to utf-16be": (page("utf-8", "utf-8"), {"to": "UTF-16BE"}, page("UTF-16BE", "utf-16-be")),
    "to utf-16be, with a mark": (
        page("utf-8", "utf-8-sig"),
        {"to": "UTF-16BE"},
        b"\xfe\xff" + page("UTF-16", "utf-16-be"),
    ),
    "to koi8-r": (page("utf-8", "utf-8-sig"), {"to": "koi8-r"}, page("KOI8-R", "koi8_r")),
    "to gbk": (
        "今天天气很好，我们去公园。".encode(),
        {"to": "gbk"},
        "今天天气很好，我们去公园。".encode("gbk"),
    ),
    "add a mark": (RUSSIAN.encode("cp1251"), {"bom": True}, BOM + RUSSIAN.encode()),
    "drop a mark": (BOM + b"a,b\r\n", {"bom": False}, b"a,b\r\n"),
    "translit": ("“café” €5 Ж".encode(), {"to": "ascii//TRANSLIT"}, b'"cafe" EUR5 ?'),
    "ignore": ("“café” €5".encode(), {"to": "ascii//ignore"}, b"caf 5"),
    "edit": (b"abc\n", {"edit": str.upper}, b"ABC\n"),
    "large, late": (
        b"x" * 2 * HELD_WHOLE + RUSSIAN.encode("cp1251"),
        {},
        b"x" * 2 * HELD_WHOLE + RUSSIAN.encode(),
    ),
    "large": (FRENCH.encode("cp1252") * 30_000, {}, FRENCH.encode() * 30_000),
}


@pytest.mark.parametrize("case", CASES)
def test_in_place_and_a_second_run_changes_nothing(path, case):
    data, options, expected = CASES[case]
    path.write_bytes(data)
    assert convert_file(path, dry_run=True, **options).status == "converted"
    assert [each.read_bytes() for each in path.parent.iterdir()] == [data]
    outcome = convert_file(path, **options)
    assert (outcome.status, path.read_bytes()) == ("converted", expected)
    before = path.stat()
    assert convert_file(path, **options).status == "unchanged"
    assert (path.stat().st_ino, path.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)
    assert (list(path.parent.iterdir()), Path(outcome.backup).read_bytes()) == ([path], data)


@pytest.mark.parametrize(
    ("data", "options", "status"),
    [
        (b"", {"bom": True}, "unchanged"),
        (BOM, {}, "unchanged"),
        (BOM + RUSSIAN.encode(), {}, "unchanged"),
        (f"\ufeff{RUSSIAN}".encode("utf-16-be"), {"to": "utf-16"}, "unchanged"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), {"encoding": "cp1251"}, "binary"),
        (b"{\\rtf1\\ansi\\ansicpg1251 " + RUSSIAN.encode("cp1251"), {}, "skipped"),
    ],
)
def test_what_needs_no_conversion_is_copied(converted, data, options, status):
    outcome, output = converted(data, **options)
    assert (outcome.status, outcome.ok, output) == (status, True, data)


@pytest.mark.parametrize(
    ("data", "options", "reason"),
    [
        (f"a\nb\n{FRENCH}".encode(), {"to": "latin-1"}, "has no '’' (U+2019), on line 3"),
        (b"caf\xe9 noir", {"encoding": "utf-8"}, "E9 at byte 3 is not a character in UTF-8"),
        (b"caf\xe9 noir", {"encoding": "ascii"}, "E9 at byte 3"),
        (RUSSIAN.encode()[:-4], {}, "D1 at byte"),
        (RUSSIAN.encode("utf-16")[:-1], {}, "0A at byte"),
        (RUSSIAN.encode("utf-16"), {"encoding": "cp1251"}, "looks like UTF-16, not windows-1251"),
    ],
)
def test_nothing_is_written_rather_than_lose_a_character(converted, data, options, reason):
    outcome, output = converted(data, **options)
    assert (outcome.ok, output) == (False, b"")
    assert reason in outcome.reason
    assert outcome.remedy


@pytest.mark.parametrize(
    ("to", "expected"), [("utf-8", "é\ufffd€".encode()), ("latin1", b"\xe9??")]
)
def test_replacements_are_counted(converted, to, expected):
    outcome, output = converted(
        b"\xc3\xa9\xff\xe2\x82\xac", encoding="utf-8", errors="replace", to=to
    )
    assert (output, outcome.substituted) == (expected, 1 + (to == "latin1"))


def test_force_takes_the_encoding_at_its_word(converted):
    assert converted("é".encode() * 20, encoding="latin1", force=True)[1] == "Ã©".encode() * 20


def test_a_loss_late_in_a_large_file_leaves_it_whole(path):
    data = "é".encode() * HELD_WHOLE + "\nЖ".encode()
    path.write_bytes(data)
    for dry_run in (True, False):
        assert convert_file(path, to="latin-1", dry_run=dry_run).reason.endswith("line 2")
    assert [each.read_bytes() for each in path.parent.iterdir()] == [data]


def test_a_file_that_grows_meanwhile_is_left(path):
    data = RUSSIAN.encode("cp1251") * 40_000
    path.write_bytes(data)

    def append(done):
        with path.open("ab") as log:
            log.write(b"more\n")

    with pytest.raises(OSError, match="changed during the run"):
        Job(str(path), str(path), make_settings(), on_progress=append).run()
    assert [each.read_bytes().replace(b"more\n", b"") for each in path.parent.iterdir()] == [data]


def test_a_read_only_file_is_not_rewritten(path):
    path.write_bytes(RUSSIAN.encode("cp1251"))
    path.chmod(0o444)
    with pytest.raises(PermissionError, match="read-only"):
        convert_file(path)
    assert path.read_bytes() == RUSSIAN.encode("cp1251")


@pytest.mark.skipif(os.name != "posix", reason="needs modes")
def test_an_output_is_as_private_as_its_input_and_keeps_what_it_replaces(path):
    path.write_bytes(RUSSIAN.encode("cp1251"))
    path.chmod(0o600)
    output = path.parent / "new" / "b.txt"
    assert convert_file(path, output).backup is None
    assert stat.S_IMODE(output.stat().st_mode) == 0o600
    assert convert_file(path, output).backup is None
    output.write_bytes(b"my edits")
    assert Path(convert_file(path, output).backup).read_bytes() == b"my edits"
    assert [each.read_bytes() for each in output.parent.iterdir()] == [RUSSIAN.encode()]


@pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="needs the list of open files")
@pytest.mark.parametrize("lines", [1, 40_000])
def test_no_file_is_open_when_it_is_replaced(path, lines, monkeypatch):
    """Windows refuses to rename a file that is open, or over one."""
    replace, checked = os.replace, []

    def strict_replace(*paths):
        opened = {os.path.realpath(entry) for entry in Path("/proc/self/fd").iterdir()}
        checked.append(opened.isdisjoint(map(os.path.realpath, paths)))
        replace(*paths)

    monkeypatch.setattr(os, "replace", strict_replace)
    path.write_bytes(RUSSIAN.encode("cp1251") * lines)
    assert convert_file(path).status == "converted"
    assert checked and all(checked)


@pytest.mark.parametrize(
    "options",
    [
        {"to": "zlib"},
        {"encoding": "nope"},
        {"to": "ascii//X"},
        {"to": "gbk", "bom": True},
        {"errors": "x"},
    ],
)
def test_senseless_options_are_refused(path, options):
    with pytest.raises(ValueError):
        convert_file(path, **options)


@pytest.mark.parametrize(
    ("name", "language"),
    [
        ("film.tr.srt", "tr"),
        ("Film.2019.GRE.forced.srt", "el"),
        ("film.pt_BR.srt", "pt-BR"),
        ("film.Polish.sub", "pl"),
        ("ru.po", "ru"),
        ("Let.It.Be.srt", None),
        ("script.pl", None),
        ("it.txt", None),
        ("tr", None),
    ],
)
def test_the_language_in_a_name(name, language):
    assert hints_of(name).get("language") == language


def test_the_name_settles_what_the_bytes_cannot(tmp_path):
    for language, codec in (("tr", "cp1254"), ("is", "cp1252")):
        path = tmp_path / f"film.{language}.srt"
        path.write_bytes(b"a\xf0a \xfe")
        assert convert_file(path, dry_run=True).encoding == codec


def test_mail_is_told_from_a_memo():
    assert is_mail("inbox", b"From a@b Mon Jan  1 00:00:00 2001\nFrom: a\nSubject: b\n\n")
    assert is_mail("A.EML", b"")
    assert not is_mail("memo.txt", b"From: Ann\nTo: All\nSubject: Lunch\nDate: Monday\n\n")


KAZAKH = "Қазақстанның мемлекеттік тілі қазақ тілі болып табылады, әрбір азамат үшін.\n"


@pytest.mark.parametrize("repeats", [1, 5000])
def test_the_label_of_a_rare_encoding_is_believed(converted, repeats):
    text = "<meta charset={}><p>" + KAZAKH * repeats
    data = text.format("kz-1048").encode("kz1048")
    assert converted(data)[1] == text.format("UTF-8").encode()


def test_such_a_label_is_no_obstacle_if_it_gives_the_same_text(converted):
    assert converted(page("kz-1048", "kz1048"))[1] == page("UTF-8", "utf-8")


def test_hints_in_any_form_that_detect_takes(converted):
    hints = {"encodings": iter(["cp1251"]), "content_type": b"text/html", "language": None}
    assert converted(RUSSIAN.encode("cp1251"), **hints)[1] == RUSSIAN.encode()


def test_an_empty_destination_does_not_mean_in_place(path):
    path.write_bytes(RUSSIAN.encode("cp1251"))
    with pytest.raises(ValueError, match="destination is empty"):
        convert_file(path, "")
    assert path.read_bytes() == RUSSIAN.encode("cp1251")


def test_files_with_the_longest_names_each_get_a_backup(tmp_path):
    for number in (1, 2):
        path, data = tmp_path / f"{'я' * 125}{number}.txt", RUSSIAN.encode("cp1251") * number
        path.write_bytes(data)
        outcome = convert_file(os.fsencode(path))
        assert path.read_bytes() == RUSSIAN.encode() * number
        assert (tmp_path / outcome.backup).read_bytes() == data


@pytest.mark.parametrize(
    "options",
    [
        {"encoding": "koi8-r", "to": "cp1251"},
        {"encoding": "koi8-r", "force": True},
        {"encoding": "koi8-r", "to": "cp866", "backup": False},
        {"encoding": "koi8-r", "to": "UCS-2"},
        {"encoding": "koi8-r"},
        {"guess": True, "to": "cp850", "errors": "replace"},
    ],
)
@pytest.mark.parametrize("text", ["я", "да", RUSSIAN])
def test_a_second_run_changes_nothing_however_short_the_file(path, options, text):
    path.write_bytes(text.encode("koi8-r"))
    first, once = convert_file(path, **options), path.read_bytes()
    assert first.ok
    assert (convert_file(path, **options).status, path.read_bytes()) == ("unchanged", once)
    path.write_bytes(text.encode("koi8-r"))
    assert (convert_file(path, **options).status, path.read_bytes()) == (first.status, once)


@pytest.mark.parametrize(("to", "codec"), [("UCS-2", "utf-16-le"), ("UCS-4", "utf-32-be")])
def test_ucs_is_written_as_by_iconv(converted, to, codec):
    assert converted(RUSSIAN.encode("utf-8-sig"), to=to)[1] == RUSSIAN.encode(codec)
    assert converted("😀".encode(), to=to, bom=True)[0].ok == (to == "UCS-4")


def test_a_message_in_a_maildir_keeps_true_sizes_and_its_date(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cur").mkdir()
    data = f"Subject: a\nContent-Type: text/plain; charset=koi8-r\n\n{RUSSIAN}".encode("koi8-r")
    path = tmp_path / "cur" / f"1700000000.M1P2.host,S={len(data)},W={len(data) + 3}:2,S"
    path.write_bytes(data)
    os.utime(path, (1_700_000_000,) * 2)
    outcome = convert_file(path)
    (new,) = path.parent.iterdir()
    size, lines = new.stat().st_size, new.read_bytes().splitlines()
    assert (
        new.name == f"1700000000.M1P2.host,S={size},W={sum(map(len, lines)) + 2 * len(lines)}:2,S"
    )
    assert (outcome.output, new.stat().st_mtime) == (str(new), 1_700_000_000)
    assert main(["undo"]) == 0
    assert [(each, each.read_bytes()) for each in path.parent.iterdir()] == [(path, data)]


def test_each_encoding_of_a_mixed_file_is_reported_with_its_lines(converted):
    data = RUSSIAN.encode("cp1251") * 16 + RUSSIAN.encode("cp866") * 4 + RUSSIAN.encode()
    outcome, output = converted(data)
    assert output == RUSSIAN.encode() * 21
    assert outcome.lines == {"cp1251": [(1, 16)], "cp866": [(17, 20)], "utf-8": [(21, 21)]}
    assert outcome.notes == (
        "mixes windows-1251 (lines 1-16) and IBM866 (lines 17-20) and UTF-8 (line 21)",
    )


GREEK = "Χθες το βράδυ περπατήσαμε πολύ στην πόλη και μιλήσαμε για βιβλία.\n"


@pytest.mark.parametrize("in_place", [True, False])
@pytest.mark.parametrize(
    ("text", "codec", "ending", "ending_codec", "status"),
    [
        (RUSSIAN, "cp1251", RUSSIAN, "cp1251", "converted"),
        (RUSSIAN, "cp1251", RUSSIAN * 3, "utf-8", "converted"),
        (
            GREEK,
            "iso8859_7",
            "Άλλοι πήγαν στην Άρτα και στο Άργος.\n" * 3,
            "iso8859_7",
            "converted",
        ),
        (RUSSIAN, "cp1251", 's:2:"да";', "cp1251", "skipped"),
        ("今日はとても天気が良いですね。\n", "cp932", "\x82", "latin-1", "lossy"),
    ],
)
def test_the_end_of_a_large_file_overrules_what_was_written_by_its_head(
    path, in_place, text, codec, ending, ending_codec, status
):
    path.write_bytes(data := text.encode(codec) * 20_000 + ending.encode(ending_codec))
    output = path if in_place else path.with_name("b.txt")
    assert convert_file(path, output).status == status
    expected = {"converted": (text * 20_000 + ending).encode(), "skipped": data}.get(status)
    files = {path: data} | ({output: expected} if expected else {})
    assert {each: each.read_bytes() for each in path.parent.iterdir()} == files


@pytest.mark.parametrize("named", ["mik", "viscii", "tcvn5712_1", "cp037", "cp1047", "utf-16le"])
@pytest.mark.parametrize(
    "data",
    [
        random.Random(1).randbytes(3000),
        RUSSIAN.encode("cp1251") * 9000 + random.Random(1).randbytes(3000),
        b"Read me first.\r\n",
    ],
    ids=["binary", "binary at the end", "ASCII"],
)
def test_a_named_encoding_spares_files_that_cannot_be_in_it(path, named, data):
    path.write_bytes(data)
    convert_file(path, encoding=named)
    assert path.read_bytes() == data


@pytest.mark.parametrize(
    ("named", "text"),
    [
        ("viscii", "ẲẴẪỶỸỴ ẴẪ ỶỴ\n" * 9),
        ("utf-16-le", "上海"),
        ("utf-16-be", "上海"),
    ],
)
def test_a_named_encoding_reads_text_that_has_control_bytes(converted, named, text):
    assert converted(text.encode(named), encoding=named)[1] == text.encode()


def test_records_in_a_named_encoding_need_force(converted):
    text = "0001JONES   00120\x1e0002SMITH   00340\x1e"
    assert converted(text.encode("cp037"), encoding="cp037")[0].status == "skipped"
    assert converted(text.encode("cp037"), encoding="cp037", force=True)[1] == text.encode()


def test_a_page_that_a_browser_shows_in_visual_order_is_skipped(converted):
    visual = TEXTS["he"][::-1]
    data = f"<html><meta charset=iso-8859-8><p>{visual}".encode("iso8859_8")
    outcome, output = converted(data)
    assert (outcome.status, output) == ("skipped", data)
    assert converted(data, force=True)[1].endswith(visual.encode())
    assert converted(visual.encode("iso8859_8"))[1] == visual.encode()


def test_the_readings_of_a_mixed_file_show_what_their_flags_give(tmp_path):
    (path := tmp_path / "a.txt").write_bytes("naïve résumé of José\nЖук\n".encode() + b"\xdf\xed\n")
    readings = convert_file(path, io.BytesIO()).readings
    assert len(readings) > 1
    for reading in readings[:2]:
        convert_file(path, output := io.BytesIO(), encoding=reading.encoding)
        assert reading.excerpt == output.getvalue().decode().splitlines()[-1]
