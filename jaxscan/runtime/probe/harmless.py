"""Picks the methods that are safe to call unasked: those that only compute on their object."""

import inspect
import math
import types
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from . import objects, trees

_LIBRARIES = (jax, jnp, jax.lax, jax.nn, np, math)
_MUTATORS = {"__setattr__", "add", "append", "extend", "insert", "update"}
_PLAIN_NAMES = {
    *("abs", "bool", "dict", "enumerate", "float", "getattr", "int", "len", "list", "max", "min"),
    *("range", "sum", "tuple", "zip", "object", "lax", "nn", "at", "set"),
    *_MUTATORS,
}
_ARITHMETIC = {
    name
    for library in (jnp, jnp.linalg, jax.lax, jax.nn, math)
    for name in dir(library)
    if not name.startswith(("_", "save", "load", "from", "set_"))
} | {"astype", "T", "flatten"}


def calls(obj: Any) -> Iterator[tuple[str, types.FunctionType]]:
    """Source for a call of each harmless public method, such as `obj.add(2)`, with the method."""
    for name in dir(type(obj)):
        method = inspect.getattr_static(type(obj), name, None)
        is_public = name == "__call__" or not (name.startswith("_") or "flatten" in name)
        if is_public and inspect.isfunction(method) and _is_harmless(method, obj):
            needed = list(inspect.signature(method).parameters.values())[1:]
            arguments = [_argument(p) for p in needed if p.default is p.empty]
            yield f"obj.{name}({', '.join(arguments)})", method


def writes(method: types.FunctionType) -> bool:
    code = method.__code__
    assigns = any("write" in objects.uses(code, name) for name in code.co_names)
    return assigns or bool(_MUTATORS & set(code.co_names))


def _argument(parameter: inspect.Parameter) -> str:
    annotation = getattr(parameter.annotation, "__name__", parameter.annotation)
    plain = {"int": "2", "float": "0.625", "bool": "True", "str": "'text'"}
    return plain.get(str(annotation), "jnp.array([0.5, 0.625, 0.75])")


def _is_harmless(method: types.FunctionType, obj: Any) -> bool:
    """Every name in the code is a numeric library, a function of one, or an attribute of data."""
    if method.__closure__:
        return False
    constants = {k: v for k, v in vars(type(obj)).items() if objects.is_numeric(v) or v is None}
    state = {**constants, **objects.attributes(obj)}
    for code in objects.nested_code(method.__code__):
        for name in code.co_names:
            if name in method.__globals__ and name in objects.globals_read(code):
                known = any(method.__globals__[name] is library for library in _LIBRARIES)
            elif name in state:
                known = _is_data(state[name])
            elif objects.uses(code, name) == {"write"}:
                known = not hasattr(inspect.getattr_static(type(obj), name, None), "__set__")
            else:
                known = name in _PLAIN_NAMES | _ARITHMETIC and name not in _own_names(type(obj))
            if not known:
                return False
    return True


def _own_names(cls: type) -> set[str]:
    return {name for base in cls.__mro__[:-1] for name in vars(base)} - {"__setattr__"}


def _is_data(value: Any) -> bool:
    return all(
        objects.is_numeric(item.value) or type(item.value) in (str, *trees.CONTAINERS)
        for item in trees.reachable(value)
    )
