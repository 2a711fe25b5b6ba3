"""The state of one abstract call."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, Protocol

from jaxscan.infer.events import Concretized, Event, Impure, Need, Trail
from jaxscan.infer.values import (
    TRACER_TEST,
    Arguments,
    Clock,
    Closure,
    Data,
    Environment,
    Held,
    Named,
    Pending,
    Value,
    combined,
    contents,
)
from jaxscan.semantic.scopes import Class, Function, Reference, Scope
from jaxscan.syntax import nodes as n

# How many module-level names and attributes may be looked up by way of each other. An
# attribute counts double, since it takes the run of a method.
LOOKUPS = 6

Events = dict[Event, Trail | None]  # each with the first way to it that was found


class Context(NamedTuple):
    depth: int = 0
    staged: int = 0  # the depth of the innermost trace that stages even constant operations
    is_dry: bool = False  # the code is run only for its values, and nothing is traced
    lookups: int = LOOKUPS
    # The code is written for its transformation, so each branch of it is meant to run traced.
    is_dedicated: bool = True
    is_seeded: bool = False  # the trace has seeded the global random generator


class Evaluator(Protocol):
    """The way back into the interpreter, for the modules that it is built from."""

    def named(self, frame: Frame, reference: Reference) -> Value:
        """The value of a name that is no local variable."""

    def defined(self, frame: Frame, function: Function) -> Value:
        """The value of a function of the project, under its decorators."""

    def decorate(self, frame: Frame, function: Function) -> Value:
        """Applies a function's decorators, as running its `def` does."""

    def assumed(self, frame: Frame, function: Function, param: n.Param) -> Value:
        """A parameter's value in an eager call that is not in sight."""

    def enter(self, frame: Frame, node: n.Node, closure: Closure, arguments: Arguments) -> Value:
        """Calls a function of the project."""

    def construct(
        self, frame: Frame, node: n.Node, closure: Closure, arguments: Arguments
    ) -> dict[str, Value]:
        """Calls a constructor, and gives the attributes that it sets."""

    def held(self, frame: Frame, held: Held) -> Value:
        """What the class's code puts into an attribute."""

    def children(self, cls: Class) -> frozenset[str]:
        """The attributes that a hand-written flatten gives as children."""

    def wrapper(self, frame: Frame, callee: Named) -> Value | None:
        """An installed package's definition of a name, if that may apply a transformation."""

    def may_transform(self, function: Function) -> bool:
        """Whether an eager call of it may hand one of its arguments to a transformation."""

    def force(self, frame: Frame, pending: Pending) -> Value:
        """Works out the result of an eager call."""

    def transformed(
        self, outer: Frame, node: n.Expr, context: Context, callee: Value, arguments: Arguments
    ) -> tuple[Value, Events]:
        """Calls `callee` as a transformation does."""


class Frame(Environment):
    def __init__(
        self,
        interpreter: Evaluator,
        scope: Scope,
        context: Context,
        outer: Environment | None = None,
    ) -> None:
        super().__init__(scope, context.depth, outer)
        self.interpreter, self.context = interpreter, context
        self.events: Events = {}
        self.results: list[Value] = []
        self.nested: dict[Function | Class, None] = {}  # what it has defined
        self.statement: n.Stmt | None = None
        self.decorating: Function | None = None
        self.is_entry_point = False  # run for its own sake, not because a trace calls it
        self.is_transforming = False  # it stands for a transformation, calling its function
        self.is_quiet = False  # what runs now may be unreachable, or guarded
        self.receiver: Value | None = None  # its attributes are variables too, named `.attribute`
        self._concretized: n.Stmt | None = None

    @property
    def can_trace(self) -> bool:
        return not (self.is_quiet or self.context.is_dry)

    @contextmanager
    def quietly(self, condition: bool = True) -> Iterator[None]:
        was_quiet = self.is_quiet
        self.is_quiet = was_quiet or condition
        yield
        self.is_quiet = was_quiet

    def doubts(self, test: Value) -> bool:
        """Whether code that depends on this test may well not run under the trace."""
        if isinstance(test, Data) and test.hidden:
            return False
        return test is TRACER_TEST or not self.context.is_dedicated

    def emit(self, event: Event, trail: Trail | None = None) -> None:
        if not self.is_quiet:
            self.events.setdefault(event, trail)

    def concretize(
        self, node: n.Node, value: Value, need: Need, consumer: str, *, detaches: bool = False
    ) -> None:
        """Python needs the value. If it `detaches` it from the gradient, `grad` objects too."""
        data = combined([value])
        depth = data and (data.hidden or (data.trace if detaches else 0))
        if depth and not self.is_quiet:
            is_first, self._concretized = self._concretized is not self.statement, self.statement
            self.emit(Concretized(self.scope, node, need, consumer, is_first, depth=depth))

    def use(self, *values: Value) -> None:
        """The values enter the traced computation."""
        for value in contents(values) if self.context.staged else ():
            if isinstance(value, Clock):
                self.emit(Impure(value.scope, value.call, depth=self.context.staged))
