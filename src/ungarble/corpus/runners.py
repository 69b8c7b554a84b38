"""Three ways to run the same tasks: in this process, in a pool of processes, or on Dask."""

import os
import signal
import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ungarble.corpus.shards import OnBytes
from ungarble.corpus.storage import CorpusError, extra

if TYPE_CHECKING:
    from multiprocessing.connection import Connection
    from multiprocessing.sharedctypes import Synchronized

# Less input than this is done before a pool has started.
WORTH_A_POOL_BYTES = 4 * 1024 * 1024
_MOST_JOBS_ON_WINDOWS = 61  # that a pool can wait for
_PROGRESS_SECONDS = 0.2
_CONNECT_SECONDS = 10
_RESUME = "what is finished is kept, so run the same command again"

_bytes_done: "Synchronized[int]"  # in a process of the pool, its parent's counter


class CorpusTask(NamedTuple):
    run: Callable[[OnBytes], object]  # picklable, and safe to run twice
    size: int


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_locally(tasks: Sequence[CorpusTask], on_bytes: OnBytes, jobs: int) -> None:
    jobs = min(jobs, len(tasks), _MOST_JOBS_ON_WINDOWS if os.name == "nt" else jobs)
    if jobs > 1 and sum(task.size for task in tasks) >= WORTH_A_POOL_BYTES:
        # The largest first, so that no process is left alone with one at the end.
        _run_in_pool(sorted(tasks, key=lambda task: -task.size), on_bytes, jobs)
    else:
        for task in tasks:
            task.run(on_bytes)


def _run_in_pool(tasks: Sequence[CorpusTask], on_bytes: OnBytes, jobs: int) -> None:
    import multiprocessing  # these are slow to import
    from concurrent.futures import ProcessPoolExecutor, wait
    from concurrent.futures.process import BrokenProcessPool

    counter, reported = multiprocessing.Value("q", 0), 0
    stopped, stop = multiprocessing.Pipe(duplex=False)
    with stopped, stop, ProcessPoolExecutor(jobs, None, _start_worker, (counter, stopped)) as pool:
        try:
            for future in [pool.submit(task.run, _count_bytes) for task in tasks]:
                while True:
                    is_done = wait([future], _PROGRESS_SECONDS).done
                    reached = counter.get_obj().value  # a killed worker may hold the lock
                    on_bytes(reached - reported)
                    reported = reached
                    if is_done:
                        break
                future.result()
        except BrokenProcessPool as error:
            raise CorpusError(
                f"a worker process died, perhaps for lack of memory; {_RESUME} with fewer --jobs"
            ) from error
        except BaseException:
            stop.send(None)  # else the pool would first finish the shards that it has begun
            raise


def _start_worker(counter: "Synchronized[int]", stopped: "Connection") -> None:
    from multiprocessing import connection, parent_process

    global _bytes_done
    _bytes_done = counter
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers for all
    parent = parent_process()
    assert parent is not None

    def end_with_parent() -> None:
        connection.wait([stopped, parent.sentinel])
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()


def _count_bytes(size: int) -> None:
    with _bytes_done.get_lock():
        _bytes_done.value += size


def run_on_dask(tasks: Sequence[CorpusTask], on_bytes: OnBytes, scheduler: str) -> None:
    """Dask gives the task of a lost worker to another, which writes the same files."""
    distributed = extra("distributed", "dask", "a scheduler")
    if not tasks:
        return
    try:
        client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CorpusError(
            f"cannot reach a Dask scheduler at {scheduler}; "
            "give the address that `dask scheduler` prints"
        ) from error
    with client:
        sizes = {client.submit(task.run, _ignore, pure=False): task.size for task in tasks}
        for future in distributed.as_completed(sizes, loop=client.loop):
            try:
                future.result()
            except Exception as error:
                raise CorpusError(f"a task failed on Dask ({error}); {_RESUME}") from error
            on_bytes(sizes.pop(future))


def _ignore(size: int) -> None:
    """A worker on another machine has no way to report progress within a task."""
