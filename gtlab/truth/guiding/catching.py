"""The photons that meters at points catch in flight. See csrc/truth/sensors/catching.h."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gtlab import _core
from gtlab.arrays import end_to_end
from gtlab.scene.compiled.tables import C
from gtlab.scene.scene import Scene
from gtlab.truth.chains.routes import Chains
from gtlab.truth.guiding.emission_guide import EmissionGuide

_CAUGHT = 1 << 18  # By all the points together, unless that leaves each too few.
_FEWEST, _MOST = C["NEAREST_PHOTONS"] + 1, 128


def caught_photons(
    scene: Scene,
    record: NDArray[Any],
    guide: EmissionGuide,
    first_batch: int,
    particles: int,
    chains: Chains,
) -> NDArray[Any]:
    """Those of the first `particles` that pass nearest to each point.

    Their `power` is over the area of the disc that caught them, which the farthest one only sets.
    """
    assert scene.sensor is not None
    count, record = len(scene.sensor.points), record.copy()
    record["catches_photons"] = True
    slots = np.empty((count, np.clip(_CAUGHT // count, _FEWEST, _MOST)), _core.DTYPES["Photon"])
    scene.compiled.core.trace_photons(
        record, guide, first_batch, 0, particles, slots, np.zeros(1, np.int32), chains
    )
    is_filled = slots["meter"] > 0
    radius2 = np.where(is_filled, slots["miss"], 0).max(axis=1)[:, None] * slots["start_power"]
    slots["power"] /= np.pi * np.maximum(radius2, 1e-12)[..., None]
    photons = slots[is_filled & (slots["miss"] < slots["miss"].max(axis=1, keepdims=True))]
    # The audit looks up how well a guide finds a particle's first landing. These are their own.
    is_first = photons["flags"] & C["PHOTON_UNSCATTERED"] != 0
    photons["particle"][is_first] = particles + np.arange(is_first.sum())
    return np.asarray(photons)


def one_for_each_route(scene: Scene, photons: NDArray[Any]) -> NDArray[Any]:
    """With a point's photons replaced by one at the point itself, for each of its brightest routes.

    A vertex solves the routes of the few photons nearest to it. A pixel's many vertices meet even
    the faint routes in that way, but a point has only the one.
    """
    is_caught = photons["meter"] > 0
    if not is_caught.any():
        return photons
    caught = photons[is_caught]
    pairs = caught["meter"].astype(np.int64) << 32 | caught["route"]
    _, first, pair = np.unique(pairs, return_index=True, return_inverse=True)
    power = np.bincount(pair, caught["power"].sum(axis=1))
    caught = caught[first[np.lexsort((-power, caught["meter"][first]))]]
    rank = np.arange(len(caught)) - np.searchsorted(caught["meter"], caught["meter"])
    caught = caught[rank < C["NEAREST_PHOTONS"]]
    caught["position"] = scene.compiled.meters["position"][caught["meter"] - 1]
    return end_to_end([photons[~is_caught], caught])
