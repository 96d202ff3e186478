"""`certify` passes a true renderer, and fails one with a planted fault."""

import dataclasses
import json

import numpy as np
import pytest
from helpers.hard_light import GLASS, bulb, room, still_pool, window
from helpers.render_checks import stage

import gtlab as gt
from gtlab.evidence import certification, noise_checks
from gtlab.evidence.certificate import Certificate, Check
from gtlab.evidence.known_answers import FLOOR, above_floor
from gtlab.evidence.rivals import Rivals
from gtlab.peers import mitsuba
from gtlab.truth import rendering


def named(certificate, words):
    return next(check for check in certificate.checks if words in check.name)


@pytest.fixture
def scene_checks_only(monkeypatch):
    monkeypatch.setattr(
        certification.build_checks,
        "check_known_answers",
        lambda *_: Check("known answers", "skipped", "left out"),
    )
    return lambda scene: gt.certify(scene, (24, 24), 256, peers=[])


def test_the_cornell_box_passes_with_figures():
    certificate = gt.certify(gt.scenes.cornell_box(), (24, 24), 512, peers=[])
    assert [check.status for check in certificate.checks] == ["passed"] * 12
    assert 0 < named(certificate, "'light' agrees").sensitivity < 0.03
    assert "what the estimators share" in str(certificate)
    assert json.loads(json.dumps(certificate.to_dict()))["passed"]


def test_it_points_out_a_material_that_gains_energy_and_what_it_skipped(
    scene_checks_only, tmp_path
):
    certificate = scene_checks_only(gt.scenes.course(1))
    assert certificate.verdict != "failed"
    assert "'blue' reflects 1.10 times" in named(certificate, "energy").figure
    for check in (named(certificate, "energy"), named(certificate, "'bsdf'")):
        assert not check.passed
    assert any("'bsdf' cannot hit" in line for line in certificate.not_checked)
    gt.report(certificate, path=tmp_path / "report.html")
    assert "2 skipped" in (tmp_path / "report.html").read_text("utf-8")


def test_light_out_of_reach_fails(scene_checks_only):
    glass = gt.Sphere((0, 0.6, 0), 0.5, material=gt.Dielectric(1.5))
    certificate = scene_checks_only(stage(glass, lights=[gt.PointLight((1, 2, 1), 3, name="bulb")]))
    assert not certificate.passed
    assert "'bulb'" in named(certificate, "reach").figure


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda s: s | {"seed": 1} if s.get("estimator", "auto") == "auto" else s, "halve"),
        (
            lambda s: (
                s | {"max_bounces": 2} if "estimator" not in s and s["max_bounces"] is None else s
            ),
            "'light'",
        ),
    ],
    ids=["one seed", "a depth cap"],
)
def test_a_faulty_render_fails(scene_checks_only, monkeypatch, change, words):
    true_render = rendering.render

    def faulty(*arguments, **settings):
        image = true_render(*arguments, **change(settings))
        run = image.recipe.batches[0]._replace(seed=settings.get("seed", 0))
        return dataclasses.replace(image, recipe=dataclasses.replace(image.recipe, batches=(run,)))

    monkeypatch.setattr(rendering, "render", faulty)
    assert named(scene_checks_only(gt.scenes.cornell_box()), words).status == "failed"


@pytest.mark.skipif(not mitsuba.available(), reason="needs Mitsuba")
@pytest.mark.parametrize(("gain", "status"), [(1, "passed"), (1.02, "failed")])
def test_mitsubas_coarse_coat_is_no_alarm_but_a_bias_beside_it_is(gain, status):
    coat = gt.Plastic(1, 0.02, ior=3, specular=0)
    scene = above_floor(gt.Sun((0, 1, 0), 1), floor=FLOOR.replace(material=coat))
    truth = gt.render(scene.replace(lights=[gt.Sun((0, 1, 0), gain)]), (8, 8), 64)
    assert Rivals(scene, truth, np.ones((8, 8), bool), 1e-4).peer("mitsuba", 1).status == status


@pytest.mark.parametrize(
    ("index", "status"), [(1.05, "inconclusive"), (1.6, "inconclusive"), (5, "passed")]
)
def test_the_tail_check_knows_a_pareto_tail(index, status):
    rng = np.random.default_rng(0)
    parts = [
        gt.Estimate.from_frames(np.repeat(rng.pareto(index, (16, 48, 48, 1)), 3, 3))
        for _ in range(8)
    ]
    assert noise_checks.check_tails(parts).status == status


