"""URL lists, folders and WARC files to clean UTF-8 text, with a report."""

from ungarble.corpus.building import Summary, build
from ungarble.corpus.layout import read_rows
from ungarble.corpus.storage import CorpusError

__all__ = ["CorpusError", "Summary", "build", "read_rows"]
