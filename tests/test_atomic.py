from pathlib import Path

import numpy as np
import pytest

import gtlab as gt

IMAGE = np.ones((2, 2, 3))


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", ["a.exr", "a.png"])
@pytest.mark.parametrize("mode", [0o600, 0o666])
def test_a_replaced_file_keeps_its_permissions(name, mode):
    Path(name).touch()
    Path(name).chmod(mode)
    gt.write_image(name, IMAGE)
    assert Path(name).stat().st_mode & 0o777 == mode


def test_a_read_only_file_is_not_replaced():
    path = Path("truth.exr")
    path.write_text("precious")
    path.chmod(0o444)
    with pytest.raises(gt.FileError, match=r"cannot write truth\.exr: it is read-only"):
        gt.write_image(path, IMAGE)
    assert path.read_text() == "precious"


def test_a_name_may_start_with_a_tilde():
    gt.write_image("~draft.exr", IMAGE)
    np.testing.assert_array_equal(gt.read_image("~draft.exr"), IMAGE)


def test_a_link_is_written_through_and_a_loop_of_links_is_named():
    Path("link.exr").symlink_to("real.exr")
    gt.write_image("link.exr", IMAGE)
    np.testing.assert_array_equal(gt.read_image("real.exr"), IMAGE)
    Path("loop.exr").symlink_to("loop.exr")
    with pytest.raises(gt.FileError, match=r"cannot write loop\.exr"):
        gt.write_image("loop.exr", IMAGE)
