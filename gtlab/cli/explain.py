"""Say why an image differs from a scene's truth: which part of its light is wrong, and how far."""

import argparse
import json

import gtlab as gt
from gtlab.cli import measuring, options
from gtlab.measure.engines.sidecar import shared_sidecar
from gtlab.truth.parts import WAYS


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments."""
    parser.epilog = "Exits with 0 if nothing differs, 1 otherwise, and 2 for an error."
    add = parser.add_argument
    options.add_candidates(parser)
    add("scene", metavar="SCENE", help=options.SCENE_HELP)
    add("--by", choices=WAYS, help="fit only a factor on each such part; default: try every cause")
    add("--spp", type=int, help="samples a pixel of each render; default: 8 to 256, by its size")
    measuring.add_scene_measuring_options(parser)


def run(args: argparse.Namespace) -> int:
    """Explain, print, and write the report."""
    sidecar = shared_sidecar(args.candidates)
    settings = measuring.compare_settings(args, sidecar)
    for name in ("baseline", "slack"):  # A capture.json may hold them, for `gtlab compare`.
        settings.pop(name, None)
    settings |= (sidecar.settings if sidecar else {}) | options.render_settings(args)
    scene = measuring.as_captured(options.scene_from(args.scene, args), args, sidecar)
    args.guard.check_output(args.report, [".html"])
    result = gt.explain(args.candidates, scene, args.by, spp=args.spp, **settings)
    print(json.dumps(result.to_dict()) if args.json else result)
    if args.report:
        gt.report(result, path=args.report)
    return int(result.verdict != "no difference")
