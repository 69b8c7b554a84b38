"""A whole run: plan, fetch, make the shards that are missing, then the index and the report."""

import os
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import ungarble
from ungarble.corpus import contexts as concordances
from ungarble.corpus import copies, layout, parquet, planning, report, runners, shards, storage
from ungarble.corpus.documents import Fault, RowOptions, file_fault
from ungarble.corpus.layout import Folder, Manifest
from ungarble.corpus.planning import Input
from ungarble.corpus.rows import as_line
from ungarble.corpus.runners import CorpusTask
from ungarble.corpus.shards import Download, Shard, Unreadable
from ungarble.corpus.storage import CorpusError
from ungarble.corpus.tally import Tally
from ungarble.fetch.options import FetchOptions
from ungarble.fetch.url_lists import without_credentials

Path = str | os.PathLike[str]
# Called with a stage ("fetching" counts URLs; "reading" and "converting", bytes), done and total.
OnProgress = Callable[[str, int, int], object]

# Past this, a second copy of the rows in one file is more of a burden than a help.
LARGEST_INDEX_BYTES = 2 * 1024**3
_ERRORS_SHOWN = 5


@dataclass(frozen=True)
class Summary:
    """Counts for the whole corpus, earlier runs included, and where its files are."""

    documents: int  # the rows that are not skipped
    failed: int
    unfetched: int  # the failures that `retry_failed` would try again
    doubtful: int
    overruled: int
    encodings: dict[str, int]  # the commonest first
    languages: dict[str, int]
    errors: dict[str, str]  # a few of the failures: the address or path, and the cause
    index: str | None  # None where the rows are only in the shards
    report: str
    skipped: int  # images, scripts, redirects and the like
    truncated: int
    matches: int | None  # of the pattern of contexts, if there is one


def build(
    inputs: Path | Iterable[Path],
    output: Path,
    *,
    urls: Path | Iterable[Path] = (),
    archive_root: Path | None = None,
    main: bool = False,
    markdown: bool = False,
    repair: bool = False,
    contexts: str | None = None,
    txt: bool = False,
    parquet: bool = False,
    sharded: bool = False,
    language: str | None = None,
    encodings: Iterable[str] | None = None,
    delay: float = FetchOptions.delay,
    per_host: int = FetchOptions.per_host,
    retries: int = FetchOptions.retries,
    timeout: float = FetchOptions.timeout,
    max_bytes: int = FetchOptions.max_bytes,
    obey_robots: bool = True,
    headers: Mapping[str, str] | Iterable[tuple[str, str]] = (),
    user_agent: str = FetchOptions.user_agent,
    ca_file: Path | None = None,
    retry_failed: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: OnProgress | None = None,
) -> Summary:
    """Add URLs, URL lists, files, folders and WARC files to the corpus in the folder `output`.

    `urls` names files that are certainly URL lists. The keywords are the options of `ungarble
    corpus`. A bad input becomes a row; CorpusError and OSError mean that the run cannot go on.
    """
    if encodings is not None:
        encodings = (encodings,) if isinstance(encodings, str) else tuple(encodings)
    ungarble.detect(b"", language=language, encodings=encodings)  # a bad hint fails here, once
    if jobs is not None and jobs < 1:
        raise ValueError(f"jobs must be 1 or more, not {jobs}")
    if not os.fspath(output):
        raise ValueError("the name of the output folder is empty")
    if contexts is not None:
        concordances.compiled(contexts)
    run = _Run(
        Folder(storage.absolute(os.fspath(output))),
        RowOptions(main, markdown, repair, txt, language, encodings, max_bytes),
        FetchOptions(
            *(delay, per_host, retries, timeout, max_bytes, obey_robots),
            headers=tuple(headers.items() if isinstance(headers, Mapping) else headers),
            user_agent=user_agent,
            ca_file=None if ca_file is None else os.path.abspath(ca_file),
        ),
        None if archive_root is None else os.fspath(archive_root),
        contexts,
        retry_failed,
        parquet,
        sharded,
        jobs or runners.usable_cores(),
        scheduler,
        progress or (lambda stage, done, total: None),
    )
    try:
        return run.build(_names(inputs), _names(urls))
    except OSError as error:
        if storage.is_remote(root := run.folder.root):  # whose errors seldom say where
            cause = file_fault(error).message
            raise CorpusError(f"cannot use {without_credentials(root)}: {cause}") from error
        raise


