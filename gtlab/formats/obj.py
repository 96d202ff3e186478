"""Wavefront OBJ meshes. `mtl.py` reads their materials."""

import codecs
import dataclasses
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gtlab import _mesh_files
from gtlab.errors import FileError
from gtlab.formats import mtl
from gtlab.formats.geometry import Geometry, fault
from gtlab.formats.loading import Loading, read_bytes
from gtlab.formats.polygons import Attribute, Polygons, ranges
from gtlab.images.encodings import EncodingLike, as_encoding
from gtlab.images.stored import reading
from gtlab.scene import texture
from gtlab.scene.materials import Dielectric
from gtlab.scene.scene import Scene
from gtlab.scene.shapes import Mesh

_FREE_FORM = "vp cstype deg bmat step curv curv2 surf parm trim hole scrv sp end con mg ctech stech"
_HINTS = "bevel c_interp d_interp lod shadow_obj trace_obj"
_UNREAD = "maplib usemap call csh"
_OTHERS = frozenset(f"l p {_FREE_FORM} {_HINTS} {_UNREAD}".split())


class _Part(NamedTuple):
    """What the faces of one shape share. `group` counts only where there is no material."""

    object: str = ""
    group: str = ""
    material: str | None = None


class _File(NamedTuple):
    polygons: Polygons
    runs: dict[_Part, list[tuple[int, int]]]  # The first face and the count of each run of faces.
    smoothing: NDArray[np.int32]  # Each face's smoothing group, or 0.
    libraries: list[str]
    others: set[str]  # Which of `_OTHERS` occur.


def geometry(path: Path) -> Geometry:
    """All of the file's faces as one mesh. Materials and smoothing groups are ignored."""
    content = read_bytes(path)
    with reading(path):
        return _parse(content, "srgb").polygons.geometry()


def read(path: Path, loading: Loading, *, color_encoding: EncodingLike = "srgb") -> Scene:
    """One shape for each object and material. `color_encoding` is that of vertex colours."""
    content = read_bytes(path)
    with reading(path):
        file = _parse(content, color_encoding)
    del content
    if file.others & {"l", "p", "curv"}:
        loading.note("lines and points have no area, and are left out")
    for keyword in sorted(file.others & {"surf", *_UNREAD.split()}):
        what = "free-form surfaces" if keyword == "surf" else f"'{keyword}' statements"
        loading.unsupported(f"it has {what}", accept="skip-unknown", instead="they are left out")
    library = mtl.Library(file.libraries, loading)
    uses = Counter(part.object for part in file.runs)
    whole = file.polygons.smoothed(file.smoothing)
    shapes: list[Mesh] = []
    for part, runs in file.runs.items():
        polygons = whole.select(ranges(*np.array(runs).T))
        if part.material is None:
            surface = mtl.Surface(loading.default_material(polygons.colors is not None))
        else:
            surface = library.surface(part.material)
        detail = "" if part.object and uses[part.object] == 1 else part.material or part.group
        name = "/".join(filter(None, (part.object, detail))) or path.stem
        with reading(path):
            shapes += _shapes(name, polygons, surface, loading)
    loading.facts["units"] = "OBJ has no unit of length; Ke is read as radiance"
    return Scene(shapes)


def _shapes(
    name: str, polygons: Polygons, surface: mtl.Surface, loading: Loading
) -> Iterator[Mesh]:
    material, emission = surface
    if material.textures or isinstance(emission, texture.Texture):
        if polygons.uvs is None or polygons.uvs.ids.min() < 0:
            what = f"faces of {name!r} have no UVs for the textures of material {material.name!r}"
            loading.unsupported(what, accept="no-uvs", instead="they take the texel at (0, 0)")
        if polygons.uvs is None:
            origin = Attribute(np.zeros((1, 2), np.float32), np.zeros_like(polygons.vertices.ids))
            polygons = dataclasses.replace(polygons, uvs=origin)
    sides = {"front": polygons}
    emits = texture.peak(emission) > 0
    # A face drawn twice is still one surface. Only an opaque, dark one looks the same either way.
    if emits or material.lets_light_through or isinstance(material, Dielectric):
        repeats, is_two_sided = polygons.twins()
        if repeats.any():
            loading.note(f"{name!r} repeats {repeats.sum():,} faces exactly: each counts once")
            is_two_sided &= emits
            kept = {"front": ~repeats & ~is_two_sided, "both": ~repeats & is_two_sided}
            sides = {s: polygons.select(np.flatnonzero(k)) for s, k in kept.items() if k.any()}
    for side, faces in sides.items():
        arrays = faces.geometry()._asdict()
        yield Mesh(**arrays, material=material, emission=emission, emit_from=side, name=name)


