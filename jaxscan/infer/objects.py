"""Reading and writing the attributes of objects."""

from dataclasses import replace

from jaxscan.infer.class_state import State
from jaxscan.infer.declared import traced_field
from jaxscan.infer.events import Kept, Leaked, StateRead
from jaxscan.infer.frames import Frame
from jaxscan.infer.operators import inherited
from jaxscan.infer.values import (
    UNKNOWN,
    Arguments,
    Closure,
    Container,
    Data,
    Environment,
    Held,
    Instance,
    Named,
    Partial,
    Value,
    Wrapped,
    combined,
)
from jaxscan.models import jax
from jaxscan.semantic.attributes import access
from jaxscan.semantic.scopes import Class, External, Function, Module
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import structure, walk

_PLAIN_BASES = ("abc.", "typing.", "builtins.")


def attribute(frame: Frame, node: n.Expr, owner: Value, name: str) -> Value:
    match owner:
        case Named(reference=reference):
            found = frame.scope.project.resolver.attribute(reference, name)
            return frame.interpreter.named(frame, found)
        case Data() if name in jax.ARRAY_ATTRIBUTES:
            return owner.shaped("array")
        case Instance():
            known = next((value for field, value in owner.fields if field == name), None)
            return known or traced_field(owner, name) or _member(frame, node, owner, name)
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
    if member is None or member.function is None:
        if frame.context.staged and owner.depth == 0:
            frame.emit(StateRead(frame.scope, node, replace(owner, fields=()), name))
        return Held(owner, name)
    method = frame.interpreter.defined(frame, member.function)
    match access(member, on_instance=True):
        case "property" if isinstance(method, Closure) and frame.context.depth:
            return frame.interpreter.enter(frame, method, Arguments((owner,)))
        case "method":
            return Partial(method, Arguments((owner,)))
        case "classmethod":
            return Partial(method, Arguments((UNKNOWN,)))
        case "function":
            return method
    return UNKNOWN


def forget_contents(frame: Frame, changed: Value) -> None:
    """A container may have changed, so nothing that leads to it still says what it holds."""
    if not isinstance(changed, Container) or changed.kind == "tuple":
        return
    emptied = Container(changed.kind, (UNKNOWN,), changed.depth)
    # An inner function may change a container of the call around it.
    home: Environment | None = frame
    while home and changed != emptied:
        for name, value in list(home.variables.items()):
            if (
                type(value) in (Container, Instance)
                and (new := _without(value, changed, emptied)) != value
            ):
                home.variables.assign(name, new)
        home = home.outer


def _without(value: Value, old: Container, new: Container) -> Value:
    if isinstance(value, Instance):
        return replace(
            value, fields=tuple((name, _without(field, old, new)) for name, field in value.fields)
        )
    if isinstance(value, Container) and value != old:
        return replace(value, items=tuple(_without(item, old, new) for item in value.items))
    return new if value == old else value


def settled(value: Value) -> Value:
    """With an attribute replaced by what its class always stores there."""
    if not isinstance(value, Held) or value.owner.depth:
        return value
    return value.owner.cls.project.analysis(State).content(value.owner.cls, value.name)


def _stores_plainly(cls: Class, name: str) -> bool:
    bases = cls.project.analysis(State).foreign_bases(cls)
    if not all(isinstance(base, External) and base.name.startswith(_PLAIN_BASES) for base in bases):
        return False
    return not (cls.find("__setattr__") or cls.method(name))


def leak(frame: Frame, place: n.Expr, depth: int, value: Value) -> None:
    """`value` goes to a place that was made at `depth`."""
    data, statement = combined([value]), frame.statement
    if data and data.trace > depth and statement and not _is_taken_back(frame, place, statement):
        frame.emit(Leaked(frame.scope, place, statement.end, depth=data.trace))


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


def store_attribute(frame: Frame, place: n.Expr, owner: Value, name: str, value: Value) -> None:
    match owner:
        case Instance() if isinstance(value, Wrapped):
            frame.emit(Kept(frame.scope, place, value, name))
        case Instance() if frame.context.depth and _stores_plainly(owner.cls, name):
            leak(frame, place, owner.depth, value)
        case Container():
            leak(frame, place, owner.depth, value)
        case Named(name="") | Closure(frame=None) | Wrapped(scope=Module()):
            leak(frame, place, 0, value)


def store_inside(frame: Frame, container: n.Expr, owner: Value, value: Value) -> None:
    """Anything but a known container may be a mutable reference, or a metric made for this."""
    data = combined([value])
    if data and data.trace and isinstance(found := settled(owner), Container):
        leak(frame, container, found.depth, data)
