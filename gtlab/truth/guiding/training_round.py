"""A round of training: camera paths over a coarse image, which note where they found light."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gtlab import _core
from gtlab.arrays import Floats, end_to_end
from gtlab.executors.pool import WorkerPool
from gtlab.scene.compiled.tables import C
from gtlab.scene.scene import Scene
from gtlab.truth.audit.plan import Plan
from gtlab.truth.coarse import coarse_record
from gtlab.truth.guiding.regions import NO_LIGHT_GUIDE, LightGuide
from gtlab.truth.job import UNGUIDED, Cancel, Job, compiled_of
from gtlab.truth.settings import MAX_BATCH

ROUNDS = 3
GROUP = 4  # Paths in a row that are stratified among themselves.

_SMALLEST_BATCH, _LARGEST_BATCH = 4, 256
_FEWEST_PIXEL_SAMPLES = 1 << 17  # In a batch. Below it, a default render is over too soon to gain.
_MOST_PIXELS = 1 << 14  # That count towards a round's size, so that a crop stays cheap.
_TASKS, _MOST_PATHS_A_TASK = 8, 1 << 15
_STEPS_A_PATH = 12
_FEW_PATHS = 512  # The geometric mean of this and a round's paths find the regions.
_CHAINS = 4096  # That a round's tasks return between them.


class Chains(NamedTuple):
    """A weighted sample of the light that paths found after a non-delta bounce.

    Attributes
    ----------
    steps : (n, BRANCHING_DEPTH) `TrainingStep`s, from the last back to the start, which repeats
    cell : the place of each in the flattened coarse image
    rate : how many like it a path finds
    """

    steps: NDArray[Any]
    cell: NDArray[np.int64]
    rate: Floats

    @classmethod
    def joined(cls, parts: Sequence["Chains"], weight: float = 1) -> "Chains":
        """All of them, at `weight` times their rates."""
        steps, cell, rate = map(end_to_end, zip(*parts, strict=True))
        return cls(steps, cell, rate * weight)


class RoundResults(NamedTuple):
    """What a round found, or a part of one.

    Attributes
    ----------
    light : (cells, paths), R + G + B
    rays : (cells,), a path's mean number
    glaring, glaring_cells : the `TrainingPath`s that passed a light's mirror image, and their cells
    """

    light: NDArray[np.float32]
    rays: Floats
    glaring: NDArray[Any]
    glaring_cells: NDArray[np.int64]
    chains: Chains


def thin(importance: Floats, count: int, rng: np.random.Generator) -> tuple[NDArray[Any], Floats]:
    """Up to `count` indices, drawn by `importance`, and how many each stands for.

    This is priority sampling (Duffield, Lund and Thorup 2007).
    """
    kept = np.flatnonzero(importance > 0)
    if len(kept) <= count:
        return kept, np.ones(len(kept))
    priority = importance[kept] / (1 - rng.random(len(kept)))
    threshold = np.partition(priority, -count - 1)[-count - 1]
    kept = kept[priority > threshold]
    return kept, np.maximum(threshold / importance[kept], 1)


def smallest_batch(size: tuple[int, int]) -> int:
    """The power of two from which on an image of this size has training."""
    enough = (_FEWEST_PIXEL_SAMPLES - 1) // math.prod(size)
    return min(max(1 << enough.bit_length(), _SMALLEST_BATCH), MAX_BATCH)


def affordable_batch(size: tuple[int, int], batch: int, paths: float) -> int:
    """`batch`, halved until training takes at most `paths`, or until it has none."""
    while batch >= smallest_batch(size) and ROUNDS * _paths_a_round(size, batch) > paths:
        batch //= 2
    return batch


def _paths_a_round(size: tuple[int, int], batch: int) -> int:
    samples = min(math.prod(size), _MOST_PIXELS) * min(batch, _LARGEST_BATCH)
    return max(samples, _FEWEST_PIXEL_SAMPLES) // 4


@dataclass(frozen=True)
class TrainingRound:
    """The core's recipe for one round. A cell of its image covers one or more pixels."""

    record: NDArray[Any]
    aids: Plan
    lights: LightGuide = NO_LIGHT_GUIDE

    @classmethod
    def of(cls, job: Job) -> "TrainingRound | None":
        """A quarter of a batch for each round; or None if the job is too small to gain."""
        (width, height), batch = job.recipe.size, job.recipe.batch
        pixels = width * height
        if batch < smallest_batch(job.recipe.size):
            return None
        paths = _paths_a_round(job.recipe.size, batch)
        shrink = 1.0 if pixels * GROUP <= paths else math.sqrt(2 * GROUP * pixels / paths)
        columns, rows = max(int(width / shrink), 1), max(int(height / shrink), 1)
        each = min(max(1 << int(math.log2(paths / (columns * rows))), GROUP), MAX_BATCH)
        return cls(coarse_record(job.record, columns, rows, each), job.plan.travelling())

    @property
    def shape(self) -> tuple[int, int]:
        """The rows and columns of cells."""
        return int(self.record["height"][0]), int(self.record["width"][0])

    @property
    def paths(self) -> int:
        """In a round."""
        return math.prod(self.shape) * int(self.record["batch_size"][0])

    def run(
        self, pool: WorkerPool, turn: int, points: NDArray[Any], with_chains: bool
    ) -> RoundResults:
        """Round `turn`. How it is cut depends on its size alone, and never on the pool."""
        runs = self._runs()
        chains = _CHAINS // len(runs) * with_chains
        done = dict(
            pool.deal(partial(self._part, turn, points, run, chains, pool.cancel) for run in runs)
        )
        *arrays, samples = zip(*(done[run.start] for run in runs), strict=True)
        light, rays, glaring, glaring_cells = map(end_to_end, arrays)
        return RoundResults(light, rays, glaring, glaring_cells, Chains.joined(samples))

    def vertices(self, pool: WorkerPool) -> NDArray[Any]:
        """The `TrainingStep`s of a few unguided paths from all over the image."""
        rows, columns = self.shape
        shrink = max(math.sqrt(rows * columns / (_FEW_PATHS * self.paths) ** 0.5), 1)
        columns, rows = max(int(columns / shrink), 1), max(int(rows / shrink), 1)
        few = TrainingRound(coarse_record(self.record, columns, rows, 1), self.aids)
        runs = few._runs()
        done = dict(pool.deal(partial(few._bounces, run, pool.cancel) for run in runs))
        steps = end_to_end([done[run.start] for run in runs])
        return np.asarray(steps[np.isfinite(steps["origin"]).all(axis=1)])

    def _runs(self) -> list[range]:
        cells = math.prod(self.shape)
        count = min(max(_TASKS, self.paths // _MOST_PATHS_A_TASK), cells)
        return [range(cells * i // count, cells * (i + 1) // count) for i in range(count)]

    def _trace(
        self, turn: int, points: NDArray[Any], cells: range, cancel: Cancel, scene: Scene
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """The paths of some cells, and their steps."""
        paths = np.empty(
            len(cells) * int(self.record["batch_size"][0]), _core.DTYPES["TrainingPath"]
        )
        steps = np.empty(len(paths) * _STEPS_A_PATH, _core.DTYPES["TrainingStep"])
        core, guide = compiled_of(scene).core, self.aids.path_guide(scene, points, self.lights)
        count = core.train_paths(
            self.record, guide, turn, cells.start, len(cells), paths, steps, cancel
        )
        return paths, steps[:count]

    def _bounces(self, cells: range, cancel: Cancel, scene: Scene) -> tuple[int, NDArray[Any]]:
        paths, steps = self._trace(ROUNDS, UNGUIDED.points, cells, cancel, scene)
        return cells.start, steps[len(paths) :]

    def _part(
        self,
        turn: int,
        points: NDArray[Any],
        cells: range,
        chains: int,
        cancel: Cancel,
        scene: Scene,
    ) -> tuple[int, RoundResults]:
        each = int(self.record["batch_size"][0])
        paths, steps = self._trace(turn, points, cells, cancel, scene)
        bounces = steps[len(paths) : None if chains else 0]
        light = _sound(bounces["light"]).astype(float)
        rng = np.random.default_rng([turn, cells.start])
        kept, stands_for = thin(
            light * np.sqrt(light * _sound(bounces["ratio_product"])), chains, rng
        )
        lineage = [kept + len(paths)]
        for _ in range(C["BRANCHING_DEPTH"] - 1):
            lineage.append(steps["parent"][lineage[-1]])
        ends = cells.start + steps["path"][lineage[0]].astype(np.int64) // each
        glaring = np.flatnonzero(_sound(paths["glare"]))
        return cells.start, RoundResults(
            _sound(paths["light"]).reshape(-1, each),
            paths["rays"].reshape(-1, each).mean(axis=1),
            paths[glaring],
            cells.start + glaring // each,
            Chains(steps.take(np.transpose(lineage)), ends, stands_for / self.paths),
        )


def _sound(values: NDArray[Any]) -> NDArray[Any]:
    """Zeros in place of the bad samples, which are for the image to report."""
    return np.where((values >= 0) & (values < 1e30), values, 0)
