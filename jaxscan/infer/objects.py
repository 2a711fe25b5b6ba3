"""Reading and writing the attributes of objects."""

from dataclasses import replace

from jaxscan.infer.class_state import State
from jaxscan.infer.declared import array_field, field_by_name, traced_field, traced_instance
from jaxscan.infer.dispatch import Dispatch
from jaxscan.infer.events import ArrayMember, Kept, StateRead
from jaxscan.infer.frames import Frame
from jaxscan.infer.joins import each, either, join_all
from jaxscan.infer.leaks import leak, note_cached, stores_plainly
from jaxscan.infer.operators import inherited
from jaxscan.infer.values import (
    DERIVED,
    TRACER_TEST,
    UNKNOWN,
    Applied,
    Arguments,
    Choice,
    Closure,
    Container,
    Data,
    Environment,
    Held,
    Instance,
    Named,
    Partial,
    Pending,
    Value,
    Wrapped,
    bounded,
    combined,
    is_array,
    is_code,
)
from jaxscan.models import jax
from jaxscan.models.catalog import KNOWN, NETWORK_BASES
from jaxscan.semantic.attributes import access, is_cached_property
from jaxscan.semantic.scopes import Class, Function, Module, Reference
from jaxscan.syntax import nodes as n

_MAX_FACTORIES = 6  # and attributes, each of which gives what the next one makes or holds


def resolved(frame: Frame, value: Value, steps: int = _MAX_FACTORIES) -> Value:
    """With the result of an eager call, or the content of an attribute, worked out."""
    match value:
        case Pending() | Held() if not steps:
            return UNKNOWN
        case Pending():
            return resolved(frame, frame.interpreter.force(frame, value), steps - 1)
        case Held():
            return resolved(frame, frame.interpreter.held(frame, value), steps - 1)
        case Choice(options=options) if any(isinstance(one, Pending | Held) for one in options):
            return either([*(resolved(frame, option, steps) for option in options), UNKNOWN])
    return value


def as_code(frame: Frame, value: Value) -> Value:
    """Worked out if that shows it to be code, and else left as it is."""
    return made if is_code(made := resolved(frame, value)) else value


def simplified(frame: Frame, value: Value) -> Value:
    """What traced code hands on. Where a value came from would only keep like calls apart."""
    if not (frame.depth and isinstance(value, (Held, Pending, Choice))):
        return value
    made = as_code(frame, value)
    if isinstance(made, Held):
        made = settled(made)
    return UNKNOWN if isinstance(made, (Held, Pending)) else made


def as_function(frame: Frame, node: n.Expr, value: Value) -> Value:
    """What runs when the value is called."""
    if not isinstance(value, Pending | Held | Choice | Instance):
        return value

    def called(option: Value) -> Value:
        is_object = isinstance(option, Instance)
        return resolved(frame, attribute(frame, node, option, "__call__")) if is_object else option

    return each(resolved(frame, value), called)


def attribute(frame: Frame, node: n.Expr, owner: Value, name: str) -> Value:
    if name in jax.FORMER_MEMBERS and is_array(settled(owner)):
        frame.emit(ArrayMember(frame.scope, node))
    if name in jax.STATIC_ATTRIBUTES and not isinstance(owner, (Named, Instance)):
        return UNKNOWN if owner is DERIVED else inherited(owner)
    match owner := resolved(frame, owner):
        case Choice():
            return each(owner, lambda option: attribute(frame, node, option, name))
        case Named(reference=reference):
            found = frame.scope.project.resolver.attribute(reference, name)
            value = frame.interpreter.named(frame, found)
            is_bound = isinstance(found.target, Function) and found.target.kind == "classmethod"
            return _bound(value, owner) if is_bound and is_code(value) else value
        case Data() if name in jax.ARRAY_ATTRIBUTES:
            return owner.shaped("mask" if owner.form == "mask" else "array")
        case Data(form="tree" | "filtered") if owner.hidden:
            return field_by_name(frame.scope.project, owner, name)
        case Container(kind="record"):
            return owner.entry(name) or (DERIVED if owner.depth else UNKNOWN)
        case Instance():
            return _field(frame, owner, name) or _dispatched(frame, node, owner, name)
    return inherited(owner)


