import json
import platform
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from scipy import ndimage
from synthetic import estimate, frames, kinds, picture

import gtlab as gt

IMAGE = picture()
TRUTH = estimate(IMAGE, 0, noise=0.02)
PATCH = np.s_[20:36, 28:44]  # Across four tiles.
# Where compilers fuse a multiply and an add, FLIP's exposures may differ in their last bit.
FLIP_ROUNDING = 0 if platform.machine() == "x86_64" else 1e-4


def changed(where, factor, image=IMAGE):
    image = image.copy()
    image[where] *= factor
    return image


def test_correct_frames_match_and_a_gain_is_measured():
    assert gt.compare(frames(IMAGE, 1), TRUTH).verdict == "matches"
    result = gt.compare(frames(1.03 * IMAGE, 1), TRUTH)
    low, high = result.frame.relative_interval
    assert result.verdict == "biased"
    assert (low < 0.03).all()
    assert (high > 0.03).all()
    assert (high - low < 0.008).all()
    assert "the frame is off by +" in result.reason


def test_a_bias_inside_the_tolerance_matches_but_is_significant():
    result = gt.compare(frames(1.005 * IMAGE, 1), TRUTH)
    assert (result.verdict, result.frame.significant) == ("matches", True)
    assert gt.compare(frames(1.005 * IMAGE, 1), TRUTH, tolerance=0.001).verdict == "biased"


def test_errors_that_cancel_in_the_mean_are_found_in_tiles():
    image = IMAGE.copy()
    image[:16, 32:48] += 0.04
    image[:16, 48:] -= 0.04
    result = gt.compare(frames(image, 1), TRUTH)
    assert (result.frame.verdict, result.verdict) == ("matches", "biased")
    assert np.argwhere(result.tiles.verdicts == "biased").tolist() == [[0, 2], [0, 3]]


def test_an_error_that_straddles_four_tiles_is_found():
    result = gt.compare(frames(changed(np.s_[8:24, 40:56], 1.08), 1), TRUTH)
    assert (np.abs(result.tiles.relative_bias) < 0.03).all()
    assert result.verdict == "biased"
    assert "tile at (40, 8)" in result.reason


def test_a_blur_that_keeps_the_tiles_means_is_not_a_match():
    stripes = IMAGE * (1 + 0.3 * np.sin(np.arange(64) * np.pi / 4))[:, None, None]
    truth = estimate(stripes, 0, noise=0.02)
    result = gt.compare(frames(IMAGE, 1), truth)
    assert result.verdict == "biased"
    assert result.frame.residual == pytest.approx(
        np.sqrt(np.mean((stripes - IMAGE) ** 2)), rel=0.02
    )
    assert "blur" in result.reason
    blurred = ndimage.gaussian_filter(IMAGE, (2, 2, 0))
    assert gt.compare(blurred, TRUTH).verdict != "matches"
    assert gt.compare(blurred, TRUTH, deterministic=True).verdict == "biased"


def test_noise_rmse_and_relative_mse_have_the_truths_variance_taken_off():
    result = gt.compare(frames(IMAGE + 0.01, 1, noise=0.2), estimate(IMAGE, 2, noise=0.2))
    variance = (0.2 * (IMAGE + 0.01)) ** 2 / 16
    assert result.frame.noise == pytest.approx(np.sqrt(variance.mean()), rel=0.02)
    assert result.rmse == pytest.approx(np.sqrt(variance.mean() + 1e-4), rel=0.05)
    assert result.frame.residual == pytest.approx(0.01, rel=0.15)
    expected = np.mean((variance + 1e-4) / (IMAGE**2 + 0.01))
    assert result.frame.relative_mse == pytest.approx(expected, rel=0.1)


def test_the_truths_own_error_widens_the_interval():
    noisy = estimate(IMAGE, 3, noise=1.5)
    result = gt.compare(IMAGE, noisy, deterministic=True)
    assert result.verdict == "inconclusive"
    assert result.needed.candidate_spp == 1
    assert result.needed.truth_spp > 16
    assert "the candidate as it is" in result.table()


