"""A folder of `pg_dump -Fd` has one label for all its files, so all change or none."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection
from contextlib import closing
from typing import IO

from ungarble.charsets.registry import Charset
from ungarble.containers.compressed import plain_name
from ungarble.containers.container import Budget
from ungarble.convert import inside
from ungarble.convert.cells import Mender
from ungarble.convert.outcome import Outcome
from ungarble.tables.pg_folder import CONTENTS, Contents, Rows
from ungarble.tables.table import Table, Unsafe
from ungarble.transcode.settings import Settings


class DumpFolder:
    """It is tried as a whole before any of it is written. `taken` are the paths of the run."""

    def __init__(self, folder: str, settings: Settings, taken: Collection[str]) -> None:
        self.company: list[Charset] | None = None
        self.verdict: Outcome | None = None
        """What becomes of each of its files, if they are not to be converted."""
        self._folder = folder
        try:
            with open(os.path.join(folder, CONTENTS), "rb") as file:
                self._contents = Contents(file, None, Budget(0))
            self._try(settings, taken)
        except (Unsafe, OSError) as error:
            self.verdict = Outcome(folder, "failed", reason=getattr(error, "strerror", str(error)))

    def opener(self, name: str) -> Callable[[IO[bytes], Budget], Table] | None:
        """None for a file that is no text, such as a large object."""
        if (name := os.path.basename(plain_name(name))) == CONTENTS:
            return lambda file, budget: Contents(file, None, budget)
        if (copy := self._contents.copies.get(name)) is None:
            return None
        return lambda file, budget: Rows(file, budget, self._contents.client, copy)

    def _try(self, settings: Settings, taken: Collection[str]) -> None:
        names = [name for name in os.listdir(self._folder or os.curdir) if self.opener(name)]
        paths = [os.path.join(self._folder, name) for name in names]
        if len(names) != len(self._contents.copies) + 1:
            raise Unsafe("files of this dump are missing, or packed by lz4; make it again with -Z0")
        if not (settings.dry_run or set(paths) <= set(taken)):
            raise Unsafe("the files of this dump must change together; name its whole folder")
        mender = self._pass(paths, settings)
        if (company := mender.second_thoughts()) is not None:
            self.company = company
            mender = self._pass(paths, settings)
        outcome = inside.of_parts(self._folder, list(mender.outcomes()))
        if not outcome.ok:
            self.verdict = outcome._replace(parts=(), readings=())
        elif settings.only_repairs and not outcome.repaired:
            self.verdict = Outcome(self._folder, "unchanged")

    def _pass(self, paths: list[str], settings: Settings) -> Mender:
        mender = Mender(self._folder, settings, self.company)
        for path in paths:
            opener = self.opener(path)
            with open(path, "rb") as file, closing(inside.leaves(path, file)) as leaves:
                assert opener is not None
                with opener(next(leaves).file, Budget(0)) as table:
                    table.read(mender)
        return mender
