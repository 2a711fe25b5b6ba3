"""Changes to NNX objects, which only the transformations of NNX carry back to the caller."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from jaxscan.infer.declared import default
from jaxscan.infer.events import Mutated
from jaxscan.infer.frames import Frame
from jaxscan.infer.names import public_name
from jaxscan.infer.signatures import signature
from jaxscan.infer.values import (
    Arguments,
    Const,
    Held,
    Instance,
    Opaque,
    Stateful,
    Value,
    Wrapped,
    options_of,
    parts,
)
from jaxscan.models import nnx
from jaxscan.models.catalog import KNOWN
from jaxscan.semantic.scopes import Function, Scope, Variable
from jaxscan.semantic.surroundings import surroundings
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import dotted, walk


def stateful_object(frame: Frame, node: n.Expr, name: str, given: Arguments) -> Value | None:
    """What a class of NNX makes. None unless its instances change in place."""
    is_idle = name == nnx.DROPOUT and _may_have_no_rate(frame, node, given)
    if is_idle or (name in nnx.CHANGED_BY_CALLS and _may_be_switched_off(name, given)):
        return Opaque.LAYER
    is_stateful = name in nnx.ACCUMULATORS or name in nnx.CHANGED_BY_CALLS
    return Stateful(name, frame.depth) if is_stateful else None


def _may_have_no_rate(frame: Frame, node: n.Expr, given: Arguments) -> bool:
    rate = node.argument(0, "rate") if isinstance(node, n.Call) else None
    target = frame.scope.resolve(rate).target if rate else None
    param = target.binding.node if isinstance(target, Variable) else None
    rates = given.get(0, "rate"), default(param) if isinstance(param, n.Param) else None
    return any(isinstance(one, Const) and one.value == 0 for one in rates)


def _may_be_switched_off(name: str, given: Arguments) -> bool:
    switch = given.get(None, nnx.CHANGED_BY_CALLS[name]) or Const(False)
    return given.is_open or switch != Const(False)


def note_call(frame: Frame, node: n.Expr, layer: Stateful, given: Arguments) -> None:
    """A layer that is handed its random keys leaves its own alone."""
    is_changed = layer.name in nnx.CHANGED_BY_CALLS and not given.get(None, "rngs")
    if is_changed and not _may_be_switched_off(layer.name, given):
        note_change(frame, node, layer, layer.name)


def note_write(frame: Frame, target: n.Expr, owner: Value) -> None:
    """An assignment to an attribute of `owner`, or into the variable that is held there."""
    note_change(frame, target, owner.owner if isinstance(owner, Held) else owner)


def note_change(frame: Frame, node: n.Expr, value: Value, layer: str = "") -> None:
    """An object that the trace has made itself is its own business."""
    changed = _as_object(value) if frame.depth else None
    if changed and (_is_copy(changed) or not changed.depth):
        frame.emit(Mutated(frame.scope, node, _is_copy(changed), layer))


def _as_object(value: Value) -> Instance | Stateful | None:
    if isinstance(value, Instance) and value.cls.inherits(nnx.BASES):
        return value
    return value if isinstance(value, Stateful) else None


def _is_copy(value: Instance | Stateful) -> bool:
    return value.is_copy if isinstance(value, Stateful) else value.leaves is not None


def _objects(values: Iterable[Value]) -> Iterator[Instance | Stateful]:
    for option in (option for value in values for option in options_of(value)):
        found = _as_object(option)
        yield from [found] if found else _objects(parts(option))


def past_transformation(
    event: Mutated, wrapped: Wrapped, outside: Arguments, result: Value
) -> Mutated | None:
    """A change as it is seen from outside a transformation. None if it may have its effect."""
    transform, known = wrapped.transform, signature(wrapped)
    if event.origin:
        return event
    if transform.expects or transform.is_immediate or known is None:
        return None
    given = list(_objects(outside))
    if transform.shares_state and not all(map(_is_copy, given)):
        return None
    if not event.is_copy:
        return replace(event, origin=wrapped)
    if transform.shares_state:
        return event if given else None
    # A stream of keys is often made for one call.
    kept = [one for one in given if getattr(one, "name", "") not in KNOWN.key_streams]
    is_lost = kept and not (any(_objects([result])) or _may_hand_back(known.function, kept, event))
    return replace(event, origin=wrapped) if is_lost else None


def _may_hand_back(function: Function, given: list[Instance | Stateful], event: Mutated) -> bool:
    """Whether it reads the objects' state, or returns what has changed, or a mapped tree."""
    words = surroundings(function).mentions
    classes = (one.cls for one in given if isinstance(one, Instance))
    methods = [method for cls in classes for method in cls.methods if method.name in words]
    if any(_names(one, one.body) & nnx.STATE_READERS for one in (function, *methods)):
        return True
    is_own_write = event.scope is function and not isinstance(event.node, n.Call)
    is_returned = is_own_write and _attributes([event.node]) & _attributes(function.returned)
    return bool(is_returned or _names(function, function.returned) & KNOWN.tree_maps)


def _attributes(code: Sequence[n.Node]) -> set[str]:
    found = (dotted(node) for node in walk(code) if isinstance(node, n.Attribute))
    return set(filter(None, found))


def _names(scope: Scope, code: Sequence[n.Node]) -> set[str]:
    calls = (node for node in walk(code, nested=True) if isinstance(node, n.Call))
    return {public_name(scope, call.func) for call in calls}
