"""A path knows what it is inside: glass that touches, nests or overlaps, and media in shapes."""

import numpy as np
import pytest
from helpers.agreement import assert_agree
from helpers.render_checks import assert_estimators_agree, globe, placed, stage
from helpers.touching import (
    SKY,
    arranged,
    as_triangles,
    assert_shows,
    each_way,
    reflectance,
    through_slabs,
    turned_inside_out,
)

import gtlab as gt
from gtlab.evidence.known_answers import BLACK

GLASS, WATER = gt.Dielectric(1.5), gt.Dielectric(1.33)
HEAD_ON = gt.Camera.orthographic((0.013, 0.007, 5), (0.013, 0.007, 0), height=0.1)
LAMP = gt.Quad((-3, -3, -4), (6, 0, 0), (0, 6, 0), material=BLACK, emission=1)


def volume(ior, **fields):
    return gt.MetallicRoughness(1, 0, 0, ior=ior, transmission=1, volume=True, **fields)


def slab(near, far, material=GLASS, half=1.0, **fields):
    """Across the view of HEAD_ON."""
    return gt.Box((-half, -half, near), (half, half, far), material=material, **fields)


def before_lamp(way, *shapes, medium=None, camera=HEAD_ON, spp=2048, **settings):
    scene = gt.Scene(arranged(way, [*shapes, LAMP]), camera=camera, medium=medium)
    return gt.render(scene, (8, 8), spp, **settings)


@each_way
@pytest.mark.parametrize("gap", [0, 1e-6, -1e-6, 1e-5, -0.2])
@pytest.mark.parametrize(
    ("lower", "upper"),
    [(GLASS, GLASS), (GLASS, WATER), (volume(1.5), volume(1.5)), (volume(1.5), volume(1.33))],
    ids=["glass", "water", "glTF", "glTF water"],
)
def test_stacked_boxes_vanish_in_a_furnace(way, lower, upper, gap):
    boxes = [
        gt.Box((-1, -1, -1), (1, 0, 1), material=lower),
        gt.Box((-1, gap, -1), (1, 1, 1), material=upper),
    ]
    for height in (4, -4):
        camera = gt.Camera.look_at((1, height, 2), (0, 0, 0), fov_y=25)
        assert_shows(gt.render(gt.Scene(arranged(way, boxes), [SKY], camera), (8, 8), 64), 1)


STACKS = {
    "a box in a box of its index": ([slab(-1, 1), slab(-0.5, 0.5, half=0.5)], 0.923077),
    "glTF water in glass": (
        [slab(-1, 1, volume(1.5)), slab(-0.5, 0.5, volume(1.33), 0.5)],
        0.916946,
    ),
    "split glass": ([slab(-1, 0), slab(0, 1)], through_slabs(1.5)),
    "the same box twice": ([slab(-1, 1)] * 2, through_slabs(1.5)),
    "three that touch": (
        [slab(-1, 0, gt.Dielectric(2.4)), slab(0, 0.4, WATER), slab(0.4, 1, gt.Dielectric(1.8))],
        through_slabs(2.4, 1.33, 1.8),
    ),
    "a true gap": ([slab(-1, 0), slab(2e-4, 1)], through_slabs(1.5, 1, 1.5)),
    "the smaller of two that overlap": (
        [slab(-1, 1, gt.Dielectric(2.4)), slab(-1, 1, WATER, 0.5)],
        through_slabs(1.33),
    ),
    "the one with priority": (
        [slab(-1, 1, gt.Dielectric(2.4), priority=1), slab(-0.5, 0.5, WATER, 0.5)],
        through_slabs(2.4),
    ),
    "a bubble": ([slab(-1, 1), slab(-0.5, 0.5, gt.Dielectric(1), 0.5)], through_slabs(1.5, 1, 1.5)),
    "a cavity": (
        [slab(-1, 1), turned_inside_out(slab(-0.5, 0.5, half=0.5))],
        through_slabs(1.5, 1, 1.5),
    ),
    "a cavity under water": (
        [slab(-2, 2, WATER, 2), slab(-1, 1), turned_inside_out(slab(-0.5, 0.5, half=0.5))],
        through_slabs(1.33, 1.5, 1, 1.5, 1.33),
    ),
    "twelve deep": (
        [slab(i / 13 - 1, 1 - i / 13, gt.Dielectric(1.2 + i % 2), 1 - i / 13) for i in range(12)],
        through_slabs(*[1.2, 2.2] * 11, 1.2),
    ),
    "both indices given": (
        [slab(-1, 1), slab(-0.5, 0.5, gt.Dielectric(2.4, outside_ior=1), 0.5)],
        1 / (1 + sum(2 * r / (1 - r) for r in (reflectance(1, 1.5), reflectance(1, 2.4)))),
    ),
    "both given, and touching": (
        [
            slab(-1, 0, gt.Dielectric(2.4, outside_ior=1)),
            slab(0, 1, gt.Dielectric(1.33, outside_ior=1)),
        ],
        through_slabs(2.4, 1.33),
    ),
    "balls": ([gt.Sphere((0, 0, 0), 0.9, material=GLASS), slab(-1, 1)], through_slabs(1.5)),
}


