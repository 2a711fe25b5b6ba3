"""Gets hold of a class that a function defines, by running an excerpt of that function."""

import ast
import functools
import inspect
from typing import Any, NamedTuple

from .. import objects
from . import values
from .evidence import Arguments
from .parameters import Parameter
from .search import NotBuilt
from .thorough import ThoroughBuilder

_BUDGET = 60


class LocalClass(NamedTuple):
    cls: type
    is_guessed: bool
    """It rests on an argument of the function that may be of the wrong kind."""


def define(
    builder: ThoroughBuilder, source: str, path: str, parameters: dict[str, dict[str, Any]]
) -> LocalClass:
    """`source` ends in a function that returns its variables, among which `path` starts."""
    scope, module = builder.scope, builder.module
    function = ast.parse(source).body[-1]
    assert isinstance(function, ast.FunctionDef)
    statements = (
        f"module_names = dict(vars(__import__({module!r}, fromlist=['*'])))\n"
        f"exec({_quoted(source)}, module_names)"
    )
    callee = scope.define(function.name, statements, f"module_names[{function.name!r}]")
    declared = [
        Parameter(name, given["hint"] or inspect.Parameter.empty, module)
        for name, given in parameters.items()
    ]
    example: Arguments = {
        name: next(filter(None, map(builder.evidence.value, given["values"])), None)
        for name, given in parameters.items()
    }
    search = builder.search(dict, callee, declared, 0, [example])
    choice = search.minimal(_BUDGET)
    try:
        name = scope.define("defined", "", search.recipe(choice).source)
    except objects.USER_ERRORS as error:
        raise NotBuilt(f"it can be defined only once: {objects.describe_error(error)}") from error
    head, *inner = path.split(".")
    variables = scope.evaluate(name)
    classes = {key: value for key, value in variables.items() if isinstance(value, type)}
    builder.local_names |= {id(value): f"{name}[{key!r}]" for key, value in classes.items()}
    if head not in classes:
        raise NotBuilt("after its definition has run, its name is not bound to a class")
    cls = functools.reduce(getattr, inner, classes[head])
    builder.local_names[id(cls)] = ".".join([f"{name}[{head!r}]", *inner])
    guessed = (
        parameter for parameter in declared if choice[parameter.name] != example[parameter.name]
    )
    return LocalClass(cls, any(map(values.is_blind, guessed)))


def _quoted(source: str) -> str:
    is_plain = "'''" not in source
    return f"r'''\n{source}\n'''" if is_plain else repr(source)
