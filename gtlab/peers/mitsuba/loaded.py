"""A scene inside Mitsuba, and single passes over its film."""

import math
import time
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gtlab.peers.bodies import sides_of_bodies
from gtlab.peers.common import media_of
from gtlab.peers.mitsuba import camera, lights, media, runtime, shapes
from gtlab.peers.mitsuba.materials import Look
from gtlab.peers.mitsuba.placement import Placement
from gtlab.peers.mitsuba.textures import load
from gtlab.scene.filling import Filling, fog_bounds, substance
from gtlab.scene.lights import Environment
from gtlab.scene.medium import Medium
from gtlab.scene.scene import Scene

_SIGMA, _GAUSSIAN_RADIUS = 0.5, 2.0


def _integrator(scene: Scene) -> str:
    # `path` stops shadow rays at a see-through surface, and spends a bounce on crossing it.
    sees_through = any(Look.of(shape).lets_light_through for shape in scene.shapes)
    return "volpath" if sees_through or media_of(scene) else "path"


def load_scene(scene: Scene, size: tuple[int, int], **settings: Any) -> "Loaded | ByChannel":
    """The scene inside Mitsuba. `settings` are `Loaded`'s."""
    if all(map(media.is_grey, media_of(scene))):
        return Loaded(scene, size, **settings)
    return ByChannel([Loaded(scene, size, channel=c, **settings) for c in range(3)])


class ByChannel:
    """A scene with coloured media, as one scene with grey media for each of R, G and B.

    Where extinction is coloured, `volpath` has a heavy tail and `volpathmis` comes out dark.
    """

    def __init__(self, channels: list["Loaded"]) -> None:
        self.channels = channels
        self.rounded = channels[0].rounded

    def render(self, spp: int, seed: int) -> tuple[NDArray[np.float32], float]:
        """As `Loaded.render`."""
        images, seconds = zip(*(each.render(spp, seed) for each in self.channels), strict=True)
        return np.stack([image[..., c] for c, image in enumerate(images)], axis=2), sum(seconds)


class Loaded:
    """A scene that has no obstacles, at one size. Use it inside `runtime.using`.

    With a `channel`, each medium is grey, with that channel's coefficients.
    """

    def __init__(
        self,
        scene: Scene,
        size: tuple[int, int],
        *,
        max_bounces: int | None,
        filter: str,
        sampler: str,
        rr_depth: int,
        integrator: str,
        watertight: bool,
        channel: int | None = None,
    ) -> None:
        self.size, self.filter = size, filter
        placement = Placement.of(scene)

        @cache
        def fog(medium: Medium | None) -> Any:
            return media.fog(medium, placement, channel)

        filling = Filling(scene)
        surfaces = shapes.translate(scene.shapes, sides_of_bodies(filling)[0], fog, placement)
        parts = [shape for shape, _ in surfaces]
        parts += [lights.emitter(light, placement) for light in scene.lights if light.emits]
        sensor = camera.sensor(scene, size, placement) | {"sampler": {"type": sampler}}
        outside = fog(substance(scene.medium))
        if outside is not None and (bounds := fog_bounds(scene.medium)) is not None:
            parts.append(media.fog_box(bounds, outside, placement))
        if (around := fog(camera.medium_around(filling, size))) is not None:
            sensor["medium"] = around
        self.integrator = load(
            {
                "type": _integrator(scene) if integrator == "path" else integrator,
                "max_depth": -1 if max_bounces is None else max_bounces + 1,
                "rr_depth": rr_depth,
            }
        )
        self.sensor = load(sensor)
        self.scene = load(
            {"type": "scene", "embree_use_robust_intersections": watertight}
            | {f"part{index}": part for index, part in enumerate(parts)}
        )
        self.window = camera.window(scene.camera, size)
        self.hidden = [shape for shape, is_visible in surfaces if not is_visible]
        self.hides_sky = any(isinstance(x, Environment) and not x.visible for x in scene.lights)
        is_plain = filter == "box" and not self.hidden and not self.hides_sky
        self.is_stock = is_plain and camera.is_stock(scene.camera)

    def rounded(self, spp: int) -> int:
        """The sample count, at least `spp`, that the sampler takes."""
        self.sensor.sampler().set_sample_count(spp)
        return int(self.sensor.sampler().sample_count())

    def render(self, spp: int, seed: int) -> tuple[NDArray[np.float32], float]:
        """One image, and the seconds for which Mitsuba's kernels ran."""
        mi, dr = runtime.modules()
        if mi.variant() == runtime.SCALAR:
            start = time.perf_counter()
            image = self.integrator.render(self.scene, self.sensor, seed, spp)
            return np.array(image), time.perf_counter() - start
        with dr.scoped_set_flag(dr.JitFlag.KernelHistory):
            dr.kernel_history_clear()
            if self.is_stock:
                image = self.integrator.render(self.scene, self.sensor, seed, spp)
            else:
                image = self._render_own_rays(spp, seed)
            image = np.array(image).reshape(self.size[1], self.size[0], 3)
            return image, sum(kernel["execution_time"] for kernel in dr.kernel_history()) / 1000

    def _render_own_rays(self, spp: int, seed: int) -> Any:
        """Mitsuba's integrator on camera rays that are drawn from the filter.

        Its film would divide by a random sum of weights, which is biased.
        """
        mi, dr = runtime.modules()
        width, height = self.size
        sampler = self.sensor.sampler().fork()
        sampler.set_sample_count(spp)
        sampler.set_samples_per_wavefront(spp)
        sampler.seed(seed, width * height * spp)
        pixel = dr.arange(mi.UInt32, width * height * spp) // spp
        position = mi.Point2f(pixel % width, pixel // width) + 0.5 + self._offset(sampler.next_2d())
        step, origin = map(mi.Point2f, self.window)
        ray, weight = self.sensor.sample_ray_differential(
            0.0, 0.5, position * step + origin, sampler.next_2d()
        )
        if self.hidden or self.hides_sky:
            ray, hits = self._past_hidden(ray)
            weight = dr.select(hits | (not self.hides_sky), weight, 0)
        value, _, _ = self.integrator.sample(self.scene, sampler, ray, self.sensor.get_medium())
        return dr.block_sum(dr.ravel(value * weight, order="C"), spp).numpy().reshape(3, -1).T / spp

    def _offset(self, u: Any) -> Any:
        """An offset from the pixel's centre, distributed as the filter."""
        mi, dr = runtime.modules()
        if self.filter == "tent":
            return mi.warp.square_to_tent(u)
        if self.filter == "gaussian":
            width = _SIGMA * math.sqrt(2)
            return width * dr.erfinv((2 * u - 1) * math.erf(_GAUSSIAN_RADIUS / width))
        return u - 0.5 if self.filter == "box" else u * 0

    def _past_hidden(self, ray: Any) -> tuple[Any, Any]:
        """The rays moved up to the first surface that the camera sees, and whether there is one."""
        mi, dr = runtime.modules()

        def step(ray: Any, hits: Any, is_moving: Any) -> tuple[Any, Any, Any]:
            si = self.scene.ray_intersect(ray)
            is_moving = mi.Bool(False)
            for shape in self.hidden:
                is_moving |= si.shape == mi.ShapePtr(shape)
            ray = mi.RayDifferential3f(ray)
            ray.o = dr.select(is_moving, si.spawn_ray(ray.d).o, ray.o)
            ray.maxt = dr.select(is_moving, ray.maxt - si.t, ray.maxt)
            return ray, si.is_valid(), is_moving

        state = dr.while_loop((ray, mi.Bool(False), mi.Bool(True)), lambda *s: s[2], step)
        return state[0], state[1]
