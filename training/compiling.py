"""Compiles the trainer's own hot loops, against the kernel's declarations."""

from pathlib import Path

from Cython.Build import cythonize
from setuptools import Distribution, Extension

from training.models import ROOT


def compile_batches(scratch: Path) -> None:
    source = str(ROOT / "training" / "batches.py")
    extension = Extension(
        "training.batches", [source], extra_compile_args=["-O3", "-fno-math-errno"]
    )
    modules = cythonize(
        [extension], include_path=[str(ROOT / "src")], build_dir=str(scratch), quiet=True
    )
    command = Distribution({"ext_modules": modules}).get_command_obj("build_ext")
    command.build_lib, command.build_temp = str(ROOT), str(scratch)
    command.ensure_finalized()
    command.run()
