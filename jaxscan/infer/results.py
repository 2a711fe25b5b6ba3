"""What a transformation requires of its function: the arguments it takes, and what it returns."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import Literal

from jaxscan.flow.definitions import Path, definitions
from jaxscan.infer.events import (
    BranchesDiffer,
    CarryChanged,
    WrongArity,
    WrongResult,
)
from jaxscan.infer.frames import Frame
from jaxscan.infer.names import public_name
from jaxscan.infer.signatures import Signature, innermost, is_spelled_out, literals, signature
from jaxscan.infer.structures import Mismatch, described, is_known, is_leaf, length, mismatch
from jaxscan.infer.values import (
    Applied,
    Const,
    Container,
    Value,
    Wrapped,
    is_array,
)
from jaxscan.models import jax
from jaxscan.models.library import COUNTER
from jaxscan.semantic.arguments import bind_call
from jaxscan.semantic.scopes import Function, Variable
from jaxscan.semantic.surroundings import surroundings
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import dotted


def note_gradient_result(frame: Frame, wrapped: Wrapped, known: Signature, result: Value) -> None:
    has_aux = wrapped.options.get(None, "has_aux") or Const(False)
    if wrapped.options.is_open or not isinstance(has_aux, Const):
        return
    is_paired = has_aux.value and isinstance(result, Container) and length(result) == 2
    value = result.items[0] if is_paired and isinstance(result, Container) else result
    wanted: Literal["scalar", "value and aux"] = "value and aux" if has_aux.value else "scalar"
    if is_paired or not has_aux.value:
        is_wrong = is_known(value) and not is_leaf(value)
    else:
        is_wrong = is_no_pair(result) or _is_reduced(known.function)
    if is_wrong and _is_sure_target(wrapped, known.function):
        found = described(value) + " first" * bool(is_paired)
        label = wrapped.transform.label
        event = WrongResult(wrapped.scope, wrapped.node, label, known.function, wanted, found)
        is_pair = isinstance(value, Container) and value.kind == "tuple" and len(value.items) == 2
        frame.emit(replace(event, is_pair=is_pair and not is_paired))


def _is_reduced(function: Function) -> bool:
    """Whether all that it returns is the sum or the mean of an array."""
    results = [definitions(function).origin(result) for result in function.returned]
    return bool(results) and all(
        isinstance(result, n.Call) and public_name(function, result.func) in jax.REDUCTIONS
        for result in results
    )


def _is_sure_target(wrapped: Wrapped, function: Function) -> bool:
    """One flag may choose both the function and the way in which it is transformed."""
    if is_spelled_out(wrapped, function):
        return True
    scope, node = wrapped.scope, wrapped.node
    given = node.argument(0, "fun") if isinstance(node, n.Call) else None
    target = scope.resolve(given).target if given else None
    is_passed_in = isinstance(target, Variable) and target.binding.kind == "parameter"
    return is_passed_in and not any(
        isinstance(one, n.If | n.IfExp) for one in surroundings(scope).own
    )


def note_arity(frame: Frame, body: Wrapped, receives: tuple[str, ...], count: int) -> None:
    flow, known = body.transform.flow, signature(body)
    if not (flow and known) or known.has("*") or isinstance(innermost(body), Applied):
        return
    required = sum(map(known.is_required, known.positional))
    if not required <= count <= len(known.positional) and is_spelled_out(body, known.function):
        takes, label = len(known.positional), body.transform.label
        words = {COUNTER: "the index", flow.carry: "the carry"}
        gets = (
            tuple(words.get(name, "an item") for name in receives)
            if flow.is_loop
            else ("an operand",) * count
        )
        frame.emit(
            WrongArity(frame.scope, body.node, label, flow.is_loop, known.function, takes, gets)
        )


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
        given = bind_call(flow.slots, node).get(flow.carry)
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


def differentiated(custom: Wrapped) -> tuple[str, ...] | None:
    """The parameters of a custom derivative that are outside `nondiff_argnums`."""
    primal, options = signature(custom), custom.options
    numbers = literals(options.get(None, custom.transform.static_numbers))
    names = literals(options.get(None, custom.transform.static_names))
    if not primal or primal.has("*") or numbers is None or names is None or options.is_open:
        return None
    listed = enumerate(param.name for param in primal.positional)
    return tuple(name for position, name in listed if position not in numbers and name not in names)


def note_cotangents(frame: Frame, custom: Wrapped, rule: Wrapped, result: Value) -> None:
    """`bwd` gives a tuple with one entry for each argument that is differentiated."""
    wanted, known = differentiated(custom), signature(rule)
    if not (wanted and known and known.positional):
        return
    backward = known.function
    is_passed_on = [*map(dotted, backward.returned)] == [known.positional[-1].name]
    is_untouched = is_passed_on and len(backward.bindings[known.positional[-1].name]) == 1
    is_bare = is_leaf(result) or is_array(result) or (is_untouched and len(wanted) == 1)
    if is_bare or length(result) not in (None, len(wanted)):
        label, found = custom.transform.label, "a bare value" if is_bare else described(result)
        frame.emit(WrongResult(rule.scope, rule.node, label, backward, "cotangents", found, wanted))