def test_inconclusive_gives_a_sample_count_that_decides():
    result = gt.compare(frames(IMAGE, 1, noise=1.0), TRUTH)
    assert result.verdict == "inconclusive"
    assert result.needed.truth_spp == 16
    assert 32 < result.needed.candidate_spp <= 2048
    enough = frames(IMAGE, 2, noise=np.sqrt(16 / result.needed.candidate_spp))
    assert gt.compare(enough, TRUTH).verdict == "matches"


def test_no_variance_and_float_rounding_are_not_bias():
    image = changed(PATCH, 0)
    rounded = (image * (1 + 1e-6)).astype(np.float32)
    assert gt.compare(rounded, image, tolerance=0).verdict == "matches"
    assert gt.compare(np.zeros((5, 7, 3)), 0).verdict == "matches"
    assert gt.compare(np.full((1, 1, 3), 0.5), (0.5, 0.5, 0.5)).verdict == "matches"
    assert gt.compare(np.full((1, 1, 3), 0.5001), 0.5, tolerance=1e-5).verdict == "biased"
    assert gt.compare(np.full((9, 9, 3), 1e-9), 0).verdict == "biased"


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_the_unit_of_radiance_changes_nothing(scale):
    plain = gt.compare(frames(changed(PATCH, 1.1), 1), TRUTH)
    truth = estimate(scale * IMAGE, 0, noise=0.02)
    scaled = gt.compare(scale * frames(changed(PATCH, 1.1), 1), truth)
    np.testing.assert_array_equal(scaled.tiles.verdicts, plain.tiles.verdicts)
    np.testing.assert_allclose(scaled.frame.high, scale * plain.frame.high, rtol=1e-6)


@pytest.mark.parametrize("size", [(1, 1), (40, 1), (3, 5), (17, 33), (65, 49)])
@pytest.mark.parametrize("count", [1, 2, 19])
def test_any_size_and_number_of_frames_gives_the_plain_means(size, count):
    image = picture(*size)
    given = frames(image, 1, count)
    result = gt.compare(given, estimate(image, 0), baseline=image, tolerance=0)
    np.testing.assert_allclose(result.bias, (given.mean(0) - result.truth.mean).mean((0, 1)))
    assert result.tiles.pixels.sum() == size[0] * size[1]
    assert result.verdict == "inconclusive"
    json.dumps(result.to_dict(), allow_nan=False)


def test_one_frame_has_its_noise_estimated_and_says_so():
    result = gt.compare(frames(IMAGE, 1, 1, noise=0.5)[0], TRUTH, tolerance=0)
    assert result.verdict == "inconclusive"
    assert result.frame.noise == pytest.approx(0.5 * np.sqrt(np.mean(IMAGE**2)), rel=0.1)
    assert kinds(result.findings) == ["unseparated"]
    assert gt.compare(frames(1.2 * IMAGE, 1, 1, noise=0.5)[0], TRUTH).verdict == "biased"
    assert gt.compare(frames(IMAGE, 1, 1, noise=0.03)[0], TRUTH).verdict == "matches"


def test_a_plain_image_serves_as_the_truth_with_its_noise_estimated():
    noisy = frames(IMAGE, 5, 1, noise=0.5)[0]
    assert gt.compare(TRUTH, noisy, tolerance=0).verdict == "inconclusive"
    assert gt.compare(TRUTH, 1.2 * noisy).verdict == "biased"


def test_identical_frames_count_as_one():
    one = frames(IMAGE, 1, 1, noise=0.5)[0]
    result = gt.compare([one] * 8, TRUTH, tolerance=0)
    assert (result.verdict, result.candidate.count) == ("inconclusive", 1)
    assert "identical frames" in kinds(result.findings)


def test_two_frames_are_enough_for_a_gross_error():
    result = gt.compare(frames(1.1 * IMAGE, 1, 2), TRUTH)
    assert (result.verdict, kinds(result.findings)) == ("biased", ["few frames"])


