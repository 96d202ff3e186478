"""Memory, leaks, and renders from threads and from forked and spawned processes."""

import ctypes
import gc
import multiprocessing
import os
import subprocess
import sys
import tracemalloc
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import pytest
from helpers.long_renders import ENVIRONMENT, MIRROR, SCENES, SERVER, assert_same, render, terrain
from platforms.marks import needs_fork

import gtlab as gt
from gtlab.truth.scheduling import scheduler

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3

linux = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")


@pytest.mark.parametrize("name", SCENES)
def test_memory_does_not_grow_with_the_sample_count(name, monkeypatch):
    # Pieces and films grow up to a limit, which is lowered here to one that both renders reach.
    monkeypatch.setattr(scheduler, "_SPLAT_PIXELS", 1 << 14)
    monkeypatch.setattr(scheduler, "_MOST", 1 << 13)

    def peak(spp):
        tracemalloc.start()
        try:
            render(SCENES[name], spp, (64, 64), batch=1, threads=1, max_bounces=2)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(1)  # The first render imports modules.
    assert peak(128) < 1.15 * peak(16)


def test_a_size_past_the_limit_is_refused():
    with pytest.raises(gt.ArgumentError, match="past the limit of 67,108,864 pixels"):
        render(size=(30000, 30000))


def test_threads_may_render_one_scene_and_build_others_at_once():
    shared = terrain(seed=9)
    calls = [(scene, seed) for seed in range(3) for scene in (shared, terrain(seed=seed), MIRROR)]
    with ThreadPoolExecutor(len(calls)) as threads:
        found = list(threads.map(lambda call: render(call[0], 16, seed=call[1]), calls))
    for estimate, (scene, seed) in zip(found, calls, strict=True):
        assert_same(estimate, render(scene.replace(), 16, seed=seed))


def test_more_scenes_live_at_once_than_a_process_has_thread_local_keys():
    """glibc has 1024, and each of Embree's devices takes one."""
    first = terrain(10)
    scenes = [first.replace() for _ in range(1100)]
    assert len({float(scene.intersect((0, 1, 0), (0, -1, 0)).distance) for scene in scenes}) == 1


def build_and_render(side):
    return render(terrain(side), 16)


def render_in_children(method):
    """The parent's scene is large enough that Embree has started its own threads."""
    scene = terrain(150)
    expected = render(scene, 16)
    with ProcessPoolExecutor(2, multiprocessing.get_context(method)) as pool:
        assert_same(pool.submit(build_and_render, 150).result(), expected)
        assert_same(render(scene, 16, executor=pool), expected)
    if method == "fork":
        inherited = multiprocessing.get_context(method).Process(
            target=lambda: assert_same(render(scene, 16), expected)
        )
        inherited.start()
        inherited.join()
        assert inherited.exitcode == 0


@pytest.mark.parametrize("method", [pytest.param("fork", marks=needs_fork), "spawn"])
def test_child_processes_render_after_their_parent_has(method):
    code = f"import executors.test_processes as t; t.render_in_children({method!r})"
    subprocess.run([sys.executable, "-c", code], env=ENVIRONMENT, check=True, timeout=120)


def growth(rounds, hoard):
    """The resident bytes, open files, threads and objects that builds and renders add."""
    # glibc keeps freed memory atop each thread's heap, where malloc_trim does not reach.
    for option, size in ((M_TRIM_THRESHOLD, 0), (M_MMAP_THRESHOLD, 128 << 10)):
        getattr(ctypes.CDLL(None), "mallopt", max)(option, size)

    def held():
        gc.collect()
        getattr(ctypes.CDLL(None), "malloc_trim", int)(0)  # What has been freed is no leak.
        resident = int(Path("/proc/self/statm").read_text("utf-8").split()[1]) * os.sysconf(
            "SC_PAGESIZE"
        )
        files, threads = (len(list(Path("/proc/self", f).iterdir())) for f in ("fd", "task"))
        return resident, files, threads, sys.getallocatedblocks()

    kept = []
    for i in range(-100, rounds):
        if i == 0:
            before = held()
        scene = terrain(seed=i + 100)
        if i % 20 == 0:
            scene = scene.replace(shapes=MIRROR.shapes, lights=MIRROR.lights, camera=MIRROR.camera)
        render(scene, 4, (16, 16))
        kept += [b"x" * hoard for _ in range(bool(hoard))]
    return [after - first for first, after in zip(before, held(), strict=True)]


@linux
@pytest.mark.slow
@pytest.mark.parametrize("hoard", [0, 4096])
def test_a_thousand_builds_and_renders_leak_nothing_and_a_planted_leak_shows(hoard):
    with ProcessPoolExecutor(1, SERVER) as pool:
        resident, files, threads, objects = pool.submit(growth, 1000, hoard).result()
    print(f"{resident=} {files=} {threads=} {objects=}")
    assert files == 0
    assert threads <= 1  # A joined thread may still be listed.
    assert (resident < 2e6, objects < 500) == (not hoard, not hoard)
