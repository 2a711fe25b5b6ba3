"""Runs statements: every branch that may be taken, and each loop once."""

from collections.abc import Sequence
from typing import Literal

from jaxscan.infer.entry_points import returns_array
from jaxscan.infer.events import Discarded, ItemWrite, Kept
from jaxscan.infer.expressions import binary, bind_loop_target, evaluate, index, test, updates
from jaxscan.infer.frames import Frame
from jaxscan.infer.library import words
from jaxscan.infer.names import is_jax_api
from jaxscan.infer.objects import leak, settled, store_attribute, store_inside
from jaxscan.infer.operators import unpacked
from jaxscan.infer.values import (
    NUMPY,
    UNKNOWN,
    Collection,
    Const,
    Data,
    Held,
    Pending,
    Value,
    Wrapped,
    is_array,
    is_number,
    join,
    truth,
)
from jaxscan.semantic.facts import last_word
from jaxscan.semantic.text import may_hold_refs
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import statements, target_names, walk

# How a suite ends: it goes on, leaves the function or the pass of a loop, or raises.
Exit = Literal["", "leaves", "raises"]
_CATCHING = words(
    """BaseException Exception TypeError IndexError JAXTypeError ConcretizationTypeError
    TracerArrayConversionError TracerBoolConversionError TracerIntegerConversionError"""
)
_EVALUATING = words("ensure_compile_time_eval eval_context disable_jit suppress")


def execute(frame: Frame, body: Sequence[n.Stmt]) -> Exit:
    for statement in body:
        frame.statement = statement
        if ending := _statement(frame, statement):
            return ending
    return ""


def _statement(frame: Frame, node: n.Stmt) -> Exit:
    match node:
        case n.Assign():
            value = evaluate(frame, node.value)
            for target in node.targets:
                _assign(frame, target, value)
        case n.ExprStmt():
            _expression(frame, node)
        case n.Return():
            frame.results.append(evaluate(frame, node.value) if node.value else Const(None))
            frame.exits += 1
            return "leaves"
        case n.If():
            return _if(frame, node)
        case n.AnnAssign(value=n.Expr() as value_expr):
            _assign(frame, node.target, evaluate(frame, value_expr))
        case n.AugAssign():
            _augment(frame, node)
        case n.Assert():
            test(frame, node.test, "assert")
        case n.For() | n.While():
            _loop(frame, node)
        case n.With():
            return _with(frame, node)
        case n.Try():
            return _try(frame, node)
        case n.Match():
            subject = evaluate(frame, node.subject)
            if any(type(at) is n.Constant and at.value is not None for at in node.cases[0].values):
                frame.concretize(
                    node.subject, subject if is_array(subject) else UNKNOWN, "branch", "match"
                )
            _forget(frame, [name for case in node.cases for name in case.captures])
            suites = [*(case.body for case in node.cases), ()]
            return _branches(frame, suites, isinstance(subject, Data) or frame.doubts(subject))
        case n.FunctionDef() | n.DeferredDef():
            function = frame.scope.child(node)
            if not is_jax_api(function):
                frame.nested[function] = None
                frame.set(node.name, frame.interpreter.decorate(frame, function))
        case n.ClassDef() if frame.is_host:
            frame.events.update(frame.interpreter.examine(frame.scope.child(node)))
        case n.Raise():
            return "raises"
        case n.Break() | n.Continue():
            frame.exits += 1
            return "leaves"
    return ""


def _expression(frame: Frame, node: n.ExprStmt) -> None:
    expr = node.value
    match expr:
        case n.Call(func=n.Attribute(attr="block_until_ready", value=awaited)):
            array, methods = updates(awaited)
        case _:
            array, methods = updates(expr)
    if methods and frame.is_host:
        value = settled(evaluate(frame, array))
        frame.emit(Discarded(frame.scope, expr, node, array, value, methods))
    evaluate(frame, expr)


def _forget(frame: Frame, targets: Sequence[n.Expr | None]) -> None:
    for target in filter(None, targets):
        for name in target_names(target):
            frame.set(name.id, UNKNOWN)


def _assign(frame: Frame, target: n.Expr, value: Value) -> None:
    match target:
        case n.Name(id=name):
            declaration = frame.scope.bindings.outer_names.get(name)
            if declaration is None:
                frame.set(name, value)
            elif isinstance(declaration, n.Global):
                leak(frame, target, 0, value)
            elif home := frame.home(name):
                leak(frame, target, home.context.depth, value)
        case n.Tuple(elts=parts) | n.List(elts=parts):
            is_exact = not any(isinstance(part, n.Starred) for part in parts)
            values = unpacked(value if is_exact else UNKNOWN, len(parts))
            for part, item in zip(parts, values, strict=True):
                _assign(frame, part.value if isinstance(part, n.Starred) else part, item)
        case n.Attribute():
            store_attribute(frame, target, evaluate(frame, target.value), target.attr, value)
        case n.Subscript():
            _assign_item(frame, target, value)


