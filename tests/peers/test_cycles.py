"""The Cycles peer: what it refuses, how it finds Blender, and closed forms."""

import math
import pickle
import sys

import numpy as np
import pytest
from platforms.marks import WINDOWS

import gtlab as gt
from gtlab.peers import cycles

BLACK, SKY = gt.Diffuse(0), gt.Environment(1.0)
NARROW = gt.Camera.look_at((0, 0, 0.5), (0, 0, 0), fov_y=0.1)
GLASS = gt.Dielectric(1.5)


def plane(material=None, **more):
    return gt.Quad((-9, -9, 0), (18, 0, 0), (0, 18, 0), material=material or gt.Diffuse(), **more)


def under(*lights, material=None):
    return gt.Scene([plane(material)], lights, NARROW)


def under_square(scale=1.0, offset=0.0, emission=1.0):
    """Under a unit square of radiance 1, one above it, the plane shows 0.119728."""
    moved = np.diag([scale, scale, scale, 1])
    moved[:3, 3] = offset
    lamp = gt.Quad((-0.5, -0.5, 1), (0, 1, 0), (1, 0, 0), material=BLACK, emission=emission)
    shapes = [plane(transform=moved), lamp.replace(transform=moved)]
    return gt.Scene(shapes, [], NARROW.replace(eye=np.multiply(NARROW.eye, scale) + offset))


def beside(*shapes, lights=(SKY,), medium=None):
    return gt.Scene(shapes, lights, gt.Camera.look_at((0, 0, 9), (0, 0, 0)), medium)


def cube(material, **more):
    return gt.Box((-1, -1, -1), (1, 1, 1), material=material, **more)


LEANING = gt.Mesh(*plane().triangles[:2], normals=[(0.5, 0, 0.75**0.5)] * 4, material=gt.Diffuse(1))
REFUSED = {
    "normals that lean": beside(LEANING.replace(material=gt.Principled())),
    "no model for Phong": under(material=gt.Phong(0.2, 0.5, 30)),
    "not all metal": under(material=gt.MetallicRoughness(metallic=0.5)),
    "masking": under(material=gt.Conductor(0.9, 0.2)),
    "anisotropic": under(material=gt.Conductor(0.9, (0.1, 0.2), masking="correlated")),
    "above 1": under(material=gt.Conductor(0.9, 1.5, masking="correlated")),
    "sets eta": under(material=gt.Conductor(eta=2, k=3)),
    "sets normal_map": under(material=gt.Diffuse(normal_map=gt.Texture([[[0.5, 0.5, 1.0]]]))),
    "sets casts_shadow": beside(plane(casts_shadow=False)),
    "no inside": beside(gt.Sphere((0, 0, 0), 1, material=gt.Dielectric())),
    "start inside": beside(gt.Sphere((0, 0, 0), 10)),
    "not a closed": beside(plane(GLASS)),
    "rough glass": beside(cube(GLASS.replace(alpha=0.2, masking="correlated"))),
    "rounding dims": under(material=gt.Principled(roughness=0.05)),
    "PointLight may be inside": beside(cube(GLASS), lights=[gt.PointLight((0, 0, 0), 1)]),
    "camera may be inside": gt.Scene([cube(gt.Dielectric())], [SKY], NARROW),
    "caustics": under(gt.Sun((0, 0, 1), 1), material=gt.Conductor()),
    "Schlick": beside(lights=[], medium=gt.Medium(1, 1, phase=gt.Schlick(0.5))),
    "outlasts": beside(medium=gt.Medium(0, 100, bounds=[(0, 0, 0), (1, 1, 1)])),
}


@pytest.mark.parametrize("phrase", REFUSED)
def test_what_it_cannot_express_is_refused_by_name(phrase):
    with pytest.raises(gt.SceneError, match=f"Cycles cannot express.*{phrase}"):
        cycles.render(REFUSED[phrase], (4, 4), 1)


def test_ordinary_scenes_have_no_obstacles():
    for scene in (gt.scenes.cornell_box(), *map(gt.scenes.course, (0, 2, 4, 6))):
        assert cycles.obstacles(scene) == []
    upright = LEANING.replace(material=gt.Principled(), normals=[(0.05, 0, 2)] * 4)
    assert cycles.obstacles(beside(upright)) == []
    assert "limit" in cycles.obstacles(gt.scenes.cornell_box(), max_bounces=2000)[0]


def test_a_missing_blender_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("GTLAB_BLENDER", str(tmp_path / "absent"))
    assert not cycles.available()
    with pytest.raises(gt.Error, match="absent' is not a program"):
        cycles.render(under(SKY), (4, 4), 1)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("sys.exit('no libGL')", r"status 1 \(no libGL\)"),
        ("""print(sys.argv[-1] + '{"version": [3, 4, 1]}')""", "is Blender 3.4"),
    ],
)
def test_a_broken_or_old_blender_is_explained(tmp_path, body, message):
    program = tmp_path / "my blender"
    program.write_text(f"#!{sys.executable}\nimport sys\n{body}\n")
    program.chmod(0o755)
    if WINDOWS:
        script, program = program, program.with_suffix(".bat")
        program.write_text(f'@"{sys.executable}" "{script}" %*')
    assert not cycles.available(program)
    with pytest.raises(gt.RenderError, match=message):
        cycles.render(under(SKY), (4, 4), 1, blender=program)


