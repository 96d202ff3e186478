"""A recipe made ready to run: the pure functions from a piece of work to sums."""

import copy
import math
import threading
import weakref
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gtlab import _core
from gtlab.errors import SceneError
from gtlab.images.marks import cells_at
from gtlab.images.parts.part import Layer, Part
from gtlab.images.pixel_filter import PixelFilter
from gtlab.images.recipe import Recipe
from gtlab.images.sums import BLOCK, Sums
from gtlab.scene.compiled import CompiledScene
from gtlab.scene.compiled.tables import C, constant, table
from gtlab.scene.materials import Unlit
from gtlab.scene.scene import Scene
from gtlab.truth import reach
from gtlab.truth.audit.parts import audited_parts
from gtlab.truth.audit.plan import Plan
from gtlab.truth.guiding.regions import NO_LIGHT_GUIDE, LightGuide
from gtlab.truth.parts import tables_of
from gtlab.truth.planning import plan_of
from gtlab.truth.precision import require_precision, require_resolution
from gtlab.truth.sensors.rules import measures_light
from gtlab.truth.settings import MAX_BATCH

Rectangle = tuple[int, int, int, int]
"""(x, y, width, height), in the whole image or in the row that a list of pixels makes."""

Cancel = NDArray[np.int32]
"""One number. The core gives up soon after it stops being 0."""

_BUILDING = threading.Lock()

# What `lights` and `shadows` last made of each scene, so that another seed builds nothing again.
# None stands for the scene itself, which would keep its own entry alive.
_DERIVED: weakref.WeakKeyDictionary[Scene, tuple[object, Scene | None]]
_DERIVED = weakref.WeakKeyDictionary()


class PathGuiding(NamedTuple):
    """What path training has learnt. Any guiding gives the true image.

    Attributes
    ----------
    points : the core's `FocalPoint` records
    doublings : a coarse image of how often a pixel's samples in a batch are doubled, or halved
    lights : where each region's light samples of the sky go
    """

    points: NDArray[Any]
    doublings: NDArray[np.int8] | None
    lights: LightGuide = NO_LIGHT_GUIDE


UNGUIDED = PathGuiding(np.zeros(0, _core.DTYPES["FocalPoint"]), None)


def compiled_of(scene: Scene) -> CompiledScene:
    """Built only once, though several of a worker's threads ask at the same time."""
    with _BUILDING:
        return scene.compiled


def integrand(scene: Scene, recipe: Recipe) -> Scene:
    """The scene with the recipe's `lights` and `shadows` applied: itself, if they already are."""
    if recipe.lights is not None or not recipe.shadows:
        choice, last = (recipe.lights, recipe.shadows), _DERIVED.get(scene)
        if last is None or last[0] != choice:
            derived = _derived(scene, recipe)
            last = _DERIVED[scene] = choice, None if derived == scene else derived
        scene = last[1] or scene
    is_lit = scene.sources or any(isinstance(s.material, Unlit) for s in scene.shapes)
    if measures_light(scene) and not is_lit:
        raise SceneError(
            "the scene has no light: add one with scene.replace(lights=[gt.Environment(1.0)]),"
            " give a shape an emission, or pass --env or --sun on the command line"
        )
    return scene


def _derived(scene: Scene, recipe: Recipe) -> Scene:
    if recipe.lights is not None:
        kept = recipe.lights
        scene = scene.replace(
            shapes=[
                s.replace(emission=0) if s.emits and s.name not in kept else s for s in scene.shapes
            ],
            lights=[light for light in scene.lights if light.name in kept],
        ).with_materials(lambda old: old.replace(color=0) if isinstance(old, Unlit) else old)
    if not recipe.shadows:
        scene = scene.replace(
            shapes=[s if s.is_only_medium else s.replace(casts_shadow=False) for s in scene.shapes]
        )
    return scene


def _bounds(pixels: tuple[tuple[int, int], ...]) -> Rectangle:
    xs, ys = zip(*pixels, strict=True)
    return min(xs), min(ys), max(xs) - min(xs) + 1, max(ys) - min(ys) + 1