def _field(frame: Frame, owner: Instance, name: str) -> Value | None:
    """None unless the attribute's value is known without looking at the class's code."""
    just_set = frame.variables.get(f".{name}", UNKNOWN)
    if just_set is not UNKNOWN and owner == frame.receiver and (owner.depth or is_code(just_set)):
        return just_set
    known = next((value for field, value in owner.fields if field == name), None)
    if isinstance(known, Data) and known.form in ("tree", "filtered"):
        return traced_field(replace(owner, leaves=known), name) or known
    if not (known or owner.leaves) or known in (UNKNOWN, DERIVED, TRACER_TEST):
        is_made_in_trace = owner.depth and not owner.cls.inherits(NETWORK_BASES)
        return (array_field(owner.cls, name) if is_made_in_trace else None) or known
    if known or not owner.leaves:
        return known
    if name not in frame.interpreter.children(owner.cls):
        return traced_field(owner, name)
    match resolved(frame, Held(owner, name)):
        case Data(form="array" | "mask" as form):
            return owner.leaves.shaped(form)
        case Instance(cls=cls):
            return traced_instance(cls, owner.leaves)
    return owner.leaves


def _dispatched(frame: Frame, node: n.Expr, owner: Instance, name: str) -> Value:
    receivers = frame.scope.project.analysis(Dispatch).receivers(owner, name)
    return join_all([_member(frame, node, receiver, name) for receiver in receivers])


def inherited_attribute(frame: Frame, node: n.Attribute) -> Value:
    """`super().name`."""
    method = frame.scope
    owner = isinstance(method, Function) and method.receiver and frame.get(method.receiver.name)
    if isinstance(owner, Instance) and isinstance(method.parent, Class):
        is_known = owner.cls.method(node.attr, after=method.parent)
        return _member(frame, node, owner, node.attr, method.parent) if is_known else UNKNOWN
    return UNKNOWN


def _member(
    frame: Frame, node: n.Expr, owner: Instance, name: str, after: Class | None = None
) -> Value:
    member = owner.cls.find(name, after=after)
    if member is None or member.function is None:
        network = KNOWN.networks.get(owner.cls.inherits(NETWORK_BASES) or "")
        if network and network.entries and (entry := network.entries.get(name)):
            copy = replace(owner, depth=frame.depth + 1)  # the framework calls a clone
            return each(as_function(frame, node, copy), lambda call: Applied(call, entry, copy))
        if frame.context.staged and owner.depth == 0:
            frame.emit(StateRead(frame.scope, node, Instance(owner.cls, 0), name))
        return Held(owner, name)
    method = frame.interpreter.defined(frame, member.function)
    match access(member, on_instance=True):
        case "property" if isinstance(method, Closure):
            return _property(frame, node, owner, method)
        case "method":
            return _bound(method, owner)
        case "classmethod":
            return _bound(method, Named(Reference(owner.cls), ""))
        case "function":
            return method
    return UNKNOWN


def _bound(method: Value, receiver: Value) -> Value:
    return each(method, lambda function: Partial(function, Arguments((receiver,))))


def _property(frame: Frame, node: n.Expr, owner: Instance, getter: Closure) -> Value:
    arguments, function = Arguments((owner,)), getter.function
    if not frame.depth:
        return Pending(getter, arguments)
    if not is_cached_property(function) or owner.depth:
        return frame.interpreter.enter(frame, node, getter, arguments)
    if frame.scope.project.analysis(State).is_run_early(function):
        return Pending(getter, arguments)
    value = frame.interpreter.enter(frame, node, getter, arguments)
    note_cached(frame, function, value)
    return value


def forget_contents(frame: Frame, changed: Value) -> None:
    """A container may have changed, so nothing that leads to it still says what it holds."""
    if not isinstance(changed, Container) or changed.kind in ("tuple", "prefix", "record"):
        return
    emptied = changed.emptied()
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


def store_attribute(frame: Frame, place: n.Expr, owner: Value, name: str, value: Value) -> None:
    if name and isinstance(owner, Instance) and owner == frame.receiver:
        frame.variables.assign(f".{name}", bounded(value))
    match owner:
        case Instance() if isinstance(value, Wrapped):
            frame.emit(Kept(frame.scope, place, value, name))
        case Instance() if frame.context.depth and stores_plainly(owner.cls, name):
            leak(frame, place, owner.depth, value)
        case Container() if owner.kind != "record":
            leak(frame, place, owner.depth, value)
        case Named(name="") | Closure(frame=None) | Wrapped(scope=Module()):
            leak(frame, place, 0, value)


def store_inside(frame: Frame, container: n.Expr, owner: Value, value: Value) -> None:
    """Anything but a known container may be a mutable reference, or a metric made for this."""
    data = combined([value])
    if (
        data
        and data.trace
        and isinstance(found := settled(owner), Container)
        and found.kind != "record"
    ):
        leak(frame, container, found.depth, data)
