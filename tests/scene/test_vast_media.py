"""A huge number is a natural way to write an endless slab of fog."""

import math

import pytest

import gtlab as gt


def ground_fog(reach, floor=5):
    ground = gt.Quad((-floor, 0, -floor), (0, 0, 2 * floor), (2 * floor, 0, 0))
    fog = gt.Medium(0.5, 0, bounds=((-reach, -1, -reach), (reach, 1, reach)))
    camera = gt.Camera.orthographic((0, 2, 0), (0, 0, 0), (0, 0, 1), 1)
    return gt.render(gt.Scene([ground], [gt.Sun((0, 1, 0), 3)], camera, fog), (4, 4), 16)


@pytest.mark.parametrize("reach", [1e3, 1e9, 5e11])
def test_a_wide_slab_dims_the_sun_on_its_way_down_and_up(reach):
    assert ground_fog(reach).mean.mean() == pytest.approx(1.5 / math.pi / math.e, rel=1e-4)


@pytest.mark.parametrize(("reach", "floor"), [(1e13, 5), (1e30, 5), (5, 1e13)])
def test_fog_that_is_too_fine_for_the_scene_is_refused(reach, floor):
    with pytest.raises(gt.SceneError, match="mean free path"):
        ground_fog(reach, floor)
