"""Learning which parts of the sky each region sees, so that light samples go through the windows.

Passes of shadow rays, each guided by the one before, count how often each tile is open. A region
leans on the tiles around, and on the larger regions that hold it. docs/theory.md has the source.
"""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gtlab import _core, threads
from gtlab.arrays import end_to_end
from gtlab.executors.pool import WorkerPool
from gtlab.scene.compiled.tables import C
from gtlab.scene.scene import Scene
from gtlab.truth.guiding.regions import NO_LIGHT_GUIDE, LightGuide, Regions, regions_of
from gtlab.truth.job import compiled_of

_PASSES = 3
_RAYS_A_PATH, _MOST_RAYS = 4, 1 << 19  # In a pass, for each path of a round of training.
_RAYS_A_REGION, _RAYS_A_TASK = 300, 1 << 13
_MOST_OPEN = 0.5  # Where more of the light samples get out by themselves, no guide is made.
_BESIDE = 0.15  # What a ray counts for in the next tile.
_PRIOR = 0.5  # The rays that a larger region's share counts as.


def train_lights(
    core: _core.Scene, steps: NDArray[Any], paths: int, pool: WorkerPool
) -> LightGuide:
    """From shadow rays that start at training `steps`. Their number goes with a round's `paths`."""
    rays = min(_RAYS_A_PATH * paths, _MOST_RAYS)
    count = min(1 << (rays // _RAYS_A_REGION).bit_length() - 1, C["MOST_REGIONS"])
    shape = count, *core.sky_tiles()[:2]

    def probe(guide: LightGuide, turn: int, each: int) -> NDArray[Any]:
        tasks = (
            partial(_probe, guide, steps[run.start : run.stop], (turn << 24) + run.start, each)
            for run in threads.runs(len(steps), max(_RAYS_A_TASK // each, 1))
        )
        return end_to_end(list(pool.deal(tasks)))  # They are only counted, so in any order.

    def unguided(regions: Regions) -> LightGuide:
        return _guide(core, regions, np.ones((len(regions.splits), *shape[1:]), np.float32))

    if probe(unguided(regions_of(steps, 8)), _PASSES, 1)["is_open"].mean() > _MOST_OPEN:
        return NO_LIGHT_GUIDE
    regions, (tried, passed) = regions_of(steps, count), np.zeros((2, *shape), np.float32)
    guide = unguided(regions)
    for turn in range(_PASSES):
        probes = probe(guide, turn, max(rays // len(steps), 1))
        tile = np.ravel_multi_index((probes["region"], probes["row"], probes["column"]), shape)
        tried += np.bincount(tile, minlength=tried.size).reshape(shape)
        passed += np.bincount(tile, probes["is_open"], tried.size).reshape(shape)
        if not passed.any():
            return NO_LIGHT_GUIDE
        guide = _guide(core, regions, _open_shares(_blurred(tried), _blurred(passed)))
    return guide


def _probe(
    guide: LightGuide, steps: NDArray[Any], key: int, each: int, scene: Scene
) -> NDArray[Any]:
    probes = np.empty(len(steps) * each, _core.DTYPES["SkyProbe"])
    compiled_of(scene).core.probe_sky(guide, steps, key, each, probes)
    return probes


def _guide(core: _core.Scene, regions: Regions, visible: NDArray[np.float32]) -> LightGuide:
    normals = np.pad(regions.normals, ((1, 0), (0, 0)))
    totals = np.empty((len(normals), core.sky_tiles()[2]), np.uint32)
    core.adapt_sky(normals, np.r_[visible.mean(axis=0)[None], visible], totals)
    return LightGuide(regions.splits, totals)


def _blurred(counts: NDArray[np.float32]) -> NDArray[np.float32]:
    counts = counts + _BESIDE * (np.roll(counts, 1, 2) + np.roll(counts, -1, 2))
    padded = np.pad(counts, ((0, 0), (1, 1), (0, 0)))
    return counts + _BESIDE * (padded[:, :-2] + padded[:, 2:])


def _open_shares(tried: NDArray[np.float32], passed: NDArray[np.float32]) -> NDArray[np.float32]:
    """For each region and tile. Regions 2n and 2n + 1 are the halves of a larger one."""
    if len(tried) == 1:
        around = passed.sum() / tried.sum()
    else:
        around = _open_shares(tried[::2] + tried[1::2], passed[::2] + passed[1::2]).repeat(2, 0)
    return np.asarray((passed + _PRIOR * around) / (tried + _PRIOR))
