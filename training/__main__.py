"""Rebuild the shipped models: `python -m training [--cache DIR] [--only detection|mojibake]`."""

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

from training import compiling, gate, plausibility, samples, texts
from training.classes import rule_sections
from training.sources import build_text
from training.usage import LANGUAGES
from ungarble.kernel import model_file

T = TypeVar("T")

CHUNK = 1 << 17  # samples made at a time, each chunk from a seed of its own
ENCODING_CHUNKS, LANGUAGE_CHUNKS, LABEL_CHUNKS = 96, 40, 8
STARTED = time.monotonic()


def _make(
    make: Callable[[texts.Library, str, int], list[T]], folder: Path, name: str, number: int
) -> list[T]:
    return make(texts.load(folder, tuple(LANGUAGES)), f"{name} {number}", CHUNK)


def _announce(step: str) -> None:
    print(f"{time.monotonic() - STARTED:5.0f} s  {step}", flush=True)


def _detection(folder: Path, cache: Path) -> dict[str, bytes]:
    compiling.compile_batches(cache / "build")
    from training import encoding_head, label_weights, language_head  # need the compiled loops

    with multiprocessing.Pool(1, gc.disable) as pool:

        def chunks(
            make: Callable[[texts.Library, str, int], list[T]], name: str, count: int
        ) -> Iterator[list[T]]:
            _announce(name)
            return pool.imap(partial(_make, make, folder, name), range(count))

        sections = dict(rule_sections())
        made = chunks(samples.make_samples, "encodings", ENCODING_CHUNKS)
        sections |= encoding_head.train(made, ENCODING_CHUNKS * CHUNK)
        spoken = chunks(language_head.make_samples, "languages", LANGUAGE_CHUNKS)
        sections |= language_head.train(spoken, LANGUAGE_CHUNKS * CHUNK)
        made = chunks(samples.make_samples, "labels", LABEL_CHUNKS)
        sections |= label_weights.fit(sections, (sample for chunk in made for sample in chunk))
    return sections


def _mojibake(folder: Path) -> dict[str, bytes]:
    library = texts.load(folder, tuple(LANGUAGES))
    _announce("plausibility")
    sections = plausibility.train(library)
    _announce("gate")
    return sections | gate.train(library, sections["characters"])


def _save(sections: dict[str, bytes], path: Path) -> None:
    # Replaced, not overwritten: running programs have the old file mapped.
    fresh = path.with_suffix(".new")
    fresh.write_bytes(model_file.pack(sections))
    fresh.replace(path)
    _announce(f"{path.stat().st_size:,} bytes")


def main() -> None:
    package = compiling.ROOT / "src/ungarble"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, default=compiling.ROOT / ".cache")
    parser.add_argument("--only", choices=("detection", "mojibake"))
    parser.add_argument("--output", type=Path, default=package / "kernel/model.bin")
    parser.add_argument("--mojibake-output", type=Path, default=package / "language/characters.bin")
    arguments = parser.parse_args()
    folder = build_text(arguments.cache)
    gc.disable()  # millions of small, acyclic objects
    if arguments.only != "mojibake":
        _save(_detection(folder, arguments.cache), arguments.output)
    if arguments.only != "detection":
        _save(_mojibake(folder), arguments.mojibake_output)


if __name__ == "__main__":
    main()
