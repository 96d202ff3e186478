"""Unconverged pixels never show a bias, and never count towards a match."""

import dataclasses
import json
from pathlib import Path

import numpy as np
import pytest
from helpers.hard_light import UNDER_A_PANE, window

import gtlab as gt
from gtlab import testing
from gtlab.cli import main
from gtlab.images import marks

SIZE, CORNER = (32, 32), np.s_[:8, :8]
UNAUDITED = Path(__file__).parents[2] / "truth" / "audit" / "version_1_cornell.exr"
FLOOR = gt.Scene(
    [gt.Quad((-5, 0, -5), (0, 0, 10), (10, 0, 0), material=gt.Diffuse(0.5))],
    [gt.Environment(1)],
    gt.Camera.orthographic((0, 1, 0), (0, 0, 0), (0, 0, -1)),
)


def with_a_marked_corner(last_level=9, spp=64, seed=0):
    """The floor, whose value is 0.5, marked up to 2 ** `last_level` samples."""
    doubtful = np.zeros((4, 4, marks.LEVELS), bool)
    doubtful[0, 0, : last_level + 1] = True
    image = gt.render(FLOOR, SIZE, spp, seed=seed)
    recipe = dataclasses.replace(image.recipe, audit=marks.encode(doubtful))
    return dataclasses.replace(image, recipe=recipe)


def flat(corner=0.5, rest=0.5):
    image = np.full((32, 32, 3), rest)
    image[CORNER] = corner
    return image


def kinds(result):
    return {finding.kind: finding.pixels for finding in result.findings}


@pytest.fixture(scope="module")
def dark():
    return gt.render(window(), (16, 16), 16, estimator="mis", seed=1)


@pytest.mark.parametrize("ignore", [None, "unconverged"])
def test_a_dark_render_neither_blames_nor_matches_the_true_image(dark, ignore):
    true = gt.render(window(), (16, 16), 256)
    assert gt.compare(true, UNDER_A_PANE, tolerance=0.05).verdict == "matches"
    for pair in ((true, dark), (dark, true), (dark.mean, dark)):
        result = gt.compare(*pair, ignore=ignore)
        assert (result.verdict, kinds(result)["unconverged"]) == ("inconclusive", 256)
        assert "samples a pixel would clear them" in str(result)
        assert not result.blunders
        assert gt.agreement(*pair, ignore=ignore).verdict == "inconclusive"


@pytest.mark.parametrize("corner", [0.5, 50])
def test_a_few_marks_leave_open_only_the_parts_that_hold_them(corner):
    truth, regions = with_a_marked_corner(), {"near": (0, 0, 16, 16), "far": (16, 16, 16, 16)}
    result = gt.compare(flat(corner), truth, regions, deterministic=True)
    assert result.verdict == result.frame.verdict == "inconclusive"
    assert [part.verdict for part in result.regions.values()] == ["inconclusive", "matches"]
    assert result.tiles.verdicts.tolist() == [["inconclusive", "matches"], ["matches"] * 2]
    for words in ("64 pixels", "(0, 0) to (7, 7)", "1,024 samples", "'unconverged'", "which match"):
        assert words in result.reason
    assert result.needed.truth_spp == 1024
    assert result.to_dict()["truth"]["unconverged"] == 64
    rest = gt.compare(flat(corner), truth, deterministic=True, ignore="unconverged")
    assert (rest.verdict, kinds(rest)["left out"]) == ("matches", 64)
    assert gt.agreement(flat(corner), truth, allowance=1e-4).verdict == "inconclusive"
    assert gt.agreement(flat(corner), truth, allowance=1e-4, ignore="unconverged")


def test_a_bias_in_the_clear_pixels_is_still_a_bias():
    assert gt.compare(flat(rest=0.6), with_a_marked_corner()).verdict == "biased"
    assert gt.agreement(flat(rest=0.6), with_a_marked_corner()).verdict == "biased"


def test_the_advised_count_clears_the_marks_and_none_is_made_up():
    assert gt.compare(flat(), with_a_marked_corner(6, 64)).needed.truth_spp == 128
    assert gt.compare(flat(), with_a_marked_corner(6, 128)).verdict == "matches"
    result = gt.compare(flat(), with_a_marked_corner(marks.LEVELS - 1))
    assert result.needed is None
    assert "no count of samples" in result.reason


@pytest.mark.parametrize(("count", "verdict"), [(4, "inconclusive"), (8, "matches")])
def test_frames_are_marked_by_their_samples_together(count, verdict):
    frames = [with_a_marked_corner(6, 16, seed) for seed in range(count)]
    assert gt.compare(frames, 0.5).verdict == verdict


