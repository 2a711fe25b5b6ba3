"""Variables that are rebound between two calls of a compiled function that has read them."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from jaxscan.checks.tracing.staleness import is_only_reported
from jaxscan.checks.updates.repeats import may_keep_value
from jaxscan.flow.definitions import definitions
from jaxscan.flow.walker import Arm, Loop, Walker
from jaxscan.infer.events import Invoked, OuterRead
from jaxscan.infer.names import public_name
from jaxscan.infer.signatures import role, signature
from jaxscan.infer.tracing import Tracing
from jaxscan.infer.values import Closure, Wrapped
from jaxscan.models import jax, linen, numpy
from jaxscan.models.naming import is_test
from jaxscan.semantic.attributes import callee_of
from jaxscan.semantic.index import calls_of, mentions
from jaxscan.semantic.scopes import Function, Module, Scope
from jaxscan.semantic.surroundings import surroundings
from jaxscan.semantic.visibility import enclosing
from jaxscan.semantic.writes import Write, writes_of
from jaxscan.source import terms
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import dotted, last_word, own_expressions, structure, walk

_SIZED = numpy.SIZED.union(jax.SHAPE_ARGUMENTS)


class Place(NamedTuple):
    scope: Scope
    node: n.Node


class Rebinding(NamedTuple):
    read: OuterRead
    write: Place
    call: Place  # the one that still sees the old value


def rebindings(module: Module) -> Iterator[Rebinding]:
    tracing = module.project.analysis(Tracing)
    calls: dict[n.Expr, list[Invoked]] = {}
    for call in tracing.events(module, Invoked):
        calls.setdefault(call.wrapped.node, []).append(call)
    done: set[Hashable] = set()
    for read in tracing.events(module, OuterRead):
        compiled = read.origin
        if not compiled or read.home.module is not module or not _may_differ(read):
            continue
        own = calls.get(compiled.node, [])
        subject = compiled.node, read.home, structure(entry_read(read) or read.node)
        if subject not in done and not any(_may_compile_anew(one, read) for one in own):
            done.add(subject)
            yield from _Timeline(read, compiled, own).found[:1] if own else ()


def _may_differ(read: OuterRead) -> bool:
    """A shape or a static field is likely to be the same in the new value."""
    match use := surroundings(read.scope).parent(read.node):
        case n.Attribute(attr=name):
            return name not in (*jax.STATIC_ATTRIBUTES, *linen.TRAIN_STATE_STATICS)
        case n.Call() if public_name(read.scope, use.func) == "builtins.len":
            return False
    return not is_only_reported(read)


def _may_compile_anew(call: Invoked, read: OuterRead) -> bool:
    """A static argument or a shape may change along with the variable."""
    scope, known = call.scope, signature(call.wrapped)
    callee = call.node.func
    is_from_factory = isinstance(callee, n.Call) and callee is not call.wrapped.node
    if known is None or is_test(scope) or is_from_factory:
        return True
    roles = {role(call.wrapped, known, one.position, one.name) for one in call.passed()}
    made = map(definitions(scope).origin, call.node.args)
    makers = (
        one for one in made if isinstance(one, n.Call) and public_name(scope, one.func) in _SIZED
    )
    sets_shape = any(
        dotted(node) == read.node.id for node in walk(makers) if isinstance(node, n.Name)
    )
    return sets_shape or not roles <= {"traced"}


@dataclass
class _State:
    is_compiled: bool = False
    write: Place | None = None  # one that has followed the compilation


class _Timeline(Walker[_State]):
    """Runs each scope that calls the function or rebinds the variable, entering the others."""

    def __init__(self, read: OuterRead, compiled: Wrapped, calls: Sequence[Invoked]) -> None:
        super().__init__()
        self._read, self._compiled, self._name = read, compiled, read.node.id
        self._calls = {call.node for call in calls}
        self._callee_names = {(dotted(call.node.func) or "").partition(".")[0] for call in calls}
        self._writers = set(_writers(read.home, self._name))
        self._entry_writes = {write.statement: write for write in _entry_writes(read)}
        changers = [*self._writers, *(write.scope for write in self._entry_writes.values())]
        changers += (code.scope for code in mentions(read.home, jax.CACHE_CLEARERS))
        self._scopes = _with_callers(read.home, [*changers, *(call.scope for call in calls)])
        self._running: list[Scope] = []
        self._repeated: set[Loop] = set()
        self._outcomes: dict[tuple[Scope, bool, Place | None], _State] = {}
        self.found: list[Rebinding] = []
        for scope in sorted(self._scopes, key=lambda scope: scope.start):
            self._enter(scope, _State())

    def _enter(self, scope: Scope, state: _State) -> None:
        key = scope, state.is_compiled, state.write
        if key not in self._outcomes:
            outer = self.jumps, self._repeated
            self.jumps, self._repeated = [], set()
            self._running.append(scope)
            end = self.run(scope.body, self.fork(state))
            self._running.pop()
            exits = [jump.state for jump in self.jumps if jump.kind == "return"]
            self._outcomes[key] = self.join([*exits, end or _State()])
            self.jumps, self._repeated = outer
        state.is_compiled, state.write = self._outcomes[key].is_compiled, self._outcomes[key].write

    def execute(self, statement: n.Stmt, state: _State) -> bool:
        for node in own_expressions(statement):
            self._evaluate(node, state)
        if not isinstance(statement, n.For):
            self._bind(statement, state)
        return True

    def test(self, statement: n.If | n.While | n.Assert, state: _State) -> None:
        self._evaluate(statement.test, state)

    def take_item(self, loop: n.For, passes: int, state: _State) -> None:
        self._bind(loop, state)

    def fork(self, state: _State, arm: Arm | None = None) -> _State:
        return _State(state.is_compiled, state.write)

    def join(self, states: Sequence[_State]) -> _State:
        write = next((state.write for state in states if state.write), None)
        return _State(any(state.is_compiled for state in states), write)

    def repeat(self, loop: Loop, head: _State, end: _State, passes: int) -> tuple[_State, bool]:
        is_first = loop not in self._repeated
        self._repeated.add(loop)
        return end, is_first

    def _evaluate(self, root: n.Node, state: _State) -> None:
        scope = self._running[-1]
        calls = (node for node in walk([root]) if isinstance(node, n.Call))
        for call in sorted(calls, key=lambda call: call.end):
            is_fresh = call is self._compiled.node and not _has_lasting_function(self._compiled)
            if is_fresh or last_word(call.func) in jax.CACHE_CLEARERS:
                state.is_compiled, state.write = False, None
            elif call in self._calls:
                if state.write:
                    self.found.append(Rebinding(self._read, state.write, Place(scope, call)))
                state.is_compiled = True
            elif (callee := callee_of(scope, call.func)) and callee in self._scopes:
                is_entered = callee is not self._read.home and callee not in self._running
                if is_entered:
                    self._enter(callee, state)

    def _bind(self, statement: n.Stmt, state: _State) -> None:
        scope, compiled = self._running[-1], self._compiled

        def binds(name: str | None) -> bool:
            return any(one.node is statement for one in scope.bindings.get(name or "", ()))

        known = signature(compiled)
        is_rewrapped = statement.start <= compiled.node.start < statement.end
        is_replaced = any(map(binds, self._callee_names)) and not is_rewrapped
        if is_replaced or (known and statement is known.function.header):
            state.is_compiled, state.write = False, None
        elif statement in self._entry_writes and state.is_compiled:
            state.write = state.write or Place(scope, statement)
        elif scope in self._writers and binds(self._name) and state.is_compiled:
            node = statement.target if isinstance(statement, n.For) else statement
            if not may_keep_value(scope, statement, self._name):
                state.write = state.write or Place(scope, node)


def _writers(home: Scope, name: str) -> Iterator[Scope]:
    yield home
    for function in home.functions([terms.NONLOCAL]):
        declared = function.bindings.outer_names.get(name)
        if declared and isinstance(declared, n.Global) == isinstance(home, Module):
            yield function


def entry_read(read: OuterRead) -> n.Subscript | None:
    """`settings["rate"]`, if that is what the compiled code reads of the variable."""
    match entry := surroundings(read.scope).parent(read.node):
        case n.Subscript(index=n.Constant(value=str())):
            return entry
    return None


def _entry_writes(read: OuterRead) -> Iterator[Write]:
    entry, name = entry_read(read), read.node.id
    for scope, statement in read.home.statements_using([name]) if entry else ():
        found = scope.project.resolver.lookup(scope, name, statement.start)
        if entry and found and found[0] is read.home and scope is not read.scope:
            own = writes_of(scope, statement)
            yield from (write for write in own if structure(write.place) == structure(entry))


def _with_callers(home: Scope, scopes: Sequence[Scope]) -> set[Scope]:
    """A decorator may compile a function, which then runs only while it is traced."""
    found = [
        scope
        for scope in dict.fromkeys(scopes)
        if home in (scope.module, *enclosing(scope))
        if scope is home or not (isinstance(scope, Function) and scope.decorators)
    ]
    for scope in found:
        for caller, call in calls_of(home, [scope.name]) if scope is not home else ():
            if callee_of(caller, call.func) is scope and caller not in found:
                found.append(caller)
    return set(found)


def _has_lasting_function(compiled: Wrapped) -> bool:
    """Whether wrapping it again finds the code that was compiled before."""
    inner = compiled.inner
    return (
        isinstance(inner, Closure)
        and isinstance(inner.function.header, n.Definition)
        and inner.function.parent in (compiled.scope, compiled.scope.module)
        and compiled.transform.is_plain
    )
