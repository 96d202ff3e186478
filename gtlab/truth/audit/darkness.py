"""Cells that show a surface, and in which the audit's own paths found no light.

Such a cell may lie in a true shadow, or get its light through a gap that few photons passed.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gtlab.arrays import Floats
from gtlab.scene.compiled.bodies import open_shapes
from gtlab.scene.compiled.tables import C
from gtlab.scene.filling import winding_numbers
from gtlab.scene.lights import Environment, PointLight, Sun
from gtlab.scene.scene import Scene
from gtlab.scene.shapes import Shape, Sphere
from gtlab.truth.sensors import rules

_NEARLY_ALL, _MOST = 0.9, 0.5
_DIM = 0.003  # Of what a white surface shows in the open.
_NO_HOLES = (
    1e-9  # Of a wall's area. A body of glass may have larger ones, and still count as closed.
)
_DOUBTED = 0.25  # Of the cells with photons in a dark region, for all of it to be in doubt.


def doubt_in_darkness(
    doubtful: NDArray[np.bool_], is_dark: NDArray[np.bool_], has_photons: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Which cells lie in a dark region that is in doubt. `doubtful` has an axis for the levels."""
    doubt = np.zeros_like(doubtful)
    if doubtful[is_dark].any():
        from scipy import ndimage

        regions, count = ndimage.label(is_dark, np.ones((3, 3)))
        for region in (regions == number + 1 for number in range(count)):
            if (shown := region & has_photons).any():
                doubt[region] = doubtful[shown].mean(axis=0) > _DOUBTED
    return doubt


def may_be_lit_by_gaps(
    scene: Scene,
    size: tuple[int, int],
    is_dark: NDArray[np.bool_],
    light: Floats,
    is_aimed: NDArray[np.bool_],
) -> bool:
    """Whether a dark picture may owe most of its light to a gap that no particle found.

    `is_dark` has the cells that show a surface. `light` is each part's, and `is_aimed` says if its
    particle was one of the few that were aimed. Those prove nothing of the rest.
    """
    if not len(is_dark) or is_dark.mean() < _NEARLY_ALL:
        return False
    return light[is_aimed].sum() >= _NEARLY_ALL * light.sum() and not _is_sealed_off(
        scene, size, scene.sources
    )


def unseen_daylight(
    scene: Scene,
    size: tuple[int, int],
    level: Floats,
    sensitivity: Floats,
    power: Floats,
    roots: NDArray[Any],
    missed: float,
) -> Floats:
    """The light that a gap which no particle found might bring to each cell that it would outshine.

    That is feared only where most surfaces are far darker than a sun or sky would make them.
    `power` is that of each kind of light that has shown nothing, and `missed` the share of it that
    may have come in unseen.
    """
    far = roots[roots["kind"] >= C["LIGHT_sun"]]
    power, shows_surface = power[far["kind"]], sensitivity > 0
    if not (power.any() and shows_surface.any()):
        return np.zeros_like(level)
    in_the_open = (power / (16 * np.pi * far["extent"].astype(float) ** 2)).max()
    unseen = missed * power.max() * sensitivity
    is_outshone = level < np.minimum(unseen, _DIM * in_the_open)
    daylight = [light for light in scene.sources if isinstance(light, Sun | Environment)]
    if is_outshone[shows_surface].mean() < _MOST or _is_sealed_off(scene, size, daylight):
        return np.zeros_like(level)
    return np.asarray(unseen * is_outshone)


def _is_sealed_off(scene: Scene, size: tuple[int, int], sources: Sequence[object]) -> bool:
    """Whether closed, opaque walls part the camera from each of the `sources`."""
    if rules.has_meters(scene) or not scene.camera.is_flat or scene.camera.cull_back_faces:
        return False
    walls = [shape for shape in scene.shapes if _is_wall(shape)]
    leaking = open_shapes(walls, _NO_HOLES)
    walls = [shape for index, shape in enumerate(walls) if index not in leaking]
    eyes = scene.camera.rays(size, [(x, y) for x in (0, size[0]) for y in (0, size[1])])[0]
    lights = [_places(scene, source) for source in sources]
    points = np.concatenate([eyes, *lights])
    surfaces: list[list[Shape]] = [
        [Sphere(s.to_world(s.center), s.world_radius)] for s in walls if isinstance(s, Sphere)
    ]
    surfaces.append([shape for shape in walls if not isinstance(shape, Sphere)])
    sides = [winding_numbers(surface, points) for surface in surfaces if surface]
    is_apart = np.zeros((len(eyes), len(points) - len(eyes)), bool)
    for side in sides:
        is_apart |= side[: len(eyes), None] != side[len(eyes) :]
    return bool(is_apart.all())


def _is_wall(shape: Shape) -> bool:
    material = shape.material
    is_opaque = not (material.transmits or material.lets_light_through or shape.emits)
    return is_opaque and shape.visible and shape.casts_shadow and not shape.cull_back_faces


def _places(scene: Scene, source: object) -> Floats:
    """The corners and the middle of a box around a lamp. For a distant light, a point outside."""
    if isinstance(source, Shape):
        low, high = source.bounds
    elif isinstance(source, PointLight):
        low, high = np.add(source.position, [[-source.radius], [source.radius]])
    else:
        return np.asarray(2 * scene.bounds[1:] - scene.bounds[:1])
    corners = np.stack(np.meshgrid(*zip(low, high, strict=True)), axis=-1).reshape(-1, 3)
    return np.vstack([corners, (low + high) / 2])
