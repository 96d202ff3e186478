"""What Windows knows of the DLLs that it has loaded.

The layout of a DLL's exports is from Microsoft's "PE Format", under "The .edata Section".
"""

import ctypes
import os
import shutil
import struct
import sys
import tempfile
import time
from contextlib import suppress
from ctypes import wintypes
from pathlib import Path

assert sys.platform == "win32"

_FROM_ADDRESS, _UNCHANGED_REFCOUNT = 4, 2
_LONGEST_PATH = 32768
_PREFIX = "gtlab-brdf-"
_KERNEL = ctypes.WinDLL("kernel32")


def find(address: int) -> tuple[Path, str, bool] | None:
    """The path and name of the export at `address`, and whether the file there is what runs.

    A loaded DLL cannot be overwritten, but a linker may move it aside.
    """
    module, pointer = wintypes.HMODULE(), ctypes.c_void_p(address)
    flags = _FROM_ADDRESS | _UNCHANGED_REFCOUNT
    _KERNEL.GetModuleHandleExW(flags, pointer, ctypes.byref(module))
    if not module.value or not (symbol := _export_name(module.value, address)):
        return None
    loaded_as, mapped = (ctypes.create_unicode_buffer(_LONGEST_PATH) for _ in range(2))
    _KERNEL.GetModuleFileNameW(module, loaded_as, _LONGEST_PATH)
    path = Path(loaded_as.value)
    this_process = wintypes.HANDLE(-1)
    _KERNEL.K32GetMappedFileNameW(this_process, module, mapped, _LONGEST_PATH)
    is_running = False
    with suppress(OSError):
        is_running = path.samefile(rf"\\?\GLOBALROOT{mapped.value}")
    return path, symbol, is_running


def _export_name(base: int, address: int) -> str | None:
    def read(offset: int, count: int = 1, code: str = "I") -> tuple[int, ...]:
        layout = f"<{count}{code}"
        return struct.unpack(layout, ctypes.string_at(base + offset, struct.calcsize(layout)))

    (signature,) = read(0x3C)
    (directory,) = read(signature + 24 + 112)  # Past the COFF header, and into the optional one.
    if not directory:
        return None
    count, functions, names, ordinals = read(directory + 24, 4)
    for name, ordinal in zip(read(names, count), read(ordinals, count, "H"), strict=True):
        if base + read(functions + 4 * ordinal)[0] == address:
            return ctypes.string_at(base + name).decode()
    return None


def load_copy(library: bytes) -> ctypes.CDLL:
    """The library, from a file that must stay while it is loaded. A later call removes it."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if folder.stat().st_mtime < time.time() - 60:  # A newer one may be about to be loaded.
                shutil.rmtree(folder)
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX))
    path = folder / f"{folder.name}.dll"
    path.write_bytes(library)
    return ctypes.CDLL(os.fspath(path))
