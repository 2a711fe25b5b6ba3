"""Runs the analyst in a process of its own.

The server then answers while an analysis runs, survives a crash of the parser, and does not fork.
"""

import asyncio
import gc
import multiprocessing
import os
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from functools import cache
from typing import TYPE_CHECKING, Any

from jaxscan.engine.workers import become_worker, describe_crash
from jaxscan.source.errors import SourceError, UsageError

if TYPE_CHECKING:
    from jaxscan.server.analyst import Analyst

_ATTEMPTS = 2  # the first death may have had nothing to do with the question
_COLLECT_AFTER = 5_000_000  # so that it is left for the pauses between edits


class Unanswered(Exception):
    """The message tells the user why."""


class AnalystProcess:
    def __init__(self) -> None:
        # A new interpreter would otherwise import a project's `signal.py` from the working folder.
        os.environ["PYTHONSAFEPATH"] = "1"
        self._pool: ProcessPoolExecutor | None = None
        self._turn = asyncio.Lock()  # a question that is cancelled while it waits costs nothing

    async def ask(self, method: str, *arguments: Any) -> Any:
        """Calls a method of `Analyst`."""
        async with self._turn:
            for _ in range(_ATTEMPTS):
                if self._pool is None:
                    context = multiprocessing.get_context("spawn")
                    self._pool = ProcessPoolExecutor(1, context, become_worker, (_COLLECT_AFTER,))
                try:
                    answer = await asyncio.wrap_future(self._pool.submit(_call, method, arguments))
                    self._pool.submit(gc.collect)
                except BrokenProcessPool:
                    self.stop()
                else:
                    return answer
        raise Unanswered("The analysis process died. The next edit starts another.")

    def stop(self) -> None:
        for child in multiprocessing.active_children():
            child.kill()
        if self._pool:
            self._pool.shutdown(cancel_futures=True)
            self._pool = None


@cache
def _analyst() -> "Analyst":
    import jaxscan.syntax.parse  # noqa: F401
    from jaxscan.rules.catalog import all_rules
    from jaxscan.server.analyst import Analyst

    all_rules()
    gc.freeze()  # the modules are then not scanned again after each answer
    return Analyst()


def _call(method: str, arguments: tuple[Any, ...]) -> Any:
    try:
        return getattr(_analyst(), method)(*arguments)
    except UsageError as error:
        raise Unanswered(str(error)) from None
    except SourceError as error:
        raise Unanswered(error.reason) from None
    except Exception as error:
        raise Unanswered(describe_crash(error)) from None
