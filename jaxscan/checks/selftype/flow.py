"""Follows a function's control flow to find what each of its exits returns."""

from collections.abc import Iterator, Sequence
from functools import partial, reduce
from typing import NamedTuple

from jaxscan.checks.selftype.endings import may_swallow, never_returns
from jaxscan.checks.selftype.forms import Forms, is_spelt_self
from jaxscan.checks.selftype.values import NOTHING, Origin, Value, other
from jaxscan.flow.variables import Variables, joined
from jaxscan.flow.walker import Arm, Loop, Walker
from jaxscan.semantic.annotations import is_any
from jaxscan.semantic.bindings import bound_name
from jaxscan.semantic.scopes import Function
from jaxscan.semantic.writes import settings
from jaxscan.source import terms
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import (
    assigned_pairs,
    blocks,
    own_expressions,
    statements,
    target_names,
    walk,
)

Locals = Variables[str, Value]


class Exits(NamedTuple):
    value: Value  # of all of them together; an implicit None has the function itself as its node
    origins: list[Origin]  # in source order


def _untracked_names(function: Function) -> Iterator[tuple[str, Value]]:
    """Locals that can change behind the flow's back: from a closure, or by a new `__class__`."""
    for _, statement in function.statements_using([terms.NONLOCAL]):
        if isinstance(statement, n.Nonlocal | n.Global):
            yield from ((name, other(statement)) for name in statement.names)
    for write, owner in settings(function, "__class__", on_self=True):
        if isinstance(owner, n.Name):
            yield owner.id, other(write.statement)


def exits_of(function: Function) -> Exits:
    flow = _Flow(function)
    state = Locals({param.name: other(param) for param in function.params})
    if receiver := function.receiver:
        is_class = function.kind == "classmethod"
        start = (
            Origin("class", "cls", receiver) if is_class else Origin("instance", "self", receiver)
        )
        flow.bind(state, receiver.name, Value(frozenset({start}), roots=frozenset({None})))
    if flow.run(function.body, state) is not None:
        flow.returned.append(NOTHING.giving(Origin("none", "None", function.node)))
    value = reduce(Value.join, flow.returned, NOTHING)
    selves = (
        result for result in flow.returned if any(one.kind == "instance" for one in result.origins)
    )
    value = value._replace(roots=frozenset(root for result in selves for root in result.roots))
    return Exits(
        value,
        sorted(value.origins, key=lambda origin: (origin.node.end, origin.node.start, origin.form)),
    )


class _Flow(Walker[Locals]):
    def __init__(self, function: Function) -> None:
        super().__init__()
        self.returned: list[Value] = []
        self._function = function
        self._forms = Forms(function)
        self._loop_heads: dict[Loop, Locals] = {}
        self._untracked = dict(_untracked_names(function))
        self._may_have_walrus = function.uses(terms.COMPREHENSION_OR_WALRUS)
        suites = [
            function.body,
            *(suite for node in statements(function.body) for suite in blocks(node)),
        ]
        self._last_statements = {suite[-1] for suite in suites if suite}

    def bind(self, state: Locals, name: str, value: Value) -> None:
        state.assign(name, value.join(self._untracked.get(name, value)))

    def _assign(self, state: Locals, target: n.Expr, value: Value) -> None:
        if isinstance(target, n.Name):
            self.bind(state, target.id, value)
        else:
            self.forget(target, state)

    def forget(self, target: n.Expr, state: Locals) -> None:
        for name in target_names(target):
            self.bind(state, name.id, other(name))

    def _named_expressions(self, statement: n.Stmt, state: Locals) -> None:
        """`:=` may or may not run, so its target may keep its old value too."""
        for node in walk(own_expressions(statement)) if self._may_have_walrus else ():
            if isinstance(node, n.NamedExpr) and isinstance(node.target, n.Name):
                value = self._forms.value(node.value, state)
                self.bind(state, node.target.id, state.get(node.target.id, value).join(value))

    def test(self, statement: n.If | n.While | n.Assert, state: Locals) -> bool | None:
        self._named_expressions(statement, state)
        return bool(statement.test.value) if isinstance(statement.test, n.Constant) else None

    def execute(self, statement: n.Stmt, state: Locals) -> bool:
        self._named_expressions(statement, state)
        value_of = partial(self._forms.value, names=state)
        match statement:
            case n.Return(value=None):
                self.returned.append(NOTHING.giving(Origin("none", "None", statement)))
            case n.Return(value=n.Expr() as value):
                self.returned.append(value_of(value))
            case n.ExprStmt(value=n.Call() as call) if statement in self._last_statements:
                return not never_returns(self._function, call)
            case n.Assign():
                for target, result in [
                    (target, value_of(value)) for target, value in assigned_pairs(statement)
                ]:
                    self._assign(state, target, result)
            case n.AnnAssign(annotation=annotation, value=n.Expr() as value):
                result = value_of(value)
                function = self._function
                if not (is_any(function, annotation) or is_spelt_self(function, annotation)):
                    doubt = "returns a local that is annotated with another type"
                    result = result._replace(doubts=result.doubts | {doubt})
                self._assign(state, statement.target, result)
            case n.With():
                for item in statement.items:
                    if item.target:
                        self._assign(state, item.target, self._forms.entered(item.context, state))
            case n.AugAssign() | n.TypeAlias():
                self.forget(statement.target, state)
            case n.Delete():
                for target in statement.targets:
                    self.forget(target, state)
            case n.Definition():
                self.bind(state, statement.name, other(statement))
            case n.Import() | n.ImportFrom():
                for alias in statement.names:
                    self.bind(state, bound_name(alias), other(alias))
        return True

    def fork(self, state: Locals, arm: Arm | None = None) -> Locals:
        return state.fork()

    def join(self, states: Sequence[Locals]) -> Locals:
        return joined(
            states,
            lambda name: reduce(Value.join, (state[name] for state in states if name in state)),
        )

    def start_loop(self, loop: Loop, state: Locals) -> Locals:
        """An inner loop goes on from where the last pass of the outer one left it.

        Settling it afresh each time would double the work with every level.
        """
        return self.join([state, self._loop_heads.get(loop, state)])

    def repeat(self, loop: Loop, head: Locals, end: Locals, passes: int) -> tuple[Locals, bool]:
        widened = self._loop_heads[loop] = self.join([head, end])
        return widened.fork(), widened != head

    def swallows(self, statement: n.With) -> bool:
        return may_swallow(self._function, statement)
