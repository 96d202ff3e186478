"""What "auto" learns before a large render, and that it changes no promise."""

import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from helpers.agreement import assert_agree
from helpers.render_checks import assert_same_bits, assert_value, globe, placed, stage

import gtlab as gt
from gtlab.truth import job, running
from gtlab.truth.audit.plan import Plan
from gtlab.truth.guiding import path_training
from gtlab.truth.guiding.training_round import thin
from gtlab.truth.job import UNGUIDED
from gtlab.truth.scheduling.pilots import Pilots

SIZE, BATCH = (48, 32), 128


def lamp_over_a_plate():
    """A plate throws a small lamp's light onto the wall. The lamp's image is at (0, -0.8, -0.5)."""
    plate = gt.Quad((-0.4, 0.1, -1.2), (0, 0, 0.8), (0.8, 0, 0), material=gt.Conductor(0.9, 0.01))
    return stage(plate, gt.Sphere((0, 1, -0.5), 0.02, emission=2000))


def room_with_a_hatch():
    """All its light comes from the wall of a cupboard, through a hatch around (0, 0, -1)."""
    parts = [
        gt.Box((-1, -1, -2), (1, 1, 1)),
        gt.Quad((-1, -1, -1), (0.85, 0, 0), (0, 2, 0)),
        gt.Quad((0.15, -1, -1), (0.85, 0, 0), (0, 2, 0)),
        gt.Quad((-0.15, -1, -1), (0.3, 0, 0), (0, 0.85, 0)),
        gt.Quad((-0.15, 0.15, -1), (0.3, 0, 0), (0, 0.85, 0)),
        gt.Quad((0.4, -0.2, -1.05), (0, 0.4, 0), (0.4, 0, 0), emission=100),
    ]
    return gt.Scene(parts, camera=gt.Camera.look_at((0.8, 0, -0.8), (-0.5, 0, 1), fov_y=60))


def ball_in_the_sky():
    """Only the right half of the image shows anything but an even sky."""
    balls = [globe(8, transform=placed((0.9, y, 0), 0.6)) for y in (-0.6, 0.6)]
    return gt.Scene(balls, [gt.Environment(1)], gt.Camera.look_at((0, 0, 4), (0, 0, 0)))


def rebuilt(scene):
    """The same scene, of which no training is remembered."""
    return pickle.loads(pickle.dumps(scene))


@pytest.fixture
def guidings(monkeypatch):
    """Those of the renders so far."""
    found = []

    def train_paths(*arguments):
        found.append(path_training.train_paths(*arguments))
        return found[-1]

    monkeypatch.setattr(running, "train_paths", train_paths)
    return found


def distance_to_nearest_focal_point(scene, guiding, point):
    units = scene.compiled.units
    return (
        np.linalg.norm(guiding.points["centre"] - units.points(point), axis=1).min() * units.length
    )


def relative_variance(image, truth):
    return np.mean(image.stderr**2 / (truth.mean**2 + 0.01 * truth.mean.mean() ** 2))


@pytest.mark.parametrize(
    ("make", "point", "gain"),
    [(lamp_over_a_plate, (0, -0.8, -0.5), 10), (room_with_a_hatch, (0, 0, -1), 5)],
)
def test_it_finds_where_the_light_comes_through(guidings, monkeypatch, make, point, gain):
    truth = gt.render(make(), SIZE, 16 * BATCH, estimator="bidirectional", seed=2)
    guidings.clear()
    monkeypatch.setattr(job, "plan_of", lambda *_: Plan())  # Or particles might help.
    scene = make()
    guided = gt.render(scene, SIZE, 16 * BATCH)
    plain = gt.render(scene, SIZE, 16 * BATCH, estimator="mis", seed=1)
    assert distance_to_nearest_focal_point(scene, guidings[0], np.array(point)) < 0.15
    assert guidings[1] is UNGUIDED
    assert_agree(guided, truth, precision=0.01)
    assert relative_variance(plain, guided) > gain * relative_variance(guided, guided)


