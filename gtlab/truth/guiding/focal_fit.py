"""Fitting focal points to training, so that its variance times its cost would be least.

csrc/truth/guiding/guide.h says what a focal point is. The method is our own.
 The fit adds focal points greedily where bright rays cross, and
improves them by EM, with each ray weighted by how much variance more rays like it would save.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gtlab import _core
from gtlab.arrays import Floats, end_to_end
from gtlab.truth.guiding.adaptive_sampling import relative_scale
from gtlab.truth.guiding.training_round import Chains, thin

FocalPoints = NDArray[Any]
"""An array of the core's `FocalPoint`."""

_MOST = 8
_CHAINS, _FEWEST_CHAINS = 2048, 16
_RIVALS = 64  # New focal points to choose from.
_STEPS = 16  # Of EM.
_DOUBT = 4  # A focal point that rests on this many rays takes half a step.
_LEAST_SPEED_UP = 1.008  # The least speed-up for which a focal point is kept.
_LEAST_PROBABILITY, _MOST_PROBABILITY = 0.02, 0.99  # Of one; of all.
_LONGEST = 20  # A focal point's longest axis over its shortest.
_SMALLEST_RADIUS = 1e-6
_QUIET = 0.01  # A relative variance that is left alone, since branches add a little of their own.


def round_points(centres: Floats, radii: Floats, probability: float | Floats) -> FocalPoints:
    """Spheres."""
    points = np.zeros(len(radii), _core.DTYPES["FocalPoint"])
    points["centre"], points["radius"] = centres, np.maximum(radii, _SMALLEST_RADIUS)
    points["to_round"], points["from_round"], points["probability"] = (
        np.eye(3),
        np.eye(3),
        probability,
    )
    return points


def joined(*lists: FocalPoints) -> FocalPoints:
    """One list, with probabilities that add up to less than 1."""
    points = end_to_end(lists)
    points["probability"] *= _MOST_PROBABILITY / max(points["probability"].sum(), _MOST_PROBABILITY)
    return points


