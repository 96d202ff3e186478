import json
import signal
import zipfile
from pathlib import Path

import numpy as np
import pytest
from helpers.long_renders import CORNELL, SCENES, Inline, Interrupting, assert_same, render

import gtlab as gt
from gtlab.truth import job, settings
from gtlab.truth.checkpoints import file, lock, state

HERE = Path(__file__).parent


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.checkpoint"


@pytest.fixture
def work(monkeypatch):
    """Counts the camera samples and the particles that the core finishes."""
    done = []
    tile, particles = job.Job.render_tile, job.Job.trace_particles

    def count_tile(self, rectangle, batches, *rest):
        sums = tile(self, rectangle, batches, *rest)
        done.append(rectangle[2] * rectangle[3] * len(batches) * self.recipe.batch)
        return sums

    def count_particles(self, first_batch, run, *rest):
        particles(self, first_batch, run, *rest)
        done.append(len(run))

    monkeypatch.setattr(job.Job, "render_tile", count_tile)
    monkeypatch.setattr(job.Job, "trace_particles", count_particles)
    return done


def break_off(path, tasks=5, **options):
    with pytest.raises(gt.RenderError, match="a worker failed: ConnectionError: the node is gone"):
        render(checkpoint=path, executor=Inline(tasks), **options)


@pytest.mark.parametrize(("name", "tasks"), [("paths", 9), ("particles", 8), ("particles", 21)])
def test_ctrl_c_keeps_what_was_finished(name, tasks, path, work, monkeypatch):
    whole = render(SCENES[name])
    total = sum(work)
    with Interrupting(tasks, monkeypatch) as pool, pytest.raises(KeyboardInterrupt):
        render(SCENES[name], checkpoint=path, executor=pool)
    work.clear()
    assert_same(render(SCENES[name], checkpoint=path), whole)
    assert 0 < sum(work) < total


@pytest.mark.parametrize("name", SCENES)
@pytest.mark.parametrize("tasks", [9, 11])
def test_ctrl_c_without_a_file_leaves_a_render_to_finish(name, tasks, path, work, monkeypatch):
    whole = render(SCENES[name])
    total = sum(work)
    with Interrupting(tasks, monkeypatch) as pool, pytest.raises(KeyboardInterrupt, match="holds"):
        render(SCENES[name], executor=pool)
    stopped = gt.unfinished()
    stopped.save(path)
    for finish in (stopped.finish, stopped.finish, lambda: render(SCENES[name], checkpoint=path)):
        work.clear()
        assert_same(finish(), whole)
        assert 0 < sum(work) < total
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_each_pixel_of_an_unfinished_render_is_that_of_a_shorter_one():
    options = {"spp": 512, "batch": 8}
    with pytest.raises(gt.RenderError):
        render(executor=Inline(4), **options)
    stopped = gt.unfinished()
    counts = np.unique(stopped.spp).tolist()
    assert len(counts) > 1
    assert counts[-1] < 512
    for spp in filter(None, counts):
        shorter, alike = render(spp=spp, batch=8), stopped.spp == spp
        assert (stopped.mean[alike] == shorter.mean[alike]).all()
        assert (stopped.stderr[alike] == shorter.stderr[alike]).all()
    assert np.isnan(stopped.mean[stopped.spp == 0]).all()
    assert f"{stopped.spp.mean() / 512:.0%} of its samples" in repr(stopped)


def test_a_resumed_render_with_a_goal_can_be_finished_too():
    options = {"spp": 256, "target_error": 0.02, "resume": render(spp=32)}
    whole, counter = render(**options), Inline()
    render(executor=counter, **options)
    with pytest.raises(gt.RenderError):
        render(executor=Inline(len(counter.calls) - 1), **options)
    assert_same(gt.unfinished().finish(), whole)


