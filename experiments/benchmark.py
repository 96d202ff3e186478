"""Time to equal relative MSE: gtlab against Mitsuba 3 and Cycles, side by side.

Each renderer makes the same image with the same `spp` and threads, from several seeds. Its cost
is its time times its relative MSE, and the ratio of two costs is the ratio of their times to equal
error. All are unbiased, so the MSE is the variance between the seeds. docs/speed.md has the method.
"""

import argparse
import contextlib
import pickle
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from benchmark_scenes import ASIDE, OUT, TUNED, Case, for_cycles, for_mitsuba
from mitsuba_file import OwnFile
from numpy.typing import NDArray

import gtlab as gt
from gtlab.peers import cycles, mitsuba

TRIMMED = 0.001  # The share of pixels, the worst, that the steadier figure leaves out.
MEASURES = "relMSE", "trimmed", "ε = 0.01"
SAMPLERS = "multijitter", "ldsampler", "independent"
NAMED = "mis", "bidirectional"  # The other named estimators are for checks, and far slower.

Renderer = Callable[[int, int], gt.Estimate]
"""From samples and a seed to an image."""
Rivals = dict[str, Renderer]


@dataclass(frozen=True)
class Cost:
    """Means over the seeds. `bias` is the frame's, as a check that the integral is the same."""

    seconds: float
    errors: NDArray[np.float64]  # By `MEASURES`.
    rate: float
    bias: float

    def leads(self, other: "Cost") -> NDArray[np.float64]:
        """How many times sooner this reaches a given error, by each measure."""
        return other.seconds * other.errors / (self.seconds * self.errors)

    def __str__(self) -> str:
        speed = f"{self.seconds:6.2f} s {self.rate / 1e6:5.2f} M/s"
        return f"{speed}  {' '.join(f'{e:.2e}' for e in self.errors)}  bias {self.bias:+.2%}"


def times(leads: NDArray[np.float64]) -> str:
    return " ".join(f"{lead:5.2f}×" for lead in leads)


def reference(scene: gt.Scene, case: Case) -> NDArray[np.float64]:
    """What errors are relative to. It is kept between runs, since it is not timed."""
    path = OUT / "{}-{}x{}.exr".format(scene.digest[:16], *case.size)
    if not path.exists():
        OUT.mkdir(parents=True, exist_ok=True)
        gt.render(scene, case.size, case.spp, seed=1000).save(path)
    return gt.Estimate.load(path).mean


def measure(render: Renderer, truth: NDArray[np.float64], spp: int, seeds: range) -> Cost:
    images = [render(spp, seed) for seed in seeds]
    means = np.array([image.mean for image in images])
    variance = means.var(axis=0, ddof=1)
    # The floor keeps black pixels from counting without bound.
    pixels = np.sort((variance / (truth**2 + (0.1 * truth.mean()) ** 2)).mean(axis=2).ravel())
    trimmed = pixels[: round(len(pixels) * (1 - TRIMMED))]
    errors = np.array([pixels.mean(), trimmed.mean(), (variance / (truth**2 + 0.01)).mean()])
    seconds = float(np.mean([image.seconds for image in images]))
    return Cost(seconds, errors, spp * len(pixels) / seconds, means.mean() / truth.mean() - 1)


def ours(scene: gt.Scene, size: tuple[int, int], estimator: str = "auto") -> Renderer:
    def render(spp: int, seed: int) -> gt.Estimate:
        fresh = pickle.loads(pickle.dumps(scene))  # A copy remembers no audit and no training.
        assert fresh.compiled.core
        return gt.render(fresh, size, spp, seed=seed, estimator=estimator)

    return render


def theirs(technique: Any, scene: gt.Scene, size: tuple[int, int]) -> Renderer:
    """One pass, so that the sampler stratifies all the samples and launches cost least."""
    with contextlib.suppress(gt.RenderError):  # The first call builds the scene.
        technique.estimate(scene, size, 1, seed=999, batches=1)
    return lambda spp, seed: technique.estimate(scene, size, spp, seed=seed, batches=1)


def ranked(rivals: Rivals, truth: NDArray[np.float64], spp: int) -> Rivals:
    """From the cheapest in a shorter trial."""

    def cost(name: str) -> float:
        try:
            trial = measure(rivals[name], truth, spp, range(100, 102))
        except gt.RenderError:  # Some samplers give NaN on some scenes.
            return np.inf
        return float(trial.seconds * trial.errors[1])

    return {name: rivals[name] for name in sorted(rivals, key=cost)}


