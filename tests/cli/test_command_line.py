import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers.render_checks import assert_same_bits

import gtlab as gt
from gtlab.cli import main

TINY = ["--size", "12x8", "--spp", "32"]


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("triangle.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")


def test_render_writes_what_the_function_gives():
    assert (
        main(["render", "course:4", *TINY, "--seed", "3", "--max-bounces", "1", "--png", "a.png"])
        == 0
    )
    expected = gt.render(gt.scenes.course(4), (12, 8), 32, seed=3, max_bounces=1)
    assert_same_bits(gt.Estimate.load("course-4.exr"), expected)
    np.testing.assert_allclose(gt.read_image("a.png"), np.minimum(expected.mean, 1), atol=0.005)


def test_a_file_without_light_or_camera_needs_only_a_light(capsys):
    assert main(["render", "triangle.obj", *TINY]) == 2
    assert "--env" in capsys.readouterr().err
    assert main(["render", "triangle.obj", *TINY, "--env", "2"]) == 0
    assert gt.read_image("triangle.exr").min() < 1.9


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["render", "absent.obj"], "absent.obj"),
        (["render", "cornell", "--fov", "10"], "need --eye"),
        (["render", "cornell", "--up", "0", "0", "1"], "need --eye"),
        (["render", "room", "--sun-irradiance", "10"], "needs --sun"),
        (["render", "course:9"], "n must be from 0 to 7"),
        (["render", "cornell", "--size", "0x4"], "width"),
        (["render", "cornell", "-o", "no/folder.exr"], "cannot write"),
        (["render", "cornell", "--eye", "0", "1", "0", "--target", "0", "1", "0"], "same point"),
        (["certify", "triangle.obj"], "no light"),
    ],
)
def test_an_error_is_one_line_and_exit_2(arguments, words, capsys):
    assert main(arguments) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert words in line


def test_a_file_that_was_not_named_is_never_replaced():
    Path("cornell.exr").write_text("precious")
    assert main(["render", "cornell", *TINY]) == 2
    assert Path("cornell.exr").read_text("utf-8") == "precious"


def test_the_demo_finds_the_clamps_bias(capsys):
    assert main(["demo", "--size", "48x48", "--spp", "256"]) == 0
    assert "biased" in capsys.readouterr().out
    assert gt.read_image("gtlab-demo/demo.png").std() > 0.1


@pytest.mark.slow
def test_error_bars_cover_the_truth_as_often_as_they_claim():
    root = Path(__file__).parents[2]
    subprocess.run(
        [sys.executable, "-m", "experiments.error_bars", "--quick"], cwd=root, check=True
    )


@pytest.mark.parametrize("outputs", ["-o sky.exr", "--png sky.exr", "-o a.exr --png a.exr"])
def test_no_output_replaces_the_environment_or_the_reference(outputs):
    gt.write_image("sky.exr", np.ones((4, 8, 3)))
    assert main(["render", "cornell", *TINY, "--env", "sky.exr", *outputs.split()]) == 2
    assert gt.read_image("sky.exr").shape == (4, 8, 3)


@pytest.mark.parametrize(("faulty", "clamped"), [(-3, 0), (np.inf, 65504)])
def test_a_sky_with_faulty_texels_is_clamped_only_on_request(capsys, faulty, clamped):
    sky = np.ones((4, 8, 3))
    sky[1, 2] = faulty
    gt.write_image("sky.exr", sky)
    words = ["render", "triangle.obj", *TINY, "--env", "sky.exr"]
    assert main(words) == 2
    assert re.search("1 texel .* pass --env-clamp", capsys.readouterr().err)
    assert main([*words, "--env-clamp"]) == 0
    assert "were clamped" in capsys.readouterr().out
    sky[1, 2] = clamped
    expected = gt.render(gt.load("triangle.obj").replace(lights=[gt.Environment(sky)]), (12, 8), 32)
    assert (gt.Estimate.load("triangle.exr").mean == expected.mean).all()


def test_the_environment_may_be_a_colour():
    assert main(["render", "triangle.obj", *TINY, "--env", "1,2,3"]) == 0
    np.testing.assert_allclose(gt.read_image("triangle.exr")[0, 0], (1, 2, 3))


def test_a_saved_reference_is_resumed_by_its_path():
    assert main(["render", "cornell", *TINY, "-o", "a.exr"]) == 0
    assert main(["render", "cornell", "--size", "12x8", "--spp", "64", "--resume", "a.exr"]) == 0
    whole = gt.render(gt.scenes.cornell_box(), (12, 8), 64, batch=2)
    assert_same_bits(gt.Estimate.load("a.exr"), whole)
