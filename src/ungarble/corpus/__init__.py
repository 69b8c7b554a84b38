"""URL lists, folders and web archives to clean UTF-8 text, with a report.

`planning` cuts the inputs into shards. `shards` turns each into documents (from `archives`,
`downloads` or files) and each document into a row. `building` runs that, and then writes the index,
the contexts and the report. The rules that they keep:

- A bad input becomes a row, and never ends a run.
- Text that is not whole is marked so; text that may be wrong is an error.
- A shard appears whole or not at all, so a run can be stopped at any moment.
"""

from ungarble.corpus.building import Summary, build
from ungarble.corpus.extraction import Extract, extract
from ungarble.corpus.layout import read_rows
from ungarble.corpus.parquet import arrow_schema
from ungarble.corpus.storage import CorpusError

__all__ = ["CorpusError", "Extract", "Summary", "arrow_schema", "build", "extract", "read_rows"]
