"""Machines round a scene's numbers differently. It is still one scene, and an edit is not."""

import dataclasses

import numpy as np
import pytest
from helpers import hard_light
from helpers.long_renders import terrain

import gtlab as gt
from gtlab.scene.value import Value


def with_a_mesh():
    (mesh,) = (scene := terrain(300)).shapes
    normals = np.random.default_rng(0).normal((0, 9, 0), size=mesh.vertices.shape)
    return scene.replace(shapes=[mesh.replace(normals=normals, colors=np.cos(normals) ** 2)])


SCENES = [gt.scenes.cornell_box(), gt.scenes.room(), gt.scenes.course(5), with_a_mesh()]
SCENES += [hard_light.random_scene(seed) for seed in range(6)]


def floats_in(value, path=()):
    """The place of every vector, array and number, outside the materials."""
    if isinstance(value, Value) and not isinstance(value, gt.Material | gt.Texture):
        for field in dataclasses.fields(value):
            yield from floats_in(getattr(value, field.name), (*path, field.name))
    elif isinstance(value, tuple) and any(isinstance(item, Value) for item in value):
        for index, item in enumerate(value):
            yield from floats_in(item, (*path, index))
    elif isinstance(value, float | tuple | np.ndarray):
        array = np.asarray(value)
        if array.dtype.kind == "f" and array.any() and np.isfinite(array).all():
            yield path


def changed(value, path, change):
    """A copy that is not checked again, as a pickle from another machine is not."""
    if not path:
        found = change(np.array(value))
        if isinstance(value, np.ndarray):
            return found
        return tuple(found.tolist()) if isinstance(value, tuple) else float(found)
    if isinstance(value, tuple):
        return tuple(
            changed(v, path[1:], change) if i == path[0] else v for i, v in enumerate(value)
        )
    copy = object.__new__(type(value))
    new = changed(getattr(value, path[0]), path[1:], change)
    copy.__setstate__(value.__getstate__() | {path[0]: new})
    return copy


def rounded_otherwise(scene):
    rng = np.random.default_rng(1)

    def nudge(array):
        steps = (
            rng.integers(-3, 4, array.shape)
            if array.dtype == float
            else rng.random(array.shape) < 0.1
        )
        return (array + steps * np.spacing(array) * (array != 0)).astype(array.dtype)

    for path in list(floats_in(scene)):
        if path[-1] not in ("uvs", "image"):
            scene = changed(scene, path, nudge)
    return scene


@pytest.mark.parametrize("scene", SCENES)
def test_rounding_changes_the_digest_and_not_the_sketch(scene):
    other = rounded_otherwise(scene)
    assert other.digest != scene.digest
    assert other.sketch.matches(scene.sketch)


@pytest.mark.parametrize("scene", SCENES)
def test_a_small_edit_of_any_one_number_changes_the_sketch(scene):
    rng = np.random.default_rng(2)

    def edit(array):
        step = 1e-9 if array.dtype == float else 1e-3
        array.flat[rng.integers(array.size)] += step * np.abs(array).max()
        return array

    paths = list(floats_in(scene))
    assert len(paths) > 5
    assert [p for p in paths if changed(scene, p, edit).sketch.matches(scene.sketch)] == []


def test_materials_names_and_the_order_of_shapes_count():
    scene = SCENES[0]
    others = [
        scene.with_materials(lambda _: gt.Diffuse(0.5)),
        scene.replace(shapes=[scene.shapes[0].replace(name="other"), *scene.shapes[1:]]),
        scene.replace(shapes=scene.shapes[::-1]),
    ]
    assert not any(other.sketch.matches(scene.sketch) for other in others)


def test_renders_from_two_machines_merge_and_resume(tmp_path):
    here = terrain()
    there = rounded_otherwise(here)
    gt.render(there, (8, 8), 32, shard=(1, 2)).save(tmp_path / "a.exr")
    theirs = gt.Estimate.load(tmp_path / "a.exr")
    whole = gt.render(here, (8, 8), 32)
    merged = gt.merge(theirs, gt.render(here, (8, 8), 32, shard=(2, 2)))
    for found in (merged, gt.render(here, (8, 8), 32, resume=theirs)):
        np.testing.assert_allclose(found.mean, whole.mean, rtol=1e-4)
    moved = here.replace(lights=[here.lights[0], gt.Sun((1, 1, 1e-6), 2.0)])
    with pytest.raises(gt.Error, match="differ in scene"):
        gt.merge(theirs, gt.render(moved, (8, 8), 32, shard=(2, 2)))
