import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.command_line import COMMAND
from tests.corpus.samples import files_in, write_archives
from ungarble.corpus import CorpusError, build, runners

ARCHIVES = 10


@pytest.fixture(scope="module")
def crawl(tmp_path_factory):
    return write_archives(tmp_path_factory.mktemp("scale") / "crawl", ARCHIVES, 250)


@pytest.fixture(scope="module")
def expected(crawl):
    build(crawl, crawl.parent / "out", jobs=1)
    return files_in(crawl.parent / "out")


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.002)
    return found


def finished(out):
    return list(out.glob("shards/*.tally"))


def test_a_pool_gives_the_same_files(crawl, expected, out, monkeypatch):
    monkeypatch.setattr(runners, "WORTH_A_POOL_BYTES", 0)
    progress = []
    build(crawl, out, jobs=2, progress=lambda *each: progress.append(each))
    assert files_in(out) == expected
    size = sum(path.stat().st_size for path in crawl.iterdir())
    assert progress[-1] == ("reading", size, size)


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_a_stopped_pool_ends_and_resumes(crawl, expected, out, name):
    script = (
        "from ungarble.corpus import runners; runners.WORTH_A_POOL_BYTES = 0\n"
        "from ungarble.cli.main import main; raise SystemExit(main())"
    )
    command = [sys.executable, "-c", script, "corpus", crawl, "-o", out, "--jobs", "2"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        wait_for(lambda: finished(out))
        process.send_signal(getattr(signal, name))
        _, errors = process.communicate(timeout=30)  # the pipe closes with the last worker
    assert b"Traceback" not in errors
    stamps = {path: path.stat().st_mtime_ns for path in finished(out)}
    assert len(stamps) < ARCHIVES
    subprocess.run([*COMMAND, "corpus", crawl, "-o", out], check=True, capture_output=True)
    assert files_in(out) == expected
    assert {path: path.stat().st_mtime_ns for path in stamps} == stamps


def test_dask_gives_the_same_files_though_a_worker_is_killed(crawl, expected, tmp_path, out):
    distributed = pytest.importorskip("distributed")
    card = tmp_path / "scheduler.json"
    with ExitStack() as stack:

        def start(role, *options):
            command = [
                sys.executable,
                "-m",
                "dask",
                role,
                "--host",
                "127.0.0.1",
                "--no-dashboard",
                "--dashboard-address",
                "127.0.0.1:0",
                "--scheduler-file",
                card,
                *options,
            ]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", "0")
        victim, _ = (start("worker", "--no-nanny", "--nthreads", "1") for _ in range(2))
        wait_for(lambda: card.exists() and card.read_text().endswith("}"))
        address = json.loads(card.read_text())["address"]
        with distributed.Client(address) as client:
            client.wait_for_workers(2, timeout=60)
        with ThreadPoolExecutor(1) as thread:
            run = thread.submit(build, crawl, out, scheduler=address)
            wait_for(lambda: finished(out) and len(list(out.glob(".unfinished/*"))) == 2)
            victim.kill()
            assert len(finished(out)) < ARCHIVES
            run.result(timeout=60)
    assert files_in(out) == expected


def test_a_scheduler_that_is_no_address(crawl, out):
    pytest.importorskip("distributed")
    with pytest.raises(CorpusError, match="cannot reach a Dask scheduler"):
        build(crawl, out, scheduler="nonsense://")