def _names(paths: Path | Iterable[Path]) -> list[str]:
    return [
        os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)
    ]


@dataclass(frozen=True)
class _Run:
    folder: Folder
    options: RowOptions
    fetch_options: FetchOptions
    archive_root: str | None
    contexts: str | None
    retry_failed: bool
    wants_parquet: bool
    wants_shards: bool
    jobs: int
    scheduler: str | None
    progress: OnProgress

    def build(self, inputs: list[str], lists: list[str]) -> Summary:
        self._check_extras()
        before = self.folder.read_manifest()  # a stranger's folder is refused unlocked
        if self.contexts and not before.contexts:
            self.folder.check_free(layout.CONTEXTS, layout.CONTEXT_COUNTS)
        context = planning.Locations(self.folder.root, self.fetch_options, self.archive_root)
        sources = planning.plan(inputs, lists, context, before.sources)
        with storage.locked(self.folder.path(layout.LOCK)):
            return self._update(self.folder.read_manifest(), sources)

    def _update(self, before: Manifest, sources: list[Input]) -> Summary:
        if not self.folder.has(layout.MANIFEST):
            self.folder.write_manifest(before)
        kept = self._kept(before, sources)
        downloads = self._download([url for source in sources for url in source.urls])
        planned = {source.key: source.shards(downloads) for source in sources}
        names = {key: [shard.name for shard in each] for key, each in planned.items()}
        listed = {key: each for key, each in (kept | names).items() if each}
        manifest = Manifest(listed, contexts=self.contexts or before.contexts)
        unique = {shard.name: shard for each in planned.values() for shard in each}
        to_do = [
            shard
            for shard in unique.values()
            if not shards.is_done(shard, self.options, self.folder)
        ]
        is_changed = bool(to_do) or manifest.shards != before.shards or not before.finished
        if is_changed:
            self._make_shards(to_do, before, manifest)
        return self._finish(manifest, is_changed)

    def _check_extras(self) -> None:
        """Before the work, not after hours of it."""
        if self.wants_parquet:
            parquet.library()
        self._run("reading", [])

    def _kept(self, before: Manifest, sources: list[Input]) -> dict[str, list[str]]:
        """The finished shards of earlier runs. An input that they left half done gets a row."""
        named = {source.key for source in sources}
        if before.finished:
            self._check_shards({key: before.sources[key] for key in before.sources.keys() - named})
            return before.sources
        kept = {
            key: [name for name in names if shards.head_of(name, self.folder)]
            for key, names in before.sources.items()
        }
        fault = Fault("file", "an earlier run did not finish this input; name it again")
        sources[-1].items += [
            Unreadable(key, fault)
            for key, names in before.sources.items()
            if kept[key] != names and key not in named
        ]
        return kept

    def _check_shards(self, earlier: dict[str, list[str]]) -> None:
        """The index is made anew from the shards, and may by now be the only copy of their rows."""
        for key, names in earlier.items():
            if key != planning.UNOPENED and not all(shards.head_of(n, self.folder) for n in names):
                raise CorpusError(
                    f"{self.folder.path('shards')} has lost the rows of {key}; "
                    "name that input too, or choose another folder"
                )

    def _download(self, urls: list[str]) -> dict[str, Download]:
        if not urls:
            return {}
        if storage.is_remote(self.folder.root):
            raise CorpusError("fetched pages need an output folder on this machine; give -o one")
        from ungarble.corpus.downloads import download  # aiohttp is slow to import

        on_progress = partial(self.progress, "fetching")
        return download(urls, self.folder, self.fetch_options, self.retry_failed, on_progress)

    def _make_shards(self, to_do: list[Shard], before: Manifest, manifest: Manifest) -> None:
        self.folder.write_manifest(manifest)
        dropped = set(before.shards) - set(manifest.shards)
        # Here and not in the tasks, since a document may move from one shard to another.
        for name in dropped | {shard.name for shard in to_do}.intersection(before.shards):
            shards.discard(name, self.folder)
        tasks = [
            CorpusTask(
                partial(shards.process, shard, self.options, self.fetch_options, self.folder),
                shard.size,
            )
            for shard in to_do
        ]
        self._run("reading", tasks)

    def _run(self, stage: str, tasks: Sequence[CorpusTask]) -> None:
        done, total = 0, sum(task.size for task in tasks)

        def on_bytes(size: int) -> None:
            nonlocal done
            done += size
            self.progress(stage, done, total)

        if self.scheduler is None:
            runners.run_locally(tasks, on_bytes, self.jobs)
        else:
            runners.run_on_dask(tasks, on_bytes, self.scheduler)

    def _finish(self, manifest: Manifest, is_changed: bool) -> Summary:
        folder = self.folder
        groups = self._tallies(manifest)
        sizes = {name: self._size(layout.rows_of(name)) for name in manifest.shards}
        has_index = not self.wants_shards and sum(sizes.values()) <= LARGEST_INDEX_BYTES
        if is_changed or not has_index:
            folder.remove(layout.INDEX, layout.PARQUET_INDEX)
        if has_index and not folder.has(layout.INDEX):
            self._write_index(manifest)
        if self.wants_parquet:
            self._write_parquet(sizes, has_index)
        whole = Tally()
        for tally in groups.values():
            whole.merge(tally)
        concordance = None
        if is_changed or self.contexts or not folder.has(layout.REPORT):
            folder.remove(layout.REPORT, layout.COPIES)
            if manifest.contexts:
                folder.write_manifest(manifest)  # which owns the files from here on
                rows = folder.rows(map(layout.rows_of, manifest.shards))
                concordance = concordances.write(manifest.contexts, rows, list(groups), folder)
            links = copies.of_files(report.listed_rows(groups), folder)
            page = report.render(os.path.basename(folder.root), whole, groups, concordance, links)
            with folder.replacing(layout.REPORT) as file:
                file.write(page.encode())
        manifest = replace(manifest, index=layout.INDEX if has_index else None, finished=True)
        if manifest != folder.read_manifest():
            folder.write_manifest(manifest)
        folder.remove(layout.SCRATCH)
        return _summary(whole, folder, has_index, concordance.matches if concordance else None)

    def _tallies(self, manifest: Manifest) -> dict[str, Tally]:
        groups: dict[str, Tally] = defaultdict(Tally)
        for name in manifest.shards:
            group, tally = shards.read_tally(name, self.folder)
            groups[group].merge(tally)
        return groups

    def _size(self, name: str) -> int:
        return storage.describe(self.folder.path(name)).size

    def _write_index(self, manifest: Manifest) -> None:
        with self.folder.replacing(layout.INDEX) as index:
            for name in manifest.shards:
                if shards.head_of(name, self.folder).get("fields") == len(layout.FIELDS):
                    with self.folder.open(layout.rows_of(name)) as rows:
                        shutil.copyfileobj(rows, index)
                else:  # from an earlier release
                    index.writelines(map(as_line, self.folder.rows([layout.rows_of(name)])))

    def _write_parquet(self, sizes: dict[str, int], has_index: bool) -> None:
        tables = (
            [(layout.INDEX, layout.PARQUET_INDEX, sum(sizes.values()))]
            if has_index
            else [(layout.rows_of(name), layout.parquet_of(name), sizes[name]) for name in sizes]
        )
        tasks = [
            CorpusTask(partial(parquet.convert, rows, target, self.folder), size)
            for rows, target, size in tables
            if not self.folder.has(target)
        ]
        self._run("converting", tasks)


def _summary(whole: Tally, folder: Folder, has_index: bool, matches: int | None) -> Summary:
    concerns, labels = whole.counts["concern"], whole.counts["labels"]
    failures = whole.listed["failed"]
    return Summary(
        documents=whole.documents,
        failed=concerns["failed"],
        unfetched=whole.counts["urls"]["failed"],
        doubtful=concerns["doubtful"],
        overruled=labels["wrong"] + labels["conflict"],
        encodings=dict(whole.counts["encoding"].most_common()),
        languages={tag: count for tag, count in whole.counts["language"].most_common() if tag},
        errors={row["url"] or row["source"]: row["error"] for row in failures[:_ERRORS_SHOWN]},
        index=folder.path(layout.INDEX) if has_index else None,
        report=folder.path(layout.REPORT),
        skipped=concerns["skipped"],
        truncated=whole.counts["text"]["truncated"],
        matches=matches,
    )
