"""A stopped `gtlab render` goes on from where it was."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest
from helpers.long_renders import CORNELL, ENVIRONMENT, assert_same
from platforms.marks import WINDOWS, needs_links, needs_sighup

import gtlab as gt
from gtlab.cli import main
from gtlab.truth.checkpoints.file import Checkpoint
from gtlab.truth.scheduling.progress import Progress

RENDER = ["render", "cornell", "--size=32x32", "--spp=256", "--threads=1"]
CLOSING = signal.SIGBREAK if WINDOWS else signal.SIGHUP


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def stopped(monkeypatch):
    """Runs a command, and sends it a signal twice over when its third piece is finished."""

    def run(words, number=signal.SIGINT):
        pieces = []

        def add(*_):
            pieces.append(1)
            for _ in range(2 * (len(pieces) == 3)):
                assert signal.getsignal(number) != signal.SIG_DFL  # That would end the tests.
                signal.raise_signal(number)

        with monkeypatch.context() as patch:
            patch.setattr(Progress, "add", add)
            return main(words)

    before = signal.signal(CLOSING, signal.SIG_DFL)
    yield run
    signal.signal(CLOSING, before)


def names():
    return sorted(path.name for path in Path().iterdir())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, CLOSING])
@pytest.mark.parametrize("more", [[], ["--force"], ["--checkpoint=cornell.exr.checkpoint"]])
def test_the_same_command_goes_on_after_a_signal(stopped, capsys, monkeypatch, number, more):
    assert stopped([*RENDER, *more], number) == 130
    assert "continues from cornell.exr.checkpoint" in capsys.readouterr().err
    assert names() == ["cornell.exr.checkpoint"]
    done = Checkpoint(names()[0], 0, 0).load().samples_done()
    counts = []
    with monkeypatch.context() as patch:
        patch.setattr(Progress, "add", lambda _, count: counts.append(count))
        assert main([*RENDER, *more]) == 0
    assert 0 < done == 32 * 32 * 256 - sum(counts)
    assert_same(gt.Estimate.load("cornell.exr"), gt.render(CORNELL, (32, 32), 256))
    assert len(names()) == 1 + ("checkpoint" in str(more))


@needs_sighup
def test_nohup_is_respected(stopped):
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    assert stopped(RENDER, signal.SIGHUP) == 0


def test_a_checkpoint_may_be_declined(stopped, capsys):
    assert stopped([*RENDER, "--no-checkpoint"]) == 130
    assert "nothing was saved" in capsys.readouterr().err
    assert not names()
    assert main([*RENDER, "--no-checkpoint"]) == 0
    assert names() == ["cornell.exr"]


@pytest.mark.parametrize("other", ["--spp=4", "--max-bounces=1"])
def test_another_render_takes_a_checkpoint_s_place_only_by_force(stopped, capsys, other):
    stopped(RENDER)
    before = Path("cornell.exr.checkpoint").read_bytes()
    assert main([*RENDER, other]) == 2
    assert "Pass --force" in capsys.readouterr().err
    assert Path("cornell.exr.checkpoint").read_bytes() == before
    assert main([*RENDER, other, "--force"]) == 0
    assert names() == ["cornell.exr"]


@needs_links
def test_an_old_output_stays_until_the_end_and_keeps_its_link_and_permissions(stopped):
    Path("store").mkdir()
    real = Path("store/real.exr")
    gt.render(CORNELL, (32, 32), 32).save(real)
    real.chmod(0o640)
    Path("a.exr").symlink_to(real)
    assert stopped([*RENDER, "--resume=a.exr"]) == 130
    assert gt.Estimate.load("a.exr").spp == 32
    assert main([*RENDER, "--resume=a.exr"]) == 0
    assert_same(gt.Estimate.load(real), gt.render(CORNELL, (32, 32), 256, batch=2))
    assert (Path("a.exr").is_symlink(), real.stat().st_mode & 0o777) == (True, 0o640)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce ulimit -v")
@pytest.mark.parametrize(("size", "kilobytes"), [("2500x2500", 1700000), ("8192x8192", 6000000)])
def test_lack_of_memory_is_one_line_before_the_render(size, kilobytes):
    script = f'ulimit -v {kilobytes}; exec "$0" -m gtlab render cornell --size {size} --spp {2**30}'
    environment = ENVIRONMENT | {"OPENBLAS_NUM_THREADS": "1"}  # Each would reserve addresses.
    done = subprocess.run(
        ["sh", "-c", script, sys.executable], env=environment, capture_output=True, timeout=120
    )
    assert (done.returncode, done.stderr.count(b"\n"), names()) == (2, 1, [])
    assert b"pixels need" in done.stderr
