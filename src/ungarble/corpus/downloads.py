"""Fetch each URL once: its bytes go to raw/, and then a line goes to the journal."""

import asyncio
import json
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from typing import Any, BinaryIO

from ungarble.corpus import layout, storage
from ungarble.corpus.documents import Fault, http_fault
from ungarble.corpus.extraction import leads_of
from ungarble.corpus.layout import Folder
from ungarble.corpus.shards import Download
from ungarble.fetch.client import FetchError
from ungarble.fetch.crawler import Crawler, Outcome, RobotsError
from ungarble.fetch.options import FetchOptions
from ungarble.fetch.url_lists import has_scheme, identity, without_credentials

_NO_ADDRESS = Fault("fetch", "not a web address; put # before a line that is a comment")


def download(
    urls: Iterable[str],
    folder: Folder,
    fetch_options: FetchOptions,
    retry_failed: bool,
    on_progress: Callable[[int, int], object],
) -> dict[str, Download]:
    """What became of each URL, now or in an earlier run."""
    keys = {url: layout.digest(identity(url)) for url in urls}
    with open(folder.path(layout.JOURNAL), "a+b") as journal:
        known = _read_journal(journal, folder, retry_failed)
        wanted = {key: url for url, key in keys.items() if key not in known and has_scheme(url)}
        total = len(wanted)

        def record(url: str, outcome: Outcome) -> None:
            key = keys[url]
            known[key] = _saved(url, key, outcome, folder)
            line = {"format": layout.FORMAT, "key": key} | _as_entry(known[key])
            journal.write(json.dumps(line).encode() + b"\n")
            journal.flush()
            del wanted[key]
            on_progress(total - len(wanted), total)

        if wanted:
            _fetch_all(list(wanted.values()), fetch_options, record)
    unasked = Download("", fault=_NO_ADDRESS)
    return {
        url: known.get(key, unasked)._replace(url=without_credentials(url))
        for url, key in keys.items()
    }


def _fetch_all(
    urls: list[str], fetch_options: FetchOptions, record: Callable[[str, Outcome], None]
) -> None:
    fetching = Crawler(fetch_options, leads_of).fetch_all(urls, record)
    if asyncio._get_running_loop() is None:
        asyncio.run(fetching)
    else:  # a notebook has a loop running in this thread
        with ThreadPoolExecutor(1) as thread:
            thread.submit(asyncio.run, fetching).result()


def _read_journal(journal: BinaryIO, folder: Folder, retry_failed: bool) -> dict[str, Download]:
    journal.seek(0)
    known, line = {}, b"\n"
    for line in journal:
        try:
            entry = json.loads(line)
            known[entry["key"]] = _from_entry(entry)
        except (ValueError, LookupError, TypeError):  # torn by a kill, so its URL is still to do
            continue
    if not line.endswith(b"\n"):
        journal.write(b"\n")
    return {
        key: each
        for key, each in known.items()
        if not (retry_failed and any(part.fault for part in (each, *each.frames)))
        and (each.raw_file is None or os.path.exists(folder.path(each.raw_file)))
    }


def _as_entry(download: Download) -> dict[str, Any]:
    return download._asdict() | {"frames": [_as_entry(frame) for frame in download.frames]}


def _from_entry(entry: dict[str, Any]) -> Download:
    fields = {name: entry[name] for name in Download._fields if name != "frames"}
    fields["fault"] = entry["fault"] and Fault(*entry["fault"])
    return Download(**fields, frames=tuple(map(_from_entry, entry.get("frames", ()))))


def _saved(url: str, key: str, outcome: Outcome, folder: Folder) -> Download:
    url, now = without_credentials(url), datetime.now(UTC).isoformat(timespec="seconds")
    if isinstance(outcome, FetchError):
        fault = Fault("robots" if isinstance(outcome, RobotsError) else "fetch", str(outcome))
        return Download(url, fault=fault, time=now)
    raw_file = layout.raw_file(url, key)
    storage.write(folder.path(raw_file), outcome.body)
    return Download(
        url,
        outcome.url,
        outcome.status,
        outcome.header("Content-Type"),
        outcome.header("Content-Language"),
        raw_file,
        http_fault(outcome.status, outcome.reason),
        now,
        tuple(
            _saved(url, f"{key}-{number}", frame, folder)
            for number, frame in enumerate(outcome.frames, 1)
        ),
    )
