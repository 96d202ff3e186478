import sys
import time

import pytest
from platforms.marks import WINE

import gtlab as gt

WRAPPER = "import subprocess, sys; subprocess.run([sys.executable, '-c', *sys.argv[1:]])"
ENGINE = """import sys, time
for _ in range(1000):
    open(sys.argv[1], "a").write(".")
    time.sleep(0.02)
"""


@pytest.mark.skipif(WINE, reason="Wine's taskkill ends no children")
def test_a_timeout_ends_the_engine_that_a_script_has_started(tmp_path):
    beats = tmp_path / "beats"
    program = gt.Program([sys.executable, "-c", WRAPPER, ENGINE, beats, "{output}"], timeout=4)
    with pytest.raises(gt.RenderError, match="past its timeout"):
        program.frame((2, 2), 1, 0)
    time.sleep(0.2)
    before = beats.stat().st_size
    time.sleep(0.3)
    assert beats.stat().st_size == before > 0
