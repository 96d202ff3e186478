"""Shapes as Mitsuba's. Meshes that look alike are joined, which its LLVM variant runs fastest."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gtlab.peers.bodies import Sides
from gtlab.peers.mitsuba import materials
from gtlab.peers.mitsuba.materials import Look
from gtlab.peers.mitsuba.placement import Placement
from gtlab.peers.mitsuba.runtime import SCALAR, modules
from gtlab.peers.mitsuba.textures import load, plugin, product, texture
from gtlab.scene.medium import Medium
from gtlab.scene.round_shapes import Cylinder, Disc
from gtlab.scene.shapes import Polygonal, Quad, Shape, Sphere
from gtlab.scene.texture import Texture

CROWD = 16  # From this many, lamps of one look are sampled by power.

# The world's directions of the axes of Mitsuba's sphere, whose pole is z, as columns.
_SPHERE_AXES = np.array([[-1.0, 0, 0], [0, 0, 1], [0, 1, 0]])


def has_stock_emitter(shape: Shape) -> bool:
    """Whether Mitsuba's `area` serves. It is one-sided, and needs UVs that never overlap."""
    is_varied = any(isinstance(v, Texture) for v in (shape.emission, shape.material.opacity))
    is_turned = isinstance(shape, Sphere) and needs_uvs(shape)
    return shape.emit_from == "front" and not is_varied and not is_turned


def needs_uvs(shape: Shape) -> bool:
    """Whether its look depends on its UVs."""
    material = shape.material
    return bool(material.textures or material.needs_tangent or isinstance(shape.emission, Texture))


def _is_lamp(shape: Shape) -> bool:
    """Whether it is flat, glows evenly from its front, and leaves its UVs free."""
    is_flat = isinstance(shape, Polygonal)
    return shape.emits and is_flat and has_stock_emitter(shape) and not needs_uvs(shape)


def translate(
    shapes: Sequence[Shape],
    sides: Mapping[int, Sides],
    fog: Callable[[Medium | None], Any],
    placement: Placement,
) -> list[tuple[Any, bool]]:
    """Mitsuba's shapes, each with whether the camera sees it. `fog` gives its media."""
    bsdf = cache(materials.bsdf)
    groups: dict[tuple[Any, ...], list[Any]] = defaultdict(list)
    for index, given in enumerate(shapes):
        front, back, indices = sides.get(index, (None, None, None))
        shape, media = given, (None, None) if front == back else (back, front)
        if indices is not None:
            glass = given.material.replace(outside_ior=indices[0], ior=indices[1])
            shape = given.replace(material=glass)
        if _is_lamp(shape) or (isinstance(shape, Polygonal) and not shape.emits):
            groups[media, Look.of(shape), shape.visible, _has_uvs(shape), shape.emits].append(shape)
        else:
            groups[media, index].append(shape)
    result = []
    for (media, *_), group in groups.items():
        first = group[0]
        parts = {"bsdf": bsdf(Look.of(first))}
        for side, medium in zip(("interior", "exterior"), map(fog, media), strict=True):
            if medium is not None:
                parts[side] = medium
        if not first.emits:
            made = [_surface(group, parts, placement)]
        elif len(group) >= CROWD:
            made = _crowd(group, parts, placement)
        else:
            made = [_surface([s], parts | {"emitter": _emitter(s)}, placement) for s in group]
        result += [(each, first.visible) for each in made if each is not None]
    return result


def _crowd(lamps: list[Polygonal], parts: dict[str, Any], placement: Placement) -> list[Any]:
    """Many lamps, sampled by power. Together they get as many samples as one other emitter.

    The LLVM variant would trace and call each lamp's emitter by itself, so there they share one.
    """
    vertices, faces, lamp_of_vertex = _joined(lamps, placement)
    lamp_of_face = lamp_of_vertex[faces[:, 0]]
    a, b, c = vertices[faces.T].astype(float)
    radiance = np.array([lamp.emission for lamp in lamps]) * materials.opacity(Look.of(lamps[0]))
    brightness = radiance.mean(axis=1)
    powers = brightness[lamp_of_face] * np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2
    if (total := powers.sum()) == 0:
        return [_mesh(lamps, parts, placement)]
    if modules()[0].variant() == SCALAR:
        weights = np.bincount(lamp_of_face, powers / total).tolist()
        return [
            _mesh([lamp], parts | {"emitter": _emitter(lamp, weight)}, placement)
            for lamp, weight in zip(lamps, weights, strict=True)
        ]
    uvs = np.column_stack(np.divmod(np.arange(len(lamps)), 256)[::-1])
    emitter = plugin(
        "Lamps",
        np.column_stack([a, b - a, c - a, uvs[lamp_of_face], powers / total]),
        np.column_stack([radiance, brightness / total]),
    )
    return [_mesh(lamps, parts | {"emitter": emitter}, placement, uvs[lamp_of_vertex])]


def _emitter(shape: Shape, weight: float = 1.0) -> Any:
    share = materials.opacity(Look.of(shape))
    if has_stock_emitter(shape):
        radiance = texture(np.array(shape.emission) * share)
        return load({"type": "area", "radiance": radiance, "sampling_weight": weight})
    share = texture(share) if isinstance(share, float) else share
    return plugin("SidedArea", product(texture(shape.emission), share), shape.emit_from)


def _surface(group: list[Any], parts: dict[str, Any], placement: Placement) -> Any:
    if isinstance(group[0], Sphere):
        return _sphere(group[0], parts, placement)
    if isinstance(group[0], Disc | Cylinder):
        return _round(group[0], parts, placement)
    if _is_lamp(group[0]) and _is_rectangle(group[0]):
        return _rectangle(group[0], parts, placement)
    uvs = np.concatenate([shape.triangles.uvs for shape in group]) if _has_uvs(group[0]) else None
    return _mesh(group, parts, placement, uvs)