@pytest.mark.parametrize("status", ["passed", "failed", "inconclusive"])
def test_only_a_passed_certificate_is_true_in_an_assert(status):
    check = Check("a claim", status, "a figure")
    certificate = Certificate("", "", (Check("another", "passed", ""), check), (), (), 0.0)
    assert certificate.verdict == certificate.to_dict()["verdict"] == status
    assert bool(check) is bool(certificate) is certificate.passed is (status == "passed")


def test_a_black_image_is_looked_at_by_particles_and_stays_inconclusive(scene_checks_only):
    certificate = scene_checks_only(room(lights=[gt.PointLight((0, -1, 0), 1)]))
    assert certificate.verdict == "inconclusive"
    assert "INCONCLUSIVE" in str(certificate)
    assert named(certificate, "'particle'").status != "passed"
    assert named(certificate, "'light'").figure == "the image is black, and so is its own"


@pytest.mark.parametrize("scene", [window(), bulb(0.002)], ids=["window", "bulb"])
def test_hard_light_passes_by_way_of_particles(scene_checks_only, scene):
    certificate = scene_checks_only(scene)
    assert certificate.passed, certificate
    for words in ("vouched", "'particle'", "hard light"):
        assert named(certificate, words).passed
    for words in ("'simple'", "'light'", "'bsdf'"):
        assert named(certificate, words).status == "skipped"


def test_hard_light_that_no_rival_sees_is_inconclusive(scene_checks_only):
    certificate = scene_checks_only(still_pool())
    assert certificate.verdict == named(certificate, "hard light").status == "inconclusive"
    assert named(certificate, "another way").figure == "every one was skipped"


def test_a_truth_with_many_marks_is_inconclusive(scene_checks_only, monkeypatch):
    true_render = rendering.render
    monkeypatch.setattr(
        rendering, "render", lambda *a, **k: true_render(*a, **{"estimator": "mis"} | k)
    )
    certificate = scene_checks_only(window())
    assert certificate.verdict == named(certificate, "vouched").status == "inconclusive"


@pytest.mark.parametrize(("gain", "status"), [(1, "passed"), (1.1, "failed")])
def test_particles_catch_a_bias_in_hard_light(gain, status):
    truth = gt.render(window().replace(lights=[gt.Sun((0, 1, 0), gain, 0.53)]), (16, 16), 256)
    rivals = Rivals(window(), truth, np.ones((16, 16), bool), 1e-4)
    assert rivals.estimator("particle", 1).status == status
    assert rivals.hard_light().passed == (status == "passed")


def lamp_in_glass(gain=1):
    """In a room, with a mirror ball in view."""
    centre = (0.3, 2.6, 0.6)
    return room(
        gt.Sphere(centre, 0.005, material=gt.Diffuse(0), emission=6e4 * gain),
        gt.Sphere(centre, 0.1, material=GLASS),
        gt.Sphere((0, 0.2, -1), 0.2, material=gt.Conductor((1, 1, 1))),
    )


@pytest.mark.skipif(not mitsuba.available(), reason="needs Mitsuba")
@pytest.mark.parametrize(("gain", "status"), [(1, "passed"), (1.1, "failed")])
def test_mitsubas_ptracer_sees_what_its_path_tracer_misses(gain, status):
    truth = gt.render(lamp_in_glass(gain), (24, 24), 512)
    rivals = Rivals(lamp_in_glass(), truth, ~truth.unconverged, 1e-4)
    assert rivals.peer("mitsuba", 1).status == "skipped"
    assert rivals.ptracer(1).status == status


@pytest.mark.skipif(not mitsuba.available(), reason="needs Mitsuba")
def test_ptracer_takes_a_point_light_in_glass_but_no_parallel_view_or_sky_map():
    assert mitsuba.obstacles(bulb(0))
    assert not mitsuba.obstacles(bulb(0), integrator="ptracer")
    sky = gt.Environment(np.random.default_rng(0).random((4, 8, 3)), filter="linear")
    assert mitsuba.obstacles(room(lights=[sky]), integrator="ptracer") == [
        "ptracer cannot render an environment map"
    ]
    with pytest.raises(gt.SceneError, match="not a pinhole"):
        mitsuba.render(window(0), (8, 8), 16, integrator="ptracer")


def test_it_is_inconclusive_where_a_peer_raises(scene_checks_only, monkeypatch):
    def stop(*_, **__):
        raise gt.RenderError("out of memory")

    monkeypatch.setattr(mitsuba, "available", lambda: True)
    monkeypatch.setattr(mitsuba, "render", stop)
    certificate = gt.certify(gt.scenes.cornell_box(), (24, 24), 256)
    assert certificate.verdict == "inconclusive"
    assert "out of memory" in named(certificate, "Mitsuba").figure
