"""Marks for tests of what only some systems have. Each skip gives its reason."""

import ctypes
import os
import signal
import sys

import pytest

WINDOWS = sys.platform == "win32"
WINE = WINDOWS and hasattr(ctypes.CDLL("ntdll"), "wine_get_version")

only_on_windows = pytest.mark.skipif(not WINDOWS, reason="only Windows behaves so")
needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="Windows has no fork")
needs_sighup = pytest.mark.skipif(not hasattr(signal, "SIGHUP"), reason="Windows has no SIGHUP")
needs_permissions = pytest.mark.skipif(WINDOWS, reason="Windows has no POSIX permissions")
needs_a_file_size_limit = pytest.mark.skipif(
    WINDOWS, reason="Windows has no limit on a file's size, to stand in for a full disk"
)
needs_links = pytest.mark.skipif(
    WINDOWS, reason="symbolic links need a privilege on Windows, and Wine makes none"
)
