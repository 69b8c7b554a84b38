"""`ungarble.repair` beside `ftfy.fix_encoding`: what each restores, harms and costs.

News sentences, on which nothing was trained or tuned, are garbled without loss by each chain and
must come back exactly. Clean sentences and their distinct words must not change. Times are CPU
time, the least of several runs.
"""

import json
import random

import ftfy

import ungarble
from benchmarks.cases import DATA, news
from benchmarks.measuring import microseconds
from tests.mojibake.garbling import clean_strings, garblings, short_cases
from training.writing import write

TOOLS = {"ungarble": ungarble.repair, "ftfy": ftfy.fix_encoding}
EACH = 1000
WESTERN, DOS = ("cp1252",), ("cp1252", "cp437")
FOR_UTF8 = (
    "cp1252", "latin-1", "cp1250", "cp1251", "mac_roman", "cp437", "koi8_r", "cp866", "gbk",
    "cp932", "cp950",
)  # fmt: skip
# encoding: (languages, what it is read as)
LEGACY = {
    "gbk": ("zh", DOS),
    "cp950": ("zh-Hant", DOS),
    "cp932": ("ja", (*DOS, "gbk")),
    "cp949": ("ko", DOS),
    "cp1251": ("ru uk bg be mk sr", ("cp1252", "koi8_r")),
    "koi8_r": ("ru", ("cp1252", "cp1251")),
    "cp866": ("ru", ("cp1251",)),
    "cp1253": ("el", WESTERN),
    "cp1255": ("he", WESTERN),
    "cp1256": ("ar fa", WESTERN),
    "cp874": ("th", WESTERN),
    "cp1250": ("cs hr hu pl ro sk sl", WESTERN),
    "cp1254": ("tr", WESTERN),
    "cp1257": ("lt lv", WESTERN),
    "cp1252": ("de fr es sv", ("latin-1",)),
}


def garbled_news(lines):
    """{chain: [(mojibake, text)]}"""
    everything = [line for language in sorted(lines) for line in lines[language]]
    pools = {("utf-8", read_as): everything for read_as in FOR_UTF8}
    for actual, (languages, wrong) in LEGACY.items():
        pool = [line for language in languages.split() for line in lines[language]]
        pool = [write(line, actual).decode(actual) for line in pool]
        pools |= {(actual, read_as): pool for read_as in wrong}
    cases = {}
    for chain, pool in pools.items():
        drawn = random.Random(str(chain)).sample(pool, min(len(pool), 4 * EACH))
        cases[chain] = [(each, text) for text in drawn for _, each in garblings(text, [chain])][
            :EACH
        ]
    return cases


def row(title, count, cell):
    print(f"| {title} | {count:,} | {' | '.join(map(cell, TOOLS.values()))} |")


def heading(title):
    print(f"\n| {title} | Cases | {' | '.join(TOOLS)} |\n|---|---|---|---|")


def restored(title, pairs):
    def cell(tool):
        return f"{sum(tool(garbled) == text for garbled, text in pairs) / len(pairs):.1%}"

    row(title, len(pairs), cell)


def changed(title, texts):
    row(title, len(texts), lambda tool: str(sum(tool(text) != text for text in texts)))


def timed(title, texts):
    row(title, len(texts), lambda tool: f"{microseconds(tool, texts):,.1f}")


def main():
    lines = news()
    sentences = [line for language in sorted(lines) for line in lines[language]]
    cases = garbled_news(lines)
    rows = (DATA / "mojibake.jsonl").read_text("utf-8").split("\n")
    shared = [(each["garbled"], each["text"]) for each in map(json.loads, filter(None, rows))]

    heading("Restored")
    restored("mojibake.jsonl", [pair for pair in shared if pair[0] != pair[1]])
    restored("file names, tags and short phrases", [case[1:] for case in short_cases()])
    for (actual, read_as), pairs in cases.items():
        restored(f"sentences, {actual} read as {read_as}", pairs)

    heading("Clean text changed")
    changed("mojibake.jsonl", [text for garbled, text in shared if garbled == text])
    changed("sentences", sentences)
    words = {word for line in sentences for word in line.split() if not word.isascii()}
    changed("distinct words and names outside ASCII", sorted(words))
    changed("formulae, drawings, faces and other odd strings", clean_strings())

    heading("µs a call")
    timed("clean sentences", sentences[::5])
    timed("UTF-8 read as windows-1252", [garbled for garbled, _ in cases["utf-8", "cp1252"]])
    for title, is_utf8 in (("UTF-8 read as any page", True), ("legacy read as another", False)):
        chosen = [pairs for chain, pairs in cases.items() if (chain[0] == "utf-8") == is_utf8]
        timed(title, [garbled for pairs in chosen for garbled, _ in pairs[:100]])
    document = "\n".join(garbled for garbled, _ in cases["utf-8", "cp1251"]) + "\n"
    for copies in (1, 10):
        timed(f"a garbled text of {len(document) * copies:,} characters", [document * copies])


if __name__ == "__main__":
    main()
