"""Applying a transformation, and calling the function that results."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from jaxscan.infer import mutations
from jaxscan.infer.copies import on_entry, on_exit
from jaxscan.infer.declared import assumed, is_copied
from jaxscan.infer.eagerness import unless_host_code
from jaxscan.infer.events import (
    Collective,
    Crossing,
    Event,
    Impure,
    Invoked,
    Leaked,
    LeftEager,
    Mutated,
    OuterRead,
    StateRead,
    StaticArgument,
    Trail,
    Wrapping,
)
from jaxscan.infer.frames import Frame
from jaxscan.infer.joins import each, join
from jaxscan.infer.objects import as_code, as_function, resolved
from jaxscan.infer.operands import past_map
from jaxscan.infer.pytrees.registry import Registry
from jaxscan.infer.records import static_fields_set
from jaxscan.infer.results import note_arity, note_branches, note_carry, note_gradient_result
from jaxscan.infer.signatures import Role, Signature, literals, role, signature
from jaxscan.infer.values import (
    UNKNOWN,
    Arguments,
    Choice,
    Closure,
    Const,
    Container,
    Data,
    Instance,
    Lifted,
    Named,
    Opaque,
    Partial,
    Pending,
    Value,
    Wrapped,
    contents,
    options_of,
)
from jaxscan.models import jax
from jaxscan.models.library import COUNTER, OPERANDS, ControlFlow, Transformation
from jaxscan.semantic.arguments import bind, bind_call
from jaxscan.semantic.index import refers_to
from jaxscan.semantic.scopes import Class, Code, Function
from jaxscan.syntax import nodes as n

_MAX_DEPTH = 16  # of transformations within each other, which recursion can nest without end
_NO_ARGUMENTS = Arguments()


def wrap(
    frame: Frame, node: n.Expr, transform: Transformation, function: Value, given: Arguments
) -> Value:
    by_position = tuple(zip(transform.options, given.positional, strict=False))
    is_open = given.is_open or len(given.positional) > len(by_position)
    options = Arguments((), by_position + given.keywords, is_open)

    def wrapped(inner: Value) -> Value:
        if transform.is_immediate:
            trace(frame, node, Wrapped(transform, inner, Arguments(), frame.scope, node), given)
            return UNKNOWN
        made = Wrapped(transform, inner, options, frame.scope, node, frame.decorating)
        if transform.is_lifted and isinstance(inner, Named | Lifted):
            return _lift_class(frame, made, inner)
        if frame.is_entry_point:
            frame.emit(Wrapping(frame.scope, node, made))
        is_custom = transform.kind == "custom"
        try_typical(frame, replace(made, transform=jax.DERIVATIVE_RULE) if is_custom else made)
        return made

    return each(as_function(frame, node, function), wrapped)


def _lift_class(frame: Frame, wrapped: Wrapped, target: Named | Lifted) -> Value:
    cls = target.cls if isinstance(target, Lifted) else target.reference.target
    listed = wrapped.options.get(None, "methods")
    names = literals(listed) if listed else ("__call__",)
    if not isinstance(cls, Class) or names is None:
        return UNKNOWN
    methods = dict(target.methods) if isinstance(target, Lifted) else {}
    for name in map(str, names):
        if method := cls.method(name):
            inner = methods.get(name) or frame.interpreter.defined(frame, method)
            methods[name] = lifted = replace(wrapped, inner=inner)
            try_typical(frame, lifted)
    for method in cls.methods:
        if listed and method.name not in methods:
            frame.emit(LeftEager(method, method.header))
    return Lifted(cls, tuple(methods.items()))


def try_typical(frame: Frame, wrapped: Wrapped) -> Value:
    """Its calls may be anywhere and at any later time, so try one with typical arguments."""
    if not (frame.can_trace and (known := signature(wrapped))):
        return UNKNOWN
    before, frame.settled_at = frame.settled_at, wrapped.node.start
    typical = _typical_arguments(wrapped, known)
    declared = zip(known.positional, typical.positional, strict=False)
    is_seen = frame.is_entry_point and not wrapped.transform.expects
    for position, (param, value) in enumerate(declared if is_seen else ()):
        evidence = param.annotation
        if param is known.function.receiver:
            # A class that is no pytree has a finding of its own for a compiled method.
            is_node = isinstance(value, Instance) and wrapped.decorated and _is_pytree(value.cls)
            name = n.Name(param.start, param.start + len(param.name), param.name)
            evidence = name if is_node else None
        if evidence and traces_leaves(wrapped, known, position, None):
            note_crossing(frame, Code(known.function.parent, evidence), value)
    result = trace(frame, wrapped.node, wrapped, typical)
    frame.settled_at = before
    return result


def _is_pytree(cls: Class) -> bool:
    return cls.project.analysis(Registry).registration(cls) is not None


def _typical_arguments(wrapped: Wrapped, known: Signature) -> Arguments:
    has_static_nodes = refers_to(known.function.module, frozenset({jax.REGISTER_STATIC}))

    def typical(param: n.Param) -> Value:
        value = assumed(known.function, param)
        if has_static_nodes and param.annotation is None and value is UNKNOWN:
            return Opaque.UNTRACED
        return UNKNOWN if isinstance(value, Choice) else value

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
    """Eager code is followed only into the functions that its own module transforms."""
    if frame.can_trace and not frame.depth and isinstance(node, n.Call):
        frame.emit(Invoked(frame.scope, node, wrapped, arguments))
    if not frame.can_trace or (not frame.depth and wrapped.scope.module is not frame.scope.module):
        return UNKNOWN
    if isinstance(node, n.Call):
        _note_arguments(frame, node, wrapped, signature(wrapped), arguments)
    return trace(frame, node, wrapped, arguments)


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
        if not is_receiver and traces_leaves(wrapped, known, position, name):
            note_crossing(frame, Code(frame.scope, expr), value)
            is_compiled = frame.is_entry_point and wrapped.transform.kind == "jit"
            for field in static_fields_set(frame.scope, expr, value) if is_compiled else ():
                frame.emit(StaticArgument(frame.scope, node, field, UNKNOWN, wrapped))
        elif (
            known
            and wrapped.transform.kind == "jit"
            and _is_static(wrapped, role(wrapped, known, position, name), value)
        ):
            if isinstance(value, Data) and value.is_array:
                frame.concretize(expr, value, "static", "a static argument", detaches=True)
            elif frame.is_entry_point:
                frame.emit(StaticArgument(frame.scope, node, expr, value, wrapped))


def traces_leaves(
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


def trace(frame: Frame, node: n.Expr, wrapped: Wrapped, arguments: Arguments) -> Value:
    """Calls a transformed function."""
    known, transform = signature(wrapped), wrapped.transform
    depth = frame.depth + 1
    if known is None or depth > _MAX_DEPTH or not frame.can_trace:
        return _unread_output(frame, wrapped)
    hidden = 0 if transform.kind == "grad" else depth
    leaves = Data("filtered" if transform.is_filtered else "tree", depth, hidden)
    statics: list[Value] = []

    def passed(position: int | None, name: str | None, value: Value) -> Value:
        treatment = role(wrapped, known, position, name, is_seen=not arguments.is_open)
        value = as_code(frame, value) if treatment == "traced" else value
        if _is_static(wrapped, treatment, value):
            statics.extend(options_of(value))
            return UNKNOWN if isinstance(value, Data) else value
        if treatment == "traced":
            return on_entry(value, leaves)
        return value if treatment == "untouched" else UNKNOWN

    inside = Arguments(
        tuple(passed(position, None, value) for position, value in enumerate(arguments.positional)),
        tuple((name, passed(None, name, value)) for name, value in arguments.keywords),
        arguments.is_open,
    )
    is_dedicated = bool(wrapped.decorated) or isinstance(known.function.parent, Function)
    result = run_traced(
        frame, node, wrapped, inside, is_dedicated=is_dedicated, statics=statics, outside=arguments
    )
    if transform.gives:
        note_gradient_result(frame, wrapped, known, result)
    if transform.kind == "jit" and not transform.is_filtered:
        note_crossing(frame, Code(wrapped.scope, wrapped.node), result)
    if transform.kind == "grad":
        return _unread_output(frame, wrapped)
    return result if transform.flow else on_exit(result, frame, _output(frame, transform))


def run_traced(
    frame: Frame,
    node: n.Expr,
    wrapped: Wrapped,
    inside: Arguments,
    *,
    is_dedicated: bool,
    statics: Sequence[Value] = (),
    outside: Arguments = _NO_ARGUMENTS,
) -> Value:
    """Runs the function on arguments that are already as it receives them."""
    transform, depth = wrapped.transform, frame.depth + 1
    context = frame.context._replace(
        depth=depth,
        staged=depth if transform.stages else frame.context.staged,
        is_dedicated=is_dedicated,
    )
    result, events = frame.interpreter.transformed(frame, node, context, wrapped.inner, inside)
    if transform.eager_signs:
        events = unless_host_code(events, depth, result, transform.eager_signs)
    for event, rest in events.items():
        # Where only shapes are wanted, nothing is computed, and nothing is kept for its value.
        is_moot = (
            transform.is_immediate and transform.stages and isinstance(event, (Impure, Leaked))
        )
        seen: Event | None
        if isinstance(event, Collective):
            seen = past_map(event, wrapped, frame, node)
        elif isinstance(event, Mutated):
            seen = mutations.past_transformation(event, wrapped, outside, result)
        else:
            seen = _blamed(event, wrapped, depth, statics)
        if seen and not (is_moot and event.depth == depth):
            frame.emit(seen, Trail(wrapped.scope, wrapped.node, wrapped, rest))
    return result


def _output(frame: Frame, transform: Transformation) -> Value:
    """What is known of any result of a transformed function."""
    staged = frame.context.staged
    is_all_arrays = transform.kind == "grad" or not (transform.is_filtered or transform.flow)
    return Data("tree", staged, staged) if staged and is_all_arrays else UNKNOWN


def _unread_output(frame: Frame, wrapped: Wrapped) -> Value:
    """Where the function's own result does not tell. The value of `value_and_grad` is a float."""
    tree, has_aux = _output(frame, wrapped.transform), wrapped.options.get(None, "has_aux")
    is_plain = has_aux in (None, Const(False)) and not wrapped.options.is_open
    if not (
        isinstance(tree, Data) and is_plain and wrapped.transform.gives == "value and gradient"
    ):
        return tree
    return Container("tuple", (tree.shaped("array").typed("float"), tree), frame.depth)


