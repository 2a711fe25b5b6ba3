"""Tracers that are stored where they outlive their trace."""

from jaxscan.infer.class_state import State
from jaxscan.infer.events import Leaked
from jaxscan.infer.frames import Frame
from jaxscan.infer.values import (
    UNKNOWN,
    Closure,
    Environment,
    Partial,
    Value,
    combined,
)
from jaxscan.semantic.scopes import Class, External, Function
from jaxscan.semantic.surroundings import free_names
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import structure, walk

_PLAIN_BASES = ("abc.", "typing.", "builtins.")


def note_cached(frame: Frame, function: Function, result: Value) -> None:
    """A decorator keeps the function's result for later calls."""
    if (data := combined([result])) and data.trace:
        decorator = function.decorators[0]
        frame.emit(Leaked(function, decorator, decorator.end, function.name, depth=data.trace))


def stores_plainly(cls: Class, name: str) -> bool:
    bases = cls.project.analysis(State).foreign_bases(cls)
    if not all(isinstance(base, External) and base.name.startswith(_PLAIN_BASES) for base in bases):
        return False
    return not (cls.find("__setattr__") or cls.method(name))


def leak(frame: Frame, place: n.Expr, depth: int, value: Value) -> None:
    """`value` goes to a place that was made at `depth`."""
    data, statement = combined([value, *captured(value)]), frame.statement
    if data and data.trace > depth and statement and not _is_taken_back(frame, place, statement):
        frame.emit(Leaked(frame.scope, place, statement.end, depth=data.trace))


def captured(value: Value) -> list[Value]:
    """What a closure or a partial keeps alive."""
    match value:
        case Closure(function=function, frame=Environment() as home):
            return [home.get(name) or UNKNOWN for name in free_names(function)]
        case Partial(callee=callee, arguments=given):
            return [*captured(callee), *given]
    return []


def _is_taken_back(frame: Frame, place: n.Expr, statement: n.Stmt) -> bool:
    """Whether the function empties or restores the place before it ends."""
    undoing: list[n.Node] = []
    for node in walk(frame.scope.body, nested=True):
        match node:
            case n.Call(
                func=n.Attribute(value=owner, attr="pop" | "popitem" | "popleft" | "clear")
            ):
                undoing.append(owner)
            case n.Assign(value=n.Constant(value=None)):
                undoing += node.targets
            case n.Delete():
                undoing += walk(node.targets)
            case n.Try():
                undoing += walk(node.finalbody)
    wanted = structure(place)
    return any(node.start >= statement.end and structure(node) == wanted for node in undoing)
