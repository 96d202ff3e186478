"""`sweep`: planning the cells, running them, and continuing from a checkpoint."""

import dataclasses
import inspect
import itertools
import math
import numbers
from collections.abc import Callable, Generator, Iterable, Mapping
from concurrent.futures import Executor
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np

from gtlab import checks, executors
from gtlab.atomic import PathLike, require_writable
from gtlab.errors import ArgumentError
from gtlab.images import marks
from gtlab.images.encodings import as_encoding
from gtlab.measure.comparison.findings import of_marks
from gtlab.measure.comparison.inputs import load_image
from gtlab.measure.comparison.pairing import unconverged, valid
from gtlab.measure.comparison.regions.finder import Finder
from gtlab.measure.comparison.settings import Settings
from gtlab.measure.engines.captures import Captures
from gtlab.measure.engines.program import Program
from gtlab.measure.sweeps.cell_task import CellTask, Technique, digest
from gtlab.measure.sweeps.checkpoint import Checkpoint, continued
from gtlab.measure.sweeps.curves import METRICS, Cell
from gtlab.measure.sweeps.result import Sweep
from gtlab.scene.scene import Scene

DEFAULT_SPP = (1, 4, 16, 64)
MAX_VALUES = 10_000
_OPTIONS = (
    "regions",
    "tolerance",
    "absolute",
    "tile_tolerance",
    "tile",
    "max_rmse",
    "ignore",
    "msaa",
    "deterministic",
    "truth_deterministic",
    "encoding",
    "layer",
    "truth_encoding",
    "truth_layer",
)


