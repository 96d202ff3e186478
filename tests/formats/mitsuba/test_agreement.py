"""Mitsuba files as gtlab loads and renders them, against Mitsuba loading the same XML itself."""

import itertools
import re

import numpy as np
import pytest
from helpers.grids import vol, wisps
from helpers.mitsuba_checks import EFFORT, assert_agrees_with_mitsuba, needs_mitsuba
from helpers.mitsuba_xml import bsdf, packed, shape, tag

import gtlab as gt
from gtlab.formats.mitsuba.indices import CONDUCTORS
from gtlab.peers.mitsuba import runtime

pytestmark = [needs_mitsuba, pytest.mark.slow]

RANDOM = np.random.default_rng(3)


def by_mitsuba(text, folder, spp, max_bounces=None):
    """Mitsuba's estimate of a file's text, with only how it samples and filters replaced."""
    mi, _ = runtime.modules()
    text = re.sub(r"<!--.*?-->|<integrator.*?</integrator>", "", text, flags=re.DOTALL)
    text = re.sub(r'(<rfilter type=")\w+', r"\1box", text)
    text = text.replace('<sampler type="independent"', '<sampler type="multijitter"')
    text = text.replace('name="filename" value="', f'name="filename" value="{folder}/')
    with runtime.using(runtime.LLVM, 2):
        scene = mi.load_string(text)
        kind = "volpath" if "<medium" in text else "path"
        integrator = mi.load_dict(
            {"type": kind, "max_depth": max_bounces + 1 if max_bounces else -1}
        )
        frames = (
            np.array(integrator.render(scene, 0, seed, spp * EFFORT // 16)) for seed in range(16)
        )
        return gt.Estimate.from_frames(frames, independent=True)


def sensor(kind="perspective", inside="", scale="", film=None, **properties):
    film = tag("film", "hdrfilm", tag("rfilter", "box"), width=32, height=24, **film or {})
    pose = scale + '<lookat origin="1, 1.5, 5" target="0, 0, 0" up="0.1, 1, 0"/>'
    return tag(
        "sensor", kind, inside + film + tag("sampler", "multijitter"), to_world=pose, **properties
    )


PICTURE = tag("texture", "bitmap", filename="picture.png")
PAINT = bsdf("diffuse", reflectance=PICTURE)
GLOW = tag("emitter", "area", radiance=(1, 2, 3))
SKY = tag("emitter", "envmap", filename="sky.exr", scale=2.0, to_world='<rotate y="1" angle="50"/>')
FLOOR = shape(
    "rectangle", to_world='<scale value="3"/><rotate x="1" angle="-90"/><translate y="-1.5"/>'
)
MIRROR = '<scale x="-1" y="0.8"/><rotate y="1" angle="25"/>'
BUMPS = bsdf(
    "normalmap",
    bsdf("roughconductor", alpha=0.2, distribution="ggx"),
    normalmap=tag("texture", "bitmap", filename="normals.png", raw=True),
    flip_invalid_normals=False,
    use_shadowing_function=False,
)
CHECKS = tag("texture", "checkerboard", color0=(0.9, 0.1, 0.1), to_uv='<scale x="1.5" y="0.8"/>')
MOVED = tag(
    "texture", "bitmap", filename="picture.png", wrap_mode="mirror", filter_type="nearest",
    to_uv='<scale value="2"/><rotate z="1" angle="20"/><translate x="0.3"/>',
)  # fmt: skip
FOG = tag("medium", "homogeneous", tag("phase", "hg", g=0.5), sigma_t=(0.3, 0.6, 1), scale=0.9)
MILK = tag("medium", "homogeneous", sigma_t=2.0, albedo=(0.9, 0.6, 0.3), id="milk")
HAZE = tag("medium", "homogeneous", sigma_t=0.5, albedo=(0.2, 0.5, 0.9), id="haze")
IN_MILK, IN_HAZE = '<ref id="milk"/>', '<ref id="haze"/>'
GLASS = bsdf("dielectric")
GROUP = shape("shapegroup", shape("obj", PAINT), id="g")
HEIGHTS = tag("texture", "bitmap", filename="picture.png", raw=True)
TINTS = {"base_color": PICTURE, "spec_tint": 0.5, "sheen": 0.6, "sheen_tint": 0.5, "flatness": 0.4}
RED, METAL = (
    bsdf("diffuse", reflectance=(0.9, 0.2, 0.1)),
    bsdf("roughconductor", distribution="ggx"),
)
BSDFS = {
    "bumpmap": bsdf("bumpmap", HEIGHTS + bsdf("diffuse"), scale=0.3),
    "steep bumpmap": bsdf("bumpmap", HEIGHTS + METAL),
    "bumpmap on glass": bsdf("bumpmap", HEIGHTS + GLASS, scale=0.1),
    "normalmap with its defaults": bsdf(
        "normalmap", RED, normalmap=tag("texture", "bitmap", filename="tilted.png", raw=True)
    ),
    "blendbsdf": bsdf("blendbsdf", RED + METAL, weight=PICTURE),
    "blendbsdf with a mask": bsdf("blendbsdf", bsdf("mask", RED) + METAL, weight=CHECKS),
    "twosided pair": bsdf("mask", bsdf("twosided", RED + METAL)),
    "principled": bsdf("principled", metallic=0.4, anisotropic=0.7, clearcoat=1.0, **TINTS),
    "principled glass": bsdf("principled", spec_trans=0.8, roughness=0.3, **TINTS),
    "principledthin": bsdf("principledthin", spec_trans=0.4, diff_trans=0.9, **TINTS),
    **{
        f"tinted {kind}": bsdf(kind, specular_reflectance=(1, 0.1, 0.5), int_ior=2.4)
        for kind in ("dielectric", "thindielectric")
    },
}

PARTS = {
    **{name: shape("cube", material) for name, material in BSDFS.items()},
    **{kind: shape(kind, PAINT) for kind in ("rectangle", "cube", "sphere", "obj", "ply")},
    **{kind: shape(kind, PAINT) for kind in ("disk", "cylinder")},
    **{
        f"mirrored {kind}": shape(kind, GLOW + PAINT, to_world=MIRROR)
        for kind in ("rectangle", "cube", "obj", "ply", "disk")
    },
    **{
        f"flipped {kind}": shape(kind, GLOW, flip_normals=True)
        for kind in ("rectangle", "cube", "sphere", "disk", "cylinder")
    },
    "mirrored cylinder": shape("cylinder", PAINT, to_world='<scale x="-1"/>', flip_normals=True),
    "tube lamp": shape("cylinder", GLOW, p0=[-1, -1, 0], p1=[1, 0.5, -1], radius=0.2),
    **{
        f"painted {kind} lamp": shape(kind, tag("emitter", "area", radiance=PICTURE))
        for kind in ("disk", "cylinder")
    },
    **{
        f"{name} projector": tag("emitter", "spot", intensity=40.0, texture=PICTURE,
            cutoff_angle=35.0,
            to_world=f'<scale x="{x}"/><lookat origin="1, 2, 1" target="0, -1.5, 0" up="1, 1, 0"/>')
        for name, x in (("plain", 1), ("mirrored", -1))
    },
    "spectra": shape("sphere", tag("emitter", "area", radiance='<spectrum value="400:0, 700:2"/>')
        + bsdf("diffuse", reflectance='<spectrum value="400:0.9, 600:0.2, 700:0.1"/>')),
    "sunsky": shape("sphere") + tag("emitter", "sunsky", to_world='<rotate x="1" angle="-90"/>'),
    "flipped glass": shape("sphere", bsdf("dielectric"), flip_normals=True),
    "mirrored sphere": shape("sphere", to_world='<scale x="-1"/>'),
    "unflipped v": shape("obj", PAINT, flip_tex_coords=False, face_normals=True),
    "backward normals": shape("obj", filename="backward.obj"),
    "instance": GROUP + shape("instance", '<ref id="g"/>', to_world=MIRROR),
    "vertex colours": shape("ply", bsdf("diffuse", reflectance=tag(
        "texture", "mesh_attribute", '<string name="name" value="vertex_color"/>'))),
    "checkerboard": shape("rectangle", bsdf("diffuse", reflectance=CHECKS)),
    "moved texture": shape("rectangle", bsdf("diffuse", reflectance=MOVED)),
    "mask": shape("cube", bsdf("mask", bsdf("diffuse"), opacity=PICTURE)),
    "checkered mask": shape("rectangle", bsdf("mask", bsdf("diffuse"), opacity=CHECKS)),
    **{f"bumpy {kind}": shape(kind, BUMPS) for kind in ("rectangle", "sphere")},
    "gold": shape("sphere", bsdf("roughconductor", material="Au", alpha_u=0.05, alpha_v=0.3)),
    **{
        kind: shape("sphere", bsdf(kind))
        for kind in ("conductor", "roughdielectric", "thindielectric", "plastic", "roughplastic")
    },
    "lights": tag("emitter", "point", position=[0, 1, 1], intensity=(3, 1, 1))
    + tag("emitter", "directional", direction=[1, -1, 0])
    + tag("emitter", "spot", intensity=(9, 9, 30), to_world='<rotate x="1" angle="130"/>'),
    "fog box": shape("cube", bsdf("null"), interior=FOG),
    "cloud": MILK + shape("sphere", bsdf("null"), interior=IN_MILK),
    "inside-out cloud": MILK + shape("sphere", bsdf("null"), exterior=IN_MILK, flip_normals=True),
    "milk in glass in haze": MILK + HAZE
    + shape("sphere", bsdf("null"), interior=IN_HAZE, radius=1.4)
    + shape("sphere", GLASS, interior=IN_MILK, exterior=IN_HAZE),
    "glass that haze fills": HAZE + shape("sphere", bsdf("null"), interior=IN_HAZE, radius=1.4)
    + shape("sphere", GLASS),
    "glass across a fog box": HAZE + shape("cube", bsdf("null"), interior=IN_HAZE)
    + shape("sphere", GLASS, center=[1, 0, 0], radius=0.8),
    "glass in glass": shape("sphere", GLASS, radius=1.4) + shape("sphere", GLASS),
    "overlapping glass": shape("sphere", GLASS, center=[0.6, 0, 0]) + shape("sphere", GLASS),
    "fov y": sensor(fov=30.0, fov_axis="y", near_clip=4.6, far_clip=7.0),
    "fov diagonal": sensor(fov=50.0, fov_axis="diagonal", principal_point_offset_x=0.1,
                           principal_point_offset_y=0.2),
    "crop": sensor(film={"crop_width": 16, "crop_height": 16, "crop_offset_x": 3}),
    "thin lens": sensor("thinlens", focal_length="35mm", aperture_radius=0.5, focus_distance=3.0),
    "orthographic": sensor("orthographic", scale='<scale x="2" y="3"/>'),
    "deep orthographic": sensor("orthographic", scale='<scale value="2"/>', near_clip=1.0,
                                far_clip=4.3),
    **{
        f"long axis {kind}": shape(kind, PAINT, to_world='<rotate x="1" z="1" angle="25"/>')
        for kind in ("rectangle", "obj", "ply")
    },
    "exposed hdr": shape("rectangle", bsdf("diffuse", reflectance=tag(
        "texture", "bitmap", filename="exposed.hdr"))),
    "face normals flag": shape("serialized", filename="roof.serialized"),
    "emitter by reference": tag("emitter", "area", id="e") + shape("rectangle", '<ref id="e"/>'),
    "flat spectrum": shape("rectangle", tag("emitter", "area", radiance='<spectrum value="2"/>')),
    "negative eta": shape("sphere", bsdf("conductor", eta=(-0.05, 0.2, -1), k=(3, -2, 1))),
}  # fmt: skip


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts")
    gt.write_image(folder / "picture.png", RANDOM.uniform(0, 1, (3, 4, 3)))
    gt.write_image(folder / "sky.exr", RANDOM.uniform(0, 1, (6, 8, 3)) ** 2)
    normals = RANDOM.uniform((0.42, 0.42, 1), (0.58, 0.58, 1), (2, 2, 3))
    gt.write_image(folder / "normals.png", normals, encoding="linear")
    corners = ["-1 -1 0", "1 -1 0", "1 1 0.05", "-1 1 0"]
    uvs = ["0 0", "1 0", "1 0.8", "0 0.8"]
    lines = "".join(f"v {v}\nvt {t}\n" for v, t in zip(corners, uvs, strict=True))
    (folder / "sheet.obj").write_text(lines + "vn 0 0 1\nf 1/1/1 2/2/1 3/3/1 4/4/1\n")
    (folder / "backward.obj").write_text(lines + "vn 0 0 1\nf 1/1/1 4/4/1 3/3/1 2/2/1\n")
    columns = [f"float {c}" for c in (*"xyzuv", "red", "green", "blue")]
    colors = ["1 0 0", "0.5 0.5 0", "0 0.8 0.2", "0.1 0.1 0.9"]
    (folder / "sheet.ply").write_text(
        "ply\nformat ascii 1.0\nelement vertex 4\n"
        + "".join(f"property {column}\n" for column in columns)
        + "element face 2\nproperty list uchar int vertex_indices\nend_header\n"
        + "".join(" ".join(row) + "\n" for row in zip(corners, uvs, colors, strict=True))
        + "3 0 1 2\n3 0 2 3\n"
    )
    gt.write_image(folder / "exposed.hdr", np.full((2, 2, 3), 0.75))
    exposed = (folder / "exposed.hdr").read_bytes().replace(b"\n", b"\nEXPOSURE=2\n", 1)
    (folder / "exposed.hdr").write_bytes(exposed)
    roof = [(0, -1, 0.3), (0, 1, 0.3), (1, 0, 0), (-1, 0, 0)]
    (folder / "roof.serialized").write_bytes(packed(roof, flags=0x10, faces=(0, 2, 1, 0, 1, 3)))
    gt.write_image(folder / "tilted.png", np.full((2, 2, 3), (0.65, 0.3, 0.93)), encoding="linear")
    return folder


@pytest.mark.parametrize("name", PARTS)
def test_each_plugin_means_what_it_means_to_mitsuba(name, folder):
    part = PARTS[name]
    rest = shape("rectangle", PAINT) if part.startswith("<sensor") else sensor(fov=40.0)
    sky = "" if name == "sunsky" else SKY
    text = f'<scene version="3.0.0">{part}{rest}{FLOOR}{sky}</scene>'
    (folder / "scene.xml").write_text(text)
    theirs = by_mitsuba(text, folder, 144)
    assert_agrees_with_mitsuba(
        gt.render(gt.load(folder / "scene.xml"), theirs.size, 256 * EFFORT),
        theirs,
    )


def test_a_blend_with_glass_is_the_blend_of_mitsubas_images(folder):
    """Mitsuba's own image of such a blend is up to 17% darker than that."""
    matte, rest = bsdf("twosided", RED), sensor(fov=20.0) + SKY
    one_bounce = f'<scene version="3.0.0">{rest}{{}}</scene>'.format
    (folder / "scene.xml").write_text(
        one_bounce(shape("sphere", bsdf("blendbsdf", GLASS + matte, weight=0.3)))
    )
    glass, paint = (
        by_mitsuba(one_bounce(shape("sphere", each)), folder, 144, max_bounces=1)
        for each in (GLASS, matte)
    )
    ours = gt.render(gt.load(folder / "scene.xml"), glass.size, 256 * EFFORT, max_bounces=1)
    assert_agrees_with_mitsuba(ours, 0.7 * glass + 0.3 * paint)


TILTED = tag("texture", "bitmap", filename="tilted.png", raw=True)


@pytest.mark.parametrize("kind", ["rectangle", "cube", "sphere", "obj", "ply", "disk", "cylinder"])
def test_mapped_normals_are_mitsubas_from_both_sides_under_every_mirror(kind, folder):
    """A mirror's reflection gives away its shading normal."""
    mi, _ = runtime.modules()
    plain = {"flip_invalid_normals": False, "use_shadowing_function": False}
    heights = tag("texture", "bitmap", filename="picture.png", to_uv='<scale x="0.7" y="1.2"/>')
    nestings = [
        bsdf("twosided", bsdf("bumpmap", heights + bsdf("conductor"), scale=0.05)),
        bsdf("bumpmap", heights + bsdf("twosided", bsdf("conductor")), scale=0.05),
        bsdf("twosided", bsdf("normalmap", bsdf("conductor"), normalmap=TILTED, **plain)),
        bsdf("normalmap", bsdf("twosided", bsdf("conductor")), normalmap=TILTED, **plain),
    ]
    places = ['<rotate z="1" angle="30"/>', '<scale x="-1"/>', '<scale y="-1" z="1"/>']
    for material, inner, outer, is_flipped in itertools.product(
        nestings, places, places, [False, True]
    ):
        if kind == "sphere" and is_flipped != ("scale" in inner) and "normalmap" in material:
            continue  # It is inside out, which is refused.
        if kind == "cylinder" and is_flipped:
            continue
        ends = {"p0": [-1, -1, 0], "p1": [1, 1, 0]} if kind == "cylinder" else {}
        group = shape(kind, material, to_world=inner, flip_normals=is_flipped, **ends)
        body = shape("shapegroup", group, id="g") + shape(
            "instance", '<ref id="g"/>', to_world=outer
        )
        (folder / "scene.xml").write_text(f'<scene version="3.0.0">{body}</scene>')
        ours = gt.load(folder / "scene.xml")
        with runtime.using(runtime.SCALAR, 1):
            theirs = mi.load_file(str(folder / "scene.xml"), parallel=False)
            for z in (4, -4):
                origin, direction = (0.3, 0.2, z), (0, 0, -z / 4)
                hit = theirs.ray_intersect(mi.Ray3f(origin, direction))
                sample, weight = hit.bsdf().sample(mi.BSDFContext(), hit, 0.5, (0.5, 0.5))
                if "bumpmap" in material and "scale" in inner and not any(weight):
                    continue  # Mitsuba turns a mirrored face black under a bump map.
                half = np.array(hit.to_world(sample.wo)) - direction
                normal = ours.intersect(origin, direction).shading_normal
                assert normal == pytest.approx(half / np.linalg.norm(half), abs=1e-3), body


def gridvolume(name, **properties):
    return tag("volume", "gridvolume", filename=f"{name}.vol", **properties)


def filled(holder="cube", kind="heterogeneous", inside="", **properties):
    medium = tag("medium", kind, inside, **properties)
    return shape(holder, bsdf("null"), interior=medium)


FILLING = '<scale value="2"/><translate value="-1"/>'
LEANING = '<translate value="-0.5"/><scale x="1.2" y="-0.9"/><rotate z="1" angle="35"/>'
GRIDS = {
    "smoke": filled(
        inside=tag("phase", "hg", g=0.5),
        sigma_t=gridvolume("grey", to_world=FILLING),
        albedo=(0.9, 0.6, 0.3),
        scale=10.0,
    ),
    "a leaning grid, clamped in the box around it": filled(
        sigma_t=gridvolume("grey", to_world=LEANING), albedo=0.3, scale=20.0
    ),
    "colours, nearest, in the file's box": filled(
        "sphere",
        sigma_t=gridvolume("colors", filter_type="nearest", use_grid_bbox=True, to_world=MIRROR),
        scale=1.5,
    ),
    "tiles": filled(
        sigma_t=gridvolume("grey", to_world=LEANING, wrap_mode="repeat"),
        albedo=gridvolume("colors", to_world='<scale value="0.7"/>', wrap_mode="mirror"),
        scale=20.0,
    ),
    "a constant, which ends at its cube": filled(sigma_t=5.0, albedo=0.2),
    "even, with an albedo grid": filled(
        "sphere", "homogeneous", sigma_t=3.0, albedo=gridvolume("colors", to_world=FILLING)
    ),
    "in an instance": shape(
        "shapegroup",
        filled("sphere", sigma_t=gridvolume("grey", to_world=FILLING), scale=9.0),
        id="g",
    )
    + shape("instance", '<ref id="g"/>', to_world='<translate x="0.5"/>'),
}


@pytest.mark.parametrize("name", GRIDS)
def test_each_grid_means_what_it_means_to_mitsuba(name, tmp_path):
    (tmp_path / "grey.vol").write_bytes(vol(wisps(0, (4, 5, 6))))
    colors = np.random.default_rng(0).random((2, 3, 4, 3))
    (tmp_path / "colors.vol").write_bytes(vol(colors, ((-0.9, -0.5, -1), (0.7, 1, 0.4))))
    lights = tag("emitter", "constant", radiance=(0.3, 0.3, 0.3))
    lights += tag("emitter", "directional", direction=[1, -2, -1], irradiance=(2, 2, 2))
    text = f'<scene version="3.0.0">{GRIDS[name]}{sensor(fov=35.0)}{FLOOR}{lights}</scene>'
    (tmp_path / "scene.xml").write_text(text)
    theirs = by_mitsuba(text, tmp_path, 256)
    ours = gt.render(gt.load(tmp_path / "scene.xml"), theirs.size, 128 * EFFORT, threads=1)
    assert_agrees_with_mitsuba(ours, theirs)


def test_named_conductors_have_mitsubas_indices():
    mi, _ = runtime.modules()
    with runtime.using(runtime.SCALAR, 1):
        for name in CONDUCTORS.keys() - {"none"}:
            found = mi.traverse(mi.load_dict({"type": "conductor", "material": name}))
            expected = [*found["eta.value"], *found["k.value"]]
            assert CONDUCTORS[name] == pytest.approx(expected, rel=1e-4, abs=1e-5)


def for_mitsuba_3(text):
    """A real scene's text at a small size, without what only Mitsuba 0.6 reads."""
    for old, new in (("1280", "64"), ("720", "36"), ("1024", "48")):
        text = text.replace(f'value="{old}"', f'value="{new}"')
    text = re.sub(r'<(float|boolean) name="(gamma|banner|extEta)"[^>]*>', "", text)
    text = re.sub(r'roughdiffuse(".*?)<float name="alpha"[^>]*>', r"diffuse\1", text, flags=re.S)
    return text.replace("trilinear", "bilinear")


def as_in_mitsuba_3(material):
    """It has no `roughdiffuse`, and takes the luminance of a mask that 0.6 applies by channel."""
    if isinstance(material, gt.OrenNayar):
        return material.replace(sigma=0)
    color = material.opacity_color
    if not isinstance(color, gt.Texture):
        return material
    luminance = color.replace(image=color.image @ (0.212671, 0.715160, 0.072169))
    return material.replace(opacity=luminance, opacity_color=1)


@pytest.mark.parametrize(
    ("name", "spp", "catches"),
    [
        ("cornell-box", 144, 0.03),
        ("veach-mis", 144, 0.1),
        ("veach-ajar", 144, 0.2),
        ("living-room", 144, 0.05),
    ],
)
def test_the_real_scenes_agree(data, name, spp, catches):
    path = data / "mitsuba" / name / "scene.xml"
    theirs = by_mitsuba(for_mitsuba_3(path.read_text("utf-8")), path.parent, spp)
    scene = gt.load(path).with_materials(as_in_mitsuba_3)
    ours = gt.render(scene, theirs.size, spp * EFFORT)
    assert_agrees_with_mitsuba(ours, theirs, catches=catches)


def test_the_cornell_box_matches_tungsten_in_every_cell(data):
    folder = data / "mitsuba" / "cornell-box"
    theirs = gt.read_image(folder / "TungstenRender.exr").reshape(8, 128, 8, 128, 3).mean((1, 3))
    scene = gt.load(folder / "scene.xml")
    pilot = gt.render(scene, (8, 8), 2**14, batch=256, seed=1)
    counts = ((pilot.stderr / pilot.mean).max(axis=2) / 0.002) ** 2 * pilot.spp * EFFORT
    ours = np.zeros((8, 8, 3))
    for (y, x), count in np.ndenumerate(counts):  # Enough samples for an error of 0.2% in each.
        cell = gt.render(scene, (8, 8), max(int(count), 2**14), crop=(x, y, 1, 1))
        ours[y, x] = cell.mean[0, 0]
    print(f"worst cell {np.abs(ours / theirs - 1).max():.2%}")
    assert np.abs(ours / theirs - 1).max() < 0.01
