"""The options that name a scene and say how its reference is rendered."""

import argparse
import glob
import json
import os
import re
from typing import Any

import numpy as np

from gtlab import scenes
from gtlab.checks import counted
from gtlab.errors import ArgumentError, Error, SceneError
from gtlab.formats import load
from gtlab.images.encodings import Encoding, for_codes
from gtlab.images.parts.part import LOBES
from gtlab.images.read import read_image
from gtlab.scene.camera import Camera
from gtlab.scene.lights import FALLOFFS, Environment, Light, Sun
from gtlab.scene.materials import Diffuse
from gtlab.scene.medium import Medium
from gtlab.scene.scene import Scene
from gtlab.truth.settings import ESTIMATORS, FILTERS, SAMPLERS

SCENE_HELP = "a scene file, or a built-in scene: cornell, room, course:0 to course:7"
_LARGEST_HALF = 65504


class Files(argparse.Action):
    """A list of files. The shells of Windows leave * and ? for each program to expand."""

    def __call__(self, _: object, args: argparse.Namespace, words: Any, __: object = None) -> None:
        setattr(args, self.dest, [path for word in words for path in self._expanded(word)])

    def _expanded(self, word: str) -> list[str]:
        if os.name != "nt" or not {"*", "?"} & set(os.path.splitdrive(word)[1]):
            return [word]
        if found := sorted(glob.glob(word.replace("[", "[[]"))):  # noqa: PTH207
            return found
        raise argparse.ArgumentError(self, f"no file matches {word}")


def size(text: str) -> tuple[int, int]:
    """640x360 as (640, 360)."""
    match = re.fullmatch(r"(\d+)[xX×,](\d+)", text)
    if not match:
        raise argparse.ArgumentTypeError(f"expected WIDTHxHEIGHT, as in 640x360, got {text!r}")
    return int(match[1]), int(match[2])


def add_candidates(parser: argparse.ArgumentParser) -> None:
    """Add the images that are to be judged."""
    about = "an image, or independent frames"
    parser.add_argument("candidates", nargs="+", action=Files, metavar="CANDIDATE", help=about)


def add_picture_options(parser: argparse.ArgumentParser) -> None:
    """Add the options for a picture of a reference."""
    parser.add_argument("--png", metavar="FILE.png", help="also write a picture")
    parser.add_argument(
        "--encoding",
        type=_picture_encoding,
        help="for --png, as in stops:1,agx,srgb; default: srgb",
    )


def _picture_encoding(text: str) -> Encoding:
    try:
        return for_codes(text)
    except Error as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def add_scene_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that `scene_from` reads."""
    group = parser.add_argument_group("scene")
    xyz: dict[str, Any] = {"nargs": 3, "type": float, "metavar": ("X", "Y", "Z")}
    group.add_argument("--env", metavar="FILE|R[,G,B]", help="an environment image, or a radiance")
    group.add_argument(
        "--env-clamp",
        action="store_true",
        help=f"for --env; take negative and NaN texels as 0, and infinite ones as {_LARGEST_HALF}",
    )
    group.add_argument("--sun", **xyz, help="add a sun in this direction")
    group.add_argument("--sun-irradiance", type=float, metavar="E", help="for --sun; default: 3")
    group.add_argument("--eye", **xyz, help="replace the camera with one here")
    group.add_argument("--target", **xyz, help="for --eye; default: the scene's centre")
    group.add_argument("--up", **xyz, help="for --eye; default: 0 1 0")
    group.add_argument("--fov", type=float, help="for --eye; vertical, default: 40")
    fog: dict[str, Any] = {"type": coefficients, "metavar": "R[,G,B]"}
    group.add_argument(
        "--sigma-a",
        **fog,
        help="absorption per unit length, of the medium around glass and other bodies",
    )
    group.add_argument("--sigma-s", **fog, help="its scattering; isotropic by default")
    group.add_argument(
        "--medium-bounds",
        nargs=6,
        type=float,
        metavar=("X0", "Y0", "Z0", "X1", "Y1", "Z1"),
        help="the box that the medium fills; by default, all of space",
    )
    add_file_options(parser)


def add_file_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that `load_settings` reads."""
    group = parser.add_argument_group("scene file")
    group.add_argument(
        "--camera", metavar="NAME|INDEX", help="one of the file's; default: the first"
    )
    group.add_argument(
        "--accept",
        action="append",
        default=[],
        metavar="NAME,...",
        help="allow these substitutes for what cannot be rendered, or all",
    )
    group.add_argument(
        "--material",
        action="append",
        default=[],
        type=matte,
        metavar="NAME=R[,G,B]",
        help="replace a material by a matte one of this albedo; may be repeated",
    )
    group.add_argument(
        "--option",
        action="append",
        default=[],
        type=setting,
        metavar="NAME=VALUE",
        help="an option of the file's format, as gt.load takes it; may be repeated",
    )
    group = parser.add_argument_group("an engine's conventions, for a scene file")
    scattering = group.add_mutually_exclusive_group()
    scattering.add_argument(
        "--multiple-scattering",
        action="store_const",
        const=True,
        help="give back the light that rough highlights lose, as a broad lobe",
    )
    scattering.add_argument(
        "--scaled-multiple-scattering",
        action="store_true",
        help="give it back by scaling the highlight",
    )
    group.add_argument(
        "--no-diffuse-fresnel", action="store_true", help="leave (1 - F) out of the diffuse term"
    )
    group.add_argument("--spot-falloff", choices=FALLOFFS, help="the shape of spot lights' cones")


