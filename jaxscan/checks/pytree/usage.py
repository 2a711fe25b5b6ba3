"""Where a project makes instances of a class."""

from collections.abc import Iterator

from jaxscan.semantic.index import calls_of
from jaxscan.semantic.scopes import Class, Function, Module, Scope
from jaxscan.semantic.surroundings import Surroundings, surroundings
from jaxscan.source import terms
from jaxscan.syntax import nodes as n


def constructions(cls: Class, module: Module) -> Iterator[tuple[Scope, n.Call]]:
    """The calls of the class under its own name in one module."""
    calls = calls_of(module, [cls.name])
    return ((scope, call) for scope, call in calls if scope.resolve(call.func).target is cls)


def _constructions_anywhere(cls: Class) -> Iterator[tuple[Scope, n.Call]]:
    modules = cls.project.modules_using([terms.calls(cls.name)])
    return (construction for module in modules for construction in constructions(cls, module))


def is_instantiated(cls: Class) -> bool:
    return any(not scope.module.is_stub for scope, _ in _constructions_anywhere(cls))


def is_only_returned(cls: Class) -> bool:
    """Whether its instances are made only to be returned by inner functions.

    That is how a Python value is carried out of a trace, where nothing compares it.
    """
    made = list(_constructions_anywhere(cls))
    return bool(made) and all(
        isinstance(scope.parent, Function) and _goes_only_to_result(scope, call)
        for scope, call in made
    )


def _goes_only_to_result(scope: Scope, call: n.Call) -> bool:
    around = surroundings(scope)
    match around.parent(call):
        case n.Assign(targets=[n.Name() as target]):
            uses = [use for use in around.variable(target.id) if use is not target]
        case _:
            uses = [call]
    return bool(uses) and all(_is_returned(around, use) for use in uses)


def _is_returned(around: Surroundings, node: n.Node) -> bool:
    parent = around.parent(node)
    return _is_returned(around, parent) if isinstance(parent, n.Tuple) else type(parent) is n.Return
