"""Passes of particles that leave photons, and the caustic guide that is made of one."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gtlab import _core, threads
from gtlab.arrays import Floats, end_to_end
from gtlab.scene.compiled.tables import C
from gtlab.scene.scene import Scene
from gtlab.truth.cache import PerScene
from gtlab.truth.chains.routes import NO_CHAINS, Chains, PhotonMap
from gtlab.truth.guiding.catching import caught_photons
from gtlab.truth.guiding.emission_guide import EmissionGuide
from gtlab.truth.sensors.rules import has_points

UNREACHABLE = _core.REALS["UNREACHABLE"]
AUDIT_ROUND, GUIDE_ROUND = 0, 1 << 40  # First batches, so that the audit can test the guide.

_TRIAL = 1 << 10  # Particles that show how many photons each leaves.
_RUNS, _RUN = 64, 1 << 12  # The most tasks for threads, and the fewest particles in one.
_PARTICLES_A_PHOTON = 16  # The most that are traced for each one that is wanted.
_MOST_PARTICLES = 1 << 19
_ROOM = 16  # Photons for each of the trial's. Only a nearly white room needs more.


class Photons(NamedTuple):
    """The core's `Photon`s; and for each kind of light, the power that a particle mostly has."""

    records: NDArray[Any]
    particle_power: Floats
    particles: int


def finite_ones(records: NDArray[Any]) -> NDArray[Any]:
    """Without bad samples, which are for the image to report. No whole number may be negative."""
    is_finite = np.isfinite(records.view(np.float32)).reshape(-1, records.itemsize // 4)
    return records if is_finite.all() else records[is_finite.all(axis=1)]


def trace_photons(
    scene: Scene,
    record: NDArray[Any],
    guide: EmissionGuide,
    first_batch: int,
    wanted: int,
    chains: Chains = NO_CHAINS,
) -> Photons:
    """About `wanted` of them, or as many as a bounded number of particles leave."""

    def trace_run(run: range, room: int) -> tuple[NDArray[Any], Floats]:
        photons, cancel = np.empty(room, _core.DTYPES["Photon"]), np.zeros(1, np.int32)
        left, power = core.trace_photons(
            record, guide, first_batch, run.start, len(run), photons, cancel, chains
        )
        photons["particle"][:left] += run.start
        return finite_ones(photons[:left]), power

    def trace(count: int, room: int) -> tuple[NDArray[Any], Floats]:
        # Runs that add to one table of routes cannot go side by side.
        runs = threads.runs(count, count if chains.lights.room else max(count // _RUNS, _RUN))
        parts = threads.each(lambda run: trace_run(run, room * len(run) // count + _ROOM), runs)
        photons, powers = zip(*parts, strict=True)
        power = np.sum(powers, axis=0)
        return end_to_end(photons), power[:, 1] / np.maximum(power[:, 0], 1e-300)

    core = scene.compiled.core
    count = _TRIAL
    photons, power = trace(count, _ROOM * count)
    if 2 * len(photons) < wanted:
        most = min(_PARTICLES_A_PHOTON * wanted, max(2 * wanted, _MOST_PARTICLES))
        count *= min(wanted // max(len(photons), 1), max(most // count, 1))
        photons, power = trace(count, 4 * wanted)
    if has_points(scene):
        caught = finite_ones(caught_photons(scene, record, guide, first_batch, count, chains))
        photons = end_to_end([photons, caught])
    photons["power"] /= count
    return Photons(photons, power / count, count)


def tree_of(photons: NDArray[Any], chosen: NDArray[np.bool_]) -> NDArray[Any]:
    """The core's `PhotonNode`s over some of the photons."""
    index = np.flatnonzero(chosen)
    nodes = np.empty(len(index), _core.DTYPES["PhotonNode"])
    nodes["position"], nodes["photon_and_axis"] = photons["position"][index], 4 * index
    _core.build_photon_tree(nodes)
    return nodes


def are_first_landings(photons: NDArray[Any]) -> NDArray[np.bool_]:
    """Which came by delta bounces alone, to a surface, from a light that a ray can hit."""
    return np.asarray(photons["flags"] == C["PHOTON_BEGAN_DELTA"] | C["PHOTON_UNSCATTERED"])


_MAPS: PerScene[PhotonMap] = PerScene(1)


class CausticGuide(NamedTuple):
    """How to make the photons of csrc/truth/guiding/caustic_guide.h, which each worker does."""

    record: NDArray[Any]
    emission: EmissionGuide
    wanted: int

    def on(self, scene: Scene) -> PhotonMap:
        """Its photons and their tree."""

        def make() -> PhotonMap:
            record = self.record.copy()
            record["caustics_only"] = C["CAUSTICS_UNTIL_THEY_LAND"]
            photons = trace_photons(scene, record, self.emission, GUIDE_ROUND, self.wanted).records
            photons = photons[are_first_landings(photons)]
            return photons, tree_of(photons, np.ones(len(photons), bool))

        return _MAPS.get(scene.compiled, (self.record.tobytes(), self.wanted), make)
