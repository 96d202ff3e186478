import ctypes
import math
import multiprocessing
import pickle
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor

import numba
import numpy as np
import pytest
from helpers import material_checks as check
from helpers.agreement import assert_agree
from helpers.render_checks import assert_estimators_agree, assert_same_bits, stage
from platforms.marks import WINDOWS

import gtlab as gt
from gtlab.testing import ReferenceCache

POINTER = ctypes.POINTER(ctypes.c_float)
Callback = ctypes.CFUNCTYPE(None, POINTER, POINTER, POINTER, POINTER)
ZIG = [sys.executable, "-m", "ziglang", "cc", "-target", "x86_64-windows-gnu"]
COMPILER = ZIG if WINDOWS else ["cc", "-fPIC"]
LIBRARY = ".dll" if WINDOWS else ".so"
BALL = gt.Sphere((0, 0.6, 0), 0.55)


@pytest.fixture(scope="module")
def phong():
    @numba.cfunc(gt.CustomBRDF.NUMBA_SIGNATURE, fastmath=True)
    def function(wo, wi, p, rgb):
        cosine = max(wo[2] * wi[2] - wo[0] * wi[0] - wo[1] * wi[1], 0.0)
        for c in range(3):
            rgb[c] = p[c] / math.pi + p[3 + c] * (p[6] + 2) / (2 * math.pi) * cosine ** p[6]

    return function


def compiled_c(folder, name, expression, before=""):
    source = folder / f"{name}.c"
    source.write_text(
        f"{before} void brdf(const float *wo, const float *wi, const float *p, float *rgb) {{"
        f" for (int c = 0; c < 3; c++) rgb[c] = {expression}; }}"
    )
    library = source.with_suffix(LIBRARY)
    subprocess.run([*COMPILER, "-shared", "-O2", source, "-o", library], check=True)
    return ctypes.CDLL(str(library)).brdf


def restated(scene, function):
    def change(old):
        if not isinstance(old, gt.Phong):
            return old
        return gt.CustomBRDF(function, [old.diffuse, old.specular, old.exponent])

    return scene.with_materials(change)


def test_restated_phong_matches_the_built_in_one(phong):
    scene = gt.scenes.course(7)
    custom, built_in = (
        gt.render(restated(scene, phong), (24, 24), 256),
        gt.render(scene, (24, 24), 256, seed=1),
    )
    assert_agree(custom, built_in)
    assert np.mean(custom.stderr**2) < 2 * np.mean(built_in.stderr**2)


def test_it_is_sampled_by_its_density(phong):
    material = gt.CustomBRDF(phong, [(0.3, 0.2, 0.1), (0.5, 0.5, 0.5), 200])
    check.assert_chi_square(material)
    check.assert_gains_no_energy(material)
    check.assert_finite_at_the_ends(material)


def test_a_brdf_that_is_not_reciprocal_has_one_image(tmp_path):
    lopsided = compiled_c(tmp_path, "lopsided", "p[c] * wo[2] * (1 + wi[0]) / 6")
    texture = gt.Texture(np.random.default_rng(0).random((3, 3, 3)))
    assert_estimators_agree(
        stage(BALL.replace(material=gt.CustomBRDF(lopsided, [texture]))), ("uniform", "particle")
    )


def test_it_takes_the_place_of_every_material(tmp_path):
    lambert = compiled_c(tmp_path, "lambert", "p[c] * p[4] * (1 - p[3]) / 3.14159265f")
    grey = gt.Texture(np.array([[0.2, 0.9]]))
    scene = stage(BALL.replace(material=gt.Diffuse(grey, opacity=0.7, name="paint")))
    custom = scene.with_materials(lambda old: gt.CustomBRDF.like(old, lambert))
    assert {type(material) for material in custom.materials} == {gt.CustomBRDF}
    assert custom.shapes[-1].material.name == "paint"
    assert_agree(gt.render(custom, (16, 16), 256, seed=1), gt.render(scene, (16, 16), 256))


def test_changing_it_changes_the_digest(tmp_path):
    def closing_over(gain):
        def function(wo, wi, p, rgb):
            rgb[0] = rgb[1] = rgb[2] = gain

        return numba.cfunc(gt.CustomBRDF.NUMBA_SIGNATURE)(function)

    hidden = [compiled_c(tmp_path, f"f{i}", f"p[0] > 5 ? {i} : 0.1f") for i in (1, 2)]
    functions = [closing_over(0.1), closing_over(0.1), closing_over(0.11), *hidden]
    digests = [stage(BALL.replace(material=gt.CustomBRDF(f))).digest for f in functions]
    assert digests[0] == digests[1]
    assert len(set(digests)) == 4


CAPPED = """
import math, numba, numpy as np, gtlab as gt
cap = {cap}
table = np.full(200_000, 100.0)  # Too large for numba to copy into the code.
table[-1] = cap

@numba.njit
def capped(x):
    return min(x, cap)

@numba.cfunc(gt.CustomBRDF.NUMBA_SIGNATURE)
def brdf(wo, wi, p, rgb):
    rgb[0] = rgb[1] = rgb[2] = {expression} / 1000
"""


def capped(cap, expression="min(p[0], cap)"):
    """The globals of a script that defines `brdf`."""
    scope = {"__name__": "__main__"}
    exec(CAPPED.format(cap=cap, expression=expression), scope)
    return scope


