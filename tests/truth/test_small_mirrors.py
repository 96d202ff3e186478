"""An upright mirror under a sun at 45° throws a spot of its own size, which doubles the light."""

import numpy as np
import pytest
from helpers.agreement import SIGMAS

import gtlab as gt

ALBEDO, SIZE, AREA_IN_VIEW = 0.6, (48, 32), 6


def sunlit(side, ground):
    shapes = [
        gt.Quad((-1, 0, -3), (0, 0, 6), (4, 0, 0), material=gt.Diffuse(ALBEDO)),
        gt.Quad((-1, 1, -side / 2), (0, side, 0), (0, 0, side), material=gt.Conductor(1.0)),
        gt.Quad((-ground, -0.01, -ground), (0, 0, 2 * ground), (2 * ground, 0, 0)),
    ]
    camera = gt.Camera.orthographic((1, 0.3, 0), (1, 0, 0), (0, 0, -1), 2)
    return gt.Scene(shapes, [gt.Sun((1, 1, 0), 2**0.5, 0.5)], camera)


def assert_spot(image, side, precision, floor=1.0):
    """`floor` is the light without the mirror."""
    mean, error = (x[1] * np.pi / ALBEDO for x in image.frame_mean())
    flux, doubt = np.array([mean - floor, error]) * AREA_IN_VIEW / side**2
    assert doubt < precision
    assert flux == pytest.approx(1, abs=SIGMAS * doubt)


@pytest.mark.parametrize("ground", [3, 1e3, 1e4, 1e5])
def test_the_spot_has_its_flux_however_vast_the_ground(ground):
    assert_spot(gt.render(sunlit(0.2, ground), SIZE, 1024), 0.2, precision=0.01)


def test_a_spot_that_is_smaller_than_a_pixel_is_found():
    assert_spot(gt.render(sunlit(0.05, 3), SIZE, 1024), 0.05, precision=0.05)


def test_a_far_lamp_does_not_widen_the_mirror():
    away = 3e3
    lamp = gt.PointLight(np.array([1, 1, 0]) * away / 2**0.5, 2**0.5 * away**2, radius=12)
    image = gt.render(sunlit(0.2, 3).replace(lights=[lamp]), SIZE, 2048)
    # The view's middle is nearer to the lamp than the origin is, and light falls as distance³.
    assert_spot(image, 0.2, precision=0.006, floor=(1 - 0.5**0.5 / away) ** -3)
