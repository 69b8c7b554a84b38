"""Gather one language's sentences from every source."""

import random
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from training.sources.catalogue import SOURCES, Files, Source
from training.sources.cleaning import clean_sentences
from training.sources.download import regular_files
from training.sources.languages import Language, tag_of_locale
from training.sources.screening import Screen

# No one work may set a language's vocabulary.
_MOST_BYTES_A_SOURCE = 1_000_000
_FORTUNE_INDEX_SUFFIX = ".dat"


@cache
def _paths_by_language(package: Path, files: Files) -> dict[str | None, list[Path]]:
    before, _, after = files.pattern.partition("{}")
    prefix, suffix = before.rpartition("/")[2], re.split(r"[/*]", after)[0]
    locale_in_name = re.compile(f"{re.escape(prefix)}(.+?){re.escape(suffix or '/')}")
    locale_depth = -1 - after.count("/")
    found = defaultdict(list)
    for path in regular_files(package, files.pattern.replace("{}", "*")):
        match = locale_in_name.match(path.parts[locale_depth] + "/")
        locale = files.locale or (match[1] if match else "")
        if path.suffix != _FORTUNE_INDEX_SUFFIX:
            found[tag_of_locale(locale)].append(path)
    return dict(found)


def passages(packages: Path, source: Source, kinds: Iterable[Files], tag: str) -> Iterator[str]:
    for files in kinds:
        for name in source.packages:
            for path in _paths_by_language(packages / name, files).get(tag, ()):
                yield from files.reader(path)


def _sentences(packages: Path, source: Source, tag: str) -> Iterator[str]:
    """In a random order of passages, so that stopping early still samples the whole work."""
    distinct = list(dict.fromkeys(passages(packages, source, source.text, tag)))
    random.Random(tag).shuffle(distinct)
    for passage in distinct:
        yield from clean_sentences(passage)


@cache
def english_lines(packages: Path) -> frozenset[str]:
    """Every English sentence, to recognise those that a translator left as they were."""
    return frozenset(line for source in SOURCES for line in _sentences(packages, source, "en"))


def gather_sentences(packages: Path, language: Language, screen: Screen) -> list[str]:
    """Distinct, screened and shuffled sentences, within the language's budget."""
    lines: dict[str, None] = {}
    size = 0
    for source in SOURCES:
        limit = min(language.budget, size + _MOST_BYTES_A_SOURCE)
        for line in _sentences(packages, source, language.tag):
            if line not in lines and screen.accepts(line):
                lines[line] = None
                size += len(line.encode()) + 1
                if size >= limit:
                    break
        if size >= language.budget:
            break
    shuffled = list(lines)
    random.Random(language.tag).shuffle(shuffled)
    return shuffled
