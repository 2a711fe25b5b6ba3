"""Follows a function's control flow to find what each of its exits returns."""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import NamedTuple

from jaxscan.checks.selftype.endings import may_swallow, never_returns
from jaxscan.checks.selftype.forms import Forms
from jaxscan.checks.selftype.values import NOTHING, Origin, Value, other
from jaxscan.semantic.bindings import bound_name
from jaxscan.semantic.facts import patches
from jaxscan.semantic.scopes import Function
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import own_expressions, target_names, walk

State = dict[str, Value] | None  # what each local holds; None where nothing can get to


class Exits(NamedTuple):
    value: Value  # of all of them together; an implicit None has the function itself as its node
    origins: list[Origin]  # in source order


def _joined(*states: State) -> State:
    reachable = [state for state in states if state is not None]
    if not reachable:
        return None
    result = dict(reachable[0])
    for state in reachable[1:]:
        for name, value in state.items():
            result[name] = result.get(name, value).join(value)
    return result


def _truth(test: n.Expr) -> bool | None:
    return bool(test.value) if isinstance(test, n.Constant) else None


def _untracked_names(function: Function) -> Iterable[tuple[str, Value]]:
    """Locals that can change behind the flow's back: from a closure, or by a new `__class__`."""
    if function.mentions(["nonlocal", "global", "__class__"]):
        for node in walk(function.body, nested=True):
            if isinstance(node, n.Nonlocal | n.Global):
                yield from ((name, other(node)) for name in node.names)
            for owner, attribute in patches(node) if isinstance(node, n.Stmt) else ():
                if attribute == "__class__" and isinstance(owner, n.Name):
                    yield owner.id, other(node)


def exits_of(function: Function) -> Exits:
    flow = _Flow(function)
    state = {param.name: other(param) for param in function.params}
    if receiver := function.receiver:
        is_class = function.kind == "classmethod"
        start = (
            Origin("class", "cls", receiver) if is_class else Origin("instance", "self", receiver)
        )
        flow.bind(state, receiver.name, Value(frozenset({start}), roots=frozenset({None})))
    if flow.block(function.body, state) is not None:
        flow.returned.append(NOTHING.giving(Origin("none", "None", function.node)))
    value = reduce(Value.join, flow.returned, NOTHING)
    selves = (at for at in flow.returned if any(one.kind == "instance" for one in at.origins))
    value = value._replace(roots=frozenset(root for at in selves for root in at.roots))
    return Exits(value, sorted(value.origins, key=lambda at: (at.node.end, at.node.start, at.form)))


