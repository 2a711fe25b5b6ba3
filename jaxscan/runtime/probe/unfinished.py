"""Instances that cannot be flattened by design, as they need more than their constructor."""

from typing import Any

from . import objects
from .subject import run


def is_left_to_subclasses(obj: Any) -> bool:
    """Whether flatten needs something that only subclasses supply."""
    error = run("jax.tree.flatten(obj)", obj=obj).error
    if isinstance(error, RecursionError):  # as when `__getattr__` forwards to what is not there
        return "__getattr__" in vars(type(obj)) and "__init__" not in vars(type(obj))
    if not isinstance(error, AttributeError) or not error.name:
        return isinstance(error, NotImplementedError)
    name, heirs = error.name, objects.subclasses(type(obj))
    code = (code for heir in heirs for _, code in objects.method_code(heir))
    is_set = any("write" in objects.uses(instruction, name) for instruction in code)
    return is_set or any(hasattr(heir, name) for heir in heirs)


def awaits_setup(obj: Any) -> bool:
    """Whether flatten lacks an attribute that a method or a factory sets."""
    error = run("jax.tree.flatten(obj)", obj=obj).error
    if not isinstance(error, AttributeError) or not error.name:
        return False
    cls: Any = type(obj)
    is_set_later = any("write" in use for _, use in objects.users(cls, error.name))
    return is_set_later or cls.__init__ is object.__init__
