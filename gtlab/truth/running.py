"""Taking a checked request from where it stands, in a checkpoint or an estimate, to its end."""

import dataclasses
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from gtlab import atomic, executors, threads
from gtlab.atomic import PathLike
from gtlab.checks import counted
from gtlab.errors import ArgumentError, CheckpointError
from gtlab.executors.pool import Stopped, WorkerError, WorkerPool
from gtlab.images import marks
from gtlab.images.estimate import Estimate
from gtlab.images.recipe import Batches, Recipe, join_batches
from gtlab.scene.scene import Scene
from gtlab.truth.checkpoints.file import Checkpoint
from gtlab.truth.checkpoints.interrupts import deferring_interrupts
from gtlab.truth.checkpoints.lock import locked
from gtlab.truth.checkpoints.state import RenderState
from gtlab.truth.checkpoints.unfinished import InMemory
from gtlab.truth.guiding.path_training import train_paths
from gtlab.truth.job import Job, integrand
from gtlab.truth.scheduling.memory import require_room
from gtlab.truth.scheduling.pilots import Goal, Pilots
from gtlab.truth.scheduling.progress import Progress
from gtlab.truth.scheduling.scheduler import fill
from gtlab.truth.settings import shard_of


@dataclass(frozen=True, kw_only=True)
class Request:
    """`render`'s arguments.

    Attributes
    ----------
    recipe : as if from scratch. Its count is still open, and so is its batch size without `batch`.
    start : when the call began, by `time.perf_counter`
    """

    scene: Scene
    recipe: Recipe
    goal: Goal
    batch: int | None
    shard: Any
    resume: Estimate | None
    accept_missing: bool
    executor: object
    threads: object
    progress: bool | None
    start: float


def run_with_checkpoint(request: Request, path: PathLike, interval: float) -> Estimate:
    """The finished estimate, by way of the file at `path`."""
    with locked(path):
        atomic.require_writable(path, locked=True)
        return _run(request, Checkpoint(path, interval, request.start))


def run_in_memory(request: Request, state: RenderState | None = None) -> Estimate:
    """The finished estimate. If the render is stopped, `unfinished` gives what there is of it."""

    def go_on(state: RenderState, executor: object, slots: object) -> Estimate:
        now = time.perf_counter()
        again = dataclasses.replace(request, executor=executor, threads=slots, start=now)
        return run_in_memory(again, state)

    memory = InMemory(go_on, request.start, state)
    try:
        return _run(request, memory)
    except KeyboardInterrupt as interrupt:
        if memory.has_saved and not interrupt.args:
            interrupt.args = ("gt.unfinished() holds what was rendered, and can finish it",)
        raise


def _run(request: Request, checkpoint: Checkpoint | InMemory) -> Estimate:
    require_room(*request.recipe.region[2:], threads.available(), request.recipe.layer_count)
    stop, saved = threading.Event(), checkpoint.load()
    label = checkpoint.label if saved else "resume"
    earlier = saved or request.resume
    scene = integrand(request.scene, request.recipe)
    recipe, first = _settings(request, scene, earlier, label)
    accepted = request.accept_missing or bool(request.resume and request.resume.lower_bound.any())
    with closing(Progress(request.progress)) as bar:
        pool = executors.make_pool(request.executor, request.threads, scene, stop)
        with closing(pool), threads.at_most(pool.slots if pool.shares_memory else None):
            batch = recipe.batch if earlier or request.batch else None
            pilots = partial(Pilots, scene=scene, recipe=recipe, seed=first.seed, batch=batch)
            bar.title = "pilot"
            recipe, wanted = _batches(
                request, recipe, first, saved, pilots(pool=pool, bar=bar, accept_missing=accepted)
            )
            if saved is not None:
                _require_continuation(request, saved, recipe, wanted, label, accepted)
            if isinstance(earlier, Estimate) and _of(earlier).batches == recipe.batches:
                if saved is None:
                    checkpoint.finish(earlier)
                return earlier
            job = Job(scene, recipe, wanted.seed)
            bar.title = "training"
            job.guiding = train_paths(job, pool, bar)
            job.recipe = _audited(job, earlier, label)
            bar.title = "render"
            state = _state(job, wanted, earlier, is_ours=saved is not None)
            del saved, earlier
            with deferring_interrupts(stop), _saving_if_stopped(checkpoint, state, pool, stop):
                save, is_due = partial(checkpoint.save, state), checkpoint.is_due
                fill(state, job, pool, bar, accept_missing=accepted, is_due=is_due, save=save)
                pool.close()
                estimate = _estimate(state, job, request.start)
                if stop.is_set():
                    raise Stopped
                checkpoint.finish(estimate)
    return estimate


