"""The expressions that a variable or a parameter is given somewhere in the project."""

import itertools
from collections.abc import Iterator
from pathlib import PurePath
from typing import NamedTuple

from jaxscan.semantic.arguments import bind_call
from jaxscan.semantic.bindings import Binding
from jaxscan.semantic.index import calls_anywhere
from jaxscan.semantic.scopes import Function, Scope
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import last_word

_MAX_CALLERS = 4


class Origin(NamedTuple):
    scope: Scope
    expr: n.Expr
    template: str = "{}"
    """How the variable's value is taken from that of the expression."""


def origins(scope: Scope, name: str, binding: Binding) -> Iterator[Origin]:
    match binding.node:
        case _ if binding.value:
            yield Origin(scope, binding.value)
        case n.Param() as param if isinstance(scope, Function) and param is not scope.receiver:
            yield from _arguments(scope, param)
        case n.For(target=n.Name(), iter=items):
            yield Origin(scope, items, "[*{}][0]")
        case n.Assign(targets=[n.Tuple(elts=parts)], value=value):
            names = [part.id if isinstance(part, n.Name) else "" for part in parts]
            if name in names:
                yield Origin(scope, value, f"{{}}[{names.index(name)}]")


def _arguments(function: Function, param: n.Param) -> Iterator[Origin]:
    yield from _test_cases(function, param.name)
    yield from _fixtures(function, param.name)
    if param.default:
        yield Origin(function.parent, param.default)
    if function.kind == "function":
        calls = calls_anywhere(function.project, function.name)
        for scope, call in itertools.islice(calls, _MAX_CALLERS):
            argument = bind_call(function.params, call).get(param.name)
            if argument and scope.resolve(call.func).target is function:
                yield Origin(scope, argument)


def _test_cases(function: Function, name: str) -> Iterator[Origin]:
    """The first case of `pytest.mark.parametrize`."""
    for decorator in function.decorators:
        match decorator:
            case n.Call(func=mark, args=[n.Constant(value=str(listed)), cases]):
                names = listed.replace(",", " ").split()
            case n.Call(func=mark, args=[n.Tuple(elts=parts) | n.List(elts=parts), cases]):
                names = [str(part.value) for part in parts if isinstance(part, n.Constant)]
            case _:
                continue
        if last_word(mark) == "parametrize" and name in names:
            column = f"[{names.index(name)}]" if len(names) > 1 else ""
            if isinstance(cases, n.List | n.Tuple) and cases.elts:
                yield Origin(function.parent, cases.elts[0], "{}" + column)
            else:
                yield Origin(function.parent, cases, "[*{}][0]" + column)


def _fixtures(function: Function, name: str) -> Iterator[Origin]:
    """What a pytest fixture of this name returns."""
    folders = PurePath(function.module.path).parents
    shared = (function.project.modules.get(str(folder / "conftest.py")) for folder in folders)
    for module in (function.module, *filter(None, shared)):
        for binding in module.bindings_for(name).get(name, ()):
            fixture = module.project.resolver.binding(module, name, binding).target
            if isinstance(fixture, Function) and "fixture" in map(
                last_word, fixture.decorator_names
            ):
                yield from (Origin(fixture, value) for value in fixture.returned)
