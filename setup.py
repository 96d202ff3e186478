"""Builds the C modules: finds Embree, and compiles the lane code once for each instruction set.

EMBREE_ROOT names a folder that holds Embree's include/ and lib/, or include/ and bin/ on Windows.
GTLAB_INSTRUCTION_SETS, a comma-separated list, leaves out the other sets for a quicker development
build, and GTLAB_OPTIMISE replaces -O3.
"""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

KERNELS = "csrc/kernels/kernels.c"
IS_X86 = sysconfig.get_platform().endswith(("x86_64", "amd64"))
# One wheel serves Python 3.10 and all later ones, but for the free-threaded builds.
STABLE_ABI = not sysconfig.get_config_var("Py_GIL_DISABLED")
# The headers of 3.12 and later make modules that an older Python may not run.
OLDEST_PYTHON = "cp310" if sys.version_info < (3, 12) else f"cp3{sys.version_info.minor}"

# csrc/kernels/dispatch.c tests the processor for the same features.
AVX2 = ["-mavx2", "-mfma", "-mbmi", "-mbmi2", "-mpopcnt"]
INSTRUCTION_SETS = {"baseline": []}
if IS_X86:
    INSTRUCTION_SETS["avx2"] = AVX2
    INSTRUCTION_SETS["avx512"] = [*AVX2, "-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl"]
if wanted := os.environ.get("GTLAB_INSTRUCTION_SETS"):
    INSTRUCTION_SETS = {name: INSTRUCTION_SETS[name] for name in wanted.split(",")}

# The bits must not depend on what the optimiser chooses to fuse or reorder.
FLAGS = [os.environ.get("GTLAB_OPTIMISE", "-O3"), "-std=c11"]
FLAGS += ["-ffp-contract=off", "-fno-math-errno", "-fno-strict-aliasing", "-fsigned-char"]
FLAGS += ["-fvisibility=hidden", "-Wall", "-Wextra", "-Wshadow"]


def find_embree() -> tuple[Path, int]:
    """The folder that holds Embree, and its major version."""
    named = os.environ.get("EMBREE_ROOT")
    usual = [sys.base_prefix, f"{sys.base_prefix}/Library", "/usr/local", "/opt/homebrew", "/usr"]
    for root in [named] if named else usual:
        for version in (4, 3):
            if Path(root, f"include/embree{version}/rtcore.h").is_file():
                return Path(root), version
    if Path(sys.base_prefix, "conda-meta").is_dir():
        command = "conda install -c conda-forge embree"
    elif sys.platform == "win32":
        command = "set EMBREE_ROOT=<the unzipped release from github.com/RenderKit/embree>"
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

    def run(self) -> None:
        # Python would load a module that was built for its own version in place of the new one.
        for folder in [self.build_lib, *(["."] if self.inplace else [])]:
            for module in Path(folder, "gtlab").glob(f"_*{sysconfig.get_config_var('EXT_SUFFIX')}"):
                module.unlink()
        super().run()

    def build_extension(self, extension: Extension) -> None:
        root, version = find_embree()
        flags = [*FLAGS, "-Icsrc", f"-DGTLAB_EMBREE={version}"]
        flags += [f"-DGTLAB_HAS_{name}" for name in INSTRUCTION_SETS]
        flags += ["-DPy_LIMITED_API=0x030A0000"] if STABLE_ABI else []
        flags += ["-isystem", np.get_include(), "-isystem", sysconfig.get_path("include")]
        flags += [] if root == Path("/usr") else ["-isystem", str(root / "include")]

        has_kernels = KERNELS in extension.sources
        sets = INSTRUCTION_SETS.items() if has_kernels else ()
        jobs = [(KERNELS, name, [f"-DINSTRUCTION_SET={name}", *more]) for name, more in sets]
        jobs += [(source, "", []) for source in extension.sources if source != KERNELS]

        def compile_one(source: str, folder: str, more: list[str]) -> str:
            return self.compile(source, Path(self.build_temp, folder), flags + more)

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            objects = list(pool.map(lambda job: compile_one(*job), jobs))
        module = Path(self.get_ext_fullpath(extension.name))
        self.link(objects, module, root, f"embree{version}" if has_kernels else None)

    def compile(self, source: str, folder: Path, flags: list[str]) -> str:
        """The path of the object."""
        return self.compiler.compile([source], str(folder), extra_postargs=flags)[0]

    def link(self, objects: list[str], module: Path, root: Path, embree: str | None) -> None:
        folders = [str(root / name) for name in ("lib", "lib64") if (root / name).is_dir()]
        folders = folders if embree and root != Path("/usr") else []
        self.compiler.link_shared_object(
            objects,
            str(module),
            libraries=[embree, "m"] if embree else ["m"],
            library_dirs=folders,
            runtime_library_dirs=folders,
        )


