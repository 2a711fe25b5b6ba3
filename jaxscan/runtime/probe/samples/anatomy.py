"""How to take an object apart and put an equal one together, without running its class's code."""

import collections
import functools
import itertools
import types
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .. import objects

_WRITTEN_IN_PYTHON = 1 << 9  # Py_TPFLAGS_HEAPTYPE, which some extension types have too
_CANNOT_BE_MADE = 1 << 7
_FUNCTION_STATE = ("__defaults__", "__kwdefaults__", "__name__", "__qualname__", "__module__")
_PARTIAL_STATE = ("func", "args", "keywords")
_BASES = (
    *(object, tuple, frozenset, list, set, dict, functools.partial, types.SimpleNamespace),
    *(collections.OrderedDict, collections.defaultdict),
)


class Anatomy(NamedTuple):
    create: Callable[..., Any]
    arguments: Sequence[Any] = ()
    """What `create` takes. The rest is put in afterwards, and so may lead back to the object."""
    fill: Callable[[Any, list[Any]], object] | None = None
    items: Sequence[Any] = ()


def dissect(value: Any) -> Anatomy | None:
    """None if the object has state that Python cannot reach. Its attributes come separately."""
    cls = type(value)
    if cls is types.MethodType:
        return Anatomy(cls, (value.__func__, value.__self__))
    if cls is types.CellType:
        return Anatomy(cls, (), _fill_cell, _cell_contents(value))
    if cls is types.FunctionType:
        create = functools.partial(_function, value.__code__, value.__globals__)
        state = [getattr(value, name) for name in _FUNCTION_STATE]
        return Anatomy(create, value.__closure__ or (), _fill_function, state)
    base: Any = _builtin_base(cls)
    if base is None or hasattr(cls, "__del__"):  # A copy would release what it does not own.
        return None
    if base in (tuple, frozenset):
        return Anatomy(lambda *items: base.__new__(cls, items), list(base.__iter__(value)))
    if base is functools.partial:
        state = [vars(base)[name].__get__(value) for name in _PARTIAL_STATE]
        return Anatomy(functools.partial(base.__new__, cls, id), (), _fill_partial, state)
    blank = functools.partial(base.__new__, cls)
    if base in (list, set):
        return Anatomy(
            blank, (), list.extend if base is list else set.update, list(base.__iter__(value))
        )
    if issubclass(base, dict):
        factory = value.default_factory if base is collections.defaultdict else None
        items = [factory, *itertools.chain.from_iterable(base.items(value))]
        return Anatomy(blank, (), functools.partial(_fill_dict, base), items)
    return Anatomy(blank)


def own_attributes(value: Any) -> dict[str, Any]:
    """Without those that `dissect` covers."""
    if isinstance(value, types.MethodType):
        return {}
    return getattr(value, "__dict__", {}) if isinstance(value, tuple) else objects.attributes(value)


def _builtin_base(cls: type) -> type | None:
    for base in cls.__mro__:
        if any(base is known for known in _BASES):
            return base
        is_extension = isinstance(vars(base).get("__new__"), types.BuiltinFunctionType)
        if (
            is_extension
            or base.__flags__ & (_WRITTEN_IN_PYTHON | _CANNOT_BE_MADE) != _WRITTEN_IN_PYTHON
        ):
            break
    return None


def _cell_contents(cell: types.CellType) -> list[Any]:
    try:
        return [cell.cell_contents]
    except ValueError:
        return []


def _fill_cell(cell: types.CellType, contents: list[Any]) -> None:
    for value in contents:
        cell.cell_contents = value


def _function(code: types.CodeType, names: dict[str, Any], *cells: types.CellType) -> Any:
    return types.FunctionType(code, names, closure=cells)


def _fill_function(function: Any, state: list[Any]) -> None:
    for name, value in zip(_FUNCTION_STATE, state, strict=True):
        setattr(function, name, value)


def _fill_partial(partial: Any, state: list[Any]) -> None:
    vars(functools.partial)["__setstate__"](partial, (*state, None))


def _fill_dict(base: Any, mapping: Any, items: list[Any]) -> None:
    if base is collections.defaultdict:
        object.__setattr__(mapping, "default_factory", items[0])
    for key, value in zip(items[1::2], items[2::2], strict=True):
        base.__setitem__(mapping, key, value)