class _Flow:
    def __init__(self, function: Function) -> None:
        self.returned: list[Value] = []
        self._function = function
        self._forms = Forms(function)
        self._breaks: list[list[State]] = []
        self._continues: list[list[State]] = []
        # For each open `try` or `with`: every value that each local took inside it.
        self._interrupted: list[dict[str, Value]] = []
        self._loop_heads: dict[n.Stmt, State] = {}
        self._untracked = dict(_untracked_names(function))
        self._has_walrus = function.mentions([":="])

    def bind(self, state: dict[str, Value], name: str, value: Value) -> None:
        state[name] = value = value.join(self._untracked.get(name, value))
        for seen in self._interrupted:
            seen[name] = seen.get(name, value).join(value)

    def _assign(self, state: dict[str, Value], target: n.Expr | None, value: Value) -> None:
        if isinstance(target, n.Name):
            self.bind(state, target.id, value)
        elif target is not None:
            for name in target_names(target):
                self.bind(state, name.id, other(name))

    def _forget(self, state: dict[str, Value], *targets: n.Expr | None) -> None:
        for target in filter(None, targets):
            self._assign(state, target, other(target))

    def block(self, body: Sequence[n.Stmt], state: State) -> State:
        """Takes ownership of `state`."""
        for statement in body:
            if state is None:
                break
            self._named_expressions(statement, state)
            state = self._statement(statement, state, is_last=statement is body[-1])
        return state

    def _named_expressions(self, statement: n.Stmt, state: dict[str, Value]) -> None:
        """`:=` may or may not run, so its target may keep its old value too."""
        for node in walk(own_expressions(statement)) if self._has_walrus else ():
            if isinstance(node, n.NamedExpr) and isinstance(node.target, n.Name):
                value = self._forms.value(node.value, state)
                self.bind(state, node.target.id, state.get(node.target.id, value).join(value))

    def _statement(self, node: n.Stmt, state: dict[str, Value], *, is_last: bool) -> State:
        match node:
            case n.Return(value=None):
                self.returned.append(NOTHING.giving(Origin("none", "None", node)))
            case n.Return(value=n.Expr() as value):
                self.returned.append(self._forms.value(value, state))
            case n.Raise():
                pass
            case n.Break() | n.Continue():
                jumps = self._breaks if isinstance(node, n.Break) else self._continues
                if jumps:
                    jumps[-1].append(state)
            case n.Assert():
                return None if _truth(node.test) is False else state
            case n.ExprStmt(value=n.Call() as call) if is_last:
                return None if never_returns(self._function, call) else state
            case n.If():
                truth = _truth(node.test)
                taken = self.block(node.body, None if truth is False else dict(state))
                return _joined(taken, self.block(node.orelse, None if truth else state))
            case n.For() | n.While():
                return self._loop(node, state)
            case n.Try():
                return self._try(node, state)
            case n.With():
                return self._with(node, state)
            case n.Match():
                return self._match(node, state)
            case _:
                self._binding(node, state)
                return state
        return None

    def _binding(self, node: n.Stmt, state: dict[str, Value]) -> None:
        match node:
            case n.Assign(targets=[n.Tuple(elts=targets)], value=n.Tuple(elts=values)) if len(
                targets
            ) == len(values) and not any(isinstance(at, n.Starred) for at in targets + values):
                results = [self._forms.value(value, state) for value in values]
                for target, result in zip(targets, results, strict=True):
                    self._assign(state, target, result)
            case n.Assign():
                result = self._forms.value(node.value, state)
                for target in node.targets:
                    self._assign(state, target, result)
            case n.AnnAssign(value=n.Expr() as value):
                result = self._forms.value(value, state)
                if (
                    not self._function.source(node.annotation)
                    .strip("'\"")
                    .endswith(("Self", "Any"))
                ):
                    doubt = "returns a local that is annotated with another type"
                    result = result._replace(doubts=result.doubts | {doubt})
                self._assign(state, node.target, result)
            case n.AugAssign() | n.TypeAlias():
                self._forget(state, node.target)
            case n.Delete():
                self._forget(state, *node.targets)
            case n.Definition():
                self.bind(state, node.name, other(node))
            case n.Import() | n.ImportFrom():
                for alias in node.names:
                    self.bind(state, bound_name(alias), other(alias))

    def _loop(self, node: n.For | n.While, state: dict[str, Value]) -> State:
        self._breaks.append([])
        # An inner loop goes on from where the last pass of the outer one left it. Settling it
        # afresh each time would double the work with every level.
        head = _joined(state, self._loop_heads.get(node))
        previous: State = None
        while head != previous:
            assert head is not None
            previous, inside = head, dict(head)
            if isinstance(node, n.For):
                self._forget(inside, node.target)
            else:
                self._named_expressions(node, inside)
            self._continues.append([])
            head = _joined(head, self.block(node.body, inside), *self._continues.pop())
        self._loop_heads[node] = _joined(head)
        breaks = self._breaks.pop()
        is_endless = isinstance(node, n.While) and _truth(node.test)
        return _joined(self.block(node.orelse, None if is_endless else head), *breaks)

    def _guarded(self, body: Sequence[n.Stmt], state: dict[str, Value]) -> tuple[State, State]:
        """The state at the end of `body`, and the state after an exception anywhere in it."""
        self._interrupted.append(dict(state))
        return self.block(body, state), self._interrupted.pop()

    def _try(self, node: n.Try, state: dict[str, Value]) -> State:
        self._interrupted.append(dict(state))
        finished, raised = self._guarded(node.body, state)
        ends = [self.block(node.orelse, finished)]
        for handler in node.handlers:
            caught = dict(raised or {})
            self._forget(caught, handler.target)
            ends.append(self.block(handler.body, caught))
        # `finally` also runs on the way out of a `return`, `break` or exception.
        heads = dict(self._loop_heads)
        leaving = self.block(node.finalbody, self._interrupted.pop())
        self._loop_heads = heads
        if node.finalbody and leaving is not None:
            for jumps in self._breaks[-1:] + self._continues[-1:]:
                jumps += [leaving] if jumps else []
        return self.block(node.finalbody, _joined(*ends))

    def _with(self, node: n.With, state: dict[str, Value]) -> State:
        for item in node.items:
            self._assign(state, item.target, self._forms.entered(item.context, state))
        finished, raised = self._guarded(node.body, state)
        return _joined(finished, raised if may_swallow(self._function, node) else None)

    def _match(self, node: n.Match, state: dict[str, Value]) -> State:
        ends = []
        for case in node.cases:
            # A pattern binds its names even if the guard then fails.
            self._forget(state, *case.captures)
            ends.append(self.block(case.body, dict(state)))
        is_exhaustive = any(case.irrefutable and case.guard is None for case in node.cases)
        return _joined(*ends, None if is_exhaustive else state)
