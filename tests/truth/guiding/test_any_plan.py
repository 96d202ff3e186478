"""Any particles, connections and caustic guide give the true image."""

import numpy as np
import pytest
from helpers.agreement import assert_agree
from helpers.plans import planned
from helpers.render_checks import assert_value, some_of_everything, stage

import gtlab as gt
from gtlab.truth import job
from gtlab.truth.guiding.focal_fit import round_points

SIZE = (24, 16)
BALL = gt.Sphere((0, 0.6, 0), 0.5, material=gt.Dielectric(1.5))
MIRROR = gt.Quad((-1.4, 0, -1.4), (0, 1.5, 0), (0, 0, 2), material=gt.Conductor(0.9))
PATTERN = np.random.default_rng(0).random((4, 6, 3)) ** 3 * 4
FOG = gt.Medium(0.05, (0.3, 0.4, 0.5), 0.5, bounds=((-1.5, 0, -1.5), (1.5, 2, 1.5)))
FOCAL = job.PathGuiding(round_points(np.array([(0, 0.2, 0)]), np.array([0.1]), 0.5), None)

SCENES = {
    "glass and a mirror": stage(BALL, MIRROR),
    "in fog": stage(BALL, MIRROR, medium=FOG),
    "a sun and a sky": stage(
        BALL, MIRROR, lights=[gt.Sun((1, 2, 1), 2, 30), gt.Environment(PATTERN)]
    ),
    "a coat, and a lamp with a range": stage(
        BALL.replace(material=gt.Plastic(0.5)),
        MIRROR,
        lights=[gt.PointLight((1, 1.5, 1), 3, radius=0.5, range=4)],
    ),
    "rough glass, and a mirror without a shadow": stage(
        BALL.replace(material=gt.Dielectric(1.5, 0.3)), MIRROR.replace(casts_shadow=False)
    ),
    "polished, and a point light": stage(
        BALL.replace(material=gt.Phong(0.2, 0.7, 200)),
        MIRROR.replace(material=gt.Conductor(0.9, 0.08)),
        lights=[gt.PointLight((1, 1.5, 1), 3)],
    ),
    "everything": some_of_everything().replace(lights=some_of_everything().lights[1:]),
}


@pytest.mark.parametrize(
    "plan",
    [
        {"rate": 1},
        {"photons": 300},
        {"joining": 1},
        {"rate": 10, "photons": 3000, "joining": 0.1, "guiding": FOCAL},
    ],
    ids=["shared", "aimed", "joined", "all, and focal points"],
)
@pytest.mark.parametrize("name", SCENES)
def test_it_agrees_with_paths_alone(name, plan):
    plain = gt.render(SCENES[name], SIZE, 1024, estimator="mis", seed=1)
    assert_agree(planned(SCENES[name], 512, **plan), plain, precision=0.01)


@pytest.mark.parametrize(
    "camera",
    [
        gt.Camera.look_at((0.6, 1.6, 3), (0, 0.4, 0), fov_y=35),
        gt.Camera.look_at((0.6, 1.6, 3), (0, 0.4, 0), fov_y=35, aperture=0.3, focus_distance=2),
        gt.Camera.orthographic((2, 1.6, 3), (0, 0.4, 0), (0, 1, 0), 2),
    ],
    ids=["pinhole", "lens", "orthographic"],
)
@pytest.mark.parametrize(
    "interior", [None, gt.Medium(0.1, (0.5, 1, 2), 0.3)], ids=["clear", "murky"]
)
def test_particles_reach_the_camera_through_a_tank_and_in_a_mirror(camera, interior):
    tank = gt.Box(
        (-0.8, 0.01, -0.5), (0.8, 1, 0.9), material=gt.Dielectric(1.33), interior=interior
    )
    stone = gt.Sphere((0, 0.3, 0.2), 0.25, material=gt.Plastic(0.7, alpha=0.3))
    scene = stage(tank, stone, MIRROR, camera=camera)
    plain = gt.render(scene, SIZE, 512, estimator="mis", seed=1)
    assert_agree(planned(scene, 128, 100, routes=True), plain, precision=0.01)


@pytest.mark.parametrize("particles", [1 / 8, 1 / 2])
def test_fewer_particles_than_samples_need_not_divide_a_batch(particles):
    scene, settings = SCENES["glass and a mirror"], {"size": (5, 3), "batch": 1}
    plain = gt.render(scene, (5, 3), 1 << 14, estimator="mis", seed=1)
    assert_agree(planned(scene, 1 << 16, 100, particles=particles, **settings), plain, catches=0.04)


def test_each_aid_puts_its_light_in_the_right_part():
    scene = stage(BALL, MIRROR, gt.Box((0.6, 0.01, 0), (1.2, 1, 0.6), material=BALL.material))
    for part in ({"lobes": "specular"}, {"lobes": "transmission", "min_bounces": 4}):
        plain = gt.render(scene, SIZE, 2048, estimator="mis", seed=1, **part)
        assert_agree(planned(scene, 512, 10, routes=True, joining=10, **part), plain, 0.02)


@pytest.mark.parametrize("max_bounces", [1, 2, 3, 4])
def test_a_limit_on_bounces_holds_for_every_ray(max_bounces):
    scene, limit = SCENES["glass and a mirror"], {"max_bounces": max_bounces}
    plain = gt.render(scene, SIZE, 1024, estimator="mis", seed=1, **limit)
    assert_agree(planned(scene, 512, 1, 300, routes=max_bounces > 1, joining=1, **limit), plain)


@pytest.mark.parametrize(
    "plan", [{"rate": 0.01}, {"rate": 1, "photons": 300}, {"photons": 3000}, {"joining": 1}]
)
def test_glass_vanishes_in_a_glowing_room(plan):
    walls = gt.Box((-2,) * 3, (2,) * 3, material=gt.Diffuse(0.5), emission=1, emit_from="back")
    camera = gt.Camera.look_at((0, 0.6, 1.5), BALL.center, fov_y=60)
    assert_value(planned(gt.Scene([walls, BALL], camera=camera), 1024, **plan), 2, precision=0.002)
