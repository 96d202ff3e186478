import pytest

from gtlab.cli import main
from gtlab.truth import running


@pytest.mark.parametrize(
    ("options", "words"),
    [([], "nothing was saved"), (["--checkpoint=a.ck"], "continues from a.ck")],
)
def test_an_interrupt_says_what_is_kept(tmp_path, monkeypatch, capsys, options, words):
    def interrupted(*_, **__):
        raise running.Stopped if options else KeyboardInterrupt

    def run_with_checkpoint(*arguments):
        with pytest.raises(running.Stopped):
            true_run(*arguments)
        raise KeyboardInterrupt

    true_run = running.run_with_checkpoint
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(running, "fill", interrupted)
    monkeypatch.setattr(running, "run_with_checkpoint", run_with_checkpoint)
    assert main(["render", "cornell", "--size=8x8", "--spp=16", *options]) == 130
    assert words in capsys.readouterr().err
    assert (tmp_path / "a.ck").exists() == bool(options)
