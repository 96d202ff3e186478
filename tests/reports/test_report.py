import base64
import re
import zlib
from html.parser import HTMLParser

import numpy as np
import pytest
from matplotlib.figure import Figure

import gtlab as gt
from gtlab.evidence.certificate import Certificate, Check

NASTY = '</script><b onclick="x">$\\frac$ & 日本'
TRUTH = np.full((32, 48, 3), 0.25)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts, self.source = [], [], path.read_text(encoding="utf-8")
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture(scope="module")
def comparison():
    candidate = TRUTH.copy()
    candidate[16:, 32:] = (0.123456, 0.11, 0.13)
    candidate[:16, :16] = 0.3
    regions = {NASTY: (0, 0, 8, 8)}
    return gt.compare(candidate, TRUTH, regions, baseline=TRUTH * 1.1, deterministic=True)


@pytest.fixture(scope="module")
def sweep():
    def technique(scene, *, size, spp, seed):
        return gt.Timed(TRUTH + 0.1 / spp, 3.0 * spp)

    return gt.sweep(
        {NASTY: technique, "_b": technique}, gt.Scene(), TRUTH, (1, 2, 4), 2, metric="rmse"
    )


@pytest.fixture(scope="module")
def page(comparison, sweep, tmp_path_factory):
    floor = gt.Quad((-1, -1, 0), (2, 0, 0), (0, 2, 0), name=NASTY)
    scene = gt.Scene([floor], [gt.Sun((0, 0, 1), 1)], notes=[f"scene {NASTY}"])
    probes = gt.select_probes(scene, (48, 32), 2, truth=0.5)
    estimate = gt.render(scene, (8, 8), 16)
    path = tmp_path_factory.mktemp("report") / "report.html"
    results = comparison, {NASTY: sweep}, probes.check(TRUTH), estimate
    return Page(gt.report(*results, path=path, title=NASTY, notes=NASTY))


def test_only_a_browser_without_javascript_is_told_that_it_needs_it(page):
    notices = page.source.count("needs JavaScript")
    assert notices == page.source.count("<noscript>The viewer needs JavaScript.</noscript>") > 0


def test_names_and_notes_stay_text(page):
    assert not [tag for tag, attributes in page.tags if tag == "b" or "onclick" in attributes]
    assert page.texts.count(NASTY) >= 5
    assert page.texts.count(f"scene {NASTY}") == 2  # With the probes, and from the recipe.


def test_the_page_loads_nothing(page):
    links = [given[name] for _, given in page.tags for name in ("src", "href") if name in given]
    assert sum(link.startswith("data:image/png") for link in links) == 7
    assert all(link.startswith(("data:", "#")) for link in links)
    assert not re.search(r"https?:|url\(|@import", page.source)


def test_the_viewer_holds_the_linear_values(page, comparison):
    key = next(given["data-mean"] for _, given in page.tags if "data-mean" in given)
    packed = re.search(f'id="{key}">([^<]*)', page.source)[1]
    planes = np.frombuffer(zlib.decompress(base64.b64decode(packed)), np.uint8).reshape(
        3, 3, 32, 48
    )
    bits = sum(
        plane.astype(np.uint32) << shift for plane, shift in zip(planes, (24, 16, 8), strict=True)
    )
    values = bits.cumsum(axis=0, dtype=np.uint32).view(np.float32).transpose(1, 2, 0)
    assert np.allclose(values, comparison.candidate.mean, rtol=2e-5, atol=0)


def test_it_says_what_was_not_checked(page):
    assert "This report holds no certificate" in page.source
    assert "Every other pixel" in page.source


SKIPPED = Check("peer", "skipped", "Mitsuba is not installed", 0.002)


def certificate(*checks):
    return Certificate(gt.Scene().digest, "a build", checks, ("the BSDF",), ("the loader",), 1.0)


def test_a_skipped_check_never_reads_as_passed(tmp_path):
    page = Page(gt.report(certificate(SKIPPED), path=tmp_path / "a.html"))
    assert "badge good" not in page.source
    assert "0.20%" not in page.texts
    assert "peer: Mitsuba is not installed" in page.texts
    both = certificate(Check("furnace", "passed", "", 0.002), SKIPPED)
    page = Page(gt.report(both, path=tmp_path / "a.html"))
    assert "(1 passed, 1 skipped)" in page.source
    assert {"0.20%", "the BSDF", "the loader"} <= set(page.texts)


def test_a_certificate_does_not_vouch_for_another_scene(tmp_path):
    for scene, is_other in ((gt.Scene(), False), (gt.scenes.cornell_box(), True)):
        page = Page(gt.report(scene, certificate(SKIPPED), path=tmp_path / "a.html"))
        assert ("no certificate here" in page.source) == is_other


def test_a_failed_report_leaves_the_old_one(tmp_path):
    (path := tmp_path / "a.html").write_text("old")
    for results, message in (((), "at least one"), ((3,), "got 3"), (("b.html",), "path=")):
        with pytest.raises(gt.Error, match=message):
            gt.report(*results, path=path)
    with pytest.raises(gt.Error, match="suffix"):
        gt.report(gt.Scene(), path=tmp_path / "truth.exr")
    assert [file.read_text("utf-8") for file in tmp_path.iterdir()] == ["old"]


def test_a_figure_is_saved_in_each_format(sweep, tmp_path):
    figure = gt.figures.convergence(sweep)
    for kind, mark in (("png", b"\x89PNG"), ("pdf", b"/FontFile2"), ("svg", b"<svg")):
        gt.figures.save(figure, tmp_path / f"a.{kind}", dpi=30)
        assert mark in (tmp_path / f"a.{kind}").read_bytes()


def test_convergence_draws_the_measurements_into_given_axes(sweep):
    ax = Figure().add_subplot()
    assert gt.figures.convergence(sweep, against="seconds", ax=ax) is ax.figure
    assert np.allclose(ax.lines[0].get_xydata(), [(3, 0.1), (6, 0.05), (12, 0.025)])
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "log")
    assert ax.get_legend().get_texts()[1].get_text() == "_b"


def test_the_difference_is_red_where_too_bright_and_blue_where_too_dark(comparison):
    image = gt.figures.difference(comparison).axes[0].images[0]
    colours = image.to_rgba(image.get_array())
    assert colours[0, 0, 0] > colours[0, 0, 2] + 0.2
    assert colours[31, 47, 2] > colours[31, 47, 0] + 0.2
    assert image.get_extent() == [0, 48, 32, 0]


def test_the_biased_tiles_are_marked_where_they_are(comparison):
    dots = gt.figures.tiles(comparison).axes[0].collections[-1].get_offsets()
    assert dots.tolist() == [[8, 8], [40, 24]]


def test_the_first_crop_is_on_the_largest_difference(comparison):
    x, y = gt.figures.side_by_side(comparison).axes[0].child_axes[0].patches[0].get_xy()
    assert x >= 32
    assert y >= 16
    with pytest.raises(gt.Error, match="inside the 48×32 image"):
        gt.figures.side_by_side(comparison, crops=[(40, 0, 16, 16)])
