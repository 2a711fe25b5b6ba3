"""Attributes that a compiled function bakes in, and that change afterwards."""

from collections.abc import Iterator
from typing import NamedTuple

from jaxscan.checks.tracing.lifetimes import calls_among, uses_of
from jaxscan.infer.class_state import State
from jaxscan.infer.declared import is_copied, may_hold_refs
from jaxscan.infer.events import Event, Kept, Leaked, StateRead
from jaxscan.infer.tracing import Tracing
from jaxscan.infer.values import Container, Wrapped
from jaxscan.models import jax, naming
from jaxscan.semantic.index import calls_of, mentions
from jaxscan.semantic.scopes import Class, Function, Module, Scope
from jaxscan.semantic.surroundings import surroundings
from jaxscan.semantic.writes import Write, writes
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import dotted, holds, last_word, statements, walk

_CACHED_PROPERTY = frozenset({"functools.cached_property"})


class Stale(NamedTuple):
    read: StateRead
    compiled: Wrapped
    write: Write


def stale_reads(module: Module) -> Iterator[Stale]:
    tracing = module.project.analysis(Tracing)
    leaks = {(leak.scope, leak.statement_end) for leak in tracing.events(module, Leaked)}
    keepers: dict[Wrapped, list[Kept]] = {}
    for kept in tracing.events(module, Kept):
        keepers.setdefault(kept.wrapped, []).append(kept)
    for read in tracing.events(module, StateRead):
        compiled = read.origin
        if compiled is None or (compiled.transform.is_filtered and is_copied(read.owner.cls)):
            continue
        if is_only_reported(read):
            continue
        writes = list(_later_writes(read, compiled, keepers.get(compiled, [])))
        # A tracer that is stored there is the cause to report.
        if writes and not any((write.scope, write.statement.end) in leaks for write in writes):
            yield Stale(read, compiled, writes[0])


def is_only_reported(read: Event) -> bool:
    """Whether it goes into a message, which appears while tracing and is not compiled."""
    around = surroundings(read.scope).ancestors(read.node)
    return any(
        isinstance(node, n.Raise)
        or (isinstance(node, n.Call) and naming.REPORTER.fullmatch(dotted(node.func) or ""))
        for node, _ in around
    )


def _later_writes(read: StateRead, compiled: Wrapped, keepers: list[Kept]) -> Iterator[Write]:
    cls, state = read.owner.cls, read.scope.project.analysis(State)
    changes = (
        write for write in state.family(cls).later_writes(read.name) if _is_change(read, write)
    )
    if read.is_static or _is_kept(compiled, keepers, read.name):
        holders = {kept.name for kept in keepers}
        yield from (
            write for write in changes if not _recompiles(write.scope, cls, compiled, holders)
        )
        for variable, write in state.outside_writes(cls, read.name):
            if _follows_a_use(variable, write) and not _clears_cache(write.scope):
                yield write
    elif not keepers:
        yield from (write for write in changes if _happens_between_calls(write, compiled))


def _is_kept(compiled: Wrapped, keepers: list[Kept], name: str) -> bool:
    """Whether a later call finds the same compiled code, whatever the attribute holds by then."""
    scope = compiled.scope
    if isinstance(scope, Module):
        return True
    if any(isinstance(kept.node, n.Subscript) for kept in keepers):  # the cache may be keyed by it
        return not any(isinstance(node, n.Attribute) and node.attr == name for node in scope.nodes)
    return bool(keepers) or (isinstance(scope, Function) and scope.has_decorator(_CACHED_PROPERTY))


def _is_change(read: StateRead, write: Write) -> bool:
    cls, state = read.owner.cls, read.scope.project.analysis(State)
    method = write.scope if isinstance(write.scope.parent, Class) else write.scope.parent
    if method is None or method in state.family(cls).constructors:
        return False
    # An object that another one holds changes only if its holder has it do so.
    is_held = isinstance(read.node, n.Attribute) and not isinstance(read.node.value, n.Name)
    if is_held and not any(calls_of(read.scope.module, [method.name])):
        return False
    if write.scope is read.scope:  # a counter that is only counted up does no harm
        is_counted = write.how == "augment" and not write.is_in_place
        return is_counted and not holds(write.statement, read.node)
    if naming.FINISHES_CONSTRUCTION.search(method.name) and _is_left_unset(cls, read.name, write):
        return False
    if isinstance(write.place, n.Subscript) and not isinstance(
        state.content(cls, read.name), Container
    ):
        is_whole = isinstance(write.place.index, n.Constant) and write.place.index.value is ...
        if is_whole or may_hold_refs(cls.module):  # compiled code sees a reference change
            return False
    is_awaited = any(
        isinstance(node, n.Compare) and _tests_presence(node, read.name)
        for node in walk(read.scope.body)
    )
    return not (_is_lazy(write, read.name) or (is_awaited and method.name.startswith("_")))


