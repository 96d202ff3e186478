"""An image sky is sampled by its radiance times the cosine, whatever its size and the normal."""

import numpy as np
import pytest
from helpers.render_checks import placed

import gtlab as gt


def irradiance_by_sum(texels, rotation, normals):
    """For the nearest filter, from 16 × 16 directions in each texel."""
    fine = texels.repeat(16, 0).repeat(16, 1)
    height, width = fine.shape[:2]
    y, x = np.mgrid[:height, :width] + 0.5
    theta, phi = np.pi * y / height, 2 * np.pi * (x / width - 0.5)
    ways = np.stack([np.sin(theta) * np.cos(phi), np.cos(theta), np.sin(theta) * np.sin(phi)], -1)
    weights = np.sin(theta) * 2 * np.pi**2 / (width * height)
    cosines = np.maximum(ways @ rotation.T @ normals.T, 0)
    return np.einsum("yxn,yx,yxc->nc", cosines, weights, fine)


def random_normals(rng, count):
    normals = rng.normal(size=(count, 3))
    return normals / np.linalg.norm(normals, axis=1, keepdims=True)


@pytest.mark.parametrize("shape", [(3, 2), (15, 32), (16, 33), (47, 70), (70, 9)], ids=str)
def test_irradiance_under_a_random_sky(shape):
    rng = np.random.default_rng(shape)
    texels = rng.pareto(1, (*shape, 3)) * (rng.random((*shape, 1)) < 0.7)
    rotation, normals = placed(axis=rng.normal(size=3), degrees=70)[:3, :3], random_normals(rng, 12)
    scene = gt.Scene([], [gt.Environment(texels, filter="nearest", rotation=rotation)])
    found = gt.irradiance(scene, np.zeros((12, 3)), normals, 1 << 17)
    expected = irradiance_by_sum(texels, rotation, normals)
    assert np.median(found.stderr[0] / expected) < 0.003
    assert (np.abs(found.mean[0] - expected) < 5.5 * found.stderr[0] + 2e-3 * expected).all()


def test_a_wall_that_is_turned_from_the_sun_spends_few_samples_on_it():
    rng = np.random.default_rng(0)
    texels = rng.random((64, 128, 1)).repeat(3, 2) ** 8
    texels[24, 64] = 5000  # Towards +x.
    scene, walls = gt.Scene([], [gt.Environment(texels)]), np.tile((-1, 0, 0), (64, 1))
    auto, plain = (
        gt.irradiance(scene, np.zeros((64, 3)), walls, 1024, estimator=each)
        for each in ("auto", "mis")
    )
    assert np.mean(plain.stderr**2) > 2 * np.mean(auto.stderr**2)


def test_a_black_image_gives_no_light():
    sky = gt.Environment(np.zeros((17, 35, 3)))
    scene = gt.Scene([], [sky, gt.Sun((0, 1, 0), 2)])
    assert gt.irradiance(scene, [(0, 0, 0)], [(0, 1, 0)], 64).mean == pytest.approx(2)
