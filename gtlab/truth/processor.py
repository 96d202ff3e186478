"""The name of the processor, for a recipe's record of the builds that made an image."""

import contextlib
import platform
import re
import subprocess
import sys
from functools import cache
from pathlib import Path


@cache
def processor() -> str:
    """The architecture and the model. The system is named too, unless it is Linux."""
    model: list[str] = []
    with contextlib.suppress(OSError):
        model = _model()
    system = [] if sys.platform == "linux" else [platform.system()]
    return " ".join([*system, platform.machine(), *model])


def _model() -> list[str]:
    if sys.platform == "win32":
        import winreg

        place = r"HARDWARE\DESCRIPTION\System\CentralProcessor\0"
        with winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, place) as key:
            values = [winreg.QueryValueEx(key, n)[0] for n in ("ProcessorNameString", "Identifier")]
        return " ".join(values).split()
    if sys.platform == "darwin":
        command = ["/usr/sbin/sysctl", "-n", "machdep.cpu.brand_string"]
        return subprocess.run(command, capture_output=True, text=True).stdout.split()
    with Path("/proc/cpuinfo").open() as listing:
        first = listing.read(4000).partition("\n\n")[0]
    fields = re.findall(r"^(?:model name|cpu family|model|CPU part)\s*: (.*)$", first, re.M)
    return sorted(fields, key=str.isdigit)
