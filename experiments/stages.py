"""Shading stages: splitting against sampling, and which stages survive a subset of 200 lights."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from study import Rows, begin, write_table

import gtlab as gt
from gtlab.techniques import stages
from gtlab.techniques.stages import Fragments, LightRows, Material, Sampling, Splitting, lambert

OUT = Path("out/stages")
GLASSY = {
    "left ball": Material([stages.phong], metalness=0.6, ior=1.5),
    "right ball": Material(transmission=0.9, ior=1.5),
}


@stages.stage()
def toon(hits: Fragments, p: object, lights: LightRows) -> np.ndarray:
    """Three bands in each light's cosine. It looks non-linear, and is linear in light colour."""
    return hits.color * lights.total(np.ceil(3 * lights.cosine(hits.normal)) / (3 * np.pi))


@stages.stage()
def average(hits: Fragments, p: object, lights: LightRows) -> np.ndarray:
    """Dims the image as lights are added."""
    return hits.color / (1 + len(lights) / 200)


@stages.stage()
def sparkle(hits: Fragments, p: object, lights: LightRows) -> np.ndarray:
    """A highlight from the best-aligned light, whatever its colour."""
    return hits.color + 0.3 * lights.cosine(hits.mirror).max(axis=1, keepdims=True) ** 20


@stages.stage()
def clamp(hits: Fragments, p: object, lights: LightRows) -> np.ndarray:
    return np.minimum(hits.color, 0.6)


def bias_text(result: gt.Comparison) -> str:
    frame, channel = result.frame, result.frame.worst_channel
    low, high = (end[channel] for end in frame.relative_interval)
    return f"{frame.relative_bias[channel]:+.2%} ({low:+.2%} to {high:+.2%})"


def sixteen(renderer: Sampling, scene: gt.Scene, size: tuple[int, int], spp: int) -> gt.Estimate:
    frames = (renderer(scene, size=size, spp=spp, seed=seed) for seed in range(16))
    return gt.Estimate.from_frames(frames, spp=spp, independent=True)


def two_renderers(size: tuple[int, int]) -> dict[str, gt.Comparison]:
    """Metal, glass and a half-clear block, with every light shadowed."""
    rows: Rows = [["lights", "verdict", "sampling less splitting", "agrees", "would show"]]
    results = {}
    for count in (3, 200):
        scene = gt.scenes.lamp_dome(count)
        *shapes, block = scene.shapes
        block = block.replace(material=block.material.replace(opacity=0.5))
        scene = scene.replace(shapes=[*shapes, block])
        split = Splitting(GLASSY, shadow_cap=None)(scene, size=size)
        sampled = sixteen(Sampling(GLASSY), scene, size, 8)
        result = gt.compare(sampled, split, truth_deterministic=True)
        same = gt.agreement(sampled, split, allowance=1e-5, truth_deterministic=True)
        results[f"Sampling against splitting, {count} lights"] = result
        detectable = f"{same.detectable:.2%}"
        rows.append([count, result.verdict, bias_text(result), same.agrees, detectable])
    write_table(OUT / "renderers.md", rows)
    return results


def shadow_cap(size: tuple[int, int]) -> dict[str, gt.Comparison]:
    """Matte surfaces under 200 lights, against the path tracer's direct light."""
    scene = gt.scenes.lamp_dome(200)
    scene = scene.replace(lights=scene.lights[1:])  # The sky's row has no shadows.
    truth = gt.render(scene, size, 4096, max_bounces=1, filter="center")
    results = {
        f"splitting, {name} shadows": gt.compare(
            Splitting(shadow_cap=cap)(scene, size=size), truth, deterministic=True
        )
        for name, cap in (("16", 16), ("all", None))
    }
    results["sampling, 8 rows"] = gt.compare(sixteen(Sampling(), scene, size, 8), truth)
    rows = [[name, result.verdict, bias_text(result)] for name, result in results.items()]
    write_table(OUT / "shadow_cap.md", [["against the truth", "verdict", "bias"], *rows])
    return results


def subset(size: tuple[int, int]) -> dict[str, gt.Comparison]:
    authored = {
        "Lambert": lambert,
        "Phong": stages.phong,
        "toon bands": toon,
        "counts lights": [lambert, average],
        "direction without colour": [lambert, sparkle],
        "clamps at 0.6": [lambert, clamp],
    }
    checks = {name: gt.check_stage(material, size=size) for name, material in authored.items()}
    rows: Rows = [["stage", "verdict", "bias", "nonlinearity"]]
    figure = Figure((11, 4.6), layout="constrained")
    for ax, (name, check) in zip(figure.subplots(2, 3).flat, checks.items(), strict=True):
        rows.append([name, check.verdict, bias_text(check.comparison), f"{check.nonlinearity:.1g}"])
        gt.figures.difference(check.comparison, limit=0.2, ax=ax)
        ax.set_title(f"{name}: {check.verdict}")
    write_table(OUT / "subset.md", rows)
    gt.figures.save(figure, OUT / "subset.png")
    return {f"The subset against all lights: {n}": check.comparison for n, check in checks.items()}


def main() -> None:
    size = (36, 24) if begin(__doc__, OUT) else (96, 64)
    results = two_renderers(size) | shadow_cap(size) | subset(size)
    for name, key in (
        ("renderers", "Sampling against splitting, 200 lights"),
        ("shadow_cap", "splitting, 16 shadows"),
    ):
        gt.figures.save(gt.figures.side_by_side(results[key]), OUT / f"{name}.png")
    notes = (
        "Method: materials as lists of stages, after algan's FragmentStage. Each hit draws 8 rows.",
        "The two stage renderers share their stages and ray queries. The path tracer shares only"
        " the scene and the ray tracer. Not checked against it: user stages, which have no true"
        " value.",
    )
    print("\n", gt.report(results, path=OUT / "report.html", title="Shading stages", notes=notes))


if __name__ == "__main__":
    main()
