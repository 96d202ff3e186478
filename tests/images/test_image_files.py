import os
import struct
import subprocess
import sys

import numpy as np
import pytest
from helpers.image_files import chunk, png
from PIL import Image, ImageOps
from platforms.marks import needs_fork

import gtlab as gt
from gtlab.images.read import read_texels

PICTURE = np.random.default_rng(0).uniform(0.01, 0.99, (24, 40, 3))


def flat(*values):
    return np.full((2, 2, len(values)), values, np.float32).squeeze()


def test_radiance_1e5_survives_an_exr(tmp_path):
    gt.write_image(tmp_path / "a.exr", np.full((2, 2, 3), 1e5))
    assert (gt.read_image(tmp_path / "a.exr") == 100000).all()


def test_codes_are_srgb_unless_told(saved):
    path = saved("a.png", png(np.array([[[128], [10]]], np.uint8)))
    assert gt.read_image(path)[0, :, 1] == pytest.approx([0.215861, 0.003035], abs=1e-6)
    assert gt.read_image(path, "gamma:2.2")[0, 1, 1] == pytest.approx(0.000805, abs=1e-6)


def test_a_tone_curve_alone_does_not_say_how_codes_are_stored(saved):
    with pytest.raises(gt.Error, match="'reinhard,srgb'"):
        gt.read_image(saved("a.png", png(np.zeros((1, 1, 3), np.uint8))), "reinhard")


def test_a_16_bit_png_keeps_all_bits_and_is_not_premultiplied(saved):
    content = png(np.array([[[257, 30001, 65535, 1000]]], np.uint16))
    expected = np.array([257, 30001, 65535]) / 65535
    assert gt.read_image(saved("a.png", content), "linear")[0, 0] == pytest.approx(expected)
    values, table, _ = read_texels(content, "linear")
    assert table[values[0, 0]] == pytest.approx([*expected, 1000 / 65535])


@pytest.mark.parametrize(
    ("gamma", "linear"), [(100000, 128 / 255), (55556, 0.2892), (45455, 0.2159)]
)
def test_a_png_may_name_its_gamma_but_a_texture_ignores_it(saved, gamma, linear):
    content = png(np.full((1, 1, 3), 128, np.uint8), chunk(b"gAMA", struct.pack(">I", gamma)))
    assert gt.read_image(saved("a.png", content))[0, 0, 0] == pytest.approx(linear, abs=1e-4)
    values, table, _ = read_texels(content)
    assert table[values[0, 0, 0]] == pytest.approx(0.215861, abs=1e-6)