def test_a_gain_that_varies_by_frame_is_noise_in_every_region():
    gains = np.random.default_rng(1).normal(1, 0.2, (16, 1, 1, 1))
    result = gt.compare(frames(IMAGE, 1) * gains, TRUTH, {"odd": (3, 5, 11, 9)})
    stderr = gains.std(ddof=1) / 4
    assert result.verdict == "inconclusive"
    for part in (result.frame, result.regions["odd"]):
        assert (part.relative_bias - part.relative_interval[0] > 4 * stderr).all()


def test_regions_have_their_own_means_and_tolerances():
    mask = np.zeros((64, 64), bool)
    mask[PATCH] = True
    given = frames(changed(PATCH, 1.1), 1)
    regions = {"patch": mask, "same": (28, 20, 16, 16), "clean": (1, 2, 21, 43)}
    result = gt.compare(given, TRUTH, regions, tolerance=0.012)
    assert [part.verdict for part in result.regions.values()] == ["biased", "biased", "matches"]
    expected = (given.mean(0) - TRUTH.mean)[PATCH].mean((0, 1))
    np.testing.assert_allclose(result.regions["patch"].bias, expected)
    np.testing.assert_allclose(result.regions["same"].high, result.regions["patch"].high)
    loose = gt.compare(given, TRUTH, {"patch": mask}, {"frame": 0.012, "patch": 0.2})
    assert loose.verdict == "matches"


def test_a_tolerance_may_be_a_percentage():
    assert gt.compare(1.04 * IMAGE, IMAGE, tolerance="5%").verdict == "matches"
    assert gt.compare(1.04 * IMAGE, IMAGE, tolerance="3%").verdict == "biased"
    assert gt.compare(2.4 * IMAGE, IMAGE, tolerance="150%").verdict == "matches"


def test_absolute_tolerance_adds_to_the_relative_one():
    assert gt.compare(frames(IMAGE + 0.01, 1), TRUTH).verdict == "biased"
    assert gt.compare(frames(IMAGE + 0.01, 1), TRUTH, absolute=0.012).verdict == "matches"


def test_ignored_pixels_add_neither_bias_nor_noise():
    given = frames(IMAGE, 1)
    given[:, 3:9, 5:11] *= np.random.default_rng(2).uniform(0, 900, (16, 1, 1, 1))
    given[0, 4, 6] = np.nan
    result = gt.compare(given, TRUTH, ignore=(5, 3, 6, 6))
    assert (result.verdict, result.frame.pixels, result.findings) == ("matches", 64 * 64 - 36, ())
    assert not result.difference[3:9, 5:11].any()


def test_an_empty_region_is_not_a_match():
    result = gt.compare(frames(IMAGE, 1), TRUTH, {"none": np.zeros((64, 64), bool)})
    assert (result.verdict, result.needed) == ("inconclusive", None)
    assert "no pixels" in str(result)


def test_max_rmse_tells_noise_from_error_that_stays():
    assert gt.compare(frames(IMAGE, 1), TRUTH, max_rmse=0.02).verdict == "matches"
    assert gt.compare(frames(IMAGE, 1), TRUTH, max_rmse=0.004).verdict == "inconclusive"
    grain = IMAGE * np.random.default_rng(3).choice([0.97, 1.03], (64, 64, 1))
    assert gt.compare(frames(grain, 1, noise=0.02), TRUTH).verdict == "matches"
    assert gt.compare(frames(grain, 1, noise=0.02), TRUTH, max_rmse=0.004).verdict == "biased"


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_a_pixel_that_is_not_finite_is_a_finding(value):
    given = frames(IMAGE, 1)
    given[3, 7, 9, 1] = value
    result = gt.compare(given, TRUTH)
    assert (result.verdict, result.frame.verdict) == ("biased", "matches")
    assert result.reason == "the candidate is NaN or infinite in 1 pixel, at (9, 7)"
    assert gt.compare(TRUTH, given).verdict == "inconclusive"
    assert gt.compare(np.full((8, 8, 3), value), 1).verdict == "biased"


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("a.png", None), ("a.png", "reinhard,gamma:2.2"), ("a.hdr", None), ("a.exr", None)],
)
def test_a_files_rounding_is_not_bias(tmp_path, name, encoding):
    gt.write_image(tmp_path / name, IMAGE, encoding)
    assert gt.compare(tmp_path / name, TRUTH, encoding=encoding).verdict == "matches"
    assert gt.compare(tmp_path / name, IMAGE, encoding=encoding, tolerance=0).verdict != "biased"
    assert gt.compare(tmp_path / name, IMAGE / 1.03, encoding=encoding).verdict == "biased"