@each_way
@pytest.mark.parametrize("name", STACKS)
def test_slabs_meet_fresnels_series(way, name):
    shapes, expected = STACKS[name]
    for estimator in ("auto", "simple"):
        assert_shows(before_lamp(way, *shapes, estimator=estimator), expected)


def test_one_mesh_may_hold_nested_parts():
    parts = [slab(-1, 1), turned_inside_out(slab(-0.6, 0.6, half=0.6)), slab(-0.3, 0.3, half=0.3)]
    triangles = np.concatenate([m.vertices[m.faces] for m in map(as_triangles, parts)])
    mesh = gt.Mesh(triangles.reshape(-1, 3), np.arange(108).reshape(-1, 3), material=GLASS)
    image = before_lamp("direct", mesh, slab(-2, 2, WATER, 2))
    assert_shows(image, through_slabs(1.33, 1.5, 1, 1.5, 1, 1.5, 1.33))


def test_six_quads_make_a_body_even_with_one_twice():
    corners = slab(-0.5, 0.5, half=0.5).triangles.vertices.reshape(6, 4, 3)
    quads = [gt.Quad(a, b - a, d - a, material=gt.Dielectric(2.4)) for a, b, _, d in corners]
    image = before_lamp("direct", *quads, quads[4], slab(-1, 1, WATER))
    assert_shows(image, through_slabs(1.33, 2.4, 1.33))


def test_a_false_boundary_spends_no_bounce_and_casts_no_shadow():
    image = before_lamp("direct", slab(-1, 0), slab(0, 1), max_bounces=2)
    assert_shows(image, (1 - reflectance(1, 1.5)) ** 2)
    scene = gt.Scene([slab(-1, 0), slab(0, 1)])
    assert not scene.occluded((0, 0, 0.5), (0, 0, -1), 1.4)
    assert scene.occluded((0, 0, 0.5), (0, 0, -1), 1.6)


@each_way
def test_a_camera_in_nested_bodies_sees_the_square_of_its_index(way):
    shapes = [gt.Sphere((0, 0, 0), 2, material=GLASS), gt.Sphere((0, 0, 0), 1, material=WATER)]
    scene = gt.Scene(arranged(way, shapes), [SKY], gt.Camera.look_at((0, 0, 0.1), (0, 0, -1)))
    for estimator in ("auto", "simple"):
        assert_shows(gt.render(scene, (8, 8), 64, estimator=estimator), 1.33**2)


INK = gt.Medium((0.2, 0.5, 1.0), 0)
SMOKE = gt.Medium(0.3, 0)
ABSORBERS = {
    "no surface": ([slab(-1, 1, None, interior=INK)], None, 2, 0),
    "side by side": (
        [slab(-1, 0, None, interior=INK), slab(0, 1, None, interior=SMOKE)],
        None,
        1,
        1,
    ),
    "the inner one wins": (
        [slab(-1, 1, None, interior=SMOKE), slab(0, 0.5, None, 0.5, interior=INK)],
        None,
        0.5,
        1.5,
    ),
    "priority wins": (
        [slab(-1, 1, None, interior=SMOKE, priority=1), slab(0, 0.5, None, 0.5, interior=INK)],
        None,
        0,
        2,
    ),
    "in the scene's medium": ([slab(-1, 1, None, interior=INK)], SMOKE, 2, 7),
    "a clear hole in it": ([slab(-1, 1, None, interior=gt.Medium(0, 0))], SMOKE, 0, 7),
    "a cavity": (
        [slab(-1, 1, None, interior=INK), turned_inside_out(slab(0, 0.5, None, 0.5, interior=INK))],
        None,
        1.5,
        0,
    ),
    "a room that faces inward": ([turned_inside_out(slab(-1, 1, None, interior=INK))], None, 2, 0),
    "around the camera and the lamp": ([slab(-5, 6, None, 4, interior=SMOKE)], None, 0, 9),
    "behind hidden glass": ([slab(-1, 1, visible=False, interior=INK)], None, 2, 0),
    "glass of index 1": ([slab(-1, 1, gt.Dielectric(1), interior=INK)], SMOKE, 2, 7),
}


