"""Executing statements, along the one path that the run's decisions choose."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from jaxscan.checks.pytree.symbolic import calls, conditions, containers, expressions
from jaxscan.checks.pytree.symbolic import values as v
from jaxscan.checks.pytree.symbolic.run import Evaluator, Frame, Raised, Unfollowable
from jaxscan.flow.walker import Arm, Jump, Loop, Walker
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import last_word, walk

_MAX_PASSES = 20  # of a `while`
_EXCEPTIONS = {
    "count": ("TypeError", "ValueError", "IndexError", "StopIteration"),
    "keyword": ("TypeError",),
    "key": ("KeyError", "LookupError"),
    "missing": ("AttributeError",),
    "read-only": ("AttributeError",),
    "type": ("TypeError", "AttributeError"),
}


def execute(frame: Frame, body: Sequence[n.Stmt]) -> v.Value | None:
    """What the statements return, if they do."""
    walker = _Statements(frame)
    walker.run(body, frame)
    if walker.jumps and walker.jumps[-1].kind == "raise":
        raise walker.raised
    return walker.result if walker.jumps else None


EVALUATOR = Evaluator(expressions.evaluate, calls.call, execute)


class _Statements(Walker[Frame]):
    """Every test has an answer, so the one state is never really forked or joined."""

    may_raise_anywhere = False
    raised: Raised
    result: v.Value | None = None

    def __init__(self, frame: Frame) -> None:
        super().__init__()
        self._frame = frame
        self._values: dict[n.Stmt, list[v.Value]] = {}  # a loop's items, or a `match`'s subject

    def step(self, node: n.Stmt, state: Frame) -> Frame | None:
        state.run.step()
        try:
            return super().step(node, state)
        except Raised as raised:
            self.raised = raised
            self.jumps.append(Jump("raise", state))
            return None

    def execute(self, statement: n.Stmt, state: Frame) -> bool:
        match statement:
            case n.Assign():
                value = expressions.evaluate(state, statement.value)
                for target in statement.targets:
                    expressions.assign(state, target, value)
            case n.ExprStmt():
                expressions.evaluate(state, statement.value)
            case n.Return(value=result):
                self.result = expressions.evaluate(state, result) if result else v.Const(None)
            case n.AnnAssign(value=n.Expr() as given):
                expressions.assign(state, statement.target, state.evaluate(given))
            case n.AugAssign():
                _augment(state, statement)
            case n.For(iter=iterable):
                self._values[statement] = containers.elements(
                    state, iterable, state.evaluate(iterable)
                )
            case n.With():
                for item in statement.items:
                    entered = state.opaque(item.context, [state.evaluate(item.context)])
                    if item.target:
                        expressions.assign(state, item.target, entered)
            case n.Raise():
                raised = statement.exc or n.Unparsed(statement.start, statement.end)
                name = last_word(raised.func if isinstance(raised, n.Call) else raised) or ""
                raise state.fail(raised, "raise", f"it raises `{name or 'an error'}`", name)
            case n.FunctionDef(name=name, name_start=start):
                made = state.locals[name] = expressions.close(state, statement)
                made.origin = state.origin(n.Name(start, start + len(name), name))
            case n.Delete():
                for target in statement.targets:
                    _delete(state, target)
            case n.Match():
                subject = state.run.known(state.evaluate(statement.subject))
                state.run.is_guarded |= isinstance(subject, v.Leaf)  # a pattern may test its type
                self._values[statement] = [subject]
            case n.Nonlocal() | n.Global():
                raise Unfollowable
        return True

    def test(self, statement: n.If | n.While | n.Assert, state: Frame) -> bool:
        if isinstance(statement, n.While):
            return conditions.test(state, statement.test)
        if isinstance(statement, n.If):
            safe = False if _raises(statement.body) else True if _raises(statement.orelse) else None
            return conditions.test(state, statement.test, safe)
        if not conditions.test(state, statement.test, safe=True):
            raise state.fail(statement.test, "raise", "an assertion fails", "AssertionError")
        return True

    def fork(self, state: Frame, arm: Arm | None = None) -> Frame:
        return state

    def join(self, states: Sequence[Frame]) -> Frame:
        return self._frame

    def has_item(self, loop: n.For, passes: int) -> bool:
        return passes < len(self._values[loop])

    def take_item(self, loop: n.For, passes: int, state: Frame) -> None:
        expressions.assign(state, loop.target, self._values[loop][passes])

    def repeat(self, loop: Loop, head: Frame, end: Frame, passes: int) -> tuple[Frame, bool]:
        if isinstance(loop, n.While) and passes == _MAX_PASSES:
            raise Unfollowable
        return end, True

    def matches(self, statement: n.Match, case: n.MatchCase) -> bool:
        if case.guard or case.captures:
            raise Unfollowable
        return case.irrefutable or _fits(self._frame, self._values[statement][0], case)

    def catches(self, handler: n.Handler) -> bool:
        names = {
            "Exception",
            "BaseException",
            *_EXCEPTIONS.get(self.raised.failure, [self.raised.name]),
        }
        caught = (node for node in walk(filter(None, [handler.type])) if isinstance(node, n.Expr))
        return handler.type is None or any(last_word(node) in names for node in caught)

    @contextmanager
    def inside(self, statement: n.With | n.Try) -> Iterator[None]:
        if isinstance(statement, n.Try):
            recovers = any(not _raises(handler.body) for handler in statement.handlers)
        else:
            managers = (
                item.context.func for item in statement.items if isinstance(item.context, n.Call)
            )
            recovers = "suppress" in map(last_word, managers)
        self._frame.run.catching += recovers
        try:
            yield
        finally:
            self._frame.run.catching -= recovers


def _fits(frame: Frame, subject: v.Value, case: n.MatchCase) -> bool:
    constants = [value.value for value in case.values if isinstance(value, n.Constant)]
    if not isinstance(subject, v.Const):
        original = subject.original if isinstance(subject, v.Leaf) else subject
        return frame.run.decide((case, original), subject, usual=not _raises(case.body))
    if not constants or len(constants) < len(case.values):
        raise Unfollowable
    return subject.value in constants


def _raises(body: Sequence[n.Stmt]) -> bool:
    return bool(body) and isinstance(body[-1], n.Raise)


def _augment(frame: Frame, node: n.AugAssign) -> None:
    old, change = (expressions.evaluate(frame, part) for part in (node.target, node.value))
    whole = n.BinOp(node.start, node.end, node.target, node.op, node.value)
    is_mutable = isinstance(old, v.Map) or (isinstance(old, v.Seq) and old.kind in ("list", "set"))
    if is_mutable and (method := {"+": "extend", "|": "update"}.get(node.op)):
        containers.call_method(frame, whole, old, method, [change], v.Map())
    else:
        expressions.assign(frame, node.target, expressions.operate(frame, whole, old, change))


def _delete(frame: Frame, target: n.Expr) -> None:
    match target:
        case n.Subscript():
            owner, index = (
                expressions.evaluate(frame, part) for part in (target.value, target.index)
            )
            containers.call_method(frame, target, owner, "pop", [index], v.Map())
        case n.Attribute():
            if isinstance(owner := expressions.evaluate(frame, target.value), v.Instance):
                owner.attributes.entries.pop(target.attr, None)
