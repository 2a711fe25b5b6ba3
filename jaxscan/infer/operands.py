"""What JAX's own functions require of their operands, and of the maps around them."""

from dataclasses import replace

from jaxscan.infer.events import (
    BranchesDiffer,
    Collective,
    SequenceGiven,
)
from jaxscan.infer.frames import Frame
from jaxscan.infer.names import is_part_of_jax, public_name
from jaxscan.infer.objects import settled
from jaxscan.infer.signatures import literals
from jaxscan.infer.structures import is_leaf, mismatch
from jaxscan.infer.values import (
    UNKNOWN,
    Arguments,
    Container,
    Data,
    Value,
    Wrapped,
)
from jaxscan.models import jax
from jaxscan.syntax import nodes as n


def rejects_sequence(frame: Frame, node: n.Call, name: str, given: Arguments) -> bool:
    """Whether the call raises for a list or a tuple, so that nothing follows from its result."""
    for position in range(jax.REJECTS_SEQUENCES.get(name, 0)):
        expr, value = node.argument(position), given.get(position)
        if expr and value and (kind := _sequence_kind(frame, name, expr, settled(value))):
            frame.emit(SequenceGiven(frame.scope, expr, kind, name))
            return True
    return False


def note_library_call(frame: Frame, node: n.Call, name: str, given: Arguments) -> None:
    if name in jax.COLLECTIVES and frame.depth:
        for axis in literals(given.get(jax.COLLECTIVES[name], "axis_name")) or ():
            if isinstance(axis, str):
                frame.emit(Collective(frame.scope, node, axis))
    if name == jax.SELECT and len(node.args) == len(given.positional) == 3:
        arms = given.positional[1:]
        if all(map(is_leaf, arms)) and (found := mismatch(*arms)):
            operands = node.args[1], node.args[2]
            frame.emit(BranchesDiffer(frame.scope, node, "lax.select", operands, found))


def _sequence_kind(frame: Frame, taker: str, expr: n.Expr, value: Value) -> str:
    match expr:
        case n.Comprehension(kind="generator"):
            return "generator"
        case n.Call() if public_name(frame.scope, expr.func) in jax.TREE_LEAVES:
            return "list"
        # Elsewhere, `shape` may well be a parameter of a distribution.
        case (
            n.Attribute(attr="shape")
            | n.Subscript(value=n.Attribute(attr="shape"), index=n.Slice())
        ):
            return "tuple" * (taker == jax.PRODUCT and value is UNKNOWN)
    if isinstance(value, Container):
        return "tuple" if value.kind == "tuple" else "list" * (value.builtin == "list")
    return ""


def note_index(frame: Frame, owner: Value, index: n.Expr, position: Value) -> None:
    """An annotation alone does not rule out a NumPy array, which takes a list."""
    is_list = isinstance(position, Container) and position.builtin == "list"
    is_jax = isinstance(owner, Data) and owner.is_array and (owner.hidden or owner.dtype)
    if is_list and is_jax and not is_part_of_jax(frame.scope.module):
        frame.emit(SequenceGiven(frame.scope, index, "list", ""))


def past_map(event: Collective, wrapped: Wrapped, frame: Frame, node: n.Node) -> Collective:
    """A collective as it is seen from outside the transformation that `frame` calls at `node`."""
    transform = wrapped.transform
    names = literals(wrapped.options.get(None, "axis_name"))
    is_unread = wrapped.options.is_open or names is None
    may_bind = transform.expects or (
        transform.is_map and (is_unread or event.axis in (names or ()))
    )
    if event.is_bound or may_bind:
        return replace(event, is_bound=True)
    is_called = not frame.depth and (node is not wrapped.node or transform.flow is not None)
    has_mesh = event.has_mesh or transform.axes != "in_axes"
    caller = frame.scope if is_called else None
    origin = event.origin if event.has_mesh else wrapped
    return replace(event, origin=origin, caller=caller, has_mesh=has_mesh)