def test_a_flat_areas_rounding_does_not_average_out():
    codes = np.full((64, 64, 3), 128, np.uint8)  # 0.215861, with 0.2140 to 0.2177 rounding to it.
    assert gt.compare(codes, 0.2142, tolerance=0.001).verdict == "inconclusive"
    assert gt.compare(codes, 0.2130, tolerance=0.001).verdict == "biased"


def test_clipped_pixels_are_lower_bounds(tmp_path):
    bright = changed(PATCH, 40)
    gt.write_image(tmp_path / "a.png", bright)
    result = gt.compare(tmp_path / "a.png", bright)
    assert (result.verdict, result.needed) == ("inconclusive", None)
    assert np.isinf(result.frame.high).all()
    assert [f.pixels for f in result.findings if f.kind == "clipped"] == [256]
    assert gt.compare(tmp_path / "a.png", bright, ignore="clipped").verdict == "matches"
    assert gt.compare(tmp_path / "a.png", IMAGE, ignore="clipped").verdict == "biased"


def test_worst_pixels_and_level_counts():
    codes = np.full((8, 16, 3), 100, np.uint8)
    truth = gt.SRGB().decode(codes / 255)
    codes[2, 3, 0], codes[5, 9, 2], codes[6, 1] = 121, 97, 101
    result = gt.compare(codes, truth)
    assert result.levels == {0: 3, 1: 2, 2: 2, 3: 1, 5: 1, 10: 1, 20: 1}
    assert [(p.x, p.y) for p in result.too_bright[:2]] == [(3, 2), (1, 6)]
    assert (result.too_dark[0].x, result.too_dark[0].y) == (9, 5)
    red, blue = result.difference_picture(0.005)[[2, 5], [3, 9]].astype(int)
    assert red[0] > 2 * red[2]
    assert blue[2] > 2 * blue[0]


def test_a_part_darker_than_its_allowance_is_described_in_radiance():
    truth, dark = np.ones((32, 32, 3)), np.s_[:16, :16]
    truth[dark] = 0.0001
    result = gt.compare(changed(dark, 51, truth), truth, {"dark": (0, 0, 16, 16)}, absolute=0.002)
    assert "region 'dark' is off by +0.005 in" in result.reason
    assert "±0.002 is allowed" in result.reason
    (row,) = (row for row in result.table().splitlines() if row.split()[:1] == ["dark"])
    assert "%" not in row


@pytest.mark.parametrize("black_rows", [0, 50])
@pytest.mark.parametrize("where", [np.s_[55:60, 40:44], np.s_[-1, 0], np.s_[50:]])
def test_the_flip_map_is_the_librarys_wherever_the_images_differ(where, black_rows):
    truth = np.random.default_rng(0).pareto(2, (85, 80, 3)).astype("f4")
    truth[:black_rows] = 0
    candidate = changed(where, 4, truth)
    ours = gt.compare(candidate, truth).flip_map
    import flip_evaluator

    theirs = flip_evaluator.evaluate(truth, candidate, "HDR", applyMagma=False)[0][..., 0]
    assert theirs.max() > 0.05
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=FLIP_ROUNDING)


@pytest.mark.parametrize("seed", range(4))
def test_the_flip_map_is_the_librarys_where_bright_parts_are_skipped(seed):
    import flip_evaluator

    random = np.random.default_rng(seed)
    truth, candidate = np.zeros((2, 130, 110, 3), "f4")
    for _ in range(9):
        y, x = random.integers(-5, (125, 105))
        spot, level = np.s_[max(y, 0) : y + 12, max(x, 0) : x + 12], 10 ** random.uniform(-7, 1)
        for image in (truth, candidate):
            image[spot] = level * random.integers(0, 4, image[spot].shape)
    truth[0, 0] = 1
    ours = gt.compare(candidate, truth).flip_map
    theirs = flip_evaluator.evaluate(truth, candidate, "HDR", applyMagma=False)[0][..., 0]
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=FLIP_ROUNDING)


