"""A request to terminate stops a command as Ctrl-C does, so that what was proven is kept."""

import signal
import sys

received: list[int] = []


def stop_as_on_ctrl_c() -> None:
    signal.signal(signal.SIGTERM, _interrupt)
    if sys.platform != "win32":
        signal.signal(signal.SIGHUP, _interrupt)


def exit_status() -> int:
    """The exit status of a stopped command: 128 plus the number of the signal."""
    return 128 + min(received, default=signal.SIGINT)


def _interrupt(number: int, _: object) -> None:
    received.append(number)
    raise KeyboardInterrupt
