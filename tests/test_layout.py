"""Each part may use only the parts below it. See docs/internals.md."""

import ast
import graphlib
import pickle
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from types import ModuleType

import pytest

import gtlab as gt

ROOT = Path(__file__).parents[1]

C_MAY_USE = {
    "math": "",
    "film": "math",
    "scene": "math",
    "formats": "",
    "probes": "math",
    "truth": "math scene film",
    "techniques": "math scene film",
    "kernels": "math scene film truth techniques",
}
PYTHON_MAY_USE = {
    "images": "",
    "scene": "images",
    "formats": "scene images",
    "executors": "images",
    "truth": "scene images executors",
    "techniques": "scene images",
    "measure": "scene images executors",
    "peers": "scene images",
    "probes": "scene images measure truth",
    "scenes": "scene probes",
    "evidence": "scene images executors truth measure peers techniques scenes",
    "reports": "scene images measure probes evidence",
}
OPEN_TO_ALL = {"arrays", "atomic", "checks", "console", "errors", "threads", "units", "version"}


def test_every_part_has_a_rule():
    assert {path.parent.name for path in ROOT.glob("csrc/*/*.[ch]")} == {*C_MAY_USE, "python"}
    assert {path.parent.name for path in ROOT.glob("gtlab/*/*.py")} == {*PYTHON_MAY_USE, "cli"}


def test_no_folder_holds_more_than_18_source_files():
    files = [path for top in ("csrc", "gtlab", "tests") for path in (ROOT / top).rglob("*")]
    counts = Counter(path.parent for path in files if path.suffix in (".c", ".h", ".py"))
    assert not {folder: count for folder, count in counts.items() if count > 18}


def test_includes_point_down():
    for part, allowed in C_MAY_USE.items():
        for path in (ROOT / "csrc" / part).rglob("*.[ch]"):
            text = path.read_text("utf-8")
            assert set(re.findall(r'#include "(\w+)/', text)) <= {part, *allowed.split()}, path
            assert "Python.h" not in text, path


def test_the_simple_estimator_shares_nothing_that_estimates():
    for path in (ROOT / "csrc/truth/simple").glob("*.h"):
        text = path.read_text("utf-8")
        assert set(re.findall(r'#include "truth/([\w.]+)', text)) <= {"simple", "work.h"}, path
        assert path.name == "scene_access.h" or '#include "scene/' not in text, path
        assert not re.search(r"\b(sample_(cone|cosine|disc)|draw_[12]d|transmittance)\(", text), (
            path
        )


def import_graph(package):
    """For each module, those of the package that it imports, even inside a function."""
    paths = {
        ".".join(path.relative_to(package.parent).with_suffix("").parts).removesuffix(
            ".__init__"
        ): path
        for path in package.rglob("*.py")
    }
    graph = {name: set() for name in paths}
    for name, path in paths.items():
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                graph[name] |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"{path} has a relative import"
                for alias in node.names:
                    inner = f"{node.module}.{alias.name}"
                    if not (node.module == "gtlab" and alias.name.startswith("_")):  # A C module.
                        graph[name].add(inner if inner in paths else node.module)
        graph[name] &= paths.keys()
    return graph


IMPORTS = import_graph(ROOT / "gtlab")


def used_by(package):
    """Pairs of a module in `package` and one that it imports, less those that are open to all."""
    return [
        (name, used)
        for name, imported in IMPORTS.items()
        for used in imported
        if is_in(name, package) and used.removeprefix("gtlab.") not in OPEN_TO_ALL
    ]


def is_in(module, *parts):
    return any(f"{module}.".startswith(f"gtlab.{part}.") for part in parts)


@pytest.mark.parametrize("part", PYTHON_MAY_USE)
def test_imports_point_down(part):
    for name, used in used_by(part):
        assert is_in(used, part, *PYTHON_MAY_USE[part].split()), name


def test_the_statistics_work_on_arrays_alone():
    for name, used in used_by("measure.statistics"):
        assert is_in(used, "measure.statistics", "images.blocks", "images.sums"), name


def test_no_files_import_each_other_in_a_circle():
    graphlib.TopologicalSorter(IMPORTS).prepare()


def test_a_circle_through_an_import_in_a_function_is_found(tmp_path):
    (package := tmp_path / "lab").mkdir()
    (package / "a.py").write_text("from lab import b")
    (package / "b.py").write_text("def f():\n    from lab.a import x")
    with pytest.raises(graphlib.CycleError):
        graphlib.TopologicalSorter(import_graph(package)).prepare()


def test_no_module_shadows_a_public_function():
    for name in ("render", "merge", "load", "compare", "certify", "report", "sweep", "gbuffer"):
        assert not isinstance(getattr(gt, name), ModuleType)
        assert not list((ROOT / "gtlab").glob(f"{name}.py")) + list(
            (ROOT / "gtlab").glob(f"{name}/")
        )


def modules_after(program):
    command = [sys.executable, "-c", f"{program}; import sys; print(*sys.modules)"]
    return set(subprocess.check_output(command, text=True).split())


def test_importing_loads_no_slow_library():
    slow = (
        "scipy",
        "matplotlib",
        "OpenImageIO",
        "OpenEXR",
        "jinja2",
        "tqdm",
        "mitsuba",
        "numba",
        "dask",
    )
    assert not modules_after("from gtlab import *") & set(slow)


def test_only_the_parts_in_use_are_imported():
    assert {"gtlab._core", "gtlab.scene"} & set(modules_after("import gtlab")) == {"gtlab._core"}
    loaded = modules_after("import gtlab as gt; gt.render(gt.scenes.cornell_box(), (4, 4), 2)")
    assert "gtlab.truth" in loaded
    assert not loaded & {"gtlab.peers", "gtlab.techniques", "gtlab.reports", "gtlab.formats"}


def test_public_names_can_be_listed_and_pickled():
    assert {"render", "Scene", "scenes", "peers", "techniques", "figures"} <= set(dir(gt))
    assert pickle.loads(pickle.dumps(gt.render)) is gt.render
