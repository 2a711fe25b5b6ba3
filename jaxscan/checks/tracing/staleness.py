"""Attributes that a compiled function bakes in, and that change afterwards."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from jaxscan.checks.tracing.lifetimes import calls_among, uses_of
from jaxscan.infer.class_state import State, Write
from jaxscan.infer.declared import is_copied
from jaxscan.infer.events import Kept, Leaked, StateRead
from jaxscan.infer.tracing import Tracing
from jaxscan.infer.values import Collection, Wrapped
from jaxscan.semantic.scopes import Class, Function, Module, Scope
from jaxscan.semantic.surroundings import surroundings
from jaxscan.semantic.text import code_of, may_hold_refs
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import dotted, statements, walk

# By convention these finish what the constructor began, before the object is used.
_PREPARES = re.compile(r"(?:^|_)(?:init|set_?up|build|compile|prepare|precompute|configure)")
_REPORTS = re.compile(r"print|warnings\.warn|(?i:[\w.]*log\w*)\.(?:debug|info|warning|error)")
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
        if _is_only_reported(read):
            continue
        writes = list(_later_writes(read, compiled, keepers.get(compiled, [])))
        # A tracer that is stored there is the cause to report.
        if writes and not any((at.scope, at.statement.end) in leaks for at in writes):
            yield Stale(read, compiled, writes[0])


def _is_only_reported(read: StateRead) -> bool:
    """Whether it goes into a message, which appears while tracing and is not compiled."""
    around = surroundings(read.scope).ancestors(read.node)
    return any(
        isinstance(at, n.Raise)
        or (isinstance(at, n.Call) and _REPORTS.fullmatch(dotted(at.func) or ""))
        for at, _ in around
    )


def _later_writes(read: StateRead, compiled: Wrapped, keepers: list[Kept]) -> Iterator[Write]:
    cls, state = read.owner.cls, read.scope.project.analysis(State)
    changes = (at for at in state.family(cls).later_writes(read.name) if _is_change(read, at))
    if read.is_static or _is_kept(compiled, keepers, read.name):
        holders = {at.name for at in keepers}
        yield from (at for at in changes if not _recompiles(at.scope, cls, compiled, holders))
        for variable, write in state.outside_writes(cls, read.name):
            if _follows_a_use(variable, write) and not _clears_cache(write.scope):
                yield write
    elif not keepers:
        yield from (at for at in changes if _happens_between_calls(at, compiled))


def _is_kept(compiled: Wrapped, keepers: list[Kept], name: str) -> bool:
    """Whether a later call finds the same compiled code, whatever the attribute holds by then."""
    scope = compiled.scope
    if isinstance(scope, Module):
        return True
    if any(isinstance(at.node, n.Subscript) for at in keepers):  # the cache may be keyed by it
        return not any(isinstance(at, n.Attribute) and at.attr == name for at in walk(scope.body))
    return bool(keepers) or (isinstance(scope, Function) and scope.has_decorator(_CACHED_PROPERTY))


def _is_change(read: StateRead, write: Write) -> bool:
    cls, state = read.owner.cls, read.scope.project.analysis(State)
    method = write.scope if isinstance(write.scope.parent, Class) else write.scope.parent
    if method is None or method in state.family(cls).constructors or _PREPARES.search(method.name):
        return False
    if write.scope is read.scope:  # a counter that is only counted up does no harm
        return write.kind == "augment" and not _holds(write.statement, read.node)
    if write.kind == "mutate" and not isinstance(state.content(cls, read.name), Collection):
        is_whole = "[...]" in write.scope.source(write.statement)
        if is_whole or may_hold_refs(cls.module):  # compiled code sees a reference change
            return False
    return not _is_lazy(write, read.name)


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
            if any(_holds(loop, at) for at in changers):
                return True
    return False


def _clears_cache(scope: Scope) -> bool:
    return code_of(scope.module).find("clear_cache", scope.start, scope.end) >= 0


def _holds(statement: n.Node, node: n.Node) -> bool:
    return statement.start <= node.start < statement.end


def _is_lazy(write: Write, name: str) -> bool:
    """Whether it depends on a test for being unset, as the filling of a cache does."""
    scope, attribute = write.scope, rf"\w+\.{name}\b"
    for node, _ in surroundings(scope).ancestors(write.statement):
        match node:
            case n.If(test=n.UnaryOp(op="not", operand=n.Attribute() as flag)):
                if f"{scope.source(flag)} = " in scope.source(node):
                    return True
    unset = re.compile(rf"""{attribute} is (not )?None|in {attribute}|["']{name}["']""")
    tests = (at.test for at in statements(scope.body) if isinstance(at, n.If))
    return any(at.end < write.statement.start and unset.search(scope.source(at)) for at in tests)


def _recompiles(method: Scope, cls: Class, compiled: Wrapped, holders: set[str]) -> bool:
    """Whether it or a method that it calls replaces the compiled function, or clears its cache."""
    state = cls.project.analysis(State)
    writes = (at for name in holders for at in state.family(cls).writes(name))
    replacing = {compiled.scope, *(at.scope for at in writes)}
    used = state.uses(method) if isinstance(method, Function) else ()
    called = (member.function for name in used if (member := cls.find(name)))
    return any(
        at in replacing or _clears_cache(at) or _drops_by_name(at, {compiled.scope.name, *holders})
        for at in (method, *filter(None, called))
    )


def _drops_by_name(method: Scope, names: set[str]) -> bool:
    """As `delattr(self, "step")` and `self.__dict__.pop("step")` do."""
    used = set(re.findall(r"\w+", code_of(method.module)[method.start : method.end]))
    return not (used.isdisjoint(("delattr", "__dict__", "vars")) or used.isdisjoint(names))


def _follows_a_use(variable: n.Expr, write: Write) -> bool:
    """An assignment before the object is first used only configures it."""
    scope, name, start = write.scope, dotted(variable) or "", write.statement.start
    made = max((at.at for at in scope.bindings.get(name, ()) if at.at <= start), default=None)
    loop = surroundings(scope).loop_around(write.statement)
    if made is None or (loop and made < loop.start):
        return True
    calls = (at for at in walk(scope.body) if isinstance(at, n.Call) and made < at.start < start)
    return any((dotted(call.func) or "").partition(".")[0] == name for call in calls)
