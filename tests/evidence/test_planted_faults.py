"""`certify` fails a copy of the C code with a planted fault, and by the check that should."""

import json
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers.render_checks import stage

import gtlab as gt
from gtlab import _core

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
CERTIFY = """
import json, pickle, sys, gtlab as gt
scene, size, spp = pickle.load(sys.stdin.buffer)
checks = gt.certify(scene, size, spp, peers=[]).checks
print(json.dumps([check.name for check in checks if check.status == "failed"]))
"""


def build_with(folder, *faults):
    """Each fault is a file, its true text, and what replaces that."""
    for name in ("csrc", "gtlab"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("*.so"))
    for name in ("setup.py", "pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, folder)
    for name, true, wrong in faults:
        source = folder / "csrc" / name
        assert source.read_text("utf-8").count(true) == 1
        source.write_text(source.read_text("utf-8").replace(true, wrong))
    quick = {
        "GTLAB_INSTRUCTION_SETS": _core.INSTRUCTION_SETS[0],
        "GTLAB_OPTIMISE": "-O1",
        "CFLAGS": "-g0",
    }
    command = [sys.executable, "setup.py", "-q", "build_ext", "-i"]
    subprocess.run(command, cwd=folder, env=os.environ | quick, check=True)


def failed_checks(folder, scene, size=(32, 32), spp=1024):
    given = pickle.dumps((scene, size, spp))
    return json.loads(
        subprocess.check_output([sys.executable, "-c", CERTIFY], cwd=folder, input=given)
    )


# The fault, and the check that must be among those that fail.
GENERAL = {
    "a pdf off by 2%": (
        (
            "truth/sampling/light_sample.h",
            "return square(distance) /",
            "return 1.02F * square(distance) /",
        ),
        "estimator 'simple' agrees",
    ),
    "a dropped cosine": (
        ("truth/sampling/bsdf.h", "b->wo, wi), absolute(wi.z))", "b->wo, wi), real(0.6667F))"),
        "estimator 'simple' agrees",
    ),
    "a clamp": (
        (
            "film/tally.h",
            "(Floats){red, green, blue, 0}",
            "(Floats){red < 1 ? red : 1, green < 1 ? green : 1, blue < 1 ? blue : 1, 0}",
        ),
        "known answers",
    ),
    "a depth cap": (
        (
            "truth/integrators/bounce.h",
            "ray->near = real(0);",
            "ray->near = real(0), active &= depth_of(path) <= 64;",
        ),
        "known answers",
    ),
    "a sampler stuck on one seed": (
        (
            "math/samplers.h",
            "absorb(0, seed), purpose), batch)",
            "absorb(0, 0 * seed), purpose), 0 * batch)",
        ),
        "known answers",
    ),
}


@pytest.mark.parametrize("name", GENERAL)
def test_a_general_fault_fails_the_cornell_box(name, tmp_path):
    fault, check = GENERAL[name]
    build_with(tmp_path, fault)
    assert check in failed_checks(tmp_path, gt.scenes.cornell_box(), (64, 64))


PANE = gt.Quad((-1.2, 1.7, -1), (0, 0, 2.2), (2.4, 0, 0))

# Faults in code that all the other estimators share, so that they agree on the wrong image. Each
# has a scene that needs the faulty line, and that needs neither of the other two.
SHARED = {
    "sample_bsdf forgets a mirror's colour": (
        (
            "truth/sampling/bsdf.h",
            "scale(lobes->mirror, b->total / b->mirror)",
            "grey(b->total)",
        ),
        stage(gt.Sphere((0, 0.6, 0), 0.55, material=gt.Conductor((0.9, 0.6, 0.3)))),
    ),
    # The glass around the camera keeps "particle" out, whose rays to it take no such step.
    "the medium's step absorbs too much": (
        (
            "truth/integrators/medium_step.h",
            "decay(extinction_of(medium), length)",
            "decay(extinction_of(medium), 1.2F * length)",
        ),
        stage(
            gt.Sphere((0.6, 1.6, 3), 0.3, material=gt.Dielectric(1.1)),
            medium=gt.Medium(0.2, 0, bounds=((-2, -1, -2), (2, 2, 2))),
        ),
    ),
    "a transparent surface passes too little": (
        (
            "scene/transmittance.h",
            "through = complement(opacity);",
            "through = scale(complement(opacity), real(0.9F));",
        ),
        stage(PANE.replace(material=gt.Diffuse(0.5, opacity=0.3))),
    ),
}


@pytest.fixture(scope="module")
def faulty_build(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faulty")
    build_with(folder, *(fault for fault, _ in SHARED.values()))
    return folder


@pytest.mark.parametrize("name", SHARED)
def test_only_the_simple_estimator_catches_a_shared_fault(name, faulty_build):
    scene = SHARED[name][1]
    assert failed_checks(faulty_build, scene) == ["estimator 'simple' agrees"]


@pytest.mark.parametrize("name", SHARED)
def test_the_same_scenes_pass_without_the_faults(name):
    assert gt.certify(SHARED[name][1], (32, 32), 1024, peers=[]).passed