def test_a_handler_that_does_not_raise_does_not_stop_a_render():
    class Signalling(Inline):
        def run(self, function, *args):
            signal.raise_signal(signal.SIGTERM)
            return function(*args)

    heard = []
    before = signal.signal(signal.SIGTERM, lambda *_: heard.append(1))
    try:
        assert_same(render(executor=Signalling()), render())
    finally:
        signal.signal(signal.SIGTERM, before)
    assert heard


def test_running_out_of_memory_at_the_end_loses_no_samples(path, work, monkeypatch):
    whole = render()
    with monkeypatch.context() as patch:
        patch.setattr(gt.Estimate, "from_sums", lambda *_: bytearray(1 << 60))
        with pytest.raises(MemoryError):
            render(checkpoint=path)
    work.clear()
    assert_same(render(checkpoint=path), whole)
    assert not work


@pytest.mark.parametrize("name", SCENES)
def test_progress_inside_one_batch_is_kept_and_nothing_is_done_twice(name, path, work):
    options = {"scene": SCENES[name], "batch": 128}
    whole = render(**options)
    total, calls = sum(work), 0
    work.clear()
    while calls < 100:
        calls += 1
        try:
            found = render(checkpoint=path, executor=Inline(3), **options)
            break
        except gt.RenderError:
            assert zipfile.is_zipfile(path)
    assert calls > 2
    assert sum(work) == total
    assert_same(found, whole)


def test_it_continues_with_other_tiles(path):
    options = {"size": (150, 70), "spp": 64, "batch": 1, "max_bounces": 0}
    break_off(path, 30, threads=8, **options)
    assert_same(render(checkpoint=path, threads=1, **options), render(**options))


def test_pieces_wait_for_the_earlier_ones_of_their_blocks():
    whole = render(spp=3, size=(16, 8), batch=1)
    task, cancel = job.Job(CORNELL, whole.recipe, 0), np.zeros(1, np.int32)
    book = state.RenderState.start(
        whole.recipe, whole.recipe.batches[0], task.empty_sums(task.region)
    )
    left, right, both = (0, 0, 8, 8), (8, 0, 8, 8), (0, 0, 16, 8)
    steps = [(both, 2, [0, 0]), (both, 1, [0, 0]), (right, 0, [0, 1]), (left, 0, [3, 3])]
    for tile, batch, reached in steps:
        batches = range(batch, batch + 1)
        book.add(tile, batches, task.render_tile(tile, batches, None, cancel))
        assert book.reached.tolist() == [reached]
    assert_same(gt.Estimate.from_sums(book.sums, book.recipe, 0), whole)


def test_it_is_saved_once_an_interval(path, monkeypatch):
    class Clock(Inline):
        """Each task takes a second."""

        def perf_counter(self):
            return start + len(self.calls)

    clock, times, start = Clock(), [], file.time.perf_counter()
    save = file.Checkpoint.save
    monkeypatch.setattr(file, "time", clock)
    monkeypatch.setattr(
        file.Checkpoint, "save", lambda *a: (times.append(len(clock.calls)), save(*a))
    )
    render(checkpoint=path, checkpoint_interval=3.5, executor=clock)
    assert np.diff([0, *times]).tolist() == [4] * (len(clock.calls) // 4)
    assert len(times) > 1


def test_a_finished_one_is_the_estimate_and_needs_no_more_work(path, work):
    whole = render(checkpoint=path)
    work.clear()
    assert_same(gt.Estimate.load(path), whole)
    assert_same(render(checkpoint=path), whole)
    assert not work
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("finished", [False, True])
@pytest.mark.parametrize("name", SCENES)
def test_a_larger_spp_extends_it(name, finished, path):
    render(SCENES[name], checkpoint=path) if finished else break_off(path, scene=SCENES[name])
    found = render(SCENES[name], 256, checkpoint=path)
    assert_same(found, render(SCENES[name], 256, batch=8))


def test_it_goes_with_resume_and_with_shards(tmp_path):
    first = render(spp=32, batch=8)
    for name, options in {"resume": {"resume": first}, "shard": {"shard": (2, 2)}}.items():
        break_off(tmp_path / name, 2, **options)
        with pytest.raises(gt.ArgumentError, match="shard, first_batch or resume"):
            render(
                checkpoint=tmp_path / name,
                spp=64 if name == "shard" else 128,
                seed=0,
                first_batch=0 if name == "shard" else 1,
            )
        for _ in range(2):
            assert_same(render(checkpoint=tmp_path / name, **options), render(**options))


@pytest.mark.parametrize("finished", [False, True])
@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"scene": CORNELL.replace(lights=[gt.Environment(1)])}, "scene"),
        ({"size": (8, 8)}, "size"),
        ({"seed": 1}, "seed 0 against 1"),
        ({"spp": 64}, "spp 128 against 64"),
        ({"batch": 4}, "batch 8 against 4"),
        ({"max_bounces": 1}, "max_bounces 2 against 1"),
        ({"pixels": [(1, 2)]}, "pixels"),
        ({"first_batch": 1}, "shard, first_batch"),
        ({"shard": (1, 2)}, "shard"),
    ],
)
def test_another_render_is_refused_by_name_and_changes_nothing(change, named, finished, path):
    render(checkpoint=path) if finished else break_off(path)
    before = path.read_bytes()
    with pytest.raises(gt.ArgumentError, match=f"run.checkpoint and this call differ in {named}"):
        render(checkpoint=path, **change)
    assert path.read_bytes() == before