def test_flip_sees_a_candidate_that_is_bright_enough_to_overflow():
    assert gt.compare(1e25 * IMAGE, IMAGE).flip == gt.compare(1e6 * IMAGE, IMAGE).flip > 0.5


def test_flip_leaves_the_environment_as_it_was():
    program = (
        "import os, numpy, gtlab; before = dict(os.environ);"
        "assert gtlab.compare(numpy.ones((8, 8, 3)), 2).flip > 0; assert os.environ == before"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_flip_is_the_librarys_and_survives_black_images():
    import flip_evaluator

    theirs = flip_evaluator.evaluate(IMAGE.astype("f4"), (1.3 * IMAGE).astype("f4"), "HDR")[1]
    assert gt.compare(1.3 * IMAGE, IMAGE).flip == pytest.approx(theirs, rel=1e-3)
    mostly_black = changed(np.s_[4:], 0) * 1e5
    assert gt.compare(mostly_black, mostly_black).flip == 0
    assert gt.compare(IMAGE, 0).flip > 0.3
    assert gt.compare(1.3e-9 * IMAGE, 1e-9 * IMAGE).flip == pytest.approx(theirs, rel=1e-3)


def test_the_notebook_form_keeps_names_as_text():
    page = gt.compare(IMAGE, TRUTH, {"<script>": (0, 0, 9, 9)})._repr_html_()
    assert "<script>" not in page
    assert "&lt;script&gt;" in page
    assert page.count("data:image/png") == 3


def test_memory_does_not_grow_with_the_number_of_frames():
    def peak(count):
        tracemalloc.start()
        gt.compare((frames(IMAGE, seed, 1)[0] for seed in range(count)), TRUTH)
        highest = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return highest

    assert peak(200) < peak(20) + 2 * IMAGE.nbytes


@pytest.mark.parametrize(
    ("candidate", "options", "message"),
    [
        (IMAGE[:32], {}, "candidate is 64×32, but truth is 64×64"),
        ([IMAGE, IMAGE[:32]], {}, r"candidate\[1\] is 64×32"),
        ([], {}, "no frames"),
        (None, {}, "candidate must be an image"),
        (IMAGE.astype(int), {}, "dtype int64"),
        (IMAGE.transpose(2, 0, 1), {}, r"shape \(height, width, 3\)"),
        ("absent.exr", {}, "cannot read absent.exr"),
        (IMAGE, {"tolerance": -1}, "tolerance must be at least 0"),
        (IMAGE, {"tolerance": {"flor": 0.1}}, "'flor'"),
        (0 * IMAGE, {"tolerance": 5}, "tolerance 5 is ambiguous: write 0.05 or '5%'"),
        (0 * IMAGE, {"tolerance": {"frame": 1}}, "1 is ambiguous"),
        (IMAGE, {"tile_tolerance": 10}, "tile_tolerance 10 is ambiguous"),
        (IMAGE, {"tolerance": "nan%"}, "tolerance must be finite"),
        (IMAGE, {"tile": 24}, "multiple of 16"),
        (IMAGE, {"regions": {"a": (60, 0, 8, 8)}}, "region 'a'.* not inside"),
        (IMAGE, {"regions": {"a": np.ones((3, 3), bool)}}, r"shape \(64, 64\)"),
        (IMAGE, {"regions": ["lit"]}, "give scene="),
        (IMAGE, {"regions": {1: (0, 0, 8, 8)}}, "a region's name"),
        (IMAGE, {"ignore": np.ones((64, 64), bool)}, "whole image"),
        (TRUTH, {"deterministic": True}, "frames of candidate differ"),
        (TRUTH, {"encoding": "srgb"}, "is linear"),
    ],
)
def test_bad_arguments_are_named(candidate, options, message):
    with pytest.raises(gt.Error, match=message):
        gt.compare(candidate, TRUTH, **options)


def test_only_a_match_is_true_in_an_assert():
    assert gt.compare(frames(IMAGE, 1), TRUTH)
    assert not gt.compare(frames(2 * IMAGE, 1), TRUTH)
    unsure = gt.compare(frames(IMAGE, 1), TRUTH, tolerance=1e-5)
    assert (unsure.verdict, bool(unsure)) == ("inconclusive", False)


def test_8_bit_codes_are_not_averaged_as_radiance():
    with pytest.raises(gt.Error, match="stored codes"):
        gt.Estimate.from_frames(np.full((2, 4, 4, 3), 128, np.uint8))


@pytest.mark.parametrize(
    ("name", "here", "there"),
    [("crop", (0, 0, 4, 4), (4, 4, 4, 4)), ("pixels", [(0, 0), (4, 4)], [(4, 4), (0, 0)])],
)
def test_renders_of_different_pixels_are_not_compared(name, here, there):
    sky = gt.Scene(lights=[gt.Environment(1.0)])
    a, b, c = (
        gt.render(sky, (8, 8), 16, seed=seed, **{name: part})
        for seed, part in enumerate([here, here, there])
    )
    assert gt.compare(a, b)
    with pytest.raises(gt.Error, match="different pixels"):
        gt.compare(a, c)
    with pytest.raises(gt.Error, match="different pixels"):
        gt.compare(a, gt.render(sky, a.size, 16))


def test_rectangles_and_masks_need_no_names():
    mask = np.zeros(IMAGE.shape[:2], bool)
    mask[PATCH] = True
    result = gt.compare(frames(changed(PATCH, 1.5), 1), TRUTH, [(0, 0, 16, 16), mask])
    assert list(result.regions) == ["region 1", "region 2"]
    assert [part.verdict == "biased" for part in result.regions.values()] == [False, True]
    for alone in (mask, (28, 20, 16, 16)):
        assert (gt.compare(IMAGE, TRUTH, alone).masks["region 1"] == mask).all()


@pytest.mark.parametrize("gain", [1.003, 1.05])
def test_the_headline_and_the_table_name_the_same_channel(gain):
    # Blue is further off, but only red is steady enough to be shown wrong, or right.
    swing = np.array([1, -1] * 8)[:, None, None, None] * (0, 0, 0.3)
    blue = 1.002 if gain < 1.01 else 1.06
    result = gt.compare(
        gt.Estimate.from_frames(IMAGE * np.add(swing, (gain, 1, blue)), independent=True), TRUTH
    )
    headline, _, row, *_ = result.table().splitlines()
    words, cell = ("in blue", "% B") if gain < 1.01 else ("in red", "% R")
    assert headline.startswith(f"{result.verdict}: the frame")
    assert (words in headline, cell in row) == (True, True)


def test_an_image_can_be_an_exact_truth():
    stripes = IMAGE * (1 + 0.3 * (np.indices((64, 64)).sum(axis=0) % 2 - 0.5))[..., None]
    given = frames(IMAGE, 1)
    assert gt.compare(given, stripes).verdict != "biased"  # The stripes pass for its noise.
    result = gt.compare(given, stripes, truth_deterministic=True)
    assert (result.verdict, result.findings) == ("biased", ())
    assert gt.compare(given, IMAGE, truth_deterministic=True).verdict == "matches"
    assert gt.agreement(given, IMAGE, truth_deterministic=True)
    with pytest.raises(gt.Error, match="truth_deterministic=True, but the frames of truth differ"):
        gt.compare(IMAGE, TRUTH, truth_deterministic=True)


def test_a_list_of_renders_keeps_its_recipes():
    def render(seed, **part):
        return gt.render(gt.scenes.cornell_box(), (8, 8), 16, seed=seed, **part)

    assert "shared samples" in kinds(gt.compare([render(1), render(2)], render(2)).findings)
    assert "shared samples" not in kinds(gt.compare([render(1), render(3)], render(2)).findings)
    left = [render(seed, crop=(0, 0, 4, 8)) for seed in (1, 2)]
    with pytest.raises(gt.Error, match="different pixels"):
        gt.compare(left, render(3, crop=(4, 0, 4, 8)))
