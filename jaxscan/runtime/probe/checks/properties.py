"""Cheap public properties must survive a round trip, and reading one must change nothing."""

from typing import Any

import jax

from .. import objects, wording
from ..subject import ROUND_TRIP, Problem, Subject, attributes_in
from ..time_limit import time_limit
from . import attributes, aux_data, hints

_CHEAP_SECONDS = 2.0
_MAX_SLOW = 2


class _TooSlow(BaseException):
    """Of one property, unlike a limit on the whole class."""


def survive(subject: Subject) -> Problem | None:
    back = subject.run(ROUND_TRIP).names["back"]
    if _key_orders(back) != _key_orders(subject.obj):
        return None  # JAX sorts the keys of a dict, and a property may show that.
    hints.restore(subject.obj, back)
    slow = 0
    for name in _public_properties(type(subject.obj)):
        try:
            with time_limit(_CHEAP_SECONDS, _TooSlow):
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
        cause = aux_data.explain(untouched, obj)[1]
        message = f"gets a new treedef when `{name}` is read, {aux_data.NEW_TREEDEF_HARM}: {cause}"
        return Problem("treedef-differs", message, code, topic=name, attributes=attributes_in(name))
    before = read.names["value"]
    try:
        after = getattr(back, name)
    except objects.USER_ERRORS as error:
        message = (
            f"{attributes.COMES_BACK} without what `{name}` needs, so reading it in a transformed "
            f"function fails: {wording.failure(error, type(obj))}"
        )
        return Problem(
            "round-trip-changes",
            message,
            f"{ROUND_TRIP}\nback.{name}",
            topic=name,
            attributes=attributes_in(name),
        )
    found = attributes.change_in(subject, name, before, after)
    return attributes.lost([found]) if found else None


def _key_orders(obj: Any) -> dict[str, list[Any]]:
    held = objects.attributes(obj).items()
    return {name: list(value) for name, value in held if type(value) is dict and len(value) > 1}


def _public_properties(cls: type) -> list[str]:
    return [name for name in dir(cls) if name[0] != "_" and objects.is_property(cls, name)]
