"""Attributes that a compiled function bakes in, and that change afterwards."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from jaxscan.analysis.scopes import Class, Function, Module, Scope
from jaxscan.analysis.tracing.events import Kept, Leaked, StateRead
from jaxscan.analysis.tracing.freshness import inherits_plainly
from jaxscan.analysis.tracing.model import Tracing
from jaxscan.analysis.tracing.repetition import Repetition
from jaxscan.analysis.tracing.state import State, Write
from jaxscan.analysis.tracing.text import code_of
from jaxscan.analysis.tracing.values import Wrapped
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import dotted, statements, walk

# By convention these finish what the constructor began, before the object is used.
_PREPARES = re.compile(r"_*(?:re)?(?:init|setup|set_up|build|compile|prepare|precompute|configure)")
_WHOLE_STATE = re.compile(r"__dict__|\bself\b(?!\.)")


class Stale(NamedTuple):
    read: StateRead
    compiled: Wrapped
    write: Write


def stale_reads(module: Module) -> Iterator[Stale]:
    tracing = module.project.analysis(Tracing)
    keepers = list(tracing.events(module, Kept))
    leaks = list(tracing.events(module, Leaked))
    for read in tracing.events(module, StateRead):
        compiled = read.origin
        if compiled is None or not _is_reused(read, compiled, keepers):
            continue
        writes = list(_later_writes(read, compiled, keepers))
        # A tracer that is stored there is the cause to report.
        if not any(leak.statement_end == at.statement.end for at in writes for leak in leaks):
            yield from (Stale(read, compiled, write) for write in writes[:1])


def _is_reused(read: StateRead, compiled: Wrapped, keepers: list[Kept]) -> bool:
    """Whether a later call finds the same compiled code, whatever the attribute holds by then."""
    if read.is_static:
        return not _is_hashed(read.owner.cls, read.name)
    if compiled.transform.is_filtered and not inherits_plainly(read.owner.cls):
        return False
    scope = compiled.scope
    if isinstance(scope, Function) and scope.has_decorator(
        frozenset({"functools.cached_property"})
    ):
        return True
    return isinstance(scope, Module) or any(at.wrapped is compiled for at in keepers)


def _is_hashed(cls: Class, name: str) -> bool:
    """Whether the attribute may enter the hash, so that a change compiles anew."""
    state = cls.project.analysis(State)
    if not inherits_plainly(cls):
        return True
    for method in (at for at in state.methods(cls) if at.name == "__hash__"):
        code = method.module.text[method.body[0].start : method.end].replace("id(self)", "")
        used = state.uses(method)
        if name in used or any(map(cls.find, used)) or _WHOLE_STATE.search(code):
            return True
    return False


def _later_writes(read: StateRead, compiled: Wrapped, keepers: list[Kept]) -> Iterator[Write]:
    cls, state = read.owner.cls, read.scope.project.analysis(State)
    holders = {at.name for at in keepers if at.wrapped is compiled}
    for write in state.writes(cls, read.name):
        method = write.scope if write.scope.parent in state.family(cls) else write.scope.parent
        if (
            isinstance(method, Function)
            and method not in state.constructors(cls)
            and not _PREPARES.match(method.name)
            and not _is_lazy(write, read.name)
            and not _recompiles(method, cls, compiled, holders)
            and not (write.scope is read.scope and _holds(write.statement, read.node))
        ):
            yield write
    for variable, write in state.outside_writes(cls, read.name):
        if _follows_a_use(variable, write) and not _clears_cache(write.scope):
            yield write


def _clears_cache(scope: Scope) -> bool:
    return code_of(scope.module).find("clear_cache", scope.start, scope.end) >= 0


def _holds(statement: n.Stmt, node: n.Node) -> bool:
    return statement.start <= node.start < statement.end


def _is_lazy(write: Write, name: str) -> bool:
    """Whether it depends on a test for the attribute being unset, as a cache's does."""
    unset = re.compile(
        rf"""\.{name} is (not )?None|not \w+\.{name}\b|in \w+\.{name}\b|["']{name}["']"""
    )
    tests = (at.test for at in statements(write.scope.body) if isinstance(at, n.If))
    return any(
        test.end < write.statement.start and unset.search(write.scope.source(test))
        for test in tests
    )


def _recompiles(method: Function, cls: Class, compiled: Wrapped, holders: set[str]) -> bool:
    """Whether it or a method that it calls replaces the compiled function, or clears its cache."""
    state = cls.project.analysis(State)
    replacing = {at.scope for name in holders for at in state.writes(cls, name)} | {compiled.scope}
    called = (member.function for name in state.uses(method) if (member := cls.find(name)))
    return any(at in replacing or _clears_cache(at) for at in (method, *filter(None, called)))


def _follows_a_use(variable: n.Expr, write: Write) -> bool:
    """An assignment before the object is first used only configures it."""
    scope, name, start = write.scope, dotted(variable) or "", write.statement.start
    made = max((at.at for at in scope.bindings.get(name, ()) if at.at <= start), default=None)
    loop = scope.project.analysis(Repetition).loop_around(scope, write.statement)
    if made is None or (loop and made < loop.start):
        return True
    calls = (at for at in walk(scope.body) if isinstance(at, n.Call) and made < at.start < start)
    return any((dotted(call.func) or "").partition(".")[0] == name for call in calls)
