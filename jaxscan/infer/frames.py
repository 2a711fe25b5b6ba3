"""The state of one abstract call."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from jaxscan.infer.events import Concretized, Event, Impure, Need
from jaxscan.infer.values import PROBE, UNKNOWN, Clock, Data, Value, combined, contents
from jaxscan.semantic.scopes import Function, Scope
from jaxscan.syntax import nodes as n

if TYPE_CHECKING:
    from jaxscan.infer.interpreter import Interpreter

# Entering a module-level function or a method takes `CALL_COST` of the fuel, and a local one 1.
CALL_COST = 3
CALL_DEPTH = 4
FUEL = CALL_COST * CALL_DEPTH + 2
# How many module-level names may be looked up by way of each other.
LOOKUPS = 6


class Context(NamedTuple):
    depth: int = 0
    staged: int = 0  # the depth of the innermost trace that stages even constant operations
    fuel: int = FUEL
    lookups: int = LOOKUPS
    # The code is written for its transformation, so each branch of it is meant to run traced.
    is_dedicated: bool = True
    is_seeded: bool = False  # the trace has seeded the global random generator


class Frame:
    def __init__(
        self, interpreter: Interpreter, scope: Scope, context: Context, outer: Frame | None = None
    ) -> None:
        self.interpreter, self.scope, self.context, self.outer = interpreter, scope, context, outer
        self.variables: dict[str, Value] = {}
        self.events: dict[Event, None] = {}
        self.results: list[Value] = []
        self.exits = 0  # how many `return`, `break` and `continue` statements have run
        self.nested: dict[Function, None] = {}
        self.statement: n.Stmt | None = None
        self.decorating: Function | None = None
        self.is_host = False  # run for its own sake, not because a trace calls it
        self.is_transforming = False  # it stands for a transformation, calling its function
        self.is_quiet = False  # what runs now may be unreachable, or guarded
        self.settled_at: int | None = None  # names bound after this offset are unknown
        self._changes: list[dict[str, Value]] = []
        self._concretized: n.Stmt | None = None

    def get(self, name: str) -> Value | None:
        """None if the name is for the resolver to find."""
        frame: Frame | None = self
        while frame is not None and isinstance(frame.scope, Function):
            bindings = frame.scope.bindings
            if name in bindings.outer_names:
                return UNKNOWN
            if name in frame.variables:
                last = bindings[name][-1]
                is_late = frame.settled_at is not None and last.at > frame.settled_at
                is_shared = isinstance(last.node, n.Nonlocal)
                if is_shared or (is_late and len(bindings[name]) > 1):
                    return UNKNOWN
                return frame.variables[name]
            frame = frame.outer
        return None

    def set(self, name: str, value: Value) -> None:
        """The names of a module or a class are left to the resolver."""
        if isinstance(self.scope, Function) and name in self.scope.bindings:
            if self._changes:
                self._changes[-1].setdefault(name, self.variables.get(name, UNKNOWN))
            self.variables[name] = value

    def home(self, name: str) -> Frame | None:
        """The enclosing call that has `name` as a variable."""
        frame = self.outer
        while frame is not None and (
            name not in frame.scope.bindings or name in frame.scope.bindings.outer_names
        ):
            frame = frame.outer
        return frame

    def depths(self) -> tuple[int, ...]:
        """How many traces are open in this call, and in each that encloses it."""
        return (self.context.depth, *(self.outer.depths() if self.outer else ()))

    @contextmanager
    def tentatively(self) -> Iterator[dict[str, Value]]:
        """Undoes the assignments made inside, and leaves them in the dict."""
        before: dict[str, Value] = {}
        after: dict[str, Value] = {}
        self._changes.append(before)
        yield after
        self._changes.pop()
        after.update((name, self.variables[name]) for name in before)
        self.variables.update(before)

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
        return test is PROBE or not self.context.is_dedicated

    def emit(self, event: Event) -> None:
        if not self.is_quiet:
            self.events[event] = None

    def concretize(
        self, node: n.Node, value: Value, need: Need, consumer: str, *, detaches: bool = False
    ) -> None:
        """Python needs the value. If it `detaches` it from the gradient, `grad` objects too."""
        data = combined([value])
        depth = data and (data.hidden or (data.trace if detaches else 0))
        # One statement has one cause, however often it touches the tracer.
        if depth and not self.is_quiet and self._concretized is not self.statement:
            self._concretized = self.statement
            self.emit(Concretized(self.scope, node, need, consumer, depth=depth))

    def use(self, *values: Value) -> None:
        """The values enter the traced computation."""
        for value in contents(values) if self.context.staged else ():
            if isinstance(value, Clock):
                self.emit(Impure(value.scope, value.call, depth=self.context.staged))
