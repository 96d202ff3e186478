"""`render`'s arguments, checked and gathered into a recipe."""

import dataclasses
from typing import Any

import numpy as np

from gtlab import _core, checks
from gtlab.errors import ArgumentError
from gtlab.images.parts.part import Part
from gtlab.images.pixel_filter import PixelFilter, as_filter
from gtlab.images.recipe import Batches, Recipe, Split
from gtlab.scene.compiled import instruction_set
from gtlab.scene.scene import Scene
from gtlab.truth.processor import processor
from gtlab.truth.sensors import rules
from gtlab.version import VERSION

ESTIMATORS = ("auto", "mis", "light", "bsdf", "uniform", "particle", "bidirectional", "simple")
GUIDED_ESTIMATORS = ("auto", "bidirectional")
SAMPLERS = ("sobol", "halton", "independent")
FILTERS = ("box", "tent", "gaussian", "mitchell", "center")

MAX_SPP = 1 << 40
MAX_BATCH = _core.CONSTANTS["MAX_SET_SIZE"]
MAX_BOUNCES = _core.CONSTANTS["ENDLESS_DEPTH"] - 1
MAX_SHARDS = 1 << 16


def default_batch(spp: int) -> int:
    """The largest power of two up to `spp` / 16, from 1 to 256."""
    return min(1 << max((spp // 16).bit_length() - 1, 0), 256)


def build_description() -> str:
    """What, beside the recipe, decides the last bits."""
    return f"gtlab {VERSION}, {instruction_set()}, Embree {_core.EMBREE_VERSION}, {processor()}"


def _filter(value: object) -> str | PixelFilter:
    found = as_filter("filter", value)
    return found if isinstance(found, PixelFilter) else checks.choice("filter", found, FILTERS)


def _crop(crop: Any, size: tuple[int, int]) -> tuple[int, int, int, int] | None:
    if crop is None:
        return None
    if checks.numeric("crop", crop, "(x, y, width, height)").shape != (4,):
        raise ArgumentError(f"crop must be (x, y, width, height), got {checks.show(crop)}")
    x = checks.integer("crop: x", crop[0], 0, size[0] - 1)
    y = checks.integer("crop: y", crop[1], 0, size[1] - 1)
    width = checks.integer("crop: width", crop[2], 1, size[0] - x)
    height = checks.integer("crop: height", crop[3], 1, size[1] - y)
    return None if (width, height) == size else (x, y, width, height)


def _pixels(pixels: object, size: tuple[int, int]) -> tuple[tuple[int, int], ...] | None:
    if pixels is None:
        return None
    rows = checks.numeric("pixels", pixels, "rows of (x, y)")
    if rows.shape[1:] != (2,) or not 0 < len(rows) <= checks.MAX_SIDE or rows.dtype.kind == "f":
        raise ArgumentError(
            f"pixels must be 1 to {checks.MAX_SIDE:,} rows of whole numbers (x, y),"
            f" got {checks.show(pixels)}"
        )
    if len(outside := rows[((rows < 0) | (rows >= size)).any(axis=1)]):
        raise ArgumentError(
            "pixels: ({}, {}) is outside an image of {}×{}".format(*outside[0], *size)
        )
    return tuple((x, y) for x, y in rows.tolist())


def shard_of(recipe: Recipe, shard: Any) -> Recipe:
    """The recipe of shard (i, n). Shard 0 is shard n, so a job array may count from 0 or 1."""
    if checks.numeric("shard", shard, "(i, n)").shape != (2,):
        raise ArgumentError(f"shard must be (i, n), got {checks.show(shard)}")
    count = checks.integer("shard: n", shard[1], 1, MAX_SHARDS)
    number = checks.integer("shard: i", shard[0], 0, count) or count
    if count > recipe.batch_count:
        raise ArgumentError(
            f"{count} shards need {count} batches, and this render has {recipe.batch_count} of"
            f" {recipe.batch} samples: give a smaller batch or a larger spp"
        )
    split = Split(*recipe.batches[0], count)
    return dataclasses.replace(
        recipe, batches=(split.shard(number),), splits=(split,) if count > 1 else ()
    )


def _light_names(lights: object, scene: Scene) -> tuple[str, ...] | None:
    if lights is None:
        return None
    if not isinstance(lights, list | tuple | set | np.ndarray) or not len(lights):
        raise ArgumentError(f"lights must be a list of names, got {checks.show(lights)}")
    known = list(dict.fromkeys(part.name for part in scene.sources if part.name is not None))
    for name in lights:
        if name not in known:
            raise ArgumentError(
                f"lights: no light or emitting shape is called {checks.show(name)};"
                f" the names are {checks.show(known)}"
            )
    return tuple(sorted(set(map(str, lights))))


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings:
    """The arguments of `render` that decide an image's bits, as the user gave them."""

    size: object
    seed: object
    first_batch: object
    batch: object
    max_bounces: object
    estimator: object
    sampler: object
    filter: object
    crop: object
    pixels: object
    lights: object
    shadows: object
    min_bounces: Any = 0
    lobes: Any = None
    demodulate: Any = False

    def recipe(self, scene: Scene, spp: int) -> Recipe:
        """The recipe of a render from scratch, with `spp` rounded up to whole batches."""
        checks.instance("scene", scene, Scene)
        size = checks.size(self.size)
        batch, max_bounces = default_batch(spp), None
        if self.batch is not None:
            batch = checks.integer("batch", self.batch, 1, MAX_BATCH)
        first = checks.integer("first_batch", self.first_batch, 0, MAX_SPP)
        seed = checks.integer("seed", self.seed, 0, 2**64 - 1)
        if self.max_bounces is not None:
            name = "max_bounces (None is all)"
            max_bounces = checks.integer(name, self.max_bounces, 0, MAX_BOUNCES)
        if self.crop is not None and self.pixels is not None:
            raise ArgumentError("give crop or pixels, and not both")
        part = Part(min_bounces=self.min_bounces, lobes=self.lobes, demodulate=self.demodulate)
        dataclasses.replace(part, max_bounces=max_bounces)  # Refuses a part without light.
        recipe = Recipe(
            scene=scene.digest,
            sketch=scene.sketch,
            size=size,
            batch=batch,
            batches=(Batches(seed, first, first - (-spp // batch)),),
            max_bounces=max_bounces,
            estimator=checks.choice("estimator", self.estimator, ESTIMATORS),
            sampler=checks.choice("sampler", self.sampler, SAMPLERS),
            filter=_filter(self.filter),
            crop=_crop(self.crop, size),
            pixels=_pixels(self.pixels, size),
            lights=_light_names(self.lights, scene),
            shadows=checks.flag("shadows", self.shadows),
            part=part if part.given else None,
            builds=(build_description(),),
            notes=tuple(scene.notes),
        )
        if recipe.estimator in ("particle", "bidirectional") and recipe.filter == "center":
            raise ArgumentError("no particle lands exactly on a pixel's centre: use another filter")
        recipe = rules.checked(scene, recipe)
        if recipe.estimator == "simple":  # It has its own random numbers.
            return dataclasses.replace(recipe, sampler="independent")
        return recipe
