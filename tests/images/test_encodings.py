import numpy as np
import pytest

import gtlab as gt
from gtlab.images.encodings import as_encoding

FORMS = [
    "linear",
    "srgb",
    "gamma:2.2",
    "stops:-1.5",
    "reinhard",
    "reinhard:4",
    "reinhard-luminance",
    "reinhard-luminance:4",
    "exposure:1e+3,reinhard,srgb",
]


@pytest.mark.parametrize(
    ("form", "linear", "stored"),
    [
        ("srgb", 0.215861, 128 / 255),
        ("srgb", 0.003035, 10 / 255),
        ("gamma:2", 0.25, 0.5),
        ("stops:2", 0.1, 0.4),
        ("reinhard", 3, 0.75),
        ("reinhard:4", 4, 1),
        ("exposure:2,reinhard", 0.5, 0.5),
        ("reinhard+exposure:2", 0.5, 2 / 3),
    ],
)
def test_encodings_give_their_known_values(form, linear, stored):
    assert as_encoding(form).encode(linear) == pytest.approx(stored, rel=2e-4)


def test_reinhard_on_luminance_keeps_the_hue():
    stored = gt.Reinhard(luminance=True).encode([0, 2, 0])
    assert stored == pytest.approx([0, 2 / (1 + 2 * 0.7152), 0])


@pytest.mark.parametrize("form", FORMS)
def test_decoding_undoes_encoding_and_the_short_form_names_it(form):
    encoding = as_encoding(form)
    linear = 10 ** np.random.default_rng(0).uniform(-5, 2, (200, 3))
    np.testing.assert_allclose(encoding.decode(encoding.encode(linear)), linear, rtol=1e-6)
    assert as_encoding(str(encoding)) == encoding


def test_objects_and_strings_mix():
    assert as_encoding([gt.Exposure(2), "Reinhard", gt.SRGB()]) == as_encoding(
        "exposure:2, reinhard, sRGB"
    )


@pytest.mark.parametrize("form", ["filmic", "gamma", "gamma:0", "srgb:2", "gamma:2,2", "", 2.2, []])
def test_an_unknown_encoding_is_refused(form):
    with pytest.raises(gt.Error, match=r"encoding must be|gamma must be"):
        as_encoding(form)


class Root(gt.Encoding):
    def __init__(self, degree):
        self.degree = degree

    def encode(self, linear):
        return linear ** (1 / self.degree)

    def decode(self, stored):
        return stored**self.degree


@pytest.mark.parametrize(
    ("encoding", "code"),
    [(Root(2), 102), ([gt.Exposure(4), Root(2)], 204), ([Root(2), "srgb"], 170)],
)
def test_a_subclass_with_encode_and_decode_works_alone_and_in_a_chain(tmp_path, encoding, code):
    truth = np.full((16, 16, 3), 0.16)
    gt.write_image(tmp_path / "a.png", truth, encoding)
    assert gt.read_image(tmp_path / "a.png", "linear") * 255 == pytest.approx(code)
    settings = {"encoding": encoding, "deterministic": True, "truth_deterministic": True}
    result = gt.compare(tmp_path / "a.png", truth, tolerance=0.03, **settings)
    assert result.verdict == "matches"
    assert gt.compare(tmp_path / "a.png", 0.9 * truth, **settings).verdict == "biased"
    assert "Root" in gt.report(result, path=tmp_path / "a.html").read_text("utf-8")
    assert "<img" in result._repr_html_()


def test_a_faulty_subclass_is_named():
    class OneWay(gt.Encoding):
        def encode(self, linear):
            return linear

    class Grey(OneWay):
        def decode(self, stored):
            return stored.mean(axis=-1)

    with pytest.raises(TypeError, match=r"OneWay.*decode"):
        OneWay()
    with pytest.raises(gt.ArgumentError, match=r"Grey turned shape \(2, 3\) into \(2,\)"):
        as_encoding(Grey()).decode(np.ones((2, 3)))
