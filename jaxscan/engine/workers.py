"""Runs one job over many items, in worker processes where that pays, and survives their death."""

import gc
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from jaxscan.source.errors import UsageError

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

# Enough for code at the limits of `source.limits`. Untouched stack takes no memory.
# CPython on Windows refuses 256 MiB or more.
_STACK_BYTES = 255 << 20
# CPython keeps frames in chunks of 16 kB, and maps and unmaps one whenever a recursion crosses the
# edge of the last. A first frame of just over this size gets a chunk with as much room to spare.
_RESERVED_SLOTS = 1 << 16
_MAX_WORKERS = 61  # the most that a process pool takes on Windows
_MAX_DEFAULT_JOBS = 8  # each worker decodes the shared modules for itself, so more gain little
_WAKE_SECONDS = 0.2  # on Windows, Ctrl-C does not interrupt a wait for a thread
_RECURSION_LIMIT = 100_000

_job: Callable[[Any], Any]


class Failure(NamedTuple):
    reason: str
    internal: bool


def default_jobs() -> int:
    cores = os.cpu_count()
    if sys.platform == "linux":
        cores = len(os.sched_getaffinity(0))
    return min(cores or 1, _MAX_DEFAULT_JOBS)


def deep(call: Callable[[], _Result]) -> _Result:
    """Call on a stack that holds deeply nested code, while this thread stays interruptible."""
    results: list[_Result] = []
    errors: list[BaseException] = []

    def run() -> None:
        try:
            results.append(call())
        except BaseException as error:
            errors.append(error)

    run.__code__ = run.__code__.replace(co_stacksize=_RESERVED_SLOTS)
    sys.setrecursionlimit(_RECURSION_LIMIT)
    usual_size = threading.stack_size(_STACK_BYTES)
    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    threading.stack_size(usual_size)
    while thread.is_alive():
        thread.join(_WAKE_SECONDS)
    if errors:
        raise errors[0]
    return results[0]


def describe_crash(error: BaseException) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    if os.environ.get("JAXSCAN_DEBUG"):
        traceback.print_exception(error, limit=-30)
    place = f"{os.path.basename(frame.filename)}:{frame.lineno}"
    return f"internal error at {place}: {type(error).__name__}: {error}"


def _guarded(job: Callable[[_Item], _Result], item: _Item) -> _Result | Failure:
    try:
        return deep(lambda: job(item))
    except RecursionError:
        return Failure("it nests too deeply to analyse", internal=False)
    except MemoryError:
        return Failure("analysing it ran out of memory", internal=False)
    except UsageError:
        raise
    except Exception as error:
        return Failure(describe_crash(error), internal=True)


def _start_worker(job: Callable[[Any], Any], collect_after: int) -> None:
    global _job
    _job = job
    become_worker(collect_after)


def become_worker(collect_after: int) -> None:
    import multiprocessing

    gc.set_threshold(collect_after)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means

    def die_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=die_with_parent, daemon=True).start()


def _work(items: Sequence[Any]) -> list[Any]:
    return [_guarded(_job, item) for item in items]


def _pooled(
    job: Callable[[_Item], _Result], lots: Sequence[Sequence[_Item]], jobs: int
) -> Iterator[tuple[_Item, _Result | Failure]]:
    """Results in order, until the items end or a worker dies."""
    import multiprocessing
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    # Only a forked worker starts with libcst loaded and the facts in memory.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    pool = ProcessPoolExecutor(jobs, context, _start_worker, (job, gc.get_threshold()[0]))
    try:
        for lot, results in zip(lots, pool.map(_work, lots), strict=True):
            yield from zip(lot, results, strict=True)
    except BrokenProcessPool:
        return
    finally:
        for worker in multiprocessing.active_children():
            worker.kill()
        pool.shutdown(cancel_futures=True)


def run_all(
    job: Callable[[_Item], _Result], lots: Sequence[Sequence[_Item]], jobs: int
) -> Iterator[tuple[_Item, _Result | Failure]]:
    """Each item in order, with its result. One worker does all of a lot. `job` must pickle."""
    items, done = [item for lot in lots for item in lot], 0
    try:
        while jobs > 1 and done < len(items):
            left = [[item] for item in items[done:]] if done else lots
            for result in _pooled(job, left, min(jobs, len(left), _MAX_WORKERS)):
                done += 1
                yield result
            if done < len(items):
                # A worker died. Alone, the next item shows whether it was the cause.
                died = Failure("the worker process died while analysing it", internal=False)
                alone = list(_pooled(job, [[items[done]]], 1)) or [(items[done], died)]
                done += 1
                yield alone[0]
    except (OSError, NotImplementedError):
        pass  # no process pool here, as in some sandboxes
    for item in items[done:]:
        yield item, _guarded(job, item)
