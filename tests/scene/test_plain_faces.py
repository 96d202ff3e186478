"""The quick way of shading plain faces gives what the general one does."""

import numpy as np
import pytest
from helpers.render_checks import globe, placed, stage

import gtlab as gt


@pytest.mark.parametrize("seed", range(6))
def test_white_vertex_colours_change_nothing(seed):
    rng, ball = np.random.default_rng(seed), globe(6)
    texture = gt.Texture(
        rng.random((5, 7, 3)), wrap=["repeat", "mirror", "clamp"][seed % 3], filter="linear"
    )
    normals = (ball.vertices + 0.2 * rng.normal(size=ball.vertices.shape)) * (-1) ** seed
    stretch = np.diag([*rng.uniform(0.3, 0.6, 3) * (1, 1, -1 if seed > 2 else 1), 1])
    ball = ball.replace(
        normals=normals,
        uvs=rng.uniform(-3, 3, (len(normals), 2)),
        material=gt.Plastic(texture, 0.3),
        transform=placed((0, 0.6, 0), axis=rng.normal(size=3), degrees=50) @ stretch,
    )
    plain, general = (
        gt.render(stage(shape), (32, 32), 4, estimator="light", max_bounces=1, filter="center").mean
        for shape in (ball, ball.replace(colors=np.ones_like(normals)))
    )
    assert (plain != general).any()
    np.testing.assert_allclose(plain, general, atol=1e-4)


@pytest.mark.parametrize("estimator", ["auto", "simple"])
def test_a_texture_is_the_same_near_the_middle_of_a_vast_floor(estimator):
    material = gt.Diffuse(gt.Texture(np.random.default_rng(0).random((4, 4, 3))))

    def floor(half):
        corners = half * np.array([(-1, 0, -1), (-1, 0, 1), (1, 0, -1), (1, 0, 1)])
        mesh = gt.Mesh(corners, [(0, 1, 3), (0, 3, 2)], uvs=corners[:, ::2], material=material)
        scene = gt.Scene([mesh], [gt.Sun((0, 1, 0), 3)], gt.Camera.look_at((0, 2, 2), (0, 0, 0)))
        return gt.render(scene, (48, 48), 1, estimator=estimator, filter="center").mean

    np.testing.assert_allclose(floor(1e5), floor(16), atol=1e-3)
