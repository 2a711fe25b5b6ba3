"""Picks the methods that are safe to call unasked: those that only compute on their object."""

import copy
import dataclasses
import functools
import inspect
import math
import types
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from . import objects, trees

_LIBRARIES = (
    *(jax, jnp, jax.lax, jax.nn, np, math, copy, dataclasses, functools),
    *(jax.jit, jax.vmap, jax.grad, copy.copy, dataclasses.replace, functools.partial),
)
_MUTATORS = {
    *("__setattr__", "add", "append", "clear", "discard", "extend", "insert", "pop", "remove"),
    *("reverse", "setdefault", "update"),
}
_PLAIN_NAMES = {
    *("abs", "bool", "dict", "enumerate", "float", "getattr", "hasattr", "int", "len", "list"),
    *("max", "min", "range", "sum", "tuple", "type", "zip", "object", "__class__", "__dict__"),
    *("lax", "nn", "at", "set", "get", "items", "keys", "values", "replace"),
    *("jit", "vmap", "grad", "partial", "AssertionError", "RuntimeError", "ValueError"),
    *_MUTATORS,
}
_ARITHMETIC = {
    name
    for library in (jnp, jnp.linalg, jax.lax, jax.nn, math)
    for name in dir(library)
    if not name.startswith(("_", "save", "load", "from", "set_"))
} | {"astype", "T", "flatten"}
_ARGUMENTS = {"int": "2", "float": "0.625", "bool": "True", "str": "'text'"}


class Call(NamedTuple):
    name: str
    source: str
    """An expression, such as `obj.add(2)`."""
    code: types.CodeType


def calls(obj: Any) -> Iterator[Call]:
    """A call of each harmless public method and property setter."""
    for name in dir(type(obj)):
        member = inspect.getattr_static(type(obj), name, None)
        method = member.fset if isinstance(member, property) else member
        is_public = name == "__call__" or not (name.startswith("_") or "flatten" in name)
        if not (is_public and inspect.isfunction(method) and _is_harmless(method, obj)):
            continue
        needed = list(inspect.signature(method).parameters.values())[1:]
        arguments = ", ".join(_argument(p) for p in needed if p.default is p.empty)
        opening = f"obj.{name}(" if method is member else f"setattr(obj, {name!r}, "
        yield Call(name, f"{opening}{arguments})", method.__code__)


def writes(code: types.CodeType) -> bool:
    assigns = any("write" in objects.uses(code, name) for name in code.co_names)
    return assigns or bool(_MUTATORS & set(code.co_names))


def _argument(parameter: inspect.Parameter) -> str:
    annotation = getattr(parameter.annotation, "__name__", parameter.annotation)
    return _ARGUMENTS.get(str(annotation), "jnp.array([0.5, 0.625, 0.75])")


def _is_harmless(method: types.FunctionType, obj: Any) -> bool:
    """Every name in the code is a numeric library, a function of one, data, or such a method."""
    state = _state(obj)
    methods = [method]
    for function in methods:
        if function.__closure__:
            return False
        for code in objects.nested_code(function.__code__):
            for name in code.co_names:
                member = inspect.getattr_static(type(obj), name, None)
                helper = member.fget if isinstance(member, property) else member
                if name in function.__globals__ and name in objects.globals_read(code):
                    value = function.__globals__[name]
                    known = any(value is safe for safe in (*_LIBRARIES, type(obj)))
                elif name in state:
                    known = _is_data(state[name])
                elif hasattr(member, "__set__") and "write" in objects.uses(code, name):
                    known = False
                elif inspect.isfunction(helper) and name != "__setattr__":
                    known = True
                    methods += [helper] if helper not in methods else []
                else:
                    known = _is_plain(name, type(obj))
                if not known:
                    return False
    return True


def _is_plain(name: str, cls: type) -> bool:
    """A function of a library, or an attribute that one of the methods sets later."""
    if name not in ("__setattr__", "__dict__") and any(name in vars(b) for b in cls.__mro__[:-1]):
        return False
    if name in _PLAIN_NAMES or name in _ARITHMETIC:
        return True
    return "__" not in name and any("write" in use for _, use in objects.users(cls, name))


def _state(obj: Any) -> dict[str, Any]:
    """The attributes of `obj` and of the records that it holds, and its class's constants."""
    own = objects.attributes(obj)
    records = (value for value in own.values() if _is_record(value))
    inner = {
        name: value for record in records for name, value in objects.attributes(record).items()
    }
    constants = {k: v for k, v in vars(type(obj)).items() if objects.is_numeric(v) or v is None}
    return {**inner, **constants, **own}


def _is_record(value: Any) -> bool:
    """An object with attributes and no behaviour, such as a bare dataclass."""
    members = (pair for base in type(value).__mro__[:-1] for pair in vars(base).items())
    has_methods = any(hasattr(member, "__get__") for name, member in members if name[0] != "_")
    return hasattr(value, "__dict__") and not (has_methods or callable(value))


def _is_data(value: Any) -> bool:
    return all(
        objects.is_numeric(item.value)
        or type(item.value) in (str, set, *trees.CONTAINERS)
        or _is_record(item.value)
        for item in trees.reachable(value)
    )
