import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import gtlab as gt
from gtlab import _mesh_files

SQUARE = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\n"
MAPPED = SQUARE + "vt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nmtllib a.mtl\nusemtl m\nf 1/1 2/2 3/3 4/4\n"


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    folder = tmp_path_factory.mktemp("obj")
    texels = np.array([[[255, 0, 0, 255]], [[0, 0, 128, 51]]], np.uint8)
    Image.fromarray(texels).save(folder / "red top.png")

    def load(obj, mtl="", **options):
        (folder / "a.obj").write_bytes(obj if isinstance(obj, bytes) else obj.encode())
        (folder / "a.mtl").write_bytes(mtl.encode())
        return gt.load(folder / "a.obj", **options)

    return load


def corners(mesh, name="vertices"):
    return getattr(mesh, name)[mesh.faces]


def areas(mesh):
    a, b, c = corners(mesh).transpose(1, 0, 2)
    return np.cross(b - a, c - a) / 2


def polygon(points):
    vertices = "".join("v {} {} {}\n".format(*point) for point in points)
    return vertices + "f " + " ".join(str(i + 1) for i in range(len(points)))


@pytest.mark.parametrize(
    "text",
    [
        SQUARE + "f -4 -3 -2 -1",
        "f 1 2 3 4\n" + SQUARE,
        "\ufeff" + SQUARE.replace("\n", "\r\n") + "f 1 2 \\\r\n 3 4\r\n\x1a",
        SQUARE.replace("\n", " # C:\\\r") + "\tf\t1/ 2// 3 4#done",
        "v 9 9 9\nv 0 -0 0 1\nv +1. .0 0e5\nv 10E-1 1 0\nv 0 1 0\ns off\nf 2 3 4 5",
    ],
)
def test_every_spelling_gives_the_same_square(load, text):
    expected = [[[0, 0, 0], [1, 0, 0], [1, 1, 0]], [[0, 0, 0], [1, 1, 0], [0, 1, 0]]]
    (mesh,) = load(text).shapes
    assert corners(mesh).tolist() == expected
    assert mesh.bounds.tolist() == [[0, 0, 0], [1, 1, 0]]


@given(st.floats(-1e38, 1e38), st.sampled_from(["r", ".6f", ".3e", ".17g", ".60f", "+.15E"]))
def test_numbers_are_read_as_python_reads_them(number, form):
    text = repr(number) if form == "r" else format(number, form)
    assert np.frombuffer(_mesh_files.scan_obj(f"v {text} 0 0".encode())[0])[0] == float(text)


@given(st.lists(st.floats(0.05, 1), min_size=4, max_size=30), st.integers(0, 99))
def test_concave_polygons_are_covered_once(load, radii, seed):
    radii = np.array(radii)
    step = 2 * np.pi / len(radii)
    angles = step * np.arange(len(radii))
    axes = np.linalg.qr(np.random.default_rng(seed).normal(size=(3, 3)))[0]
    points = np.outer(radii * np.cos(angles), axes[0]) + np.outer(radii * np.sin(angles), axes[1])
    signed = areas(load(polygon(points.tolist())).shapes[0]) @ np.cross(axes[0], axes[1])
    assert signed.min() > -1e-12
    assert signed.sum() == pytest.approx(radii @ np.roll(radii, 1) * np.sin(step) / 2)


def test_a_polygon_with_a_bridged_hole_keeps_the_hole(load):
    outline = [(0, 0), (3, 0), (3, 3), (0, 3), (0, 0), (1, 1), (1, 2), (2, 2), (2, 1), (1, 1)]
    signed = areas(load(polygon([(x, y, 0) for x, y in outline])).shapes[0])[:, 2]
    assert signed.sum() == np.abs(signed).sum() == 8


def test_a_bent_quad_splits_from_its_first_corner(load):
    mesh = load(polygon([(0, 0, 0), (1, 0, 0.5), (1, 1, 0), (0, 1, 0.5)])).shapes[0]
    assert mesh.faces.tolist() == [[0, 1, 2], [0, 2, 3]]


def test_corners_index_each_attribute_separately_and_v_is_flipped(load):
    text = SQUARE + "vt .25 .125\nvt .5 1\nvn 0 1 0\nvn 1 0 0\nf 1/2/1 2/1/1 3/1/2\nf 1/1 3/1 4/2"
    (mesh,) = load(text).shapes
    assert corners(mesh, "uvs")[:, 0].tolist() == [[0.5, 0], [0.25, 0.875]]
    assert corners(mesh, "normals")[:, 2].tolist() == [[1, 0, 0], [0, 0, 1]]