def sweep(
    techniques: Technique | Iterable[Technique] | Mapping[str, Technique],
    scene: Scene | None,
    truth: Any,
    spp: int | Iterable[int] | None = None,
    seeds: int | Iterable[int] = 8,
    *,
    metric: str = "relative_mse",
    checkpoint: PathLike | None = None,
    executor: Executor | Any | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Sweep:
    """Measure the error and the time of techniques as their sample count grows.

    Parameters
    ----------
    techniques : one, a list, or a dict by name
        Each is a callable ``technique(scene, *, size, spp, seed)`` that returns a linear image or
        a `Timed` one, a `Program`, or `Captures`.
    scene : what the callables are given. It may be None for programs and captures.
    truth : an `Estimate`, an array or a file. It sets the size.
    spp : sample counts: by default 1, 4, 16 and 64, and for `Captures` all that the folder holds
    seeds : a list, or how many. A number picks seeds from 1 up that the truth did not use.
    metric : "relative_mse" or "rmse", what the techniques are ranked by
        A lamp's edge can hold nearly all of an RMSE, so the default weighs errors by the truth.
    checkpoint : a JSON file, written as cells finish. If it exists, its cells are not run again.
    executor : a `concurrent.futures` executor or a Dask `Client`, which runs several cells at once
    progress : whether to show a bar; by default, only on a terminal
    **options : for `compare`: `regions`, `tolerance`, `ignore` and the like
        `encoding` is that of the callables' arrays, and of programs and captures without their own.

    Returns
    -------
    Sweep
    """
    from tqdm import tqdm

    if scene is not None:
        checks.instance("scene", scene, Scene)
    checks.choice("metric", metric, METRICS)
    for name in options:
        checks.choice("sweep: an option for compare", name, _OPTIONS)
    source = load_image(
        truth, "truth", options.pop("truth_encoding", None), options.pop("truth_layer", None)
    )
    reading = {n: value for n in ("encoding", "layer") if (value := options.pop(n, None))}
    named = {name: _read_as(technique, reading) for name, technique in _named(techniques).items()}
    counts = [n for t in named.values() if isinstance(t, Captures) for n in t.msaa_counts()]
    if (msaa := options.pop("msaa", None)) is not None or counts:
        options["msaa"] = min(counts) if msaa is None else msaa  # All cells have the same pixels.
    described = sorted((k, repr(v)) for k, v in options.items() if k not in ("regions", "ignore"))
    source = source.vouched(
        "truth_deterministic", options.pop("truth_deterministic", False)
    ).as_truth()
    is_deterministic = checks.flag("deterministic", options.pop("deterministic", False))
    recipe, stderr = source.recipe, source.stderr
    settings = Settings.checked(Finder(source.size, scene, recipe), **options)
    encoding = as_encoding(reading["encoding"]) if "encoding" in reading else None
    if encoding:
        described.append(("encoding", str(encoding)))
    if settings.ignores_unconverged:
        described.append(("ignore", "unconverged"))
    wanted = settings.wanted(source, source)
    if not wanted.any():
        raise ArgumentError("ignore covers the whole image")
    marked = unconverged(wanted, source)
    if np.array_equal(marked, wanted):
        why = of_marks("the truth", source, marked, is_ignored=False, has_others=False).message
        raise ArgumentError(f"no error can be measured: {why}")
    chosen = _seeds(seeds, source.seeds)
    make_task = partial(
        CellTask,
        scene=scene,
        truth=source,
        seeds=chosen,
        settings=settings,
        is_deterministic=is_deterministic,
        encoding=encoding,
    )
    tasks = _plan(named, spp, make_task, has_scene=scene is not None)
    remarks = [*(scene.notes if scene else ()), *(recipe.notes if recipe else ())]
    scene_digest = scene.digest if scene else ""
    if scene and recipe and recipe.is_of(scene.digest, scene.sketch):
        scene_digest = recipe.scene  # The same on every machine that has this truth.
    elif scene and recipe:
        remarks.append("The truth was rendered from another scene than the techniques were given.")
    if marked.any():
        remarks.append(f"All errors leave out the truth's unconverged {marks.describe(marked)}.")
    if executor is not None:
        remarks.append("Cells ran side by side on an executor, which may have changed their times.")
    setup = {
        "scene": scene_digest,
        "truth": digest(source.mean, *(() if stderr is None else (stderr,))),
        "seeds": digest(np.bytes_(repr(chosen))),
        "settings": digest(
            np.bytes_(ascii((list(settings.masks), described))),
            valid(wanted, source),
            *settings.masks.values(),
        ),
    }
    result = Sweep(
        cells=(),
        size=source.size,
        seeds=chosen,
        setup=setup,
        remarks=tuple(dict.fromkeys(remarks)),
        metric=metric,
        truth_noise=math.nan if stderr is None else math.sqrt(np.mean(stderr**2)),
    )
    if checkpoint is not None:
        require_writable(checkpoint)
        result = continued(checkpoint, result, tasks)
    quiet = None if progress is None else not progress
    with Checkpoint(checkpoint, result) as done:
        waiting = [task for task in tasks if task.files or (task.name, task.spp) not in done.cells]
        with closing(_cells(waiting, executor)) as cells:
            for cell in tqdm(cells, "sweep", len(waiting), unit="cell", leave=False, disable=quiet):
                done.add(cell)
    return dataclasses.replace(
        result, cells=tuple(done.cells[task.name, task.spp] for task in tasks)
    )


def _cells(tasks: list[CellTask], executor: object) -> Generator[Cell, None, None]:
    """As they finish. Without an executor they run on this thread, which may hold a GPU context."""
    if executor is None:
        yield from (task.run() for task in tasks)
        return
    with closing(executors.make_pool(executor, None, tasks)) as pool:
        yield from pool.deal(partial(_run, index) for index in range(len(tasks)))


def _run(index: int, tasks: list[CellTask]) -> Cell:
    return tasks[index].run()


def _named(techniques: Any) -> dict[str, Technique]:
    if callable(techniques) or isinstance(techniques, Captures):
        techniques = [techniques]
    if isinstance(techniques, str) or not isinstance(techniques, Iterable):
        raise ArgumentError(f"techniques must be a list or a dict, got {checks.show(techniques)}")
    named: dict[str, Technique] = {}
    for name, technique in (
        techniques.items()
        if isinstance(techniques, Mapping)
        else ((_name(t), t) for t in techniques)
    ):
        checks.instance("a technique's name", name, str)
        if not (callable(technique) or isinstance(technique, Captures)):
            raise ArgumentError(
                f"technique {name!r} must be a callable, a Program or Captures,"
                f" got {checks.show(technique)}"
            )
        if not isinstance(technique, Program | Captures):
            _require_signature(name, technique)
        if name in named:
            raise ArgumentError(f"two techniques are called {name!r}: give a dict of names")
        named[name] = technique
    if not named:
        raise ArgumentError("techniques is empty")
    return named


def _read_as(technique: Technique, reading: dict[str, Any]) -> Technique:
    """A program or captures, with the encoding and the layer that they do not give themselves."""
    if not isinstance(technique, Program | Captures):
        return technique
    missing = {name: value for name, value in reading.items() if getattr(technique, name) is None}
    return dataclasses.replace(technique, **missing) if missing else technique


def _require_signature(name: str, technique: Any) -> None:
    try:
        inspect.signature(technique, follow_wrapped=False).bind(None, size=None, spp=1, seed=0)
    except ValueError:  # A compiled function need not tell its signature.
        return
    except TypeError as error:
        raise ArgumentError(
            f"technique {name!r} must take (scene, *, size, spp, seed): {error}"
        ) from None


def _name(technique: Any) -> str:
    technique = getattr(technique, "func", technique)  # functools.partial
    name = getattr(technique, "name", None) or getattr(technique, "__name__", None)
    return str(name or type(technique).__name__)


def _distinct(name: str, values: Any, low: int) -> tuple[int, ...]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        values = [values]
    listed = itertools.islice(values, MAX_VALUES + 1)
    result = tuple(checks.integer(f"each of {name}", value, low) for value in listed)
    if not 0 < len(set(result)) == len(result) <= MAX_VALUES:
        raise ArgumentError(
            f"{name} must hold 1 to {MAX_VALUES:,} different numbers, got {checks.show(result)}"
        )
    return result


def _seeds(seeds: Any, used: set[int]) -> tuple[int, ...]:
    if not isinstance(seeds, numbers.Integral):
        return _distinct("seeds", seeds, 0)
    free = (seed for seed in itertools.count(1) if seed not in used)
    return tuple(itertools.islice(free, checks.integer("seeds", seeds, 1, MAX_VALUES)))


def _plan(
    techniques: dict[str, Technique],
    spp: Any,
    make_task: Callable[..., CellTask],
    *,
    has_scene: bool,
) -> list[CellTask]:
    """The cells by rising sample count, so that a drift in the machine's speed meets all alike."""
    asked = None if spp is None else sorted(_distinct("spp", spp, 1))
    tasks = []
    for name, technique in techniques.items():
        files = technique.files() if isinstance(technique, Captures) else {}
        counts = asked or list(files) or DEFAULT_SPP
        if files and (missing := [count for count in counts if count not in files]):
            raise ArgumentError(f"captures {name!r} have spp {list(files)}, and not {missing[0]}")
        if not has_scene and not isinstance(technique, Program | Captures):
            raise ArgumentError(f"technique {name!r} needs a scene")
        tasks += [
            make_task(
                name=name,
                technique=technique,
                spp=count,
                warm_up_spp=counts[0],
                files=tuple(files.get(count, ())),
            )
            for count in counts
        ]
    return sorted(tasks, key=lambda task: task.spp)
