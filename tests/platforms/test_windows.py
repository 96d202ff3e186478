"""What Windows does in its own way: open files, wildcards, backslashes and DLLs."""

import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from helpers.long_renders import CORNELL, assert_same, render
from platforms.marks import only_on_windows

import gtlab as gt
from gtlab import atomic
from gtlab.cli import main

pytestmark = only_on_windows
RENDER = ["render", "cornell", "--size=16x16", "--spp=32"]


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_file_that_is_open_for_a_moment_is_replaced():
    gt.write_image("a.exr", np.zeros((2, 2, 3)))
    with Path("a.exr").open("rb") as scanner:
        closing = threading.Timer(0.5, scanner.close)
        closing.start()
        gt.write_image("a.exr", np.ones((2, 2, 3)))
        closing.join()
    assert gt.read_image("a.exr").min() == 1


@pytest.mark.parametrize(
    ("more", "kept"), [([], "a.exr.checkpoint"), (["--no-checkpoint"], "a.new1.exr")]
)
def test_a_render_whose_output_stays_open_in_a_viewer_is_not_lost(monkeypatch, capsys, more, kept):
    monkeypatch.setattr(atomic, "_PATIENCE", 0.1)
    gt.write_image("a.exr", np.zeros((2, 2, 3)))
    with Path("a.exr").open("rb"):
        assert main([*RENDER, "-o", "a.exr", *more]) == 2
    message = capsys.readouterr().err
    assert "another program has it open" in message
    assert f"The new render is in {kept}" in message
    assert sorted(path.name for path in Path().iterdir()) == ["a.exr", kept]
    assert_same(gt.Estimate.load(kept), gt.render(CORNELL, (16, 16), 32))


def test_commands_expand_wildcards():
    Path("run [1]").mkdir()
    for number in (1, 2):
        render(shard=(number, 2)).save(f"run [1]/part{number}.exr")
    assert main(["merge", r"run [1]\part*.exr", "-o", "all.exr"]) == 0
    assert_same(gt.Estimate.load("all.exr"), render())


def test_a_wildcard_that_matches_nothing_is_named(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["merge", "none*.exr", "-o", "all.exr"])
    assert "no file matches none*.exr" in capsys.readouterr().err


def test_a_name_with_a_colon_is_refused_before_the_render(capsys):
    assert main([*RENDER, f"--spp={2**40}", "-o", "truth 12:30.exr"]) == 2
    assert "may not hold :" in capsys.readouterr().err


def test_a_program_is_found_in_its_own_folder_and_its_crash_is_named():
    Path("engine").mkdir()
    Path("engine/run.bat").write_text("@exit -1073741819")
    with pytest.raises(gt.RenderError, match="status 0xC0000005"):
        gt.Program(r".\run.bat {output}", cwd="engine").frame((2, 2), 1, 0)


def test_a_command_line_keeps_its_backslashes():
    program = gt.Program(r'"C:\my engine\new.exe" --scene=..\scenes\a.glb \\share\b {output}')
    assert program.arguments[:3] == (
        r"C:\my engine\new.exe",
        r"--scene=..\scenes\a.glb",
        r"\\share\b",
    )


def test_a_recipe_names_the_system_and_the_processor():
    (build,) = render(spp=2).recipe.builds
    assert ", Windows " in build
    assert "Family" in build


@pytest.mark.parametrize("order", ["mitsuba, gtlab", "gtlab, mitsuba"])
def test_gtlab_and_mitsuba_each_use_their_own_embree(order):
    pytest.importorskip("mitsuba")
    script = f"""if True:
        import {order}
        balls = [gtlab.Sphere((3 * i, 0, 0), 1) for i in range(200)]
        print(float(gtlab.Scene(balls).intersect((30, 0, 5), (0, 0, -1)).distance))
        mitsuba.set_variant("scalar_rgb")
        scene = mitsuba.load_dict({{"type": "scene", "box": {{"type": "cube"}}}})
        print(scene.ray_intersect(mitsuba.Ray3f((0.1, 0.2, 5), (0, 0, -1))).t)
    """
    distances = subprocess.check_output([sys.executable, "-c", script]).split()
    assert list(map(float, distances[-2:])) == pytest.approx([4, 4])
