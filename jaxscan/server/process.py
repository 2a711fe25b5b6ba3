"""Runs the analyst in a process of its own.

The server then answers while an analysis runs, survives a crash of the parser, and does not fork.
"""

import asyncio
import gc
import multiprocessing
import os
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from jaxscan.engine.workers import become_worker, describe_crash
from jaxscan.source.errors import SourceError, UsageError

if TYPE_CHECKING:
    from jaxscan.server.analyst import Analyst

_ATTEMPTS = 2  # the first death may have had nothing to do with the question
_COLLECT_AFTER = 5_000_000  # objects, so that collecting is left to the sweeps
_MAX_UNSWEPT = 4
_IDLE_SECONDS = 0.3

_analyst: "Analyst"


class Unanswered(Exception):
    """The message tells the user why."""


class AnalystProcess:
    def __init__(self) -> None:
        # A new interpreter would otherwise import any `signal.py` from the working folder.
        os.environ["PYTHONSAFEPATH"] = "1"
        self._context = multiprocessing.get_context("spawn")
        self._interruption = self._context.RawValue("b")
        self._pool: ProcessPoolExecutor | None = None
        self._turn = asyncio.Lock()  # a question that is cancelled while it waits costs nothing
        self._unswept = 0
        self._sweep_when_idle: asyncio.TimerHandle | None = None

    async def ask(self, method: str, *arguments: Any) -> Any:
        """Calls a method of `Analyst`."""
        self.interrupt()
        async with self._turn:
            if self._sweep_when_idle:
                self._sweep_when_idle.cancel()
            for _ in range(_ATTEMPTS):
                self._interruption.value = False
                self._pool = self._pool or ProcessPoolExecutor(
                    1, self._context, _start, (self._interruption,)
                )
                try:
                    return await asyncio.wrap_future(self._pool.submit(_call, method, arguments))
                except BrokenProcessPool:
                    self.stop()
                finally:
                    self._plan_sweep()
        raise Unanswered("The analysis process died. The next edit starts another.")

    def interrupt(self) -> None:
        """An analysis that is only catching up then gives way."""
        self._interruption.value = True

    def stop(self) -> None:
        for child in multiprocessing.active_children():
            child.kill()
        if self._pool:
            self._pool.shutdown(cancel_futures=True)
            self._pool = None

    def _plan_sweep(self) -> None:
        """Freeing an analysis takes a third as long as making it, so that waits for a pause."""
        self._unswept += 1
        if self._unswept < _MAX_UNSWEPT:
            loop = asyncio.get_running_loop()
            self._sweep_when_idle = loop.call_later(_IDLE_SECONDS, self._sweep)
        else:
            self._sweep()

    def _sweep(self) -> None:
        self._unswept = 0
        if self._pool:
            with suppress(BrokenProcessPool):  # the next question will find that out
                self._pool.submit(gc.collect)


def _start(interruption: Any) -> None:
    import jaxscan.syntax.parse  # noqa: F401
    from jaxscan.rules.catalog import all_rules
    from jaxscan.server.analyst import Analyst

    global _analyst
    become_worker(_COLLECT_AFTER)
    _analyst = Analyst(lambda: bool(interruption.value))
    all_rules()
    gc.freeze()  # a sweep then passes over the modules


def _call(method: str, arguments: tuple[Any, ...]) -> Any:
    try:
        return getattr(_analyst, method)(*arguments)
    except UsageError as error:
        raise Unanswered(str(error)) from None
    except SourceError as error:
        raise Unanswered(error.reason) from None
    except Exception as error:
        raise Unanswered(describe_crash(error)) from None
