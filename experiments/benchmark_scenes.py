"""The benchmark's scenes. Those from files need the public data named in docs/speed.md."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
from cloud import cloud_density, cloud_scene

import gtlab as gt

OUT = Path("out/benchmark")


def bumpy_ball(rings: int) -> gt.Mesh:
    """A closed surface of 4 `rings`² triangles, about one unit in radius."""
    theta, phi = np.meshgrid(
        np.linspace(0, np.pi, rings + 1), np.linspace(0, 2 * np.pi, 2 * rings + 1), indexing="ij"
    )
    ball = np.stack([np.sin(theta) * np.cos(phi), np.cos(theta), np.sin(theta) * np.sin(phi)], -1)
    vertices = ball * (1 + 0.12 * np.sin(11 * ball).prod(axis=-1, keepdims=True))
    index = np.arange(theta.size).reshape(theta.shape)
    a, b, c, d = index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]
    return gt.Mesh(vertices.reshape(-1, 3), np.stack([a, b, c, a, c, d], -1).reshape(-1, 3))


def million_triangles() -> gt.Scene:
    """The Cornell box, with one large mesh for its blocks."""
    box = gt.scenes.cornell_box()
    *walls, block, _, light = box.shapes
    placed = np.diag([0.65, 0.65, 0.65, 1])
    placed[1, 3] = 0.72
    return box.replace(
        shapes=[*walls, light, bumpy_ball(500).replace(material=block.material, transform=placed)]
    )


def many_lights() -> gt.Scene:
    """A town of 400 blocks among 10,000 small lamps of many colours."""
    rng = np.random.default_rng(0)
    shapes: list[gt.Quad | gt.Box] = [gt.Quad((-25, 0, -25), (0, 0, 50), (50, 0, 0))]
    for x, z in np.mgrid[-20:20:2, -20:20:2].reshape(2, -1).T:
        shapes.append(gt.Box((x, 0, z), (x + 1, rng.uniform(0.3, 2), z + 1)))
    for corner in rng.uniform((-20, 0.5, -20), (20, 2.5, 20), (10_000, 3)):
        glow = 300 * rng.random(3) * rng.random() ** 3
        shapes.append(
            gt.Quad(corner, (0.03, 0, 0), (0, 0, 0.03), material=gt.Diffuse(0), emission=glow)
        )
    return gt.Scene(shapes, camera=gt.Camera.look_at((9, 9, 14), (0, 0, 0)))


def outdoors(data: Path, name: str, sky: str = "kloppenheim_05") -> gt.Scene:
    """A glTF model on a floor, under an image sky. Nothing else emits."""
    model = gt.load(data / "gltf" / name, accept="all")
    (x, y, z), size = model.bounds[0], 8 * np.ptp(model.bounds, axis=0).max()
    floor = gt.Quad((x - size / 2, y, z - size / 2), (0, 0, size), (size, 0, 0))
    shapes = [shape.replace(emission=0, cull_back_faces=False) for shape in model.shapes]
    sky_light = gt.Environment(data / f"env/{sky}_1k.hdr")
    return model.replace(shapes=[*shapes, floor], lights=[sky_light])


_TEAPOT = """<scene version="3.0.0">
  <sensor type="perspective">
    <float name="fov" value="32"/>
    <transform name="to_world"><lookat origin="24,17,24" target="0,3,0" up="0,1,0"/></transform>
  </sensor>
  <emitter type="envmap"><string name="filename"/></emitter>
  <shape type="ply"><string name="filename"/>{bsdf}</shape>
  <shape type="rectangle">
    <transform name="to_world"><rotate x="1" angle="-90"/><scale value="60"/></transform>
    <bsdf type="diffuse">
      <texture type="checkerboard" name="reflectance">
        <rgb name="color0" value="0.32"/><rgb name="color1" value="0.72"/>
        <transform name="to_uv"><scale value="12"/></transform>
      </texture>
    </bsdf>
  </shape>
</scene>"""
_PLASTIC = """<bsdf type="twosided"><bsdf type="roughplastic">
  <float name="alpha" value="0.1"/><rgb name="diffuse_reflectance" value="0.24,0.42,0.8"/>
</bsdf></bsdf>"""
_COPPER = """<bsdf type="twosided"><bsdf type="roughconductor">
  <float name="alpha" value="0.15"/><string name="material" value="Cu"/>
</bsdf></bsdf>"""


def teapot_file(data: Path, bsdf: str, sky: str) -> Path:
    """A teapot on a checkered floor under an image sky, in Mitsuba's format."""
    root = ElementTree.fromstring(_TEAPOT.format(bsdf=bsdf))
    names = data / f"env/{sky}_1k.hdr", data / "obj/teapot_part.ply"
    for field, name in zip(root.iterfind(".//*[@name='filename']"), names, strict=True):
        field.set("value", str(name.resolve()))
    OUT.mkdir(parents=True, exist_ok=True)
    ElementTree.ElementTree(root).write(path := OUT / f"teapot-{sky}.xml")
    return path


def glass_box(data: Path) -> gt.Scene:
    """McGuire's Cornell box with a mirror ball and a glass one."""
    balls = {"leftSphere": gt.Conductor(0.95), "rightSphere": gt.Dielectric(1.5)}
    return gt.load(data / "obj/CornellBox/CornellBox-Sphere.obj", materials=balls, accept="all")