def _blamed(event: Event, wrapped: Wrapped, depth: int, statics: Sequence[Value]) -> Event:
    if isinstance(event, StateRead) and wrapped.transform.kind == "jit" and not event.is_static:
        owners = (value.cls for value in statics if isinstance(value, Instance))
        is_static = any(cls in event.owner.cls.mro for cls in owners)
        return replace(event, origin=wrapped, is_static=is_static)
    if isinstance(event, OuterRead) and wrapped.transform.kind == "jit":
        return replace(event, origin=wrapped)
    return replace(event, origin=wrapped, depth=0) if event.depth == depth else event


def control_flow(
    frame: Frame, node: n.Expr, transform: Transformation, flow: ControlFlow, given: Arguments
) -> Value:
    bound = bind(flow.slots, given.positional, dict(given.keywords))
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
        carried = bind_call(flow.slots, node).get(flow.carry)
        if carried and flow.carry in named:
            note_crossing(frame, Code(frame.scope, carried), named[flow.carry])
    results: list[tuple[Wrapped, Value]] = []
    branches: list[tuple[Wrapped, Value]] = []  # those that are sure to be among them
    for body, receives in flow.bodies.items():
        passed = (
            operands
            if receives == (OPERANDS,)
            else tuple(named.get(name, absent) for name in receives)
        )
        value = resolved(frame, named.get(body, UNKNOWN))
        results = [] if flow.is_loop else results  # a loop's last function gives its result
        for function in value.items if isinstance(value, Container) else (value,):
            callee = as_function(frame, node, function)
            for inner in options_of(callee):
                wrapped = Wrapped(transform, inner, Arguments(), frame.scope, node)
                if frame.is_entry_point:
                    frame.emit(Wrapping(frame.scope, node, wrapped))
                if not given.is_open:
                    note_arity(frame, wrapped, receives, len(passed))
                result = trace(frame, node, wrapped, Arguments(passed, (), given.is_open))
                results.append((wrapped, result))
                branches += [] if isinstance(callee, Choice) or flow.is_loop else results[-1:]
    note_branches(frame, branches)
    if flow.carry and len(results) == 1:
        note_carry(frame, results[0][0], named.get(flow.carry, UNKNOWN), results[0][1])
    staged = frame.context.staged
    leaves = Data("tree", staged, staged) if transform.name.startswith("jax.") else UNKNOWN
    values = [result for _, result in results]
    return on_exit(reduce(join, values), frame, leaves) if values else leaves
