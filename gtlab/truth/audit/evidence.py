"""The light of each cell of a coarse image, as photons show it, in many small parts.

Beside each part stands what decides how a render would find it. None of it enters an image.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gtlab import _core
from gtlab.arrays import Floats, end_to_end
from gtlab.images.marks import COVERAGES
from gtlab.scene.compiled.tables import C
from gtlab.scene.scene import Scene
from gtlab.truth.audit import sensors
from gtlab.truth.audit.darkness import may_be_lit_by_gaps, unseen_daylight
from gtlab.truth.audit.highlights import Highlights
from gtlab.truth.audit.rarity import are_apart, neighbourhoods
from gtlab.truth.audit.spots import missed_spots
from gtlab.truth.chains.light_routes import LightRoutes, weigh_routes
from gtlab.truth.chains.planes import mirrors_of, planes_of, shiny_shapes
from gtlab.truth.chains.routes import (
    NO_CHAINS,
    NO_PHOTONS,
    NO_ROUTES,
    Chains,
    Routes,
    commonest_routes,
)
from gtlab.truth.coarse import coarse_record
from gtlab.truth.guiding import photons as passes
from gtlab.truth.guiding.emission_guide import EmissionGuide
from gtlab.truth.guiding.emission_roots import NOTHING_SEEN, untrained_guide
from gtlab.truth.guiding.photons import UNREACHABLE
from gtlab.truth.sensors.rules import has_meters, has_points

# Had more light than this many particles carry come into a quarter of the view, one of them would
# have shown it 95% of the time.
_UNSEEN_PARTICLES = 3 * 4
_SHOWN = 0.01  # Of the image's light.
_AIMED = 1 / 16  # Of the power that most particles start with.
_SOLVED_BOUNCES = 256  # Chains that are too long to be solved must show.
_ROUTES_A_PATH = 4
_DARKEST = 0.05  # A cell counts as at least this share of the mean light on what is in view.
_GATHERS_A_PATH = 6 * C["NEAREST_PHOTONS"]
_FIRST_BOUNCE = _core.DTYPES["FirstBounce"]


class Effort(NamedTuple):
    """Cells along the image's longer side, camera paths in each, and photons of each pass."""

    cells: int
    paths: int
    photons: int
    aims: bool  # Whether particles lean towards what is in view.

    @classmethod
    def quick(cls, size: tuple[int, int]) -> "Effort":
        """Enough to show that a scene without mirrors has no hard light."""
        return cls(min(max(size), 8), 4, 1 << 11, False)

    @classmethod
    def full(cls, size: tuple[int, int]) -> "Effort":
        """In proportion to the image, up to a limit."""
        side = max(size)
        cells = min(side, max(side // 4, 8), max(side // 16, 16), 64)
        return cls(cells, 8, int(np.clip(8 * size[0] * size[1], 1 << 12, 1 << 17)), True)


@dataclass(frozen=True, eq=False)
class Evidence:
    """All light is R + G + B, in the core's units.

    Attributes
    ----------
    caustic_record : the core's recipe for the pass of particles whose first bounce is delta
    emission : where the particles of the general pass started, and those of that one
    camera_routes, light_routes : what a plan could have of them
    seen : the points at which paths gathered, in the core's space
    level, unseen : (rows, columns): each cell's light, and what might have escaped that pass
    is_dark : (rows, columns): whether paths gathered in the cell, and found no light themselves
    photons, paths : the core's records, of the photons and of the paths that gathered them
    cell, photon, light : for each part, where it belongs, its photon, and what it adds to the cell
    throughput, brightness : the two factors of `path_samples`
    peak, view : see csrc/truth/integrators/sharing.h. `view` is 0 if no particle could show it,
        even by way of the `camera_routes`
    bounces : how many lie between its light and the camera
    first : the core's `FirstBounce` from the camera. A glint's is unknown, and has material -1
    is_in_view : whether it was gathered at a camera path's first vertex, and that is no point
    is_first, began_delta : whether all that path's bounces were delta, and whether its first was
    is_near : whether its photon lies in or next to its cell
    highlights : light that is not among the parts, since no plan helps to find it
    spill : how far the pixel filter reaches past its pixel, in widths of the image
    coverages : the shares of a pixel's `view` that the audit is made for. See marks.py
    """

    caustic_record: NDArray[Any]
    emission: tuple[EmissionGuide, EmissionGuide]
    camera_routes: Routes
    light_routes: LightRoutes | None
    seen: Floats
    level: Floats
    unseen: Floats
    is_dark: NDArray[np.bool_]
    photons: NDArray[Any]
    paths: NDArray[Any]
    cell: NDArray[np.int64]
    photon: NDArray[np.int64]
    light: Floats
    throughput: Floats
    brightness: Floats
    peak: Floats
    view: Floats
    bounces: NDArray[np.int64]
    first: NDArray[Any]
    is_in_view: NDArray[np.bool_]
    is_first: NDArray[np.bool_]
    began_delta: NDArray[np.bool_]
    is_near: NDArray[np.bool_]
    highlights: Highlights
    spill: float
    coverages: tuple[float, ...] = (1.0,)

    def of_photons(self, field: str) -> NDArray[Any]:
        """A field of each part's photon."""
        return np.asarray(self.photons[field][self.photon])

    def path_samples(self) -> Floats:
        """The sample that a camera path gets if it finds each part."""
        sample = self.throughput * self.brightness * self.of_photons("profile")
        # Wherever such a light shines at all, its light sample finds it once it has been chosen.
        flags, chosen = self.of_photons("flags"), self.of_photons("light_pdf")
        is_near_in_fog = (flags & C["PHOTON_IN_MEDIUM"] != 0) & (
            self.of_photons("kind") < C["LIGHT_sun"]
        )
        is_sure = (chosen > 0) & ((self.of_photons("hits") == 0) | is_near_in_fog)
        is_sure &= flags & C["PHOTON_SIZELESS"] == 0  # A small mirror throws a small patch.
        most = self.level.ravel()[self.cell] / np.clip(chosen, 1e-30, 1)
        # Direct light next to a brighter cell is the edge of a shadow, and not a rare event.
        around = neighbourhoods(self.level[None, ..., None]).max(axis=(4, 5)).ravel()
        is_edge = (chosen > 0) & (self.of_photons("kind") < C["LIGHT_sky"])
        sample *= np.where(is_edge, (self.level.ravel() / np.maximum(around, 1e-300))[self.cell], 1)
        return np.asarray(np.where(is_sure, np.minimum(sample, most), sample))

    def relative_variance(self, cell: NDArray[np.int64], variance: Floats) -> float:
        """The image's mean, relative to each cell's level or to a tenth of the image's."""
        scale = self.level.ravel() ** 2 + (self.level.mean() / 10) ** 2 + 1e-200
        return float((variance / scale[cell]).sum() / self.level.size)


def gather_evidence(
    scene: Scene,
    record: NDArray[Any],
    effort: Effort,
    highlights: Highlights,
    may_route: bool = False,
    solves: bool = False,
) -> Evidence:
    """For the estimator of `record`. It does not depend on the seed, the crop or the sampler.

    The flags say whether a plan may have routes of the camera, and must have those of the lights.
    """
    size = int(record["width"][0]), int(record["height"][0])
    columns, rows = sensors.cells_of(scene, size, effort.cells)
    effort = effort._replace(photons=sensors.photons_for(scene, effort.photons, effort.aims))
    coarse = coarse_record(record, columns, rows, effort.paths)
    coarse["sampler"], coarse["filter"] = C["SAMPLER_SOBOL"], C["FILTER_BOX"]
    if solves:
        coarse["max_bounces"] = np.minimum(record["max_bounces"], _SOLVED_BOUNCES)
    general, caustic = coarse.copy(), coarse.copy()
    general["batch_size"] = caustic["batch_size"] = 1 << 12
    caustic["caustics_only"] = C["CAUSTICS_ONLY"]

    coarse["estimator"] = C["ESTIMATOR_AUTO"]
    mirrors = mirrors_of(scene)
    seen, to_camera = (
        _look_ahead(scene, coarse, may_route) if effort.aims else (NOTHING_SEEN, NO_CHAINS)
    )
    light_routes, to_lights = None, NO_CHAINS
    if solves:
        light_routes = LightRoutes(caustic, untrained_guide(scene, mirrors, seen, only_delta=True))
        to_lights = light_routes.on(scene)

    def trace(record: NDArray[Any], guide: EmissionGuide) -> passes.Photons:
        return passes.trace_photons(
            scene, record, guide, passes.AUDIT_ROUND, effort.photons, to_lights
        )

    polished = [shape for shape in shiny_shapes(scene) if not shape.material.is_specular]
    emission = leaning = untrained_guide(scene, (), seen, polished=polished * effort.aims)
    photons, particle_power, particles = trace(general, emission)
    usual_power, particle_power = particle_power * particles, np.zeros(8)
    general_particles = particles
    if mirrors:
        own, particle_power, particles = trace(
            caustic, leaning := untrained_guide(scene, mirrors, seen)
        )
        if solves:
            weigh_routes(scene, to_lights, own)
        others = photons[photons["flags"] & C["PHOTON_BEGAN_DELTA"] == 0]
        photons = end_to_end([own, others])
    paths, gathered = _gather(scene, coarse, photons, to_camera)
    if mirrors and not has_meters(scene):
        gathered = end_to_end([gathered, missed_spots(photons, paths, gathered, effort.paths)])
    # Where particles were aimed at the view, each carries less than most.
    arrived = photons.take(gathered["photon"][::4])
    arrived = arrived[arrived["flags"] & C["PHOTON_BEGAN_DELTA"] != 0]
    started = arrived["start_power"] / max(particles, 1)
    for kind in np.unique(arrived["kind"]):
        particle_power[kind] = min(
            particle_power[kind], np.median(started[arrived["kind"] == kind])
        )
    if (sky := scene.compiled.sky) is not None and np.ndim(sky.radiance) < 2:
        particle_power[C["LIGHT_sky"]] = 0  # An even sky is never hard to find.

    glints = np.flatnonzero(photons["flags"] & C["PHOTON_GLINT"])
    x, y = np.floor(photons["pixel"][glints] + (columns / 2, rows / 2)).astype(np.int64).T
    inside = (x >= 0) & (x < columns) & (y >= 0) & (y < rows)
    glints, ones = glints[inside], np.ones(inside.sum())
    cell = np.r_[gathered["path"] // effort.paths, (y * columns + x)[inside]]
    photon, peak = np.r_[gathered["photon"], glints], np.r_[gathered["peak"], ones]
    glint_light = photons["power"][glints].sum(axis=1, dtype=float) * columns * rows
    light = np.r_[gathered["light"] / effort.paths, glint_light]
    density = photons["light_pdf"][photon] / peak + photons["hits"][photon]
    brightness = photons["strength"][photon] / np.maximum(density, 1e-100)

    # The brightest path of a cell is left out, so that a firefly cannot raise its level.
    found = np.sort(np.nan_to_num(paths["light"], posinf=0).reshape(-1, effort.paths), axis=1)
    level = np.maximum(found[:, :-1].mean(axis=1), np.bincount(cell, light, rows * columns))
    level = floored(level.reshape(rows, columns), light[: len(gathered)].sum())
    # Where a kind of light has shown its caustics, the particles were enough to see them.
    is_caustic = (
        photons["flags"][photon] & (C["PHOTON_BEGAN_DELTA"] | C["PHOTON_GLINT"])
        == C["PHOTON_BEGAN_DELTA"]
    )
    particle_power[
        np.bincount(photons["kind"][photon], light * is_caustic, 8) > _SHOWN * level.sum()
    ] = 0
    sensitivity = np.nan_to_num(paths["sensitivity"]).reshape(rows, columns, -1).mean(2, float)
    unseen = _UNSEEN_PARTICLES * particle_power.max() * sensitivity
    is_dark = (sensitivity > 0) & ~found[:, :-1].any(axis=1).reshape(rows, columns)
    is_aimed = photons["start_power"] < _AIMED * usual_power[photons["kind"]]
    is_aimed &= photons["flags"] & C["PHOTON_BEGAN_DELTA"] == 0
    shown = np.bincount(photons["kind"][photon], light, 8) > _SHOWN * level.sum()
    outside = usual_power * ~shown, emission.roots, _UNSEEN_PARTICLES / general_particles
    unseen = np.maximum(unseen, unseen_daylight(scene, size, level, sensitivity, *outside))
    if may_be_lit_by_gaps(scene, size, is_dark[sensitivity > 0], light, is_aimed[photon]):
        unseen[is_dark] = UNREACHABLE
    unseen *= record["max_bounces"][0] > 1
    return Evidence(
        caustic,
        (emission, leaning),
        to_camera.camera,
        light_routes,
        seen,
        level,
        unseen,
        is_dark,
        photons,
        paths,
        cell,
        photon,
        light,
        np.r_[gathered["weight"], ones] * photons["throughput"][photon],
        np.minimum(brightness, UNREACHABLE),
        peak,
        np.r_[gathered["view"], 0 * ones],
        np.r_[gathered["depth"], 0 * glints] + photons["depth"][photon] + 1,
        np.concatenate([gathered["first"], np.array([(-1, 0)] * len(glints), _FIRST_BOUNCE)]),
        np.r_[gathered["depth"] + (gathered["view"] == 0), ones] == 0,
        np.r_[gathered["is_first"], 0 * ones] != 0,
        np.r_[gathered["began_delta"], ones] != 0,
        np.r_[gathered["is_near"], ones] != 0,
        highlights,
        (_filter_radius(record) - 0.5) / size[0],
        coverages=COVERAGES if scene.compiled.coverage else (1.0,),
    )


def _look_ahead(scene: Scene, record: NDArray[Any], may_route: bool) -> tuple[Floats, Chains]:
    """The points at which camera paths gather, and the commonest routes to them."""
    chains = NO_CHAINS
    if may_route and len((planes := planes_of(scene)).planes):
        chains = Chains(planes, Routes.empty(_ROUTES_A_PATH * _path_count(record)))
    paths = _gather(scene, record, NO_PHOTONS[0], chains)[0]
    seen = paths["position"][paths["sensitivity"] > 0].astype(float)
    routes = NO_ROUTES if chains is NO_CHAINS else commonest_routes(chains.camera, paths)
    return seen[np.isfinite(seen).all(axis=1)], chains._replace(camera=routes)


def _filter_radius(record: NDArray[Any]) -> float:
    radii = {C["FILTER_TENT"]: 1, C["FILTER_GAUSSIAN"]: 2, C["FILTER_MITCHELL"]: 2}
    return max(radii.get(record["filter"][0], 0.5), float(record["table"]["radius"][0]))


def _path_count(record: NDArray[Any]) -> int:
    return int(record["width"][0] * record["height"][0] * record["batch_size"][0])


def floored(level: Floats, light: float) -> Floats:
    """The cells' `level`, raised where it is far below their mean share of the image's `light`."""
    return level if are_apart(level.shape) else np.maximum(level, _DARKEST * light / level.size)


def _gather(
    scene: Scene, record: NDArray[Any], photons: NDArray[Any], chains: Chains
) -> tuple[NDArray[Any], NDArray[Any]]:
    medium, caustic = C["PHOTON_IN_MEDIUM"], C["PHOTON_BEGAN_DELTA"]
    sort = photons["flags"] & (medium | caustic | C["PHOTON_GLINT"])
    if has_points(scene):  # They gather what they have caught, and nothing from the trees.
        sort[:] = -1
    trees = tuple(
        passes.tree_of(photons, sort == s) for s in (0, caustic, medium, medium | caustic)
    )
    count = _path_count(record)
    paths = np.zeros(count, _core.DTYPES["GatheringPath"])
    gathered = np.empty(count * _GATHERS_A_PATH, _core.DTYPES["Gathered"])
    filled = scene.compiled.core.gather_photons(
        record, photons, trees, paths, gathered, np.zeros(1, np.int32), chains
    )
    if has_points(scene):
        return paths, sensors.gathered_at_points(scene, photons, int(record["batch_size"][0]))
    return paths, passes.finite_ones(gathered[:filled])
