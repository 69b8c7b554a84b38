"""One Latin code page read as another, and clean languages that are spelt much like that."""

import pytest

from tests.mojibake.garbling import misread
from ungarble import diagnose, repair, repair_many
from ungarble.language.plausibility import CHARACTER_MODEL
from ungarble.mojibake.repairing import MODEL
from ungarble.mojibake.vocabulary import Vocabulary

# Model-written, in languages that the character model does not know.
UNKNOWN_LANGUAGES = {
    "Friulian": [
        "La citât e je plene di int che e va a lavorâ.",
        "No si pues salvâ il file",
        "Atribûts",
        "Cualitât normâl",
        "O ai di lâ a cjase prime di gnot.",
        "Risultâts de ricercje",
        "Ativitâts",
        "Libertât",
    ],
    "Turkmen": [
        "Ýarym sagatdan soň öýe gaýdýarys.",
        "Ýene bir gezek synanyşyň",
        "Faýly ýükle",
        "Ýok",
        "Saýlanan ýazgylary aýyr",
        "Ýokary we aşak",
        "Bu ýerde hiç kim ýaşamaýar.",
        "Italiýa",
    ],
    "Kurmanji": ["Ez îro diçim bajêr.", "Lîste", "Statîstîk", "Pirtûka nû", "Nivîsa kurdî"],
    "Ewe": ["ƒoƒowo", "Ɖevi la le fefem le aƒea me.", "Gaƒoƒo", "Ʋuƒoƒowo kple haƒoƒowo", "ƒe"],
    "Maori": ["Kia ora e te whānau", "Tēnā koutou katoa", "Mauritānia", "Ngā mihi", "Kōrero"],
}


@pytest.mark.parametrize(
    ("text", "actual"),
    [
        ("A rendőrség szerint a férfi már az éjjel elhagyta a várost.", "cp1250"),
        ("Ez az első alkalom, hogy a két ország közösen rendez versenyt.", "cp1250"),
        ("Nakon duge rasprave vlada je jučer objavila da se porez ne mijenja.", "cp1250"),
        ("Vlada je včeraj sporočila, da bodo nova pravila veljala od januarja.", "cp1250"),
        ("„Nevím, co se tam stalo,“ řekl novinářům po zápase.", "cp1250"),
        ("Ministras vakar sakė, kad naujas planas bus paskelbtas tik rudens pabaigoje.", "cp1257"),
        ("Vakar pilsētā bija auksts, un mēs visu dienu palikām mājās.", "cp1257"),
    ],
)
def test_the_words_of_a_sentence_show_its_few_wrong_accents(text, actual):
    assert repair(misread(text, actual, "cp1252")) == text
    assert not diagnose(text).garbled


@pytest.mark.parametrize("language", UNKNOWN_LANGUAGES)
def test_unknown_languages_stay_alone_and_together(language):
    lines = UNKNOWN_LANGUAGES[language]
    assert [repair(line) for line in lines] == lines
    assert repair_many(lines) == lines
    assert not diagnose("\n".join(lines)).garbled


def test_one_word_that_fits_a_rare_misreading_does_not_vouch_for_itself():
    nouns = ["plugin", "pachet", "program", "caratar", "teme", "file", "modul", "driver", "panel"]
    frames = ["{} instalât", "Nissun {} instalât", "{} instalâts", "Vierç il {} cumò", "{} gjavât"]
    lines = [frame.format(noun) for frame in [*frames, "Il {} al è vueit"] for noun in nouns]
    assert repair_many(lines) == lines


@pytest.mark.parametrize(
    "text",
    [
        "Na tiskovni konferenci je bil tudi trener Ole Gunnar Solskjær.",
        "Premijer je danas u Parizu razgovarao s ministricom Agnès Buzyn o novom zakonu.",
        "A csapat tavaly São Paulóban nyerte meg az utolsó versenyt.",
    ],
)
def test_a_western_name_in_an_eastern_sentence_stays(text):
    assert repair(text) == text


def test_quoted_cells_follow_their_column():
    names = ["„ŽALGIRIS“ LAIMĖJO", "UAB „TĖVYNĖ“", "„Rytas“ pralaimėjo", "Šiaulių „Saulė“"]
    names += ["Klaipėda", "Panevėžys", "mokyklų", "žmonės", "šiandien", "Marijampolė", "įmonė"]
    names += ["gyventojų", "pažymėjimas", "aikštė", "mėnesį", "Telšiai", "Biržų rajonas"]
    assert repair_many(misread(name, "cp1257", "cp1252") for name in names) == names


def test_the_shipped_vocabulary_cannot_be_written_to():
    with pytest.raises(TypeError, match="read-only"):
        Vocabulary(CHARACTER_MODEL, MODEL.sections["vocabulary"]).add("word", 0)


def test_a_placeholder_for_lost_letters_is_not_taken_for_one_letter():
    cells = [
        "LA FORMACI¿N B¿SICA DE LOS NI¿OS EN LA REGI¿N",
        "REPARACI¿N DE LA L¿NEA EL¿CTRICA DEL PUEBLO",
        "UNA GU¿A PR¿CTICA PARA LA ADMINISTRACI¿N P¿BLICA",
        "SE¿ALES DE TR¿FICO PARA LA ESTACI¿N",
    ]
    assert list(map(repair, cells)) == repair_many(cells) == cells


@pytest.mark.parametrize(
    ("text", "actual"),
    [
        ("Każdy może to tu napisac", "cp1250"),
        pytest.param(
            "Vi skal købe brød",
            "mac_roman",
            marks=pytest.mark.xfail(reason="its odds are 16 to 1, and 20 are needed"),
        ),
    ],
)
def test_the_same_sign_is_a_letter_where_it_makes_words(text, actual):
    assert repair(text.encode(actual).decode("cp1252")) == text
