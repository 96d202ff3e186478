"""Scenes, executors and processes for the tests of long renders."""

import _thread
import multiprocessing
import os
import threading
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from helpers.render_checks import assert_same_bits
from platforms.marks import WINDOWS

import gtlab as gt
from gtlab import executors

SIZE = (37, 21)  # Not whole blocks.
CORNELL = gt.scenes.cornell_box()

# A point light between a floor and a mirror. Its caustic needs light particles.
MIRROR = gt.Scene(
    shapes=[
        gt.Quad((-5, 0, -5), (0, 0, 10), (10, 0, 0), material=gt.Diffuse(0.5)),
        gt.Quad((-5, 2, -5), (10, 0, 0), (0, 0, 10), material=gt.Conductor(1.0)),
    ],
    lights=[gt.PointLight((0, 1, 0), 3)],
    camera=gt.Camera.look_at((0, 1.5, 2), (0, 0, 0), (0, 1, 0), 30),
)
SCENES = {"paths": CORNELL, "particles": MIRROR}

# For new Python processes, which must find gtlab and this module.
_FOLDERS = (Path(gt.__file__).parents[1], Path(__file__).parents[1])
ENVIRONMENT = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, _FOLDERS))}

SERVER = multiprocessing.get_context("spawn" if WINDOWS else "forkserver")
if not WINDOWS:
    SERVER.set_forkserver_preload(["gtlab", "OpenEXR"])


def terrain(side=24, seed=0):
    """A scene with enough triangles to need Embree."""
    x, z = np.meshgrid(*[np.linspace(-1, 1, side)] * 2)
    y = np.random.default_rng(seed).random(x.shape) / side
    a = np.arange(side * side).reshape(side, side)[:-1, :-1].ravel()
    faces = np.concatenate([[a, a + side, a + 1], [a + 1, a + side, a + side + 1]], axis=1).T
    mesh = gt.Mesh(np.stack([x, y, z], -1).reshape(-1, 3), faces, material=gt.Diffuse(0.6))
    camera = gt.Camera.look_at((0, 2, 2), (0, 0, 0), (0, 1, 0), 40)
    return gt.Scene([mesh], [gt.Environment(1.0), gt.Sun((1, 1, 0), 2.0)], camera)


def render(scene=CORNELL, spp=128, size=SIZE, **options):
    return gt.render(scene, size, spp, **{"max_bounces": 2} | options)


def assert_same(found, expected):
    assert_same_bits(found, expected)
    assert found.mean.tobytes() == expected.mean.tobytes()


class Inline(Executor):
    """Runs each task as it is submitted, and breaks down after `limit` of them."""

    _max_workers = 1

    def __init__(self, limit=None):
        self.limit, self.calls = limit, []

    def submit(self, function, /, *args):
        self.calls.append(args)
        future = Future()
        try:
            if self.limit is not None and len(self.calls) > self.limit:
                raise ConnectionError("the node is gone")
            future.set_result(self.run(function, *args))
        except Exception as error:
            future.set_exception(error)
        return future

    def run(self, function, *args):
        return function(*args)


class Interrupting(ThreadPoolExecutor):
    """Presses Ctrl-C at its `limit`-th task, and holds that back until the render has noticed."""

    def __init__(self, limit, monkeypatch):
        super().__init__(2)
        self.left, self.stop = limit, threading.Event()
        make_pool = executors.make_pool

        def spy(executor, threads, shared, stop=None):
            self.stop = stop
            return make_pool(executor, threads, shared, stop)

        monkeypatch.setattr(executors, "make_pool", spy)

    def submit(self, *args):
        self.left -= 1
        if self.left == 0:
            _thread.interrupt_main()
            assert self.stop.wait(60)
        return super().submit(*args)


def in_a_process(function, *args):
    with ProcessPoolExecutor(1, SERVER) as pool:
        return pool.submit(function, *args).result()


def with_room_for(size, function):
    """The error of `function` when no file may grow past `size`."""
    import resource

    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        with pytest.raises(gt.FileError, match="cannot write"):
            function()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def assert_sweeps_alike(executor):
    """A sweep on `executor` has the images and scores of one on this thread."""
    techniques = {
        f"{n} bounces": lambda scene, *, size, spp, seed, n=n: (
            render(scene, spp, size, seed=seed, max_bounces=n, threads=1).mean
        )
        for n in (1, 2)
    }
    arguments = techniques, CORNELL, render(), (1, 4), 3
    found, expected = (gt.sweep(*arguments, executor=e).cells for e in (executor, None))
    for a, b in zip(found, expected, strict=True):
        assert (a.technique, a.spp, a.digests, a.verdict) == (
            b.technique,
            b.spp,
            b.digests,
            b.verdict,
        )
        assert a.scores["frame"].rmse == b.scores["frame"].rmse
