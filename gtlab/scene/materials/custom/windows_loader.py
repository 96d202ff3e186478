"""What Windows knows of the DLLs that it has loaded.

The offsets are those of the Portable Executable format, for 64-bit code.
"""

import ctypes
import mmap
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
_SIGNATURE = 0x3C  # Holds the offset of the signature, which the headers follow.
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
    name = ctypes.create_unicode_buffer(_LONGEST_PATH)
    _KERNEL.GetModuleFileNameW(module, name, _LONGEST_PATH)
    path = Path(name.value)
    try:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY) as view:
            start = ctypes.addressof(ctypes.c_char.from_buffer(view))
            return path, symbol, _identity(start) == _identity(module.value)
    except (OSError, ValueError):  # It is gone, or empty.
        return None


def _identity(base: int) -> tuple[str, tuple[int, ...]]:
    """The present name of the DLL that is mapped at `base`, and the time stamp of its build."""
    name, this_process = ctypes.create_unicode_buffer(_LONGEST_PATH), wintypes.HANDLE(-1)
    _KERNEL.K32GetMappedFileNameW(this_process, ctypes.c_void_p(base), name, _LONGEST_PATH)
    return name.value.casefold(), _read(base + _read(base + _SIGNATURE)[0] + 8)


def _read(address: int, count: int = 1, code: str = "I") -> tuple[int, ...]:
    layout = f"<{count}{code}"
    return struct.unpack(layout, ctypes.string_at(address, struct.calcsize(layout)))


def _export_name(base: int, address: int) -> str | None:
    # Past the signature and the COFF header, and 112 bytes into the optional header.
    (directory,) = _read(base + _read(base + _SIGNATURE)[0] + 24 + 112)
    if not directory:
        return None
    count, functions, names, ordinals = _read(base + directory + 24, 4)
    for index, ordinal in enumerate(_read(base + ordinals, count, "H")):
        if base + _read(base + functions + 4 * ordinal)[0] == address:
            return ctypes.string_at(base + _read(base + names + 4 * index)[0]).decode()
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
