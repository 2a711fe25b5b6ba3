"""Calls, by what is called."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from jaxscan.infer.declared import constructed, replaced
from jaxscan.infer.frames import Frame
from jaxscan.infer.library_calls import library_call, unknown_result, written
from jaxscan.infer.names import public_name
from jaxscan.infer.objects import attribute, forget_contents, store_attribute
from jaxscan.infer.transformations import call_wrapped, control_flow, note_crossing, wrap
from jaxscan.infer.values import (
    UNKNOWN,
    Arguments,
    Clock,
    Closure,
    Container,
    Data,
    Held,
    Instance,
    Named,
    Partial,
    Pending,
    Value,
    Wrapped,
    combined,
)
from jaxscan.models import linen
from jaxscan.models.catalog import KNOWN, TRANSFORMATIONS
from jaxscan.semantic.scopes import Class, Code
from jaxscan.semantic.writes import writes
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import walk


def call(frame: Frame, node: n.Expr, callee: Value, arguments: Arguments) -> Value:
    if (dicts := list(_known_dicts(arguments))) and _may_change_arguments(frame, callee):
        for value in dicts:
            forget_contents(frame, value)
    match callee:
        case Named(reference=reference, name="") if isinstance(reference.target, Class):
            return constructed(reference.target, arguments, frame.context.depth)
        case Named(name=name):
            return _named_call(frame, node, callee, name, arguments)
        case Closure() if not frame.context.depth:
            return Pending(callee, arguments)
        case Closure():
            result = frame.interpreter.enter(frame, callee, arguments)
            return unknown_result(arguments) if result is UNKNOWN else result
        case Data() if data := combined(arguments, "tree"):  # a model that is a pytree
            return data
        case Clock():
            return callee
        case Partial():
            return call(frame, node, callee.callee, callee.arguments.followed_by(arguments))
        case Wrapped():
            return call_wrapped(frame, node, callee, arguments)
        case Instance() if isinstance(
            method := attribute(frame, node, callee, "__call__"), Partial
        ):
            return call(frame, node, method, arguments)
        case Held(owner=owner, name="replace" | "_replace"):
            return replaced(owner, arguments, frame.context.depth)
        case Held(owner=owner) if callee.is_linen_apply:
            return _apply_linen(frame, node, owner, arguments)
    return unknown_result(arguments)


def _known_dicts(values: Iterable[Value]) -> Iterator[Container]:
    for value in values:
        if isinstance(value, Container):
            yield from _known_dicts(value.items)
            yield from [value] if value.keys is not None else ()
        elif isinstance(value, Instance):
            yield from _known_dicts(field for _, field in value.fields)


def _may_change_arguments(frame: Frame, callee: Value) -> bool:
    """A transformed function gets copies. A partial is judged when its own callee is called."""
    match callee:
        case Closure(function=function) if frame.depth:
            calls = (node for node in walk(function.body, nested=True) if isinstance(node, n.Call))
            return any(write.is_in_place for write in writes(function)) or any(
                not public_name(function, inner.func) for inner in calls
            )
        case Named(name=""):
            return True
    return not isinstance(callee, Named | Partial | Wrapped)


def _named_call(frame: Frame, node: n.Expr, callee: Named, name: str, given: Arguments) -> Value:
    first, rest = given.get(0), replace(given, positional=given.positional[1:])
    if transform := TRANSFORMATIONS.get(name):
        if transform.flow:
            return control_flow(frame, node, transform, transform.flow, given)
        by_keyword = (given.get(None, keyword) for keyword in transform.function_keywords)
        if function := first or next(filter(None, by_keyword), None):
            return wrap(frame, node, transform, function, rest)
        return UNKNOWN if given.is_open else Partial(callee, given)
    if name in KNOWN.partials:
        return Partial(first, rest) if first and not given.is_open else UNKNOWN
    if name in KNOWN.tree_maps and isinstance(node, n.Call) and not node.keywords:
        for tree, value in list(written(node, given))[1:]:
            note_crossing(frame, Code(frame.scope, tree), value, is_tree_map=True)
    if name in KNOWN.tree_maps and first and frame.context.depth:
        leaves = [
            value.shaped("array") if isinstance(value, Data) else UNKNOWN
            for value in rest.positional
        ]
        if not given.keywords:
            leaf = call(frame, node, first, Arguments(tuple(leaves), (), given.is_open))
            return combined([leaf], "tree") or UNKNOWN
    if (
        name == "builtins.setattr"
        and isinstance(node, n.Call)
        and len(given.positional) == len(node.args) == 3
    ):
        store_attribute(frame, node.args[0], given.positional[0], "", given.positional[2])
    if isinstance(node, n.Call):
        return library_call(frame, node, name, given)
    return UNKNOWN


def _apply_linen(frame: Frame, node: n.Expr, module: Instance, given: Arguments) -> Value:
    """`module.apply(variables, x)` calls a copy of the module on `x`."""
    if given.get(None, "method") is None:
        keywords = tuple(
            keyword for keyword in given.keywords if keyword[0] not in linen.APPLY_OPTIONS
        )
        copy = Instance(module.cls, frame.context.depth)
        call(frame, node, copy, Arguments(given.positional[1:], keywords, given.is_open))
    return UNKNOWN
