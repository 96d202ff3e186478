"""No command replaces a file that it read, or a render that is worth more than its own."""

import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers.long_renders import Inline, render
from platforms.marks import WINDOWS

import gtlab as gt
from gtlab.cli import main
from gtlab.cli.guard import Guard
from gtlab.truth import running

TINY = "--size 16x16 --spp 4"
GREY = np.full((16, 16, 3), 0.5)
CRATE = "mtllib crate.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nusemtl wood\nf 1/1 2/1 3/1\n"
SKY = '<emitter type="envmap"><string name="filename" value="sky.exr"/></emitter>'
TECHNIQUE = """
import json, pathlib, numpy as np, gtlab as gt
LEVEL = json.loads(pathlib.Path("settings.json").read_text("utf-8"))

def grey(scene, *, size, spp, seed):
    gt.write_image("scratch.exr", np.full((*size[::-1], 3), LEVEL))
    return gt.read_image("scratch.exr")
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(line, *more):
        return main([*line.split(), *more]), capsys.readouterr().err

    yield run
    sys.modules.pop("mine", None)


@pytest.fixture
def inputs(run):
    Path("shots").mkdir()
    for name in ("crate.png", "sky.exr", "cap.png", "mask.png", "depth.png", "shots/1spp.png"):
        gt.write_image(name, GREY)
    scene = '<scene version="3.0.0">{}</scene>'
    for name, text in {
        "crate.obj": CRATE,
        "crate.mtl": "newmtl wood\nmap_Kd crate.png\n",
        "sky.xml": scene.format(SKY),
        "room.xml": scene.format('<include filename="sky.xml"/><shape type="sphere"/>'),
        "cap.json": json.dumps({"encoding": "srgb"}),
        "shots/1spp.json": json.dumps({"encoding": "srgb"}),
        "settings.json": "0.5",
        "mine.py": TECHNIQUE,
    }.items():
        Path(name).write_text(text)
    (os.link if WINDOWS else os.symlink)("crate.png", "link.png")
    gt.select_probes(gt.scenes.cornell_box(), (16, 16), 1, window=1, truth=GREY).save("probes.json")


def files():
    return {p: p.read_bytes() for p in Path().rglob("*.*") if p.is_file() and p.suffix != ".pyc"}


def assert_refused_before_rendering(run, monkeypatch, line, words):
    before = files()
    with monkeypatch.context() as patch:
        patch.setattr(running, "fill", lambda *_, **__: pytest.fail("it rendered"))
        status, error = run(line)
    assert (status, words in error, "--force" in error) == (2, True, True), error
    assert files() == before
    assert run(line, "--force")[0] in (0, 1)
    assert any(files().get(path) != content for path, content in before.items())


@pytest.mark.parametrize(
    "line",
    [
        f"render crate.obj {TINY} --env 1 --png crate.png",
        f"render crate.obj {TINY} --env 1 --png shots/../link.png",
        f"render room.xml {TINY} -o sky.exr",
        f"render crate.obj {TINY} --env sky.exr -o sky.exr",
        "compare cap.png room.xml --spp 4 --save-truth sky.exr",
        "compare cap.png crate.obj --env 1 --spp 4 --difference crate.png",
        "compare cap.png sky.exr --region top=mask.png --tolerance 1% --difference mask.png",
        "probes cornell --count 1 --window 1 --truth sky.exr --check cap.png -o cap.json",
        "sweep sky.exr --captures mine shots -o shots/1spp.json",
        "sweep sky.exr --technique a mine:grey --scene cornell --spp 1 --seeds 2 -o settings.json",
    ],
)
def test_an_input_is_kept_however_it_came_to_be_read(run, inputs, monkeypatch, line):
    gt.write_image("mask.png", np.ones((16, 16)))
    assert_refused_before_rendering(run, monkeypatch, line, "one of the inputs")


def test_a_file_of_probes_and_a_program_s_argument_are_inputs(run, inputs):
    assert "one of the inputs" in run("probes probes.json -o probes.json")[1]
    line = "sweep sky.exr -o settings.json --program engine"
    assert "one of the inputs" in run(line, "engine settings.json {output}")[1]


def test_an_output_that_no_option_names_is_checked_too(run):
    gt.write_image("figure.png", GREY)
    with Guard(force=False).watching():
        gt.read_image("figure.png")
        with pytest.raises(gt.Error, match="one of the inputs"):
            gt.write_image("figure.png", 0 * GREY)
    assert gt.read_image("figure.png").min() > 0
    gt.write_image("figure.png", 0 * GREY)


def test_a_technique_may_reuse_a_file_of_its_own(run, inputs):
    line = "sweep sky.exr --technique a mine:grey --scene cornell --spp 1,2 --deterministic"
    for _ in range(2):
        assert run(line, "--checkpoint", "a.json", "-o", "a.json")[0] == 0


OVER_THE_TRUTH = [
    f"render cornell {TINY} -o truth.exr",
    "render cornell --size 16x16 --spp 64 --crop 0 0 8 8 -o truth.exr",
    "render cornell --size 16x16 --spp 64 --shard 1/2 -o truth.exr",
    "render cornell --size 16x16 --spp 8 --resume few.exr -o truth.exr",
    "compare cap.png cornell --spp 4 --save-truth truth.exr",
    "merge few.exr -o truth.exr",
    f"demo {TINY} -o .",
]


@pytest.mark.parametrize("line", OVER_THE_TRUTH)
def test_a_reference_with_more_samples_is_kept(run, monkeypatch, line):
    gt.write_image("cap.png", GREY)
    render(spp=64, size=(16, 16)).save("truth.exr")
    render(spp=4, size=(16, 16), max_bounces=None).save("few.exr")
    assert_refused_before_rendering(run, monkeypatch, line, "more samples (16×16, 64 a pixel)")


@pytest.mark.parametrize("line", [OVER_THE_TRUTH[i] for i in (0, 4, 5)])
def test_an_unfinished_checkpoint_is_kept(run, monkeypatch, line):
    gt.write_image("cap.png", GREY)
    render(spp=4).save("few.exr")
    with pytest.raises(gt.RenderError):
        render(checkpoint="truth.exr", executor=Inline(1))
    assert_refused_before_rendering(run, monkeypatch, line, "unfinished render")


@pytest.mark.parametrize("more", ["--spp 999", "--spp 999 --shard 2/3", "--spp 999 --pixel 1 1"])
def test_the_same_command_may_run_again_though_it_rounds_its_samples_up(run, more):
    for _ in range(2):
        assert run(f"render cornell --size 4x4 {more} -o a.exr") == (0, "")


def test_a_merge_may_replace_one_of_its_parts(run):
    for seed in (0, 1):
        render(spp=16, seed=seed).save(f"{seed}.exr")
    assert run("merge 0.exr 1.exr -o 0.exr") == (0, "")
    assert gt.Estimate.load("0.exr").spp == 32


def test_a_goal_that_ends_with_fewer_samples_loses_neither_render(run):
    render(spp=2048, size=(4, 4)).save("truth.exr")
    line = "render cornell --size 4x4 --max-bounces 1 --target-error 90% -o truth.exr"
    status, error = run(line)
    assert (status, "The new render is in truth.exr.checkpoint" in error) == (2, True)
    new = gt.Estimate.load("truth.exr.checkpoint")
    assert new.spp < gt.Estimate.load("truth.exr").spp == 2048
    assert run(line, "--force") == (0, "")
    assert gt.Estimate.load("truth.exr").seconds == new.seconds  # It was not rendered again.


def test_nor_does_it_without_a_checkpoint(run):
    render(spp=2048, size=(4, 4)).save("truth.exr")
    line = "render cornell --size 4x4 --max-bounces 1 --target-error 90% -o truth.exr"
    for name in ("truth.new1.exr", "truth.new2.exr"):
        status, error = run(line, "--no-checkpoint")
        assert (status, f"The new render is in {name}" in error) == (2, True)
        assert gt.Estimate.load(name).spp < gt.Estimate.load("truth.exr").spp == 2048


SWEEP = "sweep sky.exr --technique a mine:grey --scene cornell --seeds 2"


@pytest.mark.parametrize(
    "line",
    [
        f"{SWEEP} --spp 1 -o a.json",
        f"{SWEEP} --spp 1 --checkpoint b.json -o a.json",
        "probes cornell --count 1 --window 1 --truth sky.exr -o a.json",
    ],
)
def test_a_sweep_s_checkpoint_is_kept(run, inputs, monkeypatch, line):
    run(f"{SWEEP} --spp 1,2 --checkpoint a.json")
    assert_refused_before_rendering(run, monkeypatch, line, "checkpoint of a sweep")
    assert run(line)[0] != 2  # What took its place is an ordinary output.


def test_a_smaller_sweep_that_writes_to_its_checkpoint_keeps_the_other_cells(run, inputs):
    for more in ("--spp 1,2", "--spp 1 --metric rmse"):
        run(f"{SWEEP} {more} --checkpoint a.json -o a.json")
    saved = gt.Sweep.load("a.json")
    assert ([cell.spp for cell in saved.cells], saved.metric) == ([1, 2], "rmse")