@pytest.mark.parametrize("suffix", ["png", "tif", "bmp", "tga", "ppm"])
@pytest.mark.parametrize("mode", ["RGB", "L", "RGBA", "P"])
def test_files_of_another_library_are_read_as_it_reads_them(tmp_path, suffix, mode):
    image = Image.fromarray((PICTURE * 255).astype(np.uint8))
    # PPM has no palette, and Pillow scales a TIFF's by 256 where the format has 257.
    image = image.convert("RGB" if mode == "P" and suffix in ("ppm", "tif") else mode)
    if mode == "RGBA":
        image.putalpha(100)
    image.save(path := tmp_path / f"é a.{suffix}")
    expected = np.array(image.convert("RGB")) / 255
    np.testing.assert_allclose(gt.read_image(path, "linear"), expected, atol=1e-6)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_jpeg_is_turned_as_viewers_turn_it(tmp_path, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray((PICTURE[..., 0] * 255).astype(np.uint8)).save(tmp_path / "a.jpg", exif=exif)
    with Image.open(tmp_path / "a.jpg") as image:
        expected = np.array(ImageOps.exif_transpose(image)) / 255
    capture = gt.read_capture(tmp_path / "a.jpg", "linear")
    np.testing.assert_allclose(capture.image[..., 0], expected, atol=1.1 / 255)
    assert capture.is_lossy


@pytest.mark.parametrize(("scale", "order"), [("-1.0", "<"), ("1.0", ">")])
def test_a_pfm_starts_at_the_bottom(saved, scale, order):
    path = saved("a.pfm", f"Pf\n1 2\n{scale}\n".encode() + struct.pack(f"{order}2f", 3, 7))
    assert gt.read_image(path)[:, 0, 0].tolist() == [7, 3]


@pytest.mark.parametrize(("rows", "expected"), [("-Y", [0.5, 1]), ("+Y", [1, 0.5])])
def test_a_radiance_header_is_honoured(saved, rows, expected):
    header = f"#?RADIANCE\nEXPOSURE=2\nFORMAT=32-bit_rle_rgbe\n\n{rows} 2 +X 1\n".encode()
    path = saved("a.hdr", header + bytes([128, 128, 128, 129, 128, 128, 128, 130]))
    assert gt.read_image(path)[:, 0, 0].tolist() == expected


@pytest.mark.parametrize("major", ["+X", "-X", "+Y", "-Y"])
@pytest.mark.parametrize("sign", "+-")
def test_radiance_scanlines_may_run_any_way(saved, major, sign):
    minor = sign + ("Y" if "X" in major else "X")
    sides = {"X": 3, "Y": 2}
    ways = [range(sides[axis])[:: int(f"{way}1")] for way, axis in (major, minor)]
    places = [{major[1]: a, minor[1]: b} for a in ways[0] for b in ways[1]]  # Y rises upwards.
    pixels = b"".join(bytes([128 + p["X"] + 10 * p["Y"], 128, 128, 136]) for p in places)
    header = (
        f"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n{major} {len(ways[0])} {minor} {len(ways[1])}\n"
    )
    path = saved("a.hdr", header.encode() + pixels)
    for image in (gt.read_image(path), read_texels(path).values):
        assert image[..., 0].tolist() == [[138, 139, 140], [128, 129, 130]]


@pytest.mark.parametrize("end", ["\r\n", " \n", "\n\n", " # a remark\n"])
@pytest.mark.parametrize(
    ("header", "pixels"),
    [("PF\n1 1\n-1.0", struct.pack("<3f", 0.5, 0.5, 0.5)), ("P6\n1 1\n255", b"\x80\x80\x80")],
)
def test_padding_after_a_netpbm_header_is_not_taken_for_pixels(saved, header, end, pixels):
    with pytest.raises(gt.FileError, match="its header ends in"):
        gt.read_image(saved("a.pfm", (header + end).encode() + pixels))


def test_a_radiance_file_that_text_mode_has_padded_is_refused(saved):
    header = b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 1 +X 2\n".replace(b"\n", b"\r\n")
    pixels = bytes([128, 10, 128, 129] * 2)
    assert gt.read_image(saved("a.hdr", header + pixels))[0, 1].tolist() == [1, 10 / 128, 1]
    with pytest.raises(gt.FileError, match="text mode"):
        gt.read_image(saved("a.hdr", header + pixels.replace(b"\n", b"\r\n")))


def test_a_first_pixel_may_look_like_padding(saved):
    path = saved("a.ppm", b"P6\r\n# a remark\r\n1 1\r\n255\n\n\r ")
    assert gt.read_image(path, "linear")[0, 0] * 255 == pytest.approx([10, 13, 32])


def test_npy_holds_floats_or_codes(tmp_path):
    np.save(tmp_path / "a.npy", PICTURE)
    assert (gt.read_image(tmp_path / "a.npy") == PICTURE).all()
    np.save(tmp_path / "a.npy", np.full((1, 1, 4), 128, np.uint8))
    assert gt.read_image(tmp_path / "a.npy")[0, 0] == pytest.approx([0.215861] * 3, abs=1e-6)
    for wrong in (PICTURE.transpose(2, 0, 1), np.ones((2, 2, 3), int), np.array([{}])):
        np.save(tmp_path / "a.npy", wrong)
        with pytest.raises(gt.Error, match=r"a\.npy"):
            gt.read_image(tmp_path / "a.npy")


def test_pixels_outside_the_data_window_are_missing(exr):
    values = np.arange(1, 17, dtype=np.float32).reshape(4, 4)
    corners = np.array([[2, 3], [5, 6], [0, 0], [7, 7]], np.int32)
    path = exr({"Y": values}, dataWindow=tuple(corners[:2]), displayWindow=tuple(corners[2:]))
    image = gt.read_image(path)
    assert image.shape == (8, 8, 3)
    assert (image[3:7, 2:6, 0] == values).all()
    assert np.isnan(image).sum() == 3 * 48


def test_layers_are_chosen_by_name_and_never_guessed(exr):
    path = exr(
        {"View.Diffuse": flat(1, 1, 1), "View.Gloss": flat(1, 2, 3), "View.Depth.Z": flat(9)}
    )
    with pytest.raises(gt.Error, match=r"'View.Depth', 'View.Diffuse', 'View.Gloss'"):
        gt.read_image(path)
    assert gt.read_image(path, layer="Gloss")[0, 0].tolist() == [1, 2, 3]
    assert gt.read_image(path, layer="View.Gloss.G")[0, 0].tolist() == [2, 2, 2]
    assert gt.read_image(path, layer="Depth")[0, 0].tolist() == [9, 9, 9]
    path = exr({"View.Albedo": flat(1, 1, 1), "View.Combined": flat(4, 5, 6, 1)})
    assert gt.read_image(path)[0, 0].tolist() == [4, 5, 6]


def test_mitsuba_s_xyz_is_a_colour_and_other_triples_are_not(exr):
    xyz = {"X": flat(0.4195207), "Y": flat(0.3203857), "Z": flat(0.1343285)}  # As it writes them.
    normals = {"nn.X": flat(0), "nn.Y": flat(1), "nn.Z": flat(0)}
    path = exr(xyz | normals, chromaticities=(1.0, 0.0, 0.0, 1.0, 0.0, 0.0, 1 / 3, 1 / 3))
    assert gt.read_image(path)[0, 0] == pytest.approx([0.8, 0.2, 0.1], abs=2e-4)
    assert gt.read_image(path, layer="nn")[0, 0].tolist() == [0, 1, 0]
    with pytest.raises(gt.FileError, match="no main picture"):
        gt.read_image(exr(xyz))
    assert gt.read_image(exr(xyz), layer="")[0, 0, 0] == pytest.approx(0.4195207)


def test_acescg_is_converted_with_its_white(exr):
    ap1 = (0.713, 0.293, 0.165, 0.830, 0.128, 0.044, 0.32168, 0.33767)
    for header in ({"chromaticities": ap1}, {"colorInteropID": "lin_ap1_scene"}):
        # The first column of the widely published ACEScg to linear sRGB matrix.
        red = gt.read_image(exr({"RGB": flat(1, 0, 0)}, **header))[0, 0]
        assert red == pytest.approx([1.70505, -0.13026, -0.02400], abs=1e-4)


@pytest.mark.parametrize(
    ("name", "mean"),
    [("studio", (0.46702, 0.55430, 0.62159)), ("sunset", (0.40057, 0.41301, 0.56993))],
)
def test_dwab_maps_have_their_known_means_and_load_as_lights(data, name, mean):
    path = data / "env" / f"blender_{name}.exr"
    assert gt.read_image(path).mean(axis=(0, 1), dtype=float) == pytest.approx(mean, abs=1e-5)
    assert gt.Environment(path).radiance.min() >= 0


@pytest.mark.parametrize(("name", "share"), [("XYZ", 0.002), ("Rec709_YC", 0.04)])
def test_other_colour_spaces_give_the_same_picture(data, name, share):
    image, expected = (gt.read_image(data / "exr" / f"{n}.exr") for n in (name, "Rec709"))
    assert np.abs(image - expected).mean() < share * expected.mean()
    assert image.mean(axis=(0, 1)) == pytest.approx(expected.mean(axis=(0, 1)), rel=0.005)


def test_every_real_image_is_read(data):
    for path in [*data.glob("exr/*.exr"), *data.glob("env/*.hdr")]:
        capture = gt.read_capture(path)
        assert capture.image.shape[2] == 3
        assert np.isfinite(capture.rounding).all(), path
    left = gt.read_image(data / "exr/multipart.0001.exr", layer="rgba_left")
    assert np.isfinite(left[..., 0]).sum() == 877 * 876
    assert gt.read_image(data / "env/kloppenheim_05_1k.hdr")[..., 1].max() == 78336


@pytest.mark.parametrize(
    ("name", "encoding", "bits"),
    [
        ("a.exr", None, 8),
        ("a.pfm", "exposure:3", 8),
        ("a.hdr", None, 8),
        ("a.png", None, 8),
        ("a.png", "gamma:2.2", 16),
        ("a.png", "exposure:9,reinhard,srgb", 8),
        ("a.png", "exposure:0.5,reinhard-luminance,srgb", 8),
    ],
)
def test_rounding_bounds_hold_and_are_tight(tmp_path, name, encoding, bits):
    gt.write_image(tmp_path / name, PICTURE, encoding, bits=bits)
    capture = gt.read_capture(tmp_path / name, encoding)
    assert 0.9 < (np.abs(capture.image - PICTURE) / capture.rounding).max() <= 1.01
    stderr = np.sqrt(
        np.mean(capture.rounding**2, dtype=float) / 3 / PICTURE.size
    )  # Of uniform errors.
    assert capture.image.mean(dtype=float) == pytest.approx(PICTURE.mean(), abs=4 * stderr, rel=0)


def test_written_files_are_read_alike_by_other_libraries(tmp_path):
    import OpenImageIO

    gt.write_image(tmp_path / "a.png", PICTURE, "linear")
    with Image.open(tmp_path / "a.png") as image:
        assert (np.array(image) == np.rint(255 * PICTURE)).all()
        assert image.info["gamma"] == 1
    values = np.array([[[0, 0, 0], [1e-45, 0, 0], [0.9999, 0.5, 0], [2.0**100, 0, 0]] * 3])
    gt.write_image(tmp_path / "a.hdr", values)
    read = OpenImageIO.ImageBuf(str(tmp_path / "a.hdr")).get_pixels()
    assert read[0, :4].tolist() == [[0, 0, 0], [0, 0, 0], [1, 0.5, 0], [2.0**100, 0, 0]]


def test_a_truncating_hdr_writer_is_allowed_for(tmp_path):
    import OpenImageIO

    OpenImageIO.ImageBuf(PICTURE.astype(np.float32)).write(str(tmp_path / "a.hdr"))
    capture = gt.read_capture(tmp_path / "a.hdr")
    missing = (PICTURE - capture.image).mean()
    assert missing > 0.002 * PICTURE.mean()
    assert missing == pytest.approx(capture.systematic.mean(), rel=0.05)


@pytest.mark.parametrize("encoding", ["srgb", "reinhard,srgb"])
def test_clipped_values_are_finite_lower_bounds(tmp_path, encoding):
    gt.write_image(tmp_path / "a.png", np.array([[[0.5, 1e4, 0]]]), encoding)
    capture = gt.read_capture(tmp_path / "a.png", encoding)
    assert capture.clipped[0, 0].tolist() == [False, True, False]
    assert 1 <= capture.image[0, 0, 1] < 1e4


@pytest.mark.parametrize("suffix", ["exr", "hdr", "pfm", "png", "jpg", "tif", "bmp", "tga", "npy"])
@pytest.mark.parametrize("share", [0, 0.01, 0.6, 0.95])
def test_a_truncated_image_is_refused(tmp_path, suffix, share):
    path = tmp_path / f"cut.{suffix}"
    if suffix == "npy":
        np.save(path, PICTURE)
    elif suffix in ("jpg", "tif", "bmp", "tga"):
        Image.fromarray((PICTURE * 255).astype(np.uint8)).save(
            path, quality=98 if suffix == "jpg" else None
        )
    else:
        gt.write_image(path, PICTURE)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(gt.Error, match=f"cannot read .*cut.{suffix}"):
        gt.read_image(path)


def test_a_huge_header_is_refused_before_decoding(saved):
    with pytest.raises(gt.Error, match="limits"):
        gt.read_image(saved("a.png", png(np.zeros((1, 70000, 1), np.uint8))))
    with pytest.raises(gt.Error, match=r"a\.png"):
        gt.read_image(saved("a.png", png(np.zeros((1, 1, 3), np.uint8), size=(16000, 16000))))


def test_a_non_ascii_folder_works_in_an_ascii_locale(tmp_path):
    (tmp_path / "é").mkdir()
    script = """if True:
        import sys, gtlab as gt
        for name in ("/a.exr", "/a.hdr"):
            gt.write_image(sys.argv[1] + name, [[0.5]])
            print(gt.read_image(sys.argv[1] + name).max())
    """
    locale = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path / "é"], env=locale)
    assert printed.split() == [b"0.5", b"0.5"]


@needs_fork
def test_a_forked_child_writes_and_reads_after_its_parent_has(tmp_path):
    script = """if True:
        import os, signal, sys, numpy as np, gtlab as gt
        def round_trips():
            for name in ("/a.exr", "/a.png"):
                gt.write_image(sys.argv[1] + name, np.ones((600, 600)))
                assert gt.read_image(sys.argv[1] + name).min() == 1
        round_trips()
        if not (child := os.fork()):
            signal.alarm(60)
            round_trips()
            os._exit(0)
        assert os.waitpid(child, 0)[1] == 0
        round_trips()
    """
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)


def test_a_failed_write_keeps_the_old_file(tmp_path):
    gt.write_image(tmp_path / "a.hdr", PICTURE)
    before = (tmp_path / "a.hdr").read_bytes()
    with pytest.raises(gt.Error, match="negative"):
        gt.write_image(tmp_path / "a.hdr", -PICTURE)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]