def best_mitsuba(
    scene: gt.Scene, file: Path | None, case: Case, truth: NDArray[np.float64]
) -> Rivals:
    """Its faster variant, with each sampler."""
    make = partial(OwnFile, file) if file else partial(mitsuba.Technique, watertight=False)

    def renderer(variant: str, sampler: str) -> Renderer:
        return theirs(make(variant=variant, sampler=sampler), scene, case.size)

    variants = [v for v in mitsuba.variants() if file or not mitsuba.obstacles(scene, variant=v)]
    variant = min(variants, key=lambda v: renderer(v, "independent")(16, 0).seconds)
    name = f"Mitsuba {'file ' * bool(file)}{variant.split('_')[0]}"
    return ranked({f"{name} {s}": renderer(variant, s) for s in SAMPLERS}, truth, case.spp // 4)


def best_cycles(scene: gt.Scene, case: Case, truth: NDArray[np.float64]) -> Rivals:
    """With or without its path guiding."""
    rivals = {
        "Cycles" + " guided" * guiding: theirs(cycles.Technique(guiding=guiding), scene, case.size)
        for guiding in (False, True)
    }
    return ranked(rivals, truth, 128)


def peers_of(name: str, case: Case, args: argparse.Namespace) -> Iterator[tuple[gt.Scene, Rivals]]:
    """Each peer at its best, with the scene as it can express it."""
    loaded, file = case.load(args.data)
    for peer in args.peers:
        module, nearest = (mitsuba, for_mitsuba) if peer == "mitsuba" else (cycles, for_cycles)
        own = file if peer == "mitsuba" else None
        scene = loaded if own else loaded.with_materials(nearest)
        obstacles = [] if own else module.obstacles(scene)
        if obstacles := obstacles if module.available() else ["it is not installed"]:
            print(f"{name:<20} {peer:<32} left out: {obstacles[0]}")
        elif peer == "mitsuba":
            yield scene, best_mitsuba(scene, own, case, reference(scene, case))
        else:
            yield scene, best_cycles(scene, case, reference(scene, case))


def race(name: str, case: Case, args: argparse.Namespace) -> NDArray[np.float64] | None:
    """Print one scene's costs, and return gtlab's leads over the faster peer."""
    leads, costs = [], dict[gt.Scene, Cost]()
    for scene, rivals in peers_of(name, case, args):
        run = partial(measure, truth=reference(scene, case), spp=case.spp, seeds=range(args.seeds))
        if scene not in costs:
            costs[scene] = run(ours(scene, case.size))
            print(f"{name:<20} {'gtlab':<32} {costs[scene]}", flush=True)
        for peer, render in rivals.items():
            try:
                leads.append(costs[scene].leads(cost := run(render)))
            except gt.RenderError as error:
                print(f"{name:<20} {peer:<32} left out: {error}")
            else:
                print(f"{name:<20} {peer:<32} {cost}  lead {times(leads[-1])}", flush=True)
                break
    return np.min(leads, axis=0) if leads else None


def race_estimators(name: str, case: Case, args: argparse.Namespace) -> NDArray[np.float64]:
    """The same against gtlab's own named estimators."""
    scene = case.load(args.data)[0]
    run = partial(measure, truth=reference(scene, case), spp=case.spp, seeds=range(args.seeds))
    costs = {each: run(ours(scene, case.size, each)) for each in ("auto", *args.estimators)}
    for each, cost in costs.items():
        print(f"{name:<20} {each:<32} {cost}  lead {times(costs['auto'].leads(cost))}", flush=True)
    return np.min([costs["auto"].leads(costs[each]) for each in args.estimators], axis=0)


def main() -> None:
    cases = TUNED | ASIDE
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="*", default=list(cases), help=", ".join(cases))
    parser.add_argument(
        "--data", type=Path, default=Path("../shared/data"), help="the scene files' folder"
    )
    parser.add_argument("--peers", nargs="+", choices=gt.peers.NAMES, default=gt.peers.NAMES)
    parser.add_argument("--estimators", nargs="*", help="race these, in place of the peers")
    parser.add_argument("--spp", type=int, help="default: 1024 for a quick scene, 256 for a slow")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--quick", action="store_true", help="one scene, with few samples")
    args = parser.parse_args()
    if args.quick:
        args.scenes, args.spp, args.seeds = ["course-4"], 64, 2
    run = race if args.estimators is None else race_estimators
    args.estimators = args.estimators or NAMED
    start, leads = time.perf_counter(), {}
    print(f"Errors and leads are by {', '.join(MEASURES)}.")
    for name in args.scenes:
        try:
            leads[name] = run(name, cases[name]._replace(spp=args.spp or cases[name].spp), args)
        except (gt.FileError, FileNotFoundError) as error:
            print(f"{name:<20} left out: {error}")
    for title, group in (("tuned to", TUNED), ("kept aside", ASIDE)):
        if found := [lead for name, lead in leads.items() if lead is not None and name in group]:
            mean, least = np.exp(np.log(found).mean(axis=0)), np.min(found, axis=0)
            print(f"{len(found)} {title}: geometric mean {times(mean)}, least {times(least)}")
    print("Each scene counts the fastest rival that was not left out above.")
    print(f"{time.perf_counter() - start:.0f} s in all")


if __name__ == "__main__":
    main()