def test_smoothing_groups_share_normals_and_others_do_not(load):
    roof = "v 0 1 0\nv 0 1 1\nv 1 0 0\nv -1 0 0\ns 1\nf 1 2 3\ns {}\nf 2 1 4"
    assert corners(load(roof.format(1)).shapes[0], "normals")[0, 0] == pytest.approx([0, 1, 0])
    for other in (2, "off"):
        normals = corners(load(roof.format(other)).shapes[0], "normals")
        assert normals[:, 0, 0] == pytest.approx([0.5**0.5, -(0.5**0.5)])


def test_smoothing_crosses_a_change_of_material(load):
    roof = "mtllib a.mtl\nv 0 1 0\nv 0 1 1\nv 1 0 0\nv -1 0 0\ns 1\nf 1 2 3\nusemtl m\nf 2 1 4"
    for mesh in load(roof, "newmtl m\nKd 1").shapes:
        assert corners(mesh, "normals")[0, 0] == pytest.approx([0, 1, 0])


@pytest.mark.parametrize("color", ["1 0 0.50196078", "255 0 128"])
def test_vertex_colours_are_srgb(load, color):
    (mesh,) = load(SQUARE.replace("\n", f" {color}\n") + "f 1 2 3").shapes
    assert mesh.colors[0] * mesh.material.albedo == pytest.approx([1, 0, 0.215861], abs=1e-6)


def test_a_lamp_drawn_twice_shines_once(load):
    obj = "mtllib a.mtl\nusemtl m\n" + SQUARE * 2 + "f 1 2 3 4\n"
    for twin, side in (("f 6 7 8 5", "front"), ("f 8 7 6 5", "both")):
        scene = load(obj + twin, "newmtl m\nKe 1 1 1")
        assert [(len(s.faces), s.emit_from) for s in scene.shapes] == [(2, side)]
        assert "counts once" in scene.notes[0]


@pytest.mark.parametrize(
    ("statements", "expected"),
    [
        ("Ka 1 1 1\nKd .1 .2 .3 # tan\nKs 0 0 0\nillum 2", gt.Diffuse((0.1, 0.2, 0.3))),
        ("kd .4\nKs 1 1 1\nillum 1", gt.Diffuse(0.4)),
        ("Kd .4\nKs .3\nNs 20", gt.Phong(0.4, 0.3, 20)),
        ("Kd .4\nd .25", gt.Diffuse(0.4, opacity=0.25)),
        ("Kd .4\nTr .25", gt.Diffuse(0.4, opacity=0.75)),
        ("Kd .4\nd 1\nTr 1", gt.Diffuse(0.4)),
        ("Kd .4\nTf 1 1 1\nillum 4", gt.Diffuse(0.4)),
        ("Kd 0\nKs .9\nillum 3", gt.Conductor(tint=0.9)),
        ("Kd 0\nKs .9\nillum 5", gt.Conductor(0.9)),
        ("Ks 1\nNi 1.4\nTf .9 .8 .7\nillum 7", gt.Dielectric(1.4, tint=(0.9, 0.8, 0.7))),
        ("Kd .25\nKs .375\nillum 3", gt.Mix(gt.Conductor(tint=0.5), gt.Diffuse(1), 0.25)),
        ("Kd .5 .25 0\nKs .25\nillum 5", gt.Mix(gt.Conductor(0.5), gt.Diffuse((1, 0.5, 0)), 0.5)),
        ("Ks .5\nNi 1.4\nTf .9 .8 .7\nillum 6", gt.Dielectric(1.4, tint=(0.9, 0.8, 0.7))),
        (
            "Kd .01\nKs .3\nNi 2\nTf .125\nillum 7",
            gt.Mix(gt.Dielectric(2, tint=0.875), gt.Diffuse(1), 0.01),
        ),
        ("Kd .4\nPr .3\nPm 1\nPc 0\nPcr .03", gt.MetallicRoughness(0.4, 1, 0.3)),
    ],
)
def test_materials_follow_the_documented_table(load, statements, expected):
    assert load(MAPPED, f"newmtl m\n{statements}").materials == [expected.replace(name="m")]


