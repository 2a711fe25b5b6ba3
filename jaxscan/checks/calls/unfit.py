"""The search for a part of an argument that a transformation cannot take."""

from collections.abc import Callable
from typing import NamedTuple

from jaxscan.infer.structures import labelled_parts, spelt
from jaxscan.infer.values import Value


class Unfit(NamedTuple):
    what: str  # as in "a string"
    where: str = ""  # the way to it within the argument


def find_unfit(
    value: Value, judge: Callable[[Value], str], looks_inside: Callable[[Value], bool]
) -> Unfit | None:
    """`judge` describes a value if it is unfit in itself."""
    if what := judge(value):
        return Unfit(what)
    for step, part in labelled_parts(value) if looks_inside(value) else ():
        if unfit := find_unfit(part, judge, looks_inside):
            return unfit._replace(where=spelt([step]) + unfit.where)
    return None
