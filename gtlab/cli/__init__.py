"""The `gtlab` command. Each subcommand is a module with `configure(parser)` and `run(args)`."""

import argparse
import importlib
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NoReturn

from gtlab.cli.guard import Guard
from gtlab.console import spell_out_symbols
from gtlab.errors import Error
from gtlab.truth.checkpoints.interrupts import ENDING_SIGNALS
from gtlab.version import VERSION

COMMANDS = (
    "certify",
    "compare",
    "demo",
    "explain",
    "info",
    "render",
    "sweep",
    "probes",
    "report",
    "merge",
)


def main(argv: Sequence[str] | None = None) -> int:
    """Run one subcommand. Returns 0 for success, 1 for a failed check and 2 for an error."""
    parser = argparse.ArgumentParser(
        prog="gtlab", description="Render true images, and measure other images against them."
    )
    parser.add_argument("--version", action="version", version=f"gtlab {VERSION}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    argv = sys.argv[1:] if argv is None else argv
    # Importing every subcommand takes longer than a small job does.
    for name in argv[:1] if argv and argv[0] in COMMANDS else COMMANDS:
        module = importlib.import_module(f"gtlab.cli.{name}")
        subparser = subparsers.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.configure(subparser)
        subparser.set_defaults(run=module.run)
    spell_out_symbols(even_in_utf_8=True)
    args = parser.parse_args(argv)
    args.guard = Guard(getattr(args, "force", False))
    try:
        with _stopping_gently(), args.guard.watching():
            status = int(args.run(args))
            sys.stdout.flush()
            return status
    except Error as error:
        print(f"gtlab: {error}", file=sys.stderr)
        return 2
    except MemoryError:
        print("gtlab: there is not enough memory", file=sys.stderr)
        return 2
    except BrokenPipeError:  # As under `| head`.
        _drop_unwritable_output()
        return 141
    except OSError as error:  # Such as a full disk behind `>`. Exiting with 1 would be a verdict.
        _drop_unwritable_output()
        print(f"gtlab: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        with suppress(OSError):  # After SIGHUP the terminal is gone.
            print("gtlab: interrupted", file=sys.stderr)
        return 130


def _drop_unwritable_output() -> None:
    """Python would fail again on flushing at exit."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def _stopping_gently() -> Iterator[None]:
    """Take the signals that would end the process as Ctrl-C."""
    # One that is ignored, as under nohup, stays so. Only the main thread may set handlers.
    is_main = threading.current_thread() is threading.main_thread()
    taken = [n for n in ENDING_SIGNALS if is_main and signal.getsignal(n) == signal.SIG_DFL]

    def stop(*_: object) -> NoReturn:
        for number in taken:  # They often come twice, and the second must not cut a save short.
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    try:
        for number in taken:
            signal.signal(number, stop)
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)
