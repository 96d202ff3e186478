"""What Linux and macOS know of the shared libraries that they have loaded."""

import ctypes
import os
import tempfile
from pathlib import Path


class _SymbolInfo(ctypes.Structure):
    """POSIX's Dl_info."""

    _fields_ = (
        ("file", ctypes.c_char_p),
        ("base", ctypes.c_void_p),
        ("symbol", ctypes.c_char_p),
        ("address", ctypes.c_void_p),
    )


def find(address: int) -> tuple[Path, str, bool] | None:
    """The path and name of the export at `address`, and whether the file there is what runs."""
    info = _SymbolInfo()
    found = ctypes.CDLL(None).dladdr(ctypes.c_void_p(address), ctypes.byref(info))
    if not found or info.address != address:
        return None
    mapped = _mapped_file(address)
    loaded_as = Path(os.fsdecode(info.file))
    now = Path(os.fsdecode(mapped.removesuffix(b" (deleted)") or info.file))
    # The loaded file may have been moved aside. A relative name is from an earlier current folder.
    named = loaded_as if loaded_as.is_absolute() else now.with_name(loaded_as.name)
    path = named.resolve() if named.is_file() else now
    return path, info.symbol.decode(), os.fsencode(path) == mapped


def _mapped_file(address: int) -> bytes:
    """Linux's name for the file that is mapped at `address`. It is empty on other systems."""
    maps = Path("/proc/self/maps")
    for line in maps.read_bytes().splitlines() if maps.exists() else ():
        span, *fields = line.split(maxsplit=5)
        start, stop = (int(number, 16) for number in span.split(b"-"))
        if start <= address < stop:
            return b"".join(fields[4:])
    return b""


def load_copy(library: bytes) -> ctypes.CDLL:
    """The library, from a file that is removed at once."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "brdf.so")
        path.write_bytes(library)
        return ctypes.CDLL(str(path))
