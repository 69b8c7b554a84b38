"""Which way a file that has something inside takes: as a dump, a table or a container."""

from __future__ import annotations

import os
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING

from ungarble import containers, tables
from ungarble.containers.container import Budget
from ungarble.convert import inside
from ungarble.convert.inside import ConvertMember, Result
from ungarble.convert.outcome import Outcome
from ungarble.convert.project import Project
from ungarble.convert.source import Source
from ungarble.transcode.settings import Settings

if TYPE_CHECKING:
    from ungarble.convert.dump_folders import DumpFolder
    from ungarble.tables.dialects import Dialect


class Opening:
    """Of one file on disk, and shared by all that is nested in it."""

    def __init__(self, name: str, source: Source, settings: Settings, project: Project) -> None:
        self._budget = Budget(source.size)
        self._folder: DumpFolder | None = None
        if source.status and tables.is_in_dump_folder(name):
            from ungarble.convert import dump_folders

            place = os.path.dirname(name)
            make = partial(dump_folders.DumpFolder, place, settings, project.paths)
            key = place, settings.source, settings.dry_run, bool(settings.edit)
            self._folder = project.once(key, make)

    @property
    def is_of_a_dump_folder(self) -> bool:
        return self._folder is not None

    def read(
        self,
        name: str,
        source: Source,
        dialect: Dialect | None,
        settings: Settings,
        held: ExitStack,
        convert_member: ConvertMember,
    ) -> Result | None:
        """None if it is to be converted as text after all. The output lasts as long as `held`."""
        file, budget, folder = source.file, self._budget, self._folder
        kind, table = containers.identify(source.head), tables.identify(name, source.head)
        if (table or folder) and not settings.target.charset.is_utf8:
            return Result(Outcome(name, "skipped", reason="a table is only converted to UTF-8"))
        if folder:
            settings = settings._replace(only_repairs=False)  # that was settled for all its files
            if folder.verdict:
                return Result(folder.verdict._replace(input=name))
            if (opener := folder.opener(name)) is None:
                return Result(Outcome(name, "binary", reason="a large object"))
            if not kind:
                rows = partial(opener, file, budget)
                return inside.of_table(name, rows, settings, held, folder.company)
        elif dialect:
            return inside.of_dump(name, source, dialect, settings, held, budget)
        if table:
            path = name if source.status else None
            return inside.of_table(name, partial(table, file, path, budget), settings, held)
        assert kind is not None
        with budget.deeper():
            return inside.of_container(
                name, kind(file, name, budget), settings, held, convert_member
            )