@pytest.mark.parametrize(("size", "batch"), [(SIZE, BATCH), ((600, 400), 16)])
def test_samples_go_where_the_noise_is(guidings, size, batch):
    gt.render(ball_in_the_sky(), size, batch, batch=batch, crop=(0, 0, 1, 1))
    factor = np.exp2(guidings[0].doublings.astype(float))
    assert factor.mean() == pytest.approx(1, abs=0.05)
    assert (factor[:, : factor.shape[1] // 3] == 0.5).all()
    assert factor[:, factor.shape[1] // 2 :].mean() > 1.3


@pytest.mark.parametrize("radius", [0.02, 0.13])
def test_spp_is_the_mean_around_a_small_subject(guidings, radius):
    balls = [gt.Sphere((x * radius, 0, 0), radius) for x in (-1, 1)]
    scene = gt.Scene(balls, [gt.Environment(1)], gt.Camera.look_at((0, 0, 4), (0, 0, 0)))
    gt.render(scene, (128, 128), 64, batch=64, crop=(0, 0, 1, 1))
    assert np.exp2(guidings[0].doublings.astype(float)).mean() == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize(
    ("crop", "is_trained"), [((320, 200, 1, 1), False), ((300, 200, 32, 32), True)]
)
def test_a_time_limit_buys_no_training_that_it_cannot_afford(
    guidings, monkeypatch, crop, is_trained
):
    work = 1 << 21 if is_trained else 1 << 17
    monkeypatch.setattr(Pilots, "_spp_a_second", lambda *_: work / (crop[2] * crop[3]) / 1e6)
    image = gt.render(gt.scenes.cornell_box(), (640, 360), seconds=1e6, crop=crop)
    assert (guidings[0] is not UNGUIDED) == is_trained
    assert image.recipe.batch == (16 if is_trained else 2)


def test_a_small_batch_has_no_training(guidings):
    gt.render(lamp_over_a_plate(), SIZE, BATCH, batch=BATCH // 2)
    gt.render(lamp_over_a_plate(), (4096, 4096), 2, batch=2, crop=(0, 0, 1, 1))
    assert [guiding is UNGUIDED for guiding in guidings] == [True, True]


@pytest.fixture(scope="module")
def whole():
    return gt.render(lamp_over_a_plate(), SIZE, 3 * BATCH, batch=BATCH, threads=1)


def test_the_same_bits_on_any_threads_resumed_and_merged(whole):
    def render(count, **settings):
        return gt.render(lamp_over_a_plate(), SIZE, count * BATCH, batch=BATCH, **settings)

    first = render(1, threads=7)
    assert_same_bits(render(3, resume=first, threads=2), whole)
    assert_same_bits(gt.merge(render(2, first_batch=1), first), whole)


def test_the_same_bits_in_a_crop_and_in_listed_pixels(whole):
    def render(**settings):
        return gt.render(lamp_over_a_plate(), SIZE, 3 * BATCH, batch=BATCH, **settings).sums.squares

    np.testing.assert_array_equal(render(crop=(5, 3, 11, 9)), whole.sums.squares[3:12, 5:16])
    np.testing.assert_array_equal(
        render(pixels=[(30, 2), (1, 31)])[0], whole.sums.squares[[2, 31], [30, 1]]
    )


def test_the_same_bits_from_other_processes(whole):
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        assert_same_bits(
            gt.render(lamp_over_a_plate(), SIZE, 3 * BATCH, batch=BATCH, executor=pool), whole
        )


@pytest.mark.parametrize(
    "change",
    [
        {"max_bounces": 1},
        {"size": (32, 48)},
        {"batch": 2 * BATCH},
        {"filter": "gaussian"},
        {"seed": 1},
    ],
    ids=str,
)
def test_remembered_training_changes_no_bits(change):
    scene = lamp_over_a_plate()
    usual = {"size": SIZE, "spp": 1, "batch": BATCH, "crop": (8, 8, 8, 8)}
    gt.render(scene, **usual)
    assert_same_bits(
        gt.render(scene, **usual | change), gt.render(rebuilt(scene), **usual | change)
    )


def test_remembered_training_does_not_follow_the_camera():
    scene, camera = lamp_over_a_plate(), gt.Camera.look_at((-1, 1, 2), (0, 0.5, -1))
    usual = {"size": SIZE, "spp": 1, "batch": BATCH, "crop": (8, 8, 8, 8)}
    gt.render(scene, **usual)
    moved = scene.replace(camera=camera)
    assert_same_bits(gt.render(moved, **usual), gt.render(rebuilt(moved), **usual))


@pytest.mark.parametrize(
    ("size", "batch"), [((32768, 1), 16), ((1, 9000), 17), ((1, 1), 65536), ((8192, 8192), 16)]
)
def test_any_shape_of_image(guidings, size, batch):
    floor = gt.Quad((-9e5, 0, -9e5), (0, 0, 18e5), (18e5, 0, 0), material=gt.Diffuse(0.5))
    camera = gt.Camera.look_at((0, 1, 0), (0, 0, 0), up=(0, 0, 1), fov_y=0.1)
    scene = gt.Scene([floor], [gt.Environment(2)], camera)
    assert_value(gt.render(scene, size, 2 * batch, batch=batch, crop=(0, 0, 1, 1)), 1)
    assert guidings[0] is not UNGUIDED


def test_an_image_in_which_training_finds_no_light():
    hidden = gt.Scene(
        [gt.Sphere((0, 0, 9), 1, emission=1)], camera=gt.Camera.look_at((0, 0, 0), (0, 0, -1))
    )
    assert not gt.render(hidden, SIZE, BATCH, batch=BATCH).mean.any()


def test_light_that_never_converges_is_still_refused():
    room = gt.Box((-1, -1, -1), (1, 1, 1), material=gt.Diffuse(1))
    scene = gt.Scene(
        [room], [gt.PointLight((0, 0.5, 0), 1)], gt.Camera.look_at((0, 0, 0), (0, 0, 1))
    )
    with pytest.raises(gt.RenderError, match="converge"):
        gt.render(scene, SIZE, BATCH, batch=BATCH)


@pytest.mark.slow
def test_a_target_error_is_met_with_the_guiding_that_the_render_has(guidings):
    image = gt.render(room_with_a_hatch(), (128, 64), target_error=0.1)
    assert len(guidings[0].points)
    assert 0.06 < image.relative_error() < 0.1


def test_thinning_keeps_any_sum():
    rng = np.random.default_rng(0)
    importance, values = rng.uniform(0.1, 1, 200) ** 2, rng.random(200)
    sums = [
        (values[kept] * weight).sum()
        for kept, weight in (thin(importance, 100, rng) for _ in range(8000))
    ]
    assert np.mean(sums) == pytest.approx(values.sum(), abs=4 * np.std(sums) / np.sqrt(8000))
    assert np.std(sums) / np.sqrt(8000) < 0.005 * values.sum()