@pytest.mark.parametrize(
    ("statements", "name"),
    [
        ("Kd .8\nKs .5\nillum 3", "phong"),
        ("Kd .4\nKs .3\nillum 4", "phong"),
        ("Kd .8\nNi 1.5\nillum 7", "glass"),
        ("Kd 0\nNi 1.5\nd .5\nillum 7", "glass"),
    ],
)
def test_mirrors_and_glasses_that_writers_differ_on_are_items(load, statements, name):
    with pytest.raises(gt.Error) as caught:
        load(MAPPED, f"newmtl m\n{statements}")
    assert [problem.accept for problem in caught.value.problems] == [name]


def test_a_textured_mirror_that_would_gain_energy_is_scaled(load):
    scene = load(MAPPED, "newmtl m\nKd .5\nmap_Kd red top.png\nKs 1\nillum 3")
    albedo = scene.intersect((0.5, 0.75, 1), (0, 0, -1)).albedo
    np.testing.assert_allclose(albedo, np.multiply((1.5, 1, 1), 0.99 / 1.5), rtol=1e-5)


def test_a_bump_map_can_be_read_as_heights(load):
    mtl = "newmtl m\nKd .5\nbump -bm .02 -imfchan r red top.png"
    (material,) = load(MAPPED, mtl, accept="bump-as-heights").materials
    assert (material.bump_scale, material.bump_map.image.ravel().tolist()) == (0.02, [1, 0])


def test_names_may_hold_spaces_and_hashes(load):
    mtl = "newmtl Matière #1\nKd .1\nnewmtl Matière #2\nKd .2"
    scene = load(MAPPED.replace("usemtl m", "o chair leg\nusemtl Matière #2"), mtl)
    assert (scene.shapes[0].name, scene.materials[0].albedo[0]) == ("chair leg", 0.2)


def test_maps_are_decoded_scaled_and_placed(load):
    mtl = "newmtl m\nKd .5\nmap_Kd -s 2 4 -o 0 .25 -clamp on red top.png\nmap_d .\\Red Top.PNG"
    (material,) = load(MAPPED, mtl).materials
    assert material.albedo.highest == pytest.approx([0.5, 0, 0.5 * 0.215861], abs=1e-6)
    assert material.albedo.wrap == ("clamp", "clamp")
    # The file's (0.25, 0.125) goes to (0.5, 0.75). Both have their v flipped here.
    assert material.albedo.transform @ (0.25, 0.875, 1) == pytest.approx([0.5, 0.25])
    assert material.opacity.image.ravel() == pytest.approx([1, 0.2])


def test_a_texture_stands_upright(load):
    scene = load(MAPPED, "newmtl m\nmap_Kd red top.png")
    albedo = scene.intersect([(0.5, 0.75, 1), (0.5, 0.25, 1)], (0, 0, -1)).albedo
    np.testing.assert_allclose(albedo, [[1, 0, 0], [0, 0, 0.215861]], atol=1e-5)


def test_one_error_lists_all_that_cannot_be_rendered(load):
    obj = MAPPED + "usemtl lost\nf 1 2 3\nusemtl hot\nf 1 2 3\nsurf 0 1 0 1 1 2 3 4\n"
    mtl = "newmtl m\nKd .5\nKe 3\nmap_Kd gone.png\nbump red top.png\nPs 1\nnewmtl hot\nKd 2 2 2"
    with pytest.raises(gt.Error) as caught:
        load(obj, mtl)
    message = str(caught.value)
    assert "\n" not in message
    for item in ("free-form", "gone.png", "bump", "'ps'", "'lost'", "'hot'"):
        assert item in message
    names = {problem.accept for problem in caught.value.problems}
    assert sum("accepted" in note for note in load(obj, mtl, accept=names).notes) == 6
    with pytest.raises(gt.Error, match=r"\(1\) material 'm': its bump [^(]*accept="):
        load(obj, mtl, accept=names - {"ignore-bump"})
    blue = gt.Diffuse((0, 0, 1))
    scene = load(
        obj, mtl, accept="skip-unknown", materials=dict.fromkeys(["m", "lost", "hot"], blue)
    )
    assert [m.albedo for m in scene.materials] == [(0, 0, 1)] * 3
    assert scene.shapes[0].emission == (3, 3, 3)
    assert sum("replaced" in note for note in scene.notes) == 3


