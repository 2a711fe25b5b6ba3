"""Finds the class that a fault comes from, which subclasses with one cause have in common."""

import inspect
from collections.abc import Collection

from . import objects

_CONSTRUCTORS = {"__init__", "__post_init__", "__new__"}


def flattener(cls: type) -> type | None:
    """The nearest class that writes its own flatten or unflatten."""
    return next(filter(_flattens, cls.__mro__), None)


def source(cls: type, attributes: Collection[str]) -> type:
    """The nearest class with a part in a fault about `attributes`. Those before it inherit it."""
    involved = (base for base in cls.__mro__ if _flattens(base) or _provides(base, attributes))
    return next(involved, cls)


def _flattens(cls: type) -> bool:
    return any("flatten" in name and inspect.isroutine(getattr(cls, name)) for name in vars(cls))


def _provides(cls: type, attributes: Collection[str]) -> bool:
    declared = {*vars(cls), *vars(cls).get("__annotations__", ())}
    if not attributes:
        return not _CONSTRUCTORS.isdisjoint(declared)
    # The `__init__` that `dataclass` writes for each subclass sets the inherited fields too.
    written = (code for _, code in objects.own_method_code(cls) if code.co_filename[0] != "<")
    uses = (objects.uses(code, name) for code in written for name in attributes)
    return not declared.isdisjoint(attributes) or any("write" in use for use in uses)
