"""The shipped models: how each is built, and stamped with a digest of all that made it.

A model is current while its stamp equals the digest of the checkout: of its trainer and all that
imports from `training`, the pinned sources, the product's code that it is fitted to, and the
models before it. Comments and docstrings do not count.
"""

import ast
import gc
import hashlib
import importlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ungarble.kernel import model_file

ROOT = Path(__file__).resolve().parent.parent
PACKAGE = ROOT / "src/ungarble"
PINS = ROOT / "training/sources/pins.tsv"


class Model(NamedTuple):
    path: str
    trainer: str
    """A module in `training` with a function `train(folder of text)`, which gives the sections."""
    fitted_to: tuple[str, ...] = ()
    after: tuple[str, ...] = ()


_NETWORK = ("kernel/features.py", "kernel/network.py", "kernel/structs.pxd")
# In the order in which they are built.
MODELS = {
    "characters": Model("language/characters.bin", "plausibility"),
    "languages": Model(
        "language/languages.bin", "language_head", (*_NETWORK, "language/network.py")
    ),
    "encodings": Model("kernel/model.bin", "encoding_head", (*_NETWORK, "kernel/validity.py")),
    "pairs": Model("detection/pairs.bin", "pair_tables"),
    "rescorer": Model(
        "detection/rescorer.bin",
        "rescorer",
        ("detection/rescorer.py", "detection/costs.py"),
        ("characters", "encodings", "pairs"),
    ),
    "mojibake": Model(
        "mojibake/model.bin",
        "mojibake",
        ("mojibake/vocabulary.py", "mojibake/structs.pxd"),
        ("characters", "encodings"),
    ),
    "unreadable": Model(
        "mojibake/unreadable.bin", "unreadable", ("mojibake/unreadable.py",), ("characters",)
    ),
}


def is_current(name: str) -> bool:
    try:
        return model_file.read(MODELS[name].path).get("stamp") == stamp(name)
    except (OSError, ValueError):
        return False


def build(name: str, folder: Path) -> None:
    gc.disable()  # millions of small, acyclic objects
    made_from = stamp(name)
    sections = importlib.import_module(f"training.{MODELS[name].trainer}").train(folder)
    # Replaced, not overwritten: running programs have the old file mapped.
    path = PACKAGE / MODELS[name].path
    path.with_suffix(".new").write_bytes(model_file.pack(sections | {"stamp": made_from}))
    path.with_suffix(".new").replace(path)


def stamp(name: str) -> bytes:
    model = MODELS[name]
    paths = sorted(_imported(ROOT / f"training/{model.trainer}.py", set()))
    digest = hashlib.sha256()
    for path in (*paths, PINS, *(PACKAGE / each for each in model.fitted_to)):
        digest.update("\n".join(_code(path)).encode())
    for earlier in model.after:
        digest.update(stamp(earlier))
    return digest.hexdigest().encode()


def _imported(path: Path, found: set[Path]) -> set[Path]:
    """`path`, and every module in `training` that it leads to."""
    found.add(path)
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module and node.module.startswith("training"):
            base = ROOT / node.module.replace(".", "/")
            for each in (base, *(base / alias.name for alias in node.names)):
                if (module := each.with_suffix(".py")).is_file() and module not in found:
                    _imported(module, found)
    return found


def _code(path: Path) -> Iterator[str]:
    """The lines that count. Unlike a syntax tree, they are the same in every version of Python."""
    text = path.read_text("utf-8")
    docstrings = {
        number
        for node in (ast.walk(ast.parse(text)) if path.suffix == ".py" else ())
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        for number in range(node.lineno, (node.end_lineno or node.lineno) + 1)
    }
    for number, line in enumerate(text.split("\n"), 1):
        if number not in docstrings and line.strip() and not line.lstrip().startswith("#"):
            yield line.partition("  # ")[0]
