"""Two libraries have no wheels for some platforms, where gtlab is installed without them."""

import sys

import pytest

import gtlab as gt


def test_without_flip_a_report_is_made_and_the_figure_names_the_package(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "flip_evaluator", None)
    truth = gt.render(gt.scenes.cornell_box(), (16, 16), 16)
    result = gt.compare(1.1 * truth.mean, truth)
    gt.report(result, path=tmp_path / "report.html")
    assert "not computed" in (tmp_path / "report.html").read_text(encoding="utf-8")
    with pytest.raises(gt.Error, match="pip install flip-evaluator"):
        _ = result.flip
