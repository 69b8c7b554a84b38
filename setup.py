"""Compiles the kernel: every module that opens with a `# cython:` directive line."""

import os
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

SOURCE = Path("src")
# UNGARBLE_CHECKED=1 builds with bounds checks and AddressSanitizer, for the safety tests.
CHECKED = os.environ.get("UNGARBLE_CHECKED") == "1"
# UNGARBLE_ABI3=1 builds one wheel for every Python from 3.11 on, except free-threaded ones. It is
# slower: under the limited API each call builds a tuple, and no str can be filled in place.
ABI3 = os.environ.get("UNGARBLE_ABI3") == "1" and not sysconfig.get_config_var("Py_GIL_DISABLED")

if os.name == "nt":
    COMPILE, LINK = ["/O2"], []
elif CHECKED:
    COMPILE, LINK = ["-O0", "-g1", "-fsanitize=address"], ["-fsanitize=address"]
else:
    # Many builds of Python default to -O2, at which GCC leaves the kernel's loops scalar.
    LEVEL = [] if "-O0" in os.environ.get("CFLAGS", "") else ["-O3"]
    # Without -lm, `expf` and `logf` are bound to glibc's oldest and slowest versions.
    COMPILE, LINK = [*LEVEL, "-g0", "-fno-math-errno"], ["-lm"]
if ABI3:
    COMPILE += ["/FI" if os.name == "nt" else "-include", os.path.abspath("tools/abi3.h")]

EXTENSIONS = [
    Extension(
        ".".join(path.relative_to(SOURCE).with_suffix("").parts),
        [path.as_posix()],
        define_macros=[("Py_LIMITED_API", "0x030B0000")] if ABI3 else [],
        py_limited_api=ABI3,
        extra_compile_args=COMPILE,
        extra_link_args=LINK,
    )
    for path in sorted(SOURCE.rglob("*.py"))
    if path.read_bytes().startswith(b"# cython:")
]

if __name__ == "__main__":  # Cython's worker processes import this file too
    setup(
        ext_modules=cythonize(
            EXTENSIONS,
            build_dir="build/checked" if CHECKED else "build/c",
            include_path=[str(SOURCE)],
            nthreads=os.cpu_count(),
            quiet=True,
            compiler_directives={
                "boundscheck": CHECKED,
                "wraparound": False,
                "cdivision": True,
                "initializedcheck": False,
                "freethreading_compatible": True,
            },
        ),
        options={
            "bdist_wheel": {"py_limited_api": "cp311"} if ABI3 else {},
            "build_ext": {"parallel": os.cpu_count()},
        },
    )
