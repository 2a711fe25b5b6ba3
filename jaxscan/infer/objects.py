"""Reading and writing the attributes of objects."""

import re

from jaxscan.infer.class_state import State
from jaxscan.infer.declared import traced_field
from jaxscan.infer.events import Kept, Leaked, StateRead
from jaxscan.infer.frames import Frame
from jaxscan.infer.library import ARRAY_ATTRIBUTES
from jaxscan.infer.operators import inherited
from jaxscan.infer.values import (
    UNKNOWN,
    Arguments,
    Closure,
    Collection,
    Data,
    Held,
    Instance,
    Named,
    Partial,
    Value,
    Wrapped,
    combined,
)
from jaxscan.semantic.resolver import External
from jaxscan.semantic.scopes import Class, Function, Module
from jaxscan.semantic.text import code_of
from jaxscan.syntax import nodes as n

_PLAIN_BASES = ("abc.", "typing.", "builtins.")


def attribute(frame: Frame, node: n.Expr, owner: Value, name: str) -> Value:
    match owner:
        case Named(reference=reference):
            found = frame.scope.project.resolver.attribute(reference, name)
            return frame.interpreter.named(frame, found)
        case Data() if name in ARRAY_ATTRIBUTES:
            return owner.shaped("array")
        case Instance():
            return traced_field(owner, name) or _member(frame, node, owner, name)
    return inherited(owner)


def inherited_attribute(frame: Frame, node: n.Attribute) -> Value:
    """`super().name`."""
    method = frame.scope
    owner = isinstance(method, Function) and method.receiver and frame.get(method.receiver.name)
    if isinstance(owner, Instance) and isinstance(method.parent, Class):
        return _member(frame, node, owner, node.attr, after=method.parent)
    return UNKNOWN


def _member(
    frame: Frame, node: n.Expr, owner: Instance, name: str, after: Class | None = None
) -> Value:
    member = owner.cls.find(name, after=after)
    function = member and member.function
    if function is None:
        if frame.context.staged and owner.depth == 0:
            frame.emit(StateRead(frame.scope, node, owner, name))
        return Held(owner, name)
    method = frame.interpreter.defined(frame, function)
    if function.kind == "property":
        if isinstance(method, Closure) and frame.context.depth:
            return frame.interpreter.enter(frame, method, Arguments((owner,)))
        return UNKNOWN
    if function.kind == "staticmethod":
        return method
    return Partial(method, Arguments((UNKNOWN if function.kind == "classmethod" else owner,)))


def settled(value: Value) -> Value:
    """With an attribute replaced by what its class always stores there."""
    if not isinstance(value, Held) or value.owner.depth:
        return value
    return value.owner.cls.project.analysis(State).content(value.owner.cls, value.name)


def _stores_plainly(cls: Class, name: str) -> bool:
    bases = cls.project.analysis(State).foreign_bases(cls)
    if not all(isinstance(at, External) and at.name.startswith(_PLAIN_BASES) for at in bases):
        return False
    return not (cls.find("__setattr__") or cls.method(name))


def leak(frame: Frame, place: n.Expr, depth: int, value: Value) -> None:
    """`value` goes to a place that was made at `depth`."""
    data, statement = combined([value]), frame.statement
    if data and data.trace > depth and statement and not _is_taken_back(frame, place, statement):
        frame.emit(Leaked(frame.scope, place, statement.end, depth=data.trace))


def _is_taken_back(frame: Frame, place: n.Expr, statement: n.Stmt) -> bool:
    """Whether the function empties or restores the place before it ends."""
    name = re.escape(frame.scope.source(place))
    undoing = re.compile(
        rf"(?<![\w.]){name}(?:\.(?:pop|clear)| = None)|\bdel {name}|\bfinally:(?s:.*?)\s{name}\b"
    )
    return undoing.search(code_of(frame.scope.module), statement.end, frame.scope.end) is not None


def store_attribute(frame: Frame, place: n.Expr, owner: Value, name: str, value: Value) -> None:
    match owner:
        case Instance() if isinstance(value, Wrapped):
            frame.emit(Kept(frame.scope, place, value, name))
        case Instance() if frame.context.depth and _stores_plainly(owner.cls, name):
            leak(frame, place, owner.depth, value)
        case Collection():
            leak(frame, place, owner.depth, value)
        case Named(name="") | Closure(frame=None) | Wrapped(scope=Module()):
            leak(frame, place, 0, value)


def store_inside(frame: Frame, container: n.Expr, owner: Value, value: Value) -> None:
    """Anything but a known container may be a mutable reference, or a metric made for this."""
    data = combined([value])
    if data and data.trace and isinstance(found := settled(owner), Collection):
        leak(frame, container, found.depth, data)
