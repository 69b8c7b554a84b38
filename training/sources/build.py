"""Write the folder of training text."""

import shutil
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from training.sources import pins
from training.sources.catalogue import PYTHON_PACKAGES
from training.sources.download import fetch_packages
from training.sources.filler import FILLER_KINDS, gather_filler
from training.sources.languages import LANGUAGES, Language
from training.sources.names import gather_names
from training.sources.screening import Screen
from training.sources.sentences import english_lines, gather_sentences
from training.sources.words import english_words, gather_words

# Each worker indexes the packages and reads all the English again, so more gain little.
_WORKERS = 2


def build_text(cache: Path, is_pinned: bool = True) -> Path:
    """Fetch the packages into `cache`, write `cache/text` and return it.

    `<tag>.txt` has a sentence a line, `<tag>.words` has `word<TAB>frequency`, `names.txt` has
    `tag<TAB>name`, and `ascii-<kind>.txt` has filler. A file that exists is kept only if the
    text is pinned, since nothing else would show that it is out of date.
    """
    pinned = pins.read() if is_pinned else {}
    packages = fetch_packages(cache, pinned)
    text = cache / "text"
    if not is_pinned:
        shutil.rmtree(text, ignore_errors=True)
    text.mkdir(exist_ok=True)
    with ProcessPoolExecutor(_WORKERS) as pool:
        jobs = [pool.submit(_write_names, packages, text)]
        jobs += [pool.submit(_write_filler, packages, text, kind) for kind in FILLER_KINDS]
        jobs += [pool.submit(_write_language, packages, text, each) for each in LANGUAGES.values()]
        for job in jobs:
            job.result()
    if is_pinned and pins.digest_of_text(text) != pinned[pins.TEXT].sha256:
        versions = ", ".join(f"{name}=={pinned[name].version}" for name, _, _ in PYTHON_PACKAGES)
        raise pins.PinError(f"{text} is not the pinned text, which was made with {versions}")
    return text


def _write_names(packages: Path, text: Path) -> None:
    path = text / "names.txt"
    if not path.exists():
        _write_lines(path, (f"{tag}\t{name}" for tag, name in gather_names(packages)))


def _write_filler(packages: Path, text: Path, kind: str) -> None:
    path = text / f"ascii-{kind}.txt"
    if not path.exists():
        _write_lines(path, gather_filler(packages, kind))


def _write_language(packages: Path, text: Path, language: Language) -> None:
    sentences_path, words_path = text / f"{language.tag}.txt", text / f"{language.tag}.words"
    if sentences_path.exists() and words_path.exists():
        return
    screen = Screen(language, english_lines(packages), english_words(language.tag))
    lines = gather_sentences(packages, language, screen)
    words = gather_words(packages, language, lines)
    _write_lines(sentences_path, lines)
    _write_lines(words_path, (f"{word}\t{frequency:.3g}" for word, frequency in words))


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    """All or nothing, since a file's presence marks it as done."""
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{line}\n" for line in lines)
    partial.replace(path)
