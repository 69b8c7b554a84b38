"""Rebuild the shipped model: `python -m training [--cache DIR] [--output FILE]`."""

import argparse
import gc
import multiprocessing
import os
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TypeVar

# One core makes samples while the other trains; and sums on one thread are repeatable.
os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

from training import compiling, samples, texts
from training.classes import rule_sections
from training.sources import build_text
from training.usage import LANGUAGES
from ungarble.content import model_file

T = TypeVar("T")

CHUNK = 1 << 17  # samples made at a time, each chunk from a seed of its own
ENCODING_CHUNKS, LANGUAGE_CHUNKS, LABEL_CHUNKS = 128, 40, 8


def _make(
    make: Callable[[texts.Library, str, int], list[T]], folder: Path, name: str, number: int
) -> list[T]:
    return make(texts.load(folder, tuple(LANGUAGES)), f"{name} {number}", CHUNK)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, default=compiling.ROOT / ".cache")
    parser.add_argument(
        "--output", type=Path, default=compiling.ROOT / "src/ungarble/content/model.bin"
    )
    arguments = parser.parse_args()
    started = time.monotonic()
    folder = build_text(arguments.cache)
    compiling.compile_batches(arguments.cache / "build")
    from training import encoding_head, label_weights, language_head  # need the compiled loops

    gc.disable()  # millions of small, acyclic objects
    with multiprocessing.Pool(1, gc.disable) as pool:

        def chunks(
            make: Callable[[texts.Library, str, int], list[T]], name: str, count: int
        ) -> Iterator[list[T]]:
            print(f"{time.monotonic() - started:5.0f} s  {name}", flush=True)
            return pool.imap(partial(_make, make, folder, name), range(count))

        sections = dict(rule_sections())
        made = chunks(samples.make_samples, "encodings", ENCODING_CHUNKS)
        sections |= encoding_head.train(made, ENCODING_CHUNKS * CHUNK)
        spoken = chunks(language_head.make_samples, "languages", LANGUAGE_CHUNKS)
        sections |= language_head.train(spoken, LANGUAGE_CHUNKS * CHUNK)
        made = chunks(samples.make_samples, "labels", LABEL_CHUNKS)
        sections |= label_weights.fit(sections, (sample for chunk in made for sample in chunk))
    # Replaced, not overwritten: running programs have the old file mapped.
    fresh = arguments.output.with_suffix(".new")
    fresh.write_bytes(model_file.pack(sections))
    fresh.replace(arguments.output)
    print(f"{time.monotonic() - started:5.0f} s  {arguments.output.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
