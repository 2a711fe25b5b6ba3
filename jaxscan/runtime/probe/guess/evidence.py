"""What the driver has read in the project's source, as values and arguments for the search.

A source text may call `IMPORTED("module", "name")`. None stands for an argument that the driver
could not work out.
"""

import ast
import inspect
import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from .. import objects
from .parameters import Parameter
from .recipe import Scope, Value

_Kind = inspect.Parameter
_LIBRARIES = {"jax.numpy": "jnp", "numpy": "np", "jax": "jax"}

Arguments = dict[str, Value | None]
"""Those of one call, by parameter. None is to be guessed."""


class Call(NamedTuple):
    callee: list[str] | None
    """The module and name of a function that returns an instance; None for the class itself."""
    positional: list[str | None]
    keywords: dict[str, str | None]


class Evidence:
    def __init__(
        self, scope: Scope, calls: dict[str, list[Any]], values: dict[str, list[str]]
    ) -> None:
        self._scope = scope
        self._calls = calls
        self._values = values
        self._adopted: dict[str, Value | None] = {}

    def calls(self, cls: type) -> list[Call]:
        name = objects.dotted_name(cls).replace(".<locals>", "")
        return [Call(**call) for call in self._calls.get(name, ())]

    def values(self, name: str) -> Iterator[Value]:
        """What the project passes or assigns under this name."""
        return filter(None, map(self.value, self._values.get(name, ())))

    def value(self, source: str | None) -> Value | None:
        """None if it cannot be evaluated."""
        if source is not None and source not in self._adopted:
            try:
                adopted = ast.unparse(_Importer(self._scope).visit(ast.parse(source, mode="eval")))
                kind = type(self._scope.evaluate(adopted)).__name__
                self._adopted[source] = Value(adopted, kind, is_unsure=True)
            except objects.USER_ERRORS:
                self._adopted[source] = None
        return self._adopted.get(source or "")

    def arguments(self, call: Call, declared: list[Parameter]) -> Arguments:
        """Adds to `declared` the keywords that only `**kwargs` takes."""
        named = (_Kind.POSITIONAL_ONLY, _Kind.POSITIONAL_OR_KEYWORD)
        by_position = [clue.name for clue in declared if clue.kind in named and not clue.forwarded]
        given = {**dict(zip(by_position, call.positional, strict=False)), **call.keywords}
        rest = call.positional[len(by_position) :]
        for parameter in declared:
            if parameter.kind is _Kind.VAR_POSITIONAL and rest:
                given[parameter.name] = (
                    "(" + ", ".join(map(str, rest)) + ",)" if all(rest) else None
                )
        known = {parameter.name: parameter for parameter in declared}
        extra = Parameter("", _Kind.empty, "builtins", default=None, forwarded=True)
        declared += [replace(extra, name=name) for name in given if name not in known]
        # Code passes None for a field to make a specification, such as `in_axes`, and not data.
        blank = {clue.name for clue in declared if clue.required and given.get(clue.name) == "None"}
        return {name: None if name in blank else self.value(given[name]) for name in given}


def imported(scope: Scope, module: str, qualname: str) -> str:
    """Source text for something in a module that has been imported. Nothing else is imported."""
    dotted = f"{module}.{qualname}"
    for library, alias in _LIBRARIES.items():
        if dotted.startswith(f"{library}.") and ".experimental" not in dotted:
            return alias + dotted.removeprefix(library)
    head, _, rest = qualname.partition(".")
    while rest and f"{module}.{head}" in sys.modules:
        module, qualname = f"{module}.{head}", rest
        head, _, rest = qualname.partition(".")
    return scope.bind(module, qualname, getattr(sys.modules[module], head))


class _Importer(ast.NodeTransformer):
    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def visit_Call(self, node: ast.Call) -> ast.AST:
        match node:
            case ast.Call(ast.Name("IMPORTED"), [ast.Constant(str(home)), ast.Constant(str(name))]):
                return ast.parse(imported(self._scope, home, name), mode="eval").body
        return self.generic_visit(node)
