"""The shared library that a ctypes function comes from."""

import sys
from typing import Any, NamedTuple

from gtlab.errors import SceneError

if sys.platform == "win32":
    from gtlab.scene.materials.custom import windows_loader as loader
else:
    from gtlab.scene.materials.custom import posix_loader as loader


class Export(NamedTuple):
    """A function as the bytes of its library's file, and its name there."""

    library: bytes
    symbol: str

    def load(self) -> Any:
        """The ctypes function, from a copy under a new name, which the system has yet to load."""
        try:
            return loader.load_copy(self.library)[self.symbol]
        except OSError as error:
            raise SceneError(
                f"CustomBRDF: a copy of the library of {self.symbol!r} does not load here"
                f" ({error}). It must be built for this system, and find what it links to"
            ) from None


def export_at(address: int) -> tuple[Export | None, bool]:
    """The export that was loaded at `address`, as its file is now, and whether that is what runs.

    The system loads a path only once, so after a rebuild the old code goes on running.
    """
    found = loader.find(address)
    if found is None or not found[0].is_file():
        return None, False
    path, symbol, is_running = found
    return Export(path.read_bytes(), symbol), is_running
