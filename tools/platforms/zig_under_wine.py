"""Stands in for `python -m ziglang` under Wine, and hands its arguments to the same zig for Linux.

The zig for Windows locks and renames files with calls that Wine 8 lacks. Wine can start a Linux
program but not wait for one, so the output and the exit status come back through files.
"""

import ctypes
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def for_linux(path: str | Path) -> str:
    convert = ctypes.CDLL("kernel32").wine_get_unix_file_name
    convert.restype = ctypes.c_char_p
    return convert(str(path)).decode()


with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    words = [for_linux(word) if "\\" in word else word for word in sys.argv[1:]]
    here, there = (shlex.quote(for_linux(path)) for path in (Path.cwd(), folder))
    command = shlex.join([os.environ["LINUX_PYTHON"], "-I", "-m", "ziglang", *words])
    script = f"cd {here}; {command} >{there}/log 2>&1; echo $? >{there}/s; mv {there}/s {there}/end"
    (folder / "script").write_text(script, encoding="utf-8")
    subprocess.run(["start.exe", "/unix", "/bin/sh", for_linux(folder / "script")], check=True)
    while not (folder / "end").exists():
        time.sleep(0.05)
    sys.stderr.buffer.write((folder / "log").read_bytes())
    sys.exit(int((folder / "end").read_text()))
