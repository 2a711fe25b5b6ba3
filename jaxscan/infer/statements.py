"""Runs statements on abstract values: every branch that may be taken, and each loop once."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce

from jaxscan.flow.variables import Variables, joined
from jaxscan.flow.walker import Arm, Jump, Loop, Walker
from jaxscan.infer.arms import unless_switched
from jaxscan.infer.declared import may_hold_refs
from jaxscan.infer.entry_points import EntryPoints
from jaxscan.infer.events import Discarded, ItemWrite, Kept
from jaxscan.infer.expressions import (
    binary,
    bind_loop_target,
    evaluate,
    index,
    sure_arm,
    test,
    updates,
)
from jaxscan.infer.frames import Frame
from jaxscan.infer.joins import join
from jaxscan.infer.leaks import leak
from jaxscan.infer.mutations import note_write
from jaxscan.infer.names import is_jax_api, original_word
from jaxscan.infer.objects import (
    as_code,
    forget_contents,
    resolved,
    settled,
    store_attribute,
    store_inside,
)
from jaxscan.infer.operators import unpacked
from jaxscan.infer.values import (
    NUMPY,
    UNKNOWN,
    Closure,
    Const,
    Container,
    Data,
    Held,
    Partial,
    Pending,
    Value,
    Wrapped,
    collect,
    combined,
    is_array,
    is_number,
    truth,
)
from jaxscan.models import jax
from jaxscan.semantic.scopes import Scope
from jaxscan.semantic.writes import writes_of
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import statements, target_names, walk

_EVALUATING = jax.EAGER_CONTEXTS | {"suppress"}


@dataclass
class _Path:
    variables: Variables[str, Value]
    is_doubtful: bool = False  # it may well not run under the trace
    condition: n.Node | None = None  # the innermost undecided test that it depends on


def execute(frame: Frame, body: Sequence[n.Stmt]) -> None:
    """Leaves the frame with its results, and with the variables that it ends with."""
    walker = _Statements(frame)
    end = walker.run(body, _Path(frame.variables, frame.is_quiet))
    if end:
        frame.results.append(Const(None))
    exits = [
        *(jump.state for jump in walker.jumps if jump.kind == "return"),
        *([end] if end else []),
    ]
    if exits:
        frame.variables = Variables(item for path in exits for item in path.variables.items())
        frame.is_quiet = exits[-1].is_doubtful


class _Statements(Walker[_Path]):
    def __init__(self, frame: Frame) -> None:
        super().__init__()
        self._frame = frame
        self._guards = 0  # how many blocks around the running code deal with a tracer's error
        self._doubted: dict[n.Node, bool] = {}  # for each test, whether its arms are doubtful
        self._sure: dict[n.Node, int | None] = {}  # and the one of them that is not, if any
        self._iterables: dict[n.For, Value] = {}
        self._totals: dict[Loop, set[str]] = {}

    def _resume(self, statement: n.Stmt | None, path: _Path) -> Frame:
        frame = self._frame
        frame.statement, frame.variables = statement, path.variables
        frame.is_quiet = path.is_doubtful or self._guards > 0
        return frame

    def execute(self, statement: n.Stmt, state: _Path) -> bool:
        frame = self._resume(statement, state)
        match statement:
            case n.Assign():
                value = evaluate(frame, statement.value)
                if isinstance(value, (Closure, Partial)) and state.condition:
                    value = unless_switched(frame, state.condition, value)
                for target in statement.targets:
                    _assign(frame, target, value)
            case n.ExprStmt():
                _expression(frame, statement)
            case n.Return(value=result):
                frame.results.append(evaluate(frame, result) if result else Const(None))
            case n.AnnAssign(value=n.Expr() as given):
                _assign(frame, statement.target, evaluate(frame, given))
            case n.AugAssign():
                _augment(frame, statement)
            case n.Delete():
                _forget_changed(frame, statement)
            case n.For():
                self._iterables[statement] = evaluate(frame, statement.iter)
            case n.With():
                for item in statement.items:
                    evaluate(frame, item.context)
                    if item.target:
                        self.forget(item.target, state)
            case n.Match(subject=subject, cases=[first, *_]):
                value = evaluate(frame, subject)
                constants = (part.value for part in first.values if type(part) is n.Constant)
                if is_array(value) and any(constant is not None for constant in constants):
                    frame.concretize(subject, value, "branch", "match")
                self._doubted[subject] = isinstance(value, Data) or frame.doubts(value)
            case n.FunctionDef() | n.DeferredDef():
                function = frame.scope.child(statement)
                if not is_jax_api(function):
                    frame.nested[function] = None
                    frame.set(statement.name, frame.interpreter.decorate(frame, function))
            case n.ClassDef():
                frame.nested[frame.scope.child(statement)] = None
        return True

    def test(self, statement: n.If | n.While | n.Assert, state: _Path) -> bool | None:
        frame = self._resume(statement, state)
        tested = test(frame, statement.test, type(statement).__name__.lower())
        self._doubted[statement.test] = frame.doubts(tested)
        self._sure[statement.test] = sure_arm(frame, statement.test)
        return truth(tested)

    def fork(self, state: _Path, arm: Arm | None = None) -> _Path:
        test = arm and arm.test
        is_doubted = (
            any(_recovers(self._frame.scope, handler) for handler in test.handlers)
            if isinstance(test, n.Try)
            else arm is not None
            and self._doubted[arm.test]
            and self._sure.get(arm.test) != arm.number
        )
        return _Path(
            state.variables.fork(),
            state.is_doubtful or is_doubted,
            test if isinstance(test, n.Expr) else state.condition,
        )

    def join(self, states: Sequence[_Path]) -> _Path:
        paths = [state.variables for state in states]
        variables = joined(
            paths, lambda name: reduce(join, (path.get(name, UNKNOWN) for path in paths))
        )
        return _Path(variables, any(state.is_doubtful for state in states))

    def merge(self, before: _Path, ends: Sequence[_Path], jumps: Sequence[Jump[_Path]]) -> _Path:
        """What follows an early exit is as doubtful as the test that leads to that exit."""
        may_have_left = any(jump.state.is_doubtful and jump.kind != "raise" for jump in jumps)
        after = self.join(ends)
        return _Path(
            after.variables,
            before.is_doubtful or (may_have_left and after.is_doubtful),
            before.condition,
        )

    def forget(self, target: n.Expr, state: _Path) -> None:
        frame = self._resume(self._frame.statement, state)
        for name in target_names(target):
            frame.set(name.id, UNKNOWN)

    def start_loop(self, loop: Loop, state: _Path) -> _Path:
        """A constant or an entry that the loop changes must not decide its branches."""
        totals = self._totals[loop] = set()
        frame = self._resume(loop, state)
        for statement in statements(loop.body):
            for name in _assigned_names(statement):
                initial = state.variables.get(name.id, UNKNOWN)
                if isinstance(initial, Const) or _has_entries(initial):
                    totals.update([name.id] if is_number(initial) else [])
                    state.variables.assign(name.id, UNKNOWN)
            if any(_has_entries(value) for _, value in state.variables.items()):
                _forget_changed(frame, statement)
        return state

    def take_item(self, loop: n.For, passes: int, state: _Path) -> None:
        bind_loop_target(self._resume(loop, state), loop.target, self._iterables[loop])

    def repeat(self, loop: Loop, head: _Path, end: _Path, passes: int) -> tuple[_Path, bool]:
        return end, False

    def finish_loop(self, loop: Loop, states: Sequence[_Path]) -> _Path:
        """A number to which the loop adds arrays has become one."""
        after = self.join(states)
        for name in self._totals[loop]:
            if isinstance(total := states[-1].variables[name], Data):
                after.variables.assign(name, total)
        return after

    @contextmanager
    def inside(self, statement: n.With | n.Try) -> Iterator[None]:
        frame = self._frame
        items = statement.items if isinstance(statement, n.With) else ()
        managers = (item.context.func for item in items if isinstance(item.context, n.Call))
        if _EVALUATING.isdisjoint(original_word(frame.scope, manager) for manager in managers):
            yield
            return
        outside, frame.context = frame.context, frame.context._replace(staged=0)
        self._guards += 1
        yield
        self._guards -= 1
        frame.context = outside


def _expression(frame: Frame, node: n.ExprStmt) -> None:
    expr = node.value
    match expr:
        case n.Call(func=n.Attribute(attr="block_until_ready", value=awaited)):
            array, methods = updates(awaited)
        case _:
            array, methods = updates(expr)
    if methods and frame.is_entry_point:
        value = settled(evaluate(frame, array))
        frame.emit(Discarded(frame.scope, expr, node, array, value, methods))
    evaluate(frame, expr)


def _assign(frame: Frame, target: n.Expr, value: Value) -> None:
    match target:
        case n.Name(id=name):
            declaration = frame.scope.bindings.outer_names.get(name)
            if declaration is None:
                frame.set(name, value)
            elif isinstance(declaration, n.Global):
                leak(frame, target, 0, value)
            elif home := frame.home(name):
                leak(frame, target, home.depth, value)
        case n.Tuple(elts=parts) | n.List(elts=parts):
            is_exact = not any(isinstance(part, n.Starred) for part in parts)
            values = unpacked(as_code(frame, value) if is_exact else UNKNOWN, len(parts))
            for part, item in zip(parts, values, strict=True):
                _assign(frame, part.value if isinstance(part, n.Starred) else part, item)
        case n.Attribute():
            owner = evaluate(frame, target.value)
            note_write(frame, target, owner)
            store_attribute(frame, target, owner, target.attr, value)
        case n.Subscript():
            _assign_item(frame, target, value)


def _assign_item(frame: Frame, target: n.Subscript, value: Value) -> None:
    owner = held = evaluate(frame, target.value)
    note_write(frame, target, held)
    if isinstance(owner, Held) and isinstance(target.value, n.Attribute):
        owner = settled(owner)
    if isinstance(owner, Pending) and _may_give_array(owner):
        owner = resolved(frame, owner)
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
    if isinstance(owner, Container) and _has_entries(owner):
        _note_entry(frame, target.value, owner, position, value)
    elif isinstance(owner, Container) and owner.builtin == "list":
        forget_contents(frame, owner)


def _may_give_array(pending: Pending) -> bool:
    function = pending.callee.function
    may_return_array = function.project.analysis(EntryPoints).may_give_array
    return function.parent is function.module and (
        combined(pending.arguments) is not None or may_return_array(function)
    )


def _note_entry(frame: Frame, holder: n.Expr, owner: Container, key: Value, value: Value) -> None:
    """The variable through which an entry is set goes on knowing the dict's entries."""
    forget_contents(frame, owner)
    if isinstance(holder, n.Name) and isinstance(key, Const):
        entries = {**dict(zip(owner.keys or (), owner.items, strict=True)), key.value: value}
        changed = collect("dict", entries.values(), owner.depth, tuple(entries), owner.builtin)
        frame.set(holder.id, changed)