def _parse(content: bytes, color_encoding: EncodingLike) -> _File:
    content = content.removeprefix(codecs.BOM_UTF8)
    try:
        *arrays, statements = _mesh_files.scan_obj(content)
    except ValueError as error:
        raise fault(content, error.args[1], error.args[0]) from None
    sizes = np.frombuffer(arrays[-1], np.int32)
    runs: dict[_Part, list[tuple[int, int]]] = {}
    smoothing = np.zeros(len(sizes), np.int32)
    groups = {"off": 0, "0": 0, "": 0, "null": 0}
    libraries: dict[str, None] = {}
    others = set()
    part, group, done = _Part(), 0, 0
    rows = np.frombuffer(statements, np.int64).reshape(-1, 3).tolist()
    for faces, start, end in [*rows, (len(sizes), 0, 0)]:
        if faces > done:
            key = part if part.material is None else part._replace(group="")
            runs.setdefault(key, []).append((done, faces - done))
            smoothing[done:faces], done = group, faces
        keyword, rest = mtl.split(re.sub(rb"\\[\r\n]+", b" ", content[start:end]))
        if keyword == "usemtl":
            part = part._replace(material=None if rest in ("", "(null)") else rest)
        elif keyword in ("o", "g"):
            part = _Part(rest, "", part.material) if keyword == "o" else part._replace(group=rest)
        elif keyword == "s":
            group = groups.setdefault(rest.partition("#")[0].strip().lower(), len(groups))
        elif keyword == "mtllib":
            libraries[rest] = None
        elif keyword in _OTHERS:
            others.add(keyword)
        elif keyword.strip("\x1a"):
            raise fault(content, start, "this is not an OBJ statement")
    if not len(sizes):
        raise FileError("it has no faces")
    return _File(_polygons(arrays, color_encoding), runs, smoothing, list(libraries), others)


def _polygons(arrays: list[bytes], color_encoding: EncodingLike) -> Polygons:
    """The arrays in the order of `ObjArray` in csrc/formats/obj.h."""
    positions = np.frombuffer(arrays[0], np.float64).reshape(-1, 3)
    colors, uvs, normals = (
        np.frombuffer(array, np.float32).reshape(-1, width)
        for array, width in zip(arrays[1:4], (3, 2, 3), strict=True)
    )
    ids, uv_ids, normal_ids, sizes = (np.frombuffer(array, np.int32) for array in arrays[4:])
    found = {}
    if len(normal_ids):
        found["normals"] = Attribute(normals, normal_ids)
    if len(uv_ids):
        found["uvs"] = Attribute(uvs, uv_ids)
    if len(colors):
        has_color = ~np.isnan(colors[:, 0])
        given = colors[has_color]
        top = 255 if given.max() > 1 and (given == np.rint(given)).all() else 1
        if given.min() < 0 or given.max() > top:
            raise FileError("vertex colours must be from 0 to 1, or whole numbers up to 255")
        linear = as_encoding(color_encoding).decode(np.nan_to_num(colors / top, nan=1))
        color_ids = np.where(has_color[ids], ids, np.int32(-1))
        white = np.ones((1, 3), np.float32)  # Index -1 finds it.
        found["colors"] = Attribute(np.concatenate([np.minimum(linear, 1), white]), color_ids)
    return Polygons(sizes, Attribute(positions, ids), **found)
