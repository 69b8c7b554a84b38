"""The drop-in, side by side with chardet itself."""

import inspect
import json
import tracemalloc

import chardet as original
import pytest
from chardet.registry import REGISTRY

import ungarble
from tests.stream.samples import (
    ENCODED,
    ENGLISH,
    FRENCH,
    GREEK,
    JAPANESE,
    KOREAN,
    PNG,
    RUSSIAN,
    joined,
)
from ungarble import chardet
from ungarble.chardet import names
from ungarble.chardet.universaldetector import UniversalDetector

TRADITIONAL = "傍晚我們沿著河邊散步，談論明年去北方旅行的計劃。\n"
SAMPLES = [
    *((line * 2).encode(encoding) for line, encoding in ENCODED if encoding != "cp037"),
    *(RUSSIAN.encode(encoding) * 2 for encoding in ("cp866", "cp855", "iso8859_5")),
    TRADITIONAL.encode("big5") * 2,
    f"<html><meta charset=iso-8859-1>{FRENCH * 3}".encode("latin-1"),
    f'<?xml version="1.0" encoding="euc-kr"?><a>{KOREAN * 3}</a>'.encode("euc_kr"),
    f"# coding: iso-8859-7\n# {GREEK * 3}".encode("iso8859_7"),
    PNG,
    b"",
]
MIXED = joined((FRENCH * 3, "utf-8"), (FRENCH, "cp1252"))


def without_confidence(answer):
    return answer | {"confidence": None}


@pytest.mark.parametrize("data", SAMPLES, ids=range(len(SAMPLES)))
@pytest.mark.parametrize("options", [{}, {"prefer_superset": True}])
def test_same_answer(data, options):
    ours, theirs = chardet.detect(data, **options), original.detect(data, **options)
    assert without_confidence(ours) == without_confidence(theirs)
    assert chardet.detect_all(bytearray(data), **options)[0] == ours


def test_same_eras_and_flags():
    for name, info in REGISTRY.items():
        codec = names.codec_of(name)
        if codec in names.DETECTED_AS:
            assert codec in names.permitted(info.era, None, ()), name
    for flags in ("EncodingEra", "LanguageFilter"):
        assert getattr(chardet, flags).__members__ == getattr(original, flags).__members__


@pytest.mark.parametrize("name", ["detect", "detect_all", "UniversalDetector"])
def test_same_parameters(name):
    ours, theirs = (inspect.signature(getattr(each, name)) for each in (chardet, original))
    taken = [*list(ours.parameters)[:-1], *chardet.answers.ChardetOptions.__annotations__]
    assert taken == list(theirs.parameters)


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (RUSSIAN.encode("cp1251"), {"compat_names": False}),
        (RUSSIAN.encode("koi8_r"), {"compat_names": False}),
        (RUSSIAN.encode("cp1251"), {"include_encodings": ["Windows-1251", "utf-8"]}),
        (FRENCH.encode("cp1252"), {"include_encodings": ["latin1"]}),
        (FRENCH.encode("cp1252"), {"encoding_era": chardet.EncodingEra.MODERN_WEB}),
        (RUSSIAN.encode("koi8_r"), {"exclude_encodings": ["koi8-r"]}),
        (RUSSIAN.encode("cp1251"), {"include_encodings": ["utf-8"], "no_match_encoding": None}),
        (ENGLISH.encode() + RUSSIAN.encode(), {"max_bytes": 20}),
        (b"", {"empty_input_encoding": "latin1"}),
        (b"", {"empty_input_encoding": None}),
    ],
)
def test_same_options(data, options):
    ours, theirs = chardet.detect(data, **options), original.detect(data, **options)
    assert (ours["encoding"], ours["mime_type"]) == (theirs["encoding"], theirs["mime_type"])


@pytest.mark.filterwarnings("ignore:.*is excluded by")
@pytest.mark.parametrize(
    "options",
    [
        {"include_encodings": ["utf-8"]},
        {"include_encodings": ["ascii"]},
        {"include_encodings": ["utf-8"], "no_match_encoding": "utf-8"},
        {"include_encodings": ["utf-8"], "exclude_encodings": ["utf-8"]},
    ],
)
@pytest.mark.parametrize(
    "data",
    [
        *(RUSSIAN.encode(name) for name in ("cp1251", "utf-8", "utf-8-sig", "utf-16")),
        FRENCH.encode("cp1252"),
        RUSSIAN.encode() * 9 + b"\xff and more",
        RUSSIAN.encode()[:41],
        b"\x89PNG\r\n\x1a\n" + bytes(range(256)),
        b"",
    ],
    ids=lambda data: data[:4].hex(),
)
def test_no_answer_lies_outside_the_listed_encodings(data, options):
    wanted = original.detect(data, **options)["encoding"]
    assert chardet.detect(data, **options)["encoding"] == wanted