def smoke() -> gt.Scene:
    """Uneven smoke in the Cornell box, without its blocks."""
    box = gt.scenes.cornell_box()
    *walls, _, _, light = box.shapes
    bounds, density = ((-0.9, 0.05, -0.9), (0.9, 1.7, 0.9)), cloud_density(64)[::-1].T
    return box.replace(
        shapes=[*walls, light], medium=gt.Medium(4, 16, bounds=bounds, density=density)
    )


def coffee(data: Path) -> gt.Scene:
    """Without the one mesh that coincides with another, which no peer has a rule for."""
    scene = gt.load(data / "pbrt/coffee/scene-v4.pbrt", accept="all")
    return scene.replace(shapes=[s for s in scene.shapes if s.name != "Mesh010.ply"])


def _mean(value: object) -> float:
    return float(value.average.mean() if isinstance(value, gt.Texture) else np.mean(value))


def for_mitsuba(material: gt.Material) -> gt.Material:
    """Mitsuba has no glTF or pbrt material, so both renderers get its nearest."""
    if isinstance(material, gt.CoatedDiffuse):
        return gt.Plastic(material.reflectance, alpha=material.coat_alpha[0], ior=material.ior)
    if not isinstance(material, gt.MetallicRoughness):
        return material
    alpha = max(_mean(material.roughness) ** 2, 0.01)
    if _mean(material.metallic) > 0.5:
        return gt.Conductor(alpha=alpha, eta=0.2, k=4, tint=material.base_color)
    return gt.Plastic(material.base_color, alpha=alpha)


def for_cycles(material: gt.Material) -> gt.Material:
    """The same for Cycles, whose Smith term is height-correlated."""
    material = (
        material.replace(reflect_from="both") if material.reflect_from != "both" else material
    )
    if isinstance(material, gt.MetallicRoughness):
        return gt.Principled(
            material.base_color, _mean(material.metallic), max(_mean(material.roughness), 0.1)
        )
    if isinstance(material, gt.CoatedDiffuse):
        material = for_mitsuba(material)
    if isinstance(material, gt.Dielectric) and material.outside_ior:
        material = material.replace(ior=material.ior / material.outside_ior, outside_ior=None)
    if isinstance(material, gt.Plastic):
        return gt.Principled(
            material.diffuse, 0, np.sqrt(_mean(material.alpha)), opacity=material.opacity
        )
    if isinstance(material, gt.Conductor) and material.eta is not None:
        index = np.add(material.eta, np.multiply(material.k, 1j))
        f0 = np.abs((index - 1) / (index + 1)) ** 2 * _mean(material.tint)
        material = material.replace(f0=f0, eta=None, k=None, tint=1, distribution="ggx")
    if isinstance(material, gt.Conductor | gt.Dielectric) and material.alpha != (0, 0):
        return material.replace(masking="correlated")
    return material


class Case(NamedTuple):
    """A scene, or Mitsuba's file of one, given the data's folder."""

    source: Callable[[Path], gt.Scene | Path]
    spp: int
    size: tuple[int, int] = (96, 96)

    def load(self, data: Path) -> tuple[gt.Scene, Path | None]:
        source = self.source(data)
        if isinstance(source, Path):
            return gt.load(source, accept="all"), source
        return source, None


def _bitterli(name: str, spp: int, size: tuple[int, int] = (128, 72)) -> Case:
    return Case(lambda data: data / "mitsuba" / name / "scene.xml", spp, size)


_SPHERES = "MetalRoughSpheresNoTextures/glTF-Binary/MetalRoughSpheresNoTextures.glb"
_SUZANNE = "IridescenceSuzanne/IridescenceSuzanne.gltf"

TUNED = {
    "cornell-box": _bitterli("cornell-box", 1024, (96, 96)),
    "course-4": Case(lambda _: gt.scenes.course(4), 1024),
    "course-4-fog": Case(lambda _: gt.scenes.course(4).replace(medium=gt.Medium(0.1, 0.2)), 256),
    "veach-mis": _bitterli("veach-mis", 1024),
    "plastic-teapot": Case(lambda data: teapot_file(data, _PLASTIC, "venice_sunset"), 1024),
    "cloud": Case(lambda _: cloud_scene(cloud_density(128)), 64, (64, 48)),
    "million-triangles": Case(lambda _: million_triangles(), 256),
    "veach-ajar": _bitterli("veach-ajar", 256),
    "living-room": _bitterli("living-room", 256),
    "classroom": _bitterli("classroom", 256),
    "metal-rough-spheres": Case(lambda data: outdoors(data, _SPHERES), 256),
    "toy-car": Case(lambda data: outdoors(data, "ToyCar/glTF/ToyCar.gltf"), 256),
    "many-lights": Case(lambda _: many_lights(), 256),
}
ASIDE = {
    "glass-box": Case(glass_box, 1024),
    "course-5": Case(lambda _: gt.scenes.course(5), 1024),
    "copper-teapot": Case(lambda data: teapot_file(data, _COPPER, "studio_small_03"), 1024),
    "overcast-suzanne": Case(lambda data: outdoors(data, _SUZANNE, "potsdamer_platz"), 1024),
    "smoke": Case(lambda _: smoke(), 128, (64, 64)),
    "staircase2": _bitterli("staircase2", 256, (96, 96)),
    "coffee": Case(coffee, 256, (80, 100)),
}
"""No constant of gtlab was chosen with these in view. Keep it so, or move a scene to `TUNED`."""