@contextmanager
def _saving_if_stopped(
    checkpoint: Checkpoint | InMemory, state: RenderState, pool: WorkerPool, stop: threading.Event
) -> Iterator[None]:
    """Save `state` after those errors that leave it in order.

    After an interrupt the error is dropped, since `deferring_interrupts` raises in its place.
    """
    try:
        yield
    except (Stopped, WorkerError, MemoryError) as error:
        pool.close()
        is_remote = isinstance(error, WorkerError) and not pool.shares_memory
        if isinstance(error, Stopped) or is_remote or state.is_finished:
            checkpoint.save(state)
        if not stop.is_set():
            raise


def _audited(job: Job, earlier: RenderState | Estimate | None, label: str) -> Recipe:
    """The job's recipe with its audit. What had none goes on only if that vouches for it."""
    version = job.recipe.sampling_version
    if not (earlier or job.plan.is_aided):
        version = min(version, 1)
    recipe = dataclasses.replace(
        job.recipe,
        audit=job.audited_plan().audit,
        layers=job.audited_layers(),
        sampling_version=version,
    )
    if earlier and _of(earlier).audit is None and (doubtful := marks.unconverged(recipe).sum()):
        raise (ArgumentError if label == "resume" else CheckpointError)(
            f"{label} is from gtlab 0.1.0, whose estimator finds the light of"
            f" {counted(int(doubtful), 'pixel')} too rarely for these samples. Render it afresh"
        )
    return recipe


def _estimate(state: RenderState, job: Job, start: float) -> Estimate:
    recipe, sums = state.recipe, state.sums
    if job.missing is not None and sums.lower_bound.any() and job.missing.note not in recipe.notes:
        recipe = dataclasses.replace(recipe, notes=(*recipe.notes, job.missing.note))
    return Estimate.from_sums(sums, recipe, state.seconds + time.perf_counter() - start)


def _of(earlier: RenderState | Estimate) -> Recipe:
    assert earlier.recipe is not None
    return earlier.recipe


def _settings(
    request: Request, scene: Scene, earlier: RenderState | Estimate | None, label: str
) -> tuple[Recipe, Batches]:
    """The recipe with any inherited batch size, and an empty run where new batches begin."""
    version, resume = scene.compiled.integral_version, request.resume
    recipe = dataclasses.replace(request.recipe, integral_version=version)
    seed, start, _ = recipe.batches[0]
    for name, part in (("resume", resume), (label, earlier)):
        if part is None:
            continue
        if part.recipe is None:
            raise ArgumentError(f"{name}: an estimate made from frames has no exact sums to add to")
        if request.batch is None:
            recipe = dataclasses.replace(recipe, batch=part.recipe.batch)
        if part.recipe.sampling_version == 1:  # It goes on without aids, as it began.
            recipe = dataclasses.replace(recipe, sampling_version=1)
    for name, part in (("resume", resume), (label, earlier)):
        if part is not None and (differences := _of(part).differences(recipe)):
            error = ArgumentError if part is resume else CheckpointError
            raise error(f"{name} and this call differ in {'; '.join(differences)}")
    if resume is not None:
        held = _of(resume)
        runs = [run for run in held.batches if run.seed == (seed or held.seed)]
        if not runs:
            raise ArgumentError(f"resume: the estimate has seed {held.seed}, not {seed}: use merge")
        seed, _, start = runs[-1]
    return recipe, Batches(seed, start, start)