@each_way
@pytest.mark.parametrize("name", ABSORBERS)
def test_media_in_shapes_follow_beers_law(way, name):
    shapes, medium, ink, smoke = ABSORBERS[name]
    expected = np.exp(-np.multiply(INK.sigma_a, ink) - 0.3 * smoke)
    for estimator in ("auto", "simple"):
        assert_shows(
            before_lamp(way, *shapes, medium=medium, spp=16, estimator=estimator), expected
        )


@each_way
@pytest.mark.parametrize("material", [GLASS, volume(1.5)], ids=["glass", "glTF"])
def test_fog_does_not_fill_glass(way, material):
    image = before_lamp(way, slab(-1, 1, material), medium=SMOKE)
    assert_shows(image, through_slabs(1.5) * np.exp(-0.3 * 7))
    ball = gt.Sphere((0.013, 0.007, 0), 1, material=material)
    narrow = gt.Camera.orthographic((0.013, 0.007, 5), (0.013, 0.007, 0), height=0.001)
    image = before_lamp(way, ball, medium=SMOKE, camera=narrow, max_bounces=2)
    assert_shows(image, 0.96**2 * np.exp(-0.3 * 7))


@pytest.mark.parametrize("estimator", ["auto", "simple"])
def test_attenuation_and_an_interior_are_the_same_medium(estimator):
    tinted = slab(0, 1, volume(1, attenuation_color=0.25, attenuation_distance=1))
    assert_shows(before_lamp("direct", tinted, spp=16, estimator=estimator), 0.25)
    fog = gt.Medium(0, 0.1, bounds=((-2, -2, 2), (2, 2, 3)))
    image = before_lamp("direct", tinted, medium=fog, spp=16, max_bounces=0, estimator=estimator)
    assert_shows(image, 0.25 * np.exp(-0.1))


def test_a_shape_with_only_an_interior_has_no_surface():
    assert gt.Sphere((0, 0, 0), 1, interior=INK) == gt.Sphere(
        (0, 0, 0), 1, material=None, interior=INK
    )


SURFACE = gt.Quad((-9, -9, 1), (18, 0, 0), (0, 18, 0), material=WATER, name="pool")
BED = LAMP.replace(corner=(-9, -9, -2), u=(18, 0, 0), v=(0, 18, 0))


@each_way
@pytest.mark.parametrize(
    ("shapes", "medium", "expected"),
    [
        ([SURFACE], None, 1),
        ([SURFACE.replace(interior=SMOKE)], None, np.exp(-0.3 * 3)),
        ([SURFACE.replace(exterior=SMOKE)], None, np.exp(-0.3 * 4)),
        ([SURFACE], SMOKE, np.exp(-0.3 * 4)),
        ([SURFACE, slab(-1, 0, WATER)], None, 1),
        ([SURFACE, slab(-1, 2, WATER)], None, 1),
    ],
    ids=["alone", "a medium behind", "one in front", "under fog", "water in it", "half under"],
)
def test_an_open_sheet_is_the_surface_of_a_body(way, shapes, medium, expected):
    image = before_lamp(way, *shapes, BED, medium=medium)
    assert_shows(image, expected * (1 - reflectance(1, 1.33)) / 1.33**2)


def test_a_pane_without_thickness_floods_nothing():
    pane = gt.Quad((-0.5, -0.5, 3), (1, 0, 0), (0, 1, 0), material=GLASS)
    first, rest = reflectance(1, 1.5), through_slabs(1.5)
    expected = (1 - first) * rest / (1 - first * (1 - rest)) / 1.5**2
    assert_shows(before_lamp("direct", pane, slab(-1, 1)), expected)


def without_a_face(box):
    mesh = as_triangles(box)
    return mesh.replace(faces=mesh.faces[1:], name="cup")


@pytest.mark.parametrize(
    "shape",
    [
        without_a_face(slab(-1, 1, volume(1.5, attenuation_color=0.5))),
        without_a_face(slab(-1, 1, interior=INK)),
        without_a_face(slab(-1, 1, None, interior=INK)),
        SURFACE.replace(material=volume(1.5, attenuation_color=0.5), name="cup"),
        SURFACE.replace(material=None, interior=INK, name="cup"),
        gt.Mesh(
            globe(4).vertices,
            np.r_[globe(4).faces[:9, ::-1], globe(4).faces[9:]],
            interior=INK,
            name="cup",
        ),
    ],
)
@each_way
def test_an_open_shape_holds_no_medium(way, shape):
    with pytest.raises(gt.SceneError, match=r"'cup'.* is not closed"):
        before_lamp(way, shape)


