"""How busy a render keeps many workers, without needing their cores.

Each tile sleeps for as long as its samples would take, in place of the core's call, which holds no
GIL either. All else is real: training, dealing, adding up and the final image.
"""

import argparse
import time
from typing import Any
from unittest import mock

import gtlab as gt
from gtlab.truth import running
from gtlab.truth.job import Job

SECONDS_A_SAMPLE = 0.3e-6  # The Cornell box's, on one core.


class SleepingCore:
    """Stands in for a scene's core while tiles are rendered."""

    def __init__(self) -> None:
        self.core, self.slept = self, list[float]()

    def render_tile(self, record: Any, _: Any, samples: Any, tile: Any, *rest: Any) -> None:
        each = tile[2] * tile[3] * record["batch_size"][0] if samples is None else samples.sum()
        self.slept.append(seconds := float(each) * rest[1] * SECONDS_A_SAMPLE)
        time.sleep(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=128)
    parser.add_argument("--spp", type=int, default=2048)
    args = parser.parse_args()
    sleeper, fill, times = SleepingCore(), running.fill, {}

    def timed_fill(state: Any, job: Job, *rest: Any, **named: Any) -> None:
        times["start"], times["cpu"] = time.perf_counter(), time.process_time()
        with mock.patch.object(job, "compiled", mock.Mock(core=sleeper, units=job.compiled.units)):
            fill(state, job, *rest, **named)
        times["end"], times["cpu"] = time.perf_counter(), time.process_time() - times["cpu"]

    start = time.perf_counter()
    with mock.patch.object(running, "fill", timed_fill):
        gt.render(gt.scenes.cornell_box(), (1920, 1080), args.spp, threads=args.workers)
    end, work = time.perf_counter(), sum(sleeper.slept)
    dealing = times["end"] - times["start"]
    print(f"{work:.0f} s of work in {len(sleeper.slept):,} pieces, for {args.workers} workers")
    print(f"before the tiles {times['start'] - start:.2f} s, after them {end - times['end']:.2f} s")
    print(f"tiles {dealing:.2f} s, with the workers {work / args.workers / dealing:.0%} busy")
    share = times["cpu"] / work
    print(f"Python's CPU time meanwhile: {times['cpu']:.2f} s, or {share:.2%} of that work")


if __name__ == "__main__":
    main()
