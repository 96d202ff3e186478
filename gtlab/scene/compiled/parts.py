"""The connected parts of shapes, and whether each is closed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gtlab import _core
from gtlab.arrays import Floats
from gtlab.scene.round_shapes import Cylinder, Disc, Round
from gtlab.scene.shapes import Polygonal, Shape, Sphere

Parts = NDArray[Any]
"""Records of the core's `MeshPart`: see csrc/scene/geometry/parts.h."""

_PART = _core.DTYPES["MeshPart"]
# The share of a surface that may be missing, or be off by rounding, while it is closed.
HOLES = 2e-4
_CORNERS = np.array(list(np.ndindex(2, 2, 2)), bool)


def parts_of(shapes: Sequence[Shape]) -> list[tuple[Parts, NDArray[np.uint32] | None]]:
    """For each shape its parts in world space, and each face's part if there are several."""
    known: dict[tuple[int, int], tuple[Parts, NDArray[np.uint32] | None]] = {}
    found: list[tuple[Parts, NDArray[np.uint32] | None]] = []
    for shape in shapes:
        if isinstance(shape, Sphere | Round):
            found.append((_exact_part(shape), None))
            continue
        assert isinstance(shape, Polygonal)
        vertices, faces = shape.triangles[:2]
        if (key := (id(vertices), id(faces))) not in known:
            labels = np.empty(len(faces), np.uint32)
            # Adding 0 makes -0 equal to 0 bit for bit.
            parts = np.frombuffer(_core.mesh_parts(vertices + 0.0, faces, labels), _PART)
            known[key] = parts, labels if len(parts) > 1 else None
        found.append((_placed(known[key][0], shape), known[key][1]))
    return found


def _exact_part(shape: Sphere | Round) -> Parts:
    part = np.zeros(1, _PART)
    part["low"], part["high"] = shape.bounds
    if isinstance(shape, Sphere):
        radius = shape.world_radius
        part["area"], part["moment"] = 4 * np.pi * radius**2, 4 / 3 * np.pi * radius**3 * np.eye(3)
    elif isinstance(shape, Disc):
        part["area"], part["flux"] = np.linalg.norm(shape.flux), shape.flux
        part["moment"] = np.outer(shape.world_center - shape.bounds[0], shape.flux)
    elif isinstance(shape, Cylinder):
        half, radius = shape.half_axis, shape.world_radius
        part["area"] = area = 4 * np.pi * radius * np.linalg.norm(half)
        part["moment"] = area * radius / 2 * (np.eye(3) - np.outer(half, half) / (half @ half))
    return part


def _placed(parts: Parts, shape: Shape) -> Parts:
    if shape.transform is None:
        return parts
    linear, placed = shape.transform[:3, :3], parts.copy()
    growth = abs(np.linalg.det(linear))
    turns_normals = growth * np.linalg.inv(linear).T
    corners = shape.to_world(np.where(_CORNERS, parts["high"][:, None], parts["low"][:, None]))
    placed["low"], placed["high"] = corners.min(axis=1), corners.max(axis=1)
    placed["area"] *= growth ** (2 / 3)
    placed["flux"] = parts["flux"] @ turns_normals.T
    moved = shape.to_world(parts["low"]) - placed["low"]
    placed["moment"] = linear @ parts["moment"] @ turns_normals.T
    placed["moment"] += moved[:, :, None] * placed["flux"][:, None]
    return placed


def joined(parts: Parts) -> Parts:
    """One record for the parts together. Of those that are the same, one counts."""
    low, high = parts["low"].min(axis=0), parts["high"].max(axis=0)
    size, area = np.linalg.norm(high - low) or 1.0, parts["area"].sum() or 1.0
    places = np.c_[(parts["low"] - low) / size, (parts["high"] - low) / size, parts["flux"] / area]
    parts = parts[np.unique(places.round(4) + 0.0, axis=0, return_index=True)[1]]
    whole = np.zeros(1, _PART)
    whole["low"], whole["high"] = low, high
    whole["area"], whole["flux"] = parts["area"].sum(), parts["flux"].sum(axis=0)
    whole["moment"] = parts["moment"].sum(axis=0) + (parts["low"] - low).T @ parts["flux"]
    return whole


def volumes(parts: Parts) -> Floats:
    """Of closed parts: negative where the fronts face inward."""
    return np.asarray(np.trace(parts["moment"], axis1=1, axis2=2) / 3)


def are_closed(parts: Parts, holes: float = HOLES) -> NDArray[np.bool_]:
    """Whether each encloses a volume, with all its fronts on one side."""
    volume, size = volumes(parts), np.linalg.norm(parts["high"] - parts["low"], axis=1)
    uneven = np.abs(parts["moment"] - volume[:, None, None] * np.eye(3)).max(axis=(1, 2))
    leak = np.maximum(np.abs(parts["flux"]).max(axis=1) * size, uneven)
    return np.asarray((leak <= holes * parts["area"] * size) & (leak < 0.01 * np.abs(volume)))


def is_doubled(part: Parts) -> bool:
    """Whether each of its faces has a reversed twin, so that they add up to nothing."""
    size = np.linalg.norm(part["high"] - part["low"])
    left = max(np.abs(part["flux"]).max() * size, np.abs(part["moment"]).max())
    return bool(left < 1e-9 * part["area"] * size)


def overlap_labels(low: Floats, high: Floats) -> NDArray[np.uint32]:
    """The same label for boxes that are linked by overlaps, or that all but touch."""
    labels = np.empty(len(low), np.uint32)
    if len(low):
        centre = np.median(low, axis=0)
        margin = 1e-3 * (high - low).max(axis=1, keepdims=True) + 1e-6 * np.abs(low - centre)
        scale = np.abs(np.r_[low, high] - centre).max() or 1.0
        boxes = np.c_[low - centre - margin, high - centre + margin] / scale
        _core.label_overlaps(boxes.astype(np.float32), labels)
    return labels