def test_bad_interiors_are_refused_by_name():
    with pytest.raises(gt.SceneError, match="closed, so what is around it"):
        before_lamp("direct", slab(-1, 1, exterior=INK))
    with pytest.raises(gt.SceneError, match="not both"):
        slab(-1, 1, volume(1.5, attenuation_color=0.5), interior=INK)
    with pytest.raises(gt.SceneError, match="interior"):
        slab(-1, 1, interior=0.5)


MILK = gt.Medium((0.1, 0.3, 0.6), (2, 1.5, 1), 0.4)
HAZE = gt.Medium(0.05, (0.2, 0.3, 0.5), bounds=((-1.5, 0, -1.5), (1.5, 1.8, 1.5)))
BALL = gt.Sphere((0, 0.6, 0), 0.55)
FROSTED = gt.Dielectric(1.5, 0.5)
BLOCK = gt.Box((-0.6, 0, -0.5), (0, 0.8, 0.5))
LIT = {
    "a cloud": lambda: stage(BALL.replace(interior=MILK)),
    "milk in frosted glass, in haze": lambda: stage(
        BALL.replace(material=FROSTED, interior=MILK), medium=HAZE
    ),
    "two media side by side": lambda: stage(
        BLOCK.replace(interior=MILK), BLOCK.replace(interior=INK, transform=placed((0.6, 0, 0)))
    ),
    "a lamp in a cloud": lambda: stage(
        BALL.replace(interior=MILK), BALL.replace(radius=0.3, material=BLACK, emission=5)
    ),
    "a lamp in nested frosted glass": lambda: stage(
        BALL.replace(material=FROSTED),
        BALL.replace(radius=0.45, material=gt.Dielectric(1.2, 0.6), interior=INK),
        BALL.replace(radius=0.3, material=BLACK, emission=5),
    ),
    "glowing glass": lambda: stage(
        BLOCK.replace(material=FROSTED, emission=2),
        BLOCK.replace(material=gt.Dielectric(2, 0.6), transform=placed((0.6, 0, 0))),
    ),
    "a camera in a cloud under a sky": lambda: stage(
        gt.Sphere((0, 1, 1), 2.5, interior=gt.Medium(0.05, 0.2)),
        BALL.replace(interior=MILK),
        lights=[SKY, gt.Sun((1, 2, 1), 1, 30)],
        camera=gt.Camera.orthographic((0.6, 1.6, 3), (0, 0.4, 0), height=2),
    ),
    "a rough pool": lambda: stage(
        gt.Quad(
            (-1.5, 0.5, -1.5),
            (0, 0, 3),
            (3, 0, 0),
            material=gt.Dielectric(1.33, 0.5),
            interior=gt.Medium(0.2, 0.5),
        ),
        BALL,
    ),
}


@pytest.mark.parametrize("name", LIT)
def test_estimators_agree_on_interiors(name):
    scene = LIT[name]()
    reference = gt.render(scene, (16, 8), 1024, max_bounces=8)
    for estimator, spp in (
        ("mis", 1024),
        ("bsdf", 4096),
        ("particle", 8192),
        ("simple", 1024),
        ("bidirectional", 1024),
    ):
        other = gt.render(scene, (16, 8), spp, max_bounces=8, estimator=estimator, seed=1)
        assert_agree(other, reference, 0.015)


# Next to a light without a radius, the glow has no finite variance for "simple".
@pytest.mark.parametrize(("estimator", "radius"), [("particle", 0), ("simple", 0.25)])
def test_estimators_agree_on_a_point_light_in_a_cloud(estimator, radius):
    light = gt.PointLight((0.1, 0.7, 0), 1, radius=radius)
    scene = stage(BALL.replace(interior=MILK), lights=[light])
    assert_estimators_agree(scene, (estimator,), 4096, (16, 8), max_bounces=1)


def test_a_box_of_fog_is_the_scenes_fog_within_those_bounds():
    box = gt.Box(*HAZE.bounds, interior=HAZE.replace(bounds=None))
    assert_agree(
        gt.render(stage(box, BALL), (24, 16), 512),
        gt.render(stage(BALL, medium=HAZE), (24, 16), 512, seed=1),
    )