def coefficients(text: str) -> float | list[float]:
    """0.1 as a number, or 0.1,0.2,0.3 as a list."""
    numbers = [float(word) for word in text.split(",")]
    return numbers[0] if len(numbers) == 1 else numbers


def matte(text: str) -> tuple[str, Diffuse]:
    """wall=0.8,0.2,0.2 as a name and its material."""
    name, _, albedo = text.rpartition("=")
    try:
        return name, Diffuse(coefficients(albedo))
    except Error as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def setting(text: str) -> tuple[str, Any]:
    """time=1.5 as ("time", 1.5). A value that is not JSON is a string."""
    name, value = text.split("=", 1)
    name = name.replace("-", "_")
    try:
        return name, json.loads(value)
    except ValueError:
        return name, value


def load_settings(args: argparse.Namespace) -> dict[str, Any]:
    """The keyword arguments of `load` that the user gave."""
    given = {
        "camera": int(args.camera) if (args.camera or "").isdecimal() else args.camera,
        "accept": [name.strip() for names in args.accept for name in names.split(",")] or None,
        "materials": dict(args.material) or None,
        "multiple_scattering": "scaled"
        if args.scaled_multiple_scattering
        else args.multiple_scattering,
        "diffuse_fresnel": False if args.no_diffuse_fresnel else None,
        "spot_falloff": args.spot_falloff,
    }
    return dict(args.option) | {name: value for name, value in given.items() if value is not None}


def optional_scene(name: str | None, args: argparse.Namespace) -> Scene | None:
    """As `scene_from`. Without a name there is none, and a scene option is an error."""
    if name is None and (given := given_scene_options(args)):
        raise ArgumentError(f"--{given[0].replace('_', '-')} needs a scene: give --scene")
    return None if name is None else scene_from(name, args)


def given_scene_options(args: argparse.Namespace) -> list[str]:
    """The names in `args` of the scene options that the user gave."""
    parser = argparse.ArgumentParser()
    add_scene_options(parser)
    defaults = vars(parser.parse_args([]))
    return [name for name, default in defaults.items() if getattr(args, name) != default]