class WindowsBuild(Build):
    """Uses the Clang in the ziglang package, since Visual C has no vector extensions."""

    def zig(self, *words: str | Path) -> None:
        subprocess.run([sys.executable, "-m", "ziglang", *words], check=True)

    def clang(self, *words: str | Path) -> None:
        # Without a target, it would compile for this very processor.
        self.zig("cc", "-target", f"{'x86_64' if IS_X86 else 'aarch64'}-windows-gnu", *words)

    def compile(self, source: str, folder: Path, flags: list[str]) -> str:
        output = Path(folder, source).with_suffix(".obj")
        output.parent.mkdir(parents=True, exist_ok=True)
        self.clang("-c", source, "-o", output, "-g0", *flags)
        return str(output)

    def link(self, objects: list[str], module: Path, root: Path, embree: str | None) -> None:
        module.parent.mkdir(parents=True, exist_ok=True)
        python = "python3" if STABLE_ABI else "python{}{}t".format(*sys.version_info)
        libraries = [Path(sys.base_prefix, "libs", f"{python}.lib")]
        libraries += [self.carry(root, embree, module.parent)] if embree else []
        linked = Path(self.build_temp, module.name)  # The linker leaves other files beside it.
        self.clang("-shared", "-s", "-O2", *objects, *libraries, "-o", linked)
        shutil.copy(linked, module)

    def carry(self, root: Path, embree: str, package: Path) -> Path:
        """Copy Embree into the package, where Python looks for DLLs. Returns its import library.

        It gets a name of its own. Windows shares DLLs by name, and Mitsuba has an embree3.dll too.
        """
        shutil.copy(root / "bin" / f"{embree}.dll", package / "gtlab_embree.dll")
        content = (package / "gtlab_embree.dll").read_bytes()
        for threading in root.glob("bin/tbb*.dll"):
            if threading.name.encode() in content:
                shutil.copy(threading, package)
        headers = "".join(h.read_text("utf-8") for h in root.glob(f"include/{embree}/*.h"))
        names = re.findall(r"^RTC_\w*API\w* .*?(rtc\w+)\(", headers, re.MULTILINE)
        listing, library = (Path(self.build_temp, f"embree.{kind}") for kind in ("def", "lib"))
        listing.write_text("\n".join(["LIBRARY gtlab_embree.dll", "EXPORTS", *sorted(set(names))]))
        self.zig(
            "dlltool", "-m", "i386:x86-64" if IS_X86 else "arm64", "-d", listing, "-l", library
        )
        return library

    def copy_extensions_to_source(self) -> None:
        """For an editable install."""
        super().copy_extensions_to_source()
        for library in Path(self.build_lib, "gtlab").glob("*.dll"):
            shutil.copy(library, "gtlab")


def extension(name: str, *folders: str) -> Extension:
    sources = [path.as_posix() for f in folders for path in sorted(Path("csrc").glob(f"{f}/*.c"))]
    headers = [path.as_posix() for path in sorted(Path("csrc").rglob("*.h"))]
    return Extension(f"gtlab.{name}", sources, depends=headers, py_limited_api=STABLE_ABI)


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
    cmdclass={"build_ext": WindowsBuild if sys.platform == "win32" else Build},
    options={"bdist_wheel": {"py_limited_api": OLDEST_PYTHON}} if STABLE_ABI else {},
)
