"""Caustics so small that they fall between the audit's paths, which gather only a few photons."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gtlab.truth.guiding.photons import are_first_landings

_SAMPLE, _FEWEST = 4096, 8  # Of the photons, and of those that show a spot.
_REACH = 2  # How far from a path a photon counts as in view, in the spacings of paths.
_MISSED = 4  # How many times more light a cell must get than was gathered in it.


def missed_spots(
    photons: NDArray[Any], paths: NDArray[Any], gathered: NDArray[Any], each: int
) -> NDArray[Any]:
    """More `Gathered` records: each such photon, as the nearest path would gather it.

    A cell has `each` of the `paths`.
    """
    is_landing = are_first_landings(photons)
    seen = np.flatnonzero((gathered["depth"] == 0) & (gathered["is_first"] != 0))
    owners, first = np.unique(gathered["path"][seen], return_index=True)
    if not (is_landing.any() and len(owners)):
        return gathered[:0]
    from scipy.spatial import KDTree

    landings = np.flatnonzero(is_landing)
    sample = landings[:: len(landings) // _SAMPLE + 1]
    distance, nearest = KDTree(paths["position"][owners]).query(photons["position"][sample])
    spots = gathered[seen[first[nearest]]]
    own, cells = paths[spots["path"]], len(paths) // each
    power = photons["power"][sample].sum(axis=1) * (len(landings) / len(sample))
    spots["photon"], spots["light"] = sample, power * own["sensitivity"] * len(paths)
    spots["is_near"] = True
    spots = spots[(distance**2 < _REACH**2 * own["view"] / len(paths)) & (spots["light"] < np.inf)]

    cell, known = spots["path"] // each, gathered[is_landing[gathered["photon"]]]
    light, found = (np.bincount(x["path"] // each, x["light"], cells) for x in (spots, known))
    is_missed = (light > _MISSED * found) & (np.bincount(cell, minlength=cells) >= _FEWEST)
    return np.asarray(spots[is_missed[cell]])
