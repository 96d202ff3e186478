"""Builds the C modules: finds Embree, and compiles the lane code once for each instruction set.

EMBREE_ROOT names a folder that holds Embree's include/ and lib/. GTLAB_INSTRUCTION_SETS, a
comma-separated list, leaves out the other sets for a quicker development build, and GTLAB_OPTIMISE
replaces -O3.
"""

import os
import platform
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

KERNELS = "csrc/kernels/kernels.c"

# csrc/kernels/dispatch.c tests the processor for the same features.
AVX2 = ["-mavx2", "-mfma", "-mbmi", "-mbmi2", "-mpopcnt"]
INSTRUCTION_SETS = {"baseline": []}
if platform.machine().lower() in ("x86_64", "amd64"):
    INSTRUCTION_SETS["avx2"] = AVX2
    INSTRUCTION_SETS["avx512"] = [*AVX2, "-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl"]
if wanted := os.environ.get("GTLAB_INSTRUCTION_SETS"):
    INSTRUCTION_SETS = {name: INSTRUCTION_SETS[name] for name in wanted.split(",")}

# The bits must not depend on what the optimiser chooses to fuse or reorder.
FLAGS = [os.environ.get("GTLAB_OPTIMISE", "-O3"), "-std=c11"]
FLAGS += ["-ffp-contract=off", "-fno-math-errno", "-fno-strict-aliasing"]
FLAGS += ["-fvisibility=hidden", "-Wall", "-Wextra", "-Wshadow"]


def find_embree() -> tuple[Path, int]:
    """The folder that holds Embree, and its major version."""
    named = os.environ.get("EMBREE_ROOT")
    for root in [named] if named else [sys.base_prefix, "/usr/local", "/opt/homebrew", "/usr"]:
        for version in (4, 3):
            if Path(root, f"include/embree{version}/rtcore.h").is_file():
                return Path(root), version
    if Path(sys.base_prefix, "conda-meta").is_dir():
        command = "conda install -c conda-forge embree"
    elif sys.platform == "darwin":
        command = "brew install embree"
    elif Path("/etc/fedora-release").exists():
        command = "sudo dnf install embree-devel"
    else:
        command = "sudo apt-get install libembree-dev"
    where = f" in EMBREE_ROOT={named}" if named else ""
    sys.exit(
        f"gtlab needs Embree 3.13 or 4, and found none{where}. Install it with:\n\n    {command}\n"
    )


class Build(build_ext):
    """Compiles in parallel, with one object of the kernels for each instruction set."""

    def build_extension(self, extension: Extension) -> None:
        root, version = find_embree()
        macros = [("GTLAB_EMBREE", str(version))]
        macros += [(f"GTLAB_HAS_{name}", "1") for name in INSTRUCTION_SETS]
        flags = [*FLAGS, "-isystem", np.get_include(), "-isystem", sysconfig.get_path("include")]
        folders = []
        if root != Path("/usr"):
            flags += ["-isystem", str(root / "include")]
            folders = [str(root / name) for name in ("lib", "lib64") if (root / name).is_dir()]

        def compile_one(source: str, folder: str, more: list[str]) -> str:
            output = str(Path(self.build_temp, folder))
            return self.compiler.compile(
                [source], output, macros, ["csrc"], extra_postargs=flags + more
            )[0]

        has_kernels = KERNELS in extension.sources
        sets = INSTRUCTION_SETS.items() if has_kernels else ()
        jobs = [(KERNELS, name, [f"-DINSTRUCTION_SET={name}", *more]) for name, more in sets]
        jobs += [(source, "", []) for source in extension.sources if source != KERNELS]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            objects = list(pool.map(lambda job: compile_one(*job), jobs))
        self.compiler.link_shared_object(
            objects,
            self.get_ext_fullpath(extension.name),
            libraries=[f"embree{version}", "m"] if has_kernels else ["m"],
            library_dirs=folders,
            runtime_library_dirs=folders,
        )


def extension(name: str, *folders: str) -> Extension:
    sources = [path.as_posix() for f in folders for path in sorted(Path("csrc").glob(f"{f}/*.c"))]
    headers = [path.as_posix() for path in sorted(Path("csrc").rglob("*.h"))]
    return Extension(f"gtlab.{name}", sources, depends=headers)


setup(
    ext_modules=[
        extension(
            "_core",
            "kernels",
            "math",
            "film",
            "scene/**",
            "truth/**",
            "techniques",
            "probes",
            "python",
        ),
        extension("_mesh_files", "formats", "python/mesh_files"),
    ],
    cmdclass={"build_ext": Build},
)
