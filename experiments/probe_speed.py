"""Times `select_probes` in a room of 13 boxes with a dithered 48-step march, and draws them."""

import argparse
import time
from pathlib import Path

import numpy as np

import gtlab as gt

DITHER = gt.techniques.ShadowShafts.dither()
PLACES = gt.scenes.room_places()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one run of each, not three")
    runs = 1 if parser.parse_args().quick else 3
    room = gt.scenes.room()
    common = {"margin": 0.025, "march": gt.March(48, dither=DITHER, far=12)}
    cases = {
        "11 named places, truth given": {"places": PLACES, "truth": 0.5},
        "64 spread, truth given": {"count": 64, "truth": 0.5},
        "11 named places, direct light rendered": {"places": PLACES, "max_bounces": 1},
        "11 named places, all bounces rendered": {"places": PLACES},
    }
    for name, options in cases.items():
        seconds = []
        for _ in range(runs):
            start = time.perf_counter()
            probes = gt.select_probes(room, (640, 360), **common, **options)
            seconds.append(time.perf_counter() - start)
        print(f"{name:<42}{len(probes):>3} probes  {np.median(seconds):.2f} s")
    print(probes)
    Path("out").mkdir(exist_ok=True)
    gt.figures.save(gt.figures.probes(probes), "out/probes.png")


if __name__ == "__main__":
    main()