@pytest.mark.parametrize(
    "options", [{"max_bytes": 0}, {"include_encodings": ["klingon"]}, {"include_encodings": []}]
)
@pytest.mark.parametrize("module", [chardet, original])
def test_same_refusals(module, options):
    with pytest.raises(ValueError, match=r"max_bytes|klingon|include_encodings"):
        module.detect(b"text", **options)
    with pytest.raises(TypeError):
        module.detect("text")


@pytest.mark.parametrize(
    ("data", "text"),
    [
        MIXED,
        joined((f"<html><meta charset=iso-8859-1>“{FRENCH}”", "cp1252")),
        joined((f"<html><meta charset=shift_jis>{JAPANESE}①", "cp932")),
        joined((TRADITIONAL * 2 + "約翰‧史密斯", "cp950")),
        joined((ENGLISH * 5000 + RUSSIAN, "koi8_r")),
        (JAPANESE.encode("euc_jp") + b"\xad\xa1", JAPANESE + "①"),
        (FRENCH.encode("cp1252") * 3 + b"\x81", FRENCH * 3 + "\x81"),
    ],
    ids=range(7),
)
def test_the_name_decodes_to_the_text(data, text):
    assert data.decode(chardet.detect(data)["encoding"]) == text


def test_the_name_decodes_real_files(shared_data):
    for line in (shared_data / "real.jsonl").read_text("utf-8").splitlines():
        data = (shared_data / "real" / json.loads(line)["file"]).read_bytes()
        if name := chardet.detect(data)["encoding"]:
            assert data.decode(name, "replace") == ungarble.decode(data), line


def test_a_sample_that_ends_inside_a_character_keeps_its_name():
    assert chardet.detect(RUSSIAN.encode()[:51])["encoding"] == "utf-8"
    assert chardet.detect(JAPANESE.encode("cp932")[:51])["encoding"] == "CP932"


def test_detect_all():
    every = chardet.detect_all(b"\xe4\xe0", ignore_threshold=True)
    confidences = [answer["confidence"] for answer in every]
    assert confidences == sorted(confidences, reverse=True)
    assert len({b"\xe4\xe0".decode(each["encoding"], "replace") for each in every}) > 1
    assert len(chardet.detect_all(b"\xe4\xe0")) < len(every)


@pytest.mark.parametrize("make", [UniversalDetector, original.UniversalDetector])
def test_same_life_cycle(make):
    detector = make()
    for encoding, name in (("cp1251", "Windows-1251"), ("koi8_r", "KOI8-R")):
        assert not detector.done
        assert detector.result == original.UniversalDetector().result
        while not detector.done:
            detector.feed(RUSSIAN.encode(encoding))
        assert detector.close() == detector.close() == detector.result
        assert detector.result["encoding"] == name
        with pytest.raises(ValueError, match="after close"):
            detector.feed(b"more")
        detector.reset()


def test_the_detector_reads_past_any_length_of_ascii_in_bounded_memory():
    detector, block = UniversalDetector(), ENGLISH.encode() * 100
    tracemalloc.start()
    for _ in range(2000):
        detector.feed(block)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert not detector.done and peak < 1 << 20
    detector.feed(RUSSIAN.encode("koi8_r"))
    assert detector.close()["encoding"] == "KOI8-R"


def test_the_detector_stops_at_max_bytes():
    detector = UniversalDetector(max_bytes=20)
    detector.feed(ENGLISH.encode() + RUSSIAN.encode())
    assert detector.done and detector.close()["encoding"] == "ascii"


@pytest.mark.parametrize("bom", ["", "\ufeff"])
def test_an_excluded_utf8_is_not_answered(bom):
    answer = chardet.detect((bom + RUSSIAN).encode(), exclude_encodings=["utf-8"])
    assert not answer["encoding"].lower().startswith(("utf-8", "cesu"))


def test_the_record_of_an_answer():
    fields = ("utf-8", 0.9, "ru", "text/plain")
    assert chardet.DetectionResult(*fields).to_dict() == original.DetectionResult(*fields).to_dict()


def test_requests_accepts_the_version():
    requests, urllib3 = pytest.importorskip("requests"), pytest.importorskip("urllib3")
    requests.check_compatibility(urllib3.__version__, chardet.__version__, None)
    assert ".".join(chardet.VERSION) == chardet.__version__


def test_a_rare_encoding_has_a_name_that_python_knows():
    text = "Қазақстанның әр өңірінде күн жылынып, көктемгі егіс жұмыстары басталды."
    data = f'<meta charset="kz-1048"><p>{text}'.encode("kz1048")
    assert data.decode(chardet.detect(data)["encoding"]).endswith(text)
