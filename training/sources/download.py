"""Fetch and unpack Debian packages without installing them."""

import shutil
import subprocess
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from training.sources.catalogue import SOURCES
from training.sources.pins import Pin, PinError, digest


def fetch_packages(cache: Path, pinned: Mapping[str, Pin]) -> Path:
    """Return a folder with a subfolder for each package, fetching those that it lacks.

    A package that is not `pinned` is taken in today's version.
    """
    packages = cache.resolve() / "packages"
    names = [name for source in SOURCES for name in source.packages]
    if missing := [name for name in names if not (packages / name).is_dir()]:
        # Work apart and rename at the end, so that an interrupted run leaves no half package.
        staging = packages / ".staging"
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir(parents=True)
        wanted = [f"{name}={pinned[name].version}" if name in pinned else name for name in missing]
        if subprocess.run(["apt-get", "download", "-qq", *wanted], cwd=staging).returncode:
            raise PinError("apt cannot fetch every package; is `apt-get update` done?")
        with ThreadPoolExecutor(2) as pool:
            for unpacked in pool.map(_unpack, sorted(staging.glob("*.deb"))):
                unpacked.rename(packages / unpacked.name)
        shutil.rmtree(staging)
    for name in names:
        if name in pinned and pin_of(packages / name) != pinned[name]:
            raise PinError(f"{packages / name} is not the pinned {name} {pinned[name].version}")
    return packages


def _unpack(archive: Path) -> Path:
    folder = archive.with_name(archive.name.partition("_")[0])
    subprocess.run(["dpkg-deb", "--raw-extract", archive, folder], check=True)
    (folder / "DEBIAN" / "sha256").write_text(digest(archive), "ascii")
    return folder


def pin_of(package: Path) -> Pin:
    control = (package / "DEBIAN" / "control").read_text("utf-8")
    sha256 = (package / "DEBIAN" / "sha256").read_text("ascii")
    return Pin(control.partition("\nVersion:")[2].split()[0], sha256)


def regular_files(package: Path, pattern: str) -> list[Path]:
    """Matching files in a fixed order. Links are left out: they may point outside the package."""
    return sorted(p for p in package.glob(pattern) if p.is_file() and not p.is_symlink())
