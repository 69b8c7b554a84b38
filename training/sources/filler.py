"""Real ASCII lines to put around text: code, markup and settings."""

import random
import re
from collections.abc import Iterator
from itertools import chain, islice, zip_longest
from pathlib import Path

from training.sources.catalogue import SOURCES
from training.sources.download import regular_files
from training.sources.readers import read_lines

FILLER_KINDS = ("code", "markup", "config")
_BUDGET = 2_000_000
# Many short excerpts vary more than a few whole files.
_LINES_A_FILE = 200
_PRINTABLE_LINE = re.compile(r"[\t -~]{1,400}")


def _paths(packages: Path, kind: str) -> Iterator[Path]:
    """A file of each format in turn, so that the commonest format does not crowd out the rest."""
    formats = []
    for source in SOURCES:
        for pattern in source.filler.get(kind, ()):
            paths = [p for name in source.packages for p in regular_files(packages / name, pattern)]
            random.Random(pattern).shuffle(paths)
            formats.append(paths)
    return filter(None, chain.from_iterable(zip_longest(*formats)))


def gather_filler(packages: Path, kind: str) -> Iterator[str]:
    size = 0
    for path in _paths(packages, kind):
        printable = filter(_PRINTABLE_LINE.fullmatch, map(str.rstrip, read_lines(path)))
        for line in islice(printable, _LINES_A_FILE):
            size += len(line) + 1
            if size > _BUDGET:
                return
            yield line
