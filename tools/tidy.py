"""Runs clang-tidy on each C file, and so on every header, as set up in .clang-tidy."""

import platform
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from os import cpu_count, environ
from pathlib import Path

import numpy as np

from gtlab._core import EMBREE_VERSION

FLAGS = [
    "-std=c11",
    "-Icsrc",
    f"-DGTLAB_EMBREE={EMBREE_VERSION[0]}",
    "-DGTLAB_HAS_baseline",
    "-DPy_LIMITED_API=0x030A0000",
    "-DINSTRUCTION_SET=tidy",
]
FLAGS += (
    ["-Wall", "-Wextra", "-mavx2", "-mfma", "-DGTLAB_HAS_avx2"]
    if platform.machine() == "x86_64"
    else []
)
for folder in (
    np.get_include(),
    sysconfig.get_path("include"),
    f"{environ.get('EMBREE_ROOT', sys.base_prefix)}/include",
):
    FLAGS += ["-isystem", folder]


def check(source: Path) -> bool:
    tool = Path(sys.executable).with_name("clang-tidy")
    result = subprocess.run([tool, "--quiet", source, "--", *FLAGS], capture_output=True, text=True)
    print(result.stdout, result.stderr if result.returncode else "", sep="", end="")
    return result.returncode == 0


if __name__ == "__main__":
    with ThreadPoolExecutor(cpu_count()) as pool:
        sys.exit(0 if all(list(pool.map(check, sorted(Path("csrc").rglob("*.c"))))) else 1)
