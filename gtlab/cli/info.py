"""Say what a scene file, an estimate or an image holds, and what cannot be rendered."""

import argparse
import json
import math
from collections.abc import Sequence

import numpy as np

from gtlab import scenes
from gtlab.checks import counted
from gtlab.cli import measuring, options
from gtlab.formats import examine, scene_suffix
from gtlab.formats.problems import grouped
from gtlab.images import estimate_file
from gtlab.images.estimate import Estimate
from gtlab.images.read import read_capture
from gtlab.scene import texture
from gtlab.scene.camera import Camera
from gtlab.scene.scene import Scene

MOST_LINES = 20

Rows = dict[str, Sequence[str]]


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the subcommand's arguments."""
    parser.add_argument("file", help=f"an image, or {options.SCENE_HELP}")
    parser.add_argument("--all", action="store_true", help=f"list more than {MOST_LINES} of a kind")
    parser.add_argument("--layer", metavar="NAME", help=measuring.LAYER_HELP)
    options.add_file_options(parser)


def run(args: argparse.Namespace) -> int:
    """Print the table. Returns 1 if the file cannot be rendered as it stands."""
    problems: list[str] = []
    if (scene := scenes.by_name(args.file)) is not None:
        rows = _scene_rows(scene, [scene.camera])
    elif scene_suffix(args.file):
        scene, loading = examine(args.file, **options.load_settings(args))
        rows = _scene_rows(scene, loading.cameras) | {k: [v] for k, v in loading.facts.items()}
        problems = grouped(loading.problems)
    elif args.layer is None and estimate_file.is_estimate(args.file):
        estimate = Estimate.load(args.file)
        print(estimate)
        if estimate.recipe is not None:
            fields = json.loads(estimate.recipe.to_json())
            if not args.all:
                del fields["audit"], fields["sketch"]  # Long, and not for reading.
            print(f"  {'recipe':<13}{json.dumps(fields)}")
        return 0
    else:
        rows = _image_rows(args.file, args.layer)
    print(args.file)
    for name, lines in rows.items():
        hidden = 0 if args.all else max(len(lines) - MOST_LINES, 0)
        _print(name, [*lines[:MOST_LINES], f"and {hidden:,} more (--all)"] if hidden else lines)
    _print("unsupported", problems)
    return 1 if problems else 0


def _print(name: str, lines: Sequence[str]) -> None:
    for index, line in enumerate(lines):
        text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in line)
        print(f"  {'' if index else name:<12} {text}")


def _numbers(values: Sequence[float] | np.ndarray) -> str:
    return "(" + ", ".join(f"{value + 0.0:.5g}" for value in values) + ")"


def _scene_rows(scene: Scene, cameras: Sequence[Camera]) -> Rows:
    lights = [repr(light) for light in scene.lights] + [
        f"{shape.label}, of radiance up to {_numbers(texture.highest(shape.emission))}"
        for shape in scene.shapes
        if shape.emits
    ]
    return {
        "shapes": [f"{len(scene.shapes):,}, with {counted(scene.triangle_count, 'triangle')}"],
        "bounds": [" to ".join(map(_numbers, scene.bounds))],
        "materials": [repr(material) for material in scene.materials],
        "lights": lights or ["none: add one with --env or --sun when you render"],
        "medium": [] if scene.medium is None else [repr(scene.medium)],
        "interiors": [
            f"{shape.label}{where}: {medium!r}"
            for shape in scene.filled_shapes
            for where, medium in (("", shape.interior), (", in front", shape.exterior))
            if medium is not None
        ],
        "cameras": [f"{index}: {_view(camera)}" for index, camera in enumerate(cameras)]
        or [f"none, so one frames the shapes: {_view(scene.camera)}"],
        "notes": scene.notes,
    }


def _view(camera: Camera) -> str:
    half = camera.half_height or camera.half_width or 0.0
    span = (
        f"{2 * half:.5g}" if camera.is_orthographic else f"{math.degrees(2 * math.atan(half)):.4g}°"
    )
    return (
        (f"{camera.name!r}, " if camera.name else "")
        + ("orthographic" if camera.is_orthographic else "perspective")
        + f", {span} {'high' if camera.half_height else 'wide'},"
        + f" at {_numbers(camera.eye)}, looking along {_numbers(np.round(camera.forward, 4))}"
    )


def _image_rows(path: str, layer: str | None) -> Rows:
    capture = read_capture(path, layer=layer)
    height, width = capture.image.shape[:2]
    finite = capture.image[np.isfinite(capture.image).all(axis=2)]
    missing, clipped = width * height - len(finite), capture.clipped.any(axis=2).sum()
    because = f", as {capture.label}" if capture.label else ""
    return {
        "size": [f"{width}×{height}"],
        "read as": [f"{capture.encoding}{', lossy' * capture.is_lossy}{because}"],
        "mean": [_numbers(finite.mean(axis=0, dtype=np.float64))] if len(finite) else [],
        "range": [f"{finite.min():.5g} to {finite.max():.5g}"] if len(finite) else [],
        "not finite": [f"{counted(missing, 'pixel')}: missing, NaN or infinite"] if missing else [],
        "clipped": [counted(clipped, "pixel")] if clipped else [],
    }
