"""Fetch and unpack Debian packages without installing them."""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from training.sources.catalogue import SOURCES


def fetch_packages(cache: Path) -> Path:
    """Return a folder with a subfolder for each package, fetching those that it lacks."""
    packages = cache.resolve() / "packages"
    missing = [
        name for source in SOURCES for name in source.packages if not (packages / name).is_dir()
    ]
    if not missing:
        return packages
    # Work apart and rename at the end, so that an interrupted run leaves no half package.
    staging = packages / ".staging"
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir(parents=True)
    subprocess.run(["apt-get", "download", "-qq", *missing], cwd=staging, check=True)
    with ThreadPoolExecutor(2) as pool:
        for unpacked in pool.map(_unpack, sorted(staging.glob("*.deb"))):
            unpacked.rename(packages / unpacked.name)
    shutil.rmtree(staging)
    return packages


def _unpack(archive: Path) -> Path:
    folder = archive.with_name(archive.name.partition("_")[0])
    subprocess.run(["dpkg-deb", "--raw-extract", archive, folder], check=True)
    return folder


def package_version(package: Path) -> str:
    control = (package / "DEBIAN" / "control").read_text(encoding="utf-8")
    return control.partition("\nVersion:")[2].split()[0]


def regular_files(package: Path, pattern: str) -> list[Path]:
    """Matching files in a fixed order. Links are left out: they may point outside the package."""
    return sorted(p for p in package.glob(pattern) if p.is_file() and not p.is_symlink())