def _has_entries(value: Value | None) -> bool:
    return isinstance(value, Container) and value.kind == "dict" and value.keys is not None


def _forget_changed(frame: Frame, statement: n.Stmt) -> None:
    """Forgets the entries of the dicts that it changes in place."""
    for write in writes_of(frame.scope, statement):
        holders = (node for node in walk([write.place.value]) if isinstance(node, n.Name))
        for value in filter(_has_entries, (frame.get(holder.id) for holder in holders)):
            forget_contents(frame, value or UNKNOWN)


def _augment(frame: Frame, node: n.AugAssign) -> None:
    with frame.quietly(isinstance(node.target, n.Subscript)):
        current = evaluate(frame, node.target)
    operand = evaluate(frame, node.value)
    if isinstance(current, Container) and current.kind in ("list", "dict"):
        store_inside(frame, node.target, current, operand)
        _assign(frame, node.target, current.emptied())
    elif current is NUMPY and isinstance(operand, Data):
        frame.concretize(node.value, operand, "host", "a NumPy array", detaches=True)
    else:
        _assign(frame, node.target, binary(frame, current, node.op, operand))


def _assigned_names(statement: n.Stmt) -> list[n.Name]:
    match statement:
        case n.Assign(targets=targets):
            return [name for target in targets for name in target_names(target)]
        case n.AugAssign(target=target) | n.AnnAssign(target=target):
            return list(target_names(target))
    return []


def _recovers(scope: Scope, handler: n.Handler) -> bool:
    """Whether it deals with the error that a misused tracer raises."""
    caught = (
        original_word(scope, node)
        for node in walk(filter(None, [handler.type]))
        if isinstance(node, n.Expr)
    )
    return handler.type is None or not jax.TRACER_ERRORS.isdisjoint(caught)
