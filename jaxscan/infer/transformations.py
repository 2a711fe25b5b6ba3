"""Applying a transformation, and calling the function that results."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce

from jaxscan.infer.declared import assumed, is_copied, traced_instance
from jaxscan.infer.events import Crossing, Event, StateRead, StaticArgument, Wrapping
from jaxscan.infer.frames import Frame
from jaxscan.infer.objects import attribute
from jaxscan.infer.pytrees.registry import Registry
from jaxscan.infer.signatures import Role, Signature, role, signature
from jaxscan.infer.values import (
    NUMPY,
    UNKNOWN,
    Arguments,
    Closure,
    Const,
    Container,
    Data,
    Held,
    Instance,
    Named,
    Opaque,
    Partial,
    Pending,
    Value,
    Wrapped,
    contents,
    is_number,
    join,
)
from jaxscan.models import jax
from jaxscan.models.library import COUNTER, OPERANDS, ControlFlow, Transformation
from jaxscan.semantic.arguments import Slot, bind, bind_call
from jaxscan.semantic.index import refers_to
from jaxscan.semantic.scopes import Class, Code, Function
from jaxscan.syntax import nodes as n

_MAX_DEPTH = 16  # of transformations within each other, which recursion can nest without end


def wrap(
    frame: Frame, node: n.Expr, transform: Transformation, function: Value, given: Arguments
) -> Value:
    by_position = tuple(zip(transform.options, given.positional, strict=False))
    is_open = given.is_open or len(given.positional) > len(by_position)
    options = Arguments((), by_position + given.keywords, is_open)
    inner = _callable(frame, node, function, transform)
    wrapped = Wrapped(transform, inner, options, frame.scope, node, frame.decorating)
    if frame.is_entry_point:
        frame.emit(Wrapping(frame.scope, node, wrapped))
    tried = wrapped
    if (
        isinstance(inner, Held)
        and inner.is_linen_apply
        and transform.kind == "jit"
        and not any(options)
    ):
        copy = Instance(inner.owner.cls, frame.context.depth + 1)
        tried = replace(wrapped, inner=attribute(frame, node, copy, "__call__"))
    if not frame.is_quiet and (known := signature(tried)):
        # Its calls may be anywhere and at any later time, so try one with typical arguments.
        before, frame.settled_at = frame.settled_at, node.start
        typical = _typical_arguments(tried, known)
        declared = zip(known.positional, typical.positional, strict=False)
        for position, (param, value) in enumerate(declared if frame.is_entry_point else ()):
            is_declared = param.annotation and param is not known.function.receiver
            if param.annotation and is_declared and _traces_leaves(tried, known, position, None):
                note_crossing(frame, Code(known.function.parent, param.annotation), value)
        _trace(frame, node, tried, typical)
        frame.settled_at = before
    return UNKNOWN if isinstance(function, Named) and transform.is_lifted else wrapped


def _callable(frame: Frame, node: n.Expr, value: Value, transform: Transformation) -> Value:
    match value:
        case Pending():
            return frame.interpreter.force(frame, value)
        case Instance():
            return attribute(frame, node, value, "__call__")
        case Named(reference=reference) if transform.is_lifted:
            member = isinstance(reference.target, Class) and reference.target.find("__call__")
            if member and member.function:
                return frame.interpreter.defined(frame, member.function)
    return value


def _typical_arguments(wrapped: Wrapped, known: Signature) -> Arguments:
    has_static_nodes = refers_to(known.function.module, frozenset({jax.REGISTER_STATIC}))

    def typical(param: n.Param) -> Value:
        value = assumed(known.function, param)
        return (
            Opaque.UNTRACED
            if has_static_nodes and param.annotation is None and value is UNKNOWN
            else value
        )

    axes = wrapped.options.get(None, "in_axes")
    passed = len(axes.items) if isinstance(axes, Container) else 0
    positional = (
        typical(param)
        for position, param in enumerate(known.positional)
        if known.is_required(param) or position < passed
    )
    keywords = (
        (param.name, typical(param)) for param in known.keyword_only if known.is_required(param)
    )
    return Arguments(tuple(positional), tuple(keywords), is_open=True)


def call_wrapped(frame: Frame, node: n.Expr, wrapped: Wrapped, arguments: Arguments) -> Value:
    """Eager code is examined only for its calls of the functions that its own module transforms."""
    if frame.is_quiet or (
        not frame.context.depth and wrapped.scope.module is not frame.scope.module
    ):
        return UNKNOWN
    known = signature(wrapped)
    if isinstance(node, n.Call):
        _note_arguments(frame, node, wrapped, known, arguments)
    return _trace(frame, node, wrapped, arguments)


def _note_arguments(
    frame: Frame, node: n.Call, wrapped: Wrapped, known: Signature | None, arguments: Arguments
) -> None:
    exprs: list[n.Expr] = [*node.args]
    if len(arguments.positional) == len(exprs) + 1 and isinstance(node.func, n.Attribute):
        exprs.insert(0, node.func.value)
    is_spread = any(isinstance(expr, n.Starred) for expr in exprs)
    if arguments.is_open or is_spread or len(exprs) != len(arguments.positional):
        return
    slots: list[tuple[int | None, str | None, n.Expr]] = [
        *((position, None, expr) for position, expr in enumerate(exprs)),
        *((None, keyword.name, keyword.value) for keyword in node.keywords if keyword.name),
    ]
    for position, name, expr in slots:
        value = arguments.get(position, name or "") or UNKNOWN
        is_receiver = expr not in node.args and name is None
        if not is_receiver and _traces_leaves(wrapped, known, position, name):
            note_crossing(frame, Code(frame.scope, expr), value)
        elif (
            known
            and wrapped.transform.kind == "jit"
            and _is_static(wrapped, role(wrapped, known, position, name), value)
        ):
            if isinstance(value, Data) and value.is_array:
                frame.concretize(expr, value, "static", "a static argument", detaches=True)
            elif frame.is_entry_point:
                frame.emit(StaticArgument(frame.scope, node, expr, value, wrapped))


def _traces_leaves(
    wrapped: Wrapped, known: Signature | None, position: int | None, name: str | None
) -> bool:
    """Whether each leaf of the argument has to be an array."""
    if wrapped.transform.is_filtered or wrapped.transform.is_lifted:
        return False
    if known is None:
        is_plain = not any(wrapped.options) and not wrapped.options.is_open
        return is_plain and (position == 0 or wrapped.transform.kind != "grad")
    return role(wrapped, known, position, name) == "traced"


def note_crossing(frame: Frame, code: Code, value: Value, *, is_tree_map: bool = False) -> None:
    for part in contents([value]):
        if isinstance(part, Instance | Pending):
            frame.emit(Crossing(code.scope, code.expr, part, is_tree_map))


def _is_static(wrapped: Wrapped, treatment: Role, value: Value) -> bool:
    if treatment == "traced" and wrapped.transform.is_filtered:
        return isinstance(value, Closure) or (
            isinstance(value, Instance) and not is_copied(value.cls)
        )
    return treatment == "static"


def _lifted(value: Value, leaves: Data) -> Value:
    """An argument as the transformed function receives it."""
    is_filtered = leaves.form == "filtered"
    match value:
        case Data():
            form = leaves.form if value.form == "filtered" else value.form
            return Data(form, leaves.trace, leaves.hidden or value.hidden)
        case Const() if is_number(value) and not is_filtered:
            return leaves.shaped("array")
        case Const() | Closure() | Partial() | Wrapped() | Named():
            return value
        case Container(items=items):
            lifted = (_lifted(item, leaves) for item in items)
            kept = (UNKNOWN if item == leaves and is_filtered else item for item in lifted)
            return replace(value, items=tuple(kept), depth=leaves.trace)
        case Opaque.UNTRACED:
            return UNKNOWN
        case Instance():
            return _rebuilt(value, leaves, lambda field: _lifted(field, leaves))
    return leaves.shaped("array") if value is NUMPY else leaves


def _rebuilt(original: Instance, leaves: Data, convert: Callable[[Value], Value]) -> Instance:
    """The copy that flatten and unflatten make. Of a leaf that is unknown, its annotation tells."""
    copy = traced_instance(original.cls, leaves)
    layout = original.cls.project.analysis(Registry).layout(original.cls)
    fields = (
        (name, value if name in layout.static else convert(value))
        for name, value in original.fields
        if layout and name not in layout.dropped
    )
    return replace(copy, fields=tuple(field for field in fields if field[1] != leaves))


def _trace(frame: Frame, node: n.Expr, wrapped: Wrapped, arguments: Arguments) -> Value:
    known, transform, outside = signature(wrapped), wrapped.transform, frame.context
    if known is None:
        return _derivative(frame) if transform.kind == "grad" else UNKNOWN
    depth = outside.depth + 1
    if depth > _MAX_DEPTH:
        return UNKNOWN
    hidden = 0 if transform.kind == "grad" else depth
    leaves = Data("filtered" if transform.is_filtered else "tree", depth, hidden)
    statics: list[Value] = []

    def passed(position: int | None, name: str | None, value: Value) -> Value:
        treatment = role(wrapped, known, position, name, is_seen=not arguments.is_open)
        if _is_static(wrapped, treatment, value):
            statics.append(replace(value, fields=()) if isinstance(value, Instance) else value)
            return UNKNOWN if isinstance(value, Data) else value
        if treatment == "traced":
            return _lifted(value, leaves)
        return value if treatment == "untouched" else UNKNOWN

    inside = Arguments(
        tuple(passed(position, None, value) for position, value in enumerate(arguments.positional)),
        tuple((name, passed(None, name, value)) for name, value in arguments.keywords),
        arguments.is_open,
    )
    context = outside._replace(
        depth=depth,
        staged=depth if transform.stages else outside.staged,
        is_dedicated=bool(wrapped.decorated) or isinstance(known.function.parent, Function),
    )
    result, events = frame.interpreter.transformed(frame, node, context, wrapped.inner, inside)
    for event in events:
        frame.emit(_blamed(event, wrapped, depth, statics))
    if transform.kind == "grad":
        return _derivative(frame)
    if transform.kind == "jit" and not transform.is_filtered:
        note_crossing(frame, Code(wrapped.scope, wrapped.node), result)
    return result if transform.flow else _returned(result, frame, UNKNOWN)


def _derivative(frame: Frame) -> Value:
    staged = frame.context.staged
    return Data("tree", staged, staged) if staged else UNKNOWN


def _blamed(event: Event, wrapped: Wrapped, depth: int, statics: list[Value]) -> Event:
    if isinstance(event, StateRead) and wrapped.transform.kind == "jit" and not event.is_static:
        return replace(event, origin=wrapped, is_static=event.owner in statics)
    return replace(event, origin=wrapped, depth=0) if event.depth == depth else event


def _returned(result: Value, frame: Frame, unknown: Value) -> Value:
    """A transformed function's result as its caller sees it, with `unknown` for unknown parts."""
    staged, depth = frame.context.staged, frame.context.depth
    match result:
        case Container(items=items) if result.kind == "tuple" or result.keys is not None:
            seen = tuple(_returned(item, frame, unknown) for item in items)
            return replace(result, items=seen, depth=depth)
        case Data():
            return Data(result.form, staged, staged)
        case Instance() if staged and isinstance(unknown, Data) and is_copied(result.cls):
            return _rebuilt(result, unknown, lambda field: _returned(field, frame, unknown))
    return unknown


