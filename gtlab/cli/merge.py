"""Add up shards, or renders with different seeds, into one reference."""

import argparse
import math
import sys

from gtlab.cli import guard, options, references
from gtlab.images.estimate import Estimate
from gtlab.images.estimate_file import read_sums
from gtlab.images.merging import add_up
from gtlab.images.write import write_image


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("parts", nargs="+", action=options.Files, metavar="PART.exr")
    parser.add_argument("-o", "--output", "--out", required=True, metavar="FILE.exr")
    options.add_picture_options(parser)
    parser.add_argument(
        "--allow-gaps", action="store_true", help="exit with 0 even if shards are missing"
    )
    guard.add_force_option(parser)


def run(args: argparse.Namespace) -> int:
    output = references.named(args.output)
    if any(references.is_same_path(output, part) for part in args.parts):
        args.guard.claim(output)  # The sum holds all of that part.
    estimate = Estimate.from_sums(*add_up((path, read_sums(path)) for path in args.parts))
    args.guard.check_output(output, [".exr"], estimate.spp, math.prod(estimate.size))
    args.guard.check_output(args.png, [".png"])
    estimate.save(output)
    if args.png:
        write_image(args.png, estimate.mean, args.encoding)
    print(estimate, f"wrote {output}", sep="\n")
    gaps = estimate.recipe.gaps() if estimate.recipe else []
    for gap in gaps:
        print(f"gtlab: missing: {gap}", file=sys.stderr)
    return int(bool(gaps) and not args.allow_gaps)