def _assign_item(frame: Frame, target: n.Subscript, value: Value) -> None:
    owner = held = evaluate(frame, target.value)
    if isinstance(owner, Held) and isinstance(target.value, n.Attribute):
        owner = settled(owner)
    elif isinstance(owner, Pending) and returns_array(owner.callee.function):
        owner = frame.interpreter.force(frame, owner)
    position = index(frame, UNKNOWN if isinstance(owner, Data) else owner, target.index)
    if isinstance(owner, Data):
        # No list or dict takes such an index.
        is_matrix = isinstance(target.index, n.Tuple) and n.Slice in map(type, target.index.elts)
        is_masked = isinstance(position, Data) and position.form == "mask"
        is_sure = (
            owner.is_array or is_masked or (is_matrix and not may_hold_refs(frame.scope.module))
        )
        if is_sure and frame.statement and not isinstance(target.value, n.Call):
            frame.emit(ItemWrite(frame.scope, target, frame.statement, depth=owner.trace))
        return
    if owner is NUMPY:
        frame.concretize(target, value, "host", "a NumPy array", detaches=True)
    if isinstance(value, Wrapped) and isinstance(held, Held):
        frame.emit(Kept(frame.scope, target, value, held.name))
    store_inside(frame, target.value, owner, value)


def _augment(frame: Frame, node: n.AugAssign) -> None:
    with frame.quietly(isinstance(node.target, n.Subscript)):
        current = evaluate(frame, node.target)
    operand = evaluate(frame, node.value)
    if isinstance(current, Collection) and current.kind != "tuple":
        store_inside(frame, node.target, current, operand)
        _assign(frame, node.target, Collection(current.kind, (UNKNOWN,), current.depth))
    elif current is NUMPY and isinstance(operand, Data):
        frame.concretize(node.value, operand, "host", "a NumPy array", detaches=True)
    else:
        _assign(frame, node.target, binary(frame, current, node.op, operand))


def _if(frame: Frame, node: n.If) -> Exit:
    tested = test(frame, node.test, "if")
    if (known := truth(tested)) is not None:
        return execute(frame, node.body if known else node.orelse)
    return _branches(frame, [node.body, node.orelse], frame.doubts(tested))


def _branches(frame: Frame, suites: Sequence[Sequence[n.Stmt]], is_doubtful: bool) -> Exit:
    """Runs suites of which one is taken, and keeps what holds after all that go on."""
    endings: list[Exit] = []
    outcomes: list[dict[str, Value]] = []
    leaves_in_doubt = False
    for suite in suites:
        exits = frame.exits
        with frame.tentatively() as changes, frame.quietly(is_doubtful):
            endings.append(execute(frame, suite))
            leaves_in_doubt |= frame.is_quiet and frame.exits > exits
        if not endings[-1]:
            outcomes.append(changes)
    for name in {name: None for changes in outcomes for name in changes}:
        before = frame.variables[name]
        first, *others = (changes.get(name, before) for changes in outcomes)
        for other in others:
            first = join(first, other)
        frame.set(name, first)
    frame.is_quiet |= leaves_in_doubt
    return "" if outcomes else "leaves" if "leaves" in endings else "raises"


def _loop(frame: Frame, node: n.For | n.While) -> None:
    iterable = evaluate(frame, node.iter) if isinstance(node, n.For) else UNKNOWN
    # A constant that the loop changes must not decide its branches.
    totals = set()
    for statement in statements(node.body):
        for name in _assigned_names(statement):
            if isinstance(initial := frame.variables.get(name.id), Const):
                totals.update([name.id] if is_number(initial) else [])
                frame.set(name.id, UNKNOWN)
    with frame.tentatively() as changes:
        if isinstance(node, n.For):
            bind_loop_target(frame, node.target, iterable)
        else:
            test(frame, node.test, "while")
        if not execute(frame, node.body) and isinstance(node, n.While):
            frame.statement = node
            test(frame, node.test, "while")
    for name_id, value in changes.items():
        is_total = name_id in totals and isinstance(value, Data)
        frame.set(name_id, value if is_total else join(frame.variables[name_id], value))
    _branches(frame, [node.orelse, ()], is_doubtful=False)


def _assigned_names(statement: n.Stmt) -> list[n.Name]:
    match statement:
        case n.Assign(targets=targets):
            return [name for target in targets for name in target_names(target)]
        case n.AugAssign(target=target) | n.AnnAssign(target=target):
            return list(target_names(target))
    return []


def _with(frame: Frame, node: n.With) -> Exit:
    for item in node.items:
        evaluate(frame, item.context)
    _forget(frame, [item.target for item in node.items])
    managers = (at.context.func for at in node.items if isinstance(at.context, n.Call))
    if _EVALUATING.isdisjoint(map(last_word, managers)):
        return execute(frame, node.body)
    outside, frame.context = frame.context, frame.context._replace(staged=0)
    with frame.quietly():
        ending = execute(frame, node.body)
    frame.context = outside
    return ending


def _try(frame: Frame, node: n.Try) -> Exit:
    _forget(frame, [handler.target for handler in node.handlers])
    suites = [node.body + node.orelse, *(handler.body for handler in node.handlers)]
    ending = _branches(frame, suites, any(map(_recovers, node.handlers)))
    return execute(frame, node.finalbody) or ending


def _recovers(handler: n.Handler) -> bool:
    """Whether it deals with the error that a misused tracer raises."""
    caught = (last_word(at) for at in walk(filter(None, [handler.type])) if isinstance(at, n.Expr))
    return handler.type is None or not _CATCHING.isdisjoint(caught)
