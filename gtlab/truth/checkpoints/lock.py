"""One writer for a checkpoint.

The lock is a record lock. It dies with its process, works over NFS, and, unlike `flock`, is not
inherited by the forked workers of a pool, which may outlive a killed render.
"""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gtlab.atomic import PathLike, as_path
from gtlab.errors import FileError

if sys.platform == "win32":
    import msvcrt

    def _try_lock(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)

    def _release(lock: Path, descriptor: int) -> None:
        os.close(descriptor)
        with suppress(OSError):  # Windows keeps a file that the next holder has opened.
            lock.unlink()

else:

    def _try_lock(descriptor: int) -> None:
        os.lockf(descriptor, os.F_TLOCK, 0)

    def _release(lock: Path, descriptor: int) -> None:
        with suppress(OSError):
            lock.unlink()
        os.close(descriptor)


# POSIX's locks do not keep a process's own threads apart. The keys are (process, lock file).
_HELD: dict[tuple[int, Path], object] = {}


@contextmanager
def locked(path: PathLike) -> Iterator[None]:
    """Hold a hidden file beside `path`, or raise `FileError` at once if another render does."""
    target = as_path(path).resolve()
    lock, ticket = target.parent / f".{target.name}.lock", object()
    busy = FileError(f"checkpoint {path} is in use by another render")
    if _HELD.setdefault((os.getpid(), lock), ticket) is not ticket:
        raise busy
    try:
        try:
            descriptor = _acquire(lock)
        except OSError as error:
            raise FileError(f"cannot write {path}: {error.strerror}") from None
        if descriptor is None:
            raise busy
        try:
            yield
        finally:
            _release(lock, descriptor)
    finally:
        del _HELD[os.getpid(), lock]


def _acquire(lock: Path) -> int | None:
    while True:
        descriptor = os.open(lock, os.O_RDWR | os.O_CREAT, 0o666)
        try:
            _try_lock(descriptor)
        except OSError as error:
            os.close(descriptor)
            if error.errno in (errno.EACCES, errno.EAGAIN):
                return None
            raise
        # The last holder may have removed the file since it was opened.
        with suppress(FileNotFoundError):
            if os.path.samestat(os.fstat(descriptor), lock.stat()):
                return descriptor
        os.close(descriptor)
