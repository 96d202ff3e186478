"""Talking to a peer that runs in a process of its own."""

import json
import os
import shutil
import subprocess
import tempfile
import weakref
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from gtlab.errors import RenderError

MARKER = "gtlab-answer:"


def _end(process: "subprocess.Popen[str]", folder: Path, owner: int) -> None:
    if os.getpid() == owner:  # A fork of the owner leaves its process alone.
        process.kill()
        with suppress(OSError), process:
            pass
        shutil.rmtree(folder, ignore_errors=True)


class Child:
    """A running peer, and a private folder for the files that go to and from it.

    It reads a line of JSON for each request, and prints each answer as JSON after `MARKER`, which
    is its last argument. Its first answer is unasked for, and holds its version.
    """

    def __init__(self, peer: str, command: Sequence[str], advice: str) -> None:
        self.program, self.owner = command[0], os.getpid()
        self._peer, self._advice = peer, advice
        self.folder = Path(tempfile.mkdtemp(prefix=f"gtlab-{peer.lower()}-"))
        # A user's colour configuration could change the primaries.
        environment = {key: value for key, value in os.environ.items() if key != "OCIO"}
        try:
            self._process = subprocess.Popen(
                [*command, MARKER],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                env=environment | dict.fromkeys(["TMPDIR", "TEMP", "TMP"], str(self.folder)),
                encoding="utf-8",
                errors="replace",
            )
        except OSError as error:
            self.folder.rmdir()
            raise RenderError(f"{self.program} does not start: {error.strerror}") from None
        self.close = weakref.finalize(self, _end, self._process, self.folder, self.owner)
        self.version: tuple[int, ...] = tuple(self.ask()["version"])

    @property
    def is_running(self) -> bool:
        """Whether this process can still ask it."""
        return self.owner == os.getpid() and self.close.alive and self._process.poll() is None

    def ask(self, **request: Any) -> dict[str, Any]:
        """Send a request, if any, and wait for the answer. An error or Ctrl-C ends the peer."""
        try:
            return self._exchange(request)
        except BaseException:
            self.close()
            raise

    def _exchange(self, request: dict[str, Any]) -> dict[str, Any]:
        assert self._process.stdin is not None
        assert self._process.stdout is not None
        if request:
            with suppress(OSError):  # The pipe is broken, and its last words say why.
                print(json.dumps(request), file=self._process.stdin, flush=True)
        last = "it printed nothing"
        for line in self._process.stdout:
            if line.startswith(MARKER):
                answer: dict[str, Any] = json.loads(line.removeprefix(MARKER))
                if "error" in answer:
                    raise RenderError(f"{self._peer} failed: {' '.join(answer['error'].split())}")
                return answer
            last = line.strip() or last
        advice = "" if request else f": {self._advice}"
        raise RenderError(
            f"{self.program} ended with status {self._process.wait()} ({last}){advice}"
        )
