"""Where a phrase may stand: in English prose, markup, code, a table, a mail or subtitles."""

from collections.abc import Callable
from random import Random

from training.texts import Library, Urn

TAGS = ("p", "td", "li", "b", "title", "font", "a", "h1", "span", "div", "option", "string")
ATTRIBUTES = ("", "", ' class="{}"', ' href="/{}.html"', " size=2", ' align="center"', ' id="{}"')
COMMENTS = ("# {}", "// {}", "/* {} */", '"{}"', "name = {}", 'msgstr "{}"', "'{}',", "rem {}")
MAIL_FIELDS = (
    "Subject: {}",
    "Subject: Re: {}",
    "From: {} <{user}@{host}.com>",
    'To: "{}" <{user}>',
)
MAIL_HEAD = (
    "Received: from {host}.net ([10.2.31.7]) by mail.{user}.com with SMTP id 4AB21",
    "Date: Tue, 14 May 2002 09:31:07 +0200",
    "Message-Id: <20020514.1881@{host}.org>",
    "To: {user}@{host}.com",
    "Reply-To: {user}@{host}.net",
    "MIME-Version: 1.0",
    "Content-Type: text/html",
    "Content-Transfer-Encoding: base64",
    "X-Mailer: {host} 5.0",
    "X-Priority: 3",
)
CELLS = ("{0}", "{0}", "{0} {1}", '"{0}"', "{1}", "{1}", "{1}.50", "2021-03-{1}", "item{1}", "")


def plain_word(rng: Random, library: Library) -> str:
    return library.english.words.draw(rng).encode("ascii", "ignore").decode()


def filler(rng: Random, library: Library, kind: str) -> str:
    lines = library.filler[kind]
    start = rng.randrange(len(lines))
    return "\n".join(lines[start : start + rng.choice((0, 1, 2, 4, 12))])


def english(rng: Random, library: Library, piece: str) -> str:
    lines = [library.plain_english.draw(rng) for _ in range(rng.choice((1, 1, 2, 4, 12)))]
    lines.insert(rng.randint(0, len(lines)), piece)
    return rng.choice(" \n").join(lines)


def markup(rng: Random, library: Library, piece: str) -> str:
    for _ in range(rng.randint(1, 3)):
        tag = rng.choice(TAGS)
        attribute = rng.choice(ATTRIBUTES).format(plain_word(rng, library))
        piece = f"<{tag}{attribute}>{piece}{rng.choice(('', '', '', ' ', '<br>'))}</{tag}>"
    if rng.random() < 0.3:
        head = f'<meta charset="{rng.choice(("utf-8", "iso-8859-1", "gb2312", "windows-1251"))}">'
        return f"<!DOCTYPE html><html><head>{head}</head><body>{piece}</body></html>"
    return f"{filler(rng, library, 'markup')}\n{piece}\n{filler(rng, library, 'markup')}"


def code(rng: Random, library: Library, piece: str) -> str:
    kind = rng.choice(("code", "config"))
    line = rng.choice((*COMMENTS, plain_word(rng, library) + "={}")).replace("{}", piece)
    return f"{filler(rng, library, kind)}\n{line}\n{filler(rng, library, kind)}"


def table(rng: Random, library: Library, piece: str) -> str:
    separator, words = rng.choice(",;;\t|"), piece.split(" ")
    rows = [[plain_word(rng, library) for _ in range(3)]] if rng.random() < 0.6 else []
    while words:
        count = rng.randint(1, 3)
        cell, words = " ".join(words[:count]), words[count:]
        cells = [str(rng.randrange(9999)), rng.choice((cell, cell, f'"{cell}"')), "12.50"]
        rows.append(rng.sample(cells, rng.randint(2, 3)))
    return "\r\n".join(map(separator.join, rows))


def one_cell(rng: Random, library: Library, piece: str) -> str:
    """A long table that is plain but for a word or two in one cell."""
    words = piece.split(" ")
    non_ascii = next((place for place, word in enumerate(words) if not word.isascii()), 0)
    start = max(non_ascii - rng.randrange(2), 0)
    cell = " ".join(words[start : start + rng.randint(non_ascii - start + 1, 3)])[:40]
    columns = rng.choices(CELLS, k=rng.randint(2, 6))
    rows = [
        [column.format(plain_word(rng, library).title(), rng.randrange(1000)) for column in columns]
        for _ in range(5)
    ]
    rng.choice(rows[1:])[rng.randrange(len(columns))] = cell
    separator = rng.choice(",,,;\t")
    lines = [separator.join(row) + "\r\n" for row in rows]
    return lines[0] * rng.choice((0, 3, 60)) + "".join(lines)


def mail(rng: Random, library: Library, piece: str) -> str:
    lines = rng.sample(MAIL_HEAD, rng.randint(2, len(MAIL_HEAD)))
    lines.insert(rng.randint(0, len(lines)), rng.choice(MAIL_FIELDS))
    head = "\n".join(lines).format(
        piece, user=plain_word(rng, library), host=plain_word(rng, library)
    )
    return f"{head}\n\n{english(rng, library, '')}"


def subtitle(rng: Random, library: Library, piece: str) -> str:
    return f"{rng.randrange(900)}\r\n00:12:04,310 --> 00:12:07,950\r\n{piece}\r\n\r\n"


def file_name(rng: Random, library: Library, piece: str) -> str:
    name = piece[:40].replace(" ", rng.choice(" _-"))
    return name + rng.choice((".txt", ".doc", ".pdf", ".jpg", ".mp3", "_2019.xls", "/", " (1).zip"))


def alone(rng: Random, library: Library, piece: str) -> str:
    return piece


Setting = Callable[[Random, Library, str], str]
SETTINGS: Urn[Setting] = Urn(
    {
        alone: 80,
        english: 3.5,
        markup: 6,
        code: 3,
        table: 3,
        one_cell: 1.5,
        mail: 2,
        subtitle: 1,
        file_name: 1.5,
    }.items()
)
# English is what most long, nearly plain documents are written in.
ENGLISH_SETTINGS: Urn[Setting] = Urn(
    {
        alone: 30,
        english: 27,
        markup: 24,
        code: 7,
        table: 4,
        one_cell: 14,
        mail: 6,
        subtitle: 1,
    }.items()
)
