"""Lets a run clean up, as it does after Ctrl-C, before a signal ends it."""

import os
import signal
from typing import NoReturn

from jaxscan.source.writing import ENDING_SIGNALS


class Ended(BaseException):
    """Unwinds the run. Its argument is the signal's number."""


def unwind_on_signals() -> None:
    own_process = os.getpid()

    def unwind(number: int, frame: object) -> None:
        if os.getpid() != own_process:  # a forked worker has nothing to clean up
            die_of(number)
        raise Ended(number)

    for number in ENDING_SIGNALS:
        if signal.getsignal(number) == signal.SIG_DFL:  # not one that `nohup` ignores
            signal.signal(number, unwind)


def die_of(number: int) -> NoReturn:
    """So that the caller sees the signal as the cause, and no exit status."""
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)  # the first process of a container is not ended by its own signals
