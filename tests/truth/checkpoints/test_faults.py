"""Killed processes, full disks and read-only folders."""

import contextlib
import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from helpers.long_renders import (
    SCENES,
    SERVER,
    Inline,
    assert_same,
    in_a_process,
    render,
    with_room_for,
)
from platforms.marks import needs_a_file_size_limit, needs_permissions

import gtlab as gt
from gtlab.cli import main
from gtlab.truth.checkpoints.file import Checkpoint
from gtlab.truth.job import Job
from gtlab.truth.scheduling import progress, scheduler


def render_and_tell(name, spp, path, pipe, pause):
    """Sends how much is finished after each piece, which is saved before the next is told."""
    add = progress.Progress.add
    progress.Progress.add = lambda bar, n: (add(bar, n), pipe.send(bar._done), time.sleep(pause))
    render(SCENES[name], spp, checkpoint=path, checkpoint_interval=0, threads=1)


def start(name, spp, path, pause=0):
    ours, theirs = SERVER.Pipe(duplex=False)
    process = SERVER.Process(target=render_and_tell, args=(name, spp, path, theirs, pause))
    process.start()
    theirs.close()
    return process, ours


def test_a_second_process_is_refused_until_the_first_is_killed(tmp_path):
    path = tmp_path / "run"
    process, pipe = start("paths", 1024, path, pause=600)
    with pipe:
        pipe.recv()
        with pytest.raises(gt.FileError, match="in use by another render"):
            render(spp=1024, checkpoint=path)
        process.kill()
        process.join()
    assert render(spp=1024, checkpoint=path).spp == 1024


@pytest.mark.slow
@pytest.mark.parametrize("name", SCENES)
def test_kill_9_at_50_random_moments_loses_only_what_came_after_the_last_save(name, tmp_path):
    rng, path, spp = np.random.default_rng(7), tmp_path / "run", 1024
    whole, kills, in_a_write = render(SCENES[name], spp), 0, 0
    while kills < 50:
        process, pipe = start(name, spp, path)
        told = []
        with pipe, contextlib.suppress(EOFError):
            told.append(pipe.recv())
            time.sleep(rng.uniform(0, 0.06))
            process.kill()
            while True:
                told.append(pipe.recv())
        process.join()
        kills += process.exitcode < 0
        in_a_write += any(tmp_path.glob(".run.draft*"))
        saved = Checkpoint(path, 0, 0).load()
        if isinstance(saved, gt.Estimate):
            assert_same(saved, whole)
            path.unlink()
        elif len(told) > 3:  # One thread has up to three runs of particles under way.
            assert scheduler._work_done(Job(SCENES[name], saved.recipe, 0), saved) >= told[-4]
    assert in_a_write
    assert_same(render(SCENES[name], spp, checkpoint=path), whole)
    assert [file.name for file in tmp_path.iterdir()] == ["run"]


def fill_the_disk(folder):
    path, output, whole = folder / "run", folder / "out.exr", render()
    with pytest.raises(gt.RenderError):
        render(checkpoint=path, executor=Inline(3))
    whole.save(output)
    before = {file: file.read_bytes() for file in (path, output)}
    for room in (0, 100, 5000, len(before[path]) - 64):
        with_room_for(room, lambda: render(checkpoint=path, checkpoint_interval=0))
    for room in (0, 100, 5000):
        with_room_for(room, lambda: render(checkpoint=path))
    for lacking in (1, 100, 3000, 10000):
        with_room_for(len(before[output]) - lacking, lambda: whole.save(output))
    assert {file: file.read_bytes() for file in folder.iterdir()} == before
    assert_same(render(checkpoint=path), whole)


@needs_a_file_size_limit
def test_a_full_disk_is_an_error_that_leaves_the_last_files_whole(tmp_path):
    in_a_process(fill_the_disk, tmp_path)


def lose_the_right_to_write():
    with tempfile.TemporaryDirectory() as name:
        folder, whole = Path(name), render()
        path, user = folder / "run", os.geteuid()

        def forbid():
            folder.chmod(0o555)
            os.seteuid(user or 65534)  # Root may write anywhere.

        def allow():
            os.seteuid(user)
            folder.chmod(0o755)

        class Forbidding(ThreadPoolExecutor):
            def submit(self, *args):
                if path.exists():
                    forbid()
                return super().submit(*args)

        with Forbidding(1) as pool, pytest.raises(gt.FileError, match="run: Permission denied"):
            render(checkpoint=path, checkpoint_interval=0, executor=pool)
        before, unused = path.read_bytes(), Inline()
        with pytest.raises(gt.FileError, match="Permission denied"):
            render(checkpoint=path, executor=unused)
        assert not unused.calls
        allow()
        main(["render", "cornell", "--size", "8x8", "--spp", "1", "-o", str(folder / "a.exr")])
        forbid()
        assert main(["render", "cornell", "--spp", str(2**40), "-o", str(folder / "a.exr")]) == 2
        allow()
        assert path.read_bytes() == before
        assert_same(render(checkpoint=path), whole)


@needs_permissions
def test_a_read_only_folder_is_reported_at_once_and_loses_nothing():
    in_a_process(lose_the_right_to_write)
