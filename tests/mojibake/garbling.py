"""Makes mojibake, and reads the model-written cases beside this file."""

from pathlib import Path

from ungarble.charsets import decoding
from ungarble.charsets.registry import BY_NAME

FOR_UTF8 = ("cp1252", "latin-1", "cp1251", "cp1250", "mac_roman", "cp437", "gbk", "cp932", "cp950")
FOR_LEGACY = {
    **dict.fromkeys(("gbk", "cp950", "cp932", "euc_jp", "cp949"), ("cp1252", "cp437", "gbk")),
    "cp1251": ("cp1252", "koi8_r", "cp866"),
    "koi8_r": ("cp1252", "cp1251"),
    "cp866": ("cp1251", "cp437"),
    "cp1252": ("cp1251", "cp437"),
    "utf-8": (),
}


def misread(text, actual, read_as):
    """As a browser would show it. Raises UnicodeError if that loses anything."""
    data = text.encode(actual)
    if read_as in BY_NAME:
        return decoding.decode(data, BY_NAME[read_as], "strict")
    return data.decode(read_as)


def garblings(text, chains):
    """(chain, mojibake) for each chain that changes the text and loses nothing."""
    for chain in chains:
        try:
            if (garbled := misread(text, *chain)) != text:
                yield chain, garbled
        except UnicodeError:
            continue


def clean_strings():
    return [line.replace("\\n", "\n") for line in _lines("clean.txt")]


def short_cases():
    """(chain, mojibake, text) for file names, tags and short phrases."""
    for line in _lines("garbled.tsv"):
        encodings, text = line.split("\t")
        chains = [("utf-8", read_as) for read_as in FOR_UTF8]
        for actual in encodings.split():
            chains += [(actual, read_as) for read_as in FOR_LEGACY.get(actual, ("cp1252",))]
        for chain, garbled in garblings(text, chains):
            yield chain, garbled, text


def _lines(name):
    lines = Path(__file__).with_name(name).read_text("utf-8").split("\n")
    return [line for line in lines if line and not line.startswith("# ")]