def test_a_bump_map_is_a_normal_map_only_when_the_user_says_so(load):
    mtl = "newmtl m\nKd .5\nmap_Bump -bm 0.5 red top.png"
    assert load(MAPPED, mtl, accept="all").materials[0].normal_map is None
    (material,) = load(MAPPED, mtl, accept="bump-as-normals").materials
    assert (material.normal_scale, material.normal_map.image.max(axis=(0, 1))[2]) == (
        0.5,
        pytest.approx(128 / 255),
    )


def test_faces_without_a_material_are_grey_and_say_so(load):
    assert "grey" in load(SQUARE + "f 1 2 3").notes[0]
    scene = load(SQUARE + "f 1 2 3", materials={"default": gt.Diffuse(0.9)})
    assert scene.materials[0].albedo == (0.9, 0.9, 0.9)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"materials": {"typo": gt.Diffuse(1)}}, "no material 'typo': it has 'm'"),
        ({"materials": {"m": 0.5}}, "must be of type Material"),
        ({"camera": 0}, "no camera 0"),
        ({"time": 1}, "no option 'time'"),
    ],
)
def test_wrong_arguments_are_named(load, options, cause):
    with pytest.raises(gt.Error, match=cause):
        load(MAPPED, "newmtl m\nKd .5", **options)


@pytest.mark.parametrize(
    ("tail", "cause"),
    [
        ("f 1 2 5\n", "line 5.*index is out of range"),
        ("f 0 1 2", "line 5.*index is out of range"),
        ("f -5 1 2", "line 5.*index is out of range"),
        ("f 1 2 4294967299", "line 5.*index is out of range"),
        ("f 1/1 2/1 3/1", "texture coordinate index"),
        ("f 1 2", "at least 3"),
        ("f 1.0 2.0 3.0", "whole numbers"),
        ("v 1 nan 0", "line 5.*finite"),
        ("v 0,5 1,5 2,5", "line 5, 'v 0,5 1,5 2,5'"),
        ("v 1 2", "3 finite"),
        ("<html>\nf 1 2 3", "line 5.*not an OBJ statement"),
        ("", "no faces"),
    ],
)
def test_faults_name_their_line(load, tail, cause):
    with pytest.raises(gt.Error, match=f"a.obj: .*{cause}"):
        load(SQUARE + tail)


def test_utf16_is_named(load):
    with pytest.raises(gt.Error, match="UTF-16"):
        load(MAPPED.encode("utf-16"))


WORDS = st.sampled_from(
    [
        "\n",
        "\r",
        " ",
        "/",
        "\\",
        "#",
        "-",
        ".",
        "e",
        "1",
        "0",
        "-1",
        "7",
        "1e38",
        "1e999",
        "\x00",
        "é",
        "\nv ",
        "\nf ",
        "\nvn 0 0 0",
        "\ns 1",
        "\nusemtl ",
        "\nKe ",
        "\nKs 1",
        "\nd ",
        "\nillum ",
        "\nmap_Ke ",
        "-s ",
        "-mm ",
        "\nnewmtl m",
        "\nnorm -bm 1e9 red top.png",
    ]
)


@given(
    st.lists(st.tuples(st.integers(0, 200), st.integers(0, 3), WORDS), max_size=4), st.booleans()
)
def test_damaged_files_load_or_raise_a_gtlab_error(load, edits, in_obj):
    texts = ["newmtl m\nKd .5 .5 .5\nKs .1\nmap_Kd -s 1 2 red top.png\n", MAPPED]
    for place, length, word in edits:
        text = texts[in_obj]
        start = place % len(text)
        texts[in_obj] = text[:start] + word + text[start + length :]
    try:
        scene = load(*texts[::-1])
    except gt.Error as error:
        message = str(error)
    else:
        message = repr(scene)
    assert len(message.splitlines()) == 1


def test_the_cornell_boxes_load_or_name_the_cause(data):
    # Both glossy boxes use CornellBox-Glossy.mtl, which lacks their lamp's material.
    causes = {"Glossy": {"grey"}, "Glossy-Floor": {"grey"}}
    for path in data.glob("obj/CornellBox/*.obj"):
        expected = causes.get(path.stem.removeprefix("CornellBox-"), set())
        if expected:
            with pytest.raises(gt.Error) as caught:
                gt.load(path)
            assert {problem.accept for problem in caught.value.problems} == expected, path
        lines = [line.split() for line in path.read_text("utf-8").splitlines()]
        count = sum(len(words) - 3 for words in lines if words[:1] == ["f"])
        assert gt.load(path, accept=expected).triangle_count == count, path