@dataclass(frozen=True)
class FocalFit:
    """Chains of steps, and what they predict for another guide than they were traced with.

    Light is relative to its pixel's. Where a guide sends `ratio` times as many paths along a
    chain, each carries 1 / `ratio` of the light. Only what exceeds the pixel's mean is noise.

    Attributes
    ----------
    steps : of all chains, one after another
    chain, starts : each step's chain, and each chain's first step
    light, rate : each chain's, without any focal points
    mean : its pixel's
    rest : the variance that no focal point can lower
    price : what a path costs more with focal points of probability 1, as a share
    """

    core: _core.Scene
    steps: NDArray[Any]
    chain: NDArray[Any]
    starts: NDArray[Any]
    light: Floats
    rate: Floats
    mean: Floats
    rest: float
    price: float

    @classmethod
    def of(
        cls,
        core: _core.Scene,
        chains: Chains,
        image: Floats,
        variance: float,
        price: float,
        rng: np.random.Generator,
    ) -> "FocalFit | None":
        """Given the coarse `image` and a path's relative `variance`. None if chains are too few."""
        last, scale = chains.steps[:, 0], relative_scale(image).ravel()[chains.cell]
        ratio = last["ratio_product"].astype(float)
        light, mean = last["light"] * ratio * scale, image.ravel()[chains.cell] * scale
        rate = chains.rate / ratio
        kept, stands_for = thin(rate * np.maximum(light - mean, 0) * np.sqrt(light), _CHAINS, rng)
        if len(kept) < _FEWEST_CHAINS:
            return None
        ratio, light, mean, rate = ratio[kept], light[kept], mean[kept], rate[kept] * stands_for
        noise = _noise(light, rate, mean, ratio)
        # A firefly or two says nothing of where the next will be.
        most = np.sort(noise)[-3]
        rate[noise > most] *= most / noise[noise > most]
        steps = chains.steps[kept]
        chain, depth = np.nonzero(steps["acceptance_per_pdf"] > 0)
        rest = max(variance - noise.sum(), 0.1 * variance, _QUIET)
        return cls(
            core,
            steps[chain, depth],
            chain,
            np.flatnonzero(depth == 0),
            light,
            rate,
            mean,
            rest,
            price,
        )

    def speed_up(self, points: FocalPoints) -> float:
        """How many times sooner than without them the image would reach a given error."""
        plain = self._cost(np.ones(len(self.steps)), 0.0)
        return float(
            plain / self._cost(1 + self._ratios(points).sum(axis=0), points["probability"].sum())
        )

    def grown(self, points: FocalPoints, rng: np.random.Generator) -> FocalPoints:
        """With the best of some new focal points, one after another, while they pay."""
        ratio = 1 + self._ratios(points).sum(axis=0)
        rivals = self._crossings(self._noise(ratio)[self.chain], rng)
        ratios = self._ratios(rivals)
        for _ in range(_MOST if len(rivals) else 0):
            spent = points["probability"].sum()
            costs = self._cost(ratio + ratios, spent + rivals["probability"])
            best = costs.argmin()
            if costs[best] > self._cost(ratio, spent):
                break
            points, ratio = joined(points, rivals[best : best + 1]), ratio + ratios[best]
        return points

    def improved(self, points: FocalPoints) -> FocalPoints:
        """Moved, shaped and weighted, and without those that do not pay."""
        for turn in range(_STEPS):
            ratios = self._ratios(points)
            if turn >= _STEPS // 2:
                points, ratios = self._pruned(points, ratios)
            if not len(points):
                break
            points = self._step(points, ratios)
        return points

    def _ratios(self, points: FocalPoints) -> Floats:
        """What each focal point adds to each step's sample ratio."""
        ratios = np.empty((len(points), len(self.steps)), np.float32)
        self.core.weigh_focal_points(points, self.steps, ratios)
        return np.asarray(ratios * points["probability"][:, None].astype(float))

    def _of_chains(self, ratio: Floats) -> Floats:
        return np.asarray(np.multiply.reduceat(ratio, self.starts, axis=-1))

    def _noise(self, ratio: Floats) -> Floats:
        return _noise(self.light, self.rate, self.mean, self._of_chains(ratio))

    def _cost(self, ratio: Floats, probability: Any) -> Any:
        return (self.rest + self._noise(ratio).sum(axis=-1)) * (1 + self.price * probability)

    def _crossings(self, noise: Floats, rng: np.random.Generator) -> FocalPoints:
        """Spheres of many sizes, where pairs of noisy rays pass closest to each other."""
        weight = np.sqrt(noise) + 1e-100
        pairs = self.steps[rng.choice(len(weight), (2, 16 * _RIVALS), p=weight / weight.sum())]
        origins, ways = pairs["origin"].astype(float), pairs["direction"].astype(float)
        cosine = (ways[0] * ways[1]).sum(axis=1)
        ahead = ((origins[::-1] - origins) * ways).sum(axis=2)
        reach = (ahead + cosine * ahead[::-1]) / np.maximum(1 - cosine**2, 1e-6)
        nearest, distance = origins + reach[..., None] * ways, reach.mean(axis=0)
        ahead_of_both = np.flatnonzero(reach.min(axis=0) > 1e-4)
        miss = (
            np.linalg.norm(nearest[0] - nearest[1], axis=1)[ahead_of_both] / distance[ahead_of_both]
        )
        best = ahead_of_both[np.argsort(miss, kind="stable")[:_RIVALS]]
        angle = 2 ** rng.uniform(-5.5, -1.5, len(best))
        return round_points(nearest.mean(axis=0)[best], distance[best] * angle, 0.01 + angle / 4)

    def _pruned(self, points: FocalPoints, ratios: Floats) -> tuple[FocalPoints, Floats]:
        while len(points):
            ratio, spent = 1 + ratios.sum(axis=0), points["probability"].sum()
            without = self._cost(np.maximum(ratio - ratios, 1), spent - points["probability"])
            if without.min() > _LEAST_SPEED_UP * self._cost(ratio, spent) and len(points) <= _MOST:
                break
            kept = np.arange(len(points)) != without.argmin()
            points, ratios = points[kept], ratios[kept]
        return points, ratios

    def _step(self, points: FocalPoints, ratios: Floats) -> FocalPoints:
        ratio, points = 1 + ratios.sum(axis=0), points.copy()
        ratio_of_chain = self._of_chains(ratio)
        saving = (
            self.rate
            * ratio_of_chain
            * np.maximum((self.light / ratio_of_chain) ** 2 - self.mean**2, 0)
        )
        weights = saving[self.chain] / ratio * ratios
        saved = weights.sum(axis=1)

        # At its best, a probability takes the same share off the variance as it adds to the cost.
        paid = self.price * points["probability"] / (1 + self.price * points["probability"].sum())
        noise = _noise(self.light, self.rate, self.mean, ratio_of_chain)
        benefit = saved / (self.rest + noise.sum()) / paid
        points["probability"] = np.maximum(
            points["probability"] * np.clip(benefit, 0.1, 10) ** 0.5, _LEAST_PROBABILITY
        )

        weights /= np.maximum(saved, 1e-300)[:, None]
        moments = np.empty(len(points), _core.DTYPES["FocalMoments"])
        self.core.gather_focal_points(points, self.steps, weights.astype(np.float32), moments)
        trust = (saved > 0) / (1 + _DOUBT * np.square(weights).sum(axis=1))
        _reshape(points, moments, trust)
        return joined(points)


def _noise(light: Floats, rate: Floats, mean: Floats, ratio: Floats) -> Floats:
    return rate * ratio * np.square(np.maximum(light / ratio - mean, 0))


def _reshape(points: FocalPoints, moments: NDArray[Any], trust: Floats) -> None:
    """Take each focal point the share `trust` of the way to its rays' mean and scatter."""
    mass = np.maximum(moments["mass"].astype(float), 1e-30)
    shift = moments["first"] / mass[:, None]
    scatter = moments["second"] / mass[:, None, None] - shift[:, None] * shift[..., None]
    scatter = np.eye(3) + trust[:, None, None] * (scatter + moments["lengthwise"] - np.eye(3))
    to_world = points["from_round"] * points["radius"][:, None, None].astype(float)
    points["centre"] += trust[:, None] * np.einsum("kij,kj->ki", to_world, shift)
    squares, axes = np.linalg.eigh(np.einsum("kij,kjl,kml->kim", to_world, scatter, to_world))
    sides = np.sqrt(
        np.maximum(squares, np.maximum(squares[:, -1:] / _LONGEST**2, _SMALLEST_RADIUS**2))
    )
    points["radius"] = radius = np.cbrt(sides.prod(axis=1))
    points["from_round"] = np.einsum("kij,kj,klj->kil", axes, sides / radius[:, None], axes)
    points["to_round"] = np.einsum("kij,kj,klj->kil", axes, radius[:, None] / sides, axes)
