"""Writing a file so that its path holds either the old content or all of the new."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gtlab.checks import show
from gtlab.errors import ArgumentError, Error, FileError

PathLike = str | os.PathLike[str]


def as_path(path: object) -> Path:
    """`path` as a `Path`, with ``~`` expanded."""
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise ArgumentError(f"expected a file path, got {show(path)}")
    return Path(path).expanduser()


@contextmanager
def _draft(path: PathLike, locked: bool = False) -> Iterator[tuple[Path, Path]]:
    """An empty file beside the target, and the target. The draft is removed afterwards."""
    target = as_path(path).resolve()
    name = f"{target.name}.draft" if locked else f"gtlab-{secrets.token_hex(6)}"
    draft = target.parent / f".{name}{target.suffix}"
    try:
        if target.exists() and not target.is_file():
            raise FileError(f"cannot write {path}: it is not a regular file")
        if locked:
            draft.unlink(missing_ok=True)
        draft.touch(exist_ok=False)
        try:
            yield draft, target
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        if isinstance(error, Error):
            raise
        raise FileError(f"cannot write {path}: {error.strerror or error}") from error


def require_writable(path: PathLike, *, locked: bool = False) -> None:
    """Raise `FileError` now if `path` could not be written later."""
    with _draft(path, locked):
        pass


@contextmanager
def replacing(path: PathLike, *, locked: bool = False) -> Iterator[Path]:
    """Yield a draft path with the same suffix, which replaces `path` if the block succeeds.

    A caller that has `locked` the path reuses one draft, so that killed writers leave no pile.
    """
    with _draft(path, locked) as (draft, target):
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(target)


def make_folder(path: PathLike) -> Path:
    """The folder at `path`, made with its parents if need be."""
    try:
        as_path(path).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FileError(f"cannot make the folder {path}: {error.strerror}") from None
    return as_path(path)
