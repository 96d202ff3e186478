"""The training pass of a large "auto" render: rounds of paths, each guided by the one before.

It depends on the scene, the integral, the size, the sampler and the batch size alone.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gtlab.arrays import Floats, end_to_end
from gtlab.executors.pool import WorkerPool
from gtlab.images.marks import cells_at
from gtlab.scene.compiled import CompiledScene
from gtlab.scene.compiled.tables import C
from gtlab.truth.cache import PerScene
from gtlab.truth.guiding import adaptive_sampling, mirror_images
from gtlab.truth.guiding.focal_fit import FocalFit, FocalPoints, joined
from gtlab.truth.guiding.light_training import train_lights
from gtlab.truth.guiding.training_round import (
    ROUNDS,
    Chains,
    RoundResults,
    TrainingRound,
)
from gtlab.truth.job import UNGUIDED, Job, PathGuiding
from gtlab.truth.scheduling.progress import Progress
from gtlab.truth.settings import GUIDED_ESTIMATORS

_LEAST_GLARE = 3e-4  # Of the variance, for an image of a light to be tried.


class _Prices(NamedTuple):
    """What a guide adds to a path's time beside its rays, as shares. Timing would change bits."""

    any: float  # For having any, and their pdfs to work out.
    branch: float  # For each unit of probability.


_WITH_EMBREE, _WITHOUT_EMBREE = _Prices(0.06, 0.2), _Prices(0.4, 1.0)
_RAYS_A_BRANCH = 0.8  # The same for their rays, until a round has counted those.

_GUIDINGS: PerScene[PathGuiding] = PerScene(1)


def train_paths(job: Job, pool: WorkerPool, bar: Progress) -> PathGuiding:
    """The guiding for `job`'s recipe."""
    plan = TrainingRound.of(job) if job.recipe.estimator in GUIDED_ESTIMATORS else None
    if plan is None:
        return UNGUIDED

    def train() -> PathGuiding:
        guided = plan
        if job.compiled.sky is not None and len(steps := plan.vertices(pool)):
            guided = replace(plan, lights=train_lights(job.compiled.core, steps, plan.paths, pool))
        learner = _Learner(job.compiled, guided, job.plan.particle_light)
        bar.begin(ROUNDS * plan.paths, 0)
        for turn in range(ROUNDS):
            learner.add(guided.run(pool, turn, learner.points, learner.seeks_points))
            bar.add(plan.paths)
        return learner.result()

    if not pool.shares_memory:  # Another machine's last bits may differ.
        return train()
    return _GUIDINGS.get(job.compiled, (plan.record.tobytes(), plan.aids.caustics is None), train)


class _Learner:
    """The rounds so far, and the `points` for the next."""

    def __init__(
        self, compiled: CompiledScene, plan: TrainingRound, particle_light: Floats
    ) -> None:
        self.points: FocalPoints = UNGUIDED.points
        self._images: FocalPoints = UNGUIDED.points
        self._rounds: list[RoundResults] = []
        self._core, self._plan, self._rng = compiled.core, plan, np.random.default_rng(0)
        rows, columns = plan.shape
        y, x = np.ogrid[:rows, :columns]
        self._particle_light = cells_at(particle_light, (columns, rows), x, y)[..., None]
        is_direct = compiled.shapes["flags"] & C["SHAPE_DIRECT"]
        self._prices = _WITHOUT_EMBREE if is_direct.all() else _WITH_EMBREE

    @property
    def seeks_points(self) -> bool:
        """Whether the next round is to be fitted. The search ends once a round leaves no guide."""
        return not self._rounds or len(self.points) > 0

    def add(self, results: RoundResults) -> None:
        """Learn from a round that was run with `points`."""
        is_fitted = self.seeks_points
        self._rounds.append(results)
        is_first, is_last = len(self._rounds) == 1, len(self._rounds) == ROUNDS
        if not is_fitted:
            return
        image = adaptive_sampling.blurred(self._light().mean(axis=2), 1)
        if not image.any():
            return
        variances = results.light.var(axis=1, ddof=1, dtype=float).reshape(image.shape)
        variance = float((variances * adaptive_sampling.relative_scale(image) ** 2).mean())
        # The first round cannot meet the rare paths that focal points find, so it is not pooled.
        pooled = [part.chains for part in self._rounds[1:] or self._rounds]
        chains = Chains.joined(pooled, 1 / len(pooled))
        fit = FocalFit.of(self._core, chains, image, variance, self._price(), self._rng)
        if fit is not None:
            self.points = fit.improved(
                self.points if is_last else fit.grown(self.points, self._rng)
            )
        needed = 1 + self._prices.any * (is_first or is_last)
        if fit is None or fit.speed_up(self.points) < needed:
            self.points = UNGUIDED.points
        if is_first:
            least = _LEAST_GLARE * variance * image.mean() ** 2 * self._plan.paths
            self._images = mirror_images.find(results.glaring, least)
            self.points = joined(self.points, self._images)

    def result(self) -> PathGuiding:
        """From all the rounds."""
        light, shape = self._light(), self._plan.shape
        if not light.any():
            return UNGUIDED
        rays = np.mean([part.rays for part in self._rounds], axis=0)
        glaring = end_to_end([part.glaring for part in self._rounds])
        cells = end_to_end([part.glaring_cells for part in self._rounds])
        glare = np.bincount(cells, mirror_images.glare_beyond(glaring, self._images), len(rays))
        glare = glare.reshape(shape) / light.shape[2]
        return PathGuiding(
            self.points,
            adaptive_sampling.doublings(light, glare, rays.reshape(shape)),
            self._plan.lights,
        )

    def _light(self) -> Floats:
        paths = np.hstack([part.light for part in self._rounds], dtype=float)
        return np.asarray(paths.reshape(*self._plan.shape, -1) + self._particle_light)

    def _price(self) -> float:
        if not len(self.points):
            return self._prices.branch + _RAYS_A_BRANCH
        more = max(self._rounds[-1].rays.mean() / self._rounds[0].rays.mean() - 1, 0)
        return float(self._prices.branch + more / self.points["probability"].sum())
