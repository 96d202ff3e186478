"""No light is lost silently, and no render hangs."""

import subprocess
import sys

import numpy as np
import pytest
from helpers.render_checks import stage

import gtlab as gt

BULB = gt.PointLight((0.5, 2, 0.5), 3, name="bulb")
BALL = gt.Sphere((0, 0.6, 0), 0.5, material=gt.Dielectric(1.5), name="marble")


def render(scene, **settings):
    return gt.render(scene, (24, 16), 64, **settings)


def test_a_caustic_seen_through_glass_is_refused_with_its_names_and_ways_out():
    with pytest.raises(
        gt.MissingLightError, match=r"'bulb'.*'marble'.*radius=.*allow_missing_light"
    ):
        render(stage(BALL, lights=[BULB]))


def test_accepting_it_marks_just_the_glass_in_the_file_and_in_comparisons(tmp_path):
    scene = stage(BALL, lights=[BULB])
    render(scene, allow_missing_light=True).save(tmp_path / "lower.exr")
    image = gt.Estimate.load(tmp_path / "lower.exr")
    glass = gt.gbuffer(scene, (24, 16)).mask("marble")
    assert image.lower_bound[glass].mean() > 0.8
    assert image.lower_bound.sum() < 1.5 * glass.sum()
    assert "'bulb'" in image.recipe.notes[0]
    assert "lower bound" in str(gt.compare(image.mean, image))


@pytest.mark.parametrize(
    ("scene", "settings"),
    [
        (stage(BALL, lights=[BULB.replace(radius=0.1)]), {}),
        (stage(BALL, lights=[BULB]), {"max_bounces": 2}),
        (stage(BALL.replace(visible=False), lights=[BULB]), {}),
        (stage(BALL, lights=[BULB.replace(position=(0, -1, 0))]), {}),
        (stage(BALL, lights=[BULB]), {"estimator": "mis", "max_bounces": 1}),
    ],
    ids=["a radius", "too few bounces", "unseen glass", "unlit glass", "direct light"],
)
def test_nothing_is_refused_where_nothing_is_missing(scene, settings):
    assert not render(scene, **settings).lower_bound.any()


@pytest.mark.parametrize(
    ("scene", "settings", "words"),
    [
        (stage(lights=[BULB]), {"estimator": "bsdf"}, "'bsdf' cannot hit PointLight 'bulb'"),
        (stage(lights=[gt.Sun((1, 1, 1), 1)]), {"estimator": "uniform"}, r"Sun \(lights\[0\]\)"),
        (
            stage(BALL.replace(visible=False), lights=[BULB]),
            {"estimator": "mis"},
            "'mis' cannot find the caustic",
        ),
        (
            stage(BALL.replace(visible=False), lights=[BULB]),
            {"filter": "center"},
            "'center' cannot catch",
        ),
        (stage(BALL), {"estimator": "particle"}, "'particle' cannot show.*'marble'"),
    ],
)
def test_a_named_estimator_says_what_it_cannot_reach(scene, settings, words):
    with pytest.raises(gt.MissingLightError, match=words):
        render(scene, **settings)


def test_a_small_glass_on_a_vast_floor_gets_its_caustic():
    lights, camera = [gt.Sun((1, 2, 0), 1)], gt.Camera.look_at((0, 2, 2), (-0.3, 0, 0), fov_y=30)
    means = []
    for side in (10, 1e4):
        floor = gt.Quad((-side, 0, -side), (0, 0, 2 * side), (2 * side, 0, 0))
        means.append(
            render(gt.Scene([floor, BALL.replace(visible=False)], lights, camera)).frame_mean()
        )
    assert means[1][1][0] < 0.005 * means[1][0][0]
    assert means[1][0][0] == pytest.approx(means[0][0][0], rel=0.01)


@pytest.mark.parametrize(
    ("material", "words"),
    [(gt.Diffuse(1), "never converges"), (gt.Phong(1, 0.5, 5), "may never converge")],
    ids=["white", "gaining"],
)
def test_light_that_never_converges_is_an_error(material, words):
    room = gt.Box((-1, -1, -1), (1, 1, 1), material=material)
    scene = gt.Scene(
        [room], [BULB.replace(position=(0, 0.5, 0))], gt.Camera.look_at((0, 0, 0), (0, 0, 1))
    )
    with pytest.raises(gt.RenderError, match=words):
        render(scene, threads=1)


def test_a_sky_behind_endless_fog_suggests_bounds():
    with pytest.raises(gt.Error, match=r"Environment.*bounds="):
        gt.Scene([BALL], [gt.Environment(1)], medium=gt.Medium(0.1, 0))


def test_a_scene_without_light_says_how_to_add_one():
    with pytest.raises(gt.Error, match=r"no light.*gt\.Environment"):
        render(gt.Scene([BALL], [gt.Sun((0, 1, 0), 0)]))


def test_ctrl_c_stops_a_render_in_the_middle_of_a_tile():
    """The one piece of work here would take days."""
    program = """
import signal, threading, gtlab as gt
room = gt.Box((-1, -1, -1), (1, 1, 1), material=gt.Diffuse(0.9995), emission=1, emit_from="back")
scene = gt.Scene([room], camera=gt.Camera.look_at((0, 0, 0), (0, 0, 1)))
threading.Timer(1.5, signal.raise_signal, [signal.SIGINT]).start()
try:
    gt.render(scene, (512, 512), 2**20, batch=65536)
except KeyboardInterrupt:
    print("stopped")
"""
    printed = subprocess.check_output([sys.executable, "-c", program], text=True, timeout=60)
    assert printed == "stopped\n"


def test_batches_round_up():
    scene = gt.scenes.cornell_box()
    found = [
        (e.spp, e.recipe.batch) for e in (gt.render(scene, (1, 1), n) for n in (1, 31, 100, 10000))
    ]
    assert found == [(1, 1), (31, 1), (100, 4), (10240, 256)]
    assert np.isfinite(gt.render(scene, (1, 1), 2).stderr).all()


@pytest.mark.parametrize("material", [gt.Diffuse(1), gt.Conductor(1)], ids=["white", "mirror"])
def test_a_few_paths_that_are_trapped_in_the_dark_end_quietly(material):
    cell = gt.Box((-1, -1, -1), (1, 1, 1), material=material)
    scene = gt.Scene([cell], [gt.Environment(1)], gt.Camera.look_at((0, 0, 0), (0.3, 0.2, 1)))
    assert not gt.render(scene, (4, 4), 1).mean.any()
