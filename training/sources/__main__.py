"""Build the training text from its pinned sources, or pin those of today."""

import argparse
from importlib import metadata
from pathlib import Path

from training.sources import pins
from training.sources.build import build_text
from training.sources.catalogue import PYTHON_PACKAGES, SOURCES
from training.sources.credits import render_credits
from training.sources.download import pin_of


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training.sources", description=__doc__)
    parser.add_argument("cache", type=Path, help="folder for the packages and the text")
    parser.add_argument("--pin", action="store_true", help="rewrite pins.tsv and SOURCES.md")
    arguments = parser.parse_args()
    text = build_text(arguments.cache, is_pinned=not arguments.pin)
    print(text)
    if arguments.pin:
        names = (name for source in SOURCES for name in source.packages)
        pinned = {name: pin_of(arguments.cache / "packages" / name) for name in names}
        pinned |= {name: pins.Pin(metadata.version(name), "-") for name, _, _ in PYTHON_PACKAGES}
        pins.write(pinned | {pins.TEXT: pins.Pin("-", pins.digest_of_text(text))})
        (Path(__file__).parents[1] / "SOURCES.md").write_text(render_credits(pinned), "utf-8")


if __name__ == "__main__":
    main()