GLOWING_ROOM = gt.Scene([cube(gt.Diffuse(0.8), emission=1, emit_from="back")], [], NARROW)
FOG = gt.Medium(0, 1, bounds=[(-1, -1, -1), (1, 1, 1)])
FAR_AND_NARROW = gt.Camera.look_at((0, 0, 3), (0, 0, 0), fov_y=0.01)

# Each is a scene, max_bounces and its exact value.
KNOWN = {
    "sky": (under(SKY), None, 0.5),
    "sun": (under(gt.Sun((0, 0, 1), 1)), None, 0.5 / math.pi),
    "wide sun": (under(gt.Sun((0, 0, 1), 1, angle=90)), None, 0.5 / math.pi),
    "point": (under(gt.PointLight((0, 0, 2), 100)), None, 3.978874),
    "square": (under_square(), None, 0.119728),
    "tiny square": (under_square(scale=1e-4), None, 0.119728),
    "far square": (under_square(offset=1e7 + 0.3), None, 0.119728),
    "dim square": (under_square(emission=1e-9), None, 0.119728e-9),
    "bright square": (under_square(emission=1e9), None, 0.119728e9),
    "dim sky": (under(gt.Environment(1e-9)), None, 0.5e-9),
    "dim point": (under(gt.PointLight((0, 0, 2), 1e-12)), None, 3.978874e-14),
    "emitters only": (GLOWING_ROOM, 0, 1),
    "direct light": (GLOWING_ROOM, 1, 1.8),
    "five bounces": (GLOWING_ROOM, 5, 3.68928),
    "all bounces": (GLOWING_ROOM, None, 5),
    "GGX": (under(SKY, material=gt.Conductor(1, 1, masking="correlated")), None, 1 - math.log(2)),
    "glass": (beside(cube(gt.Dielectric(1.5))), None, 1),
    "leaning normals": (
        gt.Scene([LEANING], [gt.Environment(np.ones((2, 4)))], NARROW),
        1,
        0.933013,
    ),
    "white fog": (gt.Scene([], [SKY], FAR_AND_NARROW, FOG), None, 1),
    "unlit fog": (gt.Scene([], [SKY], FAR_AND_NARROW, FOG), 0, math.exp(-2)),
    "sunlit fog": (gt.Scene([], [gt.Sun((0, 1, 0), 1)], FAR_AND_NARROW, FOG), 1, 0.025313),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", KNOWN)
def test_gives_the_closed_form(name, cycles_technique):
    scene, max_bounces, expected = KNOWN[name]
    estimate = cycles_technique(max_bounces).estimate(scene, (4, 4), 2048, seed=0, batches=8)
    mean, stderr = estimate.frame_mean()
    assert (np.abs(mean - expected) <= 5 * stderr + 3e-4 * expected).all()
    assert (np.abs(mean - expected * 1.04) > 5 * stderr + 3e-4 * expected).all()


def test_one_sample_a_frame_still_covers_the_whole_pixel(cycles_technique):
    strip = gt.Quad((-0.25, -40, 0), (0.5, 0, 0), (0, 80, 0), material=BLACK, emission=1)
    scene = gt.Scene([strip], [], gt.Camera.orthographic((0, 0, 1), (0, 0, 0), height=64))
    estimate = cycles_technique(None).estimate(scene, (1, 32), 16, seed=0, batches=16)
    # The strip crosses every pixel's centre, and covers a quarter of it.
    assert estimate.mean.mean() == pytest.approx(0.25, abs=4 * math.sqrt(0.25 * 0.75 / 512))
    assert (estimate.count, estimate.spp, estimate.seconds > 0) == (16, 16, True)


def test_materials_of_one_form_keep_their_own_numbers(cycles_technique):
    looks = [((0.1, 0.2, 0.3), 4), ((0.3, 0.2, 0.1), 4), ((0.1, 0.2, 0.3), 7)]
    tiles = [
        gt.Quad((x - 1.5, -9, 0), (1, 0, 0), (0, 18, 0), material=gt.Diffuse(albedo), emission=glow)
        for x, (albedo, glow) in enumerate(looks)
    ]
    camera = gt.Camera.orthographic((0, 0, 1), (0, 0, 0), height=1)
    scene = gt.Scene(tiles, [gt.Sun((0, 0, 1), math.pi)], camera)
    image = cycles_technique(None)(scene, size=(3, 1), spp=1024, seed=0)
    np.testing.assert_allclose(image[0], [np.add(*look) for look in looks], atol=0.02)


def test_the_technique_follows_its_seed_and_survives_pickling_and_closing(cycles_technique):
    technique, scene = cycles_technique(None), under_square()
    first, other = (technique(scene, size=(3, 2), spp=4, seed=seed) for seed in (1, 2))
    copy = pickle.loads(pickle.dumps(technique))
    technique.close()
    again = copy(scene, size=(3, 2), spp=4, seed=1)
    assert first.shape == (2, 3, 3)
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    np.testing.assert_allclose(first.mean(), 0.119728, rtol=0.2)


@pytest.mark.slow
def test_a_value_that_blender_would_clamp_is_an_error_and_leaves_no_files(
    cycles_technique, tmp_path, monkeypatch
):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    squeezed = under(SKY).replace(camera=NARROW.replace(half_width=1, half_height=1e-3))
    with pytest.raises(gt.RenderError, match=r"pixel_aspect_x.*out of Blender's range"):
        cycles.render(squeezed, (4, 4), 1)
    assert not list(tmp_path.iterdir())
