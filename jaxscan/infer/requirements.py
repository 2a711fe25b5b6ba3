"""What JAX requires of arguments and of a transformed function's result. A breach is an event."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

from jaxscan.flow.definitions import Path, definitions
from jaxscan.infer.events import (
    BranchesDiffer,
    CarryChanged,
    Collective,
    SequenceGiven,
    WrongResult,
)
from jaxscan.infer.frames import Frame
from jaxscan.infer.names import public_name
from jaxscan.infer.signatures import Signature, literals, signature
from jaxscan.infer.structures import Mismatch, described, is_known, is_leaf, length, mismatch
from jaxscan.infer.values import UNKNOWN, Arguments, Const, Container, Data, Value, Wrapped
from jaxscan.models import jax
from jaxscan.semantic.arguments import Slot, bind_call
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import dotted


def note_library_call(frame: Frame, node: n.Call, name: str, given: Arguments) -> None:
    for position in range(jax.REJECTS_SEQUENCES.get(name, 0)):
        expr, value = node.argument(position), given.get(position)
        if expr and value and (kind := _sequence_kind(expr, value)):
            frame.emit(SequenceGiven(frame.scope, expr, kind, name))
    if name in jax.COLLECTIVES and frame.depth:
        for axis in literals(given.get(jax.COLLECTIVES[name], "axis_name")) or ():
            if isinstance(axis, str):
                frame.emit(Collective(frame.scope, node, axis))
    if name == jax.SELECT and len(node.args) == len(given.positional) == 3:
        arms = given.positional[1:]
        if all(map(is_leaf, arms)) and (found := mismatch(*arms)):
            operands = node.args[1], node.args[2]
            frame.emit(BranchesDiffer(frame.scope, node, "lax.select", operands, found))


def _sequence_kind(expr: n.Expr, value: Value) -> str:
    if isinstance(value, Container):
        return "tuple" if value.kind == "tuple" else "list" * (value.builtin == "list")
    return "tuple" * (isinstance(expr, n.Attribute) and expr.attr == "shape" and value is UNKNOWN)


def past_transformation(
    event: Collective, wrapped: Wrapped, frame: Frame, node: n.Node
) -> Collective:
    """A collective as it is seen from outside the transformation that `frame` calls at `node`."""
    transform = wrapped.transform
    names = literals(wrapped.options.get(None, "axis_name"))
    is_unread = wrapped.options.is_open or names is None or transform.axes != "in_axes"
    may_bind = transform.expects or (
        transform.is_map and (is_unread or event.axis in (names or ()))
    )
    if event.is_bound or may_bind:
        return replace(event, is_bound=True)
    is_called = not frame.depth and (node is not wrapped.node or transform.flow is not None)
    return replace(event, origin=wrapped, caller=frame.scope if is_called else None)


def note_gradient_result(frame: Frame, wrapped: Wrapped, known: Signature, result: Value) -> None:
    has_aux = wrapped.options.get(None, "has_aux") or Const(False)
    if wrapped.options.is_open or not isinstance(has_aux, Const) or not is_known(result):
        return
    fault = WrongResult(
        wrapped.scope, wrapped.node, wrapped.transform.label, known.function, "scalar", ""
    )
    if has_aux.value:
        if is_no_pair(result):
            frame.emit(replace(fault, wanted="value and aux", found=described(result)))
    elif not is_leaf(result):
        frame.emit(replace(fault, found=described(result)))


def is_no_pair(value: Value) -> bool:
    """A list or a named tuple may be one."""
    is_dict = isinstance(value, Container) and value.builtin == "dict"
    return is_leaf(value) or is_dict or value == Const(None) or length(value) not in (None, 2)


def note_carry(frame: Frame, body: Wrapped, initial: Value, result: Value) -> None:
    flow, known, node = body.transform.flow, signature(body), body.node
    if not (flow and flow.carry and known and isinstance(node, n.Call)):
        return
    label, function = body.transform.label, known.function
    if flow.gives_pair:
        if is_no_pair(result):
            found = described(result)
            frame.emit(WrongResult(frame.scope, node, label, function, "carry and output", found))
        if not (isinstance(result, Container) and length(result) == 2):
            return
        result = result.items[0]
    position = [*flow.bodies.values()][-1].index(flow.carry)
    differs = mismatch(initial, result, promotes=True)
    path = (0,) if flow.gives_pair else ()
    differs = differs or _against_unpacking(known, position, initial, result)
    if differs := differs or _growth(known, position, path):
        given = bind_call(map(Slot, flow.parameters), node).get(flow.carry)
        frame.emit(CarryChanged(frame.scope, node, label, given, function, differs, path))


def _against_unpacking(
    known: Signature, position: int, initial: Value, result: Value
) -> Mismatch | None:
    """The names that a body unpacks its carry into show how many parts it gets."""
    if position >= len(known.positional) or length(result) is None:
        return None
    name, function = known.positional[position].name, known.function
    rebound = min((one.at for one in function.bindings.get(name, ())[1:]), default=function.end)
    for statement in function.body:
        match statement:
            case n.Assign(targets=[n.Tuple(elts=parts)], value=value) if (
                dotted(value) == name and statement.start < rebound
            ):
                is_exact = not any(isinstance(part, n.Starred) for part in parts)
                if is_exact and len(parts) != length(result) and not is_known(initial):
                    return Mismatch((), f"a tuple of {len(parts)}", described(result))
    return None


def _growth(known: Signature, position: int, path: Path) -> Mismatch | None:
    """A body that appends to a part of its carry changes that part's shape."""
    body, inside = known.function, definitions(known.function)
    if position >= len(known.positional) or len(body.returned) != 1:
        return None
    for made in inside.all:
        source = inside.reaching(made.value) if made.value and made.path else [made]
        if [one.node for one in source] != [known.positional[position]] or made.path is None:
            continue
        part, rest = inside.part(body.returned[0], (*path, *made.path))
        grown = inside.origin(part)
        if not rest and isinstance(grown, n.Call) and public_name(body, grown.func) in jax.JOINERS:
            first = grown.argument(0)
            pieces = first.elts if isinstance(first, n.List | n.Tuple) else grown.args[:2]
            is_extended = len(pieces) > 1 and any(inside.reaching(one) == [made] for one in pieces)
            if is_extended:
                return Mismatch(made.path, "an array", "a longer one")
    return None


