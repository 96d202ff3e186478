"""Cutting a job into pieces and dealing them to a pool. How it is cut never changes the bits."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np

from gtlab.executors.pool import Task, WorkerPool
from gtlab.images.sums import BLOCK, Sums
from gtlab.truth.checkpoints.state import RenderState, Splats
from gtlab.truth.job import Job, Rectangle
from gtlab.truth.scheduling import tasks
from gtlab.truth.scheduling.progress import Progress
from gtlab.truth.scheduling.tasks import Piece, RenderedPieces, TracedParticles

# Samples in a piece: enough to hide Python's share, and few enough to balance the threads.
_FEWEST, _MOST = 1 << 13, 1 << 20
_MOST_IN_A_TASK = 1 << 25
_SAMPLES_TO_SEND_A_PIXEL = 128  # A pixel's sums count as this much work, to keep replies small.
_SPLAT_PIXELS = 1 << 20  # Of all the batches whose particles are in flight at once.
_GOLDEN = (5**0.5 - 1) / 2


def cut(whole: range, length: int) -> Iterator[range]:
    """`whole` in runs of `length`."""
    return (whole[i : i + length] for i in range(0, len(whole), length))


def tiles_of(region: Rectangle, side: int) -> list[Rectangle]:
    """Squares that cover `region`, scattered so that any first few are a fair sample of it."""
    x, y, width, height = region
    tiles = [
        (columns.start, rows.start, len(columns), len(rows))
        for rows in cut(range(y, y + height), side)
        for columns in cut(range(x, x + width), side)
    ]
    # Sorting by the golden sequence gives indices whose gaps stay even in every prefix.
    return [tiles[i] for i in np.argsort(np.arange(len(tiles)) * _GOLDEN % 1)]


class _Pace:
    """How many samples make a task of about `seconds`, from the tasks that have finished."""

    def __init__(self, seconds: float) -> None:
        self.samples, self._seconds = _FEWEST, seconds

    def note(self, samples: int, seconds: float) -> None:
        fitting = samples * self._seconds / max(seconds, 1e-6)
        self.samples = int(min(max(fitting, 256), 2 * self.samples, _MOST_IN_A_TASK))


class Scheduler:
    """Runs pieces and particles of one job on a pool.

    Attributes
    ----------
    builds : those of the workers that have answered
    busy : the seconds that their tasks took, without the building of the scene
    """

    def __init__(self, job: Job, pool: WorkerPool) -> None:
        self.job, self.pool = job, pool
        self.builds: set[str] = set()
        self.busy = 0.0
        # A scheduler handles some hundreds of tasks a second, however many workers it has.
        # Each also carries the guide, which may be a megabyte.
        rate = 100 / (1 + job.guiding.lights.sky.nbytes / 1e5)
        seconds = 0.05 if pool.shares_memory else min(max(pool.slots / rate, 0.5), 10)
        self._tile_pace, self._particle_pace = _Pace(seconds), _Pace(seconds)

    def piece_size(self, samples: int) -> int:
        """How many of `samples` make a piece."""
        return min(max(samples // (32 * self.pool.slots), _FEWEST), _MOST)

    def render(
        self, pieces: Iterable[Piece], samples: int
    ) -> Iterator[tuple[Rectangle, range, Sums]]:
        """The finished pieces, which hold about `samples` in all."""
        for reply in self.pool.deal(self._bundles(pieces, samples)):
            self.builds.add(reply.build)
            self.busy += reply.seconds
            self._tile_pace.note(sum(self._work(*part[:2]) for part in reply.parts), reply.seconds)
            yield from reply.parts

    def trace(self, film: Splats, pause: Callable[[], bool] = bool) -> Iterator[int]:
        """Add particles to `film` until it is full or `pause` says so, and yield their counts.

        Threads add straight to the film, so it is in order only once this has ended or stopped.
        """
        runs = self._particle_tasks(film, pause)
        for reply in self.pool.deal(runs, patient=self.pool.shares_memory):
            self.builds.add(reply.build)
            self.busy += reply.seconds
            self._particle_pace.note(len(reply.particles), reply.seconds)
            film.add(reply.particles, reply.splats)
            yield len(reply.particles)

    def _work(self, tile: Rectangle, batches: range) -> int:
        spp = len(batches) * self.job.recipe.batch
        return tile[2] * tile[3] * max(spp, _SAMPLES_TO_SEND_A_PIXEL)

    def _bundles(self, pieces: Iterable[Piece], left: int) -> Iterator[Task[RenderedPieces]]:
        """One piece for a thread. For a worker, enough to be worth the trip; fewer near the end."""
        bundle: list[Piece] = []
        work = 0
        for piece in pieces:
            bundle.append(piece)
            work += self._work(piece.tile, piece.batches)
            left -= piece.tile[2] * piece.tile[3] * len(piece.batches) * self.job.recipe.batch
            enough = min(self._tile_pace.samples, left // (4 * self.pool.slots))
            if self.pool.shares_memory or work >= enough:
                yield partial(tasks.render_pieces, self.job, bundle, self.pool.cancel)
                bundle, work = [], 0
        if bundle:
            yield partial(tasks.render_pieces, self.job, bundle, self.pool.cancel)

    def _particle_tasks(
        self, film: Splats, pause: Callable[[], bool]
    ) -> Iterator[Task[TracedParticles]]:
        tallies = film.tallies if self.pool.shares_memory else None
        most = max(sum(map(len, film.untraced)) // (8 * self.pool.slots), _FEWEST)
        for run in list(film.untraced):
            while run:
                length = min(self._particle_pace.samples, most)
                part, run = run[:length], run[length:]
                arguments = self.job, film.first_batch, part, tallies, self.pool.cancel
                yield partial(tasks.trace_particles, *arguments)
                if pause():
                    return


def _pieces(job: Job, state: RenderState, stop: int, size: int) -> Iterator[Piece]:
    """Pieces of about `size` samples that bring every block up to batch `stop`."""
    before, film = state.reached.copy(), state.film
    batches = range(int(before.min()), stop)
    per_pixel = job.recipe.batch * min(len(batches), 16)
    side = next((side for side in (64, 32, 16) if side * side * per_pixel <= size), BLOCK)
    tiles = tiles_of(job.region, side)
    length = max(size // (tiles[0][2] * tiles[0][3] * job.recipe.batch), 1)
    highest = int(before.max())

    def piece(tile: Rectangle, run: range) -> Piece:
        if film is None:
            return Piece(tile, run)
        films = film.tallies[run.start - film.first_batch : run.stop - film.first_batch]
        return Piece(tile, run, job.splats_on(tile, films))

    for run in cut(batches, length):
        for tile in tiles:
            if run.start >= highest:
                yield piece(tile, run)
                continue
            # An earlier call may have used other tiles.
            is_even = np.ptp(before[state.blocks_of(tile)]) == 0
            for part in [tile] if is_even else tiles_of(tile, BLOCK):
                first = max(int(before[state.blocks_of(part)].max()), run.start)
                if first < run.stop:
                    yield piece(part, range(first, run.stop))


def _new_film(job: Job, state: RenderState, slots: int) -> Splats:
    pixels, first = job.window[2] * job.window[3], int(state.reached.min())
    count = min(
        _SPLAT_PIXELS // (pixels * job.recipe.layer_count),
        16 * slots * _MOST // job.particles_per_batch,
    )
    count = min(max(count, 1), state.run.stop - first)
    return Splats(first, job.empty_splats(count), [range(count * job.particles_per_batch)])


def _work_done(job: Job, state: RenderState) -> int:
    """Camera samples and particles."""
    if job.emission_guide is None:
        return state.samples_done()
    film = state.film
    reached = int(state.reached.min()) if film is None else film.first_batch + len(film.tallies)
    particles = (reached - state.run.start) * job.particles_per_batch
    return state.samples_done() + particles - sum(map(len, film.untraced if film else ()))


def fill(
    state: RenderState,
    job: Job,
    pool: WorkerPool,
    bar: Progress,
    *,
    accept_missing: bool,
    is_due: Callable[[], bool] = bool,
    save: Callable[[], object] = bool,
) -> None:
    """Add all that `state` lacks, and call `save` whenever `is_due` and the state is in order.

    It is in order too after `Stopped` or a `WorkerError`.
    """
    scheduler, run, batch = Scheduler(job, pool), state.run, job.recipe.batch
    per_batch = job.region[2] * job.region[3] * batch
    particles = 0 if job.emission_guide is None else job.particles_per_batch
    bar.begin((per_batch + particles) * (run.stop - run.start), _work_done(job, state))

    def note_builds() -> None:
        if not scheduler.builds.issubset(state.recipe.builds):
            builds = tuple(sorted(scheduler.builds.union(state.recipe.builds)))
            state.recipe = dataclasses.replace(state.recipe, builds=builds)

    while not state.is_finished:
        stop = run.stop
        if job.emission_guide is not None:
            # A batch is squared only when all its particles have landed, so those go first.
            film = state.film = state.film or _new_film(job, state, pool.slots)
            while film.untraced:
                for count in scheduler.trace(film, is_due):
                    note_builds()
                    bar.add(count)
                if is_due():
                    save()
            stop = film.first_batch + len(film.tallies)
            del film
        samples = per_batch * (stop - int(state.reached.min()))
        pieces = _pieces(job, state, stop, scheduler.piece_size(samples))
        left = per_batch * (stop - run.start) - state.samples_done()
        for tile, batches, part in scheduler.render(pieces, left):
            if not accept_missing:
                _refuse_missing_light(job, tile, part)
            note_builds()
            state.add(tile, batches, part)
            bar.add(tile[2] * tile[3] * len(batches) * batch)
            if is_due():
                save()
        state.film = None


def _refuse_missing_light(job: Job, tile: Rectangle, part: Sums) -> None:
    if job.missing is None or not part.lower_bound.any():
        return
    marked = np.argwhere(part.lower_bound)
    row, column = marked[len(marked) // 2].tolist()
    x, y = tile[0] + column, tile[1] + row
    if job.recipe.pixels is not None:
        x, y = job.recipe.pixels[x]
    raise job.missing.error(job.scene, job.recipe.size, x, y)
