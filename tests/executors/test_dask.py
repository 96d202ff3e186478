"""A real scheduler and real `dask worker` processes, on loopback."""

import asyncio
import contextlib
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import hard_light
from helpers.long_renders import (
    ENVIRONMENT,
    SCENES,
    assert_same,
    assert_sweeps_alike,
    render,
    terrain,
)
from platforms.marks import WINE

import gtlab as gt
from gtlab.cli import main
from gtlab.executors import make_pool
from gtlab.executors.pool import Stopped

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.skipif(WINE, reason="Dask waits for a coarse clock, which Wine lacks")


@contextlib.contextmanager
def cluster(folder):
    """A client, and the processes of its two one-thread workers."""
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(
            n_workers=0, scheduler_kwargs={"dashboard": False}, **local
        ) as hub,
        distributed.Client(hub, set_as_default=False) as client,
    ):
        command = [sys.executable, "-m", "dask", "worker", hub.scheduler_address, "--nthreads=1"]
        command += ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
        command += ["--no-nanny", f"--local-directory={folder}"]
        with (folder / "workers.log").open("w") as log:
            workers = [subprocess.Popen(command, env=ENVIRONMENT, stderr=log) for _ in range(2)]
        try:
            client.wait_for_workers(2, timeout=120)
            yield client, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    with cluster(tmp_path_factory.mktemp("dask")) as both:
        yield both


@pytest.mark.parametrize("name", SCENES)
def test_two_workers_give_the_bits_of_one_machine(name, dask):
    assert_same(render(SCENES[name], executor=dask[0]), render(SCENES[name]))


@pytest.mark.parametrize(
    "scene",
    [hard_light.still_pool(0), hard_light.still_pool(), hard_light.random_scene(3)],
    ids=["solved chains", "aimed rays", "many things"],
)
def test_hard_light_keeps_its_bits_and_marks(scene, dask):
    settings = {"estimator": "bidirectional", "max_bounces": None, "allow_missing_light": True}
    theirs, ours = (render(scene, 16, executor=each, **settings) for each in (dask[0], None))
    assert_same(theirs, ours)
    assert theirs.recipe.audit == ours.recipe.audit


def test_each_worker_receives_and_builds_the_scene_once(dask):
    def watch():
        from gtlab.executors import worker
        from gtlab.scene import scene

        worker.events = events = []
        receive, build = worker.receive, scene.CompiledScene

        def receiving(key, parcel):
            events.extend(["received"] * isinstance(parcel, bytes))
            receive(key, parcel)

        worker.receive = receiving
        scene.CompiledScene = lambda *args: (events.append("built"), build(*args))[1]

    client = dask[0]
    client.run(watch)
    assert_same(render(terrain(), 512, executor=client), render(terrain(), 512))
    seen = client.run(lambda: sys.modules["gtlab.executors.worker"].events)
    assert list(seen.values()) == [["received", "built"]] * 2


@pytest.mark.slow
def test_a_sweep_runs_on_the_workers(dask):
    assert_sweeps_alike(dask[0])


def test_work_that_is_given_up_while_results_queue_leaves_the_client_usable(dask, monkeypatch):
    """A client fetches five lots of results at a time. All later ones share one request."""
    client, asked = dask[0], []
    handlers = client.cluster.scheduler.handlers
    gather, is_open = handlers["gather"], asyncio.Event()

    async def held_up(keys, serializers=None):
        asked.append(keys)
        await is_open.wait()
        return await gather(keys=keys, serializers=serializers)

    monkeypatch.setitem(handlers, "gather", held_up)
    with ThreadPoolExecutor(6) as threads:
        results = []
        for number in range(5):
            results.append(threads.submit(client.submit(abs, -number).result, 60))
            while len(asked) <= number:
                time.sleep(0.01)
        stop = threading.Event()
        with contextlib.closing(make_pool(client, 1, None, stop)) as pool:
            dealing = threads.submit(list, pool.deal([repr]))
            while client._gather_future is None:
                time.sleep(0.01)
            stop.set()
            assert isinstance(dealing.exception(60), Stopped)
        client.sync(asyncio.sleep, 0.1)
        client.cluster.loop.add_callback(is_open.set)
        assert [result.result() for result in results] == [0, 1, 2, 3, 4]
    assert client.submit(abs, -5).result(60) == 5


def test_the_command_line_takes_a_scheduler(dask, tmp_path):
    address, path = dask[0].scheduler.address, tmp_path / "out.exr"
    options = ["--size=37x21", "--spp=128", "--max-bounces=2", f"--scheduler={address}"]
    assert main(["render", "cornell", *options, "-o", str(path)]) == 0
    assert_same(gt.Estimate.load(path), render())


@pytest.mark.slow
def test_a_lost_scheduler_is_an_error_and_the_checkpoint_keeps_the_work(tmp_path):
    path = tmp_path / "run"
    with cluster(tmp_path) as (client, _), ThreadPoolExecutor(1) as thread:
        running = thread.submit(
            render, spp=8192, executor=client, checkpoint=path, checkpoint_interval=0
        )
        while not path.exists():
            assert not running.done()
            time.sleep(0.01)
        client.cluster.close()
        with pytest.raises(gt.RenderError):
            running.result(120)
    assert_same(render(spp=8192, checkpoint=path), render(spp=8192))


@pytest.mark.slow
@pytest.mark.parametrize("name", SCENES)
def test_a_killed_workers_tasks_are_retried_and_count_once(name, tmp_path):
    def stick_in_the_third_task():
        from gtlab.truth.job import Job

        on, calls = Job.on, []

        def counting(job, scene):
            calls.append(job)
            if len(calls) == 3:
                (tmp_path / "stuck").touch()
                time.sleep(600)
            return on(job, scene)

        Job.on = counting
        return __import__("os").getpid()

    with cluster(tmp_path) as (client, workers), ThreadPoolExecutor(1) as thread:
        victim = next(iter(client.nthreads()))
        pid = client.run(stick_in_the_third_task, workers=[victim])[victim]
        running = thread.submit(render, SCENES[name], 2048, executor=client)
        while not (tmp_path / "stuck").exists():
            assert not running.done()
            time.sleep(0.02)
        next(worker for worker in workers if worker.pid == pid).kill()
        found = running.result(120)
        assert len(client.nthreads()) == 1
    assert_same(found, render(SCENES[name], 2048))