def test_another_sampling_version_is_refused(path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(settings, "Recipe", lambda **k: gt.Recipe(**k, sampling_version=0))
        break_off(path)
    with pytest.raises(gt.ArgumentError, match="sampling_version 0 against"):
        render(checkpoint=path)


def test_a_damaged_or_foreign_file_is_refused_and_kept(path):
    break_off(path)
    good = path.read_bytes()
    flipped = bytearray(good)
    flipped[len(good) // 2] ^= 1
    for content, cause in [
        (good[:-100], "truncated or damaged"),
        (bytes(flipped), "truncated or damaged"),
        (b"my thesis", "gtlab did not write it"),
    ]:
        path.write_bytes(content)
        with pytest.raises(gt.FileError, match=cause):
            render(checkpoint=path)
        assert path.read_bytes() == content


def test_an_unfinished_one_is_no_estimate(path):
    break_off(path)
    with pytest.raises(gt.FileError, match="checkpoint of an unfinished render"):
        gt.Estimate.load(path)


def test_a_newer_format_is_refused(path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(file, "FORMAT_VERSION", 2)
        break_off(path)
    with pytest.raises(gt.FileError, match="version 2"):
        render(checkpoint=path)


def test_an_empty_file_counts_as_none(path):
    path.touch()
    assert_same(render(checkpoint=path), render())


def test_a_second_writer_in_this_process_is_refused(path):
    with lock.locked(path), pytest.raises(gt.FileError, match="in use by another render"):
        render(checkpoint=path)
    assert render(checkpoint=path).spp == 128


def test_an_unwritable_path_is_reported_before_any_work(tmp_path, work):
    for path in (tmp_path / "absent" / "run", tmp_path):
        with pytest.raises(gt.FileError, match="cannot write"):
            render(checkpoint=path)
    assert not work


def test_a_file_of_version_1_opens():
    """It is MIRROR at 9×3 with 2 batches of 1,024, broken off among its particles."""
    path = HERE / "version_1.checkpoint"
    saved = file.Checkpoint(path, 0, 0).load()
    with np.load(path) as arrays:
        header = json.loads(arrays["gtlab.checkpoint"].item())
    assert header["version"] == 1
    assert (saved.recipe.size, saved.recipe.batch, saved.recipe.batches) == (
        (9, 3),
        1024,
        ((0, 0, 2),),
    )
    assert saved.reached.tolist() == [[0, 0]]
    assert saved.film.tallies.shape == (2, 3, 9)
    assert saved.film.tallies["low"].any()
    assert saved.film.untraced == [range(2 * 8192, 2 * 27 * 1024)]
