import pytest

from ungarble.fetch.url_lists import looks_like_list, read_list, without_credentials

URLS = ["https://a.test/x?q=1,2;3", "http://пример.test/путь"]
A, B = URLS


@pytest.fixture
def saved(tmp_path):
    def save(text, name="urls.txt", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return str(tmp_path / name)

    return save


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1251"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_any_encoding_and_line_end(saved, encoding, end):
    assert read_list(saved(f"# Список страниц{end}{A}{end}{end}{B}", encoding=encoding)) == URLS


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", f"  {A}  # note\n\xa0\n{B}\tru\n"),
        ("a.txt", f'URL\n"{A}"\n<{B}>\n'),
        ("a.txt", f"- {A} the first\n2. {B}\n"),
        ("a.txt", f"{A}\nHTTPS://A.TEST:443/x?q=1,2;3#top\nпример.test/путь\n{B}"),
        ("a.csv", f'url\tnote\n{A}\t"two\nlines"\n{B}\tx\n'),
        ("a.csv", f'```csv\n{A}\t"stray\n{B}\tx\n```'),
        ("a.csv", f"url\n{A}\n{B}\n"),
        ("a.csv", f'site,address\na.test,"{A}"\n,\nsecond,{B}\n'),
        ("a.csv", f'sep=;\nurl;language\n"{A}";en\n{B};ru\n'),
    ],
)
def test_lists_as_people_keep_them(saved, name, text):
    assert read_list(saved(text, name)) == URLS
    assert looks_like_list(saved(text, name))


def test_a_missing_scheme_is_supplied_and_a_stray_line_kept(saved):
    text = "a.test\na.test/\n127.0.0.1:80/a b.html\nb.test:443\nsee also\n"
    expected = ["http://a.test", "http://127.0.0.1:80/a b.html", "https://b.test:443", "see also"]
    assert read_list(saved(text)) == expected


def test_a_password_needs_no_scheme(tmp_path):
    (path := tmp_path / "list.txt").write_text("me:pw@a.test/x\nmailto:me@a.test\n")
    assert read_list(str(path)) == ["http://me:pw@a.test/x", "mailto:me@a.test"]


@pytest.mark.parametrize("text", ["", "\0\1\2\0\0\0\3", f"Dear all,\nplease read\n{A}\nThanks"])
def test_documents_are_not_lists(saved, text):
    assert not looks_like_list(saved(text))


def test_credentials_are_dropped():
    assert without_credentials("http://me:p@ss@a.test/@b") == "http://a.test/@b"
    assert without_credentials("http://a.test/?u=http://c@d") == "http://a.test/?u=http://c@d"
    assert without_credentials("http://me:p/s#s@a.test/") == "http://a.test/"
    assert without_credentials("http://a.test:80/@b") == "http://a.test:80/@b"


def test_an_escaped_delimiter_makes_another_url(saved):
    urls = ["http://a.test/?s=a%2Fb", "http://a.test/?s=a/b"]
    assert read_list(saved("\n".join(urls))) == urls


@pytest.mark.parametrize(
    "text",
    [
        f"{A} 1.2.3.4 19990102030405 text/html 5\nhello\n" * 3,
        f"<{A}> <{B}> <{A}> .\n" * 3,
        '10.0.0.1 - - [date] "GET /"\nhost.example.com - - [date] "GET /"\n',
        "setup.py\nREADME.md\njohn.smith\n",
        f"A title\n{A}\nAnother title\n{B}\n",
        f"{A}\n" * 60 + "and then a long letter\n" * 60,
        f"#EXTM3U\n{A}\n",
    ],
    ids=["arc", "triples", "log", "names", "notes", "letter", "playlist"],
)
def test_nothing_is_fetched_from_what_is_not_plainly_a_list(saved, text):
    assert not looks_like_list(saved(text))


@pytest.mark.parametrize(
    "text", ["example.org\nwww.example.museum\nexample.pl/a", f"{A}\noops\n{B}"]
)
def test_bare_hosts_and_a_typo_are_still_a_list(saved, text):
    assert looks_like_list(saved(text))