def _batches(
    request: Request,
    recipe: Recipe,
    first: Batches,
    saved: RenderState | Estimate | None,
    pilots: Pilots,
) -> tuple[Recipe, Batches]:
    """The finished estimate's recipe, and the run that it has beyond `resume`."""
    goal, batch = request.goal, recipe.batch
    resumed = request.resume.count if request.resume else 0
    planned = _of(saved).batch_count if saved else resumed
    if goal.words is None:
        count = -(-(goal.spp or 1) // batch)
    elif saved and _of(saved).goal == goal.words:
        count = planned
    else:
        lacking = saved.run.stop - int(saved.reached.min()) if isinstance(saved, RenderState) else 0
        batch, count = pilots.decide(goal, planned - lacking, request.start)
        count = max(count, planned)
    wanted = first._replace(stop=first.start + max(count - resumed, 0))
    runs = (wanted,) if wanted.stop > wanted.start else ()
    recipe = dataclasses.replace(recipe, batch=batch, batches=runs)
    if request.shard is not None:
        recipe = shard_of(recipe, request.shard)
        wanted = recipe.batches[0]
    if request.resume is not None:
        recipe = _of(request.resume).joined(recipe)
    if saved is not None:
        builds = tuple(sorted({*recipe.builds, *_of(saved).builds}))
        recipe = dataclasses.replace(recipe, builds=builds)
    return dataclasses.replace(recipe, goal=goal.words), wanted


def _require_continuation(
    request: Request,
    saved: RenderState | Estimate,
    recipe: Recipe,
    wanted: Batches,
    label: str,
    accepted: bool,
) -> None:
    """Refuse a checkpoint unless the recipe has its batches, and any more only after them."""
    held = _of(saved)
    more = recipe.batch_count - held.batch_count
    tail = Batches(wanted.seed, wanted.stop - more, wanted.stop)
    kept = [*(_of(request.resume).batches if request.resume else ())]
    kept += [wanted._replace(stop=tail.start)] * (tail.start > wanted.start)
    if all(run.seed != wanted.seed for run in held.batches):
        problem = f"differ in seed {held.seed} against {wanted.seed}"
    elif more < 0 and not (held.splits or recipe.splits):
        asked = request.goal.spp or recipe.batch_count * recipe.batch
        problem = f"differ in spp {held.batch_count * held.batch} against {asked}"
    elif (
        more < 0
        or join_batches(kept) != held.batches
        or (isinstance(saved, RenderState) and saved.run[::2] != (tail.seed, tail.start))
    ):
        problem = f"differ in shard, first_batch or resume: {_runs(held)} against {_runs(recipe)}"
    elif not accepted and saved.sums is not None and saved.sums.lower_bound.any():
        problem = "differ in allow_missing_light: it holds lower bounds"
    else:
        return
    raise CheckpointError(f"{label} and this call {problem}")


def _runs(recipe: Recipe) -> str:
    return "batches " + ", ".join(f"{run.start} to {run.stop - 1}" for run in recipe.batches)


def _state(
    job: Job, wanted: Batches, earlier: RenderState | Estimate | None, is_ours: bool
) -> RenderState:
    if isinstance(earlier, RenderState):
        earlier.recipe, earlier.run = job.recipe, earlier.run._replace(stop=wanted.stop)
        return earlier
    sums = job.empty_sums(job.region)
    if earlier is None or earlier.sums is None:
        return RenderState.start(job.recipe, wanted, sums)
    if is_ours:
        sums = earlier.sums
    else:
        sums.add(earlier.sums)
    run = wanted._replace(start=wanted.stop - (job.recipe.batch_count - earlier.count))
    return RenderState.start(job.recipe, run, sums, earlier.seconds)