def test_an_unaudited_reference_is_used_and_says_so():
    truth = gt.Estimate.load(UNAUDITED)
    assert "unaudited" in kinds(result := gt.compare(2 * truth.mean + 1, truth))
    assert result.verdict == "biased"


def test_marks_in_a_baseline_fail_no_worse_unless_ignored(dark):
    options = {"baseline": with_a_marked_corner(), "report": False}
    with pytest.raises(AssertionError, match="the baseline is unconverged"):
        testing.assert_no_worse(flat(), 0.5, **options)
    testing.assert_no_worse(flat(), 0.5, ignore="unconverged", **options)
    with pytest.raises(AssertionError, match="the baseline is unconverged"):
        testing.assert_no_worse(dark.mean, 0.1, baseline=dark, ignore="unconverged", report=False)


def test_a_sweeps_errors_leave_out_the_truths_marks_and_say_so(dark):
    def technique(scene, *, size, spp, seed):
        return flat(corner=50, rest=0.501)

    result = gt.sweep(technique, FLOOR, with_a_marked_corner(), 1, 2, deterministic=True)
    assert result.verdict == "inconclusive"
    assert result.cells[0].rmse == pytest.approx(0.001, rel=0.05)
    assert any("leave out the truth's unconverged 64 pixels" in note for note in result.notes)
    with pytest.raises(gt.ArgumentError, match="no error can be measured"):
        gt.sweep(technique, window(), dark)


def test_a_sweep_measures_a_marked_technique_everywhere_but_does_not_call_it_biased():
    def blind(scene, *, size, spp, seed):
        return gt.render(scene, size, spp, seed=seed, estimator="bsdf")

    truth = np.full((8, 8, 3), UNDER_A_PANE)
    cell = gt.sweep(blind, window(), truth, 1, 2, truth_deterministic=True).cells[0]
    assert cell.verdict == "inconclusive"
    assert cell.rmse == pytest.approx(UNDER_A_PANE)


def test_probes_keep_off_marks(dark):
    truth = with_a_marked_corner()
    probes = gt.select_probes(FLOOR, SIZE, 64, window=1, truth=truth)
    assert not (probes.pixels < 8).all(axis=1).any()
    with pytest.raises(gt.Error, match="unconverged"):
        gt.select_probes(window(), (16, 16), window=1, truth=dark)
    everywhere = gt.select_probes(FLOOR, SIZE, 64, window=1, truth=0.5)
    inside = (everywhere.pixels < 8).all(axis=1)
    assert inside.any()
    assert everywhere.check(truth).statuses == tuple(np.where(inside, "inconclusive", "passed"))


def test_rendered_probes_keep_off_the_marks_of_their_own_renders(monkeypatch):
    from gtlab.probes import selection

    monkeypatch.setattr(selection, "render", lambda *a, **k: gt.render(*a, **k, estimator="mis"))
    with pytest.raises(gt.Error, match="unconverged"):
        gt.select_probes(window(), (16, 16), window=1)


def test_the_file_the_commands_and_the_report_show_the_marks(tmp_path, capsys):
    path, truth = tmp_path / "truth.exr", with_a_marked_corner()
    truth.save(path)
    assert np.array_equal(gt.read_image(path, layer="unconverged"), flat(1.0, 0.0))
    assert np.array_equal(gt.Estimate.load(path).unconverged, flat(1.0, 0.0)[..., 0])
    assert main(["info", str(path)]) == 0
    assert "1,024 samples a pixel would clear" in capsys.readouterr().out
    np.save(image := tmp_path / "image.npy", flat(50))
    command = ["compare", str(image), str(path), "--deterministic", "--json"]
    assert main(command) == 1
    assert json.loads(capsys.readouterr().out)["findings"][0]["kind"] == "unconverged"
    assert main([*command, "--ignore", "unconverged"]) == 0
    for result in (truth, gt.compare(flat(), truth)):
        page = Path(gt.report(result, path=tmp_path / "report.html")).read_text("utf-8")
        assert ">unconverged</button>" in page
        assert "(0, 0) to (7, 7)" in page


def test_a_report_of_nothing_but_marks_opens(dark, tmp_path):
    gt.report(gt.compare(dark.mean + 1, dark), path=tmp_path / "report.html")


def test_the_cache_warns_of_marks_and_replaces_an_unaudited_file(tmp_path):
    cache = testing.ReferenceCache(tmp_path)
    for _ in range(2):
        with pytest.warns(UserWarning, match="unconverged in 64 pixels"):
            cache(window(), (8, 8), 16, estimator="mis")
    next(tmp_path.glob("*.exr")).write_bytes(UNAUDITED.read_bytes())
    assert cache(window(), (8, 8), 16, estimator="mis", allow_unconverged=True).is_audited
