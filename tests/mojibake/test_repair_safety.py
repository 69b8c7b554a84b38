"""Seeded hostile input for the compiled parts of repair. CI also runs this under a sanitiser."""

import random
from array import array
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.mojibake.garbling import misread
from ungarble import diagnose, repair, repair_many
from ungarble.mojibake.arrow import Strings
from ungarble.mojibake.batch import RepairBatch
from ungarble.mojibake.repairing import MODEL, NO_HINTS
from ungarble.mojibake.signs import HAS_CONTROLS, HAS_ESCAPES, has_escapes, signs_in

ALPHABETS = [
    [*"èõûðþýâîÀÿ×÷ſƀ\u1eff\u02af ,“\xa0", "je", "hogy", "mielõtt", "a" * 210],
    [*map(chr, range(0x100))],
    [*"ÃÂâãðñíAa€™œ½¸\xa0\xad?\ufffd \"'-.23", "TM", "1⁄2", " \u0308", "...", "ï»¿", "í\xa0½"],
    [*"繝繧縺・シヤ、ｼ?\ufffd 鈥锟斤拷銆a"],
    [*map(chr, range(0x2000, 0x8000, 7)), "\u0a00", "\u00d8", "\u3dd8"],
    [*"\ud800\udc00\U0010ffff\U0001f600\ufeff\uffff\u0301\0\x1e\n,;|<é"],
    [
        r"\u00c3",
        r"\u00a9",
        r"\ud83d",
        "\\",
        "&Atilde;",
        "&#169;",
        "&#9999999;",
        "%C3%83",
        "%C2%A9",
        "%",
        "Ã",
        '"',
    ],
]


def hostile(seed, count):
    rng = random.Random(seed)
    for _ in range(count):
        pieces = rng.choice(ALPHABETS) + (rng.choice(ALPHABETS) if rng.random() < 0.2 else [])
        yield "".join(rng.choices(pieces, k=rng.choice((1, 2, 3, 5, 9, 30, 120))))


@pytest.mark.parametrize(
    "hints", [{}, {"language": "zh"}, {"encodings": ["vni", "utf-16le", "cp932", "viscii"]}]
)
def test_any_text_gives_text(hints):
    texts = list(hostile(1, 600))
    assert [diagnose(text, **hints).text for text in texts] == [
        repair(text, **hints) for text in texts
    ]
    assert len(repair_many(texts, **hints)) == len(texts)


@pytest.mark.parametrize("wrong", ["cp1252", "cp874", "cp932", "gb18030", "utf-16-le"])
def test_every_kind_of_misreading_on_any_text(wrong):
    pairs = [(right, False) for right in ("utf-8", "cp1251", "cp932", "vni", "utf-16-be")]
    for text in hostile(2, 300):
        batch = RepairBatch(text, NO_HINTS)
        for right, is_damaged in [*pairs, ("utf-8", True)]:
            misreading = NO_HINTS.misreading(MODEL.page(wrong), MODEL.page(right), is_damaged)
            for index in range(batch.count if misreading else 0):
                if option := batch.weigh(index, misreading, True):
                    assert len(batch.repair_of(option[0])) <= 2 * len(text)
        assert batch.decide().count("\x1e") == text.count("\x1e")


@pytest.mark.parametrize("piece", ["Ã", "â??", "é\n", "潃"])
def test_long_runs(piece):
    assert repair("x" + piece * (270_000 // len(piece))).startswith("x")


@pytest.mark.parametrize("before", ["", " ", "x" * 11, "az " * 5, "az " * 100, "é,"])
@pytest.mark.parametrize("after", ["", ",", ",“", "x" * 13, " az" * 100])
def test_words_are_read_up_to_the_ends_of_the_text(before, after):
    text = f"{before}mielõtt{after}"
    assert repair(text) in (text, text.replace("õ", "ő"))


@pytest.mark.parametrize("offset", range(-12, 2))
def test_an_escape_is_seen_across_the_parts_of_a_long_text(offset):
    start = "a " * (1 << 16) + "aa"
    text = start[: (1 << 17) + offset]
    assert signs_in(f"{text}&Atilde;") == signs_in(f"{text}\\u00c3") == HAS_ESCAPES
    assert signs_in(f"{text}ÿþ") == HAS_CONTROLS
    assert signs_in(f"{text}&quot; &amp;&lt;ÿ%&") == 0


@pytest.mark.parametrize("escape", [b"&Atilde;", b"&#195;", b"\\u00c3", b"%C3%83"])
def test_an_escape_is_seen_up_to_the_end_of_the_bytes(escape):
    for before in (b"", b"a && b % c \\n &amp; %s %s " * 3):
        assert has_escapes(before + escape)
        assert not any(has_escapes(before + escape[:end]) for end in range(5))


def test_threads_share_the_tables():
    text = "Вчера мы долго гуляли по старому городу.\n" * 200
    pages = ["cp1252", "cp1251", "cp437", "mac_roman", "koi8_r", "cp866"] * 2
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(repair, (misread(text, "utf-8", page) for page in pages))) == {text}


@pytest.mark.parametrize("chain", [("cp932", "utf-16le"), ("utf-8", "gbk"), ("vni", "cp1252")])
def test_any_chain_on_any_text(chain):
    texts = list(hostile(3, 200))
    assert len(repair_many(texts, chain=[chain, chain], unescape=True)) == len(texts)


def test_cells_are_read_and_copied_within_their_buffers():
    rng = random.Random(4)
    for size in (0, 1, 5, 300, 2048, 5000):
        data = bytes(rng.choices(b"a\\&%\xc3\xa9\xe2\xf0\xff\x80", k=size))
        ends = [0, size, *(rng.randint(-2, size + 2) for _ in range(50))]
        for code in "iq":
            offsets = memoryview(array(code, ends)).cast("B")
            strings = Strings(offsets, memoryview(data), code == "q")
            numbers, texts = strings.pick(NO_HINTS.screen, 0, 100)
            assert len(numbers) == len(texts) < len(ends)
            strings.replace(numbers, texts, dict.fromkeys(texts[::2], "é"))
            copied = strings.copy(3)
            assert array(code, copied[0])[-1] == len(copied[1])
            assert len(array(code, copied[0])) == 3 + len(ends)
