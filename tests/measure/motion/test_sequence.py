"""Lag and flicker, on sequences whose history and noise are known."""

import json
import math

import numpy as np
import pytest
from helpers.synthetic import IMAGE, codes_of, estimate, frames, lit_from, panned, with_history

import gtlab as gt
from gtlab.images.encodings import as_encoding

COUNT = 14
MOTIONS = {
    "camera": np.array([panned(2 * k) for k in range(COUNT)]),
    "light": np.array([lit_from(8 + 2.5 * k) for k in range(COUNT)]),
    "switch": np.array([lit_from(20 if k < 4 else 40) for k in range(COUNT)]),
}


def noisy(images, seed, noise):
    return images * np.random.default_rng(seed).gamma(noise**-2, noise**2, (*images.shape[:3], 1))


@pytest.mark.parametrize("motion", MOTIONS)
@pytest.mark.parametrize(("weight", "lag"), [(0.5, 1), (0.9, 9)])
def test_a_history_buffer_gives_its_lag_despite_noise_on_both_sides(motion, weight, lag):
    light = MOTIONS[motion]
    result = gt.compare_sequence(with_history(noisy(light, 1, 0.3), weight), noisy(light, 2, 0.1))
    assert result.lag == pytest.approx(lag, rel=0.1)
    assert result.lag_interval[0] < lag < result.lag_interval[1] < result.lag + 0.2 * lag
    assert (result.verdict, len(result)) == ("biased", COUNT)


def test_the_lag_is_the_mean_age_whatever_holds_the_history():
    light = MOTIONS["camera"]
    late = {
        3: [light[max(k - 3, 0)] for k in range(COUNT)],
        -1: [panned(2 * k + 2) for k in range(COUNT)],
        1.5: [light[max(k - 3, 0) : k + 1].mean(axis=0) for k in range(COUNT)],
        4: with_history([panned(2 * k) for k in range(-9, COUNT)], 0.8)[9:],
    }
    for lag, shown in late.items():
        result = gt.compare_sequence(shown, light)
        assert (result.lag, result.flicker) == pytest.approx((lag, 0), abs=0.01)


def test_bias_rounding_and_later_noise_are_not_taken_for_lag():
    fade = np.array([lit_from(20) * (1 - 0.05 * k) + 0.1 for k in range(COUNT)])
    result = gt.compare_sequence(with_history(0.8 * fade + 0.2 * IMAGE[:48, :48], 0.75), fade)
    assert result.lag == pytest.approx(3, rel=0.01)
    light, agx = MOTIONS["camera"], as_encoding("agx,srgb")
    shown = [codes_of(x, agx) for x in noisy(np.array(with_history(light, 0.75)), 1, 0.05)]
    assert gt.compare_sequence(shown[:8], light[:8], encoding=agx).lag == pytest.approx(3, rel=0.1)


def test_right_frames_match_and_their_flicker_is_their_own_noise():
    light = MOTIONS["light"][:6]
    truths = [estimate(image, k, noise=0.12) for k, image in enumerate(light)]
    result = gt.compare_sequence(noisy(light, 9, 0.04), truths, tolerance="2%")
    assert result
    assert result.flicker == pytest.approx(0.04, rel=0.1)
    assert result.lag_interval[0] < 0 < result.lag_interval[1] < 0.1
    assert gt.compare_sequence(light, truths).flicker < 0.01
    assert gt.compare_sequence([truth.mean for truth in truths], truths).flicker < 1e-6


@pytest.mark.parametrize("truths", [IMAGE, [IMAGE] * 6, frames(IMAGE, 1, 6)])
def test_a_still_scene_has_flicker_but_no_lag(truths):
    result = gt.compare_sequence(frames(IMAGE, 2, 6, noise=0.2), truths)
    assert math.isnan(result.lag)
    assert result.flicker == pytest.approx(0.2, rel=0.1)
    assert "cannot be measured: the truths do not change" in str(result)
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["lag"] is None


def test_a_black_background_does_not_lower_the_flicker():
    lit = np.arange(IMAGE.shape[1])[:, None] >= IMAGE.shape[1] // 2
    result = gt.compare_sequence([f * lit for f in frames(IMAGE, 2, 6, noise=0.2)], IMAGE * lit)
    assert result.flicker == pytest.approx(0.2, rel=0.1)


def test_frozen_frames_have_no_lag_to_measure():
    light = MOTIONS["camera"][:6]
    result = gt.compare_sequence(frames(light[0], 1, 6), light)
    assert math.isnan(result.lag)
    assert "do not follow" in result.notes[0]


def test_each_region_has_its_own_lag_and_a_report_shows_them(tmp_path):
    light = MOTIONS["camera"][:8]
    shown = np.array(with_history(light, 0.8))
    shown[:, :24] = light[:, :24]
    regions = {"top": (0, 0, 48, 24), "bottom": (0, 24, 48, 24)}
    result = gt.compare_sequence(iter(shown), iter(light), regions=regions)
    assert [part.lag for part in result.regions.values()] == pytest.approx([0, 4], abs=0.01)
    assert "explains only" in result.notes[0]
    assert gt.compare_sequence(shown, light, ignore=regions["top"]).lag == pytest.approx(4)
    assert "4.00 to 4.00" in gt.report(result, path=tmp_path / "a.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("shown", "truths", "cause"),
    [
        ([IMAGE] * 3, [IMAGE] * 2, "3 in frames, 2 in truths"),
        ([IMAGE] * 3, iter([IMAGE] * 2), "truths has 2"),
        ([IMAGE], [IMAGE], "at least two"),
        (IMAGE, IMAGE, "list of images"),
        ([IMAGE, IMAGE[:9]], IMAGE, "frame 1: candidate is 64×9"),
        ([IMAGE, IMAGE[:9]], 1, "frame 1 is 64×9"),
    ],
)
def test_mistakes_are_named(shown, truths, cause):
    with pytest.raises(gt.ArgumentError, match=cause):
        gt.compare_sequence(shown, truths)
