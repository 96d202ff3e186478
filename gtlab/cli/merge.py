"""Add up shards, or renders with different seeds, into one reference."""

import argparse
import sys

from gtlab.cli import measuring
from gtlab.cli.render import reference_path
from gtlab.errors import ArgumentError
from gtlab.images.estimate import Estimate
from gtlab.images.estimate_file import read_sums
from gtlab.images.write import write_image


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("parts", nargs="+", metavar="PART.exr")
    parser.add_argument("-o", "--output", "--out", required=True, metavar="FILE.exr")
    parser.add_argument("--png", metavar="FILE", help="also write an sRGB picture")
    parser.add_argument(
        "--allow-gaps", action="store_true", help="exit with 0 even if shards are missing"
    )


def _merged(paths: list[str]) -> Estimate:
    """Like `merge`, but with one file in memory at a time, and with their names in errors."""
    total, whole, seconds = read_sums(paths[0])
    seen = [(paths[0], whole)]
    for path in paths[1:]:
        sums, recipe, more = read_sums(path)
        try:
            whole = whole.joined(recipe)
            total.add(sums)
        except ArgumentError as error:
            other = next((name for name, r in seen if r.shares_samples(recipe)), paths[0])
            raise ArgumentError(f"cannot merge {other} and {path}: {error}") from None
        seen.append((path, recipe))
        seconds += more
        del sums
    return Estimate.from_sums(total, whole, seconds)


def run(args: argparse.Namespace) -> int:
    output = reference_path(args.output)
    measuring.check_outputs([(args.output, [".exr"]), (args.png, [".png"])], [])
    estimate = _merged(args.parts)
    estimate.save(output)
    if args.png:
        write_image(args.png, estimate.mean)
    print(estimate, f"wrote {output}", sep="\n")
    gaps = estimate.recipe.gaps() if estimate.recipe else []
    for gap in gaps:
        print(f"gtlab: missing: {gap}", file=sys.stderr)
    return int(bool(gaps) and not args.allow_gaps)
