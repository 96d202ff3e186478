"""Rendering a reference into a file, so that neither it nor what the file held can be lost."""

import itertools
import math
import os
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Literal

from gtlab import atomic, checks
from gtlab.atomic import PathLike, as_path
from gtlab.cli.guard import Guard
from gtlab.errors import ArgumentError, CheckpointError, FileError
from gtlab.images import estimate_file
from gtlab.images.estimate import Estimate
from gtlab.scene.scene import Scene
from gtlab.truth.rendering import render


def named(name: str) -> Path:
    """An output that the user named."""
    if Path(name).suffix.lower() != ".exr":
        raise ArgumentError(f"a reference is an .exr file, got {name!r}: --png adds a picture")
    return Path(name)


def is_same_path(path: PathLike, other: PathLike | Literal[False] | None) -> bool:
    """Whether the two lead to one place, which need not exist."""
    return bool(other) and os.path.realpath(as_path(path)) == os.path.realpath(as_path(other))


def render_to(
    output: PathLike,
    guard: Guard,
    scene: Scene,
    size: tuple[int, int],
    spp: int | None,
    *,
    checkpoint: PathLike | Literal[False] | None = None,
    **settings: Any,
) -> Estimate:
    """`render`, saved to `output`.

    Parameters
    ----------
    checkpoint : False for none. By default, a file beside `output` that takes its place at the end.
    """
    is_default = checkpoint is None
    path = _beside(output) if is_default else checkpoint or None
    guard.claim(path)
    if is_same_path(output, settings.get("resume")):
        guard.claim(output)  # The result holds all that the file does.
    guard.check_output(output, [".exr"], *_most_samples(size, spp, settings))
    try:
        estimate = _continued(partial(render, scene, size, spp, **settings), path, guard.force)
    except KeyboardInterrupt:
        is_kept = path is not None and as_path(path).exists()
        kept = f"the same command continues from {path}" if is_kept else "nothing was saved"
        with suppress(OSError):  # After SIGHUP the terminal is gone.
            print(f"gtlab: {kept}", file=sys.stderr)
        raise
    try:  # Only now is the count certain, and another render may have written the file meanwhile.
        guard.check_output(output, [".exr"], estimate.spp, math.prod(estimate.size))
        if is_default:
            atomic.move(as_path(path), output)
        elif not is_same_path(output, path):
            estimate.save(output)
    except (ArgumentError, FileError) as error:
        if path is None:
            try:
                estimate.save(path := _unused_beside(output))
            except FileError:
                raise error from None
        raise type(error)(f"{error}. The new render is in {path}") from None
    return estimate


def _beside(output: PathLike) -> Path:
    """On the output's own file system, even if that is a link."""
    path = as_path(output)
    return Path(f"{os.path.realpath(path) if path.is_symlink() else path}.checkpoint")


def _unused_beside(output: PathLike) -> Path:
    paths = (as_path(output).with_suffix(f".new{n}.exr") for n in itertools.count(1))
    return next(path for path in paths if not os.path.lexists(path))


def _most_samples(
    size: tuple[int, int], spp: int | None, settings: dict[str, Any]
) -> tuple[float, int]:
    """The most samples a pixel that the render may end with, and its number of pixels."""
    most: float = math.inf
    if spp is not None:
        shards = max((settings.get("shard") or (1, 1))[1], 1)
        most = -(-checks.integer("spp", spp, 1) // shards)
    if resume := settings.get("resume"):
        most = max(most, estimate_file.read_extent(resume).spp)
    if pixels := settings.get("pixels"):
        return most, len(pixels)
    return most, math.prod(crop[2:] if (crop := settings.get("crop")) else checks.size(size))


def _continued(call: partial[Estimate], checkpoint: PathLike | None, force: bool) -> Estimate:
    """With `force`, a checkpoint of another render is given up. One of this render never is."""
    try:
        return call(checkpoint=checkpoint)
    except CheckpointError as error:
        if not force:
            raise ArgumentError(f"{error}. Pass --force to give that render up") from None
    as_path(checkpoint).unlink()
    return call(checkpoint=checkpoint)
