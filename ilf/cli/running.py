"""Run a command, and end every failure with one message and the right exit status."""

import os
import signal
import sys
import threading
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

from ilf._utils.errors import InputError
from ilf.cli.output import in_flags, tell

_GRACE_SECONDS = 2.0


def main() -> NoReturn:
    """The ``ilf`` command."""
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # results are UTF-8, whatever the locale
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    stop = _Stop()
    try:
        status = run(sys.argv[1:])
    finally:  # a library may have turned the interrupt into any other exception
        stop.exit_if_asked()
    sys.exit(status)


def run(arguments: Sequence[str]) -> int:
    """Run one command line, and return its exit status."""
    from ilf.cli.app import app

    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *where, **more: tell(f"Warning: {message}")
            app(list(arguments), prog_name="ilf")
    except SystemExit as done:
        return int(done.code or 0)
    except InputError as error:
        tell(f"Error: {in_flags(str(error))}")
        return 2
    except MemoryError as error:
        tell(f"Error: There is not enough memory. {error}")
        return 1
    return 0


class _Stop:
    """Ctrl-C or SIGTERM unwinds the command, so that unfinished files are removed, then exits."""

    def __init__(self) -> None:
        self._signal = 0
        for number in (signal.SIGINT, signal.SIGTERM):
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, self._interrupt)

    def _interrupt(self, number: int, frame: Any) -> None:
        if self._signal:
            return  # a second Ctrl-C must not break off the clearing up
        self._signal = number
        # Compiled code can swallow the exception, and a cluster can be slow to let go.
        sys.unraisablehook = lambda swallowed: None
        threading.Timer(_GRACE_SECONDS, self.exit_if_asked).start()
        raise KeyboardInterrupt

    def exit_if_asked(self) -> None:
        if self._signal:
            tell("Stopped.")
            os._exit(128 + self._signal)  # without waiting for threads that are still computing
