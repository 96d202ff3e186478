"""References that travel between Linux, Windows and Arm.

Each platform leaves its shard of a few scenes in GTLAB_EXCHANGE, and checks those of the others.
`make test-windows` and `make test-arm` run this on both sides.
"""

import os
import platform
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import hard_light
from helpers.agreement import assert_agree
from helpers.long_renders import Inline, terrain

import gtlab as gt

PLATFORMS = ["Linux-x86_64", "Windows-AMD64", "Linux-aarch64"]
HERE = f"{platform.system()}-{platform.machine()}"


def turned_terrain():
    """Its numbers come from sines and matrix products, which platforms may round differently."""
    (mesh,) = terrain(40).shapes
    turn = np.linalg.qr(np.eye(3) + 0.1 * np.sin(np.arange(9.0)).reshape(3, 3))[0]
    turn *= np.sign(np.diag(turn))
    shapes = [
        mesh.replace(vertices=mesh.vertices @ turn),
        gt.Sphere((0, 0.4, 0), 0.3, material=gt.Conductor(0.9, alpha=0.1)),
    ]
    sky = gt.Environment(np.random.default_rng(0).random((8, 16, 3)) ** 2)
    sun = gt.Sun(turn @ (1, 1, 0), np.exp(turn[0] @ turn[0] + 0.3), angle=5)
    return gt.Scene(shapes, [sky, sun], gt.Camera.look_at(turn @ (0, 2, 2), (0, 0, 0), fov_y=37))


SCENES = {
    "cornell": gt.scenes.cornell_box,
    "terrain": turned_terrain,
    "glossy": lambda: gt.scenes.course(7),
    "bulb": lambda: hard_light.bulb(0.02),
}


@pytest.fixture
def folder():
    if "GTLAB_EXCHANGE" not in os.environ:
        pytest.skip("`make test-windows` and `make test-arm` run it, with GTLAB_EXCHANGE set")
    return Path(os.environ["GTLAB_EXCHANGE"])


def shard(name, maker, **options):
    number = PLATFORMS.index(maker) + 1
    return gt.render(SCENES[name](), (24, 24), 1536, batch=32, shard=(number, 3), **options)


def others(folder):
    found = [other for other in PLATFORMS if other != HERE and (folder / other).is_dir()]
    assert found, "no other platform has left its files"
    return found


def test_leave_files(folder):
    shutil.rmtree(folder / HERE, ignore_errors=True)
    (folder / HERE).mkdir(parents=True)
    for name in SCENES:
        shard(name, HERE).save(folder / HERE / f"{name}.exr")
    with pytest.raises(gt.RenderError):
        shard("terrain", HERE, checkpoint=folder / HERE / "unfinished", executor=Inline(6))
    assert (folder / HERE / "unfinished").exists()


@pytest.mark.parametrize("name", SCENES)
def test_the_shards_agree_and_merge(folder, name):
    ours, *theirs = (gt.Estimate.load(folder / p / f"{name}.exr") for p in [HERE, *others(folder)])
    for other in theirs:
        assert_agree(ours, other, 0.01)
    merged = gt.merge(ours, *theirs)
    assert len(merged.recipe.builds) == merged.spp / 512 == 1 + len(theirs)
    np.testing.assert_allclose(merged.mean, np.mean([e.mean for e in (ours, *theirs)], axis=0))


def test_the_same_samples_give_nearly_the_same_image(folder):
    """A far sharper check than the error bars. Rounding sends only a few paths another way."""
    for other in others(folder):
        theirs, ours = gt.Estimate.load(folder / other / "cornell.exr"), shard("cornell", other)
        assert np.abs(ours.mean - theirs.mean).mean() < 0.1 * ours.stderr.mean()


def test_a_checkpoint_goes_on_here(folder, tmp_path):
    for other in others(folder):
        copy = shutil.copy(folder / other / "unfinished", tmp_path / other)
        finished = shard("terrain", other, checkpoint=copy)
        assert len(finished.recipe.builds) == 2
        assert_agree(finished, gt.Estimate.load(folder / HERE / "terrain.exr"), 0.01)
