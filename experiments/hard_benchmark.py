"""The cost of "auto" on hard light, beside "particle" and the peers' best integrators for it.

python experiments/hard_benchmark.py FOLDER [SPP [SEEDS]]

FOLDER holds hard_scenes.py. A cost is CPU seconds times relative MSE, at 64×64 on one thread,
against a longer render from another seed, whose own variance is taken off. Every render of gtlab
starts from a new scene, and so pays for its audit and pilots. No peer pays for its build.
"""

import importlib
import pickle
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from benchmark_scenes import for_cycles

import gtlab as gt
from gtlab.peers import cycles, luxcore, mitsuba

SIZE, LONGER = (64, 64), 8
LUXCORE_DEPTH = 12  # The least that loses no light to speak of here. Its time grows as the square.

Renderer = Callable[[int, int], tuple[gt.Estimate, float]]
"""From samples and a seed to an image and its seconds."""


def ours(estimator: str, scene: gt.Scene, spp: int, seed: int) -> tuple[gt.Estimate, float]:
    scene, start = pickle.loads(pickle.dumps(scene)), time.process_time()
    image = gt.render(
        scene, SIZE, spp, seed=seed, estimator=estimator, threads=1, allow_missing_light=True
    )
    return image, time.process_time() - start


def theirs(render: Any, scene: gt.Scene, spp: int, seed: int) -> tuple[gt.Estimate, float]:
    image = render(scene, SIZE, spp, seed=seed, batches=1)
    return image, image.seconds


def renderers(scene: gt.Scene, is_all_glass: bool) -> Iterator[tuple[str, Renderer]]:
    """Those that can express the scene. Particles cannot show what lies behind glass."""
    yield "auto", partial(ours, "auto", scene)
    if not is_all_glass:
        yield "particle", partial(ours, "particle", scene)
    if mitsuba.available():
        for name, sampler in (("path", "multijitter"), ("ptracer", "independent"))[
            : 2 - is_all_glass
        ]:
            if not mitsuba.obstacles(scene, integrator=name):
                peer = mitsuba.Technique(
                    integrator=name, sampler=sampler, threads=1, watertight=False
                )
                yield f"Mitsuba {name}", partial(theirs, peer.estimate, scene)
    if cycles.available() and not cycles.obstacles(nearest := scene.with_materials(for_cycles)):
        guided = cycles.Technique(guiding=True, threads=1)
        yield "Cycles guided", partial(theirs, guided.estimate, nearest)
    if luxcore.available() and not luxcore.obstacles(scene):
        yield (
            "LuxCore",
            partial(theirs, partial(luxcore.render, depth=LUXCORE_DEPTH, threads=1), scene),
        )


def shows_glass(scene: gt.Scene) -> np.ndarray:
    glass = [i for i, shape in enumerate(scene.shapes) if shape.material.is_specular]
    shapes = gt.gbuffer(scene, (4 * SIZE[0], 4 * SIZE[1])).shape
    return np.isin(shapes, glass).reshape(SIZE[1], 4, SIZE[0], 4).any(axis=(1, 3))


def main(folder: Path, spp: int = 128, seeds: int = 2) -> None:
    sys.path.insert(0, str(folder))
    sys.dont_write_bytecode = True
    scenes = importlib.import_module("hard_scenes")
    print("scene    renderer           CPU s      cost  ε = 0.01  on glass    bias")
    for name in ("cove", "caustic", "bulb", "window", "pool"):
        scene = getattr(scenes, name)()
        truth, glass = gt.render(scene, SIZE, LONGER * spp, seed=1000), shows_glass(scene)
        judged, floor = glass if glass.all() else ~glass, (truth.mean.mean() / 10) ** 2
        for label, render in renderers(scene, bool(glass.all())):
            images, times = zip(*(render(spp, seed) for seed in range(seeds)), strict=True)
            means = np.array([image.mean for image in images])
            cost = np.mean(times) * ((means - truth.mean) ** 2 - truth.stderr**2).mean(0)
            shown = [
                f"{(cost / (truth.mean**2 + dark))[part].mean():9.3g}" if part.any() else 9 * " "
                for part, dark in ((judged, floor), (judged, 0.01), (glass, floor))
            ]
            bias = means[:, judged].mean() / truth.mean[judged].mean() - 1
            print(f"{name:9}{label:16}{np.mean(times):8.2f}", *shown, f"{bias:+7.2%}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