def control_flow(
    frame: Frame, node: n.Expr, transform: Transformation, flow: ControlFlow, given: Arguments
) -> Value:
    bound = bind(map(Slot, flow.parameters), given.positional, dict(given.keywords))
    named, operands = bound.named, tuple(bound.extra_positional)
    if operand := given.get(None, "operand"):
        operands = (operand,)
    if any(isinstance(operand, Closure | Partial) for operand in operands):
        return UNKNOWN  # the five-argument `cond` of old
    absent = UNKNOWN if given.is_open else Const(None)
    named[COUNTER] = Data("array")
    if isinstance(node, n.Call) and (length := node.argument(None, "length")):
        frame.concretize(length, given.get(None, "length") or UNKNOWN, "shape", "`scan`")
    if isinstance(node, n.Call) and flow.carry:
        carried = bind_call(map(Slot, flow.parameters), node).get(flow.carry)
        if carried and flow.carry in named:
            note_crossing(frame, Code(frame.scope, carried), named[flow.carry])
    results: list[Value] = []
    for body, receives in flow.bodies.items():
        passed = (
            operands
            if receives == (OPERANDS,)
            else tuple(named.get(name, absent) for name in receives)
        )
        value = named.get(body, UNKNOWN)
        results = [] if flow.is_loop else results  # a loop's last function gives its result
        for function in value.items if isinstance(value, Container) else (value,):
            inner = _callable(frame, node, function, transform)
            wrapped = Wrapped(transform, inner, Arguments(), frame.scope, node)
            if frame.is_entry_point:
                frame.emit(Wrapping(frame.scope, node, wrapped))
            if not frame.is_quiet:
                results.append(_trace(frame, node, wrapped, Arguments(passed, (), given.is_open)))
    staged = frame.context.staged
    leaves = Data("tree", staged, staged) if transform.name.startswith("jax.") else UNKNOWN
    return _returned(reduce(join, results), frame, leaves) if results else leaves
