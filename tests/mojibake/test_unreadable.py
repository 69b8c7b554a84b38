import base64
import hashlib
import json
import random
from pathlib import Path
from string import ascii_lowercase

import pytest

from ungarble import diagnose, repair, repair_many

PARAGRAPHS = [
    "The harbour authority will close the northern pier for repairs during the winter, and ferries "
    "will leave from the old fish market until the work has been finished and inspected.",
    "Die Bibliothek bleibt im August wegen einer Renovierung geschlossen, ausgeliehene Bücher "
    "können aber jederzeit an der Rückgabestelle neben dem Rathaus abgegeben werden.",
]


def shifted(by, spaces=False):
    return lambda text: "".join(chr(ord(c) + by) if spaces or c != " " else c for c in text)


def numbered(first):
    """As a subset font numbers its glyphs: in the order of their first use."""
    return lambda text: text.translate(
        {ord(c): n for n, c in enumerate(dict.fromkeys(text), first)}
    )


FONT_MAPS = [
    shifted(1), shifted(-29, True), shifted(29), shifted(120), shifted(0xF000), numbered(1),
    numbered(33), numbered(0xC0), lambda text: "".join(f"(cid:{ord(c) - 29})" for c in text),
]  # fmt: skip


@pytest.mark.parametrize("paragraph", PARAGRAPHS, ids=["en", "de"])
@pytest.mark.parametrize("font_map", FONT_MAPS)
def test_it_is_flagged_and_left(paragraph, font_map):
    text = font_map(paragraph)
    diagnosis = diagnose(text)
    assert (diagnosis.loss.kind, diagnosis.text, diagnosis.chains) == ("unreadable", text, ())
    assert repair(text) == text
    assert "OCR" in str(diagnosis)


@pytest.mark.parametrize(
    ("paragraph", "letters"),
    [
        *((each, ascii_lowercase) for each in PARAGRAPHS),
        (
            "Городская библиотека закрыта на ремонт до конца августа, а взятые книги можно вернуть "
            "в любое время через окошко рядом с главным входом в здание администрации.",
            "абвгдежзийклмнопрстуфхцчшщъыьэюя",
        ),
        (
            "Η δημοτική βιβλιοθήκη θα μείνει κλειστή τον Αύγουστο για επισκευές, αλλά τα βιβλία "
            "μπορούν να επιστρέφονται κάθε μέρα στο γραφείο δίπλα στο δημαρχείο της πόλης.",
            "αβγδεζηθικλμνξοπρστυφχψω",
        ),
    ],
    ids=["en", "de", "ru", "el"],
)
@pytest.mark.parametrize("is_half", [False, True])
def test_letters_that_are_swapped_among_themselves(request, paragraph, letters, is_half):
    if is_half and paragraph.startswith(("Die", "Η")):
        request.applymarker(
            pytest.mark.xfail(
                strict=True, reason="94 and 93 of 100: the whole costs as little as prose"
            )
        )
    rng = random.Random(0)
    tables = [
        str.maketrans(letters, "".join(rng.sample(letters, len(letters)))) for _ in range(100)
    ]
    losses = [diagnose(f"{paragraph}\n" * is_half + paragraph.translate(x)).loss for x in tables]
    assert sum(bool(loss) and loss.kind == "unreadable" for loss in losses) >= 95


def test_it_is_left_among_the_cells_of_a_column():
    cells = [shifted(by)(PARAGRAPHS[0]) for by in range(1, 140, 3)]
    assert repair_many([*cells, "cafÃ© crÃ¨me"]) == [*cells, "café crème"]


@pytest.mark.parametrize(
    "text",
    [
        "Ilé ìkàwé yóò wà ní títì ní oṣù kẹjọ nítorí àtúnṣe, ṣùgbọ́n ẹ lè dá àwọn ìwé padà.",
        "Umtapo wezincwadi uzovalwa ngoNcwaba ukuze ulungiswe, kodwa izincwadi zingabuyiswa.",
        "Atuakkanik atorniartarfik aggustimi matoqqassaaq iluarsartuunneqassammat.",
        "Китапхана август айында ремонтка ябыла, ләкин китапларны теләсә кайчан кайтарырга мөмкин.",
        "(cid:1) Apples from the south (cid:1) Pears from the north (cid:1) Plums",
    ],
)
def test_languages_that_no_model_knows_and_bullets_are_no_alarm(text):
    assert diagnose(text).loss is None


@pytest.mark.parametrize(
    "text",
    [
        "AAPL MSFT GOOGL AMZN NVDA TSLA META BRK.B JPM V JNJ WMT XOM UNH PG MA HD CVX MRK ABBV KO "
        "PEP AVGO COST LLY BAC PFE TMO CSCO MCD CRM ACN ABT DHR NFLX AMD TXN NKE QCOM INTC IBM GS",
        "BRCA1 BRCA2 TP53 EGFR KRAS NRAS BRAF PTEN PIK3CA AKT1 MYC CDKN2A RB1 APC VHL ERBB2 ALK "
        "JAK2 FLT3 IDH1 SMAD4 CTNNB1 MLH1 MSH2 ATM CHEK2 GAPDH ACTB TNF IL6 VEGFA CFTR HBB",
        "SPECI KORD 121712Z 31022G35KT 1 1/2SM +TSRA BR SCT008 BKN020CB OVC045 19/18 A2975 RMK AO2 "
        "PK WND 30041/1705 FRQ LTGICCG OHD TS OHD MOV E METAR LFPG 121700Z VRB03KT CAVOK NOSIG",
        "nuqneH? tlhIngan Hol Dajatlh'a'? Heghlu'meH QaQ jajvam. Qapla'! taH pagh taHbe'. bortaS "
        "bIr jablu'DI' reH QaQqu' nay'. Hab SoSlI' Quch! nuqDaq 'oH puchpa''e'? jIyajbe'.",
    ],
    ids=["tickers", "genes", "METAR", "Klingon"],
)
def test_abbreviations_and_capitals_as_letters_are_no_alarm(text):
    words = text.split()
    texts = [" ".join(words[at:] + words[:at]) for at in range(len(words))]
    assert [each for each in texts if diagnose(each).loss] == []


def test_code_hashes_and_tables_are_no_alarm():
    rng = random.Random(0)
    source = "".join(
        each.read_text("utf-8") for each in sorted(Path(json.__file__).parent.glob("*.py"))
    )
    texts = [source[at : at + 250] for at in range(0, len(source), 250)]
    for _ in range(50):
        texts += [
            base64.encodebytes(rng.randbytes(rng.randint(30, 400))).decode(),
            " ".join(
                hashlib.sha256(rng.randbytes(4)).hexdigest()[: rng.choice((8, 40))]
                for _ in range(9)
            ),
            "\n".join(";".join(f"{rng.random() * 900:.2f}" for _ in range(6)) for _ in range(6)),
        ]
    assert [text for text in texts if diagnose(text).loss] == []


def test_shared_cases(shared_data):
    for line in (shared_data / "unreadable.jsonl").read_text("utf-8").strip().split("\n"):
        diagnosis = diagnose(text := json.loads(line)["text"])
        assert (diagnosis.loss.kind, diagnosis.text) == ("unreadable", text)
