"""A dark picture is marked, unless the scene's structure proves it."""

import numpy as np
import pytest
from helpers import hard_light
from helpers.agreement import SIGMAS

import gtlab as gt

SIZE = (16, 16)


def behind_a_keyhole(side, light):
    """A room, with a square hole in the wall that parts it from a cupboard with the light."""
    h = side / 2
    wall = [((-2, 0), (-h, 3)), ((h, 0), (2, 3)), ((-h, 0), (h, 2.5 - h)), ((-h, 2.5 + h), (h, 3))]
    parts = [gt.Quad((x, y, -1), (u - x, 0, 0), (0, v - y, 0)) for (x, y), (u, v) in wall]
    return hard_light.room(*parts, lights=[light])


@pytest.mark.parametrize("estimator", ["auto", "mis"])
@pytest.mark.parametrize("side", [0.002, 0.01])
@pytest.mark.parametrize("radius", [0, 0.02])
def test_a_room_that_is_lit_through_a_keyhole_is_marked_or_right(radius, side, estimator):
    light = gt.PointLight((0, 2.6, -1.6), 1, radius=radius)
    image = gt.render(behind_a_keyhole(side, light), SIZE, 64, estimator=estimator)
    wide = gt.render(behind_a_keyhole(0.2, light), SIZE, 512, estimator="bidirectional")
    clear = ~image.unconverged
    expected = wide.mean[clear].sum() * (side / 0.2) ** 2
    assert wide.mean.mean() > 0
    assert image.mean[clear].sum() + SIGMAS * image.stderr[clear].sum() >= 0.8 * expected


@pytest.mark.parametrize(
    "light", [gt.PointLight((0, 5, 0), 100), gt.Sun((1, 2, 1), 3, 0.5), gt.Environment(1)]
)
def test_a_sealed_room_is_black_without_a_mark(light):
    image = gt.render(hard_light.room(lights=[light]), SIZE, 16)
    assert not image.mean.any()
    assert not image.unconverged.any()


@pytest.mark.parametrize(
    "lamps", [[], [gt.PointLight((0, 2, 0), 1e-3)]], ids=["alone", "and a lamp"]
)
@pytest.mark.parametrize("side", [0.01, 0.06])
def test_a_room_with_a_tiny_window_is_not_taken_for_sealed(side, lamps):
    h = side / 2
    wall = [((-2, 0), (-h, 3)), ((h, 0), (2, 3)), ((-h, 0), (h, 2 - h)), ((-h, 2 + h), (h, 3))]
    walls = [
        *(gt.Quad((x, y, -2), (u - x, 0, 0), (0, v - y, 0)) for (x, y), (u, v) in wall),
        gt.Quad((-2, 0, -2), (0, 0, 4), (4, 0, 0)),
        gt.Quad((-2, 3, -2), (4, 0, 0), (0, 0, 4)),
        gt.Quad((-2, 0, 2), (0, 3, 0), (4, 0, 0)),
        gt.Quad((-2, 0, -2), (0, 3, 0), (0, 0, 4)),
        gt.Quad((2, 0, -2), (0, 0, 4), (0, 3, 0)),
    ]
    camera = gt.Camera.look_at((0, 1.5, -1), (0, 1, 2), fov_y=60)
    assert gt.render(
        gt.Scene(walls, [gt.Environment(1), *lamps], camera), SIZE, 64
    ).unconverged.all()
    plug = gt.Quad((-h, 2 - h, -2), (side, 0, 0), (0, side, 0))
    sealed = gt.Scene([*walls, plug], [gt.Environment(1), *lamps], camera)
    assert not gt.render(sealed, SIZE, 64).unconverged.any()


def test_the_unlit_side_of_an_open_floor_is_sure_only_of_its_direct_light():
    floor = gt.Quad((-9, 0, -9), (0, 0, 18), (18, 0, 0))
    scene = gt.Scene([floor], [gt.PointLight((0, -1, 0), 1)], hard_light.looking_down(1))
    assert gt.render(scene, SIZE, 16).unconverged.all()
    direct = gt.render(scene, SIZE, 16, max_bounces=1)
    assert not np.any(direct.unconverged | direct.mean.any(axis=2))