def _is_left_unset(cls: Class, name: str, write: Write) -> bool:
    """Whether the class gives the attribute no real value, so that the write may be its first."""
    family, member = cls.project.analysis(State).family(cls), cls.find(name)
    early = (other.value for other in family.writes(name) if other.scope in family.constructors)
    initial = [*early, *(binding.value for binding in (member.bindings if member else ()))]
    return (write.how != "augment" or write.is_in_place) and all(map(_is_empty, initial))


def _is_empty(value: n.Expr | None) -> bool:
    match value:
        case n.Constant(value=None) | n.List(elts=[]) | n.Tuple(elts=[]) | n.Dict(keys=[]):
            return True
    return False


def _happens_between_calls(write: Write, compiled: Wrapped) -> bool:
    """Whether a loop changes the attribute, and calls a function that was compiled before it."""
    scope = compiled.scope
    around = surroundings(scope)
    for call in calls_among(scope, uses_of(scope, compiled.node, compiled.decorated)):
        loop = around.loop_around(call)
        if loop and loop.start > compiled.node.end and not _clears_cache(scope):
            changers = (
                [write.statement]
                if write.scope is scope
                else around.mentions.get(write.scope.name, ())
            )
            if any(holds(loop, node) for node in changers):
                return True
    return False


def _clears_cache(scope: Scope) -> bool:
    return any(mentions(scope, jax.CACHE_CLEARERS))


def _is_lazy(write: Write, name: str) -> bool:
    """Whether it depends on a test for being unset, as the filling of a cache does."""
    scope = write.scope
    for node, _ in surroundings(scope).ancestors(write.statement):
        match node:
            case n.If(test=n.UnaryOp(op="not", operand=n.Attribute() as flag)):
                inside = (other for other in writes(scope) if holds(node, other.statement))
                if any(dotted(other.place) == dotted(flag) for other in inside):
                    return True
    branches = (node for node in statements(scope.body) if isinstance(node, n.If))
    earlier = [branch.test for branch in branches if branch.test.end < write.statement.start]
    return any(_tests_presence(node, name) for node in walk(earlier))


def _tests_presence(node: n.Node, name: str) -> bool:
    match node:
        case (
            n.Compare(
                left=n.Attribute(attr=tested),
                ops=["is" | "is not"],
                comparators=[n.Constant(value=None)],
            )
            | n.Compare(ops=["in" | "not in"], comparators=[n.Attribute(attr=tested)])
            | n.Constant(value=str(tested))
        ):
            return tested == name
    return False


def _recompiles(method: Scope, cls: Class, compiled: Wrapped, holders: set[str]) -> bool:
    """Whether it or a method that it calls replaces the compiled function, or clears its cache."""
    state = cls.project.analysis(State)
    writes = (write for name in holders for write in state.family(cls).writes(name))
    replacing = {compiled.scope, *(write.scope for write in writes)}
    used = state.uses(method) if isinstance(method, Function) else ()
    called = (member.function for name in used if (member := cls.find(name)))
    return any(
        function in replacing
        or _clears_cache(function)
        or _drops_by_name(function, {compiled.scope.name, *holders})
        for function in (method, *filter(None, called))
    )


def _drops_by_name(method: Scope, names: set[str]) -> bool:
    """As `delattr(self, "step")` and `self.__dict__.pop("step")` do."""
    used = {
        node.value if isinstance(node, n.Constant) else last_word(node)
        for node in walk(method.body, nested=True)
        if isinstance(node, n.Constant | n.Name | n.Attribute)
    }
    return not (used.isdisjoint(("delattr", "__dict__", "vars")) or used.isdisjoint(names))


def _follows_a_use(variable: n.Expr, write: Write) -> bool:
    """An assignment before the object is first used only configures it."""
    scope, name, start = write.scope, dotted(variable) or "", write.statement.start
    made = max(
        (binding.at for binding in scope.bindings.get(name, ()) if binding.at <= start),
        default=None,
    )
    loop = surroundings(scope).loop_around(write.statement)
    if made is None or (loop and made < loop.start):
        return True
    calls = (node for node in scope.nodes if isinstance(node, n.Call) and made < node.start < start)
    return any((dotted(call.func) or "").partition(".")[0] == name for call in calls)