def scene_from(name: str, args: argparse.Namespace) -> Scene:
    """The scene that `name` stands for, with the options' lights, camera and medium."""
    scene = scenes.by_name(name)
    if scene is None:
        scene = load(name, **load_settings(args))
    elif load_settings(args):
        raise ArgumentError(f"{name} is built in, so the options for scene files do not apply")
    lights: list[Light] = list(scene.lights)
    if args.env is not None:
        lights = [light for light in lights if not isinstance(light, Environment)]
        lights.append(_environment(args.env, args.env_clamp))
    elif args.env_clamp:
        raise ArgumentError("--env-clamp needs --env")
    if args.env_clamp:
        scene = scene.replace(notes=[*scene.notes, "the sky's texels were clamped (--env-clamp)"])
    if args.sun is not None:
        lights.append(Sun(args.sun, 3.0 if args.sun_irradiance is None else args.sun_irradiance))
    elif args.sun_irradiance is not None:
        raise ArgumentError("--sun-irradiance needs --sun")
    camera = scene.camera
    if args.eye is not None or args.target is not None:
        target = args.target or scene.bounds.mean(axis=0)
        fov = 40.0 if args.fov is None else args.fov
        camera = Camera.look_at(args.eye or camera.eye, target, args.up or (0, 1, 0), fov)
    elif args.up is not None or args.fov is not None:
        raise ArgumentError("--up and --fov need --eye or --target")
    medium = scene.medium
    corners = args.medium_bounds and (args.medium_bounds[:3], args.medium_bounds[3:])
    given = {"sigma_a": args.sigma_a, "sigma_s": args.sigma_s, "bounds": corners}
    if fog := {name: value for name, value in given.items() if value is not None}:
        medium = (medium or Medium(0, 0)).replace(**fog)
        is_endless = medium.bounds is None and max(medium.sigma_a + medium.sigma_s) > 0
        if is_endless and any(isinstance(light, Sun | Environment) for light in lights):
            raise ArgumentError("an endless medium hides the sun and sky: give --medium-bounds")
    return scene.replace(lights=lights, camera=camera, medium=medium)


def _environment(text: str, clamp: bool) -> Environment:
    try:
        radiance = coefficients(text)
    except ValueError:
        image = read_image(text)
    else:
        return Environment(radiance)
    try:
        return Environment(np.nan_to_num(image, posinf=_LARGEST_HALF).clip(0) if clamp else image)
    except SceneError:
        if clamp:
            raise
        faulty = counted(int((~(np.isfinite(image) & (image >= 0))).any(axis=2).sum()), "texel")
        raise ArgumentError(
            f"--env {text} has {faulty} with negative, infinite or NaN values: to clamp them,"
            " pass --env-clamp"
        ) from None


def add_render_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that `render_settings` reads."""
    group = parser.add_argument_group("reference")
    group.add_argument("--seed", type=int)
    group.add_argument(
        "--max-bounces",
        type=int,
        metavar="N",
        help="1 is direct light, or paths of 2 segments; default: all",
    )
    group.add_argument(
        "--min-bounces", type=int, metavar="N", help="2 leaves out emitters and direct light"
    )
    group.add_argument(
        "--lobe",
        "--lobes",
        dest="lobes",
        action="append",
        choices=LOBES,
        help="keep only what this scatters at the first bounce; may be repeated",
    )
    group.add_argument(
        "--demodulate",
        action="store_true",
        default=None,
        help="divide by the albedo at the first bounce",
    )
    group.add_argument("--estimator", choices=ESTIMATORS)
    group.add_argument("--sampler", choices=SAMPLERS)
    group.add_argument("--filter", choices=FILTERS)
    group.add_argument("--batch", type=int, help="samples a pixel in each batch")
    group.add_argument("--threads", type=int, help="default: all cores")
    group.add_argument(
        "--light",
        dest="lights",
        action="append",
        metavar="NAME",
        help="keep only this light; may be repeated",
    )
    group.add_argument("--no-shadows", dest="shadows", action="store_false", default=None)
    group.add_argument(
        "--allow-missing-light",
        action="store_true",
        default=None,
        help="accept light that is out of reach, and mark its pixels as lower bounds",
    )


def render_settings(args: argparse.Namespace) -> dict[str, Any]:
    """The keyword arguments of `render` that the user gave."""
    names = (
        "seed max_bounces estimator sampler filter batch threads lights shadows allow_missing_light"
        " min_bounces lobes demodulate"
    )
    return {name: getattr(args, name) for name in names.split() if getattr(args, name) is not None}