def under_a_sky(function):
    """A flat surface, whose radiance is π times its constant BRDF."""
    floor = gt.Quad((-9, -9, 0), (18, 0, 0), (0, 18, 0), material=gt.CustomBRDF(function, [500]))
    return gt.Scene([floor], [gt.Environment(1)], gt.Camera.look_at((0, 0, 1), (0, 0, 0)))


def brdf_in(scene):
    return gt.render(scene, (4, 4), 1024).mean.mean() / math.pi


@pytest.mark.parametrize("expression", ["min(p[0], cap)", "capped(p[0])", "min(p[0], table[-1])"])
def test_a_global_that_matters_only_at_large_parameters_is_in_the_digest(expression):
    digests = [under_a_sky(capped(cap, expression)["brdf"]).digest for cap in (64.0, 64.0, 256.0)]
    assert digests[0] == digests[1] != digests[2]


def test_the_digest_is_of_the_globals_as_they_were_compiled(tmp_path):
    scope = capped(64.0)
    scope["cap"] = 256.0
    stale, fresh = under_a_sky(scope["brdf"]), under_a_sky(capped(256.0)["brdf"])
    cache = ReferenceCache(tmp_path)
    old, new = (cache(scene, (4, 4), 1024) for scene in (stale, fresh))
    assert [old.mean.mean(), new.mean.mean()] == pytest.approx([0.2011, 0.8042], rel=0.01)
    with pytest.raises(gt.Error, match="differ in scene"):
        gt.render(fresh, (4, 4), 2048, resume=old)
    with pytest.raises(gt.Error, match="has changed since numba compiled it"):
        pickle.dumps(stale)


def test_another_process_finds_the_same_digest():
    expression = "capped(p[0]) * table[3] / p[0]"
    script = CAPPED.format(cap=64.0, expression=expression)
    script += "print(gt.CustomBRDF(brdf).digest)"
    there = subprocess.check_output([sys.executable, "-c", script], text=True).strip()
    assert gt.CustomBRDF(capped(64.0, expression)["brdf"]).digest == there


def test_a_callback_s_digest_covers_the_parameters_that_it_is_given():
    def capping(cap):
        def function(wo, wi, p, rgb):
            rgb[0] = rgb[1] = rgb[2] = min(p[0], cap) / 1000

        return under_a_sky(Callback(function)).digest

    assert capping(64) == capping(64) != capping(256)


@pytest.mark.parametrize("moved_aside", [True] if WINDOWS else [True, False])
def test_a_rebuilt_library_has_one_image_for_each_digest(tmp_path, moved_aside):
    old = under_a_sky(compiled_c(tmp_path, "same", "p[0] > 5 ? 0.1f : 0"))
    if moved_aside:  # Windows does not overwrite a DLL that is loaded.
        (tmp_path / f"same{LIBRARY}").rename(tmp_path / "same.old")
    new = under_a_sky(compiled_c(tmp_path, "same", "p[0] > 5 ? 0.2f : 0"))
    assert old.digest != new.digest
    for scene, value in ((old, 0.1), (new, 0.2)):
        copy = pickle.loads(pickle.dumps(scene))
        assert copy.digest == scene.digest
        assert brdf_in(copy) == brdf_in(scene) == pytest.approx(value, rel=0.01)


def test_a_library_s_state_counts_here_and_does_not_travel_unnoticed(tmp_path):
    function = compiled_c(tmp_path, "state", "gain", "float gain = 0.1f;")
    ctypes.c_float.in_dll(ctypes.CDLL(str(tmp_path / f"state{LIBRARY}")), "gain").value = 0.2
    scene = under_a_sky(function)
    assert brdf_in(scene) == pytest.approx(0.2, rel=0.01)
    with pytest.raises(gt.Error, match="set at run time"):
        pickle.loads(pickle.dumps(scene))


def test_it_reaches_a_new_process(phong, tmp_path):
    in_c = gt.CustomBRDF(compiled_c(tmp_path, "gone", "p[c] / 4"), [(0.2, 0.5, 0.9)])
    (tmp_path / f"gone{LIBRARY}").rename(tmp_path / "elsewhere")
    scene = restated(
        stage(
            BALL.replace(material=gt.Phong(0.3, 0.5, 20)),
            BALL.replace(center=(1, 0.5, 0), material=in_c),
        ),
        phong,
    )
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert_same_bits(
            pool.submit(gt.render, scene, (8, 8), 32).result(), gt.render(scene, (8, 8), 32)
        )


@pytest.mark.parametrize("value", ["0.0f / 0.0f", "1.0f / 0.0f", "-0.1f"])
def test_a_bad_value_names_its_pixel_and_sample(value, tmp_path):
    broken = compiled_c(tmp_path, "broken", f"c == 1 && wi[0] > 0.5f ? {value} : 0.1f")
    with pytest.raises(gt.Error, match=r"sample \d+ of batch \d+ of pixel \(\d+, \d+\) is NaN"):
        gt.render(stage(BALL.replace(material=gt.CustomBRDF(broken))), (8, 8), 16)


def test_what_is_not_a_usable_function():
    with pytest.raises(gt.Error, match="numba cfunc or a ctypes function"):
        gt.CustomBRDF(lambda *_: None)
    with pytest.raises(gt.Error, match="four pointers"):
        gt.CustomBRDF(ctypes.CFUNCTYPE(None, ctypes.c_double)(lambda _: None))
    with pytest.raises(gt.Error, match="cannot be sent"):
        pickle.dumps(gt.CustomBRDF(Callback(lambda *_: None)))
    with pytest.raises(gt.Error, match="limit of 32"):
        gt.CustomBRDF(Callback(lambda *_: None), [(1, 1, 1)] * 11)