def _edges(quad: Quad) -> NDArray[np.float64]:
    """Its `u` and `v` in the world, in the order whose cross product is its front."""
    corner, *ends = (quad.to_world(np.add(quad.corner, edge)) for edge in (0, quad.u, quad.v))
    return np.subtract(ends[::-1] if quad.is_mirrored else ends, corner)


def _is_rectangle(shape: Shape) -> bool:
    if not isinstance(shape, Quad):
        return False
    u, v = _edges(shape)
    return bool(abs(u @ v) < 1e-6 * np.linalg.norm(np.cross(u, v)))


def _rectangle(quad: Quad, parts: dict[str, Any], placement: Placement) -> Any:
    """Mitsuba samples this lamp faster and more evenly than two triangles."""
    u, v = _edges(quad) / 2
    normal = np.cross(u, v)
    linear = np.column_stack([u, v, normal / np.linalg.norm(normal) ** 0.5]) * placement.scale
    to_world = placement.transform(linear, quad.to_world(quad.corner) + u + v)
    return load({"type": "rectangle", "to_world": to_world, **parts})


def _sphere(sphere: Sphere, parts: dict[str, Any], placement: Placement) -> Any:
    axes = _SPHERE_AXES if needs_uvs(sphere) else np.eye(3)
    if sphere.transform is not None and needs_uvs(sphere):
        left, _, right = np.linalg.svd(sphere.transform[:3, :3])
        axes = left @ right @ axes * (1, -1 if sphere.is_mirrored else 1, 1)
    linear = axes * sphere.world_radius * placement.scale
    to_world = placement.transform(linear, sphere.to_world(sphere.center))
    return load({"type": "sphere", "to_world": to_world, **parts})


def _round(shape: Disc | Cylinder, parts: dict[str, Any], placement: Placement) -> Any:
    """Mitsuba wants axes that are square to each other and right-handed."""
    if isinstance(shape, Disc):
        axes, lengths, _ = np.linalg.svd(shape.placement[:3, :2])
        kind, origin = "disk", shape.world_center
        x, y = axes.T[:2] * lengths[:, None]
        z = shape.flux / np.linalg.norm(shape.flux) * lengths[0]
    else:
        kind, origin = "cylinder", shape.world_center - shape.half_axis
        x, y, z = shape.placement[:3, :3].T * [[1], [1], [2]]
    linear = np.column_stack([x, y * np.sign(np.cross(x, y) @ z), z]) * placement.scale
    return load({"type": kind, "to_world": placement.transform(linear, origin), **parts})


def _has_uvs(shape: Any) -> bool:
    return shape.triangles.uvs is not None and needs_uvs(shape)


def _near_unit(vectors: NDArray[Any]) -> NDArray[Any]:
    """All scaled alike, since gtlab interpolates a direction before it transforms it."""
    return np.asarray(vectors / max(np.abs(vectors).max(), 1e-300))


def _attributes(shape: Polygonal) -> dict[str, NDArray[Any]]:
    """Three numbers a vertex, in world space.

    Normals travel as an attribute, so that Mitsuba's own stay geometric: its area light emits
    about them, and its density assumes them to be the face's.
    """
    given: Any = shape.triangles
    look, result = Look.of(shape), {}
    linear = np.eye(3) if shape.transform is None else shape.transform[:3, :3]
    if look.has_normals:
        result["shading"] = _near_unit(given.normals @ np.linalg.inv(linear))
    if look.has_tangents:
        result["tangent"] = _near_unit(given.tangents[:, :3] @ linear.T)
        result["handedness"] = given.tangents[:, [3, 3, 3]] * (-1 if shape.is_mirrored else 1)
    if look.has_colors:
        result["color"] = given.colors[:, :3]
    if look.has_alpha:
        result["alpha"] = given.colors[:, [3, 3, 3]]
    return result


def _joined(group: list[Polygonal], placement: Placement) -> tuple[NDArray[Any], ...]:
    """The vertices and faces of all of `group`, and each vertex's shape as an index into it."""
    worlds = [shape.world_triangles() for shape in group]
    counts = [len(points) for points, _ in worlds]
    starts = np.cumsum([0, *counts[:-1]])
    vertices = placement.points(np.concatenate([points for points, _ in worlds])).astype(np.float32)
    faces = np.concatenate([f + start for (_, f), start in zip(worlds, starts, strict=True)])
    return vertices, faces, np.repeat(np.arange(len(group)), counts)


def _mesh(
    group: list[Polygonal], parts: dict[str, Any], placement: Placement, uvs: Any = None
) -> Any:
    """One mesh from the shapes of `group`, or None for an emitter that has no area."""
    mi, _ = modules()
    vertices, faces, _ = _joined(group, placement)
    if "emitter" in parts:
        a, b, c = vertices[faces.T]
        if not np.cross(b - a, c - a).any():
            return None
    properties = mi.Properties()
    for name, part in parts.items():
        properties[name] = part
    has_uvs = uvs is not None
    mesh = mi.Mesh("mesh", len(vertices), len(faces), properties, has_vertex_texcoords=has_uvs)
    attributes = [_attributes(shape) for shape in group]
    for name in attributes[0]:
        values = np.concatenate([each[name] for each in attributes])
        mesh.add_attribute(f"vertex_{name}", 3, values.astype(np.float32).ravel())
    buffers = mi.traverse(mesh)
    buffers["vertex_positions"] = vertices.ravel()
    buffers["faces"] = faces.astype(np.uint32).ravel()
    if has_uvs:
        buffers["vertex_texcoords"] = uvs.astype(np.float32).ravel()
    buffers.update()
    return mesh
