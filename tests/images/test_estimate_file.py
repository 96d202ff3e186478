import pickle
from pathlib import Path

import numpy as np
import OpenEXR
import pytest

import gtlab as gt
from gtlab.images import estimate_file


def bits(estimate):
    sums = estimate.sums and [np.asarray(v).tobytes() for v in vars(estimate.sums).values()]
    arrays = [estimate.mean, estimate.stderr, *estimate.blocks, estimate.lower_bound]
    scalars = (estimate.count, estimate.spp, estimate.seconds, estimate.recipe)
    return [array.tobytes() for array in arrays], sums, scalars


def rendered(size=(19, 11), spp=32, **settings):
    return gt.render(gt.scenes.cornell_box(), size, spp, **settings)


def rewritten(path, change):
    file = OpenEXR.File(str(path), separate_channels=True)
    change(file.header(), file.channels())
    file.write(str(path))
    return path


@pytest.fixture
def path(tmp_path):
    rendered().save(tmp_path / "é truth.exr")
    return tmp_path / "é truth.exr"


@pytest.mark.parametrize("size", [(1, 1), (19, 11), (1, 9), (64, 40)])
def test_a_render_comes_back_bit_for_bit(tmp_path, size):
    estimate = rendered(size, seed=5, max_bounces=3)
    estimate.save(tmp_path / "a.exr")
    loaded = gt.Estimate.load(tmp_path / "a.exr")
    assert bits(loaded) == bits(estimate)
    assert bits(pickle.loads(pickle.dumps(loaded))) == bits(estimate)


@pytest.mark.parametrize("count", [1, 3, 20])
def test_frames_come_back_bit_for_bit(tmp_path, count):
    frames = np.random.default_rng(0).normal(size=(count, 9, 13, 3))
    estimate = gt.Estimate.from_frames(frames, spp=4, seconds=0.1)
    estimate.save(tmp_path / "a.exr")
    assert bits(gt.Estimate.load(tmp_path / "a.exr")) == bits(estimate)


def test_a_viewer_finds_the_mean_and_its_error(path):
    import OpenImageIO

    estimate = gt.Estimate.load(path)
    viewed = OpenImageIO.ImageBuf(str(path))
    assert viewed.nsubimages == 1
    assert viewed.spec().channelnames[:3] == ("R", "G", "B")
    assert (viewed.get_pixels()[..., :3] == estimate.mean.astype(np.float32)).all()
    assert (gt.read_image(path) == estimate.mean.astype(np.float32)).all()
    assert (gt.read_image(path, layer="stderr") == estimate.stderr.astype(np.float32)).all()


def test_a_version_1_file_stays_readable():
    estimate = gt.Estimate.load(Path(__file__).with_name("version_1.exr"))
    # A plane of albedo 0.5 under a sky of (1, 2, 4).
    assert (estimate.size, estimate.spp, estimate.recipe.seed) == ((12, 9), 64, 7)
    assert estimate.mean.mean(axis=(0, 1)) == pytest.approx([0.5, 1, 2], rel=0.01)
    assert estimate.frame_mean()[0] == pytest.approx([0.5, 1, 2], rel=0.01)


@pytest.mark.parametrize("channel", ["G", "stderr.R", "lower_bound.Y", "exact_squares2.B"])
def test_an_edited_pixel_is_noticed(path, channel):
    gt.Estimate.load(rewritten(path, lambda header, channels: None))

    def edit(header, channels):
        channels[channel].pixels[3, 4] += 1

    with pytest.raises(gt.Error, match="changed since"):
        gt.Estimate.load(rewritten(path, edit))


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [("version", 2, "version 2.*upgrade"), ("recipe", "{}", "changed since")],
)
def test_another_header_is_refused(path, name, value, cause):
    rewritten(path, lambda header, channels: header.update({f"gtlab.{name}": value}))
    with pytest.raises(gt.Error, match=cause):
        gt.Estimate.load(path)


@pytest.mark.parametrize("kept", [0, 100, 4000, -1])
def test_a_truncated_file_is_refused(path, kept):
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(gt.Error, match=r"cannot read .*truth\.exr"):
        gt.Estimate.load(path)


def test_a_foreign_exr_is_not_an_estimate(path):
    assert estimate_file.is_estimate(path)
    gt.write_image(path, np.ones((2, 2, 3)))
    assert not estimate_file.is_estimate(path)
    with pytest.raises(gt.Error, match="read_image"):
        gt.Estimate.load(path)


def test_one_batch_is_counted_in_the_singular():
    assert "in 1 batch\n" in repr(rendered(spp=1))
    assert "in 2 batches\n" in repr(rendered(spp=2))
