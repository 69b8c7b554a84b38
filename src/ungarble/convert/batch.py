"""Many files, several at a time, with their outcomes in order.

Threads suffice: the table loop, detection's scans and all waiting for the disk release the GIL.
"""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import IO

from ungarble.charsets.registry import Charset
from ungarble.convert.backups import Journal
from ungarble.convert.choosing import Siblings
from ungarble.convert.delivery import Sink
from ungarble.convert.job import HELD_WHOLE, Job
from ungarble.convert.outcome import Outcome
from ungarble.convert.project import Project
from ungarble.convert.source import Source
from ungarble.convert.tasks import Task, failure
from ungarble.transcode.settings import Settings

# More would only wait for the disk or the GIL, and each may hold 12 MB of a page.
MOST_THREADS = 3
TASKS_AHEAD = 64


class _Cancelled(Exception):
    pass


class Batch:
    """`on_progress` is told of each further number of bytes done, from any thread."""

    def __init__(
        self,
        settings: Settings,
        sink: Sink,
        on_progress: Callable[[int], object] = lambda size: None,
        *,
        journal: Journal | None = None,
        project: Project | None = None,
    ) -> None:
        self.settings = settings
        self._sink = sink
        self.project = project or Project()
        self._siblings = Siblings()
        self._journal = journal or Journal()
        self._on_progress = on_progress
        self._is_cancelled = False

    def run(self, planned: list[Task | Outcome], threads: int | None = None) -> Generator[Outcome]:
        """A doubtful file waits for the others, whose encodings may settle it."""
        self.project.expect(task.name for task in planned if isinstance(task, Task))
        if len(planned) == 1 or self.settings.source:
            yield from self._each_alone(planned, threads, self.settings)
            return
        # A guess is the last resort, so the first try makes none.
        alone = self.settings._replace(guess=False)
        with closing(self._each_alone(planned, threads, alone)) as first_try:
            outcomes: Iterator[Outcome] = first_try
            knows_all = False
            for task in planned:
                outcome = next(outcomes)
                if isinstance(task, Task) and outcome.readings:
                    if not knows_all and task.destination is None and not alone.dry_run:
                        # A stream has its files in order, but they can be looked at beforehand.
                        deque(self._each_alone(planned, 1, alone._replace(dry_run=True)), 0)
                    elif not knows_all:
                        outcomes = iter(list(outcomes))
                    knows_all, siblings = True, self._siblings.of(task.name)
                    outcome = self.convert(task._replace(size=0), siblings=siblings)
                yield outcome

    def _each_alone(
        self, planned: list[Task | Outcome], threads: int | None, settings: Settings
    ) -> Generator[Outcome]:
        threads = threads or min(os.cpu_count() or 1, MOST_THREADS)
        finish = partial(self._finish, settings)
        if threads > 1 and sum(map(self._gains_by_thread, planned)) > 1:
            return self._in_threads(planned, threads, finish)
        return (finish(each) for each in planned)

    def convert(
        self,
        task: Task,
        stream: IO[bytes] | Source | None = None,
        *,
        settings: Settings | None = None,
        siblings: Sequence[Charset] = (),
    ) -> Outcome:
        """One task. Only a failure of the sink is raised, since that ends the run."""
        reported = 0

        def report(done: int) -> None:
            nonlocal reported
            if self._is_cancelled:
                raise _Cancelled
            if done > reported:
                self._on_progress(done - reported)
                reported = done

        destination = task.destination or self._sink
        job = Job(
            task.name,
            destination,
            settings or self.settings,
            self._journal,
            within=task.within,
            opens=task.opens,
            project=self.project,
            siblings=siblings,
            on_progress=report,
        )
        try:
            outcome = job.run(stream)
        except OSError as error:
            if self._sink.has_failed:
                raise
            outcome = failure(task.name, error)
        if job.found:
            self._siblings.add(outcome, job.found)
        self._on_progress(max(task.size - reported, 0))
        return outcome

    def _gains_by_thread(self, task: Task | Outcome) -> bool:
        """A stream needs its files in order, and a small dry run is all under the GIL."""
        if isinstance(task, Outcome):
            return False
        return task.size > HELD_WHOLE if self.settings.dry_run else task.destination is not None

    def _in_threads(
        self,
        planned: Iterable[Task | Outcome],
        threads: int,
        finish: Callable[[Task | Outcome], Outcome],
    ) -> Generator[Outcome]:
        from concurrent.futures import ThreadPoolExecutor

        pool = ThreadPoolExecutor(threads)
        pending: deque[Callable[[], Outcome]] = deque()
        try:
            for each in planned:
                if isinstance(each, Task) and self._gains_by_thread(each):
                    pending.append(pool.submit(finish, each).result)
                else:
                    pending.append(partial(finish, each))
                if len(pending) > TASKS_AHEAD:
                    yield pending.popleft()()
            while pending:
                yield pending.popleft()()
        finally:
            self._is_cancelled = True
            pool.shutdown(cancel_futures=True)
            self._is_cancelled = False

    def _finish(self, settings: Settings, each: Task | Outcome) -> Outcome:
        return each if isinstance(each, Outcome) else self.convert(each, settings=settings)
