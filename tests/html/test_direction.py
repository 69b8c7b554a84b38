"""Visual Hebrew comes out in reading order. The visual lines are written out as they look."""

import pytest

from ungarble.corpus import extract

LINES = [
    "בשנת 1998 (בערך) חזרו הדייגים מן הים.",
    "שרת Apache Web Server הותקן בהצלחה!",
    "המחיר: 12.50 שקלים לכל אדם",
    "Apache Software Foundation יצרה אותו",
]


def back(hebrew):
    return hebrew[::-1]


VISUAL = [
    f".{back('חזרו הדייגים מן הים')} ({back('בערך')}) 1998 {back('בשנת')}",
    f"!{back('הותקן בהצלחה')} Apache Web Server {back('שרת')}",
    f"{back('שקלים לכל אדם')} 12.50 :{back('המחיר')}",
    f"{back('יצרה אותו')} Apache Software Foundation",
]


def page(lines, title=""):
    return f"<title>{title}</title><p>Plain English, 1 (2).<p><font>{'<br>'.join(lines)}</font>"


@pytest.mark.parametrize("label", ["iso-8859-8", "windows-1255", "cp862", "utf-8"])
@pytest.mark.parametrize("lines", [VISUAL, LINES], ids=["visual", "logical"])
def test_reading_order_in_any_encoding(label, lines):
    found = extract(page(lines).encode(label), content_type=f"text/html; charset={label}")
    assert found.text == "\n".join(["Plain English, 1 (2).\n", *LINES])


@pytest.mark.parametrize("title", ["ברוכים הבאים", "שרת המחיר"], ids=["final forms", "known words"])
@pytest.mark.parametrize("step", [1, -1])
def test_a_title_is_in_reading_order_however_it_was_stored(title, step):
    assert extract(page(VISUAL, title[::step]).encode("iso8859-8")).title == title


def test_a_line_in_reading_order_stays_so_in_a_visual_page():
    lines = [*VISUAL * 5, "ברוכים הבאים לכולם"]
    assert extract(page(lines).encode("iso8859-8")).text.endswith(f"{LINES[-1]}\n{lines[-1]}")


def test_an_abbreviation_does_not_turn_a_text_round():
    assert extract("ראו עמ 5 ועמ 7".encode()).text == "ראו עמ 5 ועמ 7"


def test_markdown_keeps_its_marks():
    link = f'<a href="http://a.test/b">{back("חזרו הדייגים")}</a> {back("בבוקר")}'
    markup = f"<h1>{VISUAL[0]}</h1><ul><li>{back('מן הים')} {link}<li><b>{VISUAL[2]}</b></ul>"
    assert extract(markup.encode("iso8859-8"), markdown=True).text.splitlines() == [
        f"# {LINES[0]}",
        "",
        "- בבוקר [חזרו הדייגים](http://a.test/b) מן הים",
        f"- **{LINES[2]}**",
    ]
