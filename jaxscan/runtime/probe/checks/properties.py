"""Cheap public properties must survive a round trip, and reading one must change nothing."""

import contextlib
import signal
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any

import jax

from .. import objects
from ..subject import ROUND_TRIP, Problem, Subject, attributes_in
from . import attributes, aux_data

_CHEAP_SECONDS = 2.0
"""Of CPU time, so that a busy machine gives the same verdict."""
_LONGEST_WAIT = 10.0
_MAX_SLOW = 2


class _TooSlow(BaseException):
    """Not an `Exception`, so that the property's own handlers let it through."""


def survive(subject: Subject) -> Problem | None:
    back = subject.run(ROUND_TRIP).names["back"]
    if _key_orders(back) != _key_orders(subject.obj):
        return None  # JAX sorts the keys of a dict, and a property may show that.
    slow = 0
    for name in _public_properties(type(subject.obj)):
        try:
            with _time_limit():
                problem = _check(subject, name, back)
        except _TooSlow:
            slow += 1
            problem = None
        if problem or slow == _MAX_SLOW:
            return problem
    return None


def _check(subject: Subject, name: str, back: Any) -> Problem | None:
    obj = subject.obj
    count = len(jax.tree.leaves(obj))
    untouched = subject.run(ROUND_TRIP).names["back"]
    read = subject.run(f"value = obj.{name}")
    if read.error:
        return None
    code = (
        f"treedef = jax.tree.structure(obj)\nobj.{name}\nassert jax.tree.structure(obj) == treedef"
    )
    if len(jax.tree.leaves(obj)) != count:
        message = f"gets a new treedef when `{name}` is read: {aux_data.explain(untouched, obj)[1]}"
        return Problem("treedef-differs", message, code, topic=name, attributes=attributes_in(name))
    before = read.names["value"]
    try:
        after = getattr(back, name)
    except objects.USER_ERRORS as error:
        message = f"loses `{name}` in a round trip: it was {objects.show(before)} and now raises "
        message += objects.describe_error(error)
        return Problem(
            "round-trip-changes",
            message,
            f"{ROUND_TRIP}\nback.{name}",
            topic=name,
            attributes=attributes_in(name),
        )
    found = attributes.change_in(subject, name, before, after)
    return attributes.lost([found], "a round trip") if found else None


def _key_orders(obj: Any) -> dict[str, list[Any]]:
    held = objects.attributes(obj).items()
    return {name: list(value) for name, value in held if type(value) is dict and len(value) > 1}


def _public_properties(cls: type) -> list[str]:
    return [name for name in dir(cls) if name[0] != "_" and objects.is_property(cls, name)]


@contextlib.contextmanager
def _time_limit() -> Iterator[None]:
    """Interrupt slow work, where a timer is to be had and nobody else is using it."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    if sys.platform == "win32" or not in_main_thread or signal.getitimer(signal.ITIMER_REAL)[0]:
        yield
        return

    cpu, wall = time.process_time(), time.monotonic()

    def interrupt(*_: object) -> None:
        if time.process_time() - cpu > _CHEAP_SECONDS or time.monotonic() - wall > _LONGEST_WAIT:
            raise _TooSlow

    previous = signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, 0.5, 0.5)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
