"""Mitsuba on its own scene file, with only the film, the sampler and the integrator replaced."""

import dataclasses
import time
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from benchmark_scenes import OUT

import gtlab as gt
from gtlab import threads
from gtlab.peers.mitsuba import runtime

_DEPTH = 1000  # Without any limit, a path in living-room can go on for ever.
_ROWS = 512  # Of the sky into which a sun is drawn.


def _sky_with_sun(scene: gt.Scene) -> ElementTree.Element:
    """Mitsuba 3 lacks the `sunsky` of 0.6, which drew its sun into an image, as this does."""
    sky, sun = scene.lights
    image = np.kron(sky.radiance * sky.scale, np.ones((2, 2, 1)))
    theta, phi = (np.mgrid[:_ROWS, : 2 * _ROWS] + 0.5) * np.pi / _ROWS
    ways = np.stack([-np.sin(theta) * np.cos(phi), np.cos(theta), -np.sin(theta) * np.sin(phi)], -1)
    inside = ways @ sky.rotation.T @ sun.to_sun > np.cos(np.radians(sun.angle / 2))
    image[inside] += np.divide(sun.irradiance, np.sin(theta[inside]).sum() * (np.pi / _ROWS) ** 2)
    gt.write_image(path := (OUT / "sunsky.exr").resolve(), image)
    emitter = ElementTree.Element("emitter", type="envmap")
    ElementTree.SubElement(emitter, "string", name="filename", value=str(path))
    return emitter


def _edited(path: Path, scene: gt.Scene, size: tuple[int, int], sampler: str) -> str:
    root = ElementTree.parse(path).getroot()
    sensor = root.find("sensor")
    assert sensor is not None
    for parent, tags in ((root, ("integrator", "default")), (sensor, ("film", "sampler"))):
        parent[:] = [child for child in parent if child.tag not in tags]
    ElementTree.SubElement(sensor, "sampler", type=sampler)
    film = ElementTree.SubElement(sensor, "film", type="hdrfilm")
    for name, value in zip(("width", "height"), size, strict=True):
        ElementTree.SubElement(film, "integer", name=name, value=str(value))
    ElementTree.SubElement(film, "rfilter", type="box")
    for field in root.iterfind(".//*[@name='filename']"):
        field.set("value", str((path.parent / field.attrib["value"]).resolve()))
    for bsdf in root.iterfind(".//bsdf[@type='roughdiffuse']"):  # Only 0.6 has it.
        bsdf.set("type", "diffuse")
        bsdf[:] = [child for child in bsdf if child.get("name") == "reflectance"]
    for parent in list(root.iter()):  # Mitsuba 3 has neither, and its defaults mean the same.
        parent[:] = [c for c in parent if c.get("name") not in ("extEta", "filterType")]
    root[:] = [_sky_with_sun(scene) if c.get("type") == "sunsky" else c for c in root]
    return ElementTree.tostring(root, "unicode")


class OwnFile:
    """Stands in for `gtlab.peers.mitsuba.Technique`. `scene` must be gtlab's reading of `path`."""

    def __init__(self, path: Path, variant: str, sampler: str) -> None:
        self.path, self.variant, self.sampler, self._loaded = path, variant, sampler, None

    def estimate(
        self, scene: gt.Scene, size: tuple[int, int], spp: int, *, seed: int, batches: int
    ) -> gt.Estimate:
        """One pass. Its seconds leave out loading and compiling."""
        assert batches == 1
        mi, dr = runtime.modules()
        with runtime.using(self.variant, threads.available()):
            if self._loaded is None:
                self._loaded = mi.load_string(_edited(self.path, scene, size, self.sampler))
            has_media = any(shape.is_medium_transition() for shape in self._loaded.shapes())
            kind = "volpath" if has_media else "path"
            integrator = mi.load_dict({"type": kind, "max_depth": _DEPTH})
            with dr.scoped_set_flag(dr.JitFlag.KernelHistory):
                dr.kernel_history_clear()
                start = time.perf_counter()
                image = np.array(mi.render(self._loaded, integrator=integrator, spp=spp, seed=seed))
                seconds = time.perf_counter() - start
                if self.variant == runtime.LLVM:
                    seconds = sum(k["execution_time"] for k in dr.kernel_history()) / 1000
        return dataclasses.replace(gt.Estimate.from_frames([image], spp=spp), seconds=seconds)
