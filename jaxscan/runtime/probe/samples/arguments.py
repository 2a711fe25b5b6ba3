"""What a constructor's arguments say: how an instance differs from others, and how odd it is."""

import enum
import inspect
import re
from collections.abc import Collection, Hashable, Iterator, Mapping
from typing import Any

import jax

from .. import objects

Trait = tuple[str, Hashable]
"""A parameter, and the kind of value that it was given."""

_SCALARS = (bool, int, float, str)
_MAX_ITEMS = 8
_LONGEST_OPTION = 30
_ARRAY_ANNOTATION = re.compile(r"array|tensor", re.IGNORECASE)


def given(signature: inspect.Signature, args: Any, kwargs: Any) -> dict[str, Any] | None:
    """By parameter, without `self` and the defaults. None if a decorator changed the signature."""
    try:
        bound = signature.bind(*args[1:], **kwargs).arguments
    except TypeError:
        return None
    parameters = signature.parameters
    is_positional = any(
        parameter.kind is parameter.POSITIONAL_ONLY
        or (parameter.kind is parameter.VAR_POSITIONAL and name in bound)
        for name, parameter in parameters.items()
    )
    if is_positional:  # A default cannot be left out before an argument that has no name.
        return dict(bound)
    return {k: v for k, v in bound.items() if not _is_default(parameters[k], v)}


def without_self(function: Any) -> inspect.Signature:
    signature = inspect.signature(function)
    parameters = list(signature.parameters.values())
    is_named = parameters and parameters[0].kind is not inspect.Parameter.VAR_POSITIONAL
    return signature.replace(parameters=parameters[1:]) if is_named else signature


def call(cls: type, signature: inspect.Signature, arguments: Mapping[str, Any]) -> Any:
    bound = inspect.BoundArguments(signature, dict(arguments))
    return cls(*bound.args, **bound.kwargs)


def each(
    signature: inspect.Signature, arguments: Mapping[str, Any]
) -> Iterator[tuple[inspect.Parameter, str, Any]]:
    """With the entries of `**kwargs` under their own names."""
    for name, value in arguments.items():
        parameter = signature.parameters[name]
        entries = value.items() if parameter.kind is parameter.VAR_KEYWORD else [(name, value)]
        yield from ((parameter, key, item) for key, item in entries)


def traits(signature: inspect.Signature, arguments: Mapping[str, Any]) -> frozenset[Trait]:
    named = [(name, value) for _, name, value in each(signature, arguments)]
    found = {(name, _kind(value)) for name, value in named}
    # Two fields that swap look right while they are equal.
    marks = [value if type(value) in _SCALARS else id(value) for _, value in named]
    return frozenset(found if len(set(marks)) == len(marks) else {*found, ("", "repeats")})


def is_placeholder(value: Any) -> bool:
    return type(value) is object or isinstance(value, jax.ShapeDtypeStruct)


def is_intended(parameter: inspect.Parameter, value: Any, others: Collection[Hashable]) -> bool:
    """Whether the class, and not only one test, means a parameter to take such a value.

    `others` are the kinds of value that the parameter has had in all instances.
    """
    annotation = "" if parameter.annotation is parameter.empty else str(parameter.annotation)
    default = None if parameter.default is parameter.empty else parameter.default
    if objects.is_array(value):
        if annotation or default is not None:
            return objects.is_array(default) or bool(_ARRAY_ANNOTATION.search(annotation))
        return all(isinstance(kind, tuple) and kind[0] == "array" for kind in others if kind)
    if callable(value):
        return False  # The caller chose it, and could have chosen a `Partial`.
    name = "(str|Literal)" if isinstance(value, str) else re.escape(type(value).__name__)
    return type(value) is type(default) or bool(re.search(rf"(?i)\b{name}\b", annotation))


def _is_default(parameter: inspect.Parameter, value: Any) -> bool:
    default = parameter.default
    return value is default or (type(value) is type(default) in _SCALARS and value == default)


def _kind(value: Any) -> Hashable:
    cls = type(value)
    if value is None:
        return None
    if objects.is_array(value):
        return "array", min(value.ndim, 3), getattr(value.dtype, "name", "")
    if cls is bool or (cls is str and len(value) < _LONGEST_OPTION) or issubclass(cls, enum.Enum):
        return cls.__name__, str(value)
    if cls in (tuple, list, dict):
        items = list(value.values() if cls is dict else value[:_MAX_ITEMS])[:_MAX_ITEMS]
        return cls.__name__, frozenset(type(item).__name__ for item in items)
    return cls.__name__