def note_branches(frame: Frame, branches: Sequence[tuple[Wrapped, Value]]) -> None:
    for (first, one), (second, other) in combinations(branches, 2):
        left, right = signature(first), signature(second)
        if left and right and (found := mismatch(one, other)):
            functions = left.function, right.function
            label = first.transform.label
            frame.emit(BranchesDiffer(frame.scope, first.node, label, functions, found))
            return


def note_cotangents(frame: Frame, custom: Wrapped, rule: Wrapped, result: Value) -> None:
    """`bwd` gives a tuple with one entry for each argument that is differentiated."""
    primal, backward, options = signature(custom), signature(rule), custom.options
    numbers = literals(options.get(None, custom.transform.static_numbers))
    names = literals(options.get(None, custom.transform.static_names))
    if not (primal and backward) or numbers is None or names is None or options.is_open:
        return
    wanted = tuple(
        param.name
        for position, param in enumerate(primal.positional)
        if position not in numbers and param.name not in names
    )
    is_bare = is_leaf(result) or (isinstance(result, Data) and result.is_array)
    is_miscounted = length(result) not in (None, len(wanted)) and not primal.has("*")
    if is_bare or is_miscounted:
        label, found = custom.transform.label, described(result)
        frame.emit(
            WrongResult(
                rule.scope, rule.node, label, backward.function, "cotangents", found, wanted
            )
        )
