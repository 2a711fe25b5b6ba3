"""Values of the wrong kind, for a parameter that nothing else fits and that may only be stored."""

import inspect
import types
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from .. import objects
from . import values
from .clues import Clues
from .parameters import Parameter
from .recipe import Scope, Value

_ANY_METHOD = "lambda self, x=None, *_, **__: x"
_TRIES_PER_MEMBER = 14


def candidates(parameter: Parameter, serial: int, classes: values.Classes) -> Iterator[Value]:
    if parameter.kind in (parameter.kind.VAR_POSITIONAL, parameter.kind.VAR_KEYWORD):
        return
    for option in parameter.options():
        base = getattr(option, "__origin__", option)
        if isinstance(base, type) and objects.is_abstract(base) and (name := classes.name(base)):
            missing = sorted(getattr(base, "__abstractmethods__", ()))
            body = ", ".join(f"{method!r}: {_ANY_METHOD}" for method in missing)
            yield Value(f"type({name})('StandIn', ({name},), {{{body}}})()", "stand-in")
    yield Value("None", "stand-in")
    yield from values.candidates(_unannotated(parameter, parameter.name), serial, classes)


def with_attribute(
    parameter: Parameter, old: Value, clues: Clues, scope: Scope, classes: values.Classes
) -> Iterator[Value]:
    """A namespace that has the attribute which `old` lacked, besides those it has."""
    if not clues.attributes:
        return
    namespace = scope.bind("types", "SimpleNamespace", types.SimpleNamespace)
    name = clues.attributes[0]
    opening = old.source[:-1] + ", " if old.form == "namespace" else f"{namespace}("
    if f"{name}=" not in opening:
        for member in members(parameter, name, classes):
            yield Value(f"{opening}{name}={member.source})", "namespace")


def members(parameter: Parameter, name: str, classes: values.Classes) -> list[Value]:
    """A value of each kind for an attribute or key of this name."""
    kinds: dict[str, Value] = {}
    for value in values.candidates(_unannotated(parameter, name), len(name), classes):
        kinds.setdefault(value.form, value)
        if len(kinds) == _TRIES_PER_MEMBER:
            break
    return list(kinds.values())


def _unannotated(parameter: Parameter, name: str) -> Parameter:
    keyword = inspect.Parameter.KEYWORD_ONLY
    return replace(parameter, name=name, hint=Any, default=inspect.Parameter.empty, kind=keyword)
