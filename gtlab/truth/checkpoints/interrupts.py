"""Putting off Ctrl-C, which could otherwise land halfway through a sum."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

# What batch systems and closing terminals send, and Ctrl-Break on Windows.
ENDING_SIGNALS = [s for s in signal.Signals if s.name in ("SIGTERM", "SIGHUP", "SIGBREAK")]
_SIGNALS = [signal.SIGINT, *ENDING_SIGNALS]
_PATIENCE = 10.0  # Seconds, after which another Ctrl-C ends a block that hangs.


@contextmanager
def deferring_interrupts(stop: threading.Event) -> Iterator[None]:
    """Where a signal's handler raises within the block, set `stop`, and raise after the block.

    An error in the block takes the interrupt's place. Only the main thread is ever interrupted.
    """
    is_main = threading.current_thread() is threading.main_thread()
    handlers: dict[int, Any] = {n: signal.getsignal(n) for n in _SIGNALS if is_main}
    raised: list[tuple[BaseException, float]] = []

    def defer(number: int, frame: object) -> None:
        try:
            handlers[number](number, frame)
        except BaseException as interrupt:
            if raised and time.monotonic() > raised[0][1] + _PATIENCE:
                raise
            raised.append((interrupt, time.monotonic()))
            # A second signal may arrive while this one holds the event's lock.
            if len(raised) == 1:
                stop.set()

    try:
        for number, handler in handlers.items():
            if callable(handler):
                signal.signal(number, defer)
        yield
    finally:
        for number, handler in handlers.items():
            if signal.getsignal(number) is defer:
                signal.signal(number, handler)
    if raised:
        raise raised[0][0]
