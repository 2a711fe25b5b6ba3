"""Interrupts slow work in the user's own process."""

import contextlib
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator

_TICK = 0.25
_WAIT_FACTOR = 5
"""The limit is on CPU time, so that a busy machine gives the same verdict. Waiting has this one."""

_limits: list[Callable[[], None]] = []


class TooSlow(BaseException):
    """Not an `Exception`, so that the handlers of the user's code let it through."""


@contextlib.contextmanager
def time_limit(seconds: float, error: type[BaseException] = TooSlow) -> Iterator[None]:
    """Works where a timer is to be had and nobody else is using it. Limits may be nested."""
    if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
        yield
        return
    cpu, wall = time.process_time(), time.monotonic()

    def check() -> None:
        if time.process_time() - cpu > seconds or time.monotonic() - wall > _WAIT_FACTOR * seconds:
            raise error

    with contextlib.ExitStack() as stack:
        if not signal.getitimer(signal.ITIMER_REAL)[0]:
            stack.callback(signal.signal, signal.SIGALRM, signal.signal(signal.SIGALRM, _on_tick))
            stack.callback(signal.setitimer, signal.ITIMER_REAL, 0)
            signal.setitimer(signal.ITIMER_REAL, _TICK, _TICK)
        stack.callback(_limits.remove, check)
        _limits.append(check)
        yield


def _on_tick(*_: object) -> None:
    for check in _limits:
        check()
