import os
import unicodedata

import pytest

import gtlab as gt
from gtlab.formats.references import resolve


@pytest.fixture
def wood(tmp_path):
    (tmp_path / "my maps").mkdir()
    (tmp_path / "my maps" / "chêne.png").touch()
    return tmp_path / "my maps" / "chêne.png"


@pytest.mark.parametrize(
    "reference",
    [
        "my maps/chêne.png",
        ".\\my maps\\\\chêne.png",
        "My Maps\\CHÊNE.PNG",
        unicodedata.normalize("NFD", "my maps/chêne.png"),
        "my%20maps/ch%C3%AAne.png",
        "C:\\Users\\a\\scene\\my maps\\chêne.png",
        "/home/a/scene/my maps/chêne.png",
        "file:///C:/scene/my%20maps/ch%C3%AAne.png",
        "my maps/../my maps/chêne.png",
    ],
)
@pytest.mark.parametrize("uri", [False, True])
def test_a_reference_is_found_however_it_was_saved(tmp_path, wood, reference, uri):
    assert resolve(reference, tmp_path, uri=uri).samefile(wood)


def test_a_percent_sign_is_an_escape_only_in_a_uri(tmp_path):
    for name in ("a%20b", "a b"):
        (tmp_path / name).touch()
    assert [resolve("a%20b", tmp_path, uri=uri).name for uri in (False, True)] == ["a%20b", "a b"]


@pytest.mark.parametrize("start", ["https://", "ftp://", "file://", "//"])
def test_remote_references_are_refused(tmp_path, wood, start):
    with pytest.raises(gt.Error, match="remote"):
        resolve(f"{start}example.invalid/my maps/chêne.png", tmp_path, uri=True)


@pytest.mark.parametrize(
    "reference", ["chêne.png", "my maps", "pipe", "NUL", "", "a%00", "a" * 300]
)
def test_what_is_no_regular_file_is_refused(tmp_path, wood, reference):
    if hasattr(os, "mkfifo"):
        os.mkfifo(tmp_path / "pipe")
    with pytest.raises(gt.Error, match=r"missing|not a file name"):
        resolve(reference, tmp_path)
