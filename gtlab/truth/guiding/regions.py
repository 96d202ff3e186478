"""Regions of a scene, each of surfaces that are near each other and face much the same way."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gtlab import _core
from gtlab.scene.compiled.tables import C

_OUTLIERS = 0.03  # Of the vertices, on each side. Far ground must not take all the splits.
_FACING = 0.5  # What a unit of normal counts as, in standard deviations of the positions.
_AXES = np.r_[0:3, C["SPLIT_BY_NORMAL"] + np.arange(3)]


class LightGuide(NamedTuple):
    """The arrays of the core's record of that name."""

    splits: NDArray[Any]
    sky: NDArray[np.uint32]


NO_LIGHT_GUIDE = LightGuide(np.zeros(0, _core.DTYPES["RegionSplit"]), np.zeros(0, np.uint32))


class Regions(NamedTuple):
    """The core's `RegionSplit`s, and the mean normal in each region."""

    splits: NDArray[Any]
    normals: NDArray[np.float32]


def regions_of(steps: NDArray[Any], count: int) -> Regions:
    """`count` regions, a power of two, by cutting each at its mean where its `steps` vary most."""
    places, normals = steps["origin"].T.astype(float), steps["normal"].T.astype(float)
    places = places.clip(*np.quantile(places, (_OUTLIERS, 1 - _OUTLIERS), axis=1)[..., None])
    values = np.r_[places, normals]
    weights = np.repeat([1, _FACING**2 * places.var(axis=1).sum()], 3)[:, None]
    splits, node = np.zeros(count, _core.DTYPES["RegionSplit"]), np.zeros(len(steps), np.int64)

    def means(rows: NDArray[Any], nodes: int) -> NDArray[Any]:
        sums = np.array([np.bincount(node, row, nodes) for row in rows])
        return np.asarray(sums / np.maximum(np.bincount(node, minlength=nodes), 1))

    for nodes in 1 << np.arange(count.bit_length() - 1):
        mean = means(values, nodes)
        axis = (weights * (means(values**2, nodes) - mean**2)).argmax(axis=0)
        level = splits[nodes : 2 * nodes]
        level["axis"], level["value"] = _AXES[axis], mean[axis, np.arange(nodes)]
        node = 2 * node + (values[axis[node], np.arange(len(node))] >= level["value"][node])
    return Regions(splits, np.ascontiguousarray(means(normals, count).T, np.float32))