def _write_filter(record: NDArray[Any], given: str | PixelFilter) -> None:
    record["filter"] = constant("FILTER", given if isinstance(given, str) else "table")
    if isinstance(given, PixelFilter):
        own, side = record["table"][0], len(given.weights)
        cells = np.divide(given.weights, np.sum(given.weights))
        rows = np.maximum([cells, -cells], 0).sum(axis=2)
        own["side"], own["radius"], own["masses"] = side, given.radius, rows.sum(axis=1)
        own["rows"][:, :side], own["cells"][:side, :side] = rows, cells


class Job:
    """Renders any batches of one seed of a recipe.

    With `paths_only` it has no audit and no aids, and may miss light without a mark.

    Attributes
    ----------
    region : the crop, the whole image, or the row of listed pixels
    window : the part of the image that particles are splatted on
    emission_guide : where particles start, or None if the recipe needs none
    plan : what is added to the paths, and the audit. It does not travel whole
    missing : the light that is out of reach, or None
    sorting : the last argument of the core's calls, if the recipe has parts of the light
    guiding : none, until one is assigned
    """

    def __init__(
        self, scene: Scene, recipe: Recipe, seed: int, *, paths_only: bool = False
    ) -> None:
        self.scene, self.recipe = integrand(scene, recipe), recipe
        self.compiled = self.scene.compiled
        require_precision(self.scene, recipe.size)
        self.region: Rectangle = recipe.region
        self.window = self.region if recipe.pixels is None else _bounds(recipe.pixels)
        self.record = record = np.zeros(1, _core.DTYPES["Recipe"])
        record["camera"] = table(
            "Camera", [self.compiled.units.camera_row(scene.camera, recipe.size)]
        )
        record["seed"], record["batch_size"], record["crop"] = seed, recipe.batch, self.window
        record["width"], record["height"] = recipe.size
        record["max_bounces"] = 2**31 - 1 if recipe.max_bounces is None else recipe.max_bounces
        record["estimator"] = constant("ESTIMATOR", recipe.estimator)
        record["sampler"] = constant("SAMPLER", recipe.sampler)
        _write_filter(record, recipe.filter)
        record["particles_a_sample"] = 1
        require_resolution(self.scene, record)
        self.emission_guide, self.missing = (
            (None, None) if paths_only else reach.plan(self.scene, recipe, record)
        )
        plan = Plan() if paths_only else plan_of(self.scene, recipe, record, self.missing)
        self.plan, self.guiding = plan, UNGUIDED
        plan.write_into(record)
        self.emission_guide = plan.emission_guide or self.emission_guide
        if not plan.is_shared and recipe.estimator != "particle":
            record["caustics_only"] = C["CAUSTICS_ONLY"]
        self.sorting = (tables_of(self.scene, recipe.parts),) if recipe.parts else ()
        if self.missing and recipe.part and not self.missing.concerns(recipe.part):
            self.missing = None
        if self.missing is not None:
            record["missing_bounces"] = self.missing.bounces
            record["missing_only_in_mirrors"] = self.missing.only_in_mirrors

    def __getstate__(self) -> dict[str, Any]:
        """A job travels without its scene, which a worker keeps, but with its guide."""
        state = {name: v for name, v in vars(self).items() if name not in ("scene", "compiled")}
        return state | {"plan": self.plan.travelling()}

    def on(self, scene: Scene) -> "Job":
        """The job with its `scene` again, after it has been pickled."""
        if hasattr(self, "scene"):
            return self
        job = copy.copy(self)
        job.scene, job.compiled = scene, compiled_of(scene)
        return job

    def audited_plan(self) -> Plan:
        """The plan, with the audit that holds for the `guiding`."""
        if self.recipe.part is not None:
            return self._audited([self.recipe.part])[0]
        if self.plan.reaudit is None or not len(self.guiding.points):
            return self.plan
        return self.plan.reaudit(self.compiled.core, self.guiding.points)

    def audited_layers(self) -> tuple[Layer, ...]:
        """The recipe's layers, each with its own audit."""
        layers, missing = self.recipe.layers, self.missing
        plans = self._audited([layer.part for layer in layers]) if layers else []
        return tuple(
            Layer(
                layer.name, layer.part, plan.audit, bool(missing and missing.concerns(layer.part))
            )
            for layer, plan in zip(layers, plans, strict=True)
        )

    def _audited(self, parts: list[Part]) -> list[Plan]:
        return audited_parts(self.scene, self.record, self.plan, parts, self.guiding.points)

    @property
    def particles_per_batch(self) -> int:
        """In proportion to the whole image, so that a crop changes no pixel."""
        return math.ceil(math.prod(self.recipe.size) * self.recipe.batch * self.plan.particles)

    def samples_of(self, pixels: Rectangle) -> NDArray[np.int32] | None:
        """How many each pixel of a part of the image gets in a batch, if not all the same."""
        if (coarse := self.guiding.doublings) is None:
            return None
        left, top, width, height = pixels
        y, x = np.ogrid[top : top + height, left : left + width]
        samples = np.ldexp(float(self.recipe.batch), cells_at(coarse, self.recipe.size, x, y))
        return np.asarray(np.minimum(np.ceil(samples), MAX_BATCH), np.int32)

    def empty_sums(self, rectangle: Rectangle) -> Sums:
        """Zeros for the region or a tile."""
        return Sums.zeros(*rectangle[2:], self.compiled.units.quantum, self.recipe.layer_count)

    def empty_splats(self, batch_count: int) -> NDArray[Any]:
        """A film for `trace_particles`."""
        layers = [self.recipe.layer_count] if self.recipe.layers else []
        return np.zeros((batch_count, *self.window[:1:-1], *layers), _core.DTYPES["Tally"])

    def splats_on(self, tile: Rectangle, splats: NDArray[Any]) -> NDArray[Any]:
        """A copy of a tile's part of some batches' films."""
        x, y, width, height = tile
        left, top = self.window[:2]
        if self.recipe.pixels is None:
            return splats[:, y - top : y - top + height, x - left : x - left + width].copy()
        xs, ys = np.transpose(self.recipe.pixels[x : x + width])
        return splats[:, ys[None] - top, xs[None] - left]

    def trace_particles(
        self, first_batch: int, particles: range, splats: NDArray[Any], cancel: Cancel
    ) -> None:
        """Add particles, numbered on from `first_batch`'s first. Threads may share `splats`."""
        assert self.emission_guide is not None
        self.compiled.core.splat_particles(
            self.record,
            self.emission_guide,
            first_batch,
            particles.start,
            len(particles),
            splats,
            cancel,
            self.plan.particle_chains(self.scene),
            *self.sorting,
        )

    def render_tile(
        self, tile: Rectangle, batches: range, splats: NDArray[Any] | None, cancel: Cancel
    ) -> Sums:
        """The sums of a tile, whose corner lies on the region's grid of blocks.

        If there is a guide, `splats` is from `splats_on`, with all particles of these batches.
        """
        sums, record = self.empty_sums(tile), self.record.copy()
        guide = self.plan.path_guide(self.scene, self.guiding.points, self.guiding.lights)

        def add(part: Rectangle, film: NDArray[Any] | None, out: tuple[Any, Any, Any, Any]) -> None:
            record["crop"] = part
            self.compiled.core.render_tile(
                record,
                guide,
                self.samples_of(part),
                part,
                batches.start,
                len(batches),
                film,
                out,
                cancel,
                *self.sorting,
            )

        if self.recipe.pixels is None:
            add(tile, splats, sums.arrays)
            return sums
        for i, pixel in enumerate(self.recipe.pixels[tile[0] : tile[0] + tile[2]]):
            film = None if splats is None else splats[:, 0, i].copy()
            own = sums.samples[0, i], sums.squares[0, i], sums.blocks[0, i // BLOCK]
            add((*pixel, 1, 1), film, (*own, sums.lower_bound[0, i : i + 1]))
        return sums
