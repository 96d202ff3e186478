"""Light samples that learn where each region sees the sky."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from helpers.agreement import assert_agree
from helpers.plans import planned
from helpers.render_checks import assert_same_bits, assert_value, globe, some_of_everything, stage

import gtlab as gt
from gtlab import _core
from gtlab.truth import running
from gtlab.truth.guiding import path_training
from gtlab.truth.guiding.focal_fit import round_points
from gtlab.truth.guiding.regions import NO_LIGHT_GUIDE, LightGuide, regions_of
from gtlab.truth.job import PathGuiding

SIZE, BATCH = (48, 32), 128
CLOUDS = 0.2 + np.random.default_rng(0).random((24, 48, 3)) ** 4 * 5
SKIES = {"even": gt.Environment(3), "image": gt.Environment(CLOUDS)}


def room_with_a_window(sky):
    walls = [
        gt.Quad((-1, -1, -1), (2, 0, 0), (0, 0, 2)),
        gt.Quad((-1, 1, -1), (2, 0, 0), (0, 0, 2)),
        gt.Quad((-1, -1, -1), (2, 0, 0), (0, 2, 0)),
        gt.Quad((-1, -1, 1), (2, 0, 0), (0, 2, 0)),
        gt.Quad((-1, -1, -1), (0, 2, 0), (0, 0, 2)),
        gt.Quad((1, -1, -1), (0, 1, 0), (0, 0, 2)),
        gt.Quad((1, 0.6, -1), (0, 0.4, 0), (0, 0, 2)),
        gt.Quad((1, 0, -1), (0, 0.6, 0), (0, 0, 0.7)),
        gt.Quad((1, 0, 0.3), (0, 0.6, 0), (0, 0, 0.7)),
    ]
    return gt.Scene(walls, [sky], gt.Camera.look_at((0.9, 0, 0.9), (-1, -0.4, -0.5), fov_y=70))


def wild_guide(scene):
    """Random regions, in each of which a few random tiles get most of the samples."""
    rng, core = np.random.default_rng(0), scene.compiled.core
    splits = np.zeros(16, _core.DTYPES["RegionSplit"])
    splits["axis"], splits["value"] = rng.choice([0, 1, 2, 4, 5, 6], 16), rng.uniform(-0.2, 0.2, 16)
    splits["value"][::3] = 0  # Where floors and walls lie.
    rows, columns, size = core.sky_tiles()
    totals = np.empty((17, size), np.uint32)
    normals = rng.uniform(-0.5, 0.5, (17, 3)).astype(np.float32)
    core.adapt_sky(normals, rng.random((17, rows, columns), np.float32) ** 20, totals)
    return LightGuide(splits, totals)


def wild_guiding(scene):
    focal = round_points(np.array([(0, 0.2, 0)]), np.array([0.1]), 0.5)
    return PathGuiding(focal, None, wild_guide(scene))


@pytest.fixture
def wildly(monkeypatch):
    def render(scene, spp, **settings):
        with monkeypatch.context() as patch:
            patch.setattr(running, "train_paths", lambda job, *_: wild_guiding(job.scene))
            return gt.render(scene, (24, 16), spp, **settings)

    return render


@pytest.mark.parametrize("sky", [gt.Environment(1), gt.Environment(np.ones((5, 9, 3)))], ids=SKIES)
@pytest.mark.parametrize(
    "material",
    [gt.Diffuse(1), gt.Dielectric(1.5), gt.DiffuseTransmission(0.5, 0.5)],
    ids=lambda m: type(m).__name__,
)
def test_any_guide_shows_1_in_a_furnace(wildly, material, sky):
    floor = gt.Quad((-2, -1.2, -2), (0, 0, 4), (4, 0, 0), material=gt.Diffuse(1))
    fog = gt.Medium(0, 0.5, bounds=((0.5, -1, -1), (2, 1, 1)))
    camera = gt.Camera.look_at((0, 1, 3), (0, -0.5, 0))
    scene = gt.Scene([floor, globe(8, material=material)], [sky], camera, fog)
    assert_value(wildly(scene, 1024), 1, precision=0.001)


@pytest.mark.parametrize("part", [{}, {"max_bounces": 1}, {"lobes": "diffuse"}], ids=str)
def test_any_guide_with_every_kind_of_light_and_material(wildly, part):
    scene, settings = some_of_everything(), part | {"allow_missing_light": True}
    assert_agree(
        wildly(scene, 512, **settings), gt.render(scene, (24, 16), 1024, seed=1, **settings), 0.01
    )


@pytest.mark.parametrize("sky", SKIES)
def test_any_guide_beside_particles_and_connections(sky):
    ball = gt.Sphere((0, 0.6, 0), 0.5, material=gt.Dielectric(1.5, 0.3))
    scene = stage(ball, lights=[SKIES[sky]])
    plain = gt.render(scene, (24, 16), 4096, estimator="mis", seed=1)
    assert_agree(planned(scene, 1024, rate=3, joining=1, guiding=wild_guiding(scene)), plain)


@pytest.mark.parametrize("sky", SKIES)
def test_samples_go_through_the_window(monkeypatch, sky):
    def render(seed, lights=path_training.train_lights):
        monkeypatch.setattr(path_training, "train_lights", lights)
        return gt.render(room_with_a_window(SKIES[sky]), SIZE, 16 * BATCH, seed=seed, max_bounces=2)

    monkeypatch.setattr(path_training.FocalFit, "of", lambda *_: None)
    guided, plain = render(0), render(1, lambda *_: NO_LIGHT_GUIDE)
    assert_agree(guided, plain)
    assert np.mean(plain.stderr**2) > 3 * np.mean(guided.stderr**2)


@pytest.mark.parametrize("is_open", [True, False])
def test_no_guide_is_made_where_the_sky_is_all_seen_or_not_at_all(monkeypatch, is_open):
    found = []
    monkeypatch.setattr(
        running, "train_paths", lambda *a: found.append(path_training.train_paths(*a)) or found[-1]
    )
    walls = [] if is_open else [gt.Box((-4, -1, -4), (4, 4, 4), emission=1, emit_from="back")]
    gt.render(stage(*walls, lights=[SKIES["image"]]), SIZE, BATCH, batch=BATCH, crop=(0, 0, 1, 1))
    assert found[0].doublings is not None
    assert found[0].lights is NO_LIGHT_GUIDE


def test_the_same_bits_on_any_threads_and_from_other_processes():
    def render(**settings):
        return gt.render(room_with_a_window(SKIES["image"]), SIZE, BATCH, batch=BATCH, **settings)

    whole = render(threads=1)
    assert_same_bits(render(threads=7), whole)
    np.testing.assert_array_equal(render(crop=(5, 3, 11, 9)).mean, whole.mean[3:12, 5:16])
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        assert_same_bits(render(executor=pool), whole)


def test_regions_part_a_floor_from_the_wall_beside_it():
    steps = np.zeros(2000, _core.DTYPES["TrainingStep"])
    steps["origin"][:, 0] = np.random.default_rng(0).random(2000)
    steps["normal"][::2], steps["normal"][1::2] = (0, 1, 0), (0, 0, 1)
    np.testing.assert_array_equal(np.linalg.norm(regions_of(steps, 16).normals, axis=1), 1)


@pytest.mark.parametrize("damage", ["three regions", "short table", "no sky"])
def test_a_damaged_guide_is_refused(monkeypatch, damage):
    scene = stage(lights=[SKIES["image"]])
    splits, totals = wild_guide(scene)
    guide = {
        "three regions": (splits[:3], totals[:4]),
        "short table": (splits, totals[1:]),
        "no sky": (splits, totals),
    }[damage]
    guiding = wild_guiding(scene)._replace(lights=LightGuide(*guide))
    monkeypatch.setattr(running, "train_paths", lambda *_: guiding)
    with pytest.raises(gt.ArgumentError):
        gt.render(stage() if damage == "no sky" else scene, (4, 4), 1)
