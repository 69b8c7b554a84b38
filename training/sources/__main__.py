"""Build the training text and rewrite training/SOURCES.md."""

import argparse
from pathlib import Path

from training.sources.build import build_text
from training.sources.credits import render_credits
from training.sources.download import fetch_packages


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training.sources", description=__doc__)
    parser.add_argument("cache", type=Path, help="folder for the packages and the text")
    cache = parser.parse_args().cache
    print(build_text(cache))
    credits = render_credits(fetch_packages(cache))
    (Path(__file__).parents[1] / "SOURCES.md").write_text(credits, encoding="utf-8")


if __name__ == "__main__":
    main()
