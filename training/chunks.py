"""Samples by the million, made in other processes while this one trains."""

import gc
import multiprocessing
from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import TypeVar

from training import texts
from training.usage import LANGUAGES

T = TypeVar("T")
Make = Callable[[texts.Library, str, int], list[T]]

CHUNK = 1 << 17  # samples made at a time, each chunk from a seed of its own
WORKERS = 2  # making a sample takes longer than learning from it


def chunks(make: Make[T], folder: Path, seed: str, count: int) -> Iterator[list[T]]:
    with multiprocessing.Pool(WORKERS, gc.disable) as pool:
        jobs = (pool.apply_async(_make, (make, folder, f"{seed} {each}")) for each in range(count))
        under_way = deque(islice(jobs, WORKERS + 1))  # more would only fill the memory
        while under_way:
            under_way.extend(islice(jobs, 1))
            yield under_way.popleft().get()


def _make(make: Make[T], folder: Path, seed: str) -> list[T]:
    gc.collect()  # what the last chunk left behind
    library = texts.load(folder, tuple(LANGUAGES))
    gc.freeze()
    return make(library, seed, CHUNK)
