"""The one account of control flow: the paths through branches, loops, `try`, `with` and `match`."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import count
from typing import Generic, Literal, NamedTuple, TypeVar

from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import own_expressions, target_names, walk

# What an analysis knows at one point of one path. The hooks change it in place.
_State = TypeVar("_State")
JumpKind = Literal["return", "break", "continue", "raise"]
Loop = n.For | n.While

_JUMPS: dict[type, JumpKind] = {
    n.Return: "return",
    n.Break: "break",
    n.Continue: "continue",
    n.Raise: "raise",
}


class Arm(NamedTuple):
    """One of the ways past a test. That of a `try` is the statement, and its body is arm 0."""

    test: n.Node
    number: int


class Jump(NamedTuple, Generic[_State]):
    kind: JumpKind
    state: _State


class Walker(Generic[_State]):
    """An analysis subclasses this, and overrides the hooks: the methods above `run`.

    A hook that decides something answers True or False if it knows, and None to take both ways.
    """

    may_raise_anywhere = True  # False for an analysis that knows each exception that is raised

    def __init__(self) -> None:
        self.jumps: list[Jump[_State]] = []  # paths that have left, and not yet arrived
        self._protected = 0

    def execute(self, statement: n.Stmt, state: _State) -> bool:
        """Runs a simple statement, or a `for`, `with` or `match` header. False ends the path."""
        raise NotImplementedError

    def test(self, statement: n.If | n.While | n.Assert, state: _State) -> bool | None:
        raise NotImplementedError

    def fork(self, state: _State, arm: Arm | None = None) -> _State:
        raise NotImplementedError

    def join(self, states: Sequence[_State]) -> _State:
        raise NotImplementedError

    def merge(
        self, before: _State, ends: Sequence[_State], jumps: Sequence[Jump[_State]]
    ) -> _State:
        """The state after a branch, from the arms that go on and the jumps that the arms made."""
        return self.join(ends)

    def forget(self, target: n.Expr, state: _State) -> None:
        """The target gets a value of which nothing is known."""

    def start_loop(self, loop: Loop, state: _State) -> _State:
        return state

    def has_item(self, loop: n.For, passes: int) -> bool | None:
        return None

    def take_item(self, loop: n.For, passes: int, state: _State) -> None:
        self.forget(loop.target, state)

    def repeat(self, loop: Loop, head: _State, end: _State, passes: int) -> tuple[_State, bool]:
        """The state after a pass from `head` to `end`, and whether to make another pass."""
        raise NotImplementedError

    def finish_loop(self, loop: Loop, states: Sequence[_State]) -> _State:
        """From the states in which it may end without a `break`, in the order of the passes."""
        return self.join(states)

    def matches(self, statement: n.Match, case: n.MatchCase) -> bool | None:
        return True if case.irrefutable and case.guard is None else None

    def catches(self, handler: n.Handler) -> bool | None:
        return None

    def swallows(self, statement: n.With) -> bool:
        """Whether the code after it may be reached by an exception."""
        return False

    def inside(self, statement: n.With | n.Try) -> AbstractContextManager[object]:
        """Is held open while the statement's body runs."""
        return nullcontext()

    def run(self, body: Sequence[n.Stmt], state: _State | None) -> _State | None:
        """The state at the end of the suite, or None if no path gets there."""
        for statement in body:
            if state is None:
                break
            if self._protected and not isinstance(statement, (n.Pass, n.Break, n.Continue)):
                self._may_raise(state, _bound_midway(statement))
            state = self.step(statement, state)
        return state

    def _may_raise(self, state: _State, unsettled: Iterable[n.Expr] = ()) -> None:
        if self._protected and self.may_raise_anywhere:
            raised = self.fork(state)
            for target in unsettled:
                self.forget(target, raised)
            self.jumps.append(Jump("raise", raised))

    def step(self, node: n.Stmt, state: _State) -> _State | None:
        kind = type(node)
        if kind in _COMPOUND:
            after: _State | None = getattr(self, _COMPOUND[kind])(node, state)
            return after
        if not self.execute(node, state):
            return None
        if kind in _JUMPS:
            self.jumps.append(Jump(_JUMPS[kind], state))
            return None
        return state

    def _any_of(self, states: Iterable[_State | None]) -> _State | None:
        reached = [state for state in states if state is not None]
        return self.join(reached) if len(reached) > 1 else next(iter(reached), None)

    def _arrived(self, kind: JumpKind, since: int) -> _State | None:
        """Takes the jumps of one kind that were made after the first `since`."""
        recent = self.jumps[since:]
        self.jumps[since:] = [jump for jump in recent if jump.kind != kind]
        return self._any_of(jump.state for jump in recent if jump.kind == kind)

    def _merged(self, before: _State, ends: Iterable[_State | None], since: int) -> _State | None:
        reached = [end for end in ends if end is not None]
        return self.merge(before, reached, self.jumps[since:]) if reached else None

    def _assert(self, node: n.Assert, state: _State) -> _State | None:
        return None if self.test(node, state) is False else state

    def _if(self, node: n.If, state: _State) -> _State | None:
        holds, since = self.test(node, state), len(self.jumps)
        if holds is not None:
            return self.run(node.body if holds else node.orelse, state)
        ends = [
            self.run(suite, self.fork(state, Arm(node.test, number)))
            for number, suite in enumerate((node.body, node.orelse))
        ]
        return self._merged(state, ends, since)

    def _match(self, node: n.Match, state: _State) -> _State | None:
        self.execute(node, state)
        ends, since = [], len(self.jumps)
        for number, case in enumerate(node.cases):
            fits = self.matches(node, case)
            for name in case.captures:  # a pattern binds its names even if the guard then fails
                self.forget(name, state)
            if fits is not False:
                ends.append(self.run(case.body, self.fork(state, Arm(node.subject, number))))
            if fits:
                return self._merged(state, ends, since)
        ends.append(self.fork(state, Arm(node.subject, len(node.cases))))
        return self._merged(state, ends, since)

    def _loop(self, node: Loop, state: _State) -> _State | None:
        if isinstance(node, n.For):
            self.execute(node, state)
        head, since = self.start_loop(node, state), len(self.jumps)
        finished, goes_on = [], True
        for passes in count():
            enters = (
                self.has_item(node, passes) if isinstance(node, n.For) else self.test(node, head)
            )
            if not enters:
                finished.append(head)
            if enters is False or not goes_on:
                break
            inside = self.fork(head)
            if isinstance(node, n.For):
                self.take_item(node, passes, inside)
            end = self._any_of([self.run(node.body, inside), self._arrived("continue", since)])
            if end is None:
                break
            head, goes_on = self.repeat(node, head, end, passes + 1)
        broken = self._arrived("break", since)
        completed = self.finish_loop(node, finished) if finished else None
        return self._any_of([self.run(node.orelse, completed), broken])

    def _run_protected(
        self, body: Sequence[n.Stmt], state: _State | None, is_protected: bool
    ) -> _State | None:
        self._protected += is_protected
        try:
            return self.run(body, state)
        finally:
            self._protected -= is_protected

    def _with(self, node: n.With, state: _State) -> _State | None:
        self.execute(node, state)
        swallows, since = self.swallows(node), len(self.jumps)
        with self.inside(node):
            end = self._run_protected(node.body, state, swallows)
        for leaving in [end, *(jump.state for jump in self.jumps[since:] if jump.kind != "raise")]:
            if leaving is not None:
                self._may_raise(leaving)  # in `__exit__`
        return self._any_of([end, self._arrived("raise", since)]) if swallows else end

    def _try(self, node: n.Try, state: _State) -> _State | None:
        since, has_finally = len(self.jumps), bool(node.finalbody)
        with self.inside(node):
            end = self._run_protected(node.body, self.fork(state, Arm(node, 0)), True)
        raised = self._arrived("raise", since)
        ends = [self._run_protected(node.orelse, end, has_finally)]
        for number, handler in enumerate(node.handlers, 1):
            if raised is not None and (is_caught := self.catches(handler)) is not False:
                caught = self.fork(raised, Arm(node, number))
                if handler.target:
                    self.forget(handler.target, caught)
                ends.append(self._run_protected(handler.body, caught, has_finally))
                if is_caught:
                    raised = None
                elif node.is_starred:
                    raised = self._any_of([raised, ends[-1]])
        if raised is not None:
            self.jumps.append(Jump("raise", raised))
        after = self._merged(state, ends, since)
        if has_finally and (leaving := self.jumps[since:]):
            del self.jumps[since:]
            # With the usual path joined in, nothing is concluded from an unlikely exception alone.
            entering = self._any_of([*(jump.state for jump in leaving), after])
            left = self.run(node.finalbody, entering)
            for kind in dict.fromkeys(jump.kind for jump in leaving) if left is not None else ():
                assert left is not None
                self.jumps.append(Jump(kind, self.fork(left)))
        return self.run(node.finalbody, after)


def _bound_midway(statement: n.Stmt) -> Iterator[n.Name]:
    """The names that it may have bound by the time that it raises."""
    for node in walk(own_expressions(statement)):
        if isinstance(node, n.NamedExpr):
            yield from target_names(node.target)
        elif isinstance(node, n.Assign) and [*map(type, node.targets)] != [n.Name]:
            yield from (name for target in node.targets for name in target_names(target))


_COMPOUND = {
    n.Assert: "_assert",
    n.If: "_if",
    n.Match: "_match",
    n.For: "_loop",
    n.While: "_loop",
    n.With: "_with",
    n.Try: "_try",
}
