"""The training pass that learns where particles should start.

It depends only on the scene, size, seed and batch size. Without it a narrow view, or a small glass
under a sun, would get no particles.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gtlab import _core, threads
from gtlab.arrays import Floats
from gtlab.scene.compiled.tables import C
from gtlab.scene.lights import Light
from gtlab.scene.scene import Scene
from gtlab.scene.shapes import Shape
from gtlab.truth.chains.routes import NO_CHAINS, Chains
from gtlab.truth.guiding.emission_guide import EmissionGuide, Starts, grow_emission_guide
from gtlab.truth.guiding.emission_roots import NOTHING_SEEN, aims_at, roots_of

_ROUNDS = 10
_PARTICLES, _RUN = 1 << 14, 1 << 10  # In a round, and in a task for a thread.
_ENOUGH = 1500  # Effective particles on the image, after which another round would learn little.
_FOUND = 60  # The same on one route, from which on its scores can be trusted.
_LOST = 15  # And below which the image has not been found.
_AIMED_SHARE = 0.1
_COPIES, _COPIED_SHARE = 4096, 0.25


class EmissionTraining(NamedTuple):
    """The guide, and a light with a mirror or glass that it was seen to fall on.

    `is_lost` says that light falls around the image, but that next to no particle lands in it.
    `rates` are the core's `particle_rates` for one particle a sample.
    """

    guide: EmissionGuide
    caustic: tuple[Light, Shape] | None
    is_lost: bool
    rates: Floats


def _weights_by_route(useful: NDArray[Any]) -> tuple[Floats, bool]:
    """Each scoring particle's weight, and whether every route to the image has been found.

    Particles take the same route if they first meet the same mirror, or none. While a few outweigh
    the rest of their route, it is still being searched for: its weights are flattened, and it gets
    a fixed share, so that a brighter route cannot crowd it out.
    """
    route, score = np.unique(useful["delta_shape"], return_inverse=True)[1], useful["score"]
    within = score / np.bincount(route, score)[route]
    flat = within**0.4 / np.bincount(route, within**0.4)[route]
    share = np.bincount(route, score) / score.sum()
    effective = 1 / np.bincount(route, within**2)
    sought = effective < _FOUND
    by_score = np.where(sought[route], flat, within) * share[route]
    weight = by_score + sought[route] * flat / max(sought.sum(), 1) / 2
    # A route that is found, and dim, gets few particles and would seem to be lost again.
    weight += ~sought[route] * within * min(0.03, 0.2 / len(share))
    return weight / weight.sum(), not sought.any() and 1 / np.sum(share**2 / effective) > _ENOUGH


def _effective_count(scores: Floats) -> float:
    """How many equal scores would give their sum as surely."""
    return float(1 / np.square(scores / scores.sum()).sum())


def _starts_from(useful: NDArray[Any], weight: Floats, rng: np.random.Generator) -> Starts:
    """The particles, and copies scattered at many scales, which carry the guide across cells."""
    uv = np.stack([useful["u"], useful["v"]], axis=1)
    copied = rng.choice(len(useful), _COPIES, p=weight)
    reach = useful["side"][copied, None] * 2 ** rng.uniform(-1, 5, (_COPIES, 1))
    scattered = (uv[copied] + reach * rng.uniform(-1, 1, (_COPIES, 2))) % 1
    return Starts(
        np.concatenate([useful["root"], useful["root"][copied]]),
        np.concatenate([uv, scattered]),
        np.concatenate([weight, np.full(_COPIES, _COPIED_SHARE / _COPIES)]),
    )


def train_emission(
    scene: Scene,
    record: NDArray[Any],
    mirrors: Sequence[Shape] = (),
    seen: Floats = NOTHING_SEEN,
    only_delta: bool = False,
    chains: Chains = NO_CHAINS,
) -> EmissionTraining:
    """Learn a guide for all light, or only for the caustics of delta lights.

    The first round leans towards the `mirrors`, and the points that the camera has `seen`.
    """
    roots, prior, lights = roots_of(scene, mirrors if only_delta else (), only_delta, len(seen) > 0)
    record = record.copy()
    record["caustics_only"] = C["CAUSTICS_ONLY"] * only_delta
    record["max_bounces"] = min(record["max_bounces"][0], 32)
    aims = aims_at(scene, roots, mirrors, seen)
    guide, caustic = grow_emission_guide(roots, prior, aims), None
    found = np.zeros(_PARTICLES, _core.DTYPES["TrainingParticle"])
    rng, effective = np.random.default_rng(1), list[float]()
    core, cancel = scene.compiled.core, np.zeros(1, np.int32)

    def trace(guide: EmissionGuide, turn: int, run: range) -> None:
        # Each round takes its own 2^32 batches, which tiny images use up quickly.
        own = found[run.start : run.stop]
        core.train_emission(record, guide, turn << 32, run.start, len(run), own, cancel, chains)

    for turn in range(_ROUNDS):
        threads.each(partial(trace, guide, turn), threads.runs(_PARTICLES, _RUN))
        on_mirrors = found[found["delta_shape"] >= 0]
        if only_delta and caustic is None and len(on_mirrors):
            caustic = lights[on_mirrors["root"][0]], scene.shapes[on_mirrors["delta_shape"][0]]
        useful = found[found["score"] > 0]
        if not len(useful) and turn:
            break
        if not len(useful):
            continue
        effective.append(_effective_count(useful["score"]))
        weight, is_learnt = _weights_by_route(useful)
        starts = _starts_from(useful, weight, rng)
        both = zip(starts, aims._replace(weight=aims.weight * _AIMED_SHARE), strict=True)
        guide = grow_emission_guide(roots, prior, Starts(*map(np.concatenate, both)))
        if is_learnt:
            break
    scores = useful["score"] / useful["score"].max(initial=1e-300)
    # One firefly can outweigh a whole round, so it takes several to show that the image is lost.
    is_sparse = len(useful) > _FOUND and max(effective[-3:]) < _LOST
    kind = roots["kind"][useful["root"]]
    light, power = (np.bincount(kind, scores * x, 8) for x in (1, useful["power"]))
    rates = np.where(np.bincount(kind, minlength=8) > _LOST, light / np.maximum(power, 1e-300), 0)
    return EmissionTraining(guide, caustic, bool(is_sparse) or guide.is_too_fine, rates)
